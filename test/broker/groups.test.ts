// Three DLedger nodes, of which any are damaged. Only what `compare` prints is run, and they start in any order that it
// allows. `SEED` and `CASES` pick other damage.
import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { randomOf } from '../campaign/faults.js';
import { entriesOf, harmNodes, hasKey, holds, inOwn } from '../support/damage/nodes.js';
import { scratch } from '../support/fixtures.js';
import { numbered } from './harness/broker.js';
import { nodeConf } from './harness/dledger.js';
import { openNetwork } from './harness/network.js';
import { until } from './harness/until.js';
import { mqstore } from './support/cli.js';
import { Group } from './support/group.js';
import { caseIf, RUNS_ALL } from './support/matrix.js';
import { copyTree, faultsOf } from './support/steps.js';

const FIRST = Number(process.env.SEED ?? 0);
const CASES = Number(process.env.CASES ?? (RUNS_ALL ? 6 : 1));
const LATE = numbered('late', 8);

const keysOn = async ({ broker }, topic) =>
  (await broker.pull(topic, 0)).messages.flatMap(({ properties }) => properties.KEYS ?? []);

async function handOver(group, node) {
  for (const { broker } of group.running) await broker.preferLeader(`n${group.nodes.indexOf(node)}`);
  await node.broker.untilMaster();
  await until('it leads', async () => (await group.leader()) === node);
}

/** Two terms of orders, with delayed messages and timers that have been delivered, and a group that has read some. */
async function writtenGroup(release, settings) {
  const confs = [0, 1, 2].map((node) => ({ ...nodeConf(node, 3), ...settings }));
  const group = new Group(release, await openNetwork(), confs);
  for (const broker of await group.start())
    for (const topic of ['orders', 'late', 'elections']) await broker.createTopic(topic, 1);
  const first = await group.write(120);
  await handOver(
    group,
    group.nodes.find((node) => node !== first),
  );
  const { broker } = await group.leader();
  for (const [i, key] of LATE.entries())
    await broker.put('late', 0, key, i % 2 && release > '5' ? { TIMER_DELAY_MS: 1000 } : { DELAY: 1 });
  await broker.untilServed('late', LATE);
  await group.write(130);
  const saved = (node) =>
    fs.existsSync(inOwn(node, 'checkpoint')) && fs.readFileSync(inOwn(node, 'checkpoint'), 'utf8');
  const end = entriesOf(group.nodes[0]).at(-1).index;
  await until('every node has saved what is committed', () =>
    group.nodes.every((node) => `${saved(node)}`.includes(`committedIndex=${end}\n`)),
  );
  for (const node of group.nodes) {
    await node.broker.commit('billing', 'orders', 0, 100);
    await node.broker.save();
  }
  return group;
}

for (const [release, name, settings] of [
  ['4.9.7', ''],
  ['5.5.0', ''],
  ['5.5.0', ' with RocksDB', { storeType: 'defaultRocksDB' }],
]) {
  caseIf(name === '')(
    `three DLedger nodes of ${release}${name} lose nothing that any of them still had`,
    { timeout: 0 },
    async () => {
      const group = await writtenGroup(release, settings);
      const { nodes } = group;
      for (const node of nodes)
        expect((await faultsOf(node)).filter(({ severity }) => severity === 'error')).toEqual([]);
      await group.kill();
      const [entries, acknowledged, written] = [entriesOf(nodes[0]), group.acknowledged, scratch()];
      nodes.forEach(({ store }, i) => copyTree(store, path.join(written, `${i}`)));

      for (let seed = FIRST; seed < FIRST + CASES; seed++) {
        const random = randomOf(seed);
        nodes.forEach(
          ({ store }, i) => (fs.rmSync(store, { recursive: true }), copyTree(path.join(written, `${i}`), store)),
        );
        const story = `SEED=${seed} ${harmNodes(nodes, [2, 3, 1][seed % 3], entries, random).join('; ')}`;
        if (process.env.KEEP) nodes.forEach(({ dir }, i) => copyTree(dir, path.join(process.env.KEEP, `n${i}`)));
        const left = entries.filter((entry) => nodes.some((node) => holds(node, entry)));
        const served = acknowledged.filter((key) => left.some((entry) => hasKey(entry, key)));
        expect(served.length).toBeGreaterThan(0);

        await group
          .repairAndStart((batch) =>
            batch
              .map((i) => [random.below(100), i])
              .sort((a, b) => a[0] - b[0])
              .map(([, i]) => i),
          )
          .catch((error) => expect.fail(`${story}: ${error.message}`));
        for (const node of nodes) {
          await handOver(group, node);
          await node.broker.put('orders', 0, served[served.push(`led-${served.length}`) - 1]);
          for (const each of nodes) {
            await until(
              `${story}: a node has caught up`,
              async () => (await keysOn(each, 'orders')).includes(served.at(-1)),
              { seconds: 30 },
            );
            expect(await keysOn(each, 'orders'), story).toEqual(served);
          }
          if (left.length === entries.length)
            expect(await node.broker.offsetOf('billing', 'orders', 0), story).toBe(100);
        }
        if (left.length === entries.length) expect((await keysOn(nodes[0], 'late')).sort(), story).toEqual(LATE);
        await group.kill();
      }
    },
  );
}

for (const release of ['4.9.7', '5.5.0']) {
  caseIf(false)(`a node of ${release} is emptied only beside a sound majority, and then leads`, async () => {
    const group = await writtenGroup(release);
    const [node, ...others] = group.nodes;
    await group.kill([node]);
    const empty = (peers) =>
      mqstore('repair', node, '--conf', node.conf, '--empty', ...peers.flatMap(({ store }) => ['--peer', store]));
    expect((await empty(others.slice(1))).json.error.code).toBe('no-sound-majority');
    await group.write(5);
    expect((await empty(others)).json).toMatchObject({ applied: true, losses: [] });
    await group.start();
    await group.write(5);
    await handOver(group, node);
    await group.surviveACrash();
  });
}
