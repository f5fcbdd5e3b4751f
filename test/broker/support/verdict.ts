// Compares what a broker serves with the truth. Each function returns the problems, as sentences.
import { isDeepStrictEqual } from 'node:util';
import { LOST_FLAG, LOST_MARK } from '../../../src/formats/commit-log/layout.js';
import { isOurs } from './observe.js';
import { identityOf, isParked, isSystemTopic, SCHEDULE_TOPIC, TIMER_TOPIC } from './truth.js';

/** A broker reads its timer wheel back for 7 days at most, so it drops the timers of an old sample by itself. */
const TIMER_REACH_MS = 6 * 86_400_000;

const HALF_QUEUE = 'RMQ_SYS_TRANS_HALF_TOPIC/0';

const keyOf = ({ properties }) => properties.KEYS;
const isPlaceholder = (message) => message.flag === LOST_FLAG && keyOf(message) === undefined;
const nameOf = (message) => (isPlaceholder(message) ? 'a placeholder' : (keyOf(message) ?? 'a message with no key'));
const javaHash = (text = '') => text.split('').reduce((hash, char) => (hash * 31 + char.charCodeAt(0)) | 0, 0);

function isSame(message, record) {
  const fields = ['commitLogOffset', 'topic', 'queueId', 'queueOffset', 'flag', 'bodyCRC', 'properties'];
  return fields.every((field) => isDeepStrictEqual(message[field], record[field]));
}

/** What holds for any queue: a consumer gets to its end, commits the right offsets, and can subscribe by tag. */
export function judgePulls(queues) {
  return [...queues.values()].flatMap(({ name, topic, stuck, messages }) => [
    ...(stuck ? [`${name}: a consumer is stuck ${stuck}`] : []),
    ...messages.flatMap((message) => {
      const { slot, queueOffset, tagsCode, properties } = message;
      const what = `${name}: slot ${slot} serves ${nameOf(message)}`;
      if (message.unreadable) return `${name}: slot ${slot} cannot be decoded`;
      if (queueOffset !== slot) return `${what}, which says that it is at ${queueOffset}`;
      const isFound = isSystemTopic(topic) || Number(tagsCode ?? 0) === javaHash(properties.TAGS);
      return isFound ? [] : `${what}, but not to a subscription by its tag`;
    }),
  ]);
}

/**
 * Every survivor is at its old slot, and placeholders are in lost slots only. A lost slot may be empty only before a
 * queue's first survivor or after its last. Behind the old messages come the pending ones, each once.
 *
 * Also returns the `survivors`, and `ends`: where each queue's old messages end.
 */
export function judgeMessages(truth, queues, { lost = [], undelivered = [], repeated = [] }) {
  const mayBeLost = (record) =>
    lost.some((each) => (each?.properties ? each.commitLogOffset === record.commitLogOffset : each === keyOf(record)));
  const [problems, gone, additions, ends] = [[], new Set(), [], new Map()];
  const copies = new Set(truth.records.filter((record) => !isParked(record)).map(identityOf));
  const parked = new Set(truth.records.filter(isParked).map(identityOf));

  for (const { name, end: servedEnd, messages } of queues.values()) {
    const { records = [], end: oldEnd = 0 } = truth.queues.get(name) ?? {};
    const served = new Map(messages.map((message) => [message.slot, message]));
    const survives = (record) => served.has(record.queueOffset) && isSame(served.get(record.queueOffset), record);
    const isMarked = ({ queueOffset }) => served.has(queueOffset) && isPlaceholder(served.get(queueOffset));
    const first = records.find(survives)?.queueOffset ?? Infinity;
    const last = records.findLast((record) => survives(record) || isMarked(record));
    const end = last ? last.queueOffset + 1 : records.length > 0 ? records[0].queueOffset : oldEnd;

    for (const record of records.filter((each) => !survives(each))) {
      const slot = record.queueOffset;
      const what = `${name}: slot ${slot} serves ${served.has(slot) ? nameOf(served.get(slot)) : 'nothing'}`;
      // A delayed message can outlive one of its two records, which `judgeDeliveries` looks into.
      const hasTwin = (isParked(record) ? copies : parked).has(identityOf(record));
      gone.add(record);
      if (!mayBeLost(record) && !hasTwin) problems.push(`${what}, not ${nameOf(record)} as it was`);
      else if (slot < end && !isMarked(record) && (slot > first || served.has(slot))) {
        problems.push(`${what}, not a placeholder`);
      }
    }
    for (const message of messages.filter(({ slot }) => slot < (records[0]?.queueOffset ?? end))) {
      problems.push(`${name}: slot ${message.slot} serves ${nameOf(message)}, and served nothing before`);
    }
    const added = messages.filter(({ slot }) => slot >= end);
    if (servedEnd !== end + added.length) problems.push(`${name}: ends at ${servedEnd}, not ${end + added.length}`);
    additions.push(...added.filter((message) => !isOurs(message) && message.topic !== LOST_MARK));
    ends.set(name, end);
  }

  const isLost = (each) => [...gone].some((record) => each === keyOf(record) || isDeepStrictEqual(each, record));
  const queued = new Set([...truth.queues.values()].flatMap(({ records }) => records));
  const wasServed = (each) => [...queued].some((record) => each === keyOf(record) || isDeepStrictEqual(each, record));
  for (const each of lost.filter((each) => each !== undefined && wasServed(each) && !isLost(each))) {
    problems.push(`${each.properties ? nameOf(each) : each} is said to be lost, and is served`);
  }
  problems.push(...judgeDeliveries(truth, gone, additions, { mayBeLost, undelivered, repeated }));
  return { problems, ends, survivors: [...queued].filter((record) => !gone.has(record)) };
}

function judgeDeliveries(truth, gone, additions, { mayBeLost, undelivered, repeated }) {
  const count = (records, identity) => records.filter((record) => identityOf(record) === identity).length;
  const parked = new Map(truth.records.filter(isParked).map((record) => [identityOf(record), record]));
  const copies = truth.records.filter((record) => !isParked(record) && parked.has(identityOf(record)));
  const [oldCopies, lostCopies] = [new Set(copies.map(identityOf)), copies.filter((record) => gone.has(record))];
  // A message that is parked again counts when it is delivered.
  const deliveries = additions.filter(({ topic }) => topic !== SCHEDULE_TOPIC);

  const problems = additions
    .filter((message) => !parked.has(identityOf(message)))
    .map(
      (message) => `${message.topic}/${message.queueId}: slot ${message.slot} serves ${nameOf(message)}, from nowhere`,
    );
  for (const [identity, record] of parked) {
    const lostCopy = lostCopies.find((copy) => identityOf(copy) === identity);
    const isPending = !oldCopies.has(identity) && !gone.has(record) && !undelivered.includes(keyOf(record));
    const isOwed = isPending || (lostCopy !== undefined && !mayBeLost(lostCopy));
    const isTooOld = record.topic === TIMER_TOPIC && record.properties.TIMER_OUT_MS < Date.now() - TIMER_REACH_MS;
    const most = isOwed || repeated.includes(keyOf(record)) || lostCopy ? 1 : 0;
    const times = count(deliveries, identity);
    if (times > most)
      problems.push(`${keyOf(record)} is delivered ${most === 0 ? 'again, or unasked' : `${times} times`}`);
    else if (times === 0 && isOwed && !isTooOld) problems.push(`${keyOf(record)} is never delivered`);
  }
  return problems;
}

/** Topics that have queues keep their size and rights, deleted ones stay so, and groups keep their offsets. */
export function judgeConfig(truth, config, ends, { offsets = {} }) {
  const problems = [];
  const queued = new Set([...truth.queues.values()].filter(({ end }) => end > 0).map(({ topic }) => topic));
  for (const topic of new Set([...queued, ...truth.records.map((record) => record.topic)])) {
    const [was, is] = [truth.topics[topic], config.topics[topic]];
    if (isSystemTopic(topic) || (!was && queued.has(topic))) continue;
    const shape = (each) => (each ? `${each.readQueueNums} read and ${each.writeQueueNums} write queues` : 'no entry');
    if (shape(is) !== shape(was)) problems.push(`Topic ${topic} has ${shape(is)}, not ${shape(was)}`);
    else if (was && (is.perm & was.perm) !== was.perm)
      problems.push(`Topic ${topic} has perm ${is.perm}, not ${was.perm}`);
  }
  if (offsets === false) return problems;

  const moved = typeof offsets === 'string' ? {} : offsets;
  for (const name of Object.keys({ ...truth.offsets, ...moved })) {
    const [topic, group] = name.split('@');
    if (isSystemTopic(topic) && typeof offsets === 'string') continue;
    // Once the half queue has lost its tail, the check goes back to what is open. transactions.test.ts judges that.
    if (group === 'CID_RMQ_SYS_TRANS' && ends.get(HALF_QUEUE) < truth.queues.get(HALF_QUEUE)?.end) continue;
    if (truth.groups[group] && !config.groups[group]) problems.push(`Group ${group} is gone`);
    for (const queueId of Object.keys({ ...truth.offsets[name], ...moved[name] })) {
      const end = ends.get(`${topic}/${queueId}`) ?? 0;
      const start = truth.queues.get(`${topic}/${queueId}`)?.records[0]?.queueOffset ?? end;
      const old = truth.offsets[name]?.[queueId];
      const expected =
        typeof offsets === 'string' ? { start, end }[offsets] : (moved[name]?.[queueId] ?? Math.min(old, end));
      // On an empty queue, no offset is as good as 0.
      const found = config.offsets[name]?.[queueId] ?? (end === 0 ? 0 : 'no offset');
      if (found !== expected) problems.push(`${name} has ${found} on queue ${queueId}, not ${expected}`);
    }
  }
  return problems;
}

/** A later start serves what the one before it served, and nothing else that is not ours. */
export function judgeRestart(truth, before, after) {
  // On a healthy store too, the replay after a kill gives units back to the records of a deleted topic.
  const isRevived = (name, message) =>
    !truth.queues.has(name) && truth.records.some((record) => isSame(message, record));
  return [...after.values()].flatMap(({ name, end, messages }) => {
    const old = before.get(name) ?? { end: 0, messages: [] };
    const served = new Map(messages.map((message) => [message.slot, message]));
    const known = new Set(old.messages.map(({ slot }) => slot));
    return [
      ...(end < old.end ? [`${name}: ends at ${end}, not ${old.end}`] : []),
      ...old.messages
        .filter((message) => !served.has(message.slot) || !isSame(served.get(message.slot), message))
        .map((message) => `${name}: slot ${message.slot} no longer serves ${nameOf(message)}`),
      ...messages
        .filter((message) => !known.has(message.slot) && !isOurs(message) && !isRevived(name, message))
        .map((message) => `${name}: slot ${message.slot} now serves ${nameOf(message)}`),
    ];
  });
}
