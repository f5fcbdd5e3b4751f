import path from 'node:path';
import { DEFAULT_SIZES, type SizeKey } from '../formats/broker-settings.js';
import { WHEEL_SIZE } from '../formats/timer/layout.js';
import type { Era } from '../releases/eras.js';
import { readsKey, settingsIn } from '../releases/settings.js';
import type { ConfigFile } from '../store/config/config-file.js';
import { DELAY_OFFSET_FILE } from '../store/config/files.js';
import { readControllerFiles } from '../store/controller-files.js';
import { unopenableQueuesOf } from '../store/dispatch.js';
import { storePath, type StoreLayout } from '../store/layout.js';
import type { QueueFiles } from '../store/queues/queue-files.js';
import { isDirectory, listNames, statOf } from '../store/read.js';
import { isUniform } from '../store/segment-set.js';
import { listTimerLog } from '../store/timer-files.js';
import { databaseObstacles } from '../survey/config/databases.js';
import type { Survey } from '../survey/survey.js';
import { excerpt, number } from '../text/wording.js';
import { fileOf, wipedAt, wipedAtConfig } from './failed-start.js';
import { loadCompaction } from './load-compaction.js';
import { lackingSizeSettings, loadConfig, loadSegments, type LoadedSegments } from './load-files.js';
import { closedToBroker } from './ownership.js';
import { possibleEras, refusesDoubleWrite } from './possible-releases.js';
import { dledgerObstacle, splitLog } from './recover-dledger.js';
import type { DatabaseDamaged } from '../formats/rocksdb/errors.js';

export interface Failure {
  cause: string;
  /** Config files over which the broker saves an empty table as it gives up, and databases that it begins anew. */
  wipes: string[];
  /** Recovery has run by then, with all that it deletes. */
  afterRecovery: boolean;
  /** The config file that it cannot load. */
  file?: string;
  /** The failed attempt itself removes the cause. */
  isOnce?: boolean;
}

/** The files that a release opens, and the first thing that ends its start. */
export interface LoadedStore {
  failure: Failure | undefined;
  /** The failed start empties every file that it cannot load, and so the next one succeeds. */
  startsOnRetry: boolean;
  log: LoadedSegments;
  /** The queues of which it leaves files out. */
  queues: Map<QueueFiles, LoadedSegments>;
}

export function loadStore(survey: Survey, era: Era, unreadableTimer?: () => number | undefined): LoadedStore {
  const { layout } = survey;
  const live = survey.broker !== undefined;
  const logSize = expectedSize(layout, era, 'mappedFileSizeCommitLog', layout.logFileSize);
  const queueSize = expectedSize(layout, era, 'mappedFileSizeConsumeQueue', layout.queueFileSize);
  const { plain, data } = splitLog(layout);
  const log = loadSegments(plain, logSize, era, live);
  log.files = [...log.files, ...data.segments];
  const queues = new Map<QueueFiles, LoadedSegments>();
  let badFile = describeObstacle(layout, log, logSize, 'mappedFileSizeCommitLog');
  for (const files of queueSize === layout.queueFileSize ? oddQueuesOf(layout) : layout.queues.values()) {
    const loaded = loadSegments(files, queueSize, era, live);
    if (loaded.obstacle) queues.set(files, loaded);
    badFile ??= describeObstacle(layout, loaded, queueSize, 'mappedFileSizeConsumeQueue');
  }
  for (const [{ queues: folders, fileSize: found }, key] of [
    [layout.special.batch, 'mapperFileSizeBatchConsumeQueue'],
    [layout.special.ext, 'mappedFileSizeConsumeQueueExt'],
  ] as const) {
    const isOpened =
      key === 'mappedFileSizeConsumeQueueExt'
        ? !layout.conf || layout.settings.enableConsumeQueueExt
        : readsKey(era.span.from, key);
    const size = expectedSize(layout, era, key, found);
    for (const files of isOpened ? folders.values() : [])
      badFile ??= describeObstacle(layout, loadSegments(files, size, era, live), size, key);
  }
  const closedQueues = live || badFile ? undefined : unopenableQueuesOf(layout, era.combinesQueues);
  badFile ??= loadCompaction(survey, era).find(({ obstacle }) => obstacle?.isFatal)?.obstacle?.cause;
  const all = [...failures(survey, era, { badFile, closedQueues, logSize }, unreadableTimer)];
  const [failure] = all;
  const isCleared = (each: Failure) =>
    (each === failure && each.isOnce === true) || (each.file && failure!.wipes.includes(each.file));
  const startsOnRetry = failure !== undefined && all.every(isCleared);
  return { failure, startsOnRetry, log, queues };
}

const oddQueues = new WeakMap<StoreLayout['queues'], QueueFiles[]>();

/** The few that a release may not load whole. */
function oddQueuesOf({ queues, queueFileSize }: StoreLayout): QueueFiles[] {
  const isOdd = (files: QueueFiles) => !isUniform(files, queueFileSize);
  if (!oddQueues.has(queues)) oddQueues.set(queues, [...queues.values()].filter(isOdd));
  return oddQueues.get(queues)!;
}

/** In the order in which the broker meets them. */
function* failures(
  survey: Survey,
  era: Era,
  { badFile, closedQueues, logSize }: { badFile?: string; closedQueues?: DatabaseDamaged; logSize: number },
  unreadableTimer?: () => number | undefined,
): Generator<Failure> {
  const { layout, config } = survey;
  const fail = (cause: string, wipes: string[] = [], afterRecovery = false) => ({ cause, wipes, afterRecovery });
  const hasProblem = (name: string) => layout.conf?.problems.some(({ key }) => key === name);
  const { brokerRole, brokerId = 0, messageDelayLevel } = layout.settings;
  if (brokerRole === 'SLAVE' && brokerId <= 0 && hasProblem('brokerId')) yield fail('a slave needs a brokerId above 0');

  for (const { cause, damage } of databaseObstacles(config)) yield withRestart(layout, fail(cause), damage);
  for (const name of era.earlyConfig) {
    const file = fileOf(survey, name);
    const cause = unloadable(survey, era, file);
    if (cause) yield { ...fail(cause, wipedAtConfig(survey, era, name)), file };
  }
  if (isDirectory(path.join(layout.root, 'lock'))) yield fail('lock is a folder');
  const closed = closedToBroker(survey);
  const mayNotWrite = (file: string) => `its user may not write to ${excerpt(file)}`;
  if (closed.includes('lock')) yield fail(mayNotWrite('lock'));

  const hasBadLevels = !messageDelayLevel && hasProblem('messageDelayLevel');
  const badDelay = hasBadLevels ? 'it cannot read messageDelayLevel' : unloadable(survey, era, DELAY_OFFSET_FILE);
  if (badDelay && era.loadsCursors === 'before-recovery') yield fail(badDelay);
  const ofRest = wipedAt(survey, era, 'rest');
  const cursors = wipedWithStore(survey, era);
  const ofTimers = [...timerFaults(survey, era, true)];
  const badWheel = ofTimers.find(({ file }) => file === 'timerwheel');
  if (badWheel) yield fail(badWheel.cause, wipedAt(survey, era, 'wheel'));
  if (closedQueues) {
    const cause = `RocksDB cannot open ${excerpt(storePath(layout.root, closedQueues.file))}: ${closedQueues.reason}`;
    yield withRestart(layout, fail(cause, cursors), closedQueues);
  }
  if (badFile) yield fail(badFile, cursors);
  const opened = closed.find((file) =>
    /^timer(wheel$|log\/\d{20}$)/.test(file) ? usesTimers(layout, era) : /^checkpoint$|(^|[\\/])\d{20}$/.test(file),
  );
  if (opened !== undefined) yield fail(mayNotWrite(opened), opened.startsWith('timer') ? ofRest : cursors);

  const ofDLedger = dledgerObstacle(survey, logSize);
  if (ofDLedger) yield fail(ofDLedger.cause, ofDLedger.exits ? [] : cursors, ofDLedger.afterRecovery);

  const index = era.folderInIndex === 'fails' ? listNames(path.join(layout.root, 'index')) : [];
  const folder = index.find((name) => /^\d+$/.test(name) && isDirectory(path.join(layout.root, 'index', name)));
  if (folder !== undefined) yield fail(`index/${excerpt(folder)} is a folder`, cursors, true);
  for (const { cause, file } of ofTimers) if (file !== 'timerwheel') yield fail(cause, ofRest, true);
  const badMetrics = usesTimers(layout, era) && unloadable(survey, era, 'config/timermetrics');
  if (badMetrics) yield fail(badMetrics, ofRest, true);
  const tooLarge = usesTimers(layout, era) && era.oversizeTimer === 'blocks' && unreadableTimer?.();
  if (tooLarge) yield fail(`its last timer has ${number(tooLarge)} bytes, too many for maxMessageSize`, [], true);
  if (badDelay && hasBadLevels) yield fail(badDelay, [], true);
  else if (badDelay) yield { ...fail(badDelay, wipedAt(survey, era, 'rest', true), true), file: DELAY_OFFSET_FILE };
  if (refusesDoubleWrite(layout, era))
    yield fail('with rocksdbCQDoubleWriteEnable it demands combineCQUseRocksdbForLmq', [], true);
  const { main, backup, loaded } = readControllerFiles(layout) ?? {};
  const epochs = loaded ? undefined : [main, backup].find((copy) => copy?.state === 'rejected' && copy.throws);
  if (epochs) yield fail(`it cannot read ${excerpt(epochs.file)}`, [], true);
  if (closed.includes('.') && !layout.aborted) yield fail('its user may not create abort in the top folder', [], true);
}

/** It is the timers that some releases stumble over as they give up on the store. */
function wipedWithStore(survey: Survey, era: Era): string[] {
  return wipedAt(survey, era, usesTimers(survey.layout, era) ? 'store' : 'rest');
}

/** A start that ends at the last step of recovery, if there is a cause. */
export function failureOfStore(survey: Survey, era: Era, cause: string | undefined): Failure | undefined {
  return cause === undefined ? undefined : { cause, wipes: wipedWithStore(survey, era), afterRecovery: true };
}

function withRestart({ root }: StoreLayout, failure: Failure, damage: DatabaseDamaged | undefined): Failure {
  if (!damage?.restarts) return failure;
  const emptied = damage.restarts.losesTables ? [storePath(root, path.dirname(damage.file))] : [];
  return { ...failure, wipes: [...failure.wipes, ...emptied], isOnce: true };
}

function usesTimers({ settings }: StoreLayout, era: Era): boolean {
  return era.hasTimers && settings.timerWheelEnable !== false;
}

/** By the newest release that may run on the store. */
export function unloadableTimerFiles(survey: Survey) {
  return [...timerFaults(survey, possibleEras(survey).at(-1)!)];
}

/** `byConf` gives a size that the conf lacks its default. */
function* timerFaults(
  { layout, broker }: Survey,
  era: Era,
  byConf = false,
): Generator<{ cause: string; file: string }> {
  if (!usesTimers(layout, era)) return;
  const size = statOf(path.join(layout.root, 'timerwheel'))?.size ?? 0;
  if (size !== 0 && size !== WHEEL_SIZE) {
    const cause = `timerwheel has ${number(size)} bytes, and it expects ${number(WHEEL_SIZE)}`;
    yield { cause, file: 'timerwheel' };
  }
  const { fileSize: found, ...set } = listTimerLog(layout);
  const fileSize = byConf ? expectedSize(layout, era, 'mappedFileSizeTimerLog', found) : found;
  const loaded = loadSegments(set, fileSize, era, broker !== undefined);
  const cause = describeObstacle(layout, loaded, fileSize, 'mappedFileSizeTimerLog');
  if (cause) yield { cause, file: 'timerlog' };
}

function unloadable({ config }: Survey, era: Era, name: string): string | undefined {
  const { topics, consumerOffsets, delayOffsets, others } = config;
  const file: ConfigFile | undefined = [topics, consumerOffsets, delayOffsets, ...others].find(
    (each) => each?.file === name,
  );
  return file && loadConfig(file, era) === 'rejected' ? `it can load neither ${name} nor its .bak` : undefined;
}

/** Without a conf, the broker is taken to expect the size that the files have. */
function expectedSize({ conf }: StoreLayout, era: Era, key: SizeKey, found: number): number {
  return conf ? (settingsIn(era.span.from, conf.properties)[key] ?? DEFAULT_SIZES[key]) : found;
}

function describeObstacle(
  layout: StoreLayout,
  { obstacle }: LoadedSegments,
  expected: number,
  key?: string,
): string | undefined {
  if (!obstacle?.isFatal) return undefined;
  const file = excerpt(storePath(layout.root, obstacle.path));
  if (obstacle.isStray) return `${file} is not a segment`;
  const lacking = lackingSizeSettings(layout).find((each) => each.key === key);
  const why = lacking ? `, since broker.conf lacks ${lacking.line}` : '';
  return `${file} has ${number(obstacle.size)} bytes, and it expects ${number(expected)}${why}`;
}
