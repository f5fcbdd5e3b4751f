import { defineFindings } from '../../findings/finding.js';
import { RAISE_SIZE_LIMIT } from '../../findings/manual-steps.js';
import { say } from '../../formats/voice.js';

const REBUILD = say(
  'Rebuild the timer files from the log before the next start.',
  '在下次启动之前，根据 CommitLog 重建定时消息的文件。',
);

export const { FINDINGS, finding } = defineFindings({
  'timer-offset-beyond-queue': {
    severity: 'error',
    meaning: say(
      "The timer cursor in config/timercheck is above the end of the timer topic's queue.",
      'config/timercheck 中的定时消息位点超出了定时消息队列的末尾。',
    ),
    consequence: say(
      'Timers that are not in the wheel yet may never go into it.',
      '还没进入时间轮的定时消息可能永远不会进入。',
    ),
    remedy: REBUILD,
  },
  'timer-read-time-ahead': {
    severity: 'error',
    meaning: say(
      "The timers' read time in config/timercheck lies in the future, as after a run with a wrong clock.",
      'config/timercheck 中的读取时间在未来，时钟错误时运行过就会这样。',
    ),
    consequence: say(
      'No timer that is due before that time is delivered, new ones included. POP retries are timers too.',
      '在该时间之前到期的定时消息都不会投递，新消息也一样。POP 的重试也是定时消息。',
    ),
    remedy: say(
      `Make sure that this machine's clock is right, and agrees with the broker's. ${REBUILD}`,
      `请确认本机时钟正确，且与 Broker 的一致。${REBUILD}`,
    ),
  },
  'timer-recall-ignored': {
    severity: 'warning',
    meaning: say(
      'Timers were recalled under a release or a setting that has another form of key for that.',
      '撤回定时消息时所用的版本或配置，使用的是另一种格式的 Key。',
    ),
    consequence: say(
      'The broker ignores those cancellations, and delivers the timers.',
      'Broker 会忽略这些撤回，照常投递定时消息。',
    ),
    remedy: say(
      'Until they are due, run the release that took the recalls, with its appendTopicForTimerDeleteKey.',
      '在它们到期之前，请运行当初接收撤回请求的版本，并沿用其 appendTopicForTimerDeleteKey。',
    ),
  },
  'timer-log-dangling': {
    severity: 'error',
    meaning: say(
      'Units of timerlog/ that are still to fire name no timer record, as after a cut of the log.',
      'timerlog/ 中尚未触发的条目指向的不是定时消息，CommitLog 被截断后就会这样。',
    ),
    consequence: say(
      'Once the log has grown over those offsets, the wheel delivers the wrong record or stops for good.',
      'CommitLog 增长到这些偏移量之后，时间轮会投递错误的记录，或彻底停止。',
    ),
    remedy: REBUILD,
  },
  'timer-log-damaged': {
    severity: 'error',
    meaning: say(
      'timerlog/ has lost units, or has one with a wrong link.',
      'timerlog/ 丢失了条目，或有条目的链接有误。',
    ),
    consequence: say(
      'The broker never delivers the timers that it can no longer reach.',
      'Broker 永远不会投递它已找不到的定时消息。',
    ),
    remedy: REBUILD,
  },
  'timer-wheel-damaged': {
    severity: 'error',
    meaning: say(
      'The timer wheel is absent, or slots that are still to come do not lead to their units in timerlog/.',
      '时间轮文件不见了，或尚未到期的槽位指不到 timerlog/ 中对应的条目。',
    ),
    consequence: say(
      'The timers of those slots are never delivered, or others are delivered in their place.',
      '这些槽位的定时消息永远不会投递，或被别的消息顶替。',
    ),
    remedy: REBUILD,
  },
  'timer-blocked': {
    severity: 'error',
    meaning: say(
      'A record of the timer topic has no usable due time or target, or is larger than the broker can read.',
      '定时消息 Topic 中的某条记录没有可用的到期时间或目标，或大到 Broker 无法读取。',
    ),
    consequence: say(
      'The broker tries it again for ever, and the timers behind it wait.',
      'Broker 会无休止地重试它，后面的定时消息都在等待。',
    ),
    remedy: say(
      `${RAISE_SIZE_LIMIT} Otherwise step over it; it is exported first.`,
      `${RAISE_SIZE_LIMIT}否则跳过它；它会先被导出。`,
    ),
  },
  'timer-wheel-disabled': {
    severity: 'error',
    meaning: say(
      'Timers are waiting, but timerWheelEnable is false.',
      '有定时消息在等待，但 timerWheelEnable 为 false。',
    ),
    consequence: say(
      'The broker does not read them, and retention does not wait.',
      'Broker 不会读取它们，而过期清理不会等待。',
    ),
    remedy: say(
      'Set timerWheelEnable=true in broker.conf, and verify again before the start.',
      '请在 broker.conf 中设置 timerWheelEnable=true，并在启动之前再运行 verify。',
    ),
  },
  'timer-messages-skipped': {
    severity: 'warning',
    meaning: say(
      'Timers were neither delivered nor cancelled, and are in no slot that the wheel will reach.',
      '有定时消息既未投递也未取消，且不在时间轮将要经过的任何槽位中。',
    ),
    consequence: say(
      'No broker will deliver them. They stay in the log until retention removes it.',
      'Broker 不会再投递它们。被过期清理删除之前，它们仍在 CommitLog 中。',
    ),
    remedy: say(
      'If a late delivery is better than none, put them back into the wheel before then. While the broker runs, dump and resend can do it.',
      '如果晚到好过不到，请在那之前把它们放回时间轮。Broker 运行时，可以用 dump 和 resend 找回。',
    ),
  },
  'timer-messages-repeated': {
    severity: 'warning',
    meaning: say(
      "The timers' read time or cursor is behind timers that have been dealt with.",
      '定时消息的读取时间或位点落在已处理的定时消息之前。',
    ),
    consequence: say('The next start delivers them again.', '下次启动会重复投递它们。'),
    remedy: REBUILD,
  },
});
