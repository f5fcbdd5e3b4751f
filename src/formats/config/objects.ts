import {
  ALL_READ,
  ALL_REJECT,
  FASTJSON1_REJECTS,
  FASTJSON2_REJECTS,
  FIRST_FASTJSON2_REJECTS,
  OLDER_FASTJSON2_REJECTS,
  type Outcomes,
} from './quirks.js';
import type { Scanner, Token } from './scanner.js';
import { CURLY_QUOTE } from './source.js';
import { quote } from './text.js';

const NAMED_SLIPS = {
  missingComma: FASTJSON1_REJECTS,
  leadingComma: FASTJSON2_REJECTS,
  doubledComma: ALL_READ,
  trailingComma: ALL_READ,
  commentAfterComma: ALL_READ,
  commentBeforeColon: FASTJSON2_REJECTS,
  commentAfterColon: FASTJSON2_REJECTS,
};

/**
 * fastjson has separate code for a map with integer keys, a map with names, a class's fields, and a field that it
 * does not know and skips. Each forgives other slips. The outcomes here were measured on the releases' jars.
 */
const SLIPS = {
  numbered: {
    missingComma: ALL_READ,
    leadingComma: ALL_REJECT,
    doubledComma: ALL_REJECT,
    trailingComma: ALL_READ,
    commentAfterComma: FASTJSON2_REJECTS,
    commentBeforeColon: FASTJSON2_REJECTS,
    commentAfterColon: ALL_READ,
  },
  named: NAMED_SLIPS,
  fields: { ...NAMED_SLIPS, commentAfterComma: FIRST_FASTJSON2_REJECTS, commentBeforeColon: ALL_REJECT },
  skipped: {
    ...NAMED_SLIPS,
    missingComma: ALL_REJECT,
    doubledComma: FASTJSON2_REJECTS,
    trailingComma: FASTJSON2_REJECTS,
    commentAfterComma: FASTJSON2_REJECTS,
  },
};

/** `any` is for a file whose Java class we do not know: each key shows which kind its object is. */
type ObjectKind = keyof typeof SLIPS | 'any';

/** fastjson 1 takes every character beyond Latin-1 for a letter, curly quotes included. */
const BARE_NAME = /^[A-Za-z_\u0100-\uffff][\w\u0100-\uffff]*$/;
const BARE_NUMBER = /^[+-]?\d[\d.]*L?$/;
const PLAIN_WORD = /^[\w.+-]+$/;

/**
 * Reads the object at the scanner's place, and calls `readValue` with the scanner on each value.
 * `readKey` stands in for the usual reading of a key.
 */
export function readObject(
  scanner: Scanner,
  kind: ObjectKind,
  readValue: (key: Token) => void,
  readKey?: () => Token,
): void {
  scanner.nested(() => {
    let slips = SLIPS[kind === 'any' ? 'named' : kind];
    scanner.at++;
    scanner.skipBlank();
    for (let first = true; ; first = false) {
      const gap = scanner.at;
      let commas = 0;
      for (; scanner.take(','); commas++) passBlank(scanner, slips.commentAfterComma);
      if (first && commas > 0) slip(scanner, slips.leadingComma, 'A comma stands before the first entry', gap);
      else if (commas > 1) slip(scanner, slips.doubledComma, 'A comma is doubled', gap);
      if (scanner.take('}')) {
        if (commas > 0) slip(scanner, slips.trailingComma, 'A comma follows the last entry of an unknown field', gap);
        return;
      }

      scanner.countEntry();
      const key = readKey ? readKey() : scanner.token('a key or "}"');
      if (kind === 'any') slips = SLIPS[BARE_NUMBER.test(key.text) ? 'numbered' : 'named'];
      passBlank(scanner, slips.commentBeforeColon);
      if (!scanner.take(':')) throw missingColon(scanner, key);
      if (!first && commas === 0) slip(scanner, slips.missingComma, 'A comma is missing between two entries', gap);
      if (!key.quoted) {
        scanner.bareKeys++;
        if (slips !== SLIPS.numbered) noteBareKey(scanner, key, kind);
      }

      passBlank(scanner, slips.commentAfterColon);
      readValue(key);
      passBlank(scanner, FASTJSON2_REJECTS);
    }
  });
  // After a map, unlike any other value, a comment troubles no release.
  if (kind === 'numbered' || kind === 'named') scanner.skipBlank();
}

function slip(scanner: Scanner, outcomes: Outcomes, cause: string, position: number): void {
  if (outcomes !== ALL_READ) scanner.quirk(cause, position, outcomes);
}

/** `outcomes` are those of a comment in it. */
function passBlank(scanner: Scanner, outcomes: Outcomes): void {
  const comment = scanner.skipBlank();
  if (comment !== undefined) slip(scanner, outcomes, 'A comment stands among the entries', comment);
}

/** Like {@link readObject}, where nothing but an object will do. `name` is for the error. */
export function expectObject(scanner: Scanner, name: string, kind: ObjectKind, readValue: (key: Token) => void): void {
  if (scanner.peek() !== '{') throw notAnObject(scanner, name);
  readObject(scanner, kind, readValue);
}

export function noteDuplicate(scanner: Scanner, key: Token): void {
  scanner.quirk(`The key ${quote(key.text)} appears twice, and only the last one counts`, key.start, ALL_READ);
}

function noteBareKey(scanner: Scanner, key: Token, kind: ObjectKind): void {
  if (kind === 'skipped' && BARE_NUMBER.test(key.text)) {
    scanner.quirk(
      `The key ${key.text.slice(0, 20)} in an unknown field has no quotes`,
      key.start,
      OLDER_FASTJSON2_REJECTS,
    );
  } else if (BARE_NAME.test(key.text)) {
    const fault = CURLY_QUOTE.test(key.text) ? 'is in curly quotes' : 'has no quotes';
    scanner.quirk(`The key ${quote(key.text)} ${fault}`, key.start, FASTJSON2_REJECTS);
  } else throw scanner.unexpected('a name in quotes', key.start, key.end);
}

function missingColon(scanner: Scanner, key: Token): Error {
  if (scanner.peek() === '') return scanner.truncated();
  const garbled = key.quoted ? CURLY_QUOTE.test(key.text) : !PLAIN_WORD.test(key.text);
  if (garbled) return scanner.unexpected('a key', key.start, key.end);
  const before = String.fromCharCode(...scanner.bytes.subarray(Math.max(key.start - 2, 0), key.start));
  if (/^\d[, ]\d{3}$/.test(before + key.text)) {
    return scanner.error('config-value', 'A number has a thousands separator', key.start - 1);
  }
  return scanner.unexpectedNext(`":" after the key ${quote(key.text)}`);
}

function notAnObject(scanner: Scanner, name: string): Error {
  const start = scanner.at;
  if (scanner.peek() !== '[') {
    const token = scanner.token('"{"');
    if (!token.quoted && !PLAIN_WORD.test(token.text)) return scanner.unexpected('"{"', start, token.end);
  }
  return scanner.error('config-value', `${name} must be an object in braces`, start);
}
