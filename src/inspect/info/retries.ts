import { DEAD_LETTER_PREFIX, RETRY_PREFIX } from '../../analysis/config/names.js';
import type { Level } from '../../analysis/delay/levels.js';
import type { Survey } from '../../analysis/survey.js';
import { QueueMessages } from '../../store/queue-messages.js';
import type { RetryInfo, TopicInfo } from './report.js';
import { byName } from './topics.js';

export function listRetries(
  survey: Survey,
  topics: readonly TopicInfo[],
  levels: readonly Level[],
  knowsQueues: boolean,
): RetryInfo[] {
  const ownerOf = ownerFinder(survey, topics);
  const groups = new Map<string, RetryInfo>();
  const entryOf = (group: string) => {
    if (!groups.has(group))
      groups.set(group, { group, retries: 0, parked: 0, deadLetters: 0, lastDeadLetterTime: null });
    return groups.get(group)!;
  };

  for (const { topic, records, queues } of topics) {
    if (records === 0) continue;
    if (topic.startsWith(RETRY_PREFIX)) entryOf(ownerOf(topic)).retries += records;
    if (!topic.startsWith(DEAD_LETTER_PREFIX)) continue;
    // Deleting the topic is how dead letters are cleared, and their records stay in the log.
    const deadLetters = knowsQueues ? queues.reduce((sum, { messages }) => sum + messages, 0) : records;
    if (deadLetters === 0) continue;
    const entry = entryOf(topic.slice(DEAD_LETTER_PREFIX.length));
    entry.deadLetters = deadLetters;
    for (const { queueId } of queues) {
      const [last] = new QueueMessages(survey.layout, topic, queueId).last(1);
      if (last) entry.lastDeadLetterTime = Math.max(entry.lastDeadLetterTime ?? 0, last.storeTimestamp);
    }
  }

  const { targets } = survey.ledger;
  const parked = new Float64Array(targets.length);
  if (targets.some((topic) => topic.startsWith(RETRY_PREFIX))) {
    for (const { history } of levels)
      for (const { target, delivered } of history.unfinished()) if (!delivered && target >= 0) parked[target]!++;
  }
  targets.forEach((topic, i) => {
    if (topic.startsWith(RETRY_PREFIX) && parked[i]! > 0) entryOf(ownerOf(topic)).parked += parked[i]!;
  });

  const total = ({ retries, parked, deadLetters }: RetryInfo) => retries + parked + deadLetters;
  return [...groups.values()].sort((a, b) => total(b) - total(a) || byName(a.group, b.group));
}

/** POP's retry topics add the first topic to the group's name: after `+`, or after `_`, which either name may hold too. */
function ownerFinder({ config }: Survey, topics: readonly TopicInfo[]): (retryTopic: string) => string {
  const groups = config.groups?.loaded?.groups;
  const names = new Set(topics.map(({ topic }) => topic));
  return (retryTopic) => {
    const name = retryTopic.slice(RETRY_PREFIX.length).replace(/\+.*/, '');
    const joints = groups?.has(name) === false ? [...name.matchAll(/_/g)] : [];
    const joint = joints.find(({ index }) => groups!.has(name.slice(0, index)) && names.has(name.slice(index + 1)));
    return name.slice(0, joint?.index);
  };
}
