// A store that stays open while a broker may write to it. Each question is answered from the files as they are then.

import type { CommitLogRecord } from '../formats/commit-log/record.js';
import { MqstoreError } from '../formats/errors.js';
import { QUEUE_UNIT_SIZE } from '../formats/queue-unit.js';
import { probeDispatchedEnd, requireQueues } from './dispatch.js';
import { filesOf, listLog, readLayout, readQueue, type StoreLayout, type StoreOptions } from './layout.js';
import { FileWindow } from './log/file-window.js';
import { blankEndsFile, recordAt, recordFrom, requireRecord } from './log/log-reader.js';
import { SegmentWalker } from './log/segment-walker.js';
import { checkOffset, type OffsetCheck } from './offset-check.js';
import { readerOf } from './queues/batch-reader.js';
import { isFolderName } from './read.js';
import { segmentAt } from './segment-set.js';

/** Where a log ends, and its last record, by which a cut shows. */
interface LogEnd {
  end: number;
  last: number;
  storeTimestamp: number;
}

export class OpenStore {
  readonly root: string;
  isClosed = false;
  private layout: StoreLayout;
  /** Where the log ended when the layout was read in full, if that has been asked. */
  private readAt: number | undefined;
  private logEnd: LogEnd | undefined;

  constructor(
    path: string,
    readonly options: StoreOptions,
  ) {
    this.layout = readLayout(path, options);
    this.root = this.layout.root;
  }

  requireOpen(): void {
    if (this.isClosed) throw this.closedError();
  }

  closedError(): MqstoreError {
    return new MqstoreError('store-closed', `The store ${this.root} has been closed.`);
  }

  readAnew(): StoreLayout {
    this.requireOpen();
    return (this.layout = readLayout(this.root, this.options, this.layout.conf));
  }

  readRecord(physicalOffset: bigint): CommitLogRecord {
    this.requireOpen();
    const record = recordAt(this.layout, physicalOffset);
    if (record) return record;
    const { status, min, max } = this.checkPhysicalOffset(physicalOffset);
    if (status === 'in-range') return requireRecord(this.layout, Number(physicalOffset));
    throw new MqstoreError(
      'offset-out-of-range',
      `Physical offset ${physicalOffset} is ${status}: the log holds ${min} to ${max}.`,
    );
  }

  checkPhysicalOffset(physicalOffset: bigint): OffsetCheck {
    const { log, logFileSize } = this.relistLog();
    const min = log.segments[0]?.start ?? 0;
    const filesEnd = log.segments.length > 0 ? log.segments.at(-1)!.start + logFileSize : 0;
    const hasFile = (offset: number) => segmentAt(log, offset, logFileSize) !== undefined;
    return checkOffset(physicalOffset, { min, max: this.findLogEnd() ?? min, filesEnd, hasFile });
  }

  checkQueueOffset(topic: string, queueId: number, queueOffset: bigint): OffsetCheck {
    const { files, reader, min, max } = this.openQueue(topic, queueId);
    const hasFile = (queueOffset: number) =>
      files?.batchFileSize
        ? reader.skipGap(queueOffset) === queueOffset
        : files !== undefined &&
          (files.stored ?? segmentAt(files, queueOffset * QUEUE_UNIT_SIZE, this.layout.queueFileSize)) !== undefined;
    return checkOffset(queueOffset, { min, max, filesEnd: reader.offsetLimit, hasFile });
  }

  /** A queue with no folder is an empty one, as it is to the broker. */
  openQueue(topic: string, queueId: number) {
    let files = filesOf(this.relistLog(), topic, queueId);
    // A plain queue's folder is listed by itself. Any other queue takes a whole new layout, if the log has moved.
    if (files?.segments.length && !files.stored && !files.batchFileSize && isFolderName(topic))
      files = readQueue(this.root, topic, queueId);
    else if (this.layout.aborted || this.readAt !== this.findLogEnd()) {
      this.readAt = this.findLogEnd();
      files = filesOf(this.readAnew(), topic, queueId);
    }
    const { layout } = this;
    const reader = readerOf(files, layout.queueFileSize);
    const max = reader.findEnd();
    const min = reader.findStart(layout.log.segments[0]?.start ?? 0, max);
    requireQueues(layout);
    return { layout, files, reader, min, max };
  }

  private relistLog(): StoreLayout {
    this.requireOpen();
    if (this.layout.log.segments.every(({ size }) => size === 0)) return this.readAnew();
    return (this.layout = { ...this.layout, log: listLog(this.layout) });
  }

  /** It goes on from the end that it found before, if that still stands. */
  private findLogEnd(): number | undefined {
    const { layout } = this;
    const { logFileSize: fileSize, log } = layout;
    const known =
      this.logEnd && recordAt(layout, this.logEnd.last)?.storeTimestamp === this.logEnd.storeTimestamp
        ? this.logEnd
        : undefined;
    if (known && !recordFrom(layout, known.end) && !blankEndsFile(layout, known.end)) return known.end;
    const options = { fileSize, dispatchedEnd: known?.end ?? probeDispatchedEnd(layout), onDamage: () => undefined };
    const window = new FileWindow();
    this.logEnd = undefined;
    try {
      for (const segment of log.segments.toReversed()) {
        if (!window.tryOpen(segment)) continue;
        const walker = new SegmentWalker(window, segment, options);
        if (known && segmentAt(log, known.last, fileSize) === segment)
          walker.position = known.last - walker.headerSize - segment.start;
        let [end, last, storeTimestamp] = [0, -1, 0];
        while (walker.next(Infinity))
          [end, last, storeTimestamp] = [
            segment.start + walker.position,
            walker.record.physicalOffset,
            walker.lastTimestamp,
          ];
        if (last < 0) continue;
        this.logEnd = { end: walker.ending?.kind === 'blank' ? segment.start + fileSize : end, last, storeTimestamp };
        break;
      }
    } finally {
      window.close();
    }
    return this.logEnd?.end;
  }
}
