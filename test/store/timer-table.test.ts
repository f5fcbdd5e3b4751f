import { expect, test } from 'vitest';
import { NARROW, STATE, TimerTable, WIDE } from '../../src/survey/scheduled/timer-table.js';

test('rows keep their cells and their keys as the table grows, and as finished ones go', () => {
  const table = new TimerTable();
  const keys = Array.from({ length: 30_000 }, (_, key) => key);
  for (const key of keys) {
    if (table.isFull) table.compact(true);
    const row = table.add(-key, key);
    table.set(row, WIDE.physicalOffset, key * 2 ** 33);
    table.set(row, WIDE.name, key);
    table.setNarrow(row, NARROW.state, STATE.waits);
    if (key % 3 === 2) table.finish(1 - key, key - 1);
  }
  table.compact(false);
  const left = keys.filter((key) => key % 3 !== 1);
  expect(table.length).toBe(left.length);
  expect(left.filter((key) => table.get(table.rowAt(key * 2 ** 33), WIDE.name) !== key)).toEqual([]);
  expect(keys.filter((key) => table.finish(-key, key) >= 0 !== (key % 3 !== 1))).toEqual([]);
});
