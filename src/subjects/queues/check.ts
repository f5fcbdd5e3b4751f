import { Tally } from '../../broker/report.js';
import { byRepair, choice, type DraftFinding, type Place } from '../../findings/finding.js';
import { SCHEDULE_TOPIC } from '../../formats/commit-log/layout.js';
import { decodeQueueUnit, QUEUE_UNIT_SIZE } from '../../formats/queue-unit.js';
import { encodeSegmentName } from '../../formats/segment-name.js';
import { say } from '../../formats/voice.js';
import { behavioursOf } from '../../releases/eras.js';
import { fileSizeOf, type StoreLayout } from '../../store/layout.js';
import { readerOf } from '../../store/queues/batch-reader.js';
import { EXT_DIR } from '../../store/queues/special-queues.js';
import { ownsRecords } from '../../store/queues/storage.js';
import { gapsBetween, isUniform, wrongSized } from '../../store/segment-set.js';
import type { OffsetSet } from '../../survey/queues/claims.js';
import { hasFault, type QueueAudit } from '../../survey/queues/queue-state.js';
import { absentLog, logDamage, unitsAhead } from '../../survey/survey.js';
import { count, excerpt, offsetRange } from '../../text/wording.js';
import { queueAdvice, type CheckContext } from '../subject.js';
import { finding } from './findings.js';

/** Every unit against its record, and every record against its unit. */
export function* checkQueues(context: CheckContext): Generator<DraftFinding> {
  const resetByHand = new Set(context.levels.filter((level) => level.resetByHand).map(({ queue }) => queue));
  const audits = [...context.audits.values()].filter((audit) => !resetByHand.has(audit));
  const lacking = audits.filter((audit) => hasFault(audit, 'units-missing'));
  if (lacking.length > 1 && audits.every(({ hasFiles }) => !hasFiles)) {
    const messages = lacking.reduce((sum, { topic, missing }) => sum + (ownsRecords(topic) ? missing!.count : 0), 0);
    const message = `${lacking[0]!.storage.holds === 'files' ? 'There are no queue files' : 'RocksDB holds no queue'}, but the log has ${count(messages, 'record')} for ${count(lacking.length, 'queue')}.`;
    yield finding('queue-units-missing', message, { file: 'consumequeue', messages, ...byRepair('rebuild-queue') });
    return;
  }
  for (const audit of audits) yield* checkQueue(context, audit);
  yield* checkTails(context, audits);

  const retired = new Tally<string>();
  for (const { topic, retired: records } of audits) if (topic !== SCHEDULE_TOPIC) retired.add(topic, records);
  const doubtful = new Set(audits.filter(({ mayBeLost }) => mayBeLost).map(({ topic }) => topic));
  for (const [topic, messages] of retired) {
    if (doubtful.has(topic)) {
      const message = `Topic ${excerpt(topic)} has ${count(messages, 'record')} and no queue.`;
      yield finding('topic-may-be-recreated', message, {
        topic,
        messages,
        needs: ['rebuild-queue'],
        run: choice('repair', ['--revive', topic]),
      });
      continue;
    }
    const message = `Topic ${excerpt(topic)} has ${count(messages, 'record')} from before it, or its queues, were deleted.`;
    yield finding('topic-deleted', message, { topic, messages });
  }
}

function* checkQueue(context: CheckContext, audit: QueueAudit): Generator<DraftFinding> {
  const { missing, wrong, wrongTags, displaced, revived, files, topic } = audit;
  const queueFileSize = fileSizeOf(context.layout, files);
  if (!(missing ?? wrong ?? wrongTags ?? displaced ?? revived) && (!files || isUniform(files, queueFileSize))) return;
  const name = `${excerpt(topic)}/${audit.queueId}`;
  const advice = queueAdvice(context, topic);
  const about = ({ firstQueueOffset, count: messages }: OffsetSet) => ({
    ...placeInQueue(context, audit, firstQueueOffset),
    messages,
    ...advice,
  });
  // A file that was cut short has a finding of its own, which stands for the units that it lost.
  const isCutShort = files !== undefined && wrongSized(files.segments, queueFileSize, false).length > 0;
  const [gap] = files ? gapsBetween(files, queueFileSize) : [];

  if (wrong && !(isCutShort && wrong.count === 1)) {
    const reader = readerOf(files, queueFileSize);
    const found =
      reader.read(wrong.firstQueueOffset) === 'unused'
        ? 'is not a valid unit'
        : `has offset ${reader.physicalOffset} and size ${reader.size}`;
    const expected =
      wrong.physicalOffset === reader.physicalOffset ? '' : `; its record is at offset ${wrong.physicalOffset}`;
    const more = missing ? ` It also lacks ${count(missing.count, 'unit')}.` : '';
    const message = `Queue ${name} has ${count(wrong.count, 'wrong unit')} at ${offsetRange(wrong)}. The first ${found}${expected}.${more}`;
    yield finding('queue-units-wrong', message, { ...about(wrong), messages: wrong.count + (missing?.count ?? 0) });
  } else if (missing && !isCutShort && !willBeDispatched(context, audit)) {
    const state = audit.hasFiles ? 'lacks the units of' : `has no ${audit.storage.holds}, but the log has`;
    const message = `Queue ${name} ${state} ${count(missing.count, audit.storage.hasFixedPlaces ? 'record' : 'message')} at ${offsetRange(missing)}.`;
    yield finding('queue-units-missing', message, about(missing));
  } else if (gap) {
    const message = `Queue ${name} lacks the file ${encodeSegmentName(gap.start)}.`;
    yield finding('queue-units-missing', message, {
      ...placeInQueue(context, audit, gap.start / QUEUE_UNIT_SIZE),
      ...advice,
    });
  }
  if (wrongTags && !wrong && !missing && !audit.hasBadExt) {
    const what = describeWrongTags(context.layout, audit);
    const message = `Queue ${name} has ${count(wrongTags.count, 'unit')} with ${what}, at ${offsetRange(wrongTags)}.`;
    yield finding('queue-tags-wrong', message, about(wrongTags));
  }
  if (revived && topic === SCHEDULE_TOPIC) {
    const message = `Queue ${name} has ${count(revived.count, 'old unit')} after its last record, at ${offsetRange(revived)}: it was once cut there.`;
    const consequence = say(
      'The next start takes them for new, and delivers their messages, also those that it delivered before.',
      '下次启动会把它们当作新条目并投递其消息，包括以前投递过的。',
    );
    yield finding('queue-units-wrong', message, { ...about(revived), consequence });
  }
  if (displaced && topic !== SCHEDULE_TOPIC) {
    const message = `In queue ${name}, later records took ${offsetRange(displaced)} from ${count(displaced.count, 'earlier one')}.`;
    yield finding('queue-offsets-reused', message, {
      ...placeInQueue(context, audit, displaced.firstQueueOffset),
      messages: displaced.count,
    });
  }
}

function willBeDispatched(context: CheckContext, { missing, addedAtStart, wrong }: QueueAudit): boolean {
  if (addedAtStart) return true;
  const isAtTheEnd = missing !== undefined && !wrong && missing.physicalOffset >= context.dispatchedEnd;
  return (
    isAtTheEnd && behavioursOf('dispatchesAtCleanStart', context.brokerVersion).every((records) => records === 'all')
  );
}

/** A crash leaves many queues behind or ahead of the log at once, so each of the two is one finding. */
function* checkTails(context: CheckContext, audits: QueueAudit[]): Generator<DraftFinding> {
  const behind = audits.filter((audit) => willBeDispatched(context, audit));
  if (behind[0]) {
    const messages = behind.reduce((sum, { missing }) => sum + missing!.count, 0);
    const message = `Units are still to be written for ${count(messages, 'record')} in ${count(behind.length, 'queue')}.`;
    yield finding('queue-behind-log', message, {
      ...placeInQueue(context, behind[0], behind[0].missing!.firstQueueOffset),
      messages,
    });
  }

  const ahead = audits.filter((audit) => audit.ahead && ownsRecords(audit.topic));
  const isExplained = [...absentLog(context), ...logDamage(context)].some(({ start }) => start >= context.log.end);
  if (ahead[0] && !isExplained) {
    const messages = unitsAhead(context);
    const message = `The log ends at offset ${context.log.end}, but the queues point up to ${context.dispatchedEnd}, with ${count(messages, 'unit')} in ${count(ahead.length, 'queue')}.`;
    yield finding('queue-ahead-of-log', message, {
      ...placeInQueue(context, ahead[0], ahead[0].ahead!.firstQueueOffset),
      messages,
      severity: context.layout.aborted ? 'warning' : undefined,
      ...byRepair(['restore-tail', 'rebuild-queue']),
    });
  }
}

function placeInQueue({ layout }: CheckContext, audit: QueueAudit, queueOffset: number): Place {
  const { topic, queueId, storage } = audit;
  return { ...storage.locate(layout, audit, queueOffset), topic, queueId, queueOffset: BigInt(queueOffset) };
}

/** Completes "units with". */
function describeWrongTags(layout: StoreLayout, { topic, storage, files, wrongTags }: QueueAudit): string {
  if (!storage.hasFixedPlaces) return "a tag hash or a store time that is not their record's";
  const address = decodeQueueUnit(readerOf(files, layout.queueFileSize).bytes(wrongTags!.firstQueueOffset)).extPosition;
  if (address !== undefined && address < 2n ** 48n)
    return `an address in ${EXT_DIR} that does not lead to their record's tags and time (the first is ${address})`;
  return topic === SCHEDULE_TOPIC ? 'an impossible due time' : "a tag hash that is not their record's";
}
