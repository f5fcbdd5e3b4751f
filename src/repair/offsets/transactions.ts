// Where the broker's check of open transactions had got to. Without its offsets it starts from the oldest half
// message, and asks producers again about transactions that ended long ago.

import { HALF_TOPIC, OP_TOPIC, slotsEndedBy, TRANSACTION_GROUP } from '../../analysis/transactions.js';
import type { ConsumerOffset } from '../../formats/config/index.js';
import type { StoreLayout } from '../../store/layout.js';
import { QueueMessages } from '../../store/queue-messages.js';

/** Each check writes an open half message anew, by default once a minute. One that is this old has been dealt with. */
const OPEN_WITHIN_MS = 3_600_000;

/** The offsets of the first open half message, and of the first op record that ends it or a later one. */
export function deriveTransactionOffsets(layout: StoreLayout): ConsumerOffset[] {
  const [halves, ops] = [HALF_TOPIC, OP_TOPIC].map((topic) => new QueueMessages(layout, topic, 0)) as [
    QueueMessages,
    QueueMessages,
  ];
  if (halves.max === 0) return [];
  const since = (halves.at(halves.max - 1)?.storeTimestamp ?? 0) - OPEN_WITHIN_MS;

  /** By the slot of a half message, that of the op record which ended it. */
  const endedBy = new Map<number, number>();
  for (let slot = ops.firstSince(since); slot < ops.max; slot++) {
    const op = ops.at(slot);
    for (const half of op ? slotsEndedBy(op) : []) endedBy.set(half, slot);
  }

  let firstOpen = halves.max;
  const later = new Set<string>();
  for (let slot = halves.max - 1, first = halves.firstSince(since); slot >= first; slot--) {
    const key = halves.at(slot)?.properties.get('UNIQ_KEY');
    if (!endedBy.has(slot)) {
      // The check goes in order, and it has written this one anew.
      if (key !== undefined && later.has(key)) break;
      firstOpen = slot;
    }
    if (key !== undefined) later.add(key);
  }

  let firstOp = ops.max;
  for (const [half, op] of endedBy) if (half >= firstOpen) firstOp = Math.min(firstOp, op);
  return [
    { topic: HALF_TOPIC, group: TRANSACTION_GROUP, queueId: 0, offset: BigInt(firstOpen) },
    { topic: OP_TOPIC, group: TRANSACTION_GROUP, queueId: 0, offset: BigInt(firstOp) },
  ];
}
