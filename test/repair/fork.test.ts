import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { applyRepair, compare, planRepair, verify } from '../../src/index.js';
import { readCheckpoint } from '../../src/store/checkpoint.js';
import { ownRecords } from '../cases/replicas.js';
import { overwrite } from '../support/damage/common.js';
import { fileName } from '../support/damage/log.js';
import { unpack } from '../support/fixtures.js';
import { forkedStores, goesOn, replica } from '../support/replicas.js';
import { faults } from '../support/samples.js';

const kinds = ({ steps }) => steps.map(({ kind }) => kind);

async function cut(slave, master) {
  const options = { role: 'slave', peer: master.store };
  const plan = await planRepair(slave.store, options);
  await applyRepair(plan, { acceptLoss: true });
  expect(await compare(master.store, slave.store)).toMatchObject({ verdict: 'lagging', problems: [] });
  // As a master, so that cursors and offsets are judged too.
  expect(faults(await verify(slave.store))).toEqual([]);
  expect((await planRepair(slave.store, options)).steps).toEqual([]);
  return plan;
}

test.each(['slave', 'rejoined'])('the %s store exports its own messages, and none of its master', async (name) => {
  const stores = forkedStores();
  await cut(stores[name], stores.master);
  const folder = stores[name].file('.mqstore');
  const file = fs.readdirSync(folder, { recursive: true }).find((each) => each.endsWith('skipped.jsonl'));
  const lines = fs.readFileSync(path.join(folder, file), 'utf8').trim().split('\n');
  const exported = lines.map((line) => JSON.parse(line)).filter(({ topic }) => topic);
  const own = ownRecords(stores.slave).map(({ commitLogOffset, properties }) => ({ commitLogOffset, properties }));
  expect(exported).toMatchObject(own);
});

test('whole files after the cut go, and the checkpoint goes back', async () => {
  const [slave, master] = [replica(40, goesOn(200, 'own', 0)), replica(40, goesOn(5, 'new', 9000))];
  await cut(slave, master);
  expect(fs.readdirSync(slave.file('commitlog'))).toEqual([fileName(0), fileName(4096)]);
  expect(readCheckpoint(slave.store).logFlushedAt).toBeLessThanOrEqual(slave.records[39].time);
});

test("the master's messages of the same size and slots are not taken for the slave's lost tail", async () => {
  const plan = await cut(replica(10, goesOn(5, 'own', 0)), replica(10, goesOn(9, 'new', 9000)));
  expect([plan.cost, plan.losses.length]).toEqual([{ recovered: 0, skipped: 5, duplicated: 0 }, 1]);
});

test('a hole before the fork is restored in the same run', async () => {
  const slave = replica(40, goesOn(5, 'own', 0));
  overwrite(slave.file('commitlog', fileName(0)), slave.records[3].offset + 90, [1, 2, 3]);
  const plan = await cut(slave, replica(40, goesOn(9, 'new', 9000)));
  expect(plan.cost).toMatchObject({ recovered: 1, skipped: 5 });
});

test('a slave that is only ahead of its peer, or behind it, keeps all', async () => {
  for (const peer of [replica(20), replica(90)])
    expect(await planRepair(replica(50).store, { role: 'slave', peer: peer.store })).toMatchObject({
      steps: [],
      notes: [],
    });
});

test('without both kinds of evidence a fork is left, with a note', async () => {
  const { slave, master, rejoined } = forkedStores();
  const [elected, rival] = [replica(10, goesOn(5, 'own', 0)), replica(10, goesOn(9, 'new', 9000))];
  for (const each of [elected, rival]) fs.writeFileSync(each.file('epochFileCheckpoint'), '1\n0\n1-0\n');
  for (const [store, peer, options, why] of [
    [master, slave, {}, 'the side that went on'],
    [master, slave, { role: 'slave' }, 'the side that went on'],
    [master, rejoined, { role: 'slave' }, 'the side that went on'],
    [slave, master, {}, 'give its --conf'],
    [rejoined, master, {}, 'give its --conf'],
    [slave, master, { role: 'master' }, 'is a master'],
    [slave, master, { role: 'slave', only: ['queue-ahead-of-log'] }, 'without --only'],
    [replica(10, goesOn(9, 'left', 0)), replica(10, goesOn(9, 'right', 3)), { role: 'slave' }, 'do not show'],
    [elected, rival, { role: 'slave' }, 'election'],
  ]) {
    const plan = await planRepair(store.store, { ...options, peer: peer.store });
    expect(kinds(plan).filter((kind) => kind.startsWith('cut'))).toEqual([]);
    expect(plan.notes.join()).toContain(why);
  }
});

test.each([
  ['dledger-4.9.7', ['dledger-n0', 'data'], false],
  ['rocksdb-5.3.3', ['commitlog'], true],
])('a fork in %s is found, and within one term it is left', async (name, folder, isCut) => {
  const [slave, master] = [unpack(name), unpack(name)];
  for (const { commitLogOffset } of master.records().slice(-2)) {
    const position = commitLogOffset % 65536;
    // A high byte of the store time, which moves on by years.
    const file = master.file(...folder, fileName(commitLogOffset - position));
    overwrite(file, position + 58, [2]);
  }
  expect(await compare(slave.store, master.store)).toMatchObject({ verdict: 'forked', keep: 1 });
  const plan = await planRepair(slave.store, { role: 'slave', peer: master.store });
  expect([kinds(plan).includes('cut-fork'), plan.notes.join().includes('election')]).toEqual([isCut, !isCut]);
});

test('a slave that followed its master again and was then promoted is not cut', async () => {
  const history = (name, pause, last) => (put, builder) => {
    const start = builder.time;
    goesOn(3, name, pause)(put, builder);
    builder.time = start + 20_000;
    put(10, 'both');
    goesOn(last, 'promoted', 9000)(put, builder);
  };
  const [promoted, old] = [replica(10, history('own', 0, 20)), replica(10, history('new', 9000, 0))];
  const plan = await planRepair(promoted.store, { role: 'slave', peer: old.store });
  expect([plan.steps, plan.notes.join()]).toEqual([[], expect.stringContaining('do not show')]);
  expect(await compare(promoted.store, old.store)).toMatchObject({ verdict: 'forked', keep: null });
});
