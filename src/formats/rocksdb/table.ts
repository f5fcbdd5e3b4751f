import { inflateRawSync } from 'node:zlib';
import { decodeText } from '../bytes.js';
import { Input } from '../compression/input.js';
import { Output } from '../compression/output.js';
import { readSnappyBlock } from '../compression/snappy.js';
import { readZstdFrame, ZSTD_MAGIC } from '../compression/zstd.js';
import { Block, nextKey } from './block.js';
import { maskedCrc32c } from './checksum.js';
import { DatabaseDamaged, DatabaseError, DatabaseUnsupported } from './errors.js';
import { Fields, uint32At } from './fields.js';
import { KEY_TRAILER, NO_KEY, sequenceAt, type Tombstone } from './keys.js';
import { TableIndex, type Handle, type IndexEntryFields } from './table-index.js';

// A block-based table (`table/format.cc`): data blocks, blocks that describe them, and a footer that leads to those.

export interface TableOutline {
  index: Handle;
  indexKind: number;
  indexHasTrailers: boolean;
  indexHasDeltas: boolean;
  tombstones: Tombstone[];
  family: { id: number; name: string };
}

type ReadBlock = (handle: Handle) => Block;

/** The checksum type (1 byte), two handles padded to 40, the format version (4) and the magic number (8). */
export const FOOTER_SIZE = 53;
export const MAGIC = '88e241b785f4cff7';
/** LevelDB's tables, plain tables old and new, and cuckoo tables. */
const OTHER_MAGICS = ['db4775248b80fb57', '4f3418eb7a8f13b8', '8242229663bf9564', '926789d0c5f17873'];
export const CRC32C = 1;

/** Kinds 0 and 1, binary search and hash, have the same index block. */
const PARTITIONED = 2;
const WITH_FIRST_KEYS = 3;

const readHandle = (fields: Fields): Handle => ({ position: fields.varint(), size: fields.varint() });

/** No checksum covers a footer. One of another format does not lead to a block that passes ours. */
function decodeFooter(footer: Uint8Array, read: ReadBlock): { metaIndex: Block; index: Handle } {
  const magic = Buffer.from(footer.subarray(-8)).reverse().toString('hex');
  if (OTHER_MAGICS.includes(magic)) throw new DatabaseUnsupported('another kind of table than the block-based');
  if (magic !== MAGIC) throw new DatabaseDamaged("it does not end with a table's magic number");
  const version = uint32At(footer, 41);
  const oddity =
    version < 2 || version > 5 ? `table format ${version}` : footer[0] !== CRC32C && `checksums of type ${footer[0]}`;
  let found;
  try {
    const fields = new Fields(footer, 'a footer', 1, 41);
    found = { metaIndex: read(readHandle(fields)), index: readHandle(fields) };
  } catch (error) {
    if (!(error instanceof DatabaseError)) throw error;
    if (oddity) throw new DatabaseUnsupported(oddity);
    if (error instanceof DatabaseDamaged) throw error;
  }
  if (!found || oddity) throw new DatabaseDamaged('its footer does not fit the rest');
  return found;
}

function byName(block: Block): Map<string, Fields> {
  return new Map([...block.entries()].map(({ key, value }) => [decodeText(key), new Fields(value, 'a property')]));
}

export function readOutline(footer: Uint8Array, read: ReadBlock): TableOutline {
  const { metaIndex, index } = decodeFooter(footer, read);
  const blocks = byName(metaIndex);
  if (blocks.has('rocksdb.compression_dict')) throw new DatabaseUnsupported('a compression dictionary');
  const [propertiesAt, tombstonesAt] = [blocks.get('rocksdb.properties'), blocks.get('rocksdb.range_del')];
  if (!propertiesAt) throw new DatabaseUnsupported('a table without properties');

  const properties = byName(read(readHandle(propertiesAt)));
  const indexKind = properties.get('rocksdb.block.based.table.index.type')?.uint32() ?? 0;
  if (indexKind > WITH_FIRST_KEYS) throw new DatabaseUnsupported(`an index of kind ${indexKind}`);
  return {
    index,
    indexKind,
    family: {
      id: properties.get('rocksdb.column.family.id')?.varint() ?? 0,
      name: decodeText(properties.get('rocksdb.column.family.name')?.bytes ?? NO_KEY),
    },
    indexHasTrailers: !properties.get('rocksdb.index.key.is.user.key')?.varint(),
    indexHasDeltas: Boolean(properties.get('rocksdb.index.value.is.delta.encoded')?.varint()),
    tombstones: [...(tombstonesAt ? read(readHandle(tombstonesAt)).entries() : [])].map(({ key, value }) => ({
      from: key.subarray(0, -KEY_TRAILER),
      until: value,
      sequence: sequenceAt(key, key.length - KEY_TRAILER),
    })),
  };
}

export function readIndex(outline: TableOutline, read: ReadBlock): TableIndex {
  const top = decodeIndexBlock(read(outline.index), outline);
  function* ofPartitions() {
    for (const part of top) yield* decodeIndexBlock(read(part), outline);
  }
  return new TableIndex(outline.indexKind === PARTITIONED ? ofPartitions() : top);
}

function* decodeIndexBlock(block: Block, outline: TableOutline): Generator<IndexEntryFields> {
  const { indexKind, indexHasTrailers, indexHasDeltas } = outline;
  let handle: Handle = { position: 0, size: 0 };
  let key = NO_KEY;
  for (const fields = block.fieldsAt(0); !fields.done;) {
    const shared = fields.varint();
    const rest = fields.varint();
    if (!indexHasDeltas) fields.varint();
    key = nextKey(key, shared, rest, fields);
    handle = indexHasDeltas && shared > 0 ? following(handle, fields) : readHandle(fields);
    if (indexKind === WITH_FIRST_KEYS) fields.view();
    yield { ...handle, bound: indexHasTrailers ? key.subarray(0, -KEY_TRAILER) : key };
  }
}

/** A block that starts where `previous` ends. Only the difference in size is stored, with its sign in the lowest bit. */
function following({ position, size }: Handle, fields: Fields): Handle {
  const coded = fields.varint();
  return { position: position + size + BLOCK_TRAILER, size: size + (coded % 2 ? -(coded + 1) / 2 : coded / 2) };
}

/** On disk a block is followed by its compression type (1 byte) and a checksum of both (4). */
export const BLOCK_TRAILER = 5;

/** A broker's data blocks have up to 128 KiB, and the index of a large table a few MiB. */
export const LARGEST_BLOCK = 64 * 1024 * 1024;

type Codec = (input: Input, output: Output, size: number) => void;

const lz4: Codec = (input, output, size) => output.decode(output.kernel.readLz4Block, input, 0, size);

const CODECS: Record<number, Codec> = {
  1: readSnappyBlock,
  2: (input, output, size) => output.append(input, inflateRawSync(input.view(input.left), { maxOutputLength: size })),
  4: lz4,
  5: lz4,
  7: (input, output) => {
    if (input.uint(4) !== ZSTD_MAGIC) throw input.corrupt('it is not a frame');
    readZstdFrame(input, output);
  },
};

/** Checks and inflates a block with its trailer. `position` is its place in the file, for the error. */
export function decodeStoredBlock(stored: Uint8Array, position: number): Block {
  const end = stored.length - BLOCK_TRAILER;
  if (maskedCrc32c(stored, 0, end + 1) !== uint32At(stored, end + 1)) {
    throw new DatabaseDamaged(`the block at byte ${position} fails its checksum`);
  }
  const type = stored[end]!;
  if (type === 0) return new Block(stored.subarray(0, end));
  const codec = CODECS[type];
  if (!codec) throw new DatabaseUnsupported(type === 3 ? 'bzip2 compression' : `compression of type ${type}`);

  const fields = new Fields(stored, 'a compressed block', 0, end);
  const size = fields.varint();
  if (size > LARGEST_BLOCK) throw new DatabaseUnsupported(`a block of ${size} bytes`);
  const output = new Output(size);
  try {
    codec(new Input(stored, 'block', fields.at, end), output, size);
  } catch (cause) {
    throw Object.assign(fields.unknown(), { cause });
  }
  if (output.length !== size) throw fields.unknown();
  return new Block(output.finish());
}
