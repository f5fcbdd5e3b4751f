import fs from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { dump, FormatError } from '../../src/index.js';
import { scratch } from '../support/fixtures.js';
import { fileFor, FURTHER } from '../support/further-files.js';
import { collect } from '../support/samples.js';
import { readBytes } from '../../src/store/read.js';

test.each(Object.keys(FURTHER))('%s reads damaged bytes within their bounds, or throws a FormatError', (name) => {
  const { decode, file, size } = fileFor(name);
  const sound = readBytes(file, 0, Math.min(fs.statSync(file).size, 2000));
  expect(decode(sound)).toBeDefined();
  const outcome = (bytes) => {
    try {
      return decode(bytes);
    } catch (error) {
      expect(error).toBeInstanceOf(FormatError);
      return error.code;
    }
  };
  const changes = fc.array(fc.tuple(fc.nat(size), fc.nat(255)), { maxLength: 4 });
  const property = fc.property(changes, fc.oneof(fc.nat(size), fc.constant(sound.length)), (changed, length) => {
    const bytes = sound.slice(0, length);
    for (const [at, value] of changed) bytes[at] = value;
    // What surrounds the bytes in their buffer must not count.
    const framed = Buffer.concat([Buffer.alloc(9, 0xee), bytes, Buffer.alloc(4000, 0xee)]);
    expect(outcome(new Uint8Array(framed).subarray(9, 9 + bytes.length))).toEqual(outcome(bytes));
  });
  fc.assert(property, { seed: 20, numRuns: 300 });
  expect(outcome(new Uint8Array(1))).toEqual(expect.any(String));
});

test.each(Object.keys(FURTHER).filter((name) => FURTHER[name][3]))(
  'dump takes the file of %s, under any name',
  async (name) => {
    const { file, kind } = fileFor(name);
    const notes = [];
    const entries = await collect(dump(file, { onNote: (note) => notes.push(note) }));
    expect([[...new Set(entries.map((entry) => entry.kind))], notes]).toEqual([[kind], []]);
    const renamed = `${scratch()}/copy`;
    fs.renameSync(file, renamed);
    expect(await collect(dump(renamed))).toEqual(entries);
  },
);

test('dump steps over a bad unit of the timer log', async () => {
  const { file } = fileFor('decodeTimerUnit');
  const [entries, bytes, notes] = [await collect(dump(file)), fs.readFileSync(file), []];
  fs.writeFileSync(file, bytes.fill(7, 52, 60));
  expect(await collect(dump(file, { onNote: (note) => notes.push(note) }))).toEqual(entries.toSpliced(1, 1));
  expect(notes).toEqual([expect.stringContaining('1 bad unit, the first at byte 52')]);
});
