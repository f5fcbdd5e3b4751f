import { FormatError } from '../errors.js';
import type { Input } from './input.js';

/** Most copies are a few bytes, and for those a loop beats a call into the engine. */
const SHORT_COPY = 32;

export function tooLarge(maxBytes: number, position: number): FormatError {
  return new FormatError('body-too-large', `The body inflates to more than the limit of ${maxBytes} bytes.`, position);
}

/** The inflated bytes. It grows with what is produced, never with what a header promises. */
export class Output {
  length = 0;
  private bytes: Uint8Array;

  /** `knownSize` saves the growing, where a checksum vouches for it. */
  constructor(
    private readonly maxBytes: number,
    knownSize = 0,
  ) {
    this.bytes = new Uint8Array(knownSize);
  }

  /** Copies `size` bytes of `source`. `input` is the cursor to blame, here and below. */
  append(input: Input, source: Uint8Array, from = 0, size = source.length - from): void {
    const to = this.extend(input, size);
    if (size > SHORT_COPY) this.bytes.set(source.subarray(from, from + size), to);
    else for (let index = 0; index < size; index++) this.bytes[to + index] = source[from + index]!;
  }

  /** Repeats `size` bytes from `distance` back, which must not lie before `floor`. The two ranges may overlap. */
  repeat(input: Input, distance: number, size: number, floor: number): void {
    if (distance < 1 || distance > this.length - floor) throw input.corrupt('it refers to bytes before its own start');
    if (size <= SHORT_COPY) {
      const start = this.extend(input, size);
      for (let at = start; at < start + size; at++) this.bytes[at] = this.bytes[at - distance]!;
      return;
    }
    let to = this.extend(input, size);
    const from = to - distance;
    while (to < this.length) {
      const chunk = Math.min(to - from, this.length - to);
      this.bytes.copyWithin(to, from, from + chunk);
      to += chunk;
    }
  }

  /** `append` and then `repeat`, which is what a compressed block does over and over. */
  sequence(
    input: Input,
    source: Uint8Array,
    from: number,
    literals: number,
    distance: number,
    size: number,
    floor: number,
  ): void {
    const { bytes } = this;
    let to = this.length;
    const end = to + literals + size;
    const isPlain = end <= bytes.length && literals <= SHORT_COPY && size <= SHORT_COPY;
    if (!isPlain || distance < 1 || distance > to + literals - floor) {
      this.append(input, source, from, literals);
      this.repeat(input, distance, size, floor);
      return;
    }
    for (const stop = to + literals; to < stop; to++) bytes[to] = source[from++]!;
    for (; to < end; to++) bytes[to] = bytes[to - distance]!;
    this.length = end;
  }

  finish(): Uint8Array {
    return this.bytes.subarray(0, this.length);
  }

  private extend(input: Input, size: number): number {
    const start = this.length;
    const end = start + size;
    if (end > this.maxBytes) throw tooLarge(this.maxBytes, input.at);
    if (end > this.bytes.length) {
      const grown = new Uint8Array(Math.min(Math.max(end, 2 * this.bytes.length, 4096), this.maxBytes));
      grown.set(this.finish());
      this.bytes = grown;
    }
    this.length = end;
    return start;
  }
}
