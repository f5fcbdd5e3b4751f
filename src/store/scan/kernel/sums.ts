// Sums of a keyed hash of units, by range of the log and by group of queues. Where the sum of the units in the queues is
// that of the units which a range's records claim, those are the same units, and nobody has to fetch them.

import { int32At, int64At, mix, SUMS, WINDOW } from './memory';

let key: u64 = 0;

export function keySums(high: u32, low: u32): void {
  key = ((<u64>high) << 32) | low;
}

export function hashUnit(queue: i32, queueOffset: i64, physicalOffset: i64, size: i32, tagsCode: i64): u64 {
  const place = inline.always(mix(key ^ (((<u64>queue) << 32) | (<u32>size)), queueOffset));
  return inline.always(mix(inline.always(mix(place, physicalOffset)), tagsCode ^ (place >> 32)));
}

let logStart: i64 = 0;
let fileSize: i64 = 1;
let rangeSize: i64 = 1;
let rangeCount: i64 = 0;
let groupCount: usize = 1;
/** From this physical offset on, a record follows `gap` bytes of header, with which its range is reckoned. */
let framedFrom: i64 = 0;
let gap: i64 = 0;

export function beginSums(start: f64, file: f64, range: f64, ranges: i32, groups: i32, framed: f64, header: i32): void {
  logStart = <i64>start;
  fileSize = <i64>file;
  rangeSize = <i64>range;
  rangeCount = ranges;
  groupCount = groups;
  framedFrom = <i64>framed;
  gap = header;
  memory.fill(SUMS, 0, <usize>ranges * groupCount * 8);
}

/** Of the units that `sumUnits` last took: how many are in use, and how many at their start lie before the log. */
export let usedUnits = 0;
export let expiredUnits = 0;

/** Adds the units at the start of the window to the sums. Returns how many there are up to the last that is in use. */
export function sumUnits(queue: i32, firstOffset: f64, count: i32): i32 {
  const column = SUMS + (<usize>queue % groupCount) * 8;
  const rangesPerFile = (fileSize + rangeSize - 1) / rangeSize;
  let end = 0;
  let used = 0;
  let expired = 0;
  // Most units lie in the range of the one before.
  let from: i64 = 0;
  let until: i64 = 0;
  let sum: usize = 0;
  for (let i = 0, unit = WINDOW; i < count; i++, unit += 20) {
    const physicalOffset = int64At(unit);
    const size = int32At(unit + 8);
    if (physicalOffset < 0 || size <= 0) continue;
    end = i + 1;
    used++;
    const position = physicalOffset - logStart - (physicalOffset >= framedFrom ? gap : 0);
    if (physicalOffset < logStart || (physicalOffset == 0 && size == 0x7fffffff)) {
      if (expired == i) expired++;
      continue;
    }
    if (position < from || position >= until) {
      const file = position / fileSize;
      const range = (position - file * fileSize) / rangeSize;
      if (position < 0 || file >= rangeCount || file * rangesPerFile + range >= rangeCount) continue;
      from = file * fileSize + range * rangeSize;
      until = min(from + rangeSize, (file + 1) * fileSize);
      sum = column + <usize>(file * rangesPerFile + range) * groupCount * 8;
    }
    const hash = inline.always(hashUnit(queue, <i64>firstOffset + i, physicalOffset, size, int64At(unit + 12)));
    store<u64>(sum, load<u64>(sum) + hash);
  }
  usedUnits = used;
  expiredUnits = expired;
  return end;
}
