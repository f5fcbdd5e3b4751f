import type { JsonReader } from '../formats/config/index.js';
import { MqstoreError } from '../formats/errors.js';

/** What goes into an index file: whether its header counts keys as slots, and whether tags get entries. */
export type IndexDialect = 'counts-every-key' | 'plain' | 'with-tags';

interface Behaviours {
  keyIndex: IndexDialect;
  /** What a delay level does whose cursor is above its queue's end. */
  cursorBeyondQueue: 'stalls' | 'skips';
  /** What becomes of a consumer offset above its queue's end, while the queue still starts at 0. */
  offsetBeyondQueue: 'replays' | 'skips';
  /** Whether a clean start gives units to the records after the last one that has a unit. */
  dispatchesAtCleanStart: 'all' | 'none' | 'all-but-first';
  /** What a file of the wrong size in a segment folder does to a start. */
  wrongSizeFile: 'ignores-the-rest' | 'fails';
  jsonReader: JsonReader;
}

/** How brokers differ. Each entry holds from the release that it names up to the next entry. */
const BEHAVIOURS: { [Name in keyof Behaviours]: [since: string, behaviour: Behaviours[Name]][] } = {
  keyIndex: [
    ['4.0.0', 'counts-every-key'],
    ['4.7.1', 'plain'],
    ['5.5.0', 'with-tags'],
  ],
  cursorBeyondQueue: [
    ['4.0.0', 'stalls'],
    ['4.9.2', 'skips'],
  ],
  offsetBeyondQueue: [
    ['4.0.0', 'replays'],
    ['4.9.4', 'skips'],
  ],
  dispatchesAtCleanStart: [
    ['4.0.0', 'none'],
    ['4.5.0', 'all'],
    ['5.0.0', 'none'],
    ['5.3.2', 'all-but-first'],
  ],
  wrongSizeFile: [
    ['4.0.0', 'ignores-the-rest'],
    ['4.5.0', 'fails'],
    ['4.9.2', 'ignores-the-rest'],
    ['4.9.3', 'fails'],
  ],
  jsonReader: [
    ['4.0.0', 'fastjson1-early'],
    ['5.0.0', 'fastjson1'],
    ['5.5.0', 'fastjson2'],
  ],
};

export function checkBrokerVersion(version: string | undefined): void {
  if (version !== undefined && !/^([4-9]|[1-9]\d)\.\d{1,2}\.\d{1,2}$/.test(version)) {
    throw new MqstoreError('bad-option', `"${version}" is not a RocketMQ release. Give one like 4.9.7, from 4.0.0 on.`);
  }
}

function rank(version: string): number {
  return version.split('.').reduce((sum, part) => sum * 100 + Number(part), 0);
}

/** The behaviour of the given release, or of each in turn if we do not know which will run. */
export function behavioursOf<Name extends keyof Behaviours>(
  name: Name,
  version: string | undefined,
): Behaviours[Name][] {
  const entries = BEHAVIOURS[name];
  if (version === undefined) return entries.map(([, behaviour]) => behaviour);
  return [entries.findLast(([since]) => rank(since) <= rank(version))![1]];
}

/** Sentences that say what the given release does, or what each does. `phrase` supplies what follows the subject. */
export function describeBehaviour<Name extends keyof Behaviours>(
  name: Name,
  version: string | undefined,
  phrase: (behaviour: Behaviours[Name]) => string,
): string {
  const phrases = behavioursOf(name, version).map(phrase);
  if (version !== undefined) return `RocketMQ ${version} ${phrases[0]!}.`;
  const eras = BEHAVIOURS[name]
    .map(([since], i) => ({ since, text: phrases[i]! }))
    .filter(({ text }, i) => text !== phrases[i - 1]);
  if (eras.length === 1) return `The broker ${phrases[0]!}.`;
  const spans = new Map<string, string[]>();
  eras.forEach(({ since, text }, i) => {
    const next = eras[i + 1]?.since;
    const span = next === undefined ? `since ${since}` : i === 0 ? `before ${next}` : spanBetween(since, next);
    spans.set(text, [...(spans.get(text) ?? []), span]);
  });
  return [...spans].map(([text, when]) => `A broker ${when.join(' or ')} ${text}.`).join(' ');
}

/** The releases from one up to, but not including, another. */
function spanBetween(since: string, next: string): string {
  const [major = 0, minor = 0, patch = 0] = next.split('.').map(Number);
  const last = patch > 0 ? `${major}.${minor}.${patch - 1}` : minor > 0 ? `${major}.${minor - 1}.x` : `${major - 1}.x`;
  return last === since ? `at ${since}` : `from ${since} to ${last}`;
}
