import type { Input } from '../input.js';
import type { Output } from '../output.js';
import { BackwardBits } from './bits.js';
import { buildFseTable, constantTable, nextState, readFseTable, type FseTable } from './fse.js';
import { MAX_BLOCK_SIZE } from './literals.js';

/** What one block's sequences leave for the next. */
export interface SequenceState {
  frameStart: number;
  /** The last three match distances, newest first. */
  distances: number[];
  tables: FseTable[];
}

const times = (count: number, value: number) => Array<number>(count).fill(value);

/** A length is a code's baseline plus some extra bits, and each baseline starts where the one before ends. */
function lengthCodes(smallest: number, extraBits: number[]): { baselines: Int32Array; extraBits: Uint8Array } {
  const baselines = extraBits.map((_, code) => extraBits.slice(0, code).reduce((sum, n) => sum + 2 ** n, smallest));
  return { baselines: Int32Array.from(baselines), extraBits: Uint8Array.from(extraBits) };
}

// The constants of RFC 8878, 3.1.1.3.2.
const LONG_CODES = [7, 8, 9, 10, 11, 12, 13, 14, 15, 16];
const LITERAL_LENGTHS = lengthCodes(0, [...times(16, 0), 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, ...LONG_CODES]);
const MATCH_LENGTHS = lengthCodes(3, [...times(32, 0), 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, ...LONG_CODES]);

/** Literal lengths, offsets and match lengths, in the order of their tables in a block. */
const ALPHABETS = [
  {
    maxAccuracyLog: 9,
    maxSymbol: 35,
    predefined: buildFseTable(6, [
      4,
      3,
      ...times(11, 2),
      1,
      1,
      1,
      ...times(9, 2),
      3,
      2,
      ...times(5, 1),
      ...times(4, -1),
    ]),
  },
  {
    maxAccuracyLog: 8,
    maxSymbol: 31,
    predefined: buildFseTable(5, [...times(6, 1), 2, 2, 2, ...times(15, 1), ...times(5, -1)]),
  },
  {
    maxAccuracyLog: 9,
    maxSymbol: 52,
    predefined: buildFseTable(6, [1, 4, 3, ...times(6, 2), ...times(37, 1), ...times(7, -1)]),
  },
];

const PREDEFINED = 0;
const CONSTANT = 1;
const NEW_TABLE = 2;

/** Reads a block's sequences section. Each sequence puts out some of `literals`, then repeats earlier output. */
export function runSequences(block: Input, literals: Uint8Array, output: Output, carried: SequenceState): void {
  const ceiling = output.length + MAX_BLOCK_SIZE;
  let used = 0;
  let count = readCount(block);
  if (count > 0) {
    carried.tables = readTables(block, carried.tables);
    const [literalTable, offsetTable, matchTable] = carried.tables as [FseTable, FseTable, FseTable];
    const bits = new BackwardBits(block);
    let literalState = bits.read(literalTable.accuracyLog);
    let offsetState = bits.read(offsetTable.accuracyLog);
    let matchState = bits.read(matchTable.accuracyLog);

    while (count-- > 0) {
      const offsetCode = offsetTable.symbols[offsetState]!;
      const offset =
        offsetCode > 24 ? 2 ** offsetCode + bits.readLong(offsetCode) : (1 << offsetCode) + bits.read(offsetCode);
      const matchCode = matchTable.symbols[matchState]!;
      const literalCode = literalTable.symbols[literalState]!;
      // Most lengths are short and have no extra bits.
      let matchLength = MATCH_LENGTHS.baselines[matchCode]!;
      if (matchCode >= 32) matchLength += bits.read(MATCH_LENGTHS.extraBits[matchCode]!);
      let literalLength = LITERAL_LENGTHS.baselines[literalCode]!;
      if (literalCode >= 16) literalLength += bits.read(LITERAL_LENGTHS.extraBits[literalCode]!);
      if (used + literalLength > literals.length || output.length + literalLength + matchLength > ceiling) {
        throw block.corrupt('a sequence does not fit its block');
      }
      const distance = distanceOf(offset, literalLength, carried.distances);
      output.sequence(block, literals, used, literalLength, distance, matchLength, carried.frameStart);
      used += literalLength;
      if (count === 0) break;
      // The first two states take at most 18 bits, so one read serves both.
      const matchBits = matchTable.bitCounts[matchState]!;
      const both = bits.read(literalTable.bitCounts[literalState]! + matchBits);
      literalState = literalTable.baselines[literalState]! + (both >> matchBits);
      matchState = matchTable.baselines[matchState]! + (both & ((1 << matchBits) - 1));
      offsetState = nextState(offsetTable, offsetState, bits);
    }
    if (bits.left !== 0) throw block.corrupt('its sequences do not fill their stream');
  }
  if (block.left > 0) throw block.corrupt('a block has bytes left over');
  output.append(block, literals, used);
}

function readCount(block: Input): number {
  const first = block.uint(1);
  if (first < 128) return first;
  return first < 255 ? ((first - 128) << 8) + block.uint(1) : block.uint(2) + 0x7f00;
}

function readTables(block: Input, previous: FseTable[]): FseTable[] {
  const modes = block.uint(1);
  return ALPHABETS.map(({ maxAccuracyLog, maxSymbol, predefined }, index) => {
    const mode = (modes >> (6 - 2 * index)) & 3;
    if (mode === PREDEFINED) return predefined;
    if (mode === NEW_TABLE) return readFseTable(block, maxAccuracyLog, maxSymbol);
    if (mode === CONSTANT) {
      const symbol = block.uint(1);
      if (symbol > maxSymbol) throw block.corrupt('a sequence code is out of range');
      return constantTable(symbol);
    }
    if (!previous[index]) throw block.corrupt('a block reuses an entropy table, but none came before');
    return previous[index];
  });
}

/** Offsets 1 to 3 name a recent distance, shifted by one after no literals (3.1.1.5). Updates `recent`. */
function distanceOf(offset: number, literalLength: number, recent: number[]): number {
  const index = offset > 3 ? -1 : offset - (literalLength > 0 ? 1 : 0);
  if (index === 0) return recent[0]!;
  const distance = index < 0 ? offset - 3 : index < 3 ? recent[index]! : recent[0]! - 1;
  if (index !== 1) recent[2] = recent[1]!;
  recent[1] = recent[0]!;
  recent[0] = distance;
  return distance;
}
