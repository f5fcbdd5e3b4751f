import { getInt64 } from '../../formats/bytes.js';
import { FIELD_AT } from '../../formats/commit-log/layout.js';
import { RecordView } from '../../formats/commit-log/record-view.js';
import { decodeChecked, type CommitLogRecord } from '../../formats/commit-log/record.js';
import type { StoreLayout } from '../layout.js';
import { segmentAt, type Segment } from '../segment-set.js';
import { FileWindow } from './file-window.js';

/** Visits many records by physical offset, much faster than `recordAt` if they come in log order. Close it after use. */
export class RecordCursor {
  /** The record that `moveTo` last found. Its positions count in `bytes`. */
  readonly record = new RecordView();
  private readonly window = new FileWindow(Buffer.allocUnsafeSlow(64 << 10), undefined, 2048);
  private segment: Segment | undefined;

  constructor(private readonly layout: StoreLayout) {}

  get bytes(): Buffer {
    return this.window.bytes;
  }

  get bornTimestamp(): number {
    return getInt64(this.record.view, this.record.start + FIELD_AT.bornTimestamp);
  }

  /** False if no sound record starts there. */
  moveTo(physicalOffset: number): boolean {
    const segment = this.enter(physicalOffset);
    return segment !== undefined && this.window.check(this.record, physicalOffset - segment.start) === undefined;
  }

  decode(): CommitLogRecord {
    return decodeChecked(this.record);
  }

  close(): void {
    this.window.close();
    this.segment = undefined;
  }

  private enter(physicalOffset: number): Segment | undefined {
    const { segment: held, layout } = this;
    if (held && held.start <= physicalOffset && physicalOffset < held.start + layout.logFileSize) return held;
    const segment = segmentAt(layout.log, physicalOffset, layout.logFileSize);
    if (!segment) return undefined;
    return (this.segment = this.window.tryOpen(segment) ? segment : undefined);
  }
}
