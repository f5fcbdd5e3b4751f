import { byRepair, choice, type DraftFinding } from '../../findings/finding.js';
import { groupsIn, type ConsumerOffset } from '../../formats/config/consumer-offsets.js';
import { isReviveCursor } from '../../formats/pop.js';
import { say } from '../../formats/voice.js';
import { describeBehaviour } from '../../releases/eras.js';
import { finderOf } from '../../store/queues/queue-finder.js';
import { ServedQueue } from '../../store/tiers/served.js';
import { countNamed, RETRY_PREFIX } from '../../survey/config/names.js';
import { hasCommitted, isSound, judgeTables } from '../../survey/config/tables.js';
import type { QueueAudit } from '../../survey/queues/queue-state.js';
import type { Survey } from '../../survey/survey.js';
import { isTransactionCursor } from '../../survey/transaction-records.js';
import { excerpt } from '../../text/wording.js';
import type { CheckContext } from '../subject.js';
import { finding } from './findings.js';
import { canJudgeOffsets, isOfLiveQueue, offsetPlacer } from './stray-offsets.js';

export function* checkConsumerOffsets(context: CheckContext): Generator<DraftFinding> {
  if (!canJudgeOffsets(context)) return;
  const { config, audits } = context;
  const consequence = describeBehaviour('offsetBeyondQueue', context.brokerVersion, (behaviour) =>
    behaviour === 'skips'
      ? say('moves it to the end, past what is unread', '会把它移到末尾，跳过未消费的消息')
      : say('moves it to the end, or to 0 if the queue starts there', '会把它移到末尾；如果队列从 0 开始，则移到 0'),
  );
  const placeOffset = offsetPlacer(context);
  const auditOf = finderOf(audits.values(), (audit) => audit);

  // Where the queue is damaged, that has a finding of its own, and the log says where it should end.
  const endOf = (audit: QueueAudit | undefined) => Math.max(audit?.max ?? 0, audit?.nextQueueOffset ?? 0);
  const isOutside = (entry: ConsumerOffset) => {
    const audit = auditOf(entry);
    // Comparing a bigint with a number is slow, and there can be millions.
    const at = Number(entry.offset);
    return at > endOf(audit) || (at >= 0 && at < (audit?.min ?? 0));
  };

  for (const entry of config.consumerOffsets?.loaded?.offsets.filter(isOutside) ?? []) {
    const { topic, group, queueId, offset } = entry;
    const [min, max] = [auditOf(entry)?.min ?? 0, endOf(auditOf(entry))];
    if (!isOfLiveQueue(context, entry) || isReviveCursor(entry) || (offset > max && isTransactionCursor(entry)))
      continue;
    const where = `Group ${excerpt(group)} is at offset ${offset} of queue ${excerpt(topic)}/${queueId}`;
    const place = { file: config.consumerOffsets?.file, topic, queueId, queueOffset: offset, group };
    if (offset > max) {
      const queue = ['--group', group, '--topic', topic, '--queue', String(queueId)];
      const advice = placeOffset(entry, { min, max })
        ? byRepair('set-offsets')
        : {
            remedy: say(
              'The store does not show what the group has read. Choose with --to-time, or --to start|end.',
              '从存储看不出该消费组读到了哪里。请用 --to-time 或 --to start|end 选择。',
            ),
            needs: ['reset-offsets'] as const,
            run: choice('reset-offsets', [...queue, '--to', 'start'], []),
          };
      yield finding('consumer-offset-beyond-queue', `${where}, which ends at ${max}.`, {
        ...place,
        consequence,
        ...advice,
      });
    } else {
      const served = new ServedQueue(context.layout, entry, { min, max });
      const messages = served.expiredFrom(Number(offset));
      const start = offset < served.min ? served.min : min;
      if (messages > 0)
        yield finding('consumer-offset-expired', `${where}, which starts at ${start}.`, { ...place, messages });
    }
  }
  yield* checkGroupsWithoutOffsets(context);
}

function* checkGroupsWithoutOffsets(context: CheckContext): Generator<DraftFinding> {
  const { lost, unplaced } = groupsWithoutOffsets(context);
  for (const groups of [lost, unplaced].filter(({ length }) => length > 0)) {
    const proof = groups === lost ? ', although messages have been retried for each' : '';
    yield finding('consumer-offsets-absent', `There are no offsets for ${countNamed(groups, 'group')}${proof}.`, {
      ...(groups === lost && {
        severity: 'warning',
        consequence: say(
          'Each begins where its client chooses, by default at the end.',
          '它们会各自从客户端配置的位置开始，默认是队列末尾。',
        ),
      }),
      file: context.config.consumerOffsets?.file,
      run: choice('reset-offsets', ['--group', groups[0]!, '--to', 'start']),
    });
  }
}

/** The groups that have connected and have no offsets, in a table that is otherwise sound. Those `lost` once had some. */
export function groupsWithoutOffsets(survey: Survey): { lost: string[]; unplaced: string[] } {
  const tables = judgeTables(survey);
  if (!tables || !isSound(tables.offsets) || tables.offsets.wiped !== undefined) return { lost: [], unplaced: [] };
  const placed = groupsIn(tables.offsets.kept!.value.offsets);
  const groups = [...tables.groupNames]
    .filter((group) => !placed.has(group) && tables.topicNames.has(RETRY_PREFIX + group))
    .sort();
  const lost = new Set(survey.role === 'slave' ? [] : groups.filter((group) => hasCommitted(survey.layout, group)));
  return { lost: [...lost], unplaced: groups.filter((group) => !lost.has(group)) };
}
