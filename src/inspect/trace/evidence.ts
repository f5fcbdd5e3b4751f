import type { ConsumerOffset } from '../../formats/config/index.js';
import type { StoredRepair } from '../../store/journals.js';
import { fileSizeOf, filesOf, openQueue, queueKey } from '../../store/layout.js';
import { QueueMessages } from '../../store/queues/queue-messages.js';
import { hasBadFiles } from '../../store/segment-set.js';
import { analyseLevels, type Level } from '../../subjects/delays/levels.js';
import type { Finding } from '../../subjects/index.js';
import { RetryTopics, type RetryOwner } from '../../subjects/offsets/retry-topics.js';
import { type PopAnalysis, mayUsePop, analysePop } from '../../subjects/pop/analyse.js';
import { barriersByQueue, mayHaveBarrier, type Barrier } from '../../subjects/reach/barriers.js';
import { isComplete, type Survey, type SurveyOptions } from '../../survey/survey.js';
import { runChecks } from '../../verify/run-checks.js';
import { NeedsScan } from './needs-scan.js';
import type { Step } from './step.js';

/** Where a queue ends as the broker will find it, and where it would if each of its records had a unit. */
interface QueueEnd {
  max: number;
  nextQueueOffset?: number;
}

/**
 * What the rest of the store says about a message. Its verdicts are those of `verify`, so that the two agree. Without a
 * survey it tells what a few reads can, and throws `NeedsScan` for the rest.
 */
export class Evidence {
  private readonly retryTopics: RetryTopics;
  private mayUsePop: boolean | undefined;
  private allLevels: Level[] | undefined;
  private allFindings: Finding[] | undefined;
  private barriers: Map<string, Barrier[]> | undefined;
  private mayHaveBarrier: ((step: Step) => boolean) | undefined;
  private readonly offsets = new Map<string, ConsumerOffset[] | undefined>();
  private readonly ends = new Map<string, QueueEnd>();

  constructor(
    readonly store: Pick<Survey, 'layout' | 'config' | 'role' | 'broker'>,
    private readonly repairs: readonly StoredRepair[],
    readonly options: SurveyOptions,
    private readonly scanned?: Survey,
  ) {
    this.retryTopics = RetryTopics.of(store.layout, store.config);
  }

  get isScanned(): boolean {
    return this.scanned !== undefined;
  }

  get survey(): Survey {
    if (!this.scanned) throw new NeedsScan('state');
    return this.scanned;
  }

  /** Empty if log files are absent, or the queues cannot be read: then `verify` does not judge them either. */
  get levels(): Level[] {
    return (this.allLevels ??= isComplete(this.survey) ? analyseLevels(this.survey) : []);
  }

  /** The checks run only once a story asks. */
  get findings(): Finding[] {
    return (this.allFindings ??= runChecks({ ...this.survey, levels: this.levels, repairs: this.repairs }));
  }

  /** The group that failed, for a record in or bound for a retry or dead-letter topic. */
  ownerOf({ destination = '', properties }: Step): RetryOwner | undefined {
    return this.retryTopics.ownerOf(destination, properties.has('1ST_POP_TIME'));
  }

  /** The groups to which POP has handed the record, and which have not acked it. */
  flightsOf({ physicalOffset }: Step): PopAnalysis['flights'] {
    if (!this.scanned && !(this.mayUsePop ??= mayUsePop(this.store.layout))) return [];
    return analysePop(this.survey)?.flights.filter(({ record }) => record.physicalOffset === physicalOffset) ?? [];
  }

  levelOf({ queueId }: Step): Level | undefined {
    return this.levels.find(({ level }) => level === queueId + 1);
  }

  /** What keeps consumers from the record's queue. */
  barriersBefore(step: Step): Barrier[] {
    const { topic, queueId } = step;
    if (!this.scanned && !(this.mayHaveBarrier ??= mayHaveBarrier(this.store))(step)) return [];
    return (this.barriers ??= barriersByQueue(this.survey)).get(queueKey(topic, queueId)) ?? [];
  }

  /** Undefined if the survey has no audit of the record's queue. */
  endOf({ topic, queueId }: Step): QueueEnd | undefined {
    const key = queueKey(topic, queueId);
    if (this.scanned) return this.scanned.audits.get(key);
    if (!this.ends.has(key)) this.ends.set(key, { max: this.soundEndOf(topic, queueId) });
    return this.ends.get(key);
  }

  /** Of a queue that has all its files, no hole where the broker looks for its end, and a last unit that is right. */
  private soundEndOf(topic: string, queueId: number): number {
    const { layout, broker } = this.store;
    const files = filesOf(layout, topic, queueId);
    if (!files || hasBadFiles(files, fileSizeOf(layout, files), broker !== undefined)) throw new NeedsScan('damage');
    const queue = new QueueMessages(layout, topic, queueId);
    const hasHole = openQueue(layout, topic, queueId).findEnd() < queue.max;
    if (hasHole || queue.at(queue.max - 1)?.queueId !== queueId) throw new NeedsScan('damage');
    return queue.max;
  }

  /** Undefined if the store's consumer offsets cannot be read. */
  offsetsIn(topic: string): ConsumerOffset[] | undefined {
    const all = this.store.config.consumerOffsets?.loaded?.offsets;
    const offsets = this.offsets.get(topic) ?? all?.filter((entry) => entry.topic === topic);
    this.offsets.set(topic, offsets);
    return offsets;
  }

  /** The unit at the record's queue offset, if it points to the record. */
  unitOf({ topic, queueId, offset, totalSize, ...step }: Step): Uint8Array | undefined {
    const reader = openQueue(this.store.layout, topic, queueId);
    const queueOffset = Number(step.queueOffset);
    if (queueOffset < reader.firstQueueOffset || queueOffset >= reader.offsetLimit) return undefined;
    const unit = reader.unitAt(queueOffset);
    return unit?.physicalOffset === offset && unit.size === totalSize ? reader.bytes(queueOffset) : undefined;
  }
}

/** What a story gathers besides its events. */
export class Remarks {
  readonly findings = new Set<Finding>();
  readonly notes = new Set<string>();

  constructor(private readonly evidence: Evidence) {}

  /** Adds the findings that pass a test. */
  cite(test: (finding: Finding) => boolean): void {
    for (const finding of this.evidence.findings.filter(test)) this.findings.add(finding);
  }
}

/** The findings about a record's queue, and those that stand for many queues at once. */
export function isAboutQueue({ topic, queueId }: Step): (finding: Finding) => boolean {
  return (finding) => {
    if (finding.code === 'topic-deleted') return finding.topic === topic;
    const isAboutQueues = finding.code.startsWith('queue-') || finding.code === 'record-header-mismatch';
    if (isAboutQueues && (finding.topic === undefined || finding.code === 'queue-behind-log')) return true;
    if (isAboutQueues) return finding.topic === topic && finding.queueId === queueId;
    return finding.code.startsWith('segment-') && `${finding.file}/`.startsWith(`consumequeue/${topic}/${queueId}/`);
  };
}
