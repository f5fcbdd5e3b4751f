import { say } from '../../../formats/voice.js';
import type { Rules } from '../rule.js';
import { SEE_EXCEPTION } from './common.js';

/** POP consumers. A checkpoint notes what was handed out, and the revive service retries what is not acknowledged. */
export const POP_RULES: Rules = {
  'pop-retry-dropped': {
    lines: 'drop record, message may be lost | rePut CK reach max times, drop it',
    verdict: 'needs-action',
    meaning: say(
      'The broker gave up retrying a POP message that was never acknowledged, so its group does not get it again.',
      'Broker 放弃重试一条始终未 ACK 的 POP 消息，其消费组不会再收到它。',
    ),
    advice: say(
      'The line names its topic, queue and offset. mqstore dump shows it, until retention removes it.',
      '该行写明了它的 Topic、队列和位点。被过期清理删除之前，可用 mqstore dump 查看。',
    ),
    next: ['info'],
  },
  'pop-retry-skipped': {
    lines: `~can not get biz msg | skip ck from last epoch | can not get normal topic | can not get cid
      ^Can not get msg , topic | skip pop record because`,
    verdict: 'depends',
    meaning: say(
      'A POP message that was not acknowledged cannot be read for its retry. It has expired, or its topic or group is gone.',
      '一条未 ACK 的 POP 消息在重试时读不到。它已过期，或其 Topic、消费组已不存在。',
    ),
    advice: say('Harmless after a deletion. Otherwise check the store.', '删除之后出现没有影响。否则请检查存储。'),
  },
  'pop-retry-failed': {
    lines: `^reviveQueueId=*revive error | PopConsumerService revive *error | PopConsumerService revive backoff
      PopConsumerCacheService revive error | stay too long, remove from reviveRequestMap
      transfer from kvStore to fsStore failure`,
    verdict: 'depends',
    meaning: say(
      'The broker could not retry a POP message that was not acknowledged, and tries again.',
      'Broker 未能重试一条未 ACK 的 POP 消息，会再次尝试。',
    ),
    advice: say(
      `${SEE_EXCEPTION} If it goes on, those messages wait: see why the store refuses reads or writes, and that timerWheelEnable is on.`,
      `${SEE_EXCEPTION}如果持续出现，这些消息会一直等待：请查明存储为何拒绝读写，并确认 timerWheelEnable 已开启。`,
    ),
  },
  'pop-retries-off': {
    lines: 'skip revive topic because timerWheelEnable | pop message is forbidden because',
    verdict: 'depends',
    meaning: say(
      'With timers off, the broker refuses POP requests, and retries no message that was not acknowledged.',
      '定时消息关闭时，Broker 拒绝 POP 请求，也不会重试未 ACK 的消息。',
    ),
    advice: say(
      'Harmless if no group uses POP. The gRPC clients of 5.x do.',
      '如果没有消费组使用 POP，没有影响。5.x 的 gRPC 客户端使用 POP。',
    ),
    next: null,
  },
  'pop-revive-cursor': {
    lines: `offset illegal. GetMessageStatus= @REVIVE | offset illegal. GetMessageStatus=OFFSET_OVERFLOW_ONE @REVIVE
      ^reviveQueueId=*OFFSET_ILLEGAL | no matched message. GetMessageStatus= @REVIVE
      no new message. GetMessageStatus= @REVIVE`,
    verdict: 'depends',
    meaning: say(
      "The cursor of POP's revive service lay outside its queue, and the broker moves it inside.",
      'POP Revive 服务的位点在队列范围之外，Broker 会把它移到范围内。',
    ),
    advice: say(
      'Harmless on a slave. On a master, messages that were not acknowledged may miss their retry.',
      '在 Slave 上没有影响。在 Master 上，未 ACK 的消息可能错过重试。',
    ),
    cases: [
      {
        has: 'OFFSET_OVERFLOW_ONE | NO_MESSAGE_IN_QUEUE',
        verdict: 'harmless',
        meaning: say("POP's revive service had read all there was.", 'POP Revive 服务已读完全部内容。'),
      },
    ],
  },
  'pop-note-not-stored': {
    lines: `put ack msg | put new ck error | append checkpoint or ack origin failed | [PopBuffer]put * fail
      cancelCheckPoint fail | [PopBuffer]add ack error | Failed to ack message`,
    verdict: 'depends',
    meaning: say(
      'The broker could not store an acknowledgement or a checkpoint of POP. A message may come twice, or miss its retry.',
      'Broker 无法写入 POP 的 ACK 或 CheckPoint。消息可能重复，或错过重试。',
    ),
    advice: say(
      'If it repeats, see why the store refuses writes. POP also needs timerWheelEnable.',
      '如果反复出现，请查明存储为何拒绝写入。POP 还需要开启 timerWheelEnable。',
    ),
  },
  'pop-ack-unmatched': {
    lines: `invalid ack index | invalid batch ack index | Invalid index of ack | cannot find ck, skip this ack
      ^offset is illegal, key: | lite offset illegal | ack lite, nextOffset illegal
      Illegal topic or queue found when batch ack | bad request, batch ack lite | ^OrderInfo is
      OrderInfo not found commit offset | orderInfo of queueId is null | popTime is not equal to orderInfo
      suspendQueue, popTime not match`,
    verdict: 'depends',
    meaning: say(
      'An acknowledgement or a change of invisible time fits nothing that the broker has handed out, and was ignored.',
      '某个 ACK 或修改不可见时间的请求，与 Broker 发出的消息都对不上，已被忽略。',
    ),
    advice: say(
      'Harmless if rare: the message may come twice. If it repeats, consumers take longer than their invisible time.',
      '偶尔出现没有影响：该消息可能重复。如果反复出现，说明消费耗时超过了不可见时间。',
    ),
    next: null,
  },
  'pop-buffer-slow': {
    lines: `[PopBuffer] ck offset long time | [PopBuffer]ck finish fail | [PopBuffer]scan stop
      [PopBuffer]add ck, timeout | [PopBuffer]add ck, max size | [PopBuffer]add ack fail
      [PopBuffer]mergeKey conflict | PopBufferMergeService error`,
    verdict: 'depends',
    meaning: say(
      "POP's buffer could not merge a checkpoint with its acknowledgements in time, so they go to the log instead.",
      'POP 的缓冲区未能及时合并 CheckPoint 和 ACK，于是把它们写入了 CommitLog。',
    ),
    advice: say(
      "Harmless if rare. If it goes on, the group's saved offset lags, and messages may come twice.",
      '偶尔出现没有影响。如果持续出现，消费组保存的位点会落后，消息可能重复。',
    ),
    next: ['info'],
  },
  'pop-offset-moved': {
    lines: `initial offset, because store is no correct | initial offset because store is no correct
      ^correct offset, * from * to | Commit offset, consumer offset less than store`,
    verdict: 'depends',
    meaning: say(
      "A POP group's offset did not fit its queue or the saved one, and the broker moved it.",
      '某个 POP 消费组的位点与队列或已保存的位点不符，Broker 已修正它。',
    ),
    advice: say(
      'Harmless for a new group, or after a reset. Otherwise messages expired unread, or the queue has shrunk.',
      '对新消费组或重置位点之后没有影响。否则说明消息未消费就过期了，或队列变短了。',
    ),
  },
  'pop-paused': {
    lines: 'Too much msgs unacked',
    verdict: 'depends',
    meaning: say(
      'A group has more unacknowledged messages in a queue than popInflightMessageThreshold, and gets no more for now.',
      '某个消费组在一个队列中未 ACK 的消息超过了 popInflightMessageThreshold，暂时收不到更多消息。',
    ),
    advice: say('See why its consumers do not acknowledge.', '请查明其消费者为何不 ACK。'),
    next: ['info'],
  },
  'pop-request-stale': {
    lines: 'message is timeout too much',
    verdict: 'depends',
    meaning: say(
      "By the broker's clock, a POP request was past its time when its turn came, and was refused.",
      '按 Broker 的时钟，某个 POP 请求轮到处理时已超时，被拒绝。',
    ),
    advice: say(
      'If it repeats, the broker is overloaded, or its clock and that of the client or proxy differ.',
      '如果反复出现，说明 Broker 过载，或它与客户端、Proxy 的时钟不一致。',
    ),
    next: null,
  },
  'pop-failed': {
    lines: `Pop getMessageAsync error | PopConsumerService popAsync | ^Pop message error
      Exception in popMsgFromQueue | exception in recode retry message | ^popLiteTopic error
      PopProcessor execute callback error | ^checkPolling error | checkLitePolling error | QueueLockManager run error
      unexpect error when * @Lock | ^add timeout task failed`,
    verdict: 'depends',
    meaning: say(
      'Serving a POP request threw an exception{: <:exception>}. The consumer asks again.',
      '处理 POP 请求时抛出异常{：<:exception>}。消费者会重新请求。',
    ),
    advice: say(
      `${SEE_EXCEPTION} If it repeats for one queue, check the store.`,
      `${SEE_EXCEPTION}如果同一个队列反复出现，请检查存储。`,
    ),
  },
  'record-not-decoded': {
    lines: '^bb is null | ^decode msgExt is null',
    verdict: 'needs-action',
    meaning: say(
      'The broker read a record for its own use, such as a POP retry, and could not decode it. It passes over the record.',
      'Broker 为自身需要（例如 POP 重试）读取一条记录，但无法解码。它会跳过该记录。',
    ),
    advice: say('Check the log and the queues.', '请检查 CommitLog 和队列。'),
  },
};
