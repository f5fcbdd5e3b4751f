// The timer files as `TimerMessageStore.doEnqueue`, `TimerLog.append` and `TimerWheel.putSlot` write them.

import { viewOf } from '../bytes.js';
import { MAGIC_BLANK } from '../commit-log/layout.js';
import { TIMER_UNIT_SIZE } from '../config/timers.js';
import { hashTags } from '../tags-code.js';
import {
  TIMER_DELETES,
  TIMER_ROLLS,
  TIMER_UNIT_AT,
  WHEEL_SIZE,
  WHEEL_SLOT_AT,
  WHEEL_SLOT_SIZE,
  WHEEL_SLOTS,
} from './layout.js';

const ALWAYS = 1;
const BLANK_SIZE = 16;

export interface NewTimerUnit {
  rolls: boolean;
  cancels: boolean;
  writtenAt: number;
  slotTime: number;
  physicalOffset: number;
  size: number;
  topic: string;
}

/** A slot of the wheel. `first` and `last` are positions in `timerlog/`. */
export interface NewTimerSlot {
  first: number;
  last: number;
  count: number;
}

/** A file keeps room for the blank that closes it. */
export function timerUnitsPerFile(fileSize: number): number {
  return Math.floor((fileSize - BLANK_SIZE) / TIMER_UNIT_SIZE);
}

/** Fills 52 bytes of zeros. `previous` is the position of the unit before it in its slot, or -1. */
export function putTimerUnit(view: DataView, at: number, unit: NewTimerUnit, previous: number): void {
  view.setInt32(at + TIMER_UNIT_AT.size, TIMER_UNIT_SIZE);
  view.setBigInt64(at + TIMER_UNIT_AT.previous, BigInt(previous));
  view.setInt32(at + TIMER_UNIT_AT.flags, ALWAYS | (unit.rolls ? TIMER_ROLLS : 0) | (unit.cancels ? TIMER_DELETES : 0));
  view.setBigInt64(at + TIMER_UNIT_AT.writtenAt, BigInt(unit.writtenAt));
  view.setInt32(at + TIMER_UNIT_AT.delay, unit.slotTime - unit.writtenAt);
  view.setBigInt64(at + TIMER_UNIT_AT.physicalOffset, BigInt(unit.physicalOffset));
  view.setInt32(at + TIMER_UNIT_AT.recordSize, unit.size);
  view.setInt32(at + TIMER_UNIT_AT.topicHash, hashTags(unit.topic));
}

/** What follows the last unit of a full file. */
export function encodeTimerBlank(bytesLeft: number): Uint8Array {
  const bytes = new Uint8Array(BLANK_SIZE);
  viewOf(bytes).setInt32(TIMER_UNIT_AT.size, bytesLeft);
  viewOf(bytes).setInt32(TIMER_UNIT_AT.flags, MAGIC_BLANK);
  return bytes;
}

/** The whole wheel, from its slots by their times. */
export function encodeTimerWheel(slots: ReadonlyMap<number, NewTimerSlot>, precisionMs: number): Uint8Array {
  const bytes = new Uint8Array(WHEEL_SIZE);
  const view = viewOf(bytes);
  for (const [time, { first, last, count }] of slots) {
    const number = Math.floor(time / precisionMs);
    const at = (number % WHEEL_SLOTS) * WHEEL_SLOT_SIZE;
    view.setBigInt64(at + WHEEL_SLOT_AT.number, BigInt(number));
    view.setBigInt64(at + WHEEL_SLOT_AT.first, BigInt(first));
    view.setBigInt64(at + WHEEL_SLOT_AT.last, BigInt(last));
    view.setInt32(at + WHEEL_SLOT_AT.count, count);
  }
  return bytes;
}

/** `config/timermetrics`, from how many timers wait for each topic. */
export function encodeTimerMetrics(counts: ReadonlyMap<string, number>, time: number): Uint8Array {
  const timingCount = Object.fromEntries([...counts].map(([topic, count]) => [topic, { count, timeStamp: time }]));
  return Buffer.from(JSON.stringify({ dataVersion: { counter: 1, stateVersion: 0, timestamp: time }, timingCount }));
}
