import type { ConsumerOffset } from '../../formats/config/consumer-offsets.js';
import { listUnder } from '../../formats/lists.js';
import { isReviveTopic } from '../../formats/pop.js';
import type { Edit } from '../../plan/file-draft.js';
import type { Loss, LostRun, Repeats, Unread } from '../../plan/loss.js';
import { bisect } from '../../store/bisect.js';
import type { StoreConfig } from '../../store/config/files.js';
import { queueKey, type StoreLayout } from '../../store/layout.js';
import type { Role } from '../../store/replication.js';
import type { ScanOptions } from '../../store/scan/options.js';
import type { SummaryCache } from '../../store/scan/summary-cache.js';
import type { LogRange } from '../../store/segment-set.js';
import type { Turns } from '../../store/turns.js';
import { isTransactionCursor } from '../../survey/transaction-records.js';
import { count, excerpt } from '../../text/wording.js';
import type { EditedQueue, QueueName, Side } from './sides.js';

/** What the audit finds, set against what the plan lists. */
export class Account {
  /** Losses and repeats that the plan does not list. Each completes "The plan would". */
  readonly faults: string[] = [];
  faultCount = 0;
  readonly atLeast = { skipped: false, duplicated: false };
  /** Messages that a queue serves only afterwards, and delayed ones and timers that come only afterwards. */
  recovered = 0;
  released = 0;
  skipped = 0;
  duplicated = 0;

  private readonly records = new Set<number>();
  private readonly queueOffsets = new Map<string, LostRun[]>();
  private readonly unread = new Map<string, Unread>();
  private readonly counted = new Set<number>();
  /** Losses mostly come run by run. */
  private lastRun: LostRun | undefined;

  constructor(
    losses: readonly Loss[],
    private readonly repeats: Readonly<Repeats>,
  ) {
    for (const { records = [], torn = [], holes = [], unread = [] } of losses) {
      for (const offsets of [records, torn]) for (const offset of offsets) this.records.add(offset);
      for (const { lost } of holes)
        for (const run of lost) listUnder(this.queueOffsets, queueKey(run.topic, run.queueId)).push(run);
      for (const each of unread) {
        const key = queueKey(each.topic, each.queueId);
        this.unread.set(`${each.group}@${key}`, each);
        if (isTransactionCursor(each))
          listUnder(this.queueOffsets, key).push({ ...each, queueOffset: each.from, count: each.until - each.from });
      }
    }
    for (const runs of this.queueOffsets.values()) runs.sort((a, b) => a.queueOffset - b.queueOffset);
  }

  fault(what: string): void {
    if (this.faultCount++ < 3) this.faults.push(what);
  }

  /** A message that no consumer can get afterwards. `physicalOffset` is given if its record can be read now. */
  lose(queue: QueueName, queueOffset: number, physicalOffset?: number, isOfPop = isReviveTopic(queue.topic)): void {
    if (physicalOffset !== undefined && this.counted.has(physicalOffset)) return;
    if (physicalOffset !== undefined) this.counted.add(physicalOffset);
    // It is no message, but it may have been all that would bring some back.
    if (isOfPop) this.atLeast.skipped = true;
    else this.skipped++;
    if (isIn(this.lastRun, queue, queueOffset)) return;
    const runs = this.queueOffsets.get(queueKey(queue.topic, queue.queueId)) ?? [];
    this.lastRun = runs[bisect(0, runs.length, (i) => runs[i]!.queueOffset > queueOffset) - 1];
    if (isIn(this.lastRun, queue, queueOffset) || this.records.has(physicalOffset ?? -1)) return;
    this.fault(`lose the message at offset ${queueOffset} of ${excerpt(queue.topic)}/${queue.queueId}`);
  }

  /** Whether the plan names this record as lost. */
  lists(physicalOffset: number): boolean {
    return this.records.has(physicalOffset);
  }

  /** Messages that stay in their queue, and that one group passes unread. */
  skip(group: string, queue: QueueName, from: number, until: number): void {
    if (from >= until) return;
    this.skipped += until - from;
    const listed = this.unread.get(`${group}@${queueKey(queue.topic, queue.queueId)}`);
    if (listed && listed.from <= from && until <= listed.until) return;
    const where = `${excerpt(queue.topic)}/${queue.queueId}`;
    this.fault(`make group ${excerpt(group)} skip ${count(until - from, 'unread message')} of ${where}`);
  }

  /** `added` are the repeats that the plan causes, and `kept` those that it leaves in what it changes. */
  repeat(subject: keyof Repeats, added: number, kept = 0): void {
    this.duplicated += added + kept;
    const unlisted = added - (this.repeats[subject] ?? 0);
    if (unlisted > 0) this.fault(`deliver ${count(unlisted, 'message')} twice (${subject})`);
  }
}

function isIn(run: LostRun | undefined, { topic, queueId }: QueueName, queueOffset: number): boolean {
  if (run?.topic !== topic || run.queueId !== queueId) return false;
  return queueOffset >= run.queueOffset && queueOffset < run.queueOffset + run.count;
}

/** What each part of the audit works from. */
export interface Scene {
  before: Side;
  after: Side;
  edits: readonly Edit[];
  /** Those that the edits change. */
  queues: EditedQueue[];
  /** Where the two logs can differ. */
  changed: LogRange[];
  isChanged: (physicalOffset: number) => boolean;
  /** Where the log ends now. */
  logEnd: number;
  /** A slave delivers no delayed message, and its offsets are its master's. */
  isSlave: boolean;
  peer: StoreLayout | undefined;
  account: Account;
  turns: Turns;
  scan: ScanOptions & { cache?: SummaryCache };
}

export interface AuditInput {
  layout: StoreLayout;
  config: StoreConfig;
  logEnd: number;
  role: Role | undefined;
  scan: Scene['scan'];
  peer?: StoreLayout;
  /** A replica's offsets, for a plan that takes what was read there for read. */
  readOnPeer?: readonly ConsumerOffset[];
}
