import { defineFindings } from '../../findings/finding.js';
import { say } from '../../formats/voice.js';

export const { FINDINGS, finding } = defineFindings({
  'queue-units-missing': {
    severity: 'error',
    meaning: say('Records have no unit in their queue.', '部分消息在 ConsumeQueue 中缺少索引条目。'),
    consequence: say(
      'Consumers cannot reach those messages, and the broker may hand their offsets out again.',
      '消费者读不到这些消息，Broker 还可能把它们的位点再分配出去。',
    ),
    remedy: say(
      'Rebuild the queue from the log. Do not delete it: a broker rebuilds only some of what is deleted.',
      '根据 CommitLog 重建该队列。不要删除它：被删除的内容 Broker 只会重建一部分。',
    ),
  },
  'queue-units-wrong': {
    severity: 'error',
    meaning: say(
      'Units do not point to their records, or a queue has holes.',
      '队列条目没有指向对应的记录，或队列中有空洞。',
    ),
    consequence: say(
      'Consumers get other bytes or nothing in place of those messages.',
      '消费者收到的不是这些消息，而是别的数据，或什么都收不到。',
    ),
    remedy: say(
      'Rebuild the queue from the log. Do not delete it: a broker rebuilds only some of what is deleted.',
      '根据 CommitLog 重建该队列。不要删除它：被删除的内容 Broker 只会重建一部分。',
    ),
  },
  'queue-tags-wrong': {
    severity: 'warning',
    meaning: say(
      "Units do not hold the hash of their records' tags, or in a schedule queue their due times.",
      '队列条目中不是其记录的 Tag 哈希值；对于延迟队列，则不是其到期时间。',
    ),
    consequence: say(
      'Consumers that filter by tag miss those messages. Delayed ones come early.',
      '按 Tag 过滤的消费者会漏掉这些消息。延迟消息会提前投递。',
    ),
    remedy: say('Rebuild the queue from the log.', '根据 CommitLog 重建该队列。'),
  },
  'queue-behind-log': {
    severity: 'warning',
    meaning: say('The last records of a queue have no units yet.', '某个队列的最后几条记录还没有条目。'),
    consequence: say('The broker adds them at the next start.', 'Broker 下次启动时会补上。'),
    remedy: say('None is needed.', '无需处理。'),
  },
  'queue-ahead-of-log': {
    severity: 'error',
    meaning: say(
      'Units point past the end of the log: the log has lost its tail. After a crash this is a warning.',
      '队列条目指向 CommitLog 末尾之后：CommitLog 丢了尾部。崩溃之后出现则为警告。',
    ),
    consequence: say(
      'Those messages are gone. The next start drops the units and hands their offsets out again.',
      '这些消息已经丢了。下次启动会丢弃这些条目，并把它们的位点再分配出去。',
    ),
    remedy: say(
      'Restore the tail from a replica with --peer, or else drop the units with --accept-loss.',
      '用 --peer 从副本恢复尾部，或者用 --accept-loss 丢弃这些条目。',
    ),
  },
  'queue-offsets-reused': {
    severity: 'warning',
    meaning: say(
      'Records lost their queue offsets to later ones, because the broker once started with a queue that was too short.',
      '一些记录的位点被后来的记录占用了，因为 Broker 曾在队列过短的情况下启动。',
    ),
    consequence: say('Consumers that had not read them by then never will.', '当时还没读到它们的消费者永远不会读到。'),
    remedy: say(
      'If they matter, keep a copy of the log files: the library can read the messages from it.',
      '如果它们重要，请保留一份 CommitLog 文件的拷贝：可以用 mqstore 库从中读出这些消息。',
    ),
  },
  'topic-may-be-recreated': {
    severity: 'warning',
    meaning: say(
      'A topic has records and no queue. Either it was deleted and created again, or its queues were lost.',
      '某个 Topic 有记录却没有队列。它要么被删除后重建过，要么队列丢了。',
    ),
    consequence: say(
      'No consumer can reach those messages, and new ones get their offsets.',
      '消费者读不到这些消息，新消息会占用它们的位点。',
    ),
    remedy: say(
      'If it was deleted on purpose, none is needed. Otherwise bring its messages back before the next start.',
      '如果是有意删除的，无需处理。否则请在下次启动之前找回它的消息。',
    ),
  },
  'topic-deleted': {
    severity: 'info',
    meaning: say(
      'The log holds records from before their topic was deleted, or its queues were.',
      'CommitLog 中留有 Topic 或其队列被删除之前的记录。',
    ),
    consequence: say('They are in no queue, and leave with retention.', '它们不在任何队列中，会随过期清理消失。'),
    remedy: say('None is needed.', '无需处理。'),
  },
});
