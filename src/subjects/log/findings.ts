import { defineFindings } from '../../findings/finding.js';
import { say } from '../../formats/voice.js';

export const { FINDINGS, finding } = defineFindings({
  'commitlog-damaged': {
    severity: 'error',
    meaning: say(
      'A range of the log holds no sound record, although a record was written there.',
      'CommitLog 中有一段数据已损坏，无法解析。',
    ),
    consequence: say(
      "The messages there cannot be read. If the broker's recovery meets it, it drops the rest of the log.",
      '那里的消息无法读取。如果 Broker 的恢复过程遇到它，会丢弃 CommitLog 的其余部分。',
    ),
    remedy: say(
      'Stop the supervisor. Restore the bytes from a replica with --peer, or else fill the hole with --accept-loss.',
      '停掉 systemd 等守护程序。用 --peer 从副本恢复这些字节，或者用 --accept-loss 填补空洞。',
    ),
  },
  'commitlog-torn-tail': {
    severity: 'error',
    meaning: say(
      'The log ends in a record that was not written completely. If no queue points to it, this is a warning.',
      'CommitLog 的最后一条记录没有写完整。如果没有队列指向它，则为警告。',
    ),
    consequence: say(
      "If it passes the broker's checks, consumers get it with the wrong properties. Otherwise the next start drops it.",
      '如果它通过了 Broker 的校验，消费者收到的属性是错的。否则下次启动会丢弃它。',
    ),
    remedy: say(
      'Restore it from a replica with --peer, or else cut it off with --accept-loss.',
      '用 --peer 从副本恢复它，或者用 --accept-loss 截掉它。',
    ),
  },
  'commitlog-leftover': {
    severity: 'info',
    meaning: say(
      'Old bytes lie after the end of the log, where an earlier recovery cut it, or writeWithoutMmap padded it.',
      'CommitLog 末尾之后留有旧数据，来自之前恢复时的截断，或 writeWithoutMmap 的填充。',
    ),
    consequence: say('New records overwrite them.', '新记录会覆盖它们。'),
    remedy: say('None is needed.', '无需处理。'),
  },
  'commitlog-stale-records': {
    severity: 'info',
    meaning: say(
      'The log holds copies of earlier records, with which writeWithoutMmap has padded a write.',
      'CommitLog 中有较早记录的拷贝，是 writeWithoutMmap 填充写入时留下的。',
    ),
    consequence: say(
      'A start keeps them, and writes on behind them. No consumer gets them.',
      '启动时会保留它们，并接在后面继续写。消费者不会收到它们。',
    ),
    remedy: say('None is needed.', '无需处理。'),
  },
  'commitlog-file-missing': {
    severity: 'error',
    meaning: say(
      'A log file is absent, although other files or the queues show that it existed.',
      '某个 CommitLog 文件不见了，而其他文件或队列表明它存在过。',
    ),
    consequence: say('Its messages cannot be read.', '其中的消息无法读取。'),
    remedy: say(
      'If the log spans several folders, name them with --conf or --log-dir. Otherwise restore it from a replica with --peer, or give its messages up with --accept-loss.',
      '如果 CommitLog 分布在多个目录，请用 --conf 或 --log-dir 指定。否则用 --peer 从副本恢复，或用 --accept-loss 放弃其中的消息。',
    ),
  },
  'record-checksum-mismatch': {
    severity: 'error',
    meaning: say(
      'A record fails the __CRC32# that covers its header, topic and properties.',
      '某条记录没有通过覆盖其记录头、Topic 和属性的 __CRC32# 校验。',
    ),
    consequence: say(
      'Consumers get it altered. With forceVerifyPropCRC, recovery drops the log from there on.',
      '消费者收到的是被改动过的消息。如果开启了 forceVerifyPropCRC，恢复过程会丢弃从那里起的 CommitLog。',
    ),
    remedy: say('Restore it from a replica, with repair --peer.', '用 repair --peer 从副本恢复它。'),
  },
  'record-header-mismatch': {
    severity: 'error',
    meaning: say(
      'The topic, queue, queue offset, sysFlag, store time or tags of a sound record are not what the rest of the store shows.',
      '某条完好记录的 Topic、队列、位点、sysFlag、存储时间或 Tag，与存储的其余部分不符。',
    ),
    consequence: say(
      'No checksum covers those fields. A rebuild of the queues would put the message in the wrong place.',
      '这些字段没有校验和保护。重建队列时会把该消息放错位置。',
    ),
    remedy: say(
      'Correct the record, or restore it from a replica with --peer.',
      '改正该记录，或用 --peer 从副本恢复。',
    ),
  },
  'commitlog-properties-damaged': {
    severity: 'warning',
    meaning: say(
      "A record's body is sound, but its properties are not such as a producer sends.",
      '某条记录的消息体完好，但属性不像是生产者发送的。',
    ),
    consequence: say(
      'Consumers get it without some of its keys, tags or other properties. A delayed one may go astray.',
      '消费者收到它时会缺少部分 Key、Tag 或其他属性。如果是延迟消息，可能投错地方。',
    ),
    remedy: say(
      'Only a replica or a backup has the properties: give it to repair with --peer.',
      '只有副本或备份还有这些属性：请用 --peer 把它交给 repair。',
    ),
  },
  'store-empty': {
    severity: 'info',
    meaning: say('The store holds no messages.', '存储中没有消息。'),
    consequence: say('There is nothing to check but its config.', '除了配置之外没有可检查的内容。'),
    remedy: say(
      'If you expected messages, check the path and that the volume is mounted.',
      '如果本应有消息，请检查路径，以及磁盘是否已挂载。',
    ),
  },
});
