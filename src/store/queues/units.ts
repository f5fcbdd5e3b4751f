import type { CommitLogRecord } from '../../formats/commit-log/record.js';
import { openQueue, type StoreLayout } from '../layout.js';
import type { QueueReader } from './queue-reader.js';

const WITH_LARGE_BATCHES = 256;

/** Reads units by queue, keeping each queue's last batch. */
export class Units {
  private readonly readers = new Map<string, Map<number, QueueReader>>();
  private count = 0;
  private last: { topic: string; queueId: number; reader: QueueReader } | undefined;

  constructor(private readonly layout: StoreLayout) {}

  reader(topic: string, queueId: number): QueueReader {
    if (this.last?.queueId === queueId && this.last.topic === topic) return this.last.reader;
    let ofTopic = this.readers.get(topic);
    if (!ofTopic) this.readers.set(topic, (ofTopic = new Map<number, QueueReader>()));
    let reader = ofTopic.get(queueId);
    if (!reader) {
      ofTopic.set(queueId, (reader = openQueue(this.layout, topic, queueId)));
      if (++this.count > WITH_LARGE_BATCHES) reader.keepSmall();
    }
    this.last = { topic, queueId, reader };
    return reader;
  }

  at(topic: string, queueId: number, queueOffset: number): { physicalOffset: number; size: number } | undefined {
    return this.reader(topic, queueId).unitAt(queueOffset);
  }

  /** Whether the unit at a record's queue offset points back to it. */
  vouchFor({ topic, queueId, queueOffset, physicalOffset, totalSize }: CommitLogRecord): boolean {
    const unit = this.at(topic, queueId, Number(queueOffset));
    return unit?.physicalOffset === Number(physicalOffset) && unit.size === totalSize;
  }
}
