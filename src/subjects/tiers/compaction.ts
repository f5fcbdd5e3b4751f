// Holds each compaction log against its own units, and against the queue that it is a copy of.

import { loadCompaction, type LoadedCompaction } from '../../broker/load-compaction.js';
import { possibleEras } from '../../broker/possible-releases.js';
import { BATCH_UNIT_SIZE, readBatchUnitFields } from '../../formats/batch-unit.js';
import { viewOf } from '../../formats/bytes.js';
import { RecordView } from '../../formats/commit-log/record-view.js';
import { isCompacted } from '../../formats/config/topics.js';
import { queueKey } from '../../store/layout.js';
import { FileWindow } from '../../store/log/file-window.js';
import { QueueMessages } from '../../store/queues/queue-messages.js';
import { readSegment, type Segment } from '../../store/segment-set.js';
import { CompactedQueue } from '../../store/tiers/compacted.js';
import { knownTopics } from '../../survey/config/names.js';
import { isComplete, type Survey } from '../../survey/survey.js';

export interface CompactionAudit extends LoadedCompaction {
  /** The messages that consumers cannot get from its files, and where the first is. */
  damaged?: { messages: number; file: string; filePosition: number };
  /** The queue's last messages, which a start will not add. */
  lacking?: { messages: number; queueOffset: number };
  /** How many queue offsets it has beyond the queue's end. */
  ahead?: number;
}

const audits = new WeakMap<Survey['log'], CompactionAudit[]>();

/** The check and the forecast both ask. */
export function auditCompaction(survey: Survey): CompactionAudit[] {
  if (!audits.has(survey.log)) audits.set(survey.log, [...audit(survey)]);
  return audits.get(survey.log)!;
}

function* audit(survey: Survey): Generator<CompactionAudit> {
  const { layout, broker, role } = survey;
  const era = possibleEras(survey).at(-1)!;
  if (broker || !era.hasCompaction || layout.settings.enableCompaction === false) return;
  const topics = knownTopics(survey.config.topics);
  const loaded = new Map(
    loadCompaction(survey, era).map((each, i) => [
      Number.isNaN(each.queueId) ? `${i}` : queueKey(each.topic, each.queueId),
      each,
    ]),
  );
  for (const [key, { topic, queueId }] of survey.audits) {
    if (!loaded.has(key) && isCompacted(topics?.get(topic)))
      loaded.set(key, { topic, queueId, queue: new CompactedQueue(layout.root, topic, queueId), obstacle: undefined });
  }
  for (const each of loaded.values()) {
    // A deleted topic leaves its folders behind. A slave fetches an empty compaction log from its master.
    const isRead = (!topics || isCompacted(topics.get(each.topic))) && !(role === 'slave' && each.queue.length === 0);
    if (each.obstacle?.isFatal || (each.obstacle && isRead)) yield each;
    else if (isRead) {
      const damaged = findDamage(survey, each);
      yield { ...each, damaged, ...(!damaged && isComplete(survey) && compareEnds(survey, each)) };
    }
  }
}

function findDamage({ layout, readFrom }: Survey, { topic, queueId, queue }: LoadedCompaction) {
  const window = new FileWindow();
  const record = new RecordView();
  let damaged: CompactionAudit['damaged'];
  const logFiles = new Map(queue.log.segments.map((file) => [file.start, file]));
  try {
    for (const units of queue.units.segments.slice(readFrom === undefined ? 0 : -1)) {
      const file = logFiles.get(units.start);
      if (!file) continue;
      window.open(file);
      const note = ({ path }: Segment, filePosition: number) =>
        (damaged ??= { messages: 0, file: path, filePosition }).messages++;
      const isRecordAt = (position: number) => position >= 0 && position < file.size && !window.check(record, position);
      const view = viewOf(readSegment(units, 0, units.size));
      let end = 0;
      let at = 0;
      for (
        let unit;
        at + BATCH_UNIT_SIZE <= units.size && (unit = readBatchUnitFields(view, at));
        at += BATCH_UNIT_SIZE
      ) {
        const position = unit.physicalOffset - file.start;
        const place = isRecordAt(position) && record.totalSize === unit.size ? record.place : undefined;
        if (place?.topic !== topic || place.queueId !== queueId || place.queueOffset !== unit.base) note(file, end);
        end = place || position === end ? position + unit.size : end;
      }
      // The broker ends a file at its first unused unit. After a crash, the replay gives the last records theirs.
      if (layout.aborted && units === queue.units.segments.at(-1)) continue;
      for (; isRecordAt(end); end += record.totalSize) note(units, at);
    }
  } finally {
    window.close();
  }
  return damaged;
}

/** Past so many, the rest are taken to be like them. */
const MOST_READ = 10_000;

function compareEnds(
  survey: Survey,
  { topic, queueId, queue }: LoadedCompaction,
): Pick<CompactionAudit, 'lacking' | 'ahead'> {
  const { layout, recoveryStart } = survey;
  const audit = survey.audits.get(queueKey(topic, queueId));
  const end = Math.max(audit?.max ?? 0, audit?.nextQueueOffset ?? 0);
  if (queue.max > end) return { ahead: queue.max - end };
  const messages = new QueueMessages(layout, topic, queueId);
  const from = Math.max(queue.max, messages.min);
  let lacking: CompactionAudit['lacking'];
  for (let queueOffset = from; queueOffset < messages.max; queueOffset++) {
    if (queueOffset === from + MOST_READ) {
      if (lacking) lacking.messages += messages.max - queueOffset;
      break;
    }
    const record = messages.at(queueOffset);
    if (record && layout.aborted && record.physicalOffset >= recoveryStart) break;
    // One with no key is never copied, and one with no body is dropped by the next compaction.
    if (record?.properties.get('KEYS')?.trim() && record.body.length > 0)
      (lacking ??= { messages: 0, queueOffset }).messages++;
  }
  return { lacking };
}
