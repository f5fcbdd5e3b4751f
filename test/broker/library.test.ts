// The library against a broker's own readers, and beside a broker under load.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { expect } from 'vitest';
import { decodeTimerUnit } from '../../src/formats/index.js';
import { hashTags } from '../../src/formats/tags-code.js';
import { readBytes } from '../../src/store/read.js';
import { compile, installInto } from '../install/consumer.js';
import { scratch } from '../support/fixtures.js';
import { fileFor } from '../support/further-files.js';
import { open } from '../support/samples.js';
import { startBroker } from './harness/broker.js';
import { javaCommand } from './harness/java.js';
import { startLoad } from './harness/load.js';
import { OWN_NETWORK, runTool } from './harness/tools.js';
import { until } from './harness/until.js';
import { caseIf } from './support/matrix.js';
import { newStore } from './support/resend.js';

const hashOf = (bytes) => bytes.reduce((hash, byte) => (31 * hash + ((byte << 24) >> 24)) | 0, 1);
const fieldsOf = (names) => (unit) =>
  names.split(' ').map((name) => (unit[name] instanceof Uint8Array ? hashOf(unit[name]) : unit[name]));

/** Decodes units until one is not in use. Without a step, each gives its own size. */
function unitsOf(decode, bytes, step, at = 0) {
  const units = [];
  for (let unit; at + (step ?? 2) <= bytes.length && (unit = decode(bytes, at)); at += step ?? unit.size)
    units.push(unit);
  return units;
}

caseIf(true)("each decoder agrees with the broker's own reader", () => {
  const keys = [
    ...new Set(
      open('healthy-5.3.3')
        .records()
        .filter(({ topic }) => topic === 'orders')
        .map(({ properties }) => `orders#${properties.KEYS}`),
    ),
  ].slice(0, 200);
  const OURS = {
    decodeIndexHeader: (decode, bytes) => [Object.values(decode(bytes))],
    decodeIndexEntry: (decode, bytes) => {
      const entries = unitsOf(decode, bytes, 20, 40 + 4 * 500);
      return keys.flatMap((key) => {
        const [hash, found] = [Math.abs(hashTags(key)), []];
        for (let at = bytes.readInt32BE(40 + 4 * (hash % 500)); at > 0; at = entries[at].previous)
          if (entries[at].keyHash === hash) found.push([hash, entries[at].physicalOffset]);
        return found;
      });
    },
    decodeTimerSlot: (decode, bytes) =>
      unitsOf(decode, bytes, 32)
        .filter(({ slotNumber }) => slotNumber !== 0)
        .map(Object.values),
    decodeTimerCheckpoint: (decode, bytes) => [Object.values(decode(bytes))],
    decodeDLedgerEntry: (decode, bytes) => unitsOf(decode, bytes).map(fieldsOf('physicalOffset size index term body')),

    decodeBatchUnit: (decode, bytes) =>
      unitsOf(decode, bytes, 46).map(fieldsOf('physicalOffset size tagsCode queueOffset count')),
    decodeExtUnit: (decode, bytes) => unitsOf(decode, bytes).map(fieldsOf('size tagsCode storeTimestamp bitmap')),
    decodeEpochFile: (decode, bytes) => decode(bytes).map(Object.values),
  };
  const files = Object.keys(OURS).map((name) => ({ name, ...fileFor(name) }));
  const ours = files.flatMap(({ name, decode, file }) => {
    const rows = OURS[name](decode, fs.readFileSync(file));
    expect(rows.length, name).toBeGreaterThan(0);
    return rows.map((row) => `${name} [${row.join(', ')}]`);
  });
  const [java, ...args] = javaCommand('5.3.3', 'test/broker/readers/FileDump.java', {
    system: { keys: keys.join(' ') },
  });
  const theirs = execFileSync(java, [...args, ...files.flatMap(({ name, file }) => [name, file])], {
    stdio: 'pipe',
    encoding: 'utf8',
  });
  expect(ours).toEqual(theirs.split('\n').filter((line) => line.startsWith('decode')));
});

// The broker has no reader for one of these units by itself, so they are held against what they point to.
caseIf(true)("each unit of the timer log and of DLedger's index has what its record or entry has", () => {
  const [entries, units] = [['decodeDLedgerEntry'], ['decodeDLedgerUnit', 32]].map(([name, step]) => {
    const { decode, file } = fileFor(name);
    return unitsOf(decode, readBytes(file, 0, 65536), step).map(fieldsOf('physicalOffset size index term'));
  });
  expect([entries.length > 50, units.slice(0, entries.length)]).toEqual([true, entries]);

  const records = open('healthy-5.3.3')
    .records()
    .filter(({ topic }) => topic === 'rmq_sys_wheel_timer');
  expect(unitsOf(decodeTimerUnit, fs.readFileSync(fileFor('decodeTimerUnit').file), 52)).toMatchObject(
    records.map(({ commitLogOffset, storeSize, properties }) => ({
      physicalOffset: BigInt(commitLogOffset),
      size: storeSize,
      topicHash: hashTags(properties.REAL_TOPIC),
      ...(Number(properties.TIMER_OUT_MS) < records.at(-1).storeTimestamp + 86_400_000 && {
        slotTime: Number(properties.TIMER_OUT_MS),
      }),
    })),
  );
});

for (const release of ['4.9.7', '5.5.0']) {
  caseIf(release === '5.5.0')(
    `a program outside the checkout follows ${release} under load, and sees each record once`,
    async () => {
      const home = scratch();
      const project = path.join(home, 'project');

      const tarball = execFileSync('npm', ['pack', '--silent', '--ignore-scripts', '--pack-destination', home], {
        encoding: 'utf8',
      });
      installInto(project, path.join(home, tarball.trim().split('\n').at(-1)));
      fs.copyFileSync('examples/follow.mts', path.join(project, 'follow.mts'));
      compile(project, ['follow.mts']);

      const node = newStore();
      const broker = await startBroker(release, node);
      const load = await startLoad(broker);
      const seen = [];
      async function followUntil(isDone) {
        const child = spawn(process.execPath, ['follow.mjs', node.store, 'position'], { cwd: project });
        let [output, errors] = ['', ''];
        child.stdout.on('data', (text) => (output += text));
        child.stderr.on('data', (text) => (errors += text));
        await until('it has followed', () => isDone(output) || errors !== '');
        child.kill();
        expect([await once(child, 'close'), errors]).toEqual([[0, null], '']);
        seen.push(...output.trim().split('\n').map(JSON.parse));
      }
      for (let round = 0; round < 4; round++) {
        const end = Date.now() + 1500;
        await followUntil((output) => output !== '' && Date.now() > end);
        await setTimeout(200);
      }
      await load.stop();
      await broker.stop();
      const [out, log] = [path.join(home, 'records.jsonl'), node.file('commitlog')];
      runTool([
        ...OWN_NETWORK,
        ...javaCommand(release, 'RecordDump'),
        out,
        '0',
        ...fs.readdirSync(log).map((name) => path.join(log, name)),
      ]);
      const records = fs.readFileSync(out, 'utf8').trim().split('\n').map(JSON.parse);
      await followUntil((output) => output.includes(`:${records.at(-1).commitLogOffset},`));
      expect(records.at(-1).commitLogOffset).toBeGreaterThan(5 * 65536);
      expect(seen).toEqual(
        records.map(({ commitLogOffset, topic, properties }) => ({
          physicalOffset: commitLogOffset,
          topic,
          keys: properties.KEYS,
        })),
      );
    },
  );
}
