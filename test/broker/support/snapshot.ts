import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';

const CHUNK = 1 << 20;
const ZEROS = Buffer.alloc(CHUNK);

/** A digest of each file under a folder, by its relative path. Two snapshots are equal when every byte is. */
export function snapshot(folder) {
  const names = fs.readdirSync(folder, { recursive: true });
  const files = names.filter((name) => fs.statSync(path.join(folder, name)).isFile());
  return Object.fromEntries(files.map((name) => [name, digest(path.join(folder, name))]));
}

/** Chunks of zeros are marked and not hashed, since a default segment is a gigabyte of little else. */
function digest(file) {
  const hash = createHash('sha256');
  const buffer = Buffer.alloc(CHUNK);
  const fd = fs.openSync(file, 'r');
  try {
    for (let length; (length = fs.readSync(fd, buffer)) > 0;) {
      const chunk = buffer.subarray(0, length);
      hash.update(chunk.equals(ZEROS) ? 'zeros' : chunk);
    }
  } finally {
    fs.closeSync(fd);
  }
  return hash.digest('hex');
}
