// Where replicas confirm the log, no repair appends to it, or units for what they have not confirmed.

import type { Limits, Obstacle } from '../../findings/finding.js';
import { ASK_THE_GROUP, EMPTY_IT, EXPORT_SKIPPED } from '../../findings/manual-steps.js';
import { SCHEDULE_TOPIC } from '../../formats/commit-log/layout.js';
import { say } from '../../formats/voice.js';
import { readCheckpoint } from '../../store/checkpoint.js';
import { isControlled } from '../../store/controller-files.js';
import type { StoreLayout } from '../../store/layout.js';
import { recordFrom } from '../../store/log/log-reader.js';
import { awaitsReplicas } from '../../store/replication.js';
import { isBoundary } from '../../survey/log/confirm-offset.js';
import type { QueueAudit } from '../../survey/queues/queue-state.js';
import type { Survey } from '../../survey/survey.js';

const IF_ALONE = say(
  "If the group has no other replica, give repair a copy of broker.conf that says enableControllerMode=false. Leave the broker's own as it is.",
  '如果副本组中没有其他副本，请给 repair 一份写有 enableControllerMode=false 的 broker.conf 拷贝。Broker 自己的那份不要改。',
);

export function replicaLimits(layout: StoreLayout): Limits {
  if (!awaitsReplicas(layout)) return {};
  const mode = layout.settings.duplicationEnable ? 'duplicationEnable' : say('controller mode', ' Controller 模式');
  return {
    'append-log': {
      code: 'would-fork-log',
      why: say(
        `No repair appends to a log that replicas confirm. With ${mode}, another one may lead after the restart, and the logs would fork.`,
        `修复不会向需要副本确认的 CommitLog 追加内容。使用${mode}时，重启后可能由另一个副本担任 Master，CommitLog 就会分叉。`,
      ),
      ...EXPORT_SKIPPED,
    },
  };
}

/** Placeholders would stay where another replica has the messages. */
export function unseenReplicas({ layout, peers }: Survey): Obstacle | undefined {
  if (!awaitsReplicas(layout) || peers.length > 0) return undefined;
  return {
    code: 'would-fork-log',
    why: say(
      'Replicas hold this log byte for byte, so a hole is not filled before they have been seen.',
      '各副本的 CommitLog 逐字节相同，所以在查看它们之前，不会填补空洞。',
    ),
    instead: { remedy: say(`${ASK_THE_GROUP} ${IF_ALONE}`, `${ASK_THE_GROUP}${IF_ALONE}`) },
  };
}

export const UNCONFIRMED: Obstacle = {
  code: 'needs-your-action',
  why: say(
    'This broker is in controller mode, and a rebuild of its queues could show consumers messages that its replicas never confirmed.',
    '这个 Broker 处于 Controller 模式，重建队列可能让消费者看到副本从未确认的消息。',
  ),
  instead: { remedy: say(`${EMPTY_IT} ${IF_ALONE}`, `${EMPTY_IT}${IF_ALONE}`) },
};

export function unconfirmedRecords(survey: Survey, rebuilt: readonly QueueAudit[]): Obstacle | undefined {
  return rebuildLimit(survey, rebuilt) === undefined ? UNCONFIRMED : undefined;
}

/** The broker would take them from the queue once they are confirmed, and so have them in the wheel twice. */
export function unconfirmedTimers({ layout }: Survey, queue: QueueAudit | undefined): Obstacle | undefined {
  if (!awaitsReplicas(layout) || !queue || queue.max >= (queue.nextQueueOffset ?? 0)) return undefined;
  return {
    code: 'needs-your-action',
    why: say(
      'The timer files need a rebuild, but the replicas have not confirmed the newest timers.',
      '定时消息的文件需要重建，但最新的定时消息还没有得到副本确认。',
    ),
    instead: {
      remedy: say(
        `Start the group, stop this broker once they have, and run this again. ${EMPTY_IT}`,
        `启动副本组，等副本确认之后停掉这个 Broker，再运行一次。${EMPTY_IT}`,
      ),
    },
  };
}

/**
 * The physical offset up to which a rebuild of these queues writes units. The broker dispatches the rest as it is
 * confirmed. Undefined if the store does not show that place.
 */
export function rebuildLimit(
  { layout, log, dispatchedEnd }: Survey,
  rebuilt: readonly QueueAudit[],
): number | undefined {
  if (!isControlled(layout)) return Infinity;
  const { confirmOffset, queuesFlushedAt } = readCheckpoint(layout.root);
  const saved = Number(confirmOffset);
  const isValid = saved === log.end || (saved > 0 && saved < log.end && isBoundary(layout, saved));
  // The saved offset lags after a crash, but whatever has a unit was confirmed, and so was all before it.
  const end = Math.max(dispatchedEnd, isValid ? saved : 0);
  const beyond = rebuilt.filter(({ recordsEnd }) => recordsEnd > end);
  if (beyond.length === 0) return Infinity;

  const next = recordFrom(layout, end);
  // The checkpoint has the time of a dispatched record. If that is later, the units that are lost went further.
  const isStale = !next || end === 0 || next.storeTimestamp < queuesFlushedAt;
  if (!layout.aborted && (isStale || end !== saved)) {
    // A master that is alone in its group does not keep the offset up, and dispatches every record. Otherwise no guess
    // will do, since a clean start passes over the first record that lacks a unit.
    return (log.lastTimestamp ?? Infinity) <= queuesFlushedAt ? Infinity : undefined;
  }
  // A schedule queue is rebuilt whole.
  return isStale || beyond.some(({ topic }) => topic === SCHEDULE_TOPIC) ? undefined : end;
}
