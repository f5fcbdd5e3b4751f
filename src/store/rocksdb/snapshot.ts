import { decodeText } from '../../formats/bytes.js';
import { listUnder } from '../../formats/lists.js';
import { DatabaseDamaged, DatabaseError } from '../../formats/rocksdb/errors.js';
import { compareKeys } from '../../formats/rocksdb/keys.js';
import { logRecords } from '../../formats/rocksdb/log-records.js';
import { replayManifest, type FamilyState, type Manifest } from '../../formats/rocksdb/manifest.js';
import { decodeWriteBatch, type Write } from '../../formats/rocksdb/write-batch.js';
import { LOG_NAME, numbered, TABLE_NAME, type DatabaseFile, type Folder } from './files.js';
import type { Run } from './run.js';
import { TableFile, type TableCache } from './tables.js';
import { unflushedTable } from './unflushed.js';

const LONGEST_CURRENT = 64;

export function currentManifest(folder: Folder): string {
  if (folder.sizeOf('CURRENT') === undefined) {
    // RocksDB begins a new database. If it then finds a write-ahead log of the old one, it gives up, but only that once.
    const preventsOpening = folder.numbers(LOG_NAME).length > 0;
    const restarts = preventsOpening ? { losesTables: folder.numbers(TABLE_NAME).length > 0 } : undefined;
    throw Object.assign(new DatabaseDamaged('it is missing'), { preventsOpening, restarts }).in(
      folder.pathOf('CURRENT'),
    );
  }
  return folder.read('CURRENT', (file) => {
    const name = /^(MANIFEST-\d+)\n$/.exec(decodeText(file.read(0, Math.min(file.size, LONGEST_CURRENT))))?.[1];
    if (!name) throw new DatabaseDamaged('it does not name a MANIFEST');
    return name;
  });
}

export function readManifest(folder: Folder, name = currentManifest(folder)): Manifest {
  return folder.read(name, (file) => replayManifest(logRecords(file.pages(), 'damage')));
}

/** Changes whenever the set of tables does, and before any file is deleted. */
export function versionOf(folder: Folder): string {
  const name = currentManifest(folder);
  return `${name} ${folder.sizeOf(name)}`;
}

/** The files that make up a database at one moment. The logs are held open, and read when a family is first used. */
export class Snapshot {
  readonly manifest: Manifest;
  private readonly logs: { number: number; file: DatabaseFile }[] = [];
  private readonly runs = new Map<string, Run[]>();

  constructor(
    private readonly cache: TableCache,
    readonly version: string,
  ) {
    const { folder } = cache;
    this.manifest = readManifest(folder);
    const oldest = Math.min(...this.manifest.families.map(({ logNumber }) => logNumber));
    try {
      for (const number of folder.numbers(LOG_NAME))
        if (number >= oldest) this.logs.push({ number, file: folder.open(`${numbered(number)}.log`) });
    } catch (error) {
      this.close();
      throw error;
    }
  }

  runsOf(name: string): Run[] {
    const family = this.manifest.families.find((candidate) => candidate.name === name);
    if (!this.runs.has(name)) this.runs.set(name, family ? this.gather(family) : []);
    return this.runs.get(name)!;
  }

  /** What the write-ahead logs hold, from the one with this number on. */
  *writes(first = 0): Generator<Write> {
    for (const { file } of this.logs.filter(({ number }) => number >= first)) {
      try {
        for (const record of logRecords(file.pages(), 'forgiven')) yield* decodeWriteBatch(record);
      } catch (error) {
        if (error instanceof DatabaseDamaged) error.preventsOpening = false;
        throw error instanceof DatabaseError ? error.in(file.path) : error;
      }
    }
  }

  close(): void {
    for (const { file } of this.logs.splice(0)) file.close();
  }

  /** The tables of level 0 may overlap, so each is a run. Any other level is one. */
  private gather(family: FamilyState): Run[] {
    const runs = new Map<number, TableFile[]>();
    const tables = [...family.tables.values()].sort(
      (a, b) => compareKeys(a.from, b.from) || compareKeys(a.until, b.until),
    );
    for (const entry of tables)
      listUnder(runs, entry.level === 0 ? -entry.number : entry.level).push(new TableFile(entry, this.cache));
    const unflushed = unflushedTable(this.logs.at(-1)?.file.path ?? '', this.writes(family.logNumber), family.id);
    return unflushed ? [[unflushed], ...runs.values()] : [...runs.values()];
  }
}
