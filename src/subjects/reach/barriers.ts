// What keeps consumers from queues that are sound: the checks that a broker makes before it serves a pull.

import type { Severity } from '../../findings/finding.js';
import type { ConsumerOffset } from '../../formats/config/index.js';
import { PERMISSION, type TopicConfig } from '../../formats/config/topics.js';
import { listUnder } from '../../formats/lists.js';
import { queueKey } from '../../store/layout.js';
import { QueueMessages } from '../../store/queues/queue-messages.js';
import { ServedQueue } from '../../store/tiers/served.js';
import { readTier } from '../../store/tiers/tiered.js';
import { importOf } from '../../survey/config/databases.js';
import { DEAD_LETTER_PREFIX, isCreatedTopic, RETRY_PREFIX } from '../../survey/config/names.js';
import { judgeTables, type Tables } from '../../survey/config/tables.js';
import type { QueueAudit } from '../../survey/queues/queue-state.js';
import type { Survey } from '../../survey/survey.js';
import { RetryTopics } from '../offsets/retry-topics.js';
import { judgeAbsentTopics, type Absence } from './deletions.js';
import { Readers } from './readers.js';

interface Reach {
  severity: Severity;
  /** The queues that it closes. */
  queues: readonly QueueAudit[];
  /** The messages behind it that count, and those of them that a group has yet to read. */
  messages: number;
  unread: number;
  /** Set where it holds for this group alone. */
  group?: string;
  topic?: string;
}

export type Barrier = Reach &
  (
    | { cause: 'topics-lost' | 'groups-lost' | 'broker-closed' }
    | { cause: 'topic-unlisted'; topic: string; absence: Absence; comesBack: boolean; queueCount: number }
    | { cause: 'group-unlisted'; group: string; absence: Absence }
    | { cause: 'topic-closed'; topic: string; entry: TopicConfig }
    | { cause: 'group-disabled'; group: string }
    | {
        cause: 'queues-hidden';
        topic: string;
        entry: TopicConfig;
        /** How many queues get new messages, and how many consumers should be given. */
        written: number;
        queueCount: number;
        /** Where the topic's groups must begin, in the queues that none of them has read. */
        starts: ConsumerOffset[];
      }
  );

/** The barriers before each queue that has any, by `queueKey`. What is left of a deleted topic is behind none. */
export function barriersByQueue(survey: Survey): Map<string, Barrier[]> {
  const byQueue = new Map<string, Barrier[]>();
  for (const barrier of findBarriers(survey)) {
    if (barrier.cause === 'topic-unlisted' && barrier.absence === 'deleted') continue;
    for (const { topic, queueId } of barrier.queues) listUnder(byQueue, queueKey(topic, queueId)).push(barrier);
  }
  return byQueue;
}

/** A test that goes by the tables alone. A queue that fails it has none of the barriers below. */
export function mayHaveBarrier(
  store: Pick<Survey, 'layout' | 'config' | 'role' | 'broker'>,
): (queue: { topic: string; queueId: number }) => boolean {
  const tables = store.role === 'slave' ? undefined : judgeTables(store);
  if (!tables) return () => false;
  const { brokerPermission = PERMISSION.read, autoCreateSubscriptionGroup } = store.layout.settings;
  const { config, kept, wiped, missing } = tables.topics;
  const readers = Readers.from(tables);
  const disabled = [...(tables.groups.config.loaded?.groups ?? [])].filter(([, { consumeEnable }]) => !consumeEnable);
  const refused = autoCreateSubscriptionGroup === false ? [...readers.absent.keys()] : [];
  const ofBarredGroups = [...readers.topicsOf(new Set([...disabled.map(([group]) => group), ...refused])).values()];
  return ({ topic, queueId }) => {
    if (!isCreatedTopic(store.layout, topic)) return false;
    if (!(brokerPermission & PERMISSION.read) || ofBarredGroups.some((topics) => topics.has(topic))) return true;
    const entry = config.loaded?.topics.get(topic);
    if (!entry) return (wiped ?? missing ?? kept) !== undefined;
    if (entry.perm & PERMISSION.read) return queueId >= entry.readQueueNums;
    return !topic.startsWith(DEAD_LETTER_PREFIX) || readers.of(topic).length > 0;
  };
}

/** Whether it keeps this group out. A retry topic that the broker adds again does not. */
export function holdsBack(barrier: Barrier, group: string | undefined): boolean {
  return (barrier.group ?? group) === group && !(barrier.cause === 'topic-unlisted' && barrier.comesBack);
}

interface Scene {
  survey: Survey;
  tables: Tables;
  readers: Readers;
  /** By topic, those that hold messages. */
  queues: Map<string, QueueAudit[]>;
}

/** None on a slave, whose tables are replaced by its master's within seconds of a start. */
export function findBarriers(survey: Survey): Barrier[] {
  const tables = survey.role === 'slave' ? undefined : judgeTables(survey);
  if (!tables) return [];
  const scene = { survey, tables, readers: Readers.from(tables), queues: queuesByTopic(survey) };
  return [...ofBroker(scene), ...ofAbsentTopics(scene), ...ofListedTopics(scene), ...ofGroups(scene)];
}

/** The queues that hold messages, here or in a tier, of the topics that exist only by their entry. */
export function queuesByTopic({ audits, layout }: Survey): Map<string, QueueAudit[]> {
  const queues = new Map<string, QueueAudit[]>();
  for (const audit of audits.values()) {
    if (!isCreatedTopic(layout, audit.topic)) continue;
    const served = readTier(layout) && new ServedQueue(layout, audit, audit);
    const queue = served?.tiered ? { ...audit, min: served.min } : audit;
    if (queue.max > queue.min) listUnder(queues, queue.topic).push(queue);
  }
  return queues;
}

const sum = (queues: readonly QueueAudit[], of: (queue: QueueAudit) => number | undefined) =>
  queues.reduce((total, queue) => total + (of(queue) ?? 0), 0);
const stored = ({ min, max }: QueueAudit) => max - min;

/** For a lost entry: no message of these queues can be pulled. */
function allOf({ readers }: Scene, queues: readonly QueueAudit[], group?: string) {
  return { queues, messages: sum(queues, stored), unread: sum(queues, (queue) => readers.unreadIn(queue, group)) };
}

/** For a switch: what has been read no longer matters. */
function restOf({ readers }: Scene, queues: readonly QueueAudit[], group?: string) {
  const unread = sum(queues, (queue) => readers.unreadIn(queue, group));
  const unclaimed = group === undefined ? queues.filter((queue) => readers.unreadIn(queue) === undefined) : [];
  return { queues, messages: unread + sum(unclaimed, stored), unread };
}

/** A running broker may have changed its table since we read it, or be about to save it. */
const SAVED_WITHIN_MS = 5000;

function isSettled({ broker, layout, startedAt }: Survey, { topic, queueId, min }: QueueAudit): boolean {
  if (!broker) return true;
  const messages = new QueueMessages(layout, topic, queueId);
  return min < messages.min || (messages.at(min)?.storeTimestamp ?? Infinity) < startedAt - SAVED_WITHIN_MS;
}

function* ofBroker(scene: Scene): Generator<Barrier> {
  if ((scene.survey.layout.settings.brokerPermission ?? PERMISSION.read) & PERMISSION.read) return;
  const rest = restOf(scene, [...scene.queues.values()].flat());
  yield { cause: 'broker-closed', severity: rest.unread > 0 ? 'warning' : 'info', ...rest };
}

function* ofAbsentTopics(scene: Scene): Generator<Barrier> {
  const { survey, tables, readers } = scene;
  const { config, kept, wiped, missing, mayBeUnsaved } = tables.topics;
  const absent = new Map(
    [...scene.queues].filter(
      ([topic, queues]) => !config.loaded?.topics.has(topic) && queues.some((queue) => isSettled(survey, queue)),
    ),
  );
  if (absent.size === 0 || importOf(config) === 'imports') return;
  if ((wiped ?? missing) !== undefined) {
    const severity = mayBeUnsaved ? 'warning' : 'error';
    yield { cause: 'topics-lost', severity, ...allOf(scene, [...absent.values()].flat()) };
    return;
  }
  // Every broker gives its table a version.
  if (!kept || !config.loaded?.dataVersion) return;

  for (const [topic, absence] of judgeAbsentTopics(survey, config, absent)) {
    const queues = absent.get(topic)!;
    const all = allOf(scene, queues);
    const ids = [...queues, ...readers.of(topic).filter(({ offset }) => offset > 0n)].map(({ queueId }) => queueId);
    const retryQueues = retryQueuesOf(scene, topic) ?? 0;
    const queueCount = ids.reduce((most, id) => (id < MAX_QUEUES ? Math.max(most, id + 1) : most), retryQueues);
    const comesBack = queueCount <= retryQueues;
    const isDoubted = absence === 'unknown' && all.unread > 0;
    const severity = absence === 'lost' && !comesBack ? 'error' : absence === 'lost' || isDoubted ? 'warning' : 'info';
    yield { cause: 'topic-unlisted', severity, topic, absence, comesBack, queueCount, ...all };
  }
}

/** A higher queue id is a damaged one. */
export const MAX_QUEUES = 1 << 16;

/** Of a push consumer's retry topic: how many queues its group writes to, and has the broker create when it connects. */
function retryQueuesOf({ survey, tables, readers }: Scene, topic: string): number | undefined {
  if (!topic.startsWith(RETRY_PREFIX)) return undefined;
  const group = topic.slice(RETRY_PREFIX.length);
  const entry = tables.groups.config.loaded?.groups.get(group);
  if (entry) return entry.retryQueueNums;
  if (survey.layout.settings.autoCreateSubscriptionGroup === false || !readers.absent.has(group)) return undefined;
  return new RetryTopics(tables.topicNames, tables.groupNames).ownerOf(topic)?.popTopic === undefined ? 1 : undefined;
}

function* ofListedTopics(scene: Scene): Generator<Barrier> {
  const { survey, tables, readers } = scene;
  for (const [topic, entry] of tables.topics.config.loaded?.topics ?? []) {
    if (!isCreatedTopic(survey.layout, topic)) continue;
    const queues = scene.queues.get(topic) ?? [];
    if (entry.perm & PERMISSION.read) {
      yield* ofQueueCount(scene, topic, entry, queues);
    } else if (!topic.startsWith(DEAD_LETTER_PREFIX) || readers.of(topic).length > 0) {
      // Before 4.9.3 a broker creates each dead-letter topic so.
      const rest = restOf(scene, queues);
      if (rest.messages > 0) yield { cause: 'topic-closed', severity: 'info', topic, entry, ...rest };
    }
  }
}

function* ofQueueCount(scene: Scene, topic: string, entry: TopicConfig, all: QueueAudit[]): Generator<Barrier> {
  const { survey, readers } = scene;
  const { readQueueNums, writeQueueNums, perm } = entry;
  const written = Math.min(MAX_QUEUES, perm & PERMISSION.write ? (retryQueuesOf(scene, topic) ?? writeQueueNums) : 0);
  // Crash recovery makes a queue for a record whose queue id is damaged, mostly far from the others.
  const likely = Math.max(readQueueNums, written) + all.length;
  const queues = all.filter((queue) => {
    if (queue.queueId < readQueueNums || queue.queueId >= MAX_QUEUES) return false;
    const unread = readers.unreadIn(queue);
    return (
      (unread === undefined ? queue.queueId < likely || stored(queue) > 1 : unread > 0) && isSettled(survey, queue)
    );
  });
  if (queues.length === 0 && written <= readQueueNums) return;

  const rest = restOf(scene, queues);
  const groups = [...new Set(readers.of(topic).map(({ group }) => group))];
  const isOwed = rest.unread > 0 || queues.some(({ queueId }) => queueId < written);
  const severity = isOwed ? 'error' : groups.length > 0 || written > readQueueNums ? 'warning' : 'info';
  const queueCount = queues.reduce((most, { queueId }) => Math.max(most, queueId + 1), written);
  const starts = queues
    .filter((queue) => readers.unreadIn(queue) === undefined)
    .flatMap(({ queueId, min }) => groups.map((group) => ({ group, topic, queueId, offset: BigInt(min) })));
  yield { cause: 'queues-hidden', severity, topic, entry, written, queueCount, starts, ...rest };
}

function* ofGroups(scene: Scene): Generator<Barrier> {
  const { survey, tables, readers } = scene;
  const { config, wiped, missing } = tables.groups;
  const disabled = [...(config.loaded?.groups ?? [])].flatMap(([group, { consumeEnable }]) =>
    consumeEnable ? [] : group,
  );
  // By default, the broker creates a group again when it connects.
  const refused = survey.layout.settings.autoCreateSubscriptionGroup === false ? [...readers.absent.keys()] : [];

  for (const [group, topics] of readers.topicsOf(new Set([...disabled, ...refused]))) {
    const queues = [...topics].flatMap((topic) => scene.queues.get(topic) ?? []);
    const absence = readers.absent.get(group);
    const rest = restOf(scene, queues, group);
    if (absence === 'lost') {
      const cause = (wiped ?? missing) === undefined ? 'group-unlisted' : 'groups-lost';
      yield { cause, severity: 'error', group, absence, ...allOf(scene, queues, group) };
    } else if (rest.unread > 0) {
      yield absence
        ? { cause: 'group-unlisted', severity: 'warning', group, absence, ...rest }
        : { cause: 'group-disabled', severity: 'info', group, ...rest };
    }
  }
}
