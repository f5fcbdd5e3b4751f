import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { recordToJson } from '../../src/formats/commit-log/record-json.js';
import { toExactJson } from '../../src/formats/exact-json.js';
import { FormatError, openStore } from '../../src/index.js';
import { overwrite } from '../support/damage/common.js';
import { collect, inLog, inQueue, open, PLAIN_HEALTHY, TROUBLED } from '../support/samples.js';
import { encodeRecord, StoreBuilder } from '../support/store-builder.js';

const offsets = (records) => records.map(({ physicalOffset }) => Number(physicalOffset));

describe('messages', () => {
  test.each([...PLAIN_HEALTHY, ...TROUBLED, 'rocksdb-5.3.3'])('of %s read as the broker reads them', async (name) => {
    const copy = open(name);
    const expected = copy.records();
    const store = await openStore(copy.store, copy.options);
    // They are compared after the loop, which shows that each stays valid.
    const records = await collect(store.messages());
    const lines = records.map((record, i) => {
      const { body, bodyBase64, ...fields } = JSON.parse(toExactJson(recordToJson(record)));
      const bodySha256 = createHash('sha256')
        .update(body ?? Buffer.from(bodyBase64, 'base64'))
        .digest('hex');
      expect(fields.bodyCompressed).toBeUndefined();
      // The 5.x decoder clears the flag of a body that it has inflated. We give the flag as stored.
      if (name.includes('-5.')) fields.sysFlag &= ~1;
      return expected[i].bodySha256 ? { ...fields, bodySha256 } : fields;
    });
    expect(lines).toEqual(expected);
  });

  test('can be narrowed by topic and offset', async () => {
    const copy = open('healthy-4.9.7');
    const expected = copy
      .records()
      .filter(({ topic, commitLogOffset }) => topic === 'orders' && commitLogOffset >= 70_001);
    const store = await openStore(copy.store);
    const records = await collect(store.messages({ topic: 'orders', from: 70_001n }));
    expect(offsets(records)).toEqual(expected.map(({ commitLogOffset }) => commitLogOffset));
  });

  test('go on after damage and a missing file, and say so', async () => {
    const copy = open('healthy-4.9.7');
    const all = copy.records();
    overwrite(...inLog(copy, all[5].commitLogOffset), [1, 2, 3, 4]);
    fs.rmSync(inLog(copy, 131072)[0]);
    const damage = [];
    const records = await collect((await openStore(copy.store)).messages({ onDamage: (each) => damage.push(each) }));
    const expected = all.filter(({ commitLogOffset }, i) => i !== 5 && commitLogOffset >> 16 !== 2);
    expect(offsets(records)).toEqual(expected.map(({ commitLogOffset }) => commitLogOffset));
    expect(damage).toMatchObject([
      { physicalOffset: BigInt(all[5].commitLogOffset), length: all[5].storeSize },
      { physicalOffset: 131072n, length: 65536 },
    ]);
  });

  test('do not include a record that is only the body of a damaged one', async () => {
    const builder = new StoreBuilder();
    const records = [{}, { body: encodeRecord({ topic: 'inner' }) }, {}].map((fields) => builder.put('orders', fields));
    const copy = builder.write();
    overwrite(...inLog(copy, records[1].offset + 4), [0]);
    expect(offsets(await collect((await openStore(copy.store)).messages()))).toEqual([0, records[2].offset]);
  });

  test('may be larger than the read buffer', async () => {
    const builder = new StoreBuilder(8 << 20);
    const sizes = [10, 3_000_000, 700_000, 700_000, 10];
    for (const size of sizes) builder.put('orders', { body: Buffer.alloc(size, 7) });
    const records = await collect((await openStore(builder.write().store)).messages());
    expect(records.map(({ body }) => body.length)).toEqual(sizes);
  });

  test('stop on a signal', async () => {
    const store = await openStore(open('clamped-4.9.7').store);
    await expect(collect(store.messages({ signal: AbortSignal.abort() }))).rejects.toMatchObject({
      name: 'AbortError',
    });
  });
});

test('readRecord reads one record, or says why there is none', async () => {
  const copy = open('retention-4.9.7');
  const { commitLogOffset, properties } = copy.records()[100];
  const store = await openStore(copy.store);
  expect((await store.readRecord(BigInt(commitLogOffset))).properties.get('KEYS')).toBe(properties.KEYS);
  const inside = await store.readRecord(BigInt(commitLogOffset + 1)).catch((error) => error);
  expect(inside).toBeInstanceOf(FormatError);
  expect(inside).toMatchObject({ code: 'bad-magic', position: commitLogOffset + 1 });
  for (const offset of [-1n, 0n, 2n ** 62n])
    await expect(store.readRecord(offset)).rejects.toMatchObject({ code: 'offset-out-of-range' });
});

test.each(['retention-4.9.7', 'late-slave-4.9.7/slave'])('the units of %s are those of its records', async (name) => {
  const copy = open(name);
  const store = await openStore(copy.store);
  const units = [];
  for (const { topic, queueId } of store.queues()) {
    for await (const { queueOffset, physicalOffset, size } of store.units(topic, queueId))
      units.push([physicalOffset, size, topic, queueId, queueOffset].join());
  }
  const expected = copy
    .records()
    .map((r) => [r.commitLogOffset, r.storeSize, r.topic, r.queueId, r.queueOffset].join());
  expect(units.sort()).toEqual(expected.sort());
});

describe('offset checks', () => {
  test('of the log', async () => {
    const copy = open('retention-4.9.7');
    const last = copy.records().at(-1);
    const end = last.commitLogOffset + last.storeSize;
    fs.rmSync(inLog(copy, 327680)[0]);
    const store = await openStore(copy.store);
    const statuses = {
      262143: 'expired',
      262144: 'in-range',
      327680: 'missing-file',
      [end - 1]: 'in-range',
      [end]: 'beyond-data',
      458752: 'beyond-files',
    };
    for (const [offset, status] of Object.entries(statuses)) {
      expect(await store.checkPhysicalOffset(BigInt(offset))).toEqual({ status, min: 262144n, max: BigInt(end) });
    }
  });

  test('of a queue', async () => {
    const store = await openStore(open('retention-4.9.7').store);
    const statuses = {
      249: 'expired',
      250: 'in-range',
      339: 'in-range',
      340: 'beyond-data',
      400: 'beyond-files',
      25477423: 'beyond-files',
    };
    for (const [offset, status] of Object.entries(statuses)) {
      expect(await store.checkQueueOffset('SCHEDULE_TOPIC_XXXX', 0, BigInt(offset))).toEqual({
        status,
        min: 250n,
        max: 340n,
      });
    }
    expect(await store.checkQueueOffset('../nothing', 0, 0n)).toEqual({ status: 'beyond-files', min: 0n, max: 0n });
  });

  test('of a queue that lacks a file', async () => {
    const builder = new StoreBuilder();
    for (let i = 0; i < 650; i++) builder.put('orders');
    const copy = builder.write();
    fs.rmSync(inQueue(copy, 'orders', 0, 300)[0]);
    const store = await openStore(copy.store);
    expect(await store.checkQueueOffset('orders', 0, 350n)).toEqual({ status: 'missing-file', min: 0n, max: 650n });
  });
});

test.runIf(process.platform === 'linux')('leaving a loop or closing the store releases its files', async () => {
  const copy = open('healthy-4.9.7');
  const held = () =>
    fs
      .readdirSync('/proc/self/fd')
      .filter(
        (fd) => fs.existsSync(`/proc/self/fd/${fd}`) && fs.readlinkSync(`/proc/self/fd/${fd}`).startsWith(copy.store),
      ).length;
  const store = await openStore(copy.store);
  for await (const record of store.messages()) if (record.queueOffset > 0n) break;
  expect(held()).toBe(0);
  const unfinished = store.messages()[Symbol.asyncIterator]();
  await unfinished.next();
  await store.close();
  expect(held()).toBe(0);
  await expect(unfinished.next()).rejects.toMatchObject({ code: 'store-closed' });
  await expect(store.readRecord(0n)).rejects.toMatchObject({ code: 'store-closed' });
});

test.each(['healthy-4.9.7', 'rocksdb-5.3.3'])(
  'the handle on %s has its tables and bounds, and finds a message',
  async (name) => {
    const copy = open(name);
    const [store, records] = [await openStore(copy.store), copy.records()];
    const plain = records.filter(({ topic }) => topic === 'orders');
    expect(await store.topics()).toContainEqual(expect.objectContaining({ topicName: 'orders', readQueueNums: 4 }));
    expect((await store.groups()).map(({ groupName }) => groupName)).toContain('billing');
    const saved = await store.offsets('billing');
    expect([...new Set(saved.map(({ group }) => group))]).toEqual(['billing']);
    expect(await store.bounds()).toEqual({
      min: 0n,
      max: BigInt(records.at(-1).commitLogOffset + records.at(-1).storeSize),
    });
    const max = BigInt(plain.filter(({ queueId }) => queueId === 1).length);
    expect(await store.bounds({ topic: 'orders', queueId: 1 })).toEqual({ min: 0n, max });

    const { commitLogOffset, offsetMsgId, properties, storeTimestamp } = plain[7];
    for (const query of [properties.KEYS, properties.UNIQ_KEY, offsetMsgId])
      expect(offsets(await store.find(query))).toContain(commitLogOffset);
    expect(offsets(await store.find(new Date(storeTimestamp)))).toEqual([
      records.find((each) => each.storeTimestamp >= storeTimestamp).commitLogOffset,
    ]);
    expect([
      await store.find('no such key'),
      await store.find(`${commitLogOffset}`),
      await store.find(new Date(4e12)),
    ]).toEqual([[], [], []]);
    expect(offsets(await collect(store.messages({ topic: 'orders', key: properties.KEYS, limit: 1 })))).toEqual([
      commitLogOffset,
    ]);
  },
);

test('a table that a broker could not load is an error, and not an empty one', async () => {
  const copy = open('healthy-4.9.7');
  for (const end of ['', '.bak']) fs.writeFileSync(copy.file(`config/topics.json${end}`), '{"topic');
  await expect((await openStore(copy.store)).topics()).rejects.toMatchObject({ code: 'config-syntax' });
});

test('toExactJson writes a record', async () => {
  const copy = open('healthy-4.9.7');
  const [{ properties, body }] = copy.records();
  const record = JSON.parse(toExactJson(await (await openStore(copy.store)).readRecord(0n)));
  expect([record.physicalOffset, record.properties, Buffer.from(record.body, 'base64').toString()]).toEqual([
    0,
    properties,
    body ?? expect.any(String),
  ]);
});
