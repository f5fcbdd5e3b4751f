import { setImmediate } from 'node:timers/promises';
import { ifPresent } from '../errors.js';
import type { Segment } from '../segment-set.js';
import { LogOutline } from './log-outline.js';
import { RangeScanner } from './range-scanner.js';
import type { LogRange, RangeSummary, ScanSetup } from './summary.js';

export interface Progress {
  /** Bytes of the log. The total is an estimate. */
  bytesDone: number;
  bytesTotal: number;
}

/** Options of everything that reads the whole log. */
export interface ScanOptions {
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

const RANGE_SIZE = 64 << 20;

/** The one pass over the log. `onRange` gets every record's summary once, in log order. */
export async function scanLog(
  segments: readonly Segment[],
  setup: ScanSetup,
  options: ScanOptions,
  onRange: (summary: RangeSummary) => void,
): Promise<LogOutline> {
  const outline = new LogOutline(segments[0]?.start ?? 0, setup.logFileSize);
  const scanner = new RangeScanner(setup);
  const bytesTotal = segments.reduce((sum, segment) => sum + writtenSize(segment, setup), 0);
  let bytesDone = 0;
  for (const segment of segments) {
    let range: LogRange = { segment, from: 0, until: RANGE_SIZE };
    for (;;) {
      await setImmediate();
      options.signal?.throwIfAborted();
      const summary = ifPresent(() => scanner.scan(range));
      // On a live store, retention can remove a file before we get to it.
      if (!summary) break;
      outline.add(segment, summary);
      onRange(summary);
      if (summary.ending) break;
      range = { segment, from: summary.next, until: summary.next + RANGE_SIZE, lastTimestamp: summary.lastTimestamp };
      options.onProgress?.({ bytesDone: bytesDone + Math.min(summary.next, writtenSize(segment, setup)), bytesTotal });
    }
    bytesDone += writtenSize(segment, setup);
    options.onProgress?.({ bytesDone, bytesTotal });
  }
  return outline;
}

function writtenSize({ start, size, allocated }: Segment, { dispatchedEnd }: ScanSetup): number {
  return Math.min(size, Math.max(allocated, dispatchedEnd - start));
}
