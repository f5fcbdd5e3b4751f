import { NOT_QUEUED } from '../../formats/commit-log/layout.js';
import type { CommitLogRecord } from '../../formats/commit-log/record.js';
import type { Patch } from '../../store/segment-set.js';
import { excerpt } from '../../text/wording.js';

export interface QueuePlace {
  topic: string;
  queueId: number;
  queueOffset: number;
}

/** What one piece of evidence is called, for a report, and its weight. */
export type Weights = Partial<Record<'neighbours' | 'unit' | 'topics' | 'properties' | 'index' | 'peer', number>>;

/** A record that belongs somewhere else than its header says. */
export interface Misplaced {
  record: CommitLogRecord;
  /** Undefined if no broker can have put it where it says, and nothing shows where it was. */
  place: QueuePlace | undefined;
  reasons: (keyof Weights)[];
}

export interface AlteredRecord extends Misplaced {
  /** The record as it was. Undefined if the store does not show that. */
  patch: Patch | undefined;
  /** One of these is set if its place is right, and that is what it had. */
  tags?: string;
  storeTimestamp?: number;
}

export interface Alterations {
  records: AlteredRecord[];
  /** Records whose properties are damaged beyond what the store can put right. */
  badProperties: { record: CommitLogRecord; cause: string }[];
  /** The physical offsets of all that a replica's bytes would settle. */
  doubted: number[];
  /** Those of records that have lost their tags to the damage which follows them. */
  torn: number[];
}

export const NO_ALTERATIONS: Alterations = { records: [], badProperties: [], doubted: [], torn: [] };

/** What a record says and what is true, each as a clause. */
export function claimOf({ record, tags, storeTimestamp }: AlteredRecord): string {
  if (tags !== undefined) return `has the tags ${excerpt(record.properties.get('TAGS') ?? 'none')}`;
  if (storeTimestamp !== undefined) return `has the store time ${record.storeTimestamp}`;
  if (record.sysFlag & NOT_QUEUED) return 'has a sysFlag that keeps it out of every queue';
  return `says that it is queue offset ${record.queueOffset} of ${excerpt(record.topic)}/${record.queueId}`;
}

export function truthOf({ place, tags, storeTimestamp }: AlteredRecord): string | undefined {
  if (tags !== undefined) return `they are ${excerpt(tags)}`;
  if (storeTimestamp !== undefined) return `it was stored at about ${storeTimestamp}`;
  return place && `it is queue offset ${place.queueOffset} of ${excerpt(place.topic)}/${place.queueId}`;
}
