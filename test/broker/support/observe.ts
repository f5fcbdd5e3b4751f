// Starts a broker, lets it deliver all that it is going to, and notes what consumers would then get.
import { startBroker } from '../harness/broker.js';
import { isDLedger, untilElected } from '../harness/dledger.js';
import { until } from '../harness/until.js';
import { listQueues, SCHEDULE_TOPIC, TIMER_TOPIC } from './truth.js';

const MARKERS = 'proof-markers';
const PATIENCE = { seconds: 30 };

/** Whether the tests sent this message, after the repair. */
export const isOurs = ({ properties }) => properties.KEYS?.startsWith('proof-') ?? false;

/** The settings of a master that has no name server, waits for no delay, and checks no transaction back. */
export function proofSettings(copy, settings) {
  const logDirs = [copy.file('commitlog'), ...(copy.options?.logDirs ?? [])];
  return {
    brokerId: 0,
    brokerRole: 'ASYNC_MASTER',
    storePathCommitLog: logDirs.join(','),
    messageDelayLevel: Array(18).fill('0s').join(' '),
    transactionTimeOut: 100 * 365 * 86_400_000,
    ...settings,
  };
}

/** Resolves with the `broker`, its `config`, and what a consumer pulls from each of its `queues`, by name. */
export async function observe(release, copy, truth, settings) {
  const broker = await startBroker(release, copy, { clients: false, settings: proofSettings(copy, settings) });
  if (isDLedger(copy)) await untilElected([broker], MARKERS);
  await broker.untilDispatched();
  await deliverAll(broker, release, [...truth.queues.values(), ...listQueues(copy)], truth);
  await broker.untilDispatched();
  return { broker, config: await broker.config(), queues: await pullAll(broker, copy, truth) };
}

export async function pullAll(broker, copy, truth) {
  const queues = new Map();
  for (const { name, topic, queueId } of [...truth.queues.values(), ...listQueues(copy)]) {
    if (topic === MARKERS || queues.has(name)) continue;
    const pulled = await broker.pull(topic, queueId);
    const messages = pulled.messages.filter((message) => !isExpiredFirst(message, name, truth));
    queues.set(name, { name, topic, queueId, ...pulled, messages });
  }
  return queues;
}

/** On a healthy store too, 4.x answers a unit for the expired record at offset 0 with the oldest record that it has. */
function isExpiredFirst({ slot, commitLogOffset }, name, { queues, records }) {
  const isIdle = queues.get(name)?.end > 0 && queues.get(name).records.length === 0;
  return isIdle && slot === 0 && commitLogOffset === records[0].commitLogOffset;
}

/** Each level, and the timer queue, is read in order. It is through with the old messages once a new one arrives. */
async function deliverAll(broker, release, queues, truth) {
  const levels = new Set(queues.filter(({ topic }) => topic === SCHEDULE_TOPIC).map(({ queueId }) => queueId + 1));
  const timers = release.startsWith('5.') ? truth.records.filter(({ topic }) => topic === TIMER_TOPIC) : [];
  const markers = [...levels].map((DELAY) => [`level ${DELAY}`, { DELAY }]);
  if (timers.length > 0) markers.push(['the timer wheel', { TIMER_DELAY_MS: 1000 }]);

  const keyOf = (what) => `proof-${broker.pid}-${what.replaceAll(' ', '-')}`;
  // First, or a marker could go into a part of the wheel that an earlier start has been taken past.
  if (timers.length > 0) {
    const dueTimes = timers.map(({ properties }) => Number(properties.TIMER_OUT_MS) || 0);
    await broker.advanceTimers(Math.max(Date.now(), ...dueTimes) + 3000);
  }
  for (const [what, properties] of markers) await broker.put(MARKERS, 0, keyOf(what), properties);
  for (const [what] of markers) {
    const isServed = async () =>
      (await broker.pull(MARKERS, 0)).messages.some(({ properties }) => properties.KEYS === keyOf(what));
    await until(`${what} delivers a new message`, isServed, PATIENCE);
  }
  // A cursor moves a moment after its delivery.
  for (const level of levels) {
    const end = await broker.queueEnd(SCHEDULE_TOPIC, level - 1);
    await until(`level ${level} is at its end`, async () => (await broker.config()).cursors[level] === end, PATIENCE);
  }
}
