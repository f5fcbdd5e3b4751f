// Changes to a RocksDB database, as new files. No file that a broker wrote is changed, but for the name in CURRENT.
import path from 'node:path';
import { encodeManifest, TableEncoder, type Change, type ListedFamily } from '../formats/rocksdb/encode.js';
import { compareKeys } from '../formats/rocksdb/keys.js';
import type { Manifest } from '../formats/rocksdb/manifest.js';
import { openRemains } from '../store/rocksdb/database.js';
import type { Entry } from '../store/rocksdb/family.js';
import { Folder, LOG_NAME, MANIFEST_NAME, numbered, TABLE_NAME } from '../store/rocksdb/files.js';
import { currentManifest, readManifest } from '../store/rocksdb/snapshot.js';

interface Edits {
  write(file: string, content: () => Uint8Array): void;
  remove(file: string): void;
}

/** Changes to one family, in key order. They do not overlap those of another batch. */
export interface Batch {
  first: Uint8Array;
  count: number;
  changes: () => Iterable<Change>;
}

/** A plan holds its tables in memory. This many units make one of about 50 MiB. */
const PER_TABLE = 4_000_000;
/** More than one file ever takes. A new database thus outranks any old table that someone puts back. */
const WRITES_PER_FILE = 2 ** 26;
/** New tables go on top. Those of a new database go to the bottom, where their number does not hold up writes. */
const [TOP, BOTTOM] = [0, 6];

/**
 * A sound database gets one more table for each family, and a MANIFEST that lists it. Otherwise all that can be read of
 * it goes into new tables, with the changes.
 */
export class DatabaseDraft {
  /** Its files go into quarantine, whatever else changes. */
  isReplaced = false;
  private readonly batches = new Map<string, Map<string, Batch>>();
  private readonly folder: Folder;
  private written: string[] = [];

  /** `name` is the folder's path in the store. */
  constructor(
    root: string,
    private readonly name: string,
  ) {
    this.folder = new Folder(path.resolve(root, name));
  }

  /** It takes the place of an earlier batch with the same first key. */
  add(family: string, batch: Batch): void {
    const batches = this.batches.get(family) ?? new Map<string, Batch>();
    if (batch.count > 0) this.batches.set(family, batches.set(Buffer.from(batch.first).toString('latin1'), batch));
  }

  set(family: string, change: Change): void {
    this.add(family, { first: change.key, count: 1, changes: () => [change] });
  }

  settle(edits: Edits): void {
    const { folder } = this;
    for (const name of this.written.splice(0)) edits.remove(`${this.name}/${name}`);
    const write = (name: string, bytes: Uint8Array) => {
      this.written.push(name);
      edits.write(`${this.name}/${name}`, () => bytes);
    };
    const base = this.baseToAddTo();
    const remains = base ? undefined : openRemains(folder.dir);
    const families: ListedFamily[] =
      base?.families.map(({ tables, ...family }) => ({
        ...family,
        descriptions: Array.from(tables.values(), ({ description }) => description),
      })) ?? Array.from(remains!.names, ([id, name]) => ({ id, name, logNumber: 0, descriptions: [] }));
    for (const name of this.batches.keys()) {
      const id = Math.max(...families.map((family) => family.id)) + 1;
      if (!families.some((family) => family.name === name)) families.push({ id, name, logNumber: 0, descriptions: [] });
    }

    let number = Math.max(base?.nextNumber ?? 0, ...folder.numbers(/(\d+)/).slice(-1)) + 1;
    const sequence = base ? base.lastSequence + 1 : number * WRITES_PER_FILE;
    const epochs = base?.families.flatMap(({ tables }) => Array.from(tables.values(), ({ epoch }) => epoch)) ?? [];
    const place = { level: base ? TOP : BOTTOM, epoch: epochs.reduce((a, b) => Math.max(a, b), 0) + 1 };
    try {
      for (const family of families) {
        const changes = this.changesOf(family.name);
        const all = remains ? laidOver(remains.family(family.name)?.entries() ?? [], changes) : changes;
        for (const table of tablesOf(all, () => new TableEncoder(family, sequence))) {
          const { bytes, description } = table.finish({ ...place, number });
          family.descriptions.push(description);
          write(`${numbered(number++)}.sst`, bytes);
        }
      }
    } finally {
      remains?.close();
    }
    const isOld = (name: string) =>
      base ? name === currentManifest(folder) : [TABLE_NAME, LOG_NAME, MANIFEST_NAME].some((kind) => kind.test(name));
    for (const name of folder.names().filter(isOld)) edits.remove(`${this.name}/${name}`);
    write(`MANIFEST-${numbered(number)}`, encodeManifest(families, number + 1, sequence));
    write('CURRENT', Buffer.from(`MANIFEST-${numbered(number)}\n`));
  }

  /** RocksDB would put what a write-ahead log holds on top of the new tables. */
  private baseToAddTo(): Manifest | undefined {
    const { folder } = this;
    const counts = [...this.batches.values()].map((all) =>
      [...all.values()].reduce((sum, { count }) => sum + count, 0),
    );
    if (this.isReplaced || counts.some((count) => count > PER_TABLE)) return undefined;
    return folder.names().some((name) => LOG_NAME.test(name) && folder.sizeOf(name) !== 0)
      ? undefined
      : readManifest(folder);
  }

  private *changesOf(family: string): Generator<Change> {
    const batches = this.batches.get(family);
    for (const first of [...(batches?.keys() ?? [])].sort()) yield* batches!.get(first)!.changes();
  }
}

function* laidOver(entries: Iterable<Entry>, changes: Generator<Change>): Generator<Change> {
  let next = changes.next();
  for (const entry of entries) {
    let order = -1;
    for (; !next.done && order < 0; next = changes.next()) {
      if ((order = compareKeys(next.value.key, entry.key)) > 0) break;
      if (next.value.value) yield next.value;
    }
    if (order !== 0) yield entry;
  }
  for (; !next.done; next = changes.next()) if (next.value.value) yield next.value;
}

function* tablesOf(changes: Iterable<Change>, begin: () => TableEncoder): Generator<TableEncoder> {
  let table: TableEncoder | undefined;
  for (const change of changes) {
    (table ??= begin()).add(change);
    if (table.count < PER_TABLE) continue;
    yield table;
    table = undefined;
  }
  if (table) yield table;
}
