import { getInt64, requireBytes, viewOf } from './bytes.js';
import type { QueueUnitFields } from './queue-unit.js';

export const BATCH_UNIT_SIZE = 46;

/** A unit of `batchconsumequeue`, as `BatchConsumeQueue.putBatchMessagePositionInfo` writes it. */
export interface BatchUnitFields {
  physicalOffset: number;
  size: number;
  tagsCode: bigint;
  storeTimestamp: number;
  /** Its record's first queue offset, and how many it takes. */
  base: number;
  count: number;
}

/** Undefined for what the broker takes for the end of the queue. The first 20 bytes are laid out as a plain unit. */
export function readBatchUnitFields(view: DataView, at: number): BatchUnitFields | undefined {
  const physicalOffset = getInt64(view, at);
  const size = view.getInt32(at + 8);
  const base = getInt64(view, at + 28);
  const count = view.getInt16(at + 36);
  if (physicalOffset < 0 || size <= 0 || base < 0 || count <= 0) return undefined;
  return {
    physicalOffset,
    size,
    tagsCode: view.getBigInt64(at + 12),
    storeTimestamp: getInt64(view, at + 20),
    base,
    count,
  };
}

export function encodeBatchUnit(unit: BatchUnitFields, target: Uint8Array, at: number): void {
  const view = viewOf(target);
  view.setBigInt64(at, BigInt(unit.physicalOffset));
  view.setInt32(at + 8, unit.size);
  view.setBigInt64(at + 12, unit.tagsCode);
  view.setBigInt64(at + 20, BigInt(unit.storeTimestamp));
  view.setBigInt64(at + 28, BigInt(unit.base));
  view.setInt16(at + 36, unit.count);
  // No compacted offset, and four reserved bytes.
  view.setInt32(at + 38, -1);
  view.setInt32(at + 42, 0);
}

/** 46 bytes of a file in `batchconsumequeue/`. */
export interface BatchUnit extends QueueUnitFields {
  storeTimestamp: number;
  /** Its record's first queue offset, and how many it takes. */
  queueOffset: bigint;
  count: number;
}

/** Reads one unit of a batch queue. Undefined for what the broker takes for the end of the queue. */
export function decodeBatchUnit(bytes: Uint8Array, position = 0): BatchUnit | undefined {
  requireBytes(bytes, position, BATCH_UNIT_SIZE, 'A batch unit');
  const view = viewOf(bytes);
  const fields = readBatchUnitFields(view, position);
  if (!fields) return undefined;
  const { size, tagsCode, storeTimestamp, count } = fields;
  return {
    physicalOffset: view.getBigInt64(position),
    size,
    tagsCode,
    storeTimestamp,
    queueOffset: view.getBigInt64(position + 28),
    count,
  };
}
