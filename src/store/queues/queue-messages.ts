import type { CommitLogRecord } from '../../formats/commit-log/record.js';
import { takesOffset } from '../../formats/further-offsets.js';
import { bisect } from '../bisect.js';
import { openQueue, type StoreLayout } from '../layout.js';
import { recordAt } from '../log/log-reader.js';
import type { QueueReader } from './queue-reader.js';

/** A queue's messages by queue offset and by time, from its files and with no scan. A queue with no files is empty. */
export class QueueMessages {
  /** The first live queue offset, and the next free one. */
  readonly min: number;
  readonly max: number;
  private readonly reader: QueueReader;

  constructor(
    private readonly layout: StoreLayout,
    readonly topic: string,
    readonly queueId: number,
    /** Stands in for its files. */
    private readonly planned?: { min: number; max: number; physicalOffsetOf(queueOffset: number): number | undefined },
  ) {
    this.reader = openQueue(layout, topic, queueId);
    this.max = planned?.max ?? this.reader.probeEnd();
    this.min = planned?.min ?? this.reader.findStart(layout.log.segments[0]?.start ?? 0, this.max);
  }

  /** Undefined if the queue offset is out of range, or its unit does not lead to a sound record of this topic. */
  at(queueOffset: number): CommitLogRecord | undefined {
    if (queueOffset < this.min || queueOffset >= this.max) return undefined;
    const record = recordAt(
      this.layout,
      this.planned ? this.planned.physicalOffsetOf(queueOffset) : this.reader.unitAt(queueOffset)?.physicalOffset,
    );
    const isOurs =
      record && (record.topic === this.topic || takesOffset(record, this.topic, this.queueId, queueOffset));
    return isOurs ? record : undefined;
  }

  /** The first queue offset stored at or after a time. A record that cannot be read counts as such, so that none is skipped. */
  firstSince(time: number): number {
    return bisect(this.min, this.max, (queueOffset) => (this.at(queueOffset)?.storeTimestamp ?? Infinity) >= time);
  }

  /** Newest first. */
  *last(count: number): Generator<CommitLogRecord> {
    for (let queueOffset = this.max - 1; queueOffset >= Math.max(this.min, this.max - count); queueOffset--) {
      const record = this.at(queueOffset);
      if (record) yield record;
    }
  }
}
