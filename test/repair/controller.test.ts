// The last 3 records of controller-5.3.3 are past its confirm offset, in slots 151 to 153 of orders/0.
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { planRepair, verify } from '../../src/index.js';
import { overwrite } from '../support/damage.js';
import { faults, open } from '../support/samples.js';
import { repairAll } from '../support/whole-repair.js';

const CONFIRM_OFFSET_AT = 32;
const endsOf = ({ steps }) => steps.flatMap(({ maxOffset }) => maxOffset ?? []);

test.each([
  ['consumequeue/orders/0', [151n]],
  ['consumequeue', [151n, 150n]],
])('unconfirmed records get no units when %s is rebuilt', async (lost, ends) => {
  const copy = open('controller-5.3.3');
  fs.rmSync(copy.file(lost), { recursive: true });
  expect(endsOf(await repairAll(copy, { conf: copy.conf }))).toEqual(ends);
  expect(faults(await verify(copy.store))).toEqual([]);
  expect((await planRepair(copy.store)).steps).toEqual([]);
});

test('a stale confirm offset keeps no record from its unit', async () => {
  const copy = open('controller-5.3.3');
  const stale = Buffer.alloc(8);
  stale.writeBigInt64BE(BigInt(copy.records()[100].commitLogOffset));
  overwrite(copy.file('checkpoint'), CONFIRM_OFFSET_AT, stale);
  fs.rmSync(copy.file('consumequeue'), { recursive: true });
  expect(endsOf(await repairAll(copy, { conf: copy.conf }))).toEqual([154n, 150n]);
});
