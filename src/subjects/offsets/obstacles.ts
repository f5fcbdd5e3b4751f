// Without a scan we cannot prove a queue sound, but we can see the faults that would misplace its start or its end.

import type { Obstacle } from '../../findings/finding.js';
import type { CommitLogRecord } from '../../formats/commit-log/record.js';
import { takesOffset } from '../../formats/further-offsets.js';
import { say } from '../../formats/voice.js';
import { fileSizeOf, filesOf, queueKey, type StoreLayout } from '../../store/layout.js';
import { recordFrom } from '../../store/log/log-reader.js';
import { QueueMessages } from '../../store/queues/queue-messages.js';
import { hasAnyQueue } from '../../store/queues/storage.js';
import { hasBadFiles } from '../../store/segment-set.js';
import { furthestOffsets } from '../../survey/config/topic-history.js';
import { isSystemTopic } from '../../survey/queues/audit.js';
import { hasFault, MISLEADING, type QueueAudit } from '../../survey/queues/queue-state.js';
import type { Survey } from '../../survey/survey.js';
import { excerpt } from '../../text/wording.js';

export const LACKS_UNITS = say('lacks units for messages that the log holds', '缺少 CommitLog 中某些消息的条目');

export function whyMisleading({ topic, queueId }: { topic: string; queueId: number }, fault: string): Obstacle {
  const why = say(
    `Queue ${excerpt(topic)}/${queueId} ${fault}, so its offsets cannot be told.`,
    `队列 ${excerpt(topic)}/${queueId} ${fault}，所以无法确定其位点。`,
  );
  return { code: 'queue-damaged', why, first: 'rebuild-queue' };
}

/** What a search of the queue's own files shows, as a clause. */
export function findFault(layout: StoreLayout, queue: QueueMessages): string | undefined {
  const { topic, queueId, min, max } = queue;
  const files = filesOf(layout, topic, queueId);
  if (files && hasBadFiles(files, fileSizeOf(layout, files), layout.aborted))
    return say('lacks a file, or has one of the wrong size', '缺少文件，或有文件大小不对');
  if (min < max && !ownRecordAt(queue, max - 1))
    return say('ends in a unit that does not lead to its record', '的最后一个条目指不到对应的记录');
  if (hasAnyQueue(layout)) return undefined;
  const hasRecords = recordFrom(layout, layout.log.segments[0]?.start ?? 0) !== undefined;
  return hasRecords ? say('is gone, like every other', '和其他所有队列一样不见了') : undefined;
}

/** After a scan, only the faulty queues need that search. One that is wholly lost misleads only a group that has read it. */
export function misleadingQueue(survey: Survey, queues: readonly QueueAudit[]): Obstacle | undefined {
  const read = furthestOffsets(survey);
  for (const queue of queues.filter((each) => !isSystemTopic(each.topic) && hasFault(each, ...MISLEADING))) {
    const { topic, queueId, hasFiles } = queue;
    const lacksUnits = hasFault(queue, 'units-missing') && (hasFiles || (read.get(queueKey(topic, queueId)) ?? 0) > 0);
    const fault = findFault(survey.layout, new QueueMessages(survey.layout, topic, queueId));
    if (fault !== undefined || lacksUnits) return whyMisleading(queue, fault ?? LACKS_UNITS);
  }
  return undefined;
}

/**
 * The record that a queue offset points to, if it names that queue offset: in its header, in its inner batch or as a
 * light one.
 */
export function ownRecordAt(queue: QueueMessages, queueOffset: number): CommitLogRecord | undefined {
  const record = queue.at(queueOffset);
  return record && takesOffset(record, queue.topic, queue.queueId, queueOffset) ? record : undefined;
}
