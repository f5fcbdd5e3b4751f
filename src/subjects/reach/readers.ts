import { groupsIn } from '../../formats/config/consumer-offsets.js';
import type { ConsumerOffset } from '../../formats/config/index.js';
import { listUnder } from '../../formats/lists.js';
import { importOf } from '../../survey/config/databases.js';
import { isUserGroup, RETRY_PREFIX } from '../../survey/config/names.js';
import type { Tables } from '../../survey/config/tables.js';
import type { QueueAudit } from '../../survey/queues/queue-state.js';
import { findLostGroups, type Absence } from './deletions.js';

const known = new WeakMap<Tables, Readers>();

/** The users' groups that still exist, and how far they have read. */
export class Readers {
  /** The groups that have offsets and no entry. */
  readonly absent = new Map<string, Absence>();
  private readonly offsets: readonly ConsumerOffset[];
  private readonly groups = new Set<string>();
  private byTopic: Map<string, ConsumerOffset[]> | undefined;
  private readonly byQueue = new Map<string, Map<number, ConsumerOffset[]>>();

  static from(tables: Tables): Readers {
    if (!known.has(tables)) known.set(tables, new Readers(tables));
    return known.get(tables)!;
  }

  private constructor({ groups: table, offsets, topicNames }: Tables) {
    this.offsets = offsets.kept?.value.offsets ?? [];
    const users = [...groupsIn(this.offsets)].filter(isUserGroup);

    const { config, wiped, missing } = table;
    const isTableLost = (wiped ?? missing) !== undefined;
    const isJudged = isTableLost || (table.kept && importOf(config) !== 'imports');
    const unlisted = isJudged ? users.filter((group) => !config.loaded?.groups.has(group)) : [];
    // v2 does not save the groups that the broker makes on first use.
    const isPartial = config.database?.home === 'v2';
    const lost = isTableLost ? new Set(unlisted) : findLostGroups(config, isPartial ? [] : unlisted);
    // mqadmin deletes a group's retry topic with it.
    const mayLive = (group: string) => isPartial || topicNames.has(RETRY_PREFIX + group);
    for (const group of unlisted)
      this.absent.set(group, lost.has(group) ? 'lost' : mayLive(group) ? 'unknown' : 'deleted');
    for (const group of users) if (this.absent.get(group) !== 'deleted') this.groups.add(group);
  }

  /** A broker takes a negative offset for none. */
  of(topic: string): readonly ConsumerOffset[] {
    if (!this.byTopic) {
      this.byTopic = new Map();
      for (const entry of this.offsets)
        if (entry.offset >= 0n && this.groups.has(entry.group)) listUnder(this.byTopic, entry.topic).push(entry);
    }
    return this.byTopic.get(topic) ?? [];
  }

  /** How many messages a group has yet to read there, or else the slowest. Undefined without an offset in that queue. */
  unreadIn({ topic, queueId, min, max }: QueueAudit, group?: string): number | undefined {
    if (!this.byQueue.has(topic)) {
      const queues = new Map<number, ConsumerOffset[]>();
      for (const entry of this.of(topic)) listUnder(queues, entry.queueId).push(entry);
      this.byQueue.set(topic, queues);
    }
    let unread: number | undefined;
    for (const entry of this.byQueue.get(topic)!.get(queueId) ?? [])
      if (entry.group === (group ?? entry.group))
        unread = Math.max(unread ?? 0, max - Math.max(min, Number(entry.offset)));
    return unread;
  }

  /** The topics on which each of these groups has an offset. */
  topicsOf(groups: ReadonlySet<string>): Map<string, Set<string>> {
    const topics = new Map<string, Set<string>>();
    for (const { group, topic } of groups.size > 0 ? this.offsets : [])
      if (groups.has(group)) topics.set(group, (topics.get(group) ?? new Set()).add(topic));
    return topics;
  }
}
