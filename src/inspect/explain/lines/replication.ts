import { say } from '../../../formats/voice.js';
import { pattern, type Rules } from '../rule.js';
import { AT_POSITION, COMPARE, IN_LOG, KEEP_REPLICA, OF_TOPIC, SEE_EXCEPTION } from './common.js';

const SLAVE_TIMEOUT = {
  verdict: 'depends',
  advice: say(
    'The message is stored, so sending it again makes a duplicate. Through 4.5.2 a burst of writes, such as a retry storm, causes this within milliseconds and with a healthy slave. Look for one.',
    '消息已写入，重新发送会造成重复。在 4.5.2 及更早的版本上，即使 Slave 正常，突发写入（例如重试风暴）也会在几毫秒内引发该错误。请排查是否有突发写入。',
  ),
  next: ['traffic'],
} as const;

const FORKED = {
  verdict: 'needs-action',
  advice: say(
    'Do not empty the slave: it may have messages that the master has lost. Verify both stores, and run mqstore compare on the two.',
    '不要清空 Slave：它可能有 Master 已丢失的消息。请校验两份存储，并用 mqstore compare 对比。',
  ),
} as const;

export const REPLICATION_RULES: Rules = {
  'slave-transfer-timeout': {
    lines: 'messsage to slave timeout | message to slave timeout',
    ...SLAVE_TIMEOUT,
    meaning: say(
      'A SYNC_MASTER stopped waiting for its slave{ to reach physical offset <#offset>}, and answered a send with FLUSH_SLAVE_TIMEOUT.',
      'SYNC_MASTER 不再等待 Slave{ 同步到物理偏移量 <#offset>}，对发送返回了 FLUSH_SLAVE_TIMEOUT。',
    ),
    pattern: pattern`slave timeout, (?:offset : )?<#offset>`,
    ...AT_POSITION,
    writtenAt: 'offset',
  },
  'send-not-replicated': {
    lines: 'do sync transfer other node | FLUSH_SLAVE_TIMEOUT',
    ...SLAVE_TIMEOUT,
    meaning: say(
      'A send{ to <:topic>} was answered with FLUSH_SLAVE_TIMEOUT: the slave had not confirmed it in time.',
      '一次发送{（Topic <:topic>）}返回了 FLUSH_SLAVE_TIMEOUT：Slave 没有及时确认。',
    ),
    pattern: pattern`but failed, topic: <:topic>`,
    ...OF_TOPIC,
  },
  'slave-not-available': {
    lines: 'SLAVE_NOT_AVAILABLE | in-sync replicas not enough | IN_SYNC_REPLICAS_NOT_ENOUGH',
    verdict: 'needs-action',
    meaning: say(
      'The master has too few slaves that are connected and close behind it.',
      '已连接且跟得上 Master 的 Slave 太少。',
    ),
    advice: say(
      'With SLAVE_NOT_AVAILABLE the message is stored on the master alone. Otherwise it was refused. Bring the slave back, and see how far behind it is.',
      '返回 SLAVE_NOT_AVAILABLE 时，消息只写入了 Master。否则消息被拒绝。请恢复 Slave，并查看它落后多少。',
    ),
    next: COMPARE,
  },
  'replication-stopped': {
    lines: 'master pushed offset not equal | HAClient, dispatchReadRequest error',
    ...FORKED,
    meaning: say(
      "The master sends from another offset than the end of this slave's log, so the slave copies nothing.",
      'Master 发送的起点不是这个 Slave 的 CommitLog 末尾，所以 Slave 不会同步任何数据。',
    ),
    pattern: pattern`SLAVE: <#slave> MASTER: <#master>`,
    ...IN_LOG,
    cases: [
      {
        when: (line) => line.int('master') < line.int('slave'),
        meaning: say(
          "The slave's log ends at <#slave>, and the master sends from <#master>, <#slave-master> bytes before that. The slave copies nothing.",
          'Slave 的 CommitLog 到 <#slave> 为止，而 Master 从 <#master> 开始发送，早了 <#slave-master> 字节。Slave 不会同步任何数据。',
        ),
      },
      {
        meaning: say(
          "The slave's log ends at <#slave>, and the master sends from <#master>, <#master-slave> bytes after that. The slave copies nothing.",
          'Slave 的 CommitLog 到 <#slave> 为止，而 Master 从 <#master> 开始发送，晚了 <#master-slave> 字节。Slave 不会同步任何数据。',
        ),
      },
    ],
  },
  'slave-ahead-of-master': {
    lines: 'greater than local commitLog offset',
    ...FORKED,
    meaning: say(
      "A slave's log is longer than this master's{, by <#slave-master> bytes}, so the master drops its connection.",
      '某个 Slave 的 CommitLog 比这个 Master 的长{ <#slave-master> 字节}，所以 Master 断开了连接。',
    ),
    pattern: pattern`request offset=<#slave> greater than local commitLog offset=<#master>`,
  },
  'slave-append-failed': {
    lines: 'appendToPhyQueue failed | failed to append data to commitLog',
    verdict: 'needs-action',
    meaning: say('A slave could not append what its master sent.', 'Slave 无法追加 Master 发来的数据。'),
    advice: say(
      `Check its disk, and that both have the same size of log file. ${KEEP_REPLICA}`,
      `请检查它的磁盘，并确认两者的 CommitLog 文件大小相同。${KEEP_REPLICA}`,
    ),
    next: COMPARE,
  },
  'master-answer-unreadable': {
    lines: '^Sync* Exception @JSONException',
    verdict: 'needs-action',
    meaning: say(
      "The master answered, but this slave cannot parse the answer. Its copy of that table stops following the master's.",
      'Master 已应答，但这个 Slave 无法解析。它的这张表不再跟随 Master 更新。',
    ),
    advice: say(
      'Run the same release on both, or one with that fault fixed. Before a promotion compare the two: reset-offsets --all-groups --peer restores offsets.',
      '请让两者使用同一版本，或已修复该问题的版本。提升为 Master 之前请先对比：reset-offsets --all-groups --peer 可以恢复位点。',
    ),
    next: COMPARE,
  },
  'master-unreachable': {
    lines: `SyncConsumerOffset Exception | SyncDelayOffset Exception | SyncSubscriptionGroup Exception
      SyncTopicConfig Exception | SyncMessageRequestMode Exception | syncTimerCheckPoint Exception
      SyncTimerMetrics Exception | SlaveSynchronize syncAll error | syncAll slave exception
      Failed to sync all config for slave | GetMetadataReverse Failed`,
    verdict: 'depends',
    meaning: say(
      'A slave could not copy a table from its master{: <:exception>}. It tries again.',
      'Slave 无法从 Master 同步某张表{：<:exception>}。它会重试。',
    ),
    advice: say(
      `${SEE_EXCEPTION} Harmless while either starts or stops. If it goes on, that table falls behind on the slave.`,
      `${SEE_EXCEPTION}任一方启停期间没有影响。如果持续出现，Slave 上的这张表会落后。`,
    ),
    next: null,
    cases: [
      {
        has: 'The checkpoint is null | The timer message store is null | CODE: 1  DESC: Unknown',
        meaning: say(
          'A slave asked for the state of the timers, and its master has none to give.',
          'Slave 请求定时消息的状态，但 Master 没有。',
        ),
        advice: say(
          'Harmless if the master has timerWheelEnable=false.',
          '如果 Master 设置了 timerWheelEnable=false，没有影响。',
        ),
      },
      {
        has: 'RemotingConnectException | RemotingTimeoutException | RemotingSendRequestException',
        meaning: say(
          'A slave got no answer from its master, and tries again.',
          'Slave 没有收到 Master 的应答，正在重试。',
        ),
        advice: say(
          "Harmless while either of them starts or stops. If it goes on, the slave's topics and offsets fall behind.",
          '任一方启停期间没有影响。如果持续出现，Slave 的 Topic 和位点会落后。',
        ),
      },
      {
        has: 'AclException | No accessKey is configured',
        verdict: 'needs-action',
        meaning: say(
          "The master's access control refuses this slave, so its topics, groups and offsets fall behind.",
          'Master 的 ACL 拒绝了这个 Slave，所以它的 Topic、消费组和位点会落后。',
        ),
        advice: say(
          'Give the slave access, and compare the two before a promotion.',
          '请给 Slave 授权，并在提升为 Master 之前对比两者。',
        ),
        next: COMPARE,
      },
    ],
  },
  'master-has-no-timers': {
    lines: 'getTimerCheckPoint: checkpoint is null | getTimerMetrics: *is null',
    verdict: 'depends',
    meaning: say(
      'A slave asked for the state of the timers, and this master has none to give.',
      'Slave 请求定时消息的状态，但这个 Master 没有。',
    ),
    advice: say('Harmless if it has timerWheelEnable=false.', '如果它设置了 timerWheelEnable=false，没有影响。'),
    next: null,
  },
  'replication-link-lost': {
    lines: `master not response some time | housekeeping, found this connection | HAClient connect to master * failed
      AutoSwitchHAClient connect to master * failed | ^processReadEvent error | ^processReadEvent exception
      ^read socket[*] < 0 | ~processReadEvent read socket exception | this.socketChannel.write exception
      HAClient, reportSlaveMaxOffset error | report max offset to master failed | ha master write * error
      new HAConnection exception | ^Process read result failed | ReadSocketService service has exception
      WriteSocketService service has exception | AcceptSocketService service has exception
      HAClient service has exception | DefaultHAClient service has exception
      AutoSwitchHAClient service has exception | Wait HA connection establish with | HA connection lost
      Wait handshake completion exception | retrieve master ha info exception | ^send ha address to
      Error when ha client process read request | ^Check connection address exception`,
    verdict: 'depends',
    meaning: say(
      'The connection that copies the log from master to slave failed or went silent. The slave connects again.',
      '主从复制的连接失败或没有响应。Slave 会重新连接。',
    ),
    advice: say(
      'Harmless while either starts or stops, or if something else probes that port. If it goes on, check brokerIP2 and the HA port, and see how far behind the slave is.',
      '任一方启停期间，或有其他程序探测该端口时，没有影响。如果持续出现，请检查 brokerIP2 和 HA 端口，并查看 Slave 落后多少。',
    ),
    next: COMPARE,
  },
  'slave-behind': {
    lines: '~Slave fall behind master',
    verdict: 'depends',
    meaning: say(
      "The master's regular note of how much of its log no slave has confirmed{: <#bytes> bytes}.",
      'Master 定期打印还有多少 CommitLog 未被任何 Slave 确认{：<#bytes> 字节}。',
    ),
    advice: say(
      'Harmless if it stays small, or if there is no slave. If it only grows, the slave copies nothing: check brokerIP2, the HA port and its store.log.',
      '如果数值一直很小，或没有 Slave，没有影响。如果只增不减，说明 Slave 没有同步：请检查 brokerIP2、HA 端口和它的 store.log。',
    ),
    next: COMPARE,
    pattern: pattern`behind master:? <#bytes>`,
    worst: 'bytes',
    cases: [
      {
        when: (line) => line.int('bytes') === 0n,
        verdict: 'harmless',
        meaning: say('The slave had the whole log.', 'Slave 已有完整的 CommitLog。'),
      },
    ],
  },
  'replication-throttled': {
    lines: 'Trigger HA flow control',
    verdict: 'depends',
    meaning: say(
      'The master holds replication to maxHaTransferByteInSecond.',
      'Master 按 maxHaTransferByteInSecond 限制了复制速度。',
    ),
    advice: say(
      'Harmless while a slave catches up. If it goes on, the slave falls behind.',
      'Slave 追赶期间没有影响。如果持续出现，Slave 会落后。',
    ),
    next: ['traffic'],
  },
  'slave-drops-entry': {
    lines: `~delete subscription group OK @<BrokerControllerScheduledThread
      ~delete topic config OK @<BrokerControllerScheduledThread`,
    verdict: 'depends',
    meaning: say(
      "A slave dropped a topic or a group as it copied its master's tables. 5.3.3 drops all of them at each change, and then adds them again.",
      'Slave 同步 Master 的配置表时删除了某个 Topic 或消费组。5.3.3 每次变更都会全部删除，再重新添加。',
    ),
    advice: say(
      'If it repeats, compare its topics and groups with the master before a failover.',
      '如果反复出现，请在主从切换之前与 Master 对比 Topic 和消费组。',
    ),
    next: COMPARE,
  },
  'role-change-failed': {
    lines: `failed when changing to | ~Failed handling broker role change | Handle role change failed
      Broker preOnline error | Error happen when change ha to slave | Failed to change broker to
      ^Update min broker error`,
    verdict: 'needs-action',
    meaning: say(
      'The broker could not finish a change between master and slave, so it may not act in its new role.',
      'Broker 未能完成主从角色切换，可能没有按新角色工作。',
    ),
    advice: say(
      `${SEE_EXCEPTION} See which replica the name servers list as master, and compare the replicas.`,
      `${SEE_EXCEPTION}请查看 NameServer 把哪个副本列为 Master，并对比各副本。`,
    ),
    next: COMPARE,
  },
};
