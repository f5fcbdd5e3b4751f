// A plan for a damaged log reads a few files in thousands of places, and an open costs more than such a read.
import { AsyncLocalStorage } from 'node:async_hooks';
import fs from 'node:fs';

const MOST_KEPT = 4;

/** By path, the descriptors that nobody is using, the oldest first. */
const kept = new AsyncLocalStorage<{ idle: Map<string, number> | undefined }>();

/** For work that changes no file that it reads: the last few stay open until it ends. */
export async function keepingFilesOpen<T>(work: () => T | Promise<T>): Promise<T> {
  const idle = new Map<string, number>();
  const scope: { idle: typeof idle | undefined } = { idle };
  try {
    return await kept.run(scope, work);
  } finally {
    scope.idle = undefined;
    for (const fd of idle.values()) fs.closeSync(fd);
  }
}

/** Non-blocking, so that a pipe with the name of a store file cannot hang us. */
export function openForReading(file: string): number {
  const idle = kept.getStore()?.idle;
  const fd = idle?.get(file);
  idle?.delete(file);
  return fd ?? fs.openSync(file, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
}

/** Closes what `openForReading` gave, or keeps it for the next reader. */
export function putBack(file: string, fd: number): void {
  const idle = kept.getStore()?.idle;
  if (!idle || idle.has(file)) {
    fs.closeSync(fd);
    return;
  }
  idle.set(file, fd);
  if (idle.size <= MOST_KEPT) return;
  const [oldest, unused] = idle.entries().next().value!;
  idle.delete(oldest);
  fs.closeSync(unused);
}
