// What `compare` and `repair` make of a group, beyond the seeded damage of test/campaign/groups.test.ts.
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { compare, compareGroup, digest, planRepair, undoRepair, verify } from '../../src/index.js';
import { overwrite } from '../support/damage/common.js';
import { fileName } from '../support/damage/log.js';
import { entriesOf, inOwn, OF_LOG } from '../support/damage/nodes.js';
import { groupOf } from '../support/dledger.js';
import { scratch } from '../support/fixtures.js';
import { followCompare } from '../support/printed-commands.js';
import { forkedStores, pairOf } from '../support/replicas.js';
import { faults, open } from '../support/samples.js';
import { tree } from '../support/tree.js';
import { kindsOf, repairAll } from '../support/whole-repair.js';

const three = () => groupOf(open('dledger-4.9.7'));
const stores = (nodes) => nodes.map(({ store }) => store);
const codes = ({ problems }) => problems.map(({ code, node }) => `${code} ${node}`);
const commands = ({ next }) => next.flatMap((step) => step.commands);
const write = (node, offset, bytes) =>
  overwrite(inOwn(node, 'data', fileName(offset - (offset % 65536))), offset % 65536, bytes);
const makeHole = (node) => write(node, 139264, Buffer.alloc(4096));

async function digestOf({ store }, options) {
  const file = path.join(scratch(), 'digest');
  fs.writeFileSync(file, await digest(store, options));
  return file;
}

describe('DLedger', () => {
  test('a sound group starts in any order, and digests say the same as stores', async () => {
    const nodes = three();
    expect(await compareGroup(stores(nodes))).toMatchObject({ ok: true, problems: [], startOrder: [[0, 1, 2]] });
    makeHole(nodes[1]);
    for (const sides of [stores(nodes), await Promise.all(nodes.map((node) => digestOf(node)))]) {
      const report = await compareGroup(sides);
      expect([codes(report), report.startOrder]).toEqual([['needs-repair 1'], null]);
      expect(report.nodes.map(({ id, isSound }) => `${id} ${isSound}`)).toEqual(['n0 true', 'n1 false', 'n2 true']);
    }
  });

  test('two nodes that lag cannot start first', async () => {
    const nodes = three();
    for (const node of nodes.slice(0, 2)) {
      OF_LOG['a power cut'](node, entriesOf(node)[820]);
      await repairAll(node, { conf: node.conf, brokerVersion: '5.5.0', acceptLoss: true });
    }
    const { furthest, startOrder } = await compareGroup(stores(nodes));
    expect([furthest, startOrder]).toEqual([2, [[0, 2], [1]]]);
  });

  test.each([true, false])('a flipped term in the last entry wins no election, with an index: %s', async (hasIndex) => {
    const nodes = three();
    const entries = entriesOf(nodes[0]);
    OF_LOG['a power cut'](nodes[0], entries[800]);
    write(nodes[0], entries[799].offset + 23, [16]);
    if (hasIndex) expect(faults(await verify(nodes[0].store))).toContain('error dledger-entry-damaged');
    else fs.rmSync(inOwn(nodes[0], 'index'), { recursive: true });
    expect(await compareGroup(stores(nodes))).toMatchObject({ ok: false, startOrder: null });
    const { report } = await followCompare(nodes);
    expect(report.nodes.map(({ term, records }) => [term, records])).toEqual(Array(3).fill([0, 826]));
  });

  test('placeholders for what another node has are undone before a start', async () => {
    const nodes = three();
    nodes.slice(0, 2).forEach(makeHole);
    const twin = groupOf(open('dledger-4.9.7'))[1];
    makeHole(twin);
    const { notes } = await repairAll(nodes[0], { peer: [nodes[1].store, twin.store], acceptLoss: true });
    expect(notes.join()).toContain('If the group has 1 further node, do not go ahead');
    const report = await compareGroup(stores(nodes));
    expect([report.startOrder, commands(report)[0]]).toEqual([null, `mqstore undo ${nodes[0].store}`]);
    expect((await followCompare(nodes)).report.nodes.map(({ records }) => records)).toEqual([826, 826, 826]);
  });

  test('a node without data files is emptied once the others are repaired', async () => {
    const nodes = three();
    fs.rmSync(inOwn(nodes[0], 'data'), { recursive: true });
    makeHole(nodes[2]);
    const { report } = await followCompare(nodes);
    expect(report.nodes.map(({ records, committedEnd }) => `${records} ${committedEnd}`)).toEqual([
      '0 0',
      '826 362860',
      '826 362860',
    ]);
    expect(report.startOrder).toEqual([[1, 2], [0]]);
  });

  test('a node with no queues and with its tables in RocksDB is still a store', async () => {
    const [node] = three();
    for (const name of ['consumequeue', 'commitlog', 'config/topics.json', 'config/consumerOffset.json'])
      fs.rmSync(node.file(name), { recursive: true, force: true });
    expect((await verify(node.store)).checked.records).toBe(826);
  });
});

describe('--empty', () => {
  const emptying = (node, peer, more) => planRepair(node.store, { conf: node.conf, empty: true, peer, ...more });

  test('takes a sound majority of the same group', async () => {
    const [node, ...others] = three();
    const refusal = (peers) => emptying(node, stores(peers)).catch(({ code }) => code);
    expect(await refusal(others.slice(1))).toBe('no-sound-majority');
    expect(await refusal([others[0], three()[1]])).toBe('no-sound-majority');
    expect(await refusal(groupOf(open('dledger-4.5.2')).slice(1))).toBe('peer-unrelated');

    const before = tree(node.store);
    const peer = [others[0].store, await digestOf(others[1])];
    expect(await repairAll(node, { conf: node.conf, empty: true, peer })).toMatchObject({ applied: true, losses: [] });
    expect(fs.readdirSync(inOwn(node)).sort()).toEqual(['currterm', 'data']);
    await undoRepair(node.store);
    expect(tree(node.store)).toEqual(before);

    makeHole(others[1]);
    fs.rmSync(inOwn(node), { recursive: true });
    await expect(emptying(node, stores(others), { conf: undefined, role: 'slave' })).rejects.toMatchObject({
      code: 'no-sound-majority',
    });
  });

  test('counts what only a swapped master has, and takes no digest of unknown role for a master', async () => {
    const [master, slave] = [open('late-slave-4.9.7'), open('late-slave-4.9.7/slave')];
    const { cost } = await emptying(master, slave.store, { role: 'slave' });
    expect(cost.skipped).toBe(master.records().length - slave.records().length);
    await expect(emptying(slave, await digestOf(slave))).rejects.toMatchObject({ code: 'no-sound-majority' });
  });

  test('leaves what else is in a log folder outside the store', async () => {
    const [master, slave, disk] = [open('late-slave-4.9.7'), open('late-slave-4.9.7/slave'), scratch()];
    fs.writeFileSync(path.join(disk, 'ibdata1'), 'kept');
    await repairAll(slave, { conf: slave.conf, empty: true, peer: master.store, logDirs: [disk] });
    expect([fs.readdirSync(disk), fs.readdirSync(slave.file('commitlog'))]).toEqual([['ibdata1'], []]);
  });
});

describe("a controller's pair", () => {
  const EPOCH_2 = 79238;
  const setEpochs = (node, text) =>
    ['', '.bak'].forEach((end) => fs.writeFileSync(node.file(`epochFileCheckpoint${end}`), text));
  const epochsOf = (node) => fs.readFileSync(node.file('epochFileCheckpoint'), 'utf8').trim().split('\n').slice(2);

  /** The first has stayed in epoch 1, with records of its own that are older than the second's. */
  function forked() {
    const original = open('controller-5.3.3');
    const [old, next] = pairOf(original);
    setEpochs(old, '1\n0\n1-0\n');
    const own = original.records().filter(({ commitLogOffset }) => commitLogOffset >= EPOCH_2);
    const time = Buffer.alloc(8);
    time.writeBigInt64BE(BigInt(original.records().at(-own.length - 1).storeTimestamp));
    for (const { commitLogOffset: at } of own)
      for (const field of [40, 56])
        overwrite(old.file('commitlog', fileName(at - (at % 65536))), (at % 65536) + field, time);
    for (const node of [old, next])
      fs.writeFileSync(node.file('config/consumerOffset.json'), '{"offsetTable":{"orders@billing":{0:100,1:70}}}');
    return { old, next, own };
  }

  test('the replica of the earlier epoch is cut back, and the plan says what a group has skipped', async () => {
    const { old, next, own } = forked();
    expect(kindsOf(await planRepair(next.store, { peer: old.store }))).not.toContain('cut-fork');
    const reset = `mqstore reset-offsets ${next.store} --group billing --topic orders --queue 0 --to-offset 75 --dry-run`;
    expect(commands(await compare(old.store, next.store))[0]).toBe(reset);
    const plan = await repairAll(old, { peer: next.store, acceptLoss: true });
    expect(plan).toMatchObject({ cost: { skipped: own.length }, notes: expect.arrayContaining([reset]) });
    expect((await compareGroup(stores([old, next]))).startOrder).toEqual([[1], [0]]);
  });

  test('no start is allowed while the newer side of a fork has no epochs', async () => {
    const { old, next } = forked();
    for (const end of ['', '.bak']) fs.rmSync(next.file(`epochFileCheckpoint${end}`));
    const report = await compareGroup(stores([old, next]));
    expect([codes(report), report.startOrder]).toEqual([['cannot-sync 1'], null]);
    expect(report.problems[0].message).toContain('may be the newer ones');
  });

  test('a lost tail is restored across a change of master', async () => {
    const [node, peer] = pairOf(open('controller-5.3.3'));
    OF_LOG['a lost tail'](node, entriesOf(node)[110]);
    expect(await repairAll(node, { peer: peer.store })).toMatchObject({ losses: [], otherErrors: [] });
  });

  test('where both have lost their epochs, they get the same one, unless their logs fork', async () => {
    const [nodes, { old, next }] = [pairOf(open('controller-5.3.3')), forked()];
    for (const node of [...nodes, old, next]) setEpochs(node, '');
    await followCompare(nodes);
    expect(nodes.map(epochsOf)).toEqual([['0-0'], ['0-0']]);
    expect((await planRepair(next.store, { peer: old.store })).steps).toEqual([]);
  });
});

test('a group that has read past a fork shows with either side as a digest', async () => {
  const { slave, master } = forkedStores();
  for (const sides of [
    [slave.store, await digestOf(master)],
    [await digestOf(slave), master.store],
  ])
    expect((await compare(...sides)).problems).toContainEqual(
      expect.objectContaining({ code: 'read-past-fork', side: 1 }),
    );
});

test('the last file of the plain log before DLedger is restored as a plain one', async () => {
  const [node, peer] = [open('became-dledger-4.9.7'), open('became-dledger-4.9.7')];
  const file = node.file('commitlog', fileName(65536));
  const bytes = fs.readFileSync(file);
  fs.rmSync(file);
  expect((await repairAll(node, { conf: node.conf, peer: peer.store })).losses).toEqual([]);
  expect(fs.readFileSync(file).equals(bytes)).toBe(true);
});
