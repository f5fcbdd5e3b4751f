import type { Input } from '../input.js';
import { BackwardBits, highBit } from './bits.js';
import { nextState, readFseTable } from './fse.js';

export const MAX_BLOCK_SIZE = 128 * 1024;

/** Indexed by the next `maxBits` bits of a stream. */
export interface HuffmanTable {
  maxBits: number;
  symbols: Uint8Array;
  bitCounts: Uint8Array;
}

const RAW = 0;
const RUN = 1;
const NEW_TABLE = 2;
const MAX_CODE_BITS = 11;
const MAX_WEIGHTS = 255;

/** Reads a block's literals section (RFC 8878, 3.1.1.3.1). A block may use the Huffman table of the one before. */
export function readLiterals(block: Input, carried: { huffman?: HuffmanTable }): Uint8Array {
  const first = block.uint(1);
  const type = first & 3;
  const sizeFormat = (first >> 2) & 3;
  const checked = (size: number) => {
    if (size > MAX_BLOCK_SIZE) throw block.corrupt('a block has too many literals');
    return size;
  };

  if (type === RAW || type === RUN) {
    const size = checked(sizeFormat & 1 ? (first >> 4) + 16 * block.uint(sizeFormat === 1 ? 1 : 2) : first >> 3);
    return type === RAW ? block.view(size) : new Uint8Array(size).fill(block.uint(1));
  }

  // Two sizes of 10, 14 or 18 bits each follow the first four bits.
  const moreBytes = Math.max(sizeFormat, 1) + 1;
  const sizes = (first >> 4) + 16 * block.uint(moreBytes);
  const range = 1 << (4 * moreBytes + 2);
  const literals = new Uint8Array(checked(sizes % range));
  const section = block.part(Math.floor(sizes / range));
  if (type === NEW_TABLE) carried.huffman = buildHuffmanTable(section, readWeights(section));
  if (!carried.huffman) throw section.corrupt('a block reuses a Huffman table, but none came before');

  const leadingSizes = sizeFormat === 0 ? [] : [section.uint(2), section.uint(2), section.uint(2)];
  const share = Math.ceil(literals.length / (leadingSizes.length + 1));
  for (let index = 0; index <= leadingSizes.length; index++) {
    const stream = section.part(leadingSizes[index] ?? section.left);
    readStream(stream, carried.huffman, literals.subarray(index * share, (index + 1) * share));
  }
  return literals;
}

function readStream(stream: Input, table: HuffmanTable, literals: Uint8Array): void {
  const bits = new BackwardBits(stream);
  for (let at = 0; at < literals.length; at++) {
    const code = bits.peek(table.maxBits);
    literals[at] = table.symbols[code]!;
    bits.left -= table.bitCounts[code]!;
  }
  if (bits.left !== 0) throw stream.corrupt('its literals do not fill their stream');
}

/** The weights of all symbols but the last, as plain nibbles or entropy-coded with two states in turn. */
function readWeights(section: Input): number[] {
  const header = section.uint(1);
  if (header >= 128) {
    const count = header - 127;
    const nibbles = section.view((count + 1) >> 1);
    return Array.from({ length: count }, (_, index) => (nibbles[index >> 1]! >> (index & 1 ? 0 : 4)) & 15);
  }

  const coded = section.part(header);
  const table = readFseTable(coded, 6, MAX_CODE_BITS);
  const bits = new BackwardBits(coded);
  let state = bits.read(table.accuracyLog);
  let other = bits.read(table.accuracyLog);
  const weights: number[] = [];
  do {
    weights.push(table.symbols[state]!);
    if (weights.length === MAX_WEIGHTS) throw coded.corrupt('a Huffman table has too many symbols');
    [state, other] = [other, nextState(table, state, bits)];
  } while (bits.left >= 0);
  return [...weights, table.symbols[state]!];
}

function buildHuffmanTable(section: Input, givenWeights: number[]): HuffmanTable {
  const span = (weight: number) => (1 << weight) >> 1;
  const total = givenWeights.reduce((sum, weight) => sum + span(weight), 0);
  const maxBits = highBit(total) + 1;
  // The last symbol takes what is missing to the next power of two.
  const missing = (1 << maxBits) - total;
  if (total === 0 || maxBits > MAX_CODE_BITS || missing & (missing - 1)) {
    throw section.corrupt('a Huffman table does not add up');
  }
  const weights = [...givenWeights, highBit(missing) + 1];

  const symbols = new Uint8Array(1 << maxBits);
  const bitCounts = new Uint8Array(1 << maxBits);
  let code = 0;
  for (let weight = 1; weight <= maxBits; weight++) {
    for (let symbol = weights.indexOf(weight); symbol !== -1; symbol = weights.indexOf(weight, symbol + 1)) {
      symbols.fill(symbol, code, code + span(weight));
      bitCounts.fill(maxBits + 1 - weight, code, code + span(weight));
      code += span(weight);
    }
  }
  return { maxBits, symbols, bitCounts };
}
