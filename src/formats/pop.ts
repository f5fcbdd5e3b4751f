// POP moves a group's offset as it hands messages out. It then writes a checkpoint, and an ack for each message that is
// done. Both wait as timers, and meet in a revive queue. A message without an ack is copied into a retry topic.

import { decodeText } from './bytes.js';
import type { CommitLogRecord } from './commit-log/record.js';
import { splitOffsetKey, type ConsumerOffset } from './config/consumer-offsets.js';
import type { ConfigValue } from './config/values.js';
import { parseJson } from './exact-json.js';

export const REVIVE_PREFIX = 'rmq_sys_REVIVE_LOG_';
/** Its offset in a revive queue is that of the last checkpoint that was dealt with, and not of the next record. */
export const REVIVE_GROUP = 'CID_RMQ_SYS_REVIVE_GROUP';

export const isReviveTopic = (topic: string | null | undefined) => topic?.startsWith(REVIVE_PREFIX) ?? false;

export function isReviveCursor({ group, topic }: Omit<ConsumerOffset, 'offset'>): boolean {
  return group === REVIVE_GROUP && isReviveTopic(topic);
}

/** Messages of one queue that a consumer was handed at once. Times are Unix milliseconds. */
export interface Popped {
  group: string;
  topic: string;
  queueId: number;
  /** Those that have no ack yet. */
  queueOffsets: number[];
  poppedAt: number;
  /** From when they are handed out again. */
  visibleAt: number;
}

/**
 * An ack has the `key` of its checkpoint. A change of the invisible time within the millisecond of the pop gives a second
 * checkpoint the same pop time, so the key also has the time at which the two meet in the revive queue.
 */
export type PopRecord = { key: string } & ({ popped: Popped } | { acked: number[] });

const numbersIn = (value: unknown) => (Array.isArray(value) ? value.map(Number) : []);
const fieldsOf = (bytes: Uint8Array) => Object(parseJson(decodeText(bytes))) as Record<string, unknown>;

/** Undefined for a record that the broker would pass over, or cannot read. */
export function decodePopRecord({
  properties,
  body,
}: Pick<CommitLogRecord, 'properties' | 'body'>): PopRecord | undefined {
  const tag = properties.get('TAGS');
  if (tag !== 'ck' && tag !== 'ack' && tag !== 'bAck') return undefined;
  const fields = fieldsOf(body);
  // 5.0.0 spells the names of an ack out.
  const { t: topic = fields.topic, c: group = fields.consumerGroup, ao = fields.ackOffset ?? 0 } = fields;
  const { q = fields.queueId ?? 0, so = fields.startOffset ?? 0, pt = fields.popTime ?? 0 } = fields;
  const { it = 0, bm = 0, n = 0, d, aol } = fields;
  if (typeof topic !== 'string' || typeof group !== 'string') return undefined;
  const [queueId, start, poppedAt] = [Number(q), Number(so), Number(pt)];
  const visibleAt = tag === 'ck' ? poppedAt + Number(it) : Number(properties.get('TIMER_DELIVER_MS'));
  const key = `${topic} ${group} ${queueId} ${start} ${poppedAt} ${visibleAt}`;
  if (tag !== 'ck') return { key, acked: tag === 'ack' ? [Number(ao)] : numbersIn(aol) };
  const steps = numbersIn(d);
  const all = Array.from({ length: Math.min(127, Number(n)) }, (_, i) => start + (steps[i] ?? i));
  const queueOffsets = all.filter((_, i) => !(Number(bm) & (1 << i)));
  return { key, popped: { group, topic, queueId, queueOffsets, poppedAt, visibleAt } };
}

/** With `popConsumerKVServiceEnable`, a database has one of these for each message in flight. */
export const POP_DATABASE = { folder: 'kvStore', family: 'popState' };

export function decodePopEntry(value: Uint8Array): Popped | undefined {
  const { groupId: group, topicId: topic, queueId = 0, offset = 0, popTime = 0, invisibleTime = 0 } = fieldsOf(value);
  if (typeof topic !== 'string' || typeof group !== 'string') return undefined;
  const times = { poppedAt: Number(popTime), visibleAt: Number(popTime) + Number(invisibleTime) };
  return { group, topic, queueId: Number(queueId), queueOffsets: [Number(offset)], ...times };
}

export const ORDER_LOCK_FILE = 'config/consumerOrderInfo.json';

/** A group that consumes in order has no checkpoints. Its offset stays, and the queue is locked until the acks. */
export function* decodeOrderLocks(document: ConfigValue): Generator<Popped> {
  const entriesOf = (value: ConfigValue | undefined) => (value instanceof Map ? value : new Map<string, ConfigValue>());
  for (const [name, queues] of entriesOf(entriesOf(document).get('table'))) {
    for (const [queueId, value] of entriesOf(queues)) {
      const lock = entriesOf(value);
      const [steps, acked, poppedAt] = [numbersIn(lock.get('o')), lock.get('cm'), Number(lock.get('popTime'))];
      const queueOffsets = steps
        .map((step, i) => (i === 0 ? step : steps[0]! + step))
        .filter((_, i) => i < 64 && !(typeof acked === 'bigint' && (acked >> BigInt(i)) & 1n));
      const changed = entriesOf(lock.get('ot'));
      const visibleAt = Math.max(
        ...queueOffsets.map((at) => Number(changed.get(`${at}`) ?? poppedAt + Number(lock.get('i') ?? 0))),
      );
      if (queueOffsets.length > 0)
        yield { ...splitOffsetKey(name), queueId: Number(queueId), queueOffsets, poppedAt, visibleAt };
    }
  }
}

/** Where a revive may put a message that a group has popped from a topic. The name depends on a setting. */
export function retryTopicsFor({ group, topic }: Pick<Popped, 'group' | 'topic'>): string[] {
  return topic.startsWith('%RETRY%') ? [topic] : ['_', '+'].map((joint) => `%RETRY%${group}${joint}${topic}`);
}

/** Sets acks against checkpoints, in whichever order they come. */
export class PopLedger<Place> {
  private readonly open = new Map<string, Popped & Place>();
  private readonly early = new Map<string, number[]>();

  add(record: PopRecord | undefined, place: Place): void {
    if (!record) return;
    const { key } = record;
    const acked = 'acked' in record ? record.acked : (this.early.get(key) ?? []);
    if ('popped' in record) {
      this.open.set(key, { ...record.popped, ...place });
      this.early.delete(key);
    }
    const checkpoint = this.open.get(key);
    if (!checkpoint) this.early.set(key, [...(this.early.get(key) ?? []), ...acked]);
    else checkpoint.queueOffsets = checkpoint.queueOffsets.filter((at) => !acked.includes(at));
    if (checkpoint?.queueOffsets.length === 0) this.open.delete(key);
  }

  /** The checkpoints that lack acks. */
  unacked(): (Popped & Place)[] {
    return [...this.open.values()];
  }
}
