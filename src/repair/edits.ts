import fs from 'node:fs';
import path from 'node:path';
import { MqstoreError } from '../formats/errors.js';
import type { Ownership, PathChange, PathState } from '../formats/journal.js';
import { ifPresent } from '../store/errors.js';
import { storePath, type StoreLayout } from '../store/layout.js';
import { applyPatches, type Patch } from '../store/patches.js';
import { isDirectory, listNames, readBytes, statOf } from '../store/read.js';
import { crypto, sha256 } from '../store/witness.js';
import { chunksOf, ownershipOf } from './disk.js';

export function stateOf(file: string): PathState {
  const stats = ifPresent(() => fs.lstatSync(file));
  if (!stats) return { type: 'absent' };
  if (stats.isSymbolicLink()) return { type: 'symlink', target: fs.readlinkSync(file) };
  if (stats.isDirectory()) return { type: 'directory', ...ownershipOf(stats) };
  if (!stats.isFile()) {
    throw new MqstoreError(
      'io-error',
      `${file} is a device, socket or pipe, of which no copy can be kept. Move it away.`,
    );
  }
  const hash = crypto().createHash('sha256');
  for (const chunk of chunksOf(file)) hash.update(chunk);
  return { type: 'file', size: stats.size, sha256: hash.digest('hex'), mtimeMs: stats.mtimeMs, ...ownershipOf(stats) };
}

/** Leaves times and ownership aside, which copying a store changes. */
export function hasSameContent(a: PathState, b: PathState): boolean {
  if (a.type === 'file' && b.type === 'file') return a.sha256 === b.sha256;
  if (a.type === 'symlink' && b.type === 'symlink') return a.target === b.target;
  return a.type === b.type;
}

export interface Edit extends PathChange {
  /** Makes the new file's bytes when they are needed, so that a plan does not hold them all. */
  content?: () => Uint8Array;
}

/** Collects what a plan will change, without changing it. Paths are relative to the store. */
export class Edits {
  private readonly byPath = new Map<string, Edit>();

  constructor(private readonly root: string) {}

  /** Does nothing if the file has this content already. */
  write(file: string, content: () => Uint8Array): void {
    const bytes = content();
    const before = stateOf(path.join(this.root, file));
    if (before.type === 'file' && before.sha256 === sha256(bytes)) return;
    const parent = this.ensureFolder(path.posix.dirname(file));
    const { mode, uid, gid } = before.type === 'file' ? before : { ...parent, mode: parent.mode & 0o666 };
    if (before.type === 'directory') this.remove(file);
    const after = { type: 'file', size: bytes.length, sha256: sha256(bytes), mode, uid, gid } as const;
    this.byPath.set(file, { path: file, before, after, content });
  }

  /** A file that is too large or too slow to make while planning. `chunks` is called once, when the plan is applied. */
  create(file: string, size: number, chunks: () => Iterable<Uint8Array>): void {
    this.write(file, () =>
      Buffer.concat(
        Array.from(chunks(), (chunk) => Buffer.from(chunk)),
        size,
      ),
    );
  }

  /** Changes parts of a file, and gives it this size. It is created if absent. A second call adds to the first. */
  patch(file: string, size: number, patches: readonly Patch[]): void {
    const earlier = this.byPath.get(file);
    this.byPath.delete(file);
    const bytes = new Uint8Array(size);
    bytes.set((earlier?.content?.() ?? readBytes(path.resolve(this.root, file), 0, size)).subarray(0, size));
    applyPatches(patches, bytes, 0);
    this.write(file, () => bytes);
  }

  /** Writes what `patchLog` has laid over the log. */
  patchLog({ log }: StoreLayout): void {
    for (const { path: file, size, patches } of log.segments)
      if (patches) this.patch(storePath(this.root, file), size, patches);
  }

  /** Takes a file or a whole folder into quarantine. */
  remove(file: string): void {
    const before = stateOf(path.join(this.root, file));
    if (before.type === 'directory')
      for (const name of listNames(path.join(this.root, file))) this.remove(`${file}/${name}`);
    if (before.type !== 'absent') this.byPath.set(file, { path: file, before, after: { type: 'absent' } });
  }

  /** Parents first. */
  list(): Edit[] {
    return [...this.byPath.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
  }

  /** A new folder takes after its parent. Returns the folder's ownership. */
  private ensureFolder(dir: string): Ownership {
    const absolute = path.join(this.root, dir);
    if (isDirectory(absolute)) return ownershipOf(statOf(absolute)!);
    const ownership = this.ensureFolder(path.posix.dirname(dir));
    this.byPath.set(dir, { path: dir, before: stateOf(absolute), after: { type: 'directory', ...ownership } });
    return ownership;
  }
}
