import { readString } from './scalars.js';
import type { Scanner } from './scanner.js';
import { readNamed } from './tables.js';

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
