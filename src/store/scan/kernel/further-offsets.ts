// The queue offsets that a record takes besides the one in its header. formats/further-offsets.ts has the same rules.
import { INNER_BATCH, LIGHT_PREFIX, MAX_BATCH_COUNT, MAX_LIGHT_NAME } from '../../../formats/commit-log/layout';
import { LIGHT_ID_ZERO, QUEUE } from '../cells';
import { ascii, findByte, isSame, MAX_FURTHER_CLAIMS } from './memory';
import { endOf, has, INNER_NUM, integer, MULTI_DISPATCH, MULTI_OFFSETS, startOf } from './properties';
import { numberOf, queueField, setQueueField } from './queues';
import { claim, claimInDoubt } from './units';

const LIGHT = ascii(LIGHT_PREFIX, memory.data(8));
const RETRY = ascii('%RETRY%', memory.data(8));
const SYSTEM = ascii('rmq_sys_', memory.data(8));
const COMMA: u8 = 0x2c;

let claims: usize = 0;
/** How light queues are numbered, or 0 to leave them out. */
let lightIds = 0;

export function resetFurtherOffsets(): void {
  claims = lightIds = 0;
}

export function claimLightQueues(ids: i32): void {
  lightIds = ids;
}

/** The tables have room for one more record's further queue offsets, and no more. The range must end here. */
export function isFull(): bool {
  return claims >= MAX_FURTHER_CLAIMS;
}

/** Follows the claim of the record's own queue offset. `number` counts the range's records from 1. */
export function claimFurther(queue: i32, queueOffset: f64, sysFlag: i32, number: i32): void {
  const count = sysFlag & INNER_BATCH && queueField(queue, QUEUE.isSchedule) == 0 ? integer(INNER_NUM) : 1;
  if (count > 1 && count <= MAX_BATCH_COUNT) {
    for (let i = 1; i < <i32>count; i++, claims++) claim(queue, queueOffset + i, 0);
  } else if (lightIds != 0 && has(MULTI_DISPATCH) && has(MULTI_OFFSETS)) {
    claimLight(queue, number);
  }
}

function claimLight(own: i32, number: i32): void {
  const namesEnd = listEnd(MULTI_DISPATCH);
  const queueEnd = listEnd(MULTI_OFFSETS);
  let name = startOf(MULTI_DISPATCH);
  let queueOffset = startOf(MULTI_OFFSETS);
  if (countCommas(name, namesEnd) != countCommas(queueOffset, queueEnd)) return;
  // 4.x gives a retry or a parked record new queue offsets. 5.x gives it none, and leaves those of its original in the list.
  const isInDoubt = queueField(own, QUEUE.isSchedule) != 0 || beginsWith(own, RETRY, 7) || beginsWith(own, SYSTEM, 8);
  const queueId = lightIds == LIGHT_ID_ZERO ? 0 : queueField(own, QUEUE.queueId);
  setQueueField(own, QUEUE.claimedBy, number);
  while (name < namesEnd) {
    const nameEnd = findByte(COMMA, name, namesEnd);
    const offsetsEnd = findByte(COMMA, queueOffset, queueEnd);
    const value = digits(queueOffset, offsetsEnd);
    const queue = value >= 0 && isLightName(name, nameEnd) ? numberOf(name, nameEnd - name, queueId) : own;
    if (queueField(queue, QUEUE.claimedBy) != number) {
      setQueueField(queue, QUEUE.claimedBy, number);
      if (isInDoubt) claimInDoubt(queue, value);
      else claim(queue, value, 0);
      claims++;
    }
    name = nameEnd + 1;
    queueOffset = offsetsEnd + 1;
  }
}

function beginsWith(queue: i32, prefix: usize, length: i32): bool {
  return queueField(queue, QUEUE.topicLength) >= length && isSame(queueField(queue, QUEUE.topic), prefix, length);
}

function isLightName(start: usize, end: usize): bool {
  if (end - start < 5 || end - start > <usize>MAX_LIGHT_NAME || !isSame(start, LIGHT, 5)) return false;
  for (let at = start; at < end; at++) {
    const byte = load<u8>(at);
    if (byte == 0x2f || byte == 0x5c || byte == 0) return false;
  }
  return true;
}

function listEnd(property: i32): usize {
  let end = endOf(property);
  while (end > startOf(property) && load<u8>(end - 1) == COMMA) end--;
  return end;
}

function countCommas(at: usize, end: usize): i32 {
  let count = 0;
  for (; at < end; at++) count += <i32>(load<u8>(at) == COMMA);
  return count;
}

/** A whole number, or -1. */
function digits(at: usize, end: usize): f64 {
  let value: f64 = at < end ? 0 : -1;
  for (; at < end; at++) {
    const digit = <u32>load<u8>(at) - 0x30;
    if (digit > 9) return -1;
    value = value * 10 + digit;
  }
  return value;
}
