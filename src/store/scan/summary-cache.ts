import type { Patch } from '../segment-set.js';
import type { UnitSums } from './known-queues.js';
import type { KeptThreads, Scanners } from './scanners.js';
import { release, type RangeSummary, type ScanRange } from './summary.js';

/** Summaries are small, except where most records are delayed ones. Past this, a range is read again when needed. */
const MAX_BYTES = 256 << 20;
const BYTES_PER_QUEUE = 24;

/** Keeps one scan's summaries, so that a look at the same log with patches on it reads only the patched ranges. */
export class SummaryCache {
  /** Those of the first scan. No plan changes a queue while it is made. */
  sums: UnitSums | undefined;
  private hasRuns = true;
  private readonly entries = new Map<string, { summary: RangeSummary; patches: Patch[] }>();
  private bytes = 0;
  private committedEnd: number | undefined;

  /** The scans of one plan share the threads too. */
  constructor(readonly threads: KeptThreads) {}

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

  /** A summary says which records need units, so it holds only for one end of what is committed. */
  keepFor(committedEnd: number | undefined): void {
    if (committedEnd === this.committedEnd && this.hasRuns) return;
    this.entries.clear();
    [this.committedEnd, this.bytes, this.hasRuns] = [committedEnd, 0, true];
  }

  /** Frees the threads, and all that an audit does not need. A survey after this reads the whole log again. */
  async keepOnlyEvents(): Promise<void> {
    if (this.hasRuns)
      for (const { summary } of this.entries.values()) release(summary.runs, summary.queueRecords, summary.queueBytes);
    this.hasRuns = false;
    await this.threads.close();
  }

  get isEmpty(): boolean {
    return this.entries.size === 0;
  }

  get isFull(): boolean {
    return this.bytes > MAX_BYTES;
  }

  find(range: ScanRange): RangeSummary | undefined {
    const entry = this.entries.get(keyOf(range));
    if (!entry) return undefined;
    const { summary, patches } = entry;
    const now = patchesUnder(range, summary);
    return now.length === patches.length && now.every((patch, i) => isSamePatch(patch, patches[i]!))
      ? summary
      : undefined;
  }

  private keep(range: ScanRange, summary: RangeSummary): void {
    this.bytes +=
      summary.runs.byteLength +
      summary.delayEvents.byteLength +
      summary.timerEvents.byteLength +
      summary.topics.length * BYTES_PER_QUEUE;
    if (!this.isFull) this.entries.set(keyOf(range), { summary, patches: patchesUnder(range, summary) });
  }
}

/** That no record follows can be undone by a patch anywhere further on. */
function patchesUnder(
  { segment, from, until }: ScanRange,
  { ending, damages, next, readUntil }: RangeSummary,
): Patch[] {
  const reach = ending ? Infinity : Math.max(until, next, damages.length > 0 ? readUntil : 0);
  return segment.patches?.filter(({ position, length }) => position < reach && position + length > from) ?? [];
}

function isSamePatch(a: Patch, b: Patch): boolean {
  const sourceOf = ({ source }: Patch): unknown[] => {
    if (!source) return [];
    if (source instanceof Uint8Array) return [source.buffer, source.byteOffset];
    return ['file' in source ? source.file : 'runs' in source ? source.runs : source.bytes, source.position];
  };
  const [ours, theirs] = [sourceOf(a), sourceOf(b)];
  return a.position === b.position && a.length === b.length && ours[0] === theirs[0] && ours[1] === theirs[1];
}

function keyOf({ segment, from, lastTimestamp }: ScanRange): string {
  return [segment.start, segment.size, from, lastTimestamp].join();
}
