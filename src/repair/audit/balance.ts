// Delayed messages and timers are settled alike: each record that is parked must have one copy, made or still to come.

import { MAX_RANGE_SIZE } from '../../store/scan/cells.js';
import { scanRanges } from '../../store/scan/scan-log.js';
import type { RangeSummary } from '../../store/scan/summary.js';
import { queuesSetup } from '../../store/scan/unit-source.js';
import type { Account, Scene } from './account.js';
import { ParkedByKey, type Parked } from './parked.js';

interface Entry extends Pick<Parked, 'before' | 'after' | 'isAffected' | 'isBookkeeping'> {
  /** Those without a copy. */
  open: Parked[];
}

function entryOf(parked: Parked): Entry {
  const { before, after, isAffected, isBookkeeping } = parked;
  return { open: [parked], before, after, isAffected, isBookkeeping };
}

/** Messages that are the same in every respect cannot be told apart, so it counts them by key. */
export class Balance {
  /** Nearly every key has one record and no copy. The others have an entry. */
  private readonly lone: ParkedByKey;
  private readonly entries = new Map<number, Entry>();

  constructor(topic: string) {
    this.lone = new ParkedByKey(topic);
  }

  /** One that `replaces` an earlier record is no further message. */
  park(key: number, parked: Parked, replaces = false): void {
    const first = this.lone.take(key);
    const known = first ? entryOf(first) : this.entries.get(key);
    if (!known && !replaces) {
      this.lone.add(key, parked);
      return;
    }
    const entry = known ?? { open: [], before: 0, after: 0, isAffected: false, isBookkeeping: false };
    this.entries.set(key, entry);
    if (!replaces || entry.open.shift()) entry.open.push(parked);
    entry.before += parked.before;
    entry.after += parked.after;
    entry.isAffected ||= parked.isAffected;
  }

  has(key: number, physicalOffset: number): boolean {
    if (physicalOffset < 0) return false;
    const open = this.entries.get(key)?.open ?? [this.lone.get(key)];
    return open.some((each) => each?.physicalOffset === physicalOffset);
  }

  /** Returns the record that this copy is of. */
  deliver(key: number): Parked | undefined {
    const first = this.lone.take(key);
    if (first?.after === 0) return first;
    const entry = first ? entryOf(first) : this.entries.get(key);
    if (!entry) return undefined;
    const queued = entry.open.findIndex(({ isQueued }) => isQueued);
    const [parked] = entry.open.splice(Math.max(0, queued), 1);
    if (entry.open.length === 0 && entry.after === 0) this.entries.delete(key);
    else this.entries.set(key, entry);
    return parked;
  }

  /** `isOwed` says whether a record without a copy was waiting, and not passed by long ago. */
  settle(account: Account, isOwed: (parked: Parked) => boolean): { added: number; kept: number; released: number } {
    const sums = { added: 0, kept: 0, released: 0 };
    const isNamed = (parked: Parked) => Number(account.lists(parked.physicalOffset));
    const settle = ({ open, before, after, isAffected, isBookkeeping }: Entry) => {
      if (!isAffected) return;
      const excess = (times: number) => Math.max(0, times - open.length);
      sums.added += Math.max(0, excess(after) - excess(before));
      if (!isBookkeeping) sums.kept += Math.min(excess(after), excess(before));
      if (!isBookkeeping) sums.released += Math.max(0, Math.min(after, open.length) - before);
      const owed = open.filter(isOwed);
      const lost = owed
        .sort((a, b) => isNamed(b) - isNamed(a) || a.after - b.after)
        .slice(0, Math.max(0, owed.length - after));
      for (const parked of [...lost, ...open.filter((each) => isNamed(each) && each.after === 0)])
        account.lose(parked, parked.queueOffset, parked.physicalOffset, isBookkeeping);
    };
    // One that comes once on each side adds to no sum.
    this.lone.forEach((parked) => {
      if (parked.before !== 1 || parked.after !== 1) settle(entryOf(parked));
    });
    this.entries.forEach(settle);
    return sums;
  }
}

/** As much of a key as a number holds. */
export function keyOf(high: number, low: number): number {
  return (high >>> 11) * 2 ** 32 + ((low ^ (high << 21)) >>> 0);
}

/** The kernel's events for the log as the plan leaves it. Ranges that the plan's own scan has read are not read again. */
export async function* summariesFrom({ before, after, scan }: Scene, from: number): AsyncGenerator<RangeSummary> {
  const { logFileSize, log } = after.layout;
  const setup = { logFileSize, dispatchedEnd: after.dispatchedEnd, queues: queuesSetup(before.layout) };
  const extent = { from, until: Infinity, rangeSize: MAX_RANGE_SIZE };
  for await (const { summary } of scanRanges(log.segments, setup, scan, extent)) yield summary;
}

/** Leaves the summaries of the log's new end in the plan's cache. */
export async function scanAppended(scene: Scene): Promise<void> {
  const summaries = summariesFrom(scene, scene.logEnd);
  while (!(await summaries.next()).done);
}
