// Records whose bodies are sound, and whose header or properties have changed since they were written.

import { hasSoundRecordCrc } from '../../formats/commit-log/encode-record.js';
import { BORN_HOST_V6, FIELD_AT, LOST_FLAG, NOT_QUEUED, SCHEDULE_TOPIC } from '../../formats/commit-log/layout.js';
import { frameOf } from '../../formats/commit-log/record-view.js';
import { decodeRecord, type CommitLogRecord } from '../../formats/commit-log/record.js';
import { decodeQueueUnit } from '../../formats/queue-unit.js';
import { openQueue, queueKey, type StoreLayout } from '../../store/layout.js';
import { bytesOfRecord, recordAt, walkLog } from '../../store/log/log-reader.js';
import { readerOf } from '../../store/queues/batch-reader.js';
import { QueueMessages } from '../../store/queues/queue-messages.js';
import { ownsRecords } from '../../store/queues/storage.js';
import { MAX_ODD_RECORDS, ODD_TIME_STEP } from '../../store/scan/cells.js';
import { patchOf } from '../../store/segment-set.js';
import { excerpt } from '../../text/wording.js';
import { delayOfLevel } from '../scheduled/level-delay.js';
import type { Survey } from '../survey.js';
import type { Alterations, AlteredRecord } from './alterations.js';
import { findMisplaced } from './misplaced.js';
import { areZerosInTags, endsInZeros, propertiesFault, recordBefore, tagsByNeighbours } from './properties.js';

export function findAlterations(survey: Survey): Alterations {
  const { layout, log, audits, zeroedTail, settled } = survey;
  const soundAt = (offset: number) => {
    const record = offset < settled ? recordAt(layout, offset) : undefined;
    return !record || record.flag === LOST_FLAG ? [] : [record];
  };
  const odd = log.oddRecords.flatMap(soundAt);
  const unqueued = odd.filter(({ sysFlag }) => sysFlag & NOT_QUEUED);
  const { misplaced, doubted } = findMisplaced(survey, unqueued);
  const records: AlteredRecord[] = misplaced.map((each) => ({ ...each, patch: patchFor(layout, each) }));

  for (const [record, storeTimestamp] of wrongTimes(survey, odd)) {
    if (records.some((each) => each.record.physicalOffset === record.physicalOffset)) continue;
    const place = { topic: record.topic, queueId: record.queueId, queueOffset: Number(record.queueOffset) };
    const altered = { record, place, storeTimestamp };
    records.push({ ...altered, reasons: ['neighbours'], patch: patchFor(layout, altered) });
  }

  // A record that is torn at the log's end, or before a hole, is part of that damage.
  const damageStarts = new Set(log.damages.map(({ start }) => start));
  const precedesDamage = (record: CommitLogRecord) =>
    damageStarts.has(Number(record.physicalOffset) + record.totalSize);
  const isTorn = (record: CommitLogRecord) =>
    record.physicalOffset === zeroedTail?.physicalOffset || precedesDamage(record);
  const badProperties = odd.flatMap((record) => {
    const bytes = bytesOfRecord(layout, record);
    const cause = propertiesFault(bytes);
    return cause === undefined || isTorn(record) || areZerosInTags(layout, record, bytes) ? [] : { record, cause };
  });

  const torn = [];
  for (const audit of audits.values()) {
    const { topic, queueId, wrongTags } = audit;
    if (!wrongTags || wrongTags.count > 2) continue;
    for (const queueOffset of new Set([wrongTags.firstQueueOffset, wrongTags.lastQueueOffset])) {
      const record = new QueueMessages(layout, topic, queueId).at(queueOffset);
      if (record && precedesDamage(record) && endsInZeros(bytesOfRecord(layout, record)))
        torn.push(Number(record.physicalOffset));
      if (!record || isTorn(record) || record.flag === LOST_FLAG) continue;
      doubted.add(Number(record.physicalOffset));
      const isKnown = [...badProperties, ...records].some(
        (each) => each.record.physicalOffset === record.physicalOffset,
      );
      const isPlain = !isKnown && ownsRecords(topic) && topic !== SCHEDULE_TOPIC;
      const tags = isPlain ? tagsByNeighbours(layout, audit, queueOffset, record) : undefined;
      if (tags === undefined) continue;
      const altered = { record, place: { topic, queueId, queueOffset }, tags };
      const patch = patchFor(layout, altered);
      if (patch) records.push({ ...altered, reasons: ['unit', 'neighbours'], patch });
      else badProperties.push({ record, cause: `its unit has the tags ${excerpt(tags)}, which it lacks` });
    }
  }
  const known = [...records, ...badProperties].map(({ record }) => Number(record.physicalOffset));
  return { records, badProperties, doubted: [...new Set([...doubted, ...known])], torn };
}

/** The records whose store time is far from their own born time and from those of both neighbours, with a better one. */
function* wrongTimes(survey: Survey, odd: readonly CommitLogRecord[]): Generator<[CommitLogRecord, number]> {
  const { layout, log } = survey;
  const isFar = (a: number, b: number) => Math.abs(a - b) > ODD_TIME_STEP;
  const before = ({ physicalOffset }: CommitLogRecord) => {
    const bytes = recordBefore(layout, Number(physicalOffset))?.bytes;
    return bytes && decodeRecord(bytes);
  };
  for (const record of odd.slice(0, MAX_ODD_RECORDS).flatMap((each) => [before(each) ?? [], each].flat())) {
    const { physicalOffset, totalSize, storeTimestamp, bornTimestamp } = record;
    if (!isFar(storeTimestamp, bornTimestamp) || hasSoundRecordCrc(bytesOfRecord(layout, record))) continue;
    const end = Number(physicalOffset) + totalSize;
    const [next] = walkLog(layout, end, log.end);
    const times = [before(record)?.storeTimestamp, next?.record.storeTimestamp].flatMap((time) => time ?? []);
    // The clock of a producer can be wrong too, but then it does not agree with the neighbours either.
    const isAlone = times.every(
      (time) => isFar(time, storeTimestamp) && !isFar(time, times.length > 1 ? times[0]! : bornTimestamp),
    );
    const isPossible = times.length === 1 && storeTimestamp > times[0]! && storeTimestamp < Date.now();
    if (times.length === 0 || !isAlone || isPossible) continue;
    const exact = storeTimeByUnit(survey, record);
    yield [record, exact === undefined || isFar(exact, times[0]!) ? times[0]! : exact];
  }
}

/** The unit of a parked record holds its store time plus the level's delay. */
function storeTimeByUnit({ layout, delays }: Survey, { topic, queueId, queueOffset }: CommitLogRecord) {
  const delay = topic === SCHEDULE_TOPIC ? delayOfLevel(queueId + 1, delays, layout) : undefined;
  if (!delay) return undefined;
  const unit = decodeQueueUnit(openQueue(layout, topic, queueId).bytes(Number(queueOffset)));
  return unit.kind === 'message' ? Number(unit.tagsCode) - delay.ms : undefined;
}

function patchFor(
  layout: StoreLayout,
  { record, place, tags, storeTimestamp }: Omit<AlteredRecord, 'patch' | 'reasons'>,
) {
  if (!place) return undefined;
  const bytes = Buffer.from(bytesOfRecord(layout, record));
  const { topicStart, topicLength } = frameOf(bytes);
  bytes.write(place.topic, topicStart, topicLength);
  bytes.writeInt32BE(place.queueId, FIELD_AT.queueId);
  bytes.writeBigInt64BE(BigInt(place.queueOffset), FIELD_AT.queueOffset);
  bytes.writeInt32BE(record.sysFlag & ~NOT_QUEUED, FIELD_AT.sysFlag);
  if (storeTimestamp !== undefined)
    bytes.writeBigInt64BE(BigInt(storeTimestamp), record.sysFlag & BORN_HOST_V6 ? 68 : 56);
  if (tags !== undefined) {
    const [start, wanted] = [topicStart + topicLength + 2, Buffer.from(`TAGS\x01${tags}`)];
    // Either the name or the value is as it was, and so is the length of both.
    const items = bytes.toString('latin1', start).split('\x02');
    const [name, value] = [wanted.toString('latin1', 0, 5), wanted.toString('latin1', 5)];
    const index = items.findIndex(
      (item) => item.length === wanted.length && (item.startsWith(name) || item.endsWith(value)),
    );
    if (index < 0) return undefined;
    const position = items.slice(0, index).reduce((at, item) => at + item.length + 1, start);
    wanted.copy(bytes, position);
  }
  return patchOf(Number(record.physicalOffset), bytes);
}

/** Marks the queues whose units must wait until these records are put right. `survey` has seen them as they were. */
export function applyAlterations({ audits, layout }: Survey, { records, badProperties, torn }: Alterations): void {
  for (const { record, place } of records.filter(({ storeTimestamp }) => storeTimestamp === undefined)) {
    for (const { topic, queueId } of [record, place ?? record]) {
      const audit = audits.get(queueKey(topic, queueId));
      if (audit) audit.hasAlteredRecord = true;
    }
    if (!place) audits.delete(queueKey(record.topic, record.queueId));
  }
  // Such a unit is the better evidence of the two.
  const offsets = new Set([...badProperties.map(({ record }) => Number(record.physicalOffset)), ...torn]);
  for (const audit of offsets.size > 0 ? audits.values() : []) {
    const { count = 3, firstQueueOffset = 0, lastQueueOffset = 0 } = audit.wrongTags ?? {};
    const reader = readerOf(audit.files, layout.queueFileSize);
    const isExplained = (queueOffset: number) =>
      reader.read(queueOffset) === 'message' && offsets.has(reader.physicalOffset);
    if (audit.topic !== SCHEDULE_TOPIC && count <= 2 && [firstQueueOffset, lastQueueOffset].every(isExplained))
      audit.wrongTags = undefined;
  }
}
