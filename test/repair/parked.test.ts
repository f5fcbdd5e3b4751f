import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ParkedByKey } from '../../src/repair/audit/parked.js';

test("the audit's table of waiting messages holds what a Map would", () => {
  // Keys that differ only in their high bits share a chain.
  const key = fc.tuple(fc.nat(40), fc.nat(12)).map(([high, low]) => high * 2 ** 40 + low * 300);
  const parked = fc.record({
    topic: fc.constant('topic'),
    queueId: fc.integer(),
    queueOffset: fc.maxSafeInteger(),
    physicalOffset: fc.maxSafeNat(),
    isQueued: fc.boolean(),
    before: fc.nat(1000),
    after: fc.nat(1000),
    isAffected: fc.boolean(),
    isBookkeeping: fc.boolean(),
    dueAt: fc.double(),
    name: fc.maxSafeNat(),
  });
  const steps = fc.array(fc.tuple(key, parked, fc.nat(3)), { minLength: 800, maxLength: 800 });
  const property = fc.property(fc.noBias(steps), (all) => {
    const [table, map] = [new ParkedByKey('topic'), new Map()];
    for (const [key, parked, dice] of all) {
      expect(table.take(key)).toEqual(map.get(key));
      map.delete(key);
      if (dice === 0) continue;
      table.add(key, parked);
      map.set(key, parked);
    }
    for (const [key] of all) expect(table.get(key)).toEqual(map.get(key));
    const left = [];
    table.forEach((each) => left.push(each));
    const inOrder = (list) => list.sort((a, b) => a.physicalOffset - b.physicalOffset);
    expect(inOrder(left)).toEqual(inOrder([...map.values()]));
  });
  fc.assert(property, { seed: 17, numRuns: 5 });
});
