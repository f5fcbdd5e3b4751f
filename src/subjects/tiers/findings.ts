import { defineFindings } from '../../findings/finding.js';
import { say } from '../../formats/voice.js';

export const COPY_COMPACTED = say(
  "With the broker stopped, move that queue's folders in compaction/compactionLog and compaction/compactionCq out of the store, and copy both from a stopped replica where verify finds them sound.",
  '停掉 Broker，把该队列在 compaction/compactionLog 和 compaction/compactionCq 中的目录移出存储目录，再从一个已停止、且经 verify 确认完好的副本复制这两个目录。',
);

export const { FINDINGS, finding } = defineFindings({
  'compaction-log-unloadable': {
    severity: 'error',
    meaning: say(
      "A compacted queue's folders hold a stray or a file of the wrong size, or a file lacks its partner.",
      'Compaction 队列的目录中有多余的或大小不对的文件，或某个文件缺少配对的文件。',
    ),
    consequence: say(
      'The broker does not start, or serves nothing of that queue.',
      'Broker 无法启动，或不提供该队列的任何消息。',
    ),
    remedy: say(
      `${COPY_COMPACTED} With no replica, keep the folders, whose log files dump can read: the broker then serves only new messages of that queue.`,
      `${COPY_COMPACTED}如果没有副本，请保留这些目录，dump 可以读取其中的日志文件：此后 Broker 只提供该队列的新消息。`,
    ),
  },
  'compaction-log-damaged': {
    severity: 'error',
    meaning: say(
      'Units of a compacted queue do not lead to their records in its compaction log, or records have no units.',
      'Compaction 队列的条目指不到 CompactionLog 中对应的记录，或有记录没有条目。',
    ),
    consequence: say(
      'Consumers miss those messages, or fail on them. They read only this copy.',
      '消费者会漏掉这些消息，或因它们而出错。消费者只读这一份。',
    ),
    remedy: say(
      `${COPY_COMPACTED} With no replica, leave it, and have the producers send those keys again.`,
      `${COPY_COMPACTED}如果没有副本，就保持原样，让生产者重新发送这些 Key。`,
    ),
  },
  'compaction-log-disagrees': {
    severity: 'error',
    meaning: say(
      "A compaction log lacks its queue's last messages, or has queue offsets beyond the queue's end.",
      'CompactionLog 缺少其队列最后的消息，或其位点超出了队列末尾。',
    ),
    consequence: say(
      'Consumers never get the messages that it lacks, nor new ones at queue offsets that it has.',
      '消费者永远收不到它缺少的消息，也收不到位点已被它占用的新消息。',
    ),
    remedy: say(
      `${COPY_COMPACTED} With no replica, leave it, and have the producers send those keys again.`,
      `${COPY_COMPACTED}如果没有副本，就保持原样，让生产者重新发送这些 Key。`,
    ),
  },
  'tier-metadata-damaged': {
    severity: 'error',
    meaning: say(
      'Neither config/tieredStoreMetadata.json nor its .bak can be read.',
      'config/tieredStoreMetadata.json 及其 .bak 都无法读取。',
    ),
    consequence: say(
      'The broker no longer finds its files in the tier, and serves only what is on its disk.',
      'Broker 再也找不到分级存储中的文件，只能提供本地磁盘上的消息。',
    ),
    remedy: say(
      "Before the start, restore that file from a backup of this store. A replica's may be out of date.",
      '启动之前，请从这份存储的备份恢复该文件。副本上的那份可能已过时。',
    ),
  },
  'tier-not-served': {
    severity: 'error',
    meaning: say(
      'A group has yet to read messages that only tiered storage has, but broker.conf does not turn that on.',
      '某个消费组还没消费的消息只存在于分级存储中，而 broker.conf 没有开启它。',
    ),
    consequence: say(
      "The broker moves the group to the queue's start on its disk, past those messages.",
      'Broker 会把该消费组移到本地磁盘上队列的起点，跳过这些消息。',
    ),
    remedy: say(
      'Put messageStorePlugIn and the lines that begin with tiered back as they were, before the start.',
      '启动之前，请把 messageStorePlugIn 和以 tiered 开头的各行恢复原样。',
    ),
  },
});
