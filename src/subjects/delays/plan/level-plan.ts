import type { Obstacle } from '../../../findings/finding.js';
import { SCHEDULE_TOPIC } from '../../../formats/commit-log/layout.js';
import { badOption } from '../../../formats/errors.js';
import { encodeQueueUnit } from '../../../formats/queue-unit.js';
import type { Edits } from '../../../plan/edits.js';
import type { RefusalError } from '../../../plan/refusal.js';
import { bisect } from '../../../store/bisect.js';
import type { RightUnits } from '../../../survey/queues/generations.js';
import type { Survey } from '../../../survey/survey.js';
import { withoutBadExt, writerOf } from '../../queues/plan/write-queue.js';
import { refusalFor } from '../../way-out.js';
import { whyNot, whyNotRebuild } from '../../why-not.js';
import type { Parked } from '../history.js';
import { fateOf, hasCursorTable, type Level } from '../levels.js';
import type { DelayRepairOptions } from '../options.js';
import { rewind, staleBefore } from '../recover/candidates.js';

/** What the repair does to one level. */
export interface LevelPlan {
  level: Level;
  rebuilds: boolean;
  /** The queue's range afterwards. */
  min: number;
  max: number;
  /** Where the cursor would be right, and where the plan puts it. */
  rightCursor: number;
  cursor: number;
  /** The broker would not resume at `cursor` with the entry that it has. */
  movesCursor: boolean;
  /** The cursor stays as it is, right or wrong: it is a master's, or the store does not show where it belongs. */
  leavesCursor?: boolean;
  /** Why the level, or its cursor, could not be repaired. */
  refusal?: RefusalError;
  /** The skipped messages for which records are appended, by physical offset, and how many of those join this queue. */
  appendedFor?: readonly number[];
  parkedAgain?: number;
}

export function planLevel(level: Level, survey: Survey, options: DelayRepairOptions, edits: Edits): LevelPlan {
  const rebuilds = level.needsRebuild;
  const unsafe = rebuilds ? whyNotRebuild(level, survey) : undefined;
  if (unsafe) return leaveCursor(planCursorOnly(level), survey, unsafe);
  const { min, max } = rebuilds ? rebuildQueue(level, survey, edits) : level;
  // A running broker is always a few seconds ahead of its saved cursor.
  const isJustLagging = survey.broker !== undefined && !level.beyond;
  const startsAt = Math.max(min, Number(level.cursor ?? 0n));
  const rightCursor = Math.min(max, Math.max(min, isJustLagging ? startsAt : level.rightCursor));

  const unknown = options.set === undefined ? whyNot('derive-cursor', survey, { levels: [level] }) : undefined;
  // A slave's cursor is its master's to set, unless it counts deliveries that have just been cut off.
  const followsCut = survey.isCutBack === true && startsAt > rightCursor;
  if (unknown || (survey.role === 'slave' && !followsCut))
    return leaveCursor({ ...planCursorOnly(level), rebuilds, min, max }, survey, unknown);

  let cursor = options.set === undefined ? rightCursor : resolveSet(options.set, level.level, min, max);
  if (options.recoverSkipped && !level.resetByHand) {
    // Undelivered messages before the last delivery get copies, so the cursor need not wait for them and repeat the rest.
    if (!isJustLagging) cursor = Math.min(max, Math.max(cursor, level.history.afterDelivered ?? 0));
    cursor = rewind(level, cursor, min, survey, options);
  }
  if (options.skipOlderThan && !level.resetByHand)
    cursor = Math.min(max, skipStale(level, cursor, staleBefore(level, options)));
  const movesCursor = cursor !== startsAt || (level.cursor ?? 0n) < 0n;
  return { level, rebuilds, min, max, rightCursor, cursor, movesCursor };
}

/** Where the table must be written anew, a level cannot be left out of it. */
function leaveCursor(plan: LevelPlan, survey: Survey, obstacle: Obstacle | undefined): LevelPlan {
  const refusal = obstacle && refusalFor(obstacle, survey);
  return hasCursorTable(survey) ? { ...plan, movesCursor: false, leavesCursor: true, refusal } : { ...plan, refusal };
}

/** The cursor after the last delivery that the log shows. It gives up nothing that having no cursor would deliver. */
export function planCursorOnly(level: Level): LevelPlan {
  const { rightCursor, soundRange } = level;
  const movesCursor = rightCursor > soundRange.min;
  return { level, rebuilds: false, ...soundRange, rightCursor, cursor: rightCursor, movesCursor };
}

function resolveSet(set: NonNullable<DelayRepairOptions['set']>, level: number, min: number, max: number): number {
  if (set === 'start' || set === 'end') return set === 'start' ? min : max;
  if (set >= min && set <= max) return Number(set);
  throw badOption(`Level ${level}'s cursor cannot be set to ${set}: its queue runs from ${min} to ${max}.`);
}

/** A cursor can only pass messages in order, so it stops at the first one that is not stale. */
function skipStale({ history }: Level, cursor: number, storedBefore: number): number {
  let next = cursor;
  for (const { queueOffset, storeTimestamp } of history.undeliveredFrom(cursor)) {
    if (storeTimestamp >= storedBefore) break;
    next = queueOffset + 1;
  }
  return next === cursor ? cursor : history.skipDelivered(next);
}

type Outcome = 'recovered' | 'skipped' | 'skippedEarlier' | 'unaffected';

/** What the plan means for an undelivered message. */
export function outcomeOf(parked: Parked, plan: LevelPlan, survey: Survey): Outcome {
  const { level, rebuilds, cursor, rightCursor, appendedFor = [] } = plan;
  const { physicalOffset } = parked;
  if (appendedFor[bisect(0, appendedFor.length, (i) => appendedFor[i]! >= physicalOffset)] === physicalOffset)
    return 'recovered';
  if (level.resetByHand) return 'skippedEarlier';
  if (!parked.current) {
    // If the queue still holds an earlier generation, the broker would deliver it, and the rebuild takes that away.
    return rebuilds && !parked.unitLost && parked.queueOffset >= Number(level.cursor ?? 0n)
      ? 'skipped'
      : 'skippedEarlier';
  }
  if (parked.queueOffset < cursor) return parked.queueOffset >= rightCursor ? 'skipped' : 'skippedEarlier';
  const isBlocked =
    level.blocker && cursor <= level.blocker.queueOffset && parked.queueOffset >= level.blocker.queueOffset;
  if (level.unconfigured || isBlocked) return 'unaffected';
  return fateOf(parked, level, survey) === 'pending' ? 'unaffected' : 'recovered';
}

export interface DelayContext {
  survey: Survey;
  /** Every level, and those to repair. */
  levels: Level[];
  selected: Level[];
  options: DelayRepairOptions;
  edits: Edits;

  /** Reject with the first level's refusal. Otherwise such a level is left as it is, with a note. */
  isAllOrNothing?: boolean;
  /** The most bytes that recovering skipped messages may append. */
  mostAppended?: number;
}

const UNITS_AT_ONCE = 4096;

/** Adds the edits that make a level's queue hold its newest generation, and returns its new range. */
function rebuildQueue(level: Level, { layout }: Survey, edits: Edits): { min: number; max: number } {
  const writer = writerOf(layout, SCHEDULE_TOPIC, level.level - 1);
  const max = level.history.range?.end ?? writer.lengthLeft();
  const range = { min: level.history.range?.first ?? max, max };
  writer.write(edits, range, withoutBadExt(layout, edits, level.queue, range, lostUnits(level, range.min)));
  return range;
}

function* lostUnits({ history, delay }: Level, from: number): Generator<RightUnits> {
  let [first, units] = [0, [] as Uint8Array[]];
  for (const { queueOffset, unitLost, physicalOffset, size, storeTimestamp } of history.unfinishedFrom(from)) {
    if (!unitLost) continue;
    if (queueOffset !== first + units.length || units.length === UNITS_AT_ONCE) {
      yield { queueOffset: first, bytes: Buffer.concat(units) };
      [first, units] = [queueOffset, []];
    }
    const tagsCode = BigInt(storeTimestamp + (delay?.ms ?? 0));
    units.push(encodeQueueUnit({ physicalOffset: BigInt(physicalOffset), size, tagsCode }));
  }
  yield { queueOffset: first, bytes: Buffer.concat(units) };
}
