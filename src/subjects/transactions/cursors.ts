// Whether the broker's check of transactions will do its work: both of its cursors, and the record that it waits at.

import type { CommitLogRecord } from '../../formats/commit-log/record.js';
import type { ConsumerOffset } from '../../formats/config/index.js';
import { behavioursOf } from '../../releases/eras.js';
import { queueKey } from '../../store/layout.js';
import { PlannedQueue } from '../../survey/queues/planned-queue.js';
import { hasFault, MISLEADING } from '../../survey/queues/queue-state.js';
import type { Survey } from '../../survey/survey.js';
import { checksOf, HALF_TOPIC, isTransactionCursor, OP_TOPIC } from '../../survey/transaction-records.js';
import { number } from '../../text/wording.js';
import { canJudgeOffsets } from '../offsets/stray-offsets.js';
import { DEFAULT_RESERVED_HOURS } from '../start/retention.js';
import { Backlog } from './backlog.js';
import { findUninflatable, type Uninflatable } from './compressed.js';
import {} from './queues.js';

export interface Cursor {
  topic: string;
  /** Undefined if the table has none. The broker then begins at the queue's start. */
  offset: bigint | undefined;
  /** The queue's end. */
  max: number;
  isOutside: boolean;
}

/** An open half record that the check cannot get past. Without a `cause`, it has only been waiting for long. */
export interface Blocker {
  queueOffset: number;
  record: CommitLogRecord;
  cause: string | undefined;
}

interface TransactionCheck {
  half: Cursor;
  op: Cursor;
  /** Undefined while a cursor is outside its queue, or the queues cannot be relied on. */
  backlog?: Backlog;
  /** Half records that would be asked about again: written anew already, or ended by ops that the op cursor has passed. */
  rewritten: number;
  opsPassed: number;
  blocker?: Blocker;
  /** The queue offset of an op record with no body, at which a release that may run here ends every round. */
  emptyOp?: number;
  /** Likewise a half record that it cannot inflate. */
  uninflatable?: Uninflatable;
}

/** Ten rounds of the check, at its longest default interval. */
const LONG_OVERDUE_MS = 600_000;
const QUICK_BACKLOG = 20_000;
const OPS_AHEAD = 10_000;
const MAX_PROPERTIES_LENGTH = 32_767;
/** `TRANSACTION_CHECK_TIMES`, a digit and a separator, which the first check-back adds. */
const CHECK_TIMES_LENGTH = 26;

const auditOf = ({ audits }: Survey, topic: string) => audits.get(queueKey(topic, 0));

/** The queues as they are, or as a repair's survey will make them. */
export function transactionQueues(survey: Survey): (topic: string) => PlannedQueue {
  return (topic) => {
    const planned = survey.generations.get(queueKey(topic, 0))?.rightUnits;
    return new PlannedQueue(survey.layout, topic, auditOf(survey, topic) ?? { min: 0, max: 0 }, planned);
  };
}

/** Damage to either queue has a finding of its own, and hides which transactions have ended. */
export function hasSoundTransactionQueues(survey: Survey): boolean {
  return ![HALF_TOPIC, OP_TOPIC].some((topic) => hasFault(auditOf(survey, topic), ...MISLEADING, 'units-behind'));
}

/** A quick check reads the half records that are waiting only if they are few. */
export function isBacklogLeftOut(survey: Survey, offsets: readonly ConsumerOffset[]): boolean {
  const { offset, max } = cursorOf(survey, offsets, HALF_TOPIC);
  const from = Math.max(Number(offset ?? 0), auditOf(survey, HALF_TOPIC)?.min ?? 0);
  return survey.readFrom !== undefined && max - from > QUICK_BACKLOG;
}

/** By the cursors that the store has saved. Undefined if those cannot be judged. */
export function judgeSavedCheck(survey: Survey): TransactionCheck | undefined {
  const offsets = survey.config.consumerOffsets?.loaded?.offsets;
  return offsets && canJudgeOffsets(survey) ? judgeTransactionCheck(survey, offsets) : undefined;
}

export function judgeTransactionCheck(survey: Survey, offsets: readonly ConsumerOffset[]): TransactionCheck {
  const [half, op] = [cursorOf(survey, offsets, HALF_TOPIC), cursorOf(survey, offsets, OP_TOPIC)];
  const cursors = { half, op, rewritten: 0, opsPassed: 0 };
  if (half.isOutside || op.isOutside || half.max === 0) return cursors;
  if (!hasSoundTransactionQueues(survey) || isBacklogLeftOut(survey, offsets)) return cursors;

  const backlog = new Backlog(transactionQueues(survey), Number(half.offset ?? 0));
  const opCursor = Number(op.offset ?? 0);
  const obstacles = {
    blocker: findBlocker(survey, backlog, backlog.firstOpen),
    emptyOp: findEmptyOp(survey, backlog.ops, opCursor),
    uninflatable: findUninflatable(survey, backlog, opCursor),
  };
  // A running broker is ahead of the cursors that it last saved.
  if (survey.broker) return { ...cursors, backlog, ...obstacles };
  const repeats = { rewritten: backlog.countRewritten(), opsPassed: backlog.countEndedBefore(opCursor) };
  return { half, op, backlog, ...repeats, ...obstacles };
}

const cursorsByTable = new WeakMap<readonly ConsumerOffset[], ConsumerOffset[]>();

function cursorOf(survey: Survey, offsets: readonly ConsumerOffset[], topic: string): Cursor {
  if (!cursorsByTable.has(offsets)) cursorsByTable.set(offsets, offsets.filter(isTransactionCursor));
  const saved = cursorsByTable.get(offsets)!.findLast((entry) => entry.topic === topic)?.offset;
  const offset = saved === -1n ? undefined : saved;
  const audit = auditOf(survey, topic);
  const max = Math.max(audit?.max ?? 0, audit?.nextQueueOffset ?? 0);
  return { topic, offset, max, isOutside: offset !== undefined && (offset < 0 || offset > max) };
}

/** The check asks about a half record only once it has written it anew, and it tries that for as long as it fails. */
export function findBlocker(survey: Survey, { halves }: Backlog, queueOffset: number): Blocker | undefined {
  const { layout, log, broker, brokerVersion } = survey;
  const { maxMessageSize: limit = Infinity, fileReservedTime = DEFAULT_RESERVED_HOURS } = layout.settings;
  for (const [, cursor] of halves.read(queueOffset)) {
    if (!cursor) break;
    const record = cursor.decode();
    const now = log.lastTimestamp ?? 0;
    // One that is this old is given up without a check-back.
    if (now - record.bornTimestamp > fileReservedTime * 3_600_000) break;
    const isOverdue = now - record.storeTimestamp > LONG_OVERDUE_MS;
    const added = checksOf(record) === 0 ? CHECK_TIMES_LENGTH : 0;
    const { start, totalSize, bodyLength, topicStart, topicLength } = cursor.record;
    const propertiesLength = start + totalSize - (topicStart + topicLength + 2);
    const sizes = behavioursOf('sizeLimitOn', brokerVersion).map((on) =>
      on === 'body' ? bodyLength : totalSize + added,
    );
    const size = isOverdue ? Math.max(...sizes) : Math.min(...sizes);
    const cause =
      propertiesLength + added > MAX_PROPERTIES_LENGTH
        ? `its properties would grow to ${number(propertiesLength + added)} bytes, and ${number(MAX_PROPERTIES_LENGTH)} is the limit`
        : size > limit
          ? `it takes ${number(size)} bytes, and maxMessageSize is ${number(limit)}`
          : undefined;
    // While a broker runs, the producer may still end it.
    return isOverdue || (cause && !broker) ? { queueOffset, record, cause } : undefined;
  }
  return undefined;
}

function findEmptyOp({ brokerVersion }: Survey, ops: PlannedQueue, from: number): number | undefined {
  if (!behavioursOf('opWithoutBody', brokerVersion).includes('ends-the-round')) return undefined;
  for (const [queueOffset, cursor] of ops.read(from)) {
    if (cursor?.record.bodyLength === 0) return queueOffset;
    if (queueOffset >= Math.max(from, ops.min) + OPS_AHEAD) break;
  }
  return undefined;
}
