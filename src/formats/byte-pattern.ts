import { viewOf } from './bytes.js';

/** Some bytes that can be compared with others in place, four at a time. */
export class BytePattern {
  readonly length: number;
  private readonly words: Int32Array;

  constructor(readonly bytes: Uint8Array) {
    const view = viewOf(bytes);
    this.length = bytes.length;
    // The last word overlaps the one before it, so that no bytes are left over.
    const count = bytes.length < 4 ? 0 : Math.ceil(bytes.length / 4);
    this.words = Int32Array.from({ length: count }, (_, i) => view.getInt32(Math.min(i * 4, bytes.length - 4), true));
  }

  /** `view` must have `length` bytes at that position. */
  isAt(view: DataView, at: number): boolean {
    const { words, length } = this;
    const last = words.length - 1;
    if (last < 0) {
      for (let i = 0; i < length; i++) if (view.getUint8(at + i) !== this.bytes[i]) return false;
      return true;
    }
    for (let i = 0; i < last; i++) if (view.getInt32(at + i * 4, true) !== words[i]) return false;
    return view.getInt32(at + length - 4, true) === words[last];
  }
}
