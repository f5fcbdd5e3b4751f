import path from 'node:path';
import { viewOf } from '../formats/bytes.js';
import { decodeTimerUnit, TIMER_UNIT_SIZE, type TimerUnit } from '../formats/config/timers.js';
import type { StoreLayout } from './layout.js';
import { readBytes } from './read.js';
import { listSegments } from './segment-set.js';

const UNITS_A_READ = 1024;

/** The units of `timerlog/`, oldest first, each with the position behind it. */
export function* timerUnits({ root }: StoreLayout): Generator<TimerUnit & { end: number }> {
  files: for (const { path: file, start, size } of listSegments([path.join(root, 'timerlog')]).segments) {
    for (let position = 0; position < size; position += UNITS_A_READ * TIMER_UNIT_SIZE) {
      const view = viewOf(readBytes(file, position, UNITS_A_READ * TIMER_UNIT_SIZE));
      for (let at = 0; at < view.byteLength; at += TIMER_UNIT_SIZE) {
        const unit = decodeTimerUnit(view, at);
        if (!unit) continue files;
        yield { ...unit, end: start + position + at + TIMER_UNIT_SIZE };
      }
    }
  }
}
