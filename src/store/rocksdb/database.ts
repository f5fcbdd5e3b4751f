import path from 'node:path';
import { MqstoreError } from '../../formats/errors.js';
import { DatabaseDamaged, DatabaseUnsupported } from '../../formats/rocksdb/errors.js';
import { NO_KEY } from '../../formats/rocksdb/keys.js';
import { Family } from './family.js';
import { Folder, LOG_NAME, TABLE_NAME, type PlannedFiles } from './files.js';
import { Remains, unlistedTables } from './remains.js';
import { RunReader } from './run.js';
import { currentManifest, Snapshot, versionOf } from './snapshot.js';
import { TableCache } from './tables.js';

export { DatabaseDamaged, DatabaseError, DatabaseUnsupported } from '../../formats/rocksdb/errors.js';

/**
 * A database as it was when opened. If a live broker removes a table that a read needs, the read goes on in the
 * database as it is then. Any call may throw `DatabaseDamaged` or `DatabaseUnsupported`, which name the file.
 */
export interface Database {
  readonly families: string[];
  family(name: string): Family | undefined;
  close(): void;
}

export interface WholeDatabase extends Database {
  /** Opens every table, as RocksDB does when it starts. */
  openTables(): void;
  /** For a database with a write-ahead log: throws if its MANIFEST has lost its last records, which RocksDB lets pass. */
  checkManifest(): void;
}

interface OpenOptions {
  /** Bounds the inflated blocks that are kept. Each cursor also holds one block for each run of tables. */
  cacheBytes?: number;
  planned?: PlannedFiles;
}

const DEFAULT_CACHE_BYTES = 16 * 1024 * 1024;
const ATTEMPTS = 50;

/** A flush between reading the MANIFEST and opening the logs may delete a log, and its writes would go unseen. */
function takeSnapshot(cache: TableCache): Snapshot {
  const { folder } = cache;
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const version = versionOf(folder);
    try {
      const snapshot = new Snapshot(cache, version);
      if (versionOf(folder) === version) return snapshot;
      snapshot.close();
    } catch (error) {
      if (!(error instanceof DatabaseDamaged) || versionOf(folder) === version) throw error;
    }
  }
  throw new MqstoreError(
    'store-changed',
    `The database in ${folder.dir} changes faster than it can be opened. Try again.`,
  );
}

/** RocksDB writes CURRENT before any table or log, so without all three it has not got as far as a database. */
export function holdsDatabase(dir: string, planned?: PlannedFiles): boolean {
  return new Folder(dir, planned)
    .names()
    .some((name) => name === 'CURRENT' || TABLE_NAME.test(name) || LOG_NAME.test(name));
}

/** Opens what can still be read of a database that is damaged, or absent. No call throws `DatabaseDamaged`. */
export function openRemains(dir: string, { cacheBytes = DEFAULT_CACHE_BYTES, planned }: OpenOptions = {}): Remains {
  return new Remains(new TableCache(new Folder(dir, planned), cacheBytes));
}

/** Opens a RocksDB database for reading. It takes no lock and writes nothing, and at first reads only the MANIFEST. */
export function openDatabase(
  dir: string,
  { cacheBytes = DEFAULT_CACHE_BYTES, planned }: OpenOptions = {},
): WholeDatabase {
  const folder = new Folder(dir, planned);
  const cache = new TableCache(folder, cacheBytes);
  let snapshot = takeSnapshot(cache);
  const families = snapshot.manifest.families.map(({ name }) => name);
  const familyNamed = (name: string) =>
    new Family({
      runs: () => snapshot.runsOf(name),
      recover(error, runs) {
        if (error instanceof DatabaseUnsupported) throw error.in(dir);
        if (!(error instanceof DatabaseDamaged)) throw error;
        if (runs !== snapshot.runsOf(name)) return;
        if (versionOf(folder) === snapshot.version) throw error;
        const newer = takeSnapshot(cache);
        snapshot.close();
        snapshot = newer;
      },
    });

  return {
    families,
    family: (name) => (families.includes(name) ? familyNamed(name) : undefined),
    openTables() {
      try {
        for (const table of families.flatMap((name) => snapshot.runsOf(name).flat())) table.tombstones();
      } catch (error) {
        if (versionOf(folder) === snapshot.version) throw error;
      }
    },
    checkManifest() {
      const lacked = lackedBy(snapshot, cache);
      if (lacked === undefined || versionOf(folder) !== snapshot.version) return;
      const damage = new DatabaseDamaged(`it ends before it has listed ${lacked}`);
      throw Object.assign(damage, { preventsOpening: false }).in(folder.pathOf(currentManifest(folder)));
    },
    close() {
      snapshot.close();
      cache.clear();
    },
  };
}

/** A table that was still being written is not listed either, but a write-ahead log or other tables have its entries. */
function lackedBy(snapshot: Snapshot, cache: TableCache): string | undefined {
  const { families, lastSequence } = snapshot.manifest;
  const highestId = Math.max(...families.map(({ id }) => id));
  let firstLogged = Infinity;
  for (const { familyId, sequence } of snapshot.writes()) {
    if (familyId > highestId) return 'all column families';
    firstLogged = Math.min(firstLogged, sequence);
  }
  for (const { table } of unlistedTables(cache, snapshot.manifest)) {
    const reader = table && RunReader.at([table], NO_KEY, undefined);
    for (let more = reader !== undefined; more; more = reader!.next())
      if (reader!.sequence > lastSequence && reader!.sequence < firstLogged) return path.basename(table!.file);
  }
  return undefined;
}
