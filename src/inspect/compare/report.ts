/**
 * - `same`: both logs begin and end together
 * - `late-joiner`: they end together, and one begins later
 * - `lagging`: one ends earlier
 * - `damaged`: one lacks or has altered records of the other, and neither has messages of its own
 * - `forked`: from some record on they hold other messages
 * - `disjoint`: they have no range that can be compared
 * - `unrelated`: they share a range, and no record in it
 */
export type CompareVerdict = 'same' | 'late-joiner' | 'lagging' | 'damaged' | 'forked' | 'disjoint' | 'unrelated';

/** Some records of a log. They lie between two physical offsets, and were stored between two Unix milliseconds. */
export interface RecordSpan {
  records: number;
  from: bigint;
  until: bigint;
  firstTime: number;
  lastTime: number;
}

export interface ComparedSide {
  /** As given: a store or a digest. */
  path: string;
  isDigest: boolean;
  /** For a digest, where the store was on its host. */
  store: string;
  role: 'master' | 'slave' | null;
  log: RecordSpan | null;
  /** Ranges that are unreadable, absent or filled with placeholders. */
  holes: number;
  /** What the other side lacks: before its start, after its end, since a fork, or where it is damaged. */
  only: (RecordSpan & { reason: 'before' | 'after' | 'forked' | 'damaged' })[];
}

export interface CompareProblem {
  code:
    | 'logs-forked'
    | 'logs-unrelated'
    | 'logs-disjoint'
    | 'replica-damaged'
    | 'records-altered'
    | 'master-behind-slave'
    | 'rejoin-cuts'
    | 'rejoin-fails'
    | 'not-compared'
    | 'promotion-stalls'
    | 'promotion-skips'
    | 'tables-differ'
    | 'read-past-fork'
    | 'needs-repair'
    | 'cannot-sync'
    | 'logs-differ';
  severity: 'error' | 'warning';
  message: string;
  /** The index in `sides`, if it is about one of them. */
  side?: 0 | 1;
  /** The delay level, and how many of its messages. */
  level?: number;
  messages?: number;
}

/** A topic or a group. Null on a side that lacks it; where both have it, only the settings that differ. */
export interface EntryDifference {
  name: string;
  values: [Record<string, string> | null, Record<string, string> | null];
}

export interface CompareStep {
  text: string;
  commands: string[];
}

/** Sentences call the two sides A and B. In every pair, A comes first. */
export interface CompareReport {
  /** No problem is an error. */
  ok: boolean;
  verdict: CompareVerdict;
  summary: string;
  /** The side to keep, or null if either will do or the choice is yours. */
  keep: 0 | 1 | null;
  sides: [ComparedSide, ComparedSide];
  /** The physical offsets that both logs cover. */
  shared: { from: bigint; until: bigint } | null;
  commonRecords: number;
  /** With a fork, the last before it; if that is not `exact`, the last that is known to be common. */
  lastCommon: { physicalOffset: bigint; end: bigint; storeTimestamp: number } | null;
  /** The first record that differs starts at or between `from` and `until`. They are equal if it is `exact`. */
  fork: { exact: boolean; from: bigint; until: bigint; rejoinsAt: bigint | null } | null;
  /** False if a digest was too coarse to count the records on one side only. */
  countsAreExact: boolean;
  /** The delay cursors and consumer offsets that differ. Null if those of a side cannot be read. */
  cursors: { level: number; values: [bigint | null, bigint | null] }[] | null;
  offsets: { group: string; topic: string; queueId: number; values: [bigint | null, bigint | null] }[] | null;
  /** The topics and groups that differ. Null if those of a side cannot be read, or are not in its digest. */
  topics: EntryDifference[] | null;
  groups: EntryDifference[] | null;
  problems: CompareProblem[];
  next: CompareStep[];
  /** Where a master is elected: the verdict on the two as a group. Its problems and steps are among those above. */
  group: GroupReport | null;
}

export interface GroupNode {
  path: string;
  isDigest: boolean;
  store: string;
  /** DLedger's `selfId`, or the id that a controller gave it. */
  id: string | null;
  /** Whether its broker was running. Null for a digest of an older release. */
  live: boolean | null;
  /** Its log has no damage, and has lost no tail that it knows of. */
  isSound: boolean;
  /** How its log compares with the furthest. */
  verdict: CompareVerdict;
  /** The term of its last entry, or its last epoch. */
  term: number | null;
  records: number;
  /** Physical offsets: after its last record, and under DLedger after the last that it knows to be committed. */
  end: bigint;
  committedEnd: bigint | null;
}

export interface GroupProblem extends Omit<CompareProblem, 'side'> {
  /** The index in `nodes`, if it is about one of them. */
  node?: number;
}

/** Sentences call the nodes A, B, C and so on. */
export interface GroupReport {
  /** No problem is an error. */
  ok: boolean;
  summary: string;
  nodes: GroupNode[];
  /** The index of the node that an election would prefer, or else of the master. */
  furthest: number;
  problems: GroupProblem[];
  next: CompareStep[];
  /** Start the nodes of each batch in any order, and the next batch once there is a master. Null until all can start. */
  startOrder: number[][] | null;
}
