// A skipped message has no copy in the log. That does not prove that none was delivered.

import { choice, type Run } from '../../findings/finding.js';
import { getInt64, viewOf } from '../../formats/bytes.js';
import { LOST_MARK } from '../../formats/commit-log/layout.js';
import { listUnder } from '../../formats/lists.js';
import { QUEUE_UNIT_SIZE, TAGS_CODE_AT } from '../../formats/queue-unit.js';
import { hashTags } from '../../formats/tags-code.js';
import { queueKey } from '../../store/layout.js';
import { readerOf } from '../../store/queues/batch-reader.js';
import type { QueueAudit } from '../../survey/queues/queue-state.js';
import { doubtfulCopies } from '../../survey/scheduled/doubtful-copies.js';
import { copiesMayBeElsewhere, logDamage, type Survey } from '../../survey/survey.js';
import type { Context } from '../subject.js';
import { analyseTimers } from '../timers/analyse.js';
import { analyseLevels, hasSkips, skippedAt } from './levels.js';

/** A parked message with no copy in the log, and the topic that it is bound for. */
export interface Undelivered {
  topic: string | undefined;
  physicalOffset: number;
}

/** Of these messages, the most that may have been delivered although the log shows no copy. */
export function possibleRepeats(survey: Survey, skipped: () => Iterable<Undelivered>): number {
  const oldest = new Map<string | undefined, number>();
  let [total, unknown, damaged] = [0, 0, 0];
  let doubtful: ReadonlyMap<number, number> | undefined;
  for (const { topic, physicalOffset } of skipped()) {
    if (physicalOffset < (oldest.get(topic) ?? Infinity)) oldest.set(topic, physicalOffset);
    total++;
    if (physicalOffset < survey.uncountedBefore) unknown++;
    if ((doubtful ??= doubtfulCopies(survey)).size > 0 && doubtful.has(physicalOffset)) damaged++;
  }
  if (copiesMayBeElsewhere(survey.layout)) return total;
  const lost = new Map<string | undefined, { count: number; end: number; before: number }>();
  for (const audit of survey.audits.values()) {
    const from = oldest.get(audit.topic);
    if (from === undefined) continue;
    const { count, end } = lostOffsetsOf(survey, audit, from);
    const sum = lost.get(audit.topic) ?? { count: 0, end: 0, before: 0 };
    if (count) lost.set(audit.topic, { ...sum, count: sum.count + count, end: Math.max(sum.end, end) });
  }
  for (const { topic, physicalOffset } of lost.size > 0 ? skipped() : []) {
    const sum = lost.get(topic);
    if (sum && physicalOffset < sum.end) sum.before++;
  }
  const hidden = [...lost.values()].reduce((sum, each) => sum + Math.min(each.count, each.before), 0);
  return Math.min(total, Math.max(unknown, hidden) + damaged);
}

/** The flag is for delayed messages and timers alike, and only the former may take an append. */
export function recoveryChoice(context: Context): Run {
  const appends = context.levels.some(hasSkips) ? (['append-log'] as const) : [];
  return choice('repair-delay', recoveryFlags(context), [...appends, 'repair-delay', 'recover-skipped']);
}

/** The flags with which `repair-delay` recovers the skipped messages. A doubt about any of them stops it all. */
function recoveryFlags(survey: Survey): string[] {
  const [levels, timers] = [analyseLevels(survey), analyseTimers(survey)];
  function* skipped(): Generator<Undelivered> {
    for (const level of levels.filter((each) => each.skipped > 0)) {
      for (const { target, physicalOffset } of skippedAt(level, survey))
        yield { topic: survey.delays.targets[target], physicalOffset };
    }
    if (!timers) return;
    for (const { fate, cancels, dueAt = Infinity, target, physicalOffset } of timers.unfinished()) {
      // Without the read time, any overdue timer may turn out to have been passed.
      if (!cancels && dueAt <= timers.now && (fate === 'skipped' || timers.isPositionLost))
        yield { topic: target?.topic, physicalOffset };
    }
  }
  return ['--recover-skipped', ...(possibleRepeats(survey, skipped) > 0 ? ['--accept-duplicates'] : [])];
}

/** Messages that a queue once had and the log no longer shows. Any of them may have been a delivered copy. */
interface LostOffsets {
  count: number;
  /** They all lie below this physical offset. */
  end: number;
}

const UNITS_AT_ONCE = 1 << 14;
const UNITS = new Uint8Array(UNITS_AT_ONCE * QUEUE_UNIT_SIZE);

/** Those of one queue, from a physical offset on: its records are unreadable, or placeholders have taken their queue offsets. */
function lostOffsetsOf(survey: Survey, audit: QueueAudit, from: number): LostOffsets {
  const { layout, log } = survey;
  const lost = { count: 0, end: 0 };
  const add = (count: number | undefined, end: number | undefined) => {
    if (count && end !== undefined && end > from)
      Object.assign(lost, { count: lost.count + count, end: Math.max(lost.end, end) });
  };
  add(audit.unreadable?.count, log.damages.at(-1)?.end);
  for (const { count, end } of filledIn(survey, audit)) add(count, end);

  const reader = readerOf(audit.files, layout.queueFileSize);
  const mark = hashTags(LOST_MARK);
  for (let first = reader.findStart(from, audit.max); first < audit.max; first += UNITS_AT_ONCE) {
    const length = Math.min(UNITS_AT_ONCE, audit.max - first) * QUEUE_UNIT_SIZE;
    const view = viewOf(reader.readMany(first, UNITS.subarray(0, length)));
    for (let at = 0; at < length; at += QUEUE_UNIT_SIZE) {
      if (getInt64(view, at + TAGS_CODE_AT) === mark && reader.read(first + at / QUEUE_UNIT_SIZE) === 'message')
        add(1, reader.physicalOffset + reader.size);
    }
  }
  return lost;
}

const filledByQueue = new WeakMap<object, Map<string, LostOffsets[]>>();

/** A queue's part in each hole that the plan fills. */
function filledIn({ filled }: Survey, audit: QueueAudit): LostOffsets[] {
  if (!filled) return [];
  let byQueue = filledByQueue.get(filled);
  if (!byQueue) {
    filledByQueue.set(filled, (byQueue = new Map<string, LostOffsets[]>()));
    for (const { end, lost } of filled)
      for (const { topic, queueId, count } of lost) listUnder(byQueue, queueKey(topic, queueId)).push({ count, end });
  }
  return byQueue.get(queueKey(audit.topic, audit.queueId)) ?? [];
}

/** Whether a copy for one of these topics may have been in a tail that is torn or lost. */
export function tailMayHideCopies(survey: Survey, topics: ReadonlySet<string | undefined>): boolean {
  const { audits, log, zeroedTail } = survey;
  const isTorn = log.tail !== undefined && logDamage(survey).at(-1)?.start === log.tail.start;
  return (
    (zeroedTail !== undefined && topics.has(zeroedTail.topic)) ||
    [...audits.values()].some(({ topic, ahead, unreadable }) => topics.has(topic) && (ahead ?? (isTorn && unreadable)))
  );
}

/** Whether a copy for one of these topics may have been written after the parked record at `from`, and lost or damaged since. */
export function mayHideCopies(survey: Survey, topics: ReadonlySet<string | undefined>, from: number): boolean {
  if (from < survey.uncountedBefore || doubtfulCopies(survey).has(from)) return true;
  return [...survey.audits.values()].some(
    (audit) => topics.has(audit.topic) && lostOffsetsOf(survey, audit, from).count > 0,
  );
}
