import fs from 'node:fs';
import { expect, test, vi } from 'vitest';
import { readLayout } from '../../src/store/layout.js';
import { patchLog } from '../../src/store/log/patch-log.js';
import { scanLog } from '../../src/store/scan/scan-log.js';
import { KeptThreads } from '../../src/store/scan/scanners.js';
import { SummaryCache } from '../../src/store/scan/summary-cache.js';
import { queuesSetup } from '../../src/store/scan/unit-source.js';
import { patchOf } from '../../src/store/segment-set.js';
import { overwrite } from '../support/damage/common.js';
import { StoreBuilder } from '../support/store-builder.js';

const RANGE = 256 << 10;

/** A log of 4 MiB whose first hole is longer than several ranges and than the scan's window. */
function withHoles() {
  const builder = new StoreBuilder(4 << 20, 20_000);
  const records = Array.from({ length: 400 }, () => builder.put('orders', { body: 'x'.repeat(9000) }));
  const layout = readLayout(builder.write().store, {});
  const [{ path: file }] = layout.log.segments;
  const bytes = fs.readFileSync(file);
  for (const [first, end] of [
    [10, 150],
    [380, 382],
  ])
    overwrite(file, records[first].offset, Buffer.alloc(records[end].offset - records[first].offset));
  const restoring = (index) => {
    const { offset, size } = records[index];
    return patchLog(layout, [patchOf(offset, bytes.subarray(offset, offset + size))]);
  };
  return { layout, restoring };
}

async function scan(layout, cache) {
  const setup = { logFileSize: layout.logFileSize, dispatchedEnd: 0, queues: queuesSetup(layout) };
  const summaries = [];
  cache?.keepFor(undefined);
  const onRange = (summary) => summaries.push({ summary, runs: summary.runs.length });
  const { records, damages } = await scanLog(layout.log.segments, setup, { cache }, onRange, RANGE);
  return { found: { records, damages, runs: summaries.map(({ runs }) => runs) }, first: summaries[0].summary };
}

test.each([10, 40, 100, 149, 380])('a plan sees record %i once it has restored it', async (index) => {
  const { layout, restoring } = withHoles();
  const cache = new SummaryCache(new KeptThreads());
  const before = await scan(layout, cache);
  const after = await scan(restoring(index), cache);
  expect(after.found).toEqual((await scan(restoring(index))).found);
  expect(after.found.records).toBe(before.found.records + 1);
  // The first range has looked through its hole, and no further.
  expect(after.first === before.first).toBe(index === 380);
});

test('a second survey reads nothing, although a file ends long before its size', async () => {
  const builder = new StoreBuilder(4 << 20, 20_000);
  builder.put('orders');
  const layout = readLayout(builder.write().store, {});
  layout.log.segments[0].allocated = 4 << 20;
  const cache = new SummaryCache(new KeptThreads());
  const before = await scan(layout, cache);
  const asked = vi.spyOn(cache, 'find');
  expect((await scan(layout, cache)).found).toEqual(before.found);
  expect(new Set(asked.mock.calls.map(([{ from }]) => from))).toEqual(new Set([0]));
});

test('a survey after the runs were freed gets them again', async () => {
  const { layout } = withHoles();
  const cache = new SummaryCache(new KeptThreads());
  const before = await scan(layout, cache);
  await cache.keepOnlyEvents();
  expect(before.first.runs).toHaveLength(0);
  expect((await scan(layout, cache)).found).toEqual(before.found);
});
