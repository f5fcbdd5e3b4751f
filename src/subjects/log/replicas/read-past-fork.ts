// A client keeps its offsets through a failover. If it had read what only the old master has, it passes over the
// messages that the new one stores at those queue offsets.
import { say } from '../../../formats/voice.js';
import { bisect } from '../../../store/bisect.js';
import { queueKey } from '../../../store/layout.js';
import { QueueMessages } from '../../../store/queues/queue-messages.js';
import { countNamed } from '../../../survey/config/names.js';
import { isSystemTopic } from '../../../survey/queues/audit.js';
import { count } from '../../../text/wording.js';
import { byPosition, positionKey } from '../../offsets/plan/moves.js';
import { commandOn, type Replica } from './replica.js';

/** `fork` is the physical offset at which the two logs part. One side must be a store. */
export function readPastFork([kept, keptName]: [Replica, string], [stale, staleName]: [Replica, string], fork: number) {
  const layout = kept.layout ?? stale.layout;
  if (!layout || !stale.offsets) return undefined;
  const ours = byPosition(kept.offsets ?? []);
  const queues = new Map<string, { first: number; end: number }>();
  const passed = stale.offsets.flatMap((entry) => {
    const { topic, queueId, offset } = entry;
    if (isSystemTopic(topic)) return [];
    const key = queueKey(topic, queueId);
    if (!queues.has(key)) {
      const queue = new QueueMessages(layout, topic, queueId);
      const first = bisect(queue.min, queue.max, (at) => (queue.at(at)?.physicalOffset ?? fork) >= fork);
      // What it cannot have served, it has copied from the other side's table since.
      const endOn = (side: Replica) => (side.layout ? new QueueMessages(side.layout, topic, queueId).max : Infinity);
      queues.set(key, { first, end: Math.min(endOn(kept), endOn(stale)) });
    }
    const { first, end } = queues.get(key)!;
    const until = Math.min(Number(offset), end, Number(ours.get(positionKey(entry))?.offset ?? 0n));
    return until > first ? { ...entry, first, messages: until - first } : [];
  });
  if (passed.length === 0) return undefined;

  const messages = passed.reduce((sum, each) => sum + each.messages, 0);
  const groups = countNamed(new Set(passed.map(({ group }) => group)), 'group');
  const message = `On ${staleName}, ${groups} had read past the fork. On ${keptName} that can have skipped up to ${count(messages, 'message')}, which took the same queue offsets.`;
  const commands = passed.map(({ group, topic, queueId, first }) =>
    commandOn(
      kept,
      'reset-offsets',
      '--group',
      group,
      '--topic',
      topic,
      '--queue',
      `${queueId}`,
      '--to-offset',
      `${first}`,
      '--dry-run',
    ),
  );
  const text = say(
    `Keep these commands: once ${staleName} is cut back, nothing shows this. With ${keptName} and the consumers stopped, they move each group back to the fork. It then gets again what it has read since.`,
    `请保存这些命令：${staleName} 被截断之后，就再也看不出这个问题。停掉 ${keptName} 和消费者后执行它们，可把各消费组回拨到分叉处。之后已消费的消息会重复。`,
  );
  return {
    problem: { code: 'read-past-fork', severity: 'error', messages, message } as const,
    step: { text, commands },
  };
}
