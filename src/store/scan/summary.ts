import { MessageChannel, type MessagePort } from 'node:worker_threads';
import type { EntryIndex } from '../dledger/entry-index.js';
import type { EntryRun } from '../dledger/entry-runs.js';
import type { Damage, SegmentEnding, StaleRecords } from '../log/segment-walker.js';
import type { DatabaseFault } from '../queues/queue-database.js';
import type { Segment } from '../segment-set.js';
import type { QueuesSetup } from './unit-source.js';

/** The queues that a store has before its log is read. `known-queues.ts` lists them. */
export interface KnownQueues {
  /** The key of the hash in `kernel/sums.ts`. It also tells one list from another. */
  key: [number, number];
  topics: string[];
  queueIds: number[];
  /** 1 where the units are what the records claim, byte for byte, and can be summed. */
  isSummed: Uint8Array;
  /** A queue's group is its number modulo this. */
  groups: number;
}

/** What every range of one scan has in common. */
export interface ScanSetup {
  logFileSize: number;
  dispatchedEnd: number;
  /** Under DLedger: records from here on are not known to be committed, and are not compared with the queues. */
  committedEnd?: number;
  /** Hand back `entryRuns`, with the entries compared to this index. */
  entryIndex?: EntryIndex;
  /** Set if the queues are to be compared with the log. */
  queues?: QueuesSetup;
  /** These have the first numbers in every summary. */
  known?: KnownQueues;
  /** Hand back `rightUnits`. */
  withUnits?: boolean;
  /** Hand back `rows`: of every record if this watches nothing. */
  rows?: Watch;
}

/** The entries that start between two positions of one log file. */
export interface ScanRange {
  segment: Segment;
  from: number;
  until: number;
  /** The store time of the record that ends at `from`. Without it, a range in mid-file looks for its first entry. */
  lastTimestamp?: number;
  /** Those of the known queues' units that point into the range, by group. */
  sums?: Uint32Array;
}

/** All that the checks need to know of a range. Runs and events (see cells.ts) are in log order, and name queues by index. */
export interface RangeSummary {
  /** The file positions at which the walk began and at which it goes on. */
  first: number;
  next: number;
  /** How far it read. Past damage, that is further than it went. */
  readUntil: number;
  ending: SegmentEnding | undefined;
  records: number;
  /** The physical offsets of the last record and after it, and its store time; if there is one. */
  lastRecord: number;
  recordsEnd: number;
  lastTimestamp: number;
  damages: Damage[];
  stale: StaleRecords[];
  entryRuns?: EntryRun[];
  /** The physical offsets of the first few records that fail their `__CRC32#`. */
  checksumFailures: number[];
  /** Those of the first few whose properties are not well formed, that take no queue offset, or whose store time leaps. */
  oddRecords: number[];
  topics: string[];
  queueIds: number[];
  /** By queue: how many of the range's records are stored in it, and their size. */
  queueRecords: Int32Array<ArrayBuffer>;
  queueBytes: Int32Array<ArrayBuffer>;
  rows: Int32Array<ArrayBuffer>;
  runs: Float64Array<ArrayBuffer>;
  /** If asked for: the units that the runs which do not match should have, one run after the other. */
  rightUnits: Uint8Array<ArrayBuffer>;
  /** The queues cannot be read, so the runs say nothing. */
  queueFault?: DatabaseFault;
  /** A record asks for units in further queues, as those for light message queues do. */
  multiDispatch: boolean;
  delayEvents: Float64Array<ArrayBuffer>;
  timerEvents: Float64Array<ArrayBuffer>;
}

let drain: MessagePort | undefined;

/**
 * Frees large tables now, by sending them to a port that is closed. Left to the garbage collector, each 64 MiB of
 * them would make it go through all that is known of the queues.
 */
export function release(...tables: { buffer: ArrayBuffer }[]): void {
  if (!drain) (drain = new MessageChannel().port1).close();
  drain.postMessage(
    undefined,
    tables.map(({ buffer }) => buffer),
  );
}

const MAX_DAMAGES = 1000;

/** Adds to a list of bounded length. Past the bound, the last entry grows to span all the rest. */
export function addDamage(damages: Damage[], damage: Damage): void {
  const last = damages.at(-1);
  if (last && (last.end === damage.start || damages.length >= MAX_DAMAGES)) {
    last.end = damage.end;
    last.places += damage.places - Number(damages.length < MAX_DAMAGES);
    last.stopsRecovery ||= damage.stopsRecovery;
  } else {
    damages.push({ ...damage });
  }
}

/** Narrows the rows to the records that have either of these. */
export interface Watch {
  /** A UNIQ_KEY, one of the words of KEYS, or all of KEYS. Of several, those that fit in 64 KiB count. */
  key?: string | readonly string[];
  bornAt?: number;
  /** Narrows nothing, and has the rows' hashes worked out. */
  hashes?: boolean;
  /** The same, but both hashes are then of the `UNIQ_KEY` and the body's CRC. */
  ids?: boolean;
}

/** A scanner names only the queues that are not known. This puts those in front of them. */
export function withKnown<T extends Pick<RangeSummary, 'topics' | 'queueIds'>>(summary: T, { known }: ScanSetup): T {
  if (!known) return summary;
  const { topics, queueIds } = known;
  if (summary.topics.length === 0) return { ...summary, topics, queueIds };
  return { ...summary, topics: topics.concat(summary.topics), queueIds: queueIds.concat(summary.queueIds) };
}
