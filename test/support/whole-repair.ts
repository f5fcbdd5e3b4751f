import fs from 'node:fs';
import { expect } from 'vitest';
import { applyRepair, planRepair } from '../../src/index.js';

/** Runs `repair`, whose own check must pass. */
export async function repairAll({ store, options: own }, options = {}) {
  const plan = await planRepair(store, { ...own, ...options });
  const result = await applyRepair(plan, options);
  expect(result.problems).toEqual([]);
  return { ...plan, ...result };
}

export const kindsOf = ({ steps }) => steps.map(({ kind }) => kind).filter((kind) => kind !== 'rebuild-index');

export function exported({ exportFile }) {
  return fs.readFileSync(exportFile, 'utf8').trim().split('\n').map(JSON.parse);
}
