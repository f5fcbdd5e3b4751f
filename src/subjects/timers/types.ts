import type { TimerCheckpointFields } from '../../formats/config/timers.js';

/** What becomes of an unfinished timer if a broker starts on the store as it is. */
export type TimerFate =
  /** It is in a slot that the wheel will reach, or has yet to go into the wheel. */
  | 'pending'
  /** It would be pending, but a record blocks it or is the one that blocks. */
  | 'stuck'
  /** The broker will never read it again. */
  | 'skipped'
  /** A cancellation for it waits for the same due time, with a key that the next broker may act on. */
  | 'cancelled';

/** A record of the timer topic that has no delivered copy and no rolled successor, and has not lapsed by cancellation. */
export interface UnfinishedTimer {
  physicalOffset: number;
  size: number;
  /** Its offset in the timer topic's queue. */
  queueOffset: number;
  storeTimestamp: number;
  /** TIMER_OUT_MS. Undefined if that is no number. */
  dueAt: number | undefined;
  /** Where it is bound. Undefined if REAL_TOPIC or REAL_QID is unusable, and for a cancellation. */
  target: { topic: string; queueId: number } | undefined;
  /** It cancels another, and is no message itself. It is listed until its due time, and is in no count. */
  cancels: boolean;
  /** The time of the wheel's slot from which a start will take it. Earlier than `dueAt` if it rolls. */
  wheelTime: number | undefined;
  /** If the broker will come to a timer that is recalled: the forms of key in which it is. Otherwise 0. */
  recalledAs: number;
  fate: TimerFate;
}

/** A record at which the broker fails, and tries again for ever. */
export interface TimerBlocker {
  physicalOffset: number;
  size: number;
  queueOffset: number;
  cause: 'no-due-time' | 'no-target' | 'too-large';
}

export interface TimerLogState {
  fileSize: number;
  /** The position of its first file, and that at which a start will end it. */
  start: number;
  end: number;
  units: number;
  /** The first unit with a wrong link, in a slot still to come; or else `end`, if units beyond it had been flushed. */
  damagedAt: number | undefined;
  /** Units in slots still to come that name no timer record, as after a cut of the log. `first` is a position here. */
  dangling: { count: number; first: number; physicalOffset: number } | undefined;
}

export interface TimerWheelState {
  /** An empty file counts as absent. */
  file: 'sound' | 'absent' | 'wrong-size';
  /** The precision with which it was written. */
  precisionMs: number;
  /** Slots still to come that, after the broker's recovery, do not lead to their last unit. `first` is a time. */
  wrongSlots: { count: number; first: number } | undefined;
}

export interface TimerCounts {
  pending: number;
  stuck: number;
  skipped: number;
  cancelled: number;
  /** Copies in the log of timers that are in it too. */
  delivered: number;
  /** Deliveries too many that a start would make: of finished timers, and of pending ones that it enqueues twice. */
  repeated: number;
  /** Still in the wheel, but retention has taken their records. */
  expired: number;
}

export type Share = 'pending' | 'stuck' | 'skipped' | 'cancelled' | 'repeated' | 'expired' | 'upcoming';

/** What the counts of skipped and repeated timers are made of, so that each cause is one finding. */
export interface TimerCauses {
  /** Skipped timers that the wheel had yet to reach, so that it is the next start that loses them. */
  upcoming: number;
  /** Repeats that every start makes: it reads on from the last unit, and a timer that was due on arrival has none. */
  routine: number;
  /** `repeated` may include cancellations, which deliver nothing. */
  isRepeatedAtMost: boolean;
}

export interface TimerAnalysis {
  /** From the conf, or else from the files. */
  precisionMs: number;
  /** The store's own clock: the later of its last record's time and a plausible read time. */
  now: number;
  /** The timer topic's queue, as the log has it. */
  queue: { min: number; max: number };
  /** Its last record, finished or not. */
  last: { physicalOffset: number; size: number } | undefined;
  /** All zeros if the file is absent. */
  checkpoint: TimerCheckpointFields;
  /** A failed start has zeroed the read time, or the file is gone. */
  isPositionLost: boolean;
  /** The read time is ahead of this machine's clock, by more than two hosts differ. */
  isReadTimeAhead: boolean;
  /** A start reads the record of the last unit, and before 5.4.0 fails if that is too large for it. This is then its size. */
  unreadableSize: number | undefined;
  /** Where a start resumes. `queueOffset` is before the newer releases bring it within the queue. */
  resume: { readTime: number; queueOffset: number };
  /** A running broker's files are not read, and count as sound and empty. */
  timerLog: TimerLogState;
  wheel: TimerWheelState;
  /** In log order. */
  blockers: TimerBlocker[];
  /** With POP's records, which the wheel treats as any timer. `reckon` takes them out for a report. */
  counts: TimerCounts;
  causes: TimerCauses;
  ofPop: Record<Share, number>;
  /** False if only the end of the log was read. The counts and `unfinished` are then of that part. */
  isComplete: boolean;
  /** In log order. */
  unfinished(): Iterable<UnfinishedTimer>;
  /** The unfinished timer whose record is at this physical offset. */
  timerAt(physicalOffset: number): UnfinishedTimer | undefined;
}
