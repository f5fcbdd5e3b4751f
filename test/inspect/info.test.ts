import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { rank } from '../../src/releases/spans.js';
import { info } from '../../src/index.js';
import { loseBoth, OFFSETS, setOffset, wipeOffsets, writeConfig } from '../support/damage/config.js';
import { overwrite } from '../support/damage/common.js';
import { effort } from '../support/effort.js';
import { scratch } from '../support/fixtures.js';
import { runInProcess } from '../support/in-process.js';
import { inLog, open, PLAIN_HEALTHY } from '../support/samples.js';
import { StoreBuilder } from '../support/store-builder.js';

const HALF = 'RMQ_SYS_TRANS_HALF_TOPIC';
const read = (copy) => info(copy.store, copy.options);
const screen = async (copy, ...flags) => (await runInProcess(['info', copy.store, '--tz', 'UTC', ...flags])).output;
const lagOf = ({ groups }, group, topic) =>
  groups.find((each) => each.group === group).topics.find((each) => each.topic === topic);
const waiters = ({ oldestNeeded }) =>
  oldestNeeded.neededBy.map(({ kind, physicalOffset }) => [kind, Number(physicalOffset)]);

test.each(effort(['healthy-4.5.2', 'healthy-5.5.0', 'features-5.3.3', 'two-paths-4.9.7'], PLAIN_HEALTHY))(
  "%s agrees with the broker's own reading",
  async (name) => {
    const copy = open(name);
    const records = copy.records();
    const report = await read(copy);
    const sizes = {};
    for (const { topic, storeSize } of records)
      sizes[topic] = [(sizes[topic]?.[0] ?? 0) + 1, (sizes[topic]?.[1] ?? 0) + storeSize];
    const filled = report.topics.filter(({ records }) => records > 0);
    expect(Object.fromEntries(filled.map(({ topic, records, bytes }) => [topic, [records, bytes]]))).toEqual(sizes);
    expect(report.log).toMatchObject({ firstTime: records[0].storeTimestamp, lastTime: records.at(-1).storeTimestamp });

    const writer = rank(/\d\.\d\.\d/.exec(name)[0]);
    const { from, before } = report.release;
    expect(rank(from) <= writer && writer < rank(before ?? '9.0.0'), `${from} to ${before}`).toBe(true);
    expect(from[0]).toBe(/-(\d)\./.exec(name)[1]);

    const half = records.findLast(({ topic, properties }) => topic === HALF && properties.KEYS === 'tx-open');
    expect(
      report.transactions.list.map(({ uniqueKey, physicalOffset }) => [uniqueKey, Number(physicalOffset)]),
    ).toEqual(half ? [[half.properties.UNIQ_KEY, half.commitLogOffset]] : []);
    const far = records.filter(({ properties }) => Number(properties.TIMER_OUT_MS) > report.log.lastTime);
    expect(report.timers).toEqual({ pending: far.length, stuck: 0, skipped: 0, expired: 0 });
    const dead = records.filter(({ topic }) => topic === '%DLQ%auditor');
    expect(report.retries.filter(({ group }) => group === 'auditor')).toEqual(
      dead.slice(-1).map(({ storeTimestamp }) => ({
        group: 'auditor',
        retries: 6,
        parked: 0,
        deadLetters: 3,
        lastDeadLetterTime: storeTimestamp,
      })),
    );
    expect([report.problems, report.leftOut]).toEqual([[], []]);
  },
);

test('lag in messages and in time, with offsets below, above and absent', async () => {
  const copy = open('retention-4.9.7');
  const records = copy.records();
  const live = (queueId) => records.filter((each) => each.topic === 'orders' && each.queueId === queueId);
  const end = (queueId) => live(queueId).at(-1).queueOffset + 1;
  setOffset(copy, 'orders@slow', 0, 3);
  setOffset(copy, 'orders@slow', 1, end(1) + 10);
  setOffset(copy, 'orders@partial', 0, end(0));
  setOffset(copy, 'gone@slow', 0, 5);
  const report = await read(copy);

  const [first] = live(0);
  expect(lagOf(report, 'slow', 'orders')).toMatchObject({
    lag: BigInt(end(0) - 3 - 10),
    unread: live(0).length,
    expired: first.queueOffset - 3,
    oldestUnreadTime: first.storeTimestamp,
    lagMs: records.at(-1).storeTimestamp - first.storeTimestamp,
  });
  expect(lagOf(report, 'slow', 'gone')).toBeUndefined();
  expect(lagOf(report, 'partial', 'orders').queues).toMatchObject([{ lag: 0n }, { offset: null, lag: BigInt(end(1)) }]);
  expect(report.oldestNeeded.neededBy).toContainEqual(
    expect.objectContaining({ group: 'slow', physicalOffset: BigInt(first.commitLogOffset) }),
  );
  const text = await screen(copy);
  expect(text).toMatch(/slow +orders .* expired, past the end of 1 queue\n/);
  expect(text).toMatch(/partial +orders .* no offset in 1 queue\n/);

  const idle = async (brokerVersion) =>
    (await info(copy.store, { brokerVersion })).topics.find(({ topic }) => topic === 'idle').queues[0];
  const { maxOffset } = await idle();
  expect([await idle(), await idle('5.3.3')]).toMatchObject([{ minOffset: 0n, messages: 0 }, { minOffset: maxOffset }]);
});

describe('the oldest needed file', () => {
  test('is that of the oldest waiter, and names only those in it', async () => {
    const builder = new StoreBuilder(1024);
    const fill = () => Array.from({ length: 12 }, () => builder.put('orders'));
    fill();
    const parked = builder.park(1, { properties: { REAL_TOPIC: '%RETRY%billing+orders' } });
    const later = fill();
    const copy = builder.write();
    writeConfig(copy, OFFSETS, `{"offsetTable":{"orders@billing":{0:${later.at(-1).slot}}}}`);
    const report = await read(copy);
    expect(report.oldestNeeded).toMatchObject({ file: `commitlog/${'1024'.padStart(20, '0')}`, olderFiles: 1 });
    expect(waiters(report)).toEqual([['delay-level', parked.offset]]);
    expect(report.retries).toMatchObject([{ group: 'billing', retries: 0, parked: 1 }]);
  });

  test('can be that of a timer, whether or not it is in the wheel', async () => {
    const copy = open('healthy-5.3.3');
    const timers = copy.records().filter(({ topic }) => topic === 'rmq_sys_wheel_timer');
    const far = timers.find(({ properties }) => properties.TIMER_DELAY_MS === '86400000');
    // Retention takes the files in which delayed messages wait.
    for (const name of fs.readdirSync(copy.file('commitlog')))
      if (Number(name) + 65536 <= timers[0].commitLogOffset) fs.rmSync(copy.file('commitlog', name));
    expect(waiters(await read(copy))).toContainEqual(['timer', far.commitLogOffset]);

    fs.rmSync(copy.file('timerlog'), { recursive: true });
    overwrite(copy.file('config/timercheck'), 23, Buffer.of(timers.length - 2));
    const report = await read(copy);
    expect(report.timers.pending).toBe(2);
    expect(waiters(report)).toContainEqual(['timer', timers.at(-2).commitLogOffset]);
  });

  test('is none in an empty store', async () => {
    const copy = new StoreBuilder().write();
    fs.mkdirSync(copy.file('commitlog'));
    expect(await read(copy)).toMatchObject({ log: { records: 0, firstTime: null }, oldestNeeded: null });
    expect(await screen(copy)).toContain('is waiting for any log file');
  });
});

describe('open transactions', () => {
  function history(play, checked) {
    const builder = new StoreBuilder();
    const half = (id) => builder.put(HALF, { properties: { UNIQ_KEY: id, REAL_TOPIC: 'orders' } });
    const again = ({ born, properties }, topic = HALF) =>
      builder.put(topic, { born, properties: { ...properties, TRANSACTION_CHECK_TIMES: 1 } });
    const op = (...halves) =>
      builder.put('RMQ_SYS_TRANS_OP_HALF_TOPIC', { body: halves.map(({ slot }) => `${slot},`).join('') });
    play({ builder, half, again, op });
    const copy = builder.write({ topics: ['orders', 'TRANS_CHECK_MAX_TIME_TOPIC'] });
    if (checked !== undefined)
      writeConfig(copy, OFFSETS, `{"offsetTable":{"${HALF}@CID_RMQ_SYS_TRANS":{0:${checked}}}}`);
    return read(copy);
  }

  test.each([
    ['one op ends several', ({ half, op }) => op(half('a'), (half('b'), half('c'))), undefined, ['b']],
    ['a rewrite is the same transaction', ({ half, again }) => again(half('a')), 0, ['a']],
    ['an op for the rewrite ends it', ({ half, again, op }) => op(again(half('a'))), 0, []],
    [
      'so does a late op for the first record',
      ({ half, again, op }) => [half('a')].map((a) => (again(a), op(a))),
      1,
      [],
    ],
    ['a message sent twice is two', ({ half, op }) => (half('a'), op(half('a'))), 0, ['a']],
    ['the check has passed it', ({ half }) => (half('a'), half('b')), 1, ['b']],
    ['the broker gave up', ({ half, again }) => again(half('a'), 'TRANS_CHECK_MAX_TIME_TOPIC'), 0, []],
    [
      'a commit has no op yet',
      ({ builder, half }) => (half('a'), half('b'), builder.put('orders', { sysFlag: 8 })),
      0,
      ['b'],
    ],
    ['the offset is beyond the queue', ({ half }) => half('a'), 2 ** 60, []],
  ])('%s', async (_, play, checked, ids) => {
    const { transactions } = await history(play, checked);
    expect(transactions.list.map(({ uniqueKey }) => uniqueKey)).toEqual(ids);
    expect(transactions.open).toBe(ids.length);
  });

  test.runIf(effort(false, true))('past the end of the list they are still counted', async () => {
    const { transactions } = await history(({ half }) => Array.from({ length: 50_007 }, (_, i) => half(`id-${i}`)), 0);
    expect([transactions.open, transactions.list.length]).toEqual([50_007, 50_000]);
  });

  test('the newest half record is the one that is needed', async () => {
    let newest;
    const report = await history(({ half, again }) => (newest = again(half('a'))), 0);
    expect(waiters(report)).toEqual([['transaction', newest.offset]]);
  });
});

test('disk use is what du counts, with a part that is a link to another disk', async () => {
  const copy = open('stalled-4.5.2');
  const elsewhere = path.join(scratch(), 'log');
  fs.renameSync(copy.file('commitlog'), elsewhere);
  fs.symlinkSync(elsewhere, copy.file('commitlog'));
  // A file can gain a block when it is written back.
  execFileSync('find', [copy.store, elsewhere, '-type', 'f', '-exec', 'sync', '{}', '+']);
  const du = (dir) => Number.parseInt(execFileSync('du', ['-sk', dir], { encoding: 'utf8' })) * 1024;
  expect((await read(copy)).disk).toMatchObject({
    total: du(copy.store) + du(elsewhere),
    log: du(elsewhere),
    index: du(copy.file('index')),
  });
});

describe('trouble', () => {
  test.each([
    ['stalled-4.5.2', /113 delayed messages stuck at levels 3, 4\.\n +Run: +mqstore repair-delay \S+\n$/],
    ['clamped-4.9.7', /15 delayed messages skipped at level 3\.\n +Run: +.* --recover-skipped --dry-run\n$/],
  ])('%s points to its repair', async (name, ending) => {
    expect(await screen(open(name))).toMatch(ending);
  });

  test('damage is read past, and said', async () => {
    const copy = open('healthy-4.5.2');
    const records = copy.records();
    const queue = records.filter(({ topic, queueId }) => topic === records[0].topic && queueId === records[0].queueId);
    overwrite(...inLog(copy, 4), Buffer.alloc(4));
    for (const queueId of [0, 1, 2, 3])
      setOffset(copy, `${records[0].topic}@slow`, queueId, queueId === records[0].queueId ? 0 : 9);
    const report = await read(copy);
    expect(report.log).toMatchObject({ records: records.length - 1, firstTime: records[1].storeTimestamp });
    expect(lagOf(report, 'slow', records[0].topic).oldestUnreadTime).toBe(queue[1].storeTimestamp);
    expect(report.problems).toEqual([
      {
        code: 'commitlog-damaged',
        messages: null,
        message: expect.stringContaining('1 place'),
        command: `mqstore verify ${copy.store}`,
      },
    ]);
  });

  test.each([
    ['two-paths-4.9.7', (copy) => (copy.options = {})],
    ['healthy-4.5.2', (copy) => loseBoth(copy, OFFSETS)],
    ['retention-4.9.7', wipeOffsets],
  ])('what %s cannot show is left out, and not guessed', async (name, harm) => {
    const copy = open(name);
    harm(copy);
    const report = await read(copy);
    expect(report).toMatchObject({ groups: [], oldestNeeded: null });
    expect(report.leftOut.map(({ part }) => part)).toEqual(expect.arrayContaining(['groups', 'oldest needed file']));
  });

  test('a lost half queue does not pass for no open transaction', async () => {
    const copy = open('healthy-4.5.2');
    fs.rmSync(copy.file('consumequeue', HALF), { recursive: true });
    expect(await read(copy)).toMatchObject({ transactions: null, oldestNeeded: null, problems: [{}] });
  });

  test('after a crash, messages that have no unit yet are unread', async () => {
    const builder = new StoreBuilder();
    const [, second] = [1, 2, 3].map(() => builder.put('orders'));
    builder.cutQueue('orders', 0, 1);
    const copy = builder.write();
    fs.writeFileSync(copy.file('abort'), '');
    writeConfig(copy, OFFSETS, '{"offsetTable":{"orders@billing":{0:1}}}');
    expect(lagOf(await read(copy), 'billing', 'orders')).toMatchObject({ lag: 2n, oldestUnreadTime: second.time });
  });

  test('an abort rejects with its reason', async () => {
    const signal = AbortSignal.abort(new Error('enough'));
    await expect(info(open('stalled-4.5.2').store, { signal })).rejects.toThrow('enough');
  });
});

test('a crowded store fits one screen, --all lists it all, and names stay text', async () => {
  const builder = new StoreBuilder();
  const names = Array.from({ length: 18 }, (_, i) => `n${i}\x1b[2J`);
  names.forEach((name, i) => {
    for (const prefix of ['', '%RETRY%', '%DLQ%']) builder.put(prefix + name);
    builder.park(i + 1);
    builder.put(HALF, { properties: { UNIQ_KEY: name } });
  });
  const copy = builder.write({ topics: names });
  writeConfig(
    copy,
    OFFSETS,
    JSON.stringify({ offsetTable: Object.fromEntries(names.map((name) => [`${name}@${name}`, { 0: 0 }])) }),
  );

  const [short, all] = [await screen(copy), await screen(copy, '--all')];
  expect(short.split('\n').length).toBeLessThanOrEqual(46);
  expect(short.match(/and \d+ more/g)).toHaveLength(5);
  expect(all).not.toMatch(/and \d+ more/);
  expect(all.match(/^ +group n\d+/gm)).toHaveLength(18);
  expect(short + all).not.toContain('\x1b');
  expect((await runInProcess(['info', copy.store, '--json'])).json.groups).toHaveLength(18);
});
