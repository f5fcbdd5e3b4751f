import type { FindingCode } from '../../findings/codes.js';
import { badOption, MqstoreError } from '../../formats/errors.js';
import { option } from '../../formats/voice.js';
import { explained, ifPossible } from '../../store/errors.js';
import { readLayout, type StoreOptions } from '../../store/layout.js';
import { recordAt } from '../../store/log/log-reader.js';
import { statOf } from '../../store/read.js';
import { TextLines, type TextOptions, type TextSource } from '../../store/text/text-lines.js';
import { CATALOGUE } from '../../subjects/index.js';
import { roleOf, type Role } from '../../survey/survey.js';
import { excerpt } from '../../text/wording.js';
import { parseZone } from '../../text/zone.js';
import { phrasesOf, sampleOf } from './phrases.js';
import type { Reading } from './reader.js';
import type { ExplainReport, LogExplanation, Verdict } from './report.js';
import { Sighting, type Case } from './rule.js';
import { RULES } from './rules.js';
import { StoreFacts } from './store-facts.js';
import { suggest, wallClock, type Setting } from './suggest.js';
import { Tally, type Group } from './tally.js';

/** A finding code or the text of log lines; a log file; or a stream of a log. A string is never taken for a path. */
export type ExplainInput = string | { path: string } | AsyncIterable<Uint8Array | string>;

export interface ExplainOptions extends StoreOptions, TextOptions {
  /** The store of the broker that wrote the log. Lines are tied to its levels, queues and files. */
  store?: string;
  /** Overrides the conf's `brokerRole`. Some lines are harmless on a slave. */
  role?: Role;
  /** The zone in which the log was written, such as `Asia/Shanghai`. Suggested commands repeat it. */
  timeZone?: string;
}

const UNKNOWN_LISTED = 10;
const VERDICTS: Verdict[] = ['needs-action', 'depends', 'harmless'];

/** Says what finding codes and a broker's log lines mean, and what to run next. Several inputs are read as one log. */
export function explain(
  input: ExplainInput | readonly ExplainInput[],
  options: ExplainOptions = {},
): Promise<ExplainReport> {
  return explained(async () => {
    options.signal?.throwIfAborted();
    parseZone(options.timeZone);
    if (options.store === undefined && (options.conf !== undefined || options.logDirs?.length)) {
      throw badOption(`A conf and log folders describe a store. Name the store too, with ${option('--store')}.`);
    }
    const layout = options.store === undefined ? undefined : readLayout(options.store, options);
    const tally = new Tally(roleOf(layout, options) === 'slave');
    const codes = new Set<FindingCode>();
    const inputs = [input].flat();
    const incomplete = [];
    const absent = [];
    for (const each of inputs) {
      const named = typeof each === 'string' ? codesIn(each) : undefined;
      try {
        if (named) for (const code of named) codes.add(code);
        else incomplete.push(...(await read(each, tally, options)));
      } catch (error) {
        // Not every broker has written each of its logs.
        if (!(error instanceof MqstoreError && error.code === 'file-not-found')) throw error;
        if (absent.push(error) === inputs.length) throw absent[0]!;
        incomplete.push(`There is no file ${(each as { path: string }).path}, so only the rest was read.`);
      }
    }

    const { groups, lines, unknown } = tally;
    const store = layout && groups.length > 0 ? await StoreFacts.read(layout) : undefined;
    const timeZone = options.timeZone ?? (store && zoneShownBy(groups, store));
    const setting = { root: layout?.root, options, timeZone };
    const entries = groups.map((group) => entryOf(group, setting, store));
    return {
      store: layout?.root ?? null,
      codes: [...codes].map((code) => ({ code, ...CATALOGUE[code], command: suggest(['verify'], setting) })),
      entries: entries.sort((a, b) => VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict)),
      lines,
      unknown: unknown.slice(0, UNKNOWN_LISTED),
      incomplete,
      timeZone: timeZone ?? null,
    };
  });
}

/** Returns why the input ended early, if it did. */
async function read(input: ExplainInput, tally: Tally, options: TextOptions): Promise<string[]> {
  const source = sourceOf(input);
  const log = new TextLines(source, typeof input === 'string' ? { ...options, charset: undefined } : options);
  const before = tally.lines.explained;
  for await (const batch of log) for (const line of batch) tally.add(line);
  tally.end();
  if (typeof input === 'string' && /^\s*[\w-]+\s*$/.test(input) && tally.lines.explained === before)
    throw unknownCode(input);
  if (typeof input === 'string' && tally.lines.explained === before && mayBePath(input))
    return [
      `"${excerpt(input)}" was read as the text of a log line. To read the file of that name, give { path: ${JSON.stringify(excerpt(input))} }.`,
    ];
  return log.incomplete === undefined ? [] : [`${typeof source === 'string' ? `${source}: ` : ''}${log.incomplete}`];
}

function mayBePath(text: string): boolean {
  return (
    /^\S*([/\\]|\.(log|gz)\b)\S*$/.test(text) || (!/[\n\0]/.test(text) && ifPossible(() => statOf(text)) !== undefined)
  );
}

function sourceOf(input: ExplainInput): TextSource {
  // A report heads each entry with its kind, which looks like a code and may be asked about as one.
  if (typeof input === 'string') {
    const rule = RULES.find(({ kind }) => kind === input);
    return [rule ? sampleOf(phrasesOf(rule.lines)[0]!) : input];
  }
  // A file's stream has a `path` too.
  if (Symbol.asyncIterator in Object(input)) return input as AsyncIterable<Uint8Array>;
  const { path } = Object(input) as { path?: unknown };
  if (typeof path === 'string') return path;
  throw badOption('Give a finding code, log lines, { path } for a log file, or a stream.');
}

function entryOf(group: Group, setting: Setting, store: StoreFacts | undefined): LogExplanation {
  const { example, cause, count, firstLogged, lastLogged, standsForOthers } = group;
  const decisive = cause ?? example;
  const { variant, sighting } = decisive;
  // One line cannot speak for others with other numbers.
  const particular = standsForOthers ? [] : [example, cause].flatMap((each) => (each?.isMatch ? each : []));
  const ties = particular.map((each) => ({
    ...each.variant.place?.(each.sighting),
    ...(store && each.variant.tie?.(each.sighting, store)),
  }));
  const { instead, ...place } = { ...ties[0], ...ties[1] };
  const { verdict, advice, next = ['verify'] } = instead ?? variant;
  const isHarmless = verdict === 'harmless';
  const caution = example.variant.caution ?? variant.caution;
  const filled = next?.every((word) => sighting.canFill(word)) && next.map((word) => sighting.fill(word));
  return {
    kind: example.rule.kind,
    verdict,
    count,
    firstLogged,
    lastLogged,
    example: example.sighting.line.text,
    meaning: cause ? `${meaningOf(example, { exception: undefined })} ${meaningOf(cause)}` : meaningOf(example),
    standsForOthers,
    ...place,
    advice: isHarmless ? undefined : [caution ?? [], advice ?? []].flat().join(' '),
    command:
      isHarmless || !next ? undefined : suggest(filled ? [next[0], ...filled.slice(1)] : ['verify'], setting, group),
  };
}

function meaningOf({ variant, sighting: { line, fields, isSlave } }: Reading, without = {}): string {
  const { meaning } = variant as Required<Case>;
  const sighting = new Sighting(line, { ...fields, ...without }, isSlave);
  return typeof meaning === 'string' ? sighting.fill(meaning) : meaning(sighting);
}

const QUARTER_HOUR_MS = 900_000;

/** The broker waits 5 s for its slave by default. */
const MAX_WAIT_MS = 60_000;

/** The zone of the log, if a line names a record that was stored a moment before it, by some zone's clock. */
function zoneShownBy(groups: Group[], store: StoreFacts): string | undefined {
  for (const { variant, sighting, isMatch } of groups.map(({ example }) => example)) {
    const record = isMatch && variant.writtenAt && recordAt(store.layout, sighting.int(variant.writtenAt));
    if (!record) continue;
    const gap = wallClock(sighting.line.time) - record.storeTimestamp;
    const offset = Math.round(gap / QUARTER_HOUR_MS) * QUARTER_HOUR_MS;
    if (!(Math.abs(gap - offset) <= MAX_WAIT_MS && Math.abs(offset) <= 56 * QUARTER_HOUR_MS)) continue;
    return offset === 0 ? 'UTC' : `${offset < 0 ? '-' : '+'}${new Date(Math.abs(offset)).toISOString().slice(11, 16)}`;
  }
  return undefined;
}

const CODES = Object.keys(CATALOGUE) as FindingCode[];

const normalise = (text: string) => text.trim().toLowerCase().replaceAll('_', '-');

/** The codes that a text consists of, if it does. A report prints each after its severity, which may come along. */
function codesIn(text: string): FindingCode[] | undefined {
  const words = normalise(text).split(/\s+/);
  const codes = words.filter((word) => !['error', 'warning', 'info'].includes(word));
  const isCode = (word: string): word is FindingCode => Object.hasOwn(CATALOGUE, word);
  return codes.length > 0 && codes.every(isCode) ? codes : undefined;
}

function unknownCode(text: string): MqstoreError {
  const word = normalise(text).slice(0, 100);
  if (/^[0-9a-f]{32,56}$/.test(word)) {
    return new MqstoreError('unknown-code', `That looks like a message id. Run \`mqstore trace ${text.trim()}\`.`);
  }
  const distances = CODES.map((code) => editDistance(word, code));
  const least = Math.min(...distances);
  const hasEveryPart = (code: string) => word.split('-').every((part) => code.includes(part));
  const misspelt = least <= word.length / 3 ? CODES.filter((_, i) => distances[i] === least) : [];
  const partial = word.length > 2 ? CODES.filter(hasEveryPart) : [];
  const near = least > 2 && partial.length > 0 ? partial : misspelt;
  const hint = near.length > 0 ? `Did you mean ${near.join(' or ')}?` : `The codes are ${CODES.toSorted().join(', ')}.`;
  return new MqstoreError('unknown-code', `"${excerpt(text.trim())}" is not a finding code. ${hint}`);
}

function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      next.push(Math.min(row[j + 1]! + 1, next[j]! + 1, row[j]! + (a[i] === b[j] ? 0 : 1)));
    }
    row = next;
  }
  return row[b.length]!;
}
