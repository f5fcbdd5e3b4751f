import { unloadableTimerFiles } from '../../broker/load-store.js';
import { LOST_MARK } from '../../formats/commit-log/layout.js';
import { TIMER_TOPIC, TIMER_UNIT_SIZE } from '../../formats/config/timers.js';
import { PRECISIONS, SLOTS_KEPT } from '../../formats/timer/layout.js';
import { bisect } from '../../store/bisect.js';
import { queueKey } from '../../store/layout.js';
import { recordAt } from '../../store/log/log-reader.js';
import { listNames } from '../../store/read.js';
import type { Segment } from '../../store/segment-set.js';
import { listTimerLog, readWheel, TimerLogReader, timerUnits } from '../../store/timer-files.js';
import { isInFuture } from '../../survey/clock.js';
import { NARROW, STATE, WIDE } from '../../survey/scheduled/timer-table.js';
import type { TimerTracker } from '../../survey/scheduled/timers.js';
import { isComplete, type Survey } from '../../survey/survey.js';
import { isTooLarge, judgeFates } from './fates.js';
import { followLinks } from './links.js';
import { markUnseenRecalls } from './recalls.js';
import { recoverWheel } from './recover-wheel.js';
import type { TimerAnalysis, UnfinishedTimer } from './types.js';

export function hasTimers(survey: Survey): boolean {
  const { layout, timers } = survey;
  const { tracker, checkpoint } = timers;
  return (
    tracker.range !== undefined ||
    checkpoint.logFlushedTo !== 0 ||
    checkpoint.queueOffset !== 0 ||
    layout.queues.has(queueKey(TIMER_TOPIC, 0)) ||
    isInFuture(checkpoint.readTime) ||
    // A broker loads their files, also if it has never had a timer.
    unloadableTimerFiles(survey).length > 0
  );
}

/** Why a store's timers cannot be judged, if they cannot. */
export function timerObstacle(survey: Survey): string | undefined {
  const { root, settings } = survey.layout;
  if (settings.timerRocksDBEnable ?? survey.timers.tracker.isRunByRocksDb)
    return 'With timerRocksDBEnable, their state is in RocksDB.';
  if (settings.timerWheelSnapshotFlush ?? listNames(root).some((name) => /^timerwheel\.\d+$/.test(name)))
    return 'With timerWheelSnapshotFlush, the wheel is kept in snapshots.';
  return isComplete(survey) ? undefined : 'That takes the whole log and the queues.';
}

/** The checks, the forecast and a repair all ask, and the timer files are read once for them. */
const analyses = new WeakMap<Survey['log'], TimerAnalysis | undefined>();

/** Undefined if the store has no timers, or `timerObstacle` names a reason. */
export function analyseTimers(survey: Survey): TimerAnalysis | undefined {
  if (!analyses.has(survey.log))
    analyses.set(survey.log, hasTimers(survey) && !timerObstacle(survey) ? analyse(survey) : undefined);
  return analyses.get(survey.log);
}

/** The timers that have no copy. Where their fates cannot be judged, the log alone shows them, and all count as pending. */
export function waitingTimers(survey: Survey): Iterable<UnfinishedTimer> {
  return analyseTimers(survey)?.unfinished() ?? unjudged(survey.timers.tracker);
}

function* unjudged(tracker: TimerTracker): Generator<UnfinishedTimer> {
  tracker.settle();
  for (let row = 0; row < tracker.table.length; row++)
    if (tracker.table.stateOf(row) === STATE.waits)
      yield { ...timerIn(tracker, row), wheelTime: undefined, recalledAs: 0, fate: 'pending' };
}

function timerIn(tracker: TimerTracker, row: number) {
  const { table } = tracker;
  const dueAt = table.get(row, WIDE.dueAt);
  const cancels = table.stateOf(row) === STATE.cancels;
  return {
    physicalOffset: table.get(row, WIDE.physicalOffset),
    size: table.getNarrow(row, NARROW.size),
    queueOffset: table.get(row, WIDE.queueOffset),
    storeTimestamp: table.get(row, WIDE.storeTimestamp),
    dueAt: Number.isNaN(dueAt) ? undefined : dueAt,
    target: cancels ? undefined : tracker.targetOf(row),
    cancels,
  };
}

function analyse(survey: Survey): TimerAnalysis {
  const { layout, log, broker } = survey;
  const { tracker, checkpoint } = survey.timers;
  const { table } = tracker;
  tracker.settle();

  const { segments, fileSize } = listTimerLog(layout);
  const written = writtenPrecision(survey, segments);
  const precisionMs = layout.settings.timerPrecisionMs ?? written;
  const lastWrite = log.lastTimestamp ?? 0;
  const isReadTimeAhead = isInFuture(checkpoint.readTime);
  const now = Math.max(lastWrite, isReadTimeAhead ? 0 : checkpoint.readTime);
  const readTime = Math.max(checkpoint.readTime, (Math.floor(now / precisionMs) - SLOTS_KEPT) * precisionMs);
  const dueFrom = checkpoint.readTime > 0 ? Math.min(checkpoint.readTime, now) : now;
  const recovered = broker
    ? undefined
    : recoverWheel(survey, { files: segments, fileSize, written, precisionMs, readTime, now });

  const audit = survey.audits.get(queueKey(TIMER_TOPIC, 0));
  const queue = {
    min: Math.min(audit?.min ?? 0, tracker.range?.first ?? Infinity),
    // The last records may be unreadable, and still have their queue offsets.
    max: Math.max(tracker.range?.end ?? 0, audit?.revived ? 0 : (audit?.max ?? 0)),
  };
  const lastRecord = recordAt(layout, recovered?.lastRecord);
  const next = lastRecord ? Number(lastRecord.queueOffset) + 1 : checkpoint.queueOffset;
  const resume = { readTime, queueOffset: Math.min(next, checkpoint.masterQueueOffset) };

  const isOver = (row: number) =>
    table.stateOf(row) === STATE.waits
      ? tracker.targetOf(row)?.topic === LOST_MARK
      : table.get(row, WIDE.dueAt) + precisionMs <= now;
  const links = followLinks(survey, recovered, { now, dueFrom, isOver });
  const wheel = recovered?.wheel ?? { file: 'sound', precisionMs: written, wrongSlots: undefined };
  const isHalted = layout.settings.timerWheelEnable === false || wheel.file === 'wrong-size';
  const judge = () => judgeFates(survey, { links, now, queue, resume, dueFrom, isHalted, isOver });
  const first = judge();
  const wasPassedBy = (row: number) => first.fateOf(row) === 'skipped' && table.get(row, WIDE.dueAt) < dueFrom;
  const hasUnseenRecalls = first.counts.skipped > 0 && markUnseenRecalls(survey, wasPassedBy);
  const { fateOf, recalledAs, ...judged } = hasUnseenRecalls ? judge() : first;

  function timerOf(row: number): UnfinishedTimer | undefined {
    const fate = row < 0 ? undefined : fateOf(row);
    const wheelTime = links.reached[row]! > 0 ? links.wheelTimes[row] : undefined;
    return fate && Object.assign(timerIn(tracker, row), { wheelTime, recalledAs: recalledAs(row), fate });
  }

  const timerLog = recovered?.timerLog ?? { fileSize, start: 0, end: 0, units: 0, damagedAt: undefined };
  const isOwnPosition = survey.role !== 'slave' && !broker;
  return {
    precisionMs,
    now,
    queue,
    last: tracker.range && tracker.last,
    checkpoint,
    // A broker that has loaded its timers never saves a read time of 0.
    isPositionLost: isOwnPosition && checkpoint.readTime === 0 && checkpoint.masterQueueOffset + timerLog.units > 0,
    isReadTimeAhead,
    unreadableSize:
      layout.conf && lastRecord && isTooLarge(survey, lastRecord.totalSize) ? lastRecord.totalSize : undefined,
    resume,
    timerLog: { ...timerLog, dangling: links.dangling },
    wheel,
    ...judged,
    isComplete: survey.readFrom === undefined,
    *unfinished() {
      for (let row = 0; row < table.length; row++) {
        const timer = timerOf(row);
        if (timer) yield timer;
      }
    },
    timerAt: (physicalOffset) => timerOf(table.rowAt(physicalOffset)),
  };
}

const UNITS_ASKED = 32;

/** The precision with which the newest units were written: that by which the wheel has one's slot, or that fits their times. */
function writtenPrecision({ layout, timers }: Survey, files: readonly Segment[]): number {
  const configured = layout.settings.timerPrecisionMs;
  const candidates = configured === undefined ? PRECISIONS : [configured, ...PRECISIONS];
  const times = [timers.checkpoint.readTime];
  for (const { position, slotTime, writtenAt } of newestUnits(files)) {
    const found = candidates.find((precision) => {
      const slot = Math.floor(slotTime / precision);
      return slot < 2 ** 48 && readWheel(layout.root, slot, slot + 1).get(slot) === position;
    });
    if (found !== undefined) return found;
    times.push(slotTime, writtenAt);
  }
  return candidates.find((precision) => times.every((time) => time % precision === 0)) ?? candidates[0]!;
}

function* newestUnits(files: readonly Segment[]): Generator<{ position: number; slotTime: number; writtenAt: number }> {
  const unit = files.map((file) => new TimerLogReader(file)).findLast((each) => each.read(each.file.start) === 'unit');
  if (!unit) return;
  const at = (i: number) => unit.file.start + i * TIMER_UNIT_SIZE;
  const count = bisect(0, Math.floor(unit.file.size / TIMER_UNIT_SIZE), (i) => unit.read(at(i)) !== 'unit');
  for (let i = count - 1; i >= Math.max(0, count - UNITS_ASKED); i--) {
    if (unit.read(at(i)) === 'unit') yield { position: at(i), slotTime: unit.slotTime, writtenAt: unit.writtenAt };
  }
}

/** A broker that has loaded its timers never saves a read time of 0. Without timers, it does no harm. */
export function isTimerPositionLost({ layout, role, broker, timers }: Survey): boolean {
  if (!layout.queues.has(queueKey(TIMER_TOPIC, 0)) || role === 'slave' || broker) return false;
  const { readTime, masterQueueOffset } = timers.checkpoint;
  return readTime === 0 && (masterQueueOffset > 0 || timerUnits(layout).next().done !== true);
}
