import { unconfirmedFrom } from '../../analysis/confirm-offset.js';
import type { QueueAudit } from '../../analysis/queue-audit.js';
import type { QueueLife, RightUnits } from '../../analysis/queue-lives.js';
import type { Survey } from '../../analysis/survey.js';
import { getInt64, viewOf } from '../../formats/bytes.js';
import { SCHEDULE_TOPIC } from '../../formats/commit-log/layout.js';
import { QUEUE_UNIT_SIZE } from '../../formats/queue-unit.js';
import { readCheckpoint } from '../../store/config-files.js';
import { isControlled } from '../../store/controller-files.js';
import { recordFrom } from '../../store/log-reader.js';

/**
 * Where the records begin that the replicas have not confirmed, and that a rebuild must not show to consumers. A
 * record that is wrongly left out might never get a unit, so in any doubt this is infinity.
 */
export function confirmedEnd({ layout, log, dispatchedEnd }: Survey, rebuilt: readonly QueueAudit[]): number {
  if (!isControlled(layout) || layout.aborted) return Infinity;
  const { confirmOffset, queuesFlushedAt } = readCheckpoint(layout.root);
  const end = Number(confirmOffset);
  if (end >= log.end || unconfirmedFrom(layout, dispatchedEnd, log.end) !== end) return Infinity;
  // The offset is stale if dispatch had passed it.
  const next = recordFrom(layout, end);
  if (next instanceof Error || next.storeTimestamp < queuesFlushedAt) return Infinity;
  // A schedule queue is rebuilt whole, and no record before its last unit may lack one.
  return rebuilt.some(({ topic, recordsEnd }) => topic === SCHEDULE_TOPIC && recordsEnd > end) ? Infinity : end;
}

/** The units to write and the queue's next free slot, without the records from a physical offset on. */
export function unitsBefore(life: QueueLife, physicalEnd: number): { units: RightUnits[]; max: number } {
  for (const [i, { slot, bytes }] of life.lastEnd > physicalEnd ? life.rightUnits.entries() : []) {
    const view = viewOf(bytes);
    for (let at = 0; at < bytes.length; at += QUEUE_UNIT_SIZE) {
      if (getInt64(view, at) < physicalEnd) continue;
      const last = at > 0 ? [{ slot, bytes: bytes.subarray(0, at) }] : [];
      return { units: [...life.rightUnits.slice(0, i), ...last], max: slot + at / QUEUE_UNIT_SIZE };
    }
  }
  return { units: life.rightUnits, max: life.end! };
}
