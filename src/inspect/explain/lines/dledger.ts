import type { Rules } from '../rule.js';
import { COMPARE, FREE_SPACE, SEE_EXCEPTION } from './common.js';

const ONE_AT_A_TIME = 'Never empty two nodes at once.';

/** The DLedger library. Its exceptions begin with `[code=414,name=DISK_ERROR,desc=]`. */
export const DLEDGER_RULES: Rules = {
  'dledger-not-loaded': {
    lines: 'Load file failed, this usually indicates fatal error | The processOffset is too small',
    verdict: 'needs-action',
    meaning: 'DLedger could not load its files, or found damage long before their end. The process exits.',
    advice: `Stop the supervisor, and cut nothing by hand. compare, with the stores of all nodes, prints the repair. ${ONE_AT_A_TIME}`,
  },
  'dledger-recovery-ended': {
    lines: '~Recover data file to the end of @exception | Recover data file failed',
    verdict: 'needs-action',
    meaning: "DLedger met an entry that does not fit its place. Recovery ends this node's log there.",
    advice: `Expected for the last entry after a crash. Check the node before it can vote or be elected. ${ONE_AT_A_TIME}`,
    cases: [
      {
        has: ' pos 0 != ',
        verdict: 'depends',
        meaning: "DLedger's recovery met zeros, and ends this node's log there.",
        advice:
          'Older releases log this at the normal end of the log, at every start. Check that nothing lies after the zeros.',
      },
    ],
  },
  'dledger-index-rebuilt': {
    lines: 'Pre check data and index failed | Compare data to index failed | [Recovery] rebuild for index',
    verdict: 'depends',
    meaning:
      "DLedger's index does not fit a data file. Recovery goes back a file, or rebuilds the index from the data.",
    advice: 'Expected after a crash. Check that the data files are sound.',
  },
  'dledger-truncated': {
    lines: '[TRUNCATE]leaderId | [TRUNCATE] rebuild for',
    verdict: 'depends',
    meaning: "A follower moved the end of its log to fit the leader's. It drops entries that the leader lacks.",
    advice:
      'Expected on a former leader, for entries that were never committed. If the leader was emptied or damaged, stop the group.',
    next: COMPARE,
    cases: [
      {
        has: 'rebuild for',
        meaning:
          "A follower's log did not reach the position that the leader sent, so it dropped its files and begins anew there.",
        advice:
          'Expected on a new or long absent node, which then lacks the older messages. Compare it with the leader.',
      },
    ],
  },
  'dledger-disk-full': {
    lines: 'name=DISK_FULL | HandleAppend return false due to error code 415',
    verdict: 'needs-action',
    meaning: 'DLedger refuses entries, since the disk is nearly full.',
    advice: FREE_SPACE,
    next: ['info'],
  },
  'dledger-state-not-saved': {
    lines: '^Persist checkpoint failed | ^Load checkpoint failed | Load last term failed | Persist curr term failed',
    verdict: 'needs-action',
    meaning: 'DLedger could not read or save its committed index, or its term and vote.',
    advice: `${SEE_EXCEPTION} Check the disk, and then the store before any restart.`,
  },
  'dledger-peers-differ': {
    lines: `is an unknown member | ] selfId=* but remoteId= | is not a peer member | name=UNKNOWN_GROUP
      name=UNKNOWN_MEMBER | name=UNEXPECTED_MEMBER | has leader * but received leader`,
    verdict: 'needs-action',
    meaning: 'The nodes disagree on who is in the group or who leads it, or two have the same id.',
    advice:
      'Give all the same dLegerGroup and dLegerPeers, and each its own dLegerSelfId. A changed id also changes the folder of its log.',
    next: null,
  },
  'dledger-follower-differs': {
    lines: `[HandleDoCompare] | [HandleDoAppend] | [HandleDoWrite] | [HandleDoBatchAppend]
      [HandleDoTruncate] @exception | ^Error in EntryHandler | [HandleDoCommit] | [PushFallBehind] | [PushFastForward]
      Get error response code | [Push-*Error in | name=INCONSISTENT_ | name=INDEX_OUT_OF_RANGE
      name=INDEX_LESS_THAN_LOCAL_BEGIN | [HandlePush] failed`,
    verdict: 'depends',
    meaning:
      'A follower did not take what the leader sent: it is unreachable, behind, or its log differs. The leader tries again.',
    advice: `Harmless around a restart or an election. If it goes on, verify that node and compare it with the leader. ${ONE_AT_A_TIME}`,
    next: COMPARE,
    cases: [
      {
        has: 'EntryDispatcher*name=INDEX_OUT_OF_RANGE | EntryDispatcher*name=INDEX_LESS_THAN_LOCAL_BEGIN',
        verdict: 'needs-action',
        meaning:
          'The leader does not have the entry that a follower needs next, most likely since it has expired. That follower gets nothing.',
        advice: `The group has one copy less. See what the follower lacks. ${ONE_AT_A_TIME}`,
      },
      {
        has: 'name=NETWORK_ERROR',
        meaning: 'The leader could not reach a follower, and sends its entries again.',
        advice: 'Harmless while that node restarts. If it goes on, check it, and the ports in dLegerPeers.',
        next: null,
      },
    ],
  },
  'dledger-append-refused': {
    lines: `HandleAppend return false | [HandleAppend] failed | name=NOT_LEADER | name=LEADER_
      name=WAIT_QUORUM_ACK_TIMEOUT | name=TERM_CHANGED | [HandleGet] failed | [HandleMetadata] failed`,
    verdict: 'depends',
    meaning:
      'DLedger did not complete a request. The node is not the leader, or its followers have too much to confirm.',
    advice: 'Harmless during an election. If it goes on, check that a majority is up and keeps pace.',
    next: null,
  },
  'dledger-replication-slow': {
    lines: `Quota exhaust, will sleep | Retry to push entry | compareOrTruncateRequests blockingQueue is full
      [MONITOR]The index * has already existed | get old wait at index | ^Error in ack to index
      ^Error in QuorumAckChecker`,
    verdict: 'depends',
    meaning: 'Replication to a follower is held back, or an entry was sent again for want of an answer.',
    advice:
      "Harmless while a node catches up. If it goes on, check that follower's disk and network, and for a burst of writes.",
    next: ['traffic'],
  },
  'dledger-peer-unreachable': {
    lines: `HeartBeat request | Vote request time out | Vote request failed | ^Send * request failed
      heartbeat response failed | vote response failed | when parsing vote response | ^Error in heartbeat
      but fire response failed | [HandleHeartBeat] failed | [HandleVote] failed | ^preferredLeaderId = * is not online`,
    verdict: 'depends',
    meaning: 'A DLedger node could not exchange a request with another. The group works while a majority can.',
    advice: 'Harmless while that node restarts. If it goes on, check it, and the ports in dLegerPeers.',
    next: null,
  },
  'dledger-leader-changes': {
    lines: `skip to be the leader in term | is not the biggest= | [HandleLeaderTransfer] | [handleTakeLeadership]
      transferee fall behind | leadershipTransfer failed | [handleLeadershipTransfer] failed
      takeLeadershipTask.check failed | [checkPreferredLeader] error`,
    verdict: 'depends',
    meaning:
      'An election or a hand-over of the lead did not go through, since the term moved on or the other node is behind.',
    advice: 'Harmless if the group then has a leader. If it goes on, look for long collections or a network fault.',
    next: null,
  },
  'dledger-snapshot-failed': {
    lines: `^Unable to *snapshot | ^Unable to load state machine meta | ^Unable to sync writer
      No snapshot for recovering | ^Load snapshot from * failed. Start recovering | The snapshot loading is expired`,
    verdict: 'depends',
    meaning:
      'DLedger could not save or load a snapshot of its state machine. A controller has one, and a broker does not.',
    advice: `${SEE_EXCEPTION} Keep the controller's store, which mqstore does not check.`,
    next: null,
  },
};
