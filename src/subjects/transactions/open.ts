import { LOST_FLAG } from '../../formats/commit-log/layout.js';
import type { CommitLogRecord } from '../../formats/commit-log/record.js';
import { detached } from '../../formats/line-splitter.js';
import { queueKey } from '../../store/layout.js';
import type { RecordCursor } from '../../store/log/record-cursor.js';
import { QueueMessages } from '../../store/queues/queue-messages.js';
import type { ScanOptions } from '../../store/scan/options.js';
import type { Survey } from '../../survey/survey.js';
import {
  checksOf,
  GIVEN_UP_TOPIC,
  HALF_TOPIC,
  identityOf,
  isRewrite,
  isTransactionCursor,
} from '../../survey/transaction-records.js';
import { TransactionQueues } from './queues.js';

/** A transaction with no commit and no rollback, about which the broker will ask its producer. */
export interface OpenTransaction {
  /** Its `UNIQ_KEY`. */
  uniqueKey: string | null;
  /** Where a commit will put the message. */
  topic: string | null;
  producerGroup: string | null;
  /** By the producer's clock. */
  bornTimestamp: number;
  /** How often the broker has asked. */
  checks: number;
  /** Of its newest half record, which is the one that the broker still needs. */
  physicalOffset: bigint;
  storeTimestamp: number;
}

const MAX_LISTED = 50_000;
/** The bits for this many take 32 MiB. */
const MAX_OFFSETS = 2 ** 28;
/** The broker asks 15 times, by default at most a minute apart, and then gives up. */
const OPEN_WITHIN_MS = 3_600_000;
const CLOCK_SKEW_MS = 60_000;

/**
 * The open transactions in log order. Past `MAX_LISTED` they are only counted, as `unlisted`, and by their first half
 * records alone. Half records below the offset of the broker's check have been dealt with, or written anew.
 */
export async function findOpenTransactions(
  survey: Survey,
  options: ScanOptions,
  /** Lists all, and also those that the check has passed over or given up. */
  withSkipped = false,
): Promise<{ listed: OpenTransaction[]; unlisted: number }> {
  const most = withSkipped ? Infinity : MAX_LISTED;
  const { min = 0, max = 0 } = survey.audits.get(queueKey(HALF_TOPIC, 0)) ?? {};

  const floor = Math.max(min, max - MAX_OFFSETS);
  const from = withSkipped ? floor : Math.max(floor, checkedUpTo(survey));
  if (from >= max) return { listed: [], unlisted: 0 };

  const queues = new TransactionQueues(survey, options);
  const open = new Map<string, OpenTransaction>();
  const close = (_: number, cursor: RecordCursor) => void open.delete(identityOf(cursor.decode()));
  let [unlisted, firstRewritten] = [0, Infinity];
  const ended = await queues.findEnded(from, max);
  await queues.read(HALF_TOPIC, ended.firstAbsent(), max, (queueOffset, cursor) => {
    if (ended.has(queueOffset)) {
      if (open.size > 0 && isRewrite(cursor)) close(queueOffset, cursor);
    } else if (open.size >= most && !isRewrite(cursor)) {
      unlisted++;
    } else {
      const half = cursor.decode();
      if (half.topic !== HALF_TOPIC || half.flag === LOST_FLAG) return;
      // Without an id, two messages of one millisecond cannot be told from a message and its rewrite.
      const identity = identityOf(half) + (open.has(identityOf(half)) && !isRewrite(cursor) ? ` ${queueOffset}` : '');
      if (open.delete(identity) || open.size < most) open.set(identity, describe(half));
      if (isRewrite(cursor)) firstRewritten = Math.min(firstRewritten, half.bornTimestamp);
    }
  });

  const [oldest] = open.values();
  if (oldest && firstRewritten < Infinity) {
    // A producer that answers late ends the half record that it knows, and not the one written since.
    const since = Math.max(firstRewritten - CLOCK_SKEW_MS, oldest.storeTimestamp - OPEN_WITHIN_MS);
    const start = Math.max(floor, new QueueMessages(survey.layout, HALF_TOPIC, 0).firstSince(since));
    const earlier = start < from ? await queues.findEnded(start, max) : ended;
    const births = new Set([...open.values()].map(({ bornTimestamp }) => bornTimestamp));
    await queues.read(HALF_TOPIC, Math.max(start, earlier.from), max, (queueOffset, cursor) => {
      if (earlier.has(queueOffset) && births.has(cursor.bornTimestamp)) close(queueOffset, cursor);
    });
  }
  if (oldest && !withSkipped) await queues.readSince(GIVEN_UP_TOPIC, oldest.storeTimestamp, close);
  return { listed: [...open.values()], unlisted };
}

/** The half queue offset that the broker's check has reached. */
export function checkedUpTo({ config }: Survey): number {
  const offsets = config.consumerOffsets?.loaded?.offsets;
  return Number(offsets?.find((entry) => entry.topic === HALF_TOPIC && isTransactionCursor(entry))?.offset ?? 0);
}

function describe(half: CommitLogRecord): OpenTransaction {
  const { properties, bornTimestamp, physicalOffset, storeTimestamp } = half;
  const text = (name: string) => (properties.has(name) ? detached(properties.get(name)!.slice(0, 255)) : null);
  const names = { uniqueKey: text('UNIQ_KEY'), topic: text('REAL_TOPIC'), producerGroup: text('PGROUP') };
  return { ...names, bornTimestamp, checks: checksOf(half), physicalOffset, storeTimestamp };
}
