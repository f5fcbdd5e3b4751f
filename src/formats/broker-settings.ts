import { quote } from './config/text.js';
import { parseDelayLevels } from './delay-levels.js';
import { FormatError } from './errors.js';
import { QUEUE_UNIT_SIZE } from './queue-unit.js';

const ROLES = ['ASYNC_MASTER', 'SYNC_MASTER', 'SLAVE'] satisfies BrokerRole[];
export type BrokerRole = 'ASYNC_MASTER' | 'SYNC_MASTER' | 'SLAVE';

/** A field is present only if the file sets it and the broker takes the value. */
export interface BrokerSettings {
  storePathRootDir?: string;
  storePathCommitLog?: string[];
  readOnlyCommitLogStorePaths?: string[];
  mappedFileSizeCommitLog?: number;
  /** Rounded up to whole units of 20 bytes. */
  mappedFileSizeConsumeQueue?: number;
  mappedFileSizeConsumeQueueExt?: number;
  mapperFileSizeBatchConsumeQueue?: number;
  enableConsumeQueueExt?: boolean;
  enableLmq?: boolean;
  enableMultiDispatch?: boolean;
  maxMessageSize?: number;
  /** In milliseconds, level 1 first. */
  messageDelayLevel?: number[];
  brokerRole?: BrokerRole;
  brokerId?: number;
  brokerPermission?: number;
  autoCreateSubscriptionGroup?: boolean;
  haTransferBatchSize?: number;
  storeType?: string;
  configManagerVersion?: string;
  useSingleRocksDBForAllConfigs?: boolean;
  rocksdbCQDoubleWriteEnable?: boolean;
  combineCQPreferCQType?: string;
  combineCQUseRocksdbForLmq?: boolean;
  useSeparateStorePathForRocksdbCQ?: boolean;
  enableDLegerCommitLog?: boolean;
  dLegerSelfId?: string;
  dLegerPeers?: string;
  allAckInSyncStateSet?: boolean;
  slaveTimeout?: number;
  storePathDLedgerCommitLog?: string[];
  enableControllerMode?: boolean;
  storePathEpochFile?: string;
  storePathBrokerIdentity?: string;
  duplicationEnable?: boolean;
  enableSlaveActingMaster?: boolean;
  enableRemoteEscape?: boolean;
  messageIndexSafe?: boolean;
  checkCRCOnRecover?: boolean;
  enabledAppendPropCRC?: boolean;
  forceVerifyPropCRC?: boolean;
  recheckReputOffsetFromCq?: boolean;
  checkCommitLogOffsetOnRecover?: boolean;
  commitLogRecoverMaxNum?: number;
  timerWheelEnable?: boolean;
  timerPrecisionMs?: number;
  timerRollWindowSlot?: number;
  mappedFileSizeTimerLog?: number;
  timerSkipUnknownError?: boolean;
  appendTopicForTimerDeleteKey?: boolean;
  timerRocksDBEnable?: boolean;
  timerWheelSnapshotFlush?: boolean;
  /** In hours. */
  fileReservedTime?: number;
  cleanFileForciblyEnable?: boolean;
  /** In percent, as are the next two. */
  diskMaxUsedSpaceRatio?: number;
  diskSpaceCleanForciblyRatio?: number;
  diskSpaceWarningLevelRatio?: number;
  deleteFileBatchMax?: number;
  transRocksDBEnable?: boolean;
  reviveQueueNum?: number;
  popConsumerKVServiceEnable?: boolean;
  popConsumerKVServiceInit?: boolean;
  messageIndexEnable?: boolean;
  maxHashSlotNum?: number;
  maxIndexNum?: number;
  enableCompaction?: boolean;
  compactionMappedFileSize?: number;
  compactionCqMappedFileSize?: number;
  messageStorePlugIn?: string;
  tieredStorageLevel?: string;
  tieredStoreFilePath?: string;
}

export interface ConfProblem {
  key?: string;
  /** A sentence that names the key. */
  cause: string;
}

/** Takes the rest of a sentence that starts with the key. */
type Complain = (fault: string) => void;
type Reader<T> = (value: string, complain: Complain) => T | undefined;

const MAX_INT = 2 ** 31 - 1;

/** Each follows `MixAll.properties2Object`, which drops what it cannot convert without a word. */
const READERS: { [Key in keyof Required<BrokerSettings>]: Reader<BrokerSettings[Key]> } = {
  storePathRootDir: readPath,
  storePathCommitLog: readPaths,
  readOnlyCommitLogStorePaths: readPaths,
  mappedFileSizeCommitLog: readSize,
  mappedFileSizeConsumeQueue: readQueueFileSize,
  mappedFileSizeConsumeQueueExt: readSize,
  mapperFileSizeBatchConsumeQueue: readSize,
  enableConsumeQueueExt: readBoolean,
  enableLmq: readBoolean,
  enableMultiDispatch: readBoolean,
  maxMessageSize: readSize,
  messageDelayLevel: readDelayLevels,
  brokerRole: readRole,
  brokerId: (value, complain) => readInteger(value, complain, Number.MAX_SAFE_INTEGER),
  brokerPermission: readInteger,
  autoCreateSubscriptionGroup: readBoolean,
  haTransferBatchSize: readInteger,
  storeType: readString,
  configManagerVersion: readString,
  useSingleRocksDBForAllConfigs: readBoolean,
  rocksdbCQDoubleWriteEnable: readBoolean,
  combineCQPreferCQType: readString,
  combineCQUseRocksdbForLmq: readBoolean,
  useSeparateStorePathForRocksdbCQ: readBoolean,
  enableDLegerCommitLog: readBoolean,
  dLegerSelfId: readString,
  dLegerPeers: readString,
  allAckInSyncStateSet: readBoolean,
  slaveTimeout: readInteger,
  storePathDLedgerCommitLog: readPaths,
  enableControllerMode: readBoolean,
  storePathEpochFile: readPath,
  storePathBrokerIdentity: readPath,
  duplicationEnable: readBoolean,
  enableSlaveActingMaster: readBoolean,
  enableRemoteEscape: readBoolean,
  messageIndexSafe: readBoolean,
  checkCRCOnRecover: readBoolean,
  enabledAppendPropCRC: readBoolean,
  forceVerifyPropCRC: readBoolean,
  recheckReputOffsetFromCq: readBoolean,
  checkCommitLogOffsetOnRecover: readBoolean,
  commitLogRecoverMaxNum: readInteger,
  timerWheelEnable: readBoolean,
  timerPrecisionMs: readSize,
  timerRollWindowSlot: readInteger,
  mappedFileSizeTimerLog: readSize,
  timerSkipUnknownError: readBoolean,
  appendTopicForTimerDeleteKey: readBoolean,
  timerRocksDBEnable: readBoolean,
  timerWheelSnapshotFlush: readBoolean,
  fileReservedTime: readInteger,
  cleanFileForciblyEnable: readBoolean,
  diskMaxUsedSpaceRatio: readInteger,
  diskSpaceCleanForciblyRatio: readInteger,
  diskSpaceWarningLevelRatio: readInteger,
  deleteFileBatchMax: readInteger,
  transRocksDBEnable: readBoolean,
  reviveQueueNum: readInteger,
  popConsumerKVServiceEnable: readBoolean,
  popConsumerKVServiceInit: readBoolean,
  messageIndexEnable: readBoolean,
  maxHashSlotNum: readSize,
  maxIndexNum: readSize,
  enableCompaction: readBoolean,
  compactionMappedFileSize: readSize,
  compactionCqMappedFileSize: readSize,
  messageStorePlugIn: readString,
  tieredStorageLevel: readString,
  tieredStoreFilePath: readString,
};

export const DEFAULT_SIZES = {
  mappedFileSizeCommitLog: 1 << 30,
  mappedFileSizeConsumeQueue: 6_000_000,
  mapperFileSizeBatchConsumeQueue: 13_800_000,
  mappedFileSizeConsumeQueueExt: 48 << 20,
  mappedFileSizeTimerLog: 100 << 20,
};
export type SizeKey = keyof typeof DEFAULT_SIZES;

/** The spellings through 4.5.1. They live on in many a copied file, mostly with the default, which does no harm. */
export const OLD_KEYS = [
  { old: 'mapedFileSizeCommitLog', key: 'mappedFileSizeCommitLog', byDefault: DEFAULT_SIZES.mappedFileSizeCommitLog },
  {
    old: 'mapedFileSizeConsumeQueue',
    key: 'mappedFileSizeConsumeQueue',
    byDefault: DEFAULT_SIZES.mappedFileSizeConsumeQueue,
  },
] as const;

export const SETTING_KEYS: readonly string[] = [...Object.keys(READERS), ...OLD_KEYS.map(({ old }) => old)];

/** Adds to `problems`. */
export function readSettings(properties: ReadonlyMap<string, string>, problems: ConfProblem[]): BrokerSettings {
  const complain = (key: string, fault: string) => void problems.push({ key, cause: `${key} ${fault}.` });
  const read = <T>(key: string, reader: Reader<T>) => {
    const value = properties.get(key);
    return value === undefined ? undefined : reader(value, (fault) => complain(key, fault));
  };

  const entries = Object.entries(READERS).map(([key, reader]) => [key, read<unknown>(key, reader)] as const);
  const settings: BrokerSettings = Object.fromEntries(entries.filter(([, value]) => value !== undefined));

  for (const { old, key, byDefault } of OLD_KEYS) {
    const size = key in settings ? undefined : read(old, READERS[key]);
    if (size === undefined) continue;
    settings[key] = size;
    if (size !== byDefault) complain(old, `counts only through 4.5.1, and later releases need ${key}`);
  }
  if (settings.readOnlyCommitLogStorePaths && !properties.get('storePathCommitLog')?.includes(',')) {
    delete settings.readOnlyCommitLogStorePaths;
    complain('readOnlyCommitLogStorePaths', 'is ignored, as storePathCommitLog has no comma');
  }
  // Under DLedger or a controller, an election sets the role and the id.
  const elected = settings.enableDLegerCommitLog === true || settings.enableControllerMode === true;
  if (!elected && settings.brokerRole === 'SLAVE' && (settings.brokerId ?? 0) <= 0) {
    complain('brokerId', 'must be above 0 on a slave, or the broker does not start');
  } else if (!elected && settings.brokerRole !== 'SLAVE' && settings.brokerId) {
    complain('brokerId', `is ${settings.brokerId}, but without brokerRole=SLAVE the broker is a master, with id 0`);
    settings.brokerId = 0;
  }
  return settings;
}

/** Java's trim, which leaves the no-break space that JavaScript's would take. */
function trim(value: string): string {
  let start = 0;
  let end = value.length;
  while (start < end && value[end - 1]! <= ' ') end--;
  while (start < end && value[start]! <= ' ') start++;
  return value.slice(start, end);
}

/** The habit from other file formats that spoils this value, if there is one. */
function findSlip(value: string): string | undefined {
  if (/^["']/.test(value)) return 'quotes count as part of a value';
  if (/\s(#|\/\/)/.test(value)) return 'a comment needs a line of its own';
  if (/[\x80-\xff]/.test(value)) return 'the file is read as ISO-8859-1, so other characters need \\uXXXX escapes';
  return trim(value) === value ? undefined : 'a space trails it';
}

function readString(value: string, complain: Complain): string {
  const trimmed = trim(value);
  const slip = findSlip(trimmed);
  if (slip) complain(`is read as ${quote(trimmed)}: ${slip}`);
  else if (trimmed !== value) complain('has a trailing space, which releases before 5.2.0 take as part of the value');
  return trimmed;
}

function readPath(value: string, complain: Complain): string {
  const path = readString(value, complain);
  if (path === '') complain("is empty, which puts the store's files in the root folder");
  else if (path.startsWith('~')) complain('starts with ~, which the broker takes for the name of a folder');
  return path;
}

function readPaths(value: string, complain: Complain): string[] | undefined {
  const paths = readString(value, complain).split(',');
  if (paths.some((path) => trim(path) !== path)) complain('has a space next to a comma, which becomes part of a path');
  const named = paths.filter((path) => path !== '');
  return named.length > 0 ? named : undefined;
}

function readInteger(value: string, complain: Complain, max = MAX_INT): number | undefined {
  const digits = /^[+-]?\d+$/.test(value);
  if (digits && Math.abs(Number(value)) <= max) return Number(value);
  const fault = digits ? `the limit is ${max}` : (findSlip(value) ?? 'it is not a plain whole number');
  complain(`is ${quote(value)}, which the broker ignores: ${fault}`);
  return undefined;
}

function readSize(value: string, complain: Complain): number | undefined {
  const size = readInteger(value, complain);
  if (size === undefined || size > 0) return size;
  complain(`is ${size}, with which the broker can store nothing`);
  return undefined;
}

function readQueueFileSize(value: string, complain: Complain): number | undefined {
  const size = readSize(value, complain);
  return size && Math.ceil(size / QUEUE_UNIT_SIZE) * QUEUE_UNIT_SIZE;
}

function readBoolean(value: string, complain: Complain): boolean {
  if (value.toLowerCase() === 'true') return true;
  if (!/^["']?false\b/i.test(value)) {
    complain(`is ${quote(value)}, which the broker reads as false: ${findSlip(value) ?? 'only "true" is true'}`);
  }
  return false;
}

function readRole(value: string, complain: Complain): BrokerRole | undefined {
  const role = ROLES.find((name) => name === trim(value));
  if (!role) {
    const fault = findSlip(trim(value)) ?? `the roles are ${ROLES.join(', ')}`;
    complain(`is ${quote(value)}, which the broker ignores, to run as ASYNC_MASTER: ${fault}`);
  } else if (role !== value && role !== 'ASYNC_MASTER') {
    complain('has a trailing space, so releases before 5.2.0 ignore it and run as ASYNC_MASTER');
  }
  return role;
}

function readDelayLevels(value: string, complain: Complain): number[] | undefined {
  try {
    return parseDelayLevels(trim(value));
  } catch (error) {
    if (!(error instanceof FormatError)) throw error;
    complain(`stops the broker's start. ${error.message.replace(/\.$/, '')}`);
    return undefined;
  }
}
