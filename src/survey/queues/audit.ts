import { SCHEDULE_TOPIC } from '../../formats/commit-log/layout.js';
import type { ConsumerOffset } from '../../formats/config/consumer-offsets.js';
import type { TopicConfig } from '../../formats/config/topics.js';
import { LIGHT_NAMES } from '../../formats/further-offsets.js';
import { queuesLag, wasDropped } from '../../store/dispatch.js';
import { fileSizeOf, filesOf, type StoreLayout } from '../../store/layout.js';
import { recordAt } from '../../store/log/log-reader.js';
import { readerOf } from '../../store/queues/batch-reader.js';
import { QueueReader } from '../../store/queues/queue-reader.js';
import { ownsRecords, storageOf } from '../../store/queues/storage.js';
import type { StoredQueue } from '../../store/queues/stored-queue.js';
import { UNIT_MATCHES, UNIT_MISSING, UNIT_TAG_DIFFERS } from '../../store/scan/cells.js';
import { hasBadFiles, wrongSized } from '../../store/segment-set.js';
import { Turns } from '../../store/turns.js';
import { number } from '../../text/wording.js';
import { hasUnits, joinOffsets, offsetSetOf, type ClaimsByQueue, type OffsetSet, type QueueClaims } from './claims.js';
import { deletedLightQueues, isBeingDispatched, lightUnitTest } from './light-queues.js';
import type { BadBound, QueueAudit } from './queue-state.js';
import { readUnclaimedUnits, type LogBounds } from './unclaimed-units.js';

interface AuditContext {
  layout: StoreLayout;
  claims: ClaimsByQueue;
  log: LogBounds;
  /** The topics that exist, if `topics.json` can be read. */
  topics: ReadonlyMap<string, TopicConfig> | undefined;
  /** Those that exist whatever it says. */
  revived: ReadonlySet<string>;
  offsets: readonly ConsumerOffset[];
  /** Topics whose records are younger than this may exist although that table lacks them. */
  topicsKnownUntil: number;
  /** Where crash recovery starts to dispatch; infinity after a clean stop. */
  replayStart: number;
  /** Records from here on may lack units: the store is live, or the replicas have not confirmed them. */
  undispatchedFrom: number;
  /** False if no record of the log asks for units in further queues. */
  mayShareUnits: boolean;
  signal: AbortSignal | undefined;
}

export function isSystemTopic(topic: string): boolean {
  return topic === SCHEDULE_TOPIC || /^rmq_sys_/i.test(topic);
}

/** Audits every queue that has a folder or a record, by `queueKey`. */
export async function auditQueues(context: AuditContext): Promise<Map<string, QueueAudit>> {
  const { layout, claims } = context;
  const recreatedAt = findNewStarts(claims, context.log);
  const audits = new Map<string, QueueAudit>();
  const turns = new Turns(context.signal);
  for (const queues of [layout.queues, layout.special.batch.queues, claims]) {
    for (const [key, queue] of queues) {
      if (audits.has(key)) continue;
      audits.set(key, auditQueue(context, key, queue, recreatedAt.get(queue.topic) ?? 0));
      if (turns.isOver) await turns.pass();
    }
  }
  // A database shows which were deleted. Once it has been moved out, all are to be rebuilt as files.
  if (!layout.lightDatabase && !layout.settings.combineCQUseRocksdbForLmq)
    for (const audit of deletedLightQueues(audits, context.offsets, context.replayStart)) retire(audit);

  for (const audit of audits.values()) {
    applyRecovery(audit, context);
    if (turns.isOver) await turns.pass();
  }
  return audits;
}

/**
 * By topic: the physical offset of the first record that is known to follow its last deletion. Its queues begin again
 * one by one, each with its first new message.
 */
function findNewStarts(claims: ClaimsByQueue, { readFrom }: LogBounds): Map<string, number> {
  const lastOld = new Map<string, number>();
  for (const { topic, recreatedAfter } of claims.values())
    lastOld.set(topic, Math.max(recreatedAfter, lastOld.get(topic) ?? 0));
  const firstNew = new Map<string, number>();
  for (const { topic, recreatedAt } of claims.values())
    if (recreatedAt !== undefined && recreatedAt >= lastOld.get(topic)!)
      firstNew.set(topic, Math.min(recreatedAt, firstNew.get(topic) ?? Infinity));
  // In the end of a log, a queue's generation before its queue offset 0 may be out of sight.
  for (const { topic, recreatedAt, runs } of readFrom === undefined ? [] : claims.values())
    if (recreatedAt === undefined && runs[0]?.queueOffset === 0)
      firstNew.set(topic, Math.max(runs[0].firstOffset, firstNew.get(topic) ?? 0));
  return firstNew;
}

function auditQueue(
  context: AuditContext,
  key: string,
  { topic, queueId }: Pick<QueueAudit, 'topic' | 'queueId'>,
  topicRecreatedAt: number,
): QueueAudit {
  const { layout, log } = context;
  const files = filesOf(layout, topic, queueId);
  const storage = storageOf(layout, topic, context.topics?.get(topic));
  const live = log.settled < Infinity;
  const ext = layout.special.ext.queues.get(key);
  const claims = context.claims.get(key);
  const reader = readerOf(files, layout.queueFileSize);
  const hasFiles = reader.offsetLimit > 0 || (!storage.hasFixedPlaces && (files?.segments.length ?? 0) > 0);
  const keeps = lightUnitTest(layout, topic, queueId);
  const { firstLive, end, physicalEnd, keptUntil, wrong, unreadable, ahead } = hasFiles
    ? readUnclaimedUnits(reader, claims, log, keeps)
    : { end: 0, physicalEnd: 0 };
  const audit: QueueAudit = {
    topic,
    queueId,
    storage,
    files,
    hasFiles,
    hasBadFiles: files !== undefined && hasBadFiles(files, fileSizeOf(layout, files), live),
    hasBadExt: ext && wrongSized(ext.segments, layout.special.ext.fileSize, live).length > 0,
    min: firstLive ?? Infinity,
    max: end,
    nextQueueOffset:
      keptUntil === undefined ? claims?.nextQueueOffset : Math.max(keptUntil, claims?.nextQueueOffset ?? 0),
    unitsEnd: physicalEnd,
    recordsEnd: claims?.lastEnd ?? 0,
    addedAtStart: false,
    displaced: claims?.displaced,
    retired: claims?.earlierRecords ?? 0,
    wrong,
    unreadable,
    ahead,
  };
  if (claims) addClaims(audit, claims, context);
  if (!ownsRecords(topic)) {
    if (isBeingDispatched(audit, layout, log.settled)) audit.missing = undefined;
    // A log that begins at 0 has the earlier records of any real queue, so this name is a damaged one.
    const isAlone =
      (log.readFrom ?? log.start) === 0 && audit.missing?.count === 1 && audit.missing.firstQueueOffset > 0;
    if (isAlone && !hasFiles) retire(audit);
  } else if (context.mayShareUnits && isFedByOthers(audit, layout)) audit.wrong = undefined;
  const isUnlisted =
    ownsRecords(topic) &&
    context.topics?.has(topic) === false &&
    !context.revived.has(topic) &&
    !isNewerThanTable(audit, context);
  // A replay puts the last records of a deleted topic back into RocksDB, and the broker soon drops them again.
  const isGone = hasFiles
    ? isUnlisted && queuesLag(layout)
    : isUnlisted || audit.recordsEnd <= topicRecreatedAt || wasDropped(layout, topic, audit.recordsEnd);
  if (isGone && !isSystemTopic(topic)) retire(audit);
  return audit;
}

/** Multi-dispatch can also give units to an ordinary queue, for the records of other topics. */
function isFedByOthers({ topic, files, wrong }: QueueAudit, layout: StoreLayout): boolean {
  const reader = readerOf(files, layout.queueFileSize);
  const record = wrong && recordAt(layout, reader.unitAt(wrong.firstQueueOffset)?.physicalOffset);
  return record?.properties.get(LIGHT_NAMES)?.split(',').includes(topic) ?? false;
}

export function retire(audit: QueueAudit): void {
  audit.retired += audit.missing?.count ?? 0;
  audit.missing = audit.nextQueueOffset = undefined;
}

function isNewerThanTable({ missing }: QueueAudit, { layout, topicsKnownUntil }: AuditContext): boolean {
  const first = missing && topicsKnownUntil < Infinity ? recordAt(layout, missing.physicalOffset) : undefined;
  return first !== undefined && first.storeTimestamp > topicsKnownUntil;
}

/** Narrows `min` and `max` from what the files hold to what the broker will make of them. */
function applyRecovery(audit: QueueAudit, { layout, log, replayStart }: AuditContext): void {
  const { missing, wrong, ahead, files, hasFiles } = audit;
  const stored = files?.stored;
  if (stored && log.settled === Infinity) audit.badBound = findBadBound(audit, stored, layout.queueFileSize);
  if (hasFiles && (stored ?? missing ?? wrong ?? audit.hasBadFiles))
    audit.max = readerOf(files, layout.queueFileSize).findEnd();
  if (ahead) audit.max = Math.min(audit.max, ahead.firstQueueOffset);
  if (missing && !wrong && !audit.hasBadFiles && missing.physicalOffset >= replayStart) {
    audit.addedAtStart = !hasFiles || missing.firstQueueOffset === audit.max;
    if (audit.addedAtStart) audit.max = audit.nextQueueOffset ?? audit.max;
  }
  const { max, nextQueueOffset = max } = audit;
  if (max > nextQueueOffset && !(missing ?? wrong ?? audit.unreadable ?? audit.badBound) && log.settled === Infinity) {
    audit.revived = {
      count: max - nextQueueOffset,
      firstQueueOffset: nextQueueOffset,
      lastQueueOffset: max - 1,
      physicalOffset: audit.recordsEnd,
    };
  }
  const firstFault = Math.min(missing?.firstQueueOffset ?? Infinity, wrong?.firstQueueOffset ?? Infinity);
  audit.min = Math.min(audit.min, firstFault, audit.max);
}

function addClaims(audit: QueueAudit, { runs, overflow }: QueueClaims, { log, undispatchedFrom }: AuditContext): void {
  const note = (state: number, set: OffsetSet) => {
    const kind = state === UNIT_MISSING ? 'missing' : state === UNIT_TAG_DIFFERS ? 'wrongTags' : 'wrong';
    // On a live store, retention may have removed the record and its unit during the scan.
    if (set.physicalOffset < log.start || set.physicalOffset >= log.settled) return;
    if (kind !== 'missing' || set.physicalOffset < undispatchedFrom) audit[kind] = joinOffsets(audit[kind], set);
  };
  for (const run of runs) {
    if (run.state !== UNIT_MATCHES) note(run.state, offsetSetOf(run));
    if (hasUnits(run)) audit.unitsEnd = Math.max(audit.unitsEnd, run.lastEnd);
  }
  if (overflow?.faults) note(overflow.state, overflow.faults);
}

/**
 * Holds the `min` and `max` keys of a queue in RocksDB to its units, where those agree with the log. A `max` that is too
 * low hides units, which then count as missing. A `min` that is too low is normal.
 */
function findBadBound(audit: QueueAudit, stored: StoredQueue, fileSize: number): BadBound | undefined {
  const { min, max } = stored.bounds;
  const { first, end } = stored;
  if (first >= end || (audit.missing ?? audit.wrong ?? audit.unreadable ?? audit.ahead)) return undefined;
  if (min && min.queueOffset > first) {
    const clause = `starts at queue offset ${number(first)}, but its min key says ${number(min.queueOffset)}`;
    return { clause, messages: Math.min(min.queueOffset, end) - first };
  }
  if (max?.queueOffset !== end - 1) return undefined;
  const reader = new QueueReader(audit.files, fileSize);
  if (reader.read(max.queueOffset) === 'unused')
    return { clause: `has no unit at queue offset ${number(max.queueOffset)}, which its max key gives as the last` };
  if (reader.physicalOffset === max.physicalOffset) return undefined;
  return {
    clause: `ends with the record at offset ${reader.physicalOffset}, but its max key says ${max.physicalOffset}`,
  };
}
