// The record at each queue offset, wherever a plan changes a queue's files.

import { getInt64, viewOf } from '../../formats/bytes.js';
import { MIN_RECORD_SIZE, SCHEDULE_TOPIC } from '../../formats/commit-log/layout.js';
import { TIMER_TOPIC } from '../../formats/config/timers.js';
import { lightOffsetsOf, takesOffset } from '../../formats/further-offsets.js';
import { QUEUE_UNIT_SIZE, unitKind } from '../../formats/queue-unit.js';
import { filesOf, queueKey } from '../../store/layout.js';
import { RecordCursor } from '../../store/log/record-cursor.js';
import { isPlaceholder } from '../../store/peer.js';
import { ownsRecords } from '../../store/queues/storage.js';
import type { Scene } from './account.js';
import { countsUnits, isAppended, type Placed } from './log.js';
import type { EditedQueue, QueueName } from './sides.js';

/** A record that a queue serves on both sides, at different offsets. */
export interface Move {
  from: number;
  to: number;
}

export interface QueueChanges {
  /** The records to which a unit leads now, and no longer afterwards, with the place of that unit. */
  unlinked: Map<number, Placed>;
  /** By `queueKey`, for each queue that changes. */
  moves: Map<string, Move[]>;
}

/** So many units are compared between two turns. */
const UNITS_AT_ONCE = 1 << 16;

export async function auditQueues(scene: Scene): Promise<QueueChanges> {
  const { before, after, queues, account, turns } = scene;
  const changes: QueueChanges = { unlinked: new Map(), moves: new Map() };

  let lostInTail = 0;
  const servedEnd = queues.length > 0 ? after.dispatchedEnd : 0;
  const cursors = [before, after].map(({ layout }) => new RecordCursor(layout)) as [RecordCursor, RecordCursor];
  try {
    for (const queue of queues) {
      const { topic, queueId } = queue;
      const [end, isOwner] = [after.endOf(queue), ownsRecords(topic)];
      const unlinked: Placed[] = [];
      const onDropped = (queueOffset: number, physicalOffset: number, size: number) => {
        if (size < MIN_RECORD_SIZE || size > before.layout.logFileSize) return;
        if (cursors[0].moveTo(physicalOffset) && cursors[0].record.totalSize === size) {
          if (!isPlaceholder(cursors[0].record)) unlinked.push({ topic, queueId, queueOffset, physicalOffset, size });
        } else if (queueOffset >= end && isOwner && physicalOffset >= servedEnd && physicalOffset < 2 ** 53) {
          // Its sender was told that it is stored, and only this unit lets a replica give it back.
          account.lose(queue, queueOffset);
          lostInTail++;
        }
      };
      for (const [from, until] of changedOffsets(scene, queue)) {
        const last = Math.min(until, Math.max(end, before.reader(queue).offsetLimit));
        for (let queueOffset = from; queueOffset < last; queueOffset += UNITS_AT_ONCE) {
          const added = compareUnits(scene, queue, queueOffset, Math.min(last, queueOffset + UNITS_AT_ONCE), onDropped);
          if (countsUnits(topic)) account.recovered += added;
          if (turns.isOver) await turns.pass();
        }
      }
      const moves = unlinked.flatMap((place) => follow(scene, place, cursors[1]) ?? []);
      changes.moves.set(queueKey(topic, queueId), moves);
      if (isOwner) for (const place of unlinked) changes.unlinked.set(place.physicalOffset, place);
    }
  } finally {
    for (const cursor of cursors) cursor.close();
  }
  // A queue that had lost its last units may have had more in the log's lost tail.
  const isCut = lostInTail > 0 || (!before.layout.aborted && scene.changed.some(({ end }) => end > servedEnd));
  if (isCut && !isAppended(scene, scene.logEnd) && queues.some((queue) => before.endOf(queue) < after.endOf(queue)))
    account.atLeast.skipped = true;
  return changes;
}

const SCRATCH = [0, 1].map(() => new Uint8Array(UNITS_AT_ONCE * QUEUE_UNIT_SIZE)) as [Uint8Array, Uint8Array];

/** Returns how many units are new. The audit of the log counts those whose records the plan writes. */
function compareUnits(
  { before, after, changed, isChanged }: Scene,
  queue: QueueName,
  from: number,
  until: number,
  onDropped: (queueOffset: number, physicalOffset: number, size: number) => void,
): number {
  const length = (until - from) * QUEUE_UNIT_SIZE;
  const old = viewOf(before.reader(queue).readMany(from, SCRATCH[0].subarray(0, length)));
  const next = viewOf(after.reader(queue).readMany(from, SCRATCH[1].subarray(0, length)));
  const [{ logStart }, servedLength] = [after, (after.endOf(queue) - from) * QUEUE_UNIT_SIZE];
  let added = 0;
  for (let at = 0; at < length; at += QUEUE_UNIT_SIZE) {
    const oldOffset = getInt64(old, at);
    const oldSize = old.getInt32(at + 8);
    const offset = getInt64(next, at);
    const size = at < servedLength ? next.getInt32(at + 8) : 0;
    if (offset === oldOffset && size === oldSize) continue;
    if (offset >= logStart && unitKind(offset, size) === 'message' && !(changed.length > 0 && isChanged(offset)))
      added++;
    if (oldSize > 0 && unitKind(oldOffset, oldSize) === 'message')
      onDropped(from + at / QUEUE_UNIT_SIZE, oldOffset, oldSize);
  }
  return added;
}

/** In order, and without overlap. */
function changedOffsets({ before, after }: Scene, queue: EditedQueue): [number, number][] {
  if (queue.ranges) return queue.ranges;
  const [old, next] = [before.reader(queue), after.reader(queue)];
  if (!queue.storage.hasFixedPlaces) {
    // A damaged unit can name any queue offset, and a message takes at least a byte of the log.
    const most = (before.layout.log.segments.at(-1)?.start ?? 0) + before.layout.logFileSize;
    const from = next.offsetLimit > 0 ? next.firstQueueOffset : old.firstQueueOffset;
    return [[from, Math.max(next.offsetLimit, old.offsetLimit <= next.offsetLimit + most ? old.offsetLimit : 0)]];
  }
  const ranges = queue.files.flatMap(({ start, edit }) => {
    const size = Math.max(...[edit.before, edit.after].map((state) => (state.type === 'file' ? state.size : 0)));
    return (edit.ranges ?? [[0, size]]).map(([at, length]): [number, number] => [
      Math.floor((start + at) / QUEUE_UNIT_SIZE),
      Math.ceil((start + at + length) / QUEUE_UNIT_SIZE),
    ]);
  });
  // A gap among the last files ends the queue, whatever follows it.
  const end = after.endOf(queue);
  for (const { start, size } of filesOf(before.layout, queue.topic, queue.queueId)?.segments ?? [])
    ranges.push([Math.max(end, start / QUEUE_UNIT_SIZE), Math.min(old.probeEnd(), (start + size) / QUEUE_UNIT_SIZE)]);
  let done = 0;
  return ranges
    .sort((a, b) => a[0] - b[0])
    .flatMap(([from, until]) =>
      until > Math.max(from, done) ? [[Math.ceil(Math.max(from, done)), (done = until)]] : [],
    );
}

/** Looks for a record that has lost a unit where its own header puts it afterwards. */
function follow({ before, after, account, isChanged }: Scene, place: Placed, cursor: RecordCursor): Move | undefined {
  const { topic, physicalOffset, size } = place;
  // The audit of the log answers for a record that is gone.
  if (!cursor.moveTo(physicalOffset) || isPlaceholder(cursor.record)) return undefined;
  const record = cursor.decode();
  const light = lightOffsetsOf(record).find((each) => each.topic === topic);
  const home = light ? place : record;
  const first = light?.queueOffset ?? Number(record.queueOffset);
  // The messages of an inner batch share one record.
  const queueOffset = takesOffset(record, topic, place.queueId, place.queueOffset) ? place.queueOffset : first;
  if (!after.serves(home, queueOffset, physicalOffset, size) || (!light && !ownsRecords(topic))) {
    // Whether a delayed message or a timer was still to come is for their own audits to say.
    const isParked = topic === SCHEDULE_TOPIC || topic === TIMER_TOPIC;
    if (!isParked) account.lose(place, place.queueOffset, physicalOffset);
    return undefined;
  }
  if (before.pointsTo(home, queueOffset, physicalOffset, size)) return undefined;
  if (countsUnits(home.topic) && !isChanged(physicalOffset)) account.recovered--;
  return home.topic === topic && home.queueId === place.queueId
    ? { from: place.queueOffset, to: queueOffset }
    : undefined;
}
