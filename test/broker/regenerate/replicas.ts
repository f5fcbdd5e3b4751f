// Stores of a slave that joined late: it gets only its master's newest log file, but all of its cursors.
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { sample as sampleAt, scratch } from '../../support/fixtures.js';
import { numbered, startBroker } from '../harness/broker.js';
import { SLAVE, SMALL_FILES, writeConf } from '../harness/settings.js';
import { until } from '../harness/until.js';
import { dumpRecords } from './archive.js';
import { untilBackedUp } from './saved.js';

/** The master, with its slave in `slave/`. */
export async function lateSlave(release, sample) {
  const replica = sampleAt(path.join(sample.dir, 'slave'));
  const master = await startMaster(release, sample);
  await master.send('orders', numbered('plain', 250));
  await master.untilServed('orders', numbered('early', 230));

  const slave = await joinAsSlave(release, replica, master);
  await master.send('orders', numbered('late', 60), { level: 1 });
  await master.send('orders', numbered('pending', 8), { level: 12 });
  await master.send('orders', numbered('more', 100));
  await untilBackedUp(sample, { 1: 290 });
  await untilBackedUp(replica, { 1: 290 });
  await untilCaughtUp(slave, master);
  await slave.stop();
  await master.stop();
  dumpRecords(release, replica);
}

/** The slave after its promotion: level 1 has the master's cursor, and a queue that began again at 0. */
export async function promotedSlave(release, sample) {
  const master = await startMaster(release, sampleAt(scratch()));
  await master.untilServed('orders', numbered('early', 230));
  await master.send('orders', numbered('plain', 300));

  const slave = await joinAsSlave(release, sample, master);
  await master.send('orders', numbered('more', 100));
  await untilBackedUp(sample, { 1: 230 });
  await untilCaughtUp(slave, master);
  await slave.stop();
  await master.kill();

  writeConf(sample, SMALL_FILES);
  const promoted = await startBroker(release, sample);
  await promoted.send('orders', numbered('stuck', 12), { level: 1 });
  await sleep(15_000); // They fall due and the cursors are saved, and nothing shows either.
  await promoted.stop();
}

async function startMaster(release, sample) {
  writeConf(sample, SMALL_FILES);
  const master = await startBroker(release, sample);
  await master.createTopic('orders', 2);
  await master.send('orders', numbered('early', 230), { level: 1 });
  return master;
}

export async function joinAsSlave(release, sample, master) {
  writeConf(sample, { ...SMALL_FILES, ...SLAVE });
  const slave = await startBroker(release, sample, { beside: master });
  await untilCaughtUp(slave, master);
  return slave;
}

export function untilCaughtUp(slave, master) {
  return until('the slave has caught up', async () => (await slave.logEnd()) === (await master.logEnd()));
}
