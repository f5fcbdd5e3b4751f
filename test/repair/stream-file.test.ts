import fs from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BLOCK } from '../../src/plan/blocks.js';
import { Disk } from '../../src/repair/executor/disk.js';
import { StreamFile } from '../../src/repair/executor/stream-file.js';
import { open } from '../support/samples.js';

test('a file that is written in pieces holds them, and zeros between them', () => {
  const copy = open('stalled-4.5.2');
  const length = fc.oneof(fc.nat(5000), fc.constantFrom(BLOCK - 1, BLOCK, 2 * BLOCK + 1));
  const property = fc.property(fc.array(fc.tuple(length, length), { maxLength: 5 }), (pieces) => {
    const stream = new StreamFile(new Disk(copy.store), copy.file('pieces'));
    const expected = pieces.flatMap(([gap, size], i) => {
      const bytes = Buffer.alloc(size + 1, `piece ${i}`);
      stream.write(bytes, stream.end + gap);
      return [Buffer.alloc(gap), bytes];
    });
    stream.sync();
    stream.close();
    expect(fs.readFileSync(copy.file('pieces')).equals(Buffer.concat(expected))).toBe(true);
  });
  fc.assert(property, { seed: 17, numRuns: 25 });
});
