import { say } from '../../../formats/voice.js';
import { pattern, type Rules } from '../rule.js';
import { AT_POSITION, IN_LOG, SEE_EXCEPTION, WHOLE_LINE } from './common.js';

const ENDS_LOG = say(
  'Recovery ends the log there, and drops all that follows.',
  '恢复过程会把 CommitLog 截断在这里，丢弃之后的全部内容。',
);
const CUT = {
  verdict: 'needs-action',
  advice: say(
    'Stop the supervisor and the broker, and keep a copy of the store: new records overwrite what was cut off. A replica can restore it, with repair --peer.',
    '请停掉守护程序和 Broker，并保留一份存储的拷贝：新记录会覆盖被截掉的内容。可用 repair --peer 从副本恢复。',
  ),
} as const;
const BEFORE_RESTART = {
  verdict: 'needs-action',
  advice: say(
    'Check the store before any restart, which may end the log there. A replica can restore it, with repair --peer.',
    '请在重启之前检查存储，重启可能把 CommitLog 截断在这里。可用 repair --peer 从副本恢复。',
  ),
} as const;

/** What recovery and dispatch say about the log. */
export const LOG_RULES: Rules = {
  'illegal-magic-code': {
    lines: '~found a illegal magic code',
    verdict: 'depends',
    meaning: say(
      'The broker met bytes that begin no record. 0x0 is the normal end of the log. Any other value is damage.',
      'Broker 读到的字节不是记录的开头。0x0 是 CommitLog 的正常末尾，其他值都表示损坏。',
    ),
    advice: WHOLE_LINE,
    pattern: /magic code(?: 0x(?<hex>[0-9a-f]{1,8})|=(?<decimal>-?\d{1,10}))\b/i,
    cases: [
      {
        has: 'ReputMessageService>',
        ...BEFORE_RESTART,
        meaning: say(
          'Dispatch met {0x<:hex>, }bytes that begin no record, in the written part of the log. A slave builds no units past them, and a master skips ahead.',
          '分发线程在 CommitLog 已写入的部分读到了不是记录开头的字节{（0x<:hex>）}。Slave 不会为之后的记录构建队列条目，Master 则会跳过去。',
        ),
      },
      {
        when: (line) => /^0+$/.test(line.text('hex') + line.text('decimal')),
        verdict: 'harmless',
        meaning: say(
          'Recovery reached the zeros at the end of the log, as at every start. Zeros in mid-log would also bring "truncate dirty logic files" with unequal numbers.',
          '恢复过程读到了 CommitLog 末尾的全零，每次启动都会这样。如果全零在日志中间，还会出现 "truncate dirty logic files"，且两个数字不相等。',
        ),
      },
      {
        when: (line) => line.has('hex'),
        ...CUT,
        meaning: say(
          `The broker met 0x<:hex> where a record should begin. ${ENDS_LOG}`,
          `Broker 在记录应当开始的位置读到了 0x<:hex>。${ENDS_LOG}`,
        ),
      },
    ],
  },
  'body-crc-failed': {
    lines: 'CRC check failed',
    ...CUT,
    // The broker's labels are the wrong way round: `bodyCRC` is what it computed.
    meaning: say(
      `A record's body does not match its checksum{: it has CRC <:computed>, but its header says <:stored>}. ${ENDS_LOG}`,
      `某条记录的消息体与校验和不符{：实际 CRC 为 <:computed>，记录头中为 <:stored>}。${ENDS_LOG}`,
    ),
    pattern: pattern`bodyCRC=<#computed>, currentCRC=<#stored>`,
  },
  'record-crc-failed': {
    lines: 'failed to check message CRC',
    ...CUT,
    meaning: say(
      `A record does not match the checksum in its properties. ${ENDS_LOG}`,
      `某条记录与其属性中的校验和不符。${ENDS_LOG}`,
    ),
    cases: [
      {
        has: 'not found CRC',
        meaning: say(
          `forceVerifyPropCRC is on, and a record was written without that checksum. ${ENDS_LOG}`,
          `forceVerifyPropCRC 已开启，而某条记录写入时没有该校验和。${ENDS_LOG}`,
        ),
        advice: say(
          `Turn that setting off before another start. ${CUT.advice}`,
          `再次启动之前请关闭该配置。${CUT.advice}`,
        ),
      },
    ],
  },
  'record-malformed': {
    lines: 'read total count not equals msg total size',
    ...CUT,
    meaning: say(
      "A record's lengths do not add up to its size, so it reaches no queue.",
      '某条记录的各段长度之和不等于总长，所以它进不了任何队列。',
    ),
    pattern: pattern`totalSize=<#total>, readTotalCount=<#sum>|reputFromOffset=<#offset>`,
    cases: [
      {
        when: (line) => line.has('offset'),
        meaning: say(
          'The record at physical offset <#offset> is malformed, and reaches no queue.',
          '物理偏移量 <#offset> 处的记录格式有误，进不了任何队列。',
        ),
        ...AT_POSITION,
      },
      {
        meaning: say(
          'A record claims <#total> bytes, but its parts add up to <#sum>. It reaches no queue, and recovery may end the log there.',
          '某条记录声称有 <#total> 字节，但各部分之和为 <#sum>。它进不了任何队列，恢复过程还可能把 CommitLog 截断在这里。',
        ),
      },
    ],
  },
  'record-rejected': {
    lines: `found a half message at | found illegal commitlog offset | checkMessageAndReturnSize failed
      DupInfo in properties check failed`,
    ...CUT,
    meaning: say(
      `The broker met a record that is torn, stale or cannot be decoded. It reaches no queue. ${ENDS_LOG}`,
      `Broker 遇到一条残缺、陈旧或无法解码的记录。它进不了任何队列。${ENDS_LOG}`,
    ),
    cases: [
      {
        has: 'DupInfo',
        meaning: say(
          `duplicationEnable is on, and a record was written without it. ${ENDS_LOG}`,
          `duplicationEnable 已开启，而某条记录是在未开启时写入的。${ENDS_LOG}`,
        ),
        advice: say(
          `Turn that setting off before another start. ${CUT.advice}`,
          `再次启动之前请关闭该配置。${CUT.advice}`,
        ),
      },
    ],
  },
  'dispatch-skipped': {
    lines: 'dispatch message to consume queue error',
    ...BEFORE_RESTART,
    meaning: say(
      'Dispatch could not read a record{ at physical offset <#offset>}, and skipped all that was written after it in that file. Those messages reach no queue.',
      '分发线程读不出某条记录{（物理偏移量 <#offset>）}，跳过了该文件中在它之后写入的全部内容。这些消息进不了任何队列。',
    ),
    pattern: pattern`COMMITLOG OFFSET: <#offset>`,
    ...AT_POSITION,
  },
  'dispatch-failed': {
    lines: `ReputMessageService service has exception | ~dispatch message to cq exception
      ^There is an exception in task execution | DispatchService service has exception
      BatchDispatchRequestService service has exception`,
    verdict: 'needs-action',
    meaning: say(
      'Building units threw an exception{: <:exception>}. While it repeats, new messages reach no consumer.',
      '构建队列条目时抛出异常{：<:exception>}。只要异常反复出现，消费者就收不到新消息。',
    ),
    advice: say(
      `${SEE_EXCEPTION} The messages are in the log. Check the store before any restart.`,
      `${SEE_EXCEPTION}消息仍在 CommitLog 中。请在重启之前检查存储。`,
    ),
  },
  'queues-truncated': {
    lines: 'truncate dirty logic files',
    verdict: 'depends',
    meaning: say(
      'Recovery trimmed the queues to the log. That is harmless if the two numbers are equal. If the first is greater, the log has lost its tail.',
      '恢复过程按 CommitLog 截断了队列。两个数字相等时没有影响。如果第一个更大，说明 CommitLog 丢了尾部。',
    ),
    advice: WHOLE_LINE,
    // A shell may have taken the brackets.
    pattern: pattern`ConsumeQueue\W{0,2}?<#queues>\W{1,6}processOffset\W{0,2}?<#offset>`,
    cases: [
      {
        when: (line) => line.int('queues') <= line.int('offset'),
        verdict: 'harmless',
        meaning: say(
          'The queues and the log both end at <#offset>, so nothing was cut.',
          '队列和 CommitLog 都到 <#offset> 为止，没有截掉任何内容。',
        ),
      },
      {
        ...CUT,
        by: ['queues', 'offset'],
        meaning: say(
          'The queues reach physical offset <#queues>, but recovery ended the log at <#offset>. It dropped the messages in those <#queues-offset> bytes.',
          '队列已指向物理偏移量 <#queues>，但恢复过程把 CommitLog 截断在 <#offset>。这 <#queues-offset> 字节中的消息已被丢弃。',
        ),
        ...AT_POSITION,
      },
    ],
  },
  'file-gap': {
    lines: "mappedFile queue's data is damaged | check data file order failed | check index file order failed",
    ...BEFORE_RESTART,
    meaning: say(
      'Two neighbouring files of the log or of a queue do not join up{, before <:path>}. A file is missing or stray.',
      'CommitLog 或队列的两个相邻文件不连续{，位于 <:path> 之前}。有文件缺失，或混入了多余的文件。',
    ),
    pattern: /cur file (?<path>\S{1,500})/,
    by: ['path'],
  },
  'dispatch-behind-log-start': {
    lines: 'is smaller than minPyOffset',
    verdict: 'depends',
    meaning: say(
      "Dispatch was below the start of the log{, at <#from>}, and went on from the log's start{ at <#to>}.",
      '分发位置{（<#from>）}在 CommitLog 起点之前，已改从起点{（<#to>）}继续。',
    ),
    advice: say(
      'Harmless on a slave that joined late. Otherwise records expired before they reached a queue.',
      '对于后加入的 Slave 没有影响。否则说明记录还没进入队列就过期了。',
    ),
    pattern: pattern`reputFromOffset=<#from> is smaller than minPyOffset=<#to>`,
    ...IN_LOG,
  },
};
