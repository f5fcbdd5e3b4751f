import fs from 'node:fs';
import path from 'node:path';
import { MqstoreError } from '../formats/errors.js';
import { encodeJournal, type Journal, type PathChange, type RepairState } from '../formats/journal.js';
import { isInside } from '../store/conf.js';
import { JOURNAL_FILE, listRepairIds, REPAIRS_DIR, type StoredRepair } from '../store/journals.js';
import type { StoreLayout } from '../store/layout.js';
import { isDirectory, listNames, statOf } from '../store/read.js';
import { crypto } from '../store/witness.js';
import { chunksOf, type Disk } from './disk.js';
import { hasSameContent, stateOf } from './edits.js';

export type Side = 'before' | 'after';

const TEMP_NAME = '.mqstore-tmp';

/** Where a repair keeps its copies and exports. */
export function copiesDir({ id, dir, journal }: StoredRepair): string {
  return journal.backupDir === undefined ? dir : path.join(journal.backupDir, id);
}

/** A backup folder among the broker's own files could stop it from starting. */
export function resolveBackupDir({ root, logDirs }: StoreLayout, given: string): string {
  const dir = path.resolve(given);
  let existing = dir;
  while (!statOf(existing)) existing = path.dirname(existing);
  const real = path.join(fs.realpathSync(existing), path.relative(existing, dir));
  const parts = listNames(root).map((name) => path.join(root, name));
  const forbidden = [root, ...logDirs, ...parts].filter((each) => statOf(each));
  if (forbidden.some((each) => isInside(fs.realpathSync(each), real))) {
    throw new MqstoreError('bad-option', `The backup folder ${dir} is inside the store. Give one outside it.`);
  }
  if (!statOf(existing)?.isDirectory())
    throw new MqstoreError('bad-option', `${existing} is a file. Give a folder for the backup.`);
  return dir;
}

/** One repair's journal and copies, and the moves between the two states that they describe. */
export class RepairFolder {
  constructor(
    private readonly root: string,
    private readonly disk: Disk,
    readonly repair: StoredRepair,
  ) {}

  /** Names a new repair. Nothing is written until `record`. */
  static create(root: string, disk: Disk, journal: Journal): RepairFolder {
    const ids = listRepairIds(root);
    for (const id of ids) {
      const dir = path.join(root, REPAIRS_DIR, id);
      if (listNames(dir).every((name) => name === TEMP_NAME)) disk.removeTree(dir);
    }
    const serial = String(parseInt(listRepairIds(root).at(-1) ?? '0') + 1).padStart(3, '0');
    // The random part keeps the repairs of several stores apart in one backup folder.
    const id = `${serial}-${journal.createdAt.replace(/[-:]|\.\d+/g, '')}-${crypto().randomBytes(2).toString('hex')}`;
    return new RepairFolder(root, disk, { id, dir: path.join(root, REPAIRS_DIR, id), journal });
  }

  record(state: RepairState): void {
    const { dir, journal } = this.repair;
    this.disk.makeFolder(dir);
    this.disk.replaceFile(path.join(dir, JOURNAL_FILE), path.join(dir, TEMP_NAME), [
      encodeJournal({ ...journal, state }),
    ]);
    journal.state = state;
  }

  /** Writes a file among the copies, and returns its path. */
  keep(name: string, chunks: Iterable<Uint8Array>, ownership?: Parameters<Disk['writeFile']>[2]): string {
    const file = path.join(copiesDir(this.repair), name);
    this.disk.makeFolder(path.dirname(file));
    this.disk.writeFile(file, chunks, ownership);
    return file;
  }

  /** Removes a repair that is still `preparing`, and so has changed nothing. */
  discard(): void {
    const { dir } = this.repair;
    // The journal goes last: while it is there, a kill leaves something that the next run knows how to clear.
    if (copiesDir(this.repair) !== dir) this.disk.removeTree(copiesDir(this.repair));
    for (const name of listNames(dir)) if (name !== JOURNAL_FILE) this.disk.removeTree(path.join(dir, name));
    this.disk.removeTree(dir);
  }

  /** The paths that do not hold what the journal says of that side. */
  differences(side: Side): PathChange[] {
    return this.repair.journal.changes.filter((change) => !hasSameContent(stateOf(this.target(change)), change[side]));
  }

  /** Fails unless every copy of one side is whole. */
  requireCopies(side: Side): void {
    for (const change of this.repair.journal.changes) {
      const copy = this.copyOf(change, side);
      if (change[side].type === 'file' && !hasSameContent(stateOf(copy), change[side])) {
        throw new MqstoreError(
          'backup-damaged',
          `The copy ${copy} is absent or has changed. Put it back, then try again.`,
        );
      }
    }
  }

  /** Fails unless we may write to every folder that is to change. */
  requireAccess(): void {
    const dirs = this.repair.journal.changes.flatMap((change) =>
      [this.target(change), this.tempFor(change)].map((file) => path.dirname(file)),
    );
    for (const dir of new Set(dirs)) if (isDirectory(dir)) fs.accessSync(dir, fs.constants.W_OK);
  }

  /** Makes every path hold what the journal says of one side. It can be cut off anywhere and run again, either way. */
  converge(side: Side): void {
    const { disk } = this;
    const { changes } = this.repair.journal;
    for (const change of changes) disk.remove(this.tempFor(change));
    for (const change of changes.toReversed()) {
      const target = this.target(change);
      const current = stateOf(target);
      if (hasSameContent(current, change[side])) continue;
      if (current.type === 'file' && !hasSameContent(current, change[side === 'before' ? 'after' : 'before'])) {
        this.keep(`unexpected/${current.sha256.slice(0, 8)}/${change.path}`, chunksOf(target));
      }
      if (current.type !== 'file' || change[side].type !== 'file') disk.remove(target);
    }
    for (const change of changes) {
      const target = this.target(change);
      const wanted = change[side];
      if (wanted.type === 'directory') disk.makeFolder(target, wanted);
      if (wanted.type === 'directory' || hasSameContent(stateOf(target), wanted)) continue;
      if (wanted.type === 'symlink') disk.makeSymlink(target, wanted.target);
      if (wanted.type === 'file')
        disk.replaceFile(target, this.tempFor(change), chunksOf(this.copyOf(change, side)), wanted);
    }
  }

  private target(change: PathChange): string {
    return path.join(this.root, change.path);
  }

  private copyOf(change: PathChange, side: Side): string {
    return path.join(copiesDir(this.repair), side, change.path);
  }

  /** On the file system of the target, but never in a queue's own folder, where one stray file stops the broker. */
  private tempFor(change: PathChange): string {
    const folders = change.path.split('/').slice(0, -1);
    return path.join(this.root, ...folders.slice(0, 2), TEMP_NAME);
  }
}
