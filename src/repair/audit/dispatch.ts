// A broker gives units to the records after the furthest one that has a unit. A plan that moves that point on must
// leave none behind.

import { NOT_QUEUED } from '../../formats/commit-log/layout.js';
import { replayStart } from '../../releases/scan-start.js';
import { allQueues } from '../../store/layout.js';
import { isPlaceholder } from '../../store/peer.js';
import { databaseOf } from '../../store/queues/queue-home.js';
import { QueueTiling } from '../../store/queues/queue-tiling.js';
import { ownsRecords } from '../../store/queues/storage.js';
import { isSystemTopic } from '../../survey/queues/audit.js';
import type { Scene } from './account.js';
import { placeOf, recordsIn, type Placed } from './log.js';
import type { QueueName, Side } from './sides.js';

/** The units of so much of the log are summed at once. Only where they do not cover it is the log read. */
const STEP = 64 << 20;

/** `leftOut` are the topics that the plan says were deleted. */
export async function auditDispatch(scene: Scene, leftOut: ReadonlySet<string>): Promise<void> {
  const { before, after, edits, account, turns } = scene;
  if (scene.queues.length === 0 && databaseOf(before.layout) === databaseOf(after.layout)) return;
  const { layout } = after;
  const from = before.dispatchedEnd;
  const replays = layout.aborted && from > 0 && !edits.some((edit) => edit.path === 'checkpoint');
  const until = Math.min(after.dispatchedEnd, replays ? replayStart(layout) : Infinity);
  if (from >= until) return;
  const queues = [...layout.queues.values()].flatMap((files) =>
    ownsRecords(files.topic) ? { files, wantedFrom: Infinity } : [],
  );
  const tiling = new QueueTiling(layout, queues, from, () => undefined);
  let isDeleted: ((place: Placed) => boolean) | undefined;
  for (const segment of layout.log.segments) {
    const fileEnd = Math.min(until, segment.start + segment.size);
    for (let start = Math.max(from, segment.start), next = start; start < fileEnd; start += STEP) {
      const end = Math.min(fileEnd, start + STEP);
      const tiled = tiling.take(start, end);
      if (tiled?.start === next) next = tiled.end;
      for (const each of next < end ? recordsIn(after, { start: next, end }) : []) {
        const place = placeOf(each);
        const { queueOffset, physicalOffset, size } = place;
        next = physicalOffset + size;
        if (turns.isOver) await turns.pass();
        if (each.record.sysFlag & NOT_QUEUED || after.serves(place, queueOffset, physicalOffset, size)) continue;
        isDeleted ??= deletionTest(after, leftOut);
        if (account.lists(physicalOffset) || !(isPlaceholder(each.record) || isDeleted(place)))
          account.lose(place, queueOffset, physicalOffset);
      }
    }
  }
}

/** A record needs no unit if its topic is gone, or has begun again at offset 0 since. */
function deletionTest(side: Side, leftOut: ReadonlySet<string>): (place: Placed) => boolean {
  const { topics } = side;
  const begins = (queue: QueueName) => side.unitAt(queue, 0)?.physicalOffset ?? -1;
  const began = new Map<string, number>();
  for (const queue of allQueues(side.layout))
    began.set(queue.topic, Math.max(begins(queue), began.get(queue.topic) ?? -1));
  return (place) => {
    const { topic, physicalOffset } = place;
    if (leftOut.has(topic) || physicalOffset < begins(place)) return true;
    if (isSystemTopic(topic) || side.endOf(place) > 0) return false;
    return topics?.has(topic) === false || physicalOffset < (began.get(topic) ?? -1);
  };
}
