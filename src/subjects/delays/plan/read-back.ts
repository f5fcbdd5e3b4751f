import { MIN_RECORD_SIZE } from '../../../formats/commit-log/layout.js';
import { decodeQueueUnit, type QueueUnit } from '../../../formats/queue-unit.js';
import { isDueTime } from '../../../formats/tags-code.js';
import type { StoredRepair } from '../../../store/journals.js';
import type { StoreLayout } from '../../../store/layout.js';
import { recordAt } from '../../../store/log/log-reader.js';
import { QueueReader } from '../../../store/queues/queue-reader.js';
import type { SummaryCache } from '../../../store/scan/summary-cache.js';
import { configuredDelays } from '../../../survey/scheduled/level-delay.js';
import { surveyStore } from '../../../survey/survey-store.js';
import type { Survey } from '../../../survey/survey.js';
import { analyseTimers } from '../../timers/analyse.js';
import { timerFaults } from '../../timers/plan/plan-timers.js';
import { analyseLevels, hasCursorTable, isCursorFileFaulty, type Level } from '../levels.js';
import type { DelayRepairOptions } from '../options.js';

/**
 * `leastRead` takes a moment, and a log that it covers gets complete counts. Reading starts `margin` before a record
 * that is needed, so that an identical message just before it is seen too.
 */
const REACH = { leastRead: 256 << 20, margin: 1 << 20 };
const GROWTH = 4;
/**
 * A copy whose parked record lies before the part that was read can be credited to an identical message inside it. That
 * happens only at the edge, so this many different messages matched in order show that the edge is behind us.
 */
const TRUSTED_STREAK = 4;

/** Surveys the end of the log, and further back until what was read settles every cursor that the repair concerns. */
export async function surveyAsNeeded(
  layout: StoreLayout,
  repairs: readonly StoredRepair[],
  { cache, ...options }: DelayRepairOptions & { cache?: SummaryCache },
  reach = REACH,
) {
  const last = layout.log.segments.at(-1);
  let from = options.recoverSkipped
    ? 0
    : (last ? last.start + Math.min(last.size, last.allocated) : 0) - reach.leastRead;
  for (;;) {
    const survey = await surveyStore(layout, repairs, options, { from, forRebuild: true, cache });
    const levels = analyseLevels(survey);
    if (survey.readFrom === undefined) return { survey, levels };
    const selected = levels.filter(({ level }) => level === (options.level ?? level));
    from = neededStart(survey, survey.readFrom, selected, options) - reach.margin;
    if (from >= survey.readFrom) return { survey, levels };
    // A round that would read most of the log might as well be the last.
    if (from < (survey.log.start + survey.log.end) / 2) from = 0;
  }
}

/** The physical offset from which the log must be read: 0 for all of it, infinity if any part will do. */
function neededStart(survey: Survey, readFrom: number, levels: Level[], options: DelayRepairOptions): number {
  if (!hasCursorTable(survey) || !levels.every((level) => hasPlausibleQueue(level, survey))) return 0;
  // Their rebuild needs every waiting timer.
  const timers = options.level === undefined ? analyseTimers(survey) : undefined;
  if (timers && timerFaults(survey, timers).length > 0) return 0;
  const starts = levels.map((level) => neededFor(level, survey, readFrom, options));
  const isByHand = options.set !== undefined || options.skipOlderThan !== undefined;
  const seesFault = isCursorFileFaulty(survey) || levels.some(({ beyond, repeats }) => beyond || repeats > 0);
  // Only the whole log can show that nothing is wrong: a queue may have lost units whose records lie anywhere.
  return seesFault || isByHand ? starts.reduce((a, b) => Math.min(a, b), Infinity) : 0;
}

function neededFor(level: Level, survey: Survey, readFrom: number, { set, skipOlderThan }: DelayRepairOptions): number {
  const { queue, min, max, derived, history } = level;
  const reader = new QueueReader(queue?.files, survey.layout.queueFileSize);
  const recordOf = (at: number) => (at < max ? reader.unitAt(at) : undefined)?.physicalOffset ?? Infinity;
  const setTo = set === undefined || set === 'end' ? max : set === 'start' ? min : Math.max(min, Number(set));
  const forSet = recordOf(setTo);
  if (derived && history.tracker.streak >= TRUSTED_STREAK) return forSet;

  const queueOffset = derived ? min : Number(level.cursor);
  const head = recordOf(queueOffset);
  // A cursor beyond an empty queue: the units may be lost, and then nothing says where their records are.
  if (level.beyond && head === Infinity) return 0;
  const isUntouched = !level.beyond && level.repeats === 0 && set === undefined && skipOlderThan === undefined;
  if (isUntouched && (head === Infinity || !isDue(decodeQueueUnit(reader.bytes(queueOffset)), level, survey)))
    return Infinity;
  const furtherBack = survey.log.end - (survey.log.end - readFrom) * GROWTH;
  return Math.min(forSet, derived ? Math.max(head, furtherBack) : head);
}

/** Nothing at a level can have been delivered, or be delivered again, before its first waiting message is due. */
function isDue(unit: QueueUnit, { level, history }: Level, { layout, log }: Survey): boolean {
  const record = recordAt(layout, unit.physicalOffset);
  if (!record) return true;
  const { storeTimestamp } = record;
  const own = isDueTime(Number(unit.tagsCode), storeTimestamp) ? Number(unit.tagsCode) - storeTimestamp : 0;
  // If the level has been shortened since, the broker has not waited longer than its new delay.
  const wait = Math.min(own, history.tracker.unitDelay ?? Infinity, configuredDelays(layout)?.[level - 1] ?? Infinity);
  return storeTimestamp + wait <= (log.lastTimestamp ?? Infinity);
}

/** What the units that the broker will read can show without the log: no holes, and records that follow each other. */
function hasPlausibleQueue(level: Level, { layout }: Survey): boolean {
  const { queue, needsRebuild, resetByHand, cursor, rightCursor, min, max } = level;
  if (needsRebuild || resetByHand) return false;
  if (!queue?.hasFiles) return cursor === undefined;
  const reader = new QueueReader(queue.files, layout.queueFileSize);
  let end = 0;
  for (let queueOffset = Math.max(min, Math.min(rightCursor, reader.recoveryStart)); queueOffset < max; queueOffset++) {
    if (reader.read(queueOffset) !== 'message' || reader.physicalOffset < end || reader.size < MIN_RECORD_SIZE)
      return false;
    end = reader.physicalOffset + reader.size;
  }
  return true;
}
