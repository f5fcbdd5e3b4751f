import fs from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { dump, info, openStore, planDelayRepair, planRepair, trace, verify } from '../../src/index.js';
import { readLayout } from '../../src/store/layout.js';
import { setCursors } from '../support/damage/common.js';
import { effort } from '../support/effort.js';
import { runInProcess } from '../support/in-process.js';
import { bound, recordsIn, spoilUnitTable, unit, unitTable, writeKeys } from '../support/queue-database.js';
import { collect, faults, inLog, open } from '../support/samples.js';
import { repairAll } from '../support/whole-repair.js';

const [STOPPED, KILLED, DOUBLE] = ['rocksdb-5.3.3', 'rocksdb-killed-5.5.0', 'double-write-5.3.3'];
const SCHEDULE = 'SCHEDULE_TOPIC_XXXX';

function confWith(copy, ...lines) {
  fs.appendFileSync(copy.conf, lines.map((line) => `${line}\n`).join(''));
  return copy.conf;
}

test('the library gives each record its unit', async () => {
  const copy = open(STOPPED);
  const store = await openStore(copy.store);
  const units = [];
  for (const { topic, queueId } of store.queues()) {
    for await (const each of store.units(topic, queueId))
      units.push([Number(each.physicalOffset), each.size, topic, queueId, Number(each.queueOffset)]);
  }
  const queued = copy.records().filter(({ sysFlag }) => (sysFlag & 4) === 0);
  expect(units.sort(([a], [b]) => a - b)).toEqual(
    queued.map((each) => [each.commitLogOffset, each.storeSize, each.topic, each.queueId, each.queueOffset]),
  );
});

test('after a crash, the queues are seen as the replay will leave them', async () => {
  const copy = open(KILLED);
  for (const options of [{}, { conf: copy.conf }, { quick: true }]) {
    const report = await verify(copy.store, options);
    expect([faults(report), report.forecast.safe]).toEqual([[], true]);
    expect(report.findings.map(({ code }) => code)).toContain('queue-database-behind');
  }
  const { topics, delayLevels, transactions } = await info(copy.store);
  const ranges = (name) => topics.find(({ topic }) => topic === name).queues.map((q) => [q.minOffset, q.maxOffset]);
  const orders = [0, 1].map((id) => recordsIn(copy, 'orders', id).map(({ queueOffset }) => BigInt(queueOffset)));
  expect(ranges('orders')).toEqual(orders.map((slots) => [slots[0], slots.at(-1) + 1n]));
  expect([ranges('idle')[0], ranges('reborn')[0]]).toEqual([
    [30n, 30n],
    [0n, 3n],
  ]);
  expect(delayLevels.at(-1)).toMatchObject({ level: 3, maxOffset: 11n, pending: 11 });
  expect(transactions).toMatchObject({ open: 0 });
  expect((await trace(copy.store, 'late-299')).messages[0].events[0].queued).toBe(true);
  expect(await collect(dump(copy.store, { undelivered: true }))).toHaveLength(11);
  expect(await collect(dump(copy.store, { topic: 'orders' }))).toHaveLength(orders.flat().length);
});

test('a broker in another container shows by a record that it stored during the scan', async () => {
  const copy = open(KILLED);
  const lastWrite = copy.records().at(-1).storeTimestamp;
  const clock = vi.spyOn(Date, 'now');
  onTestFinished(() => clock.mockRestore());
  for (const now of [lastWrite - 1, lastWrite, lastWrite + 1]) {
    clock.mockReturnValue(now);
    const report = await verify(copy.store);
    expect([report.live, faults(report)]).toEqual([now === lastWrite, []]);
  }
});

test('without the abort file, nothing replays all that the database lacks', async () => {
  const copy = open(KILLED);
  fs.rmSync(copy.file('abort'));
  expect(faults(await verify(copy.store))).toContain('error queue-units-missing');
});

test('a start that replays too little is not safe, whether or not its release is known', async () => {
  const copy = open(KILLED);
  const conf = confWith(copy, 'commitLogRecoverMaxNum=2');
  const on = async (brokerVersion) => faults(await verify(copy.store, { conf, brokerVersion }));
  expect([await on('5.3.3'), await on('5.5.0')]).toEqual([[], ['error queue-replay-too-short']]);
  const status = async (...flags) =>
    (await runInProcess(['verify', copy.store, '--fail-on', 'start', ...flags])).status;
  expect([await status(), await status('--conf', conf)]).toEqual([0, 1]);
});

test.each([
  ['a unit is gone', 'queue-units-missing', 1, () => [unit('orders', 0, 5)]],
  ["a unit is its neighbour's", 'queue-units-wrong', 1, (records) => [unit('orders', 0, 5, records[6])]],
  ['max is too low', 'queue-units-missing', 2, (records) => [bound('max', 'orders', 0, records.at(-3))]],
  ['min is too high', 'queue-bounds-wrong', 7, (records) => [bound('min', 'orders', 0, records[7])]],
  [
    'max is far too high',
    'queue-bounds-wrong',
    undefined,
    (records) => [bound('max', 'orders', 0, { ...records.at(-1), queueOffset: 2 ** 40 })],
  ],
  [
    'max names another record',
    'queue-bounds-wrong',
    undefined,
    (records) => [bound('max', 'orders', 0, { ...records.at(-1), commitLogOffset: 0 })],
  ],
])('%s', async (_, code, messages, writes) => {
  const copy = open(STOPPED);
  writeKeys(copy, ...writes(recordsIn(copy, 'orders', 0)));
  const errors = (await verify(copy.store)).findings.filter(({ severity }) => severity === 'error');
  expect(errors).toEqual([expect.objectContaining({ code, topic: 'orders', queueId: 0, file: 'consumequeue' })]);
  expect(errors[0].messages).toBe(messages);
  expect((await repairAll(copy)).losses).toEqual([]);
});

test('what a cut leaves beyond max, and what compaction leaves of expired units, is no damage', async () => {
  const copy = open(STOPPED);
  const records = recordsIn(copy, 'orders', 0);
  fs.rmSync(inLog(copy, 0)[0]);
  writeKeys(copy, unit('orders', 0, records.length, records[3]), unit('orders', 0, 1), unit('orders', 0, 2));
  expect(faults(await verify(copy.store)).filter((fault) => fault.includes('queue'))).toEqual([]);
  const [first] = await collect((await openStore(copy.store)).units('orders', 0));
  expect(Number(first.queueOffset)).toBe(records.find((each) => each.commitLogOffset >= 65536).queueOffset);
});

test.each([
  ['fails a checksum', spoilUnitTable],
  ['is gone', (copy) => fs.rmSync(unitTable(copy))],
])('a table that %s is one finding, and no empty result', async (_, harm) => {
  const copy = open(STOPPED);
  const table = unitTable(copy);
  harm(copy);
  const report = await verify(copy.store);
  expect(faults(report)).toEqual(['error queue-database-damaged']);
  expect(copy.file(report.findings[0].file)).toBe(table);
  expect(report.notChecked.map(({ part }) => part)).toContain('delay cursors');
  const store = await openStore(copy.store);
  await expect(collect(store.units('orders', 0))).rejects.toMatchObject({ code: 'rocksdb-damaged' });
  await expect(collect(dump(copy.store, { undelivered: true }))).rejects.toMatchObject({ code: 'rocksdb-damaged' });
  expect(await collect(dump(copy.store, { topic: 'orders', queueId: 0 }))).toHaveLength(
    recordsIn(copy, 'orders', 0).length,
  );
});

test('one wrong byte anywhere in the database is that one finding, or of no account', async () => {
  const copy = open(STOPPED);
  const names = fs.readdirSync(copy.file('consumequeue')).filter((name) => /sst$|^MANIFEST|^CURRENT/.test(name));
  for (let round = 0; round < effort(4, 40); round++) {
    const file = copy.file('consumequeue', names[round % names.length]);
    const bytes = fs.readFileSync(file);
    const at = (round * 7919 + 13) % bytes.length;
    fs.writeFileSync(file, Buffer.from(bytes).fill(bytes[at] ^ 0x55, at, at + 1));
    expect([[], ['error queue-database-damaged']], `${file} ${at}`).toContainEqual(faults(await verify(copy.store)));
    fs.writeFileSync(file, bytes);
  }
});

test('a store that has lost its database is not given queue files', async () => {
  const copy = open(STOPPED);
  fs.rmSync(copy.file('consumequeue'), { recursive: true });
  const { findings } = await verify(copy.store);
  expect(findings.find(({ code }) => code === 'queue-units-missing').message).toMatch(/^RocksDB holds no queue/);
  await repairAll(copy);
  expect(readLayout(copy.store, {}).queueKind).toBe('rocksdb');
});

test('a damaged schedule queue is rebuilt with its cursor', async () => {
  const copy = open(STOPPED);
  setCursors(copy, { 1: 999, 2: 999 });
  writeKeys(copy, unit(SCHEDULE, 1, 30));
  expect((await repairAll(copy)).cost).toMatchObject({ skipped: 0, duplicated: 0 });
});

test('damage to the log is repaired before the cursors', async () => {
  const copy = open(STOPPED);
  setCursors(copy, { 1: 999 });
  const [file, position] = inLog(copy, copy.records().at(-9).commitLogOffset);
  fs.writeFileSync(file, fs.readFileSync(file).fill(0, position, position + 50));
  await expect(planDelayRepair(copy.store)).rejects.toMatchObject({ code: 'start-would-cut-log' });
  expect((await repairAll(copy, { acceptLoss: true })).otherErrors).toEqual([]);
});

test.each([
  ['another unit', (copy) => writeKeys(copy, unit('orders', 0, 30, copy.records()[0])), /differs in 1 unit/],
  ['a bad table', spoilUnitTable, /cannot be read/],
])('under double write, %s in the idle database is a warning', async (_, damage, message) => {
  const copy = open(DOUBLE);
  damage(copy);
  expect((await verify(copy.store)).findings).toMatchObject([
    { code: 'queue-copies-differ', severity: 'warning', message: expect.stringMatching(message) },
  ]);
});

test('under double write with RocksDB serving, the files are the second copy', async () => {
  const copy = open(DOUBLE);
  const conf = confWith(copy, 'combineCQPreferCQType=defaultRocksDB');
  const copies = async () =>
    (await verify(copy.store, { conf })).findings.filter(({ code }) => code === 'queue-copies-differ');
  expect(await copies()).toEqual([]);
  fs.rmSync(copy.file('consumequeue', 'orders'), { recursive: true });
  expect(await copies()).toMatchObject([{ messages: 20 }]);
});

test('under double write the files are checked against the log, and RocksDB against them', async () => {
  const copy = open(DOUBLE);
  for (const conf of [undefined, copy.conf]) {
    const report = await verify(copy.store, { conf });
    expect(report.findings).toMatchObject([{ code: 'queue-copies-differ', severity: 'info', messages: 23 }]);
  }
  const { findings } = await verify(copy.store, { conf: confWith(copy, 'storeType=defaultRocksDB') });
  expect(findings.find(({ topic }) => topic === 'orders')).toMatchObject({ code: 'queue-units-missing', messages: 20 });

  fs.rmSync(copy.file('consumequeue', 'orders'), { recursive: true });
  expect((await planRepair(copy.store)).steps).toEqual([]);
  const conf = confWith(copy, 'storeType=default', 'rocksdbCQDoubleWriteEnable=false');
  expect((await planRepair(copy.store, { conf })).steps.map(({ kind }) => kind)).toEqual(['rebuild-queue']);
});

test('the database is found in its separate folder, and old queue files beside it are passed over', async () => {
  const [copy, older] = [open(STOPPED), open(DOUBLE)];
  fs.renameSync(copy.file('consumequeue'), copy.file('consumequeue_rocksdb'));
  fs.cpSync(older.file('consumequeue', 'orders'), copy.file('consumequeue', 'orders'), { recursive: true });
  expect(readLayout(copy.store, {}).queueKind).toBe('rocksdb');
  expect(faults(await verify(copy.store))).toEqual([]);
});
