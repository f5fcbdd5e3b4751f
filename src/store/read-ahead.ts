// Thousands of small files, read one after the other, each wait for the disk in turn. And what Linux reads ahead in a
// queue's file is mostly its hole, which pushes the broker's own pages out of the cache.
import fs from 'node:fs';
import { ifPresent } from './errors.js';
import { loadLibcForFiles } from './libc.js';
import { openForReading } from './read.js';

/** For fewer files, loading the system's calls takes longer than they save. */
const ADVISED_FROM = 64;

export interface Wanted {
  path: string;
  /** How many of its first bytes will be read at once. */
  length: number;
}

/**
 * Opens each file `ahead` turns before its own, and has the system fetch what is wanted of it meanwhile. A descriptor is
 * valid until the next is asked for, and undefined if the file is gone.
 */
export function* openAhead<T extends Wanted>(files: readonly T[], ahead: number): Generator<[T, number | undefined]> {
  const libc = files.length >= ADVISED_FROM ? loadLibcForFiles() : undefined;
  const open: (number | undefined)[] = [];
  const close = (fd: number | undefined) => fd === undefined || fs.closeSync(fd);
  try {
    for (const [turn, file] of files.entries()) {
      for (const { path, length } of files.slice(turn + open.length, turn + 1 + (libc ? ahead : 0))) {
        const fd = ifPresent(() => openForReading(path));
        open.push(fd);
        if (fd !== undefined) libc?.willNeed(fd, 0, length);
      }
      yield [file, open[0]];
      close(open.shift());
    }
  } finally {
    open.forEach(close);
  }
}
