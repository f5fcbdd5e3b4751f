import type { Scanners } from './scanners.js';
import type { LogRange, RangeSummary } from './summary.js';

/** Summaries are small, except where most records are delayed ones. Past this, a range is read again when needed. */
const MAX_BYTES = 256 << 20;
const BYTES_PER_QUEUE = 64;

/** Keeps one scan's summaries, so that a look at the same log with patches on it reads only the patched files. */
export class SummaryCache {
  private readonly summaries = new Map<string, RangeSummary>();
  private bytes = 0;

  around(scanners: Scanners): Scanners {
    return {
      lookahead: scanners.lookahead,
      get bytesRead() {
        return scanners.bytesRead;
      },
      close: () => scanners.close(),
      scan: async (range, urgent) => {
        const known = this.summaries.get(keyOf(range));
        const summary = known ?? (await scanners.scan(range, urgent));
        if (summary && !known) this.keep(range, summary);
        return summary;
      },
    };
  }

  private keep(range: LogRange, summary: RangeSummary): void {
    this.bytes += summary.runs.byteLength + summary.delayEvents.byteLength + summary.topics.length * BYTES_PER_QUEUE;
    if (this.bytes <= MAX_BYTES) this.summaries.set(keyOf(range), summary);
  }
}

/** A plan only ever adds patches, so their number tells the states of a file apart. */
function keyOf({ segment, from, lastTimestamp }: LogRange): string {
  return [segment.start, segment.patches?.length, from, lastTimestamp].join();
}
