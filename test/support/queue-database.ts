// Harm to a sample's RocksDB queues. Keys are changed through the write-ahead log, which a real broker replays too.
import fs from 'node:fs';
import { maskedCrc32c } from '../../src/formats/rocksdb/checksum.js';
import { openQueue, readLayout } from '../../src/store/layout.js';
import { surveyStore } from '../../src/survey/survey-store.js';

const [UNITS, BOUNDS] = [0, 1];
const [DELETE_IN_FAMILY, PUT_IN_FAMILY] = [4, 5];
const AFTER_ALL_WRITES = 1_000_000n;

function integer(size, value) {
  const bytes = Buffer.alloc(8);
  bytes.writeBigInt64BE(BigInt(value));
  return bytes.subarray(8 - size);
}

const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const prefix = (topic) => join(integer(4, topic.length), [1], topic, [1]);

/** Each of these is a write. Without its last argument, it deletes the key. */
export const unit = (topic, queueId, slot, record) => [
  UNITS,
  join(prefix(topic), integer(4, queueId), [1], integer(8, slot)),
  record && join(integer(8, record.commitLogOffset), integer(4, record.storeSize), integer(8, 0), integer(8, 0)),
];

export const bound = (name, topic, queueId, record) => [
  BOUNDS,
  join(prefix(topic), name, [1], integer(4, queueId)),
  record && join(integer(8, record.commitLogOffset), integer(8, record.queueOffset)),
];

const filesOf = (copy, suffix) =>
  fs
    .readdirSync(copy.file('consumequeue'))
    .filter((name) => name.endsWith(suffix))
    .map((name) => copy.file('consumequeue', name));

/** Makes these writes the content of the database's newest log, which a broker leaves empty. */
export function writeKeys(copy, ...writes) {
  const head = Buffer.alloc(12);
  head.writeBigUInt64LE(AFTER_ALL_WRITES);
  head.writeUInt32LE(writes.length, 8);
  const entries = writes.map(([family, key, value]) =>
    value
      ? join([PUT_IN_FAMILY, family, key.length], key, [value.length], value)
      : join([DELETE_IN_FAMILY, family, key.length], key),
  );
  const record = join(Buffer.alloc(6), [1], head, ...entries);
  record.writeUInt32LE(maskedCrc32c(record, 6, record.length));
  record.writeUInt16LE(record.length - 7, 4);
  fs.writeFileSync(filesOf(copy, '.log').sort().at(-1), record);
}

/** The largest table, which is one of units. */
export const unitTable = (copy) => filesOf(copy, '.sst').sort((a, b) => fs.statSync(b).size - fs.statSync(a).size)[0];

export function spoilUnitTable(copy) {
  const bytes = fs.readFileSync(unitTable(copy));
  bytes[100] ^= 0xff;
  fs.writeFileSync(unitTable(copy), bytes);
}

export const recordsIn = (copy, topic, queueId) =>
  copy.records().filter((record) => record.topic === topic && record.queueId === queueId);

/** The live units of each queue that has any, as the next start leaves them. */
export async function unitsOf({ store, conf }) {
  const { layout, audits } = await surveyStore(readLayout(store, { conf }), [], { conf }, { from: 0 });
  const entries = [...audits].flatMap(([name, { topic, queueId, min, max }]) => {
    const reader = openQueue(layout, topic, queueId);
    const units = Array.from({ length: max - min }, (_, i) => [min + i, reader.unitAt(min + i)]);
    return min < max ? [[name, units]] : [];
  });
  return Object.fromEntries(entries);
}
