// The tables against the queues. test/broker/reach.test.ts has what real brokers make of the same faults.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { compare, digest, info, planRepair, trace, verify } from '../../src/index.js';
import { run } from '../support/cli.js';
import { put } from '../support/config-databases.js';
import {
  dropEntry,
  editTable,
  GROUPS,
  groupsOf,
  OFFSETS,
  offsetsOf,
  setEntry,
  setOffset,
  TOPICS,
  topicsOf,
  writeConfig,
} from '../support/damage/config.js';
import { FIXTURES, scratch } from '../support/fixtures.js';
import { repair as repairDelay } from '../support/repair.js';
import { forkedStores } from '../support/replicas.js';
import { faults, open } from '../support/samples.js';
import { openTiered } from '../support/tiers.js';
import { repairAll } from '../support/whole-repair.js';

const SAMPLE = 'healthy-4.9.7';
const check = (copy, options) => verify(copy.store, { conf: copy.conf, ...options });
const told = ({ findings }) => findings.map(({ severity, code, messages }) => `${severity} ${code} ${messages}`);
const unserved = ({ forecast }) =>
  forecast.outcomes.at(-1).effects.flatMap(({ fate, messages }) => (fate === 'unserved' ? messages : []));
const addLine = (copy, line) => fs.appendFileSync(copy.conf, `${line}\n`);
const keepOffsets = (copy, table) => writeConfig(copy, OFFSETS, JSON.stringify({ offsetTable: table }));

/** `billing` has 12 messages to read on `orders`/3. */
function lagging() {
  const copy = open(SAMPLE);
  setOffset(copy, 'orders@billing', 3, 100);
  return copy;
}

/** As a broker's table is after a deletion, a day after the last record. */
function deleteEntry(copy, name, entry) {
  editTable(copy, name, (table, version) => {
    delete table[entry];
    Object.assign(version, { counter: version.counter + 2, timestamp: version.timestamp + 86_400_000 });
  });
}

test('a lost topic is an error, is lag, shows in trace, and is rebuilt from its queues', async () => {
  const copy = lagging();
  dropEntry(copy, TOPICS, 'orders');
  const report = await check(copy);
  expect([told(report), unserved(report), report.forecast.safe]).toEqual([['error topic-unlisted 471'], [471], false]);
  const billing = (await info(copy.store)).groups.find(({ group }) => group === 'billing');
  expect(billing).toMatchObject({ lag: 12n, unread: 12, unserved: 12 });
  const stateAt = async (offset) => {
    const record = copy
      .records()
      .find((each) => each.topic === 'orders' && each.queueId === 3 && each.queueOffset === offset);
    const [{ state, findings }] = (await trace(copy.store, String(record.commitLogOffset))).messages;
    return [state === 'unserved', findings.map(({ code }) => code)];
  };
  expect([await stateAt(99), await stateAt(100)]).toEqual([
    [false, []],
    [true, ['topic-unlisted']],
  ]);
  expect(faults(await check(copy, { role: 'slave' }))).toEqual([]);

  await repairAll(copy);
  expect(topicsOf(copy).topics.get('orders')).toMatchObject({ readQueueNums: 4, writeQueueNums: 4, perm: 6 });
  expect(told(await check(copy))).toEqual([]);
});

// `payments` has only delayed messages, whose time of sending rests on the client's clock.
test.each([
  ['orders', 5000, ['error topic-unlisted']],
  ['payments', 5000, []],
  ['payments', 3_600_000, ['error topic-unlisted']],
])('%s, with messages %i ms younger than the table, whatever its counter', async (topic, age, expected) => {
  const copy = open(SAMPLE);
  editTable(copy, TOPICS, (table, version) => {
    delete table[topic];
    Object.assign(version, { counter: 900, timestamp: copy.records()[0].storeTimestamp - age });
  });
  expect(faults(await check(copy))).toEqual(expected);
});

test('after a crash, a topic that is younger than the table is not taken for deleted for want of its queues', async () => {
  const copy = open(SAMPLE);
  editTable(copy, TOPICS, (table, version) => {
    delete table.orders;
    version.timestamp = copy.records()[0].storeTimestamp - 5000;
  });
  for (const name of ['checkpoint', 'consumequeue/orders']) fs.rmSync(copy.file(name), { recursive: true });
  fs.writeFileSync(copy.file('abort'), '');
  expect(told(await check(copy))).toContain('error topic-unlisted 471');
  await repairAll(copy);
  expect([topicsOf(copy).topics.has('orders'), faults(await check(copy))]).toEqual([true, []]);
});

test('a .bak that is several changes old does not prove a loss', async () => {
  const copy = open(SAMPLE);
  dropEntry(copy, TOPICS, 'orders');
  editTable(copy, TOPICS, (_, version) => Object.assign(version, { counter: 9, timestamp: 2e12 }), ['']);
  expect(faults(await check(copy))).toEqual([]);
});

test('an entry that the .bak has was deleted only if the one change since can be that', async () => {
  const copy = open(SAMPLE);
  editTable(copy, TOPICS, (table) => delete table.orders, ['']);
  expect(faults(await check(copy))).toEqual([]);
  editTable(copy, TOPICS, (table, version) => ((table.newer = table.payments), (version.counter = 90)), ['']);
  editTable(copy, TOPICS, (table, version) => ((table.orders.order = true), (version.counter = 89)), ['.bak']);
  expect(faults(await check(copy))).toEqual(['error topic-unlisted']);
  await repairAll(copy);
  expect(topicsOf(copy).topics.get('orders').order).toBe(true);
});

test('a repair of one entry does not hide that another is lost', async () => {
  const copy = lagging();
  setEntry(copy, TOPICS, 'orders', { readQueueNums: 2 });
  dropEntry(copy, TOPICS, 'payments');
  await repairAll(copy, { only: ['topic-queues-hidden'] });
  expect(topicsOf(copy).topics.has('payments')).toBe(true);
});

test('queues of a topic that may have been deleted matter only to a group that has not read them', async () => {
  const [drained, copy] = [open(SAMPLE), lagging()];
  for (const each of [drained, copy]) deleteEntry(each, TOPICS, 'orders');
  const calm = await check(drained);
  expect([told(calm), calm.forecast.safe]).toEqual([['info topic-unlisted 471'], true]);
  // An older copy of the table does not undo a deletion.
  expect((await planRepair(drained.store, { peer: open(SAMPLE).store })).steps).toEqual([]);

  const report = await check(copy);
  expect([faults(report), report.forecast.unknown.length]).toEqual([['warning topic-unlisted'], 1]);
  expect(report.findings[0].command).toContain('--revive orders');
  expect((await planRepair(copy.store)).steps).toEqual([]);
  await repairAll(copy, { revive: ['orders'] });
  expect(told(await check(copy))).toEqual([]);
});

test('the messages in a tier count too', async () => {
  const copy = openTiered();
  dropEntry(copy, TOPICS, 'orders');
  const { unread, unserved } = (await info(copy.store, { conf: copy.conf })).groups[0].topics.find(
    ({ topic }) => topic === 'orders',
  );
  const { message } = (await check(copy)).findings.find(({ code }) => code === 'topic-unlisted');
  expect([unserved, message]).toEqual([
    unread,
    expect.stringContaining(`${unread.toLocaleString('en')} of them unread`),
  ]);
});

test("POP's retry topic does not come back by itself", async () => {
  const copy = open('pop-5.3.3');
  dropEntry(copy, TOPICS, '%RETRY%popfail_jobs');
  expect(faults(await verify(copy.store))).toEqual(['error topic-unlisted']);
});

test.each([
  ['shrunk too early', TOPICS, 'orders', { readQueueNums: 2, writeQueueNums: 2 }, ['error topic-queues-hidden 12']],
  ['more queues to write', TOPICS, 'orders', { writeQueueNums: 8 }, ['warning topic-queues-hidden 0']],
  ['more retry queues', GROUPS, 'billing', { retryQueueNums: 2 }, ['warning topic-queues-hidden 0']],
  ['read-only, with more queues to write', TOPICS, 'orders', { writeQueueNums: 8, perm: 4 }, []],
  ['write-only', TOPICS, 'orders', { perm: 2 }, ['info consuming-turned-off 12']],
  ['write-only dead letters', TOPICS, '%DLQ%auditor', { perm: 2 }, []],
  ['disabled', GROUPS, 'billing', { consumeEnable: false }, ['info consuming-turned-off 12']],
])('an entry that is %s', async (_, file, entry, fields, expected) => {
  const copy = lagging();
  setEntry(copy, file, entry, fields);
  const report = await check(copy);
  expect([told(report), report.forecast.safe]).toEqual([expected, report.ok]);
  if (faults(report).length === 0) return;
  await repairAll(copy);
  expect(told(await check(copy))).toEqual([]);
});

test('queues that were drained may go, also before a new group comes or after one was deleted', async () => {
  const copy = open(SAMPLE);
  setEntry(copy, TOPICS, 'orders', { readQueueNums: 2, writeQueueNums: 2 });
  setOffset(copy, 'orders@auditor', 0, 0);
  setOffset(copy, 'orders@gone', 3, 0);
  editTable(copy, GROUPS, (_, version) => (version.counter += 2));
  expect(told(await check(copy))).toEqual([]);
});

test('a group begins at the start of a queue that it was never given', async () => {
  const copy = open(SAMPLE);
  setEntry(copy, TOPICS, 'orders', { readQueueNums: 3 });
  keepOffsets(copy, { ...offsetsOf(copy), 'orders@billing': { 0: 129, 1: 117, 2: 113 } });
  expect(told(await check(copy))).toEqual(['error topic-queues-hidden 112']);
  expect((await info(copy.store)).groups[0]).toMatchObject({ group: 'billing', lag: 112n, unserved: 112 });
  await repairAll(copy);
  expect(offsetsOf(copy)['orders@billing'][3]).toBe(0);
});

test('a lost group matters only where the broker does not make it again', async () => {
  const copy = lagging();
  dropEntry(copy, GROUPS, 'billing');
  expect(told(await check(copy))).toEqual([]);
  addLine(copy, 'autoCreateSubscriptionGroup=false');
  expect(told(await check(copy))).toEqual(['error group-unlisted 471']);
  await repairAll(copy, { conf: copy.conf });
  expect([groupsOf(copy).groups.has('billing'), told(await check(copy))]).toEqual([true, []]);
});

test('a group whose offsets alone are gone leaves the start unknown', async () => {
  const copy = open(SAMPLE);
  keepOffsets(copy, Object.fromEntries(Object.entries(offsetsOf(copy)).filter(([key]) => !key.endsWith('@auditor'))));
  const report = await check(copy);
  expect([faults(report), report.forecast.safe]).toEqual([['warning consumer-offsets-absent'], false]);
});

test('entries in RocksDB are judged and repaired alike', async () => {
  const copy = open('rocksdb-5.3.3');
  put(copy, 'consumerOffsets', 'orders@billing', '{"offsetTable":{0:5,1:5,2:5,3:5}}');
  put(copy, 'topics', 'orders', '{"topicName":"orders","readQueueNums":2,"writeQueueNums":2}');
  const { findings } = await verify(copy.store);
  expect(findings).toMatchObject([{ code: 'topic-queues-hidden' }]);
  await repairAll(copy);
});

test.each(['healthy-4.5.2', 'healthy-5.3.3'])(
  'the lost config of %s stays an error after repair-delay',
  async (name) => {
    const copy = open(name);
    for (const file of fs.readdirSync(copy.file('config')))
      if (file !== 'timercheck') fs.rmSync(copy.file('config', file));
    await repairDelay(copy);
    const report = await verify(copy.store);
    expect(report.findings[0]).toMatchObject({ severity: 'error', code: 'config-missing', file: 'config/topics.json' });
    expect(unserved(report)).toHaveLength(1);
  },
);

test('a young store with no table yet is lost only if it is a master', async () => {
  const copy = open('late-slave-4.9.7/slave');
  fs.rmSync(copy.file('config'), { recursive: true });
  fs.writeFileSync(copy.file('abort'), '');
  const missing = async (options) => faults(await verify(copy.store, options)).filter((each) => /config/.test(each));
  expect(await missing({ role: 'slave' })).toEqual([]);
  expect(await missing({})).toEqual(['warning config-missing']);
  expect(await missing({ role: 'master' })).toEqual(['error config-missing']);
});

test('compare shows the entries that differ, also from a digest, and repair --peer restores them', async () => {
  const [copy, peer] = [open(SAMPLE), open(SAMPLE)];
  setEntry(peer, TOPICS, 'orders', { order: true });
  editTable(peer, TOPICS, (table) => (table.unused = { ...table.payments, topicName: 'unused' }));
  dropEntry(copy, TOPICS, 'orders');
  dropEntry(copy, GROUPS, 'billing');
  setEntry(copy, GROUPS, 'auditor', { retryMaxTimes: 3 });
  const file = path.join(scratch(), 'peer.digest');
  fs.writeFileSync(file, await digest(peer.store));
  for (const other of [peer.store, file]) {
    const { topics, groups, next } = await compare(copy.store, other);
    expect(topics.map(({ name, values }) => [name, values[0]])).toEqual([
      ['orders', null],
      ['unused', null],
    ]);
    expect(groups[0]).toEqual({ name: 'auditor', values: [{ retryMaxTimes: '3' }, { retryMaxTimes: '16' }] });
    expect(next[0].commands[0]).toMatch(/repair .* --peer/);
  }
  expect((await run(['compare', copy.store, peer.store])).stdout).toContain('but the topics and groups differ.');

  await repairAll(copy, { peer: peer.store });
  const { topics, groups } = await compare(copy.store, peer.store);
  expect([topics, groups.map(({ name }) => name)]).toEqual([[], ['auditor']]);
});

test('a digest without tables is not taken for one with the same', async () => {
  const report = await compare(path.join(FIXTURES, 'forked-slave-v1.digest'), forkedStores().slave.store);
  expect(report).toMatchObject({ verdict: 'same', topics: null, groups: null });
});
