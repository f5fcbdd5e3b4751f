import path from 'node:path';
import type { BrokerConf, BrokerSettings } from '../formats/broker-conf.js';
import { DEFAULT_SIZES } from '../formats/broker-settings.js';
import { isLightTopic } from '../formats/further-offsets.js';
import { QUEUE_UNIT_SIZE } from '../formats/queue-unit.js';
import { isInside, readConf } from './conf.js';
import { findConfigHome } from './config/home.js';
import { beginsEntries, findDLedger, joinLogs, type DLedgerFolders } from './dledger/folders.js';
import { readRepairs } from './journals.js';
import { requireStore } from './locate.js';
import { logAtHome } from './log-at-home.js';
import { findLogDirs, isAmong, logDirsAmong } from './log-folders.js';
import { readerOf } from './queues/batch-reader.js';
import { findLightDatabase } from './queues/light-home.js';
import { QueueDatabase } from './queues/queue-database.js';
import type { QueueFiles } from './queues/queue-files.js';
import { findQueueHome, listStoredQueues, type QueueHome } from './queues/queue-home.js';
import type { QueueReader } from './queues/queue-reader.js';
import { BATCH_DIR, readSpecialQueues, type SizeOf, type SpecialQueues } from './queues/special-queues.js';
import { isDirectory, listNames, listOwnNames } from './read.js';
import { commonFileSize, listSegments, type SegmentSet } from './segment-set.js';

/** What a store's files cannot tell. */
export interface StoreOptions {
  /** The path of the broker's `broker.conf`: other log folders, the delay levels, the role. */
  conf?: string;
  /**
   * Folders that hold log files, besides `commitlog` or those that `conf` names, and linked folders that a repair may
   * write to.
   */
  logDirs?: readonly string[];
}

/** The parts of a store as they were at one moment. */
export interface StoreLayout extends QueueHome {
  root: string;
  conf: BrokerConf | undefined;
  confFile?: string;
  settings: BrokerSettings;
  logDirs: string[];
  /** What `StoreOptions.logDirs` names, be it the log's or not. */
  namedDirs: readonly string[];
  /** Log folders of the conf that are taken to be another store's. */
  passedOver: string[];
  /** Under DLedger: its data files, after the plain ones that the log began with. */
  log: SegmentSet;
  logFileSize: number;
  /** By `queueKey`. */
  queues: Map<string, QueueFiles>;
  queueFileSize: number;
  /** The `abort` file exists: a broker is running, or did not stop cleanly. */
  aborted: boolean;
  logKind: LogKind;
  dledger?: DLedgerFolders;
  queueKind: 'files' | 'rocksdb';
  /** Topics, groups and consumer offsets are in RocksDB, or may be. JSON files may then be stale. */
  configInRocksDb: boolean;
  batchTopics: Set<string>;
  special: SpecialQueues;
}

export const DEFAULT_LOG_FILE_SIZE = DEFAULT_SIZES.mappedFileSizeCommitLog;

/** Where a broker looks for a part, if the data is somewhere else. It shows the store as that broker will see it. */
export interface Elsewhere {
  logDirs?: string[];
  dledger?: DLedgerFolders | null;
  /** The database's folder, or null for queue files. */
  queueFolder?: string | null;
  settings?: BrokerSettings;
}

/** With `lazy`, this many queues tell the size of all their files. */
const LAZY_VOTERS = 64;

/**
 * `lazy` is for a question about a few queues: each folder is listed when its files are first asked for. The layout is
 * then no longer of one moment, and its reader must check that those files have the size that it gives.
 * `listed` is what `consumequeue` had a moment ago.
 */
export function readLayout(
  store: string,
  options: StoreOptions & { elsewhere?: Elsewhere; lazy?: boolean },
  knownConf?: BrokerConf,
  listed?: Iterable<QueueFiles>,
): StoreLayout {
  const { elsewhere = {}, lazy = false } = options;
  const list = (folder: string) => byKey(listQueues(root, folder, listNames(path.join(root, folder)), lazy));
  const sizeOf: SizeOf = (queues, unit, expected) =>
    commonFileSize([...queues.values()].slice(0, lazy ? LAZY_VOTERS : undefined), unit, expected);
  const root = requireStore(store);
  const conf = knownConf ?? (options.conf === undefined ? undefined : readConf(options.conf));
  const settings = { ...conf?.settings, ...elsewhere.settings };
  const names = listNames(root);
  const { logDirs: namedDirs = [] } = options;
  const given = logDirsAmong(root, namedDirs, () => readRepairs(root, () => undefined));
  const plain = elsewhere.logDirs ? { dirs: elsewhere.logDirs, passedOver: [] } : findLogDirs(root, settings, given);
  const dledger = 'dledger' in elsewhere ? (elsewhere.dledger ?? undefined) : findDLedger(root, names, settings, given);
  const dataDirs = dledger?.dataDirs ?? [];
  // Queues come first: on a live store, no unit that we know of may point into a log file that we do not.
  const inFiles = listed ? byKey(listed) : list('consumequeue');
  const logDirs = [...plain.dirs.filter((dir) => !isAmong(dataDirs, dir)), ...dataDirs];
  if (!elsewhere.logDirs && !dledger) logDirs.unshift(...logAtHome(root, settings, logDirs, inFiles.values()));
  const configuredSize = settings.mappedFileSizeConsumeQueue ?? DEFAULT_SIZES.mappedFileSizeConsumeQueue;
  const queueFileSize = sizeOf(inFiles, QUEUE_UNIT_SIZE, configuredSize);
  const aborted = names.includes('abort');
  const { queueFolder } = elsewhere;
  const found: QueueHome =
    queueFolder === undefined
      ? findQueueHome({ root, conf, settings, aborted }, inFiles, queueFileSize)
      : { queueDatabase: queueFolder === null ? undefined : new QueueDatabase(path.join(root, queueFolder)) };
  const home = { ...found, lightDatabase: findLightDatabase(root, settings, found, aborted, inFiles, queueFileSize) };
  const special = readSpecialQueues(root, settings, inFiles, { list, sizeOf }, home);
  const log = listLog({ logDirs, dledger });
  const stored = home.queueDatabase && listStoredQueues(home.queueDatabase, log.segments[0]?.start ?? 0);
  if (home.lightDatabase) {
    for (const [key, { topic }] of inFiles) if (isLightTopic(topic)) inFiles.delete(key);
    for (const queue of listStoredQueues(home.lightDatabase, log.segments[0]?.start ?? 0))
      if (isLightTopic(queue.topic)) inFiles.set(queueKey(queue.topic, queue.queueId), queue);
  }
  const queueKind = stored ? 'rocksdb' : 'files';
  return {
    root,
    conf,
    confFile: options.conf,
    settings,
    logDirs,
    namedDirs,
    passedOver: [...plain.passedOver, ...(dledger?.passedOver ?? [])],
    log,
    logFileSize: logFileSizeOf(log, conf && (settings.mappedFileSizeCommitLog ?? DEFAULT_LOG_FILE_SIZE)),
    queues: stored ? new Map(stored.map((queue) => [queueKey(queue.topic, queue.queueId), queue])) : inFiles,
    queueFileSize: stored ? configuredSize : queueFileSize,
    aborted,
    logKind: logKindOf(dledger),
    dledger,
    queueKind,
    configInRocksDb: findConfigHome({ root, conf, settings, queueKind }) !== 'files',
    ...home,
    batchTopics: new Set(stored ? [] : listOwnNames(path.join(root, BATCH_DIR))),
    special,
  };
}

/** For a report. */
export function kindsOf({ logKind, queueKind, configInRocksDb }: StoreLayout) {
  return { log: logKind.name, queues: queueKind, config: configInRocksDb ? ('rocksdb' as const) : ('files' as const) };
}

/** The log's files as they are now. */
export function listLog({ logDirs, dledger }: Pick<StoreLayout, 'logDirs' | 'dledger'>): SegmentSet {
  if (!dledger) return listSegments(logDirs);
  const { dataDirs } = dledger;
  return joinLogs(listSegments(logDirs.filter((dir) => !dataDirs.includes(dir))), listSegments(dataDirs));
}

/** A lone file that is shorter than the conf says, and of a size that nobody would configure, has been cut short. */
function logFileSizeOf(log: SegmentSet, configured: number | undefined): number {
  const size = commonFileSize([log], 1, configured ?? DEFAULT_LOG_FILE_SIZE);
  return log.segments.length === 1 && configured !== undefined && size < configured && size % 1024 !== 0
    ? configured
    : size;
}

/** A queue with no folder has no files. */
export function readQueue(root: string, topic: string, queueId: number, folder = 'consumequeue'): QueueFiles {
  const dir = path.join(root, folder, topic, String(queueId));
  const { segments, strays, duplicates } = listSegments([dir]);
  return { topic, queueId, dir, segments, strays, duplicates };
}

/** Lists its folder on first use. */
class UnlistedQueue implements QueueFiles {
  private files: QueueFiles | undefined;

  constructor(
    private readonly root: string,
    readonly topic: string,
    readonly queueId: number,
    private readonly folder: string,
  ) {}

  private get listed(): QueueFiles {
    return (this.files ??= readQueue(this.root, this.topic, this.queueId, this.folder));
  }

  get dir() {
    return this.listed.dir;
  }

  get segments() {
    return this.listed.segments;
  }

  get strays() {
    return this.listed.strays;
  }

  get duplicates() {
    return this.listed.duplicates;
  }
}

export function listQueues(root: string, folder: string, topics: readonly string[], lazy = false): QueueFiles[] {
  const queues = [];
  for (const topic of topics) {
    // The broker ignores plain files at the top, and folders whose name is not a number.
    const ids = listNames(path.join(root, folder, topic)).filter((name) => /^(0|-?[1-9]\d{0,9})$/.test(name));
    for (const queueId of ids.map(Number).sort((a, b) => a - b)) {
      const files = lazy ? new UnlistedQueue(root, topic, queueId, folder) : readQueue(root, topic, queueId, folder);
      if (lazy || files.segments.length > 0 || isDirectory(files.dir)) queues.push(files);
    }
  }
  return queues;
}

function byKey(all: Iterable<QueueFiles>): Map<string, QueueFiles> {
  const queues = new Map<string, QueueFiles>();
  for (const files of all) queues.set(queueKey(files.topic, files.queueId), files);
  return queues;
}

/** A queue's files, of whichever kind it is. */
export function filesOf({ queues, special }: StoreLayout, topic: string, queueId: number): QueueFiles | undefined {
  const key = queueKey(topic, queueId);
  return special.batch.queues.get(key) ?? queues.get(key);
}

export function openQueue(layout: StoreLayout, topic: string, queueId: number): QueueReader {
  return readerOf(filesOf(layout, topic, queueId), layout.queueFileSize);
}

/** Batch queues too. */
export function allQueues({ queues, special }: StoreLayout): QueueFiles[] {
  return [...queues.values(), ...special.batch.queues.values()];
}

/** A path as reports show it: relative to the store if it lies inside. */
export function storePath(root: string, file: string): string {
  return isInside(root, file) ? path.relative(root, file).replaceAll(path.sep, '/') : file;
}

/** A batch queue's files have a size of their own. */
export function fileSizeOf(layout: StoreLayout, files: QueueFiles | undefined): number {
  return files?.batchFileSize ?? layout.queueFileSize;
}

export function queueKey(topic: string, queueId: number): string {
  return `${topic}/${queueId}`;
}

/** How a log is kept. Whatever that is, `framing.ts` finds its records by physical offset. */
interface LogKind {
  name: 'plain' | 'dledger';
  /** It loads and checks its own files at a start, and not by the rules in the table of releases. */
  recoversItself: boolean;
  /** A group of replicas commits each record before it gets a unit. */
  awaitsCommit: boolean;
  /** Where it begins that check, if that does not depend on the release. */
  scanStart(log: SegmentSet): number | undefined;
  /** The folder of the file that ends at this physical offset, if that is not `commitlog`. */
  folderBefore(log: SegmentSet, physicalOffset: number): string | undefined;
}

const PLAIN: LogKind = {
  name: 'plain',
  recoversItself: false,
  awaitsCommit: false,
  scanStart: () => undefined,
  folderBefore: () => undefined,
};

/** A DLedger log may begin with plain files. Until it has a data file, the broker recovers those as any other does. */
export function logKindOf(dledger: DLedgerFolders | undefined): LogKind {
  if (!dledger) return PLAIN;
  return {
    name: 'dledger',
    recoversItself: true,
    awaitsCommit: true,
    scanStart: ({ segments }) => segments.filter(({ framing }) => framing).slice(-3)[0]?.start,
    folderBefore: ({ segments }, offset) =>
      segments.some((segment) => segment.start >= offset && (!segment.framing || beginsEntries(segment)))
        ? undefined
        : (dledger.dataDirs[0] ?? `${dledger.dir}/data`),
  };
}
