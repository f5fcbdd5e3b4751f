import fs from 'node:fs';
import { expect, test } from 'vitest';
import { applyRepair, planRepair, verify } from '../../src/index.js';
import { configText, GROUPS, OFFSETS, TOPICS, wipeOffsets, writeConfig } from '../support/damage/config.js';
import { removeIndex } from '../support/damage/key-index.js';
import { runInProcess } from '../support/in-process.js';
import { faults, open } from '../support/samples.js';

test.each([
  ['wiped', (copy) => [1, 2].forEach(() => wipeOffsets(copy))],
  ['absent', (copy) => [OFFSETS, `${OFFSETS}.bak`].forEach((name) => fs.rmSync(copy.file('config', name)))],
])('a start is not safe with both copies of the consumer offsets %s', async (_, damage) => {
  const copy = open('healthy-4.9.7');
  damage(copy);
  const { safe, outcomes } = (await verify(copy.store)).forecast;
  expect(safe).toBe(false);
  for (const { effects } of outcomes) expect(effects[0]).toMatchObject({ fate: 'skipped', part: 'consumers' });
});

test('a conf without the file sizes is named in the forecast, the last line and the plan', async () => {
  const { store, conf } = open('healthy-4.9.7');
  fs.writeFileSync(conf, 'brokerName=a\n');
  const { status, output } = await runInProcess(['verify', store, '--conf', conf]);
  const text = output.replace(/\s+/g, ' ');
  const lacks = 'broker.conf lacks mappedFileSizeCommitLog=65536';
  expect(status).toBe(0);
  expect(text).toContain(`and it expects 1,073,741,824, since ${lacks}`);
  expect(text).toContain(`Loads no log file, because ${lacks}`);
  expect(text).toMatch(/No errors, no warnings, but the next start is not safe\. $/);
  expect((await planRepair(store, { conf })).notes[0]).toContain(lacks);
});

test('a store with both DLedger and RocksDB is repaired', async () => {
  const copy = open('dledger-4.9.7');
  const { conf } = copy;
  fs.appendFileSync(conf, 'storeType=defaultRocksDB\n');
  fs.rmSync(copy.file('consumequeue'), { recursive: true });
  writeConfig(copy, 'consumerFilter.json', '{');
  writeConfig(copy, 'consumerFilter.json.bak', '{}');
  const found = (await verify(copy.store, { conf })).findings.find(({ code }) => code === 'config-falls-back');
  expect(found.command).toContain('mqstore repair');
  expect((await applyRepair(await planRepair(copy.store, { conf }))).problems).toEqual([]);
  expect(configText(copy, 'consumerFilter.json')).toBe('{}');
});

test('config files in UTF-16 are transcoded, and win over an older .bak', async () => {
  const copy = open('healthy-4.9.7');
  const names = [TOPICS, OFFSETS, GROUPS, 'consumerFilter.json'];
  const texts = names.map((name) => `${configText(copy, name)}\n`);
  names.forEach((name, i) => {
    const bytes = Buffer.from(`\ufeff${texts[i]}`, 'utf16le');
    writeConfig(copy, name, i % 2 ? bytes.swap16() : bytes);
    if (i < 2) writeConfig(copy, `${name}.bak`, bytes);
  });
  await applyRepair(await planRepair(copy.store));
  expect(names.map((name) => configText(copy, name))).toEqual(texts);
});

test('a copy without index/ has no warning, and only a conf makes repair build one', async () => {
  const copy = open('healthy-5.5.0');
  removeIndex(copy);
  for (const conf of [undefined, copy.conf]) {
    expect(faults(await verify(copy.store, { conf }))).toEqual([]);
    expect((await planRepair(copy.store, { conf })).changesNeeded).toBe(conf !== undefined);
  }
});

const remedyOf = async (copy, code, line = '') => {
  fs.appendFileSync(copy.conf, `${line}\n`);
  const { findings } = await verify(copy.store, { conf: copy.conf });
  return findings.find((each) => each.code === code).remedy;
};

test('a file size is also set in the spelling that the conf has', async () => {
  const copy = open('healthy-4.5.2');
  fs.writeFileSync(copy.conf, 'mapedFileSizeCommitLog=131072\n');
  expect(await remedyOf(copy, 'segment-size-setting')).toBe(
    'Set mappedFileSizeCommitLog=65536 and mapedFileSizeCommitLog=65536 in broker.conf.',
  );
});
