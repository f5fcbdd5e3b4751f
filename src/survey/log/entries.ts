import { NOT_QUEUED, SCHEDULE_TOPIC } from '../../formats/commit-log/layout.js';
import { ENTRY_UNIT_SIZE } from '../../formats/dledger.js';
import type { StoreConfig } from '../../store/config/files.js';
import { agreedWith, committedEndOf } from '../../store/dledger/agreement.js';
import { listEntryIndex, type EntryIndex } from '../../store/dledger/entry-index.js';
import type { EntryRun } from '../../store/dledger/entry-runs.js';
import { endOfEntry, readDLedgerCheckpoint, type DLedgerCheckpoint } from '../../store/dledger/state.js';
import type { StoreLayout } from '../../store/layout.js';
import { walkLog } from '../../store/log/log-reader.js';
import type { ScanSetup } from '../../store/scan/summary.js';
import type { SegmentSet } from '../../store/segment-set.js';
import { number } from '../../text/wording.js';

export interface DLedgerSurvey {
  dir: string;
  checkpoint: DLedgerCheckpoint;
  /** Where the entries end that the checkpoint calls committed. */
  savedEnd: number;
  /** Entries from this physical offset on are not known to be committed. They need no units, and must not get any. */
  committedEnd: number;
  /** The checkpoint shows that place, or a peer does. */
  isCommitKnown: boolean;
  index: EntryIndex & SegmentSet;
  /** What the scan needs to fill `entries`. */
  setup: Pick<ScanSetup, 'committedEnd' | 'entryIndex'>;
  entries: EntryChain;
}

/**
 * Only committed entries get units, so the queues show how far the log is committed where the checkpoint lags. So do the
 * peers, and the `config`: a plan that went by less would move its cursors back.
 */
export function surveyDLedger(
  layout: StoreLayout,
  dispatchedEnd: number,
  peers: readonly StoreLayout[],
  config?: StoreConfig,
): DLedgerSurvey | undefined {
  const folders = layout.dledger;
  if (!folders) return undefined;
  const checkpoint = readDLedgerCheckpoint(folders);
  const savedEnd = endOfEntry(layout, checkpoint.state === 'read' ? checkpoint.committedIndex : -1);
  const index = listEntryIndex(folders);
  const witnesses = peers.filter(({ dledger }) => dledger && readDLedgerCheckpoint(dledger).state === 'read');
  const shown = witnesses.map((peer) => Math.min(committedEndOf(peer), agreedWith(layout, peer)));
  const known = Math.max(savedEnd, dispatchedEnd, ...shown);
  const committedEnd = config ? readUpTo(layout, config, known) : known;
  const isCommitKnown = checkpoint.state === 'read' || witnesses.length > 0;
  const setup = { committedEnd, entryIndex: { dir: index.dir, fileSize: index.fileSize } };
  const entries = new EntryChain(index.fileSize);
  return { dir: folders.dir, checkpoint, savedEnd, committedEnd, isCommitKnown, index, setup, entries };
}

/** The end of the last record, from a physical offset on, that a cursor or a group has just passed. */
function readUpTo(layout: StoreLayout, { delayOffsets, consumerOffsets }: StoreConfig, from: number): number {
  let next: Set<string> | undefined;
  let end = from;
  for (const { record } of walkLog(layout, from, Infinity)) {
    next ??= new Set([
      ...(consumerOffsets?.loaded?.offsets ?? []).map(({ topic, queueId, offset }) => `${topic}/${queueId}/${offset}`),
      ...Array.from(
        delayOffsets.loaded?.offsetTable ?? [],
        ([level, cursor]) => `${SCHEDULE_TOPIC}/${level - 1}/${cursor}`,
      ),
    ]);
    const { topic, queueId, queueOffset } = record.place;
    if (!(record.sysFlag & NOT_QUEUED) && next.has(`${topic}/${queueId}/${queueOffset + 1}`))
      end = record.physicalOffset + record.totalSize;
  }
  return end;
}

/** Entries whose records are sound, and at whose headers DLedger's recovery would stop. Offsets are physical. */
export interface EntryFault {
  start: number;
  end: number;
  count: number;
  cause: string;
  /** If it only fails to follow from the entry before it: where that ends. Anything unreadable between them explains it. */
  after?: number;
}

/** The entries whose units in one index file are wrong or absent. */
interface BadUnits {
  firstIndex: number;
  count: number;
  /** The physical offsets of the first such entry, and after the last. */
  start: number;
  end: number;
}

const MAX_FAULTS = 1000;

/** Joins the runs of a log's entries, in order. It keeps only what is wrong with them. */
class EntryChain {
  readonly faults: EntryFault[] = [];
  /** By the number of their index file. */
  readonly badUnits = new Map<number, BadUnits>();
  /** The last run with sound headers. */
  last: EntryRun | undefined;
  private previous: EntryRun | undefined;

  constructor(private readonly indexFileSize: number) {}

  get lastIndex(): number {
    return this.last ? this.last.firstIndex + this.last.count - 1 : -1;
  }

  add(runs: readonly EntryRun[]): void {
    for (const run of runs) {
      const { start, end, count, fault } = run;
      if (fault !== undefined) this.note({ start, end, count, cause: fault });
      else {
        this.checkOrder(run);
        if (!run.hasUnits) this.noteUnits(run);
        this.last = run;
      }
      this.previous = run;
    }
  }

  private checkOrder({ start, firstIndex, firstTerm }: EntryRun): void {
    const { last, lastIndex } = this;
    if (!last || last !== this.previous) return;
    // One entry with a wrong index breaks the order twice.
    if (last.count === 1 && this.faults.at(-1)?.start === last.start) return;
    const cause =
      firstIndex !== lastIndex + 1
        ? `its index is ${number(firstIndex)}, expected ${number(lastIndex + 1)}`
        : firstTerm < last.lastTerm && `its term is ${firstTerm}, below the ${last.lastTerm} of the one before`;
    if (cause) this.note({ start, end: start + 1, count: 1, cause, after: last.end });
  }

  private note(fault: EntryFault): void {
    const last = this.faults.at(-1);
    if (last && (last.end === fault.start || this.faults.length >= MAX_FAULTS)) {
      Object.assign(last, { end: fault.end, count: last.count + fault.count, after: undefined });
    } else this.faults.push(fault);
  }

  private noteUnits({ firstIndex, count, start, end }: EntryRun): void {
    const perFile = this.indexFileSize / ENTRY_UNIT_SIZE;
    for (let index = firstIndex; index < firstIndex + count && this.faults.length < MAX_FAULTS;) {
      const file = Math.floor(index / perFile);
      const next = Math.min(firstIndex + count, (file + 1) * perFile);
      const known = this.badUnits.get(file) ?? { firstIndex: index, count: 0, start, end };
      this.badUnits.set(file, { ...known, count: known.count + next - index, end });
      index = next;
    }
  }
}
