// An index cannot show what it lacks. A broker leaves a gap between two files when it crashes, and one inside a file
// while its index is switched off. This finds the ranges of the log that have to be read besides the index.

import type { IndexEntryFields } from '../../formats/key-index/layout.js';
import { bisect } from '../../store/bisect.js';
import type { IndexReader } from '../../store/index-reader.js';
import type { StoreLayout } from '../../store/layout.js';
import { entryStartOf } from '../../store/log/framing.js';
import type { LogRange } from '../../store/segment-set.js';
import { keysInLog } from '../../survey/log/keys.js';
import { NeedsScan } from './needs-scan.js';

/** Each index file is cut into this many parts, and each part is probed once. */
const PROBES = 32;

/** It begins where a record or its DLedger header does. `isIndexed` is about that record. */
export type Doubt = LogRange & { isIndexed: boolean };

/** The last has no end. Most turn out to hold only their first record. */
export function rangesInDoubt(layout: StoreLayout, files: readonly IndexReader[]): Doubt[] {
  const logStart = layout.log.segments[0]!.start;
  const ranges: Doubt[] = [];
  const startOf = ({ physicalOffset }: IndexEntryFields) => entryStartOf(layout, physicalOffset);
  let reached = logStart;
  for (const index of files) {
    const { indexCount, beginPhyOffset, endPhyOffset } = index.file.header;
    const last = indexCount - 1;
    const first = bisect(1, last, (number) => index.entry(number).physicalOffset >= logStart);
    const [begin, end] = [soundEntry(layout, index, first), soundEntry(layout, index, last)];
    const isAsStated = index.entry(1).physicalOffset === beginPhyOffset && end.physicalOffset === endPhyOffset;
    if (!isAsStated || startOf(begin) < reached) throw new NeedsScan('damage');
    ranges.push({ start: reached, end: startOf(begin), isIndexed: index !== files[0] });
    const step = Math.ceil((last - first) / PROBES);
    for (let from = first; from < last; from += step) {
      const number = widestStep(index, from, Math.min(last, from + step));
      const start = startOf(soundEntry(layout, index, number));
      ranges.push({ start, end: startOf(index.entry(number + 1)), isIndexed: true });
    }
    reached = startOf(end);
  }
  return [...ranges, { start: reached, end: Infinity, isIndexed: true }].filter(({ start, end }) => start < end);
}

/** The entry after which a gap is likeliest: a gap makes its half of the entries span more of the log than the other. */
function widestStep(index: IndexReader, low: number, high: number): number {
  let [from, until] = [index.entry(low).physicalOffset, index.entry(high).physicalOffset];
  while (high - low > 1) {
    const middle = Math.floor((low + high) / 2);
    const at = index.entry(middle).physicalOffset;
    if (at < from || at > until) throw new NeedsScan('damage');
    if (at - from > until - at) [high, until] = [middle, at];
    else [low, from] = [middle, at];
  }
  return low;
}

/** It fails for a file that is read with the wrong geometry, or is of another log. */
function soundEntry(layout: StoreLayout, index: IndexReader, number: number): IndexEntryFields {
  const entry = index.entry(number);
  if (index.headOf(entry.keyHash) < number || !isBorneOut(layout, entry)) throw new NeedsScan('damage');
  return entry;
}

/** Whether the entry leads to a sound record that has a key of its hash. */
export function isBorneOut(layout: StoreLayout, { keyHash, physicalOffset }: IndexEntryFields): boolean {
  return [...keysInLog(layout, physicalOffset, physicalOffset + 1, true)].some((key) => key.keyHash === keyHash);
}
