// The log of a real sample is written anew, piece by piece, under a reader.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { openStore } from '../../src/index.js';
import { randomOf } from '../campaign/faults.js';
import { BIN } from '../support/cli.js';
import { overwrite } from '../support/damage/common.js';
import { collect, open } from '../support/samples.js';

const SIZE = 65536;
const QUICKLY = { interval: 10, timeout: 20_000 };

/** Takes the log back to its record `kept`. `put` writes a range of it again. */
async function rewound(name, kept, folder = 'commitlog') {
  const copy = open(name);
  const all = await collect((await openStore(copy.store)).messages());
  const names = fs.readdirSync(copy.file(folder));
  const log = Buffer.concat(names.map((each) => fs.readFileSync(copy.file(folder, each))));
  const fileAt = (offset) => copy.file(folder, names[Math.floor(offset / SIZE)]);
  function put(from, until, source = log) {
    for (let end; from < until; from = end) {
      end = Math.min(until, from - (from % SIZE) + SIZE);
      if (!fs.existsSync(fileAt(from))) fs.writeFileSync(fileAt(from), Buffer.alloc(SIZE));
      overwrite(fileAt(from), from % SIZE, source.subarray(from, end));
    }
  }
  const endOf = (i) => Number(all.at(i).physicalOffset) + all.at(i).totalSize;
  for (const each of names) fs.rmSync(copy.file(folder, each));
  fs.rmSync(copy.file('consumequeue'), { recursive: true });
  put(0, endOf(kept));
  return { copy, all, log, put, endOf, fileAt, store: await openStore(copy.store) };
}

function follow(store, options) {
  const seen = { records: [], damage: [] };
  seen.ended = (async () => {
    for await (const record of store.messages({ follow: true, onDamage: (each) => seen.damage.push(each), ...options }))
      seen.records.push(record);
  })().catch((error) => error);
  seen.until = (count) => expect.poll(() => seen.records.length, QUICKLY).toBe(count);
  onTestFinished(() => store.close());
  return seen;
}

test.each([
  ['healthy-4.9.7', 'commitlog'],
  ['dledger-4.9.7', 'dledger-n0/data'],
])('each record of %s comes once and whole, across files, a stop and a resumption', async (name, folder) => {
  const { all, put, endOf, store } = await rewound(name, 20, folder);
  const first = follow(store, { limit: 300 });
  const random = randomOf(1);
  for (let at = endOf(20), end; at < endOf(-1); at = end) {
    put(at, (end = Math.min(endOf(-1), at + 1 + random.below(9000))));
    await setTimeout(random.below(15));
  }
  expect(await first.ended).toBeUndefined();
  const second = follow(store, { from: first.records.at(-1).physicalOffset + 1n });
  await second.until(all.length - 300);
  expect([[...first.records, ...second.records], first.damage, second.damage]).toEqual([all, [], []]);
  await store.close();
  expect(await second.ended).toMatchObject({ code: 'store-closed' });
});

test('a record with its body and half of its properties waits for the rest', async () => {
  const { all, put, endOf, store } = await rewound('healthy-4.9.7', 3);
  put(endOf(3), endOf(4) - 20);
  put(endOf(4) - 5, endOf(4));
  const seen = follow(store);
  await seen.until(4);
  await setTimeout(700);
  put(endOf(3), endOf(4));
  await seen.until(5);
  expect(seen.records).toEqual(all.slice(0, 5));
});

test('damage and retention are told, and a cut ends the loop', async () => {
  const { all, log, put, endOf, fileAt, store } = await rewound('healthy-4.9.7', 9);
  const zeros = Buffer.alloc(log.length);
  put(endOf(4), endOf(5), zeros);
  const seen = follow(store);
  await seen.until(9);
  const kept = all.filter(({ physicalOffset }) => physicalOffset >= 2 * SIZE);
  put(2 * SIZE, endOf(-1));
  fs.rmSync(fileAt(0));
  await seen.until(9 + kept.length);
  expect(seen.damage).toMatchObject([
    { physicalOffset: BigInt(endOf(4)), length: all[5].totalSize },
    { physicalOffset: BigInt(endOf(9)), length: 2 * SIZE - endOf(9) },
  ]);
  put(endOf(-2), endOf(-1), zeros);
  expect(await seen.ended).toMatchObject({ code: 'store-changed' });
});

test('a position past the end of the log is refused', async () => {
  const { endOf, store } = await rewound('healthy-4.9.7', 9);
  expect(await follow(store, { from: BigInt(endOf(12)) }).ended).toMatchObject({ code: 'offset-out-of-range' });
});

test('a handle agrees with itself as the log grows', async () => {
  const { all, put, endOf, store } = await rewound('healthy-4.9.7', 3);
  for (const i of [4, 5, all.length - 1]) {
    expect((await store.checkPhysicalOffset(all[i].physicalOffset)).status).toMatch(/^beyond/);
    put(0, endOf(i));
    expect(await store.checkPhysicalOffset(all[i].physicalOffset)).toMatchObject({
      status: 'in-range',
      max: BigInt(endOf(i)),
    });
    expect(await store.readRecord(all[i].physicalOffset)).toEqual(all[i]);
  }
});

test('dump --follow prints what passes its filters, as it comes', async () => {
  const { copy, all, put, endOf } = await rewound('healthy-4.9.7', 0);
  const wanted = all.filter(({ topic, queueId }) => topic === 'orders' && queueId === all[0].queueId).slice(0, 40);
  const filters = ['--topic', 'orders', '--queue', `${all[0].queueId}`, '--limit', '40'];
  const child = spawn(process.execPath, [BIN, 'dump', copy.store, '--follow', '--json', ...filters]);
  let output = '';
  child.stdout.on('data', (text) => (output += text));
  await once(child.stdout, 'data');
  put(0, endOf(-1));
  expect(await once(child, 'close')).toEqual([0, null]);
  expect(
    output
      .trim()
      .split('\n')
      .map((line) => BigInt(JSON.parse(line).commitLogOffset)),
  ).toEqual(wanted.map(({ physicalOffset }) => physicalOffset));
});
