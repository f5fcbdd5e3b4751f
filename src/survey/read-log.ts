import { UNCOUNTED_PADDING } from '../formats/commit-log/layout.js';
import type { StoreConfig } from '../store/config/files.js';
import { noteQueueFault } from '../store/dispatch.js';
import { filesOf, type StoreLayout } from '../store/layout.js';
import { databaseOf } from '../store/queues/queue-home.js';
import { ownsRecords } from '../store/queues/storage.js';
import type { ListedQueues, UnitSums } from '../store/scan/known-queues.js';
import { RunJoiner } from '../store/scan/run-joiner.js';
import { scanLog } from '../store/scan/scan-log.js';
import type { KeptThreads } from '../store/scan/scanners.js';
import type { SummaryCache } from '../store/scan/summary-cache.js';
import type { RangeSummary, Watch } from '../store/scan/summary.js';
import { queuesSetup } from '../store/scan/unit-source.js';
import type { Patch } from '../store/segment-set.js';
import { knownTopics, topicsKnownUntil } from './config/names.js';
import { surveyDLedger } from './log/entries.js';
import { isSystemTopic } from './queues/audit.js';
import { ClaimsByQueue, runsOf } from './queues/claims.js';
import { Generations } from './queues/generations.js';
import { Sequences } from './queues/sequences.js';
import { UnflushedUnits } from './queues/unflushed-units.js';
import { Trackers } from './scheduled/trackers.js';
import type { Survey, SurveyOptions } from './survey.js';

export interface Extent {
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

interface BeforeScan {
  layout: StoreLayout;
  config: StoreConfig;
  /** How far dispatch had come. */
  probedEnd: number;
  mayBeLive: boolean;
  known: ListedQueues;
  revived: ReadonlySet<string>;
}

/** The one pass over the log, from the file that holds `extent.from`. Each reducer gets every range, in log order. */
export async function readLog(
  { layout, config, probedEnd, mayBeLive, revived, known: { keys, ...known } }: BeforeScan,
  options: SurveyOptions & { threads: KeptThreads; sums?: UnitSums },
  extent: Extent,
) {
  const { from, forRepair } = extent;
  const dledger = surveyDLedger(layout, probedEnd, forRepair?.peers ?? [], extent.forRebuild ? config : undefined);
  extent.cache?.keepFor(dledger?.committedEnd);
  const claims = new ClaimsByQueue();
  const trackers = new Trackers(extent.forRebuild);
  let mayBeReplaced = extent.cache?.isEmpty === false;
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
  const seen: Pick<Survey, 'lastRecord' | 'hasMultiDispatch' | 'uncountedBefore' | 'sequences'> = {
    sequences: new Sequences(),
    lastRecord: undefined,
    hasMultiDispatch: false,
    uncountedBefore: 0,
  };
  claims.from = segments[0]?.start ?? 0;
  const joiner = new RunJoiner(known.topics.length);
  const addRuns = (summary: RangeSummary) => {
    for (const each of runsOf(summary, keys)) {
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
      mayBeReplaced ||= summary.damages.length > 0;
      trackers.addRange(summary, mayBeReplaced && extent.cache?.isFull === false);
      if (summary.records > 0) seen.lastRecord = summary.lastRecord;
      if (summary.topics.includes(UNCOUNTED_PADDING, known.topics.length)) seen.uncountedBefore = summary.recordsEnd;
      seen.hasMultiDispatch ||= summary.multiDispatch;
      extent.onRange?.(summary);
    },
    extent.rangeSize,
  );

  const rest = joiner.rest();
  if (rest) addRuns(rest);
  return { log, readFrom, claims, trackers, generations, unflushed, dledger, seen };
}
