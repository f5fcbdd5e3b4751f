import { decodeTableFile, type DataVersion, type TableFile } from './document.js';
import type { ConfigQuirk } from './quirks.js';
import { readBoolean, readInt, readString } from './scalars.js';
import type { Scanner } from './scanner.js';
import { readAttributes, readFields, readNamed, resolveSharedAttributes, type FieldReaders } from './tables.js';

/** The bits of a topic's `perm` and of `brokerPermission`. */
export const PERMISSION = { read: 4, write: 2, inherit: 1 } as const;

export interface TopicConfig {
  topicName: string;
  readQueueNums: number;
  writeQueueNums: number;
  /** Bits: 4 read, 2 write, 1 new topics may inherit from this one. */
  perm: number;
  order: boolean;
  topicFilterType: string;
  topicSysFlag: number;
  /** Such as `queue.type` and `cleanup.policy`. Empty before 5.0.0. */
  attributes: Map<string, string>;
}

/** `config/topics.json` (`TopicConfigSerializeWrapper`). */
export interface Topics {
  topics: Map<string, TopicConfig>;
  dataVersion?: DataVersion;
  quirks: ConfigQuirk[];
}

export const TOPIC_FIELDS: FieldReaders<TopicConfig> = {
  topicName: readString,
  readQueueNums: readInt,
  writeQueueNums: readInt,
  perm: readInt,
  order: readBoolean,
  topicFilterType: readString,
  topicSysFlag: readInt,
  attributes: readAttributes,
};

export const TOPICS_FORMAT: TableFile<Map<string, TopicConfig>> = {
  tableName: 'topicConfigTable',
  readTable: (scanner) => readNamed(scanner, '"topicConfigTable"', (key) => readTopic(scanner, key.text)),
  alwaysVersioned: true,
};

/** Reads `topics.json`. */
export function decodeTopics(bytes: Uint8Array): Topics {
  const { table, common } = decodeTableFile(bytes, TOPICS_FORMAT);
  const topics = table?.value ?? new Map<string, TopicConfig>();
  resolveSharedAttributes(topics);
  return { topics, ...common };
}

/** A field that is left out has the value that the broker would give it. */
export function readTopic(scanner: Scanner, topicName: string): TopicConfig {
  return Object.assign(defaultTopic(topicName), readFields(scanner, 'A topic', TOPIC_FIELDS));
}

export function defaultTopic(topicName: string): TopicConfig {
  return {
    topicName,
    readQueueNums: 16,
    writeQueueNums: 16,
    perm: 6,
    order: false,
    topicFilterType: 'SINGLE_TAG',
    topicSysFlag: 0,
    attributes: new Map(),
  };
}

export function hasBatchQueues(topic: TopicConfig | undefined): boolean {
  return topic?.attributes.get('queue.type') === 'BatchCQ';
}

export function isCompacted(topic: TopicConfig | undefined): boolean {
  return topic?.attributes.get('cleanup.policy') === 'COMPACTION';
}
