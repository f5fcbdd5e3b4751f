// healthy-5.5.0 has nine delivered timers in slots 0 to 8, and four pending ones behind them.
import fs from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { planDelayRepair, planRepair, verify } from '../../src/index.js';
import { unitsFor } from '../../src/subjects/timers/plan/write-timers.js';
import { overwrite, setCursors } from '../support/damage/common.js';
import { entryStart, uncommit, writeData } from '../support/dledger.js';
import { runInProcess } from '../support/in-process.js';
import { harmBody, keepPeer, LOG_FILE_SIZE, recordOf, recordsIn, writeLog } from '../support/damage/log.js';
import { spoilUnitTable, unit, writeKeys } from '../support/queue-database.js';
import { cost, refusal, repair } from '../support/repair.js';
import { faults, inLog, inQueue, open } from '../support/samples.js';
import { harmProperty, removeTimerFiles, setTimerPosition } from '../support/damage/timers.js';
import { encodeRecord } from '../support/store-builder.js';
import { tree } from '../support/tree.js';
import { exported, kindsOf, repairAll } from '../support/whole-repair.js';

const [HOUR, DAY] = [3_600_000, 86_400_000];
const timer = (copy, slot) => recordOf(copy, 'rmq_sys_wheel_timer', 0, slot);
const dueOf = (copy, slot) => Number(timer(copy, slot).properties.TIMER_OUT_MS);
const readTimeOf = (copy) => Number(fs.readFileSync(copy.file('config/timercheck')).readBigInt64BE(0));

/** The sample, with the clock this long after its last record. */
function stoppedFor(ms, sample = 'healthy-5.5.0') {
  const copy = open(sample);
  vi.useFakeTimers({ toFake: ['Date'], now: copy.records().at(-1).storeTimestamp + ms });
  onTestFinished(() => void vi.useRealTimers());
  return copy;
}

function unitsOf(copy) {
  const bytes = fs.readFileSync(copy.file('timerlog', '0'.repeat(20)));
  const units = [];
  for (let at = 0; bytes.readInt32BE(at) === 52; at += 52) units.push(bytes.subarray(at, at + 52));
  return units;
}
const slotTimeOf = (unit) => Number(unit.readBigInt64BE(16)) + unit.readInt32BE(24);
const offsetOf = (unit) => Number(unit.readBigInt64BE(28));

/** Makes the log forget that a timer was delivered. With its born time intact, the copy would still cast a doubt. */
function hideCopy(copy, key) {
  const { commitLogOffset } = copy.records().findLast(({ properties }) => properties.KEYS === key);
  const [file, start] = inLog(copy, commitLogOffset);
  overwrite(file, start + 47, [fs.readFileSync(file)[start + 47] ^ 1]);
  for (const name of ['TIMER_DEQUEUE_MS', 'TIMER_ENQUEUE_MS', 'TIMER_OUT_MS'])
    overwrite(file, fs.readFileSync(file).indexOf(name, start), 'X');
}

test("a pending timer's unit has the slot, record and topic that the broker gave it", async () => {
  const copy = stoppedFor(HOUR);
  const facts = (units) => units.map((unit) => [unit.readInt32BE(12), slotTimeOf(unit), unit.toString('hex', 28)]);
  const before = facts(unitsOf(copy).slice(9));
  removeTimerFiles(copy);
  expect((await repair(copy, { conf: copy.conf })).cost).toEqual(cost(4));
  expect(facts(unitsOf(copy))).toEqual(before);
  expect(JSON.parse(fs.readFileSync(copy.file('config/timermetrics'))).timingCount.payments.count).toBe(4);
});

test("timers that fell due a month ago are put within the broker's reach", async () => {
  const copy = stoppedFor(30 * DAY);
  removeTimerFiles(copy);
  await repair(copy, { conf: copy.conf });
  expect(Date.now() - readTimeOf(copy)).toBeGreaterThanOrEqual(HOUR);
  expect(Date.now() - readTimeOf(copy)).toBeLessThan(2 * HOUR);
  expect(unitsOf(copy).map(slotTimeOf)).toEqual(Array(4).fill(readTimeOf(copy)));
  expect(faults(await verify(copy.store))).toEqual([]);
  expect((await planRepair(copy.store)).steps).toEqual([]);
});

test('--recover-skipped saves the timers of a sound store that has stood too long', async () => {
  const copy = stoppedFor(30 * DAY);
  expect((await planDelayRepair(copy.store)).steps).toEqual([]);
  expect((await repair(copy, { recoverSkipped: true })).cost).toEqual(cost(4));
  expect(Date.now() - slotTimeOf(unitsOf(copy)[0])).toBeLessThan(2 * HOUR);
});

test('a skipped timer outlasts a rebuild, and only --recover-skipped releases it', async () => {
  const copy = stoppedFor(HOUR);
  hideCopy(copy, 'timer-due-3');
  fs.truncateSync(copy.file('timerwheel'), 1);
  expect(await repair(copy)).toMatchObject({ skippedEarlier: 1, releases: [{ messages: 4 }] });
  expect(unitsOf(copy)).toHaveLength(4);
  expect((await planRepair(copy.store)).steps).toEqual([]);

  const recovered = await repair(copy, { recoverSkipped: true });
  expect(recovered).toMatchObject({ cost: cost(1), skippedEarlier: 0, releases: [{ topic: 'payments', messages: 1 }] });
  expect(offsetOf(unitsOf(copy)[0])).toBe(timer(copy, 3).commitLogOffset);
  expect(slotTimeOf(unitsOf(copy)[0])).toBe(readTimeOf(copy));
  expect(faults(await verify(copy.store))).toEqual([]);
});

test.each([
  ['zeroed', (copy) => setTimerPosition(copy, { readTime: 0 })],
  ['absent', (copy) => fs.rmSync(copy.file('config/timercheck'))],
])('a read time that is %s comes back behind the last delivery', async (_, lose) => {
  const copy = stoppedFor(600_000);
  lose(copy);
  expect((await repairAll(copy)).cost).toEqual(cost(0));
  expect(readTimeOf(copy)).toBeGreaterThan(dueOf(copy, 8));
  expect(faults(await verify(copy.store))).toEqual([]);
});

test('a slot that was half delivered when the read time was lost repeats nothing', async () => {
  const copy = stoppedFor(600_000);
  hideCopy(copy, 'timer-due-3');
  setTimerPosition(copy, { readTime: 0 });
  expect((await repair(copy)).cost.duplicated).toBe(0);
  expect(unitsOf(copy).map(offsetOf)).toEqual([3, 9, 10, 11, 12].map((slot) => timer(copy, slot).commitLogOffset));
});

test('the last record keeps a unit, out of reach, when it is lost', async () => {
  const copy = stoppedFor(HOUR);
  harmProperty(copy, timer(copy, 12), 'REAL_QID');
  expect((await refusal(copy)).code).toBe('loss-not-accepted');
  expect(exported(await repair(copy, { acceptLoss: true }))).toMatchObject([{ queueOffset: 12 }]);
  expect(offsetOf(unitsOf(copy).at(-1))).toBe(timer(copy, 12).commitLogOffset);
  expect(slotTimeOf(unitsOf(copy).at(-1))).toBeLessThan(Date.now() - 7 * DAY);
  expect((await planDelayRepair(copy.store, { recoverSkipped: true })).steps).toEqual([]);
});

test('repair-delay leaves a damaged timer queue to repair, and a placeholder gets no slot', async () => {
  const copy = stoppedFor(HOUR);
  fs.rmSync(copy.file('consumequeue/rmq_sys_wheel_timer'), { recursive: true });
  fs.truncateSync(copy.file('timerwheel'), 1);
  expect((await refusal(copy)).code).toBe('queues-disagree');
  harmBody(copy, timer(copy, 10));
  expect(kindsOf(await repairAll(copy, { acceptLoss: true }))).toContain('rebuild-timers');
  expect(unitsOf(copy).map(offsetOf)).toEqual([9, 11, 12].map((slot) => timer(copy, slot).commitLogOffset));
  expect(faults(await verify(copy.store))).toEqual([]);
});

test('--skip-older-than gives up only timers that were due', async () => {
  const copy = stoppedFor(HOUR);
  hideCopy(copy, 'timer-due-3');
  removeTimerFiles(copy);
  setTimerPosition(copy, { readTime: dueOf(copy, 3) });
  const options = { conf: copy.conf, skipOlderThan: new Date(), acceptLoss: true };
  expect((await repair(copy, options)).cost).toMatchObject({ recovered: 4, skipped: 1 });
  expect((await planRepair(copy.store)).steps).toEqual([]);
});

const lastDelivery = (copy) => copy.records().findLast(({ properties }) => properties.TIMER_DEQUEUE_MS);

function loseTail(copy, offset) {
  writeLog(copy, offset, Buffer.alloc(LOG_FILE_SIZE - (offset % LOG_FILE_SIZE)));
}

/** Gives the sample a master that lost its tail from the last timer's delivery on, and then took another message. */
function fork(copy) {
  keepPeer(copy);
  const master = { file: (...parts) => path.join(copy.peer, ...parts) };
  const offset = lastDelivery(copy).commitLogOffset;
  loseTail(master, offset);
  writeLog(master, offset, encodeRecord({ topic: 'later', offset, time: copy.records().at(-1).storeTimestamp + 9000 }));
  return { role: 'slave', peer: copy.peer, acceptLoss: true };
}

test('a slave that is promoted right after the cut of a fork delivers the timer whose copy was cut', async () => {
  const copy = stoppedFor(HOUR);
  await repairAll(copy, fork(copy));
  expect(unitsOf(copy).map(offsetOf)).toHaveLength(5);
  expect(faults(await verify(copy.store, { role: 'master' }))).toEqual([]);
});

test('a fork is not cut if the timers cannot follow', async () => {
  const copy = stoppedFor(HOUR);
  const options = fork(copy);
  fs.rmSync(copy.file('timerlog'), { recursive: true });
  await expect(planRepair(copy.store, options)).rejects.toMatchObject({ code: 'queue-size-unknown' });
  fs.writeFileSync(copy.file('timerwheel.1'), '');
  const plan = await planRepair(copy.store, options);
  expect([kindsOf(plan), plan.notes.join()]).toEqual([[], expect.stringContaining('could not follow a cut')]);
});

test('--only for another fault leaves the timers of a lost tail alone', async () => {
  const copy = stoppedFor(HOUR);
  loseTail(copy, lastDelivery(copy).commitLogOffset);
  expect(kindsOf(await planRepair(copy.store))).toContain('rebuild-timers');
  expect((await planRepair(copy.store, { only: ['index-stray-file'] })).steps).toEqual([]);
});

test('a timer that the replicas have not confirmed keeps the wheel from a rebuild', async () => {
  const copy = stoppedFor(HOUR);
  const { commitLogOffset, storeSize } = timer(copy, 12);
  loseTail(copy, commitLogOffset + storeSize);
  for (const { topic, queueId, queueOffset } of recordsIn(copy, commitLogOffset, Infinity))
    overwrite(...inQueue(copy, topic, queueId, queueOffset), Buffer.alloc(20));
  fs.writeFileSync(copy.file('epochFileCheckpoint'), '');
  fs.truncateSync(copy.file('timerwheel'), 1);
  const plan = await planRepair(copy.store);
  expect(kindsOf(plan)).not.toContain('rebuild-timers');
  expect(plan.notes.join()).toContain('have not confirmed');
});

const cutWheel = (copy) => fs.truncateSync(copy.file('timerwheel'), 1);
const skipAll = (copy) => {
  vi.setSystemTime(dueOf(copy, 12) + 2 * HOUR);
  setTimerPosition(copy, { readTime: dueOf(copy, 12) + HOUR });
};

/** Runs what the timer finding advises, or else `repair-delay`, which must then refuse and change nothing. */
async function follow(copy) {
  const { findings } = await verify(copy.store);
  const { code, remedy, ...found } = findings.find((each) => each.code.startsWith('timer-'));
  const command = found.command?.startsWith('mqstore dump') ? undefined : found.command;
  const [, name = 'repair-delay'] = command?.split(' ') ?? [];
  const flags = code === 'timer-messages-skipped' ? ['--recover-skipped'] : [];
  const before = tree(copy.store);
  const { status, output } = await runInProcess([name, copy.store, ...flags]);
  const changed = Object.entries(tree(copy.store)).filter(([file, state]) => before[file] !== state);
  expect(status, output).toBe(command ? 0 : 3);
  expect(command ? faults(await verify(copy.store)) : changed).toEqual([]);
  return command ? `mqstore ${name} ` : remedy;
}

/** Renames a property of the last record, so that it looks like the delivery of a timer. */
function endWithDelivery(copy) {
  const { commitLogOffset, storeSize } = copy.records().at(-1);
  writeData(copy, commitLogOffset + storeSize - 20, '\x02TIMER_OUT_MS\x01');
}

// The sample has no timers, but a timer cursor beyond the end of their queue calls for a rebuild all the same.
test.each([
  ['a clean stop', [], 'repair-delay'],
  ['other entries that are not committed', [(copy) => uncommit(copy, 1)], 'repair-delay'],
  ['a delivery that is not committed', [(copy) => uncommit(copy, 1), endWithDelivery], 'not known to be committed'],
  ['a crash', [(copy) => fs.writeFileSync(copy.file('abort'), '')], 'mqstore repair '],
  ['a damaged entry', [(copy) => writeData(copy, entryStart(copy, -5), 'harm')], 'mqstore repair '],
])('under DLedger, verify names a command only if it works: %s', async (_, damages, advice) => {
  const copy = stoppedFor(HOUR, 'became-dledger-4.9.7');
  fs.mkdirSync(copy.file('timerlog'));
  fs.writeFileSync(copy.file('timerlog', '0'.repeat(20)), Buffer.alloc(10_400));
  fs.writeFileSync(copy.file('config/timercheck'), Buffer.alloc(4096));
  setTimerPosition(copy, { readTime: Date.now() - HOUR, queueOffset: 900 });
  for (const damage of damages) damage(copy);
  expect(await follow(copy)).toContain(advice);
});

test.each([
  ['a wheel cut short', [cutWheel], 'repair-delay'],
  ['skipped timers', [skipAll], 'repair-delay'],
  ['skipped delayed messages too', [skipAll, (copy) => setCursors(copy, { 1: 136, 2: 31, 18: 9 })], 'repair-delay'],
  ['a bad table', [cutWheel, spoilUnitTable], 'mqstore repair '],
  ['a lost unit', [cutWheel, (copy) => writeKeys(copy, unit('rmq_sys_wheel_timer', 0, 10))], 'mqstore repair '],
])('beside RocksDB, verify names a command only if it works: %s', async (_, damages, advice) => {
  const copy = stoppedFor(HOUR, 'rocksdb-5.3.3');
  for (const damage of damages) damage(copy);
  expect(await follow(copy)).toContain(advice);
});

test.each([
  ['47 hours', 47 * HOUR, 0, { rolls: false, slotTime: 47 * HOUR }],
  ['49 hours', 49 * HOUR, 0, { rolls: true, slotTime: DAY }],
  ['3 days', 3 * DAY, 0, { rolls: true, slotTime: 2 * DAY }],
  ['3 days, and past its time to roll', 3 * DAY, 60 * HOUR, { rolls: true, slotTime: 60 * HOUR }],
  ['3 days, and overdue', 3 * DAY, 4 * DAY, { rolls: false, slotTime: 4 * DAY }],
  ['a time between two slots', 1200, 0, { rolls: false, slotTime: 2000 }],
])('the slot of a timer for %s', (_, dueAt, now, expected) => {
  const waiting = { physicalOffset: 0, size: 200, storeTimestamp: 0, dueAt, cancels: false };
  expect([...unitsFor([waiting], waiting, { precisionMs: 1000, readTime: now, now })]).toMatchObject([expected]);
});

test("with an old unit after the timer queue's last record, the timers are rebuilt only together with that queue", async () => {
  const copy = stoppedFor(HOUR);
  const [file, at] = inQueue(copy, 'rmq_sys_wheel_timer', 0, 3);
  overwrite(...inQueue(copy, 'rmq_sys_wheel_timer', 0, 13), fs.readFileSync(file).subarray(at, at + 20));
  fs.truncateSync(copy.file('timerwheel'), 1);
  await expect(planDelayRepair(copy.store)).rejects.toMatchObject({ code: 'queues-disagree' });
  expect((await verify(copy.store)).findings[0].command).toMatch(/^mqstore repair /);
  const plan = await repairAll(copy);
  expect(plan.cost).toMatchObject({ skipped: 0, duplicated: 0 });
  expect(kindsOf(plan)).toEqual(expect.arrayContaining(['rebuild-queue', 'rebuild-timers']));
  expect(faults(await verify(copy.store))).toEqual([]);
});
