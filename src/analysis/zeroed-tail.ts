import { decodeRecord, type CommitLogRecord } from '../formats/commit-log/record.js';
import type { StoreLayout } from '../store/layout.js';
import { readSegment } from '../store/patches.js';
import { isAllZeros } from '../store/read.js';
import { segmentAt } from '../store/segment-set.js';
import { walkLog } from '../store/walk-log.js';

/** A record without properties ends in two zero bytes, and a property's value might end in one or two more. */
const ZEROS = 4;

/** A longer record than this is not looked for. It is twice the default `maxMessageSize`. */
const REACH = 8 << 20;

/**
 * The record that ends at a physical offset, if it ends in zeros. The body's CRC does not cover topic and properties,
 * so the broker takes a record whose last page was never written for a sound one. `from` is where it starts, if known.
 */
export function recordEndingInZeros(layout: StoreLayout, end: number, from = end - REACH): CommitLogRecord | undefined {
  const segment = end % layout.logFileSize > ZEROS ? segmentAt(layout.log, end, layout.logFileSize) : undefined;
  if (!segment || !isAllZeros(readSegment(segment, end - ZEROS - segment.start, ZEROS))) return undefined;
  for (const { record, bytes } of walkLog(layout, Math.max(from, segment.start), end)) {
    if (record.physicalOffset + record.totalSize === end) return decodeRecord(bytes, record.start);
  }
  return undefined;
}
