// Most of a queue's last file is a hole. Reading that costs as much as reading data, and fills the page cache.
import fs from 'node:fs';
import os from 'node:os';
import { ifPresent, onFile } from './errors.js';
import { loadLibcForFiles } from './libc.js';
import { openForReading } from './open-files.js';
import { isAllZeros, readFully, statOf } from './read.js';

const SEEK_DATA = 3;
const PAGE = 4096;
const CHUNK = 64 * PAGE;
let buffer: Buffer | undefined;

/** A position from which a file has only zeros up to `until`: `from`, or less than a page after its last other byte. */
export function endOfData(file: string, from: number, until: number): number {
  const fd = from < until && statOf(file)?.isFile() ? ifPresent(() => openForReading(file)) : undefined;
  if (fd === undefined) return from;
  try {
    let end = from;
    for (let position = from, length = PAGE; position < until; length = Math.min(CHUNK, length * 4)) {
      const bytes = (buffer ??= Buffer.allocUnsafe(CHUNK)).subarray(0, Math.min(length, until - position));
      let used = onFile(file, () => readFully(fd, bytes, position));
      if (used === 0) break;
      if (!isAllZeros(bytes.subarray(0, used))) {
        while (isAllZeros(bytes.subarray(Math.max(0, used - PAGE), used))) used -= PAGE;
        end = position + used;
      }
      position += bytes.length;
      if (until - position > CHUNK) position = nextData(fd, position);
    }
    return end;
  } finally {
    fs.closeSync(fd);
  }
}

/** Passes over a hole, where the system says that there is one. Disk use proves none, since a file may be compressed. */
function nextData(fd: number, position: number): number {
  const found = loadLibcForFiles()?.lseek(fd, position, SEEK_DATA) ?? position;
  return found === -os.constants.errno.ENXIO ? Infinity : Math.max(position, found);
}
