import { viewOf } from '../formats/bytes.js';
import { patchOf, type Patch } from '../store/segment-set.js';

const LARGEST_CHUNK = 1 << 20;

/** Consecutive bytes, gathered in chunks that grow, so that a million small pieces cost no more than their bytes. */
export class ByteRun {
  /** The chunk in which `reserve` has last made room. */
  view = viewOf(new Uint8Array(0));
  private chunk = new Uint8Array(0);
  private readonly patches: Patch[] = [];
  /** The part of the chunk that is in no patch yet. */
  private from = 0;
  private until = 0;

  constructor(public end: number) {}

  /** Returns where in `view` these further bytes lie. */
  reserve(length: number): number {
    if (this.until + length > this.chunk.length) {
      this.toPatches();
      this.chunk = new Uint8Array(Math.max(length, Math.min(LARGEST_CHUNK, 2 * this.chunk.length + 128)));
      this.view = viewOf(this.chunk);
      this.from = this.until = 0;
    }
    this.end += length;
    return (this.until += length) - length;
  }

  add(bytes: Uint8Array): number {
    const at = this.reserve(bytes.length);
    this.chunk.set(bytes, at);
    return at;
  }

  skip(length: number): void {
    this.toPatches();
    this.end += length;
  }

  toPatches(): Patch[] {
    const bytes = this.chunk.subarray(this.from, this.until);
    if (bytes.length > 0) this.patches.push(patchOf(this.end - bytes.length, bytes));
    this.from = this.until;
    return this.patches;
  }
}
