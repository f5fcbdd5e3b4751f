import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { verify } from '../../src/index.js';
import { cursorFaults, overwrite, queueFaults, scheduleQueue } from '../support/damage/common.js';
import { cost, cursorsOf, refusal, repair, roundTrip } from '../support/repair.js';
import { faults, inLog, inQueue, open } from '../support/samples.js';
import { StoreBuilder } from '../support/store-builder.js';
import { tree } from '../support/tree.js';

const SCHEDULE = 'SCHEDULE_TOPIC_XXXX';
const queues = (copy) => tree(copy.file('consumequeue'));

async function expectRebuilt(copy, damage, options = {}) {
  const original = queues(copy);
  damage();
  expect((await verify(copy.store)).findings).toContainEqual(
    expect.objectContaining({ code: expect.stringMatching(/^(queue|segment)-/) }),
  );
  await roundTrip(copy, options, async (result) => {
    expect(queues(copy)).toEqual(original);
    expect(result.cost).toMatchObject({ skipped: 0, duplicated: 0 });
    expect(result.otherErrors).toEqual([]);
    expect(faults(await verify(copy.store))).toEqual([]);
  });
}

describe.each(Object.keys(queueFaults))("a schedule queue that was %s becomes the broker's again", (fault) => {
  test.each([
    ['stalled-4.5.2', 4],
    ['promoted-slave-4.5.2', 1],
    ['healthy-4.9.7', 1],
    ['healthy-5.5.0', 18],
    ['late-slave-4.9.7/slave', 1],
    ['killed-4.9.7', 1],
  ])('%s, level %i', async (name, level) => {
    const copy = open(name);
    await expectRebuilt(copy, () => queueFaults[fault](copy, level));
  });
});

test('all schedule queues at once, with the cursors unreadable too', async () => {
  const copy = open('stalled-4.5.2');
  await expectRebuilt(copy, () => {
    fs.rmSync(copy.file('consumequeue', SCHEDULE), { recursive: true });
    cursorFaults['filled with NULs'](copy);
  });
});

test('the usual manual fix with the .bak left behind can still be repaired', async () => {
  const copy = open('stalled-4.5.2');
  for (const part of [`consumequeue/${SCHEDULE}`, 'config/delayOffset.json'])
    fs.rmSync(copy.file(part), { recursive: true });
  expect([(await repair(copy)).cost, cursorsOf(copy)]).toEqual([cost(113), { 1: 5, 3: 40, 4: 60 }]);
});

test.each([
  [
    'a stray file and folder',
    (dir) => fs.mkdirSync(path.join(dir, 'old')) ?? fs.writeFileSync(path.join(dir, 'old/.swp'), 'x'),
  ],
  ['a first file missing', (dir) => fs.rmSync(path.join(dir, '0'.repeat(20)))],
  ['an empty file at the end', (dir) => fs.writeFileSync(path.join(dir, '4000'.padStart(20, '0')), '')],
  [
    'noise past the last unit',
    (dir) => overwrite(path.join(dir, '2000'.padStart(20, '0')), 600, Buffer.alloc(900, 0x31)),
  ],
  ['a due time of noise', (dir) => overwrite(path.join(dir, '0'.repeat(20)), 33, [0x55])],
  ['a file in place of its folder', (dir) => fs.rmSync(dir, { recursive: true }) ?? fs.writeFileSync(dir, 'oops')],
])('a queue with %s', async (_, damage) => {
  const copy = open('healthy-4.9.7');
  await expectRebuilt(copy, () => damage(scheduleQueue(copy, 1)));
});

test('sound queues and files are not touched, and a rebuilt file is sparse', async () => {
  const copy = open('stalled-4.5.2');
  const stat = (level) => fs.statSync(path.join(scheduleQueue(copy, level), '0'.repeat(20)));
  const { ino, mtimeMs } = stat(3);
  queueFaults.deleted(copy, 4);
  await repair(copy);
  expect(stat(3)).toMatchObject({ ino, mtimeMs });
  expect(stat(4).blocks * 512).toBeLessThan(stat(4).size / 10);
});

describe('expired records', () => {
  test('keep their units where those survive', async () => {
    const copy = open('retention-4.9.7');
    await expectRebuilt(copy, () => overwrite(...inQueue(copy, SCHEDULE, 0, 260), Buffer.alloc(100)));
  });

  test('become filler where they do not, and the slots hold', async () => {
    const copy = open('retention-4.9.7');
    const [file, position] = inQueue(copy, SCHEDULE, 0, 250);
    const original = fs.readFileSync(file);
    queueFaults.deleted(copy, 1);
    await repair(copy);
    const filler = Buffer.from('00000000000000007fffffff0000000000000000', 'hex');
    expect(fs.readFileSync(file)).toEqual(original.fill(filler, 0, position));
    expect((await verify(copy.store)).delayLevels[0]).toMatchObject({ cursor: 340n, minOffset: 250n, maxOffset: 340n });
  });
});

describe('custom delay levels', () => {
  test("come from the queue's other units", async () => {
    const copy = open('retention-4.9.7');
    await expectRebuilt(copy, () => queueFaults['cut short'](copy, 3));
  });

  test('or from the conf', async () => {
    const copy = open('retention-4.9.7');
    await expectRebuilt(copy, () => queueFaults.deleted(copy, 3), { conf: copy.conf });
  });

  test('or from how long deliveries took', async () => {
    const builder = new StoreBuilder();
    const parked = builder.parkMany(5, 2, { delay: 90_000 });
    builder.time += 90_020;
    builder.deliver(...parked.slice(0, 3));
    const copy = builder.write({ cursors: { 2: 3 } });
    await expectRebuilt(copy, () => queueFaults.deleted(copy, 2));
  });

  test('are not guessed where the default would have been delivered by now', async () => {
    const copy = open('retention-4.9.7');
    queueFaults.deleted(copy, 3);
    expect(await refusal(copy)).toMatchObject({ code: 'delay-unknown', message: expect.stringContaining('`conf`') });
  });

  test('nor where another level shows that the table is not the default', async () => {
    const builder = new StoreBuilder();
    builder.park(1, { delay: 3000 });
    builder.park(17, { delay: 86_400_000 });
    builder.put('orders');
    const copy = builder.write({ cursors: { 17: 5 } });
    queueFaults.deleted(copy, 17);
    expect((await refusal(copy)).code).toBe('delay-unknown');
  });
});

test('a rebuild keeps to the newest life', async () => {
  const copy = open('hand-fixed-4.5.2');
  const original = queues(copy);
  queueFaults.deleted(copy, 3);
  expect(await repair(copy)).toMatchObject({ cost: cost(0), skippedEarlier: 113 });
  expect(queues(copy)).toEqual(original);
});

test('if the queue holds an earlier life, what that would deliver counts as a loss', async () => {
  const old = new StoreBuilder();
  old.parkMany(6, 1);
  const first = old.write();
  old.cutQueue(SCHEDULE, 0);
  old.parkMany(2, 1);
  const store = old.write({ cursors: { 1: 2 } });
  fs.cpSync(scheduleQueue(first, 1), scheduleQueue(store, 1), { recursive: true });
  expect((await refusal(store)).message).toContain('4 undelivered messages');
});

test('ext addresses that survive are kept, and lost ones become due times', async () => {
  const copy = open('ext-ipv6-4.9.7');
  const [file] = inQueue(copy, SCHEDULE, 1, 0);
  const original = fs.readFileSync(file);
  overwrite(file, 200, Buffer.alloc(20));
  await repair(copy);
  const { storeTimestamp } = copy
    .records()
    .find((r) => r.topic === SCHEDULE && r.queueId === 1 && r.queueOffset === 10);
  original.writeBigInt64BE(BigInt(storeTimestamp + 5000), 212);
  expect(fs.readFileSync(file)).toEqual(original);
});

test('after a crash, a last unit that recovery will add is left to it', async () => {
  const builder = new StoreBuilder();
  builder.put('orders');
  builder.parkMany(3, 1);
  builder.cutQueue(SCHEDULE, 0, 2);
  const copy = builder.write();
  fs.writeFileSync(copy.file('abort'), '');
  expect((await repair(copy)).changesNeeded).toBe(false);
});

test('old units that a cut left, and that the queue has grown up to, are removed', async () => {
  const builder = new StoreBuilder();
  builder.deliver(...builder.parkMany(8, 1));
  const uncut = fs.readFileSync(inQueue(builder.write(), SCHEDULE, 0, 0)[0]);
  builder.cutQueue(SCHEDULE, 0, 4);
  builder.deliver(builder.park(1));
  const copy = builder.write({ cursors: { 1: 5 } });
  await expectRebuilt(copy, () => overwrite(...inQueue(copy, SCHEDULE, 0, 5), uncut.subarray(100)));
});

test('files that were cut to one size do not outvote the conf', async () => {
  const copy = open('clamped-4.9.7');
  for (const queueId of [0, 1]) fs.truncateSync(inQueue(copy, 'orders', queueId, 0)[0], 1000);
  expect(await repair(copy, { conf: copy.conf })).toMatchObject({
    changesNeeded: false,
    otherErrors: [{ topic: 'orders' }, { topic: 'orders' }],
  });
});

test("an impossible store time is not held against the record's unit", async () => {
  const builder = new StoreBuilder();
  const { offset } = builder.parkMany(3, 1)[1];
  const copy = builder.write();
  overwrite(...inLog(copy, offset + 56), [2]);
  expect((await repair(copy)).changesNeeded).toBe(false);
});
