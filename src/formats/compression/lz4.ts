import type { Input } from './input.js';
import type { Output } from './output.js';

export const LZ4_MAGIC = 0x184d2204;

const VERSION_MASK = 0xc0;
const VERSION_1 = 0x40;
const INDEPENDENT_BLOCKS = 0x20;
const BLOCK_CHECKSUMS = 0x10;
const CONTENT_SIZE = 0x08;
const CONTENT_CHECKSUM = 0x04;
const DICTIONARY = 0x01;

const STORED_BLOCK = 0x8000_0000;
const MIN_MATCH = 4;

/** Reads one LZ4 frame, from just after its magic number. Its checksums are passed over: the record's CRC covers it. */
export function readLz4Frame(input: Input, output: Output): void {
  const flags = input.uint(1);
  if ((flags & VERSION_MASK) !== VERSION_1) throw input.corrupt('its frame version is unknown');
  if (flags & DICTIONARY) throw input.corrupt('it needs a dictionary');
  const blockSizeCode = (input.uint(1) >> 4) & 7;
  if (blockSizeCode < 4) throw input.corrupt('its block size is unknown');
  const maxBlockSize = 1 << (8 + 2 * blockSizeCode);
  const contentSize = flags & CONTENT_SIZE ? input.uint(8) : undefined;
  input.skip(1);

  const frameStart = output.length;
  for (let header = input.uint(4); header % STORED_BLOCK !== 0; header = input.uint(4)) {
    const block = input.part(header % STORED_BLOCK);
    const blockStart = output.length;
    if (header >= STORED_BLOCK) output.append(block, block.view(block.left));
    else readLz4Block(block, output, flags & INDEPENDENT_BLOCKS ? blockStart : frameStart, blockStart + maxBlockSize);
    if (flags & BLOCK_CHECKSUMS) input.skip(4);
  }
  if (flags & CONTENT_CHECKSUM) input.skip(4);
  if (contentSize !== undefined && contentSize !== output.length - frameStart) {
    throw input.corrupt('it does not have the size that its header states');
  }
}

/** Literals and matches take turns, and literals come last. `floor` and `ceiling` bound the output it may touch. */
export function readLz4Block(block: Input, output: Output, floor: number, ceiling: number): void {
  const { body } = block;
  for (;;) {
    const token = body[block.skip(1)]!;
    const literals = token >> 4 < 15 ? token >> 4 : readLongLength(block);
    const from = block.skip(literals);
    if (block.left === 0) {
      output.append(block, body, from, literals);
      return;
    }
    const at = block.skip(2);
    const size = ((token & 15) < 15 ? token & 15 : readLongLength(block)) + MIN_MATCH;
    if (output.length + literals + size > ceiling) throw block.corrupt('a block is larger than its frame allows');
    output.sequence(block, body, from, literals, body[at]! | (body[at + 1]! << 8), size, floor);
  }
}

/** A length of 15 goes on in further bytes, up to the first that is not 255. */
function readLongLength(block: Input): number {
  let length = 15;
  for (let more = true; more;) {
    const byte = block.uint(1);
    length += byte;
    more = byte === 255;
  }
  return length;
}
