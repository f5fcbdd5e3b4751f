import fs from 'node:fs';
import zlib from 'node:zlib';
import { limitSize } from '../cases/transactions.js';
import { digest } from '../../src/index.js';
import { setOffset } from '../support/damage/config.js';
import { groupOf } from '../support/dledger.js';
import { overwrite } from '../support/damage/common.js';
import { exportOf } from '../support/exports.js';
import { FIXTURES, unpack } from '../support/fixtures.js';
import { mockCluster } from '../support/mock-cluster.js';
import { inLog } from '../support/samples.js';

function brokerLogs({ put }) {
  const lines = fs.readFileSync(`${FIXTURES}/broker-lines.log`);
  put({ 'store.log': lines, 'storeerror.log': lines, 'broker.1.log.gz': zlib.gzipSync(lines) });
}

/** An hour of what a stalled level logs, ten times a second. */
function flood({ put }) {
  const text = 'Offset not matched. Request offset: 509548460, firstOffset: 0, lastOffset: 6000000';
  const lines = Array.from({ length: 36_000 }, (_, i) => {
    const time = new Date(Date.UTC(2025, 2, 1, 2, 10) + i * 100).toISOString().replace('T', ' ').slice(0, 19);
    return `${time} WARN ScheduleMessageTimerThread - ${text}, mappedFileSize: 6000000, mappedFiles count: 1\n`;
  });
  put({ 'store.log': lines.join('') });
}

function kafkaLogs({ put }) {
  const packed = fs.readFileSync(`${FIXTURES}/kafka-request-2.7.2.log.gz`);
  const text = zlib.gunzipSync(packed);
  put({ 'kafka-request.log.gz': packed, 'kafka-request.log': text, 'logs/kafka-request.log': text });
  return { '2025-03-01 14:3': /\d{4}-\d\d-\d\d \d\d:\d/.exec(text)[0] };
}

function withEqualSlave({ dir }) {
  fs.renameSync(unpack('healthy-4.9.7').dir, `${dir}/../mnt/slave`);
}

/** A stand-in takes the place of the name server that the examples name. */
async function withCluster(copy) {
  const { text } = await exportOf(copy, '--topic', 'orders', '--limit', '3');
  copy.put({ 'billing.jsonl': text, 'skipped.jsonl': text, 'orders.jsonl': text });
  return {
    '127.0.0.1:9876': (await mockCluster({ topics: ['orders', 'orders-v2', 'payments', 'audit-log_v2'] })).namesrv,
  };
}

function withBacklog(copy) {
  setOffset(copy, 'orders@billing', 0, 0);
  return withCluster(copy);
}

/** Makes the store the first of three nodes. */
async function withGroup(copy) {
  const [first, , third] = groupOf(copy, `${copy.dir}/../mnt`);
  copy.put({ 'n2.digest': await digest(third.store, { conf: third.conf }) });
  fs.copyFileSync(first.conf, copy.conf);
}

const pair = { sample: 'late-slave-4.9.7', replica: 'slave' };

/**
 * What a block runs on: the first scene that has its `source` or whose `has` is in its text, or else the stalled store.
 *
 * - `sample` is at `/data/store`, and its folder `replica` at `/mnt/slave` or `/mnt/master`.
 * - `prepare` may change them, `put` files in the working folder, and return the real words for those that are made up.
 * - `exits` has the code of each command, by default 0. `prints` must match the output of the whole block.
 */
export const SCENES = [
  { source: 'mqstore --help', exits: [1], prints: /113 recovered[^]*Took back repair/ },
  { has: '$ mqstore verify /data/store\n', exits: [1] },
  { has: 'mqstore repair /data/store --conf broker.conf --dry-run', exits: [1], prints: /No errors, no warnings/ },
  { has: '--fate skipped --json', sample: 'hand-fixed-4.5.2', prepare: withCluster, prints: /Sent 113 messages/ },
  {
    has: '--owed-to billing --json > billing.jsonl\nmqstore resend',
    sample: 'healthy-4.9.7',
    prepare: withBacklog,
    prints: /Sent [1-9]/,
  },
  { has: 'n2.digest', sample: 'dledger-4.9.7', prepare: withGroup },
  {
    source: 'compare --help',
    ...pair,
    prepare: ({ dir }) => fs.cpSync(`${dir}/slave`, `${dir}/../mnt/third`, { recursive: true }),
  },
  { has: '127.0.0.1:9876', sample: 'healthy-4.9.7', prepare: withCluster, prints: /Sent [1-9]|sent: [1-9]/ },
  { source: 'verify --help', exits: [1, 1] },
  {
    source: 'repair --help',
    ...pair,
    prepare: (copy) => overwrite(...inLog(copy, copy.records().at(-5).commitLogOffset), Buffer.alloc(100)),
    prints: /Repaired, and checked/,
  },
  { has: '--skip-older-than 24h', sample: 'clamped-4.9.7', prints: /15 recovered[^]*Repaired, and checked/ },
  {
    source: 'docs/scheduled-messages.md',
    sample: 'healthy-5.3.3',
    prepare: (copy) => fs.writeFileSync(copy.file('timerwheel'), 'cut'),
    prints: /Rebuild timerlog/,
  },
  { has: 'mqstore reset-offsets', sample: 'healthy-4.9.7', prepare: withEqualSlave },
  { has: 'mqstore compare', ...pair },
  {
    has: '--peer /mnt/master/store',
    sample: 'forked-slave-4.9.7',
    replica: 'master',
    prints: /Repaired, and checked/,
  },
  {
    has: 'transaction-check-blocked',
    sample: 'healthy-4.9.7',
    prepare: (copy) => limitSize(copy, 64),
    prints: /Repaired, and checked/,
  },
  {
    source: 'info --help',
    sample: 'healthy-4.9.7',
    prepare: (copy) => ({
      'ID-OF-AN-OPEN-TRANSACTION': copy.records().findLast(({ topic }) => topic === 'RMQ_SYS_TRANS_HALF_TOPIC')
        .properties.UNIQ_KEY,
    }),
  },
  {
    source: 'dump --help',
    sample: 'healthy-4.9.7',
    prepare: ({ put, file }) => put({ '00000000001073741824': fs.readFileSync(file('commitlog', '0'.repeat(20))) }),
  },
  {
    source: 'trace --help',
    prepare(copy) {
      const { offsetMsgId, properties, commitLogOffset } = copy.records().at(-1);
      return {
        '0A6F160300002A9F000000BACA44720C': offsetMsgId,
        'order-20871': properties.KEYS,
        '802,257,400,332': commitLogOffset.toLocaleString('en'),
      };
    },
    exits: [0, 0, 0, 1],
  },
  { has: 'mqstore traffic', sample: 'retry-storm-4.5.2', prepare: () => ({ billing: 'failing-group' }) },
  { has: '$ mqstore explain', prepare: flood },
  { has: 'store.log', prepare: brokerLogs },
  { has: 'mqstore kafka-latency', prepare: kafkaLogs },
  { has: 'openStore(', prints: /l3-before-0[^]*beyond-files/ },
  { has: 'applyRepair(', prints: /recovered: 113/ },
  { has: 'await trace(', prints: /113 delayed messages stuck.*parked.*SCHEDULE_TOPIC_XXXX.*offset-not-matched/s },
  { has: 'decodeDelayOffsets(', prints: /25477423n/ },
];

export const sceneOf = (block) =>
  SCENES.find(({ source, has }) => (has ? block.code.includes(has) : source === block.source));
