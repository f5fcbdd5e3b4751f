import { getInt64, viewOf } from '../../formats/bytes.js';
import { QUEUE_UNIT_SIZE } from '../../formats/queue-unit.js';
import { bisect } from '../../store/bisect.js';
import { type StoreLayout, openQueue } from '../../store/layout.js';
import { RecordCursor } from '../../store/log/record-cursor.js';
import type { QueueReader } from '../../store/queues/queue-reader.js';
import type { RightUnits } from './generations.js';

/** A queue as a plan will leave it. `planned` units, in order of queue offset, replace those of its files. */
export class PlannedQueue {
  readonly min: number;
  readonly max: number;
  private readonly reader: QueueReader;

  constructor(
    private readonly layout: StoreLayout,
    topic: string,
    { min, max }: { min: number; max: number },
    private readonly planned: readonly RightUnits[] = [],
    queueId = 0,
  ) {
    [this.min, this.max] = [min, max];
    this.reader = openQueue(layout, topic, queueId);
  }

  physicalOffsetOf(queueOffset: number): number | undefined {
    const { planned, reader } = this;
    const units = planned[bisect(0, planned.length, (i) => planned[i]!.queueOffset > queueOffset) - 1];
    const at = units ? (queueOffset - units.queueOffset) * QUEUE_UNIT_SIZE : Infinity;
    if (units && at < units.bytes.length) return getInt64(viewOf(units.bytes), at);
    return reader.unitAt(queueOffset)?.physicalOffset;
  }

  /** The first queue offset whose record was written after a physical offset. Unlike store times, those never step back. */
  firstAfter(physicalOffset: number): number {
    return bisect(this.min, this.max, (at) => (this.physicalOffsetOf(at) ?? Infinity) > physicalOffset);
  }

  /** Each queue offset from `from` on that `isWanted`, with its record unless that cannot be read. */
  *read(from: number, isWanted?: (queueOffset: number) => boolean): Generator<[number, RecordCursor | undefined]> {
    const cursor = new RecordCursor(this.layout);
    try {
      for (let queueOffset = Math.max(from, this.min); queueOffset < this.max; queueOffset++) {
        if (isWanted?.(queueOffset) === false) continue;
        const offset = this.physicalOffsetOf(queueOffset);
        yield [queueOffset, offset !== undefined && cursor.moveTo(offset) ? cursor : undefined];
      }
    } finally {
      cursor.close();
    }
  }
}
