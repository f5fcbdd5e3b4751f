import type { ConsumerOffset } from '../../formats/config/index.js';
import { REVIVE_GROUP } from '../../formats/pop.js';
import type { PlanPart, RepairStep } from '../../plan/part.js';
import { queueKey, type StoreLayout } from '../../store/layout.js';
import { hasFault, MISLEADING } from '../../survey/queues/queue-state.js';
import { number } from '../../text/wording.js';
import { canJudgeOffsets } from '../offsets/stray-offsets.js';
import type { RepairContext } from '../subject.js';
import { PoppedMessages, readReviveQueues, type ReviveQueue } from './revive-queue.js';

const placed = ({ topic, queueId, rightCursor }: ReviveQueue) => ({
  topic,
  queueId,
  group: REVIVE_GROUP,
  offset: BigInt(rightCursor),
});

/** For a table of offsets that is written anew. With no cursor, POP would repeat every message that it has ever revived. */
export function reviveOffsets(layout: StoreLayout): ConsumerOffset[] {
  return readReviveQueues(new PoppedMessages(layout), [])
    .map(placed)
    .filter(({ offset }) => offset >= 0n);
}

/** `isRestored` says that the plan takes `offsets` from another copy of the file. */
export function planRevive(context: RepairContext, offsets: readonly ConsumerOffset[], isRestored: boolean) {
  const { survey, audits, wants } = context;
  const messages = new PoppedMessages(survey.layout, { audits, generations: survey.generations });
  // A damaged queue would hide a message that is still needed, or its retry.
  const canJudge = () =>
    canJudgeOffsets(survey) && ![...audits.values()].some((audit) => hasFault(audit, ...MISLEADING));
  const queues = readReviveQueues(messages, offsets, (key) =>
    canJudge() ? (audits.get(key)?.nextQueueOffset ?? 0) : undefined,
  );
  const moved = queues.filter(({ topic, queueId, isBeyond, revived, repeatsLeft }) => {
    // A queue that the plan cuts takes its cursor along, whatever --only says.
    const isCut = survey.audits.get(queueKey(topic, queueId))?.ahead !== undefined;
    if (isBeyond) return isRestored || isCut || wants('pop-revive-stuck');
    return revived > repeatsLeft && (isRestored || wants('pop-revive-repeats'));
  });
  const part: PlanPart = {
    steps: moved.map(stepFor),
    unblocked: moved.reduce((sum, { isBeyond, waiting }) => sum + (isBeyond ? waiting : 0), 0),
    mayRepeat: moved.reduce((sum, { repeatsLeft }) => sum + repeatsLeft, 0),
    fixes: ({ code, topic, queueId }) =>
      code.startsWith('pop-revive-') && moved.some((each) => each.topic === topic && each.queueId === queueId),
  };
  return { part, offsets: moved.map(placed) };
}

function stepFor(queue: ReviveQueue): RepairStep {
  const { group, topic, queueId, offset: to } = placed(queue);
  const from = queue.cursor ?? null;
  const description = `Move POP's cursor in revive queue ${queueId} from ${from === null ? 'no offset' : `offset ${number(from)}`} to ${to < 0n ? 'its start' : number(to)}: no checkpoint up to there is still needed.`;
  return { kind: 'set-offset', group, topic, queueId, from, to, description };
}
