import fc from 'fast-check';
import { expect, test } from 'vitest';
import { lostLines } from '../../src/plan/lost-lines.js';

test('the lines of lost messages are their JSON, whatever the size of their numbers', () => {
  const near = (value) => fc.integer({ min: -10, max: 10 }).map((step) => value + step);
  const number = fc.oneof(fc.nat(1100), ...[1e4, 1e8, 1e12].map(near), fc.maxSafeNat());
  const run = fc.record({
    topic: fc.constantFrom('orders', '订"单\n'),
    queueId: fc.integer(),
    queueOffset: number.map((value) => Math.min(value, 2 ** 52)),
    count: fc.constantFrom(1, 3, 3000),
  });
  const property = fc.property(run, number, fc.nat(), (lost, physicalOffset, size) => {
    const hasUnit = (queueOffset) => queueOffset % 3 > 0;
    const reader = { physicalOffset, size, read: (queueOffset) => (hasUnit(queueOffset) ? 'message' : 'unused') };
    let text = '';
    for (const bytes of lostLines(lost, reader, { start: 0, end: Infinity })) text += Buffer.from(bytes).toString();
    const lines = Array.from({ length: lost.count }, (_, i) => {
      const { topic, queueId, queueOffset: first } = lost;
      const where = hasUnit(first + i) && { commitLogOffset: physicalOffset, storeSize: size };
      return `${JSON.stringify({ lost: true, ...where, topic, queueId, queueOffset: first + i })}\n`;
    });
    expect(text).toBe(lines.join(''));
  });
  fc.assert(property, { seed: 17, numRuns: 60 });
});
