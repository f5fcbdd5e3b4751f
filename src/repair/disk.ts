import fs from 'node:fs';
import path from 'node:path';
import type { Ownership } from '../formats/journal.js';
import { errnoOf, ifPresent, onFile } from '../store/errors.js';
import { isAllZeros, isDirectory, openForReading, readFully } from '../store/read.js';

const PAGE = 4096;

/** A file's bytes, in pieces that are valid until the next one is asked for. */
export function* chunksOf(file: string): Generator<Uint8Array> {
  const fd = openForReading(file);
  try {
    const buffer = Buffer.allocUnsafe(256 * PAGE);
    for (
      let position = 0, count;
      (count = onFile(file, () => readFully(fd, buffer, position))) > 0;
      position += count
    ) {
      yield buffer.subarray(0, count);
    }
  } finally {
    fs.closeSync(fd);
  }
}

export function ownershipOf(stats: fs.Stats): Ownership {
  return { mode: stats.mode & 0o7777, uid: stats.uid, gid: stats.gid };
}

/** The writes that repairs are made of. Each is on disk when it returns, and what it creates is the broker's user's. */
export class Disk {
  readonly folderOwnership: Ownership;
  readonly fileOwnership: Ownership;

  constructor(root: string) {
    // The top folder may be a volume's mount point, and so root's. The broker made the ones inside it.
    const madeByBroker = ['config', 'commitlog', 'consumequeue', '.']
      .map((name) => path.join(root, name))
      .find(isDirectory);
    const { mode, uid, gid } = ownershipOf(fs.statSync(madeByBroker ?? root));
    this.folderOwnership = { mode: mode | 0o700, uid, gid };
    this.fileOwnership = { mode: (mode & 0o666) | 0o600, uid, gid };
  }

  /** Writes a new file. Pages of zeros become holes, as they are in the broker's own files. */
  writeFile(
    file: string,
    chunks: Iterable<Uint8Array>,
    ownership: Ownership & { mtimeMs?: number } = this.fileOwnership,
  ): void {
    this.remove(file);
    const fd = fs.openSync(file, 'wx', 0o600);
    try {
      onFile(file, () => {
        let size = 0;
        for (const chunk of chunks) {
          writeSparse(fd, chunk, size);
          size += chunk.length;
        }
        fs.ftruncateSync(fd, size);
        this.own(file, ownership);
        if (ownership.mtimeMs !== undefined) fs.futimesSync(fd, ownership.mtimeMs / 1000, ownership.mtimeMs / 1000);
        fs.fsyncSync(fd);
      });
    } finally {
      fs.closeSync(fd);
    }
    syncFolder(path.dirname(file));
  }

  /** Puts a file in place in one step, by way of `temp`. */
  replaceFile(file: string, temp: string, chunks: Iterable<Uint8Array>, ownership?: Ownership): void {
    this.writeFile(temp, chunks, ownership);
    this.rename(temp, file);
  }

  rename(from: string, to: string): void {
    fs.renameSync(from, to);
    for (const dir of new Set([path.dirname(to), path.dirname(from)])) syncFolder(dir);
  }

  /** Creates a folder and any missing parents, or gives an existing one this ownership. */
  makeFolder(dir: string, ownership = this.folderOwnership): void {
    if (!isDirectory(dir)) {
      if (!isDirectory(path.dirname(dir))) this.makeFolder(path.dirname(dir));
      fs.mkdirSync(dir);
      syncFolder(path.dirname(dir));
    }
    this.own(dir, ownership);
  }

  makeSymlink(file: string, target: string): void {
    fs.symlinkSync(target, file);
    syncFolder(path.dirname(file));
  }

  /** Removes a file, a link or an empty folder, if it is there. */
  remove(file: string): void {
    const stats = ifPresent(() => fs.lstatSync(file));
    if (!stats) return;
    if (stats.isDirectory()) fs.rmdirSync(file);
    else fs.unlinkSync(file);
    syncFolder(path.dirname(file));
  }

  /** Only for a repair's own folder, before the repair has changed anything. */
  removeTree(dir: string): void {
    fs.rmSync(dir, { recursive: true, force: true });
  }

  own(file: string, { mode, uid, gid }: Ownership): void {
    const stats = fs.statSync(file);
    if (stats.uid !== uid || stats.gid !== gid) {
      try {
        fs.chownSync(file, uid, gid);
      } catch (error) {
        // Only root can give a file away. If we are the broker's user, it can use the file all the same.
        if (stats.uid !== this.folderOwnership.uid) throw error;
      }
    }
    if ((stats.mode & 0o7777) !== mode) fs.chmodSync(file, mode);
  }
}

function writeSparse(fd: number, chunk: Uint8Array, position: number): void {
  const isHole = (at: number) => isAllZeros(chunk.subarray(at, at + PAGE));
  for (let at = 0; at < chunk.length; at += PAGE) {
    let end = at;
    while (end < chunk.length && !isHole(end)) end += PAGE;
    for (const until = Math.min(end, chunk.length); at < until;)
      at += fs.writeSync(fd, chunk, at, until - at, position + at);
    at = end;
  }
}

function syncFolder(dir: string): void {
  let fd;
  try {
    fd = fs.openSync(dir, 'r');
    fs.fsyncSync(fd);
  } catch (error) {
    // Windows and some network file systems cannot sync a folder.
    if (!['EISDIR', 'EPERM', 'EINVAL', 'ENOTSUP'].includes(errnoOf(error) ?? ''))
      throw Object.assign(error as Error, { path: dir });
  } finally {
    if (fd !== undefined) fs.closeSync(fd);
  }
}
