import type { Placement } from '../../broker/recover-queues.js';
import { type StartEffect } from '../../broker/report.js';
import type { Start } from '../../broker/start-model.js';
import { TIMER_TOPIC } from '../../formats/config/timers.js';
import { isReviveTopic } from '../../formats/pop.js';
import { SLOTS_KEPT } from '../../formats/timer/layout.js';
import { isControlled } from '../../store/controller-files.js';
import type { Survey } from '../../survey/survey.js';
import { duration } from '../../text/wording.js';
import { analyseTimers } from './analyse.js';
import { keyFormOf } from './recalls.js';
import { precisionOf, reckon, countOfTimers } from './reckon.js';
import type { Share, TimerAnalysis, TimerBlocker } from './types.js';

/** What becomes of the timers that were not lost before this start. */
export function timerEffects(start: Start, survey: Survey): StartEffect[] {
  const { era, once } = start;
  if (!era.hasTimers) return [];
  return once(['timers', era.timerCursorBeyondQueue, era.oversizeTimer, era.cancelKey], () => effectsOn(survey, start));
}

function effectsOn(survey: Survey, { era, recovered }: Start): StartEffect[] {
  const { timerCursorBeyondQueue, oversizeTimer } = era;
  // A slave delivers nothing.
  const timers = survey.role === 'slave' ? undefined : analyseTimers(survey);
  if (!timers) return [];
  const { blockers, counts, causes, resume, queue, precisionMs } = timers;
  const effects: StartEffect[] = [];
  const add = (
    fate: StartEffect['fate'],
    many: number | Share | { all: number; ofPop: number },
    sentence: string,
    given = precisionOf(timers),
  ) => {
    const { all, messages, precision, text } =
      typeof many === 'string'
        ? reckon(timers, given, many)
        : typeof many === 'number'
          ? countOfTimers(many, 0, given)
          : countOfTimers(many.all, many.ofPop, given);
    if (all > 0) effects.push({ fate, part: 'timers', messages, precision, message: sentence.replace('%', text) });
  };
  add('skipped', 'upcoming', 'Skips %, to which the wheel does not lead.');
  if (timers.isReadTimeAhead && survey.layout.settings.timerWheelEnable !== false) {
    const message = `Skips every new timer that falls due in the next ${duration(resume.readTime - Date.now())}.`;
    effects.push({ fate: 'skipped', part: 'timers', messages: 0, precision: 'at-least', message });
  }
  const reach = SLOTS_KEPT * precisionMs;
  add(
    'skipped',
    countBefore(timers, Date.now() - reach),
    `Skips %: it reads the wheel only ${duration(reach)} back. Run \`repair-delay --recover-skipped\` before the start.`,
  );
  const isLost = ({ cause, physicalOffset }: TimerBlocker) =>
    cause === 'too-large' &&
    timers.timerAt(physicalOffset)?.fate === 'stuck' &&
    !timers.timerAt(physicalOffset)?.cancels;
  const dropped = oversizeTimer === 'is-skipped' ? blockers.filter(isLost).length : 0;
  add('skipped', dropped, 'Skips %, for want of a larger maxMessageSize.');
  if (survey.layout.settings.timerWheelEnable === false)
    add('unserved', 'stuck', 'Delivers none of %: timerWheelEnable is false.');
  else if (dropped === 0) add('stuck', 'stuck', 'Leaves % stuck.');
  else if (blockers.some(({ cause }) => cause !== 'too-large'))
    add('stuck', counts.stuck - dropped, 'Leaves % stuck.', 'at-most');
  add('repeated', 'repeated', 'Repeats %.', causes.isRepeatedAtMost ? 'at-most' : undefined);
  let revived = 0;
  for (const { recalledAs } of survey.timers.tracker.cancellations > 0 ? timers.unfinished() : [])
    if (recalledAs !== 0 && (recalledAs & keyFormOf(survey, era)) === 0) revived++;
  add('repeated', revived, 'Delivers % in spite of a recall, whose key has the form of another release.');
  const after = recovered.find(({ audit }) => audit.topic === TIMER_TOPIC);
  if (after && timerCursorBeyondQueue === 'moves-to-end') {
    // The units that come back once the timers are loaded are read again, although their timers are in the wheel.
    // RocksDB gets them from another thread, for which the start does not wait.
    const atLoad = after.audit.storage.holds === 'units' ? after.kept : after.maxAtLoad;
    const readAgain = ({ first, end, at }: Placement) =>
      Math.max(0, Math.min(end, resume.queueOffset) - first - Math.max(0, atLoad - at));
    const again = after.placements.reduce((sum, each) => sum + readAgain(each), 0);
    add('repeated', again, 'Repeats %: it loads them while their queue is cut short.', 'at-most');
  }
  // Its election changes its role, which sets the cursor back to where the start had it.
  const unread = isControlled(survey.layout) && !survey.broker ? queue.max - resume.queueOffset : 0;
  add('repeated', unread, 'Repeats %: it reads them before its election, and again after.', 'at-most');
  if (resume.queueOffset > queue.max && timerCursorBeyondQueue === 'stays' && !survey.broker) {
    const message = 'Ignores new timers: their cursor lies beyond its queue.';
    effects.push({ fate: 'stuck', part: 'timers', messages: 0, precision: 'at-least', message });
  }
  return effects;
}

/** The pending timers that only a slot before this time leads to. */
function countBefore(timers: TimerAnalysis, time: number) {
  const count = { all: 0, ofPop: 0 };
  for (const { fate, cancels, target, wheelTime = Infinity, queueOffset } of time > timers.resume.readTime
    ? timers.unfinished()
    : []) {
    if (fate !== 'pending' || cancels || wheelTime >= time || queueOffset >= timers.resume.queueOffset) continue;
    count.all++;
    if (isReviveTopic(target?.topic)) count.ofPop++;
  }
  return count;
}
