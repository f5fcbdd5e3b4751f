// The other tests run the kernel that this processor takes. This one holds the two to the same answers.
import fs from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { encodeRecord } from '../support/store-builder.js';

function start(name) {
  const code = fs.readFileSync(new URL(`../../src/store/scan/kernel/${name}.wasm`, import.meta.url));
  return new WebAssembly.Instance(new WebAssembly.Module(code), { properties: { hashText: () => 7 } }).exports;
}

function load(name) {
  const kernel = start(name);
  return (record) => {
    kernel.reset(true);
    new Uint8Array(kernel.memory.buffer).set(record, kernel.WINDOW.value);
    const end = kernel.scan(0, 1, record.length, 0, 0, 0);
    kernel.compare();
    const unit = Buffer.from(kernel.memory.buffer, kernel.UNITS.value, 20).toString('hex');
    return { end, odd: kernel.oddCount.value, events: kernel.eventCount.value, unit: end && unit };
  };
}

const [plain, withVectors] = [load('index'), load('simd')];

test('both kernels take a body of every length, and no body with a flipped bit', () => {
  for (let length = 1; length < 400; length++) {
    const body = Buffer.from(Array.from({ length }, (_, i) => (i * 131 + length * 7) ^ (i >> 2)));
    const record = Buffer.from(encodeRecord({ topic: 'orders', offset: 0, body }));
    expect([plain(record).end, withVectors(record).end]).toEqual([record.length, record.length]);
    record[88 + (((length * 37) % 101) % length)] ^= 1 << (length % 8);
    expect([plain(record).end, withVectors(record).end]).toEqual([0, 0]);
  }
});

test('both kernels make the same of any properties', () => {
  const piece = fc.constantFrom(
    'TAGS\x01',
    'DELAY\x013',
    'REAL_QID\x010',
    '\x01',
    '\x02',
    '\0',
    '中',
    'x',
    'y'.repeat(15),
  );
  const property = fc.property(fc.array(piece, { maxLength: 12 }), (pieces) => {
    const bare = Buffer.from(encodeRecord({ topic: 'orders', offset: 0, properties: {} }));
    const text = Buffer.from(pieces.join(''));
    const record = Buffer.concat([bare, text]);
    record.writeInt32BE(record.length, 0);
    record.writeInt16BE(text.length, bare.length - 2);
    expect(withVectors(record)).toEqual({ ...plain(record), end: record.length });
  });
  fc.assert(property, { seed: 17, numRuns: 1000 });
});

describe('bodies that are checked in one batch', () => {
  const kernel = start('simd');
  const bodyOf = (length, seed) =>
    Buffer.from(Array.from({ length }, (_, i) => Math.imul(i + seed, i * 131 + 0x9e3779b1) >>> 24));

  function logOf(bodies) {
    const starts = [0];
    const records = bodies.map((body, slot) => {
      const record = encodeRecord({ topic: 'orders', offset: starts.at(-1), slot, body });
      starts.push(starts.at(-1) + record.length);
      return record;
    });
    return { starts, log: Buffer.concat(records) };
  }

  function scan(log) {
    kernel.reset(true);
    new Uint8Array(kernel.memory.buffer).set(log, kernel.WINDOW.value);
    return kernel.scan(0, log.length, log.length, 0, 0, 0);
  }

  test('pass together, whatever their lengths', () => {
    for (const lengths of [[...Array(700).keys()], Array.from({ length: 100 }, (_, i) => 4030 + i)]) {
      const { log } = logOf(lengths.map(bodyOf));
      expect([scan(log), kernel.soundUntil.value]).toEqual([log.length, log.length]);
    }
  });

  test('stop the scan at the first with a flipped bit, in itself or in its CRC', () => {
    const lengths = Array.from({ length: 150 }, (_, i) => (i % 25 === 0 ? 4094 + i / 25 : 1 + ((i * 37) % 300)));
    const { starts, log } = logOf(lengths.map(bodyOf));
    const flip = fc.record({ record: fc.nat(lengths.length - 1), bit: fc.nat(), isInCrc: fc.boolean() });
    const flips = fc.uniqueArray(flip, { minLength: 1, maxLength: 3, selector: ({ record }) => record });
    const property = fc.property(flips, (all) => {
      const damaged = Buffer.from(log);
      for (const { record, bit, isInCrc } of all)
        damaged[starts[record] + (isInCrc ? 8 + ((bit >> 3) % 4) : 88 + ((bit >> 3) % lengths[record]))] ^=
          1 << (bit % 8);
      expect(scan(damaged)).toBe(starts[Math.min(...all.map(({ record }) => record))]);
    });
    fc.assert(property, { seed: 17, numRuns: 2000 });
  });

  test('do not hide each other when they have the same damage, or have changed places', () => {
    const { starts, log } = logOf(Array.from({ length: 400 }, (_, i) => bodyOf(100, i)));
    for (let other = 1; other < 400; other++) {
      const [twice, swapped] = [Buffer.from(log), Buffer.from(log)];
      for (const [one, two] of [
        [0, other],
        [other, 0],
      ]) {
        twice[starts[one] + 90] ^= 4;
        log.copy(swapped, starts[one] + 88, starts[two] + 88, starts[two] + 188);
      }
      expect([scan(twice), scan(swapped)]).toEqual([0, 0]);
    }
  });
});
