import fc from 'fast-check';
import { expect, test } from 'vitest';
import { covering } from '../../src/store/bisect.js';

test('an offset is covered if any range has it, whatever was asked before', () => {
  const range = fc.tuple(fc.nat(60), fc.nat(20)).map(([start, length]) => ({ start, end: start + length }));
  const offsets = fc.array(fc.integer({ min: -2, max: 85 }), { minLength: 30 });
  const property = fc.property(fc.array(range, { maxLength: 6 }), offsets, (ranges, asked) => {
    const isInside = (offset) => ranges.some(({ start, end }) => start <= offset && offset < end);
    expect(asked.map(covering(ranges))).toEqual(asked.map(isInside));
  });
  fc.assert(property, { seed: 17, numRuns: 300 });
});
