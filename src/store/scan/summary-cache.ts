import type { Scanners } from './scanners.js';
import type { LogRange, RangeSummary } from './summary.js';

/** Summaries are small, except where most records are delayed ones. Past this, a range is read again when needed. */
const MAX_BYTES = 256 << 20;
const BYTES_PER_QUEUE = 64;

/** Keeps one scan's summaries, so that a look at the same log with patches on it reads only the patched ranges. */
export class SummaryCache {
  /** A plan only ever adds patches to a file, so their number tells which are new. */
  private readonly entries = new Map<string, { summary: RangeSummary; patches: number }>();
  private bytes = 0;

  around(scanners: Scanners): Scanners {
    return {
      lookahead: scanners.lookahead,
      get bytesRead() {
        return scanners.bytesRead;
      },
      close: () => scanners.close(),
      scan: async (range, urgent) => {
        const known = this.find(range);
        const summary = known ?? (await scanners.scan(range, urgent));
        if (summary && !known) this.keep(range, summary);
        return summary;
      },
    };
  }

  private find(range: LogRange): RangeSummary | undefined {
    const entry = this.entries.get(keyOf(range));
    if (!entry) return undefined;
    const { summary } = entry;
    // Past damage, and past the last record, the walk has looked further ahead than it went.
    const reach = summary.ending || summary.damages.length > 0 ? Infinity : Math.max(range.until, summary.next);
    const added = range.segment.patches?.slice(entry.patches) ?? [];
    return added.some(({ position, length }) => position < reach && position + length > range.from)
      ? undefined
      : summary;
  }

  private keep(range: LogRange, summary: RangeSummary): void {
    this.bytes +=
      summary.runs.byteLength +
      summary.delayEvents.byteLength +
      summary.timerEvents.byteLength +
      summary.topics.length * BYTES_PER_QUEUE;
    if (this.bytes <= MAX_BYTES)
      this.entries.set(keyOf(range), { summary, patches: range.segment.patches?.length ?? 0 });
  }
}

function keyOf({ segment, from, lastTimestamp }: LogRange): string {
  return [segment.start, segment.size, from, lastTimestamp].join();
}
