import { BytePattern } from '../byte-pattern.js';

/** The properties that the store itself acts on, as indexes into `PropertySpans`. */
export const TAGS = 0;
export const DELAY = 1;
export const REAL_TOPIC = 2;
export const REAL_QID = 3;
export const UNIQ_KEY = 4;
export const MULTI_DISPATCH = 5;
export const RECORD_CRC = 6;

const NAMES = ['TAGS', 'DELAY', 'REAL_TOPIC', 'REAL_QID', 'UNIQ_KEY', 'INNER_MULTI_DISPATCH', '__CRC32#'].map(
  (name) => new BytePattern(new TextEncoder().encode(`${name}\x01`)),
);

/** The first byte picks the one name to compare with; only the two `REAL_` names need a second look. */
const BY_FIRST_BYTE = new Int8Array(256).fill(-1);
NAMES.forEach((name, property) => (BY_FIRST_BYTE[name.bytes[0]!] = property));

const LETTER_T = 0x54;

/** Finds the values of those properties in place, by the rules of `decodeProperties`, without allocating. */
export class PropertySpans {
  /** Bit n is set if property n is present. */
  present = 0;
  readonly starts = new Int32Array(NAMES.length);
  readonly ends = new Int32Array(NAMES.length);

  has(property: number): boolean {
    return (this.present & (1 << property)) !== 0;
  }

  locate(view: DataView, start: number, end: number): void {
    let present = 0;
    for (let item = start; item < end;) {
      let property = BY_FIRST_BYTE[view.getUint8(item)]!;
      if (property === REAL_QID && item + 5 < end && view.getUint8(item + 5) === LETTER_T) property = REAL_TOPIC;
      const name = property < 0 ? undefined : NAMES[property]!;
      const isKnown = name !== undefined && item + name.length < end && name.isAt(view, item);
      const value = isKnown ? item + name.length : item;
      const itemEnd = findSeparator(view, value, end);
      if (isKnown && itemEnd > value) {
        present |= 1 << property;
        this.starts[property] = value;
        this.ends[property] = itemEnd;
      }
      item = itemEnd + 1;
    }
    this.present = present;
  }

  /** The value as Java's `Integer.parseInt` reads it: NaN if it is absent or no number. */
  integer(bytes: Uint8Array, property: number): number {
    if (!this.has(property)) return NaN;
    let at = this.starts[property]!;
    const end = this.ends[property]!;
    const sign = bytes[at] === 0x2d ? -1 : 1;
    if (sign < 0 || bytes[at] === 0x2b) at++;
    let value = at < end ? 0 : NaN;
    for (; at < end; at++) {
      const digit = bytes[at]! - 0x30;
      if (digit < 0 || digit > 9) return NaN;
      value = value * 10 + digit;
    }
    return value > 0x7fffffff ? NaN : sign * value;
  }
}

/** The position of the next 0x02, or `end`. It tests four bytes at a time for one that is zero after an XOR with it. */
function findSeparator(view: DataView, at: number, end: number): number {
  for (; at + 4 <= end; at += 4) {
    const word = view.getInt32(at, true) ^ 0x02020202;
    const zeros = (word - 0x01010101) & ~word & 0x80808080;
    if (zeros !== 0) return at + ((31 - Math.clz32(zeros & -zeros)) >> 3);
  }
  while (at < end && view.getUint8(at) !== 2) at++;
  return at;
}
