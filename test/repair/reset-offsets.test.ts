import fs from 'node:fs';
import { expect, test } from 'vitest';
import { applyRepair, planOffsetReset, verify } from '../../src/index.js';
import {
  configText,
  GROUPS,
  loseBoth,
  OFFSETS,
  offsetsOf,
  replicate,
  setOffset,
  wipeOffsets,
} from '../support/damage/config.js';
import { queueOf } from '../support/damage/records.js';
import { runInProcess } from '../support/in-process.js';
import { inQueue, open } from '../support/samples.js';
import { slotsOf } from '../support/special-queues.js';
import { tree } from '../support/tree.js';

const TRANSACTIONS = ['HALF', 'OP_HALF'].map((name) => `RMQ_SYS_TRANS_${name}_TOPIC@CID_RMQ_SYS_TRANS`);

async function reset({ store }, options) {
  const plan = await planOffsetReset(store, options);
  return { ...plan, ...(await applyRepair(plan, options)) };
}

test('--to-time finds the first message stored since, counts the replay, and keeps the rest of the file', async () => {
  const copy = open('healthy-5.5.0');
  const before = offsetsOf(copy);
  const time = queueOf(copy, 'orders', 0)[60].storeTimestamp;
  const options = { groups: ['billing'], topics: ['orders'], to: new Date(time) };
  const { cost, moves } = await reset(copy, options);
  const firsts = [0, 1, 2, 3].map((id) => queueOf(copy, 'orders', id).find((each) => each.storeTimestamp >= time));
  const slots = firsts.map(({ queueOffset }) => queueOffset);
  expect(offsetsOf(copy)).toEqual({ ...before, 'orders@billing': { ...slots } });
  expect(moves.map(({ toTime }) => toTime)).toEqual(firsts.map(({ storeTimestamp }) => storeTimestamp));
  expect(cost.duplicated).toBe(slots.reduce((sum, slot, id) => sum + before['orders@billing'][id] - slot, 0));
  expect(configText(copy, OFFSETS)).toMatch(/"counter":1,[^]*"groupTopicMap"[^]*"pullOffsetTable"/);
  expect(configText(copy, `${OFFSETS}.bak`)).toBe(configText(copy, OFFSETS));
  expect((await planOffsetReset(copy.store, options)).changesNeeded).toBe(false);
});

test('skipping unread messages needs consent, and exports their range; expired ones do not count', async () => {
  const copy = open('retention-4.9.7');
  setOffset(copy, 'orders@billing', 0, 1);
  const options = { allGroups: true, to: 'end' };
  await expect(reset(copy, options)).rejects.toMatchObject({ code: 'loss-not-accepted' });
  const { exportFile, moves } = await reset(copy, { ...options, acceptLoss: true });
  const [first, end] = [moves[0].minOffset, moves[0].maxOffset].map(Number);
  expect(first).toBeGreaterThan(1);
  expect(JSON.parse(fs.readFileSync(exportFile, 'utf8').split('\n')[0])).toEqual({
    ...{ group: 'billing', topic: 'orders', queueId: 0 },
    ...{ firstOffset: first, lastOffset: end - 1, messages: end - first },
  });
});

test("--all-groups leaves the broker's own groups", async () => {
  const copy = open('healthy-4.9.7');
  const before = offsetsOf(copy);
  await reset(copy, { allGroups: true, to: 'start' });
  const after = offsetsOf(copy);
  expect(Object.keys(after)).toEqual(Object.keys(before));
  for (const [key, queues] of Object.entries(after)) {
    if (TRANSACTIONS.includes(key)) expect(queues).toEqual(before[key]);
    else expect(new Set(Object.values(queues))).toEqual(new Set([0]));
  }
});

test('--peer takes the further offset, but never one past our end', async () => {
  const copy = open('healthy-4.9.7');
  const [before, peer] = [offsetsOf(copy)['orders@billing'], replicate(copy)];
  [10, 20, 30].forEach((offset, id) => setOffset(copy, 'orders@billing', id, offset));
  [15, 5, 9999].forEach((offset, id) => setOffset(peer, 'orders@billing', id, offset));
  setOffset(peer, 'payments@billing', 1, 7);
  const { cost } = await reset(copy, { allGroups: true, peer: peer.store });
  expect(offsetsOf(copy)).toMatchObject({
    'orders@billing': { 0: 15, 1: 20, 2: before[2], 3: before[3] },
    'payments@billing': { 1: 7 },
  });
  expect(cost).toMatchObject({ skipped: 0, duplicated: 0 });
});

test('on a wiped file, the groups that are not named get their offsets from the .bak', async () => {
  const copy = open('healthy-4.9.7');
  const before = offsetsOf(copy);
  wipeOffsets(copy);
  await reset(copy, { groups: ['billing'], topics: ['orders'], queueId: 2, to: 50n });
  expect(offsetsOf(copy)).toEqual({ ...before, 'orders@billing': { ...before['orders@billing'], 2: 50 } });
});

test('with both files lost, the groups that are not named are reported, and can be set next', async () => {
  const copy = open('healthy-4.9.7');
  loseBoth(copy, OFFSETS, 'nil');
  const { notes } = await reset(copy, { groups: ['billing'], topics: ['orders'], to: 'end' });
  expect(notes.join()).toMatch(/leaves 1 group \(auditor\) without offsets/);
  const findings = async () => (await verify(copy.store)).findings.map(({ code }) => code);
  expect(await findings()).toContain('consumer-offsets-absent');
  await reset(copy, { groups: ['auditor'], to: 'start' });
  expect(offsetsOf(copy)).toMatchObject({ 'audit-log_v2@auditor': { 0: 0 }, '%RETRY%auditor@auditor': { 0: 0 } });
  expect(await findings()).not.toContain('consumer-offsets-absent');
});

test.each(['4.5.2', '5.5.0'])('with both files lost on %s, only the open transaction is checked', async (release) => {
  const copy = open(`healthy-${release}`);
  loseBoth(copy, OFFSETS);
  loseBoth(copy, GROUPS);
  await reset(copy, { allGroups: true, to: 'start' });
  const [halves, ops] = TRANSACTIONS.map((key) => queueOf(copy, key.split('@')[0], 0));
  const stillOpen = halves.findLast(({ properties }) => properties.KEYS === 'tx-open');
  expect(TRANSACTIONS.map((key) => offsetsOf(copy)[key][0])).toEqual([stillOpen.queueOffset, ops.length]);
  expect(offsetsOf(copy)['orders@billing']).toEqual({ 0: 0, 1: 0, 2: 0, 3: 0 });
});

test('a group of which no trace is left can be given offsets on request', async () => {
  const copy = open('healthy-4.9.7');
  await reset(copy, { groups: ['untraced'], newGroup: true, topics: ['payments'], to: 'start' });
  expect(offsetsOf(copy)['payments@untraced']).toEqual({ 0: 0, 1: 0 });
});

test('a mistake gets a plain error, and changes nothing', async () => {
  const copy = open('healthy-4.9.7');
  fs.writeFileSync(inQueue(copy, 'payments', 0, 0)[0], 'short');
  const before = tree(copy.store, { withRepairs: true });
  for (const [flags, status, message] of [
    ['--group Billing --to start', 2, /no group "Billing"\. Did you mean billing\?/],
    ['--group nobody --to start', 2, /Its groups: auditor, billing\./],
    ['--group billing --topic order --to start', 2, /no topic "order"\. Did you mean orders\?/],
    ['--group billing --topic orders --queue 4 --to start', 2, /no queue 4\. Its queues are 0 to 3/],
    ['--group billing --topic orders --to-offset 125', 2, /outside queue orders\/1, which runs from 0 to/],
    ['--group billing --to-offset 1', 2, /needs --topic/],
    ['--group billing --queue 1 --to end', 2, /needs --topic/],
    ['--group billing', 2, /exactly one of/],
    ['--group billing --to end --to-time 2h', 2, /cannot be used with/],
    ['--group billing --all-groups --to end', 2, /either --group/],
    ['--to end', 2, /either --group/],
    ['--group billing --topic payments --to end', 3, /payments\/0 lacks a file.*mqstore repair/],
  ]) {
    const result = await runInProcess(['reset-offsets', copy.store, ...flags.split(' ')]);
    expect(result, flags).toMatchObject({ status, output: expect.stringMatching(message) });
  }
  expect(tree(copy.store, { withRepairs: true })).toEqual(before);
});

test('it does not take lost queues for empty ones', async () => {
  const copy = open('healthy-4.9.7');
  fs.rmSync(copy.file('consumequeue'), { recursive: true });
  await expect(reset(copy, { allGroups: true, to: 'end' })).rejects.toMatchObject({ code: 'queue-damaged' });
});

test.each([
  ['batch-5.3.3', 'billing', 'bulk'],
  ['light-5.3.3', '%LMQ%phone', '%LMQ%all'],
])('in %s, --to-time and --to end count every slot', async (name, group, topic) => {
  const copy = open(name);
  const slots = slotsOf(copy.records()).get(`${topic}/0`);
  const time = slots[Math.floor(slots.length / 3)].storeTimestamp;
  const first = slots.findIndex(({ storeTimestamp }) => storeTimestamp >= time);
  const where = { groups: [group], topics: [topic], queueId: 0 };
  await reset(copy, { ...where, to: new Date(time), acceptLoss: true });
  const { moves } = await planOffsetReset(copy.store, { ...where, to: 'end' });
  expect(moves).toMatchObject([{ from: BigInt(first), to: BigInt(slots.length), skipped: slots.length - first }]);
});

test.each([0, -1])('a batch queue that lacks its file %i is refused', async (which) => {
  const copy = open('batch-5.3.3');
  const folder = copy.file('batchconsumequeue/bulk/0');
  fs.rmSync(`${folder}/${fs.readdirSync(folder).sort().at(which)}`);
  await expect(planOffsetReset(copy.store, { allGroups: true, to: 'end' })).rejects.toMatchObject({
    code: 'queue-damaged',
  });
});

test('a light group is not placed on a topic of several queues', async () => {
  const options = { groups: ['%LMQ%phone'], topics: ['chat'], to: 'start' };
  await expect(planOffsetReset(open('light-5.3.3').store, options)).rejects.toThrow(/only on light queues/);
});

test('--to start goes back to what a tier or a compaction log still serves', async () => {
  const copy = open('tiered-compacted-5.3.3');
  const back = await planOffsetReset(copy.store, { groups: ['billing'], to: 'start' });
  expect([back.moves.map(({ to }) => to), back.cost]).toMatchObject([[0n, 0n], { duplicated: 20, skipped: 0 }]);
  const { cost, moves } = await planOffsetReset(copy.store, { groups: ['billing'], to: 'end' });
  expect(cost.skipped).toBe(moves.reduce((sum, { from, to }) => sum + Number(to - from), 0));
});

test("--to end with the offsets lost also places POP's retry topics, and its revive group", async () => {
  const copy = open('pop-5.3.3');
  const before = offsetsOf(copy);
  loseBoth(copy, OFFSETS);
  await reset(copy, { allGroups: true, to: 'end', acceptLoss: true });
  const wanted = Object.keys(before).filter((key) => /^%RETRY%popfail_|@CID_RMQ_SYS_REVIVE_GROUP$/.test(key));
  expect(wanted).toHaveLength(2);
  expect(Object.keys(offsetsOf(copy))).toEqual(expect.arrayContaining(wanted));
});

test('the check of transactions can be moved by name, at the cost that the audit counts', async () => {
  const { store } = open('healthy-5.3.3');
  const options = { groups: ['CID_RMQ_SYS_TRANS'], topics: ['RMQ_SYS_TRANS_HALF_TOPIC'] };
  expect((await planOffsetReset(store, { ...options, to: 'end' })).cost).toMatchObject({ skipped: 1, duplicated: 0 });
  expect((await planOffsetReset(store, { ...options, to: 'start' })).cost).toMatchObject({ skipped: 0, duplicated: 2 });
});
