import { bisect } from './bisect.js';
import type { StoreLayout } from './layout.js';
import type { Segment } from './segment-set.js';
import { walkLog } from './walk-log.js';

/** Store times follow the host's clock. A step back by up to this, or one that spans the start of a file, hides nothing. */
const CLOCK_STEP_MS = 60_000;
const STEP = 1 << 20;

/** Physical offsets between which lie all the records stored from `since` to `until`, and some others. */
export function seekTimes(
  layout: StoreLayout,
  since: number | undefined,
  until: number | undefined,
): { from: number; until: number } {
  const span = { from: 0, until: Infinity };
  if (since === undefined && until === undefined) return span;
  const files = layout.log.segments.flatMap((segment) => {
    const time = firstTimeFrom(layout, segment, 0);
    return time === undefined ? [] : [{ segment, time }];
  });
  if (since !== undefined) {
    const earliest = since - CLOCK_STEP_MS;
    const later = files.findIndex(({ time }) => time >= earliest);
    const file = later < 0 ? files.at(-1) : files[later - 1];
    if (file) span.from = file.segment.start + Math.max(0, stepsBefore(layout, file.segment, earliest) - 1) * STEP;
  }
  if (until !== undefined) {
    const latest = until + CLOCK_STEP_MS;
    const file = files.findLast(({ time }) => time <= latest);
    const steps = file && stepsBefore(layout, file.segment, latest);
    // Where no later record was found, the rest of the file is read: it may only be damaged there.
    const isFound = file && firstTimeFrom(layout, file.segment, steps! * STEP) !== undefined;
    span.until = !file ? 0 : file.segment.start + (isFound ? steps! * STEP : layout.logFileSize);
  }
  return span;
}

/** How many steps into the file the records are no later than `time`. */
function stepsBefore(layout: StoreLayout, segment: Segment, time: number): number {
  const isPast = (step: number) => (firstTimeFrom(layout, segment, step * STEP) ?? Infinity) > time;
  return bisect(0, Math.ceil(segment.size / STEP), isPast);
}

/** The search ends after a few times the largest message that a broker takes by default. */
function firstTimeFrom(layout: StoreLayout, { start, size }: Segment, position: number): number | undefined {
  for (const { record } of walkLog(layout, start + position, start + Math.min(size, position + 16 * STEP))) {
    return record.storeTimestamp;
  }
  return undefined;
}
