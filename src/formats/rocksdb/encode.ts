// The two kinds of file that a repair writes: a table, and the MANIFEST that lists it. RocksDB does all the rest.
import { deflateRawSync } from 'node:zlib';
import { maskedCrc32c } from './checksum.js';
import { DELETION, KEY_TRAILER, sharedLength, VALUE } from './keys.js';
import { frameRecords } from './log-records.js';
import { BYTEWISE, END_OF_TABLE, EPOCH, TAG, type FamilyState, type TableEntry } from './manifest.js';
import { CRC32C, MAGIC } from './table.js';

/** Without a value, it deletes the key. */
export interface Change {
  key: Uint8Array;
  value: Uint8Array | undefined;
}

/** Writes what `Fields` reads. */
class Encoder {
  length = 0;
  private buffer = Buffer.allocUnsafe(256);

  /** Valid until the next write. */
  get bytes(): Buffer {
    return this.buffer.subarray(0, this.length);
  }

  varints(...values: number[]): this {
    this.reserve(8 * values.length);
    for (let value of values) {
      for (; value >= 128; value = Math.floor(value / 128)) this.buffer[this.length++] = (value % 128) | 128;
      this.buffer[this.length++] = value;
    }
    return this;
  }

  uint32(value: number): this {
    this.reserve(4);
    this.length = this.buffer.writeUInt32LE(value, this.length);
    return this;
  }

  raw(bytes: Uint8Array, from = 0): this {
    this.reserve(bytes.length);
    for (let at = from; at < bytes.length; at++) this.buffer[this.length++] = bytes[at]!;
    return this;
  }

  sized(content: Uint8Array | string): this {
    const bytes = typeof content === 'string' ? Buffer.from(content) : content;
    return this.varints(bytes.length).raw(bytes);
  }

  private reserve(more: number): void {
    if (this.length + more > this.buffer.length) this.buffer = Buffer.concat([this.bytes], 2 * (this.length + more));
  }
}

const varints = (...values: number[]) => new Encoder().varints(...values).bytes;
const NOTHING = new Uint8Array(0);

class BlockEncoder {
  readonly entries = new Encoder();
  last: Uint8Array = NOTHING;
  private readonly restarts = [0];
  private count = 0;

  constructor(private readonly perRestart: number) {}

  add(key: Uint8Array, trailer: Uint8Array, value: Uint8Array): void {
    const { entries, last } = this;
    const isRestart = this.count++ % this.perRestart === 0;
    if (isRestart && entries.length > 0) this.restarts.push(entries.length);
    const shared = isRestart ? 0 : sharedLength(key, last, Math.min(key.length, last.length));
    entries.varints(shared, key.length + trailer.length - shared, value.length);
    entries.raw(key, shared).raw(trailer).raw(value);
    this.last = key;
  }

  finish(): Buffer {
    for (const word of [...this.restarts, this.restarts.length]) this.entries.uint32(word);
    return this.entries.bytes;
  }
}

const BLOCK_SIZE = 32 << 10;
const ENTRIES_PER_RESTART = 16;
const [PLAIN, ZLIB] = [0, 2];
/** RocksDB inflates with this window. zlib is the one codec that both it and Node have. */
const DEFLATE = { level: 1, windowBits: 14 };
const FORMAT_VERSION = 2;

/** A block-based table of one family. Give it the changes in key order. They all get one sequence number. */
export class TableEncoder {
  count = 0;
  private readonly parts: Uint8Array[] = [];
  private size = 0;
  private block = new BlockEncoder(ENTRIES_PER_RESTART);
  private readonly index = new BlockEncoder(1);
  private readonly totals = { blocks: 0, deletions: 0, keys: 0, values: 0 };
  private readonly trailers: { put: Buffer; deletion: Buffer };
  private lastTrailer: Uint8Array = NOTHING;
  private smallest: Uint8Array | undefined;

  constructor(
    private readonly family: Pick<FamilyState, 'id' | 'name'>,
    private readonly sequence: number,
  ) {
    const trailerOf = (kind: number) => {
      const bytes = Buffer.alloc(KEY_TRAILER);
      bytes.writeBigUInt64LE((BigInt(sequence) << 8n) | BigInt(kind));
      return bytes;
    };
    this.trailers = { put: trailerOf(VALUE), deletion: trailerOf(DELETION) };
  }

  add({ key, value }: Change): void {
    if (this.block.entries.length >= BLOCK_SIZE) this.endBlock();
    this.lastTrailer = value ? this.trailers.put : this.trailers.deletion;
    this.smallest ??= Buffer.concat([key, this.lastTrailer]);
    this.block.add(key, this.lastTrailer, value ?? NOTHING);
    this.count++;
    this.totals.keys += key.length + KEY_TRAILER;
    if (value) this.totals.values += value.length;
    else this.totals.deletions++;
  }

  /** The file, and its description for the MANIFEST. It must have a change. */
  finish({ level, number, epoch }: Pick<TableEntry, 'level' | 'number' | 'epoch'>) {
    const { family, sequence, totals } = this;
    this.endBlock();
    const dataSize = this.size;
    const index = this.store(this.index.finish(), PLAIN);
    const properties = this.storeNamed({
      'column.family.id': varints(family.id),
      'column.family.name': Buffer.from(family.name),
      comparator: Buffer.from(BYTEWISE),
      'data.size': varints(dataSize),
      'deleted.keys': varints(totals.deletions),
      'index.size': varints(this.size - dataSize),
      'num.data.blocks': varints(totals.blocks),
      'num.entries': varints(this.count),
      'raw.key.size': varints(totals.keys),
      'raw.value.size': varints(totals.values),
    });
    const handles = Buffer.concat([this.storeNamed({ properties }), index], 40);
    const footer = new Encoder().varints(CRC32C).raw(handles).uint32(FORMAT_VERSION);
    const bytes = Buffer.concat([...this.parts, footer.raw(Buffer.from(MAGIC, 'hex').reverse()).bytes]);

    const description = new Encoder().varints(level, number, bytes.length).sized(this.smallest!);
    description.sized(Buffer.concat([this.index.last, this.lastTrailer]));
    description.varints(sequence, sequence, EPOCH).sized(varints(epoch)).varints(END_OF_TABLE);
    return { bytes, description: description.bytes };
  }

  private endBlock(): void {
    const block = this.block.finish();
    const packed = Buffer.concat([varints(block.length), deflateRawSync(block, DEFLATE)]);
    this.index.add(this.block.last, this.lastTrailer, this.store(packed, ZLIB));
    this.totals.blocks++;
    this.block = new BlockEncoder(ENTRIES_PER_RESTART);
  }

  /** The names must be in order. */
  private storeNamed(entries: Record<string, Uint8Array>): Uint8Array {
    const block = new BlockEncoder(1);
    for (const [name, value] of Object.entries(entries)) block.add(Buffer.from(`rocksdb.${name}`), NOTHING, value);
    return this.store(block.finish(), PLAIN);
  }

  /** Returns the block's handle. */
  private store(block: Uint8Array, compression: number): Uint8Array {
    const stored = Buffer.concat([block, Buffer.of(compression, 0, 0, 0, 0)]);
    stored.writeUInt32LE(maskedCrc32c(stored, 0, block.length + 1), block.length + 1);
    const handle = varints(this.size, block.length);
    this.parts.push(stored);
    this.size += stored.length;
    return handle;
  }
}

export type ListedFamily = Omit<FamilyState, 'tables'> & { descriptions: Uint8Array[] };

/** A whole MANIFEST, with two records for each family. The default one must come first. */
export function encodeManifest(families: readonly ListedFamily[], nextNumber: number, sequence: number): Uint8Array {
  const highestId = Math.max(...families.map(({ id }) => id));
  return frameRecords(
    families.flatMap(({ id, name, logNumber, descriptions }) => {
      const record = new Encoder().varints(TAG.comparator).sized(BYTEWISE);
      if (id > 0) record.varints(TAG.family, id, TAG.addsFamily).sized(name);
      record.varints(TAG.nextNumber, nextNumber, TAG.lastSequence, sequence, TAG.highestFamily, highestId);
      // The record that adds a family may do nothing else to it.
      const tables = new Encoder().varints(TAG.family, id, TAG.logNumber, logNumber);
      for (const description of descriptions) tables.varints(TAG.table).raw(description);
      return [record.bytes, tables.bytes];
    }),
  );
}
