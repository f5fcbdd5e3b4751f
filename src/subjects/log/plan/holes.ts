import { MIN_RECORD_SIZE } from '../../../formats/commit-log/layout.js';
import type { CommitLogRecord } from '../../../formats/commit-log/record.js';
import type { PlanPart } from '../../../plan/part.js';
import { joinRanges } from '../../../store/bisect.js';
import { entryStartOf, recordOffsetOf } from '../../../store/log/framing.js';
import { blankEndsFile } from '../../../store/log/log-reader.js';
import { Units } from '../../../store/queues/units.js';
import type { LogRange, Patch } from '../../../store/segment-set.js';
import { recordBefore } from '../../../survey/log/properties.js';
import { unitsShowLostTail, type Survey } from '../../../survey/survey.js';

/** A part of a plan that changes the log. The positions of its patches are physical offsets. */
export interface LogPart extends PlanPart {
  patches: Patch[];
}

/** Adds the step that puts these bytes right. */
export function addRestored(part: LogPart, patch: Patch, description: string): void {
  part.steps.push({ kind: 'restore-log', physicalOffset: BigInt(patch.position), length: patch.length, description });
  part.patches.push(patch);
}

/** What is unreadable or absent before the log's end, in order. */
export function holesOf({ layout, log, missingFiles }: Survey): (LogRange & { torn?: CommitLogRecord })[] {
  // The scan's list is bounded, and its last entry may span sound records too.
  const all = [...log.damages.filter(({ places }) => places === 1), ...missingFiles];
  // How many entries a hole had shows only in the next one.
  const pastBlank = ({ start, end }: LogRange) => {
    const isClosed = recordOffsetOf(layout, end) > end && blankEndsFile(layout, end);
    return { start, end: isClosed ? end - (end % layout.logFileSize) + layout.logFileSize : end };
  };
  const holes = joinRanges(all.filter((hole) => hole.end <= log.end).map(pastBlank));
  // Damage can begin in the properties of a record, which then passes every check.
  return holes.map((hole) => {
    const torn = recordBefore(layout, hole.start)?.torn;
    return torn ? { start: entryStartOf(layout, Number(torn.physicalOffset)), end: hole.end, torn } : hole;
  });
}

/** A unit further past the log's end than this many files is noise. */
const FILES_AHEAD = 4;

/**
 * The part of a lost tail in which a queue began again at queue offset 0. It takes placeholders too: if it were cut,
 * nothing would show that the queue's earlier records are those of a deleted topic.
 */
export function lostBeginnings(survey: Survey): LogRange[] {
  const { layout, log, audits, sequences, isCutBack } = survey;
  if (isCutBack) return [];
  const units = new Units(survey.layout);
  let end = log.end;
  // One unit alone is more likely to be damaged. The loss must show in one that points to where the next record would be.
  const next = [log.end, Math.ceil(log.end / layout.logFileSize) * layout.logFileSize];
  const hasLostTail = log.tail !== undefined || unitsShowLostTail(survey);
  for (const { topic, queueId, wrong } of audits.values()) {
    // Deleting a topic removes all its units, so none that leads to a record can have stayed.
    const hasOldUnits = sequences.of(topic, queueId).spans.some((span) => span.hasFirstUnit || span.hasLastUnit);
    const first = wrong?.firstQueueOffset === 0 && !hasOldUnits ? units.at(topic, queueId, 0) : undefined;
    if (!first || !(hasLostTail || next.includes(first.physicalOffset))) continue;
    for (let queueOffset = 0, from = log.end; ; queueOffset++) {
      const unit = units.at(topic, queueId, queueOffset);
      if (!unit || unit.physicalOffset < from || unit.size < MIN_RECORD_SIZE) break;
      from = unit.physicalOffset + unit.size;
      if (from > log.end + FILES_AHEAD * layout.logFileSize) break;
      end = Math.max(end, from);
    }
  }
  return end > log.end ? [{ start: log.end, end }] : [];
}
