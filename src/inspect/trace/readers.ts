import { lightOffsetsOf } from '../../formats/further-offsets.js';
import { isElected } from '../../store/replication.js';
import { holdsBack } from '../../subjects/reach/barriers.js';
import { isFindingOf } from '../../subjects/reach/check.js';
import { excerpt, number } from '../../text/wording.js';
import { isAboutQueue, type Evidence, type Remarks } from './evidence.js';
import { noteCompaction } from './older.js';
import type { TraceConsumer, TraceEvent } from './report.js';
import type { Step } from './step.js';

/** Whether consumers can reach a record, and which of them have gone past it. */
export function readersOf(
  step: Step,
  evidence: Evidence,
  remarks: Remarks,
): Pick<TraceEvent, 'queued' | 'consumers' | 'unserved'> {
  const queued = isQueued(step, evidence, remarks);
  noteLightQueues(step, evidence, remarks);
  noteCompaction(step, evidence, remarks);
  if (queued === false) {
    remarks.cite(isAboutQueue(step));
    return { queued };
  }
  const consumers = consumersOf(step, evidence, remarks);
  return { queued, consumers, ...(isUnserved(step, consumers ?? [], evidence, remarks) && { unserved: true }) };
}

/** Whether the tables keep it from a group that has not passed it, or from all where no group has an offset. */
function isUnserved(step: Step, consumers: TraceConsumer[], evidence: Evidence, remarks: Remarks): boolean {
  const waiting = consumers.length > 0 ? consumers.flatMap(({ group, passed }) => (passed ? [] : group)) : [undefined];
  const barriers = evidence.barriersBefore(step).filter((each) => waiting.some((group) => holdsBack(each, group)));
  for (const barrier of barriers) remarks.cite((finding) => isFindingOf(barrier, finding, evidence.survey.config));
  return barriers.length > 0;
}

function isQueued(step: Step, evidence: Evidence, remarks: Remarks): boolean | null {
  // The broker ends a queue at its first unused unit, whatever follows.
  const isBeforeEnd = () => step.queueOffset < (evidence.endOf(step)?.max ?? 0);
  if (!evidence.isScanned && evidence.unitOf(step) && isBeforeEnd()) return true;
  const { layout, compared, settled, dispatchedEnd } = evidence.survey;
  if (!compared) return null;
  if (evidence.unitOf(step)) return step.offset >= settled || isBeforeEnd();
  if (step.offset < settled && !(isElected(layout) && step.offset >= dispatchedEnd)) return false;
  remarks.notes.add('The broker has yet to put its newest record into a queue.');
  return null;
}

function consumersOf(step: Step, evidence: Evidence, remarks: Remarks): TraceConsumer[] | undefined {
  const { topic, queueId, queueOffset } = step;
  const offsets = evidence.offsetsIn(topic);
  if (!offsets) return undefined;
  const { role } = evidence.store;
  const audit = evidence.endOf(step);
  // A slave holds its master's offsets, whatever its own queues have.
  const end = audit && role !== 'slave' ? Math.max(audit.max, audit.nextQueueOffset ?? 0) : Infinity;
  const consumers = new Map<string, TraceConsumer>();
  for (const { group, queueId: id, offset } of offsets) {
    if (id === queueId && offset >= 0n) {
      consumers.set(group, { group, offset, passed: offset > end ? null : offset > queueOffset });
    } else if (!consumers.has(group)) {
      consumers.set(group, { group, offset: null, passed: null });
    }
  }
  for (const { group, poppedAt, visibleAt, fate, isLocked } of evidence.flightsOf(step)) {
    const inFlight = { poppedAt, visibleAt, fate, locksQueue: isLocked };
    consumers.set(group, { group, offset: null, passed: null, ...consumers.get(group), inFlight });
    if (fate !== 'pending') remarks.cite(({ code }) => code === 'pop-revive-stuck' || code.startsWith('timer-'));
  }
  if (offsets.some((entry) => entry.queueId === queueId && entry.offset > end)) {
    remarks.cite(
      (each) => each.code === 'consumer-offset-beyond-queue' && each.topic === topic && each.queueId === queueId,
    );
  }
  return [...consumers.values()].sort((a, b) => (a.group < b.group ? -1 : 1));
}

const MAX_NOTED = 10;

/** Says which light queues hold a record too, and which of their groups have gone past it. */
function noteLightQueues(step: Step, evidence: Evidence, remarks: Remarks): void {
  const { lightIds } = evidence.store.layout.special;
  const places = lightIds ? lightOffsetsOf(step) : [];
  for (const { topic, queueOffset } of places.slice(0, MAX_NOTED)) {
    const there = { ...step, topic, queueId: lightIds === 'zero' ? 0 : step.queueId, queueOffset: BigInt(queueOffset) };
    if (!evidence.unitOf(there)) {
      // With no finding, it only repeats the queue offset of the message that it is a retry of.
      remarks.cite(isAboutQueue(there));
      continue;
    }
    const groups = evidence.offsetsIn(topic)?.filter(({ queueId }) => queueId === there.queueId) ?? [];
    let note = `It is also in light queue ${excerpt(topic)}, at offset ${number(queueOffset)}.`;
    for (const { group, offset } of groups.slice(0, MAX_NOTED))
      note += ` Group ${excerpt(group)} ${offset > queueOffset ? 'has passed it' : 'has not got there'}.`;
    remarks.notes.add(note);
  }
  if (places.length > MAX_NOTED) remarks.notes.add(`It names ${number(places.length - MAX_NOTED)} more light queues.`);
}
