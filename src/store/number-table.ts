import { crc32 } from 'node:zlib';

/** 53 bits of a text, and never 0. */
export function hashOf(text: string): number {
  let other = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) other = Math.imul(other ^ text.charCodeAt(i), 0x01000193);
  return (other >>> 11) * 2 ** 32 + crc32(text) || 1;
}

/** A byte for each hash. A `Map` would take five times the memory, and ends at 16 million. */
export class NumberTable {
  size = 0;
  private keys = new Float64Array(64);
  private values = new Uint8Array(64);

  /** 0 if there is none. */
  get(key: number): number {
    return this.values[this.slotOf(key)]!;
  }

  /** Sets these bits of the key's byte. */
  mark(key: number, bits: number): void {
    const slot = this.slotOf(key);
    this.values[slot]! |= bits;
    if (this.keys[slot] === key) return;
    this.keys[slot] = key;
    if (++this.size > this.keys.length * 0.75) this.refill(2 * this.keys.length);
  }

  keep(isKept: (key: number) => boolean): void {
    this.refill(this.keys.length, isKept);
  }

  /** Clears these bits of every byte. */
  clear(bits: number): void {
    this.values.forEach((value, slot, all) => (all[slot] = value & ~bits));
  }

  private slotOf(key: number): number {
    const { keys } = this;
    let slot = key & (keys.length - 1);
    while (keys[slot] !== 0 && keys[slot] !== key) slot = (slot + 1) & (keys.length - 1);
    return slot;
  }

  private refill(length: number, isKept?: (key: number) => boolean): void {
    const { keys, values } = this;
    [this.keys, this.values, this.size] = [new Float64Array(length), new Uint8Array(length), 0];
    keys.forEach((key, slot) => key !== 0 && isKept?.(key) !== false && this.mark(key, values[slot]!));
  }
}
