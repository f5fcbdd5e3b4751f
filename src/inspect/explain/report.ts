import type { FindingCode } from '../../findings/codes.js';
import type { Place, Severity } from '../../findings/finding.js';

export type Verdict = 'needs-action' | 'depends' | 'harmless';

/** What a finding code stands for. */
export interface CodeExplanation {
  code: FindingCode;
  severity: Severity;
  meaning: string;
  consequence: string;
  remedy: string;
  /** The command that says where a store has it, and what to run then. */
  command: string;
}

/** All the lines that say one thing. A delay level's cursor is its `queueOffset`. */
export interface LogExplanation extends Place {
  /** Stable across releases, which add kinds. */
  kind: string;
  verdict: Verdict;
  count: number;
  /** The earliest and latest time as logged, such as `2025-03-01 14:30:00`. A log does not name its zone. */
  firstLogged?: string;
  lastLogged?: string;
  /** The line whose numbers `meaning` works out: the first, or where they measure something, the worst. */
  example: string;
  meaning: string;
  /** A report tells 50 entries of a kind apart. One more then has this, and counts the lines of all the others. */
  standsForOthers?: true;
  /** What the store shows about it now. */
  inStore?: string;
  advice?: string;
  /** The command to run next, quoted for a POSIX shell. Without a store, `/path/to/store` stands for its path. */
  command?: string;
}

/** Lines that were not understood, and differ only in their numbers. */
export interface UnknownLine {
  example: string;
  /** Among thousands of different lines, this may fall short. */
  count: number;
}

/** Every line that is not blank counts as one of the five after `total`. */
export interface LineCounts {
  total: number;
  explained: number;
  /** At INFO or below, and not one of those known to matter. */
  routine: number;
  stackTrace: number;
  /** At WARN or ERROR, and not understood. */
  unknownWarnings: number;
  /** With no log prefix, and not understood. */
  unknownOther: number;
}

export interface ExplainReport {
  store: string | null;
  codes: CodeExplanation[];
  /** Those that need action first, and the harmless last. */
  entries: LogExplanation[];
  lines: LineCounts;
  /** Up to ten: errors, then warnings, then the rest, each with the commonest first. */
  unknown: UnknownLine[];
  /** For each log that is absent or could not be read to its end, a sentence that says why. */
  incomplete: string[];
  /** The zone of the log's times, if it was given or the store's records show it. */
  timeZone: string | null;
}
