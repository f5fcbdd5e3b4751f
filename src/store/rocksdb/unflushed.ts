import { buildBlock } from '../../formats/rocksdb/block.js';
import { earlierKey, keyAfter, laterKey, RANGE_DELETION, type Tombstone } from '../../formats/rocksdb/keys.js';
import { TableIndex } from '../../formats/rocksdb/table-index.js';
import type { Write } from '../../formats/rocksdb/write-batch.js';
import type { Table } from './tables.js';

const asText = (bytes: Uint8Array) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('latin1');

const asBytes = (text: string) => Buffer.from(text, 'latin1');

/**
 * The writes to a family that no table file has yet, as one more table. Only each key's newest is kept, since a
 * broker writes the same few offsets over and over. Keys and values are held as Latin-1, which sorts bytewise.
 */
export function unflushedTable(file: string, writes: Iterable<Write>, familyId: number): Table | undefined {
  const newest = new Map<string, Pick<Write, 'kind' | 'sequence'> & { value: string }>();
  const tombstones: Tombstone[] = [];
  for (const { kind, sequence, key, value, familyId: id } of writes) {
    if (id !== familyId) continue;
    if (kind !== RANGE_DELETION) newest.set(asText(key), { kind, sequence, value: asText(value) });
    else tombstones.push({ from: new Uint8Array(key), until: new Uint8Array(value), sequence });
  }
  if (newest.size + tombstones.length === 0) return undefined;

  const entries = [...newest.keys()].sort().map((key) => {
    const { kind, sequence, value } = newest.get(key)!;
    return { key: asBytes(key), kind, sequence, value: asBytes(value) };
  });
  const spans = entries.length > 0 ? [{ from: entries[0]!.key, until: keyAfter(entries.at(-1)!.key) }] : [];
  const from = [...spans, ...tombstones].map((span) => span.from).reduce(earlierKey);
  const until = [...spans, ...tombstones].map((span) => span.until).reduce(laterKey);
  const block = buildBlock(entries);
  const index = new TableIndex([{ position: 0, size: block.bytes.length, bound: until }]);
  return {
    file,
    from,
    until,
    oldestSequence: 0,
    tombstones: () => tombstones,
    index: () => index,
    block: () => block,
  };
}
