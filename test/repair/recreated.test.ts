// A topic that was deleted and created again has records that look like damage, and are none.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { planRepair, verify } from '../../src/index.js';
import { readStore } from '../campaign/reader.js';
import { configText, TOPICS, writeConfig } from '../support/damage/config.js';
import { runInProcess } from '../support/in-process.js';
import { faults, open } from '../support/samples.js';
import { kindsOf, repairAll } from '../support/whole-repair.js';

const servedBy = ({ store }, topic) =>
  [...readStore(store).queues].flatMap(([name, { served }]) =>
    name.startsWith(`${topic}/`) ? [[name, [...served.values()].map(({ offset }) => offset)]] : [],
  );

test.each(['consumequeue/orders/0', 'consumequeue'])(
  'a queue whose new messages all precede those of another gets them back, with %s lost',
  async (folder) => {
    const copy = open('recreated-4.9.7');
    const before = servedBy(copy, 'orders');
    fs.rmSync(copy.file(folder), { recursive: true });
    expect(faults(await verify(copy.store))).toContain('error queue-units-missing');
    await repairAll(copy, { conf: copy.conf, acceptLoss: true });
    expect(servedBy(copy, 'orders')).toEqual(before);
  },
);

test("the first message of a new life keeps its offset, whatever a group's old offset is", async () => {
  const copy = open('odd-values-4.9.7');
  const before = servedBy(copy, 'reborn');
  fs.rmSync(copy.file('consumequeue'), { recursive: true });
  const plan = await repairAll(copy, { conf: copy.conf, acceptLoss: true });
  expect(kindsOf(plan)).not.toContain('restore-log');
  expect(plan.losses).toEqual([expect.stringMatching(/^3 messages of a topic that seems to have been deleted/)]);
  expect(servedBy(copy, 'reborn')).toEqual(before);
});

test.each([true, false])("a slave's log stays its master's, with a peer: %s", async (withPeer) => {
  const copy = open('recreated-4.9.7/slave');
  const master = { store: path.join(copy.dir, '..', 'store') };
  const options = withPeer ? { peer: master.store } : { conf: copy.conf };
  expect(kindsOf(await repairAll(copy, { ...options, acceptLoss: true }))).not.toContain('restore-log');
  for (const topic of ['orders', 'cfg']) expect(servedBy(copy, topic)).toEqual(servedBy(master, topic));
});

test('a start is not called safe for a topic that may only have lost its queues', async () => {
  const copy = open('features-5.3.3');
  fs.rmSync(copy.file('consumequeue', 'orders'), { recursive: true });
  const { status, stdout } = await runInProcess(['verify', copy.store, '--fail-on', 'start']);
  expect({ status, stdout }).toEqual({ status: 1, stdout: expect.stringContaining('Skips at most 22 messages') });
});

test('--revive says why a name has no effect, and works with --only', async () => {
  const copy = open('odd-values-4.9.7');
  for (const topic of ['', 'Empty', 'empty,once'])
    await expect(planRepair(copy.store, { revive: [topic] })).rejects.toThrow('no record of a topic');
  await expect(planRepair(copy.store, { revive: ['ordert'] })).rejects.toThrow('not in config/topics.json');
  const { cost } = await repairAll(copy, { revive: ['empty'], only: ['topic-may-be-recreated'] });
  expect(cost.recovered).toBe(6);
});

test('the empty table that a slave saves as it syncs shows no deletion', async () => {
  const copy = open('healthy-5.3.3');
  const timestamp = copy.records().at(-1).storeTimestamp + 5000;
  const table = JSON.parse(configText(copy, TOPICS));
  writeConfig(copy, TOPICS, JSON.stringify({ ...table, dataVersion: { counter: 99, timestamp } }));
  writeConfig(copy, `${TOPICS}.bak`, JSON.stringify({ topicConfigTable: {}, dataVersion: { counter: 80, timestamp } }));
  const served = servedBy(copy, 'orders');
  fs.rmSync(copy.file('consumequeue'), { recursive: true });
  await repairAll(copy, { conf: copy.conf });
  expect([served.length, servedBy(copy, 'orders')]).toEqual([4, served]);
});
