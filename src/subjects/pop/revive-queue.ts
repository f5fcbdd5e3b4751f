// What lies ahead of one revive cursor.

import type { CommitLogRecord } from '../../formats/commit-log/record.js';
import {
  decodePopRecord,
  isReviveCursor,
  isReviveTopic,
  PopLedger,
  retryTopicsFor,
  type Popped,
} from '../../formats/pop.js';
import { listUnder } from '../../formats/lists.js';
import { allQueues, queueKey, type StoreLayout } from '../../store/layout.js';
import { QueueMessages } from '../../store/queues/queue-messages.js';
import { identityOf } from '../../survey/transaction-records.js';
import type { ConsumerOffset } from '../../formats/config/consumer-offsets.js';
import { PlannedQueue } from '../../survey/queues/planned-queue.js';
import type { Survey } from '../../survey/survey.js';

/** A message that a group was handed, and has not acked. */
export interface Flight extends Omit<Popped, 'queueOffsets'> {
  queueOffset: number;
  record: Pick<CommitLogRecord, 'physicalOffset' | 'totalSize' | 'storeTimestamp'>;
  /** Of its next try. */
  attempt: string;
}

const attemptOf = (record: CommitLogRecord, more = 0) => `${identityOf(record)} ${record.reconsumeTimes + more}`;

/** Looks up the messages that checkpoints name, and their retries. */
export class PoppedMessages {
  private readonly queues = new Map<string, QueueMessages>();
  private readonly retries = new Map<string, { from: number; times: Map<string, number[]> }>();

  constructor(
    private readonly layout: StoreLayout,
    /** With it, the queues are read as a plan will leave them. */
    private readonly plan?: Pick<Survey, 'audits' | 'generations'>,
  ) {}

  /** Every queue that has files, or will have. */
  queuesWhere(isWanted: (topic: string) => boolean): { topic: string; queueId: number }[] {
    return [...(this.plan?.audits.values() ?? allQueues(this.layout))].filter(({ topic }) => isWanted(topic));
  }

  queue(topic: string, queueId: number): QueueMessages {
    const key = queueKey(topic, queueId);
    if (!this.queues.has(key)) {
      const [audit, units] = [this.plan?.audits.get(key), this.plan?.generations.get(key)?.rightUnits];
      const planned = audit && units?.length ? new PlannedQueue(this.layout, topic, audit, units, queueId) : undefined;
      this.queues.set(key, new QueueMessages(this.layout, topic, queueId, planned));
    }
    return this.queues.get(key)!;
  }

  /** A broker passes over a message that it cannot read, and so do we. */
  flightsOf({ group, topic, queueId, queueOffsets, poppedAt, visibleAt }: Popped): Flight[] {
    return queueOffsets.flatMap((queueOffset) => {
      const found = this.queue(topic, queueId).at(queueOffset);
      if (!found) return [];
      const record = {
        physicalOffset: found.physicalOffset,
        totalSize: found.totalSize,
        storeTimestamp: found.storeTimestamp,
      };
      return { group, topic, queueId, queueOffset, poppedAt, visibleAt, record, attempt: attemptOf(found, 1) };
    });
  }

  /** Whether the log has its retry. Each retry answers for one flight. */
  takeRetry(flight: Flight): boolean {
    return retryTopicsFor(flight).some((topic) => {
      const times = this.retriesIn(topic, flight.visibleAt).get(flight.attempt) ?? [];
      const index = times.findIndex((time) => time >= flight.visibleAt);
      return index >= 0 && times.splice(index, 1).length > 0;
    });
  }

  /** By attempt, the store times of those since a time. */
  private retriesIn(topic: string, since: number): Map<string, number[]> {
    const known = this.retries.get(topic) ?? { from: Infinity, times: new Map<string, number[]>() };
    this.retries.set(topic, known);
    if (since >= known.from) return known.times;
    for (const { queueId } of this.queuesWhere((each) => each === topic)) {
      const queue = this.queue(topic, queueId);
      const until = known.from === Infinity ? queue.max : queue.firstSince(known.from);
      for (let at = queue.firstSince(since); at < until; at++) {
        const retry = queue.at(at);
        if (retry) listUnder(known.times, attemptOf(retry)).push(retry.storeTimestamp);
      }
    }
    known.from = since;
    return known.times;
  }
}

/** A checkpoint's queue offset and store time. */
type Arrival = { at: number; arrivedAt: number };

export interface ReviveQueue {
  topic: string;
  queueId: number;
  /** Undefined if the table has none. The broker then begins at the queue's start. */
  cursor: bigint | undefined;
  max: number;
  isBeyond: boolean;
  /** Unacked messages after the cursor: those still to be revived, and those that have been. */
  waiting: number;
  revived: number;
  /** The cursor that passes no waiting message, and how many revived ones it still repeats. */
  rightCursor: number;
  repeatsLeft: number;
  /** Has the waiting ones. Some of their acks may be on their way. */
  ledger: PopLedger<Arrival>;
}

/** A cursor beyond the queue shows nothing, so then all of it is read. `end` is where the log says that it ends. */
function readReviveQueue(
  messages: PoppedMessages,
  topic: string,
  queueId: number,
  cursor: bigint | undefined,
  end: number,
): ReviveQueue {
  const queue = messages.queue(topic, queueId);
  const max = Math.max(queue.max, end);
  const isBeyond = cursor !== undefined && cursor >= max;
  const ledger = new PopLedger<Arrival>();
  for (let at = Math.max(queue.min, isBeyond ? 0 : Number(cursor ?? -1n) + 1); at < queue.max; at++) {
    const record = queue.at(at);
    if (record) ledger.add(decodePopRecord(record), { at, arrivedAt: record.storeTimestamp });
  }
  const found = { waiting: 0, revived: 0, rightCursor: queue.max - 1, repeatsLeft: 0 };
  for (const checkpoint of ledger.unacked().sort((a, b) => a.at - b.at)) {
    const flights = messages.flightsOf(checkpoint);
    const waiting = flights.filter((flight) => !messages.takeRetry(flight));
    if (waiting.length > 0) found.rightCursor = Math.min(found.rightCursor, checkpoint.at - 1);
    found.waiting += waiting.length;
    found.revived += flights.length - waiting.length;
    if (checkpoint.at > found.rightCursor) found.repeatsLeft += flights.length - waiting.length;
    checkpoint.queueOffsets = waiting.map(({ queueOffset }) => queueOffset);
  }
  return { topic, queueId, cursor, max, isBeyond, ledger, ...found };
}

/** By these offsets. `endOf` is undefined for a queue that cannot be judged. */
export function readReviveQueues(
  messages: PoppedMessages,
  offsets: readonly ConsumerOffset[],
  endOf: (key: string, cursor: bigint | undefined) => number | undefined = () => 0,
): ReviveQueue[] {
  const named = [
    ...messages.queuesWhere(isReviveTopic).map(({ topic, queueId }) => ({ topic, queueId, offset: -1n })),
    ...offsets.filter(isReviveCursor),
  ];
  const byKey = new Map(named.map((queue) => [queueKey(queue.topic, queue.queueId), queue]));
  return [...byKey]
    .flatMap(([key, { topic, queueId, offset }]) => {
      const cursor = offset === -1n ? undefined : offset;
      const end = endOf(key, cursor);
      return end === undefined ? [] : readReviveQueue(messages, topic, queueId, cursor, end);
    })
    .sort((a, b) => a.queueId - b.queueId);
}
