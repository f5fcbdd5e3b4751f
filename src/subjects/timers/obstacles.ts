import { askForConf, type Obstacle } from '../../findings/finding.js';
import { TIMER_TOPIC } from '../../formats/config/timers.js';
import { timerUnitsPerFile } from '../../formats/timer/encode.js';
import { say } from '../../formats/voice.js';
import { DEFAULT_LOG_FILE_SIZE, queueKey } from '../../store/layout.js';
import { listTimerLog } from '../../store/timer-files.js';
import { hasFault, MISLEADING, type QueueAudit } from '../../survey/queues/queue-state.js';
import { isComplete, type Survey } from '../../survey/survey.js';
import { number } from '../../text/wording.js';
import { unconfirmedTimers } from '../controller/obstacles.js';
import { timersUnderDLedger } from '../dledger/obstacles.js';
import { analyseTimers } from './analyse.js';
import type { TimerAnalysis } from './types.js';

export const isTimerQueue = ({ topic, queueId }: QueueAudit) => topic === TIMER_TOPIC && queueId === 0;

export const timerQueueOf = ({ audits }: Pick<Survey, 'audits'>) => audits.get(queueKey(TIMER_TOPIC, 0));

/** Why the timer files cannot be rebuilt. `queue` is the timer topic's, as it is or as a plan leaves it. */
export function unfitTimers(survey: Survey, queue: QueueAudit | undefined): Obstacle | undefined {
  const timers = analyseTimers(survey);
  if (!timers) return isComplete(survey) ? UNCHECKED : undefined;
  // New timer files name records and an offset of the timer topic, so its queue must agree with the log.
  if (hasFault(queue, ...MISLEADING)) {
    const why = say(
      "The timer files need a rebuild, but the timer topic's queue does not agree with the log.",
      '定时消息的文件需要重建，但定时消息队列与 CommitLog 不一致。',
    );
    return { code: 'queues-disagree', why, first: queue?.ahead ? 'restore-tail' : 'rebuild-queue' };
  }
  return (
    unconfirmedTimers(survey, queue) ?? timersUnderDLedger(survey) ?? oversizeTimer(timers) ?? unknownFileSize(survey)
  );
}

const UNCHECKED: Obstacle = {
  code: 'unsupported-layout',
  why: say('mqstore does not repair timers that it does not check.', 'mqstore 不修复它不检查的定时消息。'),
  instead: { remedy: say("A replica's timer files do not fit this store.", '副本的定时消息文件不适用于这份存储。') },
};

/** A broker does not even start if the last unit names a record that it has no room to read. */
function oversizeTimer({ blockers }: TimerAnalysis): Obstacle | undefined {
  const largest = blockers.reduce((most, { cause, size }) => (cause === 'too-large' ? Math.max(most, size) : most), 0);
  if (largest === 0) return undefined;
  return {
    code: 'needs-your-action',
    why: say(
      `A timer of ${number(largest)} bytes is larger than the broker can read.`,
      `有一条 ${number(largest)} 字节的定时消息，大到 Broker 无法读取。`,
    ),
    instead: {
      remedy: say(
        `Set maxMessageSize=${largest} or more in broker.conf, and run this again.`,
        `请在 broker.conf 中把 maxMessageSize 设为 ${largest} 或更大，再运行一次。`,
      ),
    },
  };
}

/** A broker does not start on files of another size than its own, and with none left only its conf has that. */
function unknownFileSize({ layout }: Survey): Obstacle | undefined {
  const { segments, fileSize } = listTimerLog(layout);
  const isShown = layout.conf !== undefined || segments.some(({ size }) => size === fileSize);
  if (timerUnitsPerFile(fileSize) > 0 && (isShown || layout.logFileSize === DEFAULT_LOG_FILE_SIZE)) return undefined;
  const why = say(
    'No file of timerlog/ is left to show the size that the broker expects. A wrong guess would keep the broker from starting.',
    'timerlog/ 中已没有文件可以表明 Broker 期望的大小。猜错会导致 Broker 无法启动。',
  );
  return askForConf('queue-size-unknown', why);
}
