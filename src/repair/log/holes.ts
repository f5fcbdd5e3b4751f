import type { Survey } from '../../analysis/survey.js';
import { recordEndingInZeros } from '../../analysis/zeroed-tail.js';
import type { CommitLogRecord } from '../../formats/commit-log/record.js';
import { queueKey } from '../../store/layout.js';
import type { Patch } from '../../store/patches.js';
import { QueueReader } from '../../store/queue-reader.js';
import type { PlanPart } from '../part.js';

/** A stretch of the log, in physical offsets. */
export interface Stretch {
  start: number;
  end: number;
}

/** A part of a plan that changes the log. The positions of its patches are physical offsets. */
export interface LogPart extends PlanPart {
  patches: Patch[];
}

/** What is unreadable or absent before the log's end, in order. */
export function holesOf({ layout, log, missingFiles }: Survey): (Stretch & { torn?: CommitLogRecord })[] {
  const holes: Stretch[] = [];
  // The scan's list is bounded, and its last entry may span sound records too.
  const all = [...log.damages.filter(({ places }) => places === 1), ...missingFiles];
  for (const { start, end } of all.filter((hole) => hole.end <= log.end).sort((a, b) => a.start - b.start)) {
    const last = holes.at(-1);
    if (last && last.end >= start) last.end = Math.max(last.end, end);
    else holes.push({ start, end });
  }
  // Lost pages can begin in the properties of a record, which then passes every check.
  return holes.map((hole) => {
    const torn = recordEndingInZeros(layout, hole.start);
    return torn ? { start: Number(torn.physicalOffset), end: hole.end, torn } : hole;
  });
}

/** Reads units by queue, keeping each queue's last batch. */
export class Units {
  private readonly readers = new Map<string, QueueReader>();

  constructor(private readonly survey: Survey) {}

  at(topic: string, queueId: number, slot: number): { physicalOffset: number; size: number } | undefined {
    const { queues, queueFileSize } = this.survey.layout;
    const key = queueKey(topic, queueId);
    let reader = this.readers.get(key);
    if (!reader) this.readers.set(key, (reader = new QueueReader(queues.get(key), queueFileSize)));
    return reader.read(slot) === 'message' ? { physicalOffset: reader.physicalOffset, size: reader.size } : undefined;
  }

  /** Whether the slot that a record names points back to it. */
  vouchFor({ topic, queueId, queueOffset, physicalOffset, totalSize }: CommitLogRecord): boolean {
    const unit = this.at(topic, queueId, Number(queueOffset));
    return unit?.physicalOffset === Number(physicalOffset) && unit.size === totalSize;
  }
}
