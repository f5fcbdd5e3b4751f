import { badOption } from '../formats/errors.js';
import { option, say } from '../formats/voice.js';
import { Edits } from '../plan/edits.js';
import { refusal } from '../plan/refusal.js';
import { readRepairs } from '../store/journals.js';
import { listLayout } from '../store/scan/list-layout.js';
import { hasSkips, type Level } from '../subjects/delays/levels.js';
import { ON_A_SLAVE } from '../subjects/delays/obstacles.js';
import { checkCursorOptions, type DelayRepairOptions } from '../subjects/delays/options.js';
import { planDelayPart } from '../subjects/delays/plan/delay-part.js';
import { surveyAsNeeded } from '../subjects/delays/plan/read-back.js';
import { revive } from '../subjects/delays/recover/candidates.js';
import { noteAssumedSizes } from '../subjects/queues/obstacles.js';
import { planTimersOfDelay } from '../subjects/timers/plan/plan-timers.js';
import { refuseFor, refuseUnless } from '../subjects/way-out.js';
import { limitOn, whyNot } from '../subjects/why-not.js';
import { copiesMayBeElsewhere, type Survey } from '../survey/survey.js';
import { count, number } from '../text/wording.js';
import { runChecks } from '../verify/run-checks.js';
import { basisOf, joinParts, planning, planResumption, type RepairPlan } from './plan.js';

const COMMAND = 'repair-delay';

/**
 * Works out the delay cursors and schedule queues from the log. It changes nothing, and works on a live store too.
 * It rejects with a `RefusalError` where the store does not hold the evidence for a safe repair.
 */
export function planDelayRepair(store: string, options: DelayRepairOptions = {}): Promise<RepairPlan> {
  return planning(store, options, async (cache) => {
    checkCursorOptions(options);
    const layout = await listLayout(cache.threads, store, options);
    const repairs = readRepairs(layout.root);
    const resumption = planResumption(COMMAND, layout, repairs);
    if (resumption) return resumption;

    const { survey, levels } = await surveyAsNeeded(layout, repairs, { ...options, cache });
    const basis = { ...basisOf(COMMAND, survey, repairs, { ...options, cache }), findings: [] };
    const edits = new Edits(layout.root);

    if (survey.role === 'slave') {
      const isAsked =
        options.set !== undefined || options.skipOlderThan !== undefined || options.recoverSkipped === true;
      refuseFor(isAsked ? ON_A_SLAVE : whyNot(COMMAND, survey, { levels }), survey);
      // Its wheel is its own.
      const timers = planTimersOfDelay(survey, options, edits, true);
      if (timers.steps.length > 0) refuseUnless('use-log', survey);
      const notes = [`${ON_A_SLAVE.why} ${ON_A_SLAVE.instead.remedy}`];
      return joinParts(basis, edits, [timers.steps.length > 0 ? timers : { steps: [], notes }]);
    }

    refuseUnless('use-log', survey);
    // Moving a cursor back can recover messages too, but not if their units may have to be rebuilt. Timers need neither.
    const hasFixedQueues = limitOn('rebuild-queue', layout) !== undefined;
    if (hasFixedQueues && options.recoverSkipped && levels.some(hasSkips)) refuseUnless('append-log', survey);
    const forLevels = hasFixedQueues ? { ...options, recoverSkipped: false } : options;
    const selected = selectLevels(options.recoverSkipped ? levels.map(revive) : levels, options.level);
    const part = planDelayPart({ survey, levels, selected, options: forLevels, edits, isAllOrNothing: true });
    refuseUnless('set-cursor', survey, { levels: selected });
    const rebuilt = selected.flatMap(({ needsRebuild, queue }) => (needsRebuild && queue ? queue : []));
    const sizes = noteAssumedSizes(survey.layout, rebuilt);
    const timers = planTimersOfDelay(survey, options, edits, part.steps.length === 0);
    const findings = runChecks({ ...survey, levels, repairs: [], errorsAnd: [] });
    const plan = await joinParts({ ...basis, findings }, edits, [part, sizes, timers]);
    if ((part.hasUncertainSkips || timers.hasUncertainSkips) && !options.acceptDuplicates)
      refuseUncertainSkips(survey, plan);
    return plan;
  });
}

/** For a plan that delivers skipped messages which may have been delivered before. It quotes that plan's own cost. */
function refuseUncertainSkips({ layout }: Survey, { cost }: RepairPlan): never {
  const why = copiesMayBeElsewhere(layout)
    ? say(
        'with enableRemoteEscape, another broker may have delivered them',
        '开启了 enableRemoteEscape，另一个 Broker 可能已投递过它们',
      )
    : say(
        'damage has cost their topics messages that may have been their copies',
        '其 Topic 因损坏而丢失的消息，可能正是它们的投递记录',
      );
  const message = say(
    `The log shows no delivery of the skipped messages, but ${why}. The choice is yours: with ${option('--accept-duplicates')}, the plan recovers ${count(cost.recovered, 'message')} and may repeat up to ${number(cost.duplicated)}. Add it to a dry run to see that plan.`,
    `CommitLog 中没有被跳过消息的投递记录，但${why}。请自行选择：加上 --accept-duplicates，计划会找回 ${number(cost.recovered)} 条消息，最多可能重复 ${number(cost.duplicated)} 条。可以先在试运行中加上它，查看那份计划。`,
  );
  throw refusal('skips-uncertain', message);
}

function selectLevels(levels: Level[], only: number | undefined): Level[] {
  if (only === undefined) return levels;
  const selected = levels.filter(({ level }) => level === only);
  if (selected.length === 0) {
    const known = levels.length > 0 ? `It has ${levels.map(({ level }) => level).join(', ')}.` : 'It has none.';
    throw badOption(`The store has no cursor, queue or message at delay level ${only}. ${known}`);
  }
  return selected;
}
