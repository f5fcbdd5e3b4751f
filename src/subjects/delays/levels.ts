import path from 'node:path';
import { SCHEDULE_TOPIC } from '../../formats/commit-log/layout.js';
import { decodeQueueUnit } from '../../formats/queue-unit.js';
import { isDueTime } from '../../formats/tags-code.js';
import { isAbsent } from '../../store/config/config-file.js';
import { queueKey } from '../../store/layout.js';
import { QueueReader } from '../../store/queues/queue-reader.js';
import { statOf } from '../../store/read.js';
import { hasFault, type QueueAudit } from '../../survey/queues/queue-state.js';
import { LevelTracker, MAX_LEVEL } from '../../survey/scheduled/delays.js';
import { configuredDelays, delayOfLevel, type LevelDelay } from '../../survey/scheduled/level-delay.js';
import type { Survey } from '../../survey/survey.js';
import { LevelHistory, type Parked } from './history.js';
import { DELAY_OFFSET_FILE } from '../../store/config/files.js';

/** Where one delay level stands. */
export interface Level {
  level: number;
  history: LevelHistory;
  queue: QueueAudit | undefined;
  delay: LevelDelay | undefined;
  /** The entry that the broker would load. */
  cursor: bigint | undefined;
  /** The queue as the broker will find it. */
  min: number;
  max: number;
  /** The queue is damaged or gone, and the log has the queue offsets that it should have. */
  needsRebuild: boolean;
  soundRange: { min: number; max: number };
  /** Someone removed both its queue and its cursor, and so gave up what was parked. */
  resetByHand: boolean;
  /** The cursor lies above the queue's end. */
  beyond: boolean;
  /** The cursor that repeats as little as it can and skips nothing new. */
  rightCursor: number;
  /** The log had to supply `rightCursor`, because the saved one is of no use. */
  derived: boolean;
  /** Undelivered messages below this queue offset are lost to the cursor already. */
  skippedBelow: number;
  /** Messages that a start would deliver again. */
  repeats: number;
  /** The message at the cursor, if it is long overdue. */
  blocker: (Parked & { dueAt: number }) | undefined;
  /** The conf has fewer levels than this, so the broker never reads the queue. */
  unconfigured: boolean;
  pending: number;
  stuck: number;
  skipped: number;
  firstSkipped: Parked | undefined;
}

/** Longer than a restart or a burst keeps a working level waiting. */
export const LONG_OVERDUE_MS = 5 * 60_000;

export function analyseLevels(survey: Survey): Level[] {
  const queues = [...survey.audits.values()].filter(({ topic }) => topic === SCHEDULE_TOPIC);
  const numbers = new Set([
    ...survey.delays.levels.keys(),
    ...(survey.config.delayOffsets.loaded?.offsetTable.keys() ?? []),
    ...queues.map(({ queueId }) => queueId + 1),
  ]);
  return [...numbers]
    .filter((level) => level >= 1 && level <= MAX_LEVEL)
    .sort((a, b) => a - b)
    .map((level) => analyseLevel(survey, level));
}

function analyseLevel(survey: Survey, number: number): Level {
  const history = new LevelHistory(survey.delays.levels.get(number) ?? new LevelTracker());
  const queue = survey.audits.get(queueKey(SCHEDULE_TOPIC, number - 1));
  const cursor = survey.config.delayOffsets.loaded?.offsetTable.get(number);
  const lastSaved = cursor ?? cursorsBeforeWipe(survey)?.get(number);
  const { min = 0, max = 0 } = queue ?? {};
  const lacksQueue = queue?.missing !== undefined && !queue.hasFiles && !queue.addedAtStart;
  const resetByHand =
    lacksQueue &&
    lastSaved === undefined &&
    cursorsAreKnown(survey) &&
    (history.tracker.copies > 0 || survey.readFrom !== undefined) &&
    queue.missing!.physicalOffset < survey.dispatchedEnd;
  const needsRebuild = queue !== undefined && !resetByHand && isDamaged(queue, survey);
  const { range } = history;
  const soundRange = needsRebuild && range ? { min: range.first, max: range.end } : { min, max };

  const level: Level = {
    level: number,
    history,
    queue,
    delay: delayOfLevel(number, survey.delays, survey.layout),
    cursor,
    min,
    max,
    needsRebuild,
    soundRange,
    resetByHand,
    beyond: cursor !== undefined && cursor > max,
    ...(resetByHand
      ? { rightCursor: 0, derived: false, skippedBelow: Infinity, repeats: 0 }
      : placeCursor(history, lastSaved, soundRange)),
    blocker: undefined,
    unconfigured: number > (configuredDelays(survey.layout)?.length ?? Infinity),
    pending: 0,
    stuck: 0,
    skipped: 0,
    firstSkipped: undefined,
  };
  if (lastSaved !== cursor) level.repeats = history.repeatsFrom(soundRange.min);
  // On a slave the cursor is the master's, and the copies that it has passed may not have arrived yet.
  if (survey.role === 'slave' && !resetByHand)
    level.skippedBelow = Math.min(level.skippedBelow, history.afterDelivered ?? 0);
  level.blocker = findBlocker(level, survey);
  for (const parked of history.unfinished()) {
    // If retention overtook the scan, the copy may have gone unread with the next file.
    if (parked.delivered || parked.physicalOffset < survey.log.start) continue;
    const fate = fateOf(parked, level, survey);
    level[fate]++;
    if (fate === 'skipped') level.firstSkipped ??= parked;
  }
  return level;
}

/** False if the file that held the cursors is there but cannot be read. */
export function cursorsAreKnown({ config }: Pick<Survey, 'config'>): boolean {
  const { loaded } = config.delayOffsets;
  if (!loaded) return isAbsent(config.delayOffsets);
  return loaded.offsetTable.size > 0 || loaded.quirks.length === 0;
}

function isDamaged(queue: QueueAudit, survey: Survey): boolean {
  const { missing } = queue;
  // After a crash it is normal for the last records to lack units, and recovery adds them.
  const isJustBehind =
    queue.addedAtStart && survey.dispatchedEnd > 0 && missing!.physicalOffset >= survey.dispatchedEnd;
  if (missing && !isJustBehind) return true;
  const wrongUnits = ['units-wrong', 'tags-wrong', 'units-past-log', 'old-units'] as const;
  return hasFault(queue, ...wrongUnits, 'bad-bounds', 'bad-files', 'stray-files');
}

function placeCursor(history: LevelHistory, cursor: bigint | undefined, { min, max }: Level['soundRange']) {
  const beyond = cursor !== undefined && cursor > max;
  const derived = cursor === undefined || beyond || cursor < min;
  const fromLog = Math.min(max, Math.max(min, history.afterDelivered ?? min));
  const startsAt = derived ? min : Number(cursor);
  return {
    rightCursor: derived ? fromLog : Math.min(max, history.skipDelivered(startsAt)),
    derived,
    skippedBelow: beyond ? fromLog : startsAt,
    repeats: beyond ? 0 : history.repeatsFrom(startsAt),
  };
}

function findBlocker(level: Level, survey: Survey): Level['blocker'] {
  const { history, queue, delay } = level;
  const clock = survey.log.lastTimestamp;
  const isWorking =
    !cursorsBeforeWipe(survey) &&
    !level.beyond &&
    !level.needsRebuild &&
    !level.unconfigured &&
    cursorsAreKnown(survey);
  if (!isWorking || !queue?.files || clock === undefined || survey.role === 'slave') return undefined;
  // Until a broker has run, a repaired level has had no chance to deliver.
  if (survey.freshlyRepaired.has(level.level) || hasRunBriefly(survey, clock)) return undefined;
  const [parked] = history.undeliveredFrom(level.skippedBelow);
  if (parked?.queueOffset !== level.skippedBelow) return undefined;
  const unit = decodeQueueUnit(new QueueReader(queue.files, survey.layout.queueFileSize).bytes(parked.queueOffset));
  let dueAt = Number(unit.tagsCode);
  if (!isDueTime(dueAt, parked.storeTimestamp)) {
    if (!delay || delay.source === 'default') return undefined;
    dueAt = parked.storeTimestamp + delay.ms;
  }
  return clock - Math.max(dueAt, history.tracker.lastCopyAt) > LONG_OVERDUE_MS ? { ...parked, dueAt } : undefined;
}

/** A broker takes messages at once, and first looks at its levels a second later. */
const FIRST_LOOK_WITHIN_MS = 10_000;

/**
 * Whether the broker that runs, or that wrote the last record, has had no more time than that. What fell due before its
 * start is then overdue, and not blocked. It writes `lock` as it starts, and saves its cursors as long as it runs.
 */
function hasRunBriefly({ broker, layout: { root }, startedAt }: Survey, clock: number): boolean {
  const began = statOf(path.join(root, 'lock'))?.mtimeMs ?? Infinity;
  if (!broker && clock < began) return false;
  const lastSeen = broker ? startedAt : Math.max(clock, statOf(path.join(root, DELAY_OFFSET_FILE))?.mtimeMs ?? 0);
  return Math.abs(lastSeen - began) < FIRST_LOOK_WITHIN_MS;
}

/** What becomes of an undelivered message if the broker is started as things are. */
export function fateOf(parked: Parked, level: Level, survey: Survey): 'pending' | 'stuck' | 'skipped' {
  if (!parked.current || parked.queueOffset < level.skippedBelow) return 'skipped';
  if (survey.role === 'slave') return 'pending';
  const isUnreachable = level.needsRebuild && (parked.queueOffset >= level.max || parked.unitLost);
  const isHeldUp = level.beyond || level.unconfigured || level.blocker !== undefined || !cursorsAreKnown(survey);
  return isUnreachable || isHeldUp ? 'stuck' : 'pending';
}

export function* skippedAt(level: Level, survey: Survey): Generator<Parked> {
  for (const parked of level.history.unfinished())
    if (!parked.delivered && fateOf(parked, level, survey) === 'skipped') yield parked;
}

/** Whether `--recover-skipped` has work at this level. */
export function hasSkips({ skipped, resetByHand }: Level): boolean {
  return skipped > 0 || resetByHand;
}

/**
 * Whether a failed start has emptied the table, once or also its `.bak`. A young store has an empty table too until
 * its next save, but that was made before its deliveries, as the `dataVersion` of a 5.x broker shows.
 */
export function areCursorsWiped(survey: Survey, levels: readonly Level[]): boolean {
  if (cursorsBeforeWipe(survey)) return true;
  const { main, loaded } = survey.config.delayOffsets;
  if (!hasEmptyTable(main) || survey.broker || survey.role === 'slave') return false;
  const madeAt = Number(loaded?.dataVersion?.timestamp ?? 0);
  return levels.some(({ repeats, history }) => repeats > 0 && history.tracker.lastCopyAt < madeAt);
}

/** Whether the broker would load cursors at all. */
export function hasCursorTable(survey: Survey): boolean {
  return survey.config.delayOffsets.loaded !== undefined && cursorsAreKnown(survey) && !cursorsBeforeWipe(survey);
}

/** Whether the file or its `.bak` needs writing even if no cursor moves. */
export function isCursorFileFaulty(survey: Survey): boolean {
  const { delayOffsets } = survey.config;
  if (isAbsent(delayOffsets)) return false;
  const { main, backup, loaded } = delayOffsets;
  if (main.state !== 'read' || backup.state === 'rejected') return true;
  return loaded!.quirks.length > 0 || cursorsBeforeWipe(survey) !== undefined;
}

/** The `.bak`'s cursors, if the file next to it has none. A running broker never drops an entry; a failed start does. */
export function cursorsBeforeWipe({ config }: Pick<Survey, 'config'>): ReadonlyMap<number, bigint> | undefined {
  const { main, backup } = config.delayOffsets;
  if (!hasEmptyTable(main) || backup.state !== 'read') return undefined;
  const { offsetTable } = backup.value;
  return [...offsetTable.values()].some((cursor) => cursor > 0n) ? offsetTable : undefined;
}

function hasEmptyTable(copy: Survey['config']['delayOffsets']['main']): boolean {
  return copy.state === 'read' && copy.value.offsetTable.size === 0 && copy.value.quirks.length === 0;
}
