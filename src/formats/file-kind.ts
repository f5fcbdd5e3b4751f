// What a file is, from its first bytes. A copy may have any name, and may have been cut short.

import { BATCH_UNIT_SIZE } from './batch-unit.js';
import { decodeText, getInt64, viewOf } from './bytes.js';
import { CHECKPOINT_SIZE } from './checkpoint.js';
import { FIELD_AT, MAGIC_V1, MAGIC_V2, MIN_RECORD_SIZE } from './commit-log/layout.js';
import { RecordView } from './commit-log/record-view.js';
import { TIMER_UNIT_SIZE } from './config/timers.js';
import { ENTRY_AT, ENTRY_HEADER_SIZE, ENTRY_MAGIC, ENTRY_UNIT_AT, ENTRY_UNIT_SIZE } from './dledger.js';
import { EXT_AT, EXT_HEADER_SIZE, extSizeAt } from './ext-unit.js';
import { QUEUE_UNIT_SIZE } from './queue-unit.js';
import { TIMER_UNIT_AT, WHEEL_SIZE } from './timer/layout.js';

export type FileKind = 'log' | 'queue' | 'index' | 'checkpoint' | FurtherKind;

/** Files that are shown whole, by their public decoders. */
export type FurtherKind =
  'timer log' | 'timer wheel' | 'timer checkpoint' | 'DLedger index' | 'batch queue' | 'ext' | 'epoch';

/** 5.5.0's six fields. */
const CHECKPOINT_FIELDS_SIZE = 48;
const SAMPLES = 64;

/** From 2001 to 2286. */
export function isPlausibleTime(time: number): boolean {
  return time >= 1e12 && time < 1e13;
}

export function kindOfContent(head: Uint8Array, fileSize: number): FileKind | undefined {
  const view = viewOf(head);
  if (hasMagic(view, 0) || followsEntryHeader(view, ENTRY_HEADER_SIZE)) return 'log';
  const further = furtherKindOf(head, fileSize);
  if (further) return further;
  const times = head.length < 16 ? [] : [getInt64(view, 0), getInt64(view, 8)];
  // In a log of a terabyte, the offset and size of a unit look like two times.
  const beginsWithUnit = head.length >= QUEUE_UNIT_SIZE && isUnitAt(view, 0);
  if (!beginsWithUnit && times.some(isPlausibleTime) && times.every((time) => time === 0 || isPlausibleTime(time))) {
    if (fileSize > CHECKPOINT_SIZE) return 'index';
    // An index header ends in two counts, which tell the two apart in a copy that was cut short.
    if (fileSize < CHECKPOINT_SIZE && head.length >= 40 && isCounts(view.getInt32(32), view.getInt32(36)))
      return 'index';
    // The timer's checkpoint begins with a time too, and has more fields.
    return head.subarray(CHECKPOINT_FIELDS_SIZE).every((byte) => byte === 0) ? 'checkpoint' : undefined;
  }
  if (holdsUnits(view)) return 'queue';
  return logStartOf(head) === undefined ? undefined : 'log';
}

function furtherKindOf(head: Uint8Array, fileSize: number): FurtherKind | undefined {
  const view = viewOf(head);
  const isTimeAt = (at: number) => at + 8 <= head.length && isPlausibleTime(getInt64(view, at));
  /** Whether most of the first units that are not zeros pass. */
  const holds = (size: number, passes: (at: number) => boolean) => {
    let [seen, good] = [0, 0];
    for (let at = 0; at + size <= Math.min(head.length, 1 << 16) && seen < SAMPLES; at += size) {
      if (head.subarray(at, at + size).every((byte) => byte === 0)) continue;
      seen++;
      if (passes(at)) good++;
    }
    return good * 2 > seen;
  };
  // The time at 40 is that of its `dataVersion`.
  if (fileSize <= CHECKPOINT_SIZE && isTimeAt(0) && isTimeAt(40)) return 'timer checkpoint';
  if (holds(TIMER_UNIT_SIZE, (at) => view.getInt32(at) === TIMER_UNIT_SIZE && isTimeAt(at + TIMER_UNIT_AT.writtenAt)))
    return 'timer log';
  if (
    holds(
      ENTRY_UNIT_SIZE,
      (at) =>
        view.getInt32(at) === ENTRY_MAGIC &&
        view.getInt32(at + ENTRY_UNIT_AT.size) > ENTRY_HEADER_SIZE &&
        view.getInt32(at + ENTRY_UNIT_AT.term) === 0 &&
        view.getInt32(at + ENTRY_UNIT_AT.index) === 0,
    )
  )
    return 'DLedger index';
  if (
    holds(
      BATCH_UNIT_SIZE,
      (at) => isUnitAt(view, at) && isTimeAt(at + 20) && view.getInt16(at + 36) > 0 && view.getInt32(at + 42) === 0,
    )
  )
    return 'batch queue';
  if (isTimeAt(EXT_AT.storeTimestamp) && head.length >= EXT_HEADER_SIZE && extSizeAt(view, 0) > 0) return 'ext';
  if (/^\d+\r?\n\d+\r?\n(\d+-\d|$)/.test(decodeText(head.subarray(0, 64)))) return 'epoch';
  return fileSize === WHEEL_SIZE && !isTimeAt(0) && !holdsUnits(view) ? 'timer wheel' : undefined;
}

function isCounts(slots: number, entries: number): boolean {
  return slots > 0 && entries > slots && entries <= 1e8;
}

function hasMagic(view: DataView, at: number): boolean {
  const magic = at + 8 <= view.byteLength ? view.getInt32(at + FIELD_AT.magic) : 0;
  return magic === MAGIC_V1 || magic === MAGIC_V2;
}

function followsEntryHeader(view: DataView, at: number): boolean {
  const entry = at - ENTRY_HEADER_SIZE;
  if (entry < 0 || !hasMagic(view, at) || view.getInt32(entry + ENTRY_AT.magic) !== ENTRY_MAGIC) return false;
  return view.getInt32(entry + ENTRY_AT.bodyLength) === view.getInt32(at);
}

/** Whether most of a log file's first records lie in DLedger entries. */
export function holdsEntries(head: Uint8Array): boolean {
  const view = viewOf(head);
  const framed = [...firstRecords(view)].map(({ start }) => followsEntryHeader(view, start));
  return framed.filter(Boolean).length * 2 > framed.length;
}

function isUnitAt(view: DataView, at: number): boolean {
  const [physicalOffset, size, tagsCode] = [getInt64(view, at), view.getInt32(at + 8), getInt64(view, at + 12)];
  const isCode = Math.abs(tagsCode) <= 2 ** 31 || isPlausibleTime(tagsCode) || view.getUint16(at + 12) === 0x8000;
  return isCode && physicalOffset >= 0 && physicalOffset < 2 ** 53 && size >= MIN_RECORD_SIZE;
}

/** Whether most of the first units that are not zeros could be real ones, each further on in the log than the last. */
function holdsUnits(view: DataView): boolean {
  let [seen, good, previous] = [0, 0, 0];
  for (let at = 0; at + QUEUE_UNIT_SIZE <= view.byteLength && seen < SAMPLES; at += QUEUE_UNIT_SIZE) {
    const physicalOffset = getInt64(view, at);
    if (physicalOffset === 0 && view.getInt32(at + 8) === 0 && getInt64(view, at + 12) === 0) continue;
    seen++;
    if (isUnitAt(view, at) && physicalOffset >= previous) good++;
    previous = physicalOffset;
  }
  return good * 2 > seen;
}

/** The physical offset of a log file's first byte, as most of its first records give it. No CRC covers that field. */
export function logStartOf(head: Uint8Array): number | undefined {
  const votes = new Map<number, number>();
  for (const record of firstRecords(viewOf(head))) {
    const start = record.physicalOffset - record.start;
    if (Number.isSafeInteger(start) && start >= 0) votes.set(start, (votes.get(start) ?? 0) + 1);
  }
  return [...votes].sort((a, b) => b[1] - a[1])[0]?.[0];
}

function* firstRecords(view: DataView): Generator<{ start: number; physicalOffset: number }> {
  const record = new RecordView();
  for (let at = 0, seen = 0; at + MIN_RECORD_SIZE <= view.byteLength && seen < SAMPLES; at++) {
    if (!hasMagic(view, at) || record.read(view, at)) continue;
    yield { start: at, physicalOffset: record.physicalOffset };
    seen++;
    at += record.totalSize - 1;
  }
}
