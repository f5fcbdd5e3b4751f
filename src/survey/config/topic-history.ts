// Deleting a topic removes its queues and leaves its records. So does losing them. What tells the two apart?

import { TRANSACTION_BITS } from '../../formats/commit-log/layout.js';
import type { CommitLogRecord } from '../../formats/commit-log/record.js';
import { listUnder } from '../../formats/lists.js';
import type { StoreConfig } from '../../store/config/files.js';
import { queuesLag } from '../../store/dispatch.js';
import { allQueues, queueKey } from '../../store/layout.js';
import { recordAt } from '../../store/log/log-reader.js';
import { isSystemTopic, retire } from '../queues/audit.js';
import type { QueueAudit } from '../queues/queue-state.js';
import type { Survey } from '../survey.js';
import { isUserTopic, knownTopics, RETRY_PREFIX, topicsKnownUntil, topicsWithQueues } from './names.js';
import { judgeTables } from './tables.js';

/** Whether a topic that `topics.json` lists was deleted, and created again, after a time. Undefined if nothing shows it. */
export function wasRecreated(survey: Survey, topic: string, since: number): boolean | undefined {
  const { config, audits, revived } = survey;
  if (isSystemTopic(topic) || revived.has(topic)) return false;
  const [main, backup] = [config.topics?.main, config.topics?.backup].map((copy) =>
    copy?.state === 'read' && copy.value.dataVersion?.counter !== 0n ? copy.value : undefined,
  );
  const version = (main ?? backup)?.dataVersion;
  // Each creation and each deletion sets the table's time, and raises its counter.
  if ((main ?? backup) && (!version || (main && version.timestamp < since))) return false;
  // A slave empties its table, saves it, and fills it again. So the last save must have added this topic alone.
  const added = main && backup ? [...main.topics.keys()].filter((name) => !backup.topics.has(name)) : [];
  if (added.length === 1 && added[0] === topic && (backup?.dataVersion?.timestamp ?? 0n) >= since) return true;
  const used = new Set([...audits.values()].map((audit) => audit.topic));
  const created = [...(main?.topics.keys() ?? [])].filter(
    (name) => isUserTopic(name) && (used.has(name) || name.startsWith(RETRY_PREFIX)),
  ).length;
  if (main && version && version.counter >= created && version.counter < created + 2) return false;
  return isStillRead(config, topic) ? false : undefined;
}

/** Releases that give their offsets a version also drop a deleted topic's. Earlier ones leave them behind. */
export function isStillRead({ consumerOffsets }: StoreConfig, topic: string): boolean {
  const { dataVersion, offsets = [] } = consumerOffsets?.loaded ?? {};
  return dataVersion !== undefined && offsets.some((each) => each.topic === topic && each.offset > 1n);
}

/**
 * For when no `topics.json` can say: the topics that have lost every trace but their records. Deleting a topic removes
 * its folder, but with every folder gone that tells nothing.
 */
export function seeminglyDeleted({ layout, config, audits, dispatchedEnd, revived }: Survey): Set<string> {
  if (knownTopics(config.topics) || allQueues(layout).length === 0) return new Set();
  const living = new Set([...topicsWithQueues(layout), ...revived]);
  for (const { topic, addedAtStart, recordsEnd } of audits.values())
    if (addedAtStart || recordsEnd > dispatchedEnd) living.add(topic);
  return new Set([...audits.values()].flatMap(({ topic }) => (isUserTopic(topic) && !living.has(topic) ? topic : [])));
}

/** A send that was under way when the table changed is stored just after that. */
export const IN_FLIGHT_MS = 1000;

/** Delays, timers and commits are delivered whether or not their topic still exists. */
export function wasHeldBack({ topic, sysFlag, properties }: CommitLogRecord): boolean {
  return properties.get('REAL_TOPIC') === topic || properties.has('TIMER_OUT_MS') || (sysFlag & TRANSACTION_BITS) !== 0;
}

/**
 * After a crash, a living topic can lack its queues too. These are the unlisted ones that were taken for deleted, but to
 * which a client has sent since the table last changed.
 */
export function youngerThanTable({ layout, config, audits, sequences, broker, revived }: Survey): string[] {
  const listed = layout.aborted && !broker ? knownTopics(config.topics) : undefined;
  const version = config.topics?.loaded?.dataVersion;
  if (!listed || !version || topicsKnownUntil(config.topics) < Infinity) return [];
  return [...audits.values()].flatMap(({ topic, queueId, retired }) => {
    if (retired === 0 || listed.has(topic) || revived.has(topic) || !isUserTopic(topic)) return [];
    const last = recordAt(layout, sequences.of(topic, queueId).spans.at(-1)?.lastOffset);
    // A damaged name makes a topic of one record, which does not begin its queue.
    const isWhole = last && (retired > 1 || last.queueOffset === 0n);
    return isWhole && !wasHeldBack(last) && last.storeTimestamp > Number(version.timestamp) + IN_FLIGHT_MS ? topic : [];
  });
}

/** Sets aside the records of listed topics that have no queue left, where those may have gone on purpose. */
export function retireRecreated(survey: Survey): void {
  const { layout, config, audits, sequences, dispatchedEnd } = survey;
  const listed = queuesLag(layout) ? undefined : knownTopics(config.topics);
  const queued = new Set(allQueues(layout).map(({ topic }) => topic));
  const byTopic = new Map<string, QueueAudit[]>();
  for (const audit of audits.values()) {
    const { topic, queueId, missing, files } = audit;
    const entry = missing && !files ? listed?.get(topic) : undefined;
    if (!entry) continue;
    if (!queued.has(topic)) listUnder(byTopic, topic).push(audit);
    // One record does not make a queue that its topic lacks, and that no consumer would read.
    else if (
      missing!.count === 1 &&
      !audit.addedAtStart &&
      config.topics?.main.state === 'read' &&
      queueId >= Math.max(entry.readQueueNums, entry.writeQueueNums)
    )
      retire(Object.assign(audit, { mayBeLost: false }));
  }
  for (const [topic, queues] of byTopic) {
    const last = Math.max(...queues.map(({ queueId }) => sequences.of(topic, queueId).spans.at(-1)?.lastOffset ?? 0));
    const record = recordAt(layout, last);
    // Crash recovery brings the records back in any case.
    if (!record || queues.some(({ addedAtStart }) => addedAtStart)) continue;
    const isRecreated = wasRecreated(survey, topic, record.storeTimestamp);
    // With every queue gone, there is a loss for certain, and the broker too would rebuild them all.
    if (isRecreated === false || (isRecreated === undefined && dispatchedEnd === 0)) continue;
    for (const audit of queues) retire(Object.assign(audit, { mayBeLost: !isRecreated }));
  }
}

/** How far some group has read each queue, by `queueKey`. A slave's offsets are its master's, and show nothing. */
export function furthestOffsets(survey: Survey): Map<string, number> {
  const furthest = new Map<string, number>();
  const offsets = survey.role === 'slave' ? undefined : judgeTables(survey)?.offsets.kept?.value.offsets;
  for (const { topic, queueId, offset } of offsets ?? []) {
    const key = queueKey(topic, queueId);
    furthest.set(key, Math.max(furthest.get(key) ?? 0, Number(offset)));
  }
  return furthest;
}
