// Where the timer wheel had got to, for a store whose `config/timercheck` no longer says.

import path from 'node:path';
import { viewOf } from '../../formats/bytes.js';
import { MAX_HEADER_SIZE } from '../../formats/commit-log/layout.js';
import { decodeRecord } from '../../formats/commit-log/record.js';
import {
  decodeTimerCheckpoint,
  TIMER_CHECKPOINT_SIZE,
  TIMER_TOPIC,
  type TimerCheckpoint,
  type TimerUnit,
} from '../../formats/config/timers.js';
import { RecordView } from '../../formats/commit-log/record-view.js';
import { bisect } from '../../store/bisect.js';
import { queueKey, type StoreLayout } from '../../store/layout.js';
import { recordAt } from '../../store/log-reader.js';
import { readSegment } from '../../store/patches.js';
import { readBytes } from '../../store/read.js';
import type { Segment } from '../../store/segment-set.js';
import { timerUnits } from '../../store/timer-log.js';
import { walkLog } from '../../store/walk-log.js';
import type { Survey } from '../survey.js';

export const TIMER_CHECKPOINT_FILE = 'config/timercheck';

export function readTimerCheckpoint({ root }: StoreLayout): Uint8Array {
  return readBytes(path.join(root, TIMER_CHECKPOINT_FILE), 0, TIMER_CHECKPOINT_SIZE);
}

/** A broker that has loaded its timers never saves a read time of 0. Without timers, it does no harm. */
export function isTimerPositionLost({ layout, role, broker }: Survey): boolean {
  if (!layout.queues.has(queueKey(TIMER_TOPIC, 0)) || role === 'slave' || broker) return false;
  const { readTime, masterQueueOffset } = decodeTimerCheckpoint(readTimerCheckpoint(layout));
  return readTime === 0 && (masterQueueOffset > 0 || timerUnits(layout).next().done !== true);
}

export interface TimerPosition {
  checkpoint: TimerCheckpoint;
  /** Timers that it keeps from being delivered again, and those of a half-delivered slot, which it cannot. */
  delivered: number;
  repeated: number;
}

/** Every precision that a broker allows divides a second. */
const floorToSecond = (time: number) => Math.floor(time / 1000) * 1000;

/** The wheel delivers slot after slot, so the last copy in the log shows how far it got. */
export function deriveTimerPosition({ layout, log }: Survey): TimerPosition {
  const now = log.lastTimestamp ?? 0;
  /** How many copies each slot gives, and the slots of the timers that roll, by when they were written. */
  const slots = new Map<number, number>();
  const rolls = new Map<number, Set<number>>();
  let lastUnit: (TimerUnit & { end: number }) | undefined;
  for (const unit of timerUnits(layout)) {
    lastUnit = unit;
    if (unit.physicalOffset < log.start) continue;
    slots.set(unit.slotTime, (slots.get(unit.slotTime) ?? 0) + (unit.kind === 'cancels' ? -1 : 1));
    if (unit.kind === 'rolls') rolls.set(unit.writtenAt, (rolls.get(unit.writtenAt) ?? new Set()).add(unit.slotTime));
  }
  const times = [...slots.keys()].filter((time) => slots.get(time)! > 0).sort((a, b) => a - b);
  const due = times.filter((time) => time <= now);
  const last = findLastDelivery(layout, log.end, due, slots, rolls);

  const isWhole = last !== undefined && last.copies >= (slots.get(last.slotTime) ?? 0);
  const next = times.find((time) => time > (last?.slotTime ?? -Infinity)) ?? Infinity;
  // A read time in the future would pass over timers that are sent after the start.
  const readTime = last && !isWhole ? last.slotTime : Math.min(next, floorToSecond(last ? last.slotTime + 1000 : now));

  const lastParked = lastUnit && recordAt(layout, lastUnit.physicalOffset);
  const enqueued = lastParked && !(lastParked instanceof Error) ? Number(lastParked.queueOffset) + 1 : 0;
  const queueOffset = Math.max(enqueued, decodeTimerCheckpoint(readTimerCheckpoint(layout)).masterQueueOffset);
  return {
    checkpoint: { readTime, logFlushedTo: lastUnit?.end ?? 0, queueOffset, masterQueueOffset: queueOffset },
    delivered: due.reduce((sum, time) => sum + (time < readTime ? slots.get(time)! : 0), 0),
    repeated: last && !isWhole ? last.copies : 0,
  };
}

/**
 * Reads the log from when the last slot fell due, and goes further back only while it finds no copy. On a broker that
 * kept up, that is part of one file.
 */
function findLastDelivery(
  layout: StoreLayout,
  logEnd: number,
  due: readonly number[],
  slots: ReadonlyMap<number, number>,
  rolls: ReadonlyMap<number, ReadonlySet<number>>,
): { slotTime: number; copies: number } | undefined {
  let last: { slotTime: number; copies: Set<string> } | undefined;
  let until = logEnd;
  for (const slotTime of due.toReversed()) {
    // A slot's copies may begin in a file before the one in which we found its last.
    if (last && last.slotTime > slotTime) break;
    const from = fileStartAt(layout, slotTime);
    for (const copy of wheelCopies(layout, from, until, rolls)) {
      if (!last || copy.slotTime > last.slotTime) last = { slotTime: copy.slotTime, copies: new Set() };
      if (copy.slotTime === last.slotTime) last.copies.add(copy.key);
      if (last.slotTime === due.at(-1) && last.copies.size === slots.get(last.slotTime)) break;
    }
    until = Math.min(until, from);
  }
  return last && { slotTime: last.slotTime, copies: last.copies.size };
}

/** The start of the last log file that was begun before a time. */
function fileStartAt({ log: { segments } }: StoreLayout, time: number): number {
  const isLater = (segment: Segment) => {
    const first = new RecordView();
    const fault = first.readHeader(viewOf(readSegment(segment, 0, MAX_HEADER_SIZE)), 0, segment.size);
    return fault !== undefined || first.storeTimestamp >= time;
  };
  return segments[Math.max(0, bisect(0, segments.length, (i) => isLater(segments[i]!)) - 1)]?.start ?? 0;
}

const DEQUEUED_AT = 'TIMER_DEQUEUE_MS';

function* wheelCopies(
  layout: StoreLayout,
  from: number,
  until: number,
  rolls: ReadonlyMap<number, ReadonlySet<number>>,
): Generator<{ slotTime: number; key: string }> {
  for (const { record, bytes } of from < until ? walkLog(layout, from, until) : []) {
    if (!bytes.subarray(record.topicStart, record.start + record.totalSize).includes(DEQUEUED_AT)) continue;
    const { topic, queueId, properties, storeTimestamp, bornTimestamp } = decodeRecord(bytes, record.start);
    const enqueuedAt = Number(properties.get('TIMER_ENQUEUE_MS'));
    // A timer that was due on arrival never went into the wheel, and has the largest long here.
    if (!(enqueuedAt <= storeTimestamp)) continue;
    const candidates =
      topic === TIMER_TOPIC ? [...(rolls.get(enqueuedAt) ?? [])] : [Number(properties.get('TIMER_OUT_MS'))];
    const slotTime = Math.max(...candidates.filter((time) => time <= storeTimestamp));
    // Retries and dead letters inherit the properties, but are no deliveries.
    const isOwn = topic === TIMER_TOPIC || (properties.get('REAL_TOPIC') ?? topic) === topic;
    const key = `${queueId} ${bornTimestamp} ${properties.get('UNIQ_KEY') ?? record.physicalOffset}`;
    if (slotTime > 0 && isOwn && !properties.has('RETRY_TOPIC')) yield { slotTime, key };
  }
}
