// What mqstore reads of config in RocksDB, and says that a start will do with it, against real brokers.
import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { databaseFiles, tablesOf, writeOldOffsets } from '../support/config-databases.js';
import { overwrite } from '../support/damage/common.js';
import { sample, scratch } from '../support/fixtures.js';
import { faults, open } from '../support/samples.js';
import { failedStart, numbered, startBroker } from './harness/broker.js';
import { SMALL_FILES, writeConf } from './harness/settings.js';
import { CONFIG_DATABASES } from './regenerate/rocksdb-forms.js';
import { mqstore } from './support/cli.js';
import { caseIf } from './support/matrix.js';

const verified = async (copy) => (await mqstore('verify', copy)).json;
/** A kill may catch a small file between its two renames, or leave cursors behind. Those warnings are true. */
const ourFaults = async (copy) =>
  faults(await verified(copy)).filter((fault) => /^error|config-(?!falls)|consumer/.test(fault));

for (const [form, release] of [
  ['v2', '5.3.3'],
  ['separate', '5.5.0'],
]) {
  caseIf(form === 'v2')(`${form} config on ${release} reads as the broker holds it, live and killed`, async () => {
    const copy = sample(path.join(scratch(), 'sample'));
    writeConf(copy, { ...SMALL_FILES, ...CONFIG_DATABASES[form] });
    const broker = await startBroker(release, copy);
    await broker.createTopic('orders', 2);
    await broker.createTopic('dropped', 1);
    await broker.consume('billing', 'orders', { failures: 1 });
    await broker.send('dropped', numbered('dropped', 3));
    await broker.send('orders', numbered('order', 20));
    await broker.untilDispatched();
    await broker.deleteTopic('dropped');
    expect(await ourFaults(copy)).toEqual([]);
    await broker.untilConsumed('billing', 'orders', 20);
    await broker.untilConsumed('billing', '%RETRY%billing', 20);
    await broker.stopConsumers();
    await broker.save();
    const theirs = await broker.config();
    await broker.kill();

    const ours = await tablesOf(copy);
    expect(ours.offsets).toEqual(theirs.offsets);
    expect(theirs).toMatchObject({ topics: { orders: ours.topics.orders }, groups: ours.groups });
    expect([ours.topics.dropped, ours.topics['%RETRY%billing'].readQueueNums]).toEqual([undefined, 1]);
    expect(await ourFaults(copy)).toEqual([]);
  });
}

for (const release of ['5.3.3', '5.5.0']) {
  caseIf(false)(`${release} imports a JSON file that is ahead, once`, async () => {
    const copy = open('rocksdb-5.3.3');
    writeOldOffsets(copy, 5);
    expect(faults(await verified(copy))).toEqual(['warning config-import-pending']);
    const broker = await startBroker(release, copy, { clients: false });
    expect((await broker.offsets('billing')).orders[0]).toBe(3);
    await broker.save();
    await broker.kill();
    expect((await tablesOf(copy)).offsets['orders@billing'][0]).toBe(3);
    expect(faults(await verified(copy))).not.toContain('warning config-import-pending');
  });
}

caseIf(false)('the offsets that 5.5.0 leaves behind as it moves to one database are carried over', async () => {
  const copy = open('rocksdb-5.3.3');
  fs.cpSync(open('healthy-5.3.3').file('config', 'topics.json'), copy.file('config', 'topics.json'));
  fs.appendFileSync(copy.conf, 'useSingleRocksDBForAllConfigs=true\n');
  const broker = await startBroker('5.5.0', copy, { clients: false });
  await broker.createTopic('newer', 3);
  await broker.save();
  expect((await broker.config()).offsets).toEqual({});
  await broker.kill();
  expect(await ourFaults(copy)).toEqual(['error setting-mismatch']);
  expect((await mqstore('repair', copy, '--conf', copy.conf)).status).toBe(0);

  const again = await startBroker('5.5.0', copy, { clients: false });
  await again.save();
  const theirs = await again.config();
  await again.kill();
  const ours = await tablesOf(copy, { conf: copy.conf });
  expect(theirs.offsets['orders@billing'][0]).toBe(130);
  expect([ours.offsets, ours.topics.newer.readQueueNums]).toEqual([theirs.offsets, 3]);
  expect(await ourFaults(copy)).toEqual([]);
});

const harmFirst = (pattern, harm) => (copy) => harm(databaseFiles(copy, 'topics', pattern)[0]);

for (const [name, harm] of Object.entries({
  'a stale file that does not parse': (copy) => writeOldOffsets(copy, '{'),
  'a missing table': harmFirst(/sst$/, (file) => fs.rmSync(file)),
  'a missing CURRENT': harmFirst(/^CURRENT/, (file) => fs.rmSync(file)),
  'a changed MANIFEST': harmFirst(/^MANIFEST/, (file) => overwrite(file, 100, 'damage')),
})) {
  caseIf(false)(`as verify says, 5.3.3 does not start with ${name}`, async () => {
    const copy = open('rocksdb-5.3.3');
    harm(copy);
    expect((await verified(copy)).findings[0].consequence).toContain('does not start');
    await failedStart('5.3.3', copy);
  });
}

caseIf(false)(
  'as verify says, 5.3.3 starts without the offsets where CURRENT and the write-ahead log are lost',
  async () => {
    const copy = open('rocksdb-5.3.3');
    for (const file of databaseFiles(copy, 'consumerOffsets', /^CURRENT|\.log$/)) fs.rmSync(file);
    expect((await verified(copy)).findings[0].consequence).toContain('may start');
    expect(await (await startBroker('5.3.3', copy, { clients: false })).offsets('billing')).toEqual({});
  },
);

caseIf(false)('as verify says, 5.3.3 starts without the offsets of a changed block', async () => {
  const copy = open('rocksdb-5.3.3');
  overwrite(databaseFiles(copy, 'consumerOffsets', /sst$/)[0], 10, 'damage');
  expect((await verified(copy)).findings[0].consequence).toContain('may start');
  expect(await (await startBroker('5.3.3', copy, { clients: false })).offsets('billing')).toEqual({});
});
