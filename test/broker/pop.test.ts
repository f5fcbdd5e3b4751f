// POP's messages in flight and its revive cursors, against what real brokers then hand out.
import { setTimeout } from 'node:timers/promises';
import { expect } from 'vitest';
import { offsetsOf, setOffset } from '../support/damage/config.js';
import { numbered, startBroker } from './harness/broker.js';
import { until } from './harness/until.js';
import { mqstore } from './support/cli.js';
import { caseIf } from './support/matrix.js';
import { exportOf } from '../support/exports.js';
import { newStore } from './support/resend.js';

const CURSOR = 'rmq_sys_REVIVE_LOG_DefaultCluster@CID_RMQ_SYS_REVIVE_GROUP';
const RETRIES = '%RETRY%popper_jobs';
const faultsIn = ({ findings }) => findings.filter(({ severity }) => severity !== 'info').map(({ code }) => code);
const verified = async (node, release) =>
  (await mqstore('verify', node, '--conf', node.conf, '--broker-version', release)).json;

async function withJobs(release, settings) {
  const node = newStore({ reviveQueueNum: 1, ...settings });
  const broker = await startBroker(release, node, { clients: false });
  await broker.createTopic('jobs', 1);
  for (const key of numbered('job', 12)) await broker.put('jobs', 0, key, { UNIQ_KEY: key });
  await broker.untilDispatched();
  return { node, broker };
}

const WAYS = {
  'in the log': { releases: ['5.0.0', '5.1.4', '5.3.3', '5.5.0'] },
  'in RocksDB': {
    releases: ['5.3.3', '5.5.0'],
    settings: { popConsumerKVServiceEnable: true, popConsumerKVServiceInit: true },
  },
  'under an order lock': { releases: ['5.1.4', '5.3.3', '5.5.0'], order: true },
};

for (const [name, { releases, settings, order = false }] of Object.entries(WAYS)) {
  for (const release of releases) {
    caseIf(release === '5.5.0' && !order)(`messages in flight ${name} show on ${release}`, async () => {
      const { node, broker } = await withJobs(release, settings);
      const { messages, ack } = await broker.pop('popper', 'jobs', 0, { count: 5, invisibleTime: 600_000, order });
      for (const offset of [0, 1, 3]) await ack(offset);
      await (order ? broker.stop() : setTimeout(1500).then(() => broker.save().then(() => broker.kill())));

      const report = await verified(node, release);
      const row = { group: 'popper', topic: 'jobs', pending: 2, lockedQueues: Number(order) };
      expect([messages, faultsIn(report), report.timers?.pending ?? 0]).toEqual([5, [], 0]);
      expect(report.pop.inFlight).toMatchObject([row]);
      expect((await mqstore('info', node)).json.pop.inFlight).toMatchObject([row]);
      const stateOf = async (key) => (await mqstore('trace', node, key)).json.messages[0].state;
      expect([await stateOf('job-2'), await stateOf('job-1')]).toEqual(['in-flight', 'stored']);
      const { lines } = await exportOf(node, '--owed-to', 'popper');
      const owed = (kind) => lines.filter((line) => line.kind === kind).map(({ queueOffset }) => queueOffset);
      // Under a lock the offset stays at the first message without an ack, and with RocksDB at the last pop.
      const acked = order ? [3] : settings ? [0, 1, 3] : [];
      expect([owed('in-flight'), owed('backlog')]).toEqual([
        [2, 4],
        [...acked, 5, 6, 7, 8, 9, 10, 11],
      ]);
    });
  }
}

for (const release of ['5.1.4', '5.3.3', '5.5.0']) {
  for (const isRepaired of [false, true]) {
    const how = isRepaired ? 'after a repair' : 'as forecast';
    caseIf(release === '5.5.0' && isRepaired)(
      `a revive cursor that is lost repeats ${isRepaired ? 'nothing ' : ''}${how} on ${release}`,
      async () => {
        const { node, broker } = await withJobs(release);
        await (await broker.pop('popper', 'jobs', 0, { count: 4 })).ack(1);
        await until('three are revived', async () => (await broker.offsetOf(...CURSOR.split('@').reverse(), 0)) === 0);
        await setTimeout(1500);
        await broker.save();
        await broker.kill();
        expect(faultsIn(await verified(node, release))).toEqual([]);
        setOffset(node, CURSOR, 0, undefined);
        const report = await verified(node, release);
        expect(report.findings).toContainEqual(expect.objectContaining({ code: 'pop-revive-repeats', messages: 3 }));
        if (isRepaired)
          expect((await mqstore('repair', node, '--conf', node.conf)).json.cost).toEqual({
            recovered: 0,
            skipped: 0,
            duplicated: 0,
          });

        const next = await startBroker(release, node, { clients: false });
        await next.pop('other', 'jobs', 0, { count: 1 });
        await until('a later one is revived', async () => (await next.queueEnd('%RETRY%other_jobs', 0)) === 1);
        expect(await next.queueEnd(RETRIES, 0)).toBe(isRepaired ? 3 : 6);
      },
    );

    caseIf(false)(
      `a revive cursor beyond its queue ${isRepaired ? 'loses nothing' : 'is stuck'} ${how} on ${release}`,
      async () => {
        const { node, broker } = await withJobs(release);
        await (await broker.pop('popper', 'jobs', 0, { count: 4 })).ack(1);
        await until(
          'the checkpoint and the ack have met',
          async () => (await broker.queueEnd(CURSOR.split('@')[0], 0)) === 2,
        );
        await broker.save();
        await broker.kill();
        expect(offsetsOf(node)[CURSOR]).toBeUndefined();

        setOffset(node, CURSOR, 0, 500);
        const report = await verified(node, release);
        expect(report.findings).toContainEqual(expect.objectContaining({ code: 'pop-revive-stuck', messages: 3 }));
        expect([report.forecast.safe, report.pop.inFlight[0].stuck]).toEqual([false, 3]);
        if (isRepaired) expect((await mqstore('repair', node, '--conf', node.conf)).json.cost.recovered).toBe(3);

        const next = await startBroker(release, node, { clients: false });
        if (isRepaired) await until('they are revived', async () => (await next.queueEnd(RETRIES, 0)) === 3);
        await setTimeout(isRepaired ? 3000 : 15_000);
        expect(await next.queueEnd(RETRIES, 0)).toBe(isRepaired ? 3 : 0);
      },
    );
  }
}
