import { DELAY_LOST, EVENT } from '../../store/scan/summary.js';

const PAGE_BITS = 10;
const PAGE_SIZE = 1 << PAGE_BITS;

const DELIVERED = 1;
/** Its unit is absent or wrong, so a rebuild needs what we know of it. */
const UNIT_LOST = 2;

class Page {
  readonly keys = new Int32Array(PAGE_SIZE * 2);
  readonly offsets = new Float64Array(PAGE_SIZE);
  readonly times = new Float64Array(PAGE_SIZE);
  readonly sizes = new Int32Array(PAGE_SIZE);
  readonly targets = new Int32Array(PAGE_SIZE);
  readonly flags = new Uint8Array(PAGE_SIZE);
  /** Its records that are delivered and have their units. A page of those alone is dropped. */
  finished = 0;
}

export interface ParkedRow {
  physicalOffset: number;
  size: number;
  storeTimestamp: number;
  /** Numbers the target topic. */
  target: number;
  delivered: boolean;
  unitLost: boolean;
}

/** One level's parked records, numbered in log order, at 33 bytes each for as long as they matter. */
export class ParkedTable {
  length = 0;
  openCount = 0;
  private readonly pages: (Page | undefined)[] = [];

  add(events: Float64Array, row: number, target: number): void {
    const i = this.length++ & (PAGE_SIZE - 1);
    if (i === 0) this.pages.push(new Page());
    const page = this.pages[this.pages.length - 1]!;
    page.keys[i * 2] = events[row + EVENT.keyHigh]!;
    page.keys[i * 2 + 1] = events[row + EVENT.keyLow]!;
    page.offsets[i] = events[row + EVENT.physicalOffset]!;
    page.times[i] = events[row + EVENT.storeTimestamp]!;
    page.sizes[i] = events[row + EVENT.size]!;
    page.targets[i] = target;
    page.flags[i] = events[row + EVENT.unitDelay] === DELAY_LOST ? UNIT_LOST : 0;
    this.openCount++;
  }

  isOpen(id: number): boolean {
    const page = this.pages[id >>> PAGE_BITS];
    return id < this.length && page !== undefined && (page.flags[id & (PAGE_SIZE - 1)]! & DELIVERED) === 0;
  }

  /** One half (0 or 1) of an open record's key. */
  keyOf(id: number, half: number): number {
    return this.pages[id >>> PAGE_BITS]!.keys[(id & (PAGE_SIZE - 1)) * 2 + half]!;
  }

  isOpenWithKey(id: number, keyHigh: number, keyLow: number): boolean {
    return this.isOpen(id) && this.keyOf(id, 0) === keyHigh && this.keyOf(id, 1) === keyLow;
  }

  /** Returns the record's store time. */
  markDelivered(id: number): number {
    const page = this.pages[id >>> PAGE_BITS]!;
    const i = id & (PAGE_SIZE - 1);
    this.openCount--;
    if ((page.flags[i]! |= DELIVERED) === DELIVERED && ++page.finished === PAGE_SIZE)
      this.pages[id >>> PAGE_BITS] = undefined;
    return page.times[i]!;
  }

  /** The first record from `id` on that is undelivered or has lost its unit; `length` if there is none. */
  nextUnfinished(id: number): number {
    while (id < this.length) {
      const page = this.pages[id >>> PAGE_BITS];
      if (!page) id = ((id >>> PAGE_BITS) + 1) * PAGE_SIZE;
      else if (page.flags[id & (PAGE_SIZE - 1)] === DELIVERED) id++;
      else return id;
    }
    return this.length;
  }

  /** A record that `nextUnfinished` returned. */
  get(id: number): ParkedRow {
    const page = this.pages[id >>> PAGE_BITS]!;
    const i = id & (PAGE_SIZE - 1);
    return {
      physicalOffset: page.offsets[i]!,
      size: page.sizes[i]!,
      storeTimestamp: page.times[i]!,
      target: page.targets[i]!,
      delivered: (page.flags[i]! & DELIVERED) !== 0,
      unitLost: (page.flags[i]! & UNIT_LOST) !== 0,
    };
  }
}
