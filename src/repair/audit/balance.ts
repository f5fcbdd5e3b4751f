// Delayed messages and timers are settled alike: each record that is parked must have one copy, made or still to come.

import { MAX_RANGE_SIZE } from '../../store/scan/cells.js';
import { scanRanges } from '../../store/scan/scan-log.js';
import type { RangeSummary } from '../../store/scan/summary.js';
import { queuesSetup } from '../../store/scan/unit-source.js';
import type { Account, Scene } from './account.js';
import type { QueueName } from './sides.js';

export interface Parked extends QueueName {
  queueOffset: number;
  physicalOffset: number;
  /** It has a unit on one side at least. */
  isQueued: boolean;
  /** How often each side would deliver it. */
  before: number;
  after: number;
  /** The plan changes what delivers it. */
  isAffected: boolean;
  /** A record of POP, which is in no count of messages. */
  isBookkeeping?: boolean;
}

interface Entry<T> {
  /** Those without a copy. */
  open: T[];
  before: number;
  after: number;
  isAffected: boolean;
  isBookkeeping?: boolean;
}

function entryOf<T extends Parked>(known: Entry<T> | T): Entry<T> {
  if ('open' in known) return known;
  const { before, after, isAffected, isBookkeeping } = known;
  return { open: [known], before, after, isAffected, isBookkeeping };
}

/** Messages that are the same in every respect cannot be told apart, so it counts them by key. */
export class Balance<T extends Parked> {
  /** Nearly every key has one record, which then stands for its entry in a third of the memory. */
  private readonly entries = new Map<number, Entry<T> | T>();

  /** One that `replaces` an earlier record is no further message. */
  park(key: number, parked: T, replaces = false): void {
    const known = this.entries.get(key);
    if (!known && !replaces) {
      this.entries.set(key, parked);
      return;
    }
    const entry = known ? entryOf(known) : { open: [], before: 0, after: 0, isAffected: false };
    this.entries.set(key, entry);
    if (!replaces || entry.open.shift()) entry.open.push(parked);
    entry.before += parked.before;
    entry.after += parked.after;
    entry.isAffected ||= parked.isAffected;
  }

  has(key: number, physicalOffset: number): boolean {
    const known = physicalOffset >= 0 ? this.entries.get(key) : undefined;
    return known !== undefined && entryOf(known).open.some((each) => each.physicalOffset === physicalOffset);
  }

  /** Returns the record that this copy is of. */
  deliver(key: number): T | undefined {
    const known = this.entries.get(key);
    if (!known) return undefined;
    if (!('open' in known) && known.after === 0) {
      this.entries.delete(key);
      return known;
    }
    const entry = entryOf(known);
    const queued = entry.open.findIndex(({ isQueued }) => isQueued);
    const [parked] = entry.open.splice(Math.max(0, queued), 1);
    if (entry.open.length === 0 && entry.after === 0) this.entries.delete(key);
    else this.entries.set(key, entry);
    return parked;
  }

  /** `isOwed` says whether a record without a copy was waiting, and not passed by long ago. */
  settle(account: Account, isOwed: (parked: T) => boolean): { added: number; kept: number; released: number } {
    const sums = { added: 0, kept: 0, released: 0 };
    for (const known of this.entries.values()) {
      const { open, before, after, isAffected, isBookkeeping } = entryOf(known);
      if (!isAffected) continue;
      const excess = (times: number) => Math.max(0, times - open.length);
      sums.added += Math.max(0, excess(after) - excess(before));
      if (!isBookkeeping) sums.kept += Math.min(excess(after), excess(before));
      if (!isBookkeeping) sums.released += Math.max(0, Math.min(after, open.length) - before);
      const owed = open.filter(isOwed);
      const isNamed = (parked: T) => Number(account.lists(parked.physicalOffset));
      const lost = owed
        .sort((a, b) => isNamed(b) - isNamed(a) || a.after - b.after)
        .slice(0, Math.max(0, owed.length - after));
      for (const parked of [...lost, ...open.filter((each) => isNamed(each) && each.after === 0)])
        account.lose(parked, parked.queueOffset, parked.physicalOffset, isBookkeeping);
    }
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
