import { Parser } from 'binary-parser';
import { requireBytes, viewOf } from './bytes.js';

export const CHECKPOINT_SIZE = 4096;
/** The five fields that `decodeCheckpoint` reads. */
export const CHECKPOINT_DECODED_SIZE = 40;

/** The broker's flush marks. Times are store times in Unix milliseconds, and 0 where nothing was flushed. */
export interface Checkpoint {
  logFlushedAt: number;
  queuesFlushedAt: number;
  indexFlushedAt: number;
  /** Since 5.0.0; 0 before. */
  masterFlushedOffset: bigint;
  /** Since 5.1.1; 0 before. It is current only in controller mode. */
  confirmOffset: bigint;
}

/** As `StoreCheckpoint.flush` writes it. 5.5.0 adds a sixth field, and zeros fill the rest. */
const layout = new Parser()
  .int64be('logFlushedAt', { formatter: Number })
  .int64be('queuesFlushedAt', { formatter: Number })
  .int64be('indexFlushedAt', { formatter: Number })
  .int64be('masterFlushedOffset')
  .int64be('confirmOffset');

/** Reads `checkpoint`. */
export function decodeCheckpoint(bytes: Uint8Array): Checkpoint {
  requireBytes(bytes, 0, CHECKPOINT_DECODED_SIZE, 'A checkpoint');
  return layout.parse(bytes) as Checkpoint;
}

const TIMES = ['logFlushedAt', 'queuesFlushedAt', 'indexFlushedAt'] as const;

export type CheckpointTimes = Pick<Checkpoint, (typeof TIMES)[number]>;

/** A whole checkpoint with these times, and otherwise the bytes of `old`. */
export function encodeCheckpoint(times: Partial<CheckpointTimes>, old: Uint8Array): Uint8Array {
  const bytes = new Uint8Array(CHECKPOINT_SIZE);
  bytes.set(old.subarray(0, CHECKPOINT_SIZE));
  TIMES.forEach((name, i) => {
    if (times[name] !== undefined) viewOf(bytes).setBigInt64(8 * i, BigInt(times[name]));
  });
  return bytes;
}

export const CONFIRM_OFFSET_AT = 32;
