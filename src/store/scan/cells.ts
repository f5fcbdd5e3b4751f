// The tables that the kernel fills and the rest of the program reads. Both compilers read this file.

/** How the unit at a record's queue offset compares with the record. */
export const UNIT_MATCHES = 0;
export const UNIT_MISSING = 1;
export const UNIT_WRONG = 2;
export const UNIT_TAG_DIFFERS = 3;
/** Added to the state of a lone unit that does not match, where the record may only be repeating another's queue offset. */
export const UNIT_IN_DOUBT = 8;

/** Light queues have the id 0, or that of their record's own queue. */
export const LIGHT_ID_ZERO = 1;
export const LIGHT_ID_OWN = 2;

/** A queue that a range mentions, in 32-bit integers. Its topic is `topicLength` bytes at `topic` in kernel memory. */
export enum QUEUE {
  /** The first 16 bytes of the topic, so that most lookups read this row alone. */
  head = 0,
  queueId = 4,
  topic,
  topicLength,
  hash,
  /** Its latest block, or -1. */
  block,
  /** The group with whose units its own are summed, or `MAX_GROUPS` if they are not. */
  group,
  isSchedule,
  isTimers,
  /** The number of the last record that named it in its list of light queues. */
  claimedBy,
  /** Of the range's records that are stored in it. */
  records,
  bytes,
  /** A row is one line of the processor's cache. */
  width = 16,
}

/** Records of one queue at consecutive queue offsets, whose units one read can fetch. In doubles, as are the tables below. */
export enum BLOCK {
  queue,
  marks,
  queueOffset,
  /** 0 while it is not in use, and once the sums have shown that its units match. */
  count,
  firstOffset,
  lastOffset,
  lastEnd,
  group,
  width,
}
export const BLOCK_IN_DOUBT = 1;
/** The host has also read the store times that the units give. */
export const BLOCK_HAS_TIMES = 2;

/** Records of one queue, at consecutive queue offsets, whose units are in the same state. */
export enum RUN {
  queue,
  state,
  queueOffset,
  count,
  firstOffset,
  lastOffset,
  lastEnd,
  /** Where in kernel memory its units lie, as they should be. */
  units,
  width,
}

/** Where the units of one queue differ from its records, those of its whole group are fetched. */
export const MAX_GROUPS = 1024;
/** One for each range and group: enough for a log of 8 TiB. Further ranges are compared unit by unit. */
export const MAX_SUMS = 1 << 23;
export const MAX_KNOWN_QUEUES = 1 << 19;
export const MAX_KNOWN_TOPIC = 255;

export const DELAY_PARKED = 0;
export const DELAY_COPY = 1;
/** A record that is no copy by its properties, but has some of a copy's, or damaged ones. */
export const DELAY_LIKE_A_COPY = 2;
/** A skipped message that was sent again. Its row has only the origin, and the origin's store time. */
export const DELAY_RESENT = 3;

/** A parked record or a delivered copy. A copy has only the first seven. */
export enum EVENT {
  kind,
  /** 0 for a copy that does not say. */
  level,
  keyHigh,
  keyLow,
  storeTimestamp,
  /** The physical offset of the skipped record that it says it stands in for, or -1. */
  origin,
  physicalOffset,
  queueOffset,
  size,
  /** The queue that it is bound for, or -1. */
  target,
  /** The delay that its unit gives, unless the unit is sound but does not say (unknown), or needs writing (lost). */
  unitDelay,
  width,
}
export const DELAY_UNKNOWN = -1;
export const DELAY_LOST = -2;

/**
 * A record of the timer topic, or the end of one: its copy or its rolled successor. An end has only a kind, a key, a
 * store time and a physical offset. These are the row's doubles, which follow its integers.
 */
export enum TIMER {
  storeTimestamp = 3,
  queueOffset,
  physicalOffset,
  /** NaN if TIMER_OUT_MS is no number. */
  dueAt,
  /** A hash of due time and UNIQ_KEY, which a cancellation shares with its timer. 0 if there is no key. */
  name,
  width,
}
/** The 32-bit integers with which that row begins. */
export enum TIMER_INT {
  kind,
  keyHigh,
  keyLow,
  size,
  /** The queue that it is bound for, or -1. For a cancellation, one of the topic that it names, or -1 for any. */
  target,
}
export const TIMER_SET = 0;
export const TIMER_CANCELS = 1;
export const TIMER_DELIVERED = 2;
export const TIMER_ROLLED = 3;
/** A copy with no TIMER_DEQUEUE_MS, as 5.5.0 writes under `timerRocksDBEnable`. */
export const TIMER_DELIVERED_BY_ROCKSDB = 4;

/** One record, in 32-bit integers. The first three fields are doubles. Queues are numbers, or -1. */
export enum ROW {
  physicalOffset = 0,
  storeTimestamp = 2,
  bornTimestamp = 4,
  size = 6,
  queue,
  target,
  firstTopic,
  tagsHash,
  reconsumeTimes,
  sysFlag,
  marks,
  contentHash,
  stampHash,
  width,
}
/** About 46 days. A flipped bit that is worth more moves a store time further than any wrong clock usually does. */
export const ODD_TIME_STEP = 4_000_000_000;
/** A range lists this many records with odd properties, flags or store times. */
export const MAX_ODD_RECORDS = 256;

export const NO_WAIT = 1;
export const PLACEHOLDER = 2;
/** Room for the watched keys, each after its length in four bytes. No record has a key of half this size. */
export const WATCHED_KEYS_SIZE = 1 << 16;

/** Few reads, and yet most processors still have each in their second cache when it is scanned. */
export const WINDOW_SIZE = 512 << 10;
/** The kernel's tables have room for the records of a range this long. */
export const MAX_RANGE_SIZE = 64 << 20;
