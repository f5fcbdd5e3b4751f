import { hash } from 'node:crypto';
import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { planDelayRepair, verify } from '../../src/index.js';
import { cursorFaults, setCursors } from '../support/damage/common.js';
import { cost, cursorsOf, refusal, repair, roundTrip } from '../support/repair.js';
import { faults, open, PLAIN_HEALTHY } from '../support/samples.js';
import { StoreBuilder } from '../support/store-builder.js';
import { tree } from '../support/tree.js';

const STALLED = { 1: 5, 3: 40, 4: 60 };

test.each([
  ['stalled-4.5.2', STALLED, cost(113)],
  ['promoted-slave-4.5.2', { 1: 0 }, cost(12)],
  ['killed-4.9.7', { 1: 57 }, cost(0)],
])('%s gets the cursors that its log shows', async (name, cursors, expected) => {
  const copy = open(name);
  await roundTrip(copy, {}, async (result) => {
    expect([cursorsOf(copy), result.cost]).toEqual([cursors, expected]);
    expect(faults(await verify(copy.store))).toEqual([]);
  });
});

test('a plan lists steps and releases, and writes nothing', async () => {
  const copy = open('stalled-4.5.2');
  const before = tree(copy.store, { withRepairs: true });
  const times = copy
    .records()
    .filter(({ properties }) => properties.KEYS.includes('stuck'))
    .map(({ storeTimestamp }) => storeTimestamp);
  expect(await planDelayRepair(copy.store)).toMatchObject({
    changesNeeded: true,
    provisional: false,
    steps: [
      { kind: 'set-cursor', level: 3, from: 25477423n, to: 40n },
      { kind: 'set-cursor', level: 4, to: 60n },
      { kind: 'write-config' },
    ],
    releases: [{ topic: 'orders', messages: 113, oldest: times[0], newest: times.at(-1) }],
  });
  expect(tree(copy.store, { withRepairs: true })).toEqual(before);
});

test.each([
  ...PLAIN_HEALTHY.map((name) => [name, 0]),
  ['clamped-4.9.7', 15],
  ['hand-fixed-4.5.2', 113],
  ['blocked-4.9.7', 0],
])('%s is left as it is', async (name, skippedEarlier) => {
  const copy = open(name);
  const before = tree(copy.store, { withRepairs: true });
  for (const conf of [undefined, copy.conf]) {
    expect(await repair(copy, { ...copy.options, conf })).toMatchObject({
      changesNeeded: false,
      applied: false,
      cost: cost(0),
      skippedEarlier,
    });
  }
  expect(tree(copy.store, { withRepairs: true })).toEqual(before);
});

describe.each(Object.keys(cursorFaults))('with the cursor files %s', (fault) => {
  test.each([
    ['stalled-4.5.2', STALLED],
    ['healthy-4.5.2', { 1: 139, 2: 31 }],
    ['healthy-5.5.0', { 1: 136, 2: 31 }],
    ['retention-4.9.7', { 1: 340 }],
    ['clamped-4.9.7', { 3: 39 }],
    ['hand-fixed-4.5.2', { 3: 3 }],
  ])('%s gets them back', async (name, cursors) => {
    const copy = open(name);
    cursorFaults[fault](copy);
    await roundTrip(copy, { conf: copy.conf }, async (result) => {
      expect(cursorsOf(copy)).toMatchObject(cursors);
      expect(result.cost).toMatchObject({ skipped: 0, duplicated: 0 });
      expect((await verify(copy.store)).ok).toBe(true);
    });
  });
});

test.each(['healthy-4.5.2', 'healthy-5.3.3', 'healthy-5.5.0'])(
  "a bad cursor in %s gives back the broker's own file",
  async (name) => {
    const copy = open(name);
    const file = copy.file('config/delayOffset.json');
    const original = fs.readFileSync(file, 'utf8');
    fs.writeFileSync(file, original.replace('2:31', '2:999'));
    await repair(copy);
    expect(fs.readFileSync(file, 'utf8')).toBe(original);
  },
);

test('a good .bak is the starting point for a bad file, and a bad .bak is replaced', async () => {
  for (const end of ['', '.bak']) {
    const copy = open('healthy-5.3.3');
    const before = tree(copy.store);
    fs.writeFileSync(copy.file(`config/delayOffset.json${end}`), '<nil>');
    await repair(copy);
    expect(tree(copy.store)).toEqual(before);
  }
});

test('a cursor that is behind stops at the first undelivered message', async () => {
  const copy = open('clamped-4.9.7');
  setCursors(copy, { 3: 10 });
  await roundTrip(copy, {}, (result) => expect([cursorsOf(copy), result.cost]).toEqual([{ 3: 20 }, cost(0, 0, 4)]));
});

test.each([-1, 100])('the cursor %i, below the queue, goes after the last delivery', async (cursor) => {
  const copy = open('retention-4.9.7');
  setCursors(copy, { 1: cursor });
  await roundTrip(copy, {}, () => expect(cursorsOf(copy)).toEqual({ 1: 340 }));
});

test('a cursor with neither queue nor records goes to 0', async () => {
  const copy = open('clamped-4.9.7');
  setCursors(copy, { 3: 39, 9: 500 });
  await roundTrip(copy, {}, () => expect(cursorsOf(copy)).toEqual({ 3: 39, 9: 0 }));
});

test('a level that stalled for hours is not called blocked until a broker has had its chance', async () => {
  const builder = new StoreBuilder();
  builder.parkMany(3, 1);
  builder.time += 7_200_000;
  builder.put('orders');
  const copy = builder.write({ cursors: { 1: 900 } });
  await repair(copy);
  expect(faults(await verify(copy.store))).toEqual([]);
  fs.writeFileSync(copy.file('checkpoint'), 'a broker has run');
  expect(faults(await verify(copy.store))).toEqual(['warning delay-level-blocked']);
});

test.each([
  ['was killed in its first second', { lock: -500, cursors: -7_000_000 }, []],
  ['was stopped in its first second', { lock: -500, cursors: 300 }, []],
  ['went on for a minute after its last record', { lock: -500, cursors: 60_000 }, ['warning delay-level-blocked']],
  ['ran for a minute, and was killed', { lock: -60_000, cursors: -7_000_000 }, ['warning delay-level-blocked']],
  ['is not known, since the files were copied', { lock: 900_000, cursors: 900_000 }, ['warning delay-level-blocked']],
])('an overdue level, and a broker that %s', async (_, times, expected) => {
  const builder = new StoreBuilder();
  builder.parkMany(3, 1);
  builder.time += 7_200_000;
  builder.put('orders');
  const copy = builder.write({ cursors: { 1: 0 } });
  fs.writeFileSync(copy.file('lock'), 'lock');
  const touch = (file, ms) => fs.utimesSync(copy.file(file), 0, new Date(builder.time + ms));
  touch('lock', times.lock);
  touch('config/delayOffset.json', times.cursors);
  expect(faults(await verify(copy.store))).toEqual(expected);
});

describe('by hand', () => {
  const exported = ({ exportFile }) =>
    fs
      .readFileSync(exportFile, 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));

  test('one level leaves the others alone, and reports them', async () => {
    const copy = open('stalled-4.5.2');
    const result = await repair(copy, { level: 3 });
    expect([cursorsOf(copy), result.cost]).toEqual([{ 1: 5, 3: 40, 4: 33284118 }, cost(30)]);
    expect(result.otherErrors).toMatchObject([{ code: 'delay-offset-beyond-queue', level: 4 }]);
  });

  test.each([
    ['start', 0, cost(30, 0, 40)],
    [45n, 45, cost(25, 5)],
    ['end', 70, cost(0, 30)],
  ])('set to %s', async (set, cursor, expected) => {
    const copy = open('stalled-4.5.2');
    await roundTrip(copy, { level: 3, set, acceptLoss: true }, (result) =>
      expect([cursorsOf(copy)[3], result.cost]).toEqual([cursor, expected]),
    );
  });

  test('a loss needs consent, and is exported whole', async () => {
    const copy = open('blocked-4.9.7');
    expect((await refusal(copy, () => repair(copy, { level: 3, set: 6n }))).code).toBe('loss-not-accepted');
    const result = await repair(copy, { level: 3, set: 6n, acceptLoss: true });
    const lines = exported(result).map(({ body, ...fields }) => ({
      ...fields,
      bodySha256: hash('sha256', body),
      fieldsCRC: undefined,
    }));
    expect([result.cost, lines]).toEqual([
      cost(7, 1),
      copy.records().filter(({ properties }) => properties.KEYS === 'oversized'),
    ]);
  });

  test('stale messages are left out, but not those that are not due yet', async () => {
    const builder = new StoreBuilder();
    builder.time = Date.now() - 3_600_000;
    const stale = builder.parkMany(3, 1);
    builder.park(18, { delay: 7_200_000 });
    builder.time += 3_000_000;
    builder.parkMany(2, 1);
    const copy = builder.write({ cursors: { 1: 99, 18: 0 } });
    const result = await repair(copy, { skipOlderThan: new Date(Date.now() - 1_800_000), acceptLoss: true });
    expect([cursorsOf(copy), result.cost]).toEqual([{ 1: 3, 18: 0 }, cost(2, 3)]);
    expect(exported(result).map(({ body }) => body)).toEqual(stale.map(({ body }) => body));
  });

  test.each([
    [{ set: 'end' }],
    [{ level: 3, set: 71n }],
    [{ level: 0 }],
    [{ level: 7 }],
    [{ skipOlderThan: new Date(NaN) }],
    [{ brokerVersion: 'new' }],
    [{ level: 3, set: null }],
    [{ level: 3, set: 45.5 }],
    [{ skipOlderThan: '2h' }],
    [{ logDirs: 'disk2' }],
    [{ jobs: 0 }],
    [{ maxRate: 50 }],
  ])('%o is a bad option', async (options) => {
    await expect(planDelayRepair(open('stalled-4.5.2').store, options)).rejects.toMatchObject({ code: 'bad-option' });
  });
});
