import type { CommitLogRecord } from '../formats/commit-log/record.js';
import type { StoreLayout } from '../store/layout.js';
import { recordAt } from '../store/log-reader.js';
import { readSegment } from '../store/patches.js';
import { isAllZeros } from '../store/read.js';
import { segmentAt } from '../store/segment-set.js';

/** A record without properties ends in two zero bytes, and a property's value might end in one or two more. */
const ZEROS = 4;

/**
 * The log's last record, if it ends in zeros. The body's CRC does not cover topic and properties, so the broker takes
 * a record whose last page was never written for a sound one.
 */
export function endingInZeros(
  layout: StoreLayout,
  lastRecord: number | undefined,
  logEnd: number,
): CommitLogRecord | undefined {
  const segment = segmentAt(layout.log, logEnd - 1, layout.logFileSize);
  if (lastRecord === undefined || !segment) return undefined;
  if (!isAllZeros(readSegment(segment, Math.max(0, logEnd - ZEROS - segment.start), ZEROS))) return undefined;
  const record = recordAt(layout, lastRecord);
  return record instanceof Error || lastRecord + record.totalSize !== logEnd ? undefined : record;
}
