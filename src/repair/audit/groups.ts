// What each group is owed: the messages from its offset on, in the queues that `topics.json` lets it read.

import type { ConsumerOffset } from '../../formats/config/consumer-offsets.js';
import { isReviveCursor } from '../../formats/pop.js';
import { contentOf } from '../../store/config/config-file.js';
import { allQueues, queueKey } from '../../store/layout.js';
import { ServedQueue } from '../../store/tiers/served.js';
import { isUserTopic } from '../../survey/config/names.js';
import { isSystemTopic } from '../../survey/queues/audit.js';
import { isTransactionCursor } from '../../survey/transaction-records.js';
import { excerpt } from '../../text/wording.js';
import type { AuditInput, Scene } from './account.js';
import type { QueueChanges } from './queues.js';

const keyOf = ({ group, topic, queueId }: ConsumerOffset) => `${group}@${queueKey(topic, queueId)}`;
/** A broker takes a negative offset for none. */
const tableOf = (offsets: readonly ConsumerOffset[]) =>
  new Map(
    offsets.flatMap((entry) =>
      entry.offset < 0n || isTransactionCursor(entry) || isReviveCursor(entry) ? [] : [[keyOf(entry), entry]],
    ),
  );

/** What a group has read on a replica, it is not owed here. */
export async function auditGroups(
  scene: Scene,
  moves: QueueChanges['moves'],
  { config, readOnPeer = [] }: Pick<AuditInput, 'config' | 'readOnPeer'>,
): Promise<void> {
  const { before, after, account, turns } = scene;
  if (moves.size === 0 && before.offsets === after.offsets) return;
  // A file that no broker loads, or its .bak, may still show what was read. An older copy shows less than all of it.
  const { main, backup, database } = config.consumerOffsets ?? {};
  const copies = [main && contentOf(main), database?.remains ?? (backup && contentOf(backup))].map(
    (copy) => copy?.offsets ?? [],
  );
  const known = before.offsets === after.offsets ? after.offsets : (copies.find(({ length }) => length > 0) ?? []);
  const [old, next, peers] = [tableOf(known), tableOf(after.offsets), tableOf(readOnPeer)];
  if (known === copies[1] && before.offsets !== after.offsets) account.atLeast.duplicated = true;
  let repeats = 0;
  for (const [key, entry] of new Map([...old, ...next])) {
    if (turns.isOver) await turns.pass();
    const { group, topic, queueId } = entry;
    const moved = moves.get(queueKey(topic, queueId));
    const [saved, planned] = [old, next].map((table) => table.get(key)?.offset);
    if (saved === planned && !moved) continue;
    const [start, end] = [after.startOf(entry), after.endOf(entry)];
    // With no offset, a consumer begins at the end.
    const to = Number(planned ?? end);
    if (saved === undefined || saved > Math.max(end, before.reader(entry).probeEnd())) {
      if (saved === planned || isSystemTopic(topic)) continue;
      account.atLeast.skipped ||= to > start && to > Number(peers.get(key)?.offset ?? 0);
      account.atLeast.duplicated ||= to < end;
      continue;
    }
    const from = Math.max(Number(saved), Math.min(to, Number(peers.get(key)?.offset ?? 0)));
    if (to > end && !scene.isSlave)
      account.fault(`leave group ${excerpt(group)} beyond the end of ${excerpt(topic)}/${queueId}`);
    const floor = new ServedQueue(after.layout, entry, { min: start, max: end }).min;
    // A record that moves is followed by itself, whatever lies between the two offsets.
    let skips = Math.max(0, Math.min(to, end) - Math.max(from, floor));
    let replays = Math.max(0, Math.min(from, end) - Math.max(to, floor));
    for (const move of moved ?? []) {
      skips += Number(move.from >= from && move.to < to) - Number(from <= move.to && move.to < to);
      replays += Number(move.from < from && move.to >= to) - Number(to <= move.to && move.to < from);
    }
    account.skip(group, entry, Math.min(to, end) - skips, Math.min(to, end));
    repeats += replays;
  }
  account.repeat('groups', repeats);
}

/** A consumer reads only the queues that its topic's entry gives it. */
export function auditTopics({ before, after, account }: Scene): void {
  const [old, next] = [before.topics, after.topics];
  if (old === next) return;
  for (const queue of allQueues(after.layout)) {
    const { topic, queueId } = queue;
    const isListed = (topics: typeof old) => queueId < (topics?.get(topic)?.readQueueNums ?? 0);
    if (isListed(old) && !isListed(next) && isUserTopic(topic) && after.startOf(queue) < after.endOf(queue))
      account.fault(`take queue ${excerpt(topic)}/${queueId} out of topics.json`);
  }
}
