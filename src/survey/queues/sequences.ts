import { queueKey } from '../../store/layout.js';
import { ownsRecords } from '../../store/queues/storage.js';
import { hasUnits, type QueueRun } from './claims.js';

/**
 * Records of one queue in consecutive queue offsets, from `first` up to `end`, whatever their units say. Offsets are
 * physical.
 */
export interface Span {
  first: number;
  end: number;
  firstOffset: number;
  lastOffset: number;
  /** Whether its first and its last record have their units. */
  hasFirstUnit: boolean;
  hasLastUnit: boolean;
}

export interface Sequence {
  topic: string;
  queueId: number;
  /** In log order. A healthy queue has one. */
  spans: Span[];
}

/** With more breaks than this, a queue has some other trouble than a few damaged headers. */
const MAX_SPANS = 200;

/** The order in which the log's records take the offsets of each queue, by `queueKey`. */
export class Sequences extends Map<string, Sequence> {
  of(topic: string, queueId: number): Sequence {
    const key = queueKey(topic, queueId);
    let sequence = this.get(key);
    if (!sequence) this.set(key, (sequence = { topic, queueId, spans: [] }));
    return sequence;
  }

  add({ key, topic, queueId, run, lastOffset }: QueueRun): void {
    // A header does not name a record's light queue offsets.
    if (!ownsRecords(topic)) return;
    const spans = this.get(key)?.spans ?? [];
    const { queueOffset: first, firstOffset } = run;
    let span = spans.at(-1);
    if (!span || (span.end !== first && spans.length < MAX_SPANS)) {
      span = { first, firstOffset, hasFirstUnit: hasUnits(run), end: 0, lastOffset: 0, hasLastUnit: false };
      if (this.has(key)) spans.push(span);
      else this.set(key, { topic, queueId, spans: [span] });
    }
    span.end = first + run.count;
    span.lastOffset = lastOffset;
    span.hasLastUnit = hasUnits(run);
  }
}
