// The proof of a repair: real starts on the repaired store, judged against what the store held before the damage.
import fs from 'node:fs';
import { expect } from 'vitest';
import { openSample, valueOf } from '../../cases/prepare.js';
import { isDLedger } from '../harness/dledger.js';
import { mqstore } from './cli.js';
import { observe, pullAll } from './observe.js';
import { isSystemTopic, readTruth } from './truth.js';
import { judgeConfig, judgeMessages, judgePulls, judgeRestart } from './verdict.js';

const PROBLEMS_SHOWN = 12;

/** A damaged copy of a case's sample, the `truth` about it, and what the case `expects` of a broker. */
export async function setUp(spec, release) {
  const copy = openSample(spec, release);
  const truth = readTruth(copy);
  const fields = ['lost', 'undelivered', 'repeated', 'offsets', 'settings', 'indexed'];
  const expects = Object.fromEntries(fields.map((field) => [field, valueOf(spec[field], copy)]));
  await spec.damage?.(copy);
  await spec.amend?.(truth, copy);
  return { release, copy, truth, expects };
}

/** Starts a broker, and resolves with what `observe` does and with the `problems`. */
export async function firstStart({ release, copy, truth, expects }) {
  // After a crash a broker deletes index files by itself.
  const { indexed = !fs.existsSync(copy.file('abort')) } = expects;
  const seen = await observe(release, copy, truth, expects.settings);
  const { problems, ends, survivors } = judgeMessages(truth, seen.queues, expects);
  problems.push(...judgePulls(seen.queues), ...judgeConfig(truth, seen.config, ends, expects));
  if (indexed) problems.push(...(await unindexed(seen.broker, survivors)));
  return { ...seen, problems };
}

export async function prove(trial, { survivesRebuild, proves }) {
  const { release, copy, truth, expects } = trial;
  const first = await firstStart(trial);
  expectNone(first.problems, 'At the first start');
  await proves?.({ ...trial, broker: first.broker });
  let served = await writeAndKill(first.broker, trial, 'first');

  for (const round of ['second', ...(survivesRebuild ? ['rebuilding'] : [])]) {
    if (round === 'rebuilding') {
      for (const name of ['consumequeue', 'checkpoint']) fs.rmSync(copy.file(name), { recursive: true });
    }
    const { broker, queues, config } = await observe(release, copy, truth, expects.settings);
    // A queue whose folder does not come back is not among those pulled.
    for (const [name, { topic, queueId }] of served) {
      if (!queues.has(name)) queues.set(name, { name, topic, queueId, ...(await broker.pull(topic, queueId)) });
    }
    expectNone([...judgeRestart(truth, served, queues), ...judgePulls(queues)], `At the ${round} start`);
    expect(config.offsets).toEqual(first.config.offsets);
    expect(Object.keys(config.topics)).toEqual(expect.arrayContaining(Object.keys(first.config.topics)));
    served = await writeAndKill(broker, trial, round);
  }
}

/** Adds a message to every queue, which must get the next slot and be found there. Resolves with all that is served. */
async function writeAndKill(broker, { copy, truth, release }, round) {
  const problems = [];
  const added = [];
  for (const { name, topic, queueId } of truth.queues.values()) {
    if (isSystemTopic(topic)) continue;
    const key = `proof-${round}-${queueId}`;
    const [end, slot] = [await broker.queueEnd(topic, queueId), await broker.put(topic, queueId, key)];
    if (slot !== end) problems.push(`${name}: a new message gets slot ${slot}, not ${end}`);
    added.push({ name, key, slot });
  }
  await broker.untilDispatched();
  const queues = await pullAll(broker, copy, truth);
  const found = added.flatMap(({ name, key, slot }) => {
    const last = queues.get(name).messages.at(-1);
    if (last?.slot === slot && last.properties.KEYS === key) return last;
    problems.push(`${name}: slot ${slot} does not serve the new message`);
    return [];
  });
  expectNone([...problems, ...(await unindexed(broker, found))], `After the ${round} start`);
  // What was delivered since the last save is repeated after any kill, repaired store or not.
  await broker.save();
  await broker.kill();
  if (isDLedger(copy)) await avoidCrashCut(copy, release);
  return queues;
}

/** Runs the repair that `verify` gives where DLedger's own recovery would drop units, repaired store or not. */
async function avoidCrashCut(copy, release) {
  const { json } = await mqstore('verify', copy, '--broker-version', release);
  if (!json.findings.some(({ code }) => code === 'dledger-start-cuts-queues')) return;

  const { status, output } = await mqstore('repair', copy);
  expect(status, output).toBe(0);
}

async function unindexed(broker, records) {
  const keyed = records.filter(({ properties }) => properties.KEYS !== undefined);
  const problems = [];
  for (const { topic, properties, commitLogOffset } of keyed) {
    const hits = await broker.query(topic, properties.KEYS.split(' ')[0]);
    if (hits.some((hit) => hit.commitLogOffset === commitLogOffset)) continue;
    problems.push(`The index does not find ${properties.KEYS} in ${topic}`);
  }
  return problems;
}

export function expectNone(problems, when) {
  expect(problems.slice(0, PROBLEMS_SHOWN), `${when}, ${problems.length} problems`).toEqual([]);
}
