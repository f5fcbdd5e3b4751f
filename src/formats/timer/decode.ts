// The public decoders of the timer files. Times are Unix milliseconds.

import { Parser } from 'binary-parser';
import { AS_NUMBER, parseAt, requireBytes, viewOf } from '../bytes.js';
import { MAGIC_BLANK } from '../commit-log/layout.js';
import { TIMER_UNIT_SIZE } from '../config/timers.js';
import { FormatError } from '../errors.js';
import { TIMER_DELETES, TIMER_ROLLS, TIMER_UNIT_AT, WHEEL_SLOT_SIZE } from './layout.js';

/** 52 bytes of a file in `timerlog/`. */
export interface TimerUnit {
  /** At its slot, the broker delivers the message, parks it again for later, or cancels another. */
  action: 'deliver' | 'roll' | 'cancel';
  /** The position in `timerlog/` of the unit before it in its slot, or -1. */
  previous: bigint;
  writtenAt: number;
  slotTime: number;
  /** Of its record in the log. */
  physicalOffset: bigint;
  size: number;
  /** Java's hash of the topic that it is bound for. */
  topicHash: number;
}

/** 32 bytes of `timerwheel`. `first` and `last` are positions in `timerlog/`. */
export interface TimerSlot {
  /** Its time, divided by `timerPrecisionMs`. 0 if it has never been used. */
  slotNumber: number;
  first: bigint;
  last: bigint;
  count: number;
}

/** The start of `config/timercheck`. */
export interface TimerCheckpoint {
  /** The time of the next slot to be delivered. */
  readTime: number;
  /** A position in `timerlog/`. */
  logFlushedTo: bigint;
  /** The next queue offset of the timer topic to go into the wheel, here and on the master. */
  queueOffset: bigint;
  masterQueueOffset: bigint;
}

const unit = new Parser()
  .seek(4)
  .int64be('previous')
  .seek(4)
  .int64be('writtenAt', AS_NUMBER)
  .int32be('delay')
  .int64be('physicalOffset')
  .int32be('size')
  .int32be('topicHash');
const slot = new Parser().int64be('slotNumber', AS_NUMBER).int64be('first').int64be('last').int32be('count');
const checkpoint = new Parser()
  .int64be('readTime', AS_NUMBER)
  .int64be('logFlushedTo')
  .int64be('queueOffset')
  .int64be('masterQueueOffset');

/** Reads one unit of the timer log. Undefined where the units of its file end. */
export function decodeTimerUnit(bytes: Uint8Array, position = 0): TimerUnit | undefined {
  requireBytes(bytes, position, TIMER_UNIT_AT.writtenAt, 'A timer unit');
  const [size, flags] = [viewOf(bytes).getInt32(position), viewOf(bytes).getInt32(position + TIMER_UNIT_AT.flags)];
  if (flags === MAGIC_BLANK || (size === 0 && flags === 0)) return undefined;
  if (size !== TIMER_UNIT_SIZE)
    throw new FormatError('bad-size', `A timer unit gives its size as ${size}, expected ${TIMER_UNIT_SIZE}.`, position);
  if (flags & ~0xf) throw new FormatError('bad-magic', `A timer unit has the unknown flags ${flags}.`, position);
  const { delay, ...fields } = parseAt(unit, bytes, position, size, 'A timer unit') as Omit<
    TimerUnit,
    'action' | 'slotTime'
  > & { delay: number };
  const action = flags & TIMER_ROLLS ? 'roll' : flags & TIMER_DELETES ? 'cancel' : 'deliver';
  return { action, slotTime: fields.writtenAt + delay, ...fields };
}

/** Reads one slot of the timer wheel. */
export function decodeTimerSlot(bytes: Uint8Array, position = 0): TimerSlot {
  return parseAt(slot, bytes, position, WHEEL_SLOT_SIZE, 'A timer slot') as TimerSlot;
}

/** Reads `config/timercheck`. */
export function decodeTimerCheckpoint(bytes: Uint8Array): TimerCheckpoint {
  return parseAt(checkpoint, bytes, 0, 32, 'A timer checkpoint') as TimerCheckpoint;
}
