import fs from 'node:fs';
import path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { charsetOf } from '../../formats/charset.js';
import { closeAfterOffsets, decodeOffsetsLazily } from '../../formats/config/consumer-offsets.js';
import {
  decodeConfig,
  decodeDelayOffsets,
  decodeSubscriptionGroups,
  decodeTopics,
  MAX_CONFIG_BYTES,
  type ConsumerOffsets,
  type DelayOffsets,
  type SubscriptionGroups,
  type Topics,
} from '../../formats/config/index.js';
import { FormatError, MqstoreError } from '../../formats/errors.js';
import { ifPresent, onFile } from '../errors.js';
import { storePath, type StoreLayout } from '../layout.js';
import { statOf } from '../read.js';
import { DatabaseUnsupported } from '../rocksdb/database.js';
import { contentOf, isAbsent, type ConfigCopy, type ConfigFile, type Decoded } from './config-file.js';
import { ConfigDatabases } from './database.js';
import { findConfigHome, homesIn } from './home.js';
import { furthestOffsets, groupsLeft, offsetsLeft, orLeftBehind, topicsLeft } from './left-behind.js';

export const DELAY_OFFSET_FILE = 'config/delayOffset.json';
export const CONSUMER_OFFSET_FILE = 'config/consumerOffset.json';
export const TOPICS_FILE = 'config/topics.json';
export const GROUPS_FILE = 'config/subscriptionGroup.json';
/** With `enableLmq`, this takes the place of `consumerOffset.json`. */
export const LMQ_OFFSET_FILE = 'config/lmqConsumerOffset.json';

/** The files that have no decoder of their own. */
const MINOR_FILES = [
  'consumerFilter.json',
  'consumerOrderInfo.json',
  'topicQueueMapping.json',
  'messageRequestMode.json',
  'timermetrics',
  'transactionMetrics',
];

export interface StoreConfig {
  delayOffsets: ConfigFile<DelayOffsets>;
  /** Why the next three are undefined, if they are: only tables in RocksDB can be unreadable to us. */
  unread?: string;
  consumerOffsets: ConfigFile<ConsumerOffsets> | undefined;
  topics: ConfigFile<Topics> | undefined;
  groups: ConfigFile<SubscriptionGroups> | undefined;
  /** The groups and the minor files. */
  others: ConfigFile[];
}

export function minorFiles({ others, groups }: StoreConfig): ConfigFile[] {
  return others.filter((other) => other !== groups);
}

export function hasLmqOffsets({ consumerOffsets }: StoreConfig): boolean {
  return consumerOffsets?.file === LMQ_OFFSET_FILE;
}

/** A conf that lacks `enableLmq` turns it off, but the offsets are read from the only file that there is. */
function offsetFileOf({ root, conf, settings }: StoreLayout): string {
  const exists = (file: string) => ['', '.bak'].some((ending) => statOf(path.join(root, file + ending)));
  const isOff = conf !== undefined && !settings.enableLmq && exists(CONSUMER_OFFSET_FILE);
  return exists(LMQ_OFFSET_FILE) && !isOff ? LMQ_OFFSET_FILE : CONSUMER_OFFSET_FILE;
}

export async function readConfig(layout: StoreLayout): Promise<StoreConfig> {
  const quirksOnly = (bytes: Uint8Array) => ({ quirks: decodeConfig(bytes).quirks });
  const others = await Promise.all(MINOR_FILES.map((name) => readConfigFile(layout, `config/${name}`, quirksOnly)));
  const delayOffsets = await readDelayOffsets(layout);
  const { tables, unread } = await readTables(layout, async (read) => {
    const offsetFiles = new Set([offsetFileOf(layout), CONSUMER_OFFSET_FILE, LMQ_OFFSET_FILE]);
    const offsets = await read([...offsetFiles], decodeOffsetsLazily, (databases) => databases.offsets());
    const ownGroups = await read([GROUPS_FILE], decodeSubscriptionGroups, (databases) => databases.groups());
    const topics = await readTopicsBy(layout, read);
    // Nothing else in a store shows that a group still exists, so the groups go with the topics.
    const groups = orLeftBehind(
      ownGroups,
      (other) => topics.isLeftBehind === true && groupsLeft(ownGroups, other).length > 0,
      (own, other) => ({ groups: new Map([...other.groups, ...(own?.groups ?? [])]) }),
    );
    const isGroup = (name: string) => groups.loaded?.groups.has(name) ?? true;
    const consumerOffsets = orLeftBehind(
      offsets,
      (other) => offsetsLeft(layout, offsets, other, isGroup).length > 0,
      (own, other) => ({ offsets: furthestOffsets(other, own) }),
    );
    return { consumerOffsets, groups, topics };
  });
  const { consumerOffsets, groups, topics } = tables ?? {};
  return { others: groups ? [...others, groups] : others, delayOffsets, consumerOffsets, groups, topics, unread };
}

export function readDelayOffsets(layout: StoreLayout): Promise<ConfigFile<DelayOffsets>> {
  return readConfigFile(layout, DELAY_OFFSET_FILE, decodeDelayOffsets);
}

export async function readTopics(layout: StoreLayout): Promise<ConfigFile<Topics> | undefined> {
  return (await readTables(layout, (read) => readTopicsBy(layout, read))).tables;
}

async function readTopicsBy(layout: StoreLayout, read: ReadTable): Promise<ConfigFile<Topics>> {
  const topics = await read([TOPICS_FILE], decodeTopics, (databases) => databases.topics());
  return orLeftBehind(
    topics,
    (other) => topicsLeft(layout, topics, other).length > 0,
    (own, other) => ({ topics: new Map([...other.topics, ...(own?.topics ?? [])]) }),
  );
}

/** `files` are those that can hold the table, the one in use first. */
type ReadTable = <T extends Decoded>(
  files: string[],
  decode: (bytes: Uint8Array) => T,
  fromDatabase: (databases: ConfigDatabases) => ConfigFile<T>,
) => Promise<ConfigFile<T>>;

/** Gives `work` a function that reads a table from wherever this store keeps it. */
async function readTables<T>(
  layout: StoreLayout,
  work: (read: ReadTable) => Promise<T>,
): Promise<{ tables?: T; unread?: string }> {
  const home = layout.configInRocksDb ? findConfigHome(layout) : 'files';
  if (!home) return { unread: 'config/ has them in more than one form. Give --conf, which says which is in use.' };
  const homes = [...new Set([...homesIn(layout.root), home])].filter((each) => each !== 'files');
  const databases = new Map(homes.map((each) => [each, new ConfigDatabases(layout, each)]));
  try {
    const tables = await work(async (files, decode, fromDatabase) => {
      const inFiles = await Promise.all(files.map((file) => readConfigFile(layout, file, decode)));
      const json = inFiles.find(({ file }) => file !== LMQ_OFFSET_FILE);
      const inDatabases = [...databases].flatMap(([each, database]) => {
        try {
          const table = fromDatabase(database);
          return each === 'v2' ? table : { ...table, database: { ...table.database!, json } };
        } catch (error) {
          if (error instanceof DatabaseUnsupported && each !== home) return [];
          throw error;
        }
      });
      const own = inDatabases.find(({ database }) => database?.home === home) ?? inFiles[0]!;
      const elsewhere = [...inDatabases, ...inFiles].filter((each) => each !== own && !isAbsent(each));
      return elsewhere.length > 0 ? { ...own, elsewhere } : own;
    });
    return { tables };
  } catch (error) {
    if (!(error instanceof DatabaseUnsupported)) throw error;
    return { unread: `${storePath(layout.root, error.file)}: ${error.reason}.` };
  } finally {
    for (const database of databases.values()) database.close();
  }
}

/** No release saves these files atomically, so one that a broker may be saving gets several looks. */
const RETRY_DELAYS_MS = [10, 40, 150];

async function readConfigFile<T extends Decoded>(
  { root, aborted }: StoreLayout,
  file: string,
  decode: (bytes: Uint8Array) => T,
): Promise<ConfigFile<T>> {
  for (let attempt = 0; ; attempt++) {
    const main = readCopy(path.join(root, file), decode);
    const backup = readCopy(path.join(root, `${file}.bak`), decode);
    const settled =
      main.state === 'read' ? backup.state !== 'rejected' : main.state === 'absent' && backup.state === 'absent';
    const delay = RETRY_DELAYS_MS[attempt];
    if (settled || !aborted || delay === undefined) {
      return { file, main, backup, loaded: [main, backup].find((copy) => copy.state === 'read')?.value };
    }
    await setTimeout(delay);
  }
}

export function readCopy<T>(file: string, decode: (bytes: Uint8Array) => T): ConfigCopy<T> {
  const stats = statOf(file);
  if (!stats) return { state: 'absent' };
  if (!stats.isFile()) return { state: 'rejected', cause: 'It is not a regular file.', position: 0 };
  if (stats.size > MAX_CONFIG_BYTES) {
    const sizes = `${stats.size} bytes, and mqstore reads config files of up to ${MAX_CONFIG_BYTES >> 20} MiB`;
    throw new MqstoreError('config-too-large', `${file} has ${sizes}. Check what wrote it; its .bak may be sound.`);
  }
  const bytes = ifPresent(() => onFile(file, () => fs.readFileSync(file)));
  if (!bytes) return { state: 'absent' };
  if (bytes.length === 0) return { state: 'empty' };
  const copy = decodeCopy(bytes, decode);
  if (copy.state !== 'rejected') return copy;
  const rescued = (bytes: Uint8Array | undefined) => {
    const value = bytes && contentOf(decodeCopy(bytes, decode));
    return bytes && value ? { value, bytes } : undefined;
  };
  const charset = charsetOf(bytes);
  if (charset.startsWith('UTF-16'))
    return { ...copy, transcoded: rescued(Buffer.from(new TextDecoder(charset).decode(bytes))) };
  return decode === decodeOffsetsLazily ? { ...copy, salvaged: rescued(closeAfterOffsets(bytes)) } : copy;
}

export function decodeCopy<T>(bytes: Uint8Array, decode: (bytes: Uint8Array) => T): ConfigCopy<T> {
  try {
    return { state: 'read', value: decode(bytes) };
  } catch (error) {
    if (!(error instanceof FormatError)) throw error;
    return { state: 'rejected', cause: error.message, position: error.position };
  }
}
