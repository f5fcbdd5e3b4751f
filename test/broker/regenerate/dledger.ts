import { numbered, startBroker } from '../harness/broker.js';
import { nodeConf, untilElected } from '../harness/dledger.js';
import { SMALL_FILES, writeConf } from '../harness/settings.js';
import { untilBackedUp, untilSaved } from './saved.js';

/** A plain broker that goes on under DLedger. */
export async function becameDLedger(release, sample) {
  writeConf(sample, SMALL_FILES);
  const plain = await startBroker(release, sample);
  await plain.createTopic('orders', 2);
  await plain.send('orders', numbered('plain', 150), { body: 'before '.repeat(40) });
  await plain.send('orders', numbered('plain-l1', 10), { level: 1, body: 'before' });
  await untilSaved(sample, { 1: 10 });
  await plain.stop();

  writeConf(sample, { ...SMALL_FILES, ...nodeConf() });
  const broker = await startBroker(release, sample);
  await untilElected([broker], 'elections');
  await broker.createTopic('elections', 1);
  await broker.send('orders', numbered('entry', 150), { body: 'after '.repeat(40) });
  await broker.send('orders', numbered('entry-l1', 10), { level: 1, body: 'after' });
  await broker.send('orders', numbered('entry-l18', 5), { level: 18, body: 'after' });
  await untilBackedUp(sample, { 1: 20 });
  await broker.stop();
}
