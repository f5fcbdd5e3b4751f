// The delayed messages that are still to come: those from each level's cursor on.

import { LOST_MARK, SCHEDULE_TOPIC } from '../../formats/commit-log/layout.js';
import type { DelayOffsets } from '../../formats/config/delay-offsets.js';
import { DELAY_OFFSET_FILE } from '../../store/config/files.js';
import { DELAY_COPY, DELAY_PARKED, EVENT } from '../../store/scan/cells.js';
import type { Scene } from './account.js';
import { Balance, keyOf, summariesFrom } from './balance.js';
import { isAppended } from './log.js';
import type { Parked } from './parked.js';
import type { QueueName, Side } from './sides.js';

/** Identical messages are stored within moments of each other. */
const MARGIN = 1 << 20;

interface Level extends QueueName {
  /** Undefined where nothing is delivered: the cursors cannot be loaded, or this one lies beyond its queue. */
  from: { before: number | undefined; after: number | undefined };
  /** The saved cursor, if it shows what has been dealt with. Otherwise the last delivery does. */
  saved: number | undefined;
  isAffected: boolean;
  lastDelivered: number;
  /** The physical offset from which its records matter. */
  readFrom: number;
}

/** `backup` is the table of the `.bak`, for a file that has lost its entries. */
export async function auditDelays(scene: Scene, appends: boolean, backup: DelayOffsets | undefined): Promise<void> {
  const { before, after, account } = scene;
  const edited = new Set(scene.queues.flatMap(({ topic, queueId }) => (topic === SCHEDULE_TOPIC ? queueId : [])));
  const levels = new Map<number, Level>();
  for (const { topic, queueId } of [...before.layout.queues.values(), ...after.layout.queues.values()])
    if (topic === SCHEDULE_TOPIC && !levels.has(queueId)) levels.set(queueId, levelOf(scene, queueId, edited, backup));
  const affected = [...levels.values()].filter(({ isAffected }) => isAffected);
  const recordOf = (level: Level, queueOffset: number) =>
    Math.min(...[before, after].map((side) => side.unitAt(level, queueOffset)?.physicalOffset ?? Infinity));
  const needed = (level: Level) => {
    const queueOffset =
      level.saved === undefined ? (level.from.after ?? 0) - 1 : Math.min(level.saved, level.from.after ?? Infinity);
    return recordOf(level, Math.max(after.startOf(level), queueOffset));
  };
  for (const level of levels.values())
    level.readFrom = appends ? 0 : level.isAffected ? needed(level) - MARGIN : Infinity;
  if (!appends && affected.every(({ readFrom }) => readFrom === Infinity)) return;
  let found = await follow(scene, levels, appends);
  // With no cursor to go by, the last delivery must be in sight.
  const unsettled = affected.filter(
    (level) =>
      level.saved === undefined && level.lastDelivered < 0 && recordOf(level, after.startOf(level)) < level.readFrom,
  );
  for (const level of unsettled) level.readFrom = recordOf(level, after.startOf(level)) - MARGIN;
  if (unsettled.length > 0) found = await follow(scene, levels, appends);

  const isOwed = ({ queueId, queueOffset, isQueued, before: came }: Parked) => {
    const { saved, lastDelivered, from } = levels.get(queueId) ?? {};
    if (!from || !isQueued || (from.after === undefined && came === 0)) return false;
    return saved === undefined ? queueOffset > lastDelivered! : queueOffset >= saved;
  };
  const { added, kept, released } = found.balance.settle(account, isOwed);
  if (scene.isSlave) return;
  account.released += released + found.copies;
  account.repeat('delays', added + found.spareCopies, kept);
}

function levelOf({ before, after }: Scene, queueId: number, edited: ReadonlySet<number>, backup?: DelayOffsets): Level {
  const queue = { topic: SCHEDULE_TOPIC, queueId };
  const [old, next] = [before, after].map(({ cursors }) => cursors?.offsetTable.get(queueId + 1));
  const isAffected = edited.has(queueId) || old !== next || !before.cursors !== !after.cursors;
  const from = (side: Side, cursor = 0n) => {
    const isLoaded = side.cursors !== undefined || side.read(DELAY_OFFSET_FILE) === undefined;
    return isLoaded && cursor <= side.endOf(queue) ? Number(cursor) : undefined;
  };
  const last = Number(old ?? backup?.offsetTable.get(queueId + 1) ?? -1);
  const isInQueue = last >= after.startOf(queue) && last <= after.endOf(queue);
  const sides = { before: from(before, old), after: from(after, next) };
  return { ...queue, from: sides, saved: isInQueue ? last : undefined, isAffected, lastDelivered: -1, readFrom: 0 };
}

async function follow(scene: Scene, levels: ReadonlyMap<number, Level>, appends: boolean) {
  const { before, after } = scene;
  const from = appends ? 0 : Math.min(...[...levels.values()].map(({ readFrom }) => readFrom));
  const found = { balance: new Balance(SCHEDULE_TOPIC), copies: 0, spareCopies: 0 };
  for await (const { delayEvents: events, topics } of summariesFrom(scene, from)) {
    for (let row = 0; row < events.length; row += EVENT.width) {
      const physicalOffset = events[row + EVENT.physicalOffset]!;
      if (physicalOffset < from) continue;
      const key = keyOf(events[row + EVENT.keyHigh]!, events[row + EVENT.keyLow]!);
      const isNew = appends && isAppended(scene, physicalOffset);
      if (events[row + EVENT.kind] === DELAY_COPY) {
        const parked = found.balance.deliver(key);
        const level = parked?.isQueued ? levels.get(parked.queueId) : undefined;
        if (level) level.lastDelivered = Math.max(level.lastDelivered, parked!.queueOffset);
        if (isNew) found[parked ? 'copies' : 'spareCopies']++;
      } else if (events[row + EVENT.kind] === DELAY_PARKED && topics[events[row + EVENT.target]!] !== LOST_MARK) {
        const queueId = events[row + EVENT.level]! - 1;
        const level = levels.get(queueId);
        if (!appends && physicalOffset < (level?.readFrom ?? Infinity)) continue;
        const [queueOffset, size] = [events[row + EVENT.queueOffset]!, events[row + EVENT.size]!];
        const had = level !== undefined && before.serves(level, queueOffset, physicalOffset, size);
        const has = level !== undefined && after.serves(level, queueOffset, physicalOffset, size);
        const parked = {
          topic: SCHEDULE_TOPIC,
          queueId,
          queueOffset,
          physicalOffset,
          isQueued: had || has,
          before: Number(had && queueOffset >= (level.from.before ?? Infinity)),
          after: Number(has && queueOffset >= (level.from.after ?? Infinity)),
          isAffected: level?.isAffected ?? false,
          isBookkeeping: false,
          dueAt: 0,
          name: 0,
        };
        found.balance.park(key, parked, isNew || found.balance.has(key, events[row + EVENT.origin]!));
      }
    }
  }
  return found;
}
