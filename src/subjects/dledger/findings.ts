import { defineFindings } from '../../findings/finding.js';
import { say } from '../../formats/voice.js';

export const { FINDINGS, finding } = defineFindings({
  'dledger-entry-damaged': {
    severity: 'error',
    meaning: say(
      'The header of a DLedger entry does not fit its place, its record or the entry before it.',
      '某个 DLedger 条目的头部与其位置、记录或前一个条目不符。',
    ),
    consequence: say(
      'Consumers still get its record, but a follower may not. A start that checks its file ends the log there, or fails.',
      '消费者仍能收到该记录，但 Follower 可能收不到。启动时如果检查到该文件，会把日志截断在那里，或者失败。',
    ),
    remedy: say('Write the header anew, from the entries around it.', '根据相邻的条目重写头部。'),
  },
  'dledger-entries-lost': {
    severity: 'error',
    meaning: say(
      "DLedger's checkpoint calls entries committed that the log does not have.",
      'DLedger 的 checkpoint 表明已提交的条目，在日志中并不存在。',
    ),
    consequence: say(
      'Their senders were told that they are stored. If no other node has them, they are gone.',
      '发送方已被告知写入成功。如果其他节点也没有，它们就丢了。',
    ),
    remedy: say(
      'Restore them from another node with --peer, or else give them up with --accept-loss.',
      '用 --peer 从另一个节点恢复，或者用 --accept-loss 放弃它们。',
    ),
  },
  'dledger-index-damaged': {
    severity: 'warning',
    meaning: say(
      "DLedger's own index does not lead to its entries. If the broker cannot load it, this is an error.",
      'DLedger 自己的索引指不到对应的条目。如果 Broker 无法加载它，则为错误。',
    ),
    consequence: say(
      'A start rebuilds the units of the last three data files. As a leader, the node cannot send older such entries to a follower.',
      '启动时只会重建最后三个数据文件的索引。该节点成为 Leader 后，无法把更早的这类条目发给 Follower。',
    ),
    remedy: say('Rebuild it from the data files.', '根据数据文件重建索引。'),
  },
  'dledger-checkpoint-unreadable': {
    severity: 'error',
    meaning: say(
      "The committedIndex in DLedger's checkpoint is not a number.",
      'DLedger 的 checkpoint 中，committedIndex 不是数字。',
    ),
    consequence: say('The broker does not start.', 'Broker 无法启动。'),
    remedy: say(
      'Write it anew, from the units of the queues or from another node.',
      '根据队列条目或另一个节点重写它。',
    ),
  },
  'dledger-start-cuts-queues': {
    severity: 'error',
    meaning: say(
      'A DLedger node has crashed. Since 5.2.0 its recovery misplaces the end of the log, and cuts the queues there. If the release is not known, or the units would come back, this is a warning.',
      'DLedger 节点崩溃过。从 5.2.0 起，其恢复过程会算错日志末尾，并在那里截断队列。如果版本未知，或队列条目之后会恢复，则为警告。',
    ),
    consequence: say(
      'The next start drops the units of committed messages, and gives their offsets to new ones.',
      '下次启动会丢弃已提交消息的队列条目，并把它们的位点分配给新消息。',
    ),
    remedy: say(
      "Stop the supervisor, and let repair do that recovery's work.",
      '停掉 systemd 等守护程序，让 repair 代替它完成恢复。',
    ),
  },
  'dledger-uncommitted': {
    severity: 'info',
    meaning: say(
      'The log ends in entries that this node does not know to be committed. Its checkpoint lags by up to 3 s.',
      '该节点还不知道日志末尾的条目是否已提交。它的 checkpoint 最多落后 3 秒。',
    ),
    consequence: say(
      'They get their units once a leader commits them. Another leader may write over them instead.',
      'Leader 提交之后，它们就会进入队列。也可能被另一个 Leader 覆盖。',
    ),
    remedy: say('None is needed.', '无需处理。'),
  },
});
