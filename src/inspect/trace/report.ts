import type { Finding } from '../../subjects/index.js';

/** What a query can be. One string may be several of these. */
export type TraceReading = 'offset-id' | 'physical-offset' | 'unique-key' | 'key';

/** Where a group's saved offset lies with respect to one record. */
export interface TraceConsumer {
  group: string;
  /** The next queue offset that it will read. Null if it has an offset only for other queues of the topic. */
  offset: bigint | null;
  /** Null without an offset, or with one that lies beyond the queue. */
  passed: boolean | null;
  /** Set if POP has handed it to the group, which has not acked it. `fate` is as for a delayed message. */
  inFlight?: { poppedAt: number; visibleAt: number; fate: 'pending' | 'stuck' | 'skipped'; locksQueue: boolean };
}

/** One record of a message's history. Times are Unix milliseconds. */
export interface TraceEvent {
  /** Later releases add kinds. */
  kind:
    | 'stored'
    | 'parked'
    | 'delivered'
    | 'recovered'
    | 'retry'
    | 'dead-lettered'
    | 'half'
    | 'checked-back'
    | 'committed'
    | 'rolled-back'
    | 'abandoned'
    | 'timer-rolled'
    | 'cancelled'
    | 'placeholder';
  storeTimestamp: number;
  physicalOffset: bigint;
  offsetMsgId: string;
  topic: string;
  queueId: number;
  queueOffset: bigint;
  /** The producer sent the message again, or the broker delivered the same parked record again. */
  repeated?: true;
  /** Of a retry or a dead letter. */
  group?: string;
  /** Which retry this is, or how many check-backs there have been. */
  attempt?: number;
  /** Set where the record waits for a time, at a delay level or in the timer wheel. */
  wait?: TraceWait;
  /** Set where consumers could read the record: whether a unit of its queue leads to it. Null if that is not known. */
  queued?: boolean | null;
  /** The groups that have offsets in its topic. Absent if those cannot be read, or it is in no queue. */
  consumers?: TraceConsumer[];
  /** It is in its queue, but the broker's tables or `brokerPermission` keep a consumer from it. */
  unserved?: true;
}

export interface TraceWait {
  /** Null for a timer. */
  level: number | null;
  /** Where it goes when it is due. */
  topic: string | null;
  dueAt: number | null;
  /** The store does not show this level's delay, so `dueAt` goes by the default table. */
  dueIsAssumed?: true;
  /** `pending`, `stuck` and `skipped` are as `verify` counts them. A later record stands in for one that is `replaced`. */
  fate: 'delivered' | 'replaced' | 'cancelled' | 'pending' | 'stuck' | 'skipped' | 'unknown';
}

/** Where a message stands. Later releases add states. */
export type TraceState =
  | 'lost'
  | 'stuck'
  | 'skipped'
  | 'unqueued'
  | 'unserved'
  | 'unknown'
  | 'pending'
  | 'in-flight'
  | 'open'
  | 'dead-lettered'
  | 'abandoned'
  | 'rolled-back'
  | 'cancelled'
  | 'retried'
  | 'committed'
  | 'delivered'
  | 'stored';

export interface TracedMessage {
  readAs: TraceReading;
  uniqueKey: string | null;
  keys: string[];
  tags: string | null;
  /** The topic that its producer sent it to. */
  topic: string;
  bornTimestamp: number;
  bornHost: string;
  /** Where groups or sends have fared differently, the one that most needs attention. */
  state: TraceState;
  /** The state as a sentence. */
  summary: string;
  /** In log order. */
  events: TraceEvent[];
  /** Those of `verify` that bear on this message, with what to run. */
  findings: Finding[];
  /** What the story lacks, as sentences. */
  notes: string[];
}

/** Why a query that names a place in the log leads to no message. */
export interface TraceMiss {
  readAs: 'offset-id' | 'physical-offset';
  physicalOffset: bigint;
  /** The broker that an offset id names. */
  storeHost: string | null;
  cause: 'other-broker' | 'expired' | 'beyond-log' | 'missing-file' | 'damaged' | 'lost' | 'inside-record' | 'padding';
  message: string;
  /** The command to run next, quoted for a POSIX shell. */
  command?: string;
}

/** A message with that id or key which a repair gave up, as the repair's export has it. */
export interface GivenUpMessage {
  /** The repair's id. */
  repair: string;
  exportFile: string;
  topic: string;
  queueId: number;
  queueOffset: bigint;
  /** Where its record was. Null if its unit was lost too. */
  physicalOffset: bigint | null;
}

/** Why the whole log was read. Later releases add reasons. */
export type ScanReason =
  'requested' | 'not-found' | 'no-index' | 'no-key' | 'many-records' | 'crashed' | 'repaired' | 'damage' | 'state';

export interface TraceReport {
  store: string;
  /** As it was looked for: without the space around it. */
  query: string;
  found: boolean;
  /** A broker was running, so the story may have gone on since. */
  live: boolean;
  /** The times are those of the log's first and last record, and null if it has none. */
  searched: {
    /**
     * Set if the key index gave the answer: under how many topics the key was looked up, and the ranges of the log that
     * were read because it has no entries for them.
     */
    index: { topics: number; gaps: { minOffset: bigint; maxOffset: bigint }[] } | null;
    /** Set otherwise. */
    scanReason: ScanReason | null;
    /** After a scan, all that the log has. Else those that were read one by one. */
    records: number;
    minOffset: bigint;
    maxOffset: bigint;
    firstTime: number | null;
    lastTime: number | null;
  };
  /** In the order of their first records, with one that an offset names ahead of the rest. */
  messages: TracedMessage[];
  /** Set if `limit` left messages out: how many records have the key, and the command that lists them. */
  more: { records: number; command: string } | null;
  miss: TraceMiss | null;
  /** These do not count towards `found`, which is about the log. */
  givenUp: GivenUpMessage[];
  /** What could not be read, as sentences. */
  notes: string[];
}
