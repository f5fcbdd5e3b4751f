import path from 'node:path';
import { UNCOUNTED_PADDING } from '../formats/commit-log/layout.js';
import { cleanScanStart, redispatchStart, replayStart } from '../releases/scan-start.js';
import { checkBrokerVersion } from '../releases/spans.js';
import { covering } from '../store/bisect.js';
import { findRunningBroker } from '../store/broker-presence.js';
import { readConfig, readTopics, type StoreConfig } from '../store/config/files.js';
import {
  noteQueueFault,
  probeDispatchedEnd,
  queueFaultOf,
  queuesLag,
  settledEnd,
  wasWrittenSince,
} from '../store/dispatch.js';
import { freshlyRepairedLevels } from '../store/fingerprint.js';
import type { StoredRepair } from '../store/journals.js';
import { filesOf, readLayout, type StoreLayout } from '../store/layout.js';
import { patchLog } from '../store/log/patch-log.js';
import { databaseOf } from '../store/queues/queue-home.js';
import { ownsRecords } from '../store/queues/storage.js';
import { awaitsReplicas } from '../store/replication.js';
import { knownQueuesOf, type UnitSums } from '../store/scan/known-queues.js';
import { checkScanOptions } from '../store/scan/options.js';
import { RunJoiner } from '../store/scan/run-joiner.js';
import { scanLog, scanQueues } from '../store/scan/scan-log.js';
import { KeptThreads } from '../store/scan/scanners.js';
import type { SummaryCache } from '../store/scan/summary-cache.js';
import type { KnownQueues, RangeSummary, Watch } from '../store/scan/summary.js';
import { queuesSetup } from '../store/scan/unit-source.js';
import { gapsBetween, type Patch } from '../store/segment-set.js';
import { readTimerCheck } from '../store/timer-files.js';
import { knownTopics, topicsKnownUntil } from './config/names.js';
import { retireRecreated, youngerThanTable } from './config/topic-history.js';
import { NO_ALTERATIONS } from './log/alterations.js';
import { applyAlterations, findAlterations } from './log/altered.js';
import { unconfirmedFrom } from './log/confirm-offset.js';
import { surveyDLedger } from './log/entries.js';
import { zeroedTailOf } from './log/properties.js';
import { auditQueues, isSystemTopic } from './queues/audit.js';
import { ClaimsByQueue, runsOf } from './queues/claims.js';
import { Generations } from './queues/generations.js';
import { furthestUnitsEnd } from './queues/queue-state.js';
import { Sequences } from './queues/sequences.js';
import { UnflushedUnits } from './queues/unflushed-units.js';
import { DelayTracker } from './scheduled/delays.js';
import { LoneCopies } from './scheduled/lone-copies.js';
import { TimerTracker } from './scheduled/timers.js';
import { roleOf, type Survey, type SurveyOptions } from './survey.js';

interface Extent {
  /** Read the log from the file that holds this physical offset, or from where the next start would, if that is earlier. */
  from: number;
  /** Keep what rebuilding a schedule queue takes. */
  forRebuild: boolean;
  /** Keep what rebuilding any queue takes, and see the log with these patches on it. */
  forRepair?: { patches: readonly Patch[]; revived: ReadonlySet<string>; peers?: readonly StoreLayout[] };
  /** See a crashed store's RocksDB as it is, and not with the units that a start would add. */
  asSaved?: boolean;
  cache?: SummaryCache;
  /** What an earlier survey has read, for another look at the log. */
  config?: StoreConfig;
  /** Threads that have been started for it. */
  threads?: KeptThreads;
  /** Keep the `rows` of these records in each range's summary. */
  watch?: Watch;
  /** Smaller ranges, for when every record gets a row. */
  rangeSize?: number;
  /** Sees each range's summary too, in log order. */
  onRange?: (summary: RangeSummary) => void;
}

/**
 * One damaged header would mislead every check, and so would a living topic that is taken for deleted. So if there are
 * any, the log is read once more, as it was written.
 */
export async function surveyStore(
  initial: StoreLayout,
  repairs: readonly StoredRepair[],
  options: SurveyOptions,
  extent: Extent,
): Promise<Survey> {
  const named = extent.forRepair?.revived ?? new Set<string>();
  let survey = await surveyOnce(initial, repairs, options, extent, [], named);
  const altered = survey.compared ? findAlterations(survey) : NO_ALTERATIONS;
  const patches = altered.records.flatMap(({ patch }) => patch ?? []);
  const young = youngerThanTable(survey);
  if (patches.length + young.length > 0) {
    const again = { ...extent, config: survey.config, watch: undefined, onRange: undefined };
    const { log, layout } = survey;
    survey = await surveyOnce(
      initial,
      repairs,
      { ...options, onProgress: undefined },
      again,
      patches,
      new Set([...named, ...young]),
    );
    survey.layout = { ...survey.layout, log: layout.log };
    survey.log.checksumFailures.splice(0, Infinity, ...log.checksumFailures);
  }
  applyAlterations(survey, altered);
  retireRecreated(survey);
  return Object.assign(survey, { altered });
}

/**
 * A broker writes a record, then its unit, then the cursors and offsets that refer to it. We read in the opposite
 * order, so that on a live store nothing we have read refers to something that we have not.
 */
async function surveyOnce(
  initial: StoreLayout,
  repairs: readonly StoredRepair[],
  options: SurveyOptions,
  extent: Extent,
  corrections: readonly Patch[],
  revived: ReadonlySet<string>,
): Promise<Survey> {
  checkScanOptions(options);
  checkBrokerVersion(options.brokerVersion);
  const { root, conf } = initial;
  const role = roleOf(initial, options);
  let broker = findRunningBroker(path.join(root, 'lock'));
  const mayBeLive = initial.aborted || broker !== undefined;
  const { forRepair } = extent;
  const patches = [...(forRepair?.patches ?? []), ...corrections];
  const refresh = () => patchLog(mayBeLive ? readLayout(root, options, conf) : initial, patches);

  const startedAt = Date.now();
  const timerCheckpoint = readTimerCheck(root);
  const config = extent.config ?? (await readConfig(initial));
  const [known, probed, threads] = [
    knownQueuesOf(initial),
    refresh(),
    extent.threads ?? extent.cache?.threads ?? new KeptThreads(),
  ];
  const scan = async () => {
    // A second look, with patches, reads only a few ranges.
    const { cache } = extent;
    const sums =
      cache?.isEmpty === false ? cache.sums : await scanQueues(probed, known, { ...options, threads }, extent);
    if (cache) cache.sums = sums;
    const probedEnd = probeDispatchedEnd(probed);
    const scanned = refresh();
    const replayFrom = scanned.aborted && !broker ? replayStart(scanned) : Infinity;
    const from = Math.min(extent.from, replayFrom, cleanScanStart(scanned, probedEnd));
    const before = { layout: scanned, config, probedEnd, mayBeLive, known, revived };
    return {
      probedEnd,
      scanned,
      replayFrom,
      ...(await readLog(before, { ...options, threads, sums }, { ...extent, from })),
    };
  };
  const {
    probedEnd,
    scanned,
    replayFrom,
    log,
    readFrom,
    claims,
    tracker,
    timerTracker,
    generations,
    unflushed,
    dledger,
    seen,
  } = await scan().finally(() => extent.cache ?? threads.close());
  const start = { layout: scanned, time: startedAt, dispatchedEnd: probedEnd };
  const latest = refresh();
  noteQueueFault(latest, queueFaultOf(scanned));
  const layout = unflushed?.addTo(latest) ?? latest;
  if (mayBeLive && !broker && wasWrittenSince(start, layout, log.lastTimestamp))
    broker = { pid: undefined, evidence: 'is writing to it' };
  const settled = broker ? settledEnd(start) : Infinity;
  log.start = layout.log.segments[0]?.start ?? log.start;

  const missingFiles = gapsBetween(layout.log, layout.logFileSize);
  // A page that never reached the disk again still has its padding, where the queues have records.
  for (const run of log.stale.filter(({ start }) => start >= (log.marks.at(-1)?.end ?? 0) && start < probedEnd))
    log.distrust(run);
  const unreadable = [...log.damages, ...missingFiles, ...(log.tail?.oldRecords === 0 ? [log.tail] : [])];
  const isUnreadable = covering(unreadable);
  const stale = [...log.stale];
  const isOverwritten = (offset: number) => {
    const run = stale.find(({ start, end }) => start <= offset && offset < Math.min(end, probedEnd));
    if (run && log.stale.includes(run)) log.distrust(run);
    return run !== undefined;
  };
  const crashReplayStart = broker ? Infinity : replayFrom;
  const audits = await auditQueues({
    layout,
    claims,
    log: {
      start: log.start,
      readFrom,
      end: log.end,
      fileSize: layout.logFileSize,
      settled,
      isUnreadable: (offset) => isUnreadable(offset) || isOverwritten(offset),
    },
    topics: knownTopics(broker ? await readTopics(layout) : config.topics),
    revived,
    topicsKnownUntil: broker ? Infinity : topicsKnownUntil(config.topics),
    offsets: config.consumerOffsets?.loaded?.offsets ?? [],
    replayStart: redispatchStart(layout, crashReplayStart, probedEnd),
    mayShareUnits: seen.hasMultiDispatch || readFrom !== undefined,
    signal: options.signal,
    undispatchedFrom: awaitsReplicas(layout) ? (unconfirmedFrom(layout, probedEnd, log.end) ?? settled) : settled,
  });

  const fault = queueFaultOf(layout);
  const compared = !fault || (fault.isDamage && forRepair !== undefined && !broker);
  if (!compared) audits.clear();
  const dispatchedEnd = Math.min(
    furthestUnitsEnd(audits.values()),
    (queuesLag(layout) ? unflushed?.from : undefined) ?? Infinity,
  );
  return {
    layout,
    given: options,
    config,
    role,
    brokerVersion: options.brokerVersion,
    broker,
    startedAt,
    settled,
    log,
    ...seen,
    zeroedTail: broker || seen.lastRecord === undefined ? undefined : zeroedTailOf(layout, seen.lastRecord, log.end),
    readFrom,
    missingFiles,
    compared,
    audits,
    unflushed,
    isForRepair: forRepair !== undefined,
    peers: forRepair?.peers ?? [],
    generations,
    altered: NO_ALTERATIONS,
    revived,
    dledger,
    delays: compared ? tracker : new DelayTracker(false),
    timers: { tracker: timerTracker, checkpoint: timerCheckpoint },
    dispatchedEnd,
    recoveryStart: Math.min(crashReplayStart, cleanScanStart(layout, dispatchedEnd)),
    freshlyRepaired: new Set(freshlyRepairedLevels(root, repairs)),
  };
}

interface BeforeScan {
  layout: StoreLayout;
  config: StoreConfig;
  /** How far dispatch had come. */
  probedEnd: number;
  mayBeLive: boolean;
  known: KnownQueues;
  revived: ReadonlySet<string>;
}

/** The one pass over the log, from the file that holds `extent.from`. Each reducer gets every range, in log order. */
async function readLog(
  { layout, config, probedEnd, mayBeLive, revived, known }: BeforeScan,
  options: SurveyOptions & { threads: KeptThreads; sums?: UnitSums },
  extent: Extent,
) {
  const { from, forRepair } = extent;
  const dledger = surveyDLedger(layout, probedEnd, forRepair?.peers ?? [], extent.forRebuild ? config : undefined);
  extent.cache?.keepFor(dledger?.committedEnd);
  const claims = new ClaimsByQueue();
  const loneCopies = new LoneCopies();
  const tracker = new DelayTracker(extent.forRebuild, loneCopies);
  const timerTracker = new TimerTracker(loneCopies);
  const listed = topicsKnownUntil(config.topics) === Infinity ? knownTopics(config.topics) : undefined;
  const isDeleted = (topic: string, queueId: number) =>
    listed?.has(topic) === false &&
    !revived.has(topic) &&
    !isSystemTopic(topic) &&
    ownsRecords(topic) &&
    !filesOf(layout, topic, queueId);
  const generations = new Generations(isDeleted);
  const database = mayBeLive && !extent.asSaved ? databaseOf(layout) : undefined;
  const isLeftOut = (topic: string, queueId: number) => !databaseOf(layout, topic) || isDeleted(topic, queueId);
  const unflushed =
    database && new UnflushedUnits(layout.lightDatabase?.dispatchedEnd ?? probedEnd, layout.logFileSize, isLeftOut);
  const setup = {
    withUnits: forRepair !== undefined || unflushed !== undefined,
    rows: extent.watch,
    logFileSize: layout.logFileSize,
    dispatchedEnd: probedEnd,
    queues: queuesSetup(layout),
    known,
    ...dledger?.setup,
  };
  const all = layout.log.segments;
  const segments = all.filter((segment) => segment.start + layout.logFileSize > from);
  const readFrom = segments.length < all.length ? segments[0]?.start : undefined;
  const seen: Pick<Survey, 'lastRecord' | 'hasMultiDispatch' | 'uncountedBefore' | 'sequences' | 'loneCopies'> = {
    sequences: new Sequences(),
    loneCopies,
    lastRecord: undefined,
    hasMultiDispatch: false,
    uncountedBefore: 0,
  };
  claims.from = segments[0]?.start ?? 0;
  const joiner = new RunJoiner(known.topics.length);
  const addRuns = (summary: RangeSummary) => {
    for (const each of runsOf(summary)) {
      seen.sequences.add(each);
      if (claims.add(each) && forRepair) generations.add(each);
    }
  };
  const log = await scanLog(
    segments,
    setup,
    { ...options, cache: extent.cache },
    (found) => {
      const summary = unflushed?.take(found) ?? found;
      noteQueueFault(layout, summary.queueFault);
      addRuns(joiner.take(summary));
      dledger?.entries.add(summary.entryRuns ?? []);
      tracker.addRange(summary);
      timerTracker.addRange(summary);
      if (summary.records > 0) seen.lastRecord = summary.lastRecord;
      if (summary.topics.includes(UNCOUNTED_PADDING, known.topics.length)) seen.uncountedBefore = summary.recordsEnd;
      seen.hasMultiDispatch ||= summary.multiDispatch;
      extent.onRange?.(summary);
    },
    extent.rangeSize,
  );

  const rest = joiner.rest();
  if (rest) addRuns(rest);
  return { log, readFrom, claims, tracker, timerTracker, generations, unflushed, dledger, seen };
}
