import { defineFindings } from '../../findings/finding.js';
import { say } from '../../formats/voice.js';

export const { FINDINGS, finding } = defineFindings({
  'topic-unlisted': {
    severity: 'error',
    meaning: say(
      'A topic has queues with messages, and no entry in the table of topics. If it may have been deleted, or the broker adds it again, this is a warning, or only context where no group has messages to read.',
      '某个 Topic 的队列中有消息，Topic 表中却没有它。如果它可能已被删除，或 Broker 会重新添加它，则为警告；没有消费组需要消费时，仅作提示。',
    ),
    consequence: say(
      'The broker refuses its consumers. It drops such queues from RocksDB after 10 minutes, and 4.x drops them when any topic is deleted.',
      'Broker 会拒绝其消费者。10 分钟后它会从 RocksDB 中删除这类队列；4.x 则在删除任意 Topic 时删除它们。',
    ),
    remedy: say(
      "Take a replica's entry with --peer, or else rebuild it from the queues.",
      '用 --peer 取副本的条目，或者根据队列重建。',
    ),
  },
  'topic-queues-hidden': {
    severity: 'error',
    meaning: say(
      "A topic's readQueueNums leaves out queues that hold unread messages. If they are empty so far, or were given up before any group read them, this is milder.",
      '某个 Topic 的 readQueueNums 漏掉了还有未消费消息的队列。如果这些队列目前为空，或在被消费之前就已弃用，级别会更低。',
    ),
    consequence: say(
      'No consumer is given those queues, and the broker shows no lag for them.',
      '这些队列不会分配给任何消费者，Broker 也不显示它们的堆积。',
    ),
    remedy: say('Raise readQueueNums.', '请调高 readQueueNums。'),
  },
  'group-unlisted': {
    severity: 'error',
    meaning: say(
      'A group has offsets and no entry in the table of groups, and autoCreateSubscriptionGroup is false. If it may have been deleted, this is a warning.',
      '某个消费组有位点，订阅组表中却没有它，且 autoCreateSubscriptionGroup 为 false。如果它可能已被删除，则为警告。',
    ),
    consequence: say('The broker refuses its consumers.', 'Broker 会拒绝其消费者。'),
    remedy: say(
      "Take a replica's entry with --peer, or else add one with the default settings.",
      '用 --peer 取副本的条目，或者按默认配置添加一个。',
    ),
  },
  'consuming-turned-off': {
    severity: 'info',
    meaning: say(
      "A topic's perm or a group's consumeEnable holds messages back. For brokerPermission, which holds back every group, this is a warning.",
      'Topic 的 perm 或消费组的 consumeEnable 挡住了消息。如果是挡住所有消费组的 brokerPermission，则为警告。',
    ),
    consequence: say(
      'The broker refuses those consumers. The messages wait until retention takes them.',
      'Broker 会拒绝这些消费者。消息会一直堆积，直到被过期清理删除。',
    ),
    remedy: say('If that is meant, none is needed.', '如果是有意为之，无需处理。'),
  },
});
