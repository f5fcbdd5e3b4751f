import { viewOf } from '../../formats/bytes.js';
import { BLANK_HEADER_SIZE } from '../../formats/commit-log/layout.js';
import { RecordView } from '../../formats/commit-log/record-view.js';
import { decodeChecked, type CommitLogRecord } from '../../formats/commit-log/record.js';
import type { FormatErrorCode } from '../../formats/error-codes.js';
import { FormatError } from '../../formats/errors.js';
import type { StoreLayout } from '../layout.js';
import { NO_FILE, readSegment, readSegmentInto, segmentAt } from '../segment-set.js';
import { FileWindow } from './file-window.js';
import { blankSizeAt, recordOffsetOf } from './framing.js';
import { SegmentWalker } from './segment-walker.js';

/** As `recordAt`, for the record whose entry begins there: at the start of a file, or at the end of another record. */
export function recordFrom(layout: StoreLayout, entryStart: number): CommitLogRecord | undefined {
  return recordAt(layout, recordOffsetOf(layout, entryStart));
}

/** The sound record that starts at a physical offset. */
export function recordAt(layout: StoreLayout, offset: number | bigint | undefined): CommitLogRecord | undefined {
  const record = offset === undefined ? undefined : recordOrCause(layout, Number(offset));
  return record && 'cause' in record ? undefined : record;
}

/** The same, or an error that says why there is none. */
export function requireRecord(layout: StoreLayout, physicalOffset: number): CommitLogRecord {
  const record = recordOrCause(layout, physicalOffset);
  if (!('cause' in record)) return record;
  throw new FormatError(
    record.code,
    `No record at physical offset ${physicalOffset}: ${record.cause}.`,
    physicalOffset,
  );
}

/** One read of this holds most records whole. */
const USUAL = new Uint8Array(2048);
const USUAL_VIEW = viewOf(USUAL);

export function recordOrCause(
  layout: StoreLayout,
  physicalOffset: number,
): CommitLogRecord | { code: FormatErrorCode; cause: string } {
  const failure = (code: FormatErrorCode, cause: string) => ({ code, cause });
  const segment = segmentAt(layout.log, physicalOffset, layout.logFileSize);
  if (!segment) return failure('bad-position', NO_FILE);
  const position = physicalOffset - segment.start;
  const room = segment.size - position;
  const checked = new RecordView();
  readSegmentInto(segment, USUAL, position);
  let fault = checked.readHeader(USUAL_VIEW, 0, room);
  if (fault) return failure(fault, checked.describe(fault));
  if (checked.physicalOffset !== physicalOffset) {
    return failure('misplaced', `the record there gives its physical offset as ${checked.physicalOffset}`);
  }
  const { totalSize } = checked;
  fault = checked.read(totalSize <= USUAL.length ? USUAL_VIEW : viewOf(readSegment(segment, position, totalSize)));
  return fault ? failure(fault, checked.describe(fault)) : decodeChecked(checked);
}

/** A copy of the bytes of a record that was read from this log. */
export function bytesOfRecord(layout: StoreLayout, record: CommitLogRecord): Uint8Array {
  return readLog(layout, Number(record.physicalOffset), record.totalSize)!;
}

/** Undefined if no file holds that physical offset. */
export function readLog({ log, logFileSize }: StoreLayout, offset: number, length: number): Uint8Array | undefined {
  const segment = segmentAt(log, offset, logFileSize);
  return segment && readSegment(segment, offset - segment.start, length);
}

/** Whether a blank takes up the rest of its file from this physical offset on. */
export function blankEndsFile({ log, logFileSize }: StoreLayout, offset: number): boolean {
  const segment = segmentAt(log, offset, logFileSize);
  if (!segment) return false;
  const view = viewOf(readSegment(segment, offset - segment.start, BLANK_HEADER_SIZE));
  return blankSizeAt(segment, view, 0) === segment.start + logFileSize - offset;
}

/**
 * The sound records that start between two physical offsets, for the few jobs that need more of a record than the scan
 * keeps. Each is a view that is valid until the next one, and `bytes` is the buffer that its positions count in.
 * Many short walks can share a `lent` window, which stays open.
 */
export function* walkLog(
  { log, logFileSize: fileSize }: StoreLayout,
  from: number,
  until: number,
  lent?: FileWindow,
): Generator<{ record: RecordView; bytes: Buffer }> {
  const window = lent ?? windowForWalks(Math.max(0, until - from) + 4096);
  try {
    for (const segment of log.segments.filter(({ start }) => start + fileSize > from && start < until)) {
      if (!window.isOn(segment)) window.open(segment);
      const walker = new SegmentWalker(window, segment, { fileSize, dispatchedEnd: until, onDamage: () => undefined });
      const limit = Math.min(segment.size, until - segment.start - walker.headerSize);
      const position = from - segment.start - walker.headerSize;
      if (position > 0 && !walker.seek(position, limit)) continue;
      const each = { record: walker.record, bytes: window.bytes };
      while (walker.next(limit)) {
        each.bytes = window.bytes;
        yield each;
      }
    }
  } finally {
    if (!lent) window.close();
  }
}

export function windowForWalks(most = Infinity): FileWindow {
  return new FileWindow(Buffer.allocUnsafeSlow(Math.min(1 << 20, most)), undefined, 12 << 10);
}
