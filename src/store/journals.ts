import fs from 'node:fs';
import path from 'node:path';
import { FormatError, MqstoreError } from '../formats/errors.js';
import { decodeJournal, type Journal } from '../formats/journal.js';
import { listNames, statOf } from './read.js';

export const REPAIRS_DIR = '.mqstore';
export const JOURNAL_FILE = 'journal.json';
const MAX_JOURNAL_BYTES = 256 << 20;

export interface StoredRepair {
  /** It begins with a serial number, so that ids sort in order whatever the clock did. */
  id: string;
  dir: string;
  journal: Journal;
}

export function listRepairIds(root: string): string[] {
  return listNames(path.join(root, REPAIRS_DIR))
    .filter((name) => /^\d+-[\w-]+$/.test(name))
    .sort((a, b) => parseInt(a) - parseInt(b));
}

/**
 * The store's repairs, oldest first. A folder without a journal is from a repair that never began.
 * A journal that cannot be read is an error, unless `onUnreadable` takes it.
 */
export function readRepairs(root: string, onUnreadable?: (error: MqstoreError) => unknown): StoredRepair[] {
  return listRepairIds(root).flatMap((id) => {
    const dir = path.join(root, REPAIRS_DIR, id);
    const file = path.join(dir, JOURNAL_FILE);
    const stats = statOf(file);
    if (!stats) return [];
    try {
      if (!stats.isFile() || stats.size > MAX_JOURNAL_BYTES) throw new FormatError('bad-journal', 'it is not one', 0);
      return [{ id, dir, journal: decodeJournal(fs.readFileSync(file)) }];
    } catch (cause) {
      if (!(cause instanceof FormatError)) throw cause;
      const nextStep =
        cause.code === 'journal-too-new' ? 'Use that release.' : `Restore it, or move ${dir} out of the store.`;
      const error = new MqstoreError(cause.code, `Cannot read the journal ${file}: ${cause.message}. ${nextStep}`, {
        cause,
      });
      if (!onUnreadable) throw error;
      onUnreadable(error);
      return [];
    }
  });
}

/** The repair or undo that was cut off, or is still under way. */
export function findUnfinished(repairs: readonly StoredRepair[]): StoredRepair | undefined {
  return repairs.findLast(({ journal }) => ['preparing', 'applying', 'undoing'].includes(journal.state));
}
