import { FormatError } from './errors.js';

/** What a repair does to messages. */
export interface RepairCost {
  /** Would not have been delivered, and now will be. */
  recovered: number;
  /** Given up by this repair, after being exported. */
  skipped: number;
  /** Delivered before, and will be delivered again. */
  duplicated: number;
}

export interface Ownership {
  mode: number;
  uid: number;
  gid: number;
}

/** What one path holds. */
export type PathState =
  | { type: 'absent' }
  | ({ type: 'file'; size: number; sha256: string; mtimeMs?: number } & Ownership)
  | ({ type: 'directory' } & Ownership)
  | { type: 'symlink'; target: string };

export interface PathChange {
  /** Relative to the store, with `/` between names. */
  path: string;
  before: PathState;
  after: PathState;
}

/** Things that a running broker changes, and that a repair and a blocked start do not. */
export interface Witness {
  /** The file in which the log ends, relative to the store if it lies inside, and the bytes found at that end. */
  logEnd?: { file: string; position: number; sha256: string };
  checkpointSha256?: string;
  aborted: boolean;
  /** Every start writes to `lock`. The time counts only while it is the same file, so that a store can be copied. */
  lock?: { identity: string; mtimeMs: number };
}

/**
 * `preparing`: copies are being made, and the broker's files are as they were. `applying` and `undoing`: they are
 * somewhere between before and after. `abandoned`: a broker ran in one of those states.
 */
const STATES = ['preparing', 'applying', 'applied', 'undoing', 'undone', 'abandoned'] as const;
export type RepairState = (typeof STATES)[number];

export const JOURNAL_VERSION = 1;

/** `journal.json`; docs/repairs.md describes the folder around it. */
export interface Journal {
  formatVersion: typeof JOURNAL_VERSION;
  command: string;
  createdAt: string;
  state: RepairState;
  /** Where the copies are, if not beside the journal. */
  backupDir?: string;
  steps: string[];
  cost: RepairCost;
  /** The delay levels whose cursor or queue the repair changed. */
  delayLevels: number[];
  witness: Witness;
  /** Parents come before their children. */
  changes: PathChange[];
}

export function encodeJournal(journal: Journal): Uint8Array {
  return new TextEncoder().encode(`${JSON.stringify(journal, null, 2)}\n`);
}

type Check = (value: unknown) => boolean;
const text: Check = (value) => typeof value === 'string';
const number: Check = (value) => typeof value === 'number' && value >= 0;
const optional = (check: Check) => (value: unknown) => value === undefined || check(value);
const list = (check: Check) => (value: unknown) => Array.isArray(value) && value.every(check);
const oneOf = (values: readonly unknown[]) => (value: unknown) => values.includes(value);
const shape = (fields: Record<string, Check>) => (value: unknown) =>
  typeof value === 'object' &&
  value !== null &&
  Object.entries(fields).every(([name, check]) => check((value as Record<string, unknown>)[name]));

/** Root may run a journal that the broker's user could edit, so no path in it may lead out of the store. */
const innerPath: Check = (value) =>
  typeof value === 'string' &&
  value.split('/').every((name) => !['', '.', '..'].includes(name) && !name.includes('\0')) &&
  !/(^|[\\/])\.\.([\\/]|$)/.test(value);

const ownership = { mode: number, uid: number, gid: number };
const pathState: Check = (value) =>
  [
    shape({ type: oneOf(['absent']) }),
    shape({ type: oneOf(['file']), size: number, sha256: text, mtimeMs: optional(Number.isFinite), ...ownership }),
    shape({ type: oneOf(['directory']), ...ownership }),
    shape({ type: oneOf(['symlink']), target: text }),
  ].some((check) => check(value));

const isJournal = shape({
  formatVersion: oneOf([JOURNAL_VERSION]),
  command: text,
  createdAt: text,
  state: oneOf(STATES),
  backupDir: optional(text),
  steps: list(text),
  cost: shape({ recovered: number, skipped: number, duplicated: number }),
  delayLevels: list(number),
  witness: shape({
    logEnd: optional(shape({ file: text, position: Number.isSafeInteger, sha256: text })),
    checkpointSha256: optional(text),
    aborted: oneOf([true, false]),
    lock: optional(shape({ identity: text, mtimeMs: Number.isFinite })),
  }),
  changes: list(shape({ path: innerPath, before: pathState, after: pathState })),
});

export function decodeJournal(bytes: Uint8Array): Journal {
  let value: unknown;
  try {
    value = JSON.parse(new TextDecoder().decode(bytes));
  } catch (cause) {
    throw new FormatError('bad-journal', 'it is not JSON', 0, { cause });
  }
  if (shape({ formatVersion: (version) => typeof version === 'number' && version > JOURNAL_VERSION })(value)) {
    throw new FormatError('journal-too-new', 'a newer mqstore wrote it', 0);
  }
  if (!isJournal(value)) throw new FormatError('bad-journal', 'a field is missing or not allowed', 0);
  return value as Journal;
}
