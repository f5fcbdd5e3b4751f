// Whatever is wrong with a store, the commands answer, and agree with each other on what it holds.
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SCHEDULE_TOPIC } from '../../src/formats/commit-log/layout.js';
import { dump, info, trace, traffic } from '../../src/index.js';
import { CASES } from '../cases/all.js';
import { openSample } from '../cases/prepare.js';
import { overwrite } from '../support/damage/common.js';
import { effort } from '../support/effort.js';
import { runInProcess } from '../support/in-process.js';
import { open } from '../support/samples.js';

async function recordsOf({ store, options }, filter = {}) {
  const records = [];
  for await (const { record } of dump(store, { ...options, ...filter })) records.push(record);
  return records;
}

const offsetsOf = (records) => records.map(({ physicalOffset }) => physicalOffset);

async function expectAgreement(copy) {
  const { store, options } = copy;
  const damage = [];
  const all = await recordsOf(copy, { onDamage: (each) => damage.push(each) });
  // A broker stops at a parked record whose DELAY is no number, so the scan counts it as damage. A plain dump shows it.
  if (all.some(({ topic, properties }) => topic === SCHEDULE_TOPIC && !/^\d+$/.test(properties.get('DELAY') ?? '0')))
    return;
  const { log, problems } = await info(store, options);
  const { total, notes } = await traffic(store, options);
  const missed = await trace(store, 'absent', options);
  expect([log.records, total.records, missed.searched.records]).toEqual([all.length, all.length, all.length]);
  const isAboutLog = (note) => /unreadable|absent|could not be read|past the end/.test(note);
  expect({ traffic: notes.some(isAboutLog), trace: missed.notes.some(isAboutLog) }, damage[0]?.cause).toEqual({
    traffic: damage.length > 0,
    trace: damage.length > 0,
  });
  if (damage.length > 0) expect(problems).not.toEqual([]);
  const logDirs = (options.logDirs ?? []).flatMap((dir) => ['--log-dir', dir]);
  for (const command of [['info'], ['dump'], ['traffic'], ['trace', String(all.at(-1)?.physicalOffset ?? 0)]]) {
    const { status, stderr } = await runInProcess([...command, store, ...logDirs]);
    expect(status, stderr).toBe(command[0] === 'trace' && all.length === 0 ? 1 : 0);
  }
  const undelivered = await recordsOf(copy, { undelivered: true });
  expect(offsetsOf(all)).toEqual(expect.arrayContaining(offsetsOf(undelivered)));
  // Without its offsets the group is refused.
  await recordsOf(copy, { unconsumedBy: 'billing' }).catch((error) => expect(error.code).toBe('bad-option'));

  const keyed = all.filter(({ properties }) => properties.get('KEYS')?.trim() && properties.get('TAGS'));
  for (const record of keyed.length > 0 ? [keyed[keyed.length >> 1], keyed.at(-1)] : []) {
    const { topic, queueId, physicalOffset, storeTimestamp, properties } = record;
    const [key, tag, time] = [properties.get('KEYS'), properties.get('TAGS'), new Date(storeTimestamp)];
    const filters = [
      [{ topic }, (each) => each.topic === topic],
      [{ topic, queueId }, (each) => each.topic === topic && each.queueId === queueId],
      [{ tag }, (each) => each.properties.get('TAGS') === tag],
      [{ key }, (each) => ` ${each.properties.get('KEYS')} `.includes(` ${key} `)],
      [{ fromOffset: physicalOffset }, (each) => each.physicalOffset >= physicalOffset],
      [{ since: time }, (each) => each.storeTimestamp >= time],
      [{ until: time }, (each) => each.storeTimestamp <= time],
    ];
    for (const [filter, passes] of filters) {
      if (Number.isNaN(time.getTime()) && (filter.since ?? filter.until)) continue;
      expect(offsetsOf(await recordsOf(copy, filter)), Object.keys(filter).join()).toEqual(
        offsetsOf(all.filter(passes)),
      );
    }
    const { messages } = await trace(store, physicalOffset, options);
    expect(offsetsOf(messages[0].events)).toContain(physicalOffset);
  }
}

// With its queue database unreadable, `dump --undelivered` rightly fails.
const cases = Object.entries(CASES).filter(
  ([name, { skip }], i) =>
    !skip && !/^rocksdb-.*(table|manifest)/.test(name) && (name === 'tail-lost' || effort(false, i % 2 === 0)),
);

test.each(cases)('the commands agree on %s', async (_, each) => {
  const copy = openSample(each);
  await each.damage?.(copy);
  await expectAgreement(copy);
});

test('they agree on a store that has had no message', async () => {
  const copy = open('healthy-4.9.7');
  for (const name of ['commitlog', 'consumequeue', 'index']) fs.rmSync(copy.file(name), { recursive: true });
  fs.mkdirSync(copy.file('commitlog'));
  await expectAgreement(copy);
});

test('they agree whatever bytes are overwritten', async () => {
  const harm = fc.record({
    folder: fc.constantFrom('commitlog', 'commitlog', 'consumequeue', 'config'),
    file: fc.nat(),
    position: fc.nat(),
    bytes: fc.uint8Array({ minLength: 1, maxLength: 12 }),
  });
  const samples = fc.constantFrom('healthy-4.9.7', 'healthy-5.5.0', 'features-5.3.3');
  await fc.assert(
    fc.asyncProperty(samples, fc.noBias(fc.array(harm, { minLength: 20, maxLength: 60 })), async (name, harms) => {
      const copy = open(name);
      for (const { folder, file, position, bytes } of harms) {
        const files = fs
          .readdirSync(copy.file(folder), { recursive: true, withFileTypes: true })
          .flatMap((entry) => (entry.isFile() ? path.join(entry.parentPath, entry.name) : []));
        const target = files.sort()[file % files.length];
        const written = fs.readFileSync(target).findLastIndex(Boolean) + 1;
        overwrite(target, position % (written || 1), bytes.subarray(0, written - (position % (written || 1))));
      }
      await expectAgreement(copy);
    }),
    { numRuns: effort(1, 15), endOnFailure: true, seed: Number(process.env.SWEEP_SEED ?? 1) },
  );
});
