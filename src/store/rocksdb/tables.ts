import { LRUCache } from 'lru-cache';
import type { Block } from '../../formats/rocksdb/block.js';
import { DatabaseDamaged, DatabaseUnsupported } from '../../formats/rocksdb/errors.js';
import { earlierKey, laterKey, type Tombstone } from '../../formats/rocksdb/keys.js';
import type { TableEntry } from '../../formats/rocksdb/manifest.js';
import type { Handle, TableIndex } from '../../formats/rocksdb/table-index.js';
import {
  BLOCK_TRAILER,
  decodeStoredBlock,
  FOOTER_SIZE,
  LARGEST_BLOCK,
  readIndex,
  readOutline,
  type TableOutline,
} from '../../formats/rocksdb/table.js';
import { numbered, reading, readingEntries, type DatabaseFile, type Folder } from './files.js';

/** Sorted entries, from `from` to just before `until`: a table file, or what the write-ahead logs hold. */
export interface Table {
  readonly file: string;
  readonly from: Uint8Array;
  readonly until: Uint8Array;
  /** A table that was written elsewhere and taken in has zeros for sequence numbers, and this stands for them. */
  readonly oldestSequence: number;
  tombstones(): Tombstone[];
  index(): TableIndex;
  block(handle: Handle): Block;
}

const OPEN_FILES = 32;
/** A queue database takes about 50 bytes for a block of 800 units, so this leads to a billion of them. */
const INDEX_BYTES = 64 << 20;

/** Keeps what `context` loads. The newest item stays whatever its size. */
function cacheOfBytes<T extends object>(maxSize: number, sizeOf: (item: T) => number) {
  return new LRUCache<string, T, () => T>({
    maxSize,
    sizeCalculation: (item) => Math.min(maxSize, sizeOf(item) || 1),
    memoMethod: (_key, _stale, { context }) => context(),
  });
}

/** What one database's tables keep open and in memory. */
export class TableCache {
  readonly files = new LRUCache<string, DatabaseFile>({
    max: OPEN_FILES,
    memoMethod: (name) => this.folder.open(name),
    dispose: (file) => file.close(),
  });
  readonly indexes = cacheOfBytes<TableIndex>(INDEX_BYTES, (index) => index.byteLength);
  readonly blocks;

  constructor(
    readonly folder: Folder,
    blockBytes: number,
  ) {
    this.blocks = cacheOfBytes<Block>(blockBytes, (block) => block.bytes.length);
  }

  clear(): void {
    for (const cache of [this.files, this.indexes, this.blocks]) cache.clear();
  }
}

/** Reads nothing until it is asked. */
export class TableFile implements Table {
  readonly file: string;
  readonly from: Uint8Array;
  readonly until: Uint8Array;
  readonly oldestSequence: number;
  private readonly name: string;
  private readonly size: number;
  private known?: TableOutline;

  constructor(
    entry: Pick<TableEntry, 'number' | 'size' | 'from' | 'until' | 'oldestSequence'>,
    private readonly cache: TableCache,
  ) {
    this.name = `${numbered(entry.number)}.sst`;
    this.file = cache.folder.pathOf(this.name);
    ({ from: this.from, until: this.until, oldestSequence: this.oldestSequence, size: this.size } = entry);
  }

  tombstones(): Tombstone[] {
    return this.outline().tombstones;
  }

  index(): TableIndex {
    const context = () => reading(this.file, () => readIndex(this.outline(), this.read));
    return this.cache.indexes.memo(this.file, { context });
  }

  block(handle: Handle): Block {
    const key = `${handle.position} ${handle.size} ${this.file}`;
    return this.cache.blocks.memo(key, { context: () => readingEntries(this.file, () => this.read(handle)) });
  }

  outline(): TableOutline {
    return (this.known ??= reading(this.file, () => {
      const outline = readOutline(this.open().read(this.size - FOOTER_SIZE, FOOTER_SIZE), this.read);
      // A tombstone that compaction shared out among tables counts only within each of them.
      const tombstones = outline.tombstones.map(({ from, until, sequence }) => ({
        from: laterKey(from, this.from),
        until: earlierKey(until, this.until),
        sequence: Math.max(sequence, this.oldestSequence),
      }));
      return { ...outline, tombstones };
    }));
  }

  private open(): DatabaseFile {
    const file = this.cache.files.memo(this.name);
    if (file.size === this.size) return file;
    throw new DatabaseDamaged(`it has ${file.size} bytes, and the MANIFEST says ${this.size}`);
  }

  private readonly read = ({ position, size }: Handle): Block => {
    if (size > LARGEST_BLOCK && size < this.size) throw new DatabaseUnsupported(`a block of ${size} bytes`);
    return decodeStoredBlock(this.open().read(position, size + BLOCK_TRAILER), position);
  };
}
