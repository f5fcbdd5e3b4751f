// Finds the records that may pass the filters, reading as little of the log as it soundly can.

import type { CommitLogRecord } from '../../formats/commit-log/record.js';
import { hashTags } from '../../formats/tags-code.js';
import type { StoreLayout } from '../../store/layout.js';
import { recordAt } from '../../store/log/log-reader.js';
import { PartReader, type OnDamage, type Place, type FilePart } from '../../store/log/part-reader.js';
import { seekTimes } from '../../store/log/seek-time.js';
import { QueueTiling } from '../../store/queues/queue-tiling.js';
import { hasPlainQueues } from '../../store/queues/storage.js';
import { createPacer } from '../../store/scan/pacer.js';
import { scanRecords, type RecordScanOptions } from '../../store/scan/scan-records.js';
import { KeptThreads } from '../../store/scan/scanners.js';
import { NO_FILE, type Segment } from '../../store/segment-set.js';
import type { RecordEntry } from './entries.js';
import type { Selection } from './selection.js';

/** Records in log order. Each must be used up before the next is asked for. */
type Candidates = AsyncGenerator<Iterable<CommitLogRecord>>;

/** Decoding this much takes about as long as setting up the kernel. */
const SHORT_PART = 1 << 20;
/** Opening a queue costs about as much as scanning this much of the log. */
const BYTES_PER_QUEUE = 4096;
/** Units are read for a window of the log at a time. The first is small, so that a small `limit` is soon met. */
const [FIRST_WINDOW, LARGEST_WINDOW] = [4 << 20, 128 << 20];
/** With more records than one in this many bytes to look into, the kernel finds a tag or a key sooner. */
const SPARSE = 16_384;
const PROGRESS_STEP = 4 << 20;

export class LogRoute {
  private readonly pace: (bytes: number) => void;
  private readonly reader: PartReader;
  private readonly from: number;
  private readonly until: number;
  private readonly segments: Segment[];
  private readonly threads = new KeptThreads();
  private window = FIRST_WINDOW;
  private reached = 0;

  constructor(
    private readonly layout: StoreLayout,
    private readonly selection: Selection,
    private readonly onDamage: OnDamage,
    end = Infinity,
  ) {
    const { since, until, fromOffset = 0n, maxRate } = selection.options;
    const span = seekTimes(layout, since?.getTime(), until?.getTime());
    this.from = Math.max(span.from, Number(fromOffset), layout.log.segments[0]?.start ?? 0);
    this.until = Math.min(span.until, end);
    this.pace = createPacer(maxRate);
    this.reader = new PartReader(layout, onDamage, this.pace);
    this.segments = layout.log.segments.filter(
      ({ start }) => start + layout.logFileSize > this.from && start < this.until && start <= this.reader.lastFileStart,
    );
  }

  /** The entries in runs, with undefined for each record that was read and did not pass. */
  async *runs(): AsyncGenerator<Iterable<RecordEntry | undefined>> {
    try {
      for await (const records of this.candidates()) yield this.sift(records);
    } finally {
      await this.threads.close();
    }
  }

  private *sift(records: Iterable<CommitLogRecord>): Generator<RecordEntry | undefined> {
    for (const record of records) {
      const offset = Number(record.physicalOffset);
      if (offset >= this.reached + PROGRESS_STEP) this.reportProgress(offset);
      yield this.selection.passes(record) ? { kind: 'record', record } : undefined;
    }
  }

  private async *candidates(): Candidates {
    const { layout, from, until } = this;
    const tiling = this.openQueues();
    const gaps = this.reader.absentFiles().filter(({ start, end }) => end > from && start < until);
    const reportGaps = (below: number) => {
      while (gaps[0] && gaps[0].start < below) this.onDamage({ ...gaps.shift()!, cause: NO_FILE });
    };
    for (const segment of this.segments) {
      reportGaps(segment.start);
      const start = Math.max(from, segment.start);
      const end = Math.min(until, segment.start + layout.logFileSize);
      const part = { segment, from: start, until: end, isAligned: start === segment.start };
      if (start < end) yield* tiling ? this.followQueues(tiling, part) : this.scan(part);
    }
    reportGaps(Infinity);
    this.reportProgress(Infinity);
  }

  /** Tells how far a physical offset is through the part of the log that is to be read. */
  private reportProgress(offset: number): void {
    const bytesOf = (segment: Segment, limit: number) =>
      Math.max(0, Math.min(limit, this.until, this.writtenEnd(segment)) - Math.max(this.from, segment.start));
    const below = (limit: number) => this.segments.reduce((sum, segment) => sum + bytesOf(segment, limit), 0);
    this.reached = Math.max(this.reached, offset);
    this.selection.options.onProgress?.({ bytesDone: below(this.reached), bytesTotal: below(Infinity) });
  }

  private writtenEnd({ start, size, allocated }: Segment): number {
    return start + Math.min(size, Math.max(allocated, this.reader.dispatchedEnd - start));
  }

  private openQueues(): QueueTiling | undefined {
    const { layout, selection, from, until } = this;
    const queues = [...layout.queues.values()].filter(({ topic }) => hasPlainQueues(layout, topic));
    const isWorthIt = Math.min(until, this.reader.dispatchedEnd) - from > queues.length * BYTES_PER_QUEUE;
    if (!selection.picksQueues || selection.picksLightQueues || !isWorthIt) return undefined;
    const wanted = queues.map((files) => ({ files, wantedFrom: selection.wantedFrom(files.topic, files.queueId) }));
    return new QueueTiling(layout, wanted, from, this.pace);
  }

  /** Where the units cover the log, they name the records. Whatever they leave out is scanned. */
  private async *followQueues(tiling: QueueTiling, part: FilePart): Candidates {
    const { segment } = part;
    let rest = part;
    for (let from = part.from, until; from < part.until && tiling.hasUnitsBelow(part.until); from = until) {
      until = Math.min(part.until, from + this.window);
      this.window = Math.min(LARGEST_WINDOW, this.window * 2);
      const tiled = tiling.take(from, until);
      const last = tiled && recordAt(this.layout, tiled.last);
      const isDense = this.selection.picksProperties && (tiled?.places.length ?? 0) * SPARSE > until - from;
      // The run's inner records are bounded by their neighbours. The last one has only its own size to show.
      const isWhole = last && tiled.last + last.totalSize === tiled.end;
      if (isWhole && !isDense && tiled.start >= rest.from) {
        if (tiled.start > rest.from) yield* this.scan({ ...rest, until: tiled.start });
        yield this.reader.fetch(tiled.places);
        rest = { segment, from: tiled.end, until: part.until, isAligned: true, lastTimestamp: last.storeTimestamp };
        this.reportProgress(until);
      } else yield [];
    }
    if (rest.from < rest.until) yield* this.scan(rest);
  }

  private async *scan(part: FilePart): Candidates {
    const { picksQueues, picksProperties, picksTimes } = this.selection;
    const isShort = Math.min(part.until, this.writtenEnd(part.segment)) - part.from <= SHORT_PART;
    if (isShort || !(picksQueues || picksProperties || picksTimes)) yield this.reader.walk(part);
    else yield* this.scanWithKernel(part);
  }

  private async *scanWithKernel({ segment, from, until }: FilePart): Candidates {
    const { selection } = this;
    const { tag, key, jobs, maxRate, signal } = selection.options;
    const tagsHash = tag === undefined ? undefined : hashTags(tag);
    const onProgress = ({ bytesDone }: { bytesDone: number }) => this.reportProgress(from + bytesDone);
    let ending = { end: until };
    const options: RecordScanOptions = {
      ...{ from, until, watch: { key }, threads: this.threads, jobs, maxRate, signal, onProgress },
      onDamage: (damage) => {
        if (damage.start < segment.start || damage.start >= until) return;
        if (this.reader.wasYetToBeWritten(damage.start)) until = damage.start;
        else this.onDamage(damage);
      },
      onEnd: (outline) => (ending = outline),
    };
    for await (const rows of scanRecords(this.layout, options)) {
      const wantedFrom = rows.topics.map((topic, queue) => {
        const queueId = rows.queueIds[queue]!;
        return selection.mayHold(topic, queueId) ? selection.consumedEnd(topic, queueId) : Infinity;
      });
      const places: Place[] = [];
      for (let i = 0; i < rows.length; i++) {
        const physicalOffset = rows.physicalOffset(i);
        if (physicalOffset < Math.max(from, wantedFrom[rows.queue(i)]!) || physicalOffset >= until) continue;
        if ((tagsHash === undefined || rows.tagsHash(i) === tagsHash) && selection.hasTime(rows.storeTimestamp(i)))
          places.push({ physicalOffset, size: rows.size(i) });
      }
      yield this.reader.fetch(places);
    }
    if (ending.end >= segment.start) this.reader.judgeRest(ending, until);
  }
}
