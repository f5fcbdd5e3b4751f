import { QUEUE_UNIT_SIZE } from '../../formats/queue-unit.js';
import { queueKey } from '../../store/layout.js';
import { RUN, UNIT_IN_DOUBT, UNIT_MATCHES, UNIT_TAG_DIFFERS, UNIT_WRONG } from '../../store/scan/cells.js';
import type { RangeSummary } from '../../store/scan/summary.js';

/** Some offsets of one queue. They need not be consecutive. */
export interface OffsetSet {
  count: number;
  firstQueueOffset: number;
  lastQueueOffset: number;
  /** Where the first one's record is, or where its unit points. */
  physicalOffset: number;
}

export function joinOffsets(a: OffsetSet | undefined, b: OffsetSet): OffsetSet {
  if (!a) return b;
  const { firstQueueOffset, physicalOffset } = b.firstQueueOffset < a.firstQueueOffset ? b : a;
  return {
    count: a.count + b.count,
    firstQueueOffset,
    lastQueueOffset: Math.max(a.lastQueueOffset, b.lastQueueOffset),
    physicalOffset,
  };
}

/** Records in consecutive queue offsets whose units are in one state. */
export interface Run {
  state: number;
  queueOffset: number;
  count: number;
  firstOffset: number;
  lastEnd: number;
}

export function offsetSetOf({ queueOffset, count, firstOffset }: Run): OffsetSet {
  return {
    count,
    firstQueueOffset: queueOffset,
    lastQueueOffset: queueOffset + count - 1,
    physicalOffset: firstOffset,
  };
}

export function hasUnits({ state }: Run): boolean {
  return state === UNIT_MATCHES || state === UNIT_TAG_DIFFERS;
}

const MAX_RUNS = 32;

/** What the log's records say about one queue. Its size does not grow with the log or with the damage. */
export class QueueClaims {
  /** In log order, without the unit-less records whose queue offsets were later handed out again. */
  runs: Run[] = [];
  /** Stands for the runs past `MAX_RUNS`, which only a badly damaged store has. */
  overflow: { span: OffsetSet; faults: OffsetSet | undefined; state: number } | undefined;
  /** The queue offset that the broker must hand out next, going by the queue's last record. */
  nextQueueOffset = 0;
  lastEnd = 0;
  /** Records from before the queue began again at 0, as it does when its topic is deleted and recreated. */
  earlierRecords = 0;
  /** The physical offset of the record with which it last began again. */
  recreatedAt: number | undefined;
  /** Where the record before that one ends. */
  recreatedAfter = 0;
  /** Records that lost their queue offsets to later ones, although the queue did not begin again. */
  displaced: OffsetSet | undefined;

  constructor(
    readonly topic: string,
    readonly queueId: number,
  ) {}

  add(run: Run): void {
    if (run.queueOffset < this.nextQueueOffset) this.fallBackTo(run);
    this.nextQueueOffset = run.queueOffset + run.count;
    this.lastEnd = run.lastEnd;
    const last = this.runs.at(-1);
    if (last?.state === run.state && last.queueOffset + last.count === run.queueOffset && !this.overflow) {
      last.count += run.count;
      last.lastEnd = run.lastEnd;
    } else if (this.runs.length < MAX_RUNS && !this.overflow) {
      // A push would make room for 16 more, in each of thousands of queues.
      this.runs = this.runs.concat(run);
    } else {
      const { span, faults, state = UNIT_TAG_DIFFERS } = this.overflow ?? {};
      this.overflow = {
        span: joinOffsets(span, offsetSetOf(run)),
        faults: run.state === UNIT_MATCHES ? faults : joinOffsets(faults, offsetSetOf(run)),
        state: hasUnits(run) ? state : UNIT_WRONG,
      };
    }
  }

  private fallBackTo({ queueOffset, firstOffset }: Run): void {
    if (queueOffset === 0) {
      this.recreatedAt = firstOffset;
      this.recreatedAfter = this.lastEnd;
      this.earlierRecords += (this.overflow?.faults?.count ?? 0) + (this.displaced?.count ?? 0);
      this.overflow = this.displaced = undefined;
    }
    for (const run of this.runs) {
      const lost = hasUnits(run) ? 0 : Math.min(run.count, run.queueOffset + run.count - queueOffset);
      if (lost <= 0) continue;
      if (queueOffset === 0) this.earlierRecords += lost;
      else
        this.displaced = joinOffsets(
          this.displaced,
          offsetSetOf({ ...run, queueOffset: run.queueOffset + run.count - lost, count: lost }),
        );
      run.count -= lost;
    }
    this.runs = this.runs.filter(({ count }) => count > 0);
  }
}

/** A run of a range, with its queue, and the units that its records should have if the scan has kept those. */
export interface QueueRun {
  key: string;
  topic: string;
  queueId: number;
  run: Run;
  row: number;
  lastOffset: number;
  isInDoubt: boolean;
  rightUnits: Uint8Array | undefined;
}

/** `keys` are those of the known queues. */
export function* runsOf(
  { runs, topics, queueIds, rightUnits: all }: RangeSummary,
  keys: readonly string[] = [],
): Generator<QueueRun> {
  let at = 0;
  for (let row = 0; row < runs.length; row += RUN.width) {
    const queue = runs[row + RUN.queue]!;
    const run = {
      state: runs[row + RUN.state]! & ~UNIT_IN_DOUBT,
      queueOffset: runs[row + RUN.queueOffset]!,
      count: runs[row + RUN.count]!,
      firstOffset: runs[row + RUN.firstOffset]!,
      lastEnd: runs[row + RUN.lastEnd]!,
    };
    const isInDoubt = runs[row + RUN.state]! >= UNIT_IN_DOUBT;
    const isKept = run.state !== UNIT_MATCHES && all.length > 0;
    const rightUnits = isKept ? all.subarray(at, (at += run.count * QUEUE_UNIT_SIZE)) : undefined;
    const topic = topics[queue]!;
    const queueId = queueIds[queue]!;
    const lastOffset = runs[row + RUN.lastOffset]!;
    yield { key: keys[queue] ?? queueKey(topic, queueId), topic, queueId, run, row, lastOffset, isInDoubt, rightUnits };
  }
}

/** The claims of every queue that the log mentions, by `queueKey`. */
export class ClaimsByQueue extends Map<string, QueueClaims> {
  /** The physical offset from which the log is read. */
  from = 0;

  /** False for a run that only repeats another record's light queue offset: one that does not go on with its queue. */
  add({ key, topic, queueId, run, isInDoubt }: QueueRun): boolean {
    let claims = this.get(key);
    if (isInDoubt && run.queueOffset !== (claims?.nextQueueOffset ?? (this.from === 0 ? 0 : undefined))) return false;
    if (!claims) this.set(key, (claims = new QueueClaims(topic, queueId)));
    claims.add(run);
    return true;
  }
}
