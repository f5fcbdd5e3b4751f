import type { Damage, SegmentEnding } from '../segment-walker.js';
import type { Segment } from '../segment-set.js';

/** What every range of one scan has in common. */
export interface ScanSetup {
  logFileSize: number;
  dispatchedEnd: number;
  /** `consumequeue/`, unless the queues are of a kind that cannot be compared with the log. */
  queuesDir: string | undefined;
  queueFileSize: number;
}

/** The entries that start between two positions of one log file. */
export interface LogRange {
  segment: Segment;
  from: number;
  until: number;
  /** The store time of the record that ends at `from`. Without it, a range in mid-file looks for its first entry. */
  lastTimestamp?: number;
}

/** How a record's slot in its queue compares with the record. */
export const UNIT_MATCHES = 0;
export const UNIT_MISSING = 1;
export const UNIT_WRONG = 2;
export const UNIT_TAG_DIFFERS = 3;

/** The cells of a run: records of one queue, in consecutive slots, whose units are in the same state. */
export const RUN = { queue: 0, state: 1, slot: 2, count: 3, firstOffset: 4, lastEnd: 5, width: 6 } as const;

/** The cells of a delay event: a parked record or a delivered copy. A copy has only the first five. */
export const EVENT = {
  isCopy: 0,
  /** 0 for a copy that does not say. */
  level: 1,
  keyHigh: 2,
  keyLow: 3,
  storeTimestamp: 4,
  slot: 5,
  physicalOffset: 6,
  size: 7,
  /** The queue that it is bound for, or -1. */
  target: 8,
  /** The delay that its unit gives, unless the unit is sound but does not say (unknown), or needs writing (lost). */
  unitDelay: 9,
  width: 10,
} as const;
export const DELAY_UNKNOWN = -1;
export const DELAY_LOST = -2;

/** All that the checks need to know of a range. Runs and events are in log order, and name queues by index. */
export interface RangeSummary {
  /** The file positions at which the walk began and at which it goes on. */
  first: number;
  next: number;
  ending: SegmentEnding | undefined;
  records: number;
  /** The physical offset after the last record, and its store time; if there is one. */
  recordsEnd: number;
  lastTimestamp: number;
  damages: Damage[];
  /** The physical offsets of the first few records that fail their `__CRC32#`. */
  checksumFailures: number[];
  topics: string[];
  queueIds: number[];
  runs: Float64Array<ArrayBuffer>;
  delayEvents: Float64Array<ArrayBuffer>;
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
