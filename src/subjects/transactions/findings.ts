import { defineFindings } from '../../findings/finding.js';
import { RAISE_SIZE_LIMIT } from '../../findings/manual-steps.js';
import { say } from '../../formats/voice.js';

export const { FINDINGS, finding } = defineFindings({
  'transaction-offset-beyond-queue': {
    severity: 'error',
    meaning: say(
      "A cursor of the broker's check of transactions is negative, or above the end of the half or op queue.",
      '事务回查的某个位点是负数，或超出了半消息队列、Op 队列的末尾。',
    ),
    consequence: say(
      'Open transactions are never checked back, or finished ones are, and may be committed twice.',
      '未结束的事务永远不会被回查；或已结束的事务被再次回查，可能提交两次。',
    ),
    remedy: say(
      'Put both cursors at the first open transaction before the next start.',
      '在下次启动之前，把两个位点都放到第一个未结束的事务处。',
    ),
  },
  'transactions-repeated': {
    severity: 'warning',
    meaning: say(
      'The half cursor is lost or behind, or the op cursor has passed op records that the half cursor needs.',
      '半消息队列的位点丢失或落后，或 Op 队列的位点越过了前者需要的 Op 消息。',
    ),
    consequence: say(
      'The broker asks producers about them again, and each answer "commit" delivers a duplicate.',
      'Broker 会再次向生产者回查它们，每个“提交”的回答都会造成一条重复消息。',
    ),
    remedy: say(
      'Put both cursors at the first open transaction before the next start.',
      '在下次启动之前，把两个位点都放到第一个未结束的事务处。',
    ),
  },
  'transaction-check-blocked': {
    severity: 'error',
    meaning: say(
      'The check of transactions cannot get past a half record that it cannot inflate or write anew, or an empty op record.',
      '事务回查无法越过一条无法解压或重写的半消息，或一条空的 Op 消息。',
    ),
    consequence: say(
      'No later transaction is checked back. After fileReservedTime the broker gives them up unasked.',
      '之后的事务都不会被回查。超过 fileReservedTime 后，Broker 会不经回查就放弃它们。',
    ),
    remedy: say(
      `${RAISE_SIZE_LIMIT} Otherwise step over it; it is exported first.`,
      `${RAISE_SIZE_LIMIT}否则跳过它；它会先被导出。`,
    ),
  },
});
