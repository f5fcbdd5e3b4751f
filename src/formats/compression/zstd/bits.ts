import { viewOf } from '../../bytes.js';
import type { Input } from '../input.js';

/** The position of the highest bit that is set. */
export const highBit = (value: number) => 31 - Math.clz32(value);

/** Up to 24 bits from a bit position, lowest first. */
export function bitsAt(bytes: Uint8Array, position: number, count: number): number {
  const at = position >> 3;
  // Beyond either end a typed array yields undefined, which these operators take for the zeros that the format asks for.
  const word = bytes[at]! | (bytes[at + 1]! << 8) | (bytes[at + 2]! << 16) | (bytes[at + 3]! << 24);
  return (word >>> (position & 7)) & ((1 << count) - 1);
}

/** An entropy-coded stream, which is read from its end, where a set bit marks the start (RFC 8878, 4.1). */
export class BackwardBits {
  /** The bits not yet read. Negative once more were read than there are. */
  left: number;
  private readonly bytes: Uint8Array;
  private readonly view: DataView;
  /** From a position below this, four bytes can be read at once. */
  private readonly wordsEnd: number;

  /** Takes all that is left of `input`. */
  constructor(input: Input) {
    this.bytes = input.view(input.left);
    this.view = viewOf(this.bytes);
    this.wordsEnd = 8 * (this.bytes.length - 3);
    const last = this.bytes.at(-1);
    if (!last) throw input.corrupt('a bit stream has no start mark');
    this.left = 8 * (this.bytes.length - 1) + highBit(last);
  }

  peek(count: number): number {
    const position = this.left - count;
    if (position < 0 || position >= this.wordsEnd) return bitsAt(this.bytes, position, count);
    return (this.view.getInt32(position >> 3, true) >> (position & 7)) & ((1 << count) - 1);
  }

  /** Up to 24 bits. */
  read(count: number): number {
    const value = this.peek(count);
    this.left -= count;
    return value;
  }

  readLong(count: number): number {
    return this.read(count - 16) * 0x10000 + this.read(16);
  }
}
