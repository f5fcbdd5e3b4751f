import path from 'node:path';
import { badOption } from '../../formats/errors.js';
import { encodeMarker } from '../../formats/journal-marker.js';
import { encodeJournal, type Journal, type RepairState } from '../../formats/journal.js';
import { blocksOf } from '../../plan/blocks.js';
import type { Side } from '../../plan/path-state.js';
import { isInside } from '../../store/conf.js';
import { crypto } from '../../store/fingerprint.js';
import { JOURNAL_FILE, listRepairIds, REPAIRS_DIR, type StoredRepair } from '../../store/journals.js';
import type { StoreLayout } from '../../store/layout.js';
import { upFrom } from '../../store/owners.js';
import { realPath } from '../../store/platform.js';
import { listNames, statOf } from '../../store/read.js';
import { Copies } from './copies.js';
import { isDiskFull, TEMP_NAME, type Disk } from './disk.js';
import { SavedConfig } from './saved-config.js';
import { Sides } from './sides.js';
import { freeSpace, requireSpace } from './space.js';
import { option, say } from '../../formats/voice.js';

/** With less than this free, a journal that has somewhere else to go leaves the rest to the store. */
const NEARLY_FULL = 1 << 20;
const MAX_NAME_BYTES = 255;

/** A backup folder among the broker's own files could stop it from starting. */
export function resolveBackupDir({ root, logDirs }: StoreLayout, given: string): string {
  const dir = path.resolve(given);
  const existing = upFrom(dir).find((each) => statOf(each));
  if (!existing) throw badOption(`There is no drive ${upFrom(dir).at(-1)!}. Give another folder for the backup.`);
  const real = path.join(realPath(existing), path.relative(existing, dir));
  const parts = listNames(root).map((name) => path.join(root, name));
  const forbidden = [root, ...logDirs, ...parts].filter((each) => statOf(each));
  if (forbidden.some((each) => isInside(realPath(each), real))) {
    throw badOption(`The backup folder ${dir} is inside the store. Give one outside it.`);
  }
  if (!statOf(existing)?.isDirectory()) throw badOption(`${existing} is a file. Give a folder for the backup.`);
  return dir;
}

/** One repair on disk: its journal, and what belongs to that. */
export class RepairFolder {
  readonly copies: Copies;
  readonly sides: Sides;
  readonly config: SavedConfig;

  constructor(
    readonly root: string,
    readonly disk: Disk,
    readonly repair: StoredRepair,
  ) {
    this.copies = new Copies(root, disk, repair);
    this.sides = new Sides(root, disk, repair.journal, this.copies);
    this.config = new SavedConfig(root, repair);
  }

  /** Names a new repair. Nothing is written until `draft`. */
  static create(root: string, disk: Disk, journal: Journal): RepairFolder {
    for (const id of listRepairIds(root)) {
      const dir = path.join(root, REPAIRS_DIR, id);
      if (listNames(dir).every((name) => name === TEMP_NAME)) disk.removeTree(dir);
    }
    const serial = String(parseInt(listRepairIds(root).at(-1) ?? '0') + 1).padStart(3, '0');
    // The random part keeps the repairs of several stores apart in one backup folder.
    const id = `${serial}-${journal.createdAt.replace(/[-:]|\.\d+/g, '')}-${crypto().randomBytes(2).toString('hex')}`;
    return new RepairFolder(root, disk, { id, dir: path.join(root, REPAIRS_DIR, id), journal });
  }

  /** Writes the journal of a repair that is `preparing`: in the store, or with the backup if the store has no room. */
  draft(): void {
    const { id, journal, marker } = this.repair;
    const { backupDir } = journal;
    if (backupDir === undefined) {
      this.write('preparing');
      return;
    }
    if (!marker && freeSpace(this.root) >= NEARLY_FULL && this.writeIfRoom('preparing')) return;
    if (Buffer.byteLength(encodeMarker({ id, state: 'preparing', backupDir })) > MAX_NAME_BYTES) {
      const message = say(
        `The store's disk is full, and the path ${backupDir} is too long to note there. Give a shorter ${option('--backup-dir')}.`,
        `存储所在的磁盘已满，路径 ${backupDir} 太长，无法记录在那里。请给 --backup-dir 一个更短的路径。`,
      );
      throw badOption(message);
    }
    this.repair.dir = path.join(backupDir, id);
    this.write('preparing');
    if (!marker) this.mark('preparing', backupDir);
  }

  /** It is on disk when this returns. */
  record(state: RepairState): void {
    const { marker } = this.repair;
    if (marker || !this.writeIfRoom(state)) this.mark(state, marker?.backupDir);
    this.repair.journal.state = state;
  }

  requireSpace(side: Side): void {
    requireSpace(this.root, this.repair.journal.changes, this.copies, side);
  }

  /** Removes a repair that is still `preparing`, and so has changed nothing. */
  discard(): void {
    const { disk, root } = this;
    const { id, dir, marker } = this.repair;
    const dirs = new Set([this.copies.dir, path.join(root, REPAIRS_DIR, id), dir]);
    // The journal goes last: while it is there, a kill leaves something that the next run knows how to clear.
    for (const each of dirs)
      for (const name of listNames(each)) if (name !== JOURNAL_FILE) disk.removeTree(path.join(each, name));
    for (const each of dirs) disk.removeTree(each);
    if (marker) disk.remove(path.join(root, encodeMarker(marker)));
    disk.flush();
  }

  private write(state: RepairState): void {
    const { disk } = this;
    const { dir, journal } = this.repair;
    const bytes = encodeJournal({ ...journal, state });
    if (isInside(this.root, dir)) disk.makeFolder(path.dirname(dir));
    disk.makeFolder(dir);
    disk.replaceFile(path.join(dir, JOURNAL_FILE), bytes.length, blocksOf([bytes], bytes.length));
    disk.flush();
  }

  private writeIfRoom(state: RepairState): boolean {
    try {
      this.write(state);
      return true;
    } catch (error) {
      if (isDiskFull(error)) return false;
      throw error;
    }
  }

  private mark(state: RepairState, backupDir: string | undefined): void {
    const { disk, root, repair } = this;
    const marker = { id: repair.id, state, backupDir };
    const file = path.join(root, encodeMarker(marker));
    if (repair.marker) disk.rename(path.join(root, encodeMarker(repair.marker)), file);
    else disk.makeEmptyFile(file);
    repair.marker = marker;
    disk.flush();
  }
}
