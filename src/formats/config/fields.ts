import { expectObject, noteDuplicate } from './objects.js';
import { ALL_READ } from './quirks.js';
import type { Scanner } from './scanner.js';
import { quote } from './text.js';
import { readValue, type ConfigValue } from './values.js';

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

/** Reads an object into the fields that it sets. Those that `readers` lacks go to `onUnknown`. */
export function readFields<T>(
  scanner: Scanner,
  what: string,
  readers: FieldReaders<T>,
  onUnknown?: (name: string, value: ConfigValue) => void,
): Partial<T> {
  const fields: Partial<T> = {};
  expectObject(scanner, what, 'fields', (key) => {
    const exact = Object.hasOwn(readers, key.text);
    const name = (exact ? key.text : Object.keys(readers).find((known) => matchesLoosely(key.text, known))) as
      (keyof T & string) | undefined;
    if (name === undefined) {
      const value = readValue(scanner, 'skipped');
      onUnknown?.(key.text, value);
      return;
    }
    if (!exact) scanner.quirk(`Only some brokers take ${quote(key.text)} for "${name}"`, key.start, ALL_READ);
    if (name in fields) noteDuplicate(scanner, key);
    if (takeNull(scanner)) scanner.quirk(`"${name}" is null, and is read as its default or as 0`, key.start, ALL_READ);
    else fields[name] = readers[name](scanner);
  });
  return fields;
}
