// The broker's check of transactions, on damaged stores and on repaired ones. It writes a half record anew each time
// that it asks the producer, so the half queue shows what it has asked about.
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { HALF_TOPIC, OP_TOPIC } from '../../src/survey/transaction-records.js';
import { commandsOf, openSample } from '../cases/prepare.js';
import { flagAsCompressed, HALF_CURSOR, limitSize, OP_CURSOR, TRANSACTION_CASES } from '../cases/transactions.js';
import { run } from '../support/cli.js';
import { put } from '../support/config-databases.js';
import { setOffset } from '../support/damage/config.js';
import { sample, scratch } from '../support/fixtures.js';
import { faults } from '../support/samples.js';
import { loadBroker, numbered, startBroker } from './harness/broker.js';
import { isDLedger, untilElected } from './harness/dledger.js';
import { PROOF_RELEASES } from './harness/releases.js';
import { SMALL_FILES, writeConf } from './harness/settings.js';
import { until } from './harness/until.js';
import { dumpRecords } from './regenerate/archive.js';
import { mqstore } from './support/cli.js';
import { caseIf } from './support/matrix.js';
import { findingOf, follow } from './support/steps.js';

const ROUND_MS = 200;
/** Long enough for an old sample, and short enough for a placeholder, which was born in 1970. */
const RESERVED_HOURS = 50 * 365 * 24;
const settings = {
  transactionCheckInterval: ROUND_MS,
  transactionTimeOut: 100,
  transactionCheckMax: 1000,
  fileReservedTime: RESERVED_HOURS,
};

const cursorOf = async (broker, name) => (await broker.config()).offsets[name]?.[0] ?? 0;
const checksOf = ({ properties }) => Number(properties.TRANSACTION_CHECK_TIMES ?? 0);
const open = (broker, key) => broker.put(HALF_TOPIC, 0, key, { UNIQ_KEY: key, PGROUP: 'p', REAL_QID: 0 });

/** A broker, and the end of its half queue before its check began. */
async function start(release, copy) {
  const broker = await loadBroker(release, copy, { clients: false, settings });
  const end = await broker.queueEnd(HALF_TOPIC, 0);
  await broker.start();
  if (isDLedger(copy)) await untilElected([broker], 'orders');
  return { broker, end };
}

/** The keys that the check has asked about: one for each half record that it found open. */
async function askedBy({ broker, end }) {
  const chains = [];
  const newest = new Map();
  for (const half of (await broker.pull(HALF_TOPIC, 0)).messages) {
    const [key, checks] = [half.properties.KEYS, checksOf(half)];
    if (half.slot < end) newest.set(key, checks);
    if (half.slot < end || checks === 0) continue;
    // One round over a transaction's old records numbers them as several rounds over one record would.
    const followsNewest = newest.get(key) === checks - 1 && newest.delete(key);
    const chain = !followsNewest && chains.find((each) => each.key === key && each.checks === checks - 1);
    if (chain) chain.checks++;
    else chains.push({ key, checks });
  }
  return chains.map(({ key }) => key);
}

/** The check goes in order, so it is through with the old transactions once it asks about a new one. */
async function checkAll(release, copy) {
  const started = await start(release, copy);
  const { broker } = started;
  const isInside = async () => (await cursorOf(broker, HALF_CURSOR)) <= (await broker.queueEnd(HALF_TOPIC, 0));
  await until('the half cursor is inside its queue', isInside);
  await open(broker, 'marker');
  await until('a new transaction is checked', async () => (await askedBy(started)).includes('marker'));
  return { broker, asked: (await askedBy(started)).filter((key) => key !== 'marker') };
}

async function expectBlocked(started) {
  const { broker } = started;
  await open(broker, 'held-up');
  await sleep(10 * ROUND_MS);
  expect(await askedBy(started)).toEqual([]);
  await broker.save();
  await broker.kill();
}

async function damaged(name, release) {
  const spec = TRANSACTION_CASES[name];
  const copy = openSample({}, release === '4.5.2' ? release : '4.9.7');
  await spec.damage(copy);
  return { copy, ...commandsOf(spec, copy) };
}

async function expectRepaired(args) {
  const { status, stdout, stderr } = await run(args);
  expect(status, stdout + stderr).toBe(0);
}

/** What the check asks about without a repair. With one it is `tx-open`, once. */
const UNREPAIRED = {
  'transaction-cursor-beyond-queue': (asked) => expect(asked).not.toEqual(['tx-open']),
  'transaction-cursors-lost': (asked) => expect(asked.slice(0, 2)).toEqual(['tx-open', 'tx-open']),
  'transaction-op-cursor-ahead': (asked) => expect(asked).toContain('tx-commit'),
  'transaction-in-lost-tail': (asked) => expect(asked).toEqual([]),
  'transaction-queues-and-cursors-gone': undefined,
  'transaction-holes-ahead-of-the-check': undefined,
};

for (const [turn, release] of PROOF_RELEASES.entries()) {
  Object.entries(UNREPAIRED).forEach(([name, expectHarm], index) => {
    caseIf(index % PROOF_RELEASES.length === turn)(`${release} checks only what is open after ${name}`, async () => {
      const { copy, repair } = await damaged(name, release);
      await expectRepaired(repair);
      const { broker, asked } = await checkAll(release, copy);
      expect(asked).toEqual(['tx-open']);
      const end = await broker.queueEnd(OP_TOPIC, 0);
      await until('the op cursor is at its end', async () => (await cursorOf(broker, OP_CURSOR)) === end);
    });
    if (!expectHarm) return;
    caseIf(false)(`${release} goes wrong on an unrepaired ${name}`, async () => {
      expectHarm((await checkAll(release, (await damaged(name, release)).copy)).asked);
    });
  });

  caseIf(release === '4.9.7')(`${release} is blocked by a half record that has outgrown the limit`, async () => {
    const { copy, repair, verify } = await damaged('transaction-too-large', release);
    // There the limit is on the whole record, which the new transactions must still fit in.
    if (release === '4.5.2') limitSize(copy, 300);
    await expectBlocked(await start(release, copy));
    const version = ['--broker-version', release];
    fs.appendFileSync(copy.conf, `fileReservedTime=${RESERVED_HOURS}\n`);
    expect(faults((await run([...verify, ...version, '--json'])).json)).toContain('error transaction-check-blocked');
    await expectRepaired([...repair, ...version, '--only', 'transaction-check-blocked']);
    expect((await checkAll(release, copy)).asked).toEqual(['held-up']);
  });

  caseIf(false)(`${release} checks that half record back once the limit is raised, also after a kill`, async () => {
    const { copy: node } = await damaged('transaction-too-large', release);
    const found = await findingOf(node, 'transaction-check-blocked', '--broker-version', release);
    await follow({ node, found }, 'raiseSizeLimit');
    const { broker, asked } = await checkAll(release, node);
    expect(asked).toEqual(['tx-open']);
    await broker.save();
    await broker.kill();
    expect((await checkAll(release, node)).asked).toContain('tx-open');
  });
}

for (const [name, release, damage] of [
  ['dledger-4.9.7', '4.9.7', (copy) => setOffset(copy, HALF_CURSOR, 0, 25_477_423)],
  ['rocksdb-5.3.3', '5.3.3', (copy) => put(copy, 'consumerOffsets', HALF_CURSOR, '{"offsetTable":{0:25477423}}')],
]) {
  caseIf(false)(`the cursor of the check is put back in ${name}`, async () => {
    const copy = openSample({ sample: name });
    damage(copy);
    await expectRepaired(['repair', copy.store, '--conf', copy.conf]);
    expect((await checkAll(release, copy)).asked).toEqual(['tx-open']);
  });
}

caseIf(false)('4.9.7 is blocked by an op record with no body', async () => {
  const copy = openSample({}, '4.9.7');
  const idle = await startBroker('4.9.7', copy, { clients: false });
  await idle.putEmpty(OP_TOPIC);
  await idle.untilDispatched();
  await idle.kill();
  await expectBlocked(await start('4.9.7', copy));
  const flags = [copy.store, '--broker-version', '4.9.7'];
  expect(faults((await run(['verify', ...flags, '--json'])).json)).toContain('error transaction-check-blocked');
  await expectRepaired(['repair', ...flags]);
  expect((await checkAll('4.9.7', copy)).asked).toEqual(['tx-open', 'held-up']);
});

const HELD_UP = { UNIQ_KEY: 'held-up', PGROUP: 'lab-tx', REAL_TOPIC: 'orders', REAL_QID: 0 };

async function expectVerdict(copy, expected) {
  const { json } = await mqstore('verify', copy, '--conf', copy.conf, '--broker-version', '4.5.2');
  expect({ faults: faults(json), safe: json.forecast.safe }).toEqual({ faults: expected, safe: expected.length === 0 });
}

caseIf(true)('4.5.2 blocks its own check with a large transaction, and delivers it after a repair', async () => {
  const copy = sample(scratch());
  writeConf(copy, SMALL_FILES);
  const writer = await startBroker('4.5.2', copy, { settings: { transactionCheckInterval: 600_000 } });
  await writer.createTopic('orders', 1);
  await writer.transact('orders', 'large', 'UNKNOW', { size: 12000 });
  await writer.stop();
  await expectVerdict(copy, ['error transaction-check-blocked']);

  const started = await start('4.5.2', copy);
  await until('it has been checked back', async () => (await askedBy(started)).length > 0);
  await started.broker.put(HALF_TOPIC, 0, 'held-up', HELD_UP);
  await sleep(10 * ROUND_MS);
  expect(await askedBy(started)).not.toContain('held-up');
  await started.broker.stop();

  await expectVerdict(copy, expect.arrayContaining(['error transaction-check-blocked']));
  await expectRepaired(['repair', copy.store, '--only', 'transaction-check-blocked']);
  await expectVerdict(copy, []);
  const broker = await startBroker('4.5.2', copy, { settings });
  await broker.commitOnCheck('orders');
  await broker.consume('billing', 'orders');
  // A consumer drops a message that it cannot inflate.
  await until('both are consumed', async () => new Set(await broker.received('billing')).size === 2);
  expect(new Set(await broker.received('billing'))).toEqual(new Set(['large', 'held-up']));
});

for (const opsBefore of [31, 32]) {
  caseIf(false)(`4.5.2 and verify agree on an ended, misflagged half record behind ${opsBefore} ops`, async () => {
    const copy = sample(scratch());
    writeConf(copy, SMALL_FILES);
    const writer = await startBroker('4.5.2', copy, { settings: { transactionCheckInterval: 600_000 } });
    await writer.createTopic('orders', 1);
    for (const [i, key] of numbered('ended', opsBefore + 1).entries()) {
      await writer.transact('orders', key, 'ROLLBACK_MESSAGE');
      await until('its op is written', async () => (await writer.queueEnd(OP_TOPIC, 0)) > i);
    }
    for (const topic of [HALF_TOPIC, OP_TOPIC]) await writer.commit('CID_RMQ_SYS_TRANS', topic, 0, 0);
    await writer.stop();
    dumpRecords('4.5.2', copy);
    flagAsCompressed(copy);

    await expectVerdict(copy, opsBefore < 32 ? [] : ['error transaction-check-blocked']);
    if (opsBefore < 32) expect((await checkAll('4.5.2', copy)).asked).toEqual([]);
    else await expectBlocked(await start('4.5.2', copy));
  });
}
