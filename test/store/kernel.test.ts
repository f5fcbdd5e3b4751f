// The kernel reads fields in place. These tests hold it to the binary-parser decoders, and its CRC to zlib's.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeRecord, FormatError, verify } from '../../src/index.js';
import { hashTags } from '../../src/formats/tags-code.js';
import { decodeProperties } from '../../src/formats/commit-log/properties.js';
import { BLOCK, DELAY_COPY, DELAY_PARKED, EVENT, QUEUE } from '../../src/store/scan/cells.js';
import { loadKernel } from '../../src/store/scan/load-kernel.js';
import { mutated } from '../formats/decoding.js';
import { overwrite } from '../support/damage/common.js';
import { faults, inLog, open } from '../support/samples.js';
import { encodeRecord, StoreBuilder } from '../support/store-builder.js';

const SCHEDULE = 'SCHEDULE_TOPIC_XXXX';
const kernel = loadKernel();
const memory = Buffer.from(kernel.memory.buffer);
const doubles = (table, count) => new Float64Array(memory.buffer, kernel[table].value, count);

/** What the kernel makes of one record, given the tagsCode of its unit; undefined if it does not take it. */
function readByKernel(bytes, physicalOffset, tagsCode) {
  memory.fill(0x02, kernel.WINDOW.value, kernel.WINDOW.value + bytes.length + 64).set(bytes, kernel.WINDOW.value);
  kernel.reset(true);
  const size = kernel.scan(0, 1, bytes.length, physicalOffset);
  if (size === 0) return undefined;

  const seen = { size, storeTimestamp: kernel.lastTimestamp.value };
  const blocks = doubles('BLOCKS', kernel.blockCount.value * BLOCK.width);
  const used = blocks.findIndex((cell, i) => i % BLOCK.width === BLOCK.count && cell > 0);
  if (used < 0) return seen;

  const nameOf = (queue) => {
    const row = new Int32Array(memory.buffer, kernel.QUEUES.value + queue * QUEUE.width * 4, QUEUE.width);
    return `${memory.toString('utf8', row[QUEUE.topic], row[QUEUE.topic] + row[QUEUE.topicLength])}/${row[QUEUE.queueId]}`;
  };
  memory.writeBigInt64BE(BigInt(physicalOffset), kernel.UNITS.value);
  memory.writeInt32BE(size, kernel.UNITS.value + 8);
  memory.writeBigInt64BE(BigInt(tagsCode), kernel.UNITS.value + 12);
  kernel.compare();
  const block = blocks.subarray(used - BLOCK.count);
  const event = kernel.eventCount.value > 0 && doubles('EVENTS', EVENT.width);
  return {
    ...seen,
    queue: nameOf(block[BLOCK.queue]),
    queueOffset: block[BLOCK.queueOffset],
    unitState: doubles('RUNS', 2)[1],
    copyOfLevel: event && event[EVENT.kind] === DELAY_COPY ? event[EVENT.level] : undefined,
    target:
      event && event[EVENT.kind] === DELAY_PARKED && event[EVENT.target] >= 0 ? nameOf(event[EVENT.target]) : undefined,
  };
}

/** The same, from the decoded record. */
function readByDecoder(record, physicalOffset) {
  const { topic, queueId, properties } = record;
  const integer = (name) =>
    /^[+-]?\d+$/.test(properties.get(name)) && Math.abs(properties.get(name)) < 2 ** 31
      ? Number(properties.get(name)) + 0
      : NaN;
  const hasBadDelay = topic === SCHEDULE && properties.has('DELAY') && Number.isNaN(integer('DELAY'));
  if (record.physicalOffset !== BigInt(physicalOffset) || hasBadDelay) return undefined;
  const seen = { size: record.totalSize, storeTimestamp: record.storeTimestamp };
  if (record.sysFlag & 4) return seen;
  const queue = `${topic}/${queueId}`;
  const target =
    properties.has('REAL_TOPIC') && !Number.isNaN(integer('REAL_QID'))
      ? `${properties.get('REAL_TOPIC')}/${integer('REAL_QID')}`
      : undefined;
  const level = properties.has('DELAY') ? integer('DELAY') : 0;
  const isCopy =
    topic !== SCHEDULE &&
    target === queue &&
    (level > 0 || (!properties.has('DELAY') && properties.has('INNER_MULTI_DISPATCH')));
  return {
    ...seen,
    queue,
    queueOffset: Number(record.queueOffset),
    unitState: 0,
    copyOfLevel: isCopy ? level : undefined,
    target: topic === SCHEDULE ? target : undefined,
  };
}

/** Returns what both made of it. */
function expectAgreement(bytes, physicalOffset) {
  let record;
  try {
    record = decodeRecord(bytes);
  } catch (error) {
    if (!(error instanceof FormatError)) throw error;
  }
  const expected = record && readByDecoder(record, physicalOffset);
  expect(readByKernel(bytes, physicalOffset, hashTags(record?.properties.get('TAGS') ?? ''))).toEqual(expected);
  return expected;
}

test.each([
  ['a V2 copy', 'features-5.3.3', (record) => record.topic.length > 127],
  ['a parked IPv6 record', 'ext-ipv6-4.9.7', (record) => record.topic === SCHEDULE && record.properties.TAGS],
  ['a record with a Chinese tag', 'healthy-4.5.2', (record) => record.properties.TAGS === '已支付'],
])('on mutations of %s, the kernel and the decoder agree', (_, name, pick) => {
  const copy = open(name);
  const { commitLogOffset, storeSize } = copy.records().find(pick);
  const [file, position] = inLog(copy, commitLogOffset);
  const original = fs.readFileSync(file).subarray(position, position + storeSize);
  const changedByte = fc
    .noBias(fc.tuple(fc.nat(storeSize - 1), fc.nat(255)))
    .map(([at, value]) => Buffer.from(original).fill(value, at, at + 1));
  const outcomes = { taken: 0, left: 0 };
  const property = fc.property(fc.oneof(mutated(original), changedByte), (bytes) => {
    outcomes[expectAgreement(bytes, commitLogOffset) ? 'taken' : 'left']++;
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
  expect(Math.min(outcomes.taken, outcomes.left)).toBeGreaterThan(300);
});

test('so they do on any arrangement of the properties that the kernel reads', () => {
  const names = ['TAGS', 'DELAY', 'REAL_TOPIC', 'REAL_QID', 'UNIQ_KEY', 'INNER_MULTI_DISPATCH'];
  const items = ['REAL_TOPIC\x01orders', 'REAL_QID\x017', 'DELAY\x017'].map((item) => `\x02${item}\x02`);
  const piece = fc.constantFrom(
    ...names.flatMap((name) => [name, `\x02${name}\x01`]),
    ...items,
    ...items,
    '\x01',
    '\x02',
    '\x03',
    '7',
    '-',
    '+',
    '订',
  );
  let copies = 0;
  const property = fc.property(
    fc.constantFrom('orders', SCHEDULE),
    fc.array(piece, { maxLength: 14, size: 'max' }),
    (topic, pieces) => {
      const rawProperties = pieces.join('');
      const seen = expectAgreement(encodeRecord({ topic, queueId: 7, rawProperties }), 0);
      if (seen?.copyOfLevel !== undefined && decodeProperties(Buffer.from(rawProperties)).has('DELAY')) copies++;
    },
  );
  fc.assert(property, { seed: 2, numRuns: 4000 });
  expect(copies).toBeGreaterThan(30);
});

test('its CRC takes a sound body of any length, and none with one bit changed', () => {
  const noise = createHash('shake128', { outputLength: 900_000 }).digest();
  for (const length of [...Array(500).keys(), 4099, 900_000]) {
    const record = encodeRecord({ topic: 't', body: noise.subarray(0, length) });
    expect(readByKernel(record, 0, 0)?.size, `${length} bytes`).toBe(record.length);
    if (length === 0) continue;
    record[88 + (((length * 7919) % 1009) % length)] ^= 1 << (length % 8);
    expect(readByKernel(record, 0, 0), `${length} bytes`).toBeUndefined();
  }
});

test('records across the edge of its window, larger than that, and in thousands of queues are all taken', async () => {
  const builder = new StoreBuilder(8 << 20, 2560);
  const parked = [400_000, 700_000, 3_000_000, 10].map((size) => builder.park(1, { body: Buffer.alloc(size, 1) }));
  builder.deliver(...parked.slice(0, 3));
  for (let i = 0; i < 1200; i++) builder.put(`t${i % 40}`, { queueId: i % 30 === 0 ? 0 : i });
  const report = await verify(builder.write({ cursors: { 1: 3 } }).store);
  expect([report.findings.map(({ code }) => code), report.checked.records, report.delayLevels]).toMatchObject([
    ['index-incomplete'],
    1207,
    [{ delivered: 3, pending: 1 }],
  ]);
});

test("a parked record whose DELAY is no number is damage, since it ends the broker's recovery", async () => {
  const builder = new StoreBuilder();
  const { offset } = builder.parkMany(3, 1)[1];
  const copy = builder.write();
  const [file] = inLog(copy, 0);
  overwrite(file, fs.readFileSync(file).indexOf('DELAY\x01', offset) + 6, 'x');
  const report = await verify(copy.store);
  expect([faults(report), report.findings[0].physicalOffset]).toEqual([['error commitlog-damaged'], BigInt(offset)]);
});
