import { frameOf } from '../../../formats/commit-log/record-view.js';
import { hasBatchQueues, isCompacted } from '../../../formats/config/topics.js';
import { LIGHT_NAMES } from '../../../formats/further-offsets.js';
import { isDueTime } from '../../../formats/tags-code.js';
import { option, say } from '../../../formats/voice.js';
import { refusal } from '../../../plan/refusal.js';
import { bytesOfRecord, requireRecord } from '../../../store/log/log-reader.js';
import { RecordCursor } from '../../../store/log/record-cursor.js';
import { QueueReader } from '../../../store/queues/queue-reader.js';
import { hasPlainQueues } from '../../../store/queues/storage.js';
import type { Survey } from '../../../survey/survey.js';
import type { Parked } from '../history.js';
import type { Level } from '../levels.js';
import type { DelayRepairOptions } from '../options.js';
import type { LevelPlan } from '../plan/level-plan.js';
import { originalOf, type Appender, type NewRecords, type Original } from './appender.js';
import { hindranceOf, staleBefore, type Hindrance } from './candidates.js';

interface RecoveryContext {
  survey: Survey;
  options: DelayRepairOptions;
  now: number;
  appender: Appender;
  records: NewRecords;
  /** The physical offset at which this run stops appending. */
  limit: number;
  leave: (parked: Parked, why: Hindrance) => void;
}

/** Appends a record for each skipped message of one level that its cursor will not reach. */
export class LevelRecovery {
  copied = 0;
  /** Parked again: those that are not yet due, and those that only a broker can put in their queues. */
  waiting = 0;
  delegated = 0;
  /** The most that one of those can be delivered after its due time, or after now if that is past. */
  lateness = 0;
  private readonly level: Level;
  private readonly units: QueueReader;
  private readonly cursor: RecordCursor;
  private duplicates: Set<number> | undefined;
  private lastDueAt: number | undefined;

  constructor(
    readonly plan: LevelPlan,
    private readonly context: RecoveryContext,
  ) {
    this.level = plan.level;
    this.cursor = new RecordCursor(context.survey.layout);
    this.units = new QueueReader(plan.level.queue?.files, context.survey.layout.queueFileSize);
  }

  /** Returns the physical offsets of the messages that it has recovered, in order. */
  run(): number[] {
    const { level, plan, context } = this;
    const oldest = staleBefore(level, context.options);
    const recovered = [];
    try {
      for (const parked of level.history.unfinished()) {
        const isReached = parked.current && !level.resetByHand && parked.queueOffset >= plan.cursor;
        if (parked.delivered || isReached || parked.storeTimestamp < oldest) continue;
        const isFull = context.appender.logEnd >= context.limit;
        const hindrance = hindranceOf(parked, context.survey) ?? (isFull ? 'next-run' : this.append(parked));
        if (hindrance) context.leave(parked, hindrance);
        else recovered.push(parked.physicalOffset);
      }
    } finally {
      this.cursor.close();
    }
    return recovered;
  }

  private append(parked: Parked): Hindrance | undefined {
    const { survey, now, appender, records } = this.context;
    const { physicalOffset } = parked;
    const record = originalOf(
      this.cursor.moveTo(physicalOffset)
        ? this.cursor.record
        : frameOf(bytesOfRecord(survey.layout, requireRecord(survey.layout, physicalOffset))),
    );
    const topic = survey.delays.targets[parked.target]!;
    const queueId = Number(record.properties.get('REAL_QID'));
    if (!(queueId >= 0)) return 'no-target';
    const dueAt = this.dueTimeOf(parked);
    if (dueAt > now || needsBroker(record, topic, survey)) return this.parkAgain(record, dueAt);

    // By its key alone, the copy could be taken for a duplicate's, or for one of another level.
    this.duplicates ??= this.level.history.tracker.table.findDuplicates();
    const isAmbiguous = this.duplicates.has(parked.key) || record.properties.get('DELAY') !== `${this.level.level}`;
    const copy = records.copy(record, topic, queueId, isAmbiguous);
    if (!copy || !appender.add(copy)) return 'too-large';
    this.copied++;
    return undefined;
  }

  private parkAgain(record: Original, dueAt: number): Hindrance | undefined {
    const { survey, now, appender, records } = this.context;
    if (this.level.unconfigured) return 'level-not-configured';
    // A message that the broker refuses would hold up all that is parked after it.
    const isRefused = record.frame.totalSize > (survey.layout.settings.maxMessageSize ?? Infinity);
    const again = isRefused ? undefined : records.parkedAgain(record, dueAt);
    if (!again || !appender.add(again)) return 'too-large';
    this.lastDueAt = Math.max(this.lastDueAt ?? this.lastPendingDueTime(), again.tagsCode);
    this.lateness = Math.max(this.lateness, this.lastDueAt - Math.max(dueAt, now));
    if (dueAt > now) this.waiting++;
    else this.delegated++;
    return undefined;
  }

  private lastPendingDueTime(): number {
    let last = 0;
    if (this.level.resetByHand) return last;
    for (const parked of this.level.history.undeliveredFrom(this.plan.cursor))
      last = Math.max(last, this.knownDueTime(parked) ?? 0);
    return last;
  }

  private knownDueTime({ current, unitLost, queueOffset, storeTimestamp }: Parked): number | undefined {
    const { delay } = this.level;
    const byLevel = delay && storeTimestamp + delay.ms;
    const own = current && !unitLost ? this.units.tagsCodeAt(queueOffset) : NaN;
    return isDueTime(own, storeTimestamp) ? own : byLevel;
  }

  private dueTimeOf(parked: Parked): number {
    // The level's delay is no longer than its quickest delivery took.
    const latest = parked.storeTimestamp + this.level.history.tracker.shortestWait;
    const dueAt = this.knownDueTime(parked) ?? (latest <= this.context.now ? latest : undefined);
    if (dueAt !== undefined) return dueAt;
    const message = say(
      `Nothing in the store shows how long the messages of level ${this.level.level} must wait. A guess could deliver them early. Give the broker's config with ${option('--conf')}.`,
      `存储中没有任何信息能表明延迟级别 ${this.level.level} 的消息要等待多久。靠猜测可能提前投递。请用 --conf 指定 Broker 的配置文件。`,
    );
    throw refusal('delay-unknown', message);
  }
}

/** Batch queues, light queues and compaction logs take more than a plain unit, which we leave to the broker. */
function needsBroker({ properties }: Original, topic: string, { layout, config }: Survey): boolean {
  const known = config.topics?.loaded?.topics.get(topic);
  return (
    !hasPlainQueues(layout, topic) ||
    properties.get(LIGHT_NAMES) !== undefined ||
    hasBatchQueues(known) ||
    isCompacted(known)
  );
}
