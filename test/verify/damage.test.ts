import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { hashTags } from '../../src/formats/tags-code.js';
import { verify } from '../../src/index.js';
import { overwrite } from '../support/damage/common.js';
import { faults, inLog, inQueue, open } from '../support/samples.js';
import { encodeRecord, StoreBuilder } from '../support/store-builder.js';

const nth = (copy, n) => copy.records().at(n);
const logEnd = (copy) => nth(copy, -1).commitLogOffset + nth(copy, -1).storeSize;
const remove = (copy, ...parts) => fs.rmSync(copy.file(...parts), { recursive: true });
const zeroRecord = (copy, { commitLogOffset, storeSize }) =>
  overwrite(...inLog(copy, commitLogOffset), Buffer.alloc(storeSize));
const zeroUnit = (copy, { topic, queueId, queueOffset }) =>
  overwrite(...inQueue(copy, topic, queueId, queueOffset), Buffer.alloc(20));
const edit = (copy, file, from, to) =>
  fs.writeFileSync(copy.file(file), fs.readFileSync(copy.file(file), 'utf8').replace(from, to));
const lastPlain = (copy) =>
  copy
    .records()
    .filter(({ topic }) => topic === 'orders')
    .at(-1);

/** Name, sample, the damage, and every finding that it must give. One cause is one finding. */
const CASES = [
  [
    'a bad body in an old file',
    'healthy-4.9.7',
    (c) => overwrite(...inLog(c, nth(c, 3).commitLogOffset + 100), [0]),
    (c) => [
      {
        code: 'commitlog-damaged',
        file: 'commitlog/00000000000000000000',
        filePosition: nth(c, 3).commitLogOffset,
        messages: 1,
        consequence: expect.stringContaining('does not stop there'),
      },
    ],
  ],
  [
    'a bad body that recovery will meet',
    'healthy-4.9.7',
    (c) => overwrite(...inLog(c, 131072 + 100), [0]),
    () => [{ code: 'commitlog-damaged', consequence: expect.stringContaining('can end the log at offset 131072') }],
  ],
  [
    'a page of zeros in mid-log',
    'healthy-4.9.7',
    (c) => overwrite(...inLog(c, 8192), Buffer.alloc(4096)),
    (c) => [
      {
        code: 'commitlog-damaged',
        messages: c.records().filter((r) => r.commitLogOffset < 12288 && r.commitLogOffset + r.storeSize - 100 > 8192)
          .length,
      },
    ],
  ],
  [
    'a file of zeros in mid-log',
    'healthy-4.9.7',
    (c) => overwrite(...inLog(c, 65536), Buffer.alloc(65536)),
    (c) => [
      {
        code: 'commitlog-damaged',
        physicalOffset: 65536n,
        messages: c.records().filter((r) => r.commitLogOffset >> 16 === 1).length,
      },
    ],
  ],
  [
    'a blank that lost its magic',
    'healthy-4.9.7',
    (c) => {
      const r = c.records().findLast((r) => r.commitLogOffset < 65536);
      overwrite(...inLog(c, r.commitLogOffset + r.storeSize + 4), [0]);
    },
    () => [{ code: 'commitlog-damaged', messages: 0 }],
  ],
  [
    'a log file missing in the middle',
    'healthy-4.9.7',
    (c) => fs.rmSync(inLog(c, 65536)[0]),
    () => [{ code: 'commitlog-file-missing', file: 'commitlog/00000000000000065536' }],
  ],
  [
    'the last log file missing',
    'healthy-4.9.7',
    (c) => fs.rmSync(inLog(c, 262144)[0]),
    (c) => [
      { code: 'commitlog-file-missing', messages: c.records().filter((r) => r.commitLogOffset >= 262144).length },
    ],
  ],
  [
    'no log at all',
    'healthy-4.9.7',
    (c) => remove(c, 'commitlog'),
    () => [{ code: 'commitlog-file-missing', consequence: expect.stringContaining('deletes every queue') }],
  ],
  [
    'a torn record after a crash',
    'late-slave-4.9.7',
    (c) => {
      fs.writeFileSync(c.file('abort'), '');
      overwrite(
        ...inLog(c, logEnd(c)),
        encodeRecord({ topic: 'orders', offset: logEnd(c), body: 'x'.repeat(99) }).subarray(0, 120),
      );
    },
    (c) => [{ code: 'commitlog-torn-tail', severity: 'warning', physicalOffset: BigInt(logEnd(c)) }],
  ],
  [
    'a bad last record that was dispatched',
    'features-5.3.3',
    (c) => overwrite(...inLog(c, nth(c, -1).commitLogOffset + 100), [0]),
    () => [{ code: 'commitlog-damaged', severity: 'error', messages: 1 }],
  ],
  [
    'a log that lost its last record',
    'features-5.3.3',
    (c) => zeroRecord(c, nth(c, -1)),
    () => [{ code: 'queue-ahead-of-log', severity: 'error', messages: 1 }],
  ],
  [
    'the same after a crash',
    'features-5.3.3',
    (c) => {
      fs.writeFileSync(c.file('abort'), '');
      zeroRecord(c, nth(c, -1));
    },
    () => [{ code: 'queue-ahead-of-log', severity: 'warning' }],
  ],
  [
    'an unused log file ahead',
    'healthy-4.9.7',
    (c) => fs.writeFileSync(inLog(c, 327680)[0], Buffer.alloc(65536)),
    () => [],
  ],
  [
    'an empty last log file',
    'healthy-4.9.7',
    (c) => fs.writeFileSync(inLog(c, 327680)[0], ''),
    () => [{ code: 'segment-wrong-size', file: 'commitlog/00000000000000327680' }],
  ],
  [
    'a note among the log files',
    'healthy-4.9.7',
    (c) => fs.writeFileSync(c.file('commitlog/notes.txt'), 'hi'),
    () => [{ code: 'segment-stray-file', file: 'commitlog/notes.txt' }],
  ],
  [
    'a changed property under __CRC32#',
    'features-5.3.3',
    (c) => overwrite(...inLog(c, nth(c, 10).commitLogOffset + nth(c, 10).storeSize - 23), '~'),
    (c) => [{ code: 'record-checksum-mismatch', physicalOffset: BigInt(nth(c, 10).commitLogOffset) }],
  ],
  [
    'a changed queue id',
    'healthy-4.9.7',
    (c) => overwrite(...inLog(c, nth(c, 40).commitLogOffset + 15), [9]),
    () => [{ code: 'record-header-mismatch', topic: 'orders', queueId: 0, queueOffset: 10n }],
  ],
  [
    'a changed queue offset',
    'healthy-4.9.7',
    (c) => overwrite(...inLog(c, nth(c, 40).commitLogOffset + 27), [3]),
    () => [{ code: 'record-header-mismatch', queueOffset: 10n }],
  ],
  [
    'a changed topic',
    'healthy-4.9.7',
    (c) => {
      const [file, at] = inLog(c, nth(c, 40).commitLogOffset);
      overwrite(file, fs.readFileSync(file).indexOf('\x06orders', at) + 1, '../');
    },
    () => [{ code: 'record-header-mismatch', message: expect.stringContaining('../ers/0') }],
  ],
  [
    'a unit that points elsewhere',
    'healthy-4.9.7',
    (c) => overwrite(...inQueue(c, 'orders', 1, 105), Buffer.alloc(8)),
    () => [
      {
        code: 'queue-units-wrong',
        file: 'consumequeue/orders/1/00000000000000002000',
        filePosition: 100,
        queueOffset: 105n,
        messages: 1,
      },
    ],
  ],
  [
    'units shifted by one',
    'healthy-4.9.7',
    (c) => {
      const [file] = inQueue(c, 'payments', 0, 0);
      overwrite(file, 200, fs.readFileSync(file).subarray(220));
    },
    (c) => [
      {
        code: 'queue-units-wrong',
        queueOffset: 10n,
        messages: c.records().filter((r) => r.topic === 'payments' && r.queueId === 0).length - 10,
      },
    ],
  ],
  [
    'every other unit wrong',
    'healthy-4.9.7',
    (c) => {
      for (let slot = 0; slot < 100; slot += 2) overwrite(...inQueue(c, 'orders', 0, slot), [1]);
    },
    () => [{ code: 'queue-units-wrong', messages: 50, message: expect.stringContaining('queue offsets 0 to 98') }],
  ],
  [
    'a unit after the last record',
    'healthy-4.9.7',
    (c) =>
      overwrite(...inQueue(c, 'audit-log_v2', 0, 3), fs.readFileSync(inQueue(c, 'orders', 0, 0)[0]).subarray(20, 40)),
    () => [{ code: 'queue-units-wrong', topic: 'audit-log_v2', queueOffset: 3n }],
  ],
  [
    'a wrong tag hash',
    'healthy-4.9.7',
    (c) => overwrite(inQueue(c, 'orders', 0, 0)[0], 19, [0]),
    () => [{ code: 'queue-tags-wrong', severity: 'warning', messages: 1 }],
  ],
  [
    'a queue without its last file',
    'healthy-4.9.7',
    (c) => fs.rmSync(inQueue(c, 'orders', 1, 100)[0]),
    () => [{ code: 'queue-units-missing', queueOffset: 100n, messages: 17 }],
  ],
  [
    'a queue file cut short',
    'healthy-4.9.7',
    (c) => fs.truncateSync(inQueue(c, 'orders', 1, 100)[0], 209),
    () => [{ code: 'segment-wrong-size', topic: 'orders', queueId: 1 }],
  ],
  [
    'a queue folder removed',
    'healthy-4.9.7',
    (c) => remove(c, 'consumequeue/audit-log_v2'),
    () => [{ code: 'queue-units-missing', topic: 'audit-log_v2', messages: 3 }],
  ],
  [
    'all queues removed',
    'healthy-4.9.7',
    (c) => {
      remove(c, 'consumequeue');
      remove(c, 'config');
    },
    (c) => [
      { code: 'queue-units-missing', file: 'consumequeue', messages: c.records().length },
      { code: 'delay-offset-behind' },
      { code: 'delay-offset-behind' },
    ],
  ],
  [
    'a hole among expired units',
    'retention-4.9.7',
    (c) => overwrite(...inQueue(c, 'idle', 0, 4), Buffer.alloc(20)),
    () => [{ code: 'queue-units-wrong', topic: 'idle', queueOffset: 4n }],
  ],
  [
    'a last record without a unit, after a clean stop',
    'late-slave-4.9.7',
    (c) => zeroUnit(c, lastPlain(c)),
    () => [{ code: 'queue-units-missing', severity: 'error', messages: 1 }],
  ],
  [
    'the same after a crash',
    'late-slave-4.9.7',
    (c) => {
      fs.writeFileSync(c.file('abort'), '');
      zeroUnit(c, lastPlain(c));
    },
    () => [{ code: 'queue-behind-log', severity: 'warning', messages: 1 }],
  ],
  [
    'a consumer offset beyond its queue',
    'healthy-4.9.7',
    (c) => edit(c, 'config/consumerOffset.json', '1:117', '1:9007199254740993'),
    () => [
      {
        code: 'consumer-offset-beyond-queue',
        group: 'billing',
        topic: 'orders',
        queueId: 1,
        queueOffset: 9007199254740993n,
      },
    ],
  ],
  [
    'topics.json cut short',
    'healthy-4.9.7',
    (c) => fs.truncateSync(c.file('config/topics.json'), 100),
    () => [{ code: 'config-falls-back', severity: 'warning', file: 'config/topics.json' }],
  ],
  [
    'its .bak cut short',
    'healthy-4.9.7',
    (c) => fs.truncateSync(c.file('config/topics.json.bak'), 100),
    () => [{ code: 'config-backup-unreadable', file: 'config/topics.json.bak' }],
  ],
  [
    'both copies of a file holding <nil>',
    'healthy-4.9.7',
    (c) => ['', '.bak'].forEach((end) => fs.writeFileSync(c.file(`config/subscriptionGroup.json${end}`), '<nil>')),
    () => [{ code: 'config-unreadable', severity: 'error', consequence: expect.stringContaining('does not start') }],
  ],
  [
    'both copies of topics.json gone',
    'healthy-4.9.7',
    (c) => ['', '.bak'].forEach((end) => remove(c, `config/topics.json${end}`)),
    () => [{ code: 'config-missing' }],
  ],
  [
    'a folder for a lock',
    'healthy-4.9.7',
    (c) => {
      remove(c, 'lock');
      fs.mkdirSync(c.file('lock'));
    },
    () => [{ code: 'lock-is-a-folder' }],
  ],
  [
    'a damaged journal',
    'healthy-4.9.7',
    (c) => {
      fs.mkdirSync(c.file('.mqstore/001-x'), { recursive: true });
      fs.writeFileSync(c.file('.mqstore/001-x/journal.json'), '{');
    },
    () => [{ code: 'repair-journal-unreadable' }],
  ],
];

test.each(CASES)('%s', async (_, name, damage, expected) => {
  const copy = open(name);
  damage(copy);
  const { findings } = await verify(copy.store);
  expect(findings.filter(({ severity }) => severity !== 'info')).toMatchObject(expected(copy));
});

test('a log file in two folders', async () => {
  const copy = open('two-paths-4.9.7');
  fs.copyFileSync(inLog(copy, 65536)[0], path.join(copy.dir, 'disk2/00000000000000065536'));
  expect(faults(await verify(copy.store, copy.options))).toEqual(['error segment-duplicate']);
});

test('a conf with another file size, and one that the broker misreads', async () => {
  const copy = open('healthy-4.9.7');
  fs.writeFileSync(copy.conf, 'mappedFileSizeCommitLog=131072\nmappedFileSizeConsumeQueue=2000 \n');
  const report = await verify(copy.store, { conf: copy.conf });
  expect(faults(report)).toEqual(['error segment-size-setting', 'warning conf-misread']);
  expect(report.findings[0].remedy).toContain('mappedFileSizeCommitLog=65536');
});

describe('histories that only look like damage', () => {
  test('whole old records after the end, where recovery once cut the log', async () => {
    const builder = new StoreBuilder();
    for (let i = 0; i < 5; i++) builder.put('orders');
    const cutAt = builder.end;
    const old = (offset) =>
      encodeRecord({ topic: 'orders', slot: 9, offset, time: builder.time - 50_000, body: 'old' });
    builder.time += 60_000;
    builder.put('orders');
    const copy = builder.write();
    overwrite(
      ...inLog(copy, builder.end),
      Buffer.concat([old(cutAt).subarray(60), old(builder.end + 40), old(builder.end + 140)]),
    );
    const report = await verify(copy.store);
    expect(report.findings).toMatchObject([
      { code: 'commitlog-leftover', severity: 'info', message: expect.stringContaining('2 whole records') },
    ]);
    expect(report.checked.records).toBe(6);
  });

  test('a topic recreated forty times, and prepared records without units', async () => {
    const builder = new StoreBuilder();
    for (let life = 0; life < 40; life++) {
      builder.cutQueue('orders', 0);
      for (let i = 0; i < 3; i++) builder.put('orders');
      builder.put('orders', { sysFlag: 4, slot: 0 });
    }
    expect((await verify(builder.write().store)).findings).toMatchObject([
      { code: 'topic-deleted', severity: 'info', messages: 117 },
    ]);
  });

  test('a light message queue, whose units point to records of another topic', async () => {
    const builder = new StoreBuilder();
    builder.put('orders', { properties: { INNER_MULTI_DISPATCH: '%LMQ%a,plain', INNER_MULTI_QUEUE_OFFSET: '0,0' } });
    const copy = builder.write();
    for (const name of ['%LMQ%a', 'plain'])
      fs.cpSync(copy.file('consumequeue/orders'), copy.file('consumequeue', name), { recursive: true });
    const report = await verify(copy.store);
    expect([report.findings, report.notChecked.map(({ part }) => part)]).toEqual([[], []]);
  });
});

test('records that lost their slots to later ones', async () => {
  const builder = new StoreBuilder();
  for (let i = 0; i < 10; i++) builder.put('orders');
  builder.cutQueue('orders', 0, 6);
  for (let i = 0; i < 2; i++) builder.put('orders');
  expect((await verify(builder.write().store)).findings).toMatchObject([
    { code: 'queue-offsets-reused', queueOffset: 6n, messages: 4 },
  ]);
});

test('records beyond a long hole in a sparse file are found', async () => {
  const builder = new StoreBuilder(1 << 30);
  builder.put('orders');
  const copy = builder.write();
  const offset = 40 << 20;
  const record = encodeRecord({ topic: 'orders', slot: 1, offset, time: builder.time });
  overwrite(copy.file('commitlog', '0'.repeat(20)), offset, record);
  overwrite(
    ...inQueue(copy, 'orders', 0, 1),
    Buffer.from(offset.toString(16).padStart(16, '0') + record.length.toString(16).padStart(8, '0'), 'hex'),
  );
  const report = await verify(copy.store);
  expect([faults(report), report.checked.records]).toEqual([['error commitlog-damaged'], 2]);
});

test('a hole that begins in the tags of a record is no fault of its queue', async () => {
  const builder = new StoreBuilder();
  const fields = { tagsCode: hashTags('a-long-tag'), properties: { KEYS: 'k', TAGS: 'a-long-tag' } };
  const records = [0, 1, 2, 3].map(() => builder.put('orders', fields));
  const copy = builder.write();
  overwrite(copy.file('commitlog', '0'.repeat(20)), records[2].offset - 8, Buffer.alloc(60));
  expect(faults(await verify(copy.store))).toEqual(['error commitlog-damaged']);
});

test('a report stays short however many queues are damaged', async () => {
  const builder = new StoreBuilder();
  for (let queueId = 0; queueId < 130; queueId++) builder.put('orders', { queueId });
  const copy = builder.write();
  for (let queueId = 0; queueId < 130; queueId++) overwrite(...inQueue(copy, 'orders', queueId, 0), [1]);
  const { findings } = await verify(copy.store);
  expect([findings.length, findings.at(-1)]).toMatchObject([
    101,
    { code: 'queue-units-wrong', standsFor: 30, messages: 30 },
  ]);
});
