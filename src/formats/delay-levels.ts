import { FormatError } from './errors.js';

const UNIT_MILLIS = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/**
 * Reads a `messageDelayLevel` setting into milliseconds, level 1 first. It is as strict as
 * `ScheduleMessageService.parseDelayLevel`: what it refuses would stop the broker's start.
 */
export function parseDelayLevels(text: string): number[] {
  const entries = text.split(' ');
  // Java's split drops empty strings at the end, and only there.
  while (entries.length > 1 && entries.at(-1) === '') entries.pop();

  let position = 0;
  return entries.map((entry, index) => {
    const millis = /^[+-]?\d+[smhd]$/.test(entry)
      ? Number(entry.slice(0, -1)) * UNIT_MILLIS[entry.at(-1) as keyof typeof UNIT_MILLIS]
      : NaN;
    if (!Number.isSafeInteger(millis)) {
      throw new FormatError('delay-levels-invalid', `Delay level ${index + 1} ${describeFault(entry)}.`, position);
    }
    position += entry.length + 1;
    return millis;
  });
}

function describeFault(entry: string): string {
  if (entry === '') return 'is empty: levels are separated by exactly one space';
  const shown = JSON.stringify(entry.slice(0, 40));
  if (/["'“”‘’]/.test(entry)) return `is ${shown}: the levels must not be in quotes`;
  if (/[,;，\s]/.test(entry)) return `is ${shown}: levels are separated by exactly one plain space`;
  if (/^[+-]?\d+[smhd]$/.test(entry)) return `is ${shown}, which is too long a time`;
  return `is ${shown}, not a whole number followed by s, m, h or d`;
}

/** The table of a broker whose configuration does not set one. */
export const DEFAULT_DELAY_LEVELS: readonly number[] = Object.freeze(
  parseDelayLevels('1s 5s 10s 30s 1m 2m 3m 4m 5m 6m 7m 8m 9m 10m 20m 30m 1h 2h'),
);
