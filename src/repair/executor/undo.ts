import path from 'node:path';
import { decodeConfig, MAX_CONFIG_BYTES, type ConfigValue } from '../../formats/config/index.js';
import { ifWellFormed } from '../../formats/errors.js';
import type { PathChange, RepairCost } from '../../formats/journal.js';
import { lstatOf } from '../../plan/path-state.js';
import { refusal } from '../../plan/refusal.js';
import { findRunningBroker } from '../../store/broker-presence.js';
import { explained } from '../../store/errors.js';
import { signSince } from '../../store/fingerprint.js';
import { copiesDir, findUnfinished, outlineOf, readRepairs, type StoredRepair } from '../../store/journals.js';
import { readLayout, type StoreLayout, type StoreOptions } from '../../store/layout.js';
import { requireStore } from '../../store/locate.js';
import type { Writes } from '../../store/outside.js';
import { listNames, readBytes } from '../../store/read.js';
import { Disk } from './disk.js';
import { Guard, refuseUnderBroker, type GuardOptions } from './guard.js';
import { notesOnOutside, requireNamedDirs } from './outside.js';
import { RepairFolder } from './repair-folder.js';
import { noteOnRights } from './rights.js';
import { outcomeOf, setAside, transition, type RepairFault } from './transition.js';
import { say } from '../../formats/voice.js';

/** `conf` and `logDirs` are needed where the repair changed a folder outside the store. */
export interface UndoOptions extends GuardOptions, StoreOptions {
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
  /** The same, as data. */
  faults: RepairFault[];
  /** Folders outside the store, earlier repairs that stay in place, and in a dry run, a lack of access. */
  notes: string[];
}

/** Takes back the last repair, finished or not. It refuses once a broker has run on the repaired store. */
export function undoRepair(store: string, options: UndoOptions = {}): Promise<UndoResult> {
  return explained(() => {
    const layout = readLayout(store, options);
    const { root } = layout;
    const disk = new Disk(root);
    if (!options.dryRun) refuseUnderBroker(layout);
    const resultFor = (folder: RepairFolder | undefined): UndoResult => ({
      store: root,
      changesNeeded: folder !== undefined,
      applied: false,
      provisional: options.dryRun === true && findRunningBroker(path.join(root, 'lock')) !== undefined,
      id: folder?.repair.id,
      restored:
        folder && folder.repair.journal.state !== 'preparing'
          ? folder.sides.differences('before').map((c) => c.path)
          : [],
      ...outcomeOf([]),
      notes: folder ? [...notesOnOutside(layout, writesOf(folder.repair)), ...notesOn(folder, options.dryRun)] : [],
    });
    const preview = resultFor(findUndoable(layout, disk));
    if (options.dryRun || !preview.changesNeeded) return preview;

    return Guard.hold(layout, disk, options, async (guard) => {
      options.signal?.throwIfAborted();
      const folder = findUndoable(layout, disk);
      const result = { ...resultFor(folder), applied: folder !== undefined };
      if (folder?.repair.journal.state === 'preparing') setAside(folder, guard);
      else if (folder) Object.assign(result, await transition(folder, guard, 'before'));
      return result;
    });
  });
}

function notesOn({ root, repair }: RepairFolder, isDryRun = false): string[] {
  const others = readRepairs(root).filter(({ id, journal }) => id !== repair.id && journal.state === 'applied');
  const last = others.at(-1);
  const more =
    others.length > 1
      ? say(
          `, as ${others.length === 2 ? 'is' : 'are'} ${others.length - 1} before it`,
          `，在它之前的 ${others.length - 1} 次也是`,
        )
      : '';
  return [
    last &&
      say(
        `The earlier repair ${last.id} is still in place${more}. Another undo takes it back, unless a broker has run since.`,
        `更早的修复 ${last.id} 仍然生效${more}。只要此后 Broker 没有运行过，再执行一次 undo 就能撤销它。`,
      ),
    isDryRun && noteOnRights(root, repair.journal.changes, copiesDir(repair)),
  ].filter((note) => typeof note === 'string');
}

function writesOf(repair: StoredRepair): Writes {
  return { changes: repair.journal.state === 'preparing' ? [] : repair.journal.changes, repair };
}

function findUndoable(layout: StoreLayout, disk: Disk): RepairFolder | undefined {
  const { root } = layout;
  const repairs = readRepairs(root);
  const repair = findUnfinished(repairs) ?? repairs.findLast(({ journal }) => journal.state !== 'undone');
  if (!repair) return undefined;
  const { id, journal } = repair;
  const folder = new RepairFolder(root, disk, repair);
  if (journal.state === 'preparing') {
    requireNamedDirs(layout, writesOf(repair), 'undo');
    return folder;
  }

  const originals = say(`The originals are in ${copiesDir(repair)}.`, `原始文件在 ${copiesDir(repair)}。`);
  const sign = journal.state === 'abandoned' ? 'it was found interrupted afterwards' : signSince(root, repair);
  if (sign) {
    const message = say(
      `A broker has run since repair ${id}: ${sign}. The old files would not fit the log any more. ${originals}`,
      `修复 ${id} 之后 Broker 已经运行过（${sign}）。旧文件与现在的 CommitLog 不再匹配。${originals}`,
    );
    throw refusal('broker-has-run', message);
  }
  requireNamedDirs(layout, writesOf(repair), 'undo');
  const differences = journal.state === 'applied' ? folder.sides.differences('after') : [];
  const changed = differences.find((change) => !isResaved(folder, change));
  if (changed) {
    throw refusal(
      'store-changed',
      say(
        `${changed.path} has changed since repair ${id}, and an undo would overwrite that. ${originals}`,
        `${changed.path} 在修复 ${id} 之后被改动过，撤销会覆盖这些改动。${originals}`,
      ),
    );
  }
  folder.copies.require('before');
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
  const backup = copiesDir(repair);
  return {
    ...outlineOf(repair),
    steps: repair.journal.steps,
    backup,
    bytes: diskUse(repair.dir) + (backup === repair.dir ? 0 : diskUse(backup)),
  };
}

function diskUse(file: string): number {
  const stats = lstatOf(file);
  const names = stats?.isDirectory() ? listNames(file) : [];
  return names.reduce((sum, name) => sum + diskUse(path.join(file, name)), (stats?.blocks ?? 0) * 512);
}

/**
 * Whether a config file that a repair wrote has only been saved again, as by a start that failed: its tables are empty,
 * or hold all that the repair put in them. An undo may replace such a file, and keeps a copy.
 */
function isResaved({ sides, copies }: RepairFolder, change: PathChange): boolean {
  const { after } = change;
  const file = sides.target(change);
  const stats = lstatOf(file);
  if (!/^config\/\w+\.json(\.bak)?$/.test(change.path) || after.type !== 'file' || !stats?.isFile()) return false;
  if (Math.max(stats.size, after.size) > MAX_CONFIG_BYTES) return false;
  const now = tablesOf(readBytes(file, 0, stats.size));
  const written = tablesOf(copies.bytesAfter(change, 0, after.size));
  if (!now || !written) return false;
  return [...written].every(([name, table]) => isEmpty(now.get(name)) || holds(now.get(name), table));
}

function tablesOf(bytes: Uint8Array): Map<string, ConfigValue> | undefined {
  const value = ifWellFormed(() => decodeConfig(bytes).value);
  return value instanceof Map ? new Map([...value].filter(([name]) => name.endsWith('Table'))) : undefined;
}

function isEmpty(value: ConfigValue | undefined): boolean {
  return value instanceof Map && value.size === 0;
}

function holds(whole: ConfigValue | undefined, part: ConfigValue): boolean {
  if (part instanceof Map) return whole instanceof Map && [...part].every(([key, item]) => holds(whole.get(key), item));
  if (Array.isArray(part)) return Array.isArray(whole) && part.every((item, i) => holds(whole[i], item));
  return whole === part;
}
