import type { IndexImage } from '../../formats/key-index/image.js';
import {
  INDEX_ENTRY_SIZE,
  INDEX_HEADER_SIZE,
  indexFileSize,
  slotPosition,
  type IndexHeaderFields,
} from '../../formats/key-index/layout.js';
import type { IndexFile, IndexFolder } from '../../store/index-files.js';
import type { StoreLayout } from '../../store/layout.js';
import { walkLog } from '../../store/log/log-reader.js';
import { entriesAtOdds } from '../../survey/log/keys.js';
import { number } from '../../text/wording.js';

// Each function here returns the rest of a sentence that begins with the file's name, or undefined for no fault.

/**
 * A file with more entries, or for more of the log, is sampled. Holding entries against their records reads the log a
 * second time, and several times slower than the scan does.
 */
const READ_IN_FULL = { entries: 100_000, logBytes: 64 << 20 };
const SAMPLES = 8;
export const SAMPLED_ENTRIES = 4096;
/** Of the entries in a sample, this many have their links followed out of it, at a random read or two each. */
const PROBES = 4;
/** A table of up to this many slots is read whole. Of a larger one, as the default is, only the slots in use are. */
const SMALL_TABLE = 1 << 16;
/** With a larger table, only the last few entries of a sample are held against their records. */
const HELD_AGAINST_LOG = 32;
const SAMPLE_LOG_BYTES = 1 << 20;

/** The log that entries are held against. */
export interface IndexedLog {
  layout: StoreLayout;
  /** Whether the record at a physical offset can be expected to be there, as it was written. */
  isIntact: (physicalOffset: number) => boolean;
}

/** What shows in a file's size and header. */
export function outwardFault({ size, header }: IndexFile, { geometry, seen }: IndexFolder): string | undefined {
  const expected = geometry && indexFileSize(geometry);
  // A larger file may be from before `maxIndexNum` was lowered.
  if (expected && (size < expected || (size - expected) % INDEX_ENTRY_SIZE !== 0)) {
    return `has ${number(size)} bytes, expected ${number(expected)}`;
  }
  if (!geometry && (size <= INDEX_HEADER_SIZE || seen.maxHashSlotNum)) return `is cut short, at ${number(size)} bytes`;
  const { indexCount, beginPhyOffset, endPhyOffset, beginTimestamp, endTimestamp } = header;
  const fitting = Math.floor((size - slotPosition(geometry?.maxHashSlotNum ?? 1)) / INDEX_ENTRY_SIZE);
  if (indexCount < 1 || indexCount > fitting) {
    return `counts ${number(indexCount - 1)} entries in its header, expected 0 to ${number(Math.max(0, fitting - 1))}`;
  }
  if (indexCount === 1) return undefined;
  if (beginPhyOffset < 0 || beginPhyOffset > endPhyOffset) {
    return `has a header that runs from offset ${beginPhyOffset} to ${endPhyOffset}`;
  }
  return beginTimestamp > 0 && endTimestamp > 0 ? undefined : 'has a header that lacks its times';
}

export function isReadInFull({ indexCount, beginPhyOffset, endPhyOffset }: IndexHeaderFields): boolean {
  return indexCount - 1 <= READ_IN_FULL.entries && endPhyOffset - beginPhyOffset <= READ_IN_FULL.logBytes;
}

/** What shows in the entries of a file that has no outward fault. */
export function inwardFault(log: IndexedLog, image: IndexImage): string | undefined {
  const { indexCount } = image.header;
  if (indexCount === 1) return image.entry(1).keyHash === 0 ? undefined : 'has entries, but its header counts none';
  let fault = endsFault(log, image);
  if (isReadInFull(image.header))
    return fault ?? chainFault(image, 1, indexCount) ?? recordFault(log, image, 1, indexCount, Infinity);
  const length = Math.min(indexCount - 1, SAMPLED_ENTRIES / SAMPLES);
  const held = image.geometry.maxHashSlotNum <= SMALL_TABLE ? length : Math.min(length, HELD_AGAINST_LOG);
  for (let i = 0; i < SAMPLES && !fault; i++) {
    const first = 1 + Math.floor(((indexCount - 1 - length) * i) / (SAMPLES - 1));
    const end = first + length;
    fault = chainFault(image, first, end) ?? recordFault(log, image, end - held, end, SAMPLE_LOG_BYTES);
  }
  return fault;
}

export function storeTimeAt(layout: StoreLayout, physicalOffset: number): number | undefined {
  for (const { record } of walkLog(layout, physicalOffset, physicalOffset + 1)) return record.storeTimestamp;
  return undefined;
}

function endsFault({ layout, isIntact }: IndexedLog, image: IndexImage): string | undefined {
  const { header } = image;
  for (const [which, entry, offset, time] of [
    ['first', image.entry(1), header.beginPhyOffset, header.beginTimestamp],
    ['last', image.entry(header.indexCount - 1), header.endPhyOffset, header.endTimestamp],
  ] as const) {
    if (entry.physicalOffset !== offset) {
      return `has its ${which} entry at offset ${entry.physicalOffset}, but its header says ${offset}`;
    }
    const stored = entry.keyHash >= 0 && isIntact(offset) ? storeTimeAt(layout, offset) : undefined;
    if (stored !== undefined && stored !== time) {
      return `has its ${which} record stored at time ${stored}, but its header says ${time}`;
    }
  }
  return undefined;
}

function chainFault(image: IndexImage, first: number, end: number): string | undefined {
  const { indexCount, beginPhyOffset, endPhyOffset } = image.header;
  const { maxHashSlotNum } = image.geometry;
  const isIn = (slot: number, entry: number) => image.slotOf(image.entry(entry).keyHash) === slot;
  const newest = new Map<number, number>();
  let reached = beginPhyOffset;
  for (let at = first; at < end; at++) {
    const { keyHash, physicalOffset, timeDiff, previous } = image.entry(at);
    if (physicalOffset < reached || physicalOffset > endPhyOffset) return `has entry ${number(at)} out of log order`;
    if (timeDiff < 0) return `has a negative time in entry ${number(at)}`;
    reached = physicalOffset;
    const slot = image.slotOf(keyHash);
    const isLinked = newest.has(slot)
      ? previous === newest.get(slot)
      : previous === 0 || (previous > 0 && previous < first && (at - first >= PROBES || isIn(slot, previous)));
    if (!isLinked) return `has a broken chain at entry ${number(at)}`;
    newest.set(slot, at);
  }
  const isWhole = first === 1 && end === indexCount;
  const slots =
    isWhole && maxHashSlotNum <= SMALL_TABLE
      ? Array(maxHashSlotNum).keys()
      : [...newest.keys()].slice(0, isWhole ? Infinity : PROBES);
  for (const slot of slots) {
    const head = image.head(slot);
    if (head !== (newest.get(slot) ?? 0) && !(head >= end && head < indexCount && isIn(slot, head))) {
      return `has a broken chain at hash slot ${number(slot)}`;
    }
  }
  return undefined;
}

function recordFault({ layout, isIntact }: IndexedLog, image: IndexImage, first: number, end: number, reach: number) {
  const offsetOf = (entry: number) => image.entry(entry).physicalOffset;
  while (first < end && !isIntact(offsetOf(first))) first++;
  while (first < end && offsetOf(end - 1) > offsetOf(first) + reach) end--;
  for (const entry of entriesAtOdds(layout, image, first, end)) {
    const offset = offsetOf(entry);
    if (isIntact(offset)) return `has entry ${number(entry)} for offset ${offset}, where no record has such a key`;
  }
  return undefined;
}
