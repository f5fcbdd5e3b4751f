import { expectObject, noteDuplicate } from './objects.js';
import { ALL_READ } from './quirks.js';
import { readLong, readString, toInt } from './scalars.js';
import type { Scanner, Token } from './scanner.js';
import { quote } from './text.js';
import { readValue, type ConfigValue } from './values.js';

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

/** The `attributes` of a topic or a group, since 5.0.0. */
export function readAttributes(scanner: Scanner): Map<string, string> {
  return readNamed(scanner, '"attributes"', () => readString(scanner));
}

/**
 * Where two entries share one Java map, fastjson 1 writes it for the first, and for the second only
 * `{"$ref":"$.topicConfigTable.first.attributes"}`, with backslashes before punctuation in the name.
 */
export function resolveSharedAttributes(entries: ReadonlyMap<string, { attributes: Map<string, string> }>): void {
  for (const entry of entries.values()) {
    const path = entry.attributes.get('$ref');
    if (path === undefined) continue;
    const owner = /^\$\.\w+\.(.*)\.attributes$/.exec(path)?.[1]?.replaceAll('\\', '');
    entry.attributes.delete('$ref');
    entry.attributes = entries.get(owner ?? '')?.attributes ?? entry.attributes;
  }
}

/** How to read each field of a Java class. */
export type FieldReaders<T> = { [Name in keyof T]-?: (scanner: Scanner) => NonNullable<T[Name]> };

/** fastjson 1 matches a field's name whatever its case, underscores and hyphens. fastjson2 wants it exact. */
export function matchesLoosely(key: string, name: string): boolean {
  return key.replace(/[-_]/g, '').toLowerCase() === name.toLowerCase();
}

/** Reads `null` if that is what comes next. */
export function takeNull(scanner: Scanner): boolean {
  const start = scanner.at;
  if (scanner.peek() === 'n' && scanner.token('a value').text === 'null') return true;
  scanner.at = start;
  return false;
}

const MOST_KEYS_KEPT = 256;
const finders = new WeakMap<object, ReturnType<typeof fieldFinder>>();

/** Returns a function that gives the field that a key stands for. Every entry of a table has the same few keys. */
function fieldFinder(readers: object): (key: string) => string | undefined {
  const names = Object.keys(readers);
  const fields = new Map<string, string | null>(names.map((name) => [name, name]));
  return (key) => {
    let name = fields.get(key);
    if (name === undefined) {
      name = names.find((known) => matchesLoosely(key, known)) ?? null;
      if (fields.size < MOST_KEYS_KEPT) fields.set(key, name);
    }
    return name ?? undefined;
  };
}

/** Reads an object into the fields that it sets. Those that `readers` lacks go to `onUnknown`. */
export function readFields<T>(
  scanner: Scanner,
  what: string,
  readers: FieldReaders<T>,
  onUnknown?: (name: string, value: ConfigValue) => void,
): Partial<T> {
  const fields: Partial<T> = {};
  let fieldFor = finders.get(readers);
  if (!fieldFor) finders.set(readers, (fieldFor = fieldFinder(readers)));
  expectObject(scanner, what, 'fields', (key) => {
    const name = fieldFor(key.text) as (keyof T & string) | undefined;
    const exact = name === key.text;
    if (name === undefined) {
      const value = readValue(scanner, 'skipped');
      onUnknown?.(key.text, value);
      return;
    }
    if (!exact) scanner.quirk(`Only some brokers take ${quote(key.text)} for "${name}"`, key.start, ALL_READ);
    if (fields[name] !== undefined) noteDuplicate(scanner, key);
    if (takeNull(scanner)) scanner.quirk(`"${name}" is null, and is read as its default or as 0`, key.start, ALL_READ);
    else fields[name] = readers[name](scanner);
  });
  return fields;
}
