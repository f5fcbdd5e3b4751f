import { asText } from './safe-text.js';

/** Standard JSON, with each bigint as a number of exact digits. A `Map` becomes an object, and bytes become Base64. */
export function toExactJson(value: unknown, indent = ''): string {
  return write(value, indent, '');
}

function write(value: unknown, indent: string, margin: string): string {
  if (typeof value === 'bigint') return value.toString();
  if (typeof value === 'number') return JSON.stringify(value);
  if (typeof value !== 'object' || value === null) return asText(JSON.stringify(value ?? null));
  if (value instanceof Uint8Array) return `"${Buffer.from(value).toString('base64')}"`;
  if (value instanceof Date) return JSON.stringify(value);
  const inner = margin + indent;
  const items = Array.isArray(value)
    ? value.map((item) => write(item, indent, inner))
    : (value instanceof Map ? [...(value as Map<unknown, unknown>)] : Object.entries(value))
        .filter(([, item]) => item !== undefined)
        .map(([key, item]) => `${toExactJson(String(key))}:${indent && ' '}${write(item, indent, inner)}`);
  const body = indent && items.length > 0 ? `\n${inner}${items.join(`,\n${inner}`)}\n${margin}` : items.join(',');
  return Array.isArray(value) ? `[${body}]` : `{${body}}`;
}

/** Undefined if it is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
