import { decodeTableFile, type DataVersion, type TableFile } from './document.js';
import type { ConfigQuirk } from './quirks.js';
import { readBoolean, readInt, readString } from './scalars.js';
import type { Scanner } from './scanner.js';
import { readAttributes, readFields, readNamed, resolveSharedAttributes, type FieldReaders } from './tables.js';

export interface SubscriptionGroup {
  groupName: string;
  consumeEnable: boolean;
  consumeFromMinEnable: boolean;
  consumeBroadcastEnable: boolean;
  consumeMessageOrderly: boolean;
  retryQueueNums: number;
  retryMaxTimes: number;
  attributes: Map<string, string>;
}

/** `config/subscriptionGroup.json` (`SubscriptionGroupManager`). */
export interface SubscriptionGroups {
  groups: Map<string, SubscriptionGroup>;
  dataVersion?: DataVersion;
  quirks: ConfigQuirk[];
}

export const GROUP_FIELDS: FieldReaders<SubscriptionGroup> = {
  groupName: readString,
  consumeEnable: readBoolean,
  consumeFromMinEnable: readBoolean,
  consumeBroadcastEnable: readBoolean,
  consumeMessageOrderly: readBoolean,
  retryQueueNums: readInt,
  retryMaxTimes: readInt,
  attributes: readAttributes,
};

export const GROUPS_FORMAT: TableFile<Map<string, SubscriptionGroup>> = {
  tableName: 'subscriptionGroupTable',
  readTable: (scanner) => readNamed(scanner, '"subscriptionGroupTable"', (key) => readGroup(scanner, key.text)),
  alwaysVersioned: true,
  otherFields: ['forbiddenTable'],
};

/** Reads `subscriptionGroup.json`. */
export function decodeSubscriptionGroups(bytes: Uint8Array): SubscriptionGroups {
  const { table, common } = decodeTableFile(bytes, GROUPS_FORMAT);
  const groups = table?.value ?? new Map<string, SubscriptionGroup>();
  resolveSharedAttributes(groups);
  return { groups, ...common };
}

/** A field that is left out has the value that the broker would give it. */
export function readGroup(scanner: Scanner, groupName: string): SubscriptionGroup {
  const defaults = {
    groupName,
    consumeEnable: true,
    consumeFromMinEnable: true,
    consumeBroadcastEnable: true,
    consumeMessageOrderly: false,
    retryQueueNums: 1,
    retryMaxTimes: 16,
    attributes: new Map<string, string>(),
  };
  return Object.assign(defaults, readFields(scanner, 'A group', GROUP_FIELDS));
}
