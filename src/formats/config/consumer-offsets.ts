import { FormatError } from '../errors.js';
import { isLightTopic } from '../further-offsets.js';
import { decodeTableFile, type DataVersion, type TableFile } from './document.js';
import { PlainOffsets } from './plain-offsets.js';
import { ALL_EMPTY, outcomes, type ConfigQuirk } from './quirks.js';
import type { Scanner } from './scanner.js';
import { readNamed, readOffsets, takeNull } from './tables.js';
import type { ConfigValue } from './values.js';

export interface ConsumerOffset {
  topic: string;
  /** Empty if the entry's key has no `@`. */
  group: string;
  queueId: number;
  /** The next queue offset that the group will read. */
  offset: bigint;
}

/** `config/consumerOffset.json` (`ConsumerOffsetManager`). */
export interface ConsumerOffsets {
  offsets: ConsumerOffset[];
  dataVersion?: DataVersion;
  quirks: ConfigQuirk[];
}

/** In `lmqConsumerOffset.json`: one offset for each `topic@group` of a light group. */
export const LIGHT_TABLE = 'lmqOffsetTable';

export const CONSUMER_OFFSET_FORMAT: TableFile<() => ConsumerOffset[]> = {
  tableName: 'offsetTable',
  readTable,
  alwaysVersioned: false,
  otherFields: ['groupTopicMap', 'pullOffsetTable'],
  whenBlank: outcomes('empty', 'rejected', 'rejected'),
};

/** Reads `consumerOffset.json`, or the offsets of light queues in `lmqConsumerOffset.json`. */
export function decodeConsumerOffsets(bytes: Uint8Array): ConsumerOffsets {
  return { ...decodeOffsetsLazily(bytes) };
}

/** The same, but the list is made when it is first asked for. That of a `.bak` seldom is. */
export function decodeOffsetsLazily(bytes: Uint8Array): ConsumerOffsets {
  const { table, common, rest } = decodeTableFile(bytes, CONSUMER_OFFSET_FORMAT);
  let list = table?.value;
  let offsets: ConsumerOffset[] | undefined;
  return {
    get offsets() {
      offsets ??= withLightOffsets(list?.() ?? [], rest.get(LIGHT_TABLE));
      list = undefined;
      return offsets;
    },
    ...common,
  };
}

function withLightOffsets(offsets: ConsumerOffset[], light: ConfigValue | undefined): ConsumerOffset[] {
  for (const [key, offset] of light instanceof Map ? light : []) {
    const [topic = '', group] = key.split('@');
    // On any other topic such a group has one offset for all the queues, which says nothing of any.
    if (isLightTopic(topic) && group !== undefined && typeof offset === 'bigint')
      offsets.push({ topic, group, queueId: 0, offset });
  }
  return offsets;
}

/**
 * Makes a document of a file that is cut short after its whole table. A part of the table is of no use: a group would
 * begin at the end of the topics that it lacks, and nothing would show that.
 */
export function closeAfterOffsets(bytes: Uint8Array): Uint8Array | undefined {
  let end: number | undefined;
  const noteEnd = (scanner: Scanner) => {
    const list = readTable(scanner);
    if (list().length > 0 && scanner.quirks.length === 0) end = scanner.at;
    return list;
  };
  try {
    const text = bytes.subarray(0, bytes.findLastIndex((byte) => byte !== 0) + 1);
    decodeTableFile(text, { ...CONSUMER_OFFSET_FORMAT, readTable: noteEnd });
  } catch (error) {
    if (!(error instanceof FormatError)) throw error;
    if (error.code === 'config-truncated' && end !== undefined) return Buffer.concat([bytes.subarray(0, end), CLOSE]);
  }
  return undefined;
}

const CLOSE = new TextEncoder().encode('\n}');

function readTable(scanner: Scanner): () => ConsumerOffset[] {
  const start = scanner.at;
  if (takeNull(scanner)) {
    scanner.quirk('"offsetTable" is null', start, ALL_EMPTY);
    return () => [];
  }
  const plain = new PlainOffsets(scanner);
  const entries = readNamed(scanner, '"offsetTable"', () => {
    const { at } = scanner;
    return plain.pass(scanner) ? at : readOffsets(scanner, "A group's offsets");
  });
  return listerOf(entries, plain);
}

/** A number is where a plain object begins. */
function listerOf(entries: Map<string, Map<number, bigint> | number>, plain: PlainOffsets): () => ConsumerOffset[] {
  return () => {
    // Plain loops into one array: flat() and Array.from() are several times slower on millions of offsets.
    const offsets = new Array<ConsumerOffset>(plain.count);
    let length = 0;
    for (const [key, queues] of entries) {
      const { topic, group } = splitOffsetKey(key);
      const add = (queueId: number, offset: bigint) => (offsets[length++] = { topic, group, queueId, offset });
      if (typeof queues === 'number') plain.forEach(queues, add);
      else for (const [queueId, offset] of queues) add(queueId, offset);
    }
    offsets.length = length;
    return offsets;
  };
}

export function splitOffsetKey(text: string): { topic: string; group: string } {
  const separator = text.includes('@') ? text.indexOf('@') : text.length;
  return { topic: text.slice(0, separator), group: text.slice(separator + 1) };
}

const groupsByTable = new WeakMap<readonly ConsumerOffset[], ReadonlySet<string>>();

/** The groups that have an offset in a table that was read. */
export function groupsIn(offsets: readonly ConsumerOffset[]): ReadonlySet<string> {
  const known = groupsByTable.get(offsets);
  if (known) return known;
  const groups = new Set<string>();
  let last: string | undefined;
  offsets.forEach(({ group }) => group === last || groups.add((last = group)));
  groupsByTable.set(offsets, groups);
  return groups;
}

/** By group, topic and queue. */
export function offsetsByGroup(offsets: readonly ConsumerOffset[]): Map<string, Map<string, Map<number, bigint>>> {
  const groups = new Map<string, Map<string, Map<number, bigint>>>();
  for (const { group, topic, queueId, offset } of offsets) {
    const topics = groups.get(group) ?? new Map<string, Map<number, bigint>>();
    groups.set(group, topics.set(topic, (topics.get(topic) ?? new Map<number, bigint>()).set(queueId, offset)));
  }
  return groups;
}
