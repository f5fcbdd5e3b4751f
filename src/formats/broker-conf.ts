import { parseLines, type Pair } from 'dot-properties';
import { readSettings, SETTING_KEYS, type BrokerSettings, type ConfProblem } from './broker-settings.js';
import { charsetOf } from './charset.js';
import { BOM_SIZE, hasBom, lineAndColumn, quote } from './config/text.js';
import { FormatError } from './errors.js';

export type { BrokerRole, BrokerSettings, ConfProblem } from './broker-settings.js';

export const MAX_CONF_BYTES = 1024 * 1024;

/** A broker's `-c` file, usually `broker.conf`. */
export interface BrokerConf {
  /** Every key and value as `Properties.load` gives it: read as ISO-8859-1, with trailing spaces. */
  properties: Map<string, string>;
  /** What the broker makes of the keys that bear on its store. */
  settings: BrokerSettings;
  /** Where that is not what the file's author will have meant. */
  problems: ConfProblem[];
}

const KEYS_BY_LOWER_CASE = new Map(SETTING_KEYS.map((key) => [key.toLowerCase(), key]));

/** Reads `broker.conf` as the broker does. */
export function decodeBrokerConf(bytes: Uint8Array): BrokerConf {
  assertText(bytes);
  const text = Buffer.from(bytes).toString('latin1');
  const properties = new Map<string, string>();
  const problems: ConfProblem[] = [];

  for (const line of parseLines(text, true)) {
    if (line.type !== 'PAIR') continue;
    const { key, value, range } = line as Required<Pair>;
    const written = text.slice(range[0], range[3]);
    const problem = findLineProblem(key, value, written, properties.get(key), range[0] === 0 && hasBom(bytes));
    if (problem) problems.push(problem);
    properties.set(key, value);
  }
  return { properties, settings: readSettings(properties, problems), problems };
}

function assertText(bytes: Uint8Array): void {
  if (bytes.length > MAX_CONF_BYTES) {
    const message = `The file has ${bytes.length} bytes, and the limit for a broker.conf is ${MAX_CONF_BYTES}.`;
    throw new FormatError('conf-too-large', message, MAX_CONF_BYTES);
  }
  if (charsetOf(bytes).startsWith('UTF-16')) {
    throw new FormatError('conf-encoding', 'The file is saved as UTF-16, in which a broker finds no setting.', 0);
  }
  const nul = bytes.indexOf(0);
  if (nul !== -1) {
    throw new FormatError(
      'conf-binary',
      `The file is not text: it has a NUL byte (${lineAndColumn(bytes, nul)}).`,
      nul,
    );
  }
}

/** What goes wrong before a value reaches its setting. `written` is the line with its escapes still in it. */
function findLineProblem(
  key: string,
  value: string,
  written: string,
  earlierValue: string | undefined,
  afterBom: boolean,
): ConfProblem | undefined {
  const escapes: string[] = written.match(/\\(?:u[\da-fA-F]{4}|[^])/g) ?? [];
  if (escapes.includes('\\u')) {
    return { key, cause: `The line of ${quote(key)} has \\u without four hex digits, so the broker does not start.` };
  }
  if (!SETTING_KEYS.includes(key)) return findMistypedKey(afterBom ? key.slice(BOM_SIZE) : key, afterBom);
  if (escapes.some((escape) => /^\\\w$/.test(escape))) {
    return { key, cause: `${key} is read as ${quote(value)}, as a backslash starts an escape: write \\\\ or /.` };
  }
  if (earlierValue !== undefined && earlierValue !== value) {
    return { key, cause: `${key} is set twice, and ${quote(value)} replaces ${quote(earlierValue)}.` };
  }
  return undefined;
}

function findMistypedKey(written: string, afterBom: boolean): ConfProblem | undefined {
  const [, before = '', name = '', after = ''] = /^(["'\x80-\xff]*)([a-zA-Z]+)(["'\x80-\xff]|$)/.exec(written) ?? [];
  const key = KEYS_BY_LOWER_CASE.get(name.toLowerCase());
  if (key === undefined) return undefined;
  let fault = `it is spelt ${quote(name)}, and case matters`;
  if (afterBom) fault = "the file's byte-order mark is glued to it";
  else if (/["']/.test(before + after)) fault = 'it is in quotes';
  else if (before || after) fault = 'a character beyond ASCII touches it, such as a full-width = or a no-break space';
  return { key, cause: `The broker ignores ${key}: ${fault}.` };
}
