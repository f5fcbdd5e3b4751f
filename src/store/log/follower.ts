// Reads a log as a broker writes it. No checksum covers a record's topic and properties, so one that looks sound may still
// be half written. It counts as whole only on evidence that was seen before its bytes were read.

import { setTimeout } from 'node:timers/promises';
import { BLANK_HEADER_SIZE } from '../../formats/commit-log/layout.js';
import { RecordView } from '../../formats/commit-log/record-view.js';
import { decodeRecord, type CommitLogRecord } from '../../formats/commit-log/record.js';
import { MqstoreError } from '../../formats/errors.js';
import { listLog, type StoreLayout } from '../layout.js';
import { statOf } from '../read.js';
import { NO_FILE, segmentAt, type Segment } from '../segment-set.js';
import { FileWindow } from './file-window.js';
import { blankSizeAt, entryStartOf, headerSizeOf } from './framing.js';
import { recordAt, walkLog } from './log-reader.js';
import { PartReader, type OnDamage } from './part-reader.js';
import { RESTART_MS, SegmentWalker } from './segment-walker.js';

const POLL_MS = 50;
/** The last record has no later one to vouch for it. If it has no gaps, it is whole after this long. */
const SETTLE_MS = 500;
/** At a standstill, the queues and the rest of the file are searched for signs of damage: soon, and then ever less often. */
const [FIRST_LOOK_MS, LONGEST_LOOK_MS] = [1000, 60_000];
const BATCH_BYTES = 1 << 20;
/** Reading begins this far before the first wanted record, to learn the store times by which debris is known. */
const RUN_UP = 8 << 20;
const EXPIRED = 'retention has removed its file';

export class LogFollower {
  /** The start of the last file in use. What lies before it no longer changes, and is left to the caller. */
  readonly start: number;
  /** The physical offset of the next entry. */
  private position: number;
  /** The broker has gone on past this offset: a sound record or a file in use begins there. */
  private written = 0;
  private dispatchedEnd = 0;
  private last: CommitLogRecord | undefined;
  /** Since when the record at `position` has looked whole. */
  private soundAt = Infinity;
  private readonly window = new FileWindow(Buffer.allocUnsafeSlow(1 << 16));

  constructor(
    private layout: StoreLayout,
    private readonly from: number,
    private readonly readAnew: () => StoreLayout,
    private readonly onDamage: OnDamage,
  ) {
    const first = layout.log.segments[0]?.start ?? 0;
    if (from > 0 && from < first) onDamage({ start: from, end: first, cause: EXPIRED });
    this.start = this.probe();
    const [near] = from - RUN_UP > this.start ? walkLog(layout, from - RUN_UP, from) : [];
    this.position = near ? entryStartOf(layout, near.record.physicalOffset) : this.start;
  }

  /** It holds no file between two batches. */
  async *batches(signal?: AbortSignal): AsyncGenerator<CommitLogRecord[]> {
    for (let [movedAt, looks] = [performance.now(), 0], wait = FIRST_LOOK_MS; ;) {
      signal?.throwIfAborted();
      const { position, written } = this;
      yield this.read().filter(({ physicalOffset }) => physicalOffset >= this.from);
      if (this.position > position) [movedAt, looks, wait] = [performance.now(), 0, FIRST_LOOK_MS];
      else if (this.written > written) continue;
      else if (position < written) this.stepOver();
      else if (position < this.dispatchedEnd && looks++ === 0) this.lookAhead();
      else if (performance.now() - movedAt > wait) {
        wait += Math.min(wait, LONGEST_LOOK_MS);
        this.lookAround();
      } else await setTimeout(POLL_MS);
    }
  }

  /** Takes the records that are known to be whole, and looks at those after them. */
  private read(): CommitLogRecord[] {
    const { window, last, written: known } = this;
    const segment = this.open();
    if (!segment) return [];
    const [records, view, headerSize] = [[] as CommitLogRecord[], new RecordView(), headerSizeOf(segment)];
    const [limit, fileEnd] = [this.position + BATCH_BYTES, segment.start + this.layout.logFileSize];
    try {
      for (let at = this.position, time = last?.storeTimestamp ?? 0; at <= limit || this.written <= this.position;) {
        const header = window.hold(at - segment.start, BLANK_HEADER_SIZE);
        if (blankSizeAt(segment, window.view, header) === fileEnd - at) {
          this.written = Math.max(this.written, fileEnd);
          if (at === this.position) this.moveTo(fileEnd);
          break;
        }
        if (window.check(view, at - segment.start, headerSize)) break;
        const end = at + headerSize + view.totalSize;
        // A recovery cuts the log without erasing it, and a new record may end just where an old one begins.
        if (view.storeTimestamp < time - RESTART_MS && end > Math.max(known, this.dispatchedEnd)) break;
        this.written = Math.max(this.written, at);
        if (at < known && at === this.position) {
          records.push((this.last = decodeRecord(window.bytes, view.start)));
          this.moveTo(end);
        } else if (at === this.position && this.hasSettled(view, end)) this.written = end;
        [at, time] = [end, view.storeTimestamp];
      }
    } finally {
      window.close();
    }
    // Afterwards, so that no record of a log that was written anew gets through.
    if (records.length > 0) this.requireUnchanged(last);
    return records;
  }

  private moveTo(position: number): void {
    [this.position, this.soundAt] = [position, Infinity];
  }

  /** A property may hold a zero byte of its own. Then only its unit shows that the record is whole. */
  private hasSettled({ start, totalSize, topicStart, topicLength }: RecordView, end: number): boolean {
    const hasZero = (from: number, until: number) => this.window.bytes.subarray(from, until).includes(0);
    const hasGaps =
      hasZero(topicStart, topicStart + topicLength) || hasZero(topicStart + topicLength + 2, start + totalSize);
    this.soundAt = hasGaps && end !== this.dispatchedEnd ? Infinity : Math.min(this.soundAt, performance.now());
    return performance.now() - this.soundAt > SETTLE_MS;
  }

  /** A broker creates a file first, and gives it its size afterwards. */
  private open(): Segment | undefined {
    const find = () => segmentAt(this.layout.log, this.position, this.layout.logFileSize);
    let segment = find();
    if (segment?.size === this.layout.logFileSize && this.window.tryOpen(segment)) return segment;
    const knowsSize = this.layout.log.segments.some(({ size }) => size > 0);
    this.layout = knowsSize ? { ...this.layout, log: listLog(this.layout) } : this.readAnew();
    const first = this.layout.log.segments[0]?.start ?? 0;
    if (this.position < first) this.skipTo(first, knowsSize ? EXPIRED : undefined);
    segment = find();
    return segment && segment.size > 0 && this.window.tryOpen(segment) ? segment : undefined;
  }

  private requireUnchanged(record: CommitLogRecord | undefined): void {
    if (!record) return;
    const { log, logFileSize } = this.layout;
    const now = recordAt(this.layout, record.physicalOffset);
    if (now?.storeTimestamp === record.storeTimestamp && now.bodyCRC === record.bodyCRC) return;
    const home = segmentAt(log, Number(record.physicalOffset), logFileSize);
    const hasExpired =
      !(home && statOf(home.path)) && (listLog(this.layout).segments[0]?.start ?? 0) > record.physicalOffset;
    if (hasExpired) return;
    const message = `The log has been cut at or before physical offset ${record.physicalOffset}, as after a crash or a failover. Follow it again from an earlier offset, or from a time.`;
    throw new MqstoreError('store-changed', message);
  }

  /** Returns where the last file in use starts. */
  private probe(): number {
    const { dispatchedEnd, lastFileStart } = new PartReader(this.layout, this.onDamage, () => undefined);
    [this.dispatchedEnd, this.written] = [dispatchedEnd, Math.max(this.written, lastFileStart)];
    return lastFileStart;
  }

  /** False if nothing sound lies ahead in this file. */
  private lookAhead(): boolean {
    const found = this.search();
    this.written = Math.max(this.written, found?.next ?? 0);
    return found !== undefined;
  }

  private lookAround(): void {
    this.layout = this.readAnew();
    this.requireUnchanged(this.last);
    this.probe();
    if (this.lookAhead() || this.position >= this.from || this.position < this.written) return;
    const message = `Physical offset ${this.from} is past the end of the log, at ${this.position}. The log has been cut, or is another broker's.`;
    throw new MqstoreError('offset-out-of-range', message);
  }

  /** The broker has gone on past `position`, and there is still nothing sound there. */
  private stepOver(): void {
    this.requireUnchanged(this.last);
    const found = this.search();
    const { log, logFileSize } = this.layout;
    const cause = segmentAt(log, this.position, logFileSize) ? 'the records of this file end early' : NO_FILE;
    if (!found) this.skipTo(log.segments.find(({ start }) => start > this.position)?.start ?? this.written, cause);
    else if (found.next > this.position) this.skipTo(found.next, found.cause);
    else this.dispatchedEnd = Math.max(this.dispatchedEnd, found.end);
  }

  /** The first sound entry from `position` on in its file, and what is wrong before it. */
  private search(): { next: number; end: number; cause: string | undefined } | undefined {
    const segment = this.open();
    if (!segment) return undefined;
    try {
      let cause: string | undefined;
      const options = { fileSize: this.layout.logFileSize, dispatchedEnd: this.dispatchedEnd };
      const walker = new SegmentWalker(this.window, segment, {
        ...options,
        onDamage: (damage) => (cause ??= damage.cause),
      });
      walker.position = this.position - segment.start;
      walker.lastTimestamp = this.last?.storeTimestamp ?? -Infinity;
      if (!walker.next(Infinity)) return undefined;
      return { next: walker.record.physicalOffset - walker.headerSize, end: segment.start + walker.position, cause };
    } finally {
      this.window.close();
    }
  }

  private skipTo(end: number, cause: string | undefined): void {
    if (cause !== undefined && end > this.from) this.onDamage({ start: this.position, end, cause });
    this.moveTo(end);
  }
}
