import fs from 'node:fs';
import path from 'node:path';
import type { Journal, Ownership } from '../../formats/journal.js';
import { dataOf, pageRuns, type Block } from '../../plan/blocks.js';
import { lstatOf, ownershipOf } from '../../plan/path-state.js';
import { errnoOf, onFile } from '../../store/errors.js';
import { loadLibcForFiles } from '../../store/libc.js';
import { isWindows, isWindowsPath, openForSync, outwaitScanners } from '../../store/platform.js';
import { isAllZeros, isDirectory, readFully } from '../../store/read.js';

/** No broker reads a file of this name, but one in a folder of segments stops it. */
export const TEMP_NAME = '.mqstore-tmp';

/** So many files wait for one round of syncs. */
const MOST_WAITING = 64;

/** What a file has besides its bytes. What is left out stays as it is. */
export type Attributes = Partial<Ownership> & { mtimeMs?: number };

export function isDiskFull(error: unknown): boolean {
  return ['ENOSPC', 'EDQUOT'].includes(errnoOf(error) ?? '');
}

/**
 * The writes that repairs are made of. What they create is the broker's user's. A file's bytes are on disk when the
 * call returns, or `syncingTogether` does. Its name is after the next `flush`, so that a folder is synced once however
 * many of its files change.
 */
export class Disk {
  readonly folderOwnership: Ownership;
  readonly fileOwnership: Ownership;

  private readonly unsynced = new Set<string>();
  /** Within `syncingTogether`: the files that are overwritten, and still open. */
  private waiting: OpenFile[] | undefined;

  constructor(root: string) {
    // The top folder may be a volume's mount point, and so root's. The broker made the ones inside it.
    const madeByBroker = ['config', 'commitlog', 'consumequeue', '.']
      .map((name) => path.join(root, name))
      .find(isDirectory);
    const { mode, uid, gid } = ownershipOf(fs.statSync(madeByBroker ?? root));
    this.folderOwnership = { mode: mode | 0o700, uid, gid };
    this.fileOwnership = { mode: (mode & 0o666) | 0o600, uid, gid };
  }

  /** On Windows every path reads as root's, with mode 666. Elsewhere, that would lock the broker out of a folder. */
  adapt<T extends Ownership>(state: T, { store }: Journal, isFolder = false): T {
    if (isWindows() || !isWindowsPath(store)) return state;
    return { ...state, ...(isFolder ? this.folderOwnership : this.fileOwnership) };
  }

  /** Opens a new file, in place of whatever had its name. */
  open(file: string): OpenFile {
    this.remove(file);
    return new OpenFile(file, true);
  }

  sync(open: OpenFile, attributes?: Attributes): void {
    this.setAttributes(open, attributes);
    open.sync();
  }

  /**
   * What `work` overwrites is on disk when this returns, in any order. The disk then works on many files at once, where
   * thousands of queues would each wait for it in turn.
   */
  syncingTogether(work: () => void): void {
    const waiting: OpenFile[] = (this.waiting = []);
    try {
      work();
      this.syncWaiting();
    } finally {
      this.waiting = undefined;
      for (const open of waiting) open.close();
    }
  }

  private syncWaiting(): void {
    for (const open of this.waiting!) open.sync();
    for (const open of this.waiting!.splice(0)) open.close();
  }

  private setAttributes({ file, fd }: OpenFile, attributes: Attributes = this.fileOwnership): void {
    onFile(file, () => {
      const { mode, uid, gid, mtimeMs } = attributes;
      if (mode !== undefined && uid !== undefined && gid !== undefined) this.own(file, { mode, uid, gid });
      // Only its owner may set a file's time.
      const mayTouch = [undefined, 0, fs.fstatSync(fd).uid].includes(process.geteuid?.());
      if (mtimeMs !== undefined && mayTouch) fs.futimesSync(fd, mtimeMs / 1000, mtimeMs / 1000);
    });
  }

  writeFile(file: string, size: number, blocks: Iterable<Block>, attributes?: Attributes): void {
    const open = this.open(file);
    try {
      open.fill(size, blocks);
      this.sync(open, attributes);
    } finally {
      open.close();
    }
  }

  /** Changes a file where it lies, which takes no space unless a hole is filled. */
  overwrite(file: string, size: number, blocks: Iterable<Block>, attributes: Attributes): void {
    if (!this.waiting) {
      this.syncingTogether(() => this.overwrite(file, size, blocks, attributes));
      return;
    }
    this.unsynced.add(path.dirname(file));
    const open = new OpenFile(file, false);
    this.waiting.push(open);
    open.fill(size, blocks);
    this.setAttributes(open, attributes);
    open.startWriting();
    if (this.waiting.length === MOST_WAITING) this.syncWaiting();
  }

  /** Puts a file in place in one step. */
  replaceFile(file: string, size: number, blocks: Iterable<Block>, attributes?: Attributes): void {
    const temp = path.join(path.dirname(file), TEMP_NAME);
    try {
      this.writeFile(temp, size, blocks, attributes);
      this.rename(temp, file);
    } catch (error) {
      if (isDiskFull(error)) this.remove(temp);
      throw error;
    }
  }

  rename(from: string, to: string): void {
    outwaitScanners(() => fs.renameSync(from, to));
    this.unsynced.add(path.dirname(to)).add(path.dirname(from));
  }

  /** Creates a folder and any missing parents, or gives an existing one this ownership. */
  makeFolder(dir: string, ownership = this.folderOwnership): void {
    if (!isDirectory(dir)) {
      // On Windows the topmost folder may be absent too, with its drive.
      const parent = path.dirname(dir);
      if (parent !== dir && !isDirectory(parent)) this.makeFolder(parent);
      fs.mkdirSync(dir);
    }
    this.unsynced.add(dir).add(path.dirname(dir));
    this.own(dir, ownership);
  }

  /** For a file whose name is all that counts. */
  makeEmptyFile(file: string): void {
    this.open(file).close();
  }

  makeSymlink(file: string, target: string): void {
    fs.symlinkSync(target, file);
    this.unsynced.add(path.dirname(file));
  }

  /** Removes a file, a link or an empty folder. If it is gone already, a run that was killed may not have synced that. */
  remove(file: string): void {
    const stats = lstatOf(file);
    if (stats?.isDirectory()) outwaitScanners(() => fs.rmdirSync(file));
    else if (stats) outwaitScanners(() => fs.unlinkSync(file));
    this.unsynced.add(path.dirname(file));
  }

  /** Only for a repair's own folder, before the repair has changed anything. */
  removeTree(dir: string): void {
    if (lstatOf(dir)) outwaitScanners(() => fs.rmSync(dir, { recursive: true, force: true }));
    this.unsynced.add(path.dirname(dir));
  }

  /** Makes the names that have changed outlast a power cut, and those in `also`, which an earlier run may have. */
  flush(also?: string): void {
    if (also !== undefined) this.unsynced.add(also);
    for (const dir of this.unsynced) if (isDirectory(dir)) syncFolder(dir);
    this.unsynced.clear();
  }

  own(file: string, { mode, uid, gid }: Ownership): void {
    const stats = fs.statSync(file);
    if (!isWindows() && (stats.uid !== uid || stats.gid !== gid)) {
      try {
        fs.chownSync(file, uid, gid);
      } catch (error) {
        // Only root can give a file away. If we are the broker's user, it can use the file all the same.
        if (stats.uid !== this.folderOwnership.uid || !['EPERM', 'EINVAL'].includes(errnoOf(error) ?? '')) throw error;
      }
    }
    if ((stats.mode & 0o7777) !== mode) fs.chmodSync(file, mode);
  }
}

function syncFolder(dir: string): void {
  let fd;
  try {
    fd = openForSync(dir);
    fs.fsyncSync(fd);
  } catch (error) {
    // Some file systems, most of them on Windows or on a network, cannot sync a folder.
    if (!['EISDIR', 'EPERM', 'EBUSY', 'EINVAL', 'ENOTSUP'].includes(errnoOf(error) ?? ''))
      throw Object.assign(error as Error, { path: dir });
  } finally {
    if (fd !== undefined) fs.closeSync(fd);
  }
}

const { O_RDWR, O_NOFOLLOW, O_NONBLOCK } = fs.constants;

/** Each time that so much is written, the disk is set to work on it, so that the sync at the end has little to wait for. */
const WRITE_BEHIND = 4 << 20;

/** A file that is being written. Pages of zeros stay holes, as they are in the broker's own files. */
export class OpenFile {
  readonly fd: number;
  /** False if nobody will read it soon. Its pages then leave the cache to the store. */
  staysCached = true;
  private unsent = 0;

  constructor(
    readonly file: string,
    private readonly isNew: boolean,
  ) {
    this.fd = isNew ? fs.openSync(file, 'wx', 0o600) : fs.openSync(file, O_RDWR | O_NOFOLLOW | O_NONBLOCK);
  }

  fill(size: number, blocks: Iterable<Block>): void {
    onFile(this.file, () => {
      if (fs.fstatSync(this.fd).size !== size) fs.ftruncateSync(this.fd, size);
    });
    for (const { position, bytes } of blocks)
      if (position < size) this.put({ position, bytes: bytes.subarray(0, size - position) });
  }

  /** Pages that look right already are written too: after a failed sync, the cache may show what the disk lacks. */
  put(block: Block): void {
    onFile(this.file, () => {
      for (const { position, bytes } of this.isNew ? dataOf(block) : this.pagesInUse(block)) {
        for (let at = 0; at < bytes.length;) at += fs.writeSync(this.fd, bytes, at, bytes.length - at, position + at);
        this.unsent += bytes.length;
      }
    });
    if (this.unsent >= WRITE_BEHIND) this.startWriting();
  }

  sync(): void {
    onFile(this.file, () => fs.fsyncSync(this.fd));
  }

  startWriting(): void {
    loadLibcForFiles()?.startWriting(this.fd);
    if (!this.staysCached) loadLibcForFiles()?.dontNeed(this.fd, 0, 0);
    this.unsent = 0;
  }

  close(): void {
    fs.closeSync(this.fd);
  }

  private *pagesInUse({ position, bytes }: Block): Generator<Block> {
    let old: Uint8Array | undefined;
    const readOld = () => {
      const buffer = Buffer.allocUnsafe(bytes.length);
      return buffer.subarray(0, readFully(this.fd, buffer, position));
    };
    const isUsed = (from: number, to: number) =>
      !isAllZeros(bytes, from, to) || !isAllZeros((old ??= readOld()).subarray(from, to));
    if (!isUsed(0, bytes.length)) return;
    for (const [from, to] of pageRuns(bytes.length, isUsed))
      yield { position: position + from, bytes: bytes.subarray(from, to) };
  }
}
