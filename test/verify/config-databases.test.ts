import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { applyRepair, dump, info, planOffsetReset, planRepair, trace, verify } from '../../src/index.js';
import { databaseFiles, put, tablesOf, writeOldOffsets } from '../support/config-databases.js';
import { overwrite } from '../support/damage/common.js';
import { collect, faults, open } from '../support/samples.js';
import { tree } from '../support/tree.js';

const [SEPARATE, SINGLE, V2] = ['rocksdb-5.3.3', 'config-single-5.5.0', 'config-v2-5.5.0'];
const V2_OFFSET_KEY = '\x01\0\x01\x02\0\x07billing\x01\0\x06orders\x01\0\0\0\0';

const brokersTables = (copy) => JSON.parse(fs.readFileSync(path.join(copy.dir, 'tables.json'), 'utf8'));
const unchecked = ({ notChecked }) => notChecked.find(({ part }) => part === 'RocksDB config')?.reason;

test.each([SINGLE, V2])('%s has the tables that its broker had, and every command uses them', async (name) => {
  const copy = open(name);
  const [ours, theirs] = [await tablesOf(copy), brokersTables(copy)];
  expect(ours.offsets).toEqual(theirs.offsets);
  expect(theirs).toMatchObject({ topics: ours.topics, groups: ours.groups });
  // The broker adds its timer topic at each start, and v2 saves only what an operator has created.
  const saved =
    name === V2 ? ['orders'] : Object.keys(theirs.topics).filter((topic) => topic !== 'rmq_sys_wheel_timer');
  expect(Object.keys(ours.topics)).toEqual(saved.sort());

  for (const options of [{}, { conf: copy.conf }]) {
    const report = await verify(copy.store, options);
    expect([faults(report), unchecked(report)]).toEqual([[], undefined]);
  }
  const unread = await collect(dump(copy.store, { unconsumedBy: 'billing' }));
  expect(unread).toHaveLength(6);
});

test('info and trace place a group by its offsets in RocksDB', async () => {
  const { store } = open(V2);
  expect((await info(store)).groups).toMatchObject([{ group: 'billing', lag: 6n }]);
  const told = async (key) =>
    JSON.stringify((await trace(store, key)).messages[0].events, (_, value) =>
      typeof value === 'bigint' ? String(value) : value,
    );
  expect(await told('read-0')).toContain('"passed":true');
  expect(await told('unread-0')).toContain('"passed":false');
});

test('an offset beyond its queue is found, and only reset-offsets moves it', async () => {
  const copy = open(V2);
  put(copy, 'rdb', V2_OFFSET_KEY, [0, 0, 0, 0, 0, 0, 0, 99]);
  fs.rmSync(copy.file('consumequeue', 'orders', '1'), { recursive: true });
  const before = tree(copy.file('config', 'rdb'));
  await applyRepair(await planRepair(copy.store));
  const report = await verify(copy.store);
  expect(faults(report)).toEqual(['warning consumer-offset-beyond-queue']);
  const found = report.findings[0];
  expect(found).toMatchObject({
    file: 'config/rdb',
    queueOffset: 99n,
    command: expect.stringContaining('reset-offsets'),
  });
  expect(tree(copy.file('config', 'rdb'))).toEqual(before);
  await applyRepair(await planOffsetReset(copy.store, { groups: ['billing'], to: 'start' }), { acceptLoss: true });
  expect(faults(await verify(copy.store))).toEqual([]);
  expect(fs.existsSync(copy.file('config', 'consumerOffset.json'))).toBe(false);
});

test.each([
  [SEPARATE, 'topics', /sst$/, (file) => overwrite(file, 10, 'damage'), /may start/],
  [SINGLE, 'metadata', /^MANIFEST/, (file) => overwrite(file, 10, 'damage'), /does not start/],
  [V2, 'rdb', /log$/, (file) => overwrite(file, 10, 'damage'), /may start/],
  [V2, 'rdb', /^CURRENT/, (file) => fs.rmSync(file), /does not start\.$/],
  [SEPARATE, 'topics', /^CURRENT/, (file) => fs.rmSync(file), /second attempt.*deletes their files/],
])('damage in %s to %s %s is one finding', async (name, folder, pattern, harm, consequence) => {
  const copy = open(name);
  const [file] = databaseFiles(copy, folder, pattern);
  harm(file);
  const report = await verify(copy.store);
  expect(faults(report)).toEqual(['error config-database-damaged']);
  expect(report.findings[0]).toMatchObject({
    file: path.relative(copy.store, file),
    consequence: expect.stringMatching(consequence),
  });
  expect(report.forecast?.safe).not.toBe(true);
});

test.each([
  ['a merge operand', 2, [0]],
  ['an entry of an unknown form', 1, 'short'],
])('%s leaves the config not checked', async (what, kind, value) => {
  const copy = open(V2);
  put(copy, 'rdb', V2_OFFSET_KEY, value, kind);
  const report = await verify(copy.store);
  expect([faults(report), unchecked(report)]).toEqual([[], expect.stringContaining(what)]);
  await expect(collect(dump(copy.store, { unconsumedBy: 'billing' }))).rejects.toThrow(what);
});

test('a JSON file beside its database counts only by what a start would do with it', async () => {
  const copy = open(SEPARATE);
  const before = await tablesOf(copy);
  writeOldOffsets(copy, 0);
  expect(faults(await verify(copy.store))).toEqual([]);
  writeOldOffsets(copy, 5);
  expect(faults(await verify(copy.store))).toEqual(['warning config-import-pending']);
  writeOldOffsets(copy, '{');
  expect(faults(await verify(copy.store))).toEqual(['error config-import-fails']);
  expect(await tablesOf(copy)).toEqual(before);
});

test('a database that is gone is missed, unless a file will fill it again', async () => {
  const copy = open(SEPARATE);
  fs.rmSync(copy.file('config', 'consumerOffsets'), { recursive: true });
  expect(faults(await verify(copy.store))).toEqual(['error config-missing']);
  writeOldOffsets(copy, 5);
  // That file lacks a group, and the cursors of the transactions.
  expect(faults(await verify(copy.store))).toEqual([
    'warning consumer-offsets-absent',
    'warning transactions-repeated',
  ]);
});

test('a database that has begun anew has lost its topics', async () => {
  const copy = open(SEPARATE);
  fs.rmSync(copy.file('config', 'subscriptionGroups'), { recursive: true });
  fs.cpSync(open('healthy-5.5.0').file('rocksdbstore'), copy.file('config', 'subscriptionGroups'), { recursive: true });
  expect(faults(await verify(copy.store))).toEqual(['error config-wiped']);
});

test('of two homes, the conf or a clear lead in time picks one; otherwise neither is believed', async () => {
  const copy = open(V2);
  const offset = async (options) => (await tablesOf(copy, options)).offsets['orders@billing'][0];
  const json = copy.file('config', 'consumerOffset.json');
  const written = Math.max(...databaseFiles(copy, 'rdb', /./).map((file) => fs.statSync(file).mtimeMs)) / 1000;
  writeOldOffsets(copy, 5);
  fs.utimesSync(json, written, written);
  expect(unchecked(await verify(copy.store))).toContain('--conf');
  expect(await offset({ conf: copy.conf })).toBe(10);
  fs.utimesSync(json, written - 3600, written - 3600);
  expect(await offset()).toBe(10);

  fs.writeFileSync(copy.file('config', 'topics.json'), '{"topicConfigTable":{}}');
  fs.writeFileSync(copy.file('config', 'subscriptionGroup.json'), '{"subscriptionGroupTable":{}}');
  fs.utimesSync(json, written + 3600, written + 3600);
  expect(await offset()).toBe(3);
});

test('other RocksDB state is not checked only if there is some', async () => {
  const copy = open('healthy-5.5.0');
  const isListed = async () => (await verify(copy.store)).notChecked.some(({ part }) => part === 'other RocksDB state');
  expect(await isListed()).toBe(false);
  fs.writeFileSync(copy.file('rocksdbstore', '000004.log'), 'a write');
  expect(await isListed()).toBe(true);
});
