import type { Segment } from '../segment-set.js';
import { MAX_RANGE_SIZE } from './cells.js';
import { LogOutline } from './log-outline.js';
import { jobsFor, type ScanOptions } from './options.js';
import { findWorkerFile, InlineScanner, WorkerPool, type Scanners } from './scanners.js';
import type { SummaryCache } from './summary-cache.js';
import type { LogRange, RangeSummary, ScanSetup } from './summary.js';

/** Below this, the log is read by the time a thread has started. */
const THREADS_FROM = 16 << 20;
const TICK_MS = 100;

/**
 * The one pass over the log. `onRange` gets every record's summary once, in log order.
 *
 * Files are cut into fixed ranges that are read side by side. A range in mid-file has to find its first entry by
 * searching. If that is not where the range before it left off, it is read again from there.
 */
export async function scanLog(
  segments: readonly Segment[],
  setup: ScanSetup,
  options: ScanOptions & { cache?: SummaryCache },
  onRange: (summary: RangeSummary) => void,
  rangeSize = MAX_RANGE_SIZE,
): Promise<LogOutline> {
  const written = segments.map(({ start, size, allocated }) =>
    Math.min(size, Math.max(allocated, setup.dispatchedEnd - start)),
  );
  const bytesTotal = written.reduce((sum, bytes) => sum + bytes, 0);
  const planned = segments.flatMap((segment, i) =>
    Array.from({ length: Math.max(1, Math.ceil(written[i]! / rangeSize)) }, (_, n) =>
      rangeAt(segment, n * rangeSize, rangeSize),
    ),
  );
  const readers = createScanners(setup, options, bytesTotal, planned.length);
  const scanners = options.cache?.around(readers) ?? readers;
  const tick = () => {
    options.signal?.throwIfAborted();
    options.onProgress?.({ bytesDone: Math.min(scanners.bytesRead, bytesTotal), bytesTotal });
  };

  const outline = new LogOutline(segments[0]?.start ?? 0, setup.logFileSize);
  const ahead = new RangesAhead(planned, scanners);
  try {
    for (const segment of segments) {
      let previous: RangeSummary | undefined;
      do {
        const from = previous?.next ?? 0;
        const range = rangeAt(segment, from, rangeSize);
        let summary = await withTicks(ahead.take(range), tick);
        if (summary?.first !== from) {
          summary = await withTicks(
            scanners.scan({ ...range, from, lastTimestamp: previous?.lastTimestamp }, true),
            tick,
          );
        }
        if (!summary) break;
        outline.add(segment, summary);
        onRange(summary);
        tick();
        previous = summary;
      } while (!previous.ending);
    }
    options.onProgress?.({ bytesDone: bytesTotal, bytesTotal });
    return outline;
  } finally {
    await scanners.close();
  }
}

function rangeAt(segment: Segment, position: number, rangeSize: number): LogRange {
  const from = position - (position % rangeSize);
  return { segment, from, until: from + rangeSize };
}

function createScanners(setup: ScanSetup, options: ScanOptions, bytes: number, ranges: number): Scanners {
  const file = bytes >= THREADS_FROM || options.maxRate !== undefined ? findWorkerFile() : undefined;
  if (file === undefined) return new InlineScanner(setup, options.maxRate);
  return new WorkerPool(file, Math.min(jobsFor(options), ranges), setup, options.maxRate);
}

/** Keeps the scanners busy with the ranges that come next, and no further, so that their summaries do not pile up. */
class RangesAhead {
  private readonly started = new Map<number, Promise<RangeSummary | undefined>>();
  private next = 0;

  constructor(
    private readonly planned: readonly LogRange[],
    private readonly scanners: Scanners,
  ) {}

  /** The summary of a planned range. Ranges that the walk has stepped over are dropped. */
  take({ segment, from }: LogRange): Promise<RangeSummary | undefined> {
    const { planned, started } = this;
    const isPassed = (range: LogRange) =>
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
