// What `info` answers. Times are Unix milliseconds, and ages count back from the store's own clock, `log.lastTime`.

import type { LikelyRelease } from '../../broker/possible-releases.js';
import type { FindingCode } from '../../findings/codes.js';
import type { BrokerIdentity, Epoch } from '../../formats/controller.js';
import type { RepairCost, GivenUpTopic } from '../../formats/journal.js';
import type { DiskUse } from '../../store/disk-use.js';
import type { PopStatus } from '../../subjects/pop/status.js';
import type { TimerStatus } from '../../subjects/timers/status.js';
import type { OpenTransaction } from '../../subjects/transactions/open.js';
import type { DelayLevelStatus } from '../../verify/verify.js';

export interface InfoReport {
  store: string;
  /** A broker was running. It saves offsets and cursors only every few seconds. */
  live: boolean;
  layout: {
    log: 'plain' | 'dledger';
    queues: 'files' | 'rocksdb';
    config: 'files' | 'rocksdb';
    logDirs: string[];
    logFileSize: number;
    /** Null unless `conf` or `role` says. */
    role: 'master' | 'slave' | null;
    /** No broker is running, and the last one did not stop cleanly. */
    crashed: boolean;
  };
  /** Null unless the broker is in controller mode. The confirm offset is as last saved. */
  controller: { epochs: Epoch[]; confirmOffset: bigint; identity: BrokerIdentity | null } | null;
  release: LikelyRelease;
  /** The times are null if the log is empty. */
  log: {
    files: number;
    records: number;
    minOffset: bigint;
    maxOffset: bigint;
    firstTime: number | null;
    lastTime: number | null;
  } | null;
  disk: DiskUse;
  /** The file systems of the store and of its log folders. `usedPercent` is as `df` and the broker count it. */
  volumes: { dir: string; totalBytes: number; freeBytes: number; usedPercent: number }[];
  /** Files and folders of 1 MiB or more that no broker wrote, largest first. */
  foreignFiles: { file: string; bytes: number }[];
  /** Those with a record or a queue, largest first. */
  topics: TopicInfo[];
  /** Those with an offset, most unread first. */
  groups: GroupInfo[];
  delayLevels: DelayLevelStatus[];
  /** The groups that have had any, most first. */
  retries: RetryInfo[];
  /** Null if left out. `list` is in log order, and ends at 50,000; past that, `open` is an estimate. */
  transactions: { open: number; list: OpenTransaction[] } | null;
  /** Null if left out. The counts are those of `verify`. */
  timers: Pick<TimerStatus, 'pending' | 'stuck' | 'skipped' | 'expired'> | null;
  /** Null if the store has no trace of POP. */
  pop: PopStatus | null;
  /** The first five but the last, each with what removing it and all before it would do. Null if that is left out. */
  oldestFiles: OldFile[] | null;
  /** Oldest first. */
  repairs: RepairInfo[];
  /** Null if nothing waits for any record, or if it is left out. */
  oldestNeeded: NeededFile | null;
  /** What `verify` would say more about. */
  problems: { code: FindingCode; messages: number | null; message: string; command: string }[];
  leftOut: { part: string; reason: string }[];
}

export interface TopicInfo {
  topic: string;
  /** In the log, with those from before the topic was deleted. */
  records: number;
  bytes: number;
  /** Those that have ever held a message. */
  queues: QueueInfo[];
}

/** The offsets are those that a broker gives after its start. */
export interface QueueInfo {
  queueId: number;
  minOffset: bigint;
  maxOffset: bigint;
  /** Those that have not expired. Where that is none, a 4.x broker gives a min of 0. */
  messages: number;
  /** Set if tiered storage or a compaction log serves the queue below its first record in the log: that one's offset. */
  localMinOffset?: bigint;
}

export interface Lag {
  /** As a broker reports it: the queue's end less the offset, or less 0 without one. Negative beyond the end. */
  lag: bigint;
  /** The part of the lag that a broker still serves, and the part that retention has taken. Compaction takes the rest. */
  unread: number;
  expired: number;
  /** The unread messages that the broker refuses to serve as its tables are. Its own figures may leave them out. */
  unserved: number;
}

export interface TimedLag extends Lag {
  /** When the oldest unread message was stored, and its age. Null if there is none, or it cannot be read. */
  oldestUnreadTime: number | null;
  lagMs: number | null;
}

export interface GroupInfo extends TimedLag {
  group: string;
  /** It belongs to the broker or its tools. */
  system: boolean;
  topics: (TimedLag & { topic: string; queues: GroupQueue[] })[];
}

export interface GroupQueue extends Lag {
  queueId: number;
  /** Null if the group has none there. */
  offset: bigint | null;
  minOffset: bigint;
  maxOffset: bigint;
}

export interface RetryInfo {
  group: string;
  /** Records in its retry topics, and undelivered ones that are parked for them. */
  retries: number;
  parked: number;
  deadLetters: number;
  lastDeadLetterTime: number | null;
}

export interface OldFile {
  /** Relative to the store if it lies inside. */
  file: string;
  freedBytes: number;
  /** Unread messages, and those in flight. */
  groups: { group: string; messages: number }[];
  /** Delayed messages, retries and timers that have no copy yet. */
  parked: number;
  transactions: number;
}

export interface RepairInfo {
  id: string;
  command: string;
  createdAt: number;
  state: 'applied' | 'undone' | 'interrupted' | 'abandoned';
  cost: RepairCost;
  /** Null for a repair by a release that did not record it. */
  givenUp: GivenUpTopic[] | null;
}

export interface NeededFile {
  /** Relative to the store if it lies inside. */
  file: string;
  /** The files before it, which nothing needs, and the disk space that they take. */
  olderFiles: number;
  olderBytes: number;
  /** All that need a record of this file, oldest record first. */
  neededBy: Need[];
}

export type Waiter =
  | { kind: 'group'; group: string; topic: string }
  | { kind: 'delay-level'; level: number; fate: 'pending' | 'stuck' | 'skipped' }
  | { kind: 'transaction' | 'timer' | 'in-flight' };

/** With the oldest record that it needs. */
export type Need = Waiter & { physicalOffset: bigint; storeTimestamp: number | null };
