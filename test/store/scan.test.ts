import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { verify as verifyInline } from '../../src/index.js';
import { knownQueuesOf } from '../../src/store/scan/known-queues.js';
import { RunJoiner } from '../../src/store/scan/run-joiner.js';
import { KeptThreads } from '../../src/store/scan/scanners.js';
import { openAhead } from '../../src/store/read-ahead.js';
import { effort } from '../support/effort.js';
import { ClaimsByQueue, runsOf } from '../../src/survey/queues/claims.js';
import { readLayout } from '../../src/store/layout.js';
import { scanLog, scanQueues } from '../../src/store/scan/scan-log.js';
import { queuesSetup } from '../../src/store/scan/unit-source.js';
import { QueueReader } from '../../src/store/queues/queue-reader.js';
import { StoredQueue } from '../../src/store/queues/stored-queue.js';
import { overwrite } from '../support/damage/common.js';
import { bound, unit, writeKeys } from '../support/queue-database.js';
import { faults, inLog, inQueue, open } from '../support/samples.js';
import { encodeRecord, StoreBuilder } from '../support/store-builder.js';

/** All that a scan learns, with the log cut into ranges of the given size. With `bySums` it reads the queues first. */
async function scan(store, rangeSize, bySums = false) {
  const layout = readLayout(store, {});
  const known = bySums ? knownQueuesOf(layout) : undefined;
  const sums = known && (await scanQueues(layout, known, { threads: new KeptThreads() }, { from: 0, rangeSize }));
  const joiner = new RunJoiner(known?.topics.length ?? 0);
  const { log, logFileSize } = layout;
  const setup = { logFileSize, dispatchedEnd: 0, queues: queuesSetup(layout), known };
  const claims = new ClaimsByQueue();
  let events = 0;
  const onRange = (summary) => {
    for (const run of runsOf(joiner.take(summary))) claims.add(run);
    events += summary.delayEvents.length;
  };
  const { records, damages, end, tail } = await scanLog(log.segments, setup, { sums }, onRange, rangeSize);
  for (const run of runsOf(joiner.rest())) claims.add(run);
  return { records, damages, end, tail, events, claims: Object.fromEntries(claims) };
}

test('wherever the ranges are cut, and whatever the damage, a scan learns the same', async () => {
  const copy = open('healthy-4.5.2');
  const damage = fc.record({
    at: fc.nat(273_000),
    length: fc.integer({ min: 1, max: 3000 }),
    byte: fc.constantFrom(0, 0xda, 0xff),
  });
  const property = fc.asyncProperty(
    fc.noBias(fc.array(damage, { maxLength: 4 })),
    fc.noBias(fc.integer({ min: 900, max: 30_000 })),
    async (damages, rangeSize) => {
      const originals = damages.map(({ at }) => inLog(copy, at)[0]).map((file) => [file, fs.readFileSync(file)]);
      for (const { at, length, byte } of damages)
        overwrite(...inLog(copy, at), Buffer.alloc(Math.min(length, 65536 - (at % 65536)), byte));
      expect(await scan(copy.store, rangeSize)).toEqual(await scan(copy.store, 65536));
      for (const [file, bytes] of originals) fs.writeFileSync(file, bytes);
    },
  );
  await fc.assert(property, { seed: 8, numRuns: 25, endOnFailure: true });
});

test.each(['healthy-5.3.3', 'became-dledger-4.9.7', 'light-4.9.7', 'retention-4.9.7', 'recreated-4.9.7'])(
  'whatever is wrong with the units of %s, a scan by sums learns the same as one that fetches them all',
  async (name) => {
    const copy = open(name);
    const files = [...readLayout(copy.store, {}).queues.values()].flatMap(({ segments }) =>
      segments.map(({ path }) => path),
    );
    const flips = fc.array(fc.record({ file: fc.constantFrom(...files), at: fc.nat(600), bit: fc.nat(7) }), {
      maxLength: 3,
    });
    const flip = ({ file, at, bit }) => overwrite(file, at, [fs.readFileSync(file)[at] ^ (1 << bit)]);
    const property = fc.asyncProperty(fc.noBias(flips), fc.integer({ min: 5000, max: 70_000 }), async (some, size) => {
      some.forEach(flip);
      expect(await scan(copy.store, size, true)).toEqual(await scan(copy.store, size));
      some.forEach(flip);
    });
    await fc.assert(property, { seed: 17, numRuns: effort(6, 100), endOnFailure: true });
  },
);

test.each(['healthy-4.9.7', 'dledger-4.9.7', 'retention-4.9.7'])(
  'verify opens each queue file of %s once',
  async (name) => {
    const { store } = open(name);
    const spy = vi.spyOn(fs, 'openSync');
    await verifyInline(store);
    const opened = spy.mock.calls.map(([file]) => String(file)).filter((file) => file.includes('consumequeue/orders/'));
    expect([opened.length > 4, opened.length]).toEqual([true, new Set(opened).size]);
  },
);

test.each(['rocksdb-5.3.3', 'rocksdb-killed-5.5.0'])(
  'whichever keys of %s are changed, the pass over the database learns the same as seeking does',
  async (name) => {
    const copy = open(name);
    const records = copy.records();
    const change = fc.record({
      of: fc.constantFrom(...records),
      shift: fc.integer({ min: -3, max: 3 }),
      to: fc.constantFrom('itself', 'nothing', 'expired', 'the last'),
    });
    const writeOf = ({ of: record, shift, to }) => {
      const { topic, queueId } = record;
      const queueOffset = Math.max(0, record.queueOffset + shift);
      if (to === 'the last') return bound('max', topic, queueId, { ...record, queueOffset });
      return unit(topic, queueId, queueOffset, { itself: record, expired: { ...record, commitLogOffset: 1 } }[to]);
    };
    const endsOf = ({ queues }) =>
      [...queues.values()].map((files) => {
        const reader = new QueueReader(files, 0);
        const { first, end } = files.stored;
        return [first, reader.read(end - 1), reader.physicalOffset, reader.size, reader.read(end)];
      });
    const property = fc.asyncProperty(fc.noBias(fc.array(change, { maxLength: 20 })), async (changes) => {
      writeKeys(copy, ...changes.map(writeOf));
      expect(await scan(copy.store, 20_000, true)).toEqual(await scan(copy.store, 20_000));
      const layout = readLayout(copy.store, {});
      await scanQueues(layout, knownQueuesOf(layout), { threads: new KeptThreads() }, { from: 0 });
      expect(endsOf(layout)).toEqual(endsOf(readLayout(copy.store, {})));
      for (const { stored } of layout.queues.values()) {
        const [inBulk, singly] = [Buffer.alloc(20 * stored.end), Buffer.alloc(20 * stored.end)];
        stored.read(0, inBulk);
        for (let at = 0; at < stored.end; at++) stored.read(at, singly.subarray(20 * at, 20 * at + 20));
        expect(inBulk.toString('hex')).toBe(singly.toString('hex'));
      }
    });
    await fc.assert(property, { seed: 17, numRuns: effort(4, 100), endOnFailure: true });
  },
);

test('verify need not seek in an ordinary queue of a healthy database', async () => {
  const spy = vi.spyOn(StoredQueue.prototype, 'visit');
  await verifyInline(open('rocksdb-5.3.3').store);
  const topics = new Set(spy.mock.contexts.map(({ bounds }) => bounds.topic));
  expect([topics.has('SCHEDULE_TOPIC_XXXX'), topics.has('orders')]).toEqual([true, false]);
});

test('of many files that are opened ahead, each gets its own descriptor, and none stays open', () => {
  const dir = open('healthy-4.9.7').store;
  const files = Array.from({ length: 100 }, (_, i) => ({ path: `${dir}/file-${i}`, length: 10 }));
  files.forEach(({ path }, i) => i % 7 === 3 || fs.writeFileSync(path, path));
  const [opens, closes] = [vi.spyOn(fs, 'openSync'), vi.spyOn(fs, 'closeSync')];
  for (const spy of [opens, closes]) spy.mockClear();
  const held = () => opens.mock.results.filter(({ type }) => type === 'return').length - closes.mock.calls.length;
  const bytes = Buffer.alloc(1000);
  const announced = [];
  for (const [file, fd] of openAhead(files, 4, (wanted) => announced.push(...wanted.map((each) => each.fd)))) {
    if (fd) expect(announced.shift()).toBe(fd);
    const i = files.indexOf(file);
    expect(fd && bytes.toString('utf8', 0, fs.readSync(fd, bytes))).toBe(i % 7 === 3 ? undefined : file.path);
    expect(held()).toBeLessThanOrEqual(8);
    if (i === 80) break;
  }
  expect([closes.mock.calls.length > 60, held()]).toEqual([true, 0]);
});

test('a range that begins at a record forged inside a body is read again', async () => {
  const builder = new StoreBuilder();
  const forged = encodeRecord({ topic: 'forged', offset: 1088 });
  builder.put('orders', { body: Buffer.concat([Buffer.alloc(1000), forged, Buffer.alloc(50)]) });
  builder.put('orders');
  const { records, damages, claims } = await scan(builder.write().store, 1024);
  expect([records, damages, Object.keys(claims)]).toEqual([2, [], ['orders/0']]);
});

// Only the built package has the worker's file.
describe('on threads', async () => {
  const { verify } = await import('../../dist/index.js');

  function largeStore() {
    const builder = new StoreBuilder(4 << 20);
    const parked = [];
    for (let i = 0; i < 60; i++) {
      builder.put('orders', { queueId: i % 3, body: Buffer.alloc(300_000 + i, i) });
      parked.push(builder.park(1));
      if (i >= 25) builder.deliver(parked[i - 25]);
    }
    return builder.write({ cursors: { 1: 999 } });
  }

  test('the report is the same for any number of jobs', async () => {
    const copy = largeStore();
    overwrite(copy.file('commitlog', String(4 << 20).padStart(20, '0')), 500_000, 'damage');
    const reports = await Promise.all([1, 2, 7].map((jobs) => verify(copy.store, { jobs })));
    expect([faults(reports[0]), reports[0].delayLevels]).toMatchObject([
      ['error commitlog-damaged', 'error delay-offset-beyond-queue'],
      [{ delivered: 35, stuck: 25 }],
    ]);
    expect(reports.slice(1)).toEqual([reports[0], reports[0]]);
  });

  test('among hundreds of queues, the one wrong unit is found', async () => {
    const builder = new StoreBuilder(4 << 20);
    for (let i = 0; i < 900; i++) builder.put('orders', { queueId: i % 300, body: Buffer.alloc(20_000, i) });
    const copy = builder.write();
    overwrite(...inQueue(copy, 'orders', 222, 1), [0x40]);
    const { checked, findings } = await verify(copy.store, { jobs: 1 });
    expect([checked.queues, findings.filter(({ severity }) => severity === 'error')]).toMatchObject([
      300,
      [{ code: 'queue-units-wrong', queueId: 222, queueOffset: 1n }],
    ]);
  });

  test.each([false, true])('threads list hundreds of topics as one does, with abort: %s', async (isAborted) => {
    const builder = new StoreBuilder(4 << 20);
    for (let i = 0; i < 600; i++) builder.put(`topic-${i % 300}`, { body: Buffer.alloc(30_000, i) });
    const copy = builder.write();
    if (isAborted) fs.writeFileSync(copy.file('abort'), '');
    fs.writeFileSync(copy.file('consumequeue/topic-128/0/notes.txt'), 'stray');
    fs.truncateSync(inQueue(copy, 'topic-99', 0, 0)[0], 40);
    const [alone, together] = [await verify(copy.store, { jobs: 1 }), await verify(copy.store, { jobs: 3 })];
    expect([alone.checked.queues, ...faults(alone)]).toEqual(
      expect.arrayContaining([300, 'error segment-stray-file', 'error segment-wrong-size']),
    );
    expect(together).toEqual(alone);
  });

  test('no thread loads an addon: Node aborts if one is ended meanwhile', () => {
    const builder = new StoreBuilder(4 << 20);
    for (let i = 0; i < 300; i++) builder.put('orders', { queueId: i, body: Buffer.alloc(60_000, i) });
    const { store } = builder.write();
    const script = `
      const threads = require('node:worker_threads');
      const watch = "process.dlopen = () => require('node:fs').writeSync(1, 'loaded '); require(";
      threads.Worker = class extends threads.Worker {
        constructor(file, options) {
          super(watch + JSON.stringify(file) + ')', { ...options, eval: true });
          console.log('thread');
        }
      };
      require('./dist/index.cjs').verify(process.argv[1], { jobs: 1 }).then(({ checked }) => console.log(checked.queues));`;
    expect(execFileSync(process.execPath, ['-e', script, store], { encoding: 'utf8' })).toBe('thread\n300\n');
  });

  test('a signal stops a thread that is waiting for its rate', async () => {
    const controller = new AbortController();
    const onProgress = ({ bytesDone }) => bytesDone > 0 && controller.abort();
    // At this rate the scan would outlast the test.
    const scanning = verify(largeStore().store, { maxRate: 64 << 10, signal: controller.signal, onProgress });
    await expect(scanning).rejects.toMatchObject({ name: 'AbortError' });
  });

  test("a thread's I/O error keeps its cause and its file", async () => {
    const copy = largeStore();
    const last = copy.file('commitlog', String(16 << 20).padStart(20, '0'));
    const scanning = verify(copy.store, { jobs: 1 });
    fs.rmSync(last);
    fs.mkdirSync(last);
    await expect(scanning).rejects.toMatchObject({ code: 'io-error', message: expect.stringContaining(last) });
  });
});
