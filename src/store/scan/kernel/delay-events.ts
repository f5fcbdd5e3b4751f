import { FIELD_AT } from '../../../formats/commit-log/layout';
import { beginKeyLow, keyHighOf } from './copy-key';
import { DELAY_COPY, DELAY_LIKE_A_COPY, DELAY_LOST, DELAY_PARKED, DELAY_RESENT, EVENT } from '../cells';
import { EVENTS, findByte, int32At, int64At, mix, mixBytes, setCell } from './memory';
import {
  DELAY,
  digitsIn,
  endOf,
  has,
  integer,
  isTarget,
  MULTI_DISPATCH,
  offsetIn,
  REAL_QID,
  REAL_TOPIC,
  RECOVERED_FROM,
  RESENT_FROM,
  startOf,
  target,
  TIMER_DEQUEUE,
  TIMER_OUT,
} from './properties';

export let eventCount = 0;

export function resetEvents(): void {
  eventCount = 0;
}

/** Returns the event's row. `bornEnd` and `body` are where the record's born host ends and its body begins. */
export function addParked(record: usize, bornEnd: usize, body: usize): usize {
  const row = add(record, bornEnd, body, DELAY_PARKED, <f64>int32At(record + 12) + 1);
  setCell(row, EVENT.queueOffset, <f64>int64At(record + 20));

  setCell(row, EVENT.size, int32At(record));
  setCell(row, EVENT.target, target());
  setCell(row, EVENT.unitDelay, DELAY_LOST);
  return row;
}

/** Whether the record has any property that a copy keeps from its parked record or its timer. */
export function mayBeCopy(): bool {
  return has(REAL_TOPIC) || has(REAL_QID) || has(TIMER_DEQUEUE);
}

/** A copy keeps its DELAY, and sits in the queue that its own REAL_TOPIC and REAL_QID name. */
export function addIfCopy(record: usize, bornEnd: usize, body: usize, queue: i32, isDamaged: bool): void {
  // Multi-dispatch writes the properties anew, after DELAY has been cleared.
  const level = has(DELAY) ? integer(DELAY) : 0;
  const isDelayed = level > 0 || (!has(DELAY) && has(MULTI_DISPATCH));
  const isAtTarget = (isDelayed || !has(TIMER_OUT)) && isTarget(queue);
  const isCommit = (int32At(record + FIELD_AT.sysFlag) & 0x8) != 0;
  if (isDelayed && isAtTarget) add(record, bornEnd, body, DELAY_COPY, <f64>level);
  else if (isDamaged || (!has(TIMER_OUT) && (has(DELAY) || has(TIMER_DEQUEUE) || (isAtTarget && !isCommit))))
    add(record, bornEnd, body, DELAY_LIKE_A_COPY, 0);
}

export function addResent(): void {
  const row = EVENTS + eventCount++ * EVENT.width * 8;
  const joint = findByte(0x40, startOf(RESENT_FROM), endOf(RESENT_FROM));
  setCell(row, EVENT.kind, DELAY_RESENT);
  setCell(row, EVENT.origin, digitsIn(startOf(RESENT_FROM), joint));
  setCell(row, EVENT.storeTimestamp, digitsIn(joint + 1, endOf(RESENT_FROM)));
}

function add(record: usize, bornEnd: usize, body: usize, kind: f64, level: f64): usize {
  let key = mix(beginKeyLow(record), integer(REAL_QID));
  if (has(REAL_TOPIC)) key = mixBytes(key, startOf(REAL_TOPIC), endOf(REAL_TOPIC));
  const row = EVENTS + eventCount++ * EVENT.width * 8;
  setCell(row, EVENT.kind, kind);
  setCell(row, EVENT.physicalOffset, <f64>int64At(record + 28));
  setCell(row, EVENT.level, level);
  setCell(row, EVENT.keyHigh, keyHighOf(record, bornEnd, body));
  setCell(row, EVENT.keyLow, <i32>(key >> 32));
  setCell(row, EVENT.storeTimestamp, <f64>int64At(bornEnd));
  setCell(row, EVENT.origin, offsetIn(RECOVERED_FROM));
  return row;
}
