import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { dump, planDelayRepair, planRepair, verify } from '../../src/index.js';
import { run } from '../support/cli.js';
import { overwrite, setCursors } from '../support/damage/common.js';
import {
  entryIndexFile,
  entryStart,
  HEADER,
  inDLedger,
  setCommitted,
  splitEntryIndex,
  uncommit,
  UNIT,
  writeData,
} from '../support/dledger.js';
import { effort } from '../support/effort.js';
import { crash, int32, int64, removeIndex } from '../support/damage/key-index.js';
import { fileName } from '../support/damage/log.js';
import { collect, faults, open } from '../support/samples.js';
import { repairAll } from '../support/whole-repair.js';

const ENTRIES = 826;
const sample = () => open('dledger-4.9.7');
const codes = async (copy, options) =>
  (await verify(copy.store, options)).findings.map((f) => `${f.severity} ${f.code}`);
const refusal = (plan) =>
  plan.then(
    () => undefined,
    ({ code }) => code,
  );
const dataFile = (copy, n) => inDLedger(copy, 'data', fileName(n * 65536));

/** The last entries are uncommitted, and no index file has their keys. */
function withUncommitted(count) {
  const copy = sample();
  uncommit(copy, count);
  removeIndex(copy);
  setCursors(copy, {});
  for (const name of ['consumerOffset.json', 'consumerOffset.json.bak']) fs.rmSync(copy.file('config', name));
  return copy;
}
const ofLog = (all) => all.filter((each) => /dledger|commitlog|queue-(units|ahead|behind)/.test(each));

describe('an entry', () => {
  test.each([
    ['magic code', 0, int32(7), 300],
    ['size', 4, int32(1 << 30), 300],
    ['index', 8, int64(5), 300],
    ['index', 8, int64(-1), 300],
    ['term', 16, int64(9), 301],
    ['position', 24, int64(1), 300],
    ['body length', 44, int32(-5), 300],
  ])('with a wrong %s is one finding, and its record is still read', async (field, at, bytes, blamed) => {
    const copy = sample();
    writeData(copy, entryStart(copy, 300) + at, bytes);
    expect(await verify(copy.store)).toMatchObject({
      checked: { records: ENTRIES },
      findings: [
        {
          code: 'dledger-entry-damaged',
          message: expect.stringContaining(field),
          physicalOffset: BigInt(entryStart(copy, blamed)),
        },
      ],
    });
    expect((await repairAll(copy)).losses).toEqual([]);
  });

  test('with a damaged record is one finding, with no repair to run', async () => {
    const copy = sample();
    writeData(copy, entryStart(copy, 100) + 150, 'harm');
    const { findings } = await verify(copy.store);
    expect(findings).toMatchObject([{ code: 'commitlog-damaged', messages: 1, command: undefined }]);
    expect(findings[0].consequence).not.toContain('drops the rest');
    expect(await refusal(planRepair(copy.store))).toBe('dledger-log-damaged');
    // No start reads that far back, and no delivery can hide there.
    setCursors(copy, { 1: 999, 2: 31 });
    expect((await planDelayRepair(copy.store)).steps[0]).toMatchObject({ level: 1, to: 136n });
  });

  test('with any byte of its header changed is found, unless no release reads that byte', async () => {
    const copy = sample();
    const start = entryStart(copy, 0) + HEADER + copy.records()[0].storeSize;
    const sound = fs.readFileSync(dataFile(copy, 0)).subarray(start, start + HEADER);
    for (let at = 0; at < HEADER; at += effort(7, 1)) {
      writeData(copy, start, sound.with(at, sound[at] ^ 0x81));
      expect(await codes(copy), `byte ${at}`).toEqual(at >= 32 && at < 44 ? [] : ['error dledger-entry-damaged']);
    }
  });
});

describe('the end of the log', () => {
  test('entries past the committed one need no units, and get none from a repair', async () => {
    const copy = withUncommitted(30);
    expect(ofLog(await codes(copy))).toEqual(['info dledger-uncommitted']);
    const unitsOf = async () => (await verify(copy.store)).delayLevels.map(({ maxOffset }) => maxOffset);
    const before = await unitsOf();
    fs.rmSync(copy.file('consumequeue'), { recursive: true });
    const { cost } = await repairAll(copy, { conf: copy.conf, only: ['queue-units-missing'] });
    expect(cost.recovered).toBeGreaterThan(0);
    expect(await unitsOf()).toEqual(before);
    expect((await verify(copy.store)).findings.find(({ code }) => code === 'dledger-uncommitted').physicalOffset).toBe(
      BigInt(entryStart(copy, -30)),
    );
  });

  test('a checkpoint that lags behind the queues, or is absent, is no fault', async () => {
    const copy = sample();
    setCommitted(copy, 400);
    expect(await codes(copy)).toEqual([]);
    fs.rmSync(inDLedger(copy, 'checkpoint'));
    expect(await codes(copy)).toEqual([]);
    fs.rmSync(copy.file('consumequeue'), { recursive: true });
    expect(await refusal(planRepair(copy.store, { conf: copy.conf }))).toBe('dledger-commit-unknown');
    expect(await refusal(planDelayRepair(copy.store, { conf: copy.conf }))).toBe('dledger-commit-unknown');
  });

  test('committed entries without units lack them', async () => {
    const copy = withUncommitted(30);
    setCommitted(copy, ENTRIES - 1);
    expect(ofLog(await codes(copy))).toContain('error queue-units-missing');
    crash(copy);
    expect(ofLog(await codes(copy))).toEqual(['warning queue-behind-log']);
  });

  test.each([0, 5])('what a new leader has not written over is no damage, with %i bytes of it cut', async (cut) => {
    const copy = withUncommitted(10);
    // The first of the ten is the new leader's.
    writeData(copy, entryStart(copy, -10) + 16, int64(1));
    overwrite(entryIndexFile(copy), (ENTRIES - 9) * UNIT - 8, int64(1));
    writeData(copy, entryStart(copy, -9), Buffer.alloc(cut * 20, 0x55));
    const report = await verify(copy.store);
    expect(ofLog(await codes(copy))).toEqual(['info commitlog-leftover', 'info dledger-uncommitted']);
    expect(report.checked.records).toBe(ENTRIES - 9);
    const onDamage = ({ cause }) => expect.unreachable(cause);
    expect(await collect(dump(copy.store, { onDamage }))).toHaveLength(ENTRIES - 9);
  });

  test.each([
    [20, []],
    [HEADER, ['error commitlog-torn-tail']],
    [150, ['error commitlog-torn-tail']],
  ])('an entry of which %i bytes were written is an error if a start would keep it', async (written, expected) => {
    const copy = withUncommitted(1);
    writeData(copy, entryStart(copy, -1) + written, Buffer.alloc(600));
    expect(ofLog(faults(await verify(copy.store)))).toEqual(expected);
  });

  test('so is an uncommitted record that ends in zeros', async () => {
    const copy = withUncommitted(1);
    const { commitLogOffset, storeSize } = copy.records().at(-1);
    writeData(copy, commitLogOffset + storeSize - 8, Buffer.alloc(8));
    expect(ofLog(faults(await verify(copy.store)))).toEqual(['error commitlog-torn-tail']);
  });

  test('a lost tail is one error, after a crash too, and stops every repair', async () => {
    for (const [copy, code] of [
      [sample(), 'queue-ahead-of-log'],
      [withUncommitted(2), 'dledger-entries-lost'],
    ]) {
      setCommitted(copy, ENTRIES - 1);
      writeData(copy, entryStart(copy, -2), Buffer.alloc(2000));
      crash(copy);
      expect(ofLog(await codes(copy))).toEqual([`error ${code}`]);
      expect(await refusal(planDelayRepair(copy.store))).toBe('dledger-log-damaged');
    }
  });
});

test.each([
  ['error commitlog-file-missing', (copy) => fs.rmSync(dataFile(copy, 1))],
  ['error dledger-checkpoint-unreadable', (copy) => setCommitted(copy, '8x')],
  ['warning dledger-index-damaged', (copy) => fs.rmSync(inDLedger(copy, 'index'), { recursive: true })],
  ['warning dledger-index-damaged', (copy) => overwrite(entryIndexFile(copy), 800 * UNIT + 11, 'x')],
  ['error dledger-index-damaged', (copy) => fs.writeFileSync(inDLedger(copy, 'index', 'core'), '')],
])('%s is found by a full and by a quick check', async (expected, damage) => {
  const copy = sample();
  damage(copy);
  for (const quick of [false, true]) expect(await codes(copy, { quick })).toEqual([expected]);
});

test('after retention, the index is rebuilt from the first entry that is left, and expired files of it stay out', async () => {
  const copy = sample();
  splitEntryIndex(copy);
  for (const n of [0, 1, 2]) fs.rmSync(dataFile(copy, n));
  expect(faults(await verify(copy.store))).toEqual([]);
  const first = copy.records().findIndex(({ commitLogOffset }) => commitLogOffset > 3 * 65536);
  const file = entryIndexFile(copy, Math.floor(first / 256) * 256 * UNIT);
  const expected = fs.readFileSync(file).fill(0, 0, (first % 256) * UNIT);
  fs.truncateSync(file, 100);
  fs.writeFileSync(entryIndexFile(copy, 2560 * UNIT), Buffer.alloc(256 * UNIT));
  await repairAll(copy);
  expect(fs.readFileSync(file).equals(expected)).toBe(true);
  expect(faults(await verify(copy.store))).toEqual([]);
});

test('a node that voted for another may still lead, so its cursors are judged as those of a master', async () => {
  const copy = sample();
  fs.writeFileSync(inDLedger(copy, 'currterm'), 'voteLeader=n1\ncurrTerm=3\n');
  setCursors(copy, { 1: 140, 2: 31 });
  expect(await codes(copy)).toEqual(['error delay-offset-beyond-queue']);
  expect((await planDelayRepair(copy.store)).changesNeeded).toBe(true);
});

test('a crash is not blamed for an index folder that is not there', async () => {
  const copy = sample();
  removeIndex(copy);
  expect((await verify(copy.store)).findings).toMatchObject([
    { code: 'index-incomplete', message: expect.stringContaining('messageIndexEnable was false') },
  ]);
});

describe('after a crash', () => {
  const CUT = 'dledger-start-cuts-queues';
  const cutIn = async (copy, options) => (await verify(copy.store, options)).findings.find(({ code }) => code === CUT);
  const crashed = () => {
    const copy = sample();
    crash(copy);
    return copy;
  };

  test.each([false, true])('5.3.3 would cut a header for each entry of the last file, with quick %s', async (quick) => {
    const copy = crashed();
    const records = copy.records();
    const end = records.at(-1).commitLogOffset + records.at(-1).storeSize;
    const cut = end - HEADER * records.filter(({ commitLogOffset }) => commitLogOffset >= end - (end % 65536)).length;
    const dropped = records.filter(({ commitLogOffset }) => commitLogOffset >= cut);
    expect(dropped.length).toBeGreaterThan(1);
    expect(await cutIn(copy, { brokerVersion: '5.3.3', quick })).toMatchObject({
      severity: 'error',
      physicalOffset: BigInt(cut),
      messages: dropped.length,
    });
    fs.rmSync(copy.file('abort'));
    expect(await cutIn(copy, { brokerVersion: '5.3.3', quick })).toBeUndefined();
  });

  test('that is no concern of 4.x, and a warning that still stops a start where the release is open', async () => {
    const copy = crashed();
    const stopsStart = async () => (await run(['verify', copy.store, '--fail-on', 'start'])).status === 1;
    expect([await cutIn(copy), await stopsStart()]).toEqual([undefined, false]);
    expect(await cutIn(copy, { brokerVersion: '5.1.4' })).toBeUndefined();
    fs.writeFileSync(copy.file('abort.bak'), '');
    expect([(await cutIn(copy)).severity, await stopsStart()]).toEqual(['warning', true]);
  });

  test('it is a warning where dispatch resumes before the cut', async () => {
    const copy = crashed();
    setCommitted(copy, 100);
    expect(await cutIn(copy, { brokerVersion: '5.3.3' })).toMatchObject({ severity: 'warning' });
  });
});

test('random damage to any of its files gives findings, and never a repair that writes to a data file', async () => {
  let state = 7;
  const random = (below) => (state = (state * 48271) % 2147483647) % below;
  for (let round = 0; round < effort(4, 40); round++) {
    const copy = sample();
    splitEntryIndex(copy);
    for (let places = 1 + random(4); places > 0; places--) {
      const bytes = Buffer.alloc(1 + random(300), random(3) === 0 ? 0xff : random(256));
      if (random(3) === 0) overwrite(entryIndexFile(copy), random(7800), bytes);
      else writeData(copy, entryStart(copy, random(ENTRIES)) + random(60), bytes);
    }
    expect(faults(await verify(copy.store)), `round ${round}`).not.toEqual([]);
    const plan = await planRepair(copy.store, { conf: copy.conf }).catch((error) => error);
    if (plan instanceof Error) expect(plan.code).toBe('dledger-log-damaged');
    else expect(JSON.stringify(plan.steps.map(({ description }) => description))).not.toContain('/data/');
  }
});
