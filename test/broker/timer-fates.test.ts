// What `verify` predicts for timers, against what a broker does with the unrepaired store.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { afterAll, expect } from 'vitest';
import { dump, verify } from '../../src/index.js';
import { overwrite } from '../support/damage/common.js';
import { sample as sampleAt, scratch } from '../support/fixtures.js';
import { int64 } from '../support/damage/key-index.js';
import { LOG_FILE_SIZE, writeLog } from '../support/damage/log.js';
import { collect, inLog } from '../support/samples.js';
import { addSettings } from '../support/start-cases.js';
import { failedStart, startBroker } from './harness/broker.js';
import { SMALL_FILES, writeConf } from './harness/settings.js';
import { until } from './harness/until.js';
import { caseIf } from './support/matrix.js';
import { faultsOf, follow, setLine } from './support/steps.js';

const TIMERS = 'rmq_sys_wheel_timer';
/** Three units to a file, so that recovery rechecks only the last few. */
const SETTINGS = { ...SMALL_FILES, mappedFileSizeTimerLog: 208, timerRollWindowSlot: 3000 };
const HOUR = 3_600_000;

const setPosition = (copy, at, value) => overwrite(copy.file('config/timercheck'), at, int64(value));
const remove = (copy, ...names) => names.forEach((name) => fs.rmSync(copy.file(name), { recursive: true }));

function harmProperty(copy, record, name) {
  const [file, position] = inLog(copy, record.commitLogOffset);
  overwrite(file, fs.readFileSync(file).indexOf(`${name}\x01`, position) + name.length + 1, 'x');
}

/** Each has the counts that `verify` must give besides, so that a fault cannot pass by doing nothing. */
const FAULTS = {
  none: { damage() {}, counts: { pending: 11 } },
  'a deleted wheel': { damage: (copy) => remove(copy, 'timerwheel'), counts: { pending: 4, skipped: 7 } },
  'a zeroed read time': {
    damage: (copy) => overwrite(copy.file('config/timercheck'), 0, Buffer.alloc(24)),
    counts: { pending: 11, repeated: 3 },
  },
  'a cursor that is behind': { damage: (copy) => setPosition(copy, 24, 12), counts: { pending: 11, repeated: 4 } },
  'a cursor beyond its queue, and no timerlog': {
    damage(copy) {
      remove(copy, 'timerlog', 'timerwheel');
      for (const at of [16, 24]) setPosition(copy, at, 1000);
    },
    counts: { pending: 0, skipped: 11 },
  },
  'a record with no due time': {
    damage(copy, records) {
      remove(copy, 'timerlog', 'timerwheel');
      for (const at of [16, 24]) setPosition(copy, at, 8);
      harmProperty(copy, records['later-5'], 'TIMER_OUT_MS');
    },
    counts: { pending: 3, stuck: 5, skipped: 3 },
    readsUpTo: 11,
  },
  'a record with no target': {
    damage: (copy, records) => harmProperty(copy, records['later-5'], 'REAL_QID'),
    counts: { pending: 5, stuck: 6 },
    stopsAt: 6000,
  },
  'a log cut under the timerlog': {
    damage(copy, { 'later-8': { commitLogOffset } }) {
      writeLog(copy, commitLogOffset, Buffer.alloc(LOG_FILE_SIZE - commitLogOffset));
    },
    counts: { delivered: 0, pending: 9, skipped: 3 },
  },
};

/** A store with 3 timers that were delivered, one that rolls, a cancelled one and 10 that are due a second apart. */
async function write(release, dir) {
  const copy = sampleAt(dir);
  writeConf(copy, SETTINGS);
  const broker = await startBroker(release, copy, { clients: false });
  await broker.createTopic('orders', 1);
  await broker.put('orders', 0, 'first');
  const set = (key, time, more) => broker.put('orders', 0, key, { UNIQ_KEY: key, TIMER_DELIVER_MS: time, ...more });
  const soon = Date.now() + HOUR / 4;
  for (const key of ['done-0', 'done-1', 'done-2']) await set(key, soon);
  const later = soon + HOUR / 4;
  await set('rolls', later + HOUR / 2);
  await set('unwanted', later);
  await set('cancel', later, { TIMER_DEL_UNIQKEY: release === '5.3.3' ? 'orders+unwanted' : 'unwanted' });
  for (let i = 0; i < 10; i++) await set(`later-${i}`, later + (i + 1) * 1000);
  await until('all are in the wheel', async () => {
    await broker.save();
    const check = fs.readFileSync(copy.file('config/timercheck'));
    return check.readBigInt64BE(16) === 16n && check.readBigInt64BE(8) >= 5n * 208n + 52n;
  });
  await broker.advanceTimers(soon + 2000);
  await broker.untilServed('orders', ['done-0', 'done-1', 'done-2']);
  await broker.save();
  const { messages } = await broker.pull(TIMERS, 0);
  await broker.kill();
  return { copy, later, records: Object.fromEntries(messages.map((each) => [each.properties.KEYS, each])) };
}

async function predict(copy) {
  const { timers } = await verify(copy.store, { conf: copy.conf });
  const entries = await collect(dump(copy.store, { conf: copy.conf, undelivered: true }));
  const pending = entries.filter(({ undelivered }) => undelivered.fate === 'pending');
  return { timers, pending: pending.map(({ record }) => record.properties.get('KEYS')) };
}

/** One store for each release, since a broker's run is the cost of a case. */
const written = new Map();
let folder;
afterAll(() => folder && fs.rmSync(folder, { recursive: true }));

async function copyOf(release) {
  folder ??= fs.mkdtempSync(path.join(os.tmpdir(), 'mqstore-'));
  if (!written.has(release)) written.set(release, await write(release, path.join(folder, release)));
  const { copy, ...rest } = written.get(release);
  const dir = scratch();
  execFileSync('cp', ['-a', '--sparse=always', `${copy.dir}/.`, dir]);
  return { copy: sampleAt(dir), ...rest };
}

async function positionOf(broker, copy) {
  await broker.save();
  const check = fs.readFileSync(copy.file('config/timercheck'));
  return { readTime: Number(check.readBigInt64BE(0)), cursor: Number(check.readBigInt64BE(16)) };
}

/** Lets every due time pass, or as many as do before the wheel `stopsAt` a slot. */
async function runOut(broker, copy, later, { readsUpTo, stopsAt }) {
  const readQueue = () =>
    until('the queue is read', async () => {
      await broker.untilDispatched();
      return (await positionOf(broker, copy)).cursor >= (readsUpTo ?? (await broker.queueEnd(TIMERS, 0)));
    });
  await readQueue();
  // The timer that rolls has to come round again before the wheel passes its due time.
  await broker.advanceTimers(later - 1000);
  await readQueue();
  if (stopsAt === undefined) return broker.advanceTimers(later + HOUR / 2 + 2000);

  // This wait never ends: it goes with the broker.
  broker.advanceTimers(later + HOUR).catch(() => undefined);
  await until('the wheel is there', async () => (await positionOf(broker, copy)).readTime >= later + stopsAt - 1000);
  // The wheel gives a slot 3 s before it goes on without the deliveries that are still out.
  await setTimeout(4000);
  expect((await positionOf(broker, copy)).readTime).toBeLessThanOrEqual(later + stopsAt);
}

for (const release of ['5.3.3', '5.5.0']) {
  for (const [name, fault] of Object.entries(FAULTS)) {
    const isChosen = release === '5.5.0' && name === 'a deleted wheel';
    caseIf(isChosen)(`${release} does to timers as predicted: ${name}`, async () => {
      const { copy, later, records } = await copyOf(release);
      fault.damage(copy, records);
      const { timers, pending } = await predict(copy);
      expect.soft(timers).toMatchObject({ stuck: 0, skipped: 0, repeated: 0, ...fault.counts });

      const broker = await startBroker(release, copy, { clients: false });
      await runOut(broker, copy, later, fault);
      await broker.untilDispatched();
      const served = (await broker.keys('orders')).slice(1 + timers.delivered);
      const fresh = served.filter((key) => !key.startsWith('done'));
      expect([...new Set(fresh)].sort()).toEqual(pending.sort());
      expect(served.length - pending.length).toBe(timers.repeated);
    });
  }
}

async function withLowLimit(release) {
  const { copy, later } = await copyOf(release);
  addSettings(copy, { maxMessageSize: 50 });
  const { forecast } = await verify(copy.store, { conf: copy.conf, brokerVersion: release });
  return { copy, later, outcome: forecast.outcomes[0] };
}

caseIf(false)('5.3.3 does not start if the last timer in its wheel is too large', async () => {
  const { copy, outcome } = await withLowLimit('5.3.3');
  expect(outcome.failure).toMatch('maxMessageSize');
  await failedStart('5.3.3', copy);
});

caseIf(false)('5.5.0 skips timers that are too large', async () => {
  const { copy, later, outcome } = await withLowLimit('5.5.0');
  // The sample's read time is ahead of the clock, which has an effect of its own.
  const effects = [0, 11].map((messages) => ({ part: 'timers', fate: 'skipped', messages }));
  expect(outcome).toMatchObject({ failure: null, effects });
  const broker = await startBroker('5.5.0', copy, { clients: false });
  await runOut(broker, copy, later, {});
  await broker.untilDispatched();
  expect(await broker.queueEnd('orders', 0)).toBe(4);
});

for (const release of ['5.3.3', '5.5.0']) {
  for (const [key, value, code, step] of [
    ['maxMessageSize', 50, 'timer-blocked', 'setSizeLimit'],
    ['timerWheelEnable', false, 'timer-wheel-disabled', 'enableTimers'],
  ]) {
    caseIf(false)(`${release} delivers each timer once after the step for ${code}, also after a kill`, async () => {
      const { copy: node, later } = await copyOf(release);
      const { pending } = await predict(node);
      setLine(node, key, value);
      // A finding is about one timer, and a later one can be larger.
      for (let found; (found = (await faultsOf(node)).find((each) => each.code === code));)
        await follow({ node, found }, step);
      for (const run of [runOut, (broker) => broker.advanceTimers(later + HOUR)]) {
        const broker = await startBroker(release, node, { clients: false });
        await run(broker, node, later, {});
        await broker.untilDispatched();
        expect((await broker.keys('orders')).slice(4).sort()).toEqual(pending.sort());
        await broker.save();
        await broker.kill();
      }
    });
  }
}
