import { CRC_TABLES } from './memory';

// Slicing-by-8: table k holds the CRC of a byte followed by k zero bytes.
for (let byte: u32 = 0; byte < 256; byte++) {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? 0xedb88320 ^ (crc >> 1) : crc >> 1;
  store<u32>(CRC_TABLES + byte * 4, crc);
}
for (let at = CRC_TABLES + 1024; at < CRC_TABLES + 8 * 1024; at += 4) store<u32>(at, afterZero(load<u32>(at - 1024)));

/** Takes in a zero byte. */
export function afterZero(crc: u32): u32 {
  return (crc >> 8) ^ load<u32>(CRC_TABLES + (crc & 255) * 4);
}

function step(crc: u32, word: u64): u32 {
  const a = (<u32>word) ^ crc;
  const b = <u32>(word >> 32);
  return (
    load<u32>((b & 255) << 2, CRC_TABLES + 3072) ^
    load<u32>(((b >> 8) & 255) << 2, CRC_TABLES + 2048) ^
    load<u32>(((b >> 16) & 255) << 2, CRC_TABLES + 1024) ^
    load<u32>((b >> 24) << 2, CRC_TABLES) ^
    (load<u32>((a & 255) << 2, CRC_TABLES + 7168) ^ load<u32>(((a >> 8) & 255) << 2, CRC_TABLES + 6144)) ^
    (load<u32>(((a >> 16) & 255) << 2, CRC_TABLES + 5120) ^ load<u32>((a >> 24) << 2, CRC_TABLES + 4096))
  );
}

/** Takes in the first `count` bytes of a word, 0 to 7, without a branch: zeros in front of them change nothing. */
function finish(crc: u32, word: u64, count: usize): u32 {
  const bits = <u64>count * 8;
  const last = inline.always(step(0, ((word ^ crc) << (63 - bits)) << 1));
  return last ^ (<u32>((<u64>crc) >> bits));
}

/** The vector that begins `by` bytes before `newer`. Lanes must be written out. */
// prettier-ignore
function back(older: v128, newer: v128, by: i32): v128 {
  if (by == 1) return i8x16.shuffle(older, newer, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30);
  if (by == 2) return i8x16.shuffle(older, newer, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29);
  if (by == 4) return i8x16.shuffle(older, newer, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27);
  if (by == 5) return i8x16.shuffle(older, newer, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26);
  if (by == 9) return i8x16.shuffle(older, newer, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22);
  if (by == 10) return i8x16.shuffle(older, newer, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21);
  if (by == 12) return i8x16.shuffle(older, newer, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19);
  return newer;
}

/** A vector with what the four before it, the nearest first, fold into it. The nearest comes last, as all else waits for it. */
function folded(own: v128, a: v128, b: v128, c: v128, d: v128): v128 {
  const far = v128.xor(
    v128.xor(
      v128.xor(inline.always(back(d, c, 10)), inline.always(back(d, c, 9))),
      v128.xor(inline.always(back(d, c, 4)), c),
    ),
    v128.xor(inline.always(back(v128.xor(d, c), v128.xor(c, b), 2)), inline.always(back(c, b, 12))),
  );
  return v128.xor(
    v128.xor(v128.xor(own, far), a),
    v128.xor(inline.always(back(b, a, 5)), inline.always(back(b, a, 1))),
  );
}

/** Read from byte 16 - n on: a mask that drops n bytes, and the four bytes after those, which a CRC inverts. */
export const KEPT = memory.data<u64>([0, 0, -1, -1]);
const INVERTED = memory.data<u64>([0, 0, 0xffffffff, 0, 0, 0]);

function stepVector(crc: u32, vector: v128): u32 {
  return inline.always(step(inline.always(step(crc, i64x2.extract_lane(vector, 0))), i64x2.extract_lane(vector, 1)));
}

/**
 * The same fold by whole bytes, which vectors can move. The eighth power of a multiple of the polynomial is one too, so a
 * byte can be XORed into those 16, 17, 21, 34, 44, 48, 50, 52, 57 and 58 places further on. Of the multiples that leave
 * so short a tail, that one takes the fewest steps. Zeros in front make the message a whole number of vectors.
 */
function foldVectors(start: usize, end: usize): u32 {
  const zero = i32x4.splat(0);
  const own = ((end - start - 1) & 15) + 1;
  let at = start + own;
  let b = v128.xor(v128.and(v128.load(at - 16), v128.load(KEPT + own)), v128.load(INVERTED + own));
  let a = inline.always(folded(v128.xor(v128.load(at), v128.load(INVERTED + own, 16)), b, zero, zero, zero));
  let c = zero;
  let d = zero;
  for (at += 16; at + 64 < end; at += 16) {
    const next = inline.always(folded(v128.load(at), a, b, c, d));
    d = c;
    c = b;
    b = a;
    a = next;
  }
  let crc = inline.always(stepVector(0, inline.always(folded(v128.load(at), a, b, c, d))));
  crc = inline.always(stepVector(crc, inline.always(folded(v128.load(at, 16), zero, a, b, c))));
  crc = inline.always(stepVector(crc, inline.always(folded(v128.load(at, 32), zero, zero, a, b))));
  crc = inline.always(stepVector(crc, inline.always(folded(v128.load(at, 48), zero, zero, zero, a))));
  return crc;
}

function byTables(crc: u32, at: usize, end: usize): u32 {
  for (; at + 8 <= end; at += 8) crc = inline.always(step(crc, load<u64>(at)));
  return inline.always(finish(crc, load<u64>(at), end - at));
}

/** Below this length, folding does not pay. */
const FOLD_FROM: usize = 96;

/** The broker's checksum: CRC-32 with the sign bit cleared. */
export function maskedCrc32(start: usize, length: usize): i32 {
  return ~remainderOf(start, length) & 0x7fffffff;
}

/**
 * CRC-32 before its last inversion.
 *
 * x^300 + x^155 + x^117 + x^89 + 1 is a multiple of the CRC's polynomial. So a bit can be removed from a message
 * without changing its CRC, by XORing it into the bits 145, 183, 211 and 300 places further on. That folds a message
 * down to its last five words with shifts alone, and only those go through the tables. The method is known as Chorba
 * (Sam Russell, arXiv:2412.16398).
 */
export function remainderOf(start: usize, length: usize): u32 {
  const end = start + length;
  let at = start;
  if (length < FOLD_FROM) return inline.always(byTables(0xffffffff, start, end));
  if (ASC_FEATURE_SIMD) return inline.always(foldVectors(start, end));
  // What has been folded into each of the next five words. A CRC starts by inverting the first four bytes.
  let next0: u64 = 0xffffffff;
  let next1: u64 = 0;
  let next2: u64 = 0;
  let next3: u64 = 0;
  let next4: u64 = 0;
  for (; at + 56 <= end; at += 16) {
    const a = load<u64>(at) ^ next0;
    const b = load<u64>(at, 8) ^ next1;
    next0 = next2 ^ (a << 17) ^ (a << 55);
    next1 = next3 ^ (a >> 47) ^ (a >> 9) ^ (a << 19) ^ (b << 17) ^ (b << 55);
    next2 = next4 ^ (a >> 45) ^ (a << 44) ^ (b >> 47) ^ (b >> 9) ^ (b << 19);
    next3 = (a >> 20) ^ (b >> 45) ^ (b << 44);
    next4 = b >> 20;
  }
  let crc: u32 = 0;
  for (; at + 8 <= end; at += 8) {
    crc = inline.always(step(crc, load<u64>(at) ^ next0));
    next0 = next1;
    next1 = next2;
    next2 = next3;
    next3 = next4;
    next4 = 0;
  }
  return inline.always(finish(crc, load<u64>(at), end - at));
}
