// RocksDB opens what a repair writes. A broker holds the same config before the damage, after the repair and after a kill.
import fs from 'node:fs';
import { expect } from 'vitest';
import { run } from '../support/cli.js';
import { FILE_HARMS, manifestOf, tableWith } from '../support/damage/databases.js';
import { keepPeer } from '../support/damage/log.js';
import { followErrors } from '../support/printed-commands.js';
import { open } from '../support/samples.js';
import { startBroker } from './harness/broker.js';
import { mqstore } from './support/cli.js';
import { caseIf } from './support/matrix.js';

const SEPARATE = {
  'config/topics': 'orders',
  'config/subscriptionGroups': 'billing',
  'config/consumerOffsets': 'orders@billing',
};
/** A release, a sample, and for each of its databases a text in the table to harm. */
const STORES = [
  ['5.3.3', 'rocksdb-5.3.3', { ...SEPARATE, consumequeue: 'default' }],
  ['5.5.0', 'rocksdb-5.3.3', { ...SEPARATE, consumequeue: 'default' }],
  ['5.1.4', 'rocksdb-config-5.1.4', SEPARATE],
  ['5.5.0', 'config-single-5.5.0', { 'config/metadata': 'orders' }],
  ['5.5.0', 'config-v2-5.5.0', { 'config/rdb': undefined }],
];
const IN_CI = [
  '5.3.3 config/consumerOffsets lost table',
  '5.5.0 config/metadata flipped table',
  '5.5.0 config/rdb cut manifest',
];

/** What a consumer of `orders` meets. */
async function stateOf(release, copy) {
  const broker = await startBroker(release, copy, {
    clients: false,
    settings: { messageDelayLevel: Array(18).fill('100d').join(' ') },
  });
  await broker.untilDispatched();
  const { topics, groups } = await broker.config();
  const keys = [];
  for (let queue = 0; queue < (topics.orders?.readQueueNums ?? 0); queue++)
    keys.push((await broker.pull('orders', queue)).messages.map(({ properties }) => properties.KEYS));
  return { broker, keys, hasGroup: 'billing' in groups, offsets: (await broker.offsets('billing')).orders };
}

const originals = new Map();

async function originalOf(release, name) {
  if (!originals.has(release + name)) {
    const { broker, ...state } = await stateOf(release, open(name));
    await broker.kill();
    originals.set(release + name, state);
  }
  return originals.get(release + name);
}

for (const [release, name, databases] of STORES) {
  for (const [folder, text] of Object.entries(databases)) {
    for (const [harm, part] of Object.keys(FILE_HARMS).flatMap((each) =>
      (text ? ['table', 'manifest'] : ['manifest']).map((one) => [each, one]),
    )) {
      const title = `${release} ${folder} ${harm} ${part}`;
      caseIf(IN_CI.includes(title))(title, async () => {
        const [original, copy] = [await originalOf(release, name), open(name)];
        FILE_HARMS[harm](part === 'table' ? tableWith(copy, folder, text) : manifestOf(copy, folder));
        const plans = await followErrors(copy, { run });
        expect(plans).not.toEqual([]);
        const mayRepeat = plans.some(({ atLeast }) => atLeast.duplicated);

        for (const round of ['first', 'after a kill']) {
          const { broker, keys, hasGroup, offsets } = await stateOf(release, copy);
          keys.forEach((served, queue) => expect(served, round).toEqual(expect.arrayContaining(original.keys[queue])));
          expect([keys.length, hasGroup], round).toEqual([original.keys.length, original.hasGroup]);
          if (!mayRepeat) expect(offsets, round).toEqual(original.offsets);
          for (const [queue, offset] of Object.entries(original.offsets))
            expect(offsets[queue], round).toBeLessThanOrEqual(offset);
          expect(await broker.put('orders', 0, round)).toBeGreaterThanOrEqual(keys[0].length);
          await broker.save();
          await broker.kill();
        }
        expect((await mqstore('verify', copy, '--conf', copy.conf)).status).toBe(0);
      });
    }
  }
}

for (const [release, name] of STORES) {
  caseIf(name === 'config-v2-5.5.0')(
    `${release} resumes a group of ${name} where reset-offsets has put it`,
    async () => {
      const copy = open(name);
      const { status, output } = await mqstore(
        'reset-offsets',
        copy,
        '--conf',
        copy.conf,
        '--group',
        'billing',
        '--topic',
        'orders',
        '--queue',
        '1',
        '--to-offset',
        '2',
      );
      expect(status, output).toBe(0);
      expect((await stateOf(release, copy)).offsets).toEqual({ ...(await originalOf(release, name)).offsets, 1: 2 });
    },
  );
}

caseIf(false)("5.3.3 has a peer's tables after all three databases were lost", async () => {
  const copy = open('rocksdb-5.3.3');
  keepPeer(copy);
  for (const folder of Object.keys(SEPARATE)) fs.rmSync(copy.file(folder), { recursive: true });
  expect((await mqstore('repair', copy, '--conf', copy.conf, '--peer', copy.peer)).status).toBe(0);
  const { keys, hasGroup, offsets } = await stateOf('5.3.3', copy);
  expect([keys.length, hasGroup, offsets]).toEqual([4, true, (await originalOf('5.3.3', 'rocksdb-5.3.3')).offsets]);
});
