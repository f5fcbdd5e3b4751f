import { getInt64 } from '../../formats/bytes.js';
import { BLANK_HEADER_SIZE, FIELD_AT, MAX_HEADER_SIZE } from '../../formats/commit-log/layout.js';
import { RecordView, storeTimeIn, type RecordFault } from '../../formats/commit-log/record-view.js';
import { ENTRY_AT } from '../../formats/dledger.js';
import type { FileWindow } from './file-window.js';
import { blankSizeAt, headerSizeOf } from './framing.js';
import { isAllZeros } from '../read.js';
import { readSegment, type Segment } from '../segment-set.js';

/** A range of the log that holds no sound record. Offsets are physical. */
export interface Damage {
  start: number;
  end: number;
  /** What is wrong at `start`. */
  cause: string;
  /** Whether the broker's recovery would take it for the end of the log. */
  stopsRecovery: boolean;
  /** More than 1 if the entry stands for many places, with sound records between them. */
  places: number;
}

/**
 * Whole copies of earlier records, one after the other. `writeWithoutMmap` pads each write with what its buffer still
 * holds. Recovery takes those for the log's own and goes on behind them, but no unit ever points to one.
 */
export interface StaleRecords {
  start: number;
  end: number;
  count: number;
  /** The physical offset that the first gives as its own. */
  names: number;
  /** The first that names an earlier file. */
  foreignAt: number | undefined;
}

/** How a file's records end. Offsets are physical. */
export type SegmentEnding =
  | { kind: 'blank'; at: number }
  | {
      kind: 'open';
      at: number;
      /** Set if anything but zeros follows. */
      debris?: Debris;
    };

export interface Debris {
  end: number;
  cause: string;
  /** It begins like a record that was written at this very position. */
  torn: boolean;
  /** Whole records in it that are older than the log's last one: an earlier recovery cut them off. */
  oldRecords: number;
}

interface WalkOptions {
  /** The size that log files should have. */
  fileSize: number;
  /** The physical offset up to which queues say that there are records. */
  dispatchedEnd: number;
  onDamage: (damage: Damage) => void;
}

const RECORD_MAGIC_PREFIX = Buffer.from([0xda, 0xa3, 0x20]);
const BLANK_MAGIC = Buffer.from([0xcb, 0xd4, 0x31, 0x94]);
const ENTRY_BLANK_MAGIC = Buffer.from([0xff, 0xff, 0xff, 0xff]);
/** With the body's CRC, both offsets and the born time. */
const HEADER_COMPARED = 64;
const SEARCH_STEP = 1 << 16;
/** No broker restarts faster than this, and store times that step back do so by less. */
export const RESTART_MS = 1000;

/**
 * Steps through the sound records of one log file, finding the next one after any damage. Positions are those of
 * entries. A consumer never sees the header of a DLedger entry, so a record is sound whatever that holds.
 */
export class SegmentWalker {
  readonly record = new RecordView();
  /** The file position of the next entry. */
  position = 0;
  /** The store time of the last record before `position`, if known. */
  lastTimestamp = -Infinity;
  /** Likewise the term of the last DLedger entry. */
  lastTerm = -Infinity;
  ending: SegmentEnding | undefined;
  readonly stale: StaleRecords[] = [];
  /** How far into an entry its record begins. */
  readonly headerSize: number;
  private lastNonZero = 0;
  private mayHoldOldRecords = true;

  /** `window` must be open on the segment's file. */
  constructor(
    private readonly window: FileWindow,
    private readonly segment: Segment,
    private readonly options: WalkOptions,
  ) {
    this.headerSize = headerSizeOf(segment);
  }

  /** Moves `record` to the next sound record whose entry starts before file position `until`. */
  next(until: number): boolean {
    while (this.position < until && this.ending === undefined) {
      const fault = this.check(this.position);
      if (fault !== undefined) {
        if (fault === 'misplaced' && this.isCopy()) this.passStale();
        else this.stepOver(fault);
        continue;
      }
      if (this.headerSize > 0) {
        if (this.endsAtOverruledEntries()) break;
        this.lastTerm = this.term;
      }
      this.position += this.headerSize + this.record.totalSize;
      this.lastTimestamp = this.record.storeTimestamp;
      return true;
    }
    return false;
  }

  /** Moves to the first entry between two file positions, for a walk that begins in mid-file. */
  seek(from: number, until: number): boolean {
    const found = from < until && this.isRecordAt(from) ? from : this.search(from, until);
    this.position = found ?? until;
    return found !== undefined;
  }

  private check(position: number): RecordFault | 'misplaced' | undefined {
    return this.window.check(this.record, position, this.headerSize);
  }

  /** That of the DLedger entry whose record was checked last. */
  private get term(): number {
    return getInt64(this.record.view, this.record.start - this.headerSize + ENTRY_AT.term);
  }

  /** A new leader writes over entries that were never committed, and does not erase the rest of them. */
  private isOverruled(position: number): boolean {
    if (this.headerSize === 0 || this.segment.start + position < this.options.dispatchedEnd) return false;
    return this.term < this.lastTerm;
  }

  /** Where old and new entries are of one size, no damage lies between them. */
  private endsAtOverruledEntries(): boolean {
    const { position, segment } = this;
    if (!this.isOverruled(position)) return false;
    const oldRecords = this.countOldRecords(position, this.searchLimit());
    if (oldRecords === 0) {
      this.check(position);
      return false;
    }
    const debris = { end: segment.start + this.lastNonZero, cause: 'its term falls', torn: false, oldRecords };
    this.ending = { kind: 'open', at: segment.start + position, debris };
    return true;
  }

  private isBlank(position: number): boolean {
    return this.blankSize(position) === this.options.fileSize - position;
  }

  private blankSize(position: number): number | undefined {
    const at = this.window.hold(position, BLANK_HEADER_SIZE);
    return blankSizeAt(this.segment, this.window.view, at);
  }

  /** A record inside a body or a blank has the physical offset of some other place, so it fails this test. */
  private claimsPosition(position: number): boolean {
    const { headerSize } = this;
    const at = this.window.hold(position, headerSize + MAX_HEADER_SIZE) + headerSize;
    return getInt64(this.window.view, at + 28) === this.segment.start + position + headerSize;
  }

  private isRecordAt(position: number): boolean {
    return this.claimsPosition(position) && !this.check(position);
  }

  /** Whether the header at `position` is an earlier record's. A damaged offset alone does not make it one. */
  private isCopy(): boolean {
    const { window, segment, position } = this;
    const at = window.hold(position, MAX_HEADER_SIZE);
    const names = getInt64(window.view, at + FIELD_AT.physicalOffset);
    const original = names - segment.start;
    if (this.headerSize > 0 || names <= 0 || original >= position) return false;
    const time = storeTimeIn(window.view, at);
    if (time > 0 && time < this.lastTimestamp) return true;
    const header = window.bytes.subarray(at, at + HEADER_COMPARED);
    return original >= 0 && header.equals(readSegment(segment, original, HEADER_COMPARED));
  }

  private passStale(): void {
    const { physicalOffset: names, totalSize } = this.record;
    const start = this.segment.start + this.position;
    if (this.stale.at(-1)?.end !== start) this.stale.push({ start, end: start, count: 0, names, foreignAt: undefined });
    const run = this.stale.at(-1)!;
    run.end += totalSize;
    run.count++;
    if (names < this.segment.start) run.foreignAt ??= start;
    this.position += totalSize;
  }

  private stepOver(fault: RecordFault | 'misplaced'): void {
    const { position, segment } = this;
    const start = segment.start + position;
    if (this.isBlank(position)) {
      this.ending = { kind: 'blank', at: start };
      return;
    }
    const cause = this.describe(fault);
    // Padding ends with its page, which can be in the middle of a stale record.
    const torn = fault === 'bad-magic' ? start > 0 && this.claimsPosition(position) : !this.isCopy();
    // Where the lengths add up, the next record follows, and the damaged body need not be searched.
    const framed = fault === 'bad-crc' || fault === 'misplaced';
    this.lastNonZero = framed ? position + this.headerSize + this.record.totalSize : position;
    const limit = this.searchLimit();
    const found = this.search(this.lastNonZero, limit);
    const oldRecords = found === undefined ? 0 : this.countOldRecords(found, limit);
    if (found === undefined || oldRecords > 0) {
      const end = segment.start + this.lastNonZero;
      this.ending = { kind: 'open', at: start, debris: end > start ? { end, cause, torn, oldRecords } : undefined };
    } else {
      const end = segment.start + found;
      this.options.onDamage({ start, end, cause, stopsRecovery: fault !== 'misplaced', places: 1 });
      this.position = found;
    }
  }

  private describe(fault: RecordFault | 'misplaced'): string {
    const { record, position } = this;
    if (fault === 'misplaced') return `the record gives its physical offset as ${record.physicalOffset}`;
    const blank = this.blankSize(position);
    if (blank !== undefined) return `the blank's size is ${blank}, expected ${this.options.fileSize - position}`;
    const size = record.view.getInt32(record.start);
    const magic = record.view.getInt32(record.start + 4);
    return size === 0 && magic === 0 ? 'it holds zeros where a record should begin' : record.describe(fault);
  }

  /**
   * How far to look for more records. The rest of a sparse file is a hole, which is slow to read and holds nothing.
   * It is left out when the file's disk use is explained by what lies before, and no queue points into it.
   */
  private searchLimit(): number {
    const { start, size, allocated } = this.segment;
    if (allocated > this.position + (16 << 20)) return size;
    return Math.min(size, Math.max(allocated, this.position, this.options.dispatchedEnd - start) + (1 << 20));
  }

  /** The position of the first sound record or closing blank from `from` to `until`. Also advances `lastNonZero`. */
  private search(from: number, until: number): number | undefined {
    // The step grows, so that damage in every other record costs no more than the bytes between them.
    for (let step = 512; from < until; step = Math.min(SEARCH_STEP, step * 2)) {
      const length = Math.min(step, until - from);
      const reach = length + this.headerSize + BLANK_HEADER_SIZE;
      const at = this.window.hold(from, reach);
      const bytes = this.window.bytes.subarray(at, at + reach);
      if (!isAllZeros(bytes)) {
        this.lastNonZero = Math.max(this.lastNonZero, from + bytes.findLastIndex((byte) => byte !== 0) + 1);
        for (const index of magicPositions(bytes, length, this.headerSize)) {
          const candidate = from + index;
          if (this.isBlank(candidate) || this.isRecordAt(candidate)) return candidate;
        }
      }
      from += length;
    }
    return undefined;
  }

  /**
   * Recovery cuts the log without erasing anything, so what new records have not yet overwritten looks like damage
   * followed by sound records. Those give themselves away by all being older than the record before them.
   */
  private countOldRecords(from: number, limit: number): number {
    let count = 0;
    let position: number | undefined = from;
    while (this.mayHoldOldRecords && position !== undefined && !this.isBlank(position)) {
      this.check(position);
      if (this.record.storeTimestamp > this.lastTimestamp - RESTART_MS && !this.isOverruled(position)) {
        // One failed look ahead is enough for a file: more of them would take quadratic time.
        if (count > 0) this.mayHoldOldRecords = false;
        return 0;
      }
      count++;
      const end: number = position + this.headerSize + this.record.totalSize;
      this.lastNonZero = Math.max(this.lastNonZero, end);
      position = this.search(end, limit);
    }
    return count;
  }
}

/** Where in the first `length` bytes an entry could begin, going by its magic code alone. */
function magicPositions(bytes: Buffer, length: number, headerSize: number): number[] {
  const positions = [];
  const blank = headerSize > 0 ? { magic: ENTRY_BLANK_MAGIC, depth: 0 } : { magic: BLANK_MAGIC, depth: 4 };
  for (const { magic, depth } of [{ magic: RECORD_MAGIC_PREFIX, depth: headerSize + 4 }, blank]) {
    for (let at = bytes.indexOf(magic, depth); at >= 0 && at - depth < length; at = bytes.indexOf(magic, at + 1)) {
      positions.push(at - depth);
    }
  }
  return positions.sort((a, b) => a - b);
}
