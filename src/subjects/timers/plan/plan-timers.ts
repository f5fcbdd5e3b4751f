import { unloadableTimerFiles } from '../../../broker/load-store.js';
import type { Found } from '../../../findings/finding.js';
import { isReviveTopic } from '../../../formats/pop.js';
import { say } from '../../../formats/voice.js';
import type { Edits } from '../../../plan/edits.js';
import { addRelease, type PlanPart, type ReleasedMessages, type RepairStep } from '../../../plan/part.js';
import { RefusalError } from '../../../plan/refusal.js';
import { TIMER_CHECKPOINT_FILE } from '../../../store/timer-files.js';
import type { QueueAudit } from '../../../survey/queues/queue-state.js';
import { copiesMayBeElsewhere, isLogPatched, type Survey } from '../../../survey/survey.js';
import { count, number } from '../../../text/wording.js';
import type { ConfigStep } from '../../config/plan/config-file.js';
import type { DelayRepairOptions } from '../../delays/options.js';
import { hintAtRecovery } from '../../delays/recover/describe.js';
import { possibleRepeats, type Undelivered } from '../../delays/uncertain-skips.js';
import { countRepeats } from '../../queues/plan/lost-deliveries.js';
import type { RepairContext } from '../../subject.js';
import { refuseUnless } from '../../way-out.js';
import { analyseTimers } from '../analyse.js';
import { checkTimers } from '../check.js';
import { timerQueueOf } from '../obstacles.js';
import { countOfTimers } from '../reckon.js';
import type { TimerAnalysis } from '../types.js';
import { isDeliverable, TimerChoice, type TimerOutcome } from './choose.js';
import { checkTimerFiles, newReadTime, unitsFor, writeTimers } from './write-timers.js';

interface TimerContext {
  survey: Survey;
  timers: TimerAnalysis;
  /** The timer topic's queue as the plan leaves it. */
  queue: QueueAudit | undefined;
  /** Its next free queue offset, if the plan rebuilds it. */
  queueEnd?: number;
  /** The plan takes records from that queue, or puts others in their place. */
  changesRecords?: boolean;
  /** The plan leaves a lost tail as it is, so the deliveries in it may yet come back. */
  leavesTail?: boolean;
  options: Pick<DelayRepairOptions, 'recoverSkipped' | 'skipOlderThan'>;
  wants: (...codes: string[]) => boolean;
  edits: Edits;
}

/** Writes the timer files anew from the log, if anything is wrong with them. A refusal leaves `edits` as they were. */
function planTimers(context: TimerContext): PlanPart {
  const { survey, timers, options, edits } = context;
  if (survey.layout.settings.timerWheelEnable === false) return { steps: [] };
  const now = Date.now();
  const choice = new TimerChoice(survey, timers, options, now);
  const tally = tallyTimers(choice, now);
  const isSlave = survey.role === 'slave';
  // There, a timer with no copy is no sign of a skip.
  const cannotSeeCopies = isSlave || copiesMayBeElsewhere(survey.layout);
  const skippedEarlier = cannotSeeCopies ? 0 : tally.left;
  const hints = skippedEarlier > 0 && !options.recoverSkipped ? [hintAtRecovery(survey)] : [];
  const recovered = tally.recovered + tally.renewed + tally.rewound + tally.released;
  const faults = timerFaults(survey, timers);
  const isAsked = options.recoverSkipped === true && tally.released + tally.renewed > 0;
  const isEntailed = isAsked || context.changesRecords === true || (tally.rewound > 0 && !context.leavesTail);
  if (!isEntailed && !(faults.length > 0 && context.wants(...faults)))
    return { steps: [], skippedEarlier, notes: hints };

  refuseUnless('rebuild-timers', survey, { queues: context.queue ? [context.queue] : [] });
  if (options.recoverSkipped) refuseUnless('recover-skipped', survey);
  const { mayRepeat, hasUncertainSkips } = weighRepeats(context, choice, tally);

  const { precisionMs } = timers;
  const readTime = newReadTime(choice.horizon, precisionMs, now);
  const queueOffset = context.queueEnd ?? timers.queue.max;
  const state = { fileSize: timers.timerLog.fileSize, precisionMs, readTime, queueOffset };
  const units = () => unitsFor(choice.forWheel(), timers.last, { precisionMs, readTime, now });
  writeTimers(edits, survey.layout, units(), tally.waiting, state);

  const records = [];
  for (const [timer, outcome] of choice.outcomes()) if (outcome === 'given-up') records.push(timer.physicalOffset);
  return {
    steps: stepsFor(countOfTimers(tally.kept + recovered, tally.ofPop, 'exact'), queueOffset, choice.horizon),
    skippedEarlier,
    hasUncertainSkips,
    redelivered: isSlave || context.leavesTail !== false ? 0 : tally.rewound,
    notes: [...(isSlave ? [] : noteOnNotYetDue(tally)), ...hints],
    mayRepeat,
    releases: isSlave ? [] : tally.releases,
    losses:
      records.length > 0 ? [{ what: count(records.length, 'undelivered timer'), layout: survey.layout, records }] : [],
    fixes: isFixedByRebuild,
    check: () => checkTimerFiles(survey.layout, units(), state),
  };
}

/** Nothing here follows the clock, so that a dry run shows the plan of the real one. */
function stepsFor(
  { messages: timers, text }: { messages: number; text: string },
  queueOffset: number,
  readUpTo: number,
): RepairStep[] {
  const checkpoint: ConfigStep = {
    kind: 'write-config',
    file: TIMER_CHECKPOINT_FILE,
    description: `Write ${TIMER_CHECKPOINT_FILE}, with the timer cursor at ${number(queueOffset)}, and config/timermetrics.`,
    values: [{ field: 'lastReadTimeMs', value: readUpTo, basis: 'recovered', source: 'log' }],
  };
  const description = `Rebuild timerlog/ and timerwheel from the log, with ${text.replace('timer', 'waiting timer')}.`;
  return [{ kind: 'rebuild-timers', timers, queueOffset: BigInt(queueOffset), description }, checkpoint];
}

function noteOnNotYetDue({ notYetDue }: TimerTally): string[] {
  const note = say(
    `Not yet due among the releases: ${count(notYetDue, 'timer')}. A timer waits for its own time, whatever its age.`,
    `放行的消息中，有 ${number(notYetDue)} 条定时消息尚未到期。不论已存放多久，定时消息都会等到自己的时间。`,
  );
  return notYetDue > 0 ? [note] : [];
}

/** Timers that may have been delivered, although the log shows no copy. */
function weighRepeats({ survey, timers }: TimerContext, choice: TimerChoice, tally: TimerTally) {
  function* overdue(...wanted: TimerOutcome[]): Generator<Undelivered> {
    for (const [timer, outcome] of choice.outcomes())
      if (wanted.includes(outcome) && isDeliverable(timer) && timer.dueAt <= timers.now)
        yield { topic: timer.target.topic, physicalOffset: timer.physicalOffset };
  }
  const released = tally.released > 0 ? possibleRepeats(survey, () => overdue('released')) : 0;
  const unplaced = timers.isPositionLost ? possibleRepeats(survey, () => overdue('kept', 'recovered', 'renewed')) : 0;
  return { mayRepeat: countRepeats(survey, tally.rewound) + released + unplaced, hasUncertainSkips: released > 0 };
}

interface TimerTally extends Record<TimerOutcome, number> {
  /** Those in the new wheel, by topic. */
  waiting: Map<string, number>;
  releases: ReleasedMessages[];
  /** How many of the releases have yet to fall due. */
  notYetDue: number;
  /** POP's records in the new wheel. */
  ofPop: number;
}

/** Counts messages: a cancellation is none, and neither is what it cancels. */
function tallyTimers(choice: TimerChoice, now: number): TimerTally {
  const tally = {
    kept: 0,
    recovered: 0,
    renewed: 0,
    rewound: 0,
    released: 0,
    'given-up': 0,
    recalled: 0,
    left: 0,
    notYetDue: 0,
    ofPop: 0,
  };
  const waiting = new Map<string, number>();
  const releases = new Map<string, ReleasedMessages>();
  for (const [timer, outcome] of choice.outcomes()) {
    if (outcome !== 'kept' || isDeliverable(timer)) tally[outcome]++;
    if (!isDeliverable(timer) || outcome === 'given-up' || outcome === 'left') continue;
    const [{ topic }, time] = [timer.target, timer.storeTimestamp];
    waiting.set(topic, (waiting.get(topic) ?? 0) + 1);
    if (isReviveTopic(topic)) tally.ofPop++;
    if (outcome === 'kept' || isReviveTopic(topic)) continue;
    addRelease(releases, { topic, messages: 1, oldest: time, newest: time });
    if (timer.dueAt > now) tally.notYetDue++;
  }
  return { ...tally, waiting, releases: [...releases.values()] };
}

/** Whether a rebuild of the timer files ends this finding. Skipped timers are the user's to release. */
function isFixedByRebuild({ code, file, severity }: Found): boolean {
  if (code === 'config-wiped') return file === TIMER_CHECKPOINT_FILE;
  const stays = code === 'timer-messages-skipped' || code === 'timer-recall-ignored';
  return code.startsWith('timer-') && !stays && severity !== 'info';
}

/** The codes of what `verify` finds that calls for a rebuild. */
export function timerFaults(survey: Survey, timers: TimerAnalysis): string[] {
  const findings = [...checkTimers({ ...survey, levels: [] })];
  const codes = findings.filter(isFixedByRebuild).map(({ code }) => code);
  if (timers.isPositionLost) codes.push('config-wiped');
  if (unloadableTimerFiles(survey).length > 0) codes.push('timer-file-unloadable');
  return codes;
}

/** For `repair`, on the repaired log and its queues. */
export function planTimersOfStore({ survey, isLogSound, audits, edits, wants }: RepairContext): PlanPart {
  const timers = isLogSound && analyseTimers(survey);
  if (!timers) return { steps: [] };
  const [before, queue] = [timerQueueOf(survey), timerQueueOf({ audits })];
  const logChanges = isLogPatched(survey);
  const changesRecords = queue !== before && (before?.ahead ?? (logChanges ? before?.wrong : undefined)) !== undefined;
  const queueEnd = queue === before ? undefined : queue?.max;

  const context = {
    survey,
    timers,
    queue,
    queueEnd,
    changesRecords,
    leavesTail: !survey.dropsTail,
    options: {},
    wants: logChanges ? () => true : wants,
    edits,
  };
  // Other damage was there before. A cut of a fork is what would leave sound timer files naming records that are gone.
  return survey.isCutBack ? planTimers(context) : orNote(context);
}

/** For `repair-delay`. Unless `mayRefuse`, timers that it cannot repair do not keep the delay levels from their repair. */
export function planTimersOfDelay(
  survey: Survey,
  options: DelayRepairOptions,
  edits: Edits,

  mayRefuse: boolean,
): PlanPart {
  const timers = options.level === undefined ? analyseTimers(survey) : undefined;
  if (!timers?.isComplete) return { steps: [] };
  const context = { survey, timers, queue: timerQueueOf(survey), options, wants: () => true, edits };
  return mayRefuse ? planTimers(context) : orNote(context);
}

function orNote(context: TimerContext): PlanPart {
  try {
    return planTimers(context);
  } catch (error) {
    if (error instanceof RefusalError)
      return {
        steps: [],
        notes: [say(`The timers are left as they are. ${error.message}`, `定时消息保持原样。${error.message}`)],
      };
    throw error;
  }
}
