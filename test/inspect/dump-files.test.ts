import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { encodeQueueUnit } from '../../src/formats/index.js';
import { dump } from '../../src/index.js';
import { scratch, unpack } from '../support/fixtures.js';
import { collect, inLog, inQueue } from '../support/samples.js';

/** A file outside any store. */
function loose(bytes, name = 'copy.bin') {
  const file = path.join(scratch(), name);
  fs.writeFileSync(file, bytes);
  return file;
}

async function read(file, options = {}) {
  const said = [];
  const entries = await collect(
    dump(file, { ...options, onNote: (note) => said.push(note), onDamage: (damage) => said.push(damage) }),
  );
  return { entries, said, offsets: entries.map((entry) => Number((entry.record ?? entry).physicalOffset)) };
}

const offsetsOf = (records) => records.map(({ commitLogOffset }) => commitLogOffset);

test('a log file is read whatever its name, and wherever it was cut or damaged', async () => {
  const copy = unpack('healthy-4.9.7');
  const bytes = fs.readFileSync(inLog(copy, 65536)[0]);
  const records = copy.records().filter(({ commitLogOffset }) => commitLogOffset >> 16 === 1);
  const all = offsetsOf(records);
  expect(await read(loose(bytes, '00000000000000000000'))).toMatchObject({ offsets: all, said: [] });
  expect((await read(loose(bytes), { topic: 'orders', queueId: 1 })).offsets).toEqual(
    offsetsOf(records.filter(({ topic, queueId }) => topic === 'orders' && queueId === 1)),
  );
  expect(await read(loose(bytes.subarray(0, all[20] - 65536 + 100)))).toMatchObject({
    offsets: all.slice(0, 20),
    said: [{ physicalOffset: BigInt(all[20]) }],
  });
  expect((await read(loose(bytes.subarray(10)))).offsets).toEqual(all.slice(1));
  for (const [from, to] of [
    [0, 50],
    [28, 36],
  ]) {
    const result = await read(loose(Buffer.from(bytes).fill(0, from, to)));
    expect(result).toMatchObject({ offsets: all.slice(1), said: [{ physicalOffset: 65536n }] });
  }
  await expect(read(loose(bytes), { undelivered: true })).rejects.toThrow('`undelivered` cannot apply to a log file');
});

test('a queue file gives its units', async () => {
  const copy = unpack('healthy-4.9.7');
  const [file] = inQueue(copy, 'orders', 0, 100);
  const bytes = fs.readFileSync(file);
  const records = copy
    .records()
    .filter(({ topic, queueId, queueOffset }) => topic === 'orders' && queueId === 0 && queueOffset >= 100);
  const { entries, said } = await read(loose(bytes, `${path.basename(file)}.bak`));
  expect(entries).toMatchObject(
    records.map((r) => ({
      kind: 'unit',
      queueOffset: BigInt(r.queueOffset),
      physicalOffset: BigInt(r.commitLogOffset),
      size: r.storeSize,
    })),
  );
  expect(said).toEqual([]);
  const tag = records[0].properties.TAGS;
  expect((await read(file, { tag })).offsets).toEqual(
    offsetsOf(records.filter(({ properties }) => properties.TAGS === tag)),
  );
  expect((await read(file, { fromQueueOffset: 110n, limit: 2 })).offsets).toEqual(offsetsOf(records.slice(10, 12)));
  expect(await read(loose(bytes.subarray(0, 85).fill(0, 20, 40)))).toMatchObject({
    entries: [0, 40, 60].map((filePosition) => ({ queueOffset: null, filePosition })),
    said: ['has lost it', '1 unused unit', 'cut short'].map((text) => expect.stringContaining(text)),
  });
  await expect(read(file, { key: 'plain-1' })).rejects.toThrow('`key` cannot apply to a queue file');
});

test('a unit whose offset and size look like two times is no checkpoint', async () => {
  const unit = { physicalOffset: 1_798_197_570_998n, size: 418, tagsCode: 0n };
  expect((await read(loose(encodeQueueUnit(unit)))).entries).toMatchObject([{ kind: 'unit', ...unit }]);
});

test('an index file gives its entries, and finds a key', async () => {
  const copy = unpack('healthy-4.9.7');
  const bytes = fs.readFileSync(copy.file('index', fs.readdirSync(copy.file('index'))[0]));
  const records = new Map(copy.records().map((record) => [record.commitLogOffset, record]));
  const { entries, offsets } = await read(loose(bytes));
  expect(entries.length).toBe(bytes.readInt32BE(36) - 1);
  const errors = entries.map(({ storeTimestamp }, i) => records.get(offsets[i]).storeTimestamp - storeTimestamp);
  expect(errors.filter((error) => error < 0 || error > 999)).toEqual([]);
  expect((await read(loose(bytes), { topic: 'orders', key: 'plain-7' })).offsets).toEqual(
    offsetsOf([...records.values()].filter(({ properties }) => properties.KEYS === 'plain-7')),
  );
  const cut = await read(loose(bytes.subarray(0, 8005)));
  expect(cut.said).toEqual([expect.stringContaining(`holds ${cut.entries.length} of its`)]);
  expect(cut.entries).toEqual(entries.slice(0, cut.entries.length));
  await expect(read(loose(bytes), { key: 'plain-7' })).rejects.toThrow('Give both `topic` and `key`');
});

test('a checkpoint is one entry, and other files are refused', async () => {
  const copy = unpack('healthy-5.3.3');
  const bytes = fs.readFileSync(copy.file('checkpoint'));
  const entries = [{ kind: 'checkpoint', logFlushedAt: Number(bytes.readBigInt64BE(0)) }];
  expect(await read(loose(bytes))).toMatchObject({ entries, said: [] });
  expect(await read(loose(bytes.subarray(0, 20)))).toMatchObject({
    entries,
    said: [expect.stringContaining('cut short')],
  });
  await expect(read(loose(bytes), { topic: 'orders' })).rejects.toThrow('takes no filter');
  for (const file of [
    copy.conf,
    copy.file('config', 'topics.json'),
    loose(''),
    loose('x'.repeat(2000), '0'.repeat(20)),
  ]) {
    await expect(read(file)).rejects.toMatchObject({ code: 'unknown-file' });
  }
});
