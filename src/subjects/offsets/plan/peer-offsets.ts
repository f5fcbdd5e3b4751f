// A peer's offset counts the peer's messages. Once a slave has been promoted, the same queue offsets hold others here.

import type { ConsumerOffset } from '../../../formats/config/index.js';
import { say } from '../../../formats/voice.js';
import { bisect } from '../../../store/bisect.js';
import type { StoreLayout } from '../../../store/layout.js';
import { readLog } from '../../../store/log/log-reader.js';
import { holdsSame } from '../../../store/peer.js';
import { QueueMessages } from '../../../store/queues/queue-messages.js';
import { listSome } from '../../../survey/config/names.js';
import { ownRecordAt } from '../obstacles.js';
import type { Range } from '../stray-offsets.js';

/** The first queue offset of our range below a peer's offset whose message the two logs do not share, if there is one. */
export function findFork(
  layout: StoreLayout,
  peer: StoreLayout,
  { topic, queueId, offset }: ConsumerOffset,
  { min, max }: Range,
): number | undefined {
  const end = Math.min(max, Number(offset));
  if (end <= min) return undefined;
  const [ours, theirs] = [new QueueMessages(layout, topic, queueId), new QueueMessages(peer, topic, queueId)];
  const differs = (queueOffset: number) => {
    // Either queue will do to find the record, and ours may be waiting for its rebuild.
    const record = [theirs, ours].map((queue) => ownRecordAt(queue, queueOffset)).find(Boolean);
    if (!record) return queueOffset >= theirs.min;
    const at = Number(record.physicalOffset);
    // The logs have a record in common, and so all that came before it.
    if ([layout, peer].some(({ log }) => at < (log.segments[0]?.start ?? 0))) return false;
    const bytes = readLog(peer, at, record.totalSize);
    return !bytes || !holdsSame(layout, at, bytes);
  };
  return differs(end - 1) ? bisect(min, end - 1, differs) : undefined;
}

export function forkNotes(stopped: readonly Pick<ConsumerOffset, 'topic' | 'queueId'>[]): string[] {
  if (stopped.length === 0) return [];
  const queues = listSome(new Set(stopped.map(({ topic, queueId }) => `${topic}/${queueId}`)));
  return [
    say(
      `The peer's offsets pass messages that the two stores do not share, as after a failover, in ${queues}. They are taken only as far as both queues hold the same messages.`,
      `对端的位点越过了两份存储不一致的消息（主从切换后会这样），涉及 ${queues}。只取到两个队列内容一致的位置为止。`,
    ),
  ];
}

/** The peer's offsets as far as they hold here, and those that had to be lowered for that. */
export function stopAtForks(layout: StoreLayout, peer: StoreLayout | undefined, offsets: readonly ConsumerOffset[]) {
  const stopped: ConsumerOffset[] = [];
  const theirs = offsets.map((entry) => {
    const queueOffset = peer && findFork(layout, peer, entry, new QueueMessages(layout, entry.topic, entry.queueId));
    if (queueOffset === undefined) return entry;
    stopped.push(entry);
    return { ...entry, offset: BigInt(queueOffset) };
  });
  return { theirs, stopped };
}
