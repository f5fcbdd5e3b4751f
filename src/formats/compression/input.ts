import { FormatError } from '../errors.js';

/** A cursor over part of a compressed body. Its integers are little-endian, and it throws where it would overrun. */
export class Input {
  constructor(
    readonly body: Uint8Array,
    private readonly codec: string,
    public at = 0,
    readonly end = body.length,
  ) {}

  get left(): number {
    return this.end - this.at;
  }

  corrupt(cause: string): FormatError {
    return new FormatError('body-corrupt', `The ${this.codec} body does not inflate: ${cause}.`, this.at);
  }

  /** Passes `size` bytes, and returns where they start. */
  skip(size: number): number {
    if (size > this.left) throw this.corrupt('it is cut short, or a length in it is wrong');
    this.at += size;
    return this.at - size;
  }

  uint(size: number): number {
    const start = this.skip(size);
    let value = 0;
    for (let at = this.at - 1; at >= start; at--) value = value * 256 + this.body[at]!;
    return value;
  }

  /** A cursor of its own over the next `size` bytes. */
  part(size: number): Input {
    return new Input(this.body, this.codec, this.skip(size), this.at);
  }

  /** A view of the next `size` bytes. */
  view(size: number): Uint8Array {
    return this.body.subarray(this.skip(size), this.at);
  }
}
