import { finding, type Finding } from '../analysis/catalogue.js';
import { isComplete } from '../analysis/log-faults.js';
import { hasPlainQueues, isSystemTopic } from '../analysis/queue-audit.js';
import { describeBehaviour } from '../analysis/releases.js';
import { excerpt } from '../analysis/wording.js';
import { CONSUMER_OFFSET_FILE } from '../store/config-files.js';
import { queueKey } from '../store/layout.js';
import type { CheckContext } from './context.js';

export function* checkConsumerOffsets(context: CheckContext): Generator<Finding> {
  // A slave holds its master's offsets, whatever its own queues have.
  if (!isComplete(context) || context.role === 'slave') return;
  const { config, audits, layout } = context;
  const topics = config.topics?.loaded?.topics;
  const consequence = describeBehaviour('offsetBeyondQueue', context.brokerVersion, (behaviour) =>
    behaviour === 'skips'
      ? 'moves it to the end, past what is unread'
      : 'moves it to the end, or to 0 if the queue starts there',
  );

  for (const { topic, group, queueId, offset } of config.consumerOffsets?.loaded?.offsets ?? []) {
    const audit = audits.get(queueKey(topic, queueId));
    // Deleting a topic can leave its offsets behind.
    const isDeleted = !audit?.hasFiles && topics?.has(topic) === false && !isSystemTopic(topic);
    if (isDeleted || !hasPlainQueues(layout, topic)) continue;
    // Where the queue is damaged, that has a finding of its own, and the log says where it should end.
    const max = Math.max(audit?.max ?? 0, audit?.nextSlot ?? 0);
    const where = `Group ${excerpt(group)} is at offset ${offset} of queue ${excerpt(topic)}/${queueId}`;
    const place = { file: CONSUMER_OFFSET_FILE, topic, queueId, queueOffset: offset, group };
    if (offset > max) {
      yield finding('consumer-offset-beyond-queue', `${where}, which ends at ${max}.`, { ...place, consequence });
    } else if (audit && offset >= 0 && offset < audit.min) {
      const messages = audit.min - Number(offset);
      yield finding('consumer-offset-expired', `${where}, which starts at ${audit.min}.`, { ...place, messages });
    }
  }
}
