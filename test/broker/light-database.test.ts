// Light queues that are in RocksDB, while files serve the others (`combineCQUseRocksdbForLmq`).
import { expect } from 'vitest';
import { sample as sampleAt, scratch, unpack } from '../support/fixtures.js';
import fs from 'node:fs';
import { numbered, startBroker } from './harness/broker.js';
import { until } from './harness/until.js';
import { mqstore } from './support/cli.js';
import { caseIf } from './support/matrix.js';
import { copyTree, faultsOf, findingOf, follow } from './support/steps.js';

const ROOM = '%LMQ%room1';
const start = (release, node) => startBroker(release, node, { clients: false });
const served = async (broker) => (await broker.pull(ROOM, 0)).messages.length;

async function write(broker, count) {
  await broker.createTopic('chat', 1);
  for (const key of numbered('x'.repeat(900), count)) await broker.put('chat', 0, key, { INNER_MULTI_DISPATCH: ROOM });
  await broker.untilDispatched();
}

async function lengthByInfo(node) {
  const { topics } = (await mqstore('info', node, '--conf', node.conf)).json;
  return topics.find(({ topic }) => topic === ROOM).queues[0].messages;
}

for (const release of ['5.5.0', '5.5.1']) {
  caseIf(false)(`${release} serves the light messages that info counts, live and after a kill`, async () => {
    const node = unpack('lmq-in-rocksdb-5.5.0');
    const before = await lengthByInfo(node);
    // The sample's broker never ran for the minute after which the checkpoint gets a time for the queues.
    const settings = { flushConsumeQueueThoroughInterval: 500 };
    const broker = await startBroker(release, node, { clients: false, settings });
    expect(await served(broker)).toBe(before);
    await write(broker, 100);
    await until('the checkpoint has that time', () => fs.readFileSync(node.file('checkpoint')).readBigInt64BE(8) > 0n);
    expect([await faultsOf(node), await lengthByInfo(node)]).toEqual([[], before + 100]);
    await broker.kill();
    expect([await faultsOf(node), await lengthByInfo(node)]).toEqual([[], before + 100]);
    expect(await served(await start(release, node))).toBe(before + 100);
  });
}

caseIf(false)('a start after a kill misses light messages if their database has saved nothing', async () => {
  const node = sampleAt(scratch());
  fs.copyFileSync(unpack('lmq-in-rocksdb-5.5.0').conf, node.conf);
  const settings = { flushConsumeQueueThoroughInterval: 500 };
  const broker = await startBroker('5.5.0', node, { clients: false, settings });
  await write(broker, 100);
  const flushed = () => fs.readFileSync(node.file('checkpoint')).readBigInt64BE(40) > 2n * 65_536n;
  await until('the checkpoint is in the third file', flushed);
  await broker.kill();
  const found = await findingOf(node, 'queue-replay-too-short');
  const { forecast } = (await mqstore('verify', node, '--conf', node.conf, '--broker-version', '5.5.0')).json;
  expect(forecast.safe).toBe(false);

  const harmed = sampleAt(scratch());
  copyTree(node.dir, harmed.dir);
  const next = await start('5.5.0', harmed);
  expect(await served(next)).toBe(100 - found.messages);
  await next.kill();
  await follow({ node, found }, 'endDoubleWrite');
  expect(await served(await start('5.5.0', node))).toBe(100);
});

caseIf(false)('after the step for a damaged database, files serve every light queue', async () => {
  const node = unpack('lmq-in-rocksdb-5.5.0');
  const before = await lengthByInfo(node);
  for (const name of fs.readdirSync(node.file('consumequeue')))
    if (name.endsWith('.sst')) fs.truncateSync(node.file('consumequeue', name), 100);
  await follow({ node, found: await findingOf(node, 'queue-database-damaged') }, 'endDoubleWrite');
  const broker = await start('5.5.0', node);
  expect([await served(broker), await broker.offsetOf('%LMQ%reader', ROOM, 0)]).toEqual([before, before - 15]);
  expect((await broker.pull('%LMQ%room2', 0)).messages).not.toEqual([]);
});
