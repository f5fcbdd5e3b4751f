// The stories come from each sample's `records.jsonl` and from the scenario that wrote it.
import { describe, expect, test } from 'vitest';
import { trace, verify } from '../../src/index.js';
import { effort } from '../support/effort.js';
import { repair } from '../support/repair.js';
import { open } from '../support/samples.js';

const withKey = (records, key) => records.filter(({ properties }) => properties.KEYS === key);
const offsetsOf = (records) => records.map(({ commitLogOffset }) => BigInt(commitLogOffset));
const kindsOf = ({ events }) => events.map(({ kind }) => kind);

async function one(copy, query) {
  const { messages } = await trace(copy.store, query, copy.options);
  expect(messages, query).toHaveLength(1);
  return messages[0];
}

const HEALTHY = ['healthy-4.5.2', 'healthy-4.9.7', 'healthy-5.3.3', 'healthy-5.5.0'];

test.each(effort(HEALTHY, [...HEALTHY, 'ext-ipv6-4.9.7', 'two-paths-4.9.7']))('the lives in %s', async (name) => {
  const copy = open(name);
  const records = copy.records();
  const retries = ['stored', 'retry', 'delivered', 'retry', 'delivered', 'dead-lettered'];
  const lives = [
    ['batch-3', 'stored', ['stored']],
    ['l2-3', 'delivered', ['parked', 'delivered']],
    ['l18-0', 'pending', ['parked']],
    // 4.5.2 parks a dead letter once more.
    ['poison-1', 'dead-lettered', name.endsWith('4.5.2') ? [...retries, 'delivered'] : retries],
    ['tx-commit', 'committed', ['half', 'committed']],
    ['tx-rollback', 'rolled-back', ['half', 'rolled-back']],
    ['tx-open', 'open', withKey(records, 'tx-open').map((_, i) => (i === 0 ? 'half' : 'checked-back'))],
    ...(name.includes('-5.')
      ? [
          ['timer-due-2', 'delivered', ['parked', 'delivered']],
          ['timer-pending-1', 'pending', ['parked']],
        ]
      : []),
  ];
  const told = {};
  for (const [key, state, kinds] of lives) {
    const message = (told[key] = await one(copy, key));
    const op = key === 'tx-rollback' ? [records.findLast(({ topic }) => topic.includes('_OP_'))] : [];
    expect([key, message.state, kindsOf(message), message.findings, message.notes]).toEqual([
      key,
      state,
      kinds,
      [],
      [],
    ]);
    expect(message.events.map(({ offsetMsgId }) => offsetMsgId)).toEqual(
      [...withKey(records, key), ...op].map(({ offsetMsgId }) => offsetMsgId),
    );
  }

  const parkedAt = (key) => withKey(records, key)[0].storeTimestamp;
  expect(told['l2-3'].events[0].wait).toMatchObject({ level: 2, topic: 'payments', dueAt: parkedAt('l2-3') + 5000 });
  expect(told['l18-0'].events[0].wait).toMatchObject({ fate: 'pending', dueAt: parkedAt('l18-0') + 7_200_000 });
  expect(told['tx-commit']).toMatchObject({ topic: 'orders', summary: 'Committed to orders. Passed by billing.' });
  expect(told['poison-1'].events.filter(({ kind }) => kind === 'retry')).toMatchObject([
    { group: 'auditor', attempt: 1 },
    { group: 'auditor', attempt: 2 },
  ]);
});

test.each(effort(['ext-ipv6-4.9.7'], [...HEALTHY, 'ext-ipv6-4.9.7']))(
  'in %s, any record and either id lead to the whole life',
  async (name) => {
    const copy = open(name);
    const life = withKey(copy.records(), 'poison-2');
    const queries = [
      ...life.map(({ offsetMsgId }) => [` ${offsetMsgId.toLowerCase()}\n`, 'offset-id']),
      [life[0].properties.UNIQ_KEY.toLowerCase(), 'unique-key'],
      [life[2].commitLogOffset.toLocaleString('en'), 'physical-offset'],
      [BigInt(life.at(-1).commitLogOffset), 'physical-offset'],
    ];
    for (const [query, readAs] of queries) {
      const message = await one(copy, query);
      expect([message.readAs, message.events.map((event) => event.physicalOffset)]).toEqual([readAs, offsetsOf(life)]);
    }
  },
);

test('an op record leads to each transaction that it ends', async () => {
  const copy = open('healthy-5.3.3');
  const op = copy.records().find(({ topic }) => topic.includes('_OP_'));
  const { messages } = await trace(copy.store, op.offsetMsgId);
  expect(messages).toMatchObject([
    { keys: ['tx-commit'], state: 'committed' },
    { keys: ['tx-rollback'], state: 'rolled-back' },
  ]);
});

describe('a message that is held up has the findings that verify gives its level', () => {
  test.each([
    ['stalled-4.5.2', 'l4-stuck-82', 'stuck', 4, 30, 'delay-offset-beyond-queue'],
    ['promoted-slave-4.5.2', 'stuck-0', 'stuck', 1, 1, 'delay-offset-beyond-queue'],
    ['clamped-4.9.7', 'skipped-14', 'skipped', 3, 10, 'delay-messages-skipped'],
    ['hand-fixed-4.5.2', 'l3-stuck-0', 'skipped', 3, 10, 'delay-messages-skipped'],
    ['hand-fixed-4.5.2', 'l4-stuck-0', 'skipped', 4, 30, 'delay-messages-skipped'],
    ['killed-4.9.7', 'after-0', 'delivered', 1, 1, 'delay-offset-behind'],
  ])('%s, %s', async (name, key, state, level, seconds, code) => {
    const copy = open(name);
    const message = await one(copy, key);
    const dueAt = withKey(copy.records(), key)[0].storeTimestamp + seconds * 1000;
    expect(message).toMatchObject({ state, findings: [{ code, command: expect.stringContaining('repair-delay') }] });
    expect(message.events[0].wait).toEqual({ level, topic: 'orders', dueAt, fate: state });
    expect(message.findings).toEqual((await verify(copy.store)).findings.filter((each) => each.level === level));
  });

  test('also behind a record that blocks the level', async () => {
    const copy = open('blocked-4.9.7');
    const last = copy.records().findLast(({ topic, queueId }) => topic.startsWith('SCHEDULE') && queueId === 2);
    expect(await one(copy, last.offsetMsgId)).toMatchObject({
      state: 'stuck',
      findings: [{ code: 'delay-level-blocked' }],
    });
  });

  test.each([
    ['stalled-4.5.2', 'l4-before-59'],
    ['clamped-4.9.7', 'after-0'],
    ['hand-fixed-4.5.2', 'new-0'],
    ['killed-4.9.7', 'before-39'],
  ])('but its neighbour has none: %s, %s', async (name, key) => {
    expect(await one(open(name), key)).toMatchObject({ state: 'delivered', findings: [] });
  });
});

test("a repair's copy is told from the broker's last one, which shares its page", async () => {
  const copy = open('clamped-4.9.7');
  await repair(copy, { recoverSkipped: true });
  for (const key of ['skipped-0', 'skipped-14']) {
    const message = await one(copy, key);
    expect([message.state, kindsOf(message), message.findings]).toEqual(['delivered', ['parked', 'recovered'], []]);
  }
  expect(kindsOf(await one(copy, 'after-3'))).toEqual(['parked', 'delivered']);
});

test('a record of a deleted topic is in no queue, although its slot is in use again', async () => {
  const copy = open('features-5.3.3');
  const { offsetMsgId } = copy.records().find(({ topic, queueId }) => topic === 'reborn' && queueId === 0);
  const message = await one(copy, offsetMsgId);
  expect(message).toMatchObject({ state: 'unqueued', findings: [{ code: 'topic-deleted', topic: 'reborn' }] });
  expect(message.events[0].consumers).toBeUndefined();
});

test("an id is found on a slave, whose records have the master's address", async () => {
  const copy = open('late-slave-4.9.7/slave');
  const [parked] = withKey(copy.records(), 'late-7');
  expect(kindsOf(await one(copy, parked.offsetMsgId))).toEqual(['parked', 'delivered']);
});

test('RocksDB queues hide nothing of the story', async () => {
  const { store } = open('rocksdb-5.3.3');
  const { messages, notes } = await trace(store, 'tx-rollback');
  expect([messages[0].state, notes]).toEqual(['rolled-back', []]);
  expect((await trace(store, 'l18-0')).messages[0].state).toBe('pending');
});
