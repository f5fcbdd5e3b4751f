// Holds the forecast for a store against what a real broker then does to it.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { expect } from 'vitest';
import { databasesOf, partsOf } from '../../support/damage/databases.js';
import { addSettings } from '../../support/start-cases.js';
import { loadBroker } from '../harness/broker.js';
import { isDLedger } from '../harness/dledger.js';
import { DriverExited } from '../harness/driver.js';
import { dumpRecords, secondLogPath } from '../regenerate/archive.js';
import { mqstore } from './cli.js';
import { QUICK_LEVELS } from './judge.js';
import { SCHEDULE_TOPIC, TIMER_TOPIC } from './truth.js';

/** A level begins a second after the start, and what it finds is due a second later at most. */
const DELIVERY_MS = 2500;

/**
 * Starts a release on a store of any layout, and expects what `verify` has forecast: whether it starts, where it ends
 * the log, and which messages it serves, skips, shifts and repeats. Resolves with the `forecast`, and with the `broker`
 * if it runs. A store that has no `records.jsonl` gets one first, so call `dumpRecords` before you damage it.
 *
 * - `spoilt`: the physical offsets of the records that the test has damaged.
 * - `deleted`: topics whose records are still in the log.
 * - `beside`: the controller, for a broker in controller mode. It must elect this one.
 */
export async function expectAsForecast(release, copy, { spoilt = [], deleted = [], beside } = {}) {
  if (!fs.existsSync(path.join(copy.dir, 'records.jsonl'))) dumpRecords(release, copy);
  addSettings(copy, QUICK_LEVELS);
  const { json, output } = await mqstore('verify', copy, '--conf', copy.conf, '--broker-version', release);
  expect(json?.forecast?.outcomes, output).toHaveLength(1);
  const { forecast } = json;
  const [outcome] = forecast.outcomes;
  const before = { files: logFiles(copy), tables: readTables(copy), databases: databasesOf(copy) };
  const all = copy.records();
  const present = all.filter(({ commitLogOffset }) => holds(before.files, commitLogOffset, copy));

  const unlessExited = (error) => {
    if (!(error instanceof DriverExited)) throw error;
  };
  let broker = await loadBroker(release, copy, { clients: false, beside }).catch(unlessExited);
  // DLedger pads a plain log that it takes over to the end of its file.
  const isPadded =
    isDLedger(copy) && before.files.length > 0 && before.files.every((file) => file.startsWith('commitlog'));
  const logEnd = isPadded ? all.at(-1).commitLogOffset + all.at(-1).storeSize : await broker?.writtenEnd();
  const deletes = before.files.filter((file) => !logFiles(copy).includes(file));
  broker = await broker?.start().then(() => broker, unlessExited);
  expect({
    starts: broker !== undefined,
    deletes,
    wipes: [...wipedSince(before.tables, copy), ...(broker ? [] : begunSince(before.databases, copy))].sort(),
  }).toEqual({ starts: outcome.failure === null, deletes: outcome.deletes, wipes: outcome.wipes.toSorted() });
  if (!broker && (outcome.wipes.length > 0 || outcome.startsOnRetry)) {
    const second = await loadBroker(release, copy, { clients: false, beside }).catch(unlessExited);
    expect(second !== undefined, 'a second start').toBe(outcome.startsOnRetry);
    await second?.kill();
  }
  if (!broker) return { forecast };

  // Without a log, the queues go and the forecast counts their messages.
  const isCut = (record) => record.commitLogOffset >= logEnd && (present.length === 0 || present.includes(record));
  const cut = all.filter((record) => isCut(record) && !spoilt.includes(record.commitLogOffset)).length;
  expect({ logEnd, cut }).toEqual({
    logEnd: outcome.logEnd,
    cut: total(outcome, 'log', 'cut') + total(outcome, 'queues', 'cut'),
  });

  if (beside || isDLedger(copy)) await broker.untilMaster();
  const topics = servedTopics(copy).filter((topic) => !deleted.includes(topic));
  const byTopic = (...fates) => Object.fromEntries(topics.map((topic) => [topic, inTopic(outcome, fates, topic)]));
  // A gap in RocksDB can hide new deliveries too, and then they cannot be counted.
  const ofDelays = total(outcome, 'queues', 'stuck') > 0 ? [] : ['skipped', 'stuck', 'repeated'];
  const expected = {
    unserved: byTopic('skipped', 'stuck'),
    shifted: byTopic('shifted'),
    ...Object.fromEntries(ofDelays.map((fate) => [fate, total(outcome, 'delay', fate)])),
  };
  // A slow machine gets more time to deliver. The last look comes after a pause, to catch one delivery too many.
  const look = async () => {
    const seen = await observe(broker, all, topics, logEnd, isCut);
    // Which side of a gap in RocksDB is served differs from run to run, so that forecast is an upper bound.
    for (const [topic, skipped] of Object.entries(byTopic('skipped')))
      if (seen.unserved[topic] > skipped)
        seen.unserved[topic] = Math.max(seen.unserved[topic], expected.unserved[topic]);
    return Object.fromEntries(Object.keys(expected).map((key) => [key, seen[key]]));
  };
  for (let tries = 0; tries < 40 && !isDeepStrictEqual(await look(), expected); tries++) await setTimeout(250);
  await setTimeout(DELIVERY_MS);
  expect(await look()).toEqual(expected);
  expect(await repeatedTimers(broker, all, topics)).toBeLessThanOrEqual(total(outcome, 'timers', 'repeated'));
  return { forecast, broker };
}

function logFiles(copy) {
  const ofDLedger = fs.readdirSync(copy.store).filter((name) => name.startsWith('dledger-'));
  const filesIn = (...folders) =>
    folders
      .filter((folder) => fs.existsSync(path.resolve(copy.store, folder)))
      .flatMap((folder) => fs.readdirSync(path.resolve(copy.store, folder)).map((name) => `${folder}/${name}`))
      .sort((a, b) => (path.basename(a) < path.basename(b) ? -1 : 1));
  return [...filesIn('commitlog', secondLogPath(copy)), ...ofDLedger.flatMap((name) => filesIn(`${name}/data`))];
}

function holds(files, offset, copy) {
  return files.some((file) => {
    const start = Number(path.basename(file));
    return start <= offset && offset < start + fs.statSync(path.resolve(copy.store, file)).size;
  });
}

/** What shows that a table of a sample is not empty, or was damaged by a test. */
const ENTRIES = /"offsetTable":\{\s*[^\s}]|"(orders|billing)"|^\{"cut"/;

function readTables(copy) {
  const names = fs.readdirSync(copy.file('config')).filter((name) => name.endsWith('.json'));
  return names.map((name) => `config/${name}`).filter((file) => ENTRIES.test(fs.readFileSync(copy.file(file), 'utf8')));
}

const wipedSince = (tables, copy) => tables.filter((file) => !readTables(copy).includes(file)).sort();

/** The databases that have a new CURRENT beside old tables. */
const begunSince = (databases, copy) =>
  databasesOf(copy).filter(
    (folder) => !databases.includes(folder) && partsOf(copy, folder).some((name) => name.endsWith('.sst')),
  );

function total({ effects }, part, fate) {
  const matching = effects.filter((effect) => effect.part === part && effect.fate === fate);
  return matching.reduce((sum, { messages }) => sum + messages, 0);
}

function inTopic({ effects }, fates, name) {
  const entries = effects.flatMap((effect) => (fates.includes(effect.fate) ? (effect.topics ?? []) : []));
  return entries.filter(({ topic }) => topic === name).reduce((sum, { messages }) => sum + messages, 0);
}

/** The topics of the sample's users, retries and dead letters included. */
function servedTopics(copy) {
  return [...new Set(copy.records().map(({ topic }) => topic))].filter((topic) => !/^(rmq_sys|SCHEDULE)/i.test(topic));
}

/** The items of one list that the other lacks, each counted as often as it occurs. */
function without(items, keys, keyOf = (item) => item) {
  const rest = [...keys];
  return items.filter((item) => !rest.includes(keyOf(item)) || !rest.splice(rest.indexOf(keyOf(item)), 1));
}

/** An inner batch takes one for each of its messages. */
const lastQueueOffset = ({ queueOffset, properties }) => queueOffset + Number(properties.INNER_NUM ?? 1) - 1;

/** Compares what a consumer gets with the sample's records, as the broker's own decoder read them. */
async function observe(broker, all, topics, logEnd, isCut) {
  const seen = { unserved: {}, shifted: {}, skipped: 0, stuck: 0, repeated: 0 };
  const keyOf = ({ properties }) => properties.KEYS;
  const { cursors } = await broker.config();
  for (const name of topics) {
    const own = all.filter(({ topic }) => topic === name);
    const served = [];
    for (const queue of new Set(own.map(({ queueId }) => queueId))) {
      served.push(...(await broker.pull(name, queue)).messages);
    }
    const old = served.filter(({ commitLogOffset }) => commitLogOffset < logEnd);
    seen.unserved[name] = own.filter((record) => !isCut(record)).length - old.length;
    seen.shifted[name] = old.filter((each) => each.slot !== lastQueueOffset(each)).length;

    const isCopy = ({ properties }) => properties.DELAY > 0;
    const delivered = served.filter((message) => message.commitLogOffset >= logEnd && isCopy(message)).map(keyOf);
    const parked = all.filter(({ topic, properties }) => topic === SCHEDULE_TOPIC && properties.REAL_TOPIC === name);
    const pending = without(parked, own.filter(isCopy).map(keyOf), keyOf).filter((record) => !isCut(record));
    seen.repeated += without(delivered, pending.map(keyOf)).length;
    for (const { queueId, queueOffset } of without(pending, delivered, keyOf)) {
      // A stuck message is in its queue, and the level's cursor has not come to rest behind it.
      const [cursor, end] = [cursors[queueId + 1] ?? 0, await broker.queueEnd(SCHEDULE_TOPIC, queueId)];
      seen[queueOffset < end && (cursor <= queueOffset || cursor > end) ? 'stuck' : 'skipped']++;
    }
  }
  return seen;
}

/** How many deliveries of timers are one too many. Their forecast is an upper bound. */
export async function repeatedTimers(broker, all, topics) {
  const isCopy = ({ properties }) => properties.TIMER_OUT_MS !== undefined;
  const idOf = ({ topic, properties }) => `${topic} ${properties.KEYS} ${properties.TIMER_OUT_MS}`;
  const old = all.filter((record) => topics.includes(record.topic) && isCopy(record));
  const offsets = new Set(old.map(({ commitLogOffset }) => commitLogOffset));
  const bound = all.filter(({ topic }) => topic === TIMER_TOPIC).map(({ properties }) => properties);
  const seen = new Set(old.map(idOf));
  let repeats = 0;
  for (const name of new Set(bound.map(({ REAL_TOPIC, REAL_QID }) => `${REAL_TOPIC}/${REAL_QID}`))) {
    const [topic, queue] = name.split('/');
    for (const message of topics.includes(topic) ? (await broker.pull(topic, Number(queue))).messages : []) {
      if (!isCopy(message) || offsets.has(message.commitLogOffset)) continue;
      if (seen.has(idOf(message))) repeats++;
      seen.add(idOf(message));
    }
  }
  return repeats;
}
