// Topics, groups and offsets as entries of a RocksDB database, in the broker's two forms.

import { decodeText, viewOf } from '../bytes.js';
import { FormatError } from '../errors.js';
import { listUnder } from '../lists.js';
import type { Change } from '../rocksdb/encode.js';
import { splitOffsetKey, type ConsumerOffset } from './consumer-offsets.js';
import { VERSION_FIELDS, type DataVersion } from './document.js';
import { Scanner } from './scanner.js';
import { readFields, readOffsets } from './tables.js';

type Decode<T> = (key: Uint8Array, value: Uint8Array) => T;

export interface EntryForm {
  /** The name and the JSON of a topic or a group. */
  named: Decode<[string, Uint8Array]>;
  offsets: Decode<ConsumerOffset[]>;
  version: (value: Uint8Array) => DataVersion;
  encodeNamed: (table: TableName, name: string, json: Uint8Array) => Change;
  encodeOffsets: (offsets: readonly ConsumerOffset[]) => Change[];
  encodeVersion: (table: TableName, version: DataVersion) => Change;
}

export type TableName = 'topics' | 'groups' | 'offsets';

const scannerOf = (json: Uint8Array) => new Scanner(json, 'UTF-8');

export function decodeNamed<T>(
  read: (scanner: Scanner, name: string) => T,
  [name, json]: [string, Uint8Array],
): [string, T] {
  return [name, read(scannerOf(json), name)];
}

export const V1_VERSION_KEY = 'kvDataVersionKey';

/** `RocksDBConfigManager`, since 5.1.4: a key is a name, or `topic@group`, and its value is JSON. */
export const V1_ENTRIES: EntryForm = {
  named: (key, value) => [decodeText(key), value],
  offsets(key, value) {
    const { offsetTable = [] } = readFields<{ offsetTable: Map<number, bigint> }>(scannerOf(value), 'An entry', {
      offsetTable: (scanner) => readOffsets(scanner, "A group's offsets"),
    });
    const names = splitOffsetKey(decodeText(key));
    return [...offsetTable].map(([queueId, offset]) => ({ ...names, queueId, offset }));
  },
  version: (value) => ({ counter: 0n, timestamp: 0n, ...readFields(scannerOf(value), 'A version', VERSION_FIELDS) }),
  encodeNamed: (_, name, value) => ({ key: Buffer.from(name), value }),
  encodeOffsets(offsets) {
    const table = new Map<string, string[]>();
    for (const { topic, group, queueId, offset } of offsets)
      listUnder(table, group === '' ? topic : `${topic}@${group}`).push(`"${queueId}":${offset}`);
    return Array.from(table, ([key, queues]) => ({
      key: Buffer.from(key),
      value: Buffer.from(`{"offsetTable":{${queues.join()}}}`),
    }));
  },
  encodeVersion: (_, { counter, stateVersion = 0n, timestamp }) => ({
    key: Buffer.from(V1_VERSION_KEY),
    value: Buffer.from(`{"counter":${counter},"stateVersion":${stateVersion},"timestamp":${timestamp}}`),
  }),
};

const V2_TABLE_IDS = { offsets: 1, topics: 3, groups: 4 };
const V2_PREFIX = 4;
const JSON_VALUE = 1;

/** A key starts with 1, the table's id (2 bytes), and 1 for its version or 2 for an entry. */
export function v2Keys(table: TableName): { version: Uint8Array; from: Uint8Array; until: Uint8Array } {
  const prefix = (kind: number) => Uint8Array.of(1, 0, V2_TABLE_IDS[table], kind);
  return { version: Buffer.concat([prefix(1), Buffer.from('data_version')]), from: prefix(2), until: prefix(3) };
}

function expect(holds: boolean): void {
  if (!holds) throw new FormatError('config-value', 'The entry has an unknown form.', 0);
}

/** The name at `at`, whose length comes first in 2 bytes. */
function nameAt(key: Uint8Array, at: number): Uint8Array {
  expect(at + 2 <= key.length);
  return key.subarray(at + 2, at + 2 + viewOf(key).getUint16(at));
}

function integers(size: number, ...values: (number | bigint)[]): Buffer {
  const bytes = Buffer.alloc(8 * values.length);
  values.forEach((value, i) => bytes.writeBigInt64BE(BigInt(value), 8 * i));
  return bytes.subarray(8 - size);
}

const withLength = (name: string) => Buffer.concat([integers(2, Buffer.byteLength(name)), Buffer.from(name)]);
const SEPARATOR = Buffer.of(1);

function jsonOf(value: Uint8Array): Uint8Array {
  expect(value[0] === JSON_VALUE);
  return value.subarray(1);
}

/** `configManagerVersion=v2`, since 5.3.2 (`ConfigHelper`, `ConsumerOffsetManagerV2`). */
export const V2_ENTRIES: EntryForm = {
  named: (key, value) => [decodeText(nameAt(key, V2_PREFIX)), jsonOf(value)],
  /** The group, 1, the topic, 1 and the queue's id lead to one offset. */
  offsets(key, value) {
    const group = nameAt(key, V2_PREFIX);
    const topic = nameAt(key, V2_PREFIX + group.length + 3);
    const idAt = V2_PREFIX + group.length + topic.length + 6;
    expect(key.length === idAt + 4 && value.length === 8);
    const [queueId, offset] = [viewOf(key).getInt32(idAt), viewOf(value).getBigInt64(0)];
    return [{ topic: decodeText(topic), group: decodeText(group), queueId, offset }];
  },
  version(value) {
    expect(value.length === 24);
    const view = viewOf(value);
    return { stateVersion: view.getBigInt64(0), timestamp: view.getBigInt64(8), counter: view.getBigInt64(16) };
  },
  encodeNamed: (table, name, json) => ({
    key: Buffer.concat([v2Keys(table).from, withLength(name)]),
    value: Buffer.concat([Buffer.of(JSON_VALUE), json]),
  }),
  encodeOffsets: (offsets) =>
    offsets.map(({ group, topic, queueId, offset }) => ({
      key: Buffer.concat([
        v2Keys('offsets').from,
        withLength(group),
        SEPARATOR,
        withLength(topic),
        SEPARATOR,
        integers(4, queueId),
      ]),
      value: integers(8, offset),
    })),
  encodeVersion: (table, { stateVersion = 0n, timestamp, counter }) => ({
    key: v2Keys(table).version,
    value: integers(8, stateVersion, timestamp, counter),
  }),
};
