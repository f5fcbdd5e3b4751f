// A finding that names a command must not send its reader into a refusal.
import { execSync } from 'node:child_process';
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { planRepair, verify } from '../../src/index.js';
import { CASES } from '../cases/all.js';
import { commandsOf, openSample } from '../cases/prepare.js';
import { setCursors } from '../support/damage/common.js';
import { crash } from '../support/damage/key-index.js';
import { harmBody, recordOf, writeLog } from '../support/damage/log.js';
import { inDLedger, writeData } from '../support/dledger.js';
import { effort } from '../support/effort.js';
import { runInProcess } from '../support/in-process.js';
import { printedIn, tryCommands } from '../support/printed-commands.js';
import { bound, writeKeys } from '../support/queue-database.js';

const SCHEDULE = 'SCHEDULE_TOPIC_XXXX';

const removeQueues = (copy) => fs.rmSync(copy.file('consumequeue'), { recursive: true });
const withConf = (copy) => ['--conf', copy.conf];

/** Harms an entry of a DLedger log, and adds faults that a repair would repair beside a sound one. */
const mixedUnderDLedger = (entry) => ({
  sample: 'dledger-4.9.7',
  flags: withConf,
  damage(copy) {
    writeData(copy, copy.records()[entry].commitLogOffset + 4, 'harm');
    fs.rmSync(copy.file('consumequeue', 'orders', '2'), { recursive: true });
    fs.rmSync(copy.file('consumequeue', SCHEDULE, '1'), { recursive: true });
    fs.truncateSync(copy.file('config', 'consumerOffset.json'), 40);
    fs.writeFileSync(inDLedger(copy, 'data', 'notes.txt'), 'stray');
    setCursors(copy, { 1: 999_999, 2: 31 });
  },
});

/** Faults that no command mends, or not the one that they suggest. */
const MORE = {
  'old damage in a DLedger log, among other faults': mixedUnderDLedger(200),
  'recent damage in a DLedger log, among other faults': mixedUnderDLedger(700),
  'a lost schedule queue beside RocksDB': {
    sample: 'rocksdb-5.3.3',
    damage: (copy) => writeKeys(copy, bound('max', SCHEDULE, 0), bound('min', SCHEDULE, 0)),
  },
  'a lost database of queues': { sample: 'rocksdb-5.3.3', damage: removeQueues, flags: withConf },
  'a hole in controller mode': {
    sample: 'controller-5.3.3',
    damage: (copy) => harmBody(copy, recordOf(copy, 'orders', 1, 5)),
  },
  'lost queues and no confirm offset in controller mode': {
    sample: 'controller-5.3.3',
    damage: (copy) => (removeQueues(copy), fs.rmSync(copy.file('checkpoint'))),
    flags: withConf,
  },
  'a tail of parked records lost in a crash': {
    sample: 'promoted-slave-4.5.2',
    damage(copy) {
      const { commitLogOffset, storeSize } = copy.records().at(-1);
      writeLog(copy, commitLogOffset, Buffer.alloc(storeSize));
      crash(copy);
    },
  },
};

const cases = Object.entries(CASES).filter(([, { skip }], i) => !skip && i % effort(25, 1) === 0);

test.each([...Object.entries(MORE), ...cases])('the commands named for %s do not refuse', async (name, spec) => {
  const copy = openSample(spec);
  await spec.damage?.(copy);
  const { json } = await runInProcess([...commandsOf(spec, copy).verify, '--json']);
  if (name in MORE) expect(json.ok).toBe(false);
  expect((await tryCommands(printedIn(json))).refused).toEqual([]);
});

test('beside a damaged DLedger log, the refusal and the findings lead to compare', async () => {
  const spec = mixedUnderDLedger(200);
  const copy = openSample(spec);
  spec.damage(copy);
  const findings = (await verify(copy.store)).findings.filter(({ topic }) => topic !== SCHEDULE);
  const found = Object.fromEntries(findings.map((each) => [each.code, each]));
  await expect(planRepair(copy.store)).rejects.toThrow('Run `mqstore compare`');
  for (const code of ['commitlog-damaged', 'config-falls-back', 'queue-units-missing'])
    expect(found[code].remedy, code).toContain('Run `mqstore compare`');
});

test('the mv for a stray file under double write works as pasted', async () => {
  const copy = openSample({ sample: 'double-write-5.3.3' });
  fs.writeFileSync(copy.file('commitlog', "it's $HOME"), 'kept');
  execSync((await verify(copy.store)).findings[0].command);
  expect((await verify(copy.store)).ok).toBe(true);
  expect(fs.readFileSync(copy.file("stray-commitlog-it's $HOME"), 'utf8')).toBe('kept');
});
