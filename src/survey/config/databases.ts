import { isDeepStrictEqual } from 'node:util';
import type { ConsumerOffsets } from '../../formats/config/consumer-offsets.js';
import type { DataVersion } from '../../formats/config/index.js';
import type { SubscriptionGroups } from '../../formats/config/subscription-groups.js';
import type { Topics } from '../../formats/config/topics.js';
import type { ConfigFile, Decoded, InDatabase } from '../../store/config/config-file.js';
import type { StoreConfig } from '../../store/config/files.js';
import { furthestOffsets } from '../../store/config/left-behind.js';
import type { DatabaseDamaged } from '../../store/rocksdb/database.js';

// What a start makes of the tables that are in RocksDB.

type Versioned = ConfigFile<Decoded & { dataVersion?: DataVersion }>;

export function tablesInDatabases({ topics, groups, consumerOffsets }: StoreConfig): Versioned[] {
  return [topics, groups, consumerOffsets].flatMap((config) => (config?.database ? config : []));
}

/** One for each damaged file, however many tables it holds. */
export function databaseDamage(config: StoreConfig): { folder: string; damage: DatabaseDamaged }[] {
  const all = tablesInDatabases(config).flatMap(({ file, database }) =>
    database?.damage ? { folder: file, damage: database.damage } : [],
  );
  return [...new Map(all.map((each) => [each.damage.file, each])).values()];
}

/**
 * Since 5.3.1, every start looks at the counter of the file that a database replaced, though not at its `.bak`. It
 * imports a file that is ahead, and gives up on one that it cannot parse (`RocksDBTopicConfigManager.merge`).
 */
export function importOf({ database, loaded }: Versioned): 'imports' | 'fails' | undefined {
  if (database?.json?.main.state === 'rejected') return 'fails';
  return database && !database.damage && counterOfJson(database) > (loaded?.dataVersion?.counter ?? 0n)
    ? 'imports'
    : undefined;
}

export function counterOfJson({ json }: InDatabase<Decoded & { dataVersion?: DataVersion }>): bigint {
  return json?.main.state === 'read' ? (json.main.value.dataVersion?.counter ?? 0n) : 0n;
}

/** Whether importing a file would change an entry of the database, other than by moving an offset on. */
export function setsBack(file: Decoded, database: Decoded): boolean {
  type Any = Partial<Topics & SubscriptionGroups & ConsumerOffsets>;
  const [theirs, ours] = [file as Any, database as Any];
  if (ours.offsets) {
    const joined = furthestOffsets(theirs as ConsumerOffsets, ours as ConsumerOffsets);
    return !isDeepStrictEqual(joined, theirs.offsets);
  }
  const [entries, own] = [theirs.topics ?? theirs.groups, ours.topics ?? ours.groups];
  return [...(entries ?? [])].some(([name, entry]) => !isDeepStrictEqual(entry, own?.get(name)));
}

/** Why a start ends over these tables, in the order in which it meets them. */
export function* databaseObstacles(config: StoreConfig): Generator<{ cause: string; damage?: DatabaseDamaged }> {
  for (const { folder, damage } of databaseDamage(config))
    if (damage.preventsOpening) yield { cause: `it cannot open the database in ${folder}`, damage };
  for (const table of tablesInDatabases(config))
    if (importOf(table) === 'fails') yield { cause: `it cannot parse ${table.database!.json!.file}` };
}
