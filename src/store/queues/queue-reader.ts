import path from 'node:path';
import { getInt64, viewOf } from '../../formats/bytes.js';
import { QUEUE_UNIT_SIZE, TAGS_CODE_AT, unitKind, type QueueUnit } from '../../formats/queue-unit.js';
import { encodeSegmentName } from '../../formats/segment-name.js';
import { bisect } from '../bisect.js';
import { readInto } from '../read.js';
import { readSegmentInto, type Segment } from '../segment-set.js';
import type { QueueFiles } from './queue-files.js';

/** Fills `target` with the units from `queueOffset` on, across files. Units that no file holds read as zeros. */
export function readUnits(dir: string, fileSize: number, queueOffset: number, target: Uint8Array): void {
  // A damaged record can name any queue offset.
  if (!(queueOffset >= 0 && queueOffset < 2 ** 48)) {
    target.fill(0);
    return;
  }
  for (let done = 0; done < target.length;) {
    const offset = queueOffset * QUEUE_UNIT_SIZE + done;
    const position = offset % fileSize;
    const length = Math.min(target.length - done, fileSize - position);
    readInto(dir + path.sep + encodeSegmentName(offset - position), target.subarray(done, done + length), position);
    done += length;
  }
}

type QueueSource = Pick<QueueFiles, 'dir' | 'segments' | 'stored' | 'isPlanned' | 'probedEnd' | 'edges' | 'edgesAt'>;

/** The same for a queue of either kind. */
export function readQueueUnits(
  { dir, segments, stored, isPlanned }: QueueSource,
  fileSize: number,
  queueOffset: number,
  target: Uint8Array,
): void {
  if (stored) stored.read(queueOffset, target);
  else if (isPlanned) readPlanned(segments, queueOffset * QUEUE_UNIT_SIZE, target.fill(0));
  else if (segments.length > 0) readUnits(dir, fileSize, queueOffset, target);
  else target.fill(0);
}

function readPlanned(segments: readonly Segment[], offset: number, target: Uint8Array): void {
  for (const segment of segments) {
    const from = Math.max(offset, segment.start);
    const until = Math.min(offset + target.length, segment.start + segment.size);
    if (from < until) readSegmentInto(segment, target.subarray(from - offset, until - offset), from - segment.start);
  }
}

/** What a pass over a queue's files has seen at its two ends. Offsets count units, except `lastOffset`. */
export enum EDGE {
  logStart,
  /** The units before this are filler, or point before that. */
  expiredUntil,
  end,
  /** The units from the end up to here are unused. */
  clearUntil,
  lastOffset,
  lastSize,
  width,
}

/** Spares the readers of this listing from opening its files for those places. */
export function noteEdges(files: QueueSource, edges: Float64Array, row: number): void {
  if (Number.isNaN(edges[row + EDGE.end])) return;
  files.edges = edges;
  files.edgesAt = row;
  files.probedEnd = edges[row + EDGE.end]!;
  files.stored?.noteFirst(edges[row + EDGE.expiredUntil]!, edges[row + EDGE.logStart]!);
}

const NO_UNITS = new Uint8Array(0);
const NO_VIEW = viewOf(NO_UNITS);
const FIRST_BATCH = 128;
const LARGEST_BATCH = 16_384;
const LARGEST_HELD = 2048;
const SCRATCH = new Uint8Array(LARGEST_BATCH * QUEUE_UNIT_SIZE);
const SCRATCH_VIEW = viewOf(SCRATCH);

function countUsed(view: DataView, length: number): number {
  let at = 0;
  while (at < length && view.getInt32(at) >= 0 && view.getInt32(at + 8) > 0) at += QUEUE_UNIT_SIZE;
  return at / QUEUE_UNIT_SIZE;
}

/**
 * Reads one queue's units by queue offset. Reading forwards is cheap: the batches grow. It holds no file open. Without
 * files, the queue is empty.
 */
export class QueueReader {
  /** The fields of the unit that `read` last visited. */
  physicalOffset = 0;
  size = 0;
  private batch = NO_UNITS;
  private view = NO_VIEW;
  private batchStart = 0;
  private batchEnd = 0;
  private largestBatch = LARGEST_HELD;
  /** Batches begin at a multiple of this, so that the last steps of a bisection fall in one batch. */
  protected readonly alignment: number = FIRST_BATCH;

  constructor(
    private readonly files: QueueSource = { dir: '', segments: [] },
    private readonly fileSize: number,
  ) {}

  /** NaN if no pass has seen the queue. */
  private edge(column: EDGE): number {
    return this.files.edges?.[this.files.edgesAt! + column] ?? NaN;
  }

  /** For one of thousands that are kept. */
  keepSmall(): void {
    this.largestBatch = FIRST_BATCH;
  }

  /** Where the units begin that a pass has not already found to be expired. */
  firstUnseen(logStart: number): number {
    return this.edge(EDGE.logStart) <= logStart ? this.edge(EDGE.expiredUntil) : this.firstQueueOffset;
  }

  read(queueOffset: number): QueueUnit['kind'] {
    const end = this.edge(EDGE.end);
    if (queueOffset >= end - 1 && queueOffset < this.edge(EDGE.clearUntil)) {
      this.physicalOffset = queueOffset < end ? this.edge(EDGE.lastOffset) : 0;
      this.size = queueOffset < end ? this.edge(EDGE.lastSize) : 0;
      return unitKind(this.physicalOffset, this.size);
    }
    const at = this.load(queueOffset);
    this.physicalOffset = getInt64(this.view, at);
    this.size = this.view.getInt32(at + 8);
    return unitKind(this.physicalOffset, this.size);
  }

  /** Undefined unless the unit is that of a message. */
  unitAt(queueOffset: number): { physicalOffset: number; size: number } | undefined {
    return this.read(queueOffset) === 'message' ? { physicalOffset: this.physicalOffset, size: this.size } : undefined;
  }

  tagsCodeAt(queueOffset: number): number {
    const at = this.load(queueOffset);
    return getInt64(this.view, at + TAGS_CODE_AT);
  }

  /** Fills `target` with the units from `queueOffset` on. */
  readMany(queueOffset: number, target: Uint8Array): Uint8Array {
    readQueueUnits(this.files, this.fileSize, queueOffset, target);
    return target;
  }

  /** A view of the unit's bytes, valid until the next call. */
  bytes(queueOffset: number): Uint8Array {
    const at = this.load(queueOffset);
    return this.batch.subarray(at, at + QUEUE_UNIT_SIZE);
  }

  private load(queueOffset: number): number {
    if (queueOffset < this.batchStart || queueOffset >= this.batchEnd) this.fetch(queueOffset);
    return (queueOffset - this.batchStart) * QUEUE_UNIT_SIZE;
  }

  private fetch(queueOffset: number): void {
    const held = this.batch.length / QUEUE_UNIT_SIZE;
    const isNear = queueOffset >= this.batchStart && queueOffset < this.batchStart + 3 * held;
    const count = Math.min(this.largestBatch, Math.max(FIRST_BATCH, isNear ? held * 4 : 0));
    if (count * QUEUE_UNIT_SIZE !== this.batch.length)
      this.view = viewOf((this.batch = new Uint8Array(count * QUEUE_UNIT_SIZE)));
    this.batchStart = Math.floor(queueOffset / this.alignment) * this.alignment;
    this.batchEnd = this.batchStart + count;
    this.readMany(this.batchStart, this.batch);
  }

  /** The queue offsets that the queue's files have room for. In RocksDB, its live ones. */
  get firstQueueOffset(): number {
    if (this.files.stored) return this.files.stored.first;
    return Math.floor((this.files.segments[0]?.start ?? 0) / QUEUE_UNIT_SIZE);
  }

  get offsetLimit(): number {
    if (this.files.stored) return this.files.stored.end;
    const last = this.files.segments.at(-1);
    return last ? Math.floor((last.start + this.fileSize) / QUEUE_UNIT_SIZE) : 0;
  }

  /** The given queue offset if a file holds it, else the first of the next file. */
  skipGap(queueOffset: number): number {
    const { stored } = this.files;
    // A gap's first unit is not passed over, so that the gap is seen.
    if (stored)
      return queueOffset > 0 && this.read(queueOffset - 1) === 'unused'
        ? Math.max(queueOffset, stored.skipGap(queueOffset))
        : queueOffset;
    const offset = queueOffset * QUEUE_UNIT_SIZE;
    for (const { start } of this.files.segments)
      if (start + this.fileSize > offset) return start <= offset ? queueOffset : Math.floor(start / QUEUE_UNIT_SIZE);
    return Math.max(queueOffset, 0);
  }

  /** The first queue offset of the third-last file, from where the broker looks for the queue's end. */
  get recoveryStart(): number {
    return Math.floor((this.files.segments.slice(-3)[0]?.start ?? 0) / QUEUE_UNIT_SIZE);
  }

  /** The next free queue offset as the broker finds it: the first unused unit from there on. */
  findEnd(): number {
    if (this.files.stored) return this.offsetLimit;
    let queueOffset = this.firstQueueOffset;
    for (const { start, allocated } of this.files.segments.slice(-3)) {
      queueOffset = Math.floor(start / QUEUE_UNIT_SIZE);
      const limit = queueOffset + this.fileSize / QUEUE_UNIT_SIZE;
      const isSeen = this.files.edges && start === this.files.segments.at(-1)!.start;
      queueOffset = isSeen ? this.edge(EDGE.end) : this.firstUnused(queueOffset, limit, allocated);
      if (queueOffset < limit) break;
    }
    return queueOffset;
  }

  /** The disk use of a file with a hole says roughly how much of it to read. */
  private firstUnused(from: number, limit: number, allocated: number): number {
    const guess = Math.min(LARGEST_BATCH, allocated < this.fileSize ? Math.ceil(allocated / QUEUE_UNIT_SIZE) + 1 : 0);
    let most = Math.max(FIRST_BATCH, guess);
    for (let queueOffset = from; queueOffset < limit; most = Math.min(LARGEST_BATCH, most * 2)) {
      const length = Math.min(most, Math.ceil(limit - queueOffset)) * QUEUE_UNIT_SIZE;
      this.readMany(queueOffset, SCRATCH.subarray(0, length));
      const used = countUsed(SCRATCH_VIEW, length);
      queueOffset += used;
      if (used * QUEUE_UNIT_SIZE < length) return queueOffset;
    }
    return Math.ceil(limit);
  }

  /** The same by bisection, which is right for a queue without holes. */
  probeEnd(): number {
    if (this.files.stored) return this.offsetLimit;
    return (this.files.probedEnd ??= this.bisectForEnd());
  }

  private bisectForEnd(): number {
    const last = this.files.segments.at(-1);
    if (!last) return 0;
    const first = Math.floor(last.start / QUEUE_UNIT_SIZE);
    const isUnused = (queueOffset: number) => this.read(queueOffset) === 'unused';
    // Most of a queue's last file is a hole, and its disk use says roughly where that begins.
    const guess = Math.min(this.offsetLimit, first + Math.ceil(last.allocated / QUEUE_UNIT_SIZE));
    return isUnused(guess) ? bisect(first, guess, isUnused) : bisect(guess, this.offsetLimit, isUnused);
  }

  /** The first queue offset below `end` whose record has not expired. */
  findStart(logStart: number, end: number): number {
    const isLive = (queueOffset: number) => this.read(queueOffset) !== 'filler' && this.physicalOffset >= logStart;
    return isLive(this.firstQueueOffset)
      ? Math.min(this.firstQueueOffset, end)
      : bisect(this.firstQueueOffset, end, isLive);
  }
}
