/** Control and direction characters that `JSON.stringify` leaves raw, and that a terminal would act on. */
const UNSAFE = /[\u007f-\u009f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;

/** Standard JSON, with each bigint as a number of exact digits. */
export function toExactJson(value: unknown, indent = '', margin = ''): string {
  if (typeof value === 'bigint') return value.toString();
  if (typeof value !== 'object' || value === null) {
    return JSON.stringify(value ?? null).replace(UNSAFE, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`);
  }
  const inner = margin + indent;
  const items = Array.isArray(value)
    ? value.map((item) => toExactJson(item, indent, inner))
    : Object.entries(value)
        .filter(([, item]) => item !== undefined)
        .map(([key, item]) => `${toExactJson(key)}:${indent && ' '}${toExactJson(item, indent, inner)}`);
  const body = indent && items.length > 0 ? `\n${inner}${items.join(`,\n${inner}`)}\n${margin}` : items.join(',');
  return Array.isArray(value) ? `[${body}]` : `{${body}}`;
}
