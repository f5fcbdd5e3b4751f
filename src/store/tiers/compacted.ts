// Consumers of a compacted topic read a second copy of its records. Each queue has a log of its own for those, and units
// with the layout of a batch queue's. A log file and the file of its units have the same name.

import path from 'node:path';
import { BATCH_UNIT_SIZE, readBatchUnitFields, type BatchUnitFields } from '../../formats/batch-unit.js';
import { viewOf } from '../../formats/bytes.js';
import { bisect } from '../bisect.js';
import type { StoreLayout } from '../layout.js';
import { isDirectory, isFolderName, listNames } from '../read.js';
import { listSegments, readSegment, type Segment, type SegmentSet } from '../segment-set.js';

export const COMPACTION_LOG_DIR = 'compaction/compactionLog';
export const COMPACTION_QUEUE_DIR = 'compaction/compactionCq';

const foldersIn = (dir: string) => listNames(dir).filter((name) => isDirectory(path.join(dir, name)));

function topicsOf({ root, settings }: StoreLayout): string[] {
  return settings.enableCompaction === false ? [] : foldersIn(path.join(root, COMPACTION_LOG_DIR));
}

/** The folders in the topics' folders, each of which a broker takes for a queue. */
export function listCompacted(layout: StoreLayout): { topic: string; name: string }[] {
  const dir = path.join(layout.root, COMPACTION_LOG_DIR);
  return topicsOf(layout).flatMap((topic) => foldersIn(path.join(dir, topic)).map((name) => ({ topic, name })));
}

const compactedTopics = new WeakMap<StoreLayout, Set<string>>();

export function hasCompactionLog(layout: StoreLayout, topic: string): boolean {
  if (!compactedTopics.has(layout)) compactedTopics.set(layout, new Set(topicsOf(layout)));
  return compactedTopics.get(layout)!.has(topic);
}

/** One queue's messages in the compaction log. Their queue offsets have gaps, where a later message had the same key. */
export class CompactedQueue {
  readonly log: SegmentSet;
  readonly units: SegmentSet;
  readonly length: number = 0;
  readonly min: number;
  readonly max: number;
  /** Each file of units, with the index behind its last. */
  private readonly files: { segment: Segment; end: number }[] = [];

  constructor(root: string, topic: string, queueId: number) {
    const list = (dir: string) =>
      listSegments(isFolderName(topic) ? [path.join(root, dir, topic, String(queueId))] : []);
    [this.log, this.units] = [list(COMPACTION_LOG_DIR), list(COMPACTION_QUEUE_DIR)];
    for (const segment of this.units.segments) {
      this.length += bisect(0, Math.floor(segment.size / BATCH_UNIT_SIZE), (i) => !unitIn(segment, i));
      this.files.push({ segment, end: this.length });
    }
    this.max = (this.unitAt(this.length - 1)?.base ?? -1) + 1;
    this.min = Math.min(this.unitAt(0)?.base ?? 0, this.max);
  }

  count(from: number, until: number): number {
    return Math.max(0, this.indexOf(until) - this.indexOf(from));
  }

  /** That of the message which a consumer at this queue offset gets next. */
  timeAt(queueOffset: number): number | undefined {
    return this.unitAt(this.indexOf(queueOffset))?.storeTimestamp;
  }

  firstSince(time: number): number {
    const index = bisect(0, this.length, (i) => (this.unitAt(i)?.storeTimestamp ?? Infinity) >= time);
    return index === this.length ? this.max : (this.unitAt(index)?.base ?? this.min);
  }

  private indexOf(queueOffset: number): number {
    return bisect(0, this.length, (i) => (this.unitAt(i)?.base ?? Infinity) >= queueOffset);
  }

  private unitAt(index: number): BatchUnitFields | undefined {
    const at = index < 0 ? -1 : this.files.findIndex(({ end }) => index < end);
    return at < 0 ? undefined : unitIn(this.files[at]!.segment, index - (this.files[at - 1]?.end ?? 0));
  }
}

function unitIn(segment: Segment, index: number): BatchUnitFields | undefined {
  return readBatchUnitFields(viewOf(readSegment(segment, index * BATCH_UNIT_SIZE, BATCH_UNIT_SIZE)), 0);
}
