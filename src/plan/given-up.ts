// Who misses what a repair gives up. Once a broker has run, the offsets no longer show that, so the journal keeps it.

import type { GivenUpTopic } from '../formats/journal.js';
import { listUnder } from '../formats/lists.js';
import { isReviveTopic } from '../formats/pop.js';
import { contentOf } from '../store/config/config-file.js';
import type { StoreConfig } from '../store/config/files.js';
import { queueKey } from '../store/layout.js';
import { recordAt } from '../store/log/log-reader.js';
import { isUserGroup } from '../survey/config/names.js';
import type { Loss, LostRun } from './loss.js';
import type { RepairStep } from './part.js';

export function givenUpByTopic(
  losses: readonly Loss[],
  config: StoreConfig,
  steps: readonly RepairStep[],
): GivenUpTopic[] {
  if (losses.length === 0) return [];
  const { loaded, backup } = config.consumerOffsets ?? {};
  const readers = new Map<string, string[]>();
  const offsets = new Map<string, number>();
  for (const { topic, queueId, group, offset } of (loaded ?? (backup && contentOf(backup)))?.offsets ?? []) {
    if (!isUserGroup(group)) continue;
    if (!readers.get(topic)?.includes(group)) listUnder(readers, topic).push(group);
    offsets.set(`${group}@${queueKey(topic, queueId)}`, Number(offset));
  }
  const topics = new Map<string, GivenUpTopic>();
  const add = ({ topic, queueId, queueOffset, count }: LostRun, isFilled: boolean) => {
    if (isReviveTopic(topic)) return;
    const unreadBy = (readers.get(topic) ?? []).map((group) => ({ group, messages: 0 }));
    const entry = topics.get(topic) ?? { topic, messages: 0, placeholders: 0, unreadBy };
    topics.set(topic, entry);
    entry.messages += count;
    if (isFilled) entry.placeholders += count;
    for (const reader of entry.unreadBy) {
      const offset = offsets.get(`${reader.group}@${queueKey(topic, queueId)}`) ?? 0;
      reader.messages += Math.max(0, queueOffset + count - Math.max(queueOffset, offset));
    }
  };
  const filledUpTo = steps.reduce(
    (end, step) => (step.kind === 'fill-log' ? Math.max(end, Number(step.physicalOffset) + step.length) : end),
    0,
  );
  for (const { layout, records = [], holes = [] } of losses) {
    for (const { start, lost } of holes) for (const run of lost) add(run, start < filledUpTo);
    for (const offset of records) {
      const record = recordAt(layout, offset);
      if (record)
        add({ topic: record.topic, queueId: record.queueId, queueOffset: Number(record.queueOffset), count: 1 }, false);
    }
  }
  return [...topics.values()]
    .map((entry) => ({ ...entry, unreadBy: entry.unreadBy.filter(({ messages }) => messages > 0) }))
    .sort((a, b) => b.messages - a.messages);
}
