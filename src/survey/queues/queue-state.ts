import type { QueueFiles } from '../../store/queues/queue-files.js';
import type { QueueStorage } from '../../store/queues/storage.js';
import type { OffsetSet } from './claims.js';

/** How one queue compares with the log. */
export interface QueueAudit {
  topic: string;
  queueId: number;
  storage: QueueStorage;
  /** Undefined if the queue has no folder. */
  files: QueueFiles | undefined;
  hasFiles: boolean;
  /** A file is missing between two others, or has the wrong size. */
  hasBadFiles: boolean;
  /** A file of its ext folder has the wrong size. */
  hasBadExt?: boolean;
  /** The queue offsets that the broker will have after its start: the first that has not expired, and the next free one. */
  min: number;
  max: number;
  /** The next free queue offset according to the log, if it holds a record of this queue. */
  nextQueueOffset: number | undefined;
  /** Where the record of the last unit ends, and where the queue's last record ends. */
  unitsEnd: number;
  recordsEnd: number;
  /** Records with no unit. */
  missing?: OffsetSet;
  /** Crash recovery will add those units. */
  addedAtStart: boolean;
  /** Units that do not point to their record. */
  wrong?: OffsetSet;
  wrongTags?: OffsetSet;
  unreadable?: OffsetSet;
  ahead?: OffsetSet;
  displaced?: OffsetSet;
  /** Units after that of the queue's last record. A cut left them, and the queue has since grown up to them. */
  revived?: OffsetSet;
  /** The header of one of its records is damaged. All else here is of that record as it was written. */
  hasAlteredRecord?: boolean;
  /** In RocksDB: the `min` or `max` key does not agree with the units. */
  badBound?: BadBound;
  /** Records from before the topic was deleted. They need no units. */
  retired: number;
  /** Nothing shows that it was deleted, and not that it lost its queues. */
  mayBeLost?: boolean;
}

/** The end of the last record that has a unit; 0 if none has. */
export function furthestUnitsEnd(audits: Iterable<Pick<QueueAudit, 'unitsEnd'>>): number {
  let end = 0;
  for (const { unitsEnd } of audits) end = Math.max(end, unitsEnd);
  return end;
}

export interface BadBound {
  /** Follows the queue's name. */
  clause: string;
  messages?: number;
}

/** All that can be wrong with a queue. */
const FAULTS = {
  /** Records lack their units, and no start adds them. */
  'units-missing': ({ missing, addedAtStart }) => missing && !addedAtStart,
  /** Records lack their units until crash recovery has run. */
  'units-behind': ({ addedAtStart }) => addedAtStart,
  'units-wrong': ({ wrong }) => wrong,
  'tags-wrong': ({ wrongTags }) => wrongTags,
  'old-units': ({ revived }) => revived,
  'units-past-log': ({ ahead }) => ahead,
  'records-unreadable': ({ unreadable }) => unreadable,
  'record-altered': ({ hasAlteredRecord }) => hasAlteredRecord,
  'bad-files': ({ hasBadFiles }) => hasBadFiles,
  'bad-ext-files': ({ hasBadExt }) => hasBadExt,
  'stray-files': ({ files }) => files?.strays.length,
  'bad-bounds': ({ badBound }) => badBound,
} satisfies Record<string, (queue: QueueAudit) => unknown>;

export type QueueFault = keyof typeof FAULTS;

export function hasFault(queue: QueueAudit | undefined, ...faults: readonly QueueFault[]): boolean {
  return queue !== undefined && faults.some((fault) => FAULTS[fault](queue));
}

/** On disk, some record has no unit that leads to it. */
export const UNREACHABLE = ['units-missing', 'units-behind', 'units-wrong'] as const;

/** A rebuild from the log puts these right. */
export const REBUILT = [
  ...UNREACHABLE,
  'tags-wrong',
  'old-units',
  'units-past-log',
  'bad-files',
  'bad-ext-files',
  'bad-bounds',
] as const;

/** After a start, the queue's offsets will not lead to the records that the log has for them. No cursor into it can be judged. */
export const MISLEADING = [
  'units-missing',
  'units-wrong',
  'old-units',
  'units-past-log',
  'records-unreadable',
  'record-altered',
  'bad-files',
  'bad-bounds',
] as const;
