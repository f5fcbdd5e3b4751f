import { SCHEDULE_TOPIC } from '../../formats/commit-log/layout.js';
import type { CommitLogRecord } from '../../formats/commit-log/record.js';
import { TIMER_TOPIC } from '../../formats/config/timers.js';
import { inOrder } from '../../formats/lists.js';
import { isReviveTopic } from '../../formats/pop.js';
import { decodeQueueUnit } from '../../formats/queue-unit.js';
import { isDueTime } from '../../formats/tags-code.js';
import { requireQueues } from '../../store/dispatch.js';
import { readRepairs } from '../../store/journals.js';
import type { StoreLayout } from '../../store/layout.js';
import { PartReader, type OnDamage } from '../../store/log/part-reader.js';
import { QueueReader } from '../../store/queues/queue-reader.js';
import { createPacer } from '../../store/scan/pacer.js';
import { NO_FILE } from '../../store/segment-set.js';
import type { Parked } from '../../subjects/delays/history.js';
import { analyseLevels, fateOf, type Level } from '../../subjects/delays/levels.js';
import { analyseTimers, hasTimers, timerObstacle } from '../../subjects/timers/analyse.js';
import type { UnfinishedTimer } from '../../subjects/timers/types.js';
import { surveyStore } from '../../survey/survey-store.js';
import { absentLog, copiesMayBeElsewhere, logDamage, type Survey, type SurveyOptions } from '../../survey/survey.js';
import { commandLine } from '../../text/commands.js';
import type { DumpEntry, RecordEntry, Undelivered } from './entries.js';
import type { Selection } from './selection.js';

const FETCHED_AT_ONCE = 1024;

/** Only the whole log shows that a message has no copy, so this always scans. Undefined stands for one that fails a filter. */
export async function undeliveredIn(
  layout: StoreLayout,
  selection: Selection,
  onDamage: OnDamage,
): Promise<Iterable<DumpEntry | undefined>> {
  const { options } = selection;
  const survey = await surveyWhole(layout, options);
  requireQueues(survey.layout);
  const { log } = survey;
  const unreadable: Parameters<OnDamage>[0][] = [
    ...logDamage(survey).filter(({ start }) => start < log.end),
    ...absentLog(survey).map((gap) => ({ ...gap, cause: NO_FILE })),
  ];
  // The end of the log is measured as in any other dump.
  const pace = createPacer(options.maxRate);
  new PartReader(survey.layout, (damage) => unreadable.push(damage), pace).judgeRest(log, Infinity);
  unreadable.sort((a, b) => a.start - b.start).forEach(onDamage);
  if (unreadable.length > 0) {
    options.onNote?.(
      `Part of the log cannot be read. A message whose copy lies there is listed as undelivered. See \`${commandLine('verify', layout.root, options)}\`.`,
    );
  }
  if (copiesMayBeElsewhere(layout)) {
    options.onNote?.('With enableRemoteEscape, a message that is listed as skipped may have gone to another broker.');
  }
  const obstacle = hasTimers(survey) && timerObstacle(survey);
  if (obstacle)
    options.onNote?.(`Timers are not judged. ${obstacle} All, fired or not, are under --topic ${TIMER_TOPIC}.`);
  return parkedIn(
    survey,
    selection,
    new PartReader(survey.layout, onDamage, pace),
    analyseTimers(survey)?.unfinished() ?? [],
  );
}

export function surveyWhole(layout: StoreLayout, options: SurveyOptions): Promise<Survey> {
  return surveyStore(
    layout,
    readRepairs(layout.root, () => undefined),
    options,
    { from: 0, forRebuild: false },
  );
}

/** A record without a copy, at a delay level or in the timer topic. */
interface Waiting {
  physicalOffset: number;
  size: number;
  storeTimestamp: number;
  topic: string | undefined;
  /** Not worked out for those that a filter passes over. */
  judge: () => Pick<Undelivered, 'fate' | 'level' | 'dueAt'>;
}

/** In log order. POP's records are no messages, and are left out unless their topic is named. */
export function* parkedIn(
  survey: Survey,
  selection: Selection,
  reader: PartReader,
  timers: Iterable<UnfinishedTimer>,
): Generator<RecordEntry | undefined> {
  const { topic, fate, fromOffset = 0n } = selection.options;
  // Nothing is bound for these topics, so whoever names one means the place where they wait.
  const isByPlace = topic === SCHEDULE_TOPIC || topic === TIMER_TOPIC;
  const held = new Map<number, Waiting>();
  function* fetch(): Generator<RecordEntry | undefined> {
    for (const record of reader.fetch([...held.values()])) {
      const undelivered = { ...held.get(Number(record.physicalOffset))!.judge(), ...targetOf(record) };
      const isWanted = isByPlace
        ? selection.hasQueue(record.topic, record.queueId)
        : selection.hasQueue(undelivered.realTopic, undelivered.realQueueId);
      const hasFate = undelivered.fate === (fate ?? undelivered.fate);
      yield isWanted && hasFate && selection.passesOwnFields(record)
        ? { kind: 'record', record, undelivered }
        : undefined;
    }
    held.clear();
  }
  const sources = [...analyseLevels(survey).map((level) => atLevel(survey, level)), asTimers(timers)];
  for (const each of inOrder(sources, (each) => each.physicalOffset)) {
    const isElsewhere = topic === undefined ? isReviveTopic(each.topic) : !isByPlace && each.topic !== topic;
    const isBefore = each.physicalOffset < fromOffset || each.physicalOffset < survey.log.start;
    if (isElsewhere || isBefore || !selection.hasTime(each.storeTimestamp)) yield undefined;
    else if (held.set(each.physicalOffset, each).size === FETCHED_AT_ONCE) yield* fetch();
  }
  yield* fetch();
}

function* atLevel(survey: Survey, level: Level): Generator<Waiting> {
  const units = new QueueReader(level.queue?.files, survey.layout.queueFileSize);
  for (const parked of level.history.unfinished()) {
    if (parked.delivered) continue;
    const { physicalOffset, size, storeTimestamp, target } = parked;
    const judge = () => ({
      fate: fateOf(parked, level, survey),
      level: level.level,
      dueAt: dueTime(parked, level, units),
    });
    yield { physicalOffset, size, storeTimestamp, topic: survey.delays.targets[target], judge };
  }
}

function* asTimers(timers: Iterable<UnfinishedTimer>): Generator<Waiting> {
  for (const timer of timers) {
    const { physicalOffset, size, storeTimestamp, target, fate, cancels, dueAt = null } = timer;
    if (cancels || fate === 'cancelled') continue;
    yield { physicalOffset, size, storeTimestamp, topic: target?.topic, judge: () => ({ fate, level: 0, dueAt }) };
  }
}

/** The broker goes by the unit, which has the delay of the table in force when the message was parked. */
function dueTime(parked: Parked, level: Level, units: QueueReader): number | null {
  const { queueOffset, physicalOffset, storeTimestamp, unitLost } = parked;
  if (!unitLost && units.unitAt(queueOffset)?.physicalOffset === physicalOffset) {
    const dueAt = Number(decodeQueueUnit(units.bytes(queueOffset)).tagsCode);
    if (isDueTime(dueAt, storeTimestamp)) return dueAt;
  }
  return level.delay ? storeTimestamp + level.delay.ms : null;
}

export function targetOf({ properties }: CommitLogRecord): Pick<Undelivered, 'realTopic' | 'realQueueId'> {
  const queueId = Number(properties.get('REAL_QID'));
  return { realTopic: properties.get('REAL_TOPIC') ?? null, realQueueId: Number.isInteger(queueId) ? queueId : null };
}
