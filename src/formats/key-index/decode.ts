// The public decoders of an index file. Checks and rebuilds use the faster readers of layout.ts.

import { Parser } from 'binary-parser';
import { AS_NUMBER, parseAt } from '../bytes.js';
import { INDEX_ENTRY_SIZE, INDEX_HEADER_SIZE } from './layout.js';

/** The first 40 bytes of a file in `index/`. Times and offsets are those of the first and the last entry's record. */
export interface IndexHeader {
  beginTimestamp: number;
  endTimestamp: number;
  beginPhysicalOffset: bigint;
  endPhysicalOffset: bigint;
  /** The hash slots in use; through 4.7.0, the entries. */
  hashSlotCount: number;
  /** The number that the next entry gets. The first is 1. */
  indexCount: number;
}

/** Entry n of a file in `index/` lies at byte `40 + 4 * maxHashSlotNum + 20 * n`. */
export interface IndexEntry {
  /** Of `topic#key`. */
  keyHash: number;
  physicalOffset: bigint;
  /** Whole seconds since the header's `beginTimestamp`. */
  timeDiff: number;
  /** The number of the entry before it in its hash slot; 0 for none. */
  previous: number;
}

const header = new Parser()
  .int64be('beginTimestamp', AS_NUMBER)
  .int64be('endTimestamp', AS_NUMBER)
  .int64be('beginPhysicalOffset')
  .int64be('endPhysicalOffset')
  .int32be('hashSlotCount')
  .int32be('indexCount', { formatter: (count: number) => Math.max(1, count) });

const entry = new Parser().int32be('keyHash').int64be('physicalOffset').int32be('timeDiff').int32be('previous');

/** Reads the header of a key index file. */
export function decodeIndexHeader(bytes: Uint8Array): IndexHeader {
  return parseAt(header, bytes, 0, INDEX_HEADER_SIZE, 'An index header') as IndexHeader;
}

/** Reads one entry of a key index file. */
export function decodeIndexEntry(bytes: Uint8Array, position = 0): IndexEntry {
  return parseAt(entry, bytes, position, INDEX_ENTRY_SIZE, 'An index entry') as IndexEntry;
}
