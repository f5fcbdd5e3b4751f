import type { SegmentSet } from '../segment-set.js';
import type { StoredQueue } from './stored-queue.js';

export interface QueueFiles extends SegmentSet {
  topic: string;
  queueId: number;
  dir: string;
  /** Set for a batch queue, whose files have a size of their own. */
  batchFileSize?: number;
  /** Set if the queue is in RocksDB. Then it has no segments, and `dir` is the database's. */
  stored?: StoredQueue;
  /** Its segments are as a plan will leave them, and not as its folder has them. */
  isPlanned?: boolean;
  /** A listing stands for one moment, so its end is looked for once. */
  probedEnd?: number;
  /** What a pass over its files has seen: a table, and where its row of `EDGE` begins. */
  edges?: Float64Array;
  edgesAt?: number;
}
