import type { ReleaseSpan } from '../releases/spans.js';
import { count } from '../text/wording.js';

/** What the next start of a broker will do to a store. */
export interface Forecast {
  /**
   * On every release that it covers, the broker starts, and neither destroys messages nor skips them nor leaves them
   * unserved. Nothing is `unknown`.
   */
  safe: boolean;
  /**
   * Oldest releases first. Between them they cover the release that was given, or all that the files allow.
   * None if a file may not be read.
   */
  outcomes: StartOutcome[];
  /** Stuck or skipped messages in log files that retention deletes within a day, and from when it may, in Unix ms. */
  expiring: { messages: number; at: number } | null;
  /** What the forecast takes for granted, or could not see. */
  assumptions: string[];
  /** What may cost messages at this start, and cannot be told from this store. */
  unknown: UnknownOfStart[];
}

export interface UnknownOfStart {
  /** A sentence, as in "Whether the start cuts the last 193 records." */
  what: string;
  /** A sentence that says how to find out. */
  toSettle: string;
}

export interface StartOutcome {
  releases: ReleaseSpan[];
  /** Why the broker does not start. Null if it does. */
  failure: string | null;
  /** Config files over which the failed start saves an empty table, and folders in which it begins a new database. */
  wipes: string[];
  /** Those were all that kept it from starting, so a second start succeeds, without what they held. */
  startsOnRetry: boolean;
  /** The physical offsets at which recovery begins to check the log, and at which it ends it. Null if it never runs. */
  recoveryFrom: bigint | null;
  logEnd: bigint | null;
  /** The log files that it deletes. */
  deletes: string[];
  effects: StartEffect[];
}

export interface StartEffect {
  /**
   * `shifted` messages are served, but at other offsets than their own. `unserved` ones stay in the store, where this
   * release, conf or table of topics does not let a consumer reach them.
   */
  fate: 'cut' | 'skipped' | 'unserved' | 'shifted' | 'stuck' | 'repeated';
  part: 'log' | 'disk' | 'queues' | 'delay' | 'timers' | 'transactions' | 'consumers';
  messages: number;
  precision: Precision;
  /** A sentence, with the broker as its unspoken subject. */
  message: string;
  /** The topics that lose the most, 20 at most. */
  topics?: { topic: string; messages: number }[];
}

export type Precision = 'exact' | 'at-least' | 'at-most' | 'about';

export function amount(messages: number, precision: Precision, noun = 'message'): string {
  return `${precision === 'exact' ? '' : `${precision.replace('-', ' ')} `}${count(messages, noun)}`;
}

/** Counts of messages, by what they have in common. */
export class Tally<Key> extends Map<Key, number> {
  total = 0;

  add(key: Key, messages: number): void {
    if (messages <= 0) return;
    this.set(key, (this.get(key) ?? 0) + messages);
    this.total += messages;
  }

  largestFirst(): [Key, number][] {
    return [...this].sort(([, a], [, b]) => b - a);
  }
}

/** A table that is not loaded does harm even where nothing is unread yet. */
export function isHarmless({ failure, effects }: StartOutcome): boolean {
  const harms = ({ fate, messages }: StartEffect) =>
    fate === 'cut' ? messages > 0 : fate === 'skipped' || fate === 'unserved';
  return failure === null && !effects.some(harms);
}

export function destroyed({ effects }: StartOutcome): StartEffect | undefined {
  return effects.find(({ fate, messages }) => fate === 'cut' && messages > 0);
}

/** How many messages meet this fate on the release that is worst for it. */
export function mostAtStart({ outcomes }: Forecast, fate: StartEffect['fate']): number {
  const on = ({ effects }: StartOutcome) =>
    effects.reduce((sum, each) => sum + (each.fate === fate ? each.messages : 0), 0);
  return Math.max(0, ...outcomes.map(on));
}
