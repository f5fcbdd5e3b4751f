import { say } from '../../../formats/voice.js';
import { pattern, type Rules } from '../rule.js';
import { OF_QUEUE, OF_TOPIC, SEE_EXCEPTION } from './common.js';

const OFFSETS = pattern`expectLogicOffset: <#expected> currentLogicOffset: <#actual> Topic: <:topic> QID: <#queue>`;

/** Queue files, and the key index. */
export const QUEUE_RULES: Rules = {
  'queue-order-wrong': {
    lines: 'logic queue order maybe wrong',
    verdict: 'needs-action',
    meaning: say(
      'Units land at other queue offsets than their records name{: in queue <:queue> of <:topic>, the unit for queue offset <@expected> went to queue offset <@actual>}. Consumers get the wrong messages or none.',
      '队列条目写入的位置与记录中的位点不符{：在 <:topic> 的队列 <:queue> 中，位点 <@expected> 的条目写到了位点 <@actual>}。消费者会收到错误的消息，或收不到消息。',
    ),
    advice: say(
      'Rebuild the queue from the log; do not delete it. Read the plan, stop the broker, then run it without --dry-run.',
      '请从 CommitLog 重建该队列，不要删除它。先阅读计划，停掉 Broker，再去掉 --dry-run 执行。',
    ),
    next: ['repair', '--dry-run'],
    pattern: OFFSETS,
    ...OF_QUEUE,
  },
  'unit-already-built': {
    lines: `consume queue repeatedly | IndexRocksDBStore recover buildIndex, but ignore
      TransMessageRocksDBStore buildTransIndex recover, but ignore`,
    verdict: 'harmless',
    meaning: say(
      'Crash recovery went over records that already have their units, and left those alone.',
      '崩溃恢复经过了已有队列条目的记录，没有改动它们。',
    ),
    pattern: OFFSETS,
    cases: [
      {
        // Recovery runs on the main thread. Later, this form of the line is about a record that is new to the queue.
        ...OF_QUEUE,
        when: (line) => line.isOn('main') === false,
        verdict: 'depends',
        meaning: say(
          'A record names queue offset <@expected> of queue <:queue> of <:topic>, which has reached queue offset <@actual>. It got no new unit.',
          '某条记录的位点是 <:topic> 队列 <:queue> 的 <@expected>，而该队列已到位点 <@actual>。没有为它写入新条目。',
        ),
        advice: say(
          'Harmless just after a crash. Otherwise two records claim one queue offset, and consumers miss the second.',
          '崩溃后立即出现没有影响。否则说明两条记录占用同一个位点，消费者会漏掉第二条。',
        ),
      },
    ],
  },
  'queue-starts-late': {
    lines: '~fill pre blank space',
    verdict: 'harmless',
    meaning: say(
      'A queue begins above 0{, at queue offset <@byte>}, as on a slave that joined late, and the offsets before were padded.',
      '某个队列不从 0 开始{，而是从位点 <@byte> 开始}（后加入的 Slave 会这样），之前的位点已被填充。',
    ),
    pattern: pattern`blank space .{1,500}? <#byte> \d`,
  },
  'queue-unwritable': {
    lines: 'consume queue can not write | [BUG] put CQ Failed',
    verdict: 'needs-action',
    meaning: say(
      'The broker gave up writing a unit, and refuses sends until it is restarted.',
      'Broker 放弃写入队列条目，重启之前会一直拒绝发送。',
    ),
    advice: say(
      "Check the disk's free space and the owner of consumequeue/, then check the store before the restart.",
      '请检查磁盘剩余空间和 consumequeue/ 的属主，并在重启之前检查存储。',
    ),
    pattern: pattern`can not write, <:topic> <#queue>`,
    ...OF_QUEUE,
  },
  'unit-write-retried': {
    lines: `put commit log position info to | put cq Failed | putMessagePosition0 failed
      Failed to build consume queue in RocksDB`,
    verdict: 'needs-action',
    meaning: say(
      'The broker could not write a unit, and tries again. Meanwhile no new message reaches a consumer.',
      'Broker 无法写入队列条目，正在重试。在此期间消费者收不到新消息。',
    ),
    advice: say(
      "Check the disk's free space, the limits on mappings and open files, and the owner of consumequeue/.",
      '请检查磁盘剩余空间、内存映射数和打开文件数的上限，以及 consumequeue/ 的属主。',
    ),
  },
  'unit-not-built': {
    lines: `unexpected dispatch request in batch consume queue | queues.length!=queueOffsets.length
      no multiQueueOffset when updating | num is not equal when updateMultiQueueOffset
      lmqTopicQueueTable should NOT contain | Max offset of Queue[*should have existed`,
    verdict: 'needs-action',
    meaning: say(
      'The queue offsets of a batch or a light queue do not add up, so a record may lack its unit there.',
      '批量队列或轻量队列（LMQ）的位点对不上，某条记录在其中可能没有条目。',
    ),
    advice: say('The message is in the log. Check the queues against it.', '消息仍在 CommitLog 中。请对照它检查队列。'),
  },
  'queue-unreadable': {
    lines: 'but access logic queue failed',
    verdict: 'needs-action',
    meaning: say(
      'A consumer asked for a queue offset within its queue{, <#from> of <:topic>}, and no file holds it. The broker sends it on to the next file, past the messages between.',
      '消费者请求的位点{（<:topic> 的 <#from>）}在队列范围内，却不在任何文件中。Broker 让它转到下一个文件，越过了中间的消息。',
    ),
    advice: say(
      'A queue file is missing or cut, unless retention has just removed it. The log can rebuild it.',
      '除非刚被过期清理删除，否则是队列文件缺失或被截短了。可以从 CommitLog 重建。',
    ),
    pattern: pattern`request topic: ?(?<topic>[^\s,]{1,255}?)(?:, )?offset: ?<#from>`,
    ...OF_TOPIC,
  },
  'queue-start-corrected': {
    lines: `CorrectLogicOffsetService | ] contains no valid entries | ConsumeQueue file * should have been deleted
      Failed to scan consume queue entries from file | Exception thrown when correctMinOffset
      Correct min offset found null cq file`,
    verdict: 'depends',
    meaning: say(
      "The broker was fitting a queue's start to the log's, and found the two out of step.",
      'Broker 按 CommitLog 的起点校正队列起点时，发现两者不一致。',
    ),
    advice: say(
      'Harmless just after retention, or for a queue whose records have all expired. If it repeats, check the store.',
      '刚做完过期清理，或队列的记录已全部过期时，没有影响。如果反复出现，请检查存储。',
    ),
  },
  'queue-extension-failed': {
    lines: `can't find consume queue extend file content | Consume queue extend unit( | Save consume queue extend
      of consume queue extend not found | Size of cq ext unit is greater | Capacity of ext is maximum`,
    verdict: 'depends',
    meaning: say(
      'The broker could not read or write an entry in consumequeue_ext, and does without it.',
      'Broker 无法读写 consumequeue_ext 中的条目，改为不使用它。',
    ),
    advice: say(
      'That makes filtering slower. If it repeats, check the store.',
      '这会让过滤变慢。如果反复出现，请检查存储。',
    ),
  },
  'dispatch-slow': {
    lines: '^Reput behind * topic: | RocksGroupCommitService#buffer is full',
    verdict: 'depends',
    meaning: say(
      'Units are built more slowly than records are written, so consumers see messages late.',
      '构建队列条目比写入记录慢，消费者会晚一些看到消息。',
    ),
    advice: say(
      'Harmless if it passes. Otherwise look for a slow disk or a burst of writes.',
      '如果很快恢复，没有影响。否则请排查磁盘过慢或突发写入。',
    ),
    next: ['traffic'],
  },
  'index-unwritable': {
    lines: `Mark index file cannot build flag | build index error, stop building index | putKey error commitlog
      getLastIndexFile exception`,
    verdict: 'needs-action',
    meaning: say(
      'The broker could not create an index file. If that fails three times, it refuses sends until it is restarted.',
      'Broker 无法创建 IndexFile。连续失败三次后，重启之前会一直拒绝发送。',
    ),
    advice: say(
      "Check the disk's free space and the owner of index/, then check the store before the restart.",
      '请检查磁盘剩余空间和 index/ 的属主，并在重启之前检查存储。',
    ),
  },
  'index-failed': {
    lines: `putKey exception, Key | selectPhyOffset exception | ^queryMsg exception | queryOffset exception
      ^queryMessage exception`,
    verdict: 'depends',
    meaning: say(
      'The broker could not add or look up a key. A query by key may miss messages. Consumers are not affected.',
      'Broker 无法添加或查找某个 Key。按 Key 查询可能漏掉消息。消费者不受影响。',
    ),
    advice: say(`${SEE_EXCEPTION} If it repeats, check the index.`, `${SEE_EXCEPTION}如果反复出现，请检查 IndexFile。`),
  },
  'query-found-nothing': {
    lines: `can not find message, maybe time range not correct | can not find message by the offset
      look message by offset failed`,
    verdict: 'depends',
    meaning: say(
      "The broker has no message for a key or a physical offset. It has expired, is another broker's, or is not in the index.",
      'Broker 找不到某个 Key 或物理偏移量对应的消息。它已过期、属于另一个 Broker，或不在 IndexFile 中。',
    ),
    advice: say(
      'mqstore trace finds a message without the index. See how far back the log goes.',
      'mqstore trace 不依赖 IndexFile 也能查找消息。请查看 CommitLog 保留到多早。',
    ),
    next: ['info'],
  },
};
