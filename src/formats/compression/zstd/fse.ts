import type { Input } from '../input.js';
import { bitsAt, highBit, type BackwardBits } from './bits.js';

/** A finite-state entropy table (RFC 8878, 4.1): for each state, its symbol and the way to the next state. */
export interface FseTable {
  accuracyLog: number;
  symbols: Uint8Array;
  bitCounts: Uint8Array;
  baselines: Uint16Array;
}

export function nextState(table: FseTable, state: number, bits: BackwardBits): number {
  return table.baselines[state]! + bits.read(table.bitCounts[state]!);
}

/** `counts` has each symbol's share of the states, with -1 for "less than one". They add up to 2^accuracyLog. */
export function buildFseTable(accuracyLog: number, counts: readonly number[]): FseTable {
  const size = 1 << accuracyLog;
  const symbols = new Uint8Array(size);
  let firstRare = size;
  counts.forEach((count, symbol) => {
    if (count === -1) symbols[--firstRare] = symbol;
  });

  const step = (size >> 1) + (size >> 3) + 3;
  let position = 0;
  counts.forEach((count, symbol) => {
    for (let placed = 0; placed < count; placed++) {
      symbols[position] = symbol;
      do position = (position + step) & (size - 1);
      while (position >= firstRare);
    }
  });

  const bitCounts = new Uint8Array(size);
  const baselines = new Uint16Array(size);
  const ranks = counts.map(Math.abs);
  symbols.forEach((symbol, state) => {
    const rank = ranks[symbol]!++;
    bitCounts[state] = accuracyLog - highBit(rank);
    baselines[state] = (rank << bitCounts[state]) - size;
  });
  return { accuracyLog, symbols, bitCounts, baselines };
}

/** The table that yields one symbol for ever, at no cost in bits. */
export function constantTable(symbol: number): FseTable {
  return {
    accuracyLog: 0,
    symbols: Uint8Array.of(symbol),
    bitCounts: new Uint8Array(1),
    baselines: new Uint16Array(1),
  };
}

export function readFseTable(input: Input, maxAccuracyLog: number, maxSymbol: number): FseTable {
  const bytes = input.body.subarray(input.at, input.end);
  let position = 0;
  const read = (count: number) => bitsAt(bytes, (position += count) - count, count);

  const accuracyLog = read(4) + 5;
  if (accuracyLog > maxAccuracyLog) throw input.corrupt('an entropy table is too large');
  const counts: number[] = [];
  for (let unassigned = 1 << accuracyLog; unassigned > 0;) {
    // Values from 0 to unassigned + 1 are possible, and the smallest are written with one bit less.
    const width = highBit(unassigned + 1);
    const shortValues = (2 << width) - 2 - unassigned;
    let value = read(width);
    if (value >= shortValues && read(1)) value += (1 << width) - shortValues;
    counts.push(value - 1);
    unassigned -= Math.abs(value - 1);

    for (let more = value === 1; more && counts.length <= maxSymbol;) {
      const zeros = read(2);
      counts.push(...Array<number>(zeros).fill(0));
      more = zeros === 3;
    }
    if (counts.length > maxSymbol + 1) throw input.corrupt('an entropy table has too many symbols');
  }
  input.skip((position + 7) >> 3);
  return buildFseTable(accuracyLog, counts);
}
