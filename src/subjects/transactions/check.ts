import { byRepair, choice, type DraftFinding } from '../../findings/finding.js';
import { RAISE_SIZE_LIMIT } from '../../findings/manual-steps.js';
import { say } from '../../formats/voice.js';
import { behavioursOf, describeBehaviour } from '../../releases/eras.js';
import { isSound, judgeTables } from '../../survey/config/tables.js';
import type { Survey } from '../../survey/survey.js';
import { HALF_TOPIC, OP_TOPIC, TRANSACTION_GROUP } from '../../survey/transaction-records.js';
import { count, duration, excerpt } from '../../text/wording.js';
import { placeInLog, type CheckContext } from '../subject.js';
import { limitOn } from '../why-not.js';
import type { Backlog } from './backlog.js';
import { firstThatPasses, type Uninflatable } from './compressed.js';
import { judgeSavedCheck, type Blocker, type Cursor } from './cursors.js';
import { finding } from './findings.js';

const nameOf = ({ topic }: Cursor) => (topic === HALF_TOPIC ? 'half' : 'op');

export function* checkTransactions(context: CheckContext): Generator<DraftFinding> {
  const check = judgeSavedCheck(context);
  if (!check) return;
  const { half, op, backlog, rewritten, opsPassed, blocker, emptyOp, uninflatable } = check;
  const about = ({ topic, offset }: Cursor) => ({
    ...{ file: context.config.consumerOffsets?.file, topic, queueId: 0, queueOffset: offset, group: TRANSACTION_GROUP },
    ...MOVE_CURSORS,
  });
  for (const cursor of [half, op].filter(({ isOutside }) => isOutside)) {
    const message = `The check of transactions is at offset ${cursor.offset!} of the ${nameOf(cursor)} queue, which ends at ${cursor.max}.`;
    yield finding('transaction-offset-beyond-queue', message, about(cursor));
  }
  if (!backlog) return;

  if (rewritten > 0 && !hasLostOffsets(context)) {
    const where = half.offset === undefined ? 'has no offset in' : `is at offset ${half.offset} of`;
    const message = `The check of transactions ${where} the half queue, expected ${backlog.firstOpen}. It would repeat ${count(rewritten, 'check-back')}.`;
    yield finding('transactions-repeated', message, { ...about(half), messages: rewritten });
  }
  if (opsPassed > 0) {
    const message = `The check of transactions is at offset ${op.offset!} of the op queue, expected ${backlog.firstOpFor(backlog.from)} at most. It would take ${count(opsPassed, 'finished transaction')} for open.`;
    yield finding('transactions-repeated', message, { ...about(op), messages: opsPassed });
  }
  if (blocker) yield blockedByHalf(context, backlog, blocker);
  if (uninflatable) yield blockedByFlag(context, backlog, uninflatable);
  if (emptyOp !== undefined) yield blockedByOp(context, backlog, emptyOp);
}

const MOVE_CURSORS = byRepair('set-transaction-cursors');

/** That has a finding of its own. */
function hasLostOffsets(context: CheckContext): boolean {
  const table = judgeTables(context)?.offsets;
  return table !== undefined && !isSound(table);
}

function blockedByHalf(context: Survey, { open }: Backlog, { queueOffset, record, cause }: Blocker): DraftFinding {
  const property = (name: string) => excerpt(record.properties.get(name) ?? 'none');
  const which = `It is for topic ${property('REAL_TOPIC')}, with id ${property('UNIQ_KEY')} and keys ${property('KEYS')}, and has ${count(open.length - 1, 'open transaction')} behind it.`;
  const place = {
    ...placeInLog(context, Number(record.physicalOffset)),
    ...{ topic: HALF_TOPIC, queueId: 0, queueOffset: BigInt(queueOffset), messages: open.length },
  };
  if (cause) {
    const message = `The check of transactions cannot write the half record at queue offset ${queueOffset} anew: ${cause}. ${which}`;
    const advice = { anyway: RAISE_SIZE_LIMIT, needs: MOVE_CURSORS.needs, run: choice('repair', []) };
    return finding('transaction-check-blocked', message, { ...place, ...advice });
  }
  const age = duration(context.log.lastTimestamp! - record.storeTimestamp);
  const message = `The half record at queue offset ${queueOffset}, of ${count(record.totalSize, 'byte')}, has had no check-back for ${age}. ${which}`;
  return finding('transaction-check-blocked', message, {
    ...place,
    severity: 'info',
    consequence: say(
      'A broker that was down, or is set to check late, will get to it. Otherwise the check is blocked.',
      '如果 Broker 之前停机了，或配置了较晚回查，它之后会处理。否则说明回查被阻塞了。',
    ),
    remedy: say(
      'Give --conf, to have its size compared with maxMessageSize, and look for errors in transaction.log.',
      '请加上 --conf，以便把它的大小与 maxMessageSize 比较，并在 transaction.log 中查找错误。',
    ),
  });
}

const FLAG_FAULTS = {
  plain: 'is flagged as compressed, but its body is not',
  zlib: 'is open and compressed. Its check-back will write it anew inflated, but still flagged',
  'later-codec': 'is compressed, but not with zlib',
};

function blockedByFlag(context: Survey, { open }: Backlog, { queueOffset, record, body }: Uninflatable): DraftFinding {
  const canClear = body === 'plain' && !limitOn('patch-log', context.layout);
  return finding('transaction-check-blocked', `The half record at queue offset ${queueOffset} ${FLAG_FAULTS[body]}.`, {
    ...placeInLog(context, Number(record.physicalOffset)),
    ...{ topic: HALF_TOPIC, queueId: 0, queueOffset: BigInt(queueOffset), messages: open.length },
    consequence: describeBehaviour('inflatesHalves', context.brokerVersion, (inflates) =>
      inflates
        ? say('checks no transaction back from there on', '不会再回查此后的任何事务')
        : say('gets past it', '能越过它'),
    ),
    ...(canClear
      ? {
          remedy: say(
            'Clear the flag, on each replica. Nothing is lost.',
            '在每个副本上清除该标志。不会丢失任何内容。',
          ),
          ...byRepair('patch-log'),
        }
      : {
          remedy: say(
            `Run ${firstThatPasses()} or later, which gets past it.`,
            `请运行 ${firstThatPasses()} 或更高版本，它能越过这条记录。`,
          ),
        }),
  });
}

function blockedByOp(context: CheckContext, backlog: Backlog, queueOffset: number): DraftFinding {
  const { brokerVersion } = context;
  const isCertain = !behavioursOf('opWithoutBody', brokerVersion).includes('is-passed-over');
  const canPass = backlog.firstOpFor(backlog.firstOpen) > queueOffset;
  return finding('transaction-check-blocked', `The op record at queue offset ${queueOffset} has no body.`, {
    ...placeInLog(context, backlog.ops.physicalOffsetOf(queueOffset)!),
    ...{ topic: OP_TOPIC, queueId: 0, queueOffset: BigInt(queueOffset), messages: backlog.open.length },
    severity: isCertain ? 'error' : 'warning',
    consequence: describeBehaviour('opWithoutBody', brokerVersion, (behaviour) =>
      behaviour === 'ends-the-round'
        ? say('checks no transaction back from there on', '不会再回查此后的任何事务')
        : say('passes over it', '会跳过它'),
    ),
    ...(canPass
      ? {
          remedy: say('Move the op cursor past it. Nothing is lost.', '把 Op 队列的位点移到它之后。不会丢失任何内容。'),
          ...MOVE_CURSORS,
        }
      : {
          remedy: say(
            'Op records before it are still needed, so no cursor can pass it. 5.1.0 and later pass over it.',
            '它之前的 Op 消息仍然需要，所以位点不能越过它。5.1.0 及以后的版本会跳过它。',
          ),
        }),
  });
}
