import { defineFindings } from '../../findings/finding.js';
import { say } from '../../formats/voice.js';

export const { FINDINGS, finding } = defineFindings({
  'queue-database-damaged': {
    severity: 'error',
    meaning: say(
      'A file of the RocksDB database that holds the queues is missing, cut short or fails a checksum.',
      '保存队列的 RocksDB 数据库有文件缺失、被截短或校验和不符。',
    ),
    consequence: say(
      'The broker does not start, or cannot serve the messages whose units are in that file.',
      'Broker 无法启动，或无法提供条目位于该文件中的消息。',
    ),
    remedy: say(
      'Write the database anew, from what is left of it and from the log.',
      '根据数据库的剩余部分和 CommitLog 重写数据库。',
    ),
  },
  'queue-bounds-wrong': {
    severity: 'error',
    meaning: say(
      "In RocksDB, a queue's min or max key does not agree with its units.",
      'RocksDB 中某个队列的最小或最大位点与其条目不符。',
    ),
    consequence: say(
      'Consumers go by those keys, so they miss messages or stop at a queue offset that has none.',
      '消费者以这两个值为准，所以会漏掉消息，或停在没有消息的位点上。',
    ),
    remedy: say('Rebuild the queue from the log.', '根据 CommitLog 重建该队列。'),
  },
  'queue-database-behind': {
    severity: 'info',
    meaning: say(
      'After a crash, the newest units are not in RocksDB. That is normal: the broker writes them out rarely.',
      '崩溃之后，最新的队列条目不在 RocksDB 中。这是正常的：Broker 很少把它们刷盘。',
    ),
    consequence: say('The next start replays them from the log.', '下次启动会从 CommitLog 重放它们。'),
    remedy: say('None is needed. Leave the abort file where it is.', '无需处理。请保留 abort 文件。'),
  },
  'queue-copies-differ': {
    severity: 'info',
    meaning: say(
      'Under double write, the copy of the queues that serves no consumer lacks units, as it does those from before it was turned on. If it has other units or is damaged, this is a warning.',
      '双写模式下，不对消费者服务的那份队列缺少条目，例如开启双写之前的那些。如果它的条目不同或已损坏，则为警告。',
    ),
    consequence: say('A switch to that copy would hide those messages.', '切换到那一份会让这些消息不可见。'),
    remedy: say('Do not switch until retention has removed them.', '在它们被过期清理删除之前，不要切换。'),
  },
  'queue-replay-too-short': {
    severity: 'error',
    meaning: say(
      'After a crash, RocksDB is more log files behind than a start goes back. If the release is not known, this is a warning.',
      '崩溃之后，RocksDB 落后的 CommitLog 文件数超过了启动时回溯的范围。如果版本未知，则为警告。',
    ),
    consequence: say(
      'The older of those records never get units, so consumers cannot reach them.',
      '其中较早的记录永远不会有队列条目，消费者读不到它们。',
    ),
    remedy: say(
      'Stop the supervisor, and write the missing units before the start.',
      '停掉 systemd 等守护程序，在启动之前补写缺少的条目。',
    ),
  },
});
