import path from 'node:path';
import type { BrokerSettings } from '../../formats/broker-conf.js';
import { listOwnNames, statOf } from '../read.js';

/**
 * Where a broker keeps topics, groups and consumer offsets: in JSON files, or in RocksDB. `storeType=defaultRocksDB`
 * gives each table a database, or with `useSingleRocksDBForAllConfigs` a column family of one. `configManagerVersion=v2`
 * has a database of its own, whatever the store's type.
 */
export type ConfigHome = 'files' | 'separate' | 'single' | 'v2';

export const DATABASES = {
  separate: { topics: 'config/topics', groups: 'config/subscriptionGroups', offsets: 'config/consumerOffsets' },
  single: 'config/metadata',
  v2: 'config/rdb',
} as const;

const PATHS: Record<ConfigHome, string[]> = {
  files: ['config/topics.json', 'config/subscriptionGroup.json', 'config/consumerOffset.json'],
  separate: Object.values(DATABASES.separate),
  single: [DATABASES.single],
  v2: [DATABASES.v2],
};

/** Copying a store gives all its config about the same time, so a smaller lead shows nothing. */
export const CLEAR_LEAD_MS = 60_000;

export const isRocksDbType = (type: string | undefined) => type?.toLowerCase() === 'defaultrocksdb';

/** The home that these settings choose. */
export function homeBy(settings: BrokerSettings): ConfigHome {
  if (settings.configManagerVersion === 'v2') return 'v2';
  if (!isRocksDbType(settings.storeType)) return 'files';
  return settings.useSingleRocksDBForAllConfigs ? 'single' : 'separate';
}

function filesAt(root: string, name: string): string[] {
  const at = path.join(root, name);
  return name.endsWith('.json') ? [at] : listOwnNames(at).map((each) => path.join(at, each));
}

/** When a table's file or database was last written. 0 if it is absent. */
export function savedAt(root: string, name: string): number {
  return filesAt(root, name).reduce((time, file) => Math.max(time, statOf(file)?.mtimeMs ?? 0), 0);
}

export function homesIn(root: string): ConfigHome[] {
  const exists = (name: string) => filesAt(root, name).some((file) => statOf(file));
  return (['v2', 'single', 'separate', 'files'] as const).filter((home) => PATHS[home].some(exists));
}

interface Evidence {
  root: string;
  conf: unknown;
  settings: BrokerSettings;
  queueKind: string;
}

/** A broker that changes its home leaves the old one behind. Undefined if the store does not show which is in use. */
export function findConfigHome({ root, conf, settings, queueKind }: Evidence): ConfigHome | undefined {
  let homes = homesIn(root);
  // With every table lost, a repair must put them where the broker will look.
  if (homes.length === 0 && queueKind === 'rocksdb' && homeBy(settings) !== 'v2')
    return homeBy({ storeType: 'defaultRocksDB', ...settings });
  if (homes.every((home) => home === 'files')) return 'files';
  const prefer = (wanted: (home: ConfigHome) => boolean) => {
    if (homes.some(wanted)) homes = homes.filter(wanted);
  };
  // Only a broker that has its tables in a database writes its queues to one alone.
  if (queueKind === 'rocksdb' && isRocksDbType(settings.storeType ?? 'defaultRocksDB'))
    prefer((home) => home !== 'files');
  if (conf) {
    prefer((home) => home === homeBy(settings));
    prefer((home) => home !== 'v2');
  }
  if (homes.length === 1) return homes[0];

  const [newest, next] = homes
    .map((home) => ({ home, time: Math.max(...PATHS[home].map((name) => savedAt(root, name))) }))
    .sort((a, b) => b.time - a.time);
  return newest!.time - next!.time > CLEAR_LEAD_MS ? newest!.home : undefined;
}
