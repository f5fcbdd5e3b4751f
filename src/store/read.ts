import fs from 'node:fs';
import { ifPresent, onFile, passesOverDenied } from './errors.js';
import { openForReading, putBack } from './open-files.js';
import { isWindows } from './platform.js';

export function statOf(file: string): fs.Stats | undefined {
  return ifPresent(() => {
    const stats = fs.statSync(file, { throwIfNoEntry: false });
    // A file that is listed and then reads as zeros would look damaged.
    if (passesOverDenied() && stats?.isFile()) fs.closeSync(openForReading(file));
    return stats;
  });
}

export function isDirectory(file: string): boolean {
  return statOf(file)?.isDirectory() ?? false;
}

/** The names in a folder, sorted; none if there is no such folder. */
export function listNames(dir: string): string[] {
  return ifPresent(() => fs.readdirSync(dir).sort()) ?? [];
}

/** The same without the files that macOS leaves in a copy. Not for a folder of segments, where those stop a broker. */
export function listOwnNames(dir: string): string[] {
  return listNames(dir).filter((name) => name !== '.DS_Store' && !name.startsWith('._'));
}

/** Fills `target` from `position`, as far as the file goes, and returns how many bytes that was. */
export function readFully(fd: number, target: Uint8Array, position: number): number {
  let filled = 0;
  while (filled < target.length) {
    const count = fs.readSync(fd, target, filled, target.length - filled, position + filled);
    if (count === 0) break;
    filled += count;
  }
  return filled;
}

/** Fills `target` from a file. What the file lacks reads as zeros, as does anything that is not a file. */
export function readInto(file: string, target: Uint8Array, position: number): void {
  const fd = ifPresent(() => openForReading(file));
  let filled = 0;
  if (fd !== undefined) {
    try {
      filled = onFile(file, () => readFully(fd, target, position));
    } catch (error) {
      if (fs.fstatSync(fd).isFile()) throw error;
    } finally {
      putBack(file, fd);
    }
  }
  target.fill(0, filled);
}

export function readBytes(file: string, position: number, length: number): Uint8Array {
  const bytes = new Uint8Array(length);
  readInto(file, bytes, position);
  return bytes;
}

/** A file of a few lines, up to `limit` bytes of it. Undefined if it is absent. */
export function readSmall(file: string, limit: number): Uint8Array | undefined {
  const stats = statOf(file);
  return stats && readBytes(file, 0, Math.min(stats.size, limit));
}

const ZEROS = Buffer.alloc(1 << 16);

export function isAllZeros(bytes: Uint8Array, from = 0, until = bytes.length): boolean {
  // Most data shows at once, which spares the call.
  for (let at = from; at < Math.min(until, from + 32); at++) if (bytes[at] !== 0) return false;
  for (let at = from; at < until; at += ZEROS.length) {
    const end = Math.min(until, at + ZEROS.length);
    if (ZEROS.compare(bytes, at, end, 0, end - at) !== 0) return false;
  }
  return true;
}

/** Whether the first `length` bytes of a file are zeros. It stops at the first that is not. */
export function holdsOnlyZeros(file: string, length = statOf(file)?.size ?? 0): boolean {
  const chunk = new Uint8Array(Math.min(length, 1 << 20));
  for (let position = 0; position < length; position += chunk.length) {
    readInto(file, chunk, position);
    if (!isAllZeros(chunk)) return false;
  }
  return true;
}

/** A topic comes from disk, and must not lead us to a file elsewhere. A broker allows `|` in one, but Windows does not. */
export function isFolderName(topic: string): boolean {
  return !/^\.{0,2}$|[/\\\0]/.test(topic) && !(isWindows() && /[<>:"|?*]/.test(topic));
}
