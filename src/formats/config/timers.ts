import { getInt64, viewOf } from '../bytes.js';

export const TIMER_TOPIC = 'rmq_sys_wheel_timer';
export const TIMER_CHECKPOINT_SIZE = 4096;

/** The start of `config/timercheck` (`TimerCheckpoint`, since 5.0.0): four i64 in this order. A `dataVersion` follows. */
export interface TimerCheckpointFields {
  /** The next slot of the wheel to be delivered, in Unix milliseconds. */
  readTime: number;
  logFlushedTo: number;
  /** The next queue offset of the timer topic to go into the wheel, here and on the master. */
  queueOffset: number;
  masterQueueOffset: number;
}

const CHECKPOINT_FIELDS = ['readTime', 'logFlushedTo', 'queueOffset', 'masterQueueOffset'] as const;

export function readTimerCheckpointFields(bytes: Uint8Array): TimerCheckpointFields {
  const fields = CHECKPOINT_FIELDS.map((field, i) => [field, getInt64(viewOf(bytes), i * 8)]);
  return Object.fromEntries(fields) as TimerCheckpointFields;
}

/** The rest of `template` carries over. */
export function encodeTimerCheckpoint(checkpoint: TimerCheckpointFields, template: Uint8Array): Uint8Array {
  const bytes = Uint8Array.from(template);
  CHECKPOINT_FIELDS.forEach((field, i) => viewOf(bytes).setBigInt64(i * 8, BigInt(checkpoint[field])));
  return bytes;
}

export const TIMER_UNIT_SIZE = 52;
