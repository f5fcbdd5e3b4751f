// A revive cursor may pass a checkpoint only if each of its messages has an ack, or a retry in the log.

import { decodePopRecord, isReviveCursor, PopLedger, REVIVE_GROUP, retryTopicsFor } from '../../formats/pop.js';
import { allQueues } from '../../store/layout.js';
import { recordAt } from '../../store/log/log-reader.js';
import { identityOf } from '../../survey/transaction-records.js';
import type { Scene } from './account.js';
import type { QueueName } from './sides.js';

export async function auditRevive({ before, after, account, turns, isSlave }: Scene): Promise<void> {
  if (before.offsets === after.offsets || isSlave) return;
  const at = (queue: QueueName, queueOffset: number) =>
    recordAt(after.layout, after.unitAt(queue, queueOffset)?.physicalOffset);
  const retries = new Map<string, Set<string>>();
  const retriesIn = (topic: string) => {
    if (!retries.has(topic)) {
      retries.set(topic, new Set());
      for (const queue of allQueues(after.layout).filter((each) => each.topic === topic)) {
        for (let queueOffset = after.startOf(queue); queueOffset < after.endOf(queue); queueOffset++) {
          const retry = at(queue, queueOffset);
          if (retry) retries.get(topic)!.add(`${identityOf(retry)} ${retry.reconsumeTimes - 1}`);
        }
      }
    }
    return retries.get(topic)!;
  };

  const old = before.offsets.filter(isReviveCursor);
  for (const cursor of after.offsets.filter(isReviveCursor)) {
    const saved = old.find(({ topic, queueId }) => topic === cursor.topic && queueId === cursor.queueId)?.offset ?? -1n;
    if (cursor.offset <= saved) continue;
    const ledger = new PopLedger<{ queueOffset: number }>();
    for (
      let queueOffset = Math.max(after.startOf(cursor), Number(saved) + 1);
      queueOffset < after.endOf(cursor);
      queueOffset++
    ) {
      const record = at(cursor, queueOffset);
      ledger.add(record && decodePopRecord(record), { queueOffset });
      if (turns.isOver) await turns.pass();
    }
    for (const checkpoint of ledger.unacked().filter(({ queueOffset }) => queueOffset <= cursor.offset)) {
      for (const message of checkpoint.queueOffsets.flatMap((each) => at(checkpoint, each) ?? [])) {
        const attempt = `${identityOf(message)} ${message.reconsumeTimes}`;
        if (!retryTopicsFor(checkpoint).some((topic) => retriesIn(topic).has(attempt)))
          account.skip(REVIVE_GROUP, cursor, checkpoint.queueOffset, checkpoint.queueOffset + 1);
      }
    }
  }
}
