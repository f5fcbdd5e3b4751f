// A group's offsets as a broker writes them, `{0:12,1:7}`, of which one file can have millions. Anything else is left
// to the general reader, which knows what each release makes of it.

import type { Scanner } from './scanner.js';

enum Byte {
  open = 0x7b,
  close = 0x7d,
  colon = 0x3a,
  comma = 0x2c,
  zero = 0x30,
}
/** So many digits always fit an `int`, and a number holds so many exactly. */
const ID_DIGITS = 9;
const OFFSET_DIGITS = 15;

/** Checks such objects in one file, and reads their numbers only when asked. */
export class PlainOffsets {
  /** By queue id: the start of the last object that had it. */
  private readonly seenIn: number[] = [];
  /** How many entries it has passed. */
  count = 0;
  private readonly bytes: Uint8Array;
  /** Where the number that was read last ends. */
  private at = 0;

  constructor({ bytes }: Scanner) {
    this.bytes = bytes;
  }

  /** Passes the object at the scanner's place. If it is not that plain, this passes nothing and returns false. */
  pass(scanner: Scanner): boolean {
    const { bytes, at: start } = scanner;
    if (bytes[start] !== Byte.open) return false;
    let entries = 0;
    this.at = start;
    do {
      const id = this.next(ID_DIGITS);
      if (id < 0 || bytes[this.at] !== Byte.colon || this.seenIn[id] === start) return false;
      if (this.next(OFFSET_DIGITS) < 0) return false;
      this.seenIn[id] = start;
      entries++;
    } while (bytes[this.at] === Byte.comma);
    let { at } = this;
    while (bytes[at] === 0x0a || bytes[at] === 0x09 || bytes[at] === 0x0d || bytes[at] === 0x20) at++;
    if (bytes[at] !== Byte.close || !scanner.admits(entries)) return false;
    this.count += entries;
    scanner.bareKeys += entries;
    scanner.at = at + 1;
    scanner.skipBlank();
    return true;
  }

  /** Gives each entry of the object that was passed at this place. */
  forEach(start: number, take: (queueId: number, offset: bigint) => void): void {
    this.at = start;
    do {
      const queueId = this.next(ID_DIGITS) | 0;
      const offset = this.next(OFFSET_DIGITS);
      take(queueId, offset === 0 ? 0n : BigInt(offset));
    } while (this.bytes[this.at] === Byte.comma);
  }

  /** The number after the next byte, or -1. */
  private next(mostDigits: number): number {
    const { bytes } = this;
    const first = this.at + 1;
    let at = first;
    let value = 0;
    for (let digit = bytes[at]! - Byte.zero; digit >= 0 && digit <= 9; digit = bytes[++at]! - Byte.zero)
      value = value * 10 + digit;
    this.at = at;
    return at === first || at - first > mostDigits ? -1 : value;
  }
}
