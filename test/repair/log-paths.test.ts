import { expect, test } from 'vitest';
import { planRepair, verify } from '../../src/index.js';
import { addTwin } from '../cases/log-paths.js';
import { faults, open } from '../support/samples.js';

test.each([
  [0, undefined],
  [1, undefined],
  [4, Buffer.alloc(0)],
])('with a twin of zeros for file %i, the file with data is read', async (index, content) => {
  const copy = open('two-paths-4.9.7');
  const twin = addTwin(copy, index, content);
  const report = await verify(copy.store, copy.options);
  expect(faults(report)).toEqual(['error segment-duplicate']);
  expect([report.checked.records, report.forecast.safe]).toEqual([copy.records().length, false]);
  const { steps } = await planRepair(copy.store, copy.options);
  expect(steps.map(({ kind, file }) => [kind, twin.endsWith(file)])).toEqual([['quarantine', true]]);
});
