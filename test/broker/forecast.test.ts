// The forecast for a store that nobody has repaired, against what a real broker then does to it.
import fs from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { expect } from 'vitest';
import { unpack } from '../support/fixtures.js';
import { addSettings, START_CASES } from '../support/start-cases.js';
import { loadBroker } from './harness/broker.js';
import { DriverExited } from './harness/driver.js';
import { mqstore } from './support/cli.js';
import { QUICK_LEVELS } from './support/judge.js';
import { caseIf } from './support/matrix.js';

const SCHEDULE_TOPIC = 'SCHEDULE_TOPIC_XXXX';
const TABLES = ['config/consumerOffset.json', 'config/delayOffset.json'];
/** A level begins a second after the start, and what it finds is due a second later at most. */
const DELIVERY_MS = 2500;

const CHOSEN = {
  '4.5.2': ['bad bytes early, a crash and no checkpoint', 'stalled', 'unreadable topics'],
  '4.9.7': ['bad bytes early, a clean stop', 'a hole in a queue', 'no cursors', 'no queues after a crash'],
  '5.5.0': [
    'bad bytes early, and no queues',
    'queues behind after a clean stop',
    'forceVerifyPropCRC',
    'a stray among the log files',
    'stalled',
  ],
};

for (const [release, chosen] of Object.entries(CHOSEN)) {
  for (const [name, { sample = `healthy-${release}`, damage, settings }] of Object.entries(START_CASES)) {
    caseIf(chosen.includes(name))(`${release} does as forecast: ${name}`, async () => {
      const copy = unpack(sample);
      const spoilt = damage?.(copy) ?? [];
      addSettings(copy, { ...QUICK_LEVELS, ...settings });
      const { json } = await mqstore('verify', copy, '--conf', copy.conf, '--broker-version', release);
      const [outcome, ...others] = json.forecast.outcomes;
      expect(others).toEqual([]);
      const before = { files: logFiles(copy), tables: TABLES.filter((file) => hasEntries(copy, file)) };
      const all = copy.records();
      const present = all.filter(({ commitLogOffset }) => holds(before.files, commitLogOffset, copy));

      const broker = await loadBroker(release, copy, { clients: false }).catch((error) => {
        if (!(error instanceof DriverExited)) throw error;
      });
      expect({
        starts: broker !== undefined,
        deletes: before.files.filter((file) => !logFiles(copy).includes(file)),
        wipes: before.tables.filter((file) => !hasEntries(copy, file)),
      }).toEqual({ starts: outcome.failure === null, deletes: outcome.deletes, wipes: outcome.wipes });
      if (!broker) return;

      const logEnd = await broker.logEnd();
      // Without a log, the queues go and the forecast counts their messages.
      const isCut = (record) => record.commitLogOffset >= logEnd && (present.length === 0 || present.includes(record));
      const cut = all.filter((record) => isCut(record) && !spoilt.includes(record.commitLogOffset)).length;
      expect({ logEnd, cut }).toEqual({
        logEnd: outcome.logEnd,
        cut: total(outcome, 'log', 'cut') + total(outcome, 'queues', 'cut'),
      });

      await broker.start();
      const topics = servedTopics(copy);
      const byTopic = (fate) => Object.fromEntries(topics.map((topic) => [topic, inTopic(outcome, fate, topic)]));
      const expected = {
        unserved: byTopic('skipped'),
        shifted: byTopic('shifted'),
        ...Object.fromEntries(['skipped', 'stuck', 'repeated'].map((fate) => [fate, total(outcome, 'delay', fate)])),
      };
      // A slow machine gets more time to deliver. The last look comes after a pause, to catch one delivery too many.
      const look = () => observe(broker, all, topics, logEnd, isCut);
      for (let tries = 0; tries < 40 && !isDeepStrictEqual(await look(), expected); tries++) await setTimeout(250);
      await setTimeout(DELIVERY_MS);
      expect(await look()).toEqual(expected);
    });
  }
}

function logFiles(copy) {
  return fs
    .readdirSync(copy.file('commitlog'))
    .sort()
    .map((name) => `commitlog/${name}`);
}

function holds(files, offset, copy) {
  return files.some((file) => {
    const start = Number(file.slice('commitlog/'.length));
    return start <= offset && offset < start + fs.statSync(copy.file(file)).size;
  });
}

function hasEntries(copy, file) {
  return fs.existsSync(copy.file(file)) && /"offsetTable":\{\s*[^\s}]/.test(fs.readFileSync(copy.file(file), 'utf8'));
}

function total({ effects }, part, fate) {
  const matching = effects.filter((effect) => effect.part === part && effect.fate === fate);
  return matching.reduce((sum, { messages }) => sum + messages, 0);
}

function inTopic({ effects }, fate, name) {
  const entries = effects.flatMap((effect) => (effect.fate === fate ? (effect.topics ?? []) : []));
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
    seen.shifted[name] = old.filter(({ slot, queueOffset }) => slot !== queueOffset).length;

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
