import { possibleEras } from '../../broker/possible-releases.js';
import { byRepairDelay, choice, type DraftFinding } from '../../findings/finding.js';
import { TIMER_TOPIC } from '../../formats/config/timers.js';
import { encodeSegmentName } from '../../formats/segment-name.js';
import { say } from '../../formats/voice.js';
import { describeBehaviour } from '../../releases/eras.js';
import { TIMER_CHECKPOINT_FILE } from '../../store/timer-files.js';
import { KEY_FORM } from '../../survey/scheduled/timers.js';
import { copiesMayBeElsewhere } from '../../survey/survey.js';
import { count, duration, excerpt, listed, number } from '../../text/wording.js';
import { mayHideCopies, recoveryChoice, tailMayHideCopies } from '../delays/uncertain-skips.js';
import { placeInLog, type Context } from '../subject.js';
import { analyseTimers } from './analyse.js';
import { finding } from './findings.js';
import { reckon, countOfTimers, precisionOf } from './reckon.js';
import type { TimerAnalysis, TimerBlocker } from './types.js';

const QUEUE = { topic: TIMER_TOPIC, queueId: 0 };

const REBUILD = byRepairDelay('rebuild-timers');

export function* checkTimers(context: Context): Generator<DraftFinding> {
  const timers = analyseTimers(context);
  if (!timers) return;
  const { counts, causes, timerLog } = timers;

  if (context.layout.settings.timerWheelEnable === false) {
    const { all, messages, text } = reckon(timers, 'exact', 'stuck');
    const message = `${text} cannot be delivered, since timerWheelEnable is false.`;
    if (all > 0) yield finding('timer-wheel-disabled', message, { ...QUEUE, messages });
    return;
  }

  if (timerLog.dangling) yield { ...dangling(timers), ...REBUILD };
  // The first fault of the files answers for the timers that the next start would lose.
  const isAhead = timers.isReadTimeAhead && context.role !== 'slave';
  const [fault] = isAhead ? [readTimeAhead(timers)] : context.broker ? [] : faultsOfFiles(context, timers);
  if (fault) yield { ...fault, ...REBUILD };
  if (!isAhead) yield* mildLead(context, timers);
  yield* ignoredRecalls(context, timers);
  for (const blocker of timers.blockers) yield blocked(context, timers, blocker);

  const passed = copiesMayBeElsewhere(context.layout) ? 0 : counts.skipped - causes.upcoming;
  if (passed > 0)
    yield skipped(
      context,
      timers,
      countOfTimers(passed, timers.ofPop.skipped - timers.ofPop.upcoming, precisionOf(timers)),
    );
  // A lost read time has its own finding.
  if (counts.repeated > 0 && !timers.isPositionLost) {
    const repeats = repeated(timers);
    yield repeats.severity === 'info' ? repeats : { ...repeats, ...REBUILD };
  }
}

function dangling(timers: TimerAnalysis): DraftFinding {
  const { timerLog, counts, blockers } = timers;
  const { count: units, first, physicalOffset } = timerLog.dangling!;
  const stuck = blockers.length === 0 ? counts.stuck : 0;
  const message =
    `timerlog/ has ${count(units, 'unit')} still to fire for which the log has no timer record. ` +
    `The first names offset ${physicalOffset}.${stuck > 0 ? ` That leaves ${reckon(timers, 'exact', 'stuck').text} stuck.` : ''}`;
  return finding('timer-log-dangling', message, { ...placeInTimerLog(timerLog, first), messages: units });
}

function readTimeAhead(timers: TimerAnalysis): DraftFinding {
  const { all, messages, text } = reckon(timers, undefined, 'upcoming');
  const cost = all > 0 ? ` That skips ${text.replace('timer', 'waiting timer')}.` : '';
  const place = { file: TIMER_CHECKPOINT_FILE, messages: messages || undefined };
  return finding('timer-read-time-ahead', describeLead(timers) + cost, place);
}

function describeLead({ checkpoint: { readTime } }: TimerAnalysis): string {
  return `The timers' read time is ${readTime}, which is ${duration(readTime - Date.now())} ahead of this machine's clock.`;
}

/** A start takes about this long. */
const UNNOTICED_MS = 10_000;

/** A little may be the difference between two hosts, and a slave has its master's read time. */
function* mildLead({ broker, role }: Context, timers: TimerAnalysis): Generator<DraftFinding> {
  if (broker || timers.checkpoint.readTime < Date.now() + UNNOTICED_MS) return;
  const remedy =
    role === 'slave'
      ? say('Verify the master, from which a slave takes it.', '请校验 Master，Slave 的这个值来自 Master。')
      : say(
          "If the broker's clock was set back, wait that long before the start.",
          '如果 Broker 的时钟被回拨过，请等待同样长的时间再启动。',
        );
  yield finding('timer-read-time-ahead', describeLead(timers), {
    file: TIMER_CHECKPOINT_FILE,
    severity: 'info',
    remedy,
  });
}

function* ignoredRecalls(context: Context, timers: TimerAnalysis): Generator<DraftFinding> {
  let [messages, form, lastDue] = [0, 0, 0];
  /** The forms in which every recalled timer is named. */
  let shared = KEY_FORM.bare | KEY_FORM.withTopic;
  for (const { fate, recalledAs, dueAt = 0 } of context.timers.tracker.cancellations > 0 ? timers.unfinished() : []) {
    if (recalledAs === 0) continue;
    shared &= recalledAs;
    if (fate === 'pending') [messages, form, lastDue] = [messages + 1, recalledAs, Math.max(lastDue, dueAt)];
  }
  if (messages === 0) return;
  const hasTopic = form === KEY_FORM.withTopic;
  const message = `The cancellations of ${count(messages, 'timer')} have a key ${hasTopic ? 'with' : 'without'} the topic. The last is due at time ${lastDue}.`;
  const remedy =
    shared === 0
      ? say(
          'Others have the other form, and no broker acts on both. Have the consumers drop these: dump --undelivered lists them.',
          '另一些使用的是另一种格式，没有哪个 Broker 能同时处理两种。请让消费者丢弃这些消息：dump --undelivered 可以列出它们。',
        )
      : possibleEras(context).every(({ cancelKey }) => cancelKey === 'by-setting')
        ? say(
            `Set appendTopicForTimerDeleteKey=${hasTopic} in broker.conf before the start.`,
            `启动之前，请在 broker.conf 中设置 appendTopicForTimerDeleteKey=${hasTopic}。`,
          )
        : undefined;
  yield finding('timer-recall-ignored', message, { ...QUEUE, messages, remedy });
}

function* faultsOfFiles(context: Context, timers: TimerAnalysis): Generator<DraftFinding> {
  const { checkpoint, queue, resume, timerLog, wheel, precisionMs } = timers;
  const { all, messages, text } = reckon(timers, undefined, 'upcoming');
  const cost = all > 0 ? ` The next start skips ${text}.` : '';
  const mild = {
    severity: 'warning',
    consequence: say('No timer in the log is lost by it.', 'CommitLog 中的定时消息不会因此丢失。'),
  } as const;
  const stakes = all > 0 ? { messages } : mild;

  // A log that is cut under the timer log leaves the cursor beyond the queue too.
  if (checkpoint.queueOffset > queue.max && !(timerLog.dangling && all === 0)) {
    const message = `The timer cursor is ${number(checkpoint.queueOffset)}, but its queue ends at ${number(queue.max)}.`;
    const consequence = describeBehaviour('timerCursorBeyondQueue', context.brokerVersion, (behaviour) =>
      behaviour === 'stays'
        ? say('ignores new timers until the queue has grown that far', '会忽略新的定时消息，直到队列增长到那里')
        : say('moves the cursor to the end', '会把位点移到末尾'),
    );
    yield finding('timer-offset-beyond-queue', message + cost, {
      file: TIMER_CHECKPOINT_FILE,
      ...QUEUE,
      queueOffset: BigInt(checkpoint.queueOffset),
      ...(resume.queueOffset > queue.max || all > 0
        ? { messages, consequence }
        : {
            ...mild,
            consequence: say(
              `The broker goes by the last unit of timerlog/, and reads on at queue offset ${resume.queueOffset}.`,
              `Broker 以 timerlog/ 的最后一个条目为准，从位点 ${resume.queueOffset} 继续读取。`,
            ),
          }),
    });
  }
  if (timerLog.damagedAt !== undefined) {
    const message =
      timerLog.damagedAt === timerLog.end
        ? `timerlog/ ends at position ${timerLog.end}, but had been flushed up to ${checkpoint.logFlushedTo}.`
        : `The unit at position ${timerLog.damagedAt} of timerlog/ does not link to the one before it in its slot.`;
    // New units would go where the wheel's slots still point.
    const harm = wheel.wrongSlots ? { messages } : stakes;
    yield finding('timer-log-damaged', message + cost, { ...placeInTimerLog(timerLog, timerLog.damagedAt), ...harm });
  }
  // A wheel of the wrong size keeps the broker from starting, which has its own finding.
  if (wheel.file === 'absent' && timerLog.units > 0) {
    const rebuilt = {
      ...mild,
      consequence: say(
        'The next start builds it anew from the end of timerlog/, which is enough.',
        '下次启动会根据 timerlog/ 的末尾重建它，这样就够了。',
      ),
      remedy: say(
        'None is needed. A repair would build it now, from the whole log.',
        '无需处理。如果现在修复，会根据整个 CommitLog 重建它。',
      ),
    };
    const harm = all > 0 ? { messages } : rebuilt;
    yield finding('timer-wheel-damaged', `timerwheel is absent or empty.${cost}`, { file: 'timerwheel', ...harm });
  } else if (wheel.file === 'sound' && wheel.wrongSlots) {
    const message =
      wheel.precisionMs === precisionMs
        ? `timerwheel does not lead to the last unit of ${count(wheel.wrongSlots.count, 'slot')} to come, the first of time ${wheel.wrongSlots.first}.`
        : `timerwheel was written with timerPrecisionMs=${wheel.precisionMs}, but the conf says ${precisionMs}.`;
    yield finding('timer-wheel-damaged', message + cost, { file: 'timerwheel', messages });
  }
  if (all > 0) {
    const message = `timerlog/ lacks the units of timers that lie below the cursor, ${number(resume.queueOffset)}.`;
    yield finding('timer-log-damaged', message + cost, { file: 'timerlog', messages });
  }
}

const CAUSES = {
  'no-due-time': 'has no TIMER_OUT_MS that is a number',
  'no-target': 'has no usable REAL_TOPIC and REAL_QID',
  'too-large': 'is more than 100 bytes larger than maxMessageSize',
};

function blocked(context: Context, timers: TimerAnalysis, blocker: TimerBlocker): DraftFinding {
  const { physicalOffset, queueOffset, size, cause } = blocker;
  const stuck = blocker === timers.blockers[0] ? reckon(timers, undefined, 'stuck') : undefined;
  const message =
    `The timer at queue offset ${queueOffset}, at offset ${physicalOffset}, ${CAUSES[cause]}.` +
    (stuck?.all ? ` That leaves ${stuck.text} stuck.` : '');
  return finding('timer-blocked', message, {
    ...placeInLog(context, physicalOffset),
    ...QUEUE,
    queueOffset: BigInt(queueOffset),
    messages: stuck?.messages,
    ...(cause === 'too-large'
      ? {
          consequence: describeBehaviour('oversizeTimer', context.brokerVersion, (behaviour) =>
            behaviour === 'blocks'
              ? say('stops at it, and the timers behind it wait', '会停在它那里，后面的定时消息都要等待')
              : say('skips it', '会跳过它'),
          ),
          remedy: say(
            `Set maxMessageSize=${size} or more in broker.conf before the next start.`,
            `下次启动之前，请在 broker.conf 中把 maxMessageSize 设为 ${size} 或更大。`,
          ),
        }
      : {
          remedy: say('Give that record up; it is exported first.', '放弃该记录；它会先被导出。'),
          needs: REBUILD.needs,
          run: choice('repair-delay', []),
        }),
  });
}

function skipped(
  context: Context,
  timers: TimerAnalysis,
  { messages, text }: { messages: number; text: string },
): DraftFinding {
  const topics = new Set<string | undefined>();
  let first = Infinity;
  for (const { fate, cancels, target, physicalOffset } of timers.unfinished()) {
    if (fate !== 'skipped' || cancels) continue;
    topics.add(target?.topic);
    first = Math.min(first, physicalOffset);
  }
  const names = listed([...topics].map((topic) => excerpt(topic ?? 'no topic')));
  const mayBeHidden = mayHideCopies(context, topics, first) || tailMayHideCopies(context, topics);
  const doubt = mayBeHidden ? ' Copies may have been among the messages that were lost.' : '';
  const message = `The wheel has passed ${text} for ${names}, of which the log has no copy.${doubt}`;
  return finding('timer-messages-skipped', message, {
    ...placeInLog(context, first),
    ...QUEUE,
    messages,
    ...(context.role !== 'slave' && { needs: REBUILD.needs, run: recoveryChoice(context) }),
  });
}

function repeated(timers: TimerAnalysis): DraftFinding {
  const { counts, causes, resume } = timers;
  const { messages, text: many } = reckon(timers, causes.isRepeatedAtMost ? 'at-most' : undefined, 'repeated');
  const place = { file: TIMER_CHECKPOINT_FILE, ...QUEUE, messages };
  if (causes.routine < counts.repeated) {
    const message = `From time ${resume.readTime} and queue offset ${resume.queueOffset} on, a start repeats ${many}.`;
    return finding('timer-messages-repeated', message, place);
  }
  const message = `A start repeats ${many}, as it does any that were due on arrival and lie behind the last unit of timerlog/.`;
  return finding('timer-messages-repeated', message, { ...place, severity: 'info' });
}

function placeInTimerLog({ fileSize }: TimerAnalysis['timerLog'], position: number) {
  const filePosition = position % fileSize;
  return { file: `timerlog/${encodeSegmentName(position - filePosition)}`, filePosition };
}
