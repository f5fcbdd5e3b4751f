import { Parser } from 'binary-parser';
import { requireBytes } from './bytes.js';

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

/** As `StoreCheckpoint.flush` writes it. Zeros fill the rest of the 4,096 bytes. */
const layout = new Parser()
  .int64be('logFlushedAt')
  .int64be('queuesFlushedAt')
  .int64be('indexFlushedAt')
  .int64be('masterFlushedOffset')
  .int64be('confirmOffset');

export function decodeCheckpoint(bytes: Uint8Array): Checkpoint {
  requireBytes(bytes, 0, 40, 'A checkpoint');
  const raw = layout.parse(bytes) as Record<keyof Checkpoint, bigint>;
  return {
    ...raw,
    logFlushedAt: Number(raw.logFlushedAt),
    queuesFlushedAt: Number(raw.queuesFlushedAt),
    indexFlushedAt: Number(raw.indexFlushedAt),
  };
}
