// Follows the units of the slots to come into the log.

import { LOST_MARK } from '../../formats/commit-log/layout.js';
import { TIMER_TOPIC } from '../../formats/config/timers.js';
import { isReviveTopic } from '../../formats/pop.js';
import { hashTags } from '../../formats/tags-code.js';
import { TIMER_DELETES, TIMER_ROLLS } from '../../formats/timer/layout.js';
import { covering } from '../../store/bisect.js';
import { recordAt } from '../../store/log/log-reader.js';
import type { TimerLogReader } from '../../store/timer-files.js';
import { NARROW, WIDE } from '../../survey/scheduled/timer-table.js';
import { logDamage, type Survey } from '../../survey/survey.js';
import type { RecoveredWheel } from './recover-wheel.js';
import type { TimerLogState } from './types.js';

export interface Links {
  /** By row of the tracker: how many units the broker will reach, and the time of the first. */
  reached: Uint8Array;
  wheelTimes: Float64Array;
  /** Units that the broker will reach, of timers that are finished or whose records have expired. */
  repeated: number;
  expired: number;
  ofPop: { repeated: number; expired: number };
  dangling: TimerLogState['dangling'];
  /** The time of the first slot at which a dangling unit stops the wheel. */
  stopsAt: number;
}

/** A lost read time puts every past unit in a slot to come. After this many, their records are taken on trust. */
const PAST_RECORDS_READ = 5000;

/** `isOver` tells the rows that are in the table but need no delivery. Slots from `dueFrom` on have not fired yet. */
export function followLinks(
  survey: Survey,
  recovered: RecoveredWheel | undefined,
  { now, dueFrom, isOver }: { now: number; dueFrom: number; isOver: (row: number) => boolean },
): Links {
  const { table } = survey.timers.tracker;
  const links: Links = {
    reached: new Uint8Array(table.length),
    wheelTimes: new Float64Array(table.length).fill(Infinity),
    repeated: 0,
    expired: 0,
    ofPop: { repeated: 0, expired: 0 },
    dangling: undefined,
    stopsAt: Infinity,
  };
  const isUnreadable = covering(logDamage(survey));
  /** By slot, since a cancellation suppresses only a timer of its own. */
  const repeats = new Map<number, number>();
  const ofPop = new Set(
    survey.timers.tracker.targets.flatMap(({ topic }) => (isReviveTopic(topic) ? hashTags(topic) : [])),
  );
  let reads = 0;
  recovered?.visit((unit, position) => {
    const { physicalOffset, slotTime, flags } = unit;
    const row = table.rowAt(physicalOffset);
    const isOwn = row >= 0 && fits(unit, table.getNarrow(row, NARROW.size), table.get(row, WIDE.dueAt));
    const step = flags & TIMER_DELETES ? -1 : 1;
    if (isOwn && !isOver(row)) {
      links.reached[row] = Math.min(255, links.reached[row]! + 1);
      links.wheelTimes[row] = Math.min(links.wheelTimes[row]!, slotTime);
    } else if (physicalOffset >= 0 && physicalOffset < survey.log.start) {
      if (slotTime >= dueFrom) links.expired += step;
      if (slotTime >= dueFrom && ofPop.has(unit.topicHash)) links.ofPop.expired++;
    } else if (physicalOffset < 0 || (physicalOffset >= (survey.readFrom ?? 0) && !isUnreadable(physicalOffset))) {
      const isTrusted = row < 0 && slotTime <= now && physicalOffset < survey.log.end && ++reads > PAST_RECORDS_READ;
      const found = isTrusted ? 'finished' : judgeRecord(survey, unit);
      if (found === 'finished') repeats.set(slotTime, (repeats.get(slotTime) ?? 0) + step);
      else if (found !== 'lost') (links.dangling ??= { count: 0, first: position, physicalOffset }).count++;
      if (found === 'finished' && ofPop.has(unit.topicHash)) links.ofPop.repeated++;
      if (found === 'stops') links.stopsAt = Math.min(links.stopsAt, slotTime);
    }
  });
  for (const count of repeats.values()) links.repeated += Math.max(0, count);
  links.expired = Math.max(0, links.expired);
  return links;
}

/**
 * After a cut, another timer of the same size may lie where the unit's did. A repair gives an overdue timer a later
 * slot, and a unit with no delay.
 */
function fits({ size, writtenAt, slotTime, flags }: TimerLogReader, recordSize: number, dueAt: number): boolean {
  const isItsSlot = slotTime === dueAt || (slotTime > dueAt && slotTime === writtenAt);
  return size === recordSize && (flags & TIMER_ROLLS ? slotTime < dueAt : isItsSlot);
}

/** What a unit names that is not that of an unfinished timer. A timer is `lost` if a repair has put a placeholder there. */
function judgeRecord({ layout, log }: Survey, unit: TimerLogReader): 'finished' | 'lost' | 'other' | 'stops' {
  const record = unit.physicalOffset < log.end ? recordAt(layout, unit.physicalOffset) : undefined;
  if (!record) return 'other';
  const { topic, properties, totalSize } = record;
  if (topic === TIMER_TOPIC && properties.get('REAL_TOPIC') === LOST_MARK) return 'lost';
  if (topic === TIMER_TOPIC && fits(unit, totalSize, Number(properties.get('TIMER_OUT_MS')))) return 'finished';
  // The broker delivers whatever it can decode there, and fails for ever at a record that names no target.
  const isDelivered = totalSize <= unit.size && (unit.flags & (TIMER_ROLLS | TIMER_DELETES)) === 0;
  return isDelivered && !properties.has('REAL_QID') && !layout.settings.timerSkipUnknownError ? 'stops' : 'other';
}
