import { getInt64, requireBytes, setInt64, viewOf } from '../bytes.js';

// An index file is a header, a table of hash slots, and entries in log order. The entries of one slot form a chain
// from the newest back. These decoders read fields directly, since checks and rebuilds run them for millions of entries.

export const INDEX_HEADER_SIZE = 40;
export const INDEX_SLOT_SIZE = 4;
export const INDEX_ENTRY_SIZE = 20;

/** The two settings that shape an index file. No file stores them. */
export interface IndexGeometry {
  maxHashSlotNum: number;
  /** One more than the entries that fit, since entry 0 is never used. */
  maxIndexNum: number;
}

export const DEFAULT_GEOMETRY: IndexGeometry = { maxHashSlotNum: 5_000_000, maxIndexNum: 20_000_000 };

/** As `IndexHeader` writes it. Times and physical offsets are those of the first and the last entry's record. */
export interface IndexHeaderFields {
  beginTimestamp: number;
  endTimestamp: number;
  beginPhyOffset: number;
  endPhyOffset: number;
  /** The slots in use; through 4.7.0, the entries. The broker never reads it. */
  hashSlotCount: number;
  /** The number that the next entry gets. */
  indexCount: number;
}

/** As `IndexFile.putKey` writes it. */
export interface IndexEntryFields {
  keyHash: number;
  physicalOffset: number;
  /** Whole seconds since `beginTimestamp`. */
  timeDiff: number;
  /** The entry before it in its slot's chain; 0 for none. */
  previous: number;
}

export function slotPosition(slot: number): number {
  return INDEX_HEADER_SIZE + slot * INDEX_SLOT_SIZE;
}

export function entryPosition(maxHashSlotNum: number, entry: number): number {
  return slotPosition(maxHashSlotNum) + entry * INDEX_ENTRY_SIZE;
}

export function indexFileSize({ maxHashSlotNum, maxIndexNum }: IndexGeometry): number {
  return entryPosition(maxHashSlotNum, maxIndexNum);
}

export function readIndexHeaderFields(bytes: Uint8Array): IndexHeaderFields {
  requireBytes(bytes, 0, INDEX_HEADER_SIZE, 'An index header');
  const view = viewOf(bytes);
  return {
    beginTimestamp: getInt64(view, 0),
    endTimestamp: getInt64(view, 8),
    beginPhyOffset: getInt64(view, 16),
    endPhyOffset: getInt64(view, 24),
    hashSlotCount: view.getInt32(32),
    // A file that has had no entry yet holds 0.
    indexCount: view.getInt32(36) || 1,
  };
}

export function encodeIndexHeader(header: IndexHeaderFields): Uint8Array {
  const view = new DataView(new ArrayBuffer(INDEX_HEADER_SIZE));
  setInt64(view, 0, header.beginTimestamp);
  setInt64(view, 8, header.endTimestamp);
  setInt64(view, 16, header.beginPhyOffset);
  setInt64(view, 24, header.endPhyOffset);
  view.setInt32(32, header.hashSlotCount);
  view.setInt32(36, header.indexCount);
  return new Uint8Array(view.buffer);
}

export function readIndexEntry(view: DataView, at: number): IndexEntryFields {
  return {
    keyHash: view.getInt32(at),
    physicalOffset: getInt64(view, at + 4),
    timeDiff: view.getInt32(at + 12),
    previous: view.getInt32(at + 16),
  };
}

export function writeIndexEntry(view: DataView, at: number, entry: IndexEntryFields): void {
  view.setInt32(at, entry.keyHash);
  setInt64(view, at + 4, entry.physicalOffset);
  view.setInt32(at + 12, entry.timeDiff);
  view.setInt32(at + 16, entry.previous);
}

/** A name is `yyyyMMddHHmmssSSS` on the broker's wall clock. These two read and write that clock as if it were UTC. */
export function encodeIndexName(wallClock: number): string {
  return new Date(wallClock).toISOString().replace(/\D/g, '');
}

export function decodeIndexName(name: string): number | undefined {
  const wallClock = Date.parse(name.replace(/^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(\d{3})$/, '$1-$2-$3T$4:$5:$6.$7Z'));
  return !Number.isNaN(wallClock) && encodeIndexName(wallClock) === name ? wallClock : undefined;
}
