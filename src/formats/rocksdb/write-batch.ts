// One record of the write-ahead log (`db/write_batch.cc`): a sequence number, a count, and that many tagged writes.
import { DatabaseUnsupported } from './errors.js';
import { Fields } from './fields.js';
import { DELETION, MERGE, NO_KEY, RANGE_DELETION, SINGLE_DELETION, VALUE } from './keys.js';

/** `key` and `value` are views of the record. A range deletion's value is the end of its range. */
export interface Write {
  familyId: number;
  kind: number;
  sequence: number;
  key: Uint8Array;
  value: Uint8Array;
}

/** A write to the default family has its kind as its tag. These tags are followed by a family's id. */
const KIND_IN_FAMILY: Record<number, number> = {
  4: DELETION,
  5: VALUE,
  6: MERGE,
  8: SINGLE_DELETION,
  14: RANGE_DELETION,
};
const KINDS = Object.values(KIND_IN_FAMILY);
const COMMENT = 3;

export function decodeWriteBatch(record: Uint8Array): Write[] {
  const fields = new Fields(record, 'a write batch');
  const firstSequence = fields.uint64();
  const count = fields.uint32();
  const writes: Write[] = [];
  while (!fields.done) {
    const tag = fields.byte();
    if (tag === COMMENT) {
      fields.view();
      continue;
    }
    const kind = KIND_IN_FAMILY[tag] ?? tag;
    if (!KINDS.includes(kind)) throw new DatabaseUnsupported(`a write of kind ${tag}`);
    const familyId = kind === tag ? 0 : fields.varint();
    const key = fields.view();
    const value = kind === DELETION || kind === SINGLE_DELETION ? NO_KEY : fields.view();
    writes.push({ familyId, kind, sequence: firstSequence + writes.length, key, value });
  }
  if (writes.length !== count || !Number.isSafeInteger(firstSequence + count)) throw fields.unknown();
  return writes;
}
