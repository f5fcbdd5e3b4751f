import { readCheckpoint } from '../store/config-files.js';
import type { StoreLayout } from '../store/layout.js';
import { recordAt } from '../store/log-reader.js';

/** After a crash, the broker replays the log from this physical offset, and gives units to records that lack them. */
export function replayStart(layout: StoreLayout): number {
  const { logFlushedAt, queuesFlushedAt, indexFlushedAt } = readCheckpoint(layout.root);
  const indexTime = layout.settings.messageIndexSafe ? indexFlushedAt : Infinity;
  const safeTime = Math.min(Math.min(logFlushedAt, queuesFlushedAt) - 3000, indexTime);
  const { segments } = layout.log;
  const file = segments.findLast(({ start }) => {
    const first = recordAt(layout, start);
    return !(first instanceof Error) && first.storeTimestamp > 0 && first.storeTimestamp <= safeTime;
  });
  return (file ?? segments[0])?.start ?? 0;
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
