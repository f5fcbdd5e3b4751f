import type { UnknownOfStart } from '../broker/report.js';
import type { RefusalCode } from '../formats/error-codes.js';
import { option, say, type Said } from '../formats/voice.js';
import type { FindingCode } from './codes.js';

export type Severity = 'error' | 'warning' | 'info';

export interface Entry {
  /** A finding may be milder than this where the store shows that less is at stake. */
  severity: Severity;
  meaning: Said;
  consequence: Said;
  remedy: Said;
}

/** Where a finding is, as far as that applies. */
export interface Place {
  /** Relative to the store if it lies inside. */
  file?: string;
  filePosition?: number;
  physicalOffset?: bigint;
  topic?: string;
  queueId?: number;
  queueOffset?: bigint;
  level?: number;
  group?: string;
  /** A key of `broker.conf`. */
  setting?: string;
}

/** What planners know of a finding. */
export interface Found extends Place {
  code: string;
  severity: Severity;
}

/** A finding as a check yields it, with the remedy for a plain store that has this fault alone. */
export interface DraftFinding extends Found, Remedy {
  message: string;
  messages?: number;
  consequence: Said;
  /** What the remedy takes. If one of these is not possible on the store, the user gets another remedy. */
  needs?: readonly Action[];
  /** That other remedy, if the finding has one of its own. */
  otherwise?: Remedy;
  /** Advice that is given before any other remedy. */
  anyway?: Said;
}

/** A subject's part of the catalogue, and the function with which its checks make findings. */
export function defineFindings<Code extends FindingCode>(entries: Record<Code, Entry>) {
  const finding = (code: Code, message: string, details: Partial<DraftFinding> = {}): DraftFinding => {
    const entry = entries[code];
    const { severity = entry.severity, consequence = entry.consequence, remedy = entry.remedy, ...rest } = details;
    return { code, severity, message, ...rest, consequence, remedy };
  };
  return { FINDINGS: entries, finding };
}

/** What a repair can do. `whyNot` says whether it is possible on a store. */
export type Action =
  | Command
  | 'quarantine'
  /** Work out cursors, queues or timers from the log, as it is. */
  | 'use-log'
  | 'patch-log'
  | 'fill-log'
  /** Restore the tail that the queues point to, or drop their units. */
  | 'restore-tail'
  | 'append-log'
  | 'rebuild-queue'
  | 'set-cursor'
  /** Find out from the log where a delay cursor belongs. */
  | 'derive-cursor'
  | 'recover-skipped'
  | 'rebuild-timers'
  | 'write-config'
  /** Copy topics, groups or offsets to where the broker's settings have moved them. */
  | 'carry-tables'
  | 'set-offsets'
  | 'set-transaction-cursors'
  | 'rebuild-index'
  | 'write-checkpoint';

/** The commands that make a plan. As an action, each stands for running it at all. */
export type Command = 'repair' | 'repair-delay' | 'reset-offsets';

/** A command of ours, without the store and the options that describe it. */
export interface Run {
  command: Command | 'dump';
  flags: readonly string[];
  /** What the command does to the whole store, besides repairing the finding. */
  entails?: readonly Action[];
  /** It shows one of several plans, between which the user must choose. No other command can stand in for it. */
  isChoice?: boolean;
}

export interface Remedy {
  remedy: Said;
  run?: Run;
  /** Commands of other programs, each as its words. */
  shell?: readonly (readonly string[])[];
}

/** Why an action is not possible on a store. It has either `first` or `instead`. */
export interface Obstacle {
  /** The code of the refusal. */
  code: RefusalCode;
  why: Said;
  /** What would remove it. */
  first?: 'patch-log' | 'fill-log' | 'restore-tail' | 'rebuild-queue';
  instead?: Remedy;
  /** `instead` only asks for an option, and the remedy of the finding still holds. */
  asksForOption?: boolean;
  /** `instead` is safe only on a log that has no damage, and has not lost its tail. */
  needsLog?: boolean;
}

/** What no repair does on a layout, whatever state the store is in. */
export type Limits = Partial<Record<Action, Obstacle>>;

export function byRepair(needs: Action | readonly Action[], ...flags: string[]) {
  return { needs: [needs].flat(), run: { command: 'repair', flags, entails: ['repair'] } satisfies Run };
}

export function byRepairDelay(...needs: Action[]) {
  return { needs, run: { command: 'repair-delay', flags: [], entails: ['repair-delay'] } satisfies Run };
}

/** A dry run of one of the plans that the user can choose. */
export function choice(command: Command, flags: readonly string[], entails: readonly Action[] = [command]): Run {
  return { command, flags: [...flags, '--dry-run'], entails, isChoice: true };
}

export function askForConf(code: RefusalCode, why: Said): Obstacle {
  return {
    code,
    why,
    instead: {
      remedy: say(`Give the broker's config with ${option('--conf')}.`, '请用 --conf 指定 Broker 的配置文件。'),
    },
    asksForOption: true,
  };
}

/** What cannot be told of a start, as a subject words it. */
export interface Doubt extends UnknownOfStart {
  toSettle: Said;
}
