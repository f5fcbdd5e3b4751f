// Thousands of small files, read one after the other, each wait for the disk in turn. And what Linux reads ahead in a
// queue's file is mostly its hole, which pushes the broker's own pages out of the cache.
import fs from 'node:fs';
import { ifPresent } from './errors.js';
import { loadLibcForFiles } from './libc.js';
import { openForReading } from './open-files.js';

/** For fewer files, loading the system's calls takes longer than they save. */
const ADVISED_FROM = 64;

/** Open files, each with how many of its first bytes will soon be read. */
export type Wanted = { fd: number; length: number }[];

/** A scan's thread leaves this to the main one. Advice that comes after its file was closed does no harm. */
export function fetchAhead(wanted: Wanted): void {
  for (const { fd, length } of wanted) loadLibcForFiles()?.willNeed(fd, 0, length);
}

/**
 * Opens the files in batches, one batch before their turn, and tells `fetch` of each. A descriptor is valid until the next
 * is asked for, and undefined if the file is gone.
 */
export function* openAhead<T extends { path: string; length: number }>(
  files: readonly T[],
  batchSize: number,
  fetch: (wanted: Wanted) => void,
): Generator<[T, number | undefined]> {
  const isAdvised = files.length >= ADVISED_FROM;
  const open: (number | undefined)[] = [];
  const close = (fd: number | undefined) => fd === undefined || fs.closeSync(fd);
  try {
    for (const [turn, file] of files.entries()) {
      if (open.length <= (isAdvised ? batchSize : 0)) {
        const wanted = [];
        for (const { path, length } of files.slice(turn + open.length, turn + (isAdvised ? 2 * batchSize : 1))) {
          const fd = ifPresent(() => openForReading(path));
          open.push(fd);
          if (fd !== undefined) wanted.push({ fd, length });
        }
        if (isAdvised && wanted.length > 0) fetch(wanted);
      }
      yield [file, open[0]];
      close(open.shift());
    }
  } finally {
    open.forEach(close);
  }
}
