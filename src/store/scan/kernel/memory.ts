import { BORN_HOST_V6, FIELD_AT, STORE_HOST_V6 } from '../../../formats/commit-log/layout';
import {
  MAX_GROUPS,
  MAX_KNOWN_QUEUES,
  MAX_KNOWN_TOPIC,
  MAX_SUMS,
  EVENT,
  WATCHED_KEYS_SIZE,
  MAX_RANGE_SIZE,
  QUEUE,
  ROW,
  RUN,
  BLOCK,
  TIMER,
  WINDOW_SIZE,
} from '../cells';

// Every table has room for a range of nothing but the smallest records, so nothing ever grows or moves.
// Only the pages that are touched take up memory.
const MAX_RECORDS: usize = MAX_RANGE_SIZE / 91 + 2;
/** For inner batches and light queues. A range ends early once it has this many. */
export const MAX_FURTHER_CLAIMS: usize = 1 << 18;
const MAX_CLAIMS: usize = MAX_RECORDS + MAX_FURTHER_CLAIMS + (1 << 15);
const MAX_BLOCKS: usize = MAX_CLAIMS + MAX_KNOWN_QUEUES;
/** A record names its own queue, and may name a target and a first topic. */
const MAX_QUEUES: usize = 2 * MAX_RECORDS + MAX_CLAIMS + MAX_KNOWN_QUEUES;
/** A character takes up to three bytes. */
export const MAX_KNOWN_TOPICS_SIZE: usize = MAX_KNOWN_QUEUES * 3 * MAX_KNOWN_TOPIC;
/** Room for the header, topic and properties of any record, and for loads that run a few bytes over. */
const SPARE: usize = 1 << 17;

const WINDOW_AT: usize = 3 << 16;

export const CLAIM_SIZE: usize = 32;
export const PROGRESS_SIZE: usize = 48;

export const CRC_TABLES: usize = 1 << 16;
export const CHECKSUM_FAILURES: usize = CRC_TABLES + 8 * 1024;
export const ODD_RECORDS: usize = CHECKSUM_FAILURES + 1024;
/** The tables of body-batch.ts take under 47 KiB. */
export const BODY_BATCH: usize = WINDOW_AT - (1 << 16);
/** For each group of queues: the sum of what the range's records claim, and that of the units which point into it. */
export const CLAIMED_SUMS: usize = WINDOW_AT - 2 * (MAX_GROUPS + 1) * 8;
export const EXPECTED_SUMS: usize = WINDOW_AT - (MAX_GROUPS + 1) * 8;
/** Where the log is read to. */
export const WINDOW: usize = WINDOW_AT;
/** Where a record that was checked elsewhere is put, without its body. */
export const STAGE: usize = WINDOW + WINDOW_SIZE + SPARE;
export const WATCHED_KEY: usize = STAGE + SPARE;
export const ROWS: usize = WATCHED_KEY + WATCHED_KEYS_SIZE;
export const CLAIMS: usize = ROWS + MAX_RECORDS * ROW.width * 4;
export const BLOCKS: usize = (CLAIMS + MAX_CLAIMS * CLAIM_SIZE + 63) & ~63;
export const PROGRESS: usize = BLOCKS + MAX_BLOCKS * BLOCK.width * 8;
export const RUNS: usize = PROGRESS + MAX_BLOCKS * PROGRESS_SIZE;
export const EVENTS: usize = RUNS + MAX_CLAIMS * RUN.width * 8;
export const TIMERS: usize = EVENTS + 2 * MAX_RECORDS * EVENT.width * 8;
/** A rolled timer ends one record and is another. */
export const QUEUES: usize = (TIMERS + 2 * MAX_RECORDS * TIMER.width * 8 + 63) & ~63;
export const QUEUE_INDEX: usize = QUEUES + MAX_QUEUES * QUEUE.width * 4;
export const TOPICS: usize = QUEUE_INDEX + (4 << 22);
/** Where the ranges' units are read to, one range after the other. */
export const UNITS: usize = TOPICS + MAX_RANGE_SIZE + MAX_KNOWN_TOPICS_SIZE + SPARE;
/** The store time that each of those units gives, as a double. */
export const TIMES: usize = (UNITS + MAX_CLAIMS * 20 + 7) & ~7;

export const SUMS: usize = TIMES + MAX_CLAIMS * 8;

memory.grow(<i32>((SUMS + MAX_SUMS * 8 + SPARE) >> 16) + 1 - memory.size());

export function int32At(at: usize): i32 {
  return bswap<i32>(load<i32>(at));
}

export function int64At(at: usize): i64 {
  return bswap<i64>(load<i64>(at));
}

export function int16At(at: usize): i32 {
  return ((<i32>load<i8>(at)) << 8) | (<i32>load<u8>(at, 1));
}

/** WebAssembly has no instruction that swaps bytes, but the compiler swaps those of a constant. */
export function isInt32At(at: usize, constant: i32): bool {
  return load<i32>(at) == inline.always(bswap<i32>(constant));
}

/** The low byte of a record's `sysFlag`, which has all the flags that the kernel needs. */
export function flagsOf(record: usize): i32 {
  return load<u8>(record, FIELD_AT.sysFlag + 3);
}

export function headerSize(record: usize): i32 {
  const flags = flagsOf(record);
  return 88 + (flags & BORN_HOST_V6 ? 12 : 0) + (flags & STORE_HOST_V6 ? 12 : 0);
}

export function cell(row: usize, column: i32): f64 {
  return load<f64>(row + column * 8);
}

export function setCell(row: usize, column: i32, value: f64): void {
  store<f64>(row + column * 8, value);
}

/** Up to eight bytes as one word, with zeros in place of those from `end` on. */
export function wordAt(at: usize, end: usize): u64 {
  const word = load<u64>(at);
  return select<u64>(word, word & (((<u64>1) << ((end - at) * 8)) - 1), end - at >= 8);
}

export function isSame(a: usize, b: usize, length: usize): bool {
  for (let i: usize = 0; i < length; i += 8) if (wordAt(a + i, a + length) != wordAt(b + i, b + length)) return false;
  return true;
}

/** The position of the next such byte, or `end`. It tests eight at a time for one that is zero after an XOR with it. */
export function findByte(byte: u64, at: usize, end: usize): usize {
  if (ASC_FEATURE_SIMD) {
    for (; at < end; at += 16) {
      const hits = i8x16.bitmask(i8x16.eq(v128.load(at), i8x16.splat(<i8>byte)));
      if (hits != 0) return min(end, at + ctz(hits));
    }
    return end;
  }
  for (; at < end; at += 8) {
    const word = load<u64>(at) ^ (byte * 0x0101010101010101);
    const zeros = (word - 0x0101010101010101) & ~word & 0x8080808080808080;
    if (zeros != 0) return min(end, at + ((<usize>ctz(zeros)) >> 3));
  }
  return end;
}

/** Puts ASCII text in memory, for `isSame`. */
export function ascii(text: string, to: usize): usize {
  for (let i = 0; i < text.length; i++) store<u8>(to + i, text.charCodeAt(i));
  return to;
}

export function mix(hash: u64, word: u64): u64 {
  const mixed = (hash ^ word) * 0x9e3779b97f4a7c15;
  return mixed ^ (mixed >> 29);
}

export function mixBytes(hash: u64, start: usize, end: usize): u64 {
  for (let at = start; at < end; at += 8) hash = mix(hash, wordAt(at, end));
  return mix(hash, end - start);
}
