import path from 'node:path';
import { cleanScanStart, redispatchStart, replayStart } from '../releases/scan-start.js';
import { checkBrokerVersion } from '../releases/spans.js';
import { covering } from '../store/bisect.js';
import { findRunningBroker } from '../store/broker-presence.js';
import { readConfig, readTopics } from '../store/config/files.js';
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
import type { StoreLayout } from '../store/layout.js';
import { patchLog } from '../store/log/patch-log.js';
import { awaitsReplicas } from '../store/replication.js';
import { knownQueuesOf } from '../store/scan/known-queues.js';
import { listLayout } from '../store/scan/list-layout.js';
import { checkScanOptions } from '../store/scan/options.js';
import { scanQueues } from '../store/scan/scan-log.js';
import { KeptThreads } from '../store/scan/scanners.js';
import { gapsBetween, type Patch } from '../store/segment-set.js';
import { readTimerCheck } from '../store/timer-files.js';
import { knownTopics, topicsKnownUntil } from './config/names.js';
import { retireRecreated, youngerThanTable } from './config/topic-history.js';
import { NO_ALTERATIONS } from './log/alterations.js';
import { applyAlterations, findAlterations } from './log/altered.js';
import { unconfirmedFrom } from './log/confirm-offset.js';
import { zeroedTailOf } from './log/properties.js';
import { auditQueues } from './queues/audit.js';
import { furthestUnitsEnd } from './queues/queue-state.js';
import { DelayTracker } from './scheduled/delays.js';
import { readLog, type Extent } from './read-log.js';
import { roleOf, type Survey, type SurveyOptions } from './survey.js';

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
  const stopped = mayBeLive ? undefined : patchLog(initial, patches);
  const threads = extent.threads ?? extent.cache?.threads ?? new KeptThreads();
  const refresh = async () => stopped ?? patchLog(await listLayout(threads, root, options, conf), patches);

  const startedAt = Date.now();
  const timerCheckpoint = readTimerCheck(root);
  const config = extent.config ?? (await readConfig(initial));
  const known = knownQueuesOf(initial);
  const scan = async () => {
    const probed = await refresh();
    // A second look, with patches, reads only a few ranges.
    const { cache } = extent;
    const sums =
      cache?.isEmpty === false ? cache.sums : await scanQueues(probed, known, { ...options, threads }, extent);
    if (cache) cache.sums = sums;
    const probedEnd = probeDispatchedEnd(probed);
    const scanned = await refresh();
    const replayFrom = scanned.aborted && !broker ? replayStart(scanned) : Infinity;
    const from = Math.min(extent.from, replayFrom, cleanScanStart(scanned, probedEnd));
    const before = { layout: scanned, config, probedEnd, mayBeLive, known, revived };
    return {
      probedEnd,
      scanned,
      replayFrom,
      ...(await readLog(before, { ...options, threads, sums }, { ...extent, from })),
      latest: await refresh(),
    };
  };
  const {
    latest,
    probedEnd,
    scanned,
    replayFrom,
    log,
    readFrom,
    claims,
    trackers,
    generations,
    unflushed,
    dledger,
    seen,
  } = await scan().finally(() => extent.cache ?? threads.close());
  const start = { layout: scanned, time: startedAt, dispatchedEnd: probedEnd };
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
  const noDelays = new DelayTracker(false);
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
    get delays() {
      return compared ? trackers.catchUp().delays : noDelays;
    },
    get timers() {
      return { tracker: trackers.catchUp().timers, checkpoint: timerCheckpoint };
    },
    get loneCopies() {
      return trackers.catchUp().loneCopies;
    },
    dispatchedEnd,
    recoveryStart: Math.min(crashReplayStart, cleanScanStart(layout, dispatchedEnd)),
    freshlyRepaired: new Set(freshlyRepairedLevels(root, repairs)),
  };
}
