import fs from 'node:fs';
import { expect } from 'vitest';
import { applyRepair, decodeDelayOffsets, planDelayRepair, RefusalError, undoRepair } from '../../src/index.js';
import { tree } from './tree.js';

export async function repair({ store }, options = {}) {
  const plan = await planDelayRepair(store, options);
  const result = await applyRepair(plan, options);
  expect(result.problems).toEqual([]);
  return { ...plan, ...result };
}

/** The table of `delayOffset.json`, which must also be that of its `.bak`. */
export function cursorsOf(copy) {
  const [main, backup] = ['', '.bak'].map((end) => fs.readFileSync(copy.file(`config/delayOffset.json${end}`)));
  expect(backup).toEqual(main);
  return Object.fromEntries(
    [...decodeDelayOffsets(main).offsetTable].map(([level, cursor]) => [level, Number(cursor)]),
  );
}

/** Repairs, runs `inspect` on the result, and then shows that a second run is idle and that undo restores everything. */
export async function roundTrip(copy, options, inspect) {
  const before = tree(copy.store);
  await inspect(await repair(copy, options));
  expect((await planDelayRepair(copy.store, options)).steps).toEqual([]);
  expect(await undoRepair(copy.store)).toMatchObject({ applied: true, problems: [] });
  expect(tree(copy.store)).toEqual(before);
}

/** Returns the refusal, which must have left the store as it was. */
export async function refusal(copy, action = () => repair(copy)) {
  const before = tree(copy.store, { withRepairs: true });
  const error = await action().then(
    () => 'no refusal',
    (thrown) => thrown,
  );
  expect(error).toBeInstanceOf(RefusalError);
  expect(tree(copy.store, { withRepairs: true })).toEqual(before);
  return error;
}

export const cost = (recovered, skipped = 0, duplicated = 0) => ({ recovered, skipped, duplicated });
