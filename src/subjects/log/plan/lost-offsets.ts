import { MIN_RECORD_SIZE, NOT_QUEUED } from '../../../formats/commit-log/layout.js';
import type { CommitLogRecord } from '../../../formats/commit-log/record.js';
import type { Hole, LostRun } from '../../../plan/loss.js';
import { bisect } from '../../../store/bisect.js';
import { queueKey } from '../../../store/layout.js';
import { readerOf } from '../../../store/queues/batch-reader.js';
import { ownsRecords } from '../../../store/queues/storage.js';
import { Units } from '../../../store/queues/units.js';
import { furthestOffsets } from '../../../survey/config/topic-history.js';
import type { QueueAudit } from '../../../survey/queues/queue-state.js';
import type { Survey } from '../../../survey/survey.js';
import type { holesOf } from './holes.js';

/** Finds the queue offsets that each hole has swallowed: those that units point into it for, and those that the records skip. */
export function findLostOffsets(survey: Survey, ranges: ReturnType<typeof holesOf>): Hole[] {
  const holes = ranges.map(({ start, end, torn }) => ({
    start,
    end,
    lost: lostWith(torn, survey),
    used: torn?.totalSize ?? 0,
  }));
  const units = new Units(survey.layout);
  const indexOf = (offset: number) => bisect(0, holes.length, (i) => holes[i]!.end > offset);
  const bytesBefore = [0];
  for (const { start, end } of holes) bytesBefore.push(bytesBefore.at(-1)! + end - start);
  const read = furthestOffsets(survey);
  const unplaced: (() => void)[] = [];

  for (const [key, audit] of survey.audits) {
    const { topic, queueId } = audit;
    if (!ownsRecords(audit.topic) || (!audit.hasFiles && audit.nextQueueOffset === undefined)) continue;
    const reader = readerOf(audit.files, survey.layout.queueFileSize);
    for (const { from, until, after, before } of gapsOf(survey, audit, units)) {
      // The holes between the gap's two records.
      const low = indexOf(after);
      const high = indexOf(before);
      if (high <= low) continue;
      const unitInHole = (queueOffset: number) => {
        const unit = units.at(topic, queueId, queueOffset);
        if (!unit || unit.physicalOffset < after || unit.physicalOffset >= before) return undefined;
        return (holes[indexOf(unit.physicalOffset)]?.start ?? Infinity) <= unit.physicalOffset ? unit : undefined;
      };
      let first = from ?? until!;
      let end = until ?? from!;
      if (from === undefined) while (first > 0 && unitInHole(first - 1)) first--;
      if (until === undefined) while (unitInHole(end)) end++;
      const needed = MIN_RECORD_SIZE + Buffer.byteLength(topic);
      // A jump that the holes could not have held has another cause.
      const most = first + (bytesBefore[high]! - bytesBefore[low]!) / needed;
      if (end > most) continue;
      // With the queue's last units lost too, only a group's offset shows how far it went.
      const lacksLastUnits =
        audit.missing?.lastQueueOffset === first - 1 || (end > first && end === reader.offsetLimit);
      const furthest = until === undefined && lacksLastUnits ? (read.get(key) ?? 0) : 0;
      if (furthest > end && furthest <= most) end = furthest;

      const place = () => {
        let run: LostRun | undefined;
        for (let queueOffset = first, index = low; queueOffset < end; queueOffset++) {
          const unit = unitInHole(queueOffset);
          const size = unit?.size ?? needed;
          const isPast = (hole: (typeof holes)[number]) =>
            unit ? hole.end <= unit.physicalOffset : hole.used + size > hole.end - hole.start;
          for (; index < high - 1 && isPast(holes[index]!); index++) run = undefined;
          if (run) run.count++;
          else holes[index]!.lost.push((run = { topic, queueId, queueOffset, count: 1 }));
          holes[index]!.used += size;
        }
      };
      // Queue offsets that could be in any of several holes take the room that the others leave.
      if (high - low > 1 && first < end && !(unitInHole(first) && unitInHole(end - 1))) unplaced.push(place);
      else place();
    }
  }
  for (const place of unplaced) place();
  return holes;
}

function lostWith(record: CommitLogRecord | undefined, { audits }: Survey): LostRun[] {
  if (!record || record.sysFlag & NOT_QUEUED) return [];
  const { topic, queueId, queueOffset } = record;
  const isQueued = audits.get(queueKey(topic, queueId))?.nextQueueOffset !== undefined;
  return isQueued ? [{ topic, queueId, queueOffset: Number(queueOffset), count: 1 }] : [];
}

/** Queue offsets without a record, between two physical offsets. An open side reaches as far as units point into a hole. */
interface Gap {
  from?: number;
  until?: number;
  after: number;
  before: number;
}

function* gapsOf({ log, sequences, generations }: Survey, audit: QueueAudit, units: Units): Generator<Gap> {
  const generation = generations.get(queueKey(audit.topic, audit.queueId));
  const spans = generation?.spans ?? [];
  for (const [i, { first, firstOffset, previousEnd, fellBack }] of spans.entries()) {
    // A log that begins at 0 once held every queue offset.
    const from = fellBack ? undefined : (spans[i - 1]?.end ?? (log.start === 0 ? 0 : undefined));
    yield { from, until: first, after: previousEnd, before: firstOffset };
  }
  const after = generation?.lastEnd ?? 0;
  const hasOldUnits = sequences.of(audit.topic, audit.queueId).spans.at(-1)?.hasLastUnit;
  const beganAgain =
    generation && !hasOldUnits && (units.at(audit.topic, audit.queueId, 0)?.physicalOffset ?? -1) >= after;
  const from = beganAgain ? 0 : (generation?.end ?? (audit.unreadable ?? audit.ahead)?.firstQueueOffset);
  if (from !== undefined) yield { from, after, before: Infinity };
}
