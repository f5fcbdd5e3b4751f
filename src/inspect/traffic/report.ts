// Times are store times, in milliseconds since 1970. Names of topics and groups are as the store has them: not safe
// to print as they are, and nor are the sentences that quote them.

export interface TrafficReport {
  store: string;
  /** A broker was running, so the log has grown since. */
  live: boolean;
  /** What the report was narrowed to. */
  filter: { since: number | null; until: number | null; group: string | null };
  /** Null if no record was counted. Every series is then empty. */
  timeline: Timeline | null;
  /** Every record in the span, whatever the group. */
  total: Series;
  /** The largest topics by bytes, largest first. With a group, only its retry and dead-letter topics. */
  topics: TopicTraffic[];
  /** The topics that `topics` leaves out, as one. Null if there are none. */
  otherTopics: Series | null;
  /** The groups with the most retries, most first. */
  groups: GroupRetries[];
  /** The retries of the groups that `groups` leaves out. */
  otherRetries: number;
  /** In order of time: the largest ones, if `stormCount` says that there were more. */
  storms: RetryStorm[];
  stormCount: number;
  /** The answer in a sentence or two. */
  summary: string;
  /** How a storm causes false `FLUSH_SLAVE_TIMEOUT`s on this broker, a paragraph each. Empty without a storm. */
  explanation: string[];
  /** What to do, most useful first. Commands and settings are in backticks. Empty without a storm. */
  remedies: string[];
  /** What was stepped over or left out, such as damage, a sentence or two each. */
  notes: string[];
}

/** Bucket `i` of every series holds the times from `start + i * bucketMs` up to the next bucket. */
export interface Timeline {
  start: number;
  bucketMs: number;
  buckets: number;
  /** Of the oldest and the newest record counted. */
  firstTime: number;
  lastTime: number;
}

export interface Volume {
  records: number;
  bytes: number;
}

export interface Series extends Volume {
  recordsByBucket: number[];
  bytesByBucket: number[];
}

/** Everything written for a topic, which is the sum of the three kinds. */
export interface TopicTraffic extends Series {
  topic: string;
  /** Written straight to the topic. */
  direct: Volume;
  /** Written for it to one of the broker's own topics, to wait for a delay, a timer or a transaction's end. */
  parked: Volume;
  /** The broker's second write of a parked message, when its wait was over. */
  copies: Volume;
}

export interface GroupRetries {
  group: string;
  /** Each counts once, when it was first written. */
  retries: number;
  retriesByBucket: number[];
  /** Of every write for the group's retries and dead letters, copies too. */
  bytes: number;
  deadLetters: number;
  /** The highest `reconsumeTimes` among the retries. */
  maxRound: number;
  /** Where the failed messages were first sent, most retries first. A null topic stands for the rest. */
  firstTopics: { topic: string | null; retries: number }[];
}

export interface RetryStorm {
  group: string;
  /** Of the first and the last write for its retries. */
  start: number;
  end: number;
  retries: number;
  bytes: number;
  /** The most bytes that were written for them in one second. */
  peakBytesPerSecond: number;
  /** How many sends were exposed. Exposure is not failure: the log cannot tell which of them timed out. */
  exposedCount: number;
  /** Those with the largest backlog, if `exposedCount` says that there were more. In log order. */
  exposedSends: ExposedSend[];
  /** Who, when and how much, in a few sentences. It names no time of day, which depends on the reader's zone. */
  description: string;
}

/** A send that was stored behind more unreplicated bytes than five transfers to a slave can carry. */
export interface ExposedSend {
  physicalOffset: bigint;
  /** The id that the broker gave the producer, which holds that offset. */
  offsetMsgId: string;
  /** The id that the producer logs as `msgId`. */
  uniqueKey: string | null;
  topic: string;
  storeTimestamp: number;
  /** From the end of the send before it to its own end. */
  backlogBytes: number;
}
