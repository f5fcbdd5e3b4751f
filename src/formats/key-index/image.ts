import { viewOf } from '../bytes.js';
import {
  readIndexHeaderFields,
  encodeIndexHeader,
  entryPosition,
  INDEX_ENTRY_SIZE,
  INDEX_HEADER_SIZE,
  INDEX_SLOT_SIZE,
  indexFileSize,
  readIndexEntry,
  slotPosition,
  writeIndexEntry,
  type IndexEntryFields,
  type IndexGeometry,
  type IndexHeaderFields,
} from './layout.js';

/** Slots, or entries, in one page. */
const PER_PAGE = 1024;
const MAX_INT = 0x7fffffff;
const SIGN = 0x80;
const NO_ENTRY: IndexEntryFields = { keyHash: 0, physicalOffset: 0, timeDiff: 0, previous: 0 };

type Read = (position: number, length: number) => Uint8Array;

/** One key of one record. */
export interface IndexKey {
  keyHash: number;
  physicalOffset: number;
  storeTimestamp: number;
}

/** A part of the file as it is to become. */
interface IndexChange {
  position: number;
  length: number;
  bytes: () => Uint8Array;
}

/** A table of equal items, of which only the pages in use are in memory. */
class Table {
  private readonly pages = new Map<number, DataView>();
  private readonly changed = new Set<number>();
  /** For pages with no other change, a bit for each item whose sign is flipped. Those pages are made when needed. */
  private readonly flips = new Map<number, Uint8Array>();
  private lastFlipped = -1;

  constructor(
    private readonly read: Read,
    private readonly start: number,
    private readonly itemSize: number,
    private readonly length: number,
  ) {}

  pageOf(item: number, toChange = false): DataView {
    const first = item - (item % PER_PAGE);
    let page = this.pages.get(first);
    if (!page) this.pages.set(first, (page = viewOf(this.make(first))));
    if (toChange && !this.changed.has(first)) {
      this.changed.add(first);
      this.flips.delete(first);
    }
    return page;
  }

  /** Flips the first bit of an item. A lost log file takes millions of these, in order. */
  flip(item: number): void {
    const [index, page] = [item % PER_PAGE, this.pageOf(item)];
    const first = item - index;
    page.setUint8(index * this.itemSize, page.getUint8(index * this.itemSize) ^ SIGN);
    if (this.changed.has(first)) return;
    if (first !== this.lastFlipped) {
      if (this.flips.has(this.lastFlipped)) this.pages.delete(this.lastFlipped);
      if (!this.flips.has(first)) this.flips.set(first, new Uint8Array(PER_PAGE / 8));
      this.lastFlipped = first;
    }
    this.flips.get(first)![index >> 3]! ^= 1 << (index & 7);
  }

  changes(): IndexChange[] {
    return [...this.changed, ...this.flips.keys()]
      .sort((a, b) => a - b)
      .map((first) => ({
        position: this.positionOf(first),
        length: this.sizeOf(first),
        bytes: () => {
          const page = this.pages.get(first);
          return page ? new Uint8Array(page.buffer, page.byteOffset, page.byteLength) : this.make(first);
        },
      }));
  }

  private make(first: number): Uint8Array {
    const bytes = this.read(this.positionOf(first), this.sizeOf(first));
    const flips = this.flips.get(first);
    for (let index = 0; flips && index < PER_PAGE; index++)
      if (flips[index >> 3]! & (1 << (index & 7))) bytes[index * this.itemSize]! ^= SIGN;
    return bytes;
  }

  private sizeOf(first: number): number {
    return Math.min(PER_PAGE, this.length - first) * this.itemSize;
  }

  private positionOf(item: number): number {
    return this.start + item * this.itemSize;
  }
}

/** An index file to read, and to change as the broker would. Changes stay in memory. Without `read`, the file is new. */
export class IndexImage {
  readonly header: IndexHeaderFields;
  readonly size: number;
  private readonly original: IndexHeaderFields;
  private readonly slots: Table;
  private readonly entries: Table;

  constructor(
    readonly geometry: IndexGeometry,
    read: Read = (_, length) => new Uint8Array(length),
  ) {
    const { maxHashSlotNum, maxIndexNum } = geometry;
    this.size = indexFileSize(geometry);
    this.original = readIndexHeaderFields(read(0, INDEX_HEADER_SIZE));
    this.header = { ...this.original };
    this.slots = new Table(read, slotPosition(0), INDEX_SLOT_SIZE, maxHashSlotNum);
    this.entries = new Table(read, entryPosition(maxHashSlotNum, 0), INDEX_ENTRY_SIZE, maxIndexNum);
  }

  get isFull(): boolean {
    return this.header.indexCount >= this.geometry.maxIndexNum;
  }

  slotOf(keyHash: number): number {
    return (keyHash & MAX_INT) % this.geometry.maxHashSlotNum;
  }

  /** The newest entry of a slot; 0 for none. */
  head(slot: number): number {
    return this.slots.pageOf(slot).getInt32((slot % PER_PAGE) * INDEX_SLOT_SIZE);
  }

  entry(number: number): IndexEntryFields {
    return readIndexEntry(this.entries.pageOf(number), (number % PER_PAGE) * INDEX_ENTRY_SIZE);
  }

  /** Adds an entry to a file that is not full. `countsEveryKey` is how the broker counted slots through 4.7.0. */
  put({ keyHash, physicalOffset, storeTimestamp }: IndexKey, countsEveryKey: boolean): void {
    const { header } = this;
    const slot = this.slotOf(keyHash);
    const previous = this.head(slot);
    const seconds = header.beginTimestamp > 0 ? Math.trunc((storeTimestamp - header.beginTimestamp) / 1000) : 0;
    const timeDiff = Math.min(MAX_INT, Math.max(0, seconds));
    this.setEntry(header.indexCount, { keyHash, physicalOffset, timeDiff, previous });
    this.setHead(slot, header.indexCount);
    if (header.indexCount === 1) [header.beginPhyOffset, header.beginTimestamp] = [physicalOffset, storeTimestamp];
    if (countsEveryKey || previous === 0) header.hashSlotCount++;
    header.indexCount++;
    header.endPhyOffset = physicalOffset;
    header.endTimestamp = storeTimestamp;
  }

  /** Takes back the entries after `last`, whose record was stored at `endTimestamp`. */
  keepUpTo(last: number, endTimestamp: number, countsEveryKey: boolean): void {
    const { header } = this;
    while (header.indexCount > last + 1) {
      const { keyHash, previous } = this.entry(--header.indexCount);
      this.setHead(this.slotOf(keyHash), previous);
      this.setEntry(header.indexCount, NO_ENTRY);
      if (countsEveryKey || previous === 0) header.hashSlotCount--;
    }
    header.endPhyOffset = this.entry(last).physicalOffset;
    header.endTimestamp = endTimestamp;
  }

  /** Strikes an entry out, or back in. No key has a negative hash, so a query passes over it and follows its link. */
  toggle(number: number): void {
    this.entries.flip(number);
  }

  /** The ranges that may differ from what was read, in order. Empty if nothing was changed. */
  changes(): IndexChange[] {
    const pages = [...this.slots.changes(), ...this.entries.changes()];
    const [header, original] = [encodeIndexHeader(this.header), encodeIndexHeader(this.original)];
    return header.every((byte, i) => byte === original[i])
      ? pages
      : [{ position: 0, length: header.length, bytes: () => header }, ...pages];
  }

  private setHead(slot: number, number: number): void {
    this.slots.pageOf(slot, true).setInt32((slot % PER_PAGE) * INDEX_SLOT_SIZE, number);
  }

  private setEntry(number: number, entry: IndexEntryFields): void {
    writeIndexEntry(this.entries.pageOf(number, true), (number % PER_PAGE) * INDEX_ENTRY_SIZE, entry);
  }
}
