import type { Checkpoint } from '../formats/checkpoint.js';
import type { StoreLayout } from '../store/layout.js';
import type { LogOutline } from '../store/scan/log-outline.js';

/** After a crash, the broker replays the log from this physical offset, and gives units to records that lack them. */
export function replayStart(layout: StoreLayout, log: LogOutline, checkpoint: Checkpoint): number {
  const { logFlushedAt, queuesFlushedAt, indexFlushedAt } = checkpoint;
  const indexTime = layout.settings.messageIndexSafe ? indexFlushedAt : Infinity;
  const safeTime = Math.min(Math.min(logFlushedAt, queuesFlushedAt) - 3000, indexTime);
  const file = [...log.firstTimestamps].findLast(([, time]) => time > 0 && time <= safeTime);
  return file?.[0] ?? log.start;
}

/**
 * The earliest physical offset from which some release checks the log at a clean start: the third-last file or, since
 * 5.3.2, the one in which dispatch stopped. The first bad record from there on becomes the end of the log.
 */
export function cleanScanStart({ log }: StoreLayout, dispatchedEnd: number): number {
  const first = log.segments[0]?.start ?? 0;
  const dispatchFile = log.segments.findLast(({ start }) => start <= dispatchedEnd);
  return Math.min(log.segments.at(-3)?.start ?? first, dispatchFile?.start ?? first);
}
