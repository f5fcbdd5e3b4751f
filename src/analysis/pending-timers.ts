import { decodeTimerCheckpoint, TIMER_TOPIC } from '../formats/config/timers.js';
import { queueKey } from '../store/layout.js';
import { recordAt } from '../store/log-reader.js';
import { QueueReader } from '../store/queue-reader.js';
import { timerUnits } from '../store/timer-log.js';
import { Turns } from '../store/turns.js';
import { readTimerCheckpoint } from './config/timer-position.js';
import type { Survey } from './survey.js';

export interface PendingTimers {
  pending: number;
  /** Not yet delivered, and retention has taken their records. */
  expired: number;
  /** The physical offset of the oldest pending one. */
  oldest: number | undefined;
}

/** The timers in slots of the wheel that it has not reached, and those that have yet to go into it. */
export async function findPendingTimers(survey: Survey, signal: AbortSignal | undefined): Promise<PendingTimers> {
  const { layout, log, audits } = survey;
  const checkpoint = decodeTimerCheckpoint(readTimerCheckpoint(layout));
  // A failed start can zero the read time. A working wheel keeps up with the clock.
  const readTime = checkpoint.readTime || (log.lastTimestamp ?? 0);
  let [pending, expired, oldest, newest, seen] = [0, 0, Infinity, -1, 0];
  const turns = new Turns(signal);
  for (const { kind, slotTime, physicalOffset } of timerUnits(layout)) {
    if (++seen % 1024 === 0 && turns.isOver) await turns.pass();
    if (physicalOffset >= log.end) continue;
    newest = Math.max(newest, physicalOffset);
    if (slotTime < readTime) continue;
    const step = kind === 'cancels' ? -1 : 1;
    if (physicalOffset < log.start) expired += step;
    else pending += step;
    if (step > 0 && physicalOffset >= log.start) oldest = Math.min(oldest, physicalOffset);
  }
  if (pending <= 0) [pending, oldest] = [0, Infinity];

  const queue = audits.get(queueKey(TIMER_TOPIC, 0));
  const last = recordAt(layout, newest);
  const next = Math.max(
    checkpoint.queueOffset,
    queue?.min ?? 0,
    last instanceof Error ? 0 : Number(last.queueOffset) + 1,
  );
  if (queue && next < queue.max) {
    pending += queue.max - next;
    const reader = new QueueReader(queue.files, layout.queueFileSize);
    if (reader.read(next) === 'message') oldest = Math.min(oldest, reader.physicalOffset);
  }
  return { pending, expired: Math.max(0, expired), oldest: oldest < Infinity ? oldest : undefined };
}
