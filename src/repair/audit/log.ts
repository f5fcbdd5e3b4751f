// The records that a plan overwrites or removes, and those that it writes.

import { getInt64, viewOf } from '../../formats/bytes.js';
import { FIELD_AT, INNER_BATCH, MIN_RECORD_SIZE, NOT_QUEUED, SCHEDULE_TOPIC } from '../../formats/commit-log/layout.js';
import type { RecordView } from '../../formats/commit-log/record-view.js';
import { decodeRecord } from '../../formats/commit-log/record.js';
import { TIMER_TOPIC } from '../../formats/config/timers.js';
import { offsetCountOf } from '../../formats/further-offsets.js';
import { isReviveTopic } from '../../formats/pop.js';
import type { StoreLayout } from '../../store/layout.js';
import type { FileWindow } from '../../store/log/file-window.js';
import { readLog, recordAt, walkLog, windowForWalks } from '../../store/log/log-reader.js';
import { overlapping } from '../../store/overlapping.js';
import { holdsSame, isPlaceholder } from '../../store/peer.js';
import { readInto } from '../../store/read.js';
import { applyPatches, isMadeByPlan, segmentAt, type LogRange, type Segment } from '../../store/segment-set.js';
import type { Scene } from './account.js';

import type { QueueName, Side } from './sides.js';

/** A record, by its header. */
export interface Placed extends QueueName {
  queueOffset: number;
  physicalOffset: number;
  size: number;
}

export function placeOf({ record }: { record: RecordView }): Placed {
  const { topic, queueId, queueOffset } = record.place;
  return { topic, queueId, queueOffset, physicalOffset: record.physicalOffset, size: record.totalSize };
}

/** How far back the start of a record is looked for. */
const REACHES = [0, 4 << 10, 256 << 10, 64 << 20];

/** Every sound record that lies in a range or reaches into it, also one that a walk would take for old bytes. */
export function* recordsIn({ layout }: Side, { start, end }: LogRange, window?: FileWindow) {
  const fileStart = start - (start % layout.logFileSize);
  let next = start;
  for (const reach of REACHES) {
    const [first] = walkLog(layout, Math.max(fileStart, start - reach), start + 1, window);
    if (!first) continue;
    next = first.record.physicalOffset;
    break;
  }
  for (let from = -1; from < next && next < end;) {
    for (const each of walkLog(layout, (from = next), end, window)) {
      next = each.record.physicalOffset + each.record.totalSize;
      if (next > start) yield each;
    }
  }
}

interface Old extends Placed {
  /** What stays the same when a record is written anew. */
  content: string;
  bodyCRC: number;
  storeTimestamp: number;
  isQueued: boolean;
  /** How many messages it holds. */
  messages: number;
}

const offsetKey = ({ topic, queueId, queueOffset }: Placed) => `${topic}/${queueId}/${queueOffset}`;
const contentOf = (record: RecordView) =>
  `${record.bodyCRC} ${record.bodyLength} ${getInt64(record.view, record.start + FIELD_AT.bornTimestamp)}`;

const messagesIn = ({ record, bytes }: { record: RecordView; bytes: Buffer }) =>
  record.sysFlag & INNER_BATCH ? offsetCountOf(decodeRecord(bytes, record.start)) : 1;

/** `unlinked` are the records to which a unit leads now, and no longer afterwards, with the places of those units. */
export async function auditLog(scene: Scene, unlinked: ReadonlyMap<number, Placed>): Promise<void> {
  const window = windowForWalks();
  await compareLogs(scene, unlinked, window).finally(() => window.close());
}

async function compareLogs(scene: Scene, unlinked: ReadonlyMap<number, Placed>, window: FileWindow): Promise<void> {
  const { before, after, changed, account, turns } = scene;
  const old = new Map<number, Old>();
  for (const range of changed) {
    for (const each of recordsIn(before, range, window)) {
      const { record } = each;
      if (isPlaceholder(record)) continue;
      const { bodyCRC, storeTimestamp, sysFlag } = record;
      const facts = { bodyCRC, storeTimestamp, isQueued: !(sysFlag & NOT_QUEUED), messages: messagesIn(each) };
      old.set(record.physicalOffset, { ...placeOf(each), content: contentOf(record), ...facts });
      if (turns.isOver) await turns.pass();
    }
  }
  const gone = new Map(old);
  const byOffset = new Map([...old.values()].map((each) => [offsetKey(each), each]));
  const written: string[] = [];
  for (const range of changed) {
    /** Of bytes that were unreadable and are now filled: those that no unit accounts for. */
    let unknown = 0;
    for (const each of recordsIn(after, range, window)) {
      const { record } = each;
      const { physicalOffset, totalSize, sysFlag } = record;
      const was = old.size > 0 ? old.get(physicalOffset) : undefined;
      const place = placeOf(each);
      if (isPlaceholder(record)) {
        if (sysFlag & NOT_QUEUED) unknown += totalSize - (was?.size ?? 0);
        else {
          const unit = before.unitAt(place, place.queueOffset);
          const replaced =
            gone.size === 0 ? undefined : (gone.get(unit?.physicalOffset ?? -1) ?? byOffset.get(offsetKey(place)));
          if (replaced) gone.delete(replaced.physicalOffset);
          account.lose(place, place.queueOffset, replaced?.physicalOffset);
          unknown += totalSize - (unit?.size ?? replaced?.size ?? 0);
        }
      } else if (was?.bodyCRC === record.bodyCRC && !(was.isQueued && sysFlag & NOT_QUEUED)) {
        gone.delete(physicalOffset);
        const wasServed =
          unlinked.has(physicalOffset) || before.pointsTo(place, place.queueOffset, physicalOffset, totalSize);
        if (!wasServed && isForConsumers(scene, place)) account.recovered += was.messages;
      } else if (!(sysFlag & NOT_QUEUED) && isForConsumers(scene, place)) {
        if (gone.size > 0) written.push(contentOf(record));
        // The audit of delays counts the copies that the plan makes.
        if (isAppended(scene, physicalOffset) && gone.size === 0) continue;
        account.recovered += messagesIn(each);
      }
      if (turns.isOver) await turns.pass();
    }
    if (unknown >= MIN_RECORD_SIZE) account.atLeast.skipped = true;
  }
  for (const record of gone.values()) {
    const { physicalOffset, size, queueOffset, content } = record;
    if (comesBack(scene, record)) continue;
    const unit = before.pointsTo(record, queueOffset, physicalOffset, size) ? record : unlinked.get(physicalOffset);
    if (written.includes(content)) written.splice(written.indexOf(content), 1);
    else if (unit ?? (record.isQueued && !isLeftOver(scene, record)))
      account.lose(unit ?? record, unit?.queueOffset ?? queueOffset, physicalOffset);
  }
}

/** What is parked counts once it is released, and POP's records never do. */
export const countsUnits = (topic: string) =>
  topic !== SCHEDULE_TOPIC && topic !== TIMER_TOPIC && !isReviveTopic(topic);

function isForConsumers({ before, after }: Scene, place: Placed): boolean {
  const isServed = (side: Side) => side.serves(place, place.queueOffset, place.physicalOffset, place.size);
  if (isReviveTopic(place.topic) || (place.topic === TIMER_TOPIC && isOfPop(after.layout, place.physicalOffset)))
    return false;
  return isServed(after) && (countsUnits(place.topic) || isServed(before));
}

const isOfPop = (layout: StoreLayout, at: number) => isReviveTopic(recordAt(layout, at)?.properties.get('REAL_TOPIC'));

/** Whether the plan has made this record itself, after the log's end. */
export function isAppended({ after: { layout }, logEnd }: Scene, physicalOffset: number): boolean {
  const segment = physicalOffset >= logEnd && segmentAt(layout.log, physicalOffset, layout.logFileSize);
  if (!segment) return false;
  const at = physicalOffset - segment.start;
  const { start, made, old, next } = stretchAt(segment, at);
  // A record that only had its frame corrected was there before, with the same born time.
  const bornAt = at - start + FIELD_AT.bornTimestamp;
  const differs =
    old.getInt32(bornAt) !== next.getInt32(bornAt) || old.getInt32(bornAt + 4) !== next.getInt32(bornAt + 4);
  return made[at - start] === 1 && differs;
}

export function appendsRecords(scene: Scene): boolean {
  const { changed, logEnd } = scene;
  return changed.some(({ start, end }) => end > logEnd && isAppended(scene, Math.max(start, logEnd)));
}

const STRETCH = 64 << 10;
const stretches = new WeakMap<Segment, Stretch>();

/** Both sides of a file from a record's header on, and a 1 for each byte that the plan makes. */
class Stretch {
  start = Infinity;
  readonly made = new Uint8Array(STRETCH);
  readonly old = viewOf(new Uint8Array(STRETCH));
  readonly next = viewOf(new Uint8Array(STRETCH));

  moveTo(segment: Segment, start: number): void {
    const [old, next] = [new Uint8Array(this.old.buffer), new Uint8Array(this.next.buffer)];
    const patches = overlapping(segment.patches ?? [], start, start + STRETCH);
    readInto(segment.path, old, start);
    next.set(old);
    applyPatches(patches, next, start);
    this.made.fill(0);
    for (const patch of patches) {
      const at = patch.position - start;
      this.made.fill(Number(isMadeByPlan(patch)), Math.max(0, at), at + patch.length);
    }
    this.start = start;
  }
}

/** Records are asked about in log order, so the last stretch mostly serves. */
function stretchAt(segment: Segment, start: number): Stretch {
  let held = stretches.get(segment);
  if (!held) stretches.set(segment, (held = new Stretch()));
  if (start < held.start || start + MIN_RECORD_SIZE > held.start + STRETCH) held.moveTo(segment, start);
  return held;
}

/** A slave copies again what its master has. */
function comesBack({ before, isSlave, peer }: Scene, { physicalOffset, size }: Placed): boolean {
  if (!isSlave || !peer) return false;
  return holdsSame(peer, physicalOffset, readLog(before.layout, physicalOffset, size)!) === true;
}

/** A broker that cuts its log erases nothing. What it left lies after the last record, and is older than that. */
function isLeftOver({ before, logEnd }: Scene, { physicalOffset, storeTimestamp }: Old): boolean {
  if (physicalOffset < logEnd) return false;
  for (const { record } of recordsIn(before, { start: logEnd - 1, end: logEnd }))
    return storeTimestamp < record.storeTimestamp;
  return false;
}
