// A table's JSON document as entries of the database that holds it.
import path from 'node:path';
import { V1_ENTRIES, V2_ENTRIES, type TableName } from '../../../formats/config/database-entries.js';
import { draftGroups, draftTopics } from '../../../formats/config/drafts.js';
import { encodeJsonText, formatValue } from '../../../formats/config/format.js';
import { decodeConsumerOffsets, decodeSubscriptionGroups, decodeTopics } from '../../../formats/config/index.js';
import type { Edits } from '../../../plan/edits.js';
import type { Decoded, InDatabase } from '../../../store/config/config-file.js';
import { familiesOf } from '../../../store/config/database.js';
import { DATABASES } from '../../../store/config/home.js';
import { openRemains } from '../../../store/rocksdb/database.js';
import { counterOfJson } from '../../../survey/config/databases.js';

const DECODERS = { topics: decodeTopics, groups: decodeSubscriptionGroups, offsets: decodeConsumerOffsets };

/** Entries that the document lacks stay. Such a database is small, so it is always written anew. */
export function writeToDatabase(edits: Edits, folder: string, held: InDatabase<Decoded>, document: Uint8Array): void {
  const { home, table } = held;
  const [form, families] = [home === 'v2' ? V2_ENTRIES : V1_ENTRIES, familiesOf(home, table)];
  const database = Object.assign(edits.database(folder), { isReplaced: true });
  const decoded = DECODERS[table](document);
  const entries = 'offsets' in decoded ? form.encodeOffsets(decoded.offsets) : namedEntries(table, document, form);
  for (const entry of entries) database.set(families.entries, entry);

  const { dataVersion = { counter: 0n, timestamp: 0n } } = decoded;
  if (home === 'separate' && !hasVersions(edits.root, families.versions)) return;
  // With a lower counter, the next start would import the old file over it.
  const counter = [dataVersion.counter, counterOfJson(held)].reduce((a, b) => (a > b ? a : b));
  database.set(families.versions, form.encodeVersion(table, { ...dataVersion, counter }));
}

function namedEntries(table: TableName, document: Uint8Array, form: typeof V1_ENTRIES) {
  const { entries } = table === 'topics' ? draftTopics(document) : draftGroups(document);
  return Array.from(entries, ([name, fields]) =>
    form.encodeNamed(table, name, encodeJsonText(formatValue(fields, 0, false))),
  );
}

/** A release from before that family cannot open a database that has it. */
function hasVersions(root: string, family: string): boolean {
  return Object.values(DATABASES.separate).some((folder) => {
    const remains = openRemains(path.join(root, folder));
    remains.close();
    return remains.families.includes(family);
  });
}
