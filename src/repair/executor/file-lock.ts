import { createRequire } from 'node:module';

interface Addon {
  tryLock(fd: number, offset: number, length: number): boolean;
}

/**
 * Tries for the lock that the broker takes: an exclusive `fcntl` lock on byte 0. It is ours until `fd` is closed.
 * Node has no call for it, so where the addon does not load or the file system has no locks, we cannot tell.
 */
export function tryLock(fd: number): 'taken' | 'busy' | 'unknown' {
  try {
    const addon = createRequire(import.meta.url)('fs-native-extensions') as Addon;
    return addon.tryLock(fd, 0, 1) ? 'taken' : 'busy';
  } catch {
    return 'unknown';
  }
}
