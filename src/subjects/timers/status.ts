import type { Survey } from '../../survey/survey.js';
import { analyseTimers } from './analyse.js';
import { reckon } from './reckon.js';

/** The counts are of the timers whose records the log still holds; with `quick`, of those that were read. POP's records are in none. */
export interface TimerStatus {
  /** The next queue offset of the timer topic to go into the wheel, and that queue's first live offset and next free one. */
  cursor: bigint;
  minOffset: bigint;
  maxOffset: bigint;
  /** The time of the wheel's next slot, in Unix milliseconds. Null if it is lost. */
  readTime: number | null;
  delivered: number;
  /** The broker will deliver them. */
  pending: number;
  /** It will after a repair. */
  stuck: number;
  /** It has passed them by, or will at the next start. */
  skipped: number;
  /** Not yet due, and a cancellation waits with them. */
  cancelled: number;
  /** Deliveries too many that the next start would make. */
  repeated: number;
  /** Retention has taken their records before they fell due. */
  expired: number;
}

const SHARES = ['pending', 'stuck', 'skipped', 'repeated', 'expired'] as const;

/** Null if the store has no timers, or they cannot be judged. */
export function timerStatus(survey: Survey): TimerStatus | null {
  const timers = analyseTimers(survey);
  if (!timers) return null;
  const { checkpoint, queue, counts } = timers;
  return {
    cursor: BigInt(checkpoint.queueOffset),
    minOffset: BigInt(queue.min),
    maxOffset: BigInt(queue.max),
    readTime: checkpoint.readTime || null,
    ...counts,
    ...Object.fromEntries(SHARES.map((share) => [share, reckon(timers, undefined, share).messages])),
  };
}
