import { bisect } from '../../store/bisect.js';
import { DELAY_LOST, EVENT } from '../../store/scan/cells.js';

const PAGE_BITS = 10;
const PAGE_SIZE = 1 << PAGE_BITS;
const IN_PAGE = PAGE_SIZE - 1;
/** A page shrinks when only this many of its records are unfinished, so that a few do not hold on to the rest. */
const SHRUNK_SIZE = 64;

const DELIVERED = 1;
/** Its unit is absent or wrong. */
const UNIT_LOST = 2;

/** A row is four 32-bit integers and two doubles. These count in their own units from the row's start. */
const ROW_BYTES = 32;
const [KEY_HIGH, KEY_LOW, SIZE, TARGET] = [0, 1, 2, 3];
const [OFFSET, TIME] = [2, 3];

class Page {
  ints = new Int32Array((PAGE_SIZE * ROW_BYTES) / 4);
  floats = new Float64Array(this.ints.buffer);
  readonly flags = new Uint8Array(PAGE_SIZE);
  /** Its records with no flag but `DELIVERED`. Nothing more is asked about those. */
  finished = 0;
  private rowOf: Uint8Array | undefined;

  intsAt(i: number): number {
    return (this.rowOf === undefined ? i : this.rowOf[i]!) * 8;
  }

  floatsAt(i: number): number {
    return this.intsAt(i) >> 1;
  }

  shrink(): void {
    const kept = new Int32Array((SHRUNK_SIZE * ROW_BYTES) / 4);
    const rowOf = new Uint8Array(PAGE_SIZE);
    for (let i = 0, row = 0; i < PAGE_SIZE; i++) {
      if (this.flags[i] === DELIVERED) continue;
      kept.set(this.ints.subarray(i * 8, i * 8 + 8), row * 8);
      rowOf[i] = row++;
    }
    this.ints = kept;
    this.floats = new Float64Array(kept.buffer);
    this.rowOf = rowOf;
  }
}

export interface ParkedRow {
  physicalOffset: number;
  size: number;
  storeTimestamp: number;
  /** Numbers the target topic. */
  target: number;
  /** Equal for messages that matching cannot tell apart. */
  key: number;
  delivered: boolean;
  unitLost: boolean;
}

/** One level's parked records, numbered in log order, at 33 bytes each for as long as they matter. */
export class ParkedTable {
  length = 0;
  openCount = 0;
  private readonly pages: (Page | undefined)[] = [];
  /** The physical offset of each page's first record. */
  private readonly pageStarts: number[] = [];

  /** A rebuild needs the records whose units are lost even after they were delivered. */
  constructor(private readonly forRebuild: boolean) {}

  add(events: Float64Array, row: number, target: number): void {
    const i = this.length++ & IN_PAGE;
    if (i === 0) {
      this.pages.push(new Page());
      this.pageStarts.push(events[row + EVENT.physicalOffset]!);
    }
    const { ints, floats, flags } = this.pages[this.pages.length - 1]!;
    ints[i * 8 + KEY_HIGH] = events[row + EVENT.keyHigh]!;
    ints[i * 8 + KEY_LOW] = events[row + EVENT.keyLow]!;
    ints[i * 8 + SIZE] = events[row + EVENT.size]!;
    ints[i * 8 + TARGET] = target;
    floats[i * 4 + OFFSET] = events[row + EVENT.physicalOffset]!;
    floats[i * 4 + TIME] = events[row + EVENT.storeTimestamp]!;
    flags[i] = events[row + EVENT.unitDelay] === DELAY_LOST ? UNIT_LOST : 0;
    this.openCount++;
    if (i === IN_PAGE) this.tidy((this.length - 1) >>> PAGE_BITS, true);
  }

  isOpen(id: number): boolean {
    const page = id < this.length ? this.pages[id >>> PAGE_BITS] : undefined;
    return page !== undefined && (page.flags[id & IN_PAGE]! & DELIVERED) === 0;
  }

  /** One half (0 or 1) of an open record's key. */
  keyOf(id: number, half: number): number {
    const page = this.pages[id >>> PAGE_BITS]!;
    return page.ints[page.intsAt(id & IN_PAGE) + half]!;
  }

  offsetOf(id: number): number {
    const page = this.pages[id >>> PAGE_BITS]!;
    return page.floats[page.floatsAt(id & IN_PAGE) + OFFSET]!;
  }

  timeOf(id: number): number {
    const page = this.pages[id >>> PAGE_BITS]!;
    return page.floats[page.floatsAt(id & IN_PAGE) + TIME]!;
  }

  isOpenWithKey(id: number, keyHigh: number, keyLow: number): boolean {
    return this.isOpen(id) && this.keyOf(id, KEY_HIGH) === keyHigh && this.keyOf(id, KEY_LOW) === keyLow;
  }

  /** The open record at a physical offset, or -1. */
  findOpenAt(physicalOffset: number): number {
    const index = bisect(0, this.pages.length, (i) => this.pageStarts[i]! > physicalOffset) - 1;
    const page = this.pages[index];
    const count = Math.min(PAGE_SIZE, this.length - index * PAGE_SIZE);
    for (let i = 0; page && i < count; i++) {
      if ((page.flags[i]! & DELIVERED) === 0 && page.floats[page.floatsAt(i) + OFFSET] === physicalOffset)
        return index * PAGE_SIZE + i;
    }
    return -1;
  }

  /** The values of `ParkedRow.key` that several open records share. */
  findDuplicates(): Set<number> {
    const keys = new Float64Array(this.openCount);
    for (let id = this.nextUnfinished(0), i = 0; id < this.length; id = this.nextUnfinished(id + 1)) {
      if (this.isOpen(id)) keys[i++] = this.shortKeyOf(id);
    }
    return new Set(keys.sort().filter((key, i) => key === keys[i + 1]));
  }

  /** As much of the key as a number holds. */
  private shortKeyOf(id: number): number {
    return this.keyOf(id, KEY_LOW) * 2 ** 20 + (this.keyOf(id, KEY_HIGH) >>> 12);
  }

  /** Returns the record's store time. */
  markDelivered(id: number): number {
    const index = id >>> PAGE_BITS;
    const page = this.pages[index]!;
    const i = id & IN_PAGE;
    const time = page.floats[page.floatsAt(i) + TIME]!;
    this.openCount--;
    page.flags[i] = this.forRebuild ? page.flags[i]! | DELIVERED : DELIVERED;
    if (page.flags[i] === DELIVERED) {
      page.finished++;
      if ((index + 1) * PAGE_SIZE <= this.length) this.tidy(index, false);
    }
    return time;
  }

  /** Shrinks or drops a full page. */
  private tidy(index: number, isJustFilled: boolean): void {
    const page = this.pages[index]!;
    const left = PAGE_SIZE - page.finished;
    if (left === 0) this.pages[index] = undefined;
    else if (isJustFilled ? left <= SHRUNK_SIZE : left === SHRUNK_SIZE) page.shrink();
  }

  /** The first record from `id` on that is undelivered or has lost its unit; `length` if there is none. */
  nextUnfinished(id: number): number {
    while (id < this.length) {
      const page = this.pages[id >>> PAGE_BITS];
      if (!page) id = ((id >>> PAGE_BITS) + 1) * PAGE_SIZE;
      else if (page.flags[id & IN_PAGE] === DELIVERED) id++;
      else return id;
    }
    return this.length;
  }

  /** Fills `row` with a record that `nextUnfinished` returned. */
  read(id: number, row: ParkedRow): void {
    const page = this.pages[id >>> PAGE_BITS]!;
    const i = id & IN_PAGE;
    row.physicalOffset = page.floats[page.floatsAt(i) + OFFSET]!;
    row.storeTimestamp = page.floats[page.floatsAt(i) + TIME]!;
    row.size = page.ints[page.intsAt(i) + SIZE]!;
    row.target = page.ints[page.intsAt(i) + TARGET]!;
    row.key = this.shortKeyOf(id);
    row.delivered = (page.flags[i]! & DELIVERED) !== 0;
    row.unitLost = (page.flags[i]! & UNIT_LOST) !== 0;
  }
}
