import { isReviveTopic } from '../../formats/pop.js';
import { queueKey } from '../../store/layout.js';
import {
  DELAY_RESENT,
  EVENT,
  TIMER,
  TIMER_CANCELS,
  TIMER_DELIVERED,
  TIMER_INT,
  TIMER_ROLLED,
  TIMER_SET,
} from '../../store/scan/cells.js';
import type { RangeSummary } from '../../store/scan/summary.js';
import type { LoneCopies } from './lone-copies.js';
import { NARROW, STATE, TimerTable, WIDE } from './timer-table.js';

/** A cancellation may come too late or in the wrong form, so its timer's copy is awaited for this long. */
const GRACE_MS = 3_600_000;

/** How a cancellation names its timer, as bits. */
export const KEY_FORM = { bare: 1, withTopic: 2 } as const;

/** Matches each record of the timer topic with its copy, its rolled successor or its cancellation, and keeps the rest. */
export class TimerTracker {
  readonly table = new TimerTable();
  /** The queues that timers are bound for. */
  readonly targets: { topic: string; queueId: number }[] = [];
  /** The queue offsets of the first record that was read, and behind the last. */
  range: { first: number; end: number } | undefined;
  readonly last = { physicalOffset: -1, size: 0 };
  delivered = 0;
  cancellations = 0;
  /** The last delivery was not the wheel's. */
  isRunByRocksDb = false;
  private readonly targetIds = new Map<string, number>();
  private readonly popTargets = new Set<number>();
  private clock = 0;

  constructor(private readonly lone: LoneCopies) {}

  addRange({ timerEvents: events, delayEvents, topics, queueIds }: RangeSummary): void {
    const { table } = this;
    const targets: number[] = [];
    const integers = new Int32Array(events.buffer, events.byteOffset, events.length * 2);
    for (let at = 0; at < events.length; at += TIMER.width) {
      const kind = integers[2 * at + TIMER_INT.kind]!;
      const keyHigh = integers[2 * at + TIMER_INT.keyHigh]!;
      const keyLow = integers[2 * at + TIMER_INT.keyLow]!;
      this.clock = events[at + TIMER.storeTimestamp]!;
      if (kind !== TIMER_SET && kind !== TIMER_CANCELS) {
        const finished = table.finish(keyHigh, keyLow);
        if (finished < 0) this.lone.add(keyHigh, keyLow, events[at + TIMER.physicalOffset]!);
        if (finished < 0 || kind === TIMER_ROLLED) continue;
        if (!this.isOfPop(finished)) this.delivered++;
        this.isRunByRocksDb = kind !== TIMER_DELIVERED;
        continue;
      }
      if (table.isFull) this.settle(true);
      const row = table.add(keyHigh, keyLow);
      const queue = integers[2 * at + TIMER_INT.target]!;
      const queueOffset = events[at + TIMER.queueOffset]!;
      table.set(row, WIDE.physicalOffset, events[at + TIMER.physicalOffset]!);
      table.set(row, WIDE.queueOffset, queueOffset);
      table.set(row, WIDE.storeTimestamp, this.clock);
      table.set(row, WIDE.dueAt, events[at + TIMER.dueAt]!);
      table.set(row, WIDE.name, events[at + TIMER.name]!);
      table.setNarrow(row, NARROW.size, integers[2 * at + TIMER_INT.size]!);
      table.setNarrow(
        row,
        NARROW.target,
        queue < 0 ? -1 : (targets[queue] ??= this.idOf(topics[queue]!, queueIds[queue]!)),
      );
      table.setNarrow(row, NARROW.state, kind === TIMER_CANCELS ? STATE.cancels : STATE.waits);
      table.setNarrow(row, NARROW.keyForms, 0);
      if (kind === TIMER_CANCELS) this.cancellations++;
      (this.range ??= { first: queueOffset, end: 0 }).end = queueOffset + 1;
      this.last.physicalOffset = events[at + TIMER.physicalOffset]!;
      this.last.size = integers[2 * at + TIMER_INT.size]!;
    }
    for (let at = 0; at < delayEvents.length && table.length > 0; at += EVENT.width) {
      const row = delayEvents[at + EVENT.kind] === DELAY_RESENT ? table.rowAt(delayEvents[at + EVENT.origin]!) : -1;
      if (row < 0 || table.get(row, WIDE.storeTimestamp) !== delayEvents[at + EVENT.storeTimestamp]) continue;
      if (table.stateOf(row) === STATE.waits) this.delivered++;
      table.setNarrow(row, NARROW.state, STATE.finished);
    }
  }

  get hasPop(): boolean {
    return this.popTargets.size > 0;
  }

  /** POP sets a timer for each checkpoint and each ack. Those are no messages. */
  isOfPop(row: number): boolean {
    return this.popTargets.size > 0 && this.popTargets.has(this.table.getNarrow(row, NARROW.target));
  }

  /** Applies the cancellations, and drops what is finished. After the last range, that leaves the table to be read. */
  settle(makeRoom = false): void {
    const { table } = this;
    /** By name, the topics in which it is cancelled. Undefined stands for all. */
    const aims = new Map<number, Set<string | undefined>>();
    for (let row = 0; row < table.length && this.cancellations > 0; row++) {
      if (table.stateOf(row) !== STATE.cancels) continue;
      const name = table.get(row, WIDE.name);
      aims.set(name, (aims.get(name) ?? new Set<string | undefined>()).add(this.targetOf(row)?.topic));
    }
    for (let row = 0; row < table.length && aims.size > 0; row++) {
      const isTimer = table.stateOf(row) === STATE.waits || table.stateOf(row) === STATE.cancelled;
      const topics = isTimer ? aims.get(table.get(row, WIDE.name)) : undefined;
      const topic = topics && this.targetOf(row)?.topic;
      const forms =
        (topics?.has(undefined) ? KEY_FORM.bare : 0) | (topic && topics.has(topic) ? KEY_FORM.withTopic : 0);
      if (forms !== 0) {
        table.setNarrow(row, NARROW.state, STATE.cancelled);
        table.setNarrow(row, NARROW.keyForms, forms);
      }
      if (table.stateOf(row) !== STATE.waits && table.get(row, WIDE.dueAt) + GRACE_MS < this.clock)
        table.setNarrow(row, NARROW.state, STATE.finished);
    }
    table.compact(makeRoom);
  }

  targetOf(row: number): { topic: string; queueId: number } | undefined {
    const id = this.table.getNarrow(row, NARROW.target);
    return id < 0 ? undefined : this.targets[id];
  }

  private idOf(topic: string, queueId: number): number {
    const key = queueKey(topic, queueId);
    if (!this.targetIds.has(key)) this.targetIds.set(key, this.targets.push({ topic, queueId }) - 1);
    if (isReviveTopic(topic)) this.popTargets.add(this.targetIds.get(key)!);
    return this.targetIds.get(key)!;
  }
}
