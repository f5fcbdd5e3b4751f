import { TIMER_TOPIC } from '../../formats/config/timers.js';
import { isReviveTopic } from '../../formats/pop.js';
import { queueKey } from '../../store/layout.js';
import { QueueMessages } from '../../store/queues/queue-messages.js';
import { NARROW, STATE, WIDE } from '../../survey/scheduled/timer-table.js';
import type { Survey } from '../../survey/survey.js';
import type { Links } from './links.js';
import { possibleKeyForms } from './recalls.js';
import type { TimerAnalysis, TimerBlocker, TimerFate } from './types.js';

interface StateInputs extends Pick<TimerAnalysis, 'now' | 'queue' | 'resume'> {
  links: Links;
  /** The wheel has not reached the slots from this time on. */
  dueFrom: number;
  /** No timer moves: the wheel is switched off, or the broker cannot load it. */
  isHalted: boolean;
  isOver: (row: number) => boolean;
}

type Fates = Pick<TimerAnalysis, 'blockers' | 'counts' | 'causes' | 'ofPop'> & {
  /** See `UnfinishedTimer`. */
  recalledAs: (row: number) => number;
  /** Undefined for a row that needs no delivery. */
  fateOf: (row: number) => TimerFate | undefined;
};

/** A copy may reach the file, or a slave, this long after the read time has passed its slot. */
const LAG_MS = 60_000;

export function judgeFates(survey: Survey, inputs: StateInputs): Fates {
  const { links, queue, resume, dueFrom, isHalted, isOver } = inputs;
  const { tracker, checkpoint } = survey.timers;
  const { table } = tracker;
  // A running broker, or a slave's master, goes by a wheel that we have not read.
  const isRunByOther = survey.broker !== undefined || survey.role === 'slave';
  const passed = Math.min(checkpoint.readTime, survey.log.lastTimestamp ?? 0) - LAG_MS;
  const cursor = Math.max(queue.min, isRunByOther ? checkpoint.queueOffset : resume.queueOffset);
  const queueOffsetOf = (row: number) => table.get(row, WIDE.queueOffset);
  const dueOf = (row: number) => table.get(row, WIDE.dueAt);
  const isInWheel = (row: number) =>
    isRunByOther ? queueOffsetOf(row) < cursor && dueOf(row) >= passed : links.reached[row]! > 0;

  const blocks = findBlockers(survey, inputs, cursor, isInWheel);
  const { blockers, queueStop } = blocks;
  const wheelStop = Math.min(blocks.wheelStop, isRunByOther ? Infinity : links.stopsAt);
  const blocking = new Set(blockers.map(({ physicalOffset }) => physicalOffset));

  const audit = survey.audits.get(queueKey(TIMER_TOPIC, 0));
  const unqueued = [audit?.wrong, audit?.addedAtStart ? undefined : audit?.missing].flatMap((set) => set ?? []);
  const isEnqueued = (queueOffset: number) =>
    queueOffset >= cursor &&
    queueOffset < queueStop &&
    !unqueued.some((set) => set.firstQueueOffset <= queueOffset && queueOffset <= set.lastQueueOffset);

  const keyForms = tracker.cancellations > 0 ? possibleKeyForms(survey) : 0;
  const recalledAs = (row: number) => {
    const forms = table.getNarrow(row, NARROW.keyForms);
    return forms !== 0 && (isInWheel(row) || isEnqueued(queueOffsetOf(row))) ? forms : 0;
  };

  function fateOf(row: number): TimerFate | undefined {
    if (isOver(row)) return undefined;
    if (table.stateOf(row) === STATE.cancelled) {
      const isIgnored = recalledAs(row) !== 0 && (recalledAs(row) & keyForms) === 0;
      return isIgnored && !isHalted && dueOf(row) <= wheelStop ? 'pending' : 'cancelled';
    }
    if (isInWheel(row) || isEnqueued(queueOffsetOf(row))) {
      const isBlocked =
        dueOf(row) > wheelStop || (blocking.size > 0 && blocking.has(table.get(row, WIDE.physicalOffset)));
      return isHalted || isBlocked ? 'stuck' : 'pending';
    }
    if (queueOffsetOf(row) >= cursor) return 'stuck';
    // A record that would block, and that a repair has given up, is no timer that anything could deliver.
    if (Number.isNaN(dueOf(row)) || (table.stateOf(row) === STATE.waits && !tracker.targetOf(row))) return undefined;
    return isHalted && dueOf(row) >= dueFrom ? 'stuck' : 'skipped';
  }

  const counts = {
    pending: 0,
    stuck: 0,
    skipped: 0,
    cancelled: 0,
    delivered: tracker.delivered,
    repeated: 0,
    expired: links.expired,
  };
  const causes = { upcoming: 0, routine: 0, isRepeatedAtMost: false };
  const ofPop = { pending: 0, stuck: 0, skipped: 0, cancelled: 0, upcoming: 0, ...links.ofPop };
  // Of the queue offsets that a start reads again, those that are not in the table hold finished timers.
  const from = Math.max(cursor, tracker.range?.first ?? Infinity);
  const until = Math.min(queueStop, tracker.range?.end ?? 0);
  const routineUntil = Math.min(until, checkpoint.queueOffset);
  let [reread, routine] = [Math.max(0, until - from), Math.max(0, routineUntil - from)];
  for (let row = 0; row < table.length; row++) {
    const fate = fateOf(row);
    const queueOffset = queueOffsetOf(row);
    // A cancellation that is read after its time is dropped, and its timer is then delivered.
    if (queueOffset >= from && !(fate === undefined && table.stateOf(row) === STATE.cancelled)) {
      if (queueOffset < until) reread--;
      if (queueOffset < routineUntil) routine--;
    }
    if (fate === undefined || table.stateOf(row) === STATE.cancels) continue;
    const repeats = fate === 'pending' ? Math.max(0, links.reached[row]! + Number(isEnqueued(queueOffset)) - 1) : 0;
    const upcoming = Number(fate === 'skipped' && !isRunByOther && dueOf(row) >= dueFrom);
    counts[fate]++;
    counts.repeated += repeats;
    causes.upcoming += upcoming;
    if (!tracker.isOfPop(row)) continue;
    ofPop[fate]++;
    ofPop.repeated += repeats;
    ofPop.upcoming += upcoming;
  }
  if (isRunByOther || isHalted) counts.repeated = ofPop.repeated = 0;
  else {
    if (reread > 0 && tracker.hasPop) ofPop.repeated += finishedOfPop(survey, from, until);
    counts.repeated += links.repeated + Math.max(0, reread);
    causes.routine = Math.max(0, routine);
    causes.isRepeatedAtMost = reread > 0 && tracker.cancellations > 0;
  }
  return { blockers, counts, causes, ofPop, fateOf, recalledAs };
}

/** How many records of POP in a range of the timer queue have been delivered. */
function finishedOfPop({ layout, timers }: Survey, from: number, until: number): number {
  const queue = new QueueMessages(layout, TIMER_TOPIC, 0);
  let count = 0;
  for (let queueOffset = from; queueOffset < until; queueOffset++) {
    const { properties, physicalOffset } = queue.at(queueOffset) ?? {};
    if (isReviveTopic(properties?.get('REAL_TOPIC')) && timers.tracker.table.rowAt(Number(physicalOffset)) < 0) count++;
  }
  return count;
}

/** The records that the broker cannot get past, and the first queue offset and wheel time at which one stops it. */
function findBlockers(
  survey: Survey,
  { links, now, isOver }: StateInputs,
  cursor: number,
  isInWheel: (row: number) => boolean,
) {
  const { table } = survey.timers.tracker;
  const blockers: TimerBlocker[] = [];
  let [queueStop, wheelStop] = [Infinity, Infinity];
  for (let row = 0; row < table.length; row++) {
    const cause = isOver(row) ? undefined : blockCause(survey, row, now);
    if (!cause) continue;
    const [queueOffset, dueAt] = [table.get(row, WIDE.queueOffset), table.get(row, WIDE.dueAt)];
    if (!(isInWheel(row) || queueOffset >= cursor)) continue;
    // On its way into the wheel it holds up the records behind it in the queue; on its way out, every later slot.
    if (cause !== 'no-target' && !isInWheel(row)) queueStop = Math.min(queueStop, queueOffset);
    else wheelStop = Math.min(wheelStop, cause === 'too-large' ? Math.min(dueAt, links.wheelTimes[row]!) : dueAt);
    const [physicalOffset, size] = [table.get(row, WIDE.physicalOffset), table.getNarrow(row, NARROW.size)];
    blockers.push({ physicalOffset, size, queueOffset, cause });
  }
  return { blockers, queueStop, wheelStop };
}

const DEFAULT_MAX_MESSAGE_SIZE = 4 << 20;

/** The timer service reads a whole record into a buffer this much larger than the largest body. */
const BUFFER_SPARE = 100;

const OVERDUE_MS = 300_000;

export function isTooLarge({ layout }: Survey, size: number): boolean {
  return size > (layout.settings.maxMessageSize ?? DEFAULT_MAX_MESSAGE_SIZE) + BUFFER_SPARE;
}

/** Why the broker would fail at a row of the tracker, if it came to it. */
function blockCause(survey: Survey, row: number, now: number): TimerBlocker['cause'] | undefined {
  const { tracker, checkpoint } = survey.timers;
  const { table } = tracker;
  const { conf, settings } = survey.layout;
  if (settings.timerSkipUnknownError) return undefined;
  if (isTooLarge(survey, table.getNarrow(row, NARROW.size))) {
    // Without a conf the limit may be higher, unless the cursor is seen to have stopped here.
    const hasStopped =
      table.get(row, WIDE.queueOffset) === checkpoint.queueOffset &&
      table.get(row, WIDE.storeTimestamp) + OVERDUE_MS < now;
    if (conf !== undefined || hasStopped) return 'too-large';
  }
  if (Number.isNaN(table.get(row, WIDE.dueAt))) return 'no-due-time';
  return table.stateOf(row) === STATE.waits && !tracker.targetOf(row) ? 'no-target' : undefined;
}
