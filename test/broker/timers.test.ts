// Repairs of timer state, on a store that the release under test has just written: its timers are still in reach of an
// unrepaired broker, and some of them roll or are cancelled, which the judge of the repair cases does not follow.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { afterAll, expect } from 'vitest';
import { run } from '../support/cli.js';
import { setCommitted } from '../support/dledger.js';
import { sample as sampleAt, scratch } from '../support/fixtures.js';
import { LOG_FILE_SIZE, writeLog } from '../support/damage/log.js';
import { harmProperty, removeTimerFiles, setTimerPosition } from '../support/damage/timers.js';
import { tree } from '../support/tree.js';
import { failedStart, numbered, loadBroker, startBroker } from './harness/broker.js';
import { isDLedger, nodeConf, untilElected } from './harness/dledger.js';
import { SMALL_FILES, writeConf } from './harness/settings.js';
import { until } from './harness/until.js';
import { caseIf } from './support/matrix.js';
import { TIMER_TOPIC } from './support/truth.js';

const HOUR = 3_600_000;
const TIMER_FILE_SIZE = 4 * 52 + 30;
const LOSS = ['--accept-loss'];
// More than the last two files of timerlog/ hold, from which a broker repairs the wheel by itself.
const PENDING = numbered('pending', 12);
const DELIVERED = numbered('delivered', 3);
const ALL = [...PENDING, 'overdue', 'rolling', ...DELIVERED, 'last-pending', 'last-delivered'];

const LAYOUTS = {
  'with plain files': {},
  'under DLedger': nodeConf(),
  'beside RocksDB': { storeType: 'defaultRocksDB' },
  'under double write': { rocksdbCQDoubleWriteEnable: true },
};

async function start(release, sample) {
  if (!isDLedger(sample)) return startBroker(release, sample, { clients: false });
  // As it becomes the leader, a broker goes back to its saved read time, and repeats what it has delivered in that moment.
  const broker = await loadBroker(release, sample, { clients: false });
  await broker.holdTimers();
  await broker.start();
  await untilElected([broker], 'elections');
  await broker.resumeTimers();
  return broker;
}

const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'mqstore-'));
afterAll(() => fs.rmSync(folder, { recursive: true }));
const written = new Map();

/** Pending timers, followed by delivered ones. */
async function write(release, precision, layout) {
  const sample = sampleAt(fs.mkdtempSync(path.join(folder, 'written-')));
  const timers = { mappedFileSizeTimerLog: TIMER_FILE_SIZE, timerPrecisionMs: precision };
  writeConf(sample, { ...SMALL_FILES, ...timers, ...LAYOUTS[layout] });
  const broker = await start(release, sample);
  for (const topic of ['orders', 'markers']) await broker.createTopic(topic, 1);
  // The first record waits for a log file to be made.
  await broker.put('markers', 0, 'first');
  const now = Date.now();
  const put = (key, after, more) => broker.put('orders', 0, key, { UNIQ_KEY: key, TIMER_DELIVER_MS: after, ...more });
  const soon = () => Date.now() + 2000;
  for (const [i, key] of PENDING.entries()) await put(key, now + HOUR + (i >> 1) * 1100);
  await put('rolling', now + 60 * precision * 3600);
  await put('unwanted', now + HOUR);
  await put('cancel', now + HOUR, { TIMER_DEL_UNIQKEY: release === '5.3.3' ? 'orders+unwanted' : 'unwanted' });
  for (const key of DELIVERED) await put(key, soon());
  await broker.untilServed('orders', DELIVERED);
  const flushed = () => fs.readFileSync(sample.file('config', 'timercheck')).readBigInt64BE(8);
  await until('timerlog/ is flushed', () => flushed() > 4 * TIMER_FILE_SIZE);
  await put('overdue', Date.now() + 7000);
  await put('last-pending', now + HOUR);
  await put('last-delivered', soon());
  await broker.untilServed('orders', ['last-delivered']);
  const [parked, served] = [await broker.pull(TIMER_TOPIC, 0), await broker.pull('orders', 0)];
  const copy = served.messages.find(({ properties }) => properties.KEYS === 'last-delivered');
  await broker.advanceTimers(Number(copy.properties.TIMER_OUT_MS) + 1);
  await broker.save();
  await broker.kill();
  const parkedOf = (key) => parked.messages.find(({ properties }) => properties.KEYS === key);
  return { dir: sample.dir, now, parkedOf, lastCopy: copy };
}

async function storeOf(release, precision, layout) {
  const name = `${release} ${precision} ${layout}`;
  if (!written.has(name)) written.set(name, await write(release, precision, layout));
  const copy = sampleAt(path.join(scratch(), 'sample'));
  execFileSync('cp', ['-a', '--sparse=always', written.get(name).dir, copy.dir]);
  return { ...copy, ...written.get(name), dir: copy.dir };
}

const cutAt = (copy, { commitLogOffset }) =>
  writeLog(copy, commitLogOffset, Buffer.alloc(LOG_FILE_SIZE - (commitLogOffset % LOG_FILE_SIZE)));

const FAULTS = {
  'a cursor beyond its queue': {
    // A last unit would show the broker where to resume.
    damage: (copy) => (removeTimerFiles(copy), setTimerPosition(copy, { queueOffset: 25_477_423 })),
    flags: (copy) => ['--conf', copy.conf],
  },
  'a deleted wheel': { damage: (copy) => fs.rmSync(copy.file('timerwheel')), chosen: '5.3.3' },
  'a deleted wheel of 200 ms slots': {
    damage: (copy) => fs.rmSync(copy.file('timerwheel')),
    precision: 200,
    only: '5.5.0',
  },
  'a read time zeroed by a failed start': {
    async damage(copy, release) {
      const stray = copy.file(isDLedger(copy) ? 'timerlog' : 'commitlog', 'stray');
      fs.writeFileSync(stray, 'stray');
      await failedStart(release, copy);
      fs.rmSync(stray);
      // 5.3.3 fails before it has a timer service to save.
      if (release === '5.3.3') setTimerPosition(copy, { readTime: 0 });
    },
    command: 'repair',
  },
  'a log cut under the timerlog': {
    damage: (copy) => cutAt(copy, copy.parkedOf('last-pending')),
    command: 'repair',
    flags: () => LOSS,
    lost: ['last-pending', 'last-delivered'],
    chosen: '5.5.0',
  },
  'a log cut before a delivery': {
    damage: (copy) => cutAt(copy, copy.lastCopy),
    command: 'repair',
    flags: () => LOSS,
    only: '5.3.3',
  },
  'a record that blocks the rest': {
    damage: (copy) => harmProperty(copy, copy.parkedOf('overdue'), 'REAL_QID'),
    flags: () => LOSS,
    lost: ['overdue'],
  },
  'a read time that has skipped timers': {
    damage: (copy) => setTimerPosition(copy, { readTime: Math.ceil(copy.now / 1000) * 1000 + 2 * HOUR }),
    flags: () => ['--recover-skipped'],
    only: '5.5.0',
  },
};

/** Takes the wheel past every due time, in steps short enough for a timer that rolls to get into it again. */
async function deliverAll(broker, { now }, precision) {
  const settled = async (key) => {
    await broker.put('markers', 0, key, { TIMER_DELAY_MS: 1000 });
    await broker.untilServed('markers', [key]);
  };
  await broker.advanceTimers(now + 50 * precision * 3600);
  const hasRolled = ({ properties }) => properties.TIMER_ROLL_TIMES !== undefined;
  await until('the timer has rolled', async () => (await broker.pull(TIMER_TOPIC, 0)).messages.some(hasRolled));
  await settled(`rolled-${broker.pid}`);
  const early = await broker.keys('orders');
  await broker.advanceTimers(now + 61 * precision * 3600);
  await settled(`done-${broker.pid}`);
  await broker.untilDispatched();
  return { early, keys: (await broker.keys('orders')).sort() };
}

function prove(release, name, layout, isChosen) {
  const { damage, command = 'repair-delay', flags, lost = [], precision = 1000 } = FAULTS[name];
  caseIf(isChosen)(`${release} ${layout} delivers each timer once after ${name}`, async () => {
    const copy = await storeOf(release, precision, layout);
    await damage(copy, release);
    let line = [command, copy.store, ...(flags?.(copy) ?? []), '--json'];
    // Only `repair` does the work of DLedger's crash recovery.
    if (isDLedger(copy) && command === 'repair-delay') {
      const refused = await run(line);
      expect([refused.status, refused.stdout]).toEqual([3, expect.stringContaining('Run `mqstore repair ')]);
      line = ['repair', copy.store, '--conf', copy.conf, '--json'];
    }
    const before = tree(copy.store);
    const repair = await run(line);
    expect(repair.status, repair.stdout).toBe(0);
    expect(repair.json.steps.map(({ kind }) => kind)).toContain('rebuild-timers');
    const changed = Object.entries(tree(copy.store)).filter(([file, state]) => before[file] !== state);
    if (layout !== 'with plain files')
      expect(changed.filter(([file]) => /^(dledger|commitlog|consumequeue)/.test(file))).toEqual([]);
    const errors = async () =>
      (await run(['verify', copy.store, '--json'])).json.findings.filter(({ severity }) => severity === 'error');
    expect(await errors()).toEqual([]);

    // The first start delivers what is overdue, and writes no unit that would tell the second where to resume.
    const first = await start(release, copy);
    if (!lost.includes('overdue')) await first.untilServed('orders', ['overdue']);
    await first.advanceTimers(Date.now());
    // A repeat from here on is the second start's, and not the repair's.
    const due = ALL.filter((key) => !/pending|rolling/.test(key) && !lost.includes(key));
    expect((await first.keys('orders')).sort()).toEqual(due.sort());
    await first.save();
    await first.kill();
    if (isDLedger(copy)) fs.rmSync(copy.file('abort'));
    expect(await errors()).toEqual([]);

    const second = await start(release, copy);
    const { early, keys } = await deliverAll(second, copy, precision);
    expect(early).not.toContain('rolling');
    expect(keys).toEqual(ALL.filter((key) => !lost.includes(key)).sort());
  });
}

for (const release of ['5.3.3', '5.5.0'])
  for (const [name, { only = release, chosen }] of Object.entries(FAULTS))
    if (only === release) prove(release, name, 'with plain files', chosen === release);

// The rebuild is the same after any fault, so each of these layouts has each fault on one release.
prove('5.3.3', 'a cursor beyond its queue', 'under DLedger', false);
prove('5.3.3', 'a read time zeroed by a failed start', 'under DLedger', false);
prove('5.5.0', 'a deleted wheel', 'under DLedger', false);
prove('5.5.0', 'a read time that has skipped timers', 'under DLedger', false);
prove('5.3.3', 'a deleted wheel', 'beside RocksDB', false);
prove('5.3.3', 'a read time that has skipped timers', 'beside RocksDB', false);
prove('5.5.0', 'a cursor beyond its queue', 'beside RocksDB', false);
prove('5.5.0', 'a read time zeroed by a failed start', 'beside RocksDB', false);
prove('5.3.3', 'a deleted wheel', 'under double write', false);

caseIf(false)('5.3.3 under DLedger repeats timers after a kill, although nothing is damaged', async () => {
  const copy = await storeOf('5.3.3', 1000, 'under DLedger');
  // With a checkpoint that has passed the cut, those units are lost instead.
  setCommitted(copy, 0);
  const { keys } = await deliverAll(await start('5.3.3', copy), copy, 1000);
  expect(keys.filter((key) => key === 'last-pending')).toHaveLength(2);
});
