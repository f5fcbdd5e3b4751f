import fs from 'node:fs';
import path from 'node:path';
import type { RepairCost } from '../formats/journal.js';
import { findRunningBroker } from '../store/broker-presence.js';
import { explained, ifPresent } from '../store/errors.js';
import { findUnfinished, readRepairs, type StoredRepair } from '../store/journals.js';
import { readLayout } from '../store/layout.js';
import { requireStore } from '../store/locate.js';
import { listNames } from '../store/read.js';
import { signOfBroker } from '../store/witness.js';
import { transition } from './apply.js';
import { Disk } from './disk.js';
import { Guard, refuseUnderBroker, type GuardOptions } from './guard.js';
import { RefusalError } from './refusal.js';
import { copiesDir, RepairFolder } from './repair-folder.js';

export interface UndoOptions extends GuardOptions {
  /** Only say what would be restored. */
  dryRun?: boolean;
  /** Heeded until the first of the broker's files changes. */
  signal?: AbortSignal;
}

export interface UndoResult {
  store: string;
  /** False if there is no repair to take back. */
  changesNeeded: boolean;
  applied: boolean;
  /** A dry run under a live broker. */
  provisional: boolean;
  id?: string;
  /** The paths that get their old state back, relative to the store. */
  restored: string[];
  /** The paths that still differ from their old state afterwards. */
  problems: string[];
}

/** Takes back the last repair, finished or not. It refuses once a broker has run on the repaired store. */
export function undoRepair(store: string, options: UndoOptions = {}): Promise<UndoResult> {
  return explained(() => {
    const layout = readLayout(store, {});
    const { root } = layout;
    const disk = new Disk(root);
    if (!options.dryRun) refuseUnderBroker(layout);
    const resultFor = (folder: RepairFolder | undefined): UndoResult => ({
      store: root,
      changesNeeded: folder !== undefined,
      applied: false,
      provisional: findRunningBroker(path.join(root, 'lock')) !== undefined,
      id: folder?.repair.id,
      restored:
        folder && folder.repair.journal.state !== 'preparing' ? folder.differences('before').map((c) => c.path) : [],
      problems: [],
    });
    const preview = resultFor(findUndoable(root, disk));
    if (options.dryRun || !preview.changesNeeded) return preview;

    return Guard.hold(layout, disk, options, async (guard) => {
      options.signal?.throwIfAborted();
      const folder = findUndoable(root, disk);
      const result = { ...resultFor(folder), applied: folder !== undefined };
      if (folder?.repair.journal.state === 'preparing') {
        guard.allowStarts(folder.repair.dir);
        folder.discard();
      } else if (folder) {
        result.problems = await transition(folder, guard, 'before', root);
      }
      return result;
    });
  });
}

function findUndoable(root: string, disk: Disk): RepairFolder | undefined {
  const repairs = readRepairs(root);
  const repair = findUnfinished(repairs) ?? repairs.findLast(({ journal }) => journal.state !== 'undone');
  if (!repair) return undefined;
  const { id, journal } = repair;
  const folder = new RepairFolder(root, disk, repair);
  if (journal.state === 'preparing') return folder;

  const originals = `The original files are in ${path.join(copiesDir(repair), 'before')}.`;
  const sign =
    journal.state === 'abandoned' ? 'it was found interrupted afterwards' : signOfBroker(root, journal.witness);
  if (sign) {
    const message = `A broker has run since repair ${id}: ${sign}. The old files would not fit the log any more. ${originals}`;
    throw new RefusalError('broker-has-run', message);
  }
  const [changed] = journal.state === 'applied' ? folder.differences('after') : [];
  if (changed) {
    throw new RefusalError(
      'store-changed',
      `${changed.path} has changed since repair ${id}, and an undo would overwrite that. ${originals}`,
    );
  }
  folder.requireCopies('before');
  return folder;
}

export interface PastRepair {
  id: string;
  command: string;
  /** Unix milliseconds. */
  createdAt: number;
  state: 'applied' | 'undone' | 'interrupted' | 'abandoned';
  steps: string[];
  cost: RepairCost;
  /** The folder with its copies and exports, and the disk space that it and the journal take. */
  backup: string;
  bytes: number;
}

/** The store's repairs, oldest first. */
export function listRepairs(store: string): Promise<PastRepair[]> {
  return explained(() => readRepairs(requireStore(store)).map(describe));
}

function describe(repair: StoredRepair): PastRepair {
  const { command, createdAt, state, steps, cost } = repair.journal;
  const backup = copiesDir(repair);
  return {
    id: repair.id,
    command,
    createdAt: Date.parse(createdAt),
    state: state === 'applied' || state === 'undone' || state === 'abandoned' ? state : 'interrupted',
    steps,
    cost,
    backup,
    bytes: diskUse(repair.dir) + (backup === repair.dir ? 0 : diskUse(backup)),
  };
}

function diskUse(file: string): number {
  const stats = ifPresent(() => fs.lstatSync(file));
  const names = stats?.isDirectory() ? listNames(file) : [];
  return names.reduce((sum, name) => sum + diskUse(path.join(file, name)), (stats?.blocks ?? 0) * 512);
}
