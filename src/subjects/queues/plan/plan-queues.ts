import { SCHEDULE_TOPIC } from '../../../formats/commit-log/layout.js';
import { TIMER_TOPIC } from '../../../formats/config/timers.js';
import { isReviveTopic } from '../../../formats/pop.js';
import { QUEUE_UNIT_SIZE } from '../../../formats/queue-unit.js';
import { say } from '../../../formats/voice.js';
import type { PlanPart, RepairStep } from '../../../plan/part.js';
import { refusal } from '../../../plan/refusal.js';
import { queueKey } from '../../../store/layout.js';
import { ownsRecords } from '../../../store/queues/storage.js';
import { knownTopics } from '../../../survey/config/names.js';
import { furthestOffsets } from '../../../survey/config/topic-history.js';
import { hasFault, REBUILT, type QueueAudit } from '../../../survey/queues/queue-state.js';
import { awaitsDispatch, type Survey } from '../../../survey/survey.js';
import { commandFor } from '../../../text/commands.js';
import { count, excerpt, number } from '../../../text/wording.js';
import { rebuildLimit, UNCONFIRMED } from '../../controller/obstacles.js';
import type { RepairContext } from '../../subject.js';
import { refusalFor } from '../../way-out.js';
import { planIdleQueues, planQueue, unitsBefore, type OffsetTest, type QueuePlan } from './queue-plan.js';
import { writeBatchQueues } from './write-batch-queues.js';
import { checkQueue, withoutBadExt, writerOf } from './write-queue.js';

const CODES: Record<(typeof REBUILT)[number], string[]> = {
  'units-missing': ['queue-units-missing', 'queue-behind-log'],
  'units-behind': ['queue-units-missing', 'queue-behind-log'],
  'units-wrong': ['queue-units-wrong'],
  'old-units': ['queue-units-wrong'],
  'tags-wrong': ['queue-tags-wrong'],
  'units-past-log': ['queue-ahead-of-log'],
  'bad-files': ['segment-wrong-size', 'queue-units-missing'],
  'bad-ext-files': ['segment-wrong-size'],
  'bad-bounds': ['queue-bounds-wrong'],
};

/** The codes under which `verify` reports what a rebuild of the queue puts right. */
export function codesOf(audit: QueueAudit): string[] {
  return REBUILT.flatMap((fault) => (hasFault(audit, fault) ? CODES[fault] : []));
}

/** Rebuilds the given queues, but for those of delay levels. */
export function planQueues(context: RepairContext, bad: readonly QueueAudit[], isPlaceholder: OffsetTest): PlanPart {
  const { survey, edits, wants } = context;
  const plans: QueuePlan[] = [];
  const notes: string[] = [];
  const confirmed = confirmedEnd(survey, bad);
  for (const audit of bad.filter(({ topic }) => topic !== SCHEDULE_TOPIC)) {
    const plan = planQueue(survey, audit, isPlaceholder, confirmed);
    const name = `${excerpt(audit.topic)}/${audit.queueId}`;
    if (typeof plan !== 'string') plans.push(plan);
    else if (bad.length > 1 && awaitsDispatch(survey, audit)) refuseStranding(`queue ${name}, since ${plan}`);
    else notes.push(`Queue ${name} is not rebuilt, since ${plan}.`);
  }
  if (survey.hasMultiDispatch && !survey.layout.special.lightIds && survey.dispatchedEnd === 0 && bad.length > 0)
    refuseStranding('the further queues that the log asks for, unless --conf has enableMultiDispatch=true');
  if (survey.role !== 'slave' && wants('queue-units-missing', 'consumer-offset-beyond-queue'))
    plans.push(...planIdleQueues(survey));

  plans.sort((a, b) => (a.topic === b.topic ? a.queueId - b.queueId : a.topic < b.topic ? -1 : 1));
  for (const plan of plans.filter(({ storage }) => storage.hasFixedPlaces)) {
    const audit = survey.audits.get(queueKey(plan.topic, plan.queueId));
    const units = withoutBadExt(survey.layout, edits, audit, plan, plan.units);
    writerOf(survey.layout, plan.topic, plan.queueId).write(edits, plan, units);
  }
  const batchPlans = plans.filter(({ storage }) => !storage.hasFixedPlaces);
  writeBatchQueues(survey, edits, batchPlans, confirmed);
  const losses = [false, true].flatMap((isInDoubt) => {
    const records = plans.flatMap((plan) => (Boolean(plan.isInDoubt) === isInDoubt ? plan.displaced : []));
    const which = isInDoubt
      ? 'of a topic that seems to have been deleted since (see the note)'
      : 'whose offset the broker gave to a later one';
    return records.length > 0
      ? { what: `${count(records.length, 'message')} ${which}`, layout: survey.layout, records }
      : [];
  });
  return {
    steps: plans.map((plan) => stepOf(plan, survey)),
    notes: [...notes, ...notesOnRevival(context, plans)],
    losses,
    check: () => plans.flatMap((plan) => checkQueue(survey.layout, plan)),
  };
}

function refuseStranding(what: string): never {
  const message = say(
    `mqstore cannot rebuild ${what}. With the other queues put back, the broker never would. Let it rebuild them all: see "Letting the broker rebuild" in the runbook.`,
    `mqstore 无法重建：${what}。如果只恢复其他队列，Broker 永远不会重建它。请让 Broker 全部重建：见应急手册中的“让 Broker 自己重建”。`,
  );
  throw refusal('other-queues-lack-units', message);
}

function stepOf(
  { topic, queueId, storage, min, max, units, recovered: records, fillers }: QueuePlan,
  { audits }: Survey,
): RepairStep {
  // A timer counts once it is released, and POP's records are no messages.
  const recovered = topic === TIMER_TOPIC || isReviveTopic(topic) ? 0 : records;
  const audit = audits.get(queueKey(topic, queueId));
  const name = `${excerpt(topic)}/${queueId}`;
  const written = units.reduce((sum, { bytes }) => sum + bytes.length / QUEUE_UNIT_SIZE, 0);
  const changes = [
    storage.hasFixedPlaces && written > recovered + fillers && `${count(written, 'unit')} written`,
    recovered > 0 && `${count(recovered, 'message')} recovered`,
    fillers > 0 && `${count(fillers, 'queue offset')} without a record marked as empty`,
    audit?.ahead && `${count(audit.ahead.count, 'unit')} past the log's end dropped`,
  ].filter(Boolean);
  const description =
    audit && hasFault(audit, ...REBUILT)
      ? `${audit.hasFiles ? 'Repair' : 'Rebuild'} ${storage.name} ${name}, from ${number(min)} to ${number(max)}${changes.length > 0 ? `: ${changes.join(', ')}` : ''}.`
      : `Put the idle queue ${name} back at ${number(max)}, where its furthest group is.`;
  return {
    kind: !storage.hasFixedPlaces
      ? 'rebuild-batch-queue'
      : ownsRecords(topic)
        ? 'rebuild-queue'
        : 'rebuild-light-queue',
    topic,
    queueId,
    minOffset: BigInt(min),
    maxOffset: BigInt(max),
    description,
  };
}

function notesOnRevival({ survey }: RepairContext, plans: readonly QueuePlan[]): string[] {
  if (survey.dispatchedEnd === 0 && plans.length > 0 && !knownTopics(survey.config.topics))
    return [
      say(
        'With topics.json and all queues lost, nothing shows which topics were deleted. Their messages come back too.',
        'topics.json 和所有队列都丢了，无法判断哪些 Topic 被删除过。它们的消息也会被找回。',
      ),
    ];
  return plans.flatMap(({ topic, queueId, isInDoubt }) =>
    isInDoubt
      ? say(
          `The last record of queue ${excerpt(topic)}/${queueId} has offset 0. If the topic was deleted and created again, this plan is right. If it never was, that offset is damaged, and \`${commandFor(survey, 'repair', '--revive', topic)}\` keeps all the messages.`,
          `队列 ${excerpt(topic)}/${queueId} 最后一条记录的位点是 0。如果该 Topic 被删除后重建过，这份计划是对的。如果从未删除过，说明该位点已损坏，\`${commandFor(survey, 'repair', '--revive', topic)}\` 可以保住全部消息。`,
        )
      : [],
  );
}

/** Where the records begin that the replicas may not have confirmed, and that a rebuild must not show to consumers. */
function confirmedEnd(survey: Survey, rebuilt: readonly QueueAudit[]): number {
  const end = rebuildLimit(survey, rebuilt);
  if (end === Infinity) return end;
  const read = furthestOffsets(survey);
  // A group that is ahead of its queue when the broker starts loses its place.
  const isReadFurther = (limit: number) =>
    rebuilt.some(({ topic, queueId }) => {
      const key = queueKey(topic, queueId);
      const generation = survey.generations.get(key);
      return generation && generation.lastEnd > limit && (read.get(key) ?? 0) > unitsBefore(generation, limit).max;
    });
  if (end === undefined || isReadFurther(end)) throw refusalFor(UNCONFIRMED, survey);
  return end;
}
