import { decodeText } from '../bytes.js';
import { charsetOf } from '../charset.js';
import type { FormatErrorCode } from '../error-codes.js';
import { FormatError } from '../errors.js';
import { READERS, type ConfigQuirk, type Outcomes } from './quirks.js';
import { lineAndColumn, quote } from './text.js';

/** The largest config file that is read. `consumerOffset.json` reaches tens of megabytes on a busy broker. */
export const MAX_CONFIG_BYTES = 128 * 1024 * 1024;

/** How deep objects and lists may nest. A broker's own files stay under ten levels. */
export const MAX_CONFIG_DEPTH = 64;

/** The most entries, list items, objects and lists in one file. Each costs far more memory decoded than its few bytes on disk. */
export const MAX_CONFIG_ENTRIES = 8_000_000;

/** A mistake that a script made once it has made on every line, and the first few tell the story. */
const MAX_QUIRKS_OF_A_KIND = 10;

/** A config file's bytes, and what has been found wrong with them. */
export class Source {
  quirks: ConfigQuirk[] = [];
  /** Where the file ends, or else where its trailing NUL bytes begin. */
  protected readonly end: number;
  /** A 4.x broker writes in its JVM's charset. */
  protected readonly decoder;
  private readonly quirkCounts = new Map<string, number>();

  constructor(
    readonly bytes: Uint8Array,
    charset = charsetOf(bytes),
  ) {
    if (bytes.length === 0) throw new FormatError('config-empty', 'The file is empty.', 0);
    if (bytes.length > MAX_CONFIG_BYTES) {
      const message = `The file has ${bytes.length} bytes, and the limit for a config file is ${MAX_CONFIG_BYTES}.`;
      throw new FormatError('config-too-large', message, MAX_CONFIG_BYTES);
    }
    if (charset.startsWith('UTF-16')) {
      throw new FormatError('config-encoding', 'The file is saved as UTF-16, and a broker needs UTF-8.', 0);
    }
    this.decoder = new TextDecoder(charset, { ignoreBOM: true });
    this.end = bytes.length;
    while (bytes[this.end - 1] === 0) this.end--;
    if (this.end === 0) {
      const message = `The file holds only NUL bytes (${bytes.length}), as after a power loss during a save.`;
      throw new FormatError('config-zeroed', message, 0);
    }
  }

  error(code: FormatErrorCode, cause: string, position: number): FormatError {
    return new FormatError(code, this.locate(cause, position), position);
  }

  /** The error for text that does not belong between `start` and `end`, naming a look-alike character if there is one. */
  unexpected(expected: string, start: number, end: number): FormatError {
    if (start >= this.bytes.length) return this.truncated();
    const nul = this.bytes.subarray(0, start).indexOf(0);
    if (nul !== -1)
      return this.error('config-syntax', 'The text has NUL bytes, as from a crash or in UTF-16 with no mark', nul);
    const raw = this.bytes.subarray(start, Math.min(end, start + 256));
    const text = decodeText(raw);
    const lookAlike = findLookAlike(text);
    if (lookAlike) {
      const position = start + new TextEncoder().encode(text.slice(0, lookAlike.index)).length;
      return this.error('config-syntax', `${lookAlike.name} is not valid here`, position);
    }
    if (text.startsWith('#')) return this.error('config-syntax', 'No broker accepts a # comment', start);
    return this.error('config-syntax', `Expected ${expected}, but found ${quote(text)}`, start);
  }

  truncated(): FormatError {
    const rest = this.end < this.bytes.length ? 'turns into NUL bytes' : 'ends';
    return this.error('config-truncated', `The file is cut short: it ${rest} before its closing brace`, this.end);
  }

  quirk(cause: string, position: number, outcomes: Outcomes): void {
    const kind = Object.values(outcomes).join();
    const count = this.quirkCounts.get(kind) ?? 0;
    if (count === MAX_QUIRKS_OF_A_KIND) return;
    this.quirkCounts.set(kind, count + 1);
    this.quirks.push({ cause: this.locate(cause, position), position, outcomes: { ...outcomes } });
  }

  /** Throws if no broker is left that would load the file, be it that each stumbles on something else. */
  assertSomeBrokerLoads(): void {
    const fatal = READERS.map((reader) => this.quirks.find(({ outcomes }) => outcomes[reader] === 'rejected'));
    if (fatal.includes(undefined)) return;
    const causes = this.quirks.filter((quirk) => fatal.includes(quirk));
    throw new FormatError('config-syntax', causes.map(({ cause }) => cause).join(' '), causes[0]!.position);
  }

  private locate(cause: string, position: number): string {
    return `${cause} (${lineAndColumn(this.bytes, position)}).`;
  }
}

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
function findLookAlike(text: string): { name: string; index: number } | undefined {
  const found = LOOK_ALIKES.map(([pattern, name]) => ({ name, index: text.search(pattern) }))
    .filter(({ index }) => index >= 0)
    .sort((a, b) => a.index - b.index)[0];
  if (!found) return undefined;
  const codePoint = text.charCodeAt(found.index).toString(16).toUpperCase().padStart(4, '0');
  return { name: `${found.name} (U+${codePoint})`, index: found.index };
}
