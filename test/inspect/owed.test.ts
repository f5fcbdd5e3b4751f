// The filters of `dump` that answer for a group or an incident, and what `info` says that an incident cost.
import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { dump, info, verify } from '../../src/index.js';
import { duplicatesIn } from '../../src/inspect/dump/duplicates.js';
import { Selection } from '../../src/inspect/dump/selection.js';
import { readLayout } from '../../src/store/layout.js';
import { loseBoth, OFFSETS, setOffset } from '../support/damage/config.js';
import { fileName } from '../support/damage/log.js';
import { removeTimerFiles } from '../support/damage/timers.js';
import { exportOf } from '../support/exports.js';
import { runInProcess } from '../support/in-process.js';
import { CURSOR, PopBuilder } from '../support/pop.js';
import { open } from '../support/samples.js';
import { StoreBuilder } from '../support/store-builder.js';
import { repairAll } from '../support/whole-repair.js';

const named = (lines) =>
  lines.map(({ kind, properties, fate }) => [kind, properties.KEYS, fate].filter(Boolean).join(' '));

describe('--owed-to', () => {
  function owing() {
    const builder = new PopBuilder();
    const of = (KEYS, more) => ({ properties: { KEYS, UNIQ_KEY: KEYS, ...more } });
    for (const key of ['read', 'flying', 'unread']) builder.send(key);
    builder.ack(builder.pop(0, 2), 0);
    builder.put('payments', of('not its topic'));
    builder.deliver(builder.park(1, of('delivered')));
    builder.park(1, of('delayed'));
    builder.park(1, of('for others', { REAL_TOPIC: 'payments' }));
    builder.park(2, of('parked retry', { REAL_TOPIC: '%RETRY%popper', RETRY_TOPIC: 'orders' }));
    builder.put('%RETRY%popper', of('retry', { RETRY_TOPIC: 'orders' }));
    builder.put('%DLQ%popper', of('dead', { RETRY_TOPIC: 'orders' }));
    for (const key of ['passed over', 'ended', 'open'])
      builder.put('RMQ_SYS_TRANS_HALF_TOPIC', of(key, { REAL_TOPIC: 'orders', REAL_QID: 0 }));
    builder.put('RMQ_SYS_TRANS_OP_HALF_TOPIC', { body: '1' });
    const offsets = {
      'orders@popper': { 0: 2 },
      'RMQ_SYS_TRANS_HALF_TOPIC@CID_RMQ_SYS_TRANS': { 0: 1 },
      [CURSOR]: { 0: -1 },
    };
    return builder.writeWith(offsets, ['orders', 'payments', '%RETRY%popper', '%DLQ%popper']);
  }
  const ALL = [
    ...[
      'in-flight flying',
      'backlog unread',
      'backlog delivered',
      'delayed delayed pending',
      'retry parked retry pending',
    ],
    ...['retry retry', 'transaction passed over skipped', 'transaction open pending'],
  ];

  test('gives every kind in log order, and ends with the counts and with what it does not know', async () => {
    const { lines, summary, stderr } = await exportOf(owing(), '--owed-to', 'popper');
    expect(named(lines)).toEqual(ALL);
    expect(summary).toMatchObject({
      messages: 8,
      possiblyConsumed: 4,
      kinds: { backlog: 2, retry: 2, 'in-flight': 1, transaction: 2 },
    });
    expect(stderr).toMatch(/owed 8 messages: 2 backlog, 2 retry, 1 delayed[^]*subscriptions[^]*1 dead letter/);
  });

  test('--topic is the one that the group sees, and stands in for offsets that are lost', async () => {
    const copy = owing();
    expect(named((await exportOf(copy, '--owed-to', 'popper', '--topic', 'orders')).lines)).toEqual(ALL);
    loseBoth(copy, OFFSETS);
    await expect(exportOf(copy, '--owed-to', 'popper')).rejects.toThrow('With --topic');
    expect(named((await exportOf(copy, '--owed-to', 'popper', '--topic', 'orders')).lines)).toContain('backlog read');
  });

  test('a store that has lost a log file and its timer files still gives its timers, and says what is missing', async () => {
    const copy = open('healthy-5.3.3');
    setOffset(copy, 'payments@billing', 0, 0);
    const { summary } = await exportOf(copy, '--owed-to', 'billing');
    fs.rmSync(copy.file('commitlog', fileName(65536)));
    removeTimerFiles(copy);
    const damaged = (await exportOf(copy, '--owed-to', 'billing')).summary;
    expect([summary.kinds.timer, damaged.kinds.timer]).toEqual([4, 4]);
    expect(damaged.unknown[0]).toContain('64.0 KiB of the log cannot be read');
  });
});

test('--fate narrows, --no-body drops bodies, and each filter says what it leaves out', async () => {
  const copy = open('hand-fixed-4.5.2');
  const { lines, stderr } = await exportOf(copy, '--undelivered', '--fate', 'skipped', '--no-body');
  expect([lines.length, lines.filter((line) => 'body' in line || line.fate !== 'skipped')]).toEqual([113, []]);
  expect(stderr).toMatch(/^Left out: .*open transactions; those that are not skipped\. --owed-to/);
  expect((await exportOf(copy, '--undelivered', '--fate', 'pending')).lines).toEqual([]);
  expect((await exportOf(copy, '--topic', 'orders', '--tag', 'x', '--limit', '1')).stderr).toMatch(
    /delayed messages.*other tags/,
  );
  expect((await runInProcess(['dump', copy.store, '--fate', 'skipped'])).status).toBe(2);
});

test('a skipped message that was sent again is delivered, in that store alone', async () => {
  const builder = new StoreBuilder();
  const [first, second] = builder.parkMany(2, 1);
  builder.put('orders', { properties: { MQSTORE_RESENT: `${first.offset}@${first.time}` } });
  builder.put('orders', { properties: { MQSTORE_RESENT: `${second.offset}@${second.time + 1}` } });
  expect((await verify(builder.write({ cursors: { 1: 2 } }).store)).delayLevels).toMatchObject([
    { delivered: 1, skipped: 1 },
  ]);

  const timers = new StoreBuilder();
  const timer = () =>
    timers.put('rmq_sys_wheel_timer', {
      properties: { REAL_TOPIC: 'orders', REAL_QID: 0, TIMER_OUT_MS: timers.time + 5 },
    });
  const [{ offset, time }, left] = [timer(), timer()];
  timers.put('orders', { properties: { MQSTORE_RESENT: `${offset}@${time}` } });
  expect((await exportOf(timers.write(), '--undelivered')).lines.map(({ commitLogOffset }) => commitLogOffset)).toEqual(
    [left.offset],
  );
});

describe('--duplicates', () => {
  test('lists each further record with its cause, also in several passes', async () => {
    const builder = new StoreBuilder();
    const parked = builder.parkMany(40, 1);
    builder.deliver(...parked, ...parked.slice(10));
    const again = (topic, fields) => [0, 1].forEach(() => builder.put(topic, { body: topic, ...fields }));
    again('payments', { properties: { UNIQ_KEY: 'twice' } });
    again('%RETRY%billing', { properties: { UNIQ_KEY: 'retried' }, born: 1, retries: 1 });
    builder.put('%RETRY%billing', { body: '%RETRY%billing', properties: { UNIQ_KEY: 'retried' }, born: 1, retries: 2 });
    again('audit', { properties: { UNIQ_KEY: 'committed' }, born: 1, sysFlag: 8 });
    for (const KEYS of ['a', 'b']) builder.put('batch', { body: 'same', properties: { UNIQ_KEY: 'shared', KEYS } });
    const { store } = builder.write();
    const { stdout } = await runInProcess(['dump', store, '--duplicates']);
    expect(stdout).toContain(
      '33 duplicates.\n  orders: 30 delivered again\n  payments: 1 sent again\n  %RETRY%billing: 1 retried again\n  audit: 1 committed again\n',
    );

    const [layout, found] = [readLayout(store, {}), []];
    for await (const run of duplicatesIn(layout, new Selection(layout, {}), () => {}, 7))
      found.push(...[...run].filter(Boolean));
    expect(found).toHaveLength(33);
  });

  test.each(['healthy-4.5.2', 'healthy-5.5.0', 'pop-5.3.3', 'batch-5.3.3', 'dledger-4.9.7'])(
    '%s has none',
    async (name) => {
      const found = [];
      for await (const { record } of dump(open(name).store, { duplicates: true })) found.push(record.topic);
      expect(found).toEqual([]);
    },
  );
});

describe('info', () => {
  test('says what removing the oldest files costs, as it then turns out, and names foreign files', async () => {
    const copy = open('healthy-4.9.7');
    for (const queueId of [0, 1, 2, 3]) setOffset(copy, 'orders@billing', queueId, 10);
    fs.mkdirSync(copy.file('dumps'));
    for (const name of ['dumps/heap.hprof', 'index/core.1'])
      fs.writeFileSync(copy.file(name), Buffer.alloc((name.length % 3) * 2 ** 20 + 2 ** 21, 1));
    const { oldestFiles, foreignFiles, volumes } = await info(copy.store);
    expect(foreignFiles.map(({ file }) => file)).toEqual(['dumps', 'index/core.1']);
    expect(volumes).toMatchObject([{ dir: copy.store, usedPercent: expect.any(Number) }]);
    for (const { file, groups, freedBytes } of oldestFiles.slice(0, 3)) {
      fs.rmSync(copy.file(file));
      const { expired } = (await info(copy.store)).groups.find(({ group }) => group === 'billing');
      expect([groups, freedBytes > 0, expired > 0]).toEqual([[{ group: 'billing', messages: expired }], true, true]);
    }
  });

  test('lists past repairs, with the groups that had not read what was given up', async () => {
    const copy = open('healthy-4.9.7');
    for (const queueId of [0, 1, 2, 3]) setOffset(copy, 'orders@slow', queueId, 0);
    fs.rmSync(copy.file('commitlog', fileName(65536)));
    const { cost } = await repairAll(copy, { acceptLoss: true });
    setOffset(copy, 'orders@slow', 0, 100);
    const [{ givenUp }] = (await info(copy.store)).repairs;
    const messages = cost.skipped;
    expect(givenUp).toEqual([
      { topic: 'orders', messages, placeholders: messages, unreadBy: [{ group: 'slow', messages }] },
    ]);
    expect((await runInProcess(['info', copy.store])).stdout).toContain(
      `with ${messages} placeholders. Not yet read by slow ${messages}.`,
    );
  });
});
