// `timerlog/` (`TimerLog`) and `timerwheel` (`TimerWheel`), since 5.0.0.

/** Where the fields of a timerlog unit lie. */
export enum TIMER_UNIT_AT {
  size = 0,
  /** The position of the unit before it in its slot, or -1. */
  previous = 4,
  flags = 12,
  writtenAt = 16,
  /** From `writtenAt` to the time of its slot. */
  delay = 24,
  physicalOffset = 28,
  recordSize = 36,
  /** Java's hash of the real topic, for the metrics. */
  topicHash = 40,
}
export const TIMER_ROLLS = 2;
export const TIMER_DELETES = 4;
export const DEFAULT_TIMER_LOG_SIZE = 100 << 20;

/** Where the fields of a slot of the wheel lie. Its index is its number modulo `WHEEL_SLOTS`. */
export enum WHEEL_SLOT_AT {
  /** Its time, divided by the precision. */
  number = 0,
  first = 8,
  last = 16,
  count = 24,
}
export const WHEEL_SLOT_SIZE = 32;
export const WHEEL_SLOTS = 1_209_600;
export const WHEEL_SIZE = WHEEL_SLOTS * WHEEL_SLOT_SIZE;
/** A start reads on from at most this many slots before its own time. */
export const SLOTS_KEPT = WHEEL_SLOTS / 2 - 60;
export const DEFAULT_ROLL_WINDOW = 172_800;
/** The values of `timerPrecisionMs` that RocketMQ documents, the default first. */
export const PRECISIONS = [1000, 500, 200, 100];
