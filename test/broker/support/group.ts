import { setTimeout } from 'node:timers/promises';
import { expect } from 'vitest';
import { run } from '../../support/cli.js';
import { sample as sampleAt, scratch } from '../../support/fixtures.js';
import { followCompare } from '../../support/printed-commands.js';
import { numbered, startBroker } from '../harness/broker.js';
import { CONTROLLED } from '../harness/controller.js';
import { untilElected } from '../harness/dledger.js';
import { mqadminBeside } from '../harness/network.js';
import { SMALL_FILES, writeConf } from '../harness/settings.js';
import { until } from '../harness/until.js';
import { findingOf } from './steps.js';

/** Replicas of one broker. A node has a `broker` while it runs. */
export class Group {
  acknowledged = [];
  /** Keys whose records were damaged on every node. A repair may have corrected them. */
  inDoubt = new Set();
  written = 0;

  constructor(release, beside, confs) {
    Object.assign(this, { release, beside });
    this.nodes = confs.map((conf, i) => {
      const node = sampleAt(scratch());
      writeConf(node, { ...SMALL_FILES, listenPort: 10911 + 10 * i, ...conf });
      return node;
    });
  }

  get running() {
    return this.nodes.filter(({ broker }) => broker);
  }

  start(nodes = this.nodes) {
    const options = { clients: false, beside: this.beside };
    return Promise.all(nodes.map(async (node) => (node.broker ??= await startBroker(this.release, node, options))));
  }

  async kill(nodes = this.running) {
    await Promise.all(nodes.map(({ broker }) => broker.kill()));
    for (const node of nodes) node.broker = undefined;
  }

  async leader() {
    const broker = await untilElected(
      this.running.map((node) => node.broker),
      'elections',
    );
    return this.nodes.find((node) => node.broker === broker);
  }

  /** Has the leader take more messages. Every running node must then serve all that were ever acknowledged, once. */
  async write(count) {
    const leader = await this.leader();
    for (const key of numbered(`after-${this.written++}`, count)) {
      await leader.broker.put('orders', 0, key, { NOTE: 'x'.repeat(1000) });
      this.acknowledged.push(key);
    }
    for (const { broker } of this.running) {
      const keys = async () =>
        (await broker.pull('orders', 0)).messages.flatMap(({ properties: { KEYS } }) =>
          KEYS && !this.inDoubt.has(KEYS) ? KEYS : [],
        );
      await until('a replica has caught up', async () => (await keys()).includes(this.acknowledged.at(-1)));
      expect(await keys()).toEqual(this.acknowledged);
    }
    return leader;
  }

  /** The scene for a node's finding. */
  async finding(node, code, more) {
    return { node, ...more, found: await findingOf(node, code, '--broker-version', this.release) };
  }

  /** Runs what `compare` prints, and starts the nodes in its order. Within a batch, `shuffle` chooses who goes first. */
  async repairAndStart(shuffle = (batch) => batch) {
    const { report, plans } = await followCompare(this.nodes, { run });
    for (const batch of report.startOrder) {
      const nodes = shuffle(batch).map((i) => this.nodes[i]);
      // The fewest that can elect one of themselves.
      for (const some of [nodes.slice(0, Math.floor(this.nodes.length / 2) + 1), nodes]) {
        await this.start(some);
        await this.electAsTold(report);
      }
    }
    return plans;
  }

  /** The controller elects no replica outside its sync-state set, unless it is told to. */
  async electAsTold({ next }) {
    const [, ...words] = /mqadmin (\w+) -a CONTROLLER (-k) (\w+) (-v) true/.exec(JSON.stringify(next)) ?? [];
    const elected = this.leader();
    if (words.length === 0 || (await Promise.race([elected, setTimeout(20_000)]))) return elected;
    const allow = (value) => mqadminBeside(this.beside, this.release)(...words, value, '-a', CONTROLLED.controllerAddr);
    this.wasUnclean = true;
    await allow('true');
    await elected;
    await allow('false');
  }

  async surviveACrash() {
    await this.start();
    await this.write(5);
    await this.kill();
    if (this.nodes.length > 1) await this.repairAndStart();
    else await this.start();
    await this.write(5);
  }
}
