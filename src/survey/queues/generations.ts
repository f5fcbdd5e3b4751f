import { getInt64, viewOf } from '../../formats/bytes.js';
import { SCHEDULE_TOPIC } from '../../formats/commit-log/layout.js';
import { MqstoreError } from '../../formats/errors.js';
import { QUEUE_UNIT_SIZE } from '../../formats/queue-unit.js';
import { bisect } from '../../store/bisect.js';
import { number } from '../../text/wording.js';
import { hasUnits, type QueueRun, type Run } from './claims.js';

/** Records in consecutive queue offsets, from `first` up to but not including `end`. Offsets are physical. */
interface GenerationSpan {
  first: number;
  end: number;
  firstOffset: number;
  /** Where the queue's record before it ends; 0 if the log has none. */
  previousEnd: number;
  /** Its first queue offset had been handed out before. */
  fellBack: boolean;
  /** Its first record has its unit. */
  vouched: boolean;
}

/** The units that consecutive queue offsets should hold. */
export interface RightUnits {
  queueOffset: number;
  bytes: Uint8Array;
}

/** A queue's newest generation: the records that still own their queue offsets, and the units of those that lack one. */
export class Generation {
  readonly spans: GenerationSpan[] = [];
  readonly rightUnits: RightUnits[] = [];

  /** The physical offsets of records whose queue offsets a later one names too, where neither has a unit to show whose it was. */
  displaced: number[] = [];
  /** The same for all the records before its last one, if that alone has begun again at queue offset 0. */
  earlier: number[] = [];
  /** Where its last record ends. */
  lastEnd = 0;

  get end(): number | undefined {
    return this.spans.at(-1)?.end;
  }

  add(run: Run, units: Uint8Array | undefined): void {
    const { queueOffset, count, firstOffset } = run;
    const { end } = this;
    this.earlier = end !== undefined && queueOffset === 0 && count === 1 && !hasUnits(run) ? this.offsetsFrom(0) : [];
    if (queueOffset === end) {
      this.spans.at(-1)!.end += count;
    } else {
      const fellBack = end !== undefined && queueOffset < end;
      if (fellBack && queueOffset === 0) this.displaced = [];
      else if (fellBack && !hasUnits(run)) this.displaced = this.displaced.concat(this.offsetsFrom(queueOffset));
      if (fellBack) this.dropFrom(queueOffset);
      const previousEnd = this.lastEnd;
      this.spans.push({
        first: queueOffset,
        end: queueOffset + count,
        firstOffset,
        previousEnd,
        fellBack,
        vouched: hasUnits(run),
      });
    }
    if (units) this.rightUnits.push({ queueOffset, bytes: units });
    this.lastEnd = run.lastEnd;
  }

  /** Of the records that lack their units. */
  private offsetsFrom(from: number): number[] {
    const offsets = [];
    const first = bisect(0, this.rightUnits.length, (i) => this.rightUnits[i]!.queueOffset > from) - 1;
    for (const { queueOffset, bytes } of this.rightUnits.slice(Math.max(0, first))) {
      for (let at = Math.max(0, from - queueOffset) * QUEUE_UNIT_SIZE; at < bytes.length; at += QUEUE_UNIT_SIZE)
        offsets.push(getInt64(viewOf(bytes), at));
    }
    return offsets;
  }

  private dropFrom(queueOffset: number): void {
    const { spans, rightUnits } = this;
    while ((spans.at(-1)?.first ?? -Infinity) >= queueOffset) spans.pop();
    while ((rightUnits.at(-1)?.queueOffset ?? -Infinity) >= queueOffset) rightUnits.pop();
    const [span, units] = [spans.at(-1), rightUnits.at(-1)];
    if (span) span.end = Math.min(span.end, queueOffset);
    if (units) units.bytes = units.bytes.subarray(0, (queueOffset - units.queueOffset) * QUEUE_UNIT_SIZE);
  }
}

/** They are held in memory, at 20 bytes each. */
const MAX_RIGHT_UNITS = 100_000_000;

/** What rebuilding the queues takes, by `queueKey`. It grows with the number of bad units, and not with the log. */
export class Generations extends Map<string, Generation> {
  private unitCount = 0;

  /** `isDeleted` names the queues whose records need no units. */
  constructor(private readonly isDeleted: (topic: string, queueId: number) => boolean) {
    super();
  }

  add({ key, topic, queueId, run, rightUnits }: QueueRun): void {
    if (this.isDeleted(topic, queueId)) return;
    let generation = this.get(key);
    if (!generation) this.set(key, (generation = new Generation()));
    // A schedule queue's units hold due times, which the delay tracker works out.
    const units = topic === SCHEDULE_TOPIC ? undefined : rightUnits;
    generation.add(run, units);
    if (units) this.unitCount += run.count;
    if (this.unitCount > MAX_RIGHT_UNITS) {
      const message = `Over ${number(MAX_RIGHT_UNITS)} records lack their units, which is more than one repair rebuilds. The broker can rebuild them all: see "Letting the broker rebuild" in the runbook.`;
      throw new MqstoreError('too-many-units', message);
    }
  }
}
