// The timers that are still to come: those in the slots that the wheel has not read, and those not yet in the wheel.

import { LOST_MARK } from '../../formats/commit-log/layout.js';
import {
  readTimerCheckpointFields,
  TIMER_CHECKPOINT_SIZE,
  TIMER_TOPIC,
  TIMER_UNIT_SIZE,
} from '../../formats/config/timers.js';
import { isReviveTopic } from '../../formats/pop.js';
import { recordAt } from '../../store/log/log-reader.js';
import { TIMER, TIMER_CANCELS, TIMER_INT, TIMER_ROLLED, TIMER_SET } from '../../store/scan/cells.js';
import { TIMER_CHECKPOINT_FILE, TimerLogReader } from '../../store/timer-files.js';
import type { Scene } from './account.js';
import { Balance, keyOf, summariesFrom } from './balance.js';
import type { Parked } from './parked.js';
import type { Side } from './sides.js';

const QUEUE = { topic: TIMER_TOPIC, queueId: 0 };

export async function auditTimers(scene: Scene): Promise<void> {
  const { before, after, edits, account } = scene;
  const isRewritten = edits.some((edit) => /^(timerlog\/|timerwheel$|config\/timercheck$)/.test(edit.path));
  if (!isRewritten && !scene.queues.some(({ topic }) => topic === TIMER_TOPIC)) return;
  const [old, next] = [wheelOf(before), wheelOf(after)];
  const balance = new Balance(TIMER_TOPIC);
  /** By name: whether each side still acts on the cancellation. */
  const cancelled = new Map<number, { before: boolean; after: boolean }>();
  /** By physical offset: those that are to come afterwards, and that a cancellation could name. */
  const coming = new Map<number, Parked>();
  let lastCopyAt = 0;
  for await (const { timerEvents: events, topics } of summariesFrom(scene, 0)) {
    const integers = new Int32Array(events.buffer, events.byteOffset, events.length * 2);
    for (let at = 0; at < events.length; at += TIMER.width) {
      const kind = integers[2 * at + TIMER_INT.kind]!;
      const key = keyOf(integers[2 * at + TIMER_INT.keyHigh]!, integers[2 * at + TIMER_INT.keyLow]!);
      if (kind !== TIMER_SET && kind !== TIMER_CANCELS) {
        const timer = balance.deliver(key);
        if (timer) coming.delete(timer.physicalOffset);
        if (kind !== TIMER_ROLLED) lastCopyAt = Math.max(lastCopyAt, events[at + TIMER.storeTimestamp]!);
        continue;
      }
      const queueOffset = events[at + TIMER.queueOffset]!;
      const physicalOffset = events[at + TIMER.physicalOffset]!;
      const name = events[at + TIMER.name]!;
      const size = integers[2 * at + TIMER_INT.size]!;
      const times = {
        before: old.times(queueOffset, physicalOffset, size),
        after: next.times(queueOffset, physicalOffset, size),
      };
      if (kind === TIMER_CANCELS) {
        const known = cancelled.get(name);
        cancelled.set(name, { before: times.before > 0 || !!known?.before, after: times.after > 0 || !!known?.after });
      } else if (topics[integers[2 * at + TIMER_INT.target]!] !== LOST_MARK) {
        const timer = {
          topic: TIMER_TOPIC,
          queueId: 0,
          queueOffset,
          physicalOffset,
          name,
          dueAt: events[at + TIMER.dueAt]!,
          before: times.before,
          after: times.after,
          isQueued: true,
          isAffected: true,
          isBookkeeping: isReviveTopic(topics[integers[2 * at + TIMER_INT.target]!]),
        };
        balance.park(key, timer);
        if (times.after > 0 && name !== 0) coming.set(physicalOffset, timer);
      }
    }
  }
  // With the read time lost, the last delivery shows how far the wheel had come.
  const passed = Math.min(old.readTime > 0 ? old.readTime : lastCopyAt, Date.now());
  const { added, kept, released } = balance.settle(account, ({ name, dueAt, before: came }) => {
    if (name !== 0 && cancelled.has(name)) return false;
    return (came > 0 && old.readTime > 0) || (isRewritten && dueAt >= passed);
  });
  if (scene.isSlave) return;
  const recalled = [...coming.values()].filter(({ name }) => cancelled.has(name));
  const revived = recalled.filter(({ name, before: came }) => {
    const cancels = cancelled.get(name)!;
    return !cancels.after && (cancels.before || came === 0);
  });
  account.released += Math.max(0, released - recalled.filter((timer) => timer.before === 0).length);
  if (isRewritten) account.repeat('timers', added + revived.length, kept);
}

/** A start goes from the last unit of each slot back along its links, and reads the queue on from the last unit's record. */
function wheelOf(side: Side) {
  const saved = Buffer.concat([side.read(TIMER_CHECKPOINT_FILE) ?? new Uint8Array(0)], TIMER_CHECKPOINT_SIZE);
  const { readTime, queueOffset, masterQueueOffset } = readTimerCheckpointFields(saved);
  const units = new Map<number, { previous: number; physicalOffset: number; size: number }>();
  const lasts = new Map<number, number>();
  let lastRecord: number | undefined;
  for (const file of side.segmentsIn('timerlog')) {
    const unit = new TimerLogReader(file);
    for (let at = file.start; at < file.start + file.size && unit.read(at) === 'unit'; at += TIMER_UNIT_SIZE) {
      const { previous, physicalOffset, size, slotTime } = unit;
      lastRecord = physicalOffset;
      if (slotTime < readTime) continue;
      units.set(at, { previous, physicalOffset, size });
      lasts.set(slotTime, at);
    }
  }
  const reached = new Map<number, number>();
  for (const last of lasts.values()) {
    for (let at = last, unit; (unit = units.get(at)); at = unit.previous) {
      units.delete(at);
      reached.set(unit.physicalOffset, (reached.get(unit.physicalOffset) ?? 0) + 1);
    }
  }
  const last = recordAt(side.layout, lastRecord);
  const next = last ? Number(last.queueOffset) + 1 : queueOffset;
  const resume = Math.min(next, masterQueueOffset);
  const times = (queueOffset: number, physicalOffset: number, size: number) =>
    (reached.get(physicalOffset) ?? 0) +
    Number(queueOffset >= resume && side.serves(QUEUE, queueOffset, physicalOffset, size));
  return { readTime, times };
}
