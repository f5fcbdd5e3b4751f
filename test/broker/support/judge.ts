// A repair is judged by what a real broker then serves, against the sample's records as the broker's decoder read them.
import { expect } from 'vitest';
import { startBroker } from '../harness/broker.js';

const SCHEDULE_TOPIC = 'SCHEDULE_TOPIC_XXXX';

/**
 * Every level takes a second. A broker treats a due time further off than its level's delay as now, so what a sample
 * has pending is delivered at once, and a case comes out the same however old the sample is.
 */
export const QUICK_LEVELS = { messageDelayLevel: Array(18).fill('1s').join(' ') };

/**
 * Starts a broker, lets it deliver all that it is going to, and compares what the topic serves with what the sample's
 * log holds for it:
 *
 * - `delivered`: how many keys are served that had only been parked
 * - `missing`: the keys that are not served
 * - `repeated`: one entry for each time too many that a key is served
 */
export async function judge(release, sample, { topic = 'orders', settings = QUICK_LEVELS } = {}) {
  const broker = await startBroker(release, sample, { settings });
  // A level delivers in order, so it is through with the old messages once a new one arrives.
  const markers = [];
  for (const level of levelsInUse(sample)) {
    markers.push(`marker-${level}`);
    await broker.send(topic, markers.slice(-1), { level });
  }
  await broker.untilServed(topic, markers);
  const served = await broker.keys(topic);
  await broker.kill();
  return tally(sample, topic, served);
}

/** Every parked message is served, `delivered` of them for the first time, and none twice. New ones flow too. */
export async function expectEachOnce(release, sample, delivered, options) {
  expect(await judge(release, sample, options)).toEqual({ delivered, missing: [], repeated: [] });
}

/** The verdict of `judge`, from the keys that a broker serves. */
export function tally(sample, topic, served) {
  const records = sample.records();
  const keysOf = (wanted) => new Set(records.filter(wanted).map((record) => record.properties.KEYS));
  const servedBefore = keysOf((record) => record.topic === topic);
  const parked = keysOf((record) => record.topic === SCHEDULE_TOPIC && record.properties.REAL_TOPIC === topic);
  return {
    delivered: [...parked].filter((key) => !servedBefore.has(key) && served.includes(key)).length,
    missing: [...new Set([...servedBefore, ...parked])].filter((key) => !served.includes(key)),
    repeated: served.filter((key, index) => served.indexOf(key) !== index),
  };
}

function levelsInUse(sample) {
  const parked = sample.records().filter((record) => record.topic === SCHEDULE_TOPIC);
  return new Set(parked.map((record) => record.queueId + 1));
}
