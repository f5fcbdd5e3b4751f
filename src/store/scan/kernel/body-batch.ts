// Checks the bodies of many records with one CRC, on a processor that has vectors.
//
// A body that is followed by its own CRC leaves no remainder, and neither do many such, one after the other. One bad
// body always leaves one. Several hide each other once in 2^32 times, which is rarer than one passing its own check.
// The broker drops the top bit of each CRC, so that bit is worked out: it is the parity of some of the body's bits.
//
// The fold is that of crc32.ts, by whole vectors: the 128th power of a multiple of the polynomial is one too. It moves
// no byte within a vector, and waits for none of the last 144. Its long tail is paid for once in a batch.

import { afterZero, KEPT, remainderOf } from './crc32';
import { BODY_BATCH } from './memory';

/** A longer body gains little from the company of others. */
export const LONGEST_IN_BATCH: usize = 4096;

const REACH: usize = 300 * 16;
/** Up to here, by a byte's distance from the end of a body: its bits that count towards the top bit of the CRC. */
const PARITY_END: usize = BODY_BATCH + LONGEST_IN_BATCH + 64;
/** By length: the CRC of so many zeros, which is what the inversions at its start and its end add to any. */
const OF_ZEROS: usize = PARITY_END;
/** The folded vectors. Once they pass the limit, those still in reach move back, so that all stay in the first cache. */
const FOLDED: usize = OF_ZEROS + LONGEST_IN_BATCH * 4 + 64;
const LIMIT: usize = FOLDED + REACH + (12 << 10);

for (let bit = 0; bit < 8; bit++) {
  for (let at = PARITY_END - 1, crc: u32 = 1 << bit; at >= BODY_BATCH; at--) {
    crc = inline.always(afterZero(crc));
    store<u8>(at, load<u8>(at) | ((<u8>(crc >> 31)) << (<u8>bit)));
  }
}
for (let length: usize = 0, crc: u32 = 0xffffffff; length <= LONGEST_IN_BATCH; length++, crc = afterZero(crc))
  store<u32>(OF_ZEROS + length * 4, ~crc);

/** The oldest vector in reach of the next. */
let oldest: usize = FOLDED;
/** The last body's CRC. It shares its place with the zeros that fill up the next body's first vector. */
let pending: u32 = 0;

export function beginBatch(): void {
  memory.fill(FOLDED, 0, REACH);
  oldest = FOLDED;
  pending = 0;
}

function fold(vector: v128, at: usize): void {
  const far = v128.xor(v128.load(at), v128.load(at, 89 * 16));
  const near = v128.xor(v128.load(at, 117 * 16), v128.load(at, 155 * 16));
  v128.store(at, v128.xor(v128.xor(far, near), vector), REACH);
}

/** `crc` is the one that the record gives. */
export function addBody(body: usize, length: usize, crc: u32): void {
  let to = oldest;
  if (to + REACH > LIMIT) {
    memory.copy(FOLDED, to, REACH);
    to = FOLDED;
  }
  let from = body + (length & 15) - 16;
  let bits = PARITY_END - (length & ~15) - 16;
  const first = v128.and(v128.load(from), v128.load(KEPT + (length & 15)));
  let parity = v128.and(first, v128.load(bits));
  inline.always(fold(v128.xor(first, i32x4.replace_lane(i32x4.splat(0), 0, pending)), to));
  while ((bits += 16) < PARITY_END) {
    const vector = v128.load((from += 16));
    parity = v128.xor(parity, v128.and(vector, v128.load(bits)));
    inline.always(fold(vector, (to += 16)));
  }
  oldest = to + 16;
  const top = <u32>popcnt(i64x2.extract_lane(parity, 0) ^ i64x2.extract_lane(parity, 1));
  pending = ((crc ^ load<u32>(OF_ZEROS + length * 4)) & 0x7fffffff) | (top << 31);
}

/** Whether every body since `beginBatch` has the CRC that it was given with, but for the top bit. */
export function endBatch(): bool {
  const tail = oldest + REACH;
  memory.fill(tail, 0, REACH);
  // From the back, so that the tail is not folded into itself.
  for (let at = tail - 16; at >= oldest; at -= 16) inline.always(fold(i32x4.splat(0), at));
  store<u32>(tail, ~(load<u32>(tail) ^ pending));
  return remainderOf(tail, REACH) == 0;
}
