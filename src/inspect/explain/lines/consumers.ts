import { say } from '../../../formats/voice.js';
import { pattern, type Case, type Rules } from '../rule.js';
import { COMPARE, OF_TOPIC } from './common.js';

const BY_GROUP: Case = {
  by: ['group', 'topic'],
  place: (line) => ({ group: line.text('group'), topic: line.text('topic') }),
};
const OF_GROUP: Case = {
  ...BY_GROUP,
  tie: (line, store) =>
    store.offsets(({ group, topic }) => group === line.text('group') && topic === line.text('topic')),
};

const WHO = say(
  'Group <:group> asked for queue offset <#from> of <:topic>',
  '消费组 <:group> 请求了 <:topic> 的位点 <#from>',
);

export const CONSUMER_RULES: Rules = {
  'consumer-offset-too-small': {
    lines: '~the request offset too small',
    verdict: 'needs-action',
    meaning: say(
      'A group asked for messages that retention has removed. They expired unread.',
      '某个消费组请求的消息已被过期清理删除。这些消息未被消费就过期了。',
    ),
    advice: say(
      'The group goes on from the oldest message. See how far it lags, and keep fileReservedTime above that.',
      '该消费组会从最早的消息继续消费。请查看它落后多久，并让 fileReservedTime 大于这个时长。',
    ),
    next: ['info'],
    pattern: pattern`group=<:group>, topic=<:topic>, requestOffset=<#from>, brokerMinOffset=<#min>`,
    cases: [
      {
        ...OF_GROUP,
        when: (line) => line.int('from') === 0n,
        verdict: 'depends',
        meaning: say(`${WHO}, but that queue begins at <#min>.`, `${WHO}，但该队列从 <#min> 开始。`),
        advice: say(
          'Harmless for a new group that reads from the first offset. For any other, those messages expired unread.',
          '对于从头消费的新消费组，这没有影响。对于其他消费组，这些消息未被消费就过期了。',
        ),
      },
      {
        ...OF_GROUP,
        meaning: say(
          `${WHO}, but that queue begins at <#min>: <#min-from> of its messages expired unread.`,
          `${WHO}，但该队列从 <#min> 开始：有 <#min-from> 条消息未被消费就过期了。`,
        ),
      },
    ],
  },
  'consumer-offset-overflow': {
    lines: '~over flow badly | ~the request offset: * over flow',
    verdict: 'depends',
    meaning: say(
      "A consumer asked for a queue offset beyond its queue's end, and the broker moves it.",
      '消费者请求的位点超出了队列末尾，Broker 会修正它。',
    ),
    advice: say(
      'Harmless on a slave that lags. On a master the queue has shrunk, or the offset is from another broker: the group skips what it had not read, or through 4.9.3 may read everything again.',
      '在落后的 Slave 上没有影响。在 Master 上，说明队列变短了，或位点来自另一个 Broker：消费组会跳过尚未消费的消息；4.9.3 及更早的版本可能全部重新消费。',
    ),
    pattern: pattern`offset: <#from> over flow badly, (?:fix to <#to>, )?broker max offset: <#max>`,
    cases: [
      {
        meaning: say(
          "A consumer asked for queue offset <#from>, <#from-max> beyond its queue's end at <#max>{, and was sent to <#to>}. The line names no group.",
          '消费者请求了位点 <#from>，比队列末尾 <#max> 超出 <#from-max>{，已被改到 <#to>}。该行没有写明消费组。',
        ),
        place: (line) => ({ queueOffset: line.int('from') }),
        tie: (line, store) => store.offsets(({ offset }) => offset === line.int('from')),
      },
    ],
  },
  'consumer-queue-empty': {
    lines: '~no queue data, fix the request offset',
    verdict: 'depends',
    meaning: say(
      'A group has an offset in a queue that is empty on this broker.',
      '某个消费组在一个队列上有位点，而该队列在这个 Broker 上是空的。',
    ),
    advice: say(
      'Harmless if the topic was deleted and created again. Otherwise the queue was lost: rebuild it from the log.',
      '如果 Topic 被删除后重建过，这没有影响。否则说明队列丢了：请从 CommitLog 重建。',
    ),
    pattern: pattern`offset <#from> to <#to>, Topic: <:topic> QueueId: <#queue> Consumer Group: <:group>`,
    cases: [
      {
        ...OF_GROUP,
        meaning: say(
          `${WHO}, but queue <:queue> is empty. It was sent to <#to>.`,
          `${WHO}，但队列 <:queue> 是空的。位点已被改到 <#to>。`,
        ),
      },
    ],
  },
  'consumer-offset-moved': {
    lines: 'PULL_OFFSET_MOVED:correction offset',
    verdict: 'depends',
    meaning: say(
      "A group's offset lay outside its queue, and the broker moved it.",
      '某个消费组的位点在队列范围之外，Broker 已修正它。',
    ),
    advice: say('See where the group stands now.', '请查看该消费组现在的位点。'),
    next: ['info'],
    pattern: pattern`topic=<:topic>, groupId=<:group>, requestOffset=<#from>, newOffset=<#to>`,
    cases: [
      {
        ...OF_GROUP,
        when: (line) => line.int('to') < line.int('from'),
        meaning: say(
          `${WHO}, beyond the queue's end, and was moved to <#to>.`,
          `${WHO}，超出了队列末尾，已被改到 <#to>。`,
        ),
        advice: say(
          'It may have skipped messages. To read them, move it back: this shows the cost of reading all again, and --to-time narrows it.',
          '它可能跳过了消息。要消费这些消息，请把位点回拨：下面的命令显示全部重新消费的代价，可用 --to-time 缩小范围。',
        ),
        next: ['reset-offsets', '--group', '<:group>', '--topic', '<:topic>', '--to', 'start', '--dry-run'],
      },
      {
        ...OF_GROUP,
        meaning: say(`${WHO}, which has expired, and was moved on to <#to>.`, `${WHO}，该位点已过期，已被改到 <#to>。`),
        advice: say(
          'Harmless for a new group. Any other has missed the messages between. See how far it lags.',
          '对新消费组没有影响。其他消费组漏掉了中间的消息。请查看它落后多少。',
        ),
      },
    ],
  },
  'consumer-offset-went-back': {
    lines: 'update consumer offset less than store',
    verdict: 'harmless',
    meaning: say(
      'A consumer reported a lower offset than before, as after a rebalance or a reset. Some messages come twice.',
      '消费者上报的位点比之前小，重平衡或重置位点后会这样。部分消息会重复。',
    ),
    pattern: pattern`key=<:topic>@<:group>, queueId=<#queue>, requestOffset=<#to>, storeOffset=<#from>`,
    cases: [
      {
        ...BY_GROUP,
        meaning: say(
          'Group <:group> went back from <#from> to <#to> in queue <:queue> of <:topic>, as after a rebalance or a reset. It may get <#from-to> twice.',
          '消费组 <:group> 在 <:topic> 的队列 <:queue> 上从 <#from> 退回到 <#to>，重平衡或重置位点后会这样。可能有 <#from-to> 条消息重复。',
        ),
      },
    ],
  },
  'consumer-not-registered': {
    lines: `the consumer's group info not exist | The broker's subscription is not latest
      the consumer's subscription not | consumer filter data is not | getConsumerGroupInfo failed
      getAllClientId failed | no consumer for this group`,
    verdict: 'depends',
    meaning: say(
      'A consumer asked before the broker had its current subscription, and asks again.',
      '消费者发出请求时，Broker 还没有它最新的订阅关系，消费者会重试。',
    ),
    advice: say(
      'Harmless while consumers or the broker start or stop. If it goes on, members of one group subscribe differently.',
      '消费者或 Broker 启停期间没有影响。如果持续出现，说明同一消费组的订阅关系不一致。',
    ),
    next: null,
  },
  'consumer-sent-to-master': {
    lines: 'PULL_OFFSET_MOVED:none correction',
    verdict: 'depends',
    meaning: say(
      'A group asked a slave for an offset outside its queue there, and was sent to the master. Its offset was not moved.',
      '消费组向 Slave 请求了超出其队列范围的位点，已被引导到 Master。位点没有被修改。',
    ),
    advice: say(
      'Harmless if the slave lags. If it goes on, compare the two.',
      '如果只是 Slave 落后，没有影响。如果持续出现，请对比主从。',
    ),
    next: COMPARE,
  },
  'topic-unknown': {
    lines: `^the topic * not exist | ^The parentTopic * not exist | topic[*] not exist, apply first
      topic [*] not exist, apply first | Create new topic failed, because
      reset offset failed, no topic in this broker`,
    verdict: 'depends',
    meaning: say(
      "The broker's table of topics lacks a topic{, <:topic>,} that a client asked for, so it refuses the request.",
      '客户端请求的 Topic{ <:topic>} 不在 Broker 的 Topic 表中，请求被拒绝。',
    ),
    advice: say(
      'Harmless if the topic was deleted or never created here. If it has queues here, its messages cannot be read until its entry is restored.',
      '如果该 Topic 已删除或从未在这里创建，没有影响。如果它在这里有队列，那么恢复其配置之前，消息无法被消费。',
    ),
    pattern: /[tT]opic[ []?(?<!default topic\[)(?<topic>[^\s\]]{1,255})\]? not exist/,
    ...OF_TOPIC,
  },
  'group-unknown': {
    lines: 'subscription group not exist | subscription group [*not exist',
    verdict: 'depends',
    meaning: say(
      "The broker's table of groups lacks a group, and autoCreateSubscriptionGroup is off, so it refuses the consumer.",
      'Broker 的订阅组表中没有该消费组，且 autoCreateSubscriptionGroup 已关闭，所以消费者被拒绝。',
    ),
    advice: say(
      'Create the group. If it was there before a restart, check that the broker has not lost its tables.',
      '请创建该消费组。如果重启前它还在，请检查 Broker 是否丢了配置表。',
    ),
  },
  'queue-not-in-topic': {
    lines: 'queueId[*] is illegal',
    verdict: 'depends',
    meaning: say(
      "A client asked for a queue above the topic's queue count on this broker.",
      '客户端请求的队列编号超过了该 Topic 在这个 Broker 上的队列数。',
    ),
    advice: say(
      'Harmless just after that count has changed. If the queue holds unread messages, raise the count again.',
      '刚修改过队列数时没有影响。如果该队列还有未消费的消息，请把队列数调回去。',
    ),
  },
  'access-switched-off': {
    lines: `sending message is forbidden | pulling message is forbidden | sending transaction message is forbidden
      pop message is forbidden | poping message is forbidden | peeking message is forbidden
      subscription group no permission`,
    verdict: 'depends',
    meaning: say(
      'The permission of the broker, the topic or the group does not allow that request.',
      'Broker、Topic 或消费组的权限不允许该请求。',
    ),
    advice: say(
      "Harmless while it is drained on purpose. Otherwise check brokerPermission, rejectTransactionMessage and the topic's or group's entry.",
      '如果是有意摘除流量，没有影响。否则请检查 brokerPermission、rejectTransactionMessage，以及 Topic 或消费组的配置。',
    ),
    next: null,
  },
  'consumer-disabled': {
    lines: '~[PROTECT_BROKER] the consumer[',
    verdict: 'needs-action',
    meaning: say(
      'A group fell too far behind, and disableConsumeIfConsumerReadSlowly has switched it off.',
      '某个消费组落后太多，已被 disableConsumeIfConsumerReadSlowly 禁用。',
    ),
    advice: say(
      'Enable the group again before its unread messages expire.',
      '请在未消费的消息过期之前重新启用该消费组。',
    ),
    next: ['info'],
  },
  'offsets-removed': {
    lines: "^clean group offset | Clean group's offset | Clean topic's offset | ^remove topic offset,",
    verdict: 'depends',
    meaning: say(
      'The broker removed the saved offsets of a group, as it does when the group or the topic is deleted.',
      'Broker 删除了某个消费组已保存的位点。删除消费组或 Topic 时会这样。',
    ),
    advice: say(
      'Harmless if that was meant. Otherwise the group starts anew: set its offsets with reset-offsets before it runs.',
      '如果是有意为之，没有影响。否则该消费组会重新开始：请在它运行之前用 reset-offsets 设置位点。',
    ),
    next: ['info'],
  },
  'topic-not-created': {
    lines: `createTopicInSendMessageMethod exception | createTopicInSendMessageBackMethod exception
      ^createTopicIfAbsent | create TRANS_CHECK_MAX_TIME_TOPIC exception`,
    verdict: 'depends',
    meaning: say(
      'The broker was interrupted as it created a topic, so the request failed.',
      'Broker 创建 Topic 时被中断，请求失败。',
    ),
    advice: say('Harmless during a stop.', '停机期间没有影响。'),
    next: null,
  },
  'filter-invalid': {
    lines: `Parse the consumer's subscription | ^parse error: expr= | load filter data error
      failed to compile expression`,
    verdict: 'depends',
    meaning: say(
      "A group's filter expression cannot be parsed, so its requests are refused.",
      '某个消费组的过滤表达式无法解析，其请求被拒绝。',
    ),
    advice: say(
      'Correct the expression in the consumer. Its messages wait meanwhile.',
      '请在消费者中改正表达式。在此期间消息会继续堆积。',
    ),
    next: null,
  },
  'nothing-to-change': {
    lines: `delete subscription group failed | delete topic config failed | delete topic queue mapping failed
      Illegal arguments when assigning reset offset`,
    verdict: 'harmless',
    meaning: say(
      'A request named an entry that does not exist, and changed nothing.',
      '请求指定的条目不存在，没有做任何修改。',
    ),
  },
};
