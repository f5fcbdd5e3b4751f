/** The list that a map has under a key. It gets an empty one if it has none. */
export function listUnder<K, V>(map: Map<K, V[]>, key: K): V[] {
  let list = map.get(key);
  if (!list) map.set(key, (list = []));
  return list;
}

/** As Java's `split`, which drops empty items at the end. */
export function splitAsJava(text: string, separator: string): string[] {
  const items = text.split(separator);
  while (items.at(-1) === '') items.pop();
  return items;
}

/** Joins sequences that are each in order. */
export function* inOrder<T>(sources: Iterator<T, unknown>[], placeOf: (item: T) => number): Generator<T> {
  const heads = sources.flatMap((rest) => {
    const first = rest.next();
    return first.done ? [] : [{ rest, first: first.value }];
  });
  while (heads.length > 0) {
    const head = heads.reduce((a, b) => (placeOf(b.first) < placeOf(a.first) ? b : a));
    yield head.first;
    const next = head.rest.next();
    if (next.done) heads.splice(heads.indexOf(head), 1);
    else head.first = next.value;
  }
}
