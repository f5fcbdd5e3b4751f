import { BATCH_UNIT_SIZE, readBatchUnitFields, type BatchUnitFields } from '../../formats/batch-unit.js';
import { setInt64, viewOf } from '../../formats/bytes.js';
import { QUEUE_UNIT_SIZE } from '../../formats/queue-unit.js';
import { bisect } from '../bisect.js';
import { readSegmentInto, type Segment } from '../segment-set.js';

const WINDOW_UNITS = 256;
/** A little more than the two pages that a power cut can leave unwritten. */
const HOLE_LOOKAHEAD = 256;
const MAX_OFFSET = 2 ** 48;

/**
 * A queue in `batchconsumequeue`. A unit stands for several queue offsets, so its place does not tell them. Units are
 * counted by `index` through the files that exist, which passes over absent ones.
 */
export class BatchQueue {
  readonly perFile: number;
  readonly indexLimit: number;
  private readonly window = new Uint8Array(WINDOW_UNITS * BATCH_UNIT_SIZE);
  private readonly view = viewOf(this.window);
  private windowStart = 0;
  private windowEnd = 0;
  private last: number | undefined;

  constructor(
    private readonly segments: readonly Segment[],
    fileSize: number,
  ) {
    this.perFile = Math.floor(fileSize / BATCH_UNIT_SIZE);
    this.indexLimit = segments.length * this.perFile;
  }

  unitAt(index: number): BatchUnitFields | undefined {
    if (index < 0 || index >= this.indexLimit) return undefined;
    if (index < this.windowStart || index >= this.windowEnd) {
      const inFile = index % this.perFile;
      const first = inFile - (inFile % WINDOW_UNITS);
      readSegmentInto(this.segments[Math.floor(index / this.perFile)]!, this.window, first * BATCH_UNIT_SIZE);
      this.windowStart = index - inFile + first;
      this.windowEnd = this.windowStart + Math.min(WINDOW_UNITS, this.perFile - first);
    }
    return readBatchUnitFields(this.view, (index - this.windowStart) * BATCH_UNIT_SIZE);
  }

  get firstQueueOffset(): number {
    return this.unitAt(this.nextSound(0))?.base ?? 0;
  }

  /** The queue offset after the last unit, by bisection. It looks past small holes. */
  get offsetLimit(): number {
    this.last ??= bisect(0, this.indexLimit, (index) => this.nextSound(index) < 0) - 1;
    const unit = this.unitAt(this.last);
    return unit ? unit.base + unit.count : 0;
  }

  /** The index at which the broker ends the queue: that of the first bad unit in its last three files. */
  findEndIndex(): number {
    let index = Math.max(0, this.segments.length - 3) * this.perFile;
    while (this.unitAt(index)) index++;
    return index;
  }

  findEnd(): number {
    const unit = this.unitAt(this.findEndIndex() - 1);
    return unit && unit.base < MAX_OFFSET ? unit.base + unit.count : this.firstQueueOffset;
  }

  /** The given queue offset if a unit stands for it, else the first of the next unit. */
  skipGap(queueOffset: number): number {
    return Math.max(queueOffset, this.unitAt(this.nextSound(this.indexOf(queueOffset)))?.base ?? this.offsetLimit);
  }

  /** The index of the first unit that ends after a queue offset. */
  indexOf(queueOffset: number): number {
    return bisect(0, this.indexLimit, (index) => {
      const unit = this.unitAt(this.nextSound(index));
      return !unit || unit.base + unit.count > queueOffset;
    });
  }

  /** Fills `target` with a plain unit for each queue offset from `first` on, and `times` with their store times. */
  readUnits(first: number, target: Uint8Array, times?: Float64Array): void {
    target.fill(0);
    const view = viewOf(target);
    const end = first + target.length / QUEUE_UNIT_SIZE;
    for (let index = this.nextSound(this.indexOf(first)); index >= 0; index = this.nextSound(index + 1)) {
      const { base, count, physicalOffset, size, tagsCode, storeTimestamp } = this.unitAt(index)!;
      if (base >= end) break;
      for (let queueOffset = Math.max(base, first); queueOffset < Math.min(base + count, end); queueOffset++) {
        const at = (queueOffset - first) * QUEUE_UNIT_SIZE;
        setInt64(view, at, physicalOffset);
        view.setInt32(at + 8, size);
        view.setBigInt64(at + 12, tagsCode);
        if (times) times[queueOffset - first] = storeTimestamp;
      }
    }
  }

  /** The first unit from here on that a search by queue offset can trust, or -1: one that overlaps neither neighbour. */
  private nextSound(from: number): number {
    let before = this.unitAt(from - 1);
    let unit = this.unitAt(from);
    for (let index = from; index < Math.min(from + HOLE_LOOKAHEAD, this.indexLimit); index++) {
      const after = this.unitAt(index + 1);
      if (unit && unit.base < MAX_OFFSET && !overlaps(before, unit) && !overlaps(unit, after)) return index;
      [before, unit] = [unit, after];
    }
    return -1;
  }
}

function overlaps(first: BatchUnitFields | undefined, second: BatchUnitFields | undefined): boolean {
  return first !== undefined && second !== undefined && first.base + first.count > second.base;
}
