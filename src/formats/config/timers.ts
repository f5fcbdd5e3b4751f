import { getInt64, viewOf } from '../bytes.js';

export const TIMER_TOPIC = 'rmq_sys_wheel_timer';
export const TIMER_CHECKPOINT_SIZE = 4096;

/** The start of `config/timercheck` (`TimerCheckpoint`, since 5.0.0): four i64 in this order. A `dataVersion` follows. */
export interface TimerCheckpoint {
  /** The next slot of the wheel to be delivered, in Unix milliseconds. */
  readTime: number;
  logFlushedTo: number;
  /** The next slot of the timer topic to go into the wheel, here and on the master. */
  queueOffset: number;
  masterQueueOffset: number;
}

const CHECKPOINT_FIELDS = ['readTime', 'logFlushedTo', 'queueOffset', 'masterQueueOffset'] as const;

export function decodeTimerCheckpoint(bytes: Uint8Array): TimerCheckpoint {
  const view = viewOf(bytes);
  const [readTime, logFlushedTo, queueOffset, masterQueueOffset] = CHECKPOINT_FIELDS.map((_, i) =>
    getInt64(view, i * 8),
  ) as [number, number, number, number];
  return { readTime, logFlushedTo, queueOffset, masterQueueOffset };
}

/** The rest of `template` carries over. */
export function encodeTimerCheckpoint(checkpoint: TimerCheckpoint, template: Uint8Array): Uint8Array {
  const bytes = Uint8Array.from(template);
  CHECKPOINT_FIELDS.forEach((field, i) => viewOf(bytes).setBigInt64(i * 8, BigInt(checkpoint[field])));
  return bytes;
}

export const TIMER_UNIT_SIZE = 52;

/** One timer in `timerlog/` (`TimerMessageStore.doEnqueue`). */
export interface TimerUnit {
  /** At its slot, one that `rolls` is parked again for later, and one that `cancels` suppresses another. */
  kind: 'delivers' | 'rolls' | 'cancels';
  writtenAt: number;
  slotTime: number;
  physicalOffset: number;
}

/** Undefined at the end of a file's units. */
export function decodeTimerUnit(view: DataView, at: number): TimerUnit | undefined {
  const flags = view.getInt32(at + 12);
  if (view.getInt32(at) !== TIMER_UNIT_SIZE || (flags & ~0xf) !== 0) return undefined;
  const writtenAt = getInt64(view, at + 16);
  return {
    kind: flags & 2 ? 'rolls' : flags & 4 ? 'cancels' : 'delivers',
    writtenAt,
    slotTime: writtenAt + view.getInt32(at + 24),
    physicalOffset: getInt64(view, at + 28),
  };
}
