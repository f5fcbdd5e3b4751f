// Readers of the timer files that allocate nothing for a unit or a slot.

import path from 'node:path';
import { getInt64, viewOf } from '../formats/bytes.js';
import { MAGIC_BLANK } from '../formats/commit-log/layout.js';
import {
  readTimerCheckpointFields,
  TIMER_CHECKPOINT_SIZE,
  TIMER_UNIT_SIZE,
  type TimerCheckpointFields,
} from '../formats/config/timers.js';
import {
  DEFAULT_TIMER_LOG_SIZE,
  TIMER_DELETES,
  TIMER_ROLLS,
  TIMER_UNIT_AT,
  WHEEL_SLOT_AT,
  WHEEL_SLOT_SIZE,
  WHEEL_SLOTS,
} from '../formats/timer/layout.js';
import type { StoreLayout } from './layout.js';
import { isAllZeros, readBytes, readInto } from './read.js';
import { commonFileSize, listSegments, readSegmentInto, type Segment, type SegmentSet } from './segment-set.js';

export function readTimerCheck(root: string): TimerCheckpointFields {
  return readTimerCheckpointFields(readBytes(path.join(root, 'config', 'timercheck'), 0, TIMER_CHECKPOINT_SIZE));
}

/** With the size that the broker expects of them. */
export function listTimerLog({ root, settings }: StoreLayout): SegmentSet & { fileSize: number } {
  const set = listSegments([path.join(root, 'timerlog')]);
  return { ...set, fileSize: settings.mappedFileSizeTimerLog ?? commonFileSize([set], 1, DEFAULT_TIMER_LOG_SIZE) };
}

const FEWEST_UNITS = 64;
const MOST_UNITS = 16_384;

/** Reads one file of `timerlog/` by position. Reading forwards is cheap: the batches grow. */
export class TimerLogReader {
  /** The fields of the unit that `read` last found. */
  previous = 0;
  flags = 0;
  writtenAt = 0;
  slotTime = 0;
  physicalOffset = 0;
  size = 0;
  topicHash = 0;
  private batch = new Uint8Array(0);
  private view = viewOf(this.batch);
  private batchStart = 0;

  constructor(readonly file: Segment) {}

  /** Judges as the broker's recovery does. A blank closes the file. */
  read(position: number): 'unit' | 'blank' | 'other' {
    const at = this.load(position);
    const { view } = this;
    this.flags = view.getInt32(at + TIMER_UNIT_AT.flags);
    if (this.flags === MAGIC_BLANK) return 'blank';
    if (view.getInt32(at + TIMER_UNIT_AT.size) !== TIMER_UNIT_SIZE || (this.flags & ~0xf) !== 0) return 'other';
    this.previous = getInt64(view, at + TIMER_UNIT_AT.previous);
    this.writtenAt = getInt64(view, at + TIMER_UNIT_AT.writtenAt);
    this.slotTime = this.writtenAt + view.getInt32(at + TIMER_UNIT_AT.delay);
    this.physicalOffset = getInt64(view, at + TIMER_UNIT_AT.physicalOffset);
    this.size = view.getInt32(at + TIMER_UNIT_AT.recordSize);
    this.topicHash = view.getInt32(at + TIMER_UNIT_AT.topicHash);
    return 'unit';
  }

  private load(position: number): number {
    const end = this.batchStart + this.batch.length;
    if (position < this.batchStart || position >= end) {
      const grown = position === end ? Math.min(MOST_UNITS * TIMER_UNIT_SIZE, this.batch.length * 4) : 0;
      const length = Math.max(FEWEST_UNITS * TIMER_UNIT_SIZE, grown);
      if (length !== this.batch.length) this.view = viewOf((this.batch = new Uint8Array(length)));
      readSegmentInto(this.file, this.batch, position - this.file.start);
      this.batchStart = position;
    }
    return position - this.batchStart;
  }
}

const SLOTS_A_READ = 8192;
const SLOTS_A_PAGE = 512;

/** The position of the last unit of each slot that is in use, by number, from one up to another. */
export function readWheel(root: string, from: number, until: number): Map<number, number> {
  const slots = new Map<number, number>();
  const buffer = new Uint8Array(Math.max(0, Math.min(SLOTS_A_READ, until - from)) * WHEEL_SLOT_SIZE);
  const view = viewOf(buffer);
  for (let first = Math.max(0, from); first < until;) {
    const index = first % WHEEL_SLOTS;
    const count = Math.min(SLOTS_A_READ, until - first, WHEEL_SLOTS - index);
    const bytes = buffer.subarray(0, count * WHEEL_SLOT_SIZE);
    readInto(path.join(root, 'timerwheel'), bytes, index * WHEEL_SLOT_SIZE);
    for (let page = 0; page < count; page += SLOTS_A_PAGE) {
      const end = Math.min(count, page + SLOTS_A_PAGE);
      if (isAllZeros(bytes.subarray(page * WHEEL_SLOT_SIZE, end * WHEEL_SLOT_SIZE))) continue;
      for (let i = page; i < end; i++) {
        const at = i * WHEEL_SLOT_SIZE;
        if (getInt64(view, at + WHEEL_SLOT_AT.number) === first + i)
          slots.set(first + i, getInt64(view, at + WHEEL_SLOT_AT.last));
      }
    }
    first += count;
  }
  return slots;
}

export const TIMER_CHECKPOINT_FILE = 'config/timercheck';

/** The units of `timerlog/`, oldest first. */
export function* timerUnits(layout: StoreLayout) {
  for (const file of listTimerLog(layout).segments) {
    const unit = new TimerLogReader(file);
    for (let at = file.start; at < file.start + file.size && unit.read(at) === 'unit'; at += TIMER_UNIT_SIZE) {
      const { flags, slotTime, physicalOffset } = unit;
      // At its slot, one that `rolls` is parked again for later, and one that `cancels` suppresses another.
      const kind = flags & TIMER_ROLLS ? 'rolls' : flags & TIMER_DELETES ? 'cancels' : 'delivers';
      yield { kind, slotTime, physicalOffset } as const;
    }
  }
}
