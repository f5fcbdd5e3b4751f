// What can still be read of a damaged database. Every entry has a sequence number, so the files need no MANIFEST to be
// put in order.
import { decodeText } from '../../formats/bytes.js';
import { buildBlock, type Block } from '../../formats/rocksdb/block.js';
import { findChecksum } from '../../formats/rocksdb/checksum.js';
import { DatabaseDamaged, DatabaseUnsupported } from '../../formats/rocksdb/errors.js';
import { compareKeys, KEY_TRAILER, keyAfter, NO_KEY } from '../../formats/rocksdb/keys.js';
import { remainingRecords } from '../../formats/rocksdb/log-records.js';
import type { Manifest, TableEntry } from '../../formats/rocksdb/manifest.js';
import { TableIndex, type Handle, type IndexEntryFields } from '../../formats/rocksdb/table-index.js';
import { decodeStoredBlock, LARGEST_BLOCK } from '../../formats/rocksdb/table.js';
import { decodeWriteBatch, type Write } from '../../formats/rocksdb/write-batch.js';
import { Family } from './family.js';
import { LOG_NAME, MANIFEST_NAME, numbered, TABLE_NAME, type Folder } from './files.js';
import type { Run } from './run.js';
import { readManifest } from './snapshot.js';
import { TableFile, type Table, type TableCache } from './tables.js';
import { unflushedTable } from './unflushed.js';

/** Undefined where a file is damaged. */
function unlessDamaged<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof DatabaseDamaged) return undefined;
    throw error;
  }
}

/** After every key that a broker writes. */
const LAST_KEY = Buffer.alloc(8, 0xff);

/** The tables in the folder that a MANIFEST does not list. `table` is undefined for one that cannot be opened. */
export function* unlistedTables(cache: TableCache, manifest: Manifest | undefined) {
  for (const number of cache.folder.numbers(TABLE_NAME)) {
    if (manifest?.families.some(({ tables }) => tables.has(number))) continue;
    const size = cache.folder.sizeOf(`${numbered(number)}.sst`) ?? 0;
    const entry = { number, size, from: NO_KEY, until: LAST_KEY, oldestSequence: 0 };
    const table = new TableFile(entry, cache);
    yield { entry, table: unlessDamaged(() => (table.index(), table)) };
  }
}

export class Remains {
  /** By family id. */
  readonly names = new Map([[0, 'default']]);
  private readonly manifest: Manifest | undefined;
  private readonly runs = new Map<number, Run[]>();
  /** Without a family, it may have been of any. */
  private readonly losses: { familyId?: number; newestSequence: number }[] = [];
  private readonly unflushed = new Set<number>();

  constructor(private readonly cache: TableCache) {
    const { folder } = cache;
    const newest = `MANIFEST-${numbered(folder.numbers(MANIFEST_NAME).at(-1) ?? 0)}`;
    this.manifest = unlessDamaged(() => readManifest(folder)) ?? unlessDamaged(() => readManifest(folder, newest));
    for (const [id, name] of familiesInOptions(folder).entries()) this.names.set(id, name);
    for (const { id, name, tables } of this.manifest?.families ?? []) {
      this.names.set(id, name);
      for (const entry of tables.values()) this.add(id, entry, entry.newestSequence);
    }
    for (const { entry, table } of unlistedTables(cache, this.manifest)) {
      // Beside a MANIFEST, it is one that was being written.
      if (!table && !this.manifest) this.losses.push({ newestSequence: Infinity });
      if (!table) continue;
      const { id, name } = table.outline().family;
      this.names.set(id, name);
      this.add(id, { ...entry, ...boundsOf(table) }, Infinity);
    }
  }

  get families(): string[] {
    return [...this.names.values()];
  }

  family(name: string): Family | undefined {
    const id = this.idOf(name);
    if (id === undefined) return undefined;
    const recover = (error: unknown) => {
      throw error instanceof DatabaseUnsupported ? error.in(this.cache.folder.dir) : error;
    };
    return new Family({ runs: () => this.runsOf(id), recover });
  }

  /** The sequence number up to which writes to a family may be lost; -1 if none is. Ask after reading it. */
  lostUpTo(name: string): number {
    const id = this.idOf(name);
    // Without a MANIFEST, nothing else shows that a family has had tables.
    const isEmpty = !this.manifest && (id === undefined || this.runsOf(id).length === 0);
    const own = this.losses.filter(({ familyId = id }) => familyId === id);
    return isEmpty ? Infinity : own.reduce((most, { newestSequence }) => Math.max(most, newestSequence), -1);
  }

  close(): void {
    this.cache.clear();
  }

  private idOf(name: string): number | undefined {
    return [...this.names].find(([, each]) => each === name)?.[0];
  }

  private add(familyId: number, entry: ConstructorParameters<typeof TableFile>[0], newestSequence: number): void {
    const table = new RemainingTable(entry, this.cache, () => this.losses.push({ familyId, newestSequence }));
    this.runs.set(familyId, [...(this.runs.get(familyId) ?? []), [table]]);
  }

  private runsOf(id: number): Run[] {
    if (!this.unflushed.has(id)) {
      const first = this.manifest?.families.find((family) => family.id === id)?.logNumber ?? 0;
      const table = unflushedTable(this.cache.folder.dir, this.writes(id, first), id);
      this.runs.set(id, [...(this.runs.get(id) ?? []), ...(table ? [[table]] : [])]);
      this.unflushed.add(id);
    }
    return this.runs.get(id)!;
  }

  private *writes(familyId: number, first: number): Generator<Write> {
    const { folder } = this.cache;
    for (const number of folder.numbers(LOG_NAME).filter((each) => each >= first)) {
      const file = unlessDamaged(() => folder.open(`${numbered(number)}.log`));
      if (!file) this.losses.push({ newestSequence: Infinity });
      try {
        for (const { record, followsLoss } of remainingRecords(file?.pages() ?? [])) {
          const writes = decodeWriteBatch(record);
          if (followsLoss) this.losses.push({ familyId, newestSequence: (writes[0]?.sequence ?? Infinity) - 1 });
          yield* writes;
        }
      } finally {
        file?.close();
      }
    }
  }
}

const LONGEST_OPTIONS = 1 << 20;

/** RocksDB lists them there in the order of their ids. A write-ahead log has the ids alone. */
function familiesInOptions(folder: Folder): string[] {
  const name = `OPTIONS-${numbered(folder.numbers(/^OPTIONS-(\d+)$/).at(-1) ?? 0)}`;
  const bytes = unlessDamaged(() => folder.read(name, (file) => file.read(0, Math.min(file.size, LONGEST_OPTIONS))));
  const names = Array.from(decodeText(bytes ?? NO_KEY).matchAll(/^\[CFOptions "(\w+)"\]/gm), ([, each]) => each!);
  return names[0] === 'default' ? names : [];
}

const keysOf = (block: Block) => Array.from(block.entries(), ({ key }) => key.subarray(0, -KEY_TRAILER));

/** As narrow as its first and last block show. */
function boundsOf(table: TableFile): Pick<TableEntry, 'from' | 'until'> {
  const index = table.index();
  const keysAt = (at: number) => (index.length > 0 ? unlessDamaged(() => keysOf(table.block(index.handle(at)))) : []);
  const [first, last] = [keysAt(0)?.[0], keysAt(index.length - 1)?.at(-1)];
  const isPlain = table.tombstones().length === 0;
  return { from: (isPlain && first) || NO_KEY, until: isPlain && last ? keyAfter(last) : LAST_KEY };
}

const NO_ENTRIES = buildBlock([]);

/** A table whose damaged blocks read as empty. */
class RemainingTable implements Table {
  readonly file: string;
  readonly from: Uint8Array;
  readonly until: Uint8Array;
  readonly oldestSequence: number;
  private readonly name: string;
  private readonly table: TableFile;
  private found: TableIndex | undefined;

  constructor(
    entry: ConstructorParameters<typeof TableFile>[0],
    private readonly cache: TableCache,
    private readonly onLoss: () => void,
  ) {
    this.name = `${numbered(entry.number)}.sst`;
    this.table = new TableFile({ ...entry, size: cache.folder.sizeOf(this.name) ?? 0 }, cache);
    ({ file: this.file, from: this.from, until: this.until, oldestSequence: this.oldestSequence } = this.table);
  }

  tombstones() {
    return this.found ? [] : (unlessDamaged(() => this.table.tombstones()) ?? []);
  }

  index(): TableIndex {
    return this.found ?? unlessDamaged(() => this.table.index()) ?? (this.found = new TableIndex(this.findBlocks()));
  }

  block(handle: Handle): Block {
    const block = unlessDamaged(() => this.table.block(handle));
    if (!block) this.onLoss();
    return block ?? NO_ENTRIES;
  }

  /** The index is at the end of a file. Without it, the checksum after each block shows where the next begins. */
  private *findBlocks(): Generator<IndexEntryFields> {
    const read = () => this.cache.folder.read(this.name, (file) => file.read(0, Math.min(file.size, LARGEST_BLOCK)));
    const bytes = unlessDamaged(read) ?? NO_KEY;
    let bound = NO_KEY;
    for (let position = 0; compareKeys(keyAfter(bound), this.until) < 0;) {
      const end = findChecksum(bytes, position);
      const last = end === undefined ? undefined : lastKeyOf(bytes.subarray(position, end + 4), position);
      // The blocks after the last one with entries are of other kinds.
      if (!last || compareKeys(last, bound) < 0 || compareKeys(last, this.until) >= 0) {
        this.onLoss();
        return;
      }
      yield { position, size: end! - 1 - position, bound: (bound = last) };
      position = end! + 4;
    }
  }
}

function lastKeyOf(stored: Uint8Array, position: number): Uint8Array | undefined {
  try {
    return keysOf(decodeStoredBlock(stored, position)).at(-1);
  } catch (error) {
    if (error instanceof DatabaseUnsupported) return undefined;
    throw error;
  }
}
