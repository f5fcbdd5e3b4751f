import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { inflateBody } from '../../src/formats/compression/index.js';
import { FormatError } from '../../src/formats/errors.js';
import { FIXTURES } from '../support/fixtures.js';
import { mutated, thrown } from './decoding.js';
import { SAMPLE_BODIES } from './sample-bodies.js';

const FOLDER = path.join(FIXTURES, 'frames');
const FRAMES = fs.readdirSync(FOLDER).filter((name) => name !== 'README.md');
const FLAGS = { '.lz4': 0x101, '.zst': 0x201, '.zlib': 0x301 };

const frame = (name) => new Uint8Array(fs.readFileSync(path.join(FOLDER, name)));
const inflate = (body, maxBytes) => inflateBody({ body, sysFlag: 1 }, { maxBytes });
const hex = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex');

test.for(FRAMES)('%s inflates to its body', (name) => {
  const inflated = inflateBody({ body: frame(name), sysFlag: FLAGS[path.extname(name)] });
  expect(SAMPLE_BODIES[name.split('.')[0]]().equals(inflated)).toBe(true);
});

test('a body that is not flagged as compressed is returned itself', () => {
  const body = frame('orders.zlib');
  expect(inflateBody({ body, sysFlag: 0x300 })).toBe(body);
});

test('a zlib body that is flagged as LZ4 inflates', () => {
  expect(SAMPLE_BODIES.orders().equals(inflateBody({ body: frame('orders.zlib'), sysFlag: 0x101 }))).toBe(true);
});

test.for(['', 'plain text'])('%j under the flag is corrupt', (text) => {
  expect(thrown(() => inflate(Buffer.from(text)))).toMatchObject({ code: 'body-corrupt', position: 0 });
});

test.for(['orders.lz4', 'orders.zst'])('%s may be followed by another frame, but by nothing else', (name) => {
  const body = SAMPLE_BODIES.orders();
  expect(Buffer.concat([body, body]).equals(inflate(Buffer.concat([frame(name), frame(name)])))).toBe(true);
  expect(thrown(() => inflate(Buffer.concat([frame(name), Buffer.from('junk')]))).message).toMatch(
    /other bytes follow/,
  );
});

describe.each(['orders.zlib', 'orders.lz4', 'orders.sums.lz4', 'orders.zst', 'orders.19.zst'])('%s', (name) => {
  const body = frame(name);
  const size = SAMPLE_BODIES.orders().length;

  test('fits a limit of its own size, and no smaller one', () => {
    expect(inflate(body, size)).toHaveLength(size);
    expect(inflate(body, Infinity)).toHaveLength(size);
    expect(thrown(() => inflate(body, size - 1)).code).toBe('body-too-large');
    expect(thrown(() => inflate(body, 0)).code).toBe('body-too-large');
  });

  test('is corrupt when cut short', () => {
    for (let length = body.length - 1; length >= 0; length -= 7) {
      expect(thrown(() => inflate(body.subarray(0, length))).code).toBe('body-corrupt');
    }
  });

  test('when mutated, inflates within the limit or throws a FormatError', () => {
    const property = fc.property(mutated(body), (input) => {
      try {
        // A small result may lie in Node's shared pool, whose size depends on the release.
        const { length, buffer } = inflate(input, 65_536);
        return length <= 65_536 && buffer.byteLength <= Math.max(65_536, Buffer.allocUnsafe(1).buffer.byteLength);
      } catch (error) {
        return error instanceof FormatError && error.position <= input.length;
      }
    });
    fc.assert(property, { seed: 1, numRuns: 400 });
  });
});

describe('zstd frames that promise too much', () => {
  test('a window of terabytes costs nothing', () => {
    const inflated = inflate(hex('28b52ffd 00 ff 1b0000 41'));
    expect(Buffer.from(inflated).toString()).toBe('AAA');
    expect(inflated.buffer.byteLength).toBeLessThanOrEqual(4096);
  });

  test('a content size of exabytes is only wrong', () => {
    expect(thrown(() => inflate(hex('28b52ffd e0 ffffffffffffff7f 1b0000 41'))).message).toMatch(
      /size that its header/,
    );
  });

  test('98,047 matches of 128 KiB in one block are refused at the first', () => {
    expect(thrown(() => inflate(hex('28b52ffd 00 58 5d0000 00 ffffff 54 000034 ffff01'))).code).toBe('body-corrupt');
  });

  test('128 MiB of runs stop at the default limit', () => {
    const body = hex(`28b52ffd 00 58 ${'020010 41'.repeat(1023)} 030010 41`);
    expect(thrown(() => inflate(body)).code).toBe('body-too-large');
  });
});
