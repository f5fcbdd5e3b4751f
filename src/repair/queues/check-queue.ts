import { excerpt } from '../../analysis/wording.js';
import { readQueue, type StoreLayout } from '../../store/layout.js';
import { recordAt } from '../../store/log-reader.js';
import { QueueReader } from '../../store/queue-reader.js';
import { hasBadFiles } from '../../store/segment-set.js';

/** Reads a rebuilt queue back as a broker would: its files, its end, and the records of its first and last slot. */
export function checkQueue(
  layout: StoreLayout,
  { topic, queueId, min, max }: { topic: string; queueId: number; min: number; max: number },
): string[] {
  const files = readQueue(layout.root, topic, queueId);
  const reader = new QueueReader(files, layout.queueFileSize);
  const isRight = (slot: number) => {
    const record = reader.read(slot) === 'message' ? recordAt(layout, reader.physicalOffset) : undefined;
    if (!record || record instanceof Error) return false;
    return record.topic === topic && record.queueId === queueId && record.queueOffset === BigInt(slot);
  };
  const isSound =
    !hasBadFiles(files, layout.queueFileSize, false) &&
    files.strays.length === 0 &&
    reader.findEnd() === max &&
    (min === max || [min, max - 1].every(isRight));
  return isSound ? [] : [`Queue ${excerpt(topic)}/${queueId} does not match the log.`];
}
