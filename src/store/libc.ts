// The calls that Node lacks, for Linux.
import { createRequire } from 'node:module';
import { isMainThread } from 'node:worker_threads';

/** The package is optional, so its own types may be absent. */
interface Koffi {
  load(library: null): { func(prototype: string): (...args: unknown[]) => number };
  errno(): number;
}

let loaded: { libc?: ReturnType<typeof bind> } | undefined;

export function loadLibc(): ReturnType<typeof bind> | undefined {
  try {
    loaded ??= { libc: bind(createRequire(import.meta.url)('koffi') as Koffi) };
  } catch {
    loaded = {};
  }
  return loaded.libc;
}

/**
 * For the calls that take a position in a file, as a `long`. Without them, work is only slower. Other threads go without,
 * since Node aborts if one is ended while it loads the addon.
 */
export function loadLibcForFiles(): ReturnType<typeof loadLibc> {
  return isMainThread && process.platform === 'linux' && process.arch.endsWith('64') ? loadLibc() : undefined;
}

const [POSIX_FADV_WILLNEED, POSIX_FADV_DONTNEED] = [3, 4];
const SYNC_FILE_RANGE_WRITE = 2;

function bind(koffi: Koffi) {
  // What Node itself has loaded, be it glibc or musl.
  const library = koffi.load(null);
  const fcntl = library.func('int fcntl(int, int, ...)');
  const setfsuid = library.func('int setfsuid(unsigned int)');
  const lseek = library.func('long lseek(int, long, int)');
  const fadvise = library.func('int posix_fadvise(int, long, long, int)');
  const syncRange = library.func('int sync_file_range(int, long, long, unsigned int)');
  return {
    /** Starts to write a file's changed pages. It does not wait, so the next `fsync` still gets any error. */
    startWriting: (fd: number) => void syncRange(fd, 0, 0, SYNC_FILE_RANGE_WRITE),
    /** Starts to fetch just these bytes, and does not wait for them. */
    willNeed: (fd: number, position: number, length: number) => void fadvise(fd, position, length, POSIX_FADV_WILLNEED),
    /** Takes these bytes out of the page cache, as far as they are on disk. A length of 0 means all. */
    dontNeed: (fd: number, position: number, length: number) => void fadvise(fd, position, length, POSIX_FADV_DONTNEED),
    /** Returns the position, or the negated `errno`. */
    lseek(fd: number, position: number, whence: number) {
      const found = lseek(fd, position, whence);
      return found < 0 ? -koffi.errno() : found;
    },
    /** Returns 0, or the `errno`. */
    fcntl: (fd: number, command: number, value: number) => (fcntl(fd, command, 'long', value) < 0 ? koffi.errno() : 0),
    /** For root. Only this thread's access to files is affected, and only during the call. */
    asUser(uid: number, call: () => number) {
      const previous = setfsuid(uid);
      try {
        return call();
      } finally {
        setfsuid(previous);
      }
    },
  };
}
