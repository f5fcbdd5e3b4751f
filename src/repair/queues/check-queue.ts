import { excerpt } from '../../analysis/wording.js';
import { readQueue, type StoreLayout } from '../../store/layout.js';
import { recordAt } from '../../store/log-reader.js';
import { QueueReader } from '../../store/queue-reader.js';
import { hasBadFiles } from '../../store/segment-set.js';

interface RebuiltQueue {
  topic: string;
  queueId: number;
  min: number;
  max: number;
}

export function checkQueue(layout: StoreLayout, queue: RebuiltQueue): string[] {
  return readBack(layout, queue) ? [] : [`Queue ${excerpt(queue.topic)}/${queue.queueId} does not match the log.`];
}

/**
 * Reads a rebuilt queue back as a broker would: its files, its end, and the records of its first and last slot.
 * Returns its reader if all of that is right. `appended` units follow the rebuilt ones.
 */
export function readBack(
  layout: StoreLayout,
  { topic, queueId, min, max }: RebuiltQueue,
  appended = 0,
): QueueReader | undefined {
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
    reader.findEnd() === max + appended &&
    (min === max || [min, max - 1].every(isRight));
  return isSound ? reader : undefined;
}
