import { ascii, findByte, isSame } from './memory';
import { isNamed, numberOf } from './queues';

/** The properties that the store itself acts on, and those that rows tell of. */
const TAGS = 0;
export const DELAY = 1;
export const REAL_TOPIC = 2;
export const REAL_QID = 3;
export const UNIQ_KEY = 4;
export const MULTI_DISPATCH = 5;
export const RECORD_CRC = 6;
export const RECOVERED_FROM = 7;
export const KEYS = 8;
export const WAIT = 9;
export const RETRY_TOPIC = 10;
export const TIMER_OUT = 11;
export const TIMER_DEQUEUE = 12;
export const TIMER_ROLLS = 13;
export const TIMER_DELETE = 14;
export const MULTI_OFFSETS = 15;
export const INNER_NUM = 16;
export const RESENT_FROM = 17;

/** For each property, where its value starts and ends. */
const SPANS = memory.data(18 * 8);
const NAME_REAL_TOPIC = ascii('REAL_TOPIC\x01', memory.data(16));
const NAME_RETRY_TOPIC = ascii('RETRY_TOPIC\x01', memory.data(16));
const NAME_MULTI_DISPATCH = ascii('INNER_MULTI_DISPATCH\x01', memory.data(24));
const NAME_MULTI_OFFSETS = ascii('INNER_MULTI_QUEUE_OFFSET\x01', memory.data(32));
const NAME_INNER_NUM = ascii('INNER_NUM\x01', memory.data(16));
const NAME_RECOVERED_FROM = ascii('MQSTORE_RECOVERED\x01', memory.data(24));
const NAME_RESENT_FROM = ascii('MQSTORE_RESENT\x01', memory.data(16));
const NAME_TIMER_OUT = ascii('TIMER_OUT_MS\x01', memory.data(16));
const NAME_TIMER_DEQUEUE = ascii('TIMER_DEQUEUE_MS\x01', memory.data(24));
const NAME_TIMER_ROLLS = ascii('TIMER_ROLL_TIMES\x01', memory.data(24));
const NAME_TIMER_DELETE = ascii('TIMER_DEL_UNIQKEY\x01', memory.data(24));

// The first bytes of the other names, with their 0x01 if it fits, as little-endian words.
const WORD_TAGS: u64 = 0x01_53474154;
const WORD_KEYS: u64 = 0x01_5359454b;
const WORD_WAIT: u64 = 0x01_54494157;
const WORD_DELAY: u64 = 0x01_59414c4544;
const WORD_TIMER: u64 = 0x5f_52454d4954;
const WORD_REAL_QID: u64 = 0x4449515f4c414552;
const WORD_UNIQ_KEY: u64 = 0x59454b5f51494e55;
const WORD_RECORD_CRC: u64 = 0x2332334352435f5f;

/** Bit n is set if the last record has property n. */
let present = 0;

export function has(property: i32): bool {
  return (present & (1 << property)) != 0;
}

export function startOf(property: i32): usize {
  return load<usize>(SPANS + property * 8);
}

export function endOf(property: i32): usize {
  return load<usize>(SPANS + property * 8, 4);
}

function found(property: i32, value: usize, end: usize): void {
  if (value >= end) return;
  present |= 1 << property;
  store<usize>(SPANS + property * 8, value);
  store<usize>(SPANS + property * 8, end, 4);
}

/** Finds the values in place, by the rules of `decodeProperties`. Returns the number of items. */
export function locate(start: usize, end: usize): i32 {
  present = 0;
  let items = 0;
  for (let item = start; item < end; items++) {
    const itemEnd = inline.always(findByte(0x02, item, end));
    const word = load<u64>(item);
    if ((word & 0xff_ffffffff) == WORD_TAGS) found(TAGS, item + 5, itemEnd);
    else if ((word & 0xff_ffffffff) == WORD_KEYS) found(KEYS, item + 5, itemEnd);
    else if ((word & 0xff_ffffffff) == WORD_WAIT) found(WAIT, item + 5, itemEnd);
    else if ((word & 0xffff_ffffffff) == WORD_DELAY) found(DELAY, item + 6, itemEnd);
    else if (load<u8>(item, 8) == 1) {
      if (word == WORD_UNIQ_KEY) found(UNIQ_KEY, item + 9, itemEnd);
      else if (word == WORD_REAL_QID) found(REAL_QID, item + 9, itemEnd);
      else if (word == WORD_RECORD_CRC) found(RECORD_CRC, item + 9, itemEnd);
    } else if (word == load<u64>(NAME_REAL_TOPIC)) {
      if (isSame(item, NAME_REAL_TOPIC, 11)) found(REAL_TOPIC, item + 11, itemEnd);
    } else if (word == load<u64>(NAME_RETRY_TOPIC)) {
      if (isSame(item, NAME_RETRY_TOPIC, 12)) found(RETRY_TOPIC, item + 12, itemEnd);
    } else if (word == load<u64>(NAME_MULTI_DISPATCH)) {
      if (isSame(item, NAME_MULTI_DISPATCH, 21)) found(MULTI_DISPATCH, item + 21, itemEnd);
      else if (isSame(item, NAME_MULTI_OFFSETS, 25)) found(MULTI_OFFSETS, item + 25, itemEnd);
    } else if (word == load<u64>(NAME_INNER_NUM)) {
      if (isSame(item, NAME_INNER_NUM, 10)) found(INNER_NUM, item + 10, itemEnd);
    } else if (word == load<u64>(NAME_RECOVERED_FROM)) {
      if (isSame(item, NAME_RECOVERED_FROM, 18)) found(RECOVERED_FROM, item + 18, itemEnd);
      else if (isSame(item, NAME_RESENT_FROM, 15)) found(RESENT_FROM, item + 15, itemEnd);
    } else if ((word & 0xffff_ffffffff) == WORD_TIMER) {
      if (isSame(item, NAME_TIMER_OUT, 13)) found(TIMER_OUT, item + 13, itemEnd);
      else if (isSame(item, NAME_TIMER_DEQUEUE, 17)) found(TIMER_DEQUEUE, item + 17, itemEnd);
      else if (isSame(item, NAME_TIMER_ROLLS, 17)) found(TIMER_ROLLS, item + 17, itemEnd);
      else if (isSame(item, NAME_TIMER_DELETE, 18)) found(TIMER_DELETE, item + 18, itemEnd);
    }
    item = itemEnd + 1;
  }
  return items;
}

export const NO_NUMBER: i64 = i64.MIN_VALUE;

/** The value as Java's `Integer.parseInt` reads it, or `NO_NUMBER`. */
export function integer(property: i32): i64 {
  return numberUpTo(property, 0x7fffffff);
}

/** The same for `Long.parseLong`. A magnitude beyond that of any time reads as the largest that a double holds exactly. */
export function long(property: i32): i64 {
  const value = numberUpTo(property, i64.MAX_VALUE);
  return value == NO_NUMBER ? value : max(min(value, <i64>f64.MAX_SAFE_INTEGER), <i64>f64.MIN_SAFE_INTEGER);
}

function numberUpTo(property: i32, limit: i64): i64 {
  if (!has(property)) return NO_NUMBER;
  let at = startOf(property);
  const end = endOf(property);
  const isNegative = load<u8>(at) == 0x2d;
  if (isNegative || load<u8>(at) == 0x2b) at++;
  if (at == end) return NO_NUMBER;
  let value: i64 = 0;
  for (; at < end; at++) {
    const digit = <u32>load<u8>(at) - 0x30;
    if (digit > 9 || value > i64.MAX_VALUE / 10) return NO_NUMBER;
    value = value * 10 + digit;
    if (<u64>value > <u64>limit) return NO_NUMBER;
  }
  return isNegative ? -value : value;
}

/** The queue that REAL_TOPIC and REAL_QID name, or -1. */
export function target(): i32 {
  const queueId = integer(REAL_QID);
  if (!has(REAL_TOPIC) || queueId == NO_NUMBER) return -1;
  return numberOf(startOf(REAL_TOPIC), endOf(REAL_TOPIC) - startOf(REAL_TOPIC), <i32>queueId);
}

/** Whether they name this queue. That takes no look into the index. */
export function isTarget(queue: i32): bool {
  const queueId = integer(REAL_QID);
  if (!has(REAL_TOPIC) || queueId == NO_NUMBER) return false;
  return isNamed(queue, startOf(REAL_TOPIC), endOf(REAL_TOPIC) - startOf(REAL_TOPIC), <i32>queueId);
}

/** The value as a physical offset, or -1. */
export function offsetIn(property: i32): f64 {
  return has(property) ? digitsIn(startOf(property), endOf(property)) : -1;
}

export function digitsIn(at: usize, end: usize): f64 {
  let value: f64 = 0;
  for (; at < end; at++) {
    const digit = <u32>load<u8>(at) - 0x30;
    if (digit > 9) return -1;
    value = value * 10 + digit;
  }
  return value;
}

/** Hashes text that is not ASCII. Decoding UTF-8 is left to the host. */
declare function hashText(start: usize, end: usize): i32;

/** Java's `String.hashCode` of the tags: the tagsCode of an ordinary unit. */
export function hashTags(): i32 {
  if (!has(TAGS)) return 0;
  let hash = 0;
  let bits = 0;
  for (let at = startOf(TAGS), end = endOf(TAGS); at < end; at++) {
    const byte = <i32>load<u8>(at);
    bits |= byte;
    hash = hash * 31 + byte;
  }
  return bits < 0x80 ? hash : hashText(startOf(TAGS), endOf(TAGS));
}
