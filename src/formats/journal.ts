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

/** The messages of one topic that a repair gave up. */
export interface GivenUpTopic {
  topic: string;
  messages: number;
  /** How many of them it put placeholders for. */
  placeholders: number;
  /** The groups whose saved offsets had not passed some of them, and how many. */
  unreadBy: { group: string; messages: number }[];
}

export interface Ownership {
  mode: number;
  uid: number;
  gid: number;
}

export type ByteRange = readonly [position: number, length: number];

export interface FileState extends Ownership {
  type: 'file';
  size: number;
  /** Of each page that is not all zeros, after its position. */
  sha256: string;
  mtimeMs?: number;
  /** Where the pack has the bytes, less their trailing zeros. Without it, the copy is a file. */
  packed?: ByteRange;
}

/** What one path holds. */
export type PathState =
  { type: 'absent' } | FileState | ({ type: 'directory' } & Ownership) | { type: 'symlink'; target: string };

export interface PathChange {
  /** Relative to the store, with `/` between names. Absolute for a log folder outside it. */
  path: string;
  before: PathState;
  after: PathState;
  /** The only parts of the file that change. Hashes and copies then cover just these. */
  ranges?: ByteRange[];
}

/** A few bytes that a broker would overwrite, in hex, as they are on each side of the repair. */
export interface Probe {
  of: 'log' | 'checkpoint';
  file: string;
  position: number;
  before: string;
  after: string;
}

/** Things that a running broker changes, and that a blocked start does not. */
export interface Fingerprint {
  probes: Probe[];
  aborted: boolean;
  /** Every start writes to `lock`. The time counts only while it is the same file, so that a store can be copied. */
  lock?: { identity: string; mtimeMs: number };
}

/**
 * `preparing`: copies are being made, and the broker's files are as they were. `applying` and `undoing`: they are
 * somewhere between before and after. `abandoned`: a broker ran in one of those states.
 */
export const STATES = ['preparing', 'applying', 'applied', 'undoing', 'undone', 'abandoned'] as const;
export type RepairState = (typeof STATES)[number];

export const JOURNAL_VERSION = 2;

/** `journal.json`; docs/journal.md describes the folder around it. */
export interface Journal {
  formatVersion: typeof JOURNAL_VERSION;
  command: string;
  /** Where the store was. It tells a copy from the original. */
  store: string;
  createdAt: string;
  state: RepairState;
  /** Where the copies are, if not next to the journal. */
  backupDir?: string;
  steps: string[];
  cost: RepairCost;
  /** The delay levels whose cursor or queue has been repaired since a broker last ran. */
  delayLevels: number[];
  /** Absent in the journals of the first releases. */
  givenUp?: GivenUpTopic[];
  /** The key is part of the format. */
  witness: Fingerprint;
  /** Parents come before their children. */
  changes: PathChange[];
}

export function encodeJournal(journal: Journal): Uint8Array {
  return new TextEncoder().encode(`${JSON.stringify(journal, null, 2)}\n`);
}

type Check = (value: unknown) => boolean;
const text: Check = (value) => typeof value === 'string';
const number: Check = (value) => typeof value === 'number' && value >= 0;
const whole: Check = (value) => Number.isSafeInteger(value) && number(value);
const hex: Check = (value) => typeof value === 'string' && /^([0-9a-f]{2}){1,4096}$/.test(value);
const range: Check = (value) => Array.isArray(value) && value.length === 2 && value.every(whole);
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
  // To Windows, `C:name` is in the current folder of that drive.
  !/^[a-z]:(?!\\)/i.test(value) &&
  value.split('/').every((name) => !['', '.', '..'].includes(name) && !name.includes('\0')) &&
  !/(^|[\\/])\.\.([\\/]|$)/.test(value);

/** The executor follows one only into a log folder that the user has named. */
const outerPath: Check = (value) =>
  typeof value === 'string' && /^(\/|[a-z]:\\)/i.test(value) && innerPath(value.replace(/^\//, ''));

const changedPath: Check = (value) => innerPath(value) || outerPath(value);

const ownership = { mode: number, uid: number, gid: number };
const pathState: Check = (value) =>
  [
    shape({ type: oneOf(['absent']) }),
    shape({
      type: oneOf(['file']),
      size: whole,
      sha256: text,
      mtimeMs: optional(Number.isFinite),
      packed: optional(range),
      ...ownership,
    }),
    shape({ type: oneOf(['directory']), ...ownership }),
    shape({ type: oneOf(['symlink']), target: text }),
  ].some((check) => check(value));

const probe = shape({ of: oneOf(['log', 'checkpoint']), file: text, position: whole, before: hex, after: hex });

const isJournal = shape({
  formatVersion: oneOf([JOURNAL_VERSION]),
  command: text,
  store: text,
  createdAt: text,
  state: oneOf(STATES),
  backupDir: optional(text),
  steps: list(text),
  cost: shape({ recovered: number, skipped: number, duplicated: number }),
  delayLevels: list(number),
  givenUp: optional(
    list(
      shape({
        topic: text,
        messages: whole,
        placeholders: whole,
        unreadBy: list(shape({ group: text, messages: whole })),
      }),
    ),
  ),
  witness: shape({
    probes: list(probe),
    aborted: oneOf([true, false]),
    lock: optional(shape({ identity: text, mtimeMs: Number.isFinite })),
  }),
  changes: list(shape({ path: changedPath, before: pathState, after: pathState, ranges: optional(list(range)) })),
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
  if (shape({ formatVersion: oneOf([1]) })(value)) {
    throw new FormatError('journal-too-old', 'it is of version 1, which only builds before mqstore 0.1.0 wrote', 0);
  }
  if (!isJournal(value)) throw new FormatError('bad-journal', 'a field is missing or not allowed', 0);
  return value as Journal;
}
