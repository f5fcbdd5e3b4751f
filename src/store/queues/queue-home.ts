// Where a store's queues are. A broker that was moved from one kind to the other leaves the old ones behind, and one
// that is being moved writes both.

import path from 'node:path';
import type { BrokerSettings } from '../../formats/broker-conf.js';
import { isLightTopic } from '../../formats/further-offsets.js';
import { isRocksDbType } from '../config/home.js';
import { probeUnitsEnd } from './batch-reader.js';
import { isDatabase, QueueDatabase } from './queue-database.js';
import type { QueueFiles } from './queue-files.js';
import { StoredQueue, type QueueTail } from './stored-queue.js';

export interface QueueHome {
  /** Set if consumers are served from RocksDB. */
  queueDatabase?: QueueDatabase;
  /** The broker writes each unit both to a file and to RocksDB. */
  doubleWrite?: boolean;
  /** Set if only light queues are served from RocksDB. */
  lightDatabase?: QueueDatabase;
}

/** The database that serves a topic's consumers, or without a topic, any. */
export function databaseOf({ queueDatabase, lightDatabase }: QueueHome, topic?: string): QueueDatabase | undefined {
  return queueDatabase ?? (topic === undefined || isLightTopic(topic) ? lightDatabase : undefined);
}

/** The second is that of `useSeparateStorePathForRocksdbCQ`. */
const FOLDERS = ['consumequeue', 'consumequeue_rocksdb'] as const;
/** Only `storeType=defaultRocksDB` makes these. */
const CONFIG_OF_THAT_TYPE = ['topics', 'metadata'];

/** Where the store has both kinds and they are equally far, the conf chooses. Otherwise the disk does. */
export function findQueueHome(
  { root, conf, settings, aborted }: { root: string; conf: unknown; settings: BrokerSettings; aborted: boolean },
  inFiles: ReadonlyMap<string, QueueFiles>,
  fileSize: number,
): QueueHome {
  const { storeType, rocksdbCQDoubleWriteEnable: writesBoth } = settings;
  const found = FOLDERS.find((name) => isDatabase(path.join(root, name)));
  const open = () => new QueueDatabase(path.join(root, found ?? databaseFolderBy(settings)));
  const hasItsConfig = CONFIG_OF_THAT_TYPE.some((name) => isDatabase(path.join(root, 'config', name)));
  const isOfType = isRocksDbType(storeType) || (storeType === undefined && hasItsConfig && !(conf && inFiles.size > 0));
  const doubleWrite = writesBoth ?? (storeType === undefined && found !== undefined && !hasItsConfig);
  const prefersDatabase = !isOfType && writesBoth === true && isRocksDbType(settings.combineCQPreferCQType);
  const inDatabase = () => ({ queueDatabase: open(), ...(!isOfType && writesBoth && { doubleWrite }) });
  const asFiles = doubleWrite ? { doubleWrite } : {};
  if (inFiles.size === 0) return isOfType || prefersDatabase || (found && !writesBoth) ? inDatabase() : asFiles;
  if (found === undefined) return asFiles;

  const home = inDatabase();
  const { dispatchedEnd, fault } = home.queueDatabase;
  const lead = dispatchedEnd - probeUnitsEnd(inFiles.values(), fileSize);
  // Until a clean stop the database is behind by up to hours. One that cannot be read shows nothing.
  const mayLag = (aborted && (conf !== undefined || dispatchedEnd === 0)) || fault !== undefined;
  if (isOfType || prefersDatabase) return lead >= 0 || mayLag ? home : { doubleWrite: writesBoth ?? true };
  return lead > 0 && !writesBoth && (hasItsConfig || !aborted) ? home : asFiles;
}

export function databaseFolderBy({ useSeparateStorePathForRocksdbCQ: isSeparate }: BrokerSettings): string {
  return FOLDERS[isSeparate ? 1 : 0];
}

/** The folder of the database, if the store has one. */
export function databaseFolder(root: string): string {
  const dirs = FOLDERS.map((name) => path.join(root, name));
  return dirs.find(isDatabase) ?? dirs[0]!;
}

/** Under double write, the database that is written to while the files serve. */
export function openIdleDatabase(root: string): QueueDatabase {
  return new QueueDatabase(databaseFolder(root));
}

export function storedQueue(
  database: QueueDatabase,
  { topic, queueId }: { topic: string; queueId: number },
  logStart = 0,
  tail?: QueueTail,
): QueueFiles & { stored: StoredQueue } {
  const bounds = database.bounds.get(topic)?.get(queueId) ?? { topic, queueId };
  const stored = new StoredQueue(database, bounds, logStart, tail);
  return { topic, queueId, dir: database.dir, segments: [], strays: [], duplicates: [], stored };
}

/** The queues that have had a unit, in the order in which folders are listed. */
export function listStoredQueues(database: QueueDatabase, logStart: number): QueueFiles[] {
  return [...database.bounds.keys()].sort().flatMap((topic) =>
    [...database.bounds.get(topic)!.values()]
      .filter(({ max }) => max !== undefined && max.queueOffset >= 0)
      .sort((a, b) => a.queueId - b.queueId)
      .map((bounds) => storedQueue(database, bounds, logStart)),
  );
}
