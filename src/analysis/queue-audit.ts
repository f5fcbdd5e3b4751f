import { SCHEDULE_TOPIC } from '../formats/commit-log/layout.js';
import type { CommitLogRecord } from '../formats/commit-log/record.js';
import { queueKey, type QueueFiles, type StoreLayout } from '../store/layout.js';
import { recordAt } from '../store/log-reader.js';
import { QueueReader } from '../store/queue-reader.js';
import { UNIT_MATCHES, UNIT_MISSING, UNIT_TAG_DIFFERS } from '../store/scan/summary.js';
import { gapsBetween } from '../store/segment-set.js';
import { hasUnits, joinSlots, slotsOf, type ClaimsByQueue, type QueueClaims, type SlotSet } from './queue-claims.js';
import { readUnclaimedUnits, type LogBounds } from './unclaimed-units.js';

/** How one queue compares with the log. */
export interface QueueAudit {
  topic: string;
  queueId: number;
  /** Undefined if the queue has no folder. */
  files: QueueFiles | undefined;
  hasFiles: boolean;
  /** A file is missing between two others, or has the wrong size. */
  hasBadFiles: boolean;
  /** The slots that the broker will have after its start: the first that has not expired, and the next free one. */
  min: number;
  max: number;
  /** The next free slot according to the log, if it holds a record of this queue. */
  nextSlot: number | undefined;
  /** Where the record of the last unit ends, and where the queue's last record ends. */
  unitsEnd: number;
  recordsEnd: number;
  /** Records with no unit. */
  missing?: SlotSet;
  /** Crash recovery will add those units. */
  mendedAtStart: boolean;
  /** Units that do not point to their record. */
  wrong?: SlotSet;
  wrongTags?: SlotSet;
  unreadable?: SlotSet;
  ahead?: SlotSet;
  displaced?: SlotSet;
  /** A unit points to a sound record whose header names another place, where nothing points to it. */
  disputed?: { slot: number; record: CommitLogRecord };
  /** Records from before the topic was deleted. They need no units. */
  retired: number;
}

export interface AuditContext {
  layout: StoreLayout;
  claims: ClaimsByQueue;
  log: LogBounds;
  /** The topics that exist, if `topics.json` can be read. */
  topics: ReadonlyMap<string, unknown> | undefined;
  /** Where crash recovery starts to dispatch; infinity after a clean stop. */
  replayStart: number;
  /** Records from here on may lack units: the store is live, or the replicas have not confirmed them. */
  undispatchedFrom: number;
}

export function isSystemTopic(topic: string): boolean {
  return topic === SCHEDULE_TOPIC || /^rmq_sys_/i.test(topic);
}

/** Whether the topic's queues are plain ones, which hold a unit for each record of that topic and nothing else. */
export function hasPlainQueues(layout: StoreLayout, topic: string): boolean {
  return !layout.batchTopics.has(topic) && !topic.startsWith('%LMQ%');
}

/** Audits every queue that has a folder or a record, by `queueKey`. */
export function auditQueues(context: AuditContext): Map<string, QueueAudit> {
  const { layout, claims } = context;
  const rebornAt = new Map<string, number>();
  for (const { topic, rebornAt: offset = 0 } of claims.values()) {
    rebornAt.set(topic, Math.max(offset, rebornAt.get(topic) ?? 0));
  }
  const audits = new Map<string, QueueAudit>();
  for (const [key, { topic, queueId }] of [...layout.queues, ...claims]) {
    if (audits.has(key) || !hasPlainQueues(layout, topic)) continue;
    audits.set(key, auditQueue(context, topic, queueId, rebornAt.get(topic) ?? 0));
  }
  for (const audit of audits.values()) settleDispute(audit, audits, layout);
  return audits;
}

function auditQueue(context: AuditContext, topic: string, queueId: number, topicRebornAt: number): QueueAudit {
  const { layout, log } = context;
  const files = layout.queues.get(queueKey(topic, queueId));
  const claims = context.claims.get(queueKey(topic, queueId));
  const reader = new QueueReader(files ?? { dir: '', segments: [] }, layout.queueFileSize);
  const hasFiles = reader.slotLimit > 0;
  const { firstLive, end, physicalEnd, ...unclaimed } = hasFiles
    ? readUnclaimedUnits(reader, claims, log)
    : { end: 0, physicalEnd: 0 };
  const audit: QueueAudit = {
    topic,
    queueId,
    files,
    hasFiles,
    hasBadFiles: files !== undefined && hasBadFiles(files, layout.queueFileSize, log.settled < Infinity),
    min: 0,
    max: end,
    nextSlot: claims?.nextSlot,
    unitsEnd: physicalEnd,
    recordsEnd: claims?.lastEnd ?? 0,
    mendedAtStart: false,
    displaced: claims?.displaced,
    retired: claims?.earlierLives ?? 0,
    ...unclaimed,
  };
  if (claims) addClaims(audit, claims, context);

  const topicIsGone = context.topics?.has(topic) === false || audit.recordsEnd <= topicRebornAt;
  if (!hasFiles && topicIsGone && !isSystemTopic(topic)) {
    audit.retired += audit.missing?.count ?? 0;
    audit.missing = audit.nextSlot = undefined;
  }

  const { missing, wrong, ahead } = audit;
  if (hasFiles && (missing ?? wrong ?? audit.hasBadFiles)) audit.max = reader.findEnd();
  if (ahead) audit.max = Math.min(audit.max, ahead.firstSlot);
  if (missing && !wrong && !audit.hasBadFiles && missing.physicalOffset >= context.replayStart) {
    audit.mendedAtStart = !hasFiles || missing.firstSlot === audit.max;
    if (audit.mendedAtStart) audit.max = claims!.nextSlot;
  }
  audit.min = Math.min(firstLive ?? Infinity, missing?.firstSlot ?? Infinity, audit.max);
  return audit;
}

function addClaims(audit: QueueAudit, { runs, overflow }: QueueClaims, { log, undispatchedFrom }: AuditContext): void {
  const note = (state: number, slots: SlotSet) => {
    const kind = state === UNIT_MISSING ? 'missing' : state === UNIT_TAG_DIFFERS ? 'wrongTags' : 'wrong';
    // On a live store, retention may have removed the record and its unit during the scan.
    if (slots.physicalOffset < log.start || slots.physicalOffset >= log.settled) return;
    if (kind !== 'missing' || slots.physicalOffset < undispatchedFrom) audit[kind] = joinSlots(audit[kind], slots);
  };
  for (const run of runs) {
    if (run.state !== UNIT_MATCHES) note(run.state, slotsOf(run));
    if (hasUnits(run)) audit.unitsEnd = Math.max(audit.unitsEnd, run.lastEnd);
  }
  if (overflow?.faults) note(overflow.state, overflow.faults);
}

function hasBadFiles(files: QueueFiles, fileSize: number, live: boolean): boolean {
  return gapsBetween(files, fileSize).length > 0 || misfits(files.segments, fileSize, live).length > 0;
}

/** The files whose size or name does not fit. A live broker creates a file first and gives it its size afterwards. */
export function misfits<T extends { start: number; size: number }>(
  segments: T[],
  fileSize: number,
  live: boolean,
): T[] {
  return segments.filter(({ start, size }) => (size !== fileSize && !(live && size === 0)) || start % fileSize !== 0);
}

/**
 * No checksum covers a record's topic, queue id or queue offset. When one of them changes, its unit looks wrong in one
 * queue and the record looks unit-less in another. This makes one fault of the two.
 */
function settleDispute(audit: QueueAudit, audits: Map<string, QueueAudit>, layout: StoreLayout): void {
  const { wrong, files } = audit;
  if (!wrong || !files) return;
  const reader = new QueueReader(files, layout.queueFileSize);
  for (const slot of new Set([wrong.firstSlot, wrong.lastSlot])) {
    if (reader.read(slot) !== 'message') continue;
    const record = recordAt(layout, reader.physicalOffset);
    if (record instanceof Error || record.totalSize !== reader.size) continue;
    if (record.properties.get('INNER_MULTI_DISPATCH')?.split(',').includes(audit.topic)) {
      audit.wrong = undefined;
      return;
    }
    const other = audits.get(queueKey(record.topic, record.queueId));
    if (!other || wrong.count > (other === audit ? 2 : 1)) return;
    const claimedSlot = Number(record.queueOffset);
    const isThisRecord = (slots?: SlotSet) => slots?.count === 1 && slots.firstSlot === claimedSlot;
    const kind = (['missing', 'displaced', 'wrong'] as const).find((each) => isThisRecord(other[each]));
    const isPair = other === audit && wrong.count === 2 && [wrong.firstSlot, wrong.lastSlot].includes(claimedSlot);
    if (claimedSlot === slot && other === audit) continue;
    if (kind) other[kind] = undefined;
    else if (!isPair && !(other.retired === 1 && !other.hasFiles)) continue;
    if (!other.hasFiles) other.retired = 0;
    audit.wrong = undefined;
    audit.disputed = { slot, record };
    return;
  }
}
