import fs from 'node:fs';
import path from 'node:path';
import type { FileState, Journal, PathChange, PathState } from '../../formats/journal.js';
import { isWindows, openAloneOnce, outwaitScanners } from '../../store/platform.js';
import { readBlocks, type Block } from '../../plan/blocks.js';
import type { Copies } from './copies.js';
import { isDiskFull, TEMP_NAME, type Attributes, type Disk } from './disk.js';
import { fileStateOf, hasSameContent, isPatch, lstatOf, rangesOf, stateOf, type Side } from '../../plan/path-state.js';
import { requireRights } from './rights.js';

/** The two states that a journal describes, and the moves between them. */
export class Sides {
  constructor(
    private readonly root: string,
    private readonly disk: Disk,
    private readonly journal: Journal,
    private readonly copies: Copies,
  ) {}

  target(change: PathChange): string {
    return path.resolve(this.root, change.path);
  }

  /** The paths that do not hold what the journal says of that side. */
  differences(side: Side): PathChange[] {
    return this.journal.changes.filter((change) => !hasSameContent(this.current(change), change[side]));
  }

  requireAccess(): void {
    requireRights(this.root, this.journal.changes);
    if (!isWindows()) return;
    // Windows neither replaces nor cuts a file that another program has open, and shows rights only to who tries.
    for (const change of this.journal.changes) {
      const target = this.target(change);
      const access = change.after.type === 'file' ? fs.constants.O_RDWR : fs.constants.O_RDONLY;
      if (lstatOf(target)?.isFile()) outwaitScanners(() => openAloneOnce(target, access));
    }
  }

  /**
   * Makes every path hold what the journal says of one side. It can be cut off anywhere and run again, either way.
   * Removals come first, to free their space.
   */
  converge(side: Side): void {
    const { disk } = this;
    const { changes } = this.journal;
    this.removeTemps();
    for (const change of changes.toReversed()) {
      const [target, current, wanted] = [this.target(change), this.current(change), change[side]];
      if (current.type === 'file' && !this.isOurs(change, current))
        this.copies.keepUnexpected(change.path, current, readBlocks(target, rangesOf(change, current.size)));
      const isReused = current.type === wanted.type && (wanted.type === 'file' || wanted.type === 'directory');
      if (!isReused) disk.remove(target);
    }
    disk.syncingTogether(() => {
      for (const change of changes) {
        const wanted = change[side];
        if (wanted.type === 'directory') disk.makeFolder(this.target(change), disk.adapt(wanted, this.journal, true));
        if (wanted.type === 'symlink') disk.makeSymlink(this.target(change), wanted.target);
        if (wanted.type === 'file') this.restore(change, side, disk.adapt(wanted, this.journal));
      }
    });
    disk.flush();
  }

  removeTemps(): void {
    const dirs = new Set(this.journal.changes.map((change) => path.dirname(this.target(change))));
    for (const temp of [...dirs].map((dir) => path.join(dir, TEMP_NAME))) if (lstatOf(temp)) this.disk.remove(temp);
  }

  private restore(change: PathChange, side: Side, wanted: FileState): void {
    const { disk } = this;
    const target = this.target(change);
    const blocks = () => this.copies.blocks(change, side, { isLastRead: true });
    if (!isPatch(change)) {
      // A blocked start reads the config files, so they change in one step if there is room for that.
      putFile(disk, target, wanted, blocks, change.path.startsWith('config/'));
      return;
    }
    const stats = lstatOf(target);
    // If someone has removed the file, its ranges cannot make it anew. It is left to show as a difference.
    if (!stats?.isFile()) return;
    // Its other name may be in the store that this one was copied from.
    if (stats.nlink > 1)
      disk.replaceFile(target, stats.size, readBlocks(target, [[0, stats.size]]), fileStateOf(stats, ''));
    disk.overwrite(target, wanted.size, blocks(), { mtimeMs: wanted.mtimeMs });
  }

  /** Whether a file holds only what our own writes can leave, finished or torn: bytes of either side, and zeros. */
  private isOurs(change: PathChange, current: FileState): boolean {
    if (hasSameContent(current, change.before) || hasSameContent(current, change.after)) return true;
    const ranges = rangesOf(change, current.size);
    const sides = (['before', 'after'] as const).map((side) => this.copies.blocks(change, side, { ranges }));
    try {
      for (const { bytes } of readBlocks(this.target(change), ranges)) {
        const [before, after] = sides.map((blocks) => (blocks.next().value as Block).bytes) as [Uint8Array, Uint8Array];
        if (Buffer.compare(bytes, before) === 0 || Buffer.compare(bytes, after) === 0) continue;
        if (!bytes.every((byte, i) => byte === 0 || byte === before[i] || byte === after[i])) return false;
      }
      return true;
    } finally {
      for (const blocks of sides) blocks.return(undefined);
    }
  }

  private current(change: PathChange): PathState {
    return stateOf(this.target(change), change.ranges);
  }
}

/** Gives a path the whole content of a file. Where it can, it reuses the old file's blocks. */
export function putFile(
  disk: Disk,
  file: string,
  state: Attributes & { size: number },
  blocks: () => Iterable<Block>,
  atomic: boolean,
) {
  try {
    if (atomic) {
      disk.replaceFile(file, state.size, blocks(), state);
      return;
    }
  } catch (error) {
    if (!isDiskFull(error)) throw error;
  }
  const stats = lstatOf(file);
  const user = process.geteuid?.() ?? 0;
  const isOursAlone =
    stats?.isFile() && stats.nlink === 1 && (user === 0 || (user === stats.uid && stats.mode & 0o200));
  if (isOursAlone) disk.overwrite(file, state.size, blocks(), state);
  else disk.writeFile(file, state.size, blocks(), state);
}
