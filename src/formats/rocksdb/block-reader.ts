import type { Block } from './block.js';
import { DatabaseUnsupported } from './errors.js';
import { KEY_TRAILER, sequenceAt } from './keys.js';

/** Steps through data blocks without allocating. This is the hot loop of a sequential read. */
export class BlockReader {
  /** Reused: the key is its first `keyLength` bytes, and the trailer follows. */
  key = new Uint8Array(128);
  keyLength = -1;
  /** So many leading bytes are those of the key before. */
  unchanged = 0;
  /** This is an older entry of the key before. */
  repeats = false;
  valueAt = 0;
  valueLength = 0;

  constructor(public block: Block) {}

  get kind(): number {
    return this.key[this.keyLength]!;
  }

  get sequence(): number {
    return sequenceAt(this.key, this.keyLength);
  }

  /** Makes the restart at `position` the next entry. */
  enter(block: Block, position: number): void {
    this.block = block;
    this.valueAt = position;
    this.valueLength = 0;
  }

  /** False at the end of the block, where the key stays as it is. */
  step(): boolean {
    const { bytes, entriesEnd } = this.block;
    let at = this.valueAt + this.valueLength;
    if (at >= entriesEnd) return false;

    let shared = bytes[at]!;
    let rest = bytes[at + 1]!;
    let valueLength = bytes[at + 2]!;
    if ((shared | rest | valueLength) < 128) at += 3;
    else {
      const fields = this.block.fieldsAt(at);
      shared = fields.varint();
      rest = fields.varint();
      valueLength = fields.varint();
      at = fields.at;
    }
    const length = shared + rest;
    const keyLength = length - KEY_TRAILER;
    if (keyLength < 0 || shared > this.keyLength + KEY_TRAILER || at + rest + valueLength > entriesEnd) {
      throw new DatabaseUnsupported('a block of an unknown form');
    }
    if (length > this.key.length) this.grow(length);

    const { key } = this;
    const most = Math.min(keyLength, this.keyLength);
    let index = shared;
    for (; index < most && key[index] === bytes[at]; index++) at++;
    this.unchanged = Math.min(index, most);
    this.repeats = index >= keyLength && keyLength === this.keyLength;
    while (index < length) key[index++] = bytes[at++]!;

    this.keyLength = keyLength;
    this.valueAt = at;
    this.valueLength = valueLength;
    return true;
  }

  private grow(length: number): void {
    const grown = new Uint8Array(2 * length);
    grown.set(this.key);
    this.key = grown;
  }
}
