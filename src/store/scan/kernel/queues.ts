import { MAX_GROUPS, QUEUE } from '../cells';
import { ascii, isSame, mix, mixBytes, QUEUE_INDEX, QUEUES, STAGE, TOPICS, wordAt } from './memory';

const SCHEDULE_TOPIC = 'SCHEDULE_TOPIC_XXXX';
const SCHEDULE = ascii(SCHEDULE_TOPIC, memory.data(24));
const TIMER_TOPIC = 'rmq_sys_wheel_timer';
const TIMER_NAME = ascii(TIMER_TOPIC, memory.data(24));

/** As many as `QUEUE_INDEX` has room for. A sparse table spares most lookups a second probe. */
const MAX_CELLS: u32 = 1 << 22;
const MIN_CELLS: u32 = 1 << 12;
/** The bits of a cell that hold a number. */
const NUMBER: i32 = MAX_CELLS - 1;

export let queueCount = 0;
let topicsEnd: usize = TOPICS;
/** `QUEUE_INDEX` is an open-addressed table of this many cells, each a queue's number + 1 below the top bits of its hash. */
let cells: u32 = 0;

export function queueField(queue: i32, field: i32): i32 {
  return load<i32>(QUEUES + (queue * QUEUE.width + field) * 4);
}

export function setQueueField(queue: i32, field: i32, value: i32): void {
  store<i32>(QUEUES + (queue * QUEUE.width + field) * 4, value);
}

export function countRecord(queue: i32, size: i32): void {
  setQueueField(queue, QUEUE.records, queueField(queue, QUEUE.records) + 1);
  setQueueField(queue, QUEUE.bytes, queueField(queue, QUEUE.bytes) + size);
}

/** The queues that keep their numbers from range to range come first. */
export let knownCount = 0;
let knownEnd: usize = TOPICS;

export function forgetKnownQueues(): void {
  knownCount = queueCount = 0;
  knownEnd = topicsEnd = TOPICS;
  reindex(MIN_CELLS);
}

/** Numbers the next known queue, whose topic is in the stage. */
export function addKnownQueue(length: usize, queueId: i32, group: i32): void {
  const queue = add(STAGE, length, queueId, hashOf(STAGE, length, queueId));
  setQueueField(queue, QUEUE.group, group);
  knownCount = queueCount;
  knownEnd = topicsEnd;
}

export function resetQueues(): void {
  const hadOthers = queueCount > knownCount;
  queueCount = knownCount;
  topicsEnd = knownEnd;
  if (hadOthers || cells == 0) reindex(max<u32>(MIN_CELLS, 4 << (32 - clz(knownCount))));
  for (let queue = 0; queue < knownCount; queue++) resetQueue(queue);
}

function resetQueue(queue: i32): void {
  setQueueField(queue, QUEUE.block, -1);
  setQueueField(queue, QUEUE.claimedBy, 0);
  setQueueField(queue, QUEUE.records, 0);
  setQueueField(queue, QUEUE.bytes, 0);
}

/** The second eight bytes of a topic, with no branch on its length. */
function secondWord(topic: usize, length: usize): u64 {
  return select<u64>(inline.always(wordAt(topic + 8, topic + length)), 0, length > 8);
}

export function hashOf(topic: usize, length: usize, queueId: i32): i32 {
  const first = inline.always(mix(((<u64>queueId) << 32) | length, inline.always(wordAt(topic, topic + length))));
  const head = inline.always(mix(first, inline.always(secondWord(topic, length))));
  return <i32>((length > 16 ? mixBytes(head, topic + 16, topic + length) : head) >> 16);
}

/** The number that `numberOf` will nearly always give for this hash, found with no branch and no look at a row; or -1. */
export function guessNumber(hash: i32): i32 {
  const first = load<i32>(QUEUE_INDEX + (hash & (cells - 1)) * 4);
  const second = load<i32>(QUEUE_INDEX + ((hash + 1) & (cells - 1)) * 4);
  return (select<i32>(second, first, (first ^ hash) & ~NUMBER) & NUMBER) - 1;
}

export function isNamed(queue: i32, topic: usize, length: usize, queueId: i32): bool {
  const row = QUEUES + queue * QUEUE.width * 4;
  const ofTopic =
    (load<u64>(row) ^ inline.always(wordAt(topic, topic + length))) |
    (load<u64>(row, 8) ^ inline.always(secondWord(topic, length)));
  const ofNumbers =
    (queueField(queue, QUEUE.queueId) ^ queueId) | (queueField(queue, QUEUE.topicLength) ^ (<i32>length));
  if ((ofTopic | ofNumbers) != 0) return false;
  return length <= 16 || isSame(queueField(queue, QUEUE.topic) + 16, topic + 16, length - 16);
}

/** Numbers the queues that a range mentions: the known ones, and then the others in the order that it first does. */
export function numberOf(topic: usize, length: usize, queueId: i32): i32 {
  const hash = inline.always(hashOf(topic, length, queueId));
  for (let i = hash & (cells - 1); load<i32>(QUEUE_INDEX + i * 4) != 0; i = (i + 1) & (cells - 1)) {
    const entry = load<i32>(QUEUE_INDEX + i * 4);
    const queue = (entry & NUMBER) - 1;
    if (((entry ^ hash) & ~NUMBER) == 0 && inline.always(isNamed(queue, topic, length, queueId))) return queue;
  }
  return add(topic, length, queueId, hash);
}

function add(topic: usize, length: usize, queueId: i32, hash: i32): i32 {
  const queue = queueCount++;
  // The queues of one topic often follow each other, and then share its name.
  const isAgain =
    queue > 0 && <usize>queueField(queue - 1, QUEUE.topicLength) == length && isSame(topicsEnd - length, topic, length);
  if (isAgain) topicsEnd -= length;
  else memory.copy(topicsEnd, topic, length);
  store<u64>(QUEUES + queue * QUEUE.width * 4, wordAt(topic, topic + length));
  store<u64>(QUEUES + queue * QUEUE.width * 4, secondWord(topic, length), 8);
  setQueueField(queue, QUEUE.queueId, queueId);
  setQueueField(queue, QUEUE.topic, <i32>topicsEnd);
  setQueueField(queue, QUEUE.topicLength, <i32>length);
  setQueueField(queue, QUEUE.hash, hash);
  setQueueField(queue, QUEUE.group, MAX_GROUPS);
  resetQueue(queue);
  setQueueField(
    queue,
    QUEUE.isSchedule,
    <i32>(length == <usize>SCHEDULE_TOPIC.length && isSame(topic, SCHEDULE, length)),
  );
  // The broker reads no other queue of this topic.
  const isTimers = queueId == 0 && length == <usize>TIMER_TOPIC.length && isSame(topic, TIMER_NAME, length);
  setQueueField(queue, QUEUE.isTimers, <i32>isTimers);
  topicsEnd += length;
  if (<u32>queueCount * 4 > cells && cells < MAX_CELLS) reindex(cells * 2);
  else index(queue);
  return queue;
}

function reindex(size: u32): void {
  cells = size;
  memory.fill(QUEUE_INDEX, 0, size * 4);
  for (let queue = 0; queue < queueCount; queue++) index(queue);
}

function index(queue: i32): void {
  let i = queueField(queue, QUEUE.hash) & (cells - 1);
  while (load<i32>(QUEUE_INDEX + i * 4) != 0) i = (i + 1) & (cells - 1);
  store<i32>(QUEUE_INDEX + i * 4, (queueField(queue, QUEUE.hash) & ~NUMBER) | (queue + 1));
}
