import path from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { ifPossible } from '../errors.js';
import type { StoreLayout } from '../layout.js';
import { listSegments, type Segment } from '../segment-set.js';
import { MAX_RANGE_SIZE } from './cells.js';
import { sumAllUnits, type ListedQueues, type UnitSums } from './known-queues.js';
import { LogOutline } from './log-outline.js';
import { checkScanOptions, jobsFor, type ScanOptions } from './options.js';
import { createPacer } from './pacer.js';
import { findWorkerFile, InlineScanner, KeptThreads, WorkerPool, type Scanners } from './scanners.js';
import type { SummaryCache } from './summary-cache.js';
import { release, type RangeSummary, type ScanRange, type ScanSetup } from './summary.js';
import { sumQueues, type SumTask } from './unit-sums.js';

/** Below this, the log is read by the time a thread has started. */
const THREADS_FROM = 16 << 20;
const TICK_MS = 100;

type Options = ScanOptions & { cache?: SummaryCache; threads?: KeptThreads; sums?: UnitSums };

/** Fetching the units of one queue for one range costs about as much as reading this much of its file. */
const BYTES_PER_FETCH = 8 << 10;

/**
 * Gives `work` threads that start while it lists the queues, if `commitlog` alone is large enough to need them. Otherwise
 * its first pass starts them.
 */
export async function withThreads<T>(
  store: string,
  options: ScanOptions,
  work: (threads: KeptThreads) => Promise<T>,
): Promise<T> {
  checkScanOptions(options);
  const threads = new KeptThreads();
  const { segments = [] } = ifPossible(() => listSegments([path.join(store, 'commitlog')])) ?? {};
  const file = workerFileFor(sizeOf(segments), options);
  if (file) threads.poolBy(() => new WorkerPool(file, jobsFor(options), options.maxRate));
  return work(threads).finally(() => threads.close());
}

const sizeOf = (files: readonly Segment[]) => files.reduce((sum, { allocated }) => sum + allocated, 0);

/**
 * The one pass over the queues. With what it gives, a scan fetches units only where they differ from the records. It is
 * left out where a scan from `from`, or of the last three files, would fetch them for less.
 */
export async function scanQueues(
  layout: StoreLayout,
  known: ListedQueues,
  options: ScanOptions & { threads: KeptThreads },
  { from, rangeSize = MAX_RANGE_SIZE }: { from: number; rangeSize?: number },
): Promise<UnitSums | undefined> {
  const { segments } = layout.log;
  const read = segments.filter(({ start }, i) => start + layout.logFileSize > from || i >= segments.length - 3);
  const bytes = sizeOf(read);
  if (read.length < segments.length) {
    const ofQueues = [...layout.queues.values()].reduce(
      (sum, { segments: files, stored }) => sum + sizeOf(files) + (stored?.end ?? 0) * 100,
      0,
    );
    if (ofQueues > (bytes / rangeSize) * layout.queues.size * BYTES_PER_FETCH) return undefined;
  }
  const file = workerFileFor(bytes, options);
  const jobs = file ? jobsFor(options) : 1;
  const pace = createPacer(options.maxRate);
  const run = async (task: SumTask) =>
    file
      ? options.threads.poolBy(() => new WorkerPool(file, jobs, options.maxRate)).sum(task)
      : (await setImmediate(), sumQueues(task, pace));
  return withTicks(sumAllUnits(layout, known, { rangeSize, jobs }, run), () => options.signal?.throwIfAborted());
}

/** The one pass over the log. `onRange` gets every range's summary once, in log order, and must copy what it keeps. */
export async function scanLog(
  segments: readonly Segment[],
  setup: ScanSetup,
  options: Options,
  onRange: (summary: RangeSummary) => void,
  rangeSize = MAX_RANGE_SIZE,
): Promise<LogOutline> {
  const outline = new LogOutline(segments[0]?.start ?? 0, setup.logFileSize);
  for await (const { segment, summary } of scanRanges(segments, setup, options, {
    from: 0,
    until: Infinity,
    rangeSize,
  })) {
    outline.add(segment, summary);
    onRange(summary);
    const { runs, delayEvents, timerEvents, queueRecords, queueBytes } = summary;
    if (!options.cache) release(runs, delayEvents, timerEvents, queueRecords, queueBytes);
  }
  return outline;
}

/**
 * The summaries of the ranges that lie between two physical offsets, or partly so.
 *
 * Files are cut into fixed ranges that are read side by side. A range in mid-file has to find its first entry by
 * searching. If that is not where the range before it left off, it is read again from there.
 */
export async function* scanRanges(
  all: readonly Segment[],
  setup: ScanSetup,
  options: Options,
  { from: start, until: end, rangeSize }: { from: number; until: number; rangeSize: number },
): AsyncGenerator<{ segment: Segment; summary: RangeSummary }> {
  const segments = all.filter(
    (segment) => segment.start + Math.max(segment.size, setup.logFileSize) > start && segment.start < end,
  );
  const firstRange = (segment: Segment) => rangeAt(segment, Math.max(0, start - segment.start), rangeSize);
  const toRead = segments.map((segment) => {
    const written = Math.max(segment.allocated, setup.dispatchedEnd - segment.start);
    return Math.max(0, Math.min(segment.size, written, end - segment.start) - firstRange(segment).from);
  });
  const bytesTotal = toRead.reduce((sum, bytes) => sum + bytes, 0);
  const planned = segments.flatMap((segment, i) => {
    const ranges = Array.from({ length: Math.max(1, Math.ceil(toRead[i]! / rangeSize)) }, (_, n) =>
      rangeAt(segment, firstRange(segment).from + n * rangeSize, rangeSize),
    );
    // A file of placeholders is mostly empty, and an earlier scan has seen where they end.
    const last = ranges.findIndex((range) => options.cache?.find(range)?.ending);
    return last < 0 ? ranges : ranges.slice(0, last + 1);
  });
  for (const range of planned) range.sums = options.sums?.of(range);
  const unread = planned.filter((range) => !options.cache?.find(range)).length;
  const readers = createScanners(setup, options, Math.min(bytesTotal, unread * rangeSize), unread);
  const scanners = options.cache?.around(readers) ?? readers;
  const tick = () => {
    options.signal?.throwIfAborted();
    options.onProgress?.({ bytesDone: Math.min(scanners.bytesRead, bytesTotal), bytesTotal });
  };

  const ahead = new RangesAhead(planned, scanners);
  try {
    for (const segment of segments) {
      /** The last range whose walk was on an entry. A scan that begins in mid-file has none until it finds one. */
      let previous: RangeSummary | undefined;
      let from = firstRange(segment).from;
      while (!previous?.ending && segment.start + from < end && (previous || from === 0 || from < segment.size)) {
        const range = rangeAt(segment, from, rangeSize);
        let summary = await withTicks(ahead.take(range), tick);
        if (!summary || (previous && summary.first !== from)) {
          const again = { ...range, from, lastTimestamp: previous?.lastTimestamp, sums: options.sums?.of(range) };
          summary = await withTicks(scanners.scan(again, true), tick);
        }
        if (!summary) break;
        yield { segment, summary };
        tick();
        if (previous || summary.first < range.until) previous = summary;
        from = summary.next;
      }
    }
    options.onProgress?.({ bytesDone: bytesTotal, bytesTotal });
  } finally {
    await scanners.close();
  }
}

function rangeAt(segment: Segment, position: number, rangeSize: number): ScanRange {
  const from = position - (position % rangeSize);
  return { segment, from, until: from + rangeSize };
}

function workerFileFor(bytes: number, { maxRate }: ScanOptions): string | undefined {
  return bytes >= THREADS_FROM || maxRate !== undefined ? findWorkerFile() : undefined;
}

function createScanners(setup: ScanSetup, options: Options, bytes: number, ranges: number): Scanners {
  const file = workerFileFor(bytes, options);
  if (file === undefined) return new InlineScanner(setup, options.maxRate);
  const start = (size: number) => new WorkerPool(file, size, options.maxRate);
  const kept = options.threads ?? options.cache?.threads;
  return kept?.lend(() => start(jobsFor(options)), setup) ?? start(Math.min(jobsFor(options), ranges)).use(setup);
}

/** Keeps the scanners busy with the ranges that come next, and no further, so that their summaries do not pile up. */
class RangesAhead {
  private readonly started = new Map<number, Promise<RangeSummary | undefined>>();
  private next = 0;

  constructor(
    private readonly planned: readonly ScanRange[],
    private readonly scanners: Scanners,
  ) {}

  /** The summary of a planned range. Ranges that the walk has stepped over are dropped. */
  take({ segment, from }: ScanRange): Promise<RangeSummary | undefined> {
    const { planned, started } = this;
    const isPassed = (range: ScanRange) =>
      range.segment.start + range.from < segment.start + from && range.segment.start <= segment.start;
    while (this.next < planned.length && isPassed(planned[this.next]!)) started.delete(this.next++);
    for (let i = this.next; i <= Math.min(this.next + this.scanners.lookahead, planned.length - 1); i++) {
      if (started.has(i)) continue;
      const summary = this.scanners.scan(planned[i]!, false);
      // A failure counts when its range is taken, and not at all if it never is.
      summary.catch(() => undefined);
      started.set(i, summary);
    }
    const range = planned[this.next];
    return range?.segment === segment && range.from === from ? started.get(this.next)! : Promise.resolve(undefined);
  }
}

/** Waits for `work`, calling `tick` meanwhile. What that throws ends the wait. */
function withTicks<T>(work: Promise<T>, tick: () => void): Promise<T> {
  let timer: NodeJS.Timeout;
  return new Promise<T>((resolve, reject) => {
    timer = setInterval(() => void Promise.resolve().then(tick).catch(reject), TICK_MS);
    work.then(resolve, reject);
  }).finally(() => clearInterval(timer));
}
