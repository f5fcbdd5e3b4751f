import { decodeText } from '../bytes.js';
import { DatabaseDamaged, DatabaseUnsupported } from './errors.js';
import { Fields } from './fields.js';
import { KEY_TRAILER, keyAfter, RANGE_DELETION, sequenceAt } from './keys.js';

export interface FamilyState {
  id: number;
  name: string;
  /** The first write-ahead log that may hold writes which no table has. */
  logNumber: number;
  /** By file number. */
  tables: Map<number, TableEntry>;
}

export interface Manifest {
  families: FamilyState[];
  /** No table has a later write. */
  lastSequence: number;
  /** No file that it knows has this number, or a higher one. */
  nextNumber: number;
}

export const BYTEWISE = 'leveldb.BytewiseComparator';

/** Plays a MANIFEST's records through, and returns the database as it stands at its end. */
export function replayManifest(records: Iterable<Uint8Array>): Manifest {
  const families = new Map<number, FamilyState>();
  const add = (id: number, name: string) => families.set(id, { id, name, logNumber: 0, tables: new Map() });
  add(0, 'default');
  let oldestLogNumber = 0;
  let lastSequence = -1;
  let nextNumber = 0;

  // The edits of an atomic flush count together or not at all.
  const group: VersionEdit[] = [];
  for (const record of records) {
    group.push(decodeVersionEdit(record));
    if (group.at(-1)!.editsToCome) continue;
    for (const edit of group.splice(0)) {
      if (edit.addsFamily !== undefined) add(edit.familyId, edit.addsFamily);
      const family = families.get(edit.familyId);
      if (!family) throw new DatabaseUnsupported('an edit to a column family that it does not declare');
      apply(edit, family);
      if (edit.dropsFamily) families.delete(family.id);
      oldestLogNumber = Math.max(oldestLogNumber, edit.oldestLogNumber ?? 0);
      lastSequence = Math.max(lastSequence, edit.lastSequence ?? -1);
      nextNumber = Math.max(nextNumber, edit.nextNumber ?? 0);
    }
  }
  if (lastSequence < 0) throw new DatabaseDamaged('it ends before it has described the database');
  for (const family of families.values()) family.logNumber = Math.max(family.logNumber, oldestLogNumber);
  return { families: [...families.values()], lastSequence, nextNumber };
}

function apply({ comparator = BYTEWISE, logNumber = 0, removed, added }: VersionEdit, family: FamilyState): void {
  if (comparator !== BYTEWISE) throw new DatabaseUnsupported('keys in an order of its own');
  family.logNumber = Math.max(family.logNumber, logNumber);
  for (const number of removed) family.tables.delete(number);
  for (const table of added) family.tables.set(table.number, table);
}

export interface TableEntry {
  level: number;
  /** Names the file. */
  number: number;
  size: number;
  /** Its keys and tombstones count from `from` to just before `until`. */
  from: Uint8Array;
  until: Uint8Array;
  oldestSequence: number;
  newestSequence: number;
  /** Orders the tables of level 0. It is 0 where an old release has left it out. */
  epoch: number;
  /** All of that as the MANIFEST has it, with the fields that we do not read. */
  description: Uint8Array;
}

/** One record of the MANIFEST (`db/version_edit.cc`): tagged fields that change one column family. */
interface VersionEdit {
  familyId: number;
  addsFamily?: string;
  dropsFamily?: boolean;
  comparator?: string;
  /** The family's writes in earlier write-ahead logs are in tables by now. */
  logNumber?: number;
  /** The same for all families. */
  oldestLogNumber?: number;
  lastSequence?: number;
  nextNumber?: number;
  /** In an atomic group, how many edits are still to come. */
  editsToCome?: number;
  removed: number[];
  added: TableEntry[];
}

/** A tag with this bit is followed by a length, so that older readers can pass over it. */
const IGNORABLE = 1 << 13;

/** The opposite, among the fields of a table. */
const ESSENTIAL = 1 << 6;

export const [END_OF_TABLE, EPOCH] = [1, 13];
/** Those that a repair writes too. */
export const TAG = {
  comparator: 1,
  logNumber: 2,
  nextNumber: 3,
  lastSequence: 4,
  table: 103,
  family: 200,
  addsFamily: 201,
  highestFamily: 203,
};

const MAX_SEQUENCE = 2 ** 56 - 1;

const pass = (fields: Fields) => fields.varint();

const READERS: Record<number, (fields: Fields, edit: VersionEdit) => unknown> = {
  [TAG.comparator]: (fields, edit) => (edit.comparator = decodeText(fields.view())),
  [TAG.logNumber]: (fields, edit) => (edit.logNumber = fields.varint()),
  [TAG.nextNumber]: (fields, edit) => (edit.nextNumber = fields.varint()),
  [TAG.lastSequence]: (fields, edit) => (edit.lastSequence = fields.varint()),
  5: (fields) => [fields.varint(), fields.view()], // A level, and where its next compaction starts.
  6: (fields, edit) => [pass(fields), edit.removed.push(fields.varint())], // A level, and a table.
  9: pass, // The previous log's number, no longer used.
  10: (fields, edit) => (edit.oldestLogNumber = fields.varint()),
  [TAG.table]: (fields, edit) => edit.added.push(readTable(fields)),
  [TAG.family]: (fields, edit) => (edit.familyId = fields.varint()),
  [TAG.addsFamily]: (fields, edit) => (edit.addsFamily = decodeText(fields.view())),
  202: (_, edit) => (edit.dropsFamily = true),
  [TAG.highestFamily]: pass,
  300: (fields, edit) => (edit.editsToCome = fields.varint()),
};

function decodeVersionEdit(record: Uint8Array): VersionEdit {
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
  const start = fields.at;
  const level = fields.varint();
  const number = fields.varint();
  const size = fields.varint();
  const smallest = fields.view();
  const largest = fields.view();
  const oldestSequence = fields.varint();
  const newestSequence = fields.varint();
  let epoch = 0;
  for (let tag = fields.varint(); tag !== END_OF_TABLE; tag = fields.varint()) {
    if (tag & ESSENTIAL) throw new DatabaseUnsupported(`a table with field ${tag}`);
    const value = fields.view();
    if (tag === EPOCH) epoch = new Fields(value, 'an epoch').varint();
  }
  if (Math.min(smallest.length, largest.length) < KEY_TRAILER) throw fields.unknown();

  const from = new Uint8Array(smallest.subarray(0, -KEY_TRAILER));
  const length = largest.length - KEY_TRAILER;
  // Where a tombstone ends the table, its largest key is only a bound, and may be the next table's first.
  const isBound = largest[length] === RANGE_DELETION && sequenceAt(largest, length) === MAX_SEQUENCE;
  const until = isBound ? new Uint8Array(largest.subarray(0, length)) : keyAfter(largest, length);
  const description = new Uint8Array(fields.bytes.subarray(start, fields.at));
  return { level, number, size, from, until, oldestSequence, newestSequence, epoch, description };
}
