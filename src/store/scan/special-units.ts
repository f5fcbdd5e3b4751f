import path from 'node:path';
import { BatchQueue } from '../batch-queue.js';
import { ExtReader } from '../ext-reader.js';
import { queueKey } from '../layout.js';
import type { SpecialQueues } from '../special-queues.js';

/** What a scan needs to compare records with the units of batch and light queues, and with ext units. */
export interface SpecialSetup extends Pick<SpecialQueues, 'batch' | 'lightIds'> {
  /** `consumequeue_ext/`, if it holds a queue. */
  extDir: string | undefined;
}

export function specialSetup({ ext, batch, lightIds }: SpecialQueues): SpecialSetup {
  const [first] = ext.queues.values();
  return { batch, lightIds, extDir: first && path.resolve(first.dir, '..', '..') };
}

/** Some consecutive slots of one queue, and room for their plain units and for the store times that they give. */
interface Stretch {
  topic: string;
  queueId: number;
  slot: number;
  units: Uint8Array;
  times: Float64Array;
}

/** Returns false if the queue is no batch queue. */
export function readBatchUnits({ batch }: SpecialSetup, { topic, queueId, slot, units, times }: Stretch): boolean {
  const files = batch.queues.size > 0 ? batch.queues.get(queueKey(topic, queueId)) : undefined;
  if (files) new BatchQueue(files.segments, batch.fileSize).readSlots(slot, units, times);
  return files !== undefined;
}

/** Returns how many bytes it read. */
export function resolveExtUnits(extDir: string, { topic, queueId, units, times }: Stretch): number {
  const reader = new ExtReader(path.join(extDir, topic, String(queueId)));
  reader.resolve(units, times);
  return reader.bytesRead;
}
