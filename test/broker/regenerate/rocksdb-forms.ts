import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { numbered, startBroker } from '../harness/broker.js';
import { javaCommand } from '../harness/java.js';
import { SMALL_FILES, writeConf } from '../harness/settings.js';
import { OWN_NETWORK, runTool } from '../harness/tools.js';

/** The ways in which a broker keeps its config in RocksDB. */
export const CONFIG_DATABASES = {
  separate: { storeType: 'defaultRocksDB' },
  single: { storeType: 'defaultRocksDB', useSingleRocksDBForAllConfigs: true },
  v2: { configManagerVersion: 'v2' },
};

/** `billing` reads 20 messages and leaves 6, and a topic is deleted. The broker is killed, so its logs hold the tables. */
export const configInRocksDb = (settings) => async (release, sample) => {
  writeConf(sample, { ...SMALL_FILES, ...settings });
  const broker = await startBroker(release, sample);
  await broker.createTopic('orders', 2);
  await broker.createTopic('dropped', 1);
  await broker.send('orders', numbered('read', 20));
  await broker.consume('billing', 'orders');
  await broker.untilConsumed('billing', 'orders', 20);
  await broker.stopConsumers();
  await broker.send('orders', numbered('unread', 6));
  await broker.deleteTopic('dropped');
  await broker.untilDispatched();
  await broker.save();
  fs.writeFileSync(path.join(sample.dir, 'tables.json'), JSON.stringify(await broker.config()));
  await broker.kill();
};

/** No store, but plain databases in its place, which the release's RocksDB writes without a broker. */
export function rocksDatabases(release, sample) {
  const source = fileURLToPath(new URL('RocksDatabases.java', import.meta.url));
  runTool([...OWN_NETWORK, ...javaCommand(release, source), sample.dir]);
}
