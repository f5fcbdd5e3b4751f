import { LOST_MARK } from '../../formats/commit-log/layout.js';
import { bisect } from '../../store/bisect.js';
import { DELAY_COPY, DELAY_LIKE_A_COPY, DELAY_LOST, DELAY_RESENT, EVENT } from '../../store/scan/cells.js';
import type { RangeSummary } from '../../store/scan/summary.js';
import { LoneCopies } from './lone-copies.js';
import { KeyIndex } from './copy-index.js';
import { ParkedTable } from './parked-table.js';

/** Parked records in consecutive queue offsets. A healthy level is one run. */
export interface OffsetRun {
  firstId: number;
  firstQueueOffset: number;
  count: number;
  /** The highest queue offset in it whose copy was found, or -1. */
  lastDelivered: number;
  /** Its first record has no unit that vouches for its queue offset. */
  unvouched: boolean;
}

/** A broker that keeps up looks at a level every 100 ms. A copy later than this says nothing about the delay. */
const ON_TIME_MS = 250;
const MAX_DISTINCT_WAITS = 64;

/** Matches one level's parked records with their copies, in log order. */
export class LevelTracker {
  readonly table: ParkedTable;
  readonly runs: OffsetRun[] = [];
  /** The runs of ids that placeholders hold: the log has lost those messages, so there is nothing to deliver. */
  readonly placeholders: { firstId: number; count: number }[] = [];
  /** Skipped records that were parked again. The new record answers for each. */
  replaced = 0;
  /** Every copy of this level, also a second one, and one whose parked record has expired. */
  copies = 0;
  lastCopyAt = -Infinity;
  /** The delay that the level's newest sound unit gives. */
  unitDelay: number | undefined;
  /** How often a copy came how many whole seconds after its parked record, and the shortest time that one took. */
  readonly waits = new Map<number, number>();
  shortestWait = Infinity;
  /** How many different messages were last matched one after the other. */
  streak = 0;
  private readonly index: KeyIndex;
  private expectedId = 0;
  private lastKey = 0;

  constructor(forRebuild = false) {
    this.table = new ParkedTable(forRebuild);
    this.index = new KeyIndex(this.table);
  }

  park(events: Float64Array, row: number, target: number): void {
    const queueOffset = events[row + EVENT.queueOffset]!;
    const last = this.runs[this.runs.length - 1];
    if (last !== undefined && last.firstQueueOffset + last.count === queueOffset) {
      last.count++;
    } else {
      const unvouched = events[row + EVENT.unitDelay] === DELAY_LOST;
      this.runs.push({
        firstId: this.table.length,
        firstQueueOffset: queueOffset,
        count: 1,
        lastDelivered: -1,
        unvouched,
      });
      if (queueOffset === 0) this.expectedId = this.table.length;
    }
    this.table.add(events, row, target);
    // A message that was parked again is due when its original was, which says nothing about the level's delay.
    if (events[row + EVENT.origin]! >= 0) this.replaced += Number(this.closeOrigin(events, row));
    else if (events[row + EVENT.unitDelay]! >= 0) this.unitDelay = events[row + EVENT.unitDelay];
  }

  /**
   * Finishes the skipped record that this one stands in for. Retries and copies inherit the mark, but a retry has another
   * key, and by the time of a copy the record that the mark names is finished.
   */
  closeOrigin(events: Float64Array, row: number): boolean {
    const id = this.table.findOpenAt(events[row + EVENT.origin]!);
    const isOrigin = id >= 0 && this.table.isOpenWithKey(id, events[row + EVENT.keyHigh]!, events[row + EVENT.keyLow]!);
    if (isOrigin) this.close(id);
    return isOrigin;
  }

  /** Finishes a skipped record that a producer has sent again. That says nothing about the cursor. */
  closeResent(physicalOffset: number, storeTimestamp: number): void {
    const id = this.table.findOpenAt(physicalOffset);
    if (id >= 0 && this.table.timeOf(id) === storeTimestamp) this.table.markDelivered(id);
  }

  /** Finishes the record that was parked last, without counting that as a delivery. */
  markPlaceholder(): void {
    const id = this.table.length - 1;
    const last = this.placeholders.at(-1);
    if (last && last.firstId + last.count === id) last.count++;
    else this.placeholders.push({ firstId: id, count: 1 });
    this.table.markDelivered(id);
  }

  /** Returns whether the copy belongs to an open record of this level. */
  deliver(events: Float64Array, row: number): boolean {
    const keyHigh = events[row + EVENT.keyHigh]!;
    const keyLow = events[row + EVENT.keyLow]!;
    let id = this.expectedId;
    if (!this.table.isOpenWithKey(id, keyHigh, keyLow)) id = this.index.find(keyHigh, keyLow, id);
    if (id < 0) return false;
    this.streak = id === this.expectedId ? this.streak + Number(keyLow !== this.lastKey) : 1;
    this.lastKey = keyLow;
    this.expectedId = id + 1;
    const wait = events[row + EVENT.storeTimestamp]! - this.close(id);
    if (events[row + EVENT.origin]! < 0) this.noteWait(wait);
    return true;
  }

  /** Returns the record's store time. */
  private close(id: number): number {
    const { runs } = this;
    const last = runs.length - 1;
    const index = runs[last]!.firstId <= id ? last : bisect(0, last + 1, (i) => runs[i]!.firstId > id) - 1;
    const run = runs[index]!;
    const queueOffset = run.firstQueueOffset + id - run.firstId;
    // No cursor delivered a record whose queue offset had been handed out again, so that says nothing about those before it.
    if (index === last || queueOffset < runs[index + 1]!.firstQueueOffset)
      run.lastDelivered = Math.max(run.lastDelivered, queueOffset);
    return this.table.markDelivered(id);
  }

  private noteWait(wait: number): void {
    this.shortestWait = Math.min(this.shortestWait, wait);
    if (wait < 1000 || wait % 1000 >= ON_TIME_MS) return;
    const seconds = Math.floor(wait / 1000);
    const count = this.waits.get(seconds) ?? 0;
    if (count > 0 || this.waits.size < MAX_DISTINCT_WAITS) this.waits.set(seconds, count + 1);
  }
}

/** A queue id past this is a damaged one, not a delay level. */
export const MAX_LEVEL = 4096;

export class DelayTracker {
  readonly levels = new Map<number, LevelTracker>();
  /** The topics that parked records are bound for, by number. */
  readonly targets: string[] = [];
  private readonly targetNumbers = new Map<string, number>();
  private lostTarget: number | undefined;
  private last = { topics: [] as readonly string[], targets: new Int32Array(0) };

  constructor(
    private readonly forRebuild: boolean,
    private readonly lone = new LoneCopies(),
  ) {}

  addRange({ delayEvents: events, topics }: RangeSummary): void {
    // Most ranges name only the known queues, and share one list of them.
    if (topics !== this.last.topics) this.last = { topics, targets: new Int32Array(topics.length).fill(-1) };
    const { targets } = this.last;
    for (let row = 0; row < events.length; row += EVENT.width) {
      const level = events[row + EVENT.level]!;
      if (events[row + EVENT.kind] === DELAY_LIKE_A_COPY) this.noteLone(events, row);
      else if (events[row + EVENT.kind] === DELAY_RESENT) {
        for (const tracker of this.levels.values())
          tracker.closeResent(events[row + EVENT.origin]!, events[row + EVENT.storeTimestamp]!);
      } else if (events[row + EVENT.kind] === DELAY_COPY) {
        if (events[row + EVENT.origin]! >= 0 && this.closeOrigin(events, row)) continue;
        const tracker = level === 0 ? this.deliverAnywhere(events, row) : this.level(level);
        if (!tracker || (level > 0 && !tracker.deliver(events, row))) this.noteLone(events, row);
        if (!tracker) continue;
        tracker.copies++;
        tracker.lastCopyAt = events[row + EVENT.storeTimestamp]!;
      } else {
        const queue = events[row + EVENT.target]!;
        if (queue >= 0 && targets[queue]! < 0) targets[queue] = this.numberOf(topics[queue]!);
        const target = queue < 0 ? -1 : targets[queue]!;
        const tracker = this.level(level);
        tracker?.park(events, row, target);
        if (target === this.lostTarget) tracker?.markPlaceholder();
      }
    }
  }

  private noteLone(events: Float64Array, row: number): void {
    this.lone.add(events[row + EVENT.keyHigh]!, events[row + EVENT.keyLow]!, events[row + EVENT.physicalOffset]!);
  }

  private closeOrigin(events: Float64Array, row: number): boolean {
    for (const tracker of this.levels.values()) {
      if (!tracker.closeOrigin(events, row)) continue;
      tracker.copies++;
      return true;
    }
    return false;
  }

  private deliverAnywhere(events: Float64Array, row: number): LevelTracker | undefined {
    for (const tracker of this.levels.values()) if (tracker.deliver(events, row)) return tracker;
    return undefined;
  }

  private level(level: number): LevelTracker | undefined {
    let tracker = this.levels.get(level);
    if (!tracker && level >= 1 && level <= MAX_LEVEL)
      this.levels.set(level, (tracker = new LevelTracker(this.forRebuild)));
    return tracker;
  }

  private numberOf(topic: string): number {
    let number = this.targetNumbers.get(topic);
    if (number === undefined) this.targetNumbers.set(topic, (number = this.targets.push(topic) - 1));
    if (topic === LOST_MARK) this.lostTarget = number;
    return number;
  }
}
