import { BATCH_UNIT_SIZE, encodeBatchUnit, type BatchUnitFields } from '../../../formats/batch-unit.js';
import { NOT_QUEUED } from '../../../formats/commit-log/layout.js';
import { decodeRecord } from '../../../formats/commit-log/record.js';
import { offsetCountOf } from '../../../formats/further-offsets.js';
import { encodeSegmentName } from '../../../formats/segment-name.js';
import { hashTags } from '../../../formats/tags-code.js';
import type { Edits } from '../../../plan/edits.js';
import { queueKey, storePath, type StoreLayout } from '../../../store/layout.js';
import { walkLog } from '../../../store/log/log-reader.js';
import { BATCH_DIR } from '../../../store/queues/special-queues.js';
import { patchOf } from '../../../store/segment-set.js';
import type { Survey } from '../../../survey/survey.js';
import { expiredBatchUnits, type QueuePlan } from './queue-plan.js';

/** Units in order, as the bytes of a batch queue. */
class BatchUnits {
  private buffer = Buffer.alloc(64 * BATCH_UNIT_SIZE);
  private length = 0;

  get bytes(): Uint8Array {
    return this.buffer.subarray(0, this.length);
  }

  /** It takes the place of the units whose queue offsets were handed out again. */
  add(unit: BatchUnitFields): void {
    while (this.length > 0 && this.buffer.readBigInt64BE(this.length - BATCH_UNIT_SIZE + 28) >= unit.base)
      this.length -= BATCH_UNIT_SIZE;
    if (this.length === this.buffer.length) this.buffer = Buffer.concat([this.buffer], 2 * this.length);
    encodeBatchUnit(unit, this.buffer, this.length);
    this.length += BATCH_UNIT_SIZE;
  }
}

/**
 * Writes batch queues anew from the log, in one walk. A unit's place depends on all the units before it, so none of the
 * old ones is kept, unless they are all that tells the length of a queue whose records have expired.
 */
export function writeBatchQueues(
  { layout, generations }: Survey,
  edits: Edits,
  plans: readonly QueuePlan[],
  confirmedEnd: number,
): void {
  const built = new Map(plans.map(({ topic, queueId }) => [queueKey(topic, queueId), new BatchUnits()]));
  let [from, until] = [Infinity, 0];
  for (const [key, units] of built) {
    const generation = generations.get(key);
    if (generation)
      [from, until] = [Math.min(from, generation.spans[0]!.firstOffset), Math.max(until, generation.lastEnd)];
    else for (const unit of expiredBatchUnits(layout, layout.special.batch.queues.get(key))) units.add(unit);
  }
  for (const { record, bytes } of walkLog(layout, from, Math.min(until, confirmedEnd))) {
    const { topic, queueId } = record.place;
    const key = queueKey(topic, queueId);
    const units = built.get(key);
    const { physicalOffset, totalSize: size, storeTimestamp, sysFlag } = record;
    if (!units || sysFlag & NOT_QUEUED || physicalOffset < (generations.get(key)?.spans[0]?.firstOffset ?? Infinity))
      continue;
    const { properties, queueOffset } = decodeRecord(bytes, record.start);
    const tagsCode = BigInt(hashTags(properties.get('TAGS') ?? ''));
    const count = offsetCountOf({ sysFlag, properties });
    units.add({ physicalOffset, size, tagsCode, storeTimestamp, base: Number(queueOffset), count });
  }
  for (const [key, { bytes }] of built) writeFiles(layout, edits, key, bytes);
}

/** Nothing stays after the last unit: old units there would come back to life. */
function writeFiles({ root, special }: StoreLayout, edits: Edits, key: string, bytes: Uint8Array): void {
  const { fileSize, queues } = special.batch;
  const { strays = [], segments = [] } = queues.get(key) ?? {};
  const kept = new Set<string>();
  for (let at = 0; at < bytes.length; at += fileSize) {
    const name = `${BATCH_DIR}/${key}/${encodeSegmentName(at)}`;
    const part = bytes.subarray(at, at + fileSize);
    const zeros = part.length < fileSize ? [{ position: part.length, length: fileSize - part.length }] : [];
    edits.patch(name, fileSize, [patchOf(0, part), ...zeros]);
    kept.add(name);
  }
  for (const file of [...strays, ...segments.map(({ path }) => path)])
    if (!kept.has(storePath(root, file))) edits.remove(storePath(root, file));
}
