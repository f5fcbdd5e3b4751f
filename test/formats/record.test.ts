import fs from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { encodeRecord as encodeFields, moveRecord, storeAgain } from '../../src/formats/commit-log/encode-record.js';
import { frameOf } from '../../src/formats/commit-log/record-view.js';
import { viewOf } from '../../src/formats/bytes.js';
import { decodeProperties, LazyProperties } from '../../src/formats/commit-log/properties.js';
import { decodeLogEntry, decodeRecord, FormatError } from '../../src/formats/index.js';
import { hashTags } from '../../src/formats/tags-code.js';
import { inLog, open } from '../support/samples.js';
import { encodeRecord } from '../support/store-builder.js';
import { mutated, thrown } from './decoding.js';

const RECORD = encodeRecord({ topic: 'orders', slot: 7, body: 'hello', properties: { TAGS: 'a', KEYS: 'k' } });
const changed = (position, ...bytes) => Buffer.from(RECORD).fill(Buffer.from(bytes), position, position + bytes.length);

test('a record that is stored again has the bytes of one that is encoded anew', () => {
  const host = fc.record({ address: fc.constantFrom('10.0.0.1', '::1'), port: fc.nat(65_535) });
  const trailer = {
    topic: fc.constantFrom('orders', '订单', 'x'.repeat(200)),
    queueId: fc.nat(),
    storeTimestamp: fc.nat(),
    properties: fc.constantFrom('', 'TAGS\x01a\x02').map((text) => Buffer.from(text)),
    withRecordCrc: fc.boolean(),
  };
  const fields = fc.record({ ...trailer, bornHost: host, storeHost: host, body: fc.uint8Array({ maxLength: 300 }) });
  const changes = fc.record({ ...trailer, keepsTransaction: fc.boolean() });
  const property = fc.property(fields, changes, (some, changed) => {
    const old = { ...decodeRecord(RECORD), preparedTransactionOffset: 2n ** 40n + 1n, reconsumeTimes: 3, ...some };
    const again = storeAgain(frameOf(encodeFields(old)), changed);
    moveRecord(viewOf(again), 0, 4096, 9, changed.withRecordCrc);
    const preparedTransactionOffset = changed.keepsTransaction ? old.preparedTransactionOffset : 0n;
    const place = { physicalOffset: 4096n, queueOffset: 9n, preparedTransactionOffset };
    expect(again).toEqual(encodeFields({ ...old, ...changed, ...place }));
  });
  fc.assert(property, { seed: 17, numRuns: 200 });
});

describe('decodeRecord', () => {
  test('reads a plain Uint8Array at a position, and keeps no hold on it', () => {
    const bytes = new Uint8Array([9, 9, 9, ...RECORD, 9]);
    const record = decodeRecord(bytes, 3);
    bytes.fill(0);
    expect(record).toMatchObject({ topic: 'orders', queueOffset: 7n, totalSize: RECORD.length, version: 1 });
    expect(record.body).toEqual(new TextEncoder().encode('hello'));
    expect([...record.properties]).toEqual([
      ['TAGS', 'a'],
      ['KEYS', 'k'],
    ]);
  });

  test('keeps 64-bit offsets exact', () => {
    const offset = 2n ** 53n + 1n;
    expect(decodeRecord(encodeRecord({ topic: 't', slot: offset, offset }))).toMatchObject({
      queueOffset: offset,
      physicalOffset: offset,
    });
  });

  test.each([
    ['bad-magic', changed(4, 0)],
    ['bad-size', changed(0, 0xff)],
    ['truncated', RECORD.subarray(0, -1)],
    ['truncated', RECORD.subarray(0, 5)],
    ['bad-lengths', changed(84, 0x7f)],
    ['bad-lengths', changed(93, 0x86)],
    ['bad-crc', changed(88, 0)],
  ])('throws %s with the position', (code, bytes) => {
    expect(thrown(() => decodeRecord(Buffer.concat([Buffer.alloc(2), bytes]), 2))).toMatchObject({ code, position: 2 });
  });

  test.each([-1, 0.5, 9999])('refuses position %s', (position) => {
    expect(thrown(() => decodeRecord(RECORD, position)).code).toBe('bad-position');
  });
});

test('decodeLogEntry walks a full file to its blank, and the last one to its end', () => {
  const copy = open('healthy-4.5.2');
  const walk = (start) => {
    const bytes = fs.readFileSync(inLog(copy, start)[0]);
    for (let position = 0; ;) {
      const entry = decodeLogEntry(bytes, position);
      if (entry.kind !== 'record') return { position, entry };
      position += entry.record.totalSize;
    }
  };
  const full = walk(0);
  expect(full.entry).toEqual({ kind: 'blank', totalSize: 65536 - full.position });
  const last = copy.records().at(-1);
  expect(walk(last.commitLogOffset)).toEqual({
    position: (last.commitLogOffset % 65536) + last.storeSize,
    entry: { kind: 'end' },
  });
});

test.each([
  ['features-5.3.3', (record) => record.topic.length > 127],
  ['ext-ipv6-4.9.7', (record) => record.properties.DELAY],
  ['healthy-4.5.2', (record) => record.properties.DELAY],
])('on mutated records of %s, the decoder gives a record or a FormatError', (name, pick) => {
  const copy = open(name);
  const { commitLogOffset, storeSize } = copy.records().find(pick);
  const [file, position] = inLog(copy, commitLogOffset);
  const outcomes = { decoded: 0, rejected: 0 };
  const property = fc.property(mutated(fs.readFileSync(file).subarray(position, position + storeSize)), (bytes) => {
    let entry;
    try {
      entry = decodeLogEntry(bytes);
    } catch (error) {
      expect(error).toBeInstanceOf(FormatError);
      outcomes.rejected++;
      return;
    }
    outcomes.decoded++;
    const { record } = entry;
    expect(record.body.length + Buffer.byteLength(record.topic)).toBeLessThan(bytes.length);
  });
  fc.assert(property, { seed: 1, numRuns: 1500 });
  expect(Math.min(outcomes.decoded, outcomes.rejected)).toBeGreaterThan(20);
});

describe('properties', () => {
  test('drops items without a name or a value, and lets the last of a name win', () => {
    const text = 'a\x011\x02\x01x\x02b\x01\x02loose\x02a\x012\x013\x02地区\x01华东\x02';
    expect([...decodeProperties(Buffer.from(text))]).toEqual([
      ['a', '2\x013'],
      ['地区', '华东'],
    ]);
  });

  test('read one at a time, they are the same', () => {
    const text = fc.array(fc.constantFrom('a', 'ab', 'b', '区', '\x01', '\x01', '\x02', '\x02a\x01'), {
      maxLength: 14,
    });
    const property = fc.property(text, fc.constantFrom('a', 'ab', '区'), (parts, name) => {
      const bytes = Buffer.from(parts.join(''));
      expect(new LazyProperties(bytes).get(name)).toBe(decodeProperties(bytes).get(name));
    });
    fc.assert(property, { seed: 17, numRuns: 1000 });
  });
});

test.each([
  ['TagA', 2598919],
  ['order-created', -392709271],
  ['订单', 1129459],
  ['polygenelubricants', -2147483648],
])('the tag %s hashes as in Java', (tags, hash) => expect(hashTags(tags)).toBe(hash));
