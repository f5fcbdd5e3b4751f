import fs from 'node:fs';
import { setCursors } from '../support/damage/common.js';
import { manifestOf } from '../support/damage/databases.js';
import { harmBody, recordOf, writeLog } from '../support/damage/log.js';
import { bound, recordsIn, spoilUnitTable, unit, writeKeys } from '../support/queue-database.js';

/** The judge reads queues and topics from files. Here the records say what they are. */
function fromRecords({ deleted = [], expired = {} } = {}) {
  return (truth) => {
    for (const [name, end] of Object.entries(expired))
      truth.queues.set(name, {
        name,
        topic: name.split('/')[0],
        queueId: Number(name.split('/')[1]),
        end,
        records: [],
      });
    truth.records = truth.records.filter(({ topic }) => !deleted.includes(topic));
    for (const record of truth.records) {
      const { topic, queueId, queueOffset } = record;
      const name = `${topic}/${queueId}`;
      const earlier = truth.queues.get(name)?.records.filter((each) => each.queueOffset < queueOffset) ?? [];
      truth.queues.set(name, { name, topic, queueId, end: queueOffset + 1, records: [...earlier, record] });
    }
  };
}

export const STOPPED = { sample: 'rocksdb-5.3.3', amend: fromRecords() };
export const KILLED = {
  sample: 'rocksdb-killed-5.5.0',
  amend: fromRecords({ deleted: ['dropped'], expired: { 'idle/0': 30 } }),
};

const stall = (copy) => setCursors(copy, { 1: 25_477_423, 2: 31, 18: 33_284_118 });

const LOSS = ['--accept-loss'];
const early = (copy) => recordOf(copy, 'orders', 1, 5);
const lastThree = (copy) => copy.records().slice(-3);

export const ROCKSDB_QUEUE_CASES = {
  'rocksdb-table-flipped': { ...STOPPED, damage: spoilUnitTable },
  'rocksdb-manifest-lost-after-a-crash': {
    ...KILLED,
    damage: (copy) => fs.rmSync(manifestOf(copy, 'consumequeue')),
    flags: (copy) => ['--conf', copy.conf],
    blocksStart: true,
  },
  'rocksdb-all-gone': {
    ...STOPPED,
    damage: (copy) =>
      ['consumequeue', 'index', 'checkpoint'].forEach((name) => fs.rmSync(copy.file(name), { recursive: true })),
    flags: (copy) => ['--conf', copy.conf],
  },
  'rocksdb-offsets-manifest-lost': {
    ...STOPPED,
    damage: (copy) => fs.rmSync(manifestOf(copy, 'config/consumerOffsets')),
    // test/broker/databases.test.ts judges the offsets.
    proof: false,
  },
  'rocksdb-keys-wrong': {
    ...STOPPED,
    damage: (copy) =>
      writeKeys(
        copy,
        bound('min', 'orders', 0, recordsIn(copy, 'orders', 0)[7]),
        bound('max', 'orders', 1, early(copy)),
        unit('orders', 2, 5),
      ),
  },
  'rocksdb-hole': {
    ...STOPPED,
    damage: (copy) => harmBody(copy, early(copy)),
    flags: LOSS,
    lost: (copy) => [early(copy)],
  },
  'rocksdb-hole-after-a-crash': {
    ...KILLED,
    damage: (copy) => harmBody(copy, recordsIn(copy, 'orders', 1).at(-20)),
    flags: LOSS,
    lost: (copy) => [recordsIn(copy, 'orders', 1).at(-20)],
  },
  'rocksdb-tail-lost': {
    ...STOPPED,
    damage: (copy) =>
      lastThree(copy).forEach(({ commitLogOffset, storeSize }) =>
        writeLog(copy, commitLogOffset, Buffer.alloc(storeSize)),
      ),
    flags: LOSS,
    lost: lastThree,
  },
  'rocksdb-replay-too-short': {
    ...KILLED,
    damage: (copy) => fs.appendFileSync(copy.conf, 'commitLogRecoverMaxNum=3\n'),
    flags: (copy) => ['--conf', copy.conf],
  },
  'rocksdb-stalled': { ...STOPPED, command: 'repair-delay', damage: stall },
  'rocksdb-stalled-after-a-crash': { ...KILLED, damage: (copy) => setCursors(copy, { 1: 25_477_423, 3: 33_284_118 }) },
  'rocksdb-stalled-with-a-bad-table': {
    ...STOPPED,
    command: 'repair-delay',
    damage: (copy) => (stall(copy), spoilUnitTable(copy)),
    refused: true,
  },
  'rocksdb-skipped-by-a-clamp': {
    ...STOPPED,
    command: 'repair-delay',
    flags: ['--recover-skipped'],
    damage: (copy) => setCursors(copy, { 1: 136, 2: 31, 18: 9 }),
  },
  'double-write-stalled': {
    sample: 'double-write-5.3.3',
    damage: (copy) => setCursors(copy, { 18: 33_284_118 }),
    // Without it, 5.5.0 does not start under double write.
    settings: { combineCQUseRocksdbForLmq: true },
  },
};
