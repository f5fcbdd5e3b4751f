// One record of the MANIFEST (`db/version_edit.cc`): tagged fields that change one column family.
import { decodeText } from '../bytes.js';
import { DatabaseUnsupported } from './errors.js';
import { Fields } from './fields.js';
import { KEY_TRAILER, keyAfter, RANGE_DELETION, sequenceAt } from './keys.js';

export interface TableEntry {
  level: number;
  /** Names the file. */
  number: number;
  size: number;
  /** Its keys and tombstones count from `from` to just before `until`. */
  from: Uint8Array;
  until: Uint8Array;
  oldestSequence: number;
}

export interface VersionEdit {
  familyId: number;
  addsFamily?: string;
  dropsFamily?: boolean;
  comparator?: string;
  /** The family's writes in earlier write-ahead logs are in tables by now. */
  logNumber?: number;
  /** The same for all families. */
  oldestLogNumber?: number;
  lastSequence?: number;
  /** In an atomic group, how many edits are still to come. */
  editsToCome?: number;
  removed: number[];
  added: TableEntry[];
}

/** A tag with this bit is followed by a length, so that older readers can pass over it. */
const IGNORABLE = 1 << 13;
/** The opposite, among the fields of a table. */
const ESSENTIAL = 1 << 6;
const END_OF_TABLE = 1;
const MAX_SEQUENCE = 2 ** 56 - 1;

const pass = (fields: Fields) => fields.varint();

const READERS: Record<number, (fields: Fields, edit: VersionEdit) => unknown> = {
  1: (fields, edit) => (edit.comparator = decodeText(fields.view())),
  2: (fields, edit) => (edit.logNumber = fields.varint()),
  3: pass, // The next file number.
  4: (fields, edit) => (edit.lastSequence = fields.varint()),
  5: (fields) => [fields.varint(), fields.view()], // A level, and where its next compaction starts.
  6: (fields, edit) => [pass(fields), edit.removed.push(fields.varint())], // A level, and a table.
  9: pass, // The previous log's number, no longer used.
  10: (fields, edit) => (edit.oldestLogNumber = fields.varint()),
  103: (fields, edit) => edit.added.push(readTable(fields)),
  200: (fields, edit) => (edit.familyId = fields.varint()),
  201: (fields, edit) => (edit.addsFamily = decodeText(fields.view())),
  202: (_, edit) => (edit.dropsFamily = true),
  203: pass, // The highest family id.
  300: (fields, edit) => (edit.editsToCome = fields.varint()),
};

export function decodeVersionEdit(record: Uint8Array): VersionEdit {
  const fields = new Fields(record, 'a version edit');
  const edit: VersionEdit = { familyId: 0, removed: [], added: [] };
  while (!fields.done) {
    const tag = fields.varint();
    const read = READERS[tag];
    if (read) read(fields, edit);
    else if (tag & IGNORABLE) fields.view();
    else throw new DatabaseUnsupported(tag === 400 || tag === 401 ? 'blob files' : `a version edit with tag ${tag}`);
  }
  return edit;
}

function readTable(fields: Fields): TableEntry {
  const level = fields.varint();
  const number = fields.varint();
  const size = fields.varint();
  const smallest = fields.view();
  const largest = fields.view();
  const oldestSequence = fields.varint();
  fields.varint(); // The newest.
  for (let tag = fields.varint(); tag !== END_OF_TABLE; tag = fields.varint()) {
    if (tag & ESSENTIAL) throw new DatabaseUnsupported(`a table with field ${tag}`);
    fields.view();
  }
  if (Math.min(smallest.length, largest.length) < KEY_TRAILER) throw fields.unknown();

  const from = new Uint8Array(smallest.subarray(0, -KEY_TRAILER));
  const length = largest.length - KEY_TRAILER;
  // Where a tombstone ends the table, its largest key is only a bound, and may be the next table's first.
  const isBound = largest[length] === RANGE_DELETION && sequenceAt(largest, length) === MAX_SEQUENCE;
  const until = isBound ? new Uint8Array(largest.subarray(0, length)) : keyAfter(largest, length);
  return { level, number, size, from, until, oldestSequence };
}
