// The manual steps for one store, taken as they are printed. Each is judged as a repair is: a start, a kill, a start.
import fs from 'node:fs';
import { expect } from 'vitest';
import { addTwin } from '../cases/log-paths.js';
import { STOPPED } from '../cases/rocksdb-queues.js';
import { writeOldOffsets } from '../support/config-databases.js';
import { configText, loseBoth, OFFSETS, TOPICS, wipeOffsets, writeConfig } from '../support/damage/config.js';
import { LOG_FILE_SIZE } from '../support/damage/log.js';
import { inDLedger, uncommit } from '../support/dledger.js';
import { open } from '../support/samples.js';
import { startBroker } from './harness/broker.js';

import { PROOF_RELEASES, RELEASES } from './harness/releases.js';

import { mqstore } from './support/cli.js';
import { caseIf } from './support/matrix.js';
import { proofSettings } from './support/observe.js';
import { prove, setUp } from './support/proof.js';
import { copyTree, faultsOf, findingOf, follow, moveOut, setLine } from './support/steps.js';

const FIVE = ['5.3.3', '5.5.0'];
const ROCKSDB = { ...STOPPED, releases: FIVE };
const remove = (copy, name) => fs.rmSync(copy.file(name), { recursive: true });
const withLine = (key, value) => (copy) => setLine(copy, key, value);

/** A DLedger node that `repair` refuses until it has started or is shown a peer. */
const unrepairable = (damage) => ({
  sample: 'dledger-4.9.7',
  releases: ['4.9.7', '5.5.0'],
  damage(copy) {
    uncommit(copy, 1);
    fs.rmSync(inDLedger(copy, 'checkpoint'));
    damage(copy);
  },
});

/** Each row is a [repair case](../cases/README.md), with the finding's `code` and the `steps` of its remedy. */
const ROWS = {
  'a stray file under double write': {
    sample: 'double-write-5.3.3',
    releases: ['5.3.3'],
    damage: (copy) => fs.writeFileSync(copy.file('commitlog', 'notes.txt'), 'stray'),
    code: 'segment-stray-file',
    steps: ['moveStray'],
  },
  'a lost queue under double write': {
    sample: 'double-write-5.3.3',
    releases: FIVE,
    damage: (copy) => remove(copy, 'consumequeue/orders/0'),
    code: 'queue-units-missing',
    steps: ['endDoubleWrite'],
  },

  'an unreadable DLedger checkpoint, with no peer': {
    ...unrepairable((copy) => fs.writeFileSync(inDLedger(copy, 'checkpoint'), 'committedIndex=x\n')),
    code: 'dledger-checkpoint-unreadable',
    steps: ['moveFile'],
  },
  'a JSON file that would be imported': {
    ...ROCKSDB,
    damage: (copy) => writeOldOffsets(copy, 5),
    code: 'config-import-pending',
    steps: ['moveFileAndBak'],
    keepsOffsets: true,
  },
  'a JSON file that fails its import': {
    ...ROCKSDB,
    damage: (copy) => writeOldOffsets(copy, '{'),
    code: 'config-import-fails',
    steps: ['moveFileAndBak'],
    keepsOffsets: true,
  },
  'a cut config file': {
    ...unrepairable((copy) => fs.truncateSync(copy.file('config', OFFSETS), 40)),
    code: 'config-falls-back',
    steps: ['bakOverFile'],
  },
  'wiped offsets': { ...unrepairable(wipeOffsets), code: 'config-wiped', steps: ['bakOverFile'] },
  'a bad .bak': {
    ...unrepairable((copy) => writeConfig(copy, `${TOPICS}.bak`, '{')),
    code: 'config-backup-unreadable',
    steps: ['fileOverBak'],
  },
  'lost topics': {
    ...unrepairable((copy) => loseBoth(copy, TOPICS)),
    code: 'config-unreadable',
    steps: ['configFromReplica'],
  },
  'topics in UTF-16': {
    ...unrepairable((copy) => writeConfig(copy, TOPICS, Buffer.from(`\ufeff${configText(copy, TOPICS)}`, 'utf16le'))),
    code: 'config-falls-back',
    steps: ['saveAsUtf8'],
  },
  'a stale twin of a log file': {
    sample: 'two-paths-4.9.7',
    releases: ['4.9.7', '5.5.0'],
    damage: (copy) => (copy.stale = addTwin(copy, 2, Buffer.alloc(LOG_FILE_SIZE, 1))),
    code: 'segment-duplicate',
    steps: ['moveTwin'],
  },
  'a folder for a lock': {
    damage: (copy) => (remove(copy, 'lock'), fs.mkdirSync(copy.file('lock'))),
    code: 'lock-is-a-folder',
    steps: ['moveFolder'],
  },
  'a wrong file size': {
    damage: withLine('mappedFileSizeCommitLog', 131072),
    code: 'segment-size-setting',
    steps: ['setFileSize'],
  },
  'a wrong number of hash slots': {
    damage: withLine('maxHashSlotNum', 1000),
    code: 'index-size-setting',
    steps: ['setHashSlots'],
  },
  duplicationEnable: {
    releases: FIVE,
    damage: withLine('duplicationEnable', true),
    code: 'start-cuts-sound-log',
    steps: ['endDuplication'],
  },
  forceVerifyPropCRC: {
    releases: FIVE,
    damage: withLine('forceVerifyPropCRC', true),
    code: 'start-cuts-sound-log',
    steps: ['endPropertyCrc'],
  },
  'a delayed message that has outgrown the limit': {
    sample: 'blocked-4.9.7',
    releases: ['4.9.7', '5.5.0'],
    code: 'delay-level-blocked',
    steps: ['raiseSizeLimit'],
  },
  'a level that was taken out': {
    damage: withLine('messageDelayLevel', '1s 5s 10s'),
    code: 'delay-level-not-configured',
    steps: ['addLevels'],
    // The judge would give the broker all 18 levels.
    runsWith: ({ conf }) => ({
      messageDelayLevel: /^messageDelayLevel=(.*)/m.exec(fs.readFileSync(conf, 'utf8'))[1].replace(/\S+/g, '0s'),
    }),
  },
};

const offsetsAtStart = async (release, copy) => {
  const broker = await startBroker(release, copy, { clients: false, settings: proofSettings(copy) });
  const offsets = await broker.offsets('billing');
  await broker.kill();
  return offsets;
};

for (const [name, row] of Object.entries(ROWS)) {
  for (const release of row.releases ?? PROOF_RELEASES) {
    caseIf(row.chosen === release)(`the step for ${name} holds on ${release}`, async () => {
      const trial = await setUp(row, release);
      const node = trial.copy;
      const peer = open(row.sample ?? `healthy-${release}`);
      const version = ['--broker-version', release];
      const start = (...rest) => startBroker(release, ...rest);
      const scene = { node, peer, start, stale: node.stale, found: await findingOf(node, row.code, ...version) };
      await follow(scene, ...row.steps);
      const left = await faultsOf(node, ...version);
      expect(left.filter(({ severity }) => severity === 'error')).toEqual([]);
      trial.expects.settings = row.runsWith?.(node);
      await prove(trial, row);
      // The judge reads no offsets from RocksDB.
      if (row.keepsOffsets) expect(await offsetsAtStart(release, node)).toEqual(await offsetsAtStart(release, peer));
    });
  }
}

for (const [release, sample] of [
  ...RELEASES.map((each) => [each]),
  ...RELEASES.map((each) => [each, 'stalled-4.5.2']),
]) {
  caseIf(false)(`the runbook has ${release} rebuild the queues of ${sample ?? 'a healthy store'}`, async () => {
    const trial = await setUp({ sample, indexed: false }, release);
    const { copy } = trial;
    const section = fs
      .readFileSync('docs/runbook.md', 'utf8')
      .split('## Letting the broker rebuild')[1]
      .split('\n## ')[0];
    const named = (words) => words.exec(section)[1];
    moveOut(copy, named(/move `(\S+)` out of the store/));
    const saved = named(/Copy `(\S+)` aside/);
    copyTree(copy.file(saved), `${copy.dir}/saved`);
    const lines = named(/a copy of `broker.conf` that has (.*)/).matchAll(/`(\w+)=(\w+)`/g);
    const settings = Object.fromEntries([...lines].map(([, key, value]) => [key, value]));
    const broker = await startBroker(release, copy, { clients: false, settings });
    await broker.untilDispatched();
    await broker.stop();
    copyTree(`${copy.dir}/saved`, copy.file(saved));
    const { status, output } = await mqstore(named(/run `mqstore (\w+)`/), copy);
    expect(status, output).toBe(0);
    await prove(trial, {});
  });
}
