import { analyseLevels, cursorsAreKnown, type Level } from '../../analysis/delay/levels.js';
import { configuredDelays } from '../../analysis/delay/level-delay.js';
import { surveyStore, type Survey } from '../../analysis/survey.js';
import { MIN_RECORD_SIZE } from '../../formats/commit-log/layout.js';
import type { StoredRepair } from '../../store/journals.js';
import type { StoreLayout } from '../../store/layout.js';
import { recordAt } from '../../store/log-reader.js';
import { QueueReader } from '../../store/queue-reader.js';
import { isCursorFileFaulty } from './cursor-file.js';
import type { DelayRepairOptions } from './plan-delay.js';

/** Reading this much takes a moment, and a log that it covers gets complete counts. */
const LEAST_READ = 256 << 20;
const GROWTH = 4;
/**
 * A copy whose parked record lies before the part that was read can be credited to an identical twin inside it. That
 * happens only at the edge, so this many different messages matched in order show that the edge is behind us.
 */
const TRUSTED_STREAK = 4;
/** For the same reason, reading starts a little before the record that is needed. */
const MARGIN = 1 << 20;

/** Surveys the end of the log, and further back until what was read settles every cursor that the repair concerns. */
export async function surveyAsNeeded(
  layout: StoreLayout,
  repairs: readonly StoredRepair[],
  options: DelayRepairOptions,
) {
  const last = layout.log.segments.at(-1);
  let from = (last ? last.start + Math.min(last.size, last.allocated) : 0) - LEAST_READ;
  for (;;) {
    const survey = await surveyStore(layout, repairs, options, { from, forRebuild: true });
    const levels = analyseLevels(survey);
    if (survey.readFrom === undefined) return { survey, levels };
    from = neededStart(
      survey,
      survey.readFrom,
      levels.filter(({ level }) => level === (options.level ?? level)),
      options,
    );
    if (from >= survey.readFrom) return { survey, levels };
    // Each round starts afresh, so one that would read most of the log might as well be the last.
    if (from < (survey.log.start + survey.log.end) / 2) from = 0;
  }
}

/** The physical offset from which the log must be read; 0 for all of it. */
function neededStart(survey: Survey, readFrom: number, levels: Level[], options: DelayRepairOptions): number {
  if (!cursorsAreKnown(survey) || !levels.every((level) => hasPlausibleQueue(level, survey))) return 0;
  const starts = levels.map((level) => neededFor(level, survey, readFrom, options));
  const isByHand = options.set !== undefined || options.skipOlderThan !== undefined;
  const seesFault = isCursorFileFaulty(survey) || levels.some(({ beyond, repeats }) => beyond || repeats > 0);
  // Only the whole log can show that nothing is wrong: a queue may have lost units whose records lie anywhere.
  return seesFault || isByHand ? starts.reduce((a, b) => Math.min(a, b), readFrom) : 0;
}

function neededFor(level: Level, survey: Survey, readFrom: number, { set, skipOlderThan }: DelayRepairOptions): number {
  const { queue, min, max, derived, history } = level;
  const reader = new QueueReader(queue?.files ?? { dir: '', segments: [] }, survey.layout.queueFileSize);
  const recordOf = (slot: number) => (slot < max && reader.read(slot) === 'message' ? reader.physicalOffset : Infinity);
  const setTo = set === undefined || set === 'end' ? max : set === 'start' ? min : Math.max(min, Number(set));
  const forSet = recordOf(setTo) - MARGIN;
  if (derived && history.ledger.streak >= TRUSTED_STREAK) return Math.min(forSet, readFrom);

  const head = recordOf(derived ? min : Number(level.cursor));
  const isAtRest = !level.beyond && set === undefined && skipOlderThan === undefined && !isDue(head, level, survey);
  if (isAtRest) return readFrom;
  const furtherBack = survey.log.end - (survey.log.end - readFrom) * GROWTH;
  return Math.min(forSet, derived ? Math.max(head - MARGIN, furtherBack) : head - MARGIN);
}

/** Nothing at a level can have been delivered, or be delivered again, before its first waiting message is due. */
function isDue(physicalOffset: number, { level, delay }: Level, { layout, log }: Survey): boolean {
  if (physicalOffset === Infinity) return false;
  const record = recordAt(layout, physicalOffset);
  if (record instanceof Error || (delay?.source !== 'queue' && delay?.source !== 'conf')) return true;
  const wait = Math.min(delay.ms, configuredDelays(layout)?.[level - 1] ?? Infinity);
  return record.storeTimestamp + wait <= (log.lastTimestamp ?? Infinity);
}

/** What a queue's units can show without the log: no holes, and records that follow each other. */
function hasPlausibleQueue({ queue, needsRebuild, resetByHand, cursor, min, max }: Level, { layout }: Survey): boolean {
  if (needsRebuild || resetByHand) return false;
  if (!queue?.hasFiles) return cursor === undefined;
  const reader = new QueueReader(queue.files!, layout.queueFileSize);
  let end = 0;
  for (let slot = min; slot < max; slot++) {
    if (reader.read(slot) !== 'message' || reader.physicalOffset < end || reader.size < MIN_RECORD_SIZE) return false;
    end = reader.physicalOffset + reader.size;
  }
  return true;
}
