// The keys and values of the queue database, as `RocksDBConsumeQueueTable` and `RocksDBConsumeQueueOffsetTable` write
// them. Every key begins with the topic's length, 0x01, the topic and 0x01.

import { decodeText, getInt64, viewOf } from './bytes.js';

export const UNITS_FAMILY = 'default';
export const BOUNDS_FAMILY = 'offset';
/** A unit as a queue file has it, and then its record's store time. */
export const STORED_UNIT_SIZE = 28;
const OFFSET_SIZE = 8;

const SEPARATOR = 1;
/** The `max` of this topic's queue 0 is no queue's: it holds the end of the last record that was dispatched. */
const CHECKPOINT_TOPIC = 'CHECKPOINT_TOPIC';
/** The bytes of a bound's key besides the topic: its length, three separators, the bound's name and the queue id. */
const BOUND_KEY_SIZE = 14;

/** A queue's first or last used queue offset, and where the record at that offset is. */
export interface QueueBound {
  queueOffset: number;
  physicalOffset: number;
}

type BoundEntry =
  ({ kind: 'min' | 'max'; topic: string; queueId: number } & QueueBound) | { kind: 'dispatched'; end: number };

/** After the topic: the queue id, 0x01 and the queue offset. */
export function encodeUnitKey(topic: string, queueId: number, queueOffset: number): Uint8Array {
  const name = new TextEncoder().encode(topic);
  const key = new Uint8Array(name.length + 11 + OFFSET_SIZE).fill(SEPARATOR);
  const view = viewOf(key);
  view.setInt32(0, name.length);
  key.set(name, 5);
  view.setInt32(name.length + 6, queueId);
  view.setBigInt64(name.length + 11, BigInt(queueOffset));
  return key;
}

/** After the topic: the bound's name, 0x01 and the queue id. */
export function encodeBoundKey(kind: 'min' | 'max', topic: string, queueId: number): Uint8Array {
  const key = Buffer.from(`size\x01${topic}\x01${kind}\x01none`);
  key.writeInt32BE(key.length - BOUND_KEY_SIZE);
  key.writeInt32BE(queueId, key.length - 4);
  return key;
}

export const DISPATCHED_KEY = encodeBoundKey('max', CHECKPOINT_TOPIC, 0);

/** A bound's physical offset and queue offset, or the value of `DISPATCHED_KEY`. */
export function encodeBound(...offsets: number[]): Uint8Array {
  const value = Buffer.alloc(OFFSET_SIZE * offsets.length);
  offsets.forEach((offset, i) => value.writeBigInt64BE(BigInt(offset), OFFSET_SIZE * i));
  return value;
}

/** The queue offset with which a unit's key ends. */
export function queueOffsetOfKey(key: Uint8Array, keyLength: number): number {
  let queueOffset = 0;
  for (let at = keyLength - OFFSET_SIZE; at < keyLength; at++) queueOffset = queueOffset * 256 + key[at]!;
  return queueOffset;
}

/** Undefined for an entry of another shape, which the broker passes over too. */
export function decodeBound(key: Uint8Array, value: Uint8Array): BoundEntry | undefined {
  const length = key.length - BOUND_KEY_SIZE;
  if (length <= 0 || viewOf(key).getInt32(0) !== length) return undefined;
  const topic = decodeText(key.subarray(5, 5 + length));
  const kind = decodeText(key.subarray(length + 6, length + 9));
  const queueId = viewOf(key).getInt32(length + 10);
  const view = viewOf(value);
  if (kind === 'max' && topic === CHECKPOINT_TOPIC && value.length === 8)
    return { kind: 'dispatched', end: getInt64(view, 0) };
  if ((kind !== 'min' && kind !== 'max') || value.length !== 16) return undefined;
  return { kind, topic, queueId, physicalOffset: getInt64(view, 0), queueOffset: getInt64(view, 8) };
}
