import { FASTJSON2_REJECTS, OLDER_FASTJSON2_REJECTS } from './quirks.js';
import { CURLY_QUOTE, MAX_CONFIG_DEPTH, MAX_CONFIG_ENTRIES, Source } from './source.js';
import { BOM_SIZE, hasBom, LINE_FEED } from './text.js';

/** A string, or a run of unquoted characters, with its span in bytes. */
export interface Token {
  text: string;
  quoted: boolean;
  start: number;
  end: number;
}

const byteSet = (characters: string) =>
  Array.from({ length: 256 }, (_, byte) => characters.includes(String.fromCharCode(byte)));

const SPACES = byteSet(' \t\r\n\f\b');
const PUNCTUATION = byteSet('{}[],:"\'/=;#');
const STAR = 0x2a;
const SLASH = 0x2f;
const BACKSLASH = 0x5c;
/** Old DOS tools end a file with this byte, and fastjson takes it for the end. */
const END_OF_FILE = 0x1a;

const ESCAPE = /^\\(?:u([\da-fA-F]{4})|x([\da-fA-F]{2})|([0-7])|([^]))/;
const ESCAPED: Partial<Record<string, string>> = { b: '\b', f: '\f', F: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

const RECENT_TEXTS = 1024;

const isControl = (byte: number) => byte < 0x20 || byte === 0x7f;

/** Walks the bytes themselves, so that a position is a byte offset and a large file is never held as one string. */
export class Scanner extends Source {
  at = hasBom(this.bytes) ? BOM_SIZE : 0;
  /** Counts the keys without quotes, which fastjson2 can read but cannot skip. */
  bareKeys = 0;
  private depth = 0;
  private entries = 0;
  private readonly recent = new Array<string>(RECENT_TEXTS).fill('');
  private readonly buffer = Buffer.from(this.bytes.buffer, this.bytes.byteOffset, this.bytes.length);

  /** The next byte as a character, or '' at the end. */
  peek(): string {
    const byte = this.bytes[this.at];
    return byte === undefined ? '' : String.fromCharCode(byte);
  }

  take(character: string): boolean {
    if (this.bytes[this.at] !== character.charCodeAt(0)) return false;
    this.at++;
    return true;
  }

  /** Passes spaces and comments, and returns the position of the first comment. */
  skipBlank(): number | undefined {
    let comment: number | undefined;
    for (let byte = this.bytes[this.at]; byte !== undefined; byte = this.bytes[this.at]) {
      const start = this.at;
      if (byte > SLASH && !isControl(byte)) break;
      if (SPACES[byte]) this.at++;
      else if (isControl(byte)) this.skipControls(byte);
      else if (byte === SLASH && this.skipComment()) comment ??= start;
      else break;
    }
    return comment;
  }

  /** Reads a key or a plain value. `expected` names it in the error if there is none. */
  token(expected: string): Token {
    const start = this.at;
    if (this.take('"') || this.take("'")) return { text: this.stringRest(), quoted: true, start, end: this.at };
    this.at = this.wordEnd();
    if (this.at === start) throw this.unexpectedNext(expected);
    // The word may be only the start of what was written, so it is not to blame.
    if (this.depth > 0 && this.at === this.end) throw this.truncated();
    return { text: this.text(start, this.at), quoted: false, start, end: this.at };
  }

  unexpectedNext(expected: string): Error {
    return this.unexpected(expected, this.at, Math.max(this.wordEnd(), this.at + 1));
  }

  /** Runs `read` one level of nesting deeper. */
  nested(read: () => void): void {
    if (this.depth === MAX_CONFIG_DEPTH) {
      throw this.error('config-too-deep', `The file nests deeper than the limit of ${MAX_CONFIG_DEPTH}`, this.at);
    }
    this.countEntry();
    this.depth++;
    try {
      read();
    } finally {
      this.depth--;
    }
  }

  /** Whether an object with so many entries can begin here, within the limits. If so, they are counted. */
  admits(entries: number): boolean {
    if (this.depth === MAX_CONFIG_DEPTH || this.entries + 1 + entries > MAX_CONFIG_ENTRIES) return false;
    this.entries += 1 + entries;
    return true;
  }

  countEntry(): void {
    if (++this.entries <= MAX_CONFIG_ENTRIES) return;
    throw this.error('config-too-large', `The file has more entries than the limit of ${MAX_CONFIG_ENTRIES}`, this.at);
  }

  private skipControls(byte: number): void {
    const start = this.at;
    while (this.bytes[this.at] === byte) this.at++;
    if (this.depth === 0 && (byte === 0 || (byte === END_OF_FILE && this.peek() === ''))) return;
    const what = byte === 0 ? 'NUL bytes stand' : `The control character 0x${byte.toString(16)} stands`;
    this.quirk(`${what} in the text`, start, byte === 0 ? OLDER_FASTJSON2_REJECTS : FASTJSON2_REJECTS);
  }

  private skipComment(): boolean {
    const { bytes } = this;
    let end = this.at + 2;
    if (bytes[end - 1] === SLASH) {
      end = bytes.indexOf(LINE_FEED, end);
    } else if (bytes[end - 1] === STAR) {
      do end = bytes.indexOf(SLASH, end + 1);
      while (end !== -1 && bytes[end - 1] !== STAR);
    } else return false;
    this.at = end === -1 ? bytes.length : end + 1;
    return true;
  }

  private wordEnd(): number {
    let end = this.at;
    for (let byte = this.bytes[end]; byte !== undefined; byte = this.bytes[++end]) {
      if (byte === 0x20 || isControl(byte) || PUNCTUATION[byte]) break;
    }
    return end;
  }

  private stringRest(): string {
    const opening = this.at - 1;
    const closing = this.bytes[opening]!;
    let text = '';
    let from = this.at;
    const { bytes } = this;
    let plainEnd = from;
    let hash = 0;
    for (let byte = bytes[from]!; byte < 0x80 && byte !== closing && byte !== BACKSLASH; byte = bytes[++plainEnd]!)
      hash = (Math.imul(hash, 31) + byte) | 0;
    this.at = plainEnd;
    if (bytes[plainEnd] === closing) return this.ascii(from, this.at++, hash);
    for (let byte = this.bytes[this.at]; byte !== closing; byte = this.bytes[this.at]) {
      if (byte === undefined) throw this.unclosedString(opening);
      if (byte === BACKSLASH) {
        text += this.text(from, this.at) + this.escape(closing);
        from = this.at;
      } else this.at += this.startsDoubleByte(byte) ? 2 : 1;
    }
    return text + this.text(from, this.at++);
  }

  private unclosedString(opening: number): Error {
    const curly = CURLY_QUOTE.test(this.text(opening, this.bytes.length));
    return curly ? this.unexpected('a closing quote', opening, this.bytes.length) : this.truncated();
  }

  /** In GBK the second byte of a character can be that of a backslash. */
  private startsDoubleByte(byte: number): boolean {
    return byte > 0x80 && this.decoder.encoding === 'gb18030' && this.bytes[this.at + 1]! >= 0x40;
  }

  private escape(closing: number): string {
    const match = ESCAPE.exec(String.fromCharCode(...this.bytes.subarray(this.at, this.at + 6)));
    if (!match) throw this.truncated();
    const [whole, unicode, hex, octal, letter = ''] = match;
    const digits = unicode ?? hex ?? octal;
    const character = digits ? String.fromCharCode(parseInt(digits, 16)) : ESCAPED[letter];
    if (!character && !'"\'/\\'.includes(letter)) {
      if (!this.bytes.includes(closing, this.at)) throw this.truncated();
      throw this.error('config-syntax', 'A backslash in a string starts no valid escape', this.at);
    }
    this.at += whole.length;
    return character ?? letter;
  }

  text(start: number, end: number): string {
    const { bytes } = this;
    let hash = 0;
    for (let at = start; at < end; at++) {
      const byte = bytes[at]!;
      if (byte >= 0x80) return this.decoder.decode(bytes.subarray(start, end));
      hash = (Math.imul(hash, 31) + byte) | 0;
    }
    return this.ascii(start, end, hash);
  }

  /** Nearly every token is short ASCII, and the same as a recent one. That string then serves again. */
  private ascii(start: number, end: number, hash: number): string {
    const { bytes, recent } = this;
    const slot = hash & (RECENT_TEXTS - 1);
    const known = recent[slot]!;
    let same = known.length === end - start ? 0 : -1;
    while (same >= 0 && same < known.length && known.charCodeAt(same) === bytes[start + same]) same++;
    return same === known.length ? known : (recent[slot] = this.buffer.toString('latin1', start, end));
  }
}
