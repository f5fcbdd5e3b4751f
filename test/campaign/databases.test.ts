// One to four faults at once in a store with RocksDB. Only what `verify` prints is run.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { undoRepair } from '../../src/index.js';
import { tablesOf } from '../support/config-databases.js';
import { databasesOf, FILE_HARMS, partsOf } from '../support/damage/databases.js';
import { writeLog } from '../support/damage/log.js';
import { effort } from '../support/effort.js';
import { sample, scratch } from '../support/fixtures.js';
import { followErrors } from '../support/printed-commands.js';
import { unitsOf } from '../support/queue-database.js';
import { open } from '../support/samples.js';
import { tree } from '../support/tree.js';
import { exported, repairAll } from '../support/whole-repair.js';
import { randomOf } from './faults.js';

const SAMPLES = ['rocksdb-5.3.3', 'rocksdb-killed-5.5.0', 'config-single-5.5.0', 'config-v2-5.5.0'];
const FIRST = Number(process.env.SEED ?? 0);
const CASES = Number(process.env.CASES ?? effort(4, 32));

/** Each returns what it has done. */
const FAULTS = [
  ...Array(3).fill((copy, original, random) => {
    const file = random.pick(partsOf(original, random.pick(databasesOf(original))));
    const [harm, share] = [random.pick(Object.keys(FILE_HARMS)), random.below(100) / 100];
    if (fs.statSync(copy.file(file), { throwIfNoEntry: false })?.size) FILE_HARMS[harm](copy.file(file), share);
    return `${file} ${harm} ${share}`;
  }),
  ...Array(2).fill((copy, original, random) => {
    const { commitLogOffset } = random.pick(original.records());
    const bytes = Buffer.alloc(Math.min(90 + random.below(3000), 65536 - (commitLogOffset % 65536)));
    writeLog(copy, commitLogOffset, bytes.fill(random.pick([0, 0x55])));
    return `${bytes.length} bytes of ${bytes[0]} at ${commitLogOffset}`;
  }),
  (copy, _, random) => {
    const name = random.pick(['consumequeue', 'index', 'checkpoint']);
    fs.rmSync(copy.file(name), { recursive: true, force: true });
    return `no ${name}`;
  },
  (copy) => (fs.writeFileSync(copy.file('abort'), ''), 'a crash'),
];

test('every message is served in its old place or exported, and no group skips one', { timeout: 0 }, async () => {
  const failures = [];
  const originals = await Promise.all(
    SAMPLES.map(open).map(async (copy) => [copy, await unitsOf(copy), await tablesOf(copy, { conf: copy.conf })]),
  );
  for (let seed = FIRST; seed < FIRST + CASES; seed++) {
    const [random, copy] = [randomOf(seed), sample(scratch())];
    const [original, units, { offsets }] = originals[seed % SAMPLES.length];
    execFileSync('cp', ['-a', original.store, original.conf, copy.dir]);
    const peers = random.chance(0.3) ? [original.store] : [];
    const story = Array.from({ length: 1 + random.below(4) }, () => random.pick(FAULTS)(copy, original, random));
    if (process.env.KEEP) execFileSync('cp', ['-aT', copy.dir, process.env.KEEP]);
    const before = tree(copy.store);
    try {
      const plans = await followErrors(copy, { peers });
      // With no queue at all, a start writes the units, which is no error.
      if (!fs.existsSync(copy.file('consumequeue'))) plans.push(await repairAll(copy, { conf: copy.conf }));
      const lines = plans.flatMap((plan) => (plan.exportFile ? exported(plan) : []));
      const isNamed = (place, { physicalOffset }) =>
        lines.some((line) =>
          line.rawBase64
            ? line.commitLogOffset <= physicalOffset &&
              physicalOffset < line.commitLogOffset + Buffer.from(line.rawBase64, 'base64').length
            : `${line.topic}/${line.queueId}/${line.queueOffset}` === place,
        );
      const [after, tables] = [await unitsOf(copy), await tablesOf(copy, { conf: copy.conf })];
      // Where a record and its unit are both gone, nothing shows that it was there.
      const isHit = ({ physicalOffset, size }) =>
        story.some((line) => {
          const [, length, at] = /^(\d+) bytes of \d+ at (\d+)/.exec(line) ?? [];
          return physicalOffset + size > Number(at) && physicalOffset < Number(at) + Number(length);
        });
      for (const [name, queue] of Object.entries(units)) {
        const served = new Map(after[name]);
        for (const [slot, unit] of queue.filter(([slot, unit]) => !isNamed(`${name}/${slot}`, unit) && !isHit(unit)))
          expect(served.get(slot)?.physicalOffset, `${name}/${slot}`).toBe(unit.physicalOffset);
      }
      for (const [key, queues] of Object.entries(offsets).filter(([key]) => !/^rmq_sys/i.test(key)))
        for (const [id, offset] of Object.entries(queues).filter(([id]) => after[`${key.split('@')[0]}/${id}`]))
          expect(tables.offsets[key]?.[id] ?? 0, `${key}/${id}`).toBeLessThanOrEqual(offset);
      for (let left = plans.length; left > 0; left--) await undoRepair(copy.store);
      expect(tree(copy.store)).toEqual(before);
    } catch (error) {
      const setup = `${SAMPLES[seed % SAMPLES.length]}${peers.length > 0 ? ' with a peer' : ''}`;
      failures.push(
        `SEED=${seed} ${setup}: ${story.join('; ')}\n  ${error.message.replace(/\s+/g, ' ').slice(0, 700)}`,
      );
    }
    fs.rmSync(copy.dir, { recursive: true });
  }
  if (process.env.CASES) process.stdout.write(`${failures.join('\n')}\n`);
  expect(failures.length, failures[0]).toBe(0);
});
