import { compareKeys } from './keys.js';

/** Where a block is. `size` leaves out its trailer. */
export interface Handle {
  position: number;
  size: number;
}

/** `bound` is at or after the block's last key, and not after the next block's first. */
export interface IndexEntryFields extends Handle {
  bound: Uint8Array;
}

/** For each block: its position, its size and the end of its bound. */
const CELLS = 3;

/** A table's data blocks, in order. It is packed, since one table of a queue database can have 700,000. */
export class TableIndex {
  readonly length: number;
  private readonly cells: Float64Array;
  private readonly bounds: Uint8Array;

  constructor(entries: Iterable<IndexEntryFields>) {
    const cells = [];
    let bounds = new Uint8Array(256);
    let end = 0;
    for (const { position, size, bound } of entries) {
      if (end + bound.length > bounds.length) {
        const grown = new Uint8Array(2 * (end + bound.length));
        grown.set(bounds);
        bounds = grown;
      }
      bounds.set(bound, end);
      cells.push(position, size, (end += bound.length));
    }
    this.length = cells.length / CELLS;
    this.cells = new Float64Array(cells);
    this.bounds = bounds.slice(0, end);
  }

  get byteLength(): number {
    return this.cells.byteLength + this.bounds.length;
  }

  handle(block: number): Handle {
    return { position: this.cells[block * CELLS]!, size: this.cells[block * CELLS + 1]! };
  }

  /** Whether all the keys of a block are sure to be before this one. */
  isBefore(block: number, key: Uint8Array): boolean {
    const start = block === 0 ? 0 : this.cells[block * CELLS - 1]!;
    return compareKeys(this.bounds.subarray(start, this.cells[block * CELLS + 2]), key) < 0;
  }
}
