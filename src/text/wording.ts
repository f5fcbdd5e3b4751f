import { type Said, say } from '../formats/voice.js';

export function number(value: number | bigint): string {
  return String(value).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function count(value: number, noun: string): string {
  return `${number(value)} ${noun}${value === 1 ? '' : 's'}`;
}

/** `a`, `a and b`, or `a, b and c`. */
export function joinWithAnd(items: readonly (string | number)[]): string {
  return items.length > 1 ? `${items.slice(0, -1).join(', ')} and ${items.at(-1)!}` : items.join('');
}

/** As `joinWithAnd`, up to a limit: `a, b, c and 4 more`. */
export function listed(items: readonly (string | number)[], limit = 3): string {
  return joinWithAnd(items.length > limit ? [...items.slice(0, limit), `${items.length - limit} more`] : items);
}

/** `queue offset 7`, or `queue offsets 7 to 12`. */
export function offsetRange({
  firstQueueOffset,
  lastQueueOffset,
}: {
  firstQueueOffset: number;
  lastQueueOffset: number;
}): string {
  return firstQueueOffset === lastQueueOffset
    ? `queue offset ${firstQueueOffset}`
    : `queue offsets ${firstQueueOffset} to ${lastQueueOffset}`;
}

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['m', 60_000],
  ['s', 1000],
] as const;

/** The two largest units of a span, as in `2h 5m`. */
export function duration(ms: number): string {
  const first = UNITS.findIndex(([, size]) => ms >= size);
  if (first < 0) return '0s';
  const parts = UNITS.slice(first, first + 2).map(([unit, size], i) => {
    const value = Math.floor((i === 0 ? ms : ms % UNITS[first]![1]) / size);
    return value === 0 ? '' : `${value}${unit}`;
  });
  return parts.join(' ').trim();
}

/** Text from a store, cut to a length that a sentence can hold. */
export function excerpt(text: string): string {
  return text.length > 140 ? `${text.slice(0, 137)}...` : text;
}

export function size(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  const value = bytes / 1024 ** power;
  return `${value.toFixed(power > 0 && value < 100 ? 1 : 0)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]!}`;
}

/** Makes a sentence go on from another's first words. */
export function uncapitalise(sentence: string): string {
  return sentence.charAt(0).toLowerCase() + sentence.slice(1);
}

export function sayList(items: readonly string[]): Said {
  return say(joinWithAnd(items), items.join('、'));
}

export function sayRecords(records: number): Said {
  return say(count(records, 'record'), `${number(records)} 条记录`);
}
