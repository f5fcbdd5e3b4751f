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
    'a folder in index',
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
      const records = copy.records().filter(({ commitLogOffset }) => holds(before.files, commitLogOffset, copy));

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
      const isGood = ({ commitLogOffset }) => !spoilt.includes(commitLogOffset);
      const cut = records.filter((record) => record.commitLogOffset >= logEnd && isGood(record)).length;
      expect({ logEnd, cut }).toEqual({ logEnd: outcome.logEnd, cut: total(outcome, 'log', 'cut') });

      await broker.start();
      const topics = servedTopics(copy);
      const expected = {
        unqueued: Object.fromEntries(topics.map((topic) => [topic, unqueued(outcome, topic)])),
        undelivered: total(outcome, 'delay', 'skipped') + total(outcome, 'delay', 'stuck'),
        repeated: total(outcome, 'delay', 'repeated'),
      };
      // A slow machine gets more time to deliver. The last look comes after a pause, to catch one delivery too many.
      const look = () => observe(broker, copy, topics, logEnd);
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

/** The messages of a topic that stay in the log and are not served. */
function unqueued({ effects }, name) {
  const skipped = effects.filter(({ part, fate }) => part === 'queues' && fate === 'skipped');
  const entries = skipped.flatMap(({ topics }) => topics).filter(({ topic }) => topic === name);
  return entries.reduce((sum, { messages }) => sum + messages, 0);
}

/** The topics of the sample's users, retries and dead letters included. */
function servedTopics(copy) {
  return [...new Set(copy.records().map(({ topic }) => topic))].filter((topic) => !/^(rmq_sys|SCHEDULE)/i.test(topic));
}

/** The items of one list that the other lacks, each counted as often as it occurs. */
function without(items, others) {
  const rest = [...others];
  return items.filter((item) => !rest.includes(item) || !rest.splice(rest.indexOf(item), 1));
}

/** Compares what a consumer gets with the sample's records, as the broker's own decoder read them. */
async function observe(broker, copy, topics, logEnd) {
  const seen = { unqueued: {}, undelivered: 0, repeated: 0 };
  const all = copy.records();
  const kept = all.filter(({ commitLogOffset }) => commitLogOffset < logEnd);
  const keysOf = (records) => records.map(({ properties }) => properties.KEYS);
  for (const name of topics) {
    const parked = (records) =>
      keysOf(records.filter(({ topic, properties }) => topic === SCHEDULE_TOPIC && properties.REAL_TOPIC === name));
    const copies = keysOf(all.filter(({ topic, properties }) => topic === name && properties.DELAY > 0));
    const stored = keysOf(kept.filter(({ topic }) => topic === name));
    const served = await broker.keys(name);
    const pending = without(parked(all), copies).filter((key) => parked(kept).includes(key));
    // Timers deliver too, and are none of the forecast's business.
    const delivered = without(served, stored).filter((key) => parked(all).includes(key));
    seen.unqueued[name] = without(stored, served).length;
    seen.undelivered += without(pending, delivered).length;
    seen.repeated += without(delivered, pending).length;
  }
  return seen;
}
