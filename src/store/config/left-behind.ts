// A setting moves a table to another file or database, and the broker leaves the old one where it was. These rules
// tell a table whose entries were left behind from one that is merely old.

import type { ConsumerOffset, ConsumerOffsets, SubscriptionGroups, Topics } from '../../formats/config/index.js';
import { filesOf, type StoreLayout } from '../layout.js';
import { walkLog } from '../log/log-reader.js';
import { QueueMessages } from '../queues/queue-messages.js';
import { ownsRecords, topicsInStore } from '../queues/storage.js';
import { isElected, recordedRole } from '../replication.js';
import { isAbsent, type ConfigFile, type Decoded } from './config-file.js';
import { CLEAR_LEAD_MS, savedAt } from './home.js';

/** `own` is undefined where the broker has yet to make that file or database. */
type Own<T extends Decoded> = ConfigFile<T> | undefined;

const isOfBroker = (topic: string) => /^(rmq_sys_|SCHEDULE_TOPIC_XXXX$)/i.test(topic);

/** The table as it is, unless another place has entries that it lacks. A damaged one is not for this to judge. */
export function orLeftBehind<T extends Decoded>(
  own: ConfigFile<T>,
  hasMore: (other: ConfigFile<T>) => boolean,
  join: (own: T | undefined, other: T) => Partial<T>,
): ConfigFile<T> {
  const { elsewhere = [], ...alone } = own;
  const other = own.loaded || isAbsent(own) ? elsewhere.find((each) => each.loaded && hasMore(each)) : undefined;
  if (!other?.loaded) return own;
  const loaded = { ...other.loaded, ...join(own.loaded, other.loaded) };
  const rest = [alone, ...elsewhere.filter((each) => each !== other)];
  return { ...other, main: { state: 'read', value: loaded }, loaded, elsewhere: rest, isLeftBehind: true };
}

/** Deleting a topic removes its queues, except on a slave. */
export function topicsLeft(layout: StoreLayout, own: Own<Topics>, other: ConfigFile<Topics>): string[] {
  if (own?.loaded && (recordedRole(layout) === 'slave' || isElected(layout))) return [];
  const queued = topicsInStore(layout);
  const names = [...(other.loaded?.topics.keys() ?? [])];
  // A v2 table is read with a topic for each queue. Until it has a version, the broker has saved none.
  const listed = own?.database?.home === 'v2' && !own.loaded?.dataVersion?.counter ? undefined : own?.loaded?.topics;
  return names.filter((name) => queued.has(name) && !isOfBroker(name) && !listed?.has(name));
}

export function groupsLeft(own: Own<SubscriptionGroups>, other: ConfigFile<SubscriptionGroups>): string[] {
  return [...(other.loaded?.groups.keys() ?? [])].filter((name) => !own?.loaded?.groups.has(name));
}

const keyOf = ({ group, topic, queueId }: ConsumerOffset) => `${topic}@${group}/${queueId}`;

/** `isGroup` tells the groups that have not been deleted. */
export function offsetsLeft(
  layout: StoreLayout,
  own: Own<ConsumerOffsets>,
  other: ConfigFile<ConsumerOffsets>,
  isGroup: (name: string) => boolean = () => true,
): ConsumerOffset[] {
  const ofUsers = (table: Own<ConsumerOffsets>) =>
    (table?.loaded?.offsets ?? []).filter(({ topic }) => !isOfBroker(topic));
  const theirs = ofUsers(other).filter(({ topic, queueId }) => filesOf(layout, topic, queueId));
  if (!own?.loaded) return theirs;
  const [ownTime, otherTime] = [savedAt(layout.root, own.file), savedAt(layout.root, other.file)];
  const [oldest] = walkLog(layout, 0, Infinity);
  if (otherTime < (oldest?.record.storeTimestamp ?? 0)) return [];

  const ours = new Map(ofUsers(own).map((entry) => [keyOf(entry), entry.offset]));
  const isInQueue = ({ topic, queueId, offset }: ConsumerOffset) =>
    offset <= new QueueMessages(layout, topic, queueId).max;
  // Where each table is ahead somewhere, or ours was saved later, a lower offset of ours was set on purpose.
  const isStale =
    ownTime < otherTime + CLEAR_LEAD_MS && theirs.every((each) => (ours.get(keyOf(each)) ?? 0n) <= each.offset);
  return theirs.filter((entry) => {
    const offset = ours.get(keyOf(entry));
    if (offset !== undefined) return isStale && offset < entry.offset;
    return (ours.size === 0 || !ownsRecords(entry.group) || isGroup(entry.group)) && isInQueue(entry);
  });
}

/** Of two offsets for one queue, the group has got to the higher. */
export function furthestOffsets(...tables: (ConsumerOffsets | undefined)[]): ConsumerOffset[] {
  const joined = new Map<string, ConsumerOffset>();
  for (const entry of tables.flatMap((table) => table?.offsets ?? []))
    if (entry.offset >= (joined.get(keyOf(entry))?.offset ?? entry.offset)) joined.set(keyOf(entry), entry);
  return [...joined.values()];
}
