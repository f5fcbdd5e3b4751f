// On disk a block is followed by its compression type (1 byte) and a checksum of both (4).
import { inflateRawSync } from 'node:zlib';
import { Input } from '../compression/input.js';
import { readLz4Block } from '../compression/lz4.js';
import { Output } from '../compression/output.js';
import { readSnappyBlock } from '../compression/snappy.js';
import { readZstdFrame, ZSTD_MAGIC } from '../compression/zstd/frame.js';
import { Block } from './block.js';
import { maskedCrc32c } from './checksum.js';
import { DatabaseDamaged, DatabaseUnsupported } from './errors.js';
import { Fields, uint32At } from './fields.js';

export const BLOCK_TRAILER = 5;

/** A broker's data blocks have up to 128 KiB, and the index of a large table a few MiB. */
export const LARGEST_BLOCK = 64 * 1024 * 1024;

type Codec = (input: Input, output: Output, size: number) => void;

const lz4: Codec = (input, output, size) => readLz4Block(input, output, 0, size);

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
  const output = new Output(size, size);
  try {
    codec(new Input(stored, 'block', fields.at, end), output, size);
  } catch (cause) {
    throw Object.assign(fields.unknown(), { cause });
  }
  if (output.length !== size) throw fields.unknown();
  return new Block(output.finish());
}
