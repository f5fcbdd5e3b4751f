import { afterEach, expect, test, vi } from 'vitest';
import { parseRate } from '../../src/cli/numbers.js';
import { createPacer } from '../../src/store/scan/pacer.js';

afterEach(() => vi.restoreAllMocks());

test('a pacer waits out what the reads did not take, and saves nothing up', () => {
  let now = 0;
  const waits = [];
  vi.spyOn(performance, 'now').mockImplementation(() => now);
  vi.spyOn(Atomics, 'wait').mockImplementation((_, __, ___, ms) => (now += waits[waits.push(ms) - 1]));
  const pace = createPacer(10_000);
  for (const took of [0, 30, 5000, 0]) {
    now += took;
    pace(1000);
  }
  expect(waits).toEqual([100, 70, 0, 100]);
});

test.each([
  ['50M', 50 << 20],
  ['1.5 GiB/s', 1.5 * 2 ** 30],
  ['200kb', 200 << 10],
  ['100000', 100_000],
])('the rate %s', (text, bytes) => {
  expect(parseRate(text)).toBe(bytes);
});
