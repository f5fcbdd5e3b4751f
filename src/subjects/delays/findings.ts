import { defineFindings } from '../../findings/finding.js';
import { RAISE_SIZE_LIMIT } from '../../findings/manual-steps.js';
import { say } from '../../formats/voice.js';

export const { FINDINGS, finding } = defineFindings({
  'delay-offset-beyond-queue': {
    severity: 'error',
    meaning: say(
      "A delay level's cursor is above the end of its queue, or the level has no queue.",
      '某个延迟级别的投递位点超出了队列末尾，或该级别没有队列。',
    ),
    consequence: say(
      'Older brokers deliver nothing at this level; newer ones skip its backlog.',
      '旧版本的 Broker 在该级别上什么都不投递；新版本会跳过堆积的消息。',
    ),
    remedy: say(
      'Repair it before the next start. Do not delete the cursors or upgrade to clear it.',
      '请在下次启动之前修复。不要靠删除投递位点或升级来消除它。',
    ),
  },
  'delay-offset-behind': {
    severity: 'warning',
    meaning: say(
      "A delay level's cursor is below messages that have been delivered.",
      '某个延迟级别的投递位点落在已投递的消息之前。',
    ),
    consequence: say('The next start delivers them again.', '下次启动会重复投递它们。'),
    remedy: say('Move the cursor past them before the next start.', '在下次启动之前，把投递位点移到它们之后。'),
  },
  'delay-level-blocked': {
    severity: 'warning',
    meaning: say(
      "The message at a level's cursor is undelivered and over 5 minutes overdue by the store's own clock.",
      '某个延迟级别的投递位点处的消息尚未投递，且按存储自己的时钟已逾期 5 分钟以上。',
    ),
    consequence: say(
      'A level delivers in order, so everything behind that message waits too.',
      '同一级别按顺序投递，所以它后面的消息都在等待。',
    ),
    remedy: say(
      `Look in the broker's log for why it is refused. ${RAISE_SIZE_LIMIT} Otherwise step over it; it is exported first.`,
      `请在 Broker 的日志中查找它被拒绝的原因。${RAISE_SIZE_LIMIT}否则跳过它；它会先被导出。`,
    ),
  },
  'delay-messages-skipped': {
    severity: 'warning',
    meaning: say(
      'Parked messages were never delivered, and lie below the cursor or in no queue.',
      '有延迟消息从未投递，却已落在投递位点之前，或不在任何队列中。',
    ),
    consequence: say(
      'No broker will deliver them. They stay in the log until retention removes it.',
      'Broker 不会再投递它们。被过期清理删除之前，它们仍在 CommitLog 中。',
    ),
    remedy: say(
      'If a late delivery is better than none, recover them before then. The plan lists their topics and ages. While the broker runs, dump and resend can do it.',
      '如果晚到好过不到，请在那之前找回它们。计划会列出它们的 Topic 和时长。Broker 运行时，可以用 dump 和 resend 找回。',
    ),
  },
  'delay-level-not-configured': {
    severity: 'error',
    meaning: say(
      'Messages are parked at a level that messageDelayLevel no longer has.',
      '有消息停在 messageDelayLevel 中已不存在的级别上。',
    ),
    consequence: say('The broker never reads that queue.', 'Broker 永远不会读取该队列。'),
    remedy: say(
      'In the broker.conf of every replica, add delays to the end of messageDelayLevel until it has that level. A level is a place in that list, so insert none.',
      '在每个副本的 broker.conf 中，向 messageDelayLevel 末尾追加延迟，直到包含该级别。级别就是列表中的序号，所以不要在中间插入。',
    ),
  },
});
