// Release numbers: their order, and spans of them.

import { badOption } from '../formats/errors.js';
import { say } from '../formats/voice.js';

/** The releases from one up to, but not including, another. */
export interface ReleaseSpan {
  from: string;
  /** Null if the span has no end. */
  before: string | null;
}

/** The same releases in order, in as few spans as will hold them. */
export function joinSpans(spans: readonly ReleaseSpan[]): ReleaseSpan[] {
  const joined: ReleaseSpan[] = [];
  for (const span of spans.toSorted((a, b) => rank(a.from) - rank(b.from))) {
    const last = joined.at(-1);
    if (last?.before === span.from) last.before = span.before;
    else joined.push({ ...span });
  }
  return joined;
}

/** As in `4.5.0 to 4.9.1, 5.0.0 and later`. */
export function describeSpans(spans: readonly ReleaseSpan[]): string {
  const describe = ({ from, before }: ReleaseSpan) => {
    if (before === null) return say(`${from} and later`, `${from}+`);
    const last = lastBefore(before);
    return [last, last.replace(/x$/, '0')].includes(from) ? last : say(`${from} to ${last}`, `${from}~${last}`);
  };
  return joinSpans(spans).map(describe).join(', ');
}

export function checkBrokerVersion(version: string | undefined): void {
  if (version !== undefined && !/^([4-9]|[1-9]\d)\.\d{1,2}\.\d{1,2}$/.test(version)) {
    throw badOption(`"${version}" is not a RocketMQ release. Give one like 4.9.7, from 4.0.0 on.`);
  }
}

/** A forecast asks for a few releases' ranks thousands of times. */
const ranks = new Map<string, number>();

/** Orders releases: a later one has a higher rank. */
export function rank(version: string): number {
  let value = ranks.get(version);
  if (value === undefined) {
    value = version.split('.').reduce((sum, part) => sum * 100 + Number(part), 0);
    ranks.set(version, value);
  }
  return value;
}

export function spanBetween(since: string, next: string): string {
  const last = lastBefore(next);
  return last === since ? `at ${since}` : `from ${since} to ${last}`;
}

function lastBefore(release: string): string {
  const [major = 0, minor = 0, patch = 0] = release.split('.').map(Number);
  return patch > 0 ? `${major}.${minor}.${patch - 1}` : minor > 0 ? `${major}.${minor - 1}.x` : `${major - 1}.x`;
}
