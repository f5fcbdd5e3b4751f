import { listUnder } from '../../formats/lists.js';
import { say } from '../../formats/voice.js';

/** In order of first appearance. An item with several keys is in the group of each. */
export function groupBy<T>(items: readonly T[], keysOf: (item: T) => string | string[]): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) for (const key of [keysOf(item)].flat()) listUnder(groups, key).push(item);
  return groups;
}

/** Two times as a text log has them. It names their day once, if they share it. */
export function loggedSpan(first: string, last: string): string {
  if (first === last) return first;
  return `${first} to ${last.startsWith(first.slice(0, 10)) ? last.slice(11) : last}`;
}

export const SEVERITIES = { error: say('error', '错误'), warning: say('warning', '警告'), info: say('info', '提示') };
