import type { Patch } from '../segment-set.js';
import type { KeptThreads, Scanners } from './scanners.js';
import type { RangeSummary, ScanRange } from './summary.js';

/** Summaries are small, except where most records are delayed ones. Past this, a range is read again when needed. */
const MAX_BYTES = 256 << 20;
const BYTES_PER_QUEUE = 24;

/** Keeps one scan's summaries, so that a look at the same log with patches on it reads only the patched ranges. */
export class SummaryCache {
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
    if (committedEnd === this.committedEnd) return;
    this.entries.clear();
    [this.committedEnd, this.bytes] = [committedEnd, 0];
  }

  get isEmpty(): boolean {
    return this.entries.size === 0;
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
    if (this.bytes <= MAX_BYTES) this.entries.set(keyOf(range), { summary, patches: patchesUnder(range, summary) });
  }
}

/** Past damage, and past the last record, the walk has looked further ahead than it went. */
function patchesUnder({ segment, from, until }: ScanRange, { ending, damages, next }: RangeSummary): Patch[] {
  const reach = ending || damages.length > 0 ? Infinity : Math.max(until, next);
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
