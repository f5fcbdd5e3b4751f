import { TIMER_TOPIC } from '../../../formats/config/timers.js';
import { say } from '../../../formats/voice.js';
import { pattern, type Rules } from '../rule.js';
import { AT_POSITION, SEE_EXCEPTION, TRACE_BY_ID, TRACE_BY_KEY } from './common.js';

const BLOCKED = say(
  'Harmless if it stops. If it repeats, the level is blocked: look for a full disk, or a lowered maxMessageSize.',
  '如果不再出现，没有影响。如果反复出现，该延迟级别已被阻塞：请检查磁盘是否已满，或 maxMessageSize 是否被调小。',
);
const STILL_IN_LOG = say(
  'The message is in the log until retention removes it.',
  '被过期清理删除之前，该消息仍在 CommitLog 中。',
);

/** Delayed messages and timers that did not get through. */
export const DELIVERY_RULES: Rules = {
  'delayed-put-retried': {
    lines: 'a message time up, but reput it failed',
    verdict: 'depends',
    meaning: say(
      'A delayed message fell due, and the store refused its copy. Its level waits, and tries again in 10 s.',
      '一条延迟消息到期，但存储拒绝写入。该延迟级别会等待，10 秒后重试。',
    ),
    advice: BLOCKED,
    ...TRACE_BY_ID,
  },
  'delayed-put-failed': {
    lines: `ScheduleMessageService put message failed | ScheduleMessageService put message exceptionally
      ScheduleMessageService onException`,
    verdict: 'needs-action',
    meaning: say(
      'A delayed message fell due, and the store refused its copy{ with <:status>}.',
      '一条延迟消息到期，但存储拒绝写入{（<:status>）}。',
    ),
    advice: say(
      'Releases 5.0.0 to 5.3.2 drop the message, unless delivery is asynchronous. The others try again, and its level waits. Remove the cause, then see what is blocked or skipped.',
      '5.0.0 到 5.3.2 会丢弃该消息，异步投递除外。其他版本会重试，该延迟级别随之等待。请消除原因，再查看哪些消息被阻塞或跳过。',
    ),
    pattern: /putMessageStatus=(?<status>\w{1,40})/,
    by: ['status'],
  },
  'delayed-async-waits': {
    lines: `Asynchronous deliver triggers flow control | Asynchronous deliver block | putResultProcess error
      HandlePutResultTask exception | ScheduleMessageService resend not found message | ^Resend message error
      No pending queue found for delay level`,
    verdict: 'depends',
    meaning: say(
      'Asynchronous delivery of delayed messages waits for copies that are not stored yet, or stores one again.',
      '延迟消息的异步投递正在等待尚未写入的消息，或在重新写入某一条。',
    ),
    advice: BLOCKED,
  },
  'delayed-message-dropped': {
    lines: 'execute error, drop it | putResultProcess skip',
    verdict: 'needs-action',
    meaning: say(
      'Delivering a delayed message failed, and the broker dropped the message.',
      '投递延迟消息失败，Broker 丢弃了该消息。',
    ),
    advice: say(`The lines next to this one say why. ${STILL_IN_LOG}`, `原因见相邻的日志行。${STILL_IN_LOG}`),
    pattern: pattern`(?:offsetPy|physicOffset)=<#offset>`,
    next: ['trace', '<:offset>'],
    ...AT_POSITION,
  },
  'delayed-delivery-error': {
    lines: 'execute error, offset =',
    verdict: 'needs-action',
    meaning: say(
      'Delivering a delayed message threw an exception{, at queue offset <#queueOffset> of its level}.',
      '投递延迟消息时抛出异常{，位于该级别的位点 <#queueOffset>}。',
    ),
    advice: say(
      `Releases 4.9.3 to 4.9.8 stall that level there; 5.x drops the message. ${SEE_EXCEPTION} Find the level.`,
      `4.9.3 到 4.9.8 会让该级别停在那里；5.x 会丢弃该消息。${SEE_EXCEPTION}请找出是哪个级别。`,
    ),
    pattern: pattern`offset = <#queueOffset>`,
    place: (line) => ({ queueOffset: line.int('queueOffset') }),
    tie: (line, store) => {
      const levels = [...(store.cursors ?? [])].filter(([, cursor]) => cursor === line.int('queueOffset'));
      return levels.length === 1 ? store.level(levels[0]![0]) : undefined;
    },
  },
  'delay-level-error': {
    lines: 'executeOnTimeup exception | correctDelayOffset exception',
    verdict: 'needs-action',
    meaning: say(
      'Reading a delay level threw an exception{: <:exception>}. While it repeats, that level delivers nothing.',
      '读取某个延迟级别时抛出异常{：<:exception>}。只要异常反复出现，该级别就不会投递。',
    ),
    advice: say(
      `${SEE_EXCEPTION} Do not delete delayOffset.json or the schedule queues.`,
      `${SEE_EXCEPTION}不要删除 delayOffset.json 或延迟队列。`,
    ),
    cases: [
      {
        has: 'RejectedExecutionException',
        verdict: 'depends',
        advice: say('Harmless during a stop or a change of role.', '停机或角色切换期间没有影响。'),
      },
    ],
  },
  'delayed-half-discarded': {
    lines: 'the real topic of schedule msg is',
    verdict: 'needs-action',
    meaning: say(
      'A transactional message was sent with a delay level. The two do not combine, so the broker discarded it.',
      '一条事务消息设置了延迟级别。两者不能同时使用，所以 Broker 丢弃了它。',
    ),
    advice: say(
      'Take the delay level off in the producer, and send the message again.',
      '请在生产者中去掉延迟级别，再重新发送。',
    ),
    ...TRACE_BY_KEY,
  },
  'timer-offset-clamped': {
    lines: 'Timer currQueueOffset',
    verdict: 'depends',
    meaning: say(
      'The position of the timer service lay outside its queue, and the broker moved it inside.',
      '定时消息服务的位点在队列范围之外，Broker 已把它移到范围内。',
    ),
    advice: say('Check that the timer queue and the log are whole.', '请检查定时消息队列和 CommitLog 是否完整。'),
    pattern: pattern`Timer currQueueOffset:<#from> is (?:larger|smaller) than \w{3}OffsetInQueue:<#to>`,
    tie: (_, store) => store.queue(TIMER_TOPIC, 0),
    cases: [
      {
        when: (line) => line.int('from') > line.int('to'),
        meaning: say(
          'The timer service had read up to queue offset <#from>, but its queue ends at <#to>. The queue or the log has lost its tail, and timers that were there may not fire.',
          '定时消息服务已读到位点 <#from>，但队列只到 <#to>。队列或 CommitLog 丢了尾部，其中的定时消息可能不会投递。',
        ),
      },
      {
        meaning: say(
          'The timer service was at queue offset <#from>, but its queue begins at <#to>. Timers between the two never fire on this broker.',
          '定时消息服务位于位点 <#from>，但队列从 <#to> 开始。两者之间的定时消息不会在这个 Broker 上投递。',
        ),
        advice: say(
          'Harmless on a slave that joined late. Otherwise they expired unread.',
          '对于后加入的 Slave 没有影响。否则这些消息未被处理就过期了。',
        ),
      },
    ],
  },
  'timer-record-unreadable': {
    lines: 'Fail to read msg from commitLog',
    verdict: 'needs-action',
    meaning: say(
      'The timer service could not read the record of a timer, which therefore does not fire.',
      '定时消息服务读不到某条定时消息的记录，所以它不会投递。',
    ),
    advice: say(
      'The record has expired, or the log is damaged or was cut.',
      '该记录已过期，或 CommitLog 已损坏、被截断。',
    ),
    pattern: pattern`offsetPy: ?<#offset>`,
    ...AT_POSITION,
    cases: [
      {
        has: '<Trans | <ScanTrans',
        meaning: say('The broker could not read the half record of a transaction.', 'Broker 读不到某个事务的半消息。'),
      },
    ],
  },
  'timer-dropped': {
    lines: `Skipping message due to un | Message processing failed after * retries
      Unknown error in skipped in enqueuing @Timer`,
    verdict: 'needs-action',
    meaning: say(
      'The broker gave up on a timer, so its message may never be delivered.',
      'Broker 放弃了一条定时消息，它可能永远不会投递。',
    ),
    advice: say(
      `Look above for why the store refused it. ${STILL_IN_LOG}`,
      `存储拒绝写入的原因见前面的日志。${STILL_IN_LOG}`,
    ),
    ...TRACE_BY_KEY,
    cases: [
      {
        has: 'TIMER_DEL_UNIQKEY',
        verdict: 'harmless',
        meaning: say('A request to cancel a timer is not itself delivered.', '取消定时消息的请求本身不会被投递。'),
      },
    ],
  },
  'timer-put-retried': {
    lines: 'Retrying to do put timer msg | Retrying to process message. Retry count',
    verdict: 'depends',
    meaning: say(
      'A timer fell due, and its copy was refused or not confirmed. The broker tries again.',
      '一条定时消息到期，但写入被拒绝或未获确认。Broker 会重试。',
    ),
    advice: say(
      'Look for a full disk or a slow slave. The message may come twice, or be dropped.',
      '请检查磁盘是否已满、Slave 是否过慢。该消息可能重复，也可能被丢弃。',
    ),
    ...TRACE_BY_KEY,
  },
  'timer-files-damaged': {
    lines: `but read nothing from timerLog | Error in dequeue_read_timerlog | Recover timerLog error
      Found error data in [ | reviseQueueOffset check cq offset fail | reviseQueueOffset check cq offset error`,
    verdict: 'needs-action',
    meaning: say(
      'The timer wheel, the timer log and the timer queue do not fit each other. Timers may be missed or repeated.',
      '时间轮、TimerLog 和定时消息队列互不一致。定时消息可能漏投或重复。',
    ),
    advice: say(
      'Do not delete the timer files. verify says whether they need to be rebuilt from the log.',
      '不要删除定时消息的文件。verify 会说明是否需要从 CommitLog 重建它们。',
    ),
  },
  'timer-service-error': {
    lines: `Unknown exception in enqueuing | Unknown error in dequeue process | Error occurred in TimerEnqueue
      Error occurred in TimerDequeue | ~^Unknown error @<Timer | ^Unknown exception @<Timer
      ~^Unknown error @TimerMessageStore | ^Unknown exception @TimerMessageStore | TimerMessageStore restart error`,
    verdict: 'needs-action',
    meaning: say(
      'The timer service threw an exception{: <:exception>}. While it repeats, later timers wait.',
      '定时消息服务抛出异常{：<:exception>}。只要异常反复出现，后面的定时消息就会一直等待。',
    ),
    advice: say(
      `${SEE_EXCEPTION} Leave timerSkipUnknownError off, since it drops timers, and see what is blocked.`,
      `${SEE_EXCEPTION}不要开启 timerSkipUnknownError，它会丢弃定时消息。请查看哪些消息被阻塞。`,
    ),
    cases: [
      {
        has: 'InterruptedException',
        verdict: 'harmless',
        meaning: say('The timer service was at work as the broker stopped.', 'Broker 停机时，定时消息服务还在工作。'),
      },
    ],
  },
  'timer-recheck': {
    lines: 'Timer recheck because of minFirst | Check latch failed delayedTime',
    verdict: 'depends',
    meaning: say(
      'The timer service read a part of its log again at a start, or stopped waiting for the timers of one second.',
      '定时消息服务在启动时重读了部分 TimerLog，或不再等待某一秒内的定时消息。',
    ),
    advice: say(
      'Expected after a crash, and during a stop. Check that no timer was skipped.',
      '崩溃之后和停机期间属于正常现象。请确认没有定时消息被跳过。',
    ),
  },
};
