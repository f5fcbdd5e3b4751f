import path from 'node:path';
import { getInt64, viewOf } from '../../formats/bytes.js';
import type { RecordView } from '../../formats/commit-log/record-view.js';
import { ENTRY_AT, ENTRY_HEADER_SIZE, ENTRY_MAGIC, ENTRY_MAGIC_BLANK } from '../../formats/dledger.js';
import { bisect } from '../bisect.js';
import { ifPresent } from '../errors.js';
import type { StoreLayout } from '../layout.js';
import { blankEndsFile, readLog, walkLog } from '../log/log-reader.js';
import { readSmall } from '../read.js';
import type { LogRange } from '../segment-set.js';
import { headerFault, MAX_INDEX } from './entry-runs.js';
import type { DLedgerFolders } from './folders.js';

/** DLedger saves it every 3 s, so after a crash more is committed than it says. It never reads the `.bak`. */
export type DLedgerCheckpoint =
  | { state: 'read'; committedIndex: number }
  /** A start takes nothing for committed. */
  | { state: 'absent' }
  /** A start fails on it. */
  | { state: 'rejected'; value: string };

/** Its two small files have a few lines each. */
const MAX_TEXT_SIZE = 4096;
const STEP = 1 << 16;

/** A value from one of the files that DLedger writes as Java properties. */
function readProperty(file: string, key: string): string | undefined {
  const text = Buffer.from(readSmall(file, MAX_TEXT_SIZE) ?? []).toString('latin1');
  const line = text.split(/[\r\n]/).findLast((each) => each.startsWith(`${key}=`));
  return line?.slice(key.length + 1).trim();
}

export function readDLedgerCheckpoint({ dir }: DLedgerFolders): DLedgerCheckpoint {
  const value = readProperty(path.join(dir, 'checkpoint'), 'committedIndex');
  if (!value) return { state: 'absent' };
  return /^[+-]?\d{1,18}$/.test(value)
    ? { state: 'read', committedIndex: Number(value) }
    : { state: 'rejected', value };
}

export interface EntryHeader {
  view: DataView;
  size: number;
  index: number;
  term: number;
}

/** What DLedger's recovery finds at a physical offset, if that is a header that fits its place. It reads no record. */
export function entryAt(layout: StoreLayout, offset: number): EntryHeader | 'blank' | undefined {
  const view = viewOf(readLog(layout, offset, ENTRY_HEADER_SIZE) ?? new Uint8Array(ENTRY_HEADER_SIZE));
  const [magic, size] = [view.getInt32(ENTRY_AT.magic), view.getInt32(ENTRY_AT.size)];
  if (magic === ENTRY_MAGIC_BLANK) return 'blank';
  const [index, term] = [getInt64(view, ENTRY_AT.index), getInt64(view, ENTRY_AT.term)];
  const fits =
    magic === ENTRY_MAGIC &&
    getInt64(view, ENTRY_AT.pos) === offset &&
    size > ENTRY_HEADER_SIZE &&
    size === ENTRY_HEADER_SIZE + view.getInt32(ENTRY_AT.bodyLength) &&
    size <= layout.logFileSize - (offset % layout.logFileSize);
  return fits && index >= 0 && index <= MAX_INDEX ? { view, size, index, term } : undefined;
}

/** The Raft index of the first sound entry in a data file, or a part of one. */
function firstIndexIn(layout: StoreLayout, { start, size }: { start: number; size: number }): number | undefined {
  return ifPresent(() => {
    for (const { index, isSound } of entriesIn(layout, start, start + size)) if (isSound) return index;
    return undefined;
  });
}

/** Where the entries up to this Raft index end. The index files may be damaged, so it searches the data files. */
export function endOfEntry(layout: StoreLayout, index: number): number {
  const files = layout.log.segments.filter(({ framing }) => framing === 'dledger');
  const isPast = (start: number, until: number) =>
    (firstIndexIn(layout, { start, size: until - start }) ?? Infinity) > index;
  const file = files.findLast(({ start, size }) => !isPast(start, start + Math.min(size, STEP)));
  if (!file) return files[0]?.start ?? Infinity;
  // No more is searched than the file has on disk, since its hole is slow to read.
  const limit = file.start + Math.min(file.size, file.allocated + (1 << 20));
  const at = (step: number) => file.start + step * STEP;
  const steps = bisect(1, Math.ceil((limit - file.start) / STEP), (step) =>
    isPast(at(step), Math.min(limit, at(step) + (8 << 20))),
  );
  let end = file.start;
  ifPresent(() => {
    for (const entry of entriesIn(layout, at(steps - 1), file.start + file.size)) {
      if (!entry.isSound) continue;
      if (entry.index <= index) end = entry.end;
      if (entry.index >= index) break;
    }
  });
  return end;
}

/** An entry whose record is sound. Its header is at `at` in `view`, which is valid until the next, as is `record`. */
export interface Entry extends LogRange {
  index: number;
  term: number;
  /** Its header fits its place. */
  isSound: boolean;
  record: RecordView;
  view: DataView;
  at: number;
}

export function* entriesIn(layout: StoreLayout, from: number, until: number): Generator<Entry> {
  const first = layout.log.segments.find(({ framing }) => framing)?.start ?? Infinity;
  for (const { record } of walkLog(layout, Math.max(from, first), until)) {
    const { view, physicalOffset, totalSize } = record;
    const [at, start, end] = [
      record.start - ENTRY_HEADER_SIZE,
      physicalOffset - ENTRY_HEADER_SIZE,
      physicalOffset + totalSize,
    ];
    const [index, term] = [getInt64(view, at + ENTRY_AT.index), getInt64(view, at + ENTRY_AT.term)];
    const isSound = headerFault(view, at, start, end - start, index, term) === undefined;
    yield { start, end, index, term, isSound, record, view, at };
  }
}

/** How far back the start of an entry is looked for. */
const REACHES = [STEP, 8 << 20, Infinity];

/** The last entry that ends by a physical offset, in the file of that offset or, at the start of one, in the file before. */
function lastEntryBy(layout: StoreLayout, end: number): Omit<Entry, 'record' | 'view' | 'at'> | undefined {
  const fileStart = end - 1 - ((end - 1) % layout.logFileSize);
  for (const reach of end > 0 ? REACHES : []) {
    let last;
    for (const entry of entriesIn(layout, Math.max(fileStart, end - reach), end)) if (entry.end <= end) last = entry;
    if (last) return last;
  }
  return undefined;
}

/** The entry that ends at a physical offset, or before the blank that does. */
export function entryBefore(layout: StoreLayout, end: number): ReturnType<typeof lastEntryBy> {
  const last = lastEntryBy(layout, end);
  return last && (last.end === end || (end % layout.logFileSize === 0 && blankEndsFile(layout, last.end)))
    ? last
    : undefined;
}

export function lastEntryOf(layout: StoreLayout): ReturnType<typeof lastEntryBy> {
  for (const { start, size, allocated } of layout.log.segments.toReversed()) {
    let last;
    // After the last entry may lie those that a leader has overruled.
    for (const entry of entriesIn(layout, start, start + Math.min(size, allocated + (1 << 20))))
      if (entry.isSound && entry.term >= (last?.term ?? -Infinity)) last = entry;
    if (last) return last;
  }
  return undefined;
}
