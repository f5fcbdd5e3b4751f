import type { BatchUnitFields } from '../../../formats/batch-unit.js';
import { getInt64, viewOf } from '../../../formats/bytes.js';
import { MIN_RECORD_SIZE } from '../../../formats/commit-log/layout.js';
import { encodeQueueUnit, QUEUE_UNIT_SIZE } from '../../../formats/queue-unit.js';
import { bisect } from '../../../store/bisect.js';
import { savedDispatchedEnd } from '../../../store/dispatch.js';
import { queueKey, type StoreLayout } from '../../../store/layout.js';
import { recordAt } from '../../../store/log/log-reader.js';
import { BatchQueue } from '../../../store/queues/batch-queue.js';
import { readerOf } from '../../../store/queues/batch-reader.js';
import type { QueueFiles } from '../../../store/queues/queue-files.js';
import { ownsRecords, storageOf, type QueueStorage } from '../../../store/queues/storage.js';
import { isFolderName } from '../../../store/read.js';
import { knownTopics } from '../../../survey/config/names.js';
import { judgeTables } from '../../../survey/config/tables.js';
import type { Generation, RightUnits } from '../../../survey/queues/generations.js';
import { lightUnitTest } from '../../../survey/queues/light-queues.js';
import type { QueueAudit } from '../../../survey/queues/queue-state.js';
import type { Survey } from '../../../survey/survey.js';
import { filler, writerOf } from './write-queue.js';

/** What a queue is to become. */
export interface QueuePlan {
  topic: string;
  queueId: number;
  storage: QueueStorage;
  min: number;
  max: number;
  units: RightUnits[];
  /** Messages that get a unit, and queue offsets in mid-queue that no record has. */
  recovered: number;
  fillers: number;
  /** The physical offsets of records that lose their queue offset to a later one, and that a consumer could read, or may have. */
  displaced: number[];
  /** Its last record names queue offset 0, and that may be damage. The records before it are among the displaced. */
  isInDoubt?: boolean;
}

export type OffsetTest = (physicalOffset: number) => boolean;

/** A jump further than this is a damaged header, not a gap. */
const MAX_GAP = 1_000_000;

/** Works out a queue from its records' own offsets. Returns why not, where that would be a guess. */
export function planQueue(
  survey: Survey,
  audit: QueueAudit,
  isPlaceholder: OffsetTest,
  confirmedEnd: number,
): QueuePlan | string {
  const { topic, queueId, storage } = audit;
  const { hasFixedPlaces } = storage;
  const generation = survey.generations.get(queueKey(topic, queueId));
  if (!isFolderName(topic) || queueId < 0) return 'no broker makes a queue of that name';
  if (audit.unreadable) return 'some of its records cannot be read';
  if (audit.hasAlteredRecord) return "a record's header is in doubt";
  if (hasFixedPlaces && generation?.rightUnits.some(repeatsRecord))
    return 'it has inner batches, and nothing says that its topic has batch queues';
  const plan = { topic, queueId, storage, units: [], recovered: 0, fillers: 0, displaced: [] };
  if (!generation && !hasFixedPlaces) {
    const { base = 0, count = 0 } = expiredBatchUnits(survey.layout, audit.files).at(-1) ?? {};
    return { ...plan, min: base + count, max: base + count };
  }
  if (!generation) {
    const length = writerOf(survey.layout, topic, queueId).lengthLeft();
    return isMultiDispatched(survey, audit) ? 'other topics write to it' : { ...plan, min: length, max: length };
  }

  const reader = readerOf(audit.files, survey.layout.queueFileSize);
  const keeps = lightUnitTest(survey.layout, topic, queueId);
  const isKept = (queueOffset: number) =>
    !!keeps && reader.read(queueOffset) === 'message' && keeps(reader.physicalOffset, reader.size);
  const gaps = generation.spans
    .slice(1)
    .map((span, i) => ({ queueOffset: generation.spans[i]!.end, span }))
    .filter(({ queueOffset, span }) => queueOffset < span.first && !(isKept(queueOffset) && isKept(span.first - 1)));
  const fillers = gaps.reduce((sum, { queueOffset, span }) => sum + span.first - queueOffset, 0);
  let min = generation.spans[0]!.first;
  while (isKept(min - 1)) min--;
  const isLoneJump = gaps.some(({ span }) => !span.vouched && span.end - span.first === 1);
  if (!(min >= 0 && min < 2 ** 48) || fillers > MAX_GAP || isLoneJump) return 'its offsets jump';
  // RocksDB drops filler as expired, and a consumer stops at the gap.
  const takesFiller = hasFixedPlaces && storage.holds === 'files';
  if (!takesFiller && gaps.length > 0) return 'the log has no record for some of its queue offsets';
  // Filler points to offset 0, and a consumer that meets it passes over all that the log's first file holds.
  const needsFiller = [
    ...(min > 0 && takesFiller ? generation.spans.slice(0, 1) : []),
    ...gaps.map(({ span }) => span),
  ];
  const isInFirstFile = needsFiller.some(
    ({ firstOffset, vouched }) => firstOffset < survey.layout.logFileSize && !(vouched && gaps.length === 0),
  );
  if (isInFirstFile) return 'the log has no record for some of its queue offsets';
  if (isMultiDispatched(survey, audit)) return 'other topics write to it';
  const { units: right, max: claimed } = unitsBefore(generation, confirmedEnd);
  let max = claimed;
  while (isKept(max)) max++;
  const { recovered, displaced } = compareWithOld(survey, audit, generation, right, isPlaceholder);
  const units = [...right, ...gaps.map(({ queueOffset, span }) => filler(queueOffset, span.first - queueOffset))];
  // One header alone says that the topic was deleted, unless another of its queues began again too.
  const isInDoubt =
    generation.earlier.length > 0 &&
    ![...survey.sequences.values()].some(
      (other) =>
        other.topic === topic && other.queueId !== queueId && other.spans.slice(1).some(({ first }) => first === 0),
    );
  // RocksDB had yet to save that the topic was deleted, and a start too would write the new units over the old.
  const [{ first, fellBack, firstOffset }] = generation.spans as [Generation['spans'][number]];
  if (
    survey.layout.aborted &&
    first === 0 &&
    fellBack &&
    firstOffset >= (savedDispatchedEnd(survey.layout) ?? Infinity)
  )
    return { ...plan, min, max, units, recovered, fillers };
  const lost = isInDoubt ? [...displaced, ...generation.earlier] : displaced;
  return { ...plan, min, max, units, recovered, fillers, displaced: lost, isInDoubt };
}

function repeatsRecord({ bytes }: RightUnits): boolean {
  const view = viewOf(bytes);
  for (let at = QUEUE_UNIT_SIZE; at < bytes.length; at += QUEUE_UNIT_SIZE)
    if (getInt64(view, at) === getInt64(view, at - QUEUE_UNIT_SIZE)) return true;
  return false;
}

function isMultiDispatched({ layout, hasMultiDispatch }: Survey, audit: QueueAudit): boolean {
  const { topic, storage, files, wrong } = audit;
  if (!ownsRecords(topic) || !storage.hasFixedPlaces || !hasMultiDispatch || !wrong) return false;
  const record = recordAt(layout, readerOf(files, layout.queueFileSize).unitAt(wrong.firstQueueOffset)?.physicalOffset);
  return record !== undefined && record.topic !== topic && record.properties.has('INNER_MULTI_DISPATCH');
}

/**
 * Sets the units that change against those that they replace. In a shifted queue most records only move: they were
 * readable before, and are so afterwards.
 */
function compareWithOld(
  { layout }: Survey,
  audit: QueueAudit,
  generation: Generation,
  right: RightUnits[],
  isPlaceholder: OffsetTest,
) {
  const reader = readerOf(audit.files, layout.queueFileSize);
  const replaced = new Set<number>();
  const note = (from: number, until: number) => {
    // A damaged batch unit can name any queue offset.
    for (let at = from; at < Math.min(until, audit.max); at = reader.skipGap(at + 1))
      if (reader.read(at) === 'message' && !isPlaceholder(reader.physicalOffset)) replaced.add(reader.physicalOffset);
  };
  for (const { queueOffset, bytes } of right) note(queueOffset, queueOffset + bytes.length / QUEUE_UNIT_SIZE);
  note(generation.end!, Infinity);

  let recovered = 0;
  for (const { bytes } of right) {
    const view = viewOf(bytes);
    for (let at = 0, last = -1, isNew = false; at < bytes.length; at += QUEUE_UNIT_SIZE) {
      const offset = getInt64(view, at);
      // The queue offsets of an inner batch share one record.
      if (offset !== last) isNew = !replaced.delete(offset) && !isPlaceholder(offset);
      if (isNew) recovered++;
      last = offset;
    }
  }
  const keepsUnit = (queueOffset: number, offset: number) => {
    const units = right[bisect(0, right.length, (i) => right[i]!.queueOffset > queueOffset) - 1];
    const isReplaced =
      queueOffset >= generation.end! ||
      (units && queueOffset < units.queueOffset + units.bytes.length / QUEUE_UNIT_SIZE);
    return !isReplaced && reader.unitAt(queueOffset)?.physicalOffset === offset;
  };
  const displaced = [...replaced].filter((offset) => {
    const record = recordAt(layout, offset);
    if (record?.topic !== audit.topic || record.queueId !== audit.queueId) return false;
    return !keepsUnit(Number(record.queueOffset), offset);
  });
  return { recovered, displaced: [...new Set([...displaced, ...generation.displaced])] };
}

/**
 * A queue whose records have all expired has only its last file to tell its length. If that is lost, the furthest
 * group's offset is the best that is left. The last unit stands for an expired record, since one of filler would keep
 * the broker from ever adding another.
 */
export function planIdleQueues(survey: Survey): QueuePlan[] {
  const { layout, log, config, audits } = survey;
  const topics = knownTopics(config.topics);
  const plans = new Map<string, QueuePlan>();
  const expired = { physicalOffset: BigInt(log.start - MIN_RECORD_SIZE), size: MIN_RECORD_SIZE, tagsCode: 0n };
  const offsets = log.start > 0 ? judgeTables(survey)?.offsets.kept?.value.offsets : undefined;
  for (const { topic, queueId, offset } of offsets ?? []) {
    const key = queueKey(topic, queueId);
    const audit = audits.get(key);
    const known = topics?.get(topic);
    const isLost = !audit?.hasFiles && (audit?.recordsEnd ?? 0) === 0;
    const storage = storageOf(layout, topic, known);
    const isPlain = known && storage.hasFixedPlaces && isFolderName(topic) && queueId >= 0;
    const max = Number(offset);
    // Each message took some bytes of the log that has expired.
    if (!isLost || !isPlain || max <= (plans.get(key)?.max ?? 0) || max * MIN_RECORD_SIZE > log.start) continue;
    const units = [{ queueOffset: max - 1, bytes: encodeQueueUnit(expired) }];
    plans.set(key, { topic, queueId, storage, min: max, max, units, recovered: 0, fillers: 0, displaced: [] });
  }
  return [...plans.values()];
}

/** The units of expired records that a queue's files begin with, as far as they follow each other. */
export function expiredBatchUnits(layout: StoreLayout, files: QueueFiles | undefined): BatchUnitFields[] {
  const queue = new BatchQueue(files?.segments ?? [], layout.special.batch.fileSize);
  const units: BatchUnitFields[] = [];
  for (let index = 0, unit; (unit = queue.unitAt(index)); index++) {
    const last = units.at(-1);
    if (unit.physicalOffset + unit.size > (layout.log.segments[0]?.start ?? 0)) break;
    if (last && last.base + last.count !== unit.base) break;
    units.push(unit);
  }
  return units;
}

/** The units to write and the queue's next free queue offset, without the records from a physical offset on. */
export function unitsBefore(generation: Generation, physicalEnd: number): { units: RightUnits[]; max: number } {
  for (const [i, { queueOffset, bytes }] of generation.lastEnd > physicalEnd ? generation.rightUnits.entries() : []) {
    const view = viewOf(bytes);
    for (let at = 0; at < bytes.length; at += QUEUE_UNIT_SIZE) {
      if (getInt64(view, at) < physicalEnd) continue;
      const last = at > 0 ? [{ queueOffset, bytes: bytes.subarray(0, at) }] : [];
      return { units: [...generation.rightUnits.slice(0, i), ...last], max: queueOffset + at / QUEUE_UNIT_SIZE };
    }
  }
  return { units: generation.rightUnits, max: generation.end! };
}
