import type { Found } from '../findings/finding.js';
import type { Loss, Repeats } from './loss.js';

/** What one planner adds to a plan, besides its `Edits`. */
export interface PlanPart {
  steps: RepairStep[];
  notes?: string[];
  /** What it gives up and repeats. The audit works out the cost, and refuses a plan that has left something out. */
  losses?: Loss[];
  repeats?: Repeats;
  /** Further repeats, which the audit cannot see: the first delivery is not in the log, or the plan changes nothing there. */
  mayRepeat?: number;
  /** The topics whose records get no units, because they were deleted. */
  leftOut?: string[];
  /** Open transactions that were held up behind one that it gives up. */
  unblocked?: number;
  releases?: ReleasedMessages[];
  skippedEarlier?: number;
  /** It delivers skipped messages that may have been delivered before, which the user must accept. */
  hasUncertainSkips?: boolean;
  /** How many messages it has delivered again, because their copies seem to have gone with the log's tail. */
  redelivered?: number;
  /** The delay levels whose cursor or queue it changes. */
  delayLevels?: number[];
  /** Where the log ends afterwards, if this part moves that. */
  logEnd?: number;
  /** Whether the store will be rid of a finding. */
  fixes?: (finding: Found) => boolean;
  /** Reads back what its edits wrote, and says what is still wrong. */
  check?: () => string[] | Promise<string[]>;
}

/** Adds to the entry of its topic. */
export function addRelease(byTopic: Map<string, ReleasedMessages>, more: ReleasedMessages): void {
  const known = byTopic.get(more.topic);
  if (!known) byTopic.set(more.topic, { ...more });
  else {
    known.messages += more.messages;
    known.oldest = Math.min(known.oldest, more.oldest);
    known.newest = Math.max(known.newest, more.newest);
  }
}

/** Several parts as one, with their steps in order. */
export function mergeParts(parts: readonly PlanPart[]) {
  const sum = (pick: (part: PlanPart) => number | undefined) => parts.reduce((all, part) => all + (pick(part) ?? 0), 0);
  const releases = new Map<string, ReleasedMessages>();
  for (const release of parts.flatMap((part) => part.releases ?? [])) addRelease(releases, release);
  return {
    steps: parts.flatMap((part) => part.steps),
    notes: parts.flatMap((part) => part.notes ?? []),
    losses: parts.flatMap((part) => part.losses ?? []),
    repeats: {
      groups: sum((part) => part.repeats?.groups),
      delays: sum((part) => part.repeats?.delays),
      timers: sum((part) => part.repeats?.timers),
      transactions: sum((part) => part.repeats?.transactions),
    },
    mayRepeat: sum((part) => part.mayRepeat),
    leftOut: parts.flatMap((part) => part.leftOut ?? []),
    unblocked: sum((part) => part.unblocked),
    releases: [...releases.values()].sort((a, b) => b.messages - a.messages),
    skippedEarlier: sum((part) => part.skippedEarlier),
    hasUncertainSkips: parts.some((part) => part.hasUncertainSkips),
    redelivered: sum((part) => part.redelivered),
    delayLevels: parts.flatMap((part) => part.delayLevels ?? []),
    logEnd: parts.findLast((part) => part.logEnd !== undefined)?.logEnd,
    fixes: (finding: Found) => parts.some(({ fixes }) => fixes?.(finding)),
    check: async () => (await Promise.all(parts.map(async ({ check }) => (await check?.()) ?? []))).flat(),
  } satisfies Record<keyof PlanPart, unknown>;
}

/** Where one value of a written config file comes from. */
export interface ConfigValueOrigin {
  /** The topic or group. Left out where this holds for every entry that is not listed by name. */
  entry?: string;
  /** Left out where this holds for every field that is not listed by name. */
  field?: string;
  value?: string | number;
  basis: 'recovered' | 'guessed';
  source: 'file' | 'backup' | 'peer' | 'remains' | 'queues' | 'offsets' | 'topics' | 'groups' | 'log' | 'default';
}

export type RebuiltQueue = { topic: string; queueId: number; minOffset: bigint; maxOffset: bigint };

/** Later releases add kinds. */
export type RepairStep = { description: string } & (
  | { kind: 'set-cursor'; level: number; from: bigint | null; to: bigint }
  | ({ kind: 'rebuild-queue' } & RebuiltQueue)
  | ({ kind: 'rebuild-batch-queue' | 'rebuild-light-queue' } & RebuiltQueue)
  | { kind: 'write-config'; file: string; values?: ConfigValueOrigin[] }
  | { kind: 'set-offset'; group: string; topic: string; queueId: number; from: bigint | null; to: bigint }
  | { kind: 'set-transaction-cursor'; topic: string; from: bigint | null; to: bigint }
  | { kind: 'restore-log' | 'fill-log' | 'cut-log'; physicalOffset: bigint; length: number }
  | { kind: 'cut-fork'; physicalOffset: bigint; length: number }
  | { kind: 'rebuild-timers'; timers: number; queueOffset: bigint }
  | { kind: 'append'; level: number; messages: number }
  | { kind: 'quarantine' | 'resize-file' | 'rebuild-index' | 'write-checkpoint'; file: string }
  | { kind: 'rebuild-entry-index' | 'drop-queue-ext' | 'write-database'; file: string }
  | { kind: 'export'; messages: number }
  | { kind: 'finish-repair' | 'clear-repair'; id: string }
);

/** Messages of one topic that the repair lets the broker deliver. */
export interface ReleasedMessages {
  topic: string;
  messages: number;
  /** When the first and the last of them were stored, in Unix milliseconds. */
  oldest: number;
  newest: number;
}
