export const CURLY_QUOTE = /[“”‘’＂]/;

/** What input methods, word processors and web pages put in place of the characters that JSON needs. */
const LOOK_ALIKES: readonly [RegExp, string][] = [
  [/：/, 'A full-width colon'],
  [/[，、]/, 'A full-width comma'],
  [/[０-９]/, 'A full-width digit'],
  [/[｛｝]/, 'A full-width brace'],
  [CURLY_QUOTE, 'A curly quote'],
  [/[\u00a0\u202f]/, 'A no-break space'],
  [/\u3000/, 'A full-width space'],
  [/\ufeff/, 'A stray byte-order mark'],
  [/[\u2000-\u200f\u2060]/, 'An invisible character'],
  [/[−–—]/, 'A typographic dash'],
];

/** The first such character in the text, by name and code point, since it cannot be told apart by eye. */
export function findLookAlike(text: string): { name: string; index: number } | undefined {
  const found = LOOK_ALIKES.map(([pattern, name]) => ({ name, index: text.search(pattern) }))
    .filter(({ index }) => index >= 0)
    .sort((a, b) => a.index - b.index)[0];
  if (!found) return undefined;
  const codePoint = text.charCodeAt(found.index).toString(16).toUpperCase().padStart(4, '0');
  return { name: `${found.name} (U+${codePoint})`, index: found.index };
}
