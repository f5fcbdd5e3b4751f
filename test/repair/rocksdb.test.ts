// Every file of every database, lost, cut and flipped. The undamaged sample is the judge here, and real brokers are in
// test/broker/databases.test.ts.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { applyRepair, planOffsetReset, planRepair, undoRepair, verify } from '../../src/index.js';
import { tablesOf } from '../support/config-databases.js';
import { databasesOf, FILE_HARMS, partsOf, tableWith } from '../support/damage/databases.js';
import { keepPeer } from '../support/damage/log.js';
import { effort } from '../support/effort.js';
import { sample, scratch } from '../support/fixtures.js';
import { followErrors } from '../support/printed-commands.js';
import { unitsOf } from '../support/queue-database.js';
import { faults, open } from '../support/samples.js';
import { tree } from '../support/tree.js';
import { repairAll } from '../support/whole-repair.js';

const isUsers = (name) =>
  !/^(rmq_sys_|RMQ_SYS_|SCHEDULE_|TBW|SELF_|Bench|OFFSET_|Default|broker-a|CID_|TOOLS_|FILTERSRV)/.test(name);
const SAMPLES = [
  'rocksdb-5.3.3',
  'rocksdb-killed-5.5.0',
  'config-single-5.5.0',
  'config-v2-5.5.0',
  'rocksdb-config-5.1.4',
];

test.each(effort(['config-single-5.5.0'], SAMPLES))('no damaged file of %s costs a message', async (name) => {
  const [original, copy] = [open(name), sample(scratch())];
  const [units, tables] = [await unitsOf(original), await tablesOf(original, { conf: original.conf })];
  let repaired = 0;
  const files = databasesOf(original).flatMap((folder) => partsOf(original, folder));
  const faultsToTry = files
    .filter((_, i) => effort(i % 3 === 0, true))
    .flatMap((file) => [
      [file, 'lost'],
      ...effort([0.5], [0.02, 0.97]).flatMap((share) => [
        [file, 'cut', share],
        [file, 'flipped', share],
      ]),
    ]);
  for (const [file, harm, share] of faultsToTry) {
    const what = `${file} ${harm} ${share ?? ''}`;
    fs.rmSync(copy.store, { recursive: true, force: true });
    execFileSync('cp', ['-a', original.store, original.conf, copy.dir]);
    FILE_HARMS[harm](copy.file(file), share);
    const before = tree(copy.store);
    const plans = await followErrors(copy).catch((error) => expect.fail(`${what}: ${error.message}`));
    repaired += Number(plans.length > 0);

    expect.soft(await unitsOf(copy), what).toEqual(units);
    const after = await tablesOf(copy, { conf: copy.conf });
    const used = new Set(Object.keys(units).map((queue) => queue.split('/')[0]));
    for (const topic of [...used].filter((each) => isUsers(each) && tables.topics[each]))
      expect.soft(after.topics[topic]?.readQueueNums, `${what}: ${topic}`).toBeGreaterThan(0);
    for (const [key, offsets] of Object.entries(tables.offsets).filter(([key]) => isUsers(key))) {
      const group = key.split('@')[1];
      if (tables.groups[group]) expect.soft(after.groups, `${what}: ${key}`).toHaveProperty([group]);
      for (const [queueId, offset] of Object.entries(offsets).filter(([id]) => units[`${key.split('@')[0]}/${id}`]))
        expect.soft(after.offsets[key]?.[queueId], `${what}: ${key}`).toBeLessThanOrEqual(offset);
    }
    // No entry is in these files.
    if (!file.endsWith('.sst')) expect.soft(after, what).toEqual(tables);
    expect
      .soft(
        plans.map(({ cost }) => cost.skipped),
        what,
      )
      .toEqual(plans.map(() => 0));
    expect
      .soft(
        (await planRepair(copy.store, { conf: copy.conf })).steps.filter(({ kind }) => kind === 'write-database'),
        what,
      )
      .toEqual([]);
    for (let left = plans.length; left > 0; left--) await undoRepair(copy.store);
    expect.soft(tree(copy.store), what).toEqual(before);
  }
  expect(repaired).toBeGreaterThan(faultsToTry.length / 2);
});

describe('a damaged database of offsets', () => {
  const offsetsOf = async (copy) => (await tablesOf(copy, { conf: copy.conf })).offsets;

  test('costs no replay where only the end of its table is cut', async () => {
    const copy = open('rocksdb-5.3.3');
    const offsets = await offsetsOf(copy);
    FILE_HARMS.cut(tableWith(copy, 'config/consumerOffsets', 'orders@billing'));
    expect(await repairAll(copy)).toMatchObject({ otherErrors: [], atLeast: { duplicated: false } });
    expect(await offsetsOf(copy)).toEqual(offsets);
  });

  test("takes a peer's where its entries are lost, and otherwise leaves the choice to the user", async () => {
    const copy = open('rocksdb-5.3.3');
    const offsets = await offsetsOf(copy);
    keepPeer(copy);
    FILE_HARMS.lost(tableWith(copy, 'config/consumerOffsets', 'orders@billing'));
    expect(await planRepair(copy.store)).toMatchObject({
      steps: [],
      otherErrors: [{ code: 'config-database-damaged' }],
    });
    await repairAll(copy, { peer: copy.peer });
    expect(await offsetsOf(copy)).toEqual(offsets);
  });

  test('is not taken for sound when its MANIFEST has lost its last records', async () => {
    const copy = open('rocksdb-5.3.3');
    FILE_HARMS.cut(copy.file('config/consumerOffsets/MANIFEST-000005'), 0.9);
    expect(faults(await verify(copy.store))).toEqual(['error config-database-damaged']);
  });
});

test('after a crash, a group is moved to the end that the log shows, and not to that of the database', async () => {
  const copy = open('rocksdb-killed-5.5.0');
  const { moves } = await planOffsetReset(copy.store, {
    groups: ['late'],
    newGroup: true,
    topics: ['orders'],
    to: 'end',
  });
  const ends = [0, 1].map(
    (id) => copy.records().findLast(({ topic, queueId }) => topic === 'orders' && queueId === id).queueOffset + 1,
  );
  expect(moves.map(({ to }) => Number(to))).toEqual(ends);
});

test('an old table that is put back does not outrank a new database', async () => {
  const copy = open('rocksdb-5.3.3');
  const table = tableWith(copy, 'config/consumerOffsets', 'orders@billing');
  const bytes = fs.readFileSync(table);
  await applyRepair(await planOffsetReset(copy.store, { groups: ['billing'], to: 'start' }));
  const { offsets } = await tablesOf(copy);
  fs.writeFileSync(table, bytes);
  expect(faults(await verify(copy.store))).toEqual([]);
  await applyRepair(await planOffsetReset(copy.store, { groups: ['auditor'], to: 'start' }));
  expect((await tablesOf(copy)).offsets['orders@billing']).toEqual(offsets['orders@billing']);
});

test('with all three databases lost, the tables come back as databases', async () => {
  const [copy, peer] = [open('rocksdb-5.3.3'), open('rocksdb-5.3.3')];
  for (const name of ['topics', 'subscriptionGroups', 'consumerOffsets'])
    fs.rmSync(copy.file('config', name), { recursive: true });
  await repairAll(copy, { conf: copy.conf, peer: peer.store });
  expect((await tablesOf(copy)).offsets).toEqual((await tablesOf(peer)).offsets);
  expect(fs.existsSync(copy.file('config/consumerOffset.json'))).toBe(false);
});
