import { bisect } from '../../store/bisect.js';

/** The columns that need a double, and then those that fit 32 bits. */
export enum WIDE {
  physicalOffset,
  queueOffset,
  storeTimestamp,
  dueAt,
  name,
  width,
}
export enum NARROW {
  keyHigh,
  keyLow,
  size,
  target,
  state,
  /** Of a cancelled timer: each `KEY_FORM` in which it is named. */
  keyForms,
  /** The next row in its bucket, + 1. */
  next,
  width,
}

export const STATE = { waits: 0, cancels: 1, cancelled: 2, finished: 3 } as const;

const FEWEST_ROWS = 256;
/** Rows lie in pages. One array would be copied whenever it grows, and the old ones would linger until a collection. */
const PAGE_BITS = 12;
const PAGE_ROWS = 1 << PAGE_BITS;
const IN_PAGE = PAGE_ROWS - 1;

/** Records of the timer topic in log order, found by key or by physical offset. Finished ones go when it is full. */
export class TimerTable {
  length = 0;
  private readonly wide: Float64Array[] = [];
  private readonly narrow: Int32Array[] = [];
  /** Each bucket's first and last row, + 1. Duplicates are found oldest first, and in one step however many they are. */
  private buckets = new Int32Array(0);
  private capacity = 0;

  get isFull(): boolean {
    return this.length === this.capacity;
  }

  get(row: number, column: WIDE): number {
    return this.wide[row >> PAGE_BITS]![(row & IN_PAGE) * WIDE.width + column]!;
  }

  getNarrow(row: number, column: NARROW): number {
    return this.narrow[row >> PAGE_BITS]![(row & IN_PAGE) * NARROW.width + column]!;
  }

  set(row: number, column: WIDE, value: number): void {
    this.wide[row >> PAGE_BITS]![(row & IN_PAGE) * WIDE.width + column] = value;
  }

  setNarrow(row: number, column: NARROW, value: number): void {
    this.narrow[row >> PAGE_BITS]![(row & IN_PAGE) * NARROW.width + column] = value;
  }

  stateOf(row: number): number {
    return this.getNarrow(row, NARROW.state);
  }

  /** The table must not be full. */
  add(keyHigh: number, keyLow: number): number {
    const row = this.length++;
    if (row >> PAGE_BITS === this.wide.length) {
      this.wide.push(new Float64Array(PAGE_ROWS * WIDE.width));
      this.narrow.push(new Int32Array(PAGE_ROWS * NARROW.width));
    }
    this.setNarrow(row, NARROW.keyHigh, keyHigh);
    this.setNarrow(row, NARROW.keyLow, keyLow);
    this.link(row);
    return row;
  }

  /** Finishes the oldest row with this key, and returns it. -1 if there is none. */
  finish(keyHigh: number, keyLow: number): number {
    if (this.length === 0) return -1;
    const bucket = this.bucketOf(keyLow);
    let before = -1;
    for (let row = this.buckets[bucket]! - 1; row >= 0; before = row, row = this.getNarrow(row, NARROW.next) - 1) {
      if (this.getNarrow(row, NARROW.keyLow) !== keyLow || this.getNarrow(row, NARROW.keyHigh) !== keyHigh) continue;
      const next = this.getNarrow(row, NARROW.next);
      if (before < 0) this.buckets[bucket] = next;
      else this.setNarrow(before, NARROW.next, next);
      if (next === 0) this.buckets[bucket + 1] = before + 1;
      this.setNarrow(row, NARROW.state, STATE.finished);
      return row;
    }
    return -1;
  }

  /** The row of the record at a physical offset, or -1. */
  rowAt(physicalOffset: number): number {
    const row = bisect(0, this.length, (i) => this.get(i, WIDE.physicalOffset) >= physicalOffset);
    return row < this.length && this.get(row, WIDE.physicalOffset) === physicalOffset ? row : -1;
  }

  /** Drops the finished rows, which renumbers the rest. With `makeRoom`, at least a quarter of the table is then free. */
  compact(makeRoom: boolean): void {
    let kept = 0;
    for (let row = 0; row < this.length; row++) {
      if (this.stateOf(row) === STATE.finished) continue;
      if (kept < row) {
        moveRow(this.wide, WIDE.width, row, kept);
        moveRow(this.narrow, NARROW.width, row, kept);
      }
      kept++;
    }
    this.length = kept;
    if (makeRoom && kept >= this.capacity * 0.75) this.grow();
    this.buckets.fill(0);
    for (let row = 0; row < kept; row++) this.link(row);
  }

  private grow(): void {
    this.capacity = Math.max(FEWEST_ROWS, this.capacity * 2);
    this.buckets = new Int32Array(this.capacity * 2);
  }

  private bucketOf(keyLow: number): number {
    return (keyLow & (this.capacity - 1)) * 2;
  }

  private link(row: number): void {
    const bucket = this.bucketOf(this.getNarrow(row, NARROW.keyLow));
    const last = this.buckets[bucket + 1]! - 1;
    if (last < 0) this.buckets[bucket] = row + 1;
    else this.setNarrow(last, NARROW.next, row + 1);
    this.buckets[bucket + 1] = row + 1;
    this.setNarrow(row, NARROW.next, 0);
  }
}

function moveRow(pages: readonly (Float64Array | Int32Array)[], width: number, from: number, to: number): void {
  const source = pages[from >> PAGE_BITS]!;
  const target = pages[to >> PAGE_BITS]!;
  for (let column = 0; column < width; column++)
    target[(to & IN_PAGE) * width + column] = source[(from & IN_PAGE) * width + column]!;
}
