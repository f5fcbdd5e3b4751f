import { expectObject, noteDuplicate } from './objects.js';
import { readLong, toInt } from './scalars.js';
import type { Scanner, Token } from './scanner.js';

/** Reads a map from a delay level or a queue id to an offset. `what` names it in the error. */
export function readOffsets(scanner: Scanner, what: string): Map<number, bigint> {
  const offsets = new Map<number, bigint>();
  expectObject(scanner, what, 'numbered', (key) => {
    const id = toInt(scanner, key);
    if (offsets.has(id)) noteDuplicate(scanner, key);
    offsets.set(id, readLong(scanner));
  });
  return offsets;
}

/** Reads a map from names to whatever `readEntry` returns. */
export function readNamed<T>(scanner: Scanner, what: string, readEntry: (key: Token) => T): Map<string, T> {
  const entries = new Map<string, T>();
  expectObject(scanner, what, 'named', (key) => {
    if (entries.has(key.text)) noteDuplicate(scanner, key);
    entries.set(key.text, readEntry(key));
  });
  return entries;
}
