import fs from 'node:fs';
import path from 'node:path';
import { inject, test } from 'vitest';
import { sample, scratch } from '../../support/fixtures.js';
import { nodeConf } from '../harness/dledger.js';
import { dumpRecords, pack } from './archive.js';
import { becameDLedger } from './dledger.js';
import { forkedSlave } from './forks.js';
import { controlled } from './controller.js';
import { features, mixed, retention, twoPaths } from './healthy.js';
import { lateSlave, promotedSlave } from './replicas.js';
import { batchQueues, filterBitmaps, lightQueues } from './special-queues.js';
import { CONFIG_DATABASES, configInRocksDb, rocksDatabases } from './rocksdb-forms.js';
import { doubleWrite, rocksDbKilled } from './rocksdb-queues.js';
import { blocked, clamped, handFixed, killed, stalled } from './troubled.js';

const EXT_IPV6 = { enableConsumeQueueExt: true, mappedFileSizeConsumeQueueExt: 8192, brokerIP1: '::1' };

/** Each name ends in the release that writes the store. */
const SCENARIOS = {
  'healthy-4.5.2': mixed,
  'healthy-4.9.7': mixed,
  'healthy-5.3.3': mixed,
  'healthy-5.5.0': mixed,
  'ext-ipv6-4.9.7': (release, sample) => mixed(release, sample, { conf: EXT_IPV6 }),
  'dledger-4.9.7': (release, sample) => mixed(release, sample, { conf: nodeConf() }),
  'became-dledger-4.9.7': becameDLedger,
  'rocksdb-5.3.3': (release, sample) => mixed(release, sample, { conf: { storeType: 'defaultRocksDB' } }),
  'config-single-5.5.0': configInRocksDb(CONFIG_DATABASES.single),
  'config-v2-5.5.0': configInRocksDb(CONFIG_DATABASES.v2),
  'databases-5.5.0': rocksDatabases,
  'rocksdb-killed-5.5.0': rocksDbKilled,
  'double-write-5.3.3': doubleWrite,
  'two-paths-4.9.7': twoPaths,
  'retention-4.9.7': retention,
  'features-5.3.3': features,
  'bitmaps-4.9.7': filterBitmaps,
  'batch-5.3.3': batchQueues,
  'light-4.9.7': lightQueues,
  'light-5.3.3': lightQueues,
  'late-slave-4.9.7': lateSlave,
  'controller-5.3.3': controlled,
  'promoted-slave-4.5.2': promotedSlave,
  'forked-slave-4.9.7': forkedSlave,
  'stalled-4.5.2': stalled,
  'hand-fixed-4.5.2': handFixed,
  'killed-4.9.7': killed,
  'clamped-4.9.7': clamped,
  'blocked-4.9.7': blocked,
};

const known = Object.keys(SCENARIOS);
const names = inject('names').length > 0 ? inject('names') : known;
const unknown = names.filter((name) => !known.includes(name));
if (unknown.length > 0) throw new Error(`No such store: ${unknown.join(', ')}. There are: ${known.join(', ')}`);

test.each(names)('write %s', async (name) => {
  const release = name.split('-').at(-1);
  const written = sample(path.join(scratch(), name));
  await SCENARIOS[name](release, written);
  if (fs.existsSync(written.store)) dumpRecords(release, written);
  pack(written, inject('out'));
});
