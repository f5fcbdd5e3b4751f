import { say } from '../../../formats/voice.js';
import type { Rules } from '../rule.js';
import { COMPARE, FREE_SPACE, SEE_EXCEPTION } from './common.js';

const ONE_AT_A_TIME = say('Never empty two nodes at once.', '切勿同时清空两个节点。');

/** The DLedger library. Its exceptions begin with `[code=414,name=DISK_ERROR,desc=]`. */
export const DLEDGER_RULES: Rules = {
  'dledger-not-loaded': {
    lines: 'Load file failed, this usually indicates fatal error | The processOffset is too small',
    verdict: 'needs-action',
    meaning: say(
      'DLedger could not load its files, or found damage long before their end. The process exits.',
      'DLedger 无法加载文件，或在远离末尾处发现损坏。进程会退出。',
    ),
    advice: say(
      `Stop the supervisor, and cut nothing by hand. compare, with the stores of all nodes, prints the repair. ${ONE_AT_A_TIME}`,
      `请停掉守护程序，不要手工截断任何文件。把所有节点的存储交给 compare，它会给出修复命令。${ONE_AT_A_TIME}`,
    ),
  },
  'dledger-recovery-ended': {
    lines: '~Recover data file to the end of @exception | Recover data file failed',
    verdict: 'needs-action',
    meaning: say(
      "DLedger met an entry that does not fit its place. Recovery ends this node's log there.",
      'DLedger 遇到一个与所在位置不符的条目。恢复过程会把该节点的日志截断在这里。',
    ),
    advice: say(
      `Expected for the last entry after a crash. Check the node before it can vote or be elected. ${ONE_AT_A_TIME}`,
      `如果是崩溃后的最后一个条目，属于正常现象。请在该节点能投票或当选之前检查它。${ONE_AT_A_TIME}`,
    ),
    cases: [
      {
        has: ' pos 0 != ',
        verdict: 'depends',
        meaning: say(
          "DLedger's recovery met zeros, and ends this node's log there.",
          'DLedger 恢复时读到全零，把该节点的日志截断在这里。',
        ),
        advice: say(
          'Older releases log this at the normal end of the log, at every start. Check that nothing lies after the zeros.',
          '较早的版本每次启动都会在日志的正常末尾打印这一行。请确认全零之后没有数据。',
        ),
      },
    ],
  },
  'dledger-index-rebuilt': {
    lines: 'Pre check data and index failed | Compare data to index failed | [Recovery] rebuild for index',
    verdict: 'depends',
    meaning: say(
      "DLedger's index does not fit a data file. Recovery goes back a file, or rebuilds the index from the data.",
      'DLedger 的索引与数据文件不符。恢复过程会回退一个文件，或从数据重建索引。',
    ),
    advice: say(
      'Expected after a crash. Check that the data files are sound.',
      '崩溃之后属于正常现象。请确认数据文件完好。',
    ),
  },
  'dledger-truncated': {
    lines: '[TRUNCATE]leaderId | [TRUNCATE] rebuild for',
    verdict: 'depends',
    meaning: say(
      "A follower moved the end of its log to fit the leader's. It drops entries that the leader lacks.",
      'Follower 为与 Leader 一致而调整了日志末尾。它会丢弃 Leader 没有的条目。',
    ),
    advice: say(
      'Expected on a former leader, for entries that were never committed. If the leader was emptied or damaged, stop the group.',
      '前任 Leader 丢弃从未提交的条目，属于正常现象。如果现任 Leader 被清空过或已损坏，请停掉整个副本组。',
    ),
    next: COMPARE,
    cases: [
      {
        has: 'rebuild for',
        meaning: say(
          "A follower's log did not reach the position that the leader sent, so it dropped its files and begins anew there.",
          'Follower 的日志没有达到 Leader 发来的位置，于是删掉自己的文件，从那里重新开始。',
        ),
        advice: say(
          'Expected on a new or long absent node, which then lacks the older messages. Compare it with the leader.',
          '新节点或长期离线的节点会这样，此后它缺少较早的消息。请与 Leader 对比。',
        ),
      },
    ],
  },
  'dledger-disk-full': {
    lines: 'name=DISK_FULL | HandleAppend return false due to error code 415',
    verdict: 'needs-action',
    meaning: say('DLedger refuses entries, since the disk is nearly full.', '磁盘快满了，DLedger 拒绝写入。'),
    advice: FREE_SPACE,
    next: ['info'],
  },
  'dledger-state-not-saved': {
    lines: '^Persist checkpoint failed | ^Load checkpoint failed | Load last term failed | Persist curr term failed',
    verdict: 'needs-action',
    meaning: say(
      'DLedger could not read or save its committed index, or its term and vote.',
      'DLedger 无法读取或保存已提交的索引，或它的任期和投票。',
    ),
    advice: say(
      `${SEE_EXCEPTION} Check the disk, and then the store before any restart.`,
      `${SEE_EXCEPTION}请检查磁盘，并在重启之前检查存储。`,
    ),
  },
  'dledger-peers-differ': {
    lines: `is an unknown member | ] selfId=* but remoteId= | is not a peer member | name=UNKNOWN_GROUP
      name=UNKNOWN_MEMBER | name=UNEXPECTED_MEMBER | has leader * but received leader`,
    verdict: 'needs-action',
    meaning: say(
      'The nodes disagree on who is in the group or who leads it, or two have the same id.',
      '各节点对成员或 Leader 的认识不一致，或有两个节点 id 相同。',
    ),
    advice: say(
      'Give all the same dLegerGroup and dLegerPeers, and each its own dLegerSelfId. A changed id also changes the folder of its log.',
      '所有节点的 dLegerGroup 和 dLegerPeers 必须相同，dLegerSelfId 各不相同。修改 id 也会改变其日志目录。',
    ),
    next: null,
  },
  'dledger-follower-differs': {
    lines: `[HandleDoCompare] | [HandleDoAppend] | [HandleDoWrite] | [HandleDoBatchAppend]
      [HandleDoTruncate] @exception | ^Error in EntryHandler | [HandleDoCommit] | [PushFallBehind] | [PushFastForward]
      Get error response code | [Push-*Error in | name=INCONSISTENT_ | name=INDEX_OUT_OF_RANGE
      name=INDEX_LESS_THAN_LOCAL_BEGIN | [HandlePush] failed`,
    verdict: 'depends',
    meaning: say(
      'A follower did not take what the leader sent: it is unreachable, behind, or its log differs. The leader tries again.',
      'Follower 没有接受 Leader 发送的数据：它不可达、落后，或日志不一致。Leader 会重试。',
    ),
    advice: say(
      `Harmless around a restart or an election. If it goes on, verify that node and compare it with the leader. ${ONE_AT_A_TIME}`,
      `重启或选举前后没有影响。如果持续出现，请用 verify 检查该节点，并与 Leader 对比。${ONE_AT_A_TIME}`,
    ),
    next: COMPARE,
    cases: [
      {
        has: 'EntryDispatcher*name=INDEX_OUT_OF_RANGE | EntryDispatcher*name=INDEX_LESS_THAN_LOCAL_BEGIN',
        verdict: 'needs-action',
        meaning: say(
          'The leader does not have the entry that a follower needs next, most likely since it has expired. That follower gets nothing.',
          'Leader 没有 Follower 接下来需要的条目，多半是已过期。该 Follower 收不到数据。',
        ),
        advice: say(
          `The group has one copy less. See what the follower lacks. ${ONE_AT_A_TIME}`,
          `副本组少了一份副本。请查看该 Follower 缺少什么。${ONE_AT_A_TIME}`,
        ),
      },
      {
        has: 'name=NETWORK_ERROR',
        meaning: say(
          'The leader could not reach a follower, and sends its entries again.',
          'Leader 连不上某个 Follower，会重发条目。',
        ),
        advice: say(
          'Harmless while that node restarts. If it goes on, check it, and the ports in dLegerPeers.',
          '该节点重启期间没有影响。如果持续出现，请检查该节点和 dLegerPeers 中的端口。',
        ),
        next: null,
      },
    ],
  },
  'dledger-append-refused': {
    lines: `HandleAppend return false | [HandleAppend] failed | name=NOT_LEADER | name=LEADER_
      name=WAIT_QUORUM_ACK_TIMEOUT | name=TERM_CHANGED | [HandleGet] failed | [HandleMetadata] failed`,
    verdict: 'depends',
    meaning: say(
      'DLedger did not complete a request. The node is not the leader, or its followers have too much to confirm.',
      'DLedger 未能完成请求。该节点不是 Leader，或 Follower 待确认的数据太多。',
    ),
    advice: say(
      'Harmless during an election. If it goes on, check that a majority is up and keeps pace.',
      '选举期间没有影响。如果持续出现，请确认多数节点在线且跟得上。',
    ),
    next: null,
  },
  'dledger-replication-slow': {
    lines: `Quota exhaust, will sleep | Retry to push entry | compareOrTruncateRequests blockingQueue is full
      [MONITOR]The index * has already existed | get old wait at index | ^Error in ack to index
      ^Error in QuorumAckChecker`,
    verdict: 'depends',
    meaning: say(
      'Replication to a follower is held back, or an entry was sent again for want of an answer.',
      '向某个 Follower 的复制被限流，或因没有应答而重发了条目。',
    ),
    advice: say(
      "Harmless while a node catches up. If it goes on, check that follower's disk and network, and for a burst of writes.",
      '节点追赶期间没有影响。如果持续出现，请检查该 Follower 的磁盘和网络，以及是否有突发写入。',
    ),
    next: ['traffic'],
  },
  'dledger-peer-unreachable': {
    lines: `HeartBeat request | Vote request time out | Vote request failed | ^Send * request failed
      heartbeat response failed | vote response failed | when parsing vote response | ^Error in heartbeat
      but fire response failed | [HandleHeartBeat] failed | [HandleVote] failed | ^preferredLeaderId = * is not online`,
    verdict: 'depends',
    meaning: say(
      'A DLedger node could not exchange a request with another. The group works while a majority can.',
      '一个 DLedger 节点无法与另一个节点通信。只要多数节点能通信，副本组就能工作。',
    ),
    advice: say(
      'Harmless while that node restarts. If it goes on, check it, and the ports in dLegerPeers.',
      '该节点重启期间没有影响。如果持续出现，请检查该节点和 dLegerPeers 中的端口。',
    ),
    next: null,
  },
  'dledger-leader-changes': {
    lines: `skip to be the leader in term | is not the biggest= | [HandleLeaderTransfer] | [handleTakeLeadership]
      transferee fall behind | leadershipTransfer failed | [handleLeadershipTransfer] failed
      takeLeadershipTask.check failed | [checkPreferredLeader] error`,
    verdict: 'depends',
    meaning: say(
      'An election or a hand-over of the lead did not go through, since the term moved on or the other node is behind.',
      '选举或 Leader 转移没有成功，因为任期已变，或对方节点落后。',
    ),
    advice: say(
      'Harmless if the group then has a leader. If it goes on, look for long collections or a network fault.',
      '如果随后选出了 Leader，没有影响。如果持续出现，请排查长时间 GC 或网络故障。',
    ),
    next: null,
  },
  'dledger-snapshot-failed': {
    lines: `^Unable to *snapshot | ^Unable to load state machine meta | ^Unable to sync writer
      No snapshot for recovering | ^Load snapshot from * failed. Start recovering | The snapshot loading is expired`,
    verdict: 'depends',
    meaning: say(
      'DLedger could not save or load a snapshot of its state machine. A controller has one, and a broker does not.',
      'DLedger 无法保存或加载状态机快照。Controller 有状态机，Broker 没有。',
    ),
    advice: say(
      `${SEE_EXCEPTION} Keep the controller's store, which mqstore does not check.`,
      `${SEE_EXCEPTION}请保留 Controller 的存储，mqstore 不检查它。`,
    ),
    next: null,
  },
};
