import { setTimeout as sleep } from 'node:timers/promises';
import { sample as sampleAt, scratch } from '../../support/fixtures.js';
import { numbered, startBroker } from '../harness/broker.js';
import { CONTROLLED, startController } from '../harness/controller.js';
import { writeConf } from '../harness/settings.js';
import { until } from '../harness/until.js';

/** A slave that was elected master. Its own slave then hung, so its last three records are not confirmed. */
export async function controlled(release, sample) {
  const other = sampleAt(scratch());
  writeConf(sample, CONTROLLED);
  writeConf(other, { ...CONTROLLED, listenPort: 10921 });
  const options = { beside: await startController(release), clients: false };
  const first = await startBroker(release, other, options);
  await first.createTopic('orders', 2);
  const broker = await startBroker(release, sample, options);
  await putAll(first, numbered('first', 150));
  await untilInSync(broker, first);
  await first.kill();

  const isMaster = () => broker.put('orders', 0, 'elected').then(Number.isInteger, () => false);
  await until('the slave is elected', isMaster);
  await broker.createTopic('orders', 2);
  await putAll(broker, numbered('second', 150));
  const slave = await startBroker(release, other, options);
  await untilInSync(slave, broker);

  process.kill(slave.pid, 'SIGSTOP');
  // Each is stored, and then times out.
  await Promise.allSettled(numbered('unconfirmed', 3).map((key) => broker.put('orders', 0, key)));
  await broker.stop();
}

async function putAll(broker, keys) {
  for (const [i, key] of keys.entries()) await broker.put('orders', i % 2, key, { NOTE: 'x'.repeat(400) });
}

async function untilInSync(slave, master) {
  await until('the slave has caught up', async () => (await slave.logEnd()) === (await master.logEnd()));
  await sleep(12_000); // The master tells the controller, and nothing shows that.
}
