import { QUEUE_UNIT_SIZE } from '../formats/queue-unit.js';
import { joinRanges } from '../store/bisect.js';
import { readerOf } from '../store/queues/batch-reader.js';
import type { OffsetSet } from '../survey/queues/claims.js';
import { hasFault, UNREACHABLE, type QueueAudit } from '../survey/queues/queue-state.js';
import { type Survey } from '../survey/survey.js';
import type { LoadedStore } from './load-store.js';
import { queueEnd, type OffsetFinder } from './offset-finder.js';
import type { LogRecovery } from './recover-log.js';

/** A queue as the broker opens it, before it looks at the log. */
export interface OpenedQueue {
  audit: QueueAudit;
  hasFiles: boolean;
  /** The next free queue offset. */
  length: number;
  /** Where the record of its last unit ends, or -1. */
  unitsEnd: number;
}

export function openQueues({ audits, layout }: Survey, loaded: LoadedStore['queues']): OpenedQueue[] {
  return [...audits.values()].map((audit) => {
    const { missing, files } = audit;
    const kept = (files && loaded.get(files)?.files) ?? files?.segments ?? [];
    if (files?.stored ? !audit.hasFiles : kept.length === 0) return { audit, hasFiles: false, length: 0, unitsEnd: -1 };
    const room = namesOffsets(audit) ? Infinity : (kept.at(-1)!.start + layout.queueFileSize) / QUEUE_UNIT_SIZE;
    const length = Math.min(room, audit.addedAtStart && missing ? missing.firstQueueOffset : audit.max);
    if (length === queueEnd(audit) || audit.ahead)
      return { audit, hasFiles: true, length, unitsEnd: audit.unitsEnd || -1 };
    const reader = readerOf(files, layout.queueFileSize);
    const hasUnit = length > 0 && reader.read(length - 1) !== 'unused';
    return { audit, hasFiles: true, length, unitsEnd: hasUnit ? reader.physicalOffset + reader.size : -1 };
  });
}

/** A batch unit names its own queue offset, and so does a key in RocksDB. */
function namesOffsets({ storage }: QueueAudit): boolean {
  return !storage.hasFixedPlaces || storage.holds === 'units';
}

/** The messages whose own queue offsets run from `first` up to `end` are served from queue offset `at` on. */
export interface Placement {
  first: number;
  end: number;
  at: number;
}

/** A queue once the broker has started. The counts are of messages. */
export interface RecoveredQueue {
  audit: QueueAudit;
  /** The units that it kept, then those that it was given. */
  placements: Placement[];
  kept: number;
  min: number;
  max: number;
  /** That when recovery is over, and the timers are loaded. Dispatch then goes on. */
  maxAtLoad: number;
  cut: number;
  /** They stay in the log, and in no queue. */
  unqueued: number;
  /** Units that it keeps, and that do not point to their records. */
  wrong: number;
  shifted: number;
  /** At most so many have units, on the far side of a gap in RocksDB that no pull gets past. */
  blocked: number;
}

export function recoverQueue(
  queue: OpenedQueue,
  log: LogRecovery,
  finder: OffsetFinder,
  survey: Survey,
): RecoveredQueue {
  const { audit } = queue;
  const length = Math.min(queue.length, unitsLeft(audit, log, finder, survey));
  const hasFiles = queue.hasFiles && (length > 0 || queue.length === 0);
  const { missing, unreadable } = audit;
  const last = queueEnd(audit);
  const end = log.stop ? finder.offsetBefore(audit, log.end) : last;
  const firstCut = log.stop ? finder.queueOffsetAt(audit, log.end) : last;
  const kept = Math.min(length, end);
  // Of a queue without files, what lies before the part of the log that was read is taken to be there still.
  const oldest = audit.hasFiles ? audit.min : survey.readFrom === undefined ? (missing?.firstQueueOffset ?? 0) : 0;
  const lacking = Math.min(end, Math.max(kept, oldest));

  const placements = hasFiles ? [{ first: Math.min(audit.min, kept), end: kept, at: Math.min(audit.min, kept) }] : [];
  let [max, maxAtLoad, added, shifted] = [kept, kept, 0, 0];
  // RocksDB takes a unit that is older than a queue's last one too.
  const inDatabase = audit.storage.holds === 'units';
  const ranges = inDatabase ? log.dispatched.toSorted((a, b) => a.start - b.start) : log.dispatched;
  for (const range of lacking < end ? ranges : []) {
    const first = Math.max(placements.at(-1)?.end ?? 0, lacking, finder.queueOffsetAt(audit, range.start));
    const until = range.end === log.end ? end : finder.offsetBefore(audit, range.end);
    if (first >= until) continue;
    // A queue with no file is padded up to the record's own queue offset. Any other takes the unit where it happens to end.
    const at = placements.length === 0 || namesOffsets(audit) ? first : max;
    placements.push({ first, end: until, at });
    max = at + until - first;
    if (!range.isLate) maxAtLoad = max;
    added += until - first;
    if (at !== first) shifted += until - first;
  }
  return {
    audit,
    placements,
    kept,
    min: placements[0]?.at ?? 0,
    max,
    maxAtLoad,
    cut: last - firstCut - ((unreadable?.count ?? 0) - countBelow(unreadable, end)),
    unqueued: end - lacking - added,
    wrong: hasFault(audit, ...UNREACHABLE) ? countBelow(missing, kept) + countBelow(audit.wrong, kept) : 0,
    shifted,
    blocked: inDatabase ? countBeyondGaps(placements) : 0,
  };
}

/** Consumers get the units before a gap, or those after it if the search for the min offset lands there. */
function countBeyondGaps(placements: readonly Placement[]): number {
  const runs = joinRanges(placements.flatMap(({ first, end }) => (first < end ? { start: first, end } : [])));
  const sizes = runs.map(({ start, end }) => end - start);
  return sizes.length < 2 ? 0 : sizes.reduce((sum, size) => sum + size) - Math.min(...sizes);
}

/** The queue offset up to which a start finds units, and keeps them. */
function unitsLeft(audit: QueueAudit, log: LogRecovery, finder: OffsetFinder, survey: Survey): number {
  const offset = audit.storage.holds === 'units' ? unitsLostFrom(log, survey) : (log.queuesCutAt ?? Infinity);
  return offset === Infinity ? Infinity : finder.queueOffsetAt(audit, offset);
}

/** A survey has the units that RocksDB never saved, as they come back if the replay reaches them. Infinity if it does. */
export function unitsLostFrom({ queuesCutAt = Infinity, replayed, end }: LogRecovery, { unflushed }: Survey): number {
  const isShort = unflushed && replayed && (unflushed.from < replayed.start || replayed.end < end);
  return Math.min(queuesCutAt, isShort ? unflushed.from : Infinity);
}

/** The queue offsets of a set need not be consecutive. Where it straddles the limit, those above are taken to be. */
export function countBelow(set: OffsetSet | undefined, limit: number): number {
  if (!set || set.firstQueueOffset >= limit) return 0;
  return Math.max(1, set.count - Math.max(0, set.lastQueueOffset + 1 - limit));
}
