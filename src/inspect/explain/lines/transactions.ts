import { say } from '../../../formats/voice.js';
import { pattern, type Case, type Rules } from '../rule.js';
import { SEE_EXCEPTION, TRACE_BY_ID } from './common.js';

const BLOCKED: Case = {
  verdict: 'needs-action',
  meaning: say(
    'A half record does not decode, and the check of transactions ends there in each round. Earlier transactions are asked about again, and later ones never.',
    '某条半消息无法解码，每一轮事务回查都停在那里。之前的事务会被反复回查，之后的永远不会。',
  ),
  advice: say(
    'Give verify --conf and --broker-version. It reports the record as transaction-check-blocked.',
    '运行 verify 时加上 --conf 和 --broker-version。它会把该记录报告为 transaction-check-blocked。',
  ),
};

const CURSOR_MOVED = {
  verdict: 'depends',
  advice: say(
    'Harmless on a new broker, or after a long quiet time. Otherwise transactions may be missed or asked about again.',
    '对于新的 Broker，或长时间没有事务之后，没有影响。否则事务可能被漏掉或重复回查。',
  ),
} as const;

export const TRANSACTION_RULES: Rules = {
  'transaction-check-failed': {
    lines: `^Check error @Transaction | ^Check error @<> | ZipException @TransactionalMessageBridge
      NullPointerException @TransactionalMessageBridge.getMessage
      RejectedExecutionException @TransactionalMessageCheckListener`,
    verdict: 'depends',
    meaning: say(
      'A round of checking open transactions ended in an exception{: <:exception>}. It saved no progress.',
      '一轮事务回查因异常而结束{：<:exception>}。进度没有保存。',
    ),
    advice: say(
      `${SEE_EXCEPTION} Harmless at a stop. If it comes in every round, later transactions are never checked.`,
      `${SEE_EXCEPTION}停机时没有影响。如果每一轮都出现，之后的事务永远不会被回查。`,
    ),
    cases: [
      { has: 'NullPointerException*TransactionalMessageBridge.getMessage', ...BLOCKED },
      {
        has: 'ZipException',
        ...BLOCKED,
        meaning: say(
          'A half record is flagged as compressed and is not, so it does not decode. The check of transactions cannot pass it.',
          '某条半消息标记为已压缩，实际却没有，所以无法解码。事务回查无法越过它。',
        ),
      },
      {
        has: 'RejectedExecutionException*[Running',
        meaning: say(
          'More transactions were due for a check than its threads could take, so the round ended early and repeats.',
          '待回查的事务超过了线程的处理能力，这一轮提前结束，之后会重来。',
        ),
        advice: say(
          'See why so many are open: producers may be slow to answer, or never decide.',
          '请查明为何有这么多未结束的事务：生产者可能应答过慢，或始终不做决定。',
        ),
        next: ['info'],
      },
    ],
  },
  'transaction-abandoned': {
    lines: 'has been checked too many times | Put checked-too-many-time',
    verdict: 'needs-action',
    meaning: say(
      'No producer committed or rolled back a transaction, so the broker gave up. Its message is not delivered.',
      '没有生产者提交或回滚某个事务，Broker 放弃了它。该消息不会投递。',
    ),
    advice: say(
      "Find out whether the producer's own transaction went through. If it did, send the message again.",
      '请查明生产者的本地事务是否成功。如果成功，请重新发送该消息。',
    ),
    ...TRACE_BY_ID,
  },
  'transaction-producer-absent': {
    lines: `Check transaction failed, channel | Check transaction failed because invoke producer
      Send check message error! | ^Channel list is empty. groupId
      TransactionalMessageRocksDBService checkProducerTransactionState failed`,
    verdict: 'depends',
    meaning: say(
      'A transaction is open, and the broker could not reach a producer{ of <:group>} to ask how it ended.',
      '某个事务尚未结束，而 Broker 联系不上{ <:group> 的}生产者，无法回查。',
    ),
    advice: say(
      'Harmless while a producer restarts. After 15 checks the transaction is abandoned.',
      '生产者重启期间没有影响。回查 15 次后，该事务会被放弃。',
    ),
    next: ['info'],
    pattern: pattern`group(?:Id)?(?:=|: )<:group>`,
    by: ['group'],
  },
  'transaction-undecided': {
    lines: "it's pending status | bornTime > checkImmunityTime",
    verdict: 'depends',
    meaning: say(
      'A transaction stays open: its producer answered UNKNOW, or answered too late. The broker asks again.',
      '某个事务仍未结束：生产者回答了 UNKNOW，或回答太晚。Broker 会再次回查。',
    ),
    advice: say(
      'Harmless if a later check decides it. After 15 checks the transaction is abandoned.',
      '如果之后的回查有了结果，没有影响。回查 15 次后，该事务会被放弃。',
    ),
    next: ['info'],
  },
  'transaction-write-failed': {
    lines: `op message write failed | ^batchSendOp error | PutBackToHalfQueueReturnResult | Force add remove op data
      ^Put message failed, topic: | Escaping message failed | Escaping transactional message failed
      ^deletePrepareMessage *error | ^deletePrepareMessage halfTopic`,
    verdict: 'depends',
    meaning: say(
      'The broker could not store a half record or the note that a transaction has ended, or did so late.',
      'Broker 无法写入半消息或表示事务结束的 Op 消息，或写入太晚。',
    ),
    advice: say(
      'If it repeats, see why the store refuses writes. A transaction may be checked again, and delivered twice.',
      '如果反复出现，请查明存储为何拒绝写入。事务可能被再次回查，并投递两次。',
    ),
  },
  'transaction-end-refused': {
    lines: `Find prepared transaction message failed | The transaction state table offset wrong
      The commit log offset wrong | The producer group wrong`,
    verdict: 'depends',
    meaning: say(
      'A commit or a rollback did not fit the half record that it names, so the broker refused it.',
      '提交或回滚请求与它指定的半消息不符，被 Broker 拒绝。',
    ),
    advice: say(
      'An open transaction is checked back later. If this follows a crash, the half record may be lost.',
      '未结束的事务稍后会被回查。如果发生在崩溃之后，半消息可能已丢失。',
    ),
  },
  'transaction-note-damaged': {
    lines: 'op message body is null | Found a illegal tag in opMessageExt | ^GetLong error | ^GetInt error',
    verdict: 'depends',
    meaning: say(
      'The broker could not read the note that a transaction has ended, or a number in a half record.',
      'Broker 读不出表示事务结束的 Op 消息，或半消息中的某个数字。',
    ),
    advice: say('That transaction may be checked again, and delivered twice.', '该事务可能被再次回查，并投递两次。'),
  },
  'transaction-cursor-moved': {
    lines: `^The miss op offset=* is illegal | ^Offset illegal. GetMessageStatus=
      ^No matched message. GetMessageStatus= | illegal offset read: | ^The queue of topic is empty`,
    ...CURSOR_MOVED,
    meaning: say(
      'A cursor of the transaction checker points at nothing that can be read in its queue.',
      '事务回查的某个位点在其队列中指向读不到的位置。',
    ),
    pattern: pattern`miss op offset=<#cursor> .{1,500}?maxOffset=<#end>`,
    cases: [
      {
        when: (line) => line.int('cursor') === line.int('end'),
        verdict: 'harmless',
        meaning: say(
          'The transaction checker had read all there was: its cursor is at the end of the queue.',
          '事务回查已读完全部内容：位点在队列末尾。',
        ),
      },
      {
        has: 'OFFSET_OVERFLOW_BADLY',
        verdict: 'needs-action',
        meaning: say(
          'A cursor of the transaction checker lies beyond its queue. The queue has shrunk, or the cursor is from another broker.',
          '事务回查的某个位点超出了队列。队列变短了，或位点来自另一个 Broker。',
        ),
        advice: say(
          'Open transactions may be missed, or ended ones asked about again.',
          '未结束的事务可能被漏掉，已结束的可能被再次回查。',
        ),
      },
    ],
  },
  'read-while-stopping': {
    lines: `get message from store return null | failed, pullResult is null | store getMessage return null
      ^getMessageResult is null | store is not readable, so getMessage`,
    verdict: 'depends',
    meaning: say(
      'A read got no answer from the store, which happens while it stops.',
      '一次读取没有得到存储的应答，停机期间会这样。',
    ),
    advice: say('Harmless at a stop. Otherwise check the store.', '停机时没有影响。否则请检查存储。'),
  },
  'no-new-transactions': {
    lines: `No new message. GetMessageStatus= | is NO_NEW_MSG, pullResult=
      Offset illegal. GetMessageStatus=OFFSET_OVERFLOW_ONE | ^The miss op offset=* is empty`,
    verdict: 'harmless',
    meaning: say('The transaction checker had read all there was.', '事务回查已读完全部内容。'),
  },
  'transaction-rolled-back': {
    lines: 'end transaction in sending message, rollback the message | the producer rollback the message',
    verdict: 'harmless',
    meaning: say('A producer rolled its own transaction back.', '生产者回滚了自己的事务。'),
  },
  'transaction-committed': {
    lines: 'the producer commit the message',
    verdict: 'harmless',
    meaning: say(
      'The broker asked about an open transaction, and its producer committed it.',
      'Broker 回查了一个未结束的事务，生产者提交了它。',
    ),
  },
};
