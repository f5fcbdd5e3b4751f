import fs from 'node:fs';
import path from 'node:path';
import { FormatError, MqstoreError } from '../formats/errors.js';
import { decodeJournal, type Journal, type RepairState } from '../formats/journal.js';
import { decodeMarker, type Marker } from '../formats/journal-marker.js';
import { ifPresent } from './errors.js';
import { isDirectory, listNames, statOf } from './read.js';

export const REPAIRS_DIR = '.mqstore';
export const JOURNAL_FILE = 'journal.json';
export const EXPORT_FILE = 'skipped.jsonl';
const MAX_JOURNAL_BYTES = 256 << 20;

export interface StoredRepair {
  /** It begins with a serial number, so that ids sort in order whatever the clock did. */
  id: string;
  /** The folder that holds its journal. */
  dir: string;
  journal: Journal;
  /** Left where the disk was too full for the journal. Its state counts, not the journal's. */
  marker?: Marker;
}

/** Where a repair keeps its copies and exports. */
export function copiesDir({ id, dir, journal, marker }: StoredRepair): string {
  return journal.backupDir === undefined || marker?.backupDir !== undefined ? dir : path.join(journal.backupDir, id);
}

function readMarkers(root: string): Map<string, Marker> {
  const markers = listNames(root).flatMap((name) => decodeMarker(name) ?? []);
  return new Map(markers.map((marker) => [marker.id, marker]));
}

export function listRepairIds(root: string, markers = readMarkers(root)): string[] {
  const folders = listNames(path.join(root, REPAIRS_DIR)).filter((name) => /^\d+-[\w-]+$/.test(name));
  return [...new Set([...folders, ...markers.keys()])].sort((a, b) => parseInt(a) - parseInt(b));
}

/**
 * The store's repairs, oldest first. A folder without a journal is from a repair that never began.
 * A journal that cannot be read is an error, unless `onUnreadable` takes it.
 */
export function readRepairs(root: string, onUnreadable?: (error: MqstoreError) => unknown): StoredRepair[] {
  const markers = readMarkers(root);
  return listRepairIds(root, markers).flatMap((id) => {
    try {
      return readRepair(root, id, markers.get(id)) ?? [];
    } catch (error) {
      if (!onUnreadable || !(error instanceof MqstoreError)) throw error;
      onUnreadable(error);
      return [];
    }
  });
}

function readRepair(root: string, id: string, marker: Marker | undefined): StoredRepair | undefined {
  const dir = path.join(marker?.backupDir ?? path.join(root, REPAIRS_DIR), id);
  const file = path.join(dir, JOURNAL_FILE);
  const stats = statOf(file);
  if (!stats && marker && isHalfway(marker.state)) {
    const message = `Repair ${id} has not finished, and its journal ${file} is absent. Mount that disk, or put the folder back.`;
    throw new MqstoreError('bad-journal', message);
  }
  if (!stats) return undefined;
  try {
    if (!stats.isFile() || stats.size > MAX_JOURNAL_BYTES) throw new FormatError('bad-journal', 'it is not one', 0);
    const journal = decodeJournal(fs.readFileSync(file));
    return { id, dir, marker, journal: { ...journal, state: marker?.state ?? journal.state } };
  } catch (cause) {
    if (!(cause instanceof FormatError)) throw cause;
    const nextStep =
      {
        'journal-too-new': 'Use that release.',
        'journal-too-old': `If that repair has not finished, finish or undo it with the build that began it. Then move ${dir} out of the store.`,
      }[cause.code as string] ?? `Restore it, or move ${dir} out of the store.`;
    throw new MqstoreError(cause.code, `Cannot read the journal ${file}: ${cause.message}. ${nextStep}`, { cause });
  }
}

/** What a user is told of any past repair. */
export function outlineOf({ id, journal: { command, createdAt, state, cost } }: StoredRepair) {
  const isOver = state === 'applied' || state === 'undone' || state === 'abandoned';
  return { id, command, createdAt: Date.parse(createdAt), state: isOver ? state : ('interrupted' as const), cost };
}

/** Whether the store is somewhere between the two sides of a repair. */
export function isHalfway(state: RepairState): boolean {
  return state === 'applying' || state === 'undoing';
}

/** The repair or undo that was cut off, or is still under way. */
export function findUnfinished(repairs: readonly StoredRepair[]): StoredRepair | undefined {
  return repairs.findLast(({ journal }) => journal.state === 'preparing' || isHalfway(journal.state));
}

/** Where `lock` points to while starts are blocked on a disk that is too full for a folder. There is no such path. */
export const BLOCKING_LINK = '.mqstore-blocks-starts/lock';

/** Whether `lock` is something that a broker cannot open. */
export function startsAreBlocked(root: string): boolean {
  const lock = path.join(root, 'lock');
  if (isDirectory(lock)) return true;
  return ifPresent(() => fs.lstatSync(lock).isSymbolicLink() && fs.readlinkSync(lock) === BLOCKING_LINK) ?? false;
}

/** Where the broker's lock file may wait meanwhile: in the repair's folder, or next to `lock` if there is none. */
export function parkedLocks(root: string, id: string): [string, string] {
  return [path.join(root, REPAIRS_DIR, id, 'lock'), path.join(root, `${REPAIRS_DIR}-lock`)];
}
