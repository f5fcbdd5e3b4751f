import { DatabaseDamaged, DatabaseUnsupported } from './errors.js';
import { decodeVersionEdit, type TableEntry, type VersionEdit } from './version-edit.js';

export interface FamilyState {
  id: number;
  name: string;
  /** The first write-ahead log that may hold writes which no table has. */
  logNumber: number;
  /** By file number. */
  tables: Map<number, TableEntry>;
}

const BYTEWISE = 'leveldb.BytewiseComparator';

/** Plays a MANIFEST's records through, and returns the column families as they stand at its end. */
export function replayManifest(records: Iterable<Uint8Array>): FamilyState[] {
  const families = new Map<number, FamilyState>();
  const add = (id: number, name: string) => families.set(id, { id, name, logNumber: 0, tables: new Map() });
  add(0, 'default');
  let oldestLogNumber = 0;
  let complete = false;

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
      complete ||= edit.lastSequence !== undefined;
    }
  }
  if (!complete) throw new DatabaseDamaged('it ends before it has described the database');
  return [...families.values()].map((family) => ({
    ...family,
    logNumber: Math.max(family.logNumber, oldestLogNumber),
  }));
}

function apply({ comparator = BYTEWISE, logNumber = 0, removed, added }: VersionEdit, family: FamilyState): void {
  if (comparator !== BYTEWISE) throw new DatabaseUnsupported('keys in an order of its own');
  family.logNumber = Math.max(family.logNumber, logNumber);
  for (const number of removed) family.tables.delete(number);
  for (const table of added) family.tables.set(table.number, table);
}
