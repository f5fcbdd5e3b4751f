// A sound record may have no place in a queue: an earlier one holds its queue offset, or its header names a queue that
// cannot be.

import { getInt64, viewOf } from '../../../formats/bytes.js';
import { moveRecord, RECORD_CRC_NAME } from '../../../formats/commit-log/encode-record.js';
import { FIELD_AT, LOST_FLAG, ROLLED_BACK } from '../../../formats/commit-log/layout.js';
import { frameOf } from '../../../formats/commit-log/record-view.js';
import type { CommitLogRecord } from '../../../formats/commit-log/record.js';
import { LIGHT_NAMES, takesOffset } from '../../../formats/further-offsets.js';
import { QUEUE_UNIT_SIZE } from '../../../formats/queue-unit.js';
import type { RepairStep } from '../../../plan/part.js';
import { queueKey, type StoreLayout } from '../../../store/layout.js';
import { bytesOfRecord, recordAt } from '../../../store/log/log-reader.js';
import { readerOf } from '../../../store/queues/batch-reader.js';
import { hasPlainQueues } from '../../../store/queues/storage.js';
import { patchOf, type Patch } from '../../../store/segment-set.js';
import { isUserTopic, knownTopics } from '../../../survey/config/names.js';
import type { QueueAudit } from '../../../survey/queues/queue-state.js';
import { unitsAhead, type Survey } from '../../../survey/survey.js';
import { count, excerpt } from '../../../text/wording.js';
import { savedBySlave } from '../../delays/obstacles.js';
import { Appender, NewRecords, originalOf } from '../../delays/recover/appender.js';
import { limitOn } from '../../why-not.js';
import { addRestored, type LogPart } from './holes.js';

/** With more than this, it is a fork or a second generation of the queue, and no slip. */
const MAX_REISSUED = 100;

/**
 * Writes such records again at the log's end, where they get the next queue offset. The old ones become padding, so that no
 * rebuild meets them. One without a place that cannot be written again is given up.
 */
export function reissueRecords(survey: Survey, hasPeer: boolean): LogPart {
  const { layout, log, audits, altered, config } = survey;
  if (limitOn('append-log', layout)) return { steps: [], patches: [] };
  // Units past the end would seem to point to the new records, and a store of unknown role may be its peer's slave.
  const isMaster = survey.role === 'master' || (survey.role === undefined && !hasPeer);
  const mayAppend = isMaster && unitsAhead(survey) === 0 && !log.tail && !savedBySlave(survey);
  const placeless = altered.records.flatMap(({ record, place }) => (place ? [] : record));
  const crowded = mayAppend ? [...audits.values()].flatMap((audit) => crowdedOut(survey, audit)) : [];

  const appender = new Appender(survey, (topic, queueId) => {
    const audit = audits.get(queueKey(topic, queueId));
    return audit?.nextQueueOffset ?? audit?.max ?? 0;
  });
  const records = new NewRecords(survey, 0);
  const part = { steps: [] as RepairStep[], patches: [] as Patch[], mayRepeat: 0 };
  const lost: number[] = [];
  for (const record of [...crowded, ...placeless]) {
    const { topic, physicalOffset } = record;
    const isPlaceless = placeless.includes(record);
    const queueId = isPlaceless ? 0 : record.queueId;
    const isPlain = isUserTopic(topic) && hasPlainQueues(layout, topic) && !record.properties.has(LIGHT_NAMES);
    const hasQueue = !isPlaceless || knownTopics(config.topics)?.has(topic) === true;
    const original = mayAppend && isPlain && hasQueue ? originalOf(frameOf(bytesOfRecord(layout, record))) : undefined;
    const copy = original && records.copy(original, topic, queueId, false);
    const isWritten = copy !== undefined && appender.add(copy);
    if (!isWritten && !isPlaceless) continue;
    if (!isWritten) lost.push(Number(physicalOffset));
    // A group may have read it while its header was sound.
    else if (isPlaceless) part.mayRepeat++;
    const why = isPlaceless
      ? 'nothing shows which queue it was in'
      : `an earlier message holds its queue offset, ${record.queueOffset}`;
    const description = isWritten
      ? `Move the record at offset ${physicalOffset} to the end of queue ${excerpt(topic)}/${queueId}: ${why}.`
      : `Turn the record at offset ${physicalOffset} into padding: ${why}.`;
    addRestored(part, patchOf(Number(physicalOffset), asPadding(layout, record)), description);
  }
  const what = `${count(lost.length, 'message')} whose header names no queue of this store`;
  const losses = lost.length > 0 ? [{ what, layout, records: lost }] : [];
  return { ...part, patches: [...part.patches, ...appender.patches], losses };
}

/** The records whose queue offsets' units lead to earlier records that name those queue offsets too. */
function crowdedOut({ layout, generations }: Survey, { topic, queueId, wrong, files }: QueueAudit): CommitLogRecord[] {
  const generation = generations.get(queueKey(topic, queueId));
  if (!wrong || !hasPlainQueues(layout, topic)) return [];
  if (!generation?.spans.some(({ fellBack, first }) => fellBack && first > 0)) return [];
  const reader = readerOf(files, layout.queueFileSize);
  const records = [];
  for (const { queueOffset: first, bytes } of generation.rightUnits) {
    for (let at = 0; at < bytes.length && records.length <= MAX_REISSUED; at += QUEUE_UNIT_SIZE) {
      const queueOffset = first + at / QUEUE_UNIT_SIZE;
      const offset = getInt64(viewOf(bytes), at);
      const unit = reader.unitAt(queueOffset);
      const holder = unit && unit.physicalOffset < offset && recordAt(layout, unit.physicalOffset);
      const record = holder && takesOffset(holder, topic, queueId, queueOffset) && recordAt(layout, offset);
      if (record) records.push(record);
    }
  }
  // Where the later records end before the earlier ones do, the queue's next queue offset is in doubt too.
  return records.length <= MAX_REISSUED && generation.end! >= reader.findEnd() ? records : [];
}

function asPadding(layout: StoreLayout, record: CommitLogRecord): Uint8Array {
  const bytes = bytesOfRecord(layout, record);
  viewOf(bytes).setInt32(FIELD_AT.flag, LOST_FLAG);
  viewOf(bytes).setInt32(FIELD_AT.sysFlag, record.sysFlag | ROLLED_BACK);
  moveRecord(viewOf(bytes), 0, Number(record.physicalOffset), 0, record.properties.has(RECORD_CRC_NAME));
  return bytes;
}
