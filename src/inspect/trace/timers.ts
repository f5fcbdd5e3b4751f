import { readTimerCheckpoint } from '../../analysis/config/timer-position.js';
import { decodeTimerCheckpoint } from '../../formats/config/timers.js';
import { recordAt } from '../../store/log-reader.js';
import { timerUnits } from '../../store/timer-log.js';
import { Turns } from '../../store/turns.js';
import { addFindings, isAboutQueue, type Evidence, type Remarks } from './evidence.js';
import { cancels, type Life } from './lives.js';
import type { TraceWait } from './report.js';
import { stepOf, type Step } from './step.js';

function dueTimeOf({ properties }: Step): number | null {
  const time = Number(properties.get('TIMER_OUT_MS'));
  return Number.isSafeInteger(time) ? time : null;
}

/**
 * Marks the timers that were cancelled. A cancel record has keys and a born time of its own, so the scan does not catch
 * it, but the timer log lists it under the slot that it shares with its target.
 */
export async function addCancellations(lives: readonly Life[], { survey, options }: Evidence): Promise<void> {
  const timers = lives.flatMap((life) =>
    life
      .filter(({ heldBy, fate, kind }) => heldBy === 'timer' && !fate && kind !== 'cancelled')
      .map((timer) => ({ life, timer, dueAt: dueTimeOf(timer) })),
  );
  if (timers.length === 0) return;
  const dueTimes = new Set(timers.map(({ dueAt }) => dueAt));
  const turns = new Turns(options.signal);
  for (const { kind, slotTime, physicalOffset } of timerUnits(survey.layout)) {
    if (turns.isOver) await turns.pass();
    const record = kind === 'cancels' && dueTimes.has(slotTime) && recordAt(survey.layout, physicalOffset);
    if (!record || record instanceof Error) continue;
    for (const { life, timer, dueAt } of timers) {
      if (timer.fate || dueAt !== slotTime || !cancels(record, timer)) continue;
      if (!life.some(({ offset }) => offset === physicalOffset)) life.push(stepOf(record));
    }
  }
  for (const { life, timer, dueAt } of timers) {
    if (life.some((step) => step.kind === 'cancelled' && dueTimeOf(step) === dueAt)) timer.fate = 'cancelled';
  }
}

export function waitInWheel(step: Step, evidence: Evidence, remarks: Remarks): TraceWait {
  const dueAt = dueTimeOf(step);
  if (
    step.fate === 'cancelled' &&
    decodeTimerCheckpoint(readTimerCheckpoint(evidence.survey.layout)).readTime <= (dueAt ?? 0)
  ) {
    remarks.notes.add(
      'The broker acts on that at the due time, if the cancel record names it as that release expects.',
    );
  }
  return { level: null, topic: step.destination ?? null, dueAt, fate: step.fate ?? judge(step, evidence, remarks) };
}

function judge(step: Step, evidence: Evidence, remarks: Remarks): TraceWait['fate'] {
  const { layout, broker, role, compared } = evidence.survey;
  // A running broker, or a slave's master, has saved a position that is newer than the log that we read.
  if (broker || role === 'slave') return 'pending';
  const { readTime, queueOffset } = decodeTimerCheckpoint(readTimerCheckpoint(layout));
  if (step.queueOffset >= queueOffset) {
    if (!compared || evidence.unitOf(step)) return 'pending';
    addFindings(remarks, evidence.findings(isAboutQueue(step)));
    remarks.notes.add('The timer wheel has not taken it in, and no unit of the timer queue leads to it.');
    return 'unknown';
  }
  if (readTime <= (dueTimeOf(step) ?? Infinity)) return 'pending';
  remarks.notes.add('The timer wheel has gone past its due time, but this log has no delivery of it.');
  return 'unknown';
}
