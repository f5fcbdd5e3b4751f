/** The properties that the store itself acts on, as indexes into `PropertySpans`. */
export const TAGS = 0;
export const DELAY = 1;
export const REAL_TOPIC = 2;
export const REAL_QID = 3;
export const UNIQ_KEY = 4;
export const MULTI_DISPATCH = 5;
export const RECORD_CRC = 6;

const NAMES = ['TAGS', 'DELAY', 'REAL_TOPIC', 'REAL_QID', 'UNIQ_KEY', 'INNER_MULTI_DISPATCH', '__CRC32#'].map((name) =>
  new TextEncoder().encode(`${name}\x01`),
);

/** The first byte picks the one name to compare with; only the two `REAL_` names need a second look. */
const BY_FIRST_BYTE = new Int8Array(256).fill(-1);
NAMES.forEach((name, property) => (BY_FIRST_BYTE[name[0]!] = property));

/** Finds the values of those properties in place, by the rules of `decodeProperties`, without allocating. */
export class PropertySpans {
  /** Bit n is set if property n is present. */
  present = 0;
  readonly starts = new Int32Array(NAMES.length);
  readonly ends = new Int32Array(NAMES.length);

  has(property: number): boolean {
    return (this.present & (1 << property)) !== 0;
  }

  locate(bytes: Uint8Array, start: number, end: number): void {
    let present = 0;
    for (let item = start; item < end;) {
      let itemEnd = item;
      while (itemEnd < end && bytes[itemEnd] !== 2) itemEnd++;
      let property = BY_FIRST_BYTE[bytes[item]!]!;
      if (property === REAL_QID && bytes[item + 5] === NAMES[REAL_TOPIC]![5]) property = REAL_TOPIC;
      if (property >= 0) {
        const name = NAMES[property]!;
        if (itemEnd - item > name.length && startsWith(bytes, item, name)) {
          present |= 1 << property;
          this.starts[property] = item + name.length;
          this.ends[property] = itemEnd;
        }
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

export function startsWith(bytes: Uint8Array, at: number, prefix: Uint8Array): boolean {
  for (let i = 0; i < prefix.length; i++) if (bytes[at + i] !== prefix[i]) return false;
  return true;
}
