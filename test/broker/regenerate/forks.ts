// A master loses its tail in a power cut and goes on, while its slave still has that tail.
import fs from 'node:fs';
import path from 'node:path';
import { sample as sampleAt } from '../../support/fixtures.js';
import { numbered, startBroker } from '../harness/broker.js';
import { SMALL_FILES, writeConf } from '../harness/settings.js';
import { dumpRecords } from './archive.js';
import { joinAsSlave, untilCaughtUp } from './replicas.js';
import { untilBackedUp } from './saved.js';

const FILE_SIZE = SMALL_FILES.mappedFileSizeCommitLog;

/** The slave, stopped before its master came back. That is in `master/`, and in `rejoined/` is the slave had it run on. */
export async function forkedSlave(release, sample) {
  const [origin, rejoined] = ['master', 'rejoined'].map((name) => sampleAt(path.join(sample.dir, name)));
  writeConf(origin, SMALL_FILES);
  let master = await startBroker(release, origin);
  await master.createTopic('orders', 2);
  await master.send('orders', numbered('first', 4));
  let slave = await joinAsSlave(release, sample, master);
  await master.send('orders', numbered('early', 10), { level: 1 });
  await master.send('orders', numbered('pending', 4), { level: 18 });
  await master.send('orders', numbered('common', 80));
  await master.untilServed('orders', numbered('early', 10));
  const flushed = await master.logEnd();

  await master.send('orders', numbered('lost-delayed', 5), { level: 1 });
  await master.send('orders', numbered('lost-pending', 2), { level: 18 });
  await master.send('orders', numbered('lost', 40));
  await master.consume('billing', 'orders');
  await master.untilConsumed('billing', 'orders', 139);
  await master.stopConsumers();
  await master.save();
  await untilBackedUp(sample, { 1: 15 });
  await untilCaughtUp(slave, master);
  await slave.stop();
  await master.kill();
  loseFrom(origin, flushed);

  fs.cpSync(sample.store, rejoined.store, { recursive: true });
  fs.copyFileSync(sample.conf, rejoined.conf);
  master = await startBroker(release, origin);
  await master.send('orders', numbered('new', 120));
  slave = await joinAsSlave(release, rejoined, master);
  await slave.kill();
  await master.stop();
  dumpRecords(release, origin);
}

/** What a power cut does to pages that were not yet flushed. */
function loseFrom({ file }, offset) {
  for (const name of fs.readdirSync(file('commitlog'))) {
    const bytes = fs.readFileSync(file('commitlog', name));
    fs.writeFileSync(file('commitlog', name), bytes.fill(0, Math.min(FILE_SIZE, Math.max(0, offset - Number(name)))));
  }
}
