import { MqstoreError } from '../formats/errors.js';

/** Gives a zone's distance from UTC at some moment, in minutes. */
export type Zone = (time: number) => number;

/** An IANA name, a fixed offset such as `+08:00` or `GMT+8`, or the host's own zone if none is given. */
export function parseZone(name: string | undefined): Zone {
  if (name === undefined) return (time) => -new Date(time).getTimezoneOffset();
  const fixed = parseOffset(name);
  if (fixed !== undefined) return () => fixed;
  try {
    const format = new Intl.DateTimeFormat('en', { timeZone: name, timeZoneName: 'longOffset' });
    return (time) => parseOffset(format.formatToParts(time).find(({ type }) => type === 'timeZoneName')!.value) ?? 0;
  } catch (cause) {
    throw new MqstoreError('bad-option', `"${name}" is not a time zone. Give one like Asia/Shanghai, UTC or +08:00.`, {
      cause,
    });
  }
}

function parseOffset(text: string): number | undefined {
  if (/^(Z|UTC|GMT)$/i.test(text)) return 0;
  const [, sign, hours, minutes = '0'] = /^(?:UTC|GMT)?([+-])(1[0-4]|0?\d)(?::?([0-5]\d))?$/i.exec(text) ?? [];
  return sign === undefined ? undefined : (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
}

export function formatTime(time: number, zone: Zone): string {
  // A damaged record can hold a time that no Date can.
  if (!(Math.abs(time) < 2e14)) return `${time} ms`;
  const offset = zone(time);
  const [hours, minutes] = [Math.trunc(Math.abs(offset) / 60), Math.abs(offset) % 60].map((part) =>
    String(part).padStart(2, '0'),
  );
  const local = new Date(time + offset * 60_000).toISOString().replace('T', ' ').slice(0, -5);
  return `${local} ${offset === 0 ? 'UTC' : `${offset < 0 ? '-' : '+'}${hours!}:${minutes!}`}`;
}

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** An age such as `2h` or `1d12h`, a time as the broker logs it, or ISO 8601. A time without a zone is in `zone`. */
export function parseTime(input: string, zone: Zone, now = Date.now()): Date {
  const text = input.trim();
  if (/^(\d+ ?[smhd] ?)+$/.test(text)) {
    const parts = [...text.matchAll(/(\d+) ?([smhd])/g)];
    const date = new Date(parts.reduce((time, [, amount, unit]) => time - Number(amount) * UNIT_MS[unit!]!, now));
    if (!Number.isNaN(date.getTime())) return date;
    throw new MqstoreError('bad-option', `"${input}" is too long ago. For the oldest message, give --to start.`);
  }
  const [, day, minute = '00:00', second = '00', fraction = '', suffix] =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)? ?(\S+)?)?$/.exec(text) ?? [];
  const stamp = `${day ?? ''}T${minute}:${second}.${fraction.padEnd(3, '0').slice(0, 3)}Z`;
  const wall = Date.parse(stamp);
  const offset = suffix === undefined ? undefined : parseOffset(suffix);
  // The round trip catches 30 February, which Date would turn into a day in March.
  if (Number.isNaN(wall) || new Date(wall).toISOString() !== stamp || (suffix !== undefined && offset === undefined)) {
    throw new MqstoreError(
      'bad-option',
      `"${input}" is not a time. Give an age like 2h, or a time like "2025-03-01 14:30:00".`,
    );
  }
  return new Date(wall - (offset ?? zone(wall - zone(wall) * 60_000)) * 60_000);
}
