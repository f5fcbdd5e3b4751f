import { Parser } from 'binary-parser';
import { requireBytes, setInt64, viewOf } from './bytes.js';

export const QUEUE_UNIT_SIZE = 20;
export const TAGS_CODE_AT = 12;
/** The size field of the units that pad a queue up to its first real queue offset. */
export const FILLER_SIZE = 0x7fffffff;

/** The three fields of a ConsumeQueue unit. */
export interface QueueUnitFields {
  physicalOffset: bigint;
  size: number;
  /** The hash of the record's tags, its due time in a schedule queue, or an address in `consumequeue_ext`. */
  tagsCode: bigint;
}

export interface QueueUnit extends QueueUnitFields {
  /** `unused` is whatever the broker takes for the end of the queue, normally zeros. */
  kind: 'message' | 'filler' | 'unused';
  /** The byte position in `consumequeue_ext`, if `tagsCode` is an address. */
  extPosition?: bigint;
}

/** As `ConsumeQueue.putMessagePositionInfo` writes it. */
const layout = new Parser().int64be('physicalOffset').int32be('size').int64be('tagsCode');

export function unitKind(physicalOffset: number, size: number): QueueUnit['kind'] {
  if (physicalOffset < 0 || size <= 0) return 'unused';
  return physicalOffset === 0 && size === FILLER_SIZE ? 'filler' : 'message';
}

/** Reads one ConsumeQueue unit. */
export function decodeQueueUnit(bytes: Uint8Array, position = 0): QueueUnit {
  requireBytes(bytes, position, QUEUE_UNIT_SIZE, 'A queue unit');
  const fields = layout.parse(bytes.subarray(position, position + QUEUE_UNIT_SIZE)) as QueueUnitFields;
  const unit: QueueUnit = { kind: unitKind(Number(fields.physicalOffset), fields.size), ...fields };
  if (fields.tagsCode < -0x8000_0000n) unit.extPosition = BigInt.asUintN(63, fields.tagsCode);
  return unit;
}

/** A view of a small array moves it out of V8's heap, which costs far more than a copy. */
const SCRATCH = new Uint8Array(QUEUE_UNIT_SIZE);
const SCRATCH_VIEW = viewOf(SCRATCH);

/** Gives the 20 bytes of a ConsumeQueue unit. */
export function encodeQueueUnit({ physicalOffset, size, tagsCode }: QueueUnitFields): Uint8Array {
  SCRATCH_VIEW.setBigInt64(0, physicalOffset);
  SCRATCH_VIEW.setInt32(8, size);
  SCRATCH_VIEW.setBigInt64(TAGS_CODE_AT, tagsCode);
  return SCRATCH.slice();
}

/** The same in place and from numbers, for where there are millions. */
export function putQueueUnit(view: DataView, at: number, physicalOffset: number, size: number, tagsCode: number): void {
  setInt64(view, at, physicalOffset);
  view.setInt32(at + 8, size);
  setInt64(view, at + TAGS_CODE_AT, tagsCode);
}
