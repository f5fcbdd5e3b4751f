import fs from 'node:fs';
import { numbered, startBroker } from '../harness/broker.js';
import { SMALL_FILES, writeConf } from '../harness/settings.js';
import { until } from '../harness/until.js';
import { untilBackedUp } from './saved.js';

const HOUR = 3_600_000;

/** The database gets its units at a clean stop. The second run's are only in the log. */
export async function rocksDbKilled(release, sample) {
  writeConf(sample, { ...SMALL_FILES, storeType: 'defaultRocksDB', messageDelayLevel: '1s 3s 1h' });
  let broker = await startBroker(release, sample);
  for (const topic of ['orders', 'dropped', 'reborn']) await broker.createTopic(topic, 2);
  await broker.createTopic('idle', 1);
  await broker.send('idle', numbered('old', 30));
  await broker.send('orders', numbered('early', 300));
  await broker.send('dropped', numbered('dropped', 6));
  await broker.send('reborn', numbered('first-life', 10), { queue: 0 });
  await broker.send('orders', numbered('before', 20), { level: 1 });
  await broker.untilServed('orders', numbered('before', 20));
  await broker.deleteTopic('dropped');
  await broker.stop();

  broker = await startBroker(release, sample, { settings: { fileReservedTime: 72 } });
  await broker.deleteTopic('reborn');
  await broker.createTopic('reborn', 2);
  await broker.send('reborn', numbered('second-life', 3), { queue: 0 });
  await broker.consume('billing', 'orders');
  await broker.send('orders', numbered('late', 300), { tag: 'created' });
  await broker.send('orders', numbered('after', 20), { level: 1 });
  await broker.send('orders', numbered('pending', 11), { level: 3 });
  await broker.transact('orders', 'tx-commit', 'COMMIT_MESSAGE');
  await broker.transact('orders', 'tx-rollback', 'ROLLBACK_MESSAGE');
  await broker.untilConsumed('billing', 'orders', 641);
  await untilBackedUp(sample, { 1: 40 });

  const first = sample.file('commitlog', '0'.repeat(20));
  const fiveDaysAgo = new Date(Date.now() - 120 * HOUR);
  fs.utimesSync(first, fiveDaysAgo, fiveDaysAgo);
  await broker.expire();
  await until('the old file is gone', () => !fs.existsSync(first), { seconds: 120 });
  await broker.kill();
}

/** A store on its way from queue files to RocksDB, which lacks the units from before it was turned on. */
export async function doubleWrite(release, sample) {
  for (const [name, settings] of Object.entries({ files: {}, both: { rocksdbCQDoubleWriteEnable: true } })) {
    writeConf(sample, { ...SMALL_FILES, ...settings });
    const broker = await startBroker(release, sample);
    await broker.createTopic('orders', 1);
    await broker.send('orders', numbered(name, 20));
    await broker.send('orders', numbered(`${name}-pending`, 3), { level: 18 });
    await broker.untilDispatched();
    await broker.stop();
  }
}
