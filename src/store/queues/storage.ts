import path from 'node:path';
import { BATCH_UNIT_SIZE } from '../../formats/batch-unit.js';
import { hasBatchQueues, type TopicConfig } from '../../formats/config/topics.js';
import { isLightTopic } from '../../formats/further-offsets.js';
import { QUEUE_UNIT_SIZE } from '../../formats/queue-unit.js';
import { encodeSegmentName } from '../../formats/segment-name.js';
import { queueKey, readQueue, storePath, type StoreLayout } from '../layout.js';
import type { PlannedFiles } from '../rocksdb/files.js';
import type { SegmentSet } from '../segment-set.js';
import { BatchQueue } from './batch-queue.js';
import { QueueDatabase } from './queue-database.js';
import type { QueueFiles } from './queue-files.js';
import { databaseOf, listStoredQueues, storedQueue } from './queue-home.js';
import { BATCH_DIR, type QueueFolders } from './special-queues.js';
import type { QueueTail } from './stored-queue.js';

interface QueueId {
  topic: string;
  queueId: number;
  files?: QueueFiles;
}

/** How a queue keeps its units. Whatever that is, `readerOf` reads them as units of 20 bytes by queue offset. */
export interface QueueStorage {
  /** What a report calls such a queue, and what it has if it is there. */
  name: string;
  holds: 'files' | 'units';
  /** Its folder in the store, and the setting for the size of its files. */
  folder: string;
  sizeSetting: string;
  /** Unit n has the nth place. So one unit can be written alone. */
  hasFixedPlaces: boolean;
  foldersIn(layout: StoreLayout): QueueFolders;
  /** The queue that these files make up. By default, they are the ones on disk now. */
  open(layout: StoreLayout, queue: QueueId, files?: SegmentSet): QueueFiles;
  /** Where the unit of a queue offset is, or would follow. */
  locate(layout: StoreLayout, queue: QueueId, queueOffset: number): { file: string; filePosition?: number };
  /** Whether the queue begins at the start of a file, and whether it ends at the end of one. */
  bordersOf(layout: StoreLayout, queue: QueueId, range: { min: number; max: number }): [begins: boolean, ends: boolean];
}

function openIn(root: string, folder: string, { topic, queueId }: QueueId, files?: SegmentSet): QueueFiles {
  if (!files) return readQueue(root, topic, queueId, folder);
  return { topic, queueId, dir: path.join(root, folder, topic, String(queueId)), ...files };
}

export const IN_FILES: QueueStorage = {
  name: 'queue',
  holds: 'files',
  folder: 'consumequeue',
  sizeSetting: 'mappedFileSizeConsumeQueue',
  hasFixedPlaces: true,
  foldersIn: ({ queues, queueFileSize }) => ({ queues, fileSize: queueFileSize }),
  open: ({ root }, queue, files) => openIn(root, 'consumequeue', queue, files),
  locate({ queueFileSize }, { topic, queueId, files }, queueOffset) {
    const dir = `consumequeue/${topic}/${queueId}`;
    if (!files?.segments.length) return { file: dir };
    const filePosition = (queueOffset * QUEUE_UNIT_SIZE) % queueFileSize;
    return { file: `${dir}/${encodeSegmentName(queueOffset * QUEUE_UNIT_SIZE - filePosition)}`, filePosition };
  },
  bordersOf: ({ queueFileSize }, { files }, { min, max }) => [
    min * QUEUE_UNIT_SIZE === files?.segments[0]?.start,
    (max * QUEUE_UNIT_SIZE) % queueFileSize === 0,
  ],
};

export const IN_BATCH_FILES: QueueStorage = {
  name: 'batch queue',
  holds: 'files',
  folder: BATCH_DIR,
  sizeSetting: 'mapperFileSizeBatchConsumeQueue',
  hasFixedPlaces: false,
  foldersIn: ({ special }) => special.batch,
  open: ({ root, special }, queue, files) => ({
    ...openIn(root, BATCH_DIR, queue, files),
    batchFileSize: special.batch.fileSize,
  }),
  locate({ root, special }, { topic, queueId, files }, queueOffset) {
    const queue = new BatchQueue(files?.segments ?? [], special.batch.fileSize);
    let index = queue.indexOf(queueOffset);
    while (index > 0 && !queue.unitAt(index - 1)) index--;
    const segment = files?.segments[Math.floor(index / queue.perFile)];
    if (!segment) return { file: `${BATCH_DIR}/${topic}/${queueId}` };
    return { file: storePath(root, segment.path), filePosition: (index % queue.perFile) * BATCH_UNIT_SIZE };
  },
  bordersOf({ special }, { files }, { min }) {
    const queue = new BatchQueue(files?.segments ?? [], special.batch.fileSize);
    return [min === queue.firstQueueOffset, queue.findEndIndex() % queue.perFile === 0];
  },
};

const IN_ROCKSDB: QueueStorage = {
  ...IN_FILES,
  holds: 'units',
  open: (layout, queue) => storedQueue(databaseOf(layout)!.reopened(), queue, layout.log.segments[0]?.start),
  locate: (layout) => ({ file: storePath(layout.root, databaseOf(layout)!.dir) }),
};

export function storageIn(folder: string): QueueStorage | undefined {
  return [IN_FILES, IN_BATCH_FILES].find((storage) => storage.folder === folder);
}

/** A layout in which a plan can replace queues. */
export function withOwnQueues(layout: StoreLayout): StoreLayout {
  const { queues, special } = layout;
  const copyOf = (folders: QueueFolders) => ({ ...folders, queues: new Map(folders.queues) });
  return {
    ...layout,
    queues: new Map(queues),
    special: { ...special, batch: copyOf(special.batch), ext: copyOf(special.ext) },
  };
}

/** A topic whose batch queues are all lost shows their kind only in its `config`. */
export function storageOf(layout: StoreLayout, topic: string, config?: TopicConfig): QueueStorage {
  if (databaseOf(layout, topic)) return IN_ROCKSDB;
  return !isLightTopic(topic) && (layout.batchTopics.has(topic) || hasBatchQueues(config)) ? IN_BATCH_FILES : IN_FILES;
}

/** A light queue has units for the records of other queues. */
export function ownsRecords(topic: string): boolean {
  return !isLightTopic(topic);
}

/** Whether the topic's queues hold one unit for each record of that topic, and nothing else. */
export function hasPlainQueues(layout: StoreLayout, topic: string): boolean {
  return ownsRecords(topic) && storageOf(layout, topic).hasFixedPlaces;
}

/** The layout with the units that its database has yet to save. */
export function withTails(layout: StoreLayout, tails: ReadonlyMap<string, QueueTail & QueueId>): StoreLayout {
  const [database, { log }] = [databaseOf(layout), layout];
  if (!database) return layout;
  const queues = new Map(layout.queues);
  for (const [key, tail] of tails) queues.set(key, storedQueue(database, tail, log.segments[0]?.start, tail));
  return { ...layout, queues };
}

/** The layout as it will be with these files in the folder of its database. */
export function withPlannedDatabase(layout: StoreLayout, planned: PlannedFiles): StoreLayout {
  const { dir } = layout.queueDatabase ?? {};
  if (dir === undefined || !planned.has(path.join(dir, 'CURRENT'))) return layout;
  const queueDatabase = new QueueDatabase(dir, { planned });
  const queues = listStoredQueues(queueDatabase, layout.log.segments[0]?.start ?? 0);
  return {
    ...layout,
    queueDatabase,
    queues: new Map(queues.map((queue) => [queueKey(queue.topic, queue.queueId), queue])),
  };
}

export function hasAnyQueue({ queues, batchTopics }: StoreLayout): boolean {
  return queues.size + batchTopics.size > 0;
}

/** The topics that have a queue or a folder. */
export function topicsInStore({ queues, batchTopics }: StoreLayout): Set<string> {
  return new Set([...[...queues.values()].map(({ topic }) => topic), ...batchTopics]);
}
