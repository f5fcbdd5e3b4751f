// Which groups a reset moves, and on which queues.

import type { ConsumerOffset } from '../../../formats/config/index.js';
import { badOption } from '../../../formats/errors.js';
import { isLightTopic } from '../../../formats/further-offsets.js';
import { option, say } from '../../../formats/voice.js';
import { LMQ_OFFSET_FILE } from '../../../store/config/files.js';
import { allQueues, type StoreLayout } from '../../../store/layout.js';
import {
  countNamed,
  DEAD_LETTER_PREFIX,
  describeUnknown,
  groupsNamedBy,
  isUserGroup,
  isValidName,
  RETRY_PREFIX,
  topicsWithQueues,
} from '../../../survey/config/names.js';
import type { Tables } from '../../../survey/config/tables.js';
import type { SurveyOptions } from '../../../survey/survey.js';
import { excerpt, number } from '../../../text/wording.js';
import { RetryTopics } from '../retry-topics.js';

export type Position = Omit<ConsumerOffset, 'offset'>;

export interface Selection {
  /** `guessed` marks a topic that the group may not read at all. */
  positions: (Position & { guessed: boolean })[];
  notes: string[];
}

/** Far more than a broker has, and far less than a file that it can load. */
const MAX_GUESSED = 200_000;

/** `known` are the offsets that show which topics a group reads: this store's, and the peer's. */
export function selectPositions(
  layout: StoreLayout,
  tables: Tables,
  known: readonly ConsumerOffset[],
  options: OffsetResetOptions,
): Selection {
  const { topics: named = [], queueId, peer } = options;
  const isLost = known.length === 0;
  const reads = new Map<string, Set<string>>();
  for (const { group, topic } of known) reads.set(group, (reads.get(group) ?? new Set()).add(topic));
  const queuesOf = queueIds(layout, tables, known);
  for (const topic of named) checkTopic(layout, tables, topic, queuesOf(topic), queueId);

  const notes: string[] = [];
  const queued = topicsWithQueues(layout);
  const ordinary = [...queued].filter(
    (topic) => !topic.startsWith(RETRY_PREFIX) && !topic.startsWith(DEAD_LETTER_PREFIX),
  );
  const groups = options.allGroups
    ? [...(isLost ? tables.groupNames : reads.keys())].filter((group) => isUserGroup(group) || isLightTopic(group))
    : [...new Set(options.groups)].map((group) => checkGroup(group, tables, reads, options, notes));

  const positions: Selection['positions'] = [];
  const guessing = new Set<string>();
  const retries = new RetryTopics(tables.topicNames, tables.groupNames);
  for (const group of groups.sort()) {
    const own = reads.get(group);
    const isOwnRetry = (topic: string) => topic.startsWith(RETRY_PREFIX) && retries.ownerOf(topic)?.group === group;
    let topics: Iterable<string> = options.allGroups && own ? named.filter((topic) => own.has(topic)) : named;
    if (named.length === 0) topics = own ?? [...ordinary, ...[...tables.topicNames].filter(isOwnRetry)];
    for (const topic of [...new Set(topics)].sort()) {
      checkLightGroup(tables, group, topic);
      const guessed = !own && !isOwnRetry(topic) && (named.length === 0 || options.allGroups === true);
      const ids = queuesOf(topic).filter((id) => id === (queueId ?? id));
      for (const id of ids) positions.push({ group, topic, queueId: id, guessed });
      if (guessed && ids.length > 0 && peer === undefined) guessing.add(group);
    }
    if (guessing.size > 0 && positions.length > MAX_GUESSED) {
      throw badOption(
        `The store does not show which topics each group reads, and every group on every queue makes over ${number(MAX_GUESSED)} offsets. Name them with ${option('--group', 'groups')} and ${option('--topic', 'topics')}, which can be repeated.`,
      );
    }
  }
  if (guessing.size > 0) {
    notes.push(
      say(
        `The store does not show which topics are read by ${countNamed(guessing, 'group')}, so those marked ? are guessed. An offset on a topic that a group does not read shows as lag, and does no other harm. To be exact, give --group with --topic.`,
        `从存储看不出这些消费组订阅了哪些 Topic：${countNamed(guessing, 'group')}，所以标有 ? 的是猜测。未订阅 Topic 上的位点只会显示为堆积，没有别的影响。要精确指定，请同时给出 --group 和 --topic。`,
      ),
    );
  }
  return { positions, notes };
}

/** With `enableLmq`, a light group has one offset for a whole topic, which fits only a topic of one queue. */
function checkLightGroup({ offsets }: Tables, group: string, topic: string): void {
  if (offsets.config.file !== LMQ_OFFSET_FILE || !isLightTopic(group) || isLightTopic(topic)) return;
  throw badOption(
    `${excerpt(group)} is a light group, and can be placed only on light queues. Name one with ${option('--topic', 'topics')}.`,
  );
}

/** More queues than this in `topics.json` are a slip, and no reason to write as many offsets. */
const MAX_CONFIGURED_QUEUES = 4096;

/** A topic's queues: those configured, with files, or with offsets. A deleted topic has none. */
function queueIds(layout: StoreLayout, { topics }: Tables, known: readonly ConsumerOffset[]) {
  const configured = topics.kept?.value.topics;
  const ids = new Map<string, Set<number>>();
  const add = (topic: string, id: number) => ids.set(topic, (ids.get(topic) ?? new Set()).add(id));
  for (const { topic, queueId } of allQueues(layout)) add(topic, queueId);
  for (const { topic, queueId } of known) if (ids.has(topic) || configured?.has(topic) !== false) add(topic, queueId);
  return (topic: string): number[] => {
    const length = Math.min(MAX_CONFIGURED_QUEUES, configured?.get(topic)?.readQueueNums ?? 0);
    const all = new Set([...Array.from({ length }, (_, id) => id), ...(ids.get(topic) ?? [])]);
    return [...all].filter((id) => id >= 0).sort((a, b) => a - b);
  };
}

function checkTopic(layout: StoreLayout, tables: Tables, topic: string, ids: number[], queueId?: number): void {
  if (ids.length === 0) throw badOption(describeUnknown('topic', topic, tables.topicNames, topicsWithQueues(layout)));
  if (queueId !== undefined && !ids.includes(queueId))
    throw badOption(`Topic ${excerpt(topic)} has no queue ${queueId}. Its queues are ${ids[0]!} to ${ids.at(-1)!}.`);
}

function checkGroup(
  group: string,
  tables: Tables,
  reads: ReadonlyMap<string, unknown>,
  { newGroup }: OffsetResetOptions,
  notes: string[],
): string {
  const all = new Set([...tables.groupNames, ...reads.keys(), ...groupsNamedBy(tables.topicNames)]);
  if (group !== '' && (all.has(group) || tables.groups.kept?.value.groups.has(group))) return group;
  if (!isValidName(group)) throw badOption(`"${excerpt(group)}" cannot be the name of a group.`);
  if (!newGroup && (tables.groups.kept ?? tables.offsets.kept)) {
    const message = describeUnknown('group', group, all, [...all].filter(isUserGroup));
    throw badOption(`${message} If the name is right, add ${option('--new-group')}.`);
  }
  notes.push(
    say(
      `Nothing in the store names a group ${excerpt(group)}. Check its spelling.`,
      `存储中没有任何地方提到消费组 ${excerpt(group)}。请检查拼写。`,
    ),
  );
  return group;
}

/** Give `groups` or `allGroups`, and `to` or `peer`. */
export interface OffsetResetOptions extends SurveyOptions {
  groups?: readonly string[];
  /** Every group but the broker's own. */
  allGroups?: boolean;
  /** Allows names in `groups` that the store does not know. */
  newGroup?: boolean;
  /** By default, the topics on which a group has offsets. */
  topics?: readonly string[];
  queueId?: number;
  /** An end of each queue, the first message stored at or after a time, or a queue offset. */
  to?: 'start' | 'end' | Date | bigint;
  /** A replica's store. Each offset becomes the further of the two, up to the end of this store's queue. */
  peer?: string;
}

export function checkOptions({ groups = [], allGroups, topics = [], queueId, to, peer }: OffsetResetOptions): void {
  if (typeof groups === 'string' || typeof topics === 'string') throw badOption('groups and topics must be lists.');
  if (groups.length > 0 === Boolean(allGroups))
    throw badOption(`Give either ${option('--group', 'groups')} <name> or ${option('--all-groups')}.`);
  if ((to === undefined) === (peer === undefined))
    throw badOption(
      say(
        `Give exactly one of ${option('--to start|end, --to-time, --to-offset', 'to')} and ${option('--peer')}.`,
        '--to start|end、--to-time、--to-offset 和 --peer 必须且只能指定一个。',
      ),
    );
  const isTarget =
    typeof to === 'bigint' || (to instanceof Date ? !Number.isNaN(to.getTime()) : /^(start|end)$/.test(String(to)));
  if (to !== undefined && !isTarget) throw badOption('"to" must be "start", "end", a Date or a bigint.');
  if (queueId !== undefined && !(Number.isInteger(queueId) && queueId >= 0))
    throw badOption('A queue id is a whole number from 0 up.');
  if (queueId !== undefined && topics.length === 0)
    throw badOption(`${option('--queue')} needs ${option('--topic', 'topics')}.`);
  if (typeof to === 'bigint' && topics.length === 0)
    throw badOption(
      `${option('--to-offset', 'to')} needs ${option('--topic', 'topics')}, and usually ${option('--queue')}: each queue counts its own offsets.`,
    );
}
