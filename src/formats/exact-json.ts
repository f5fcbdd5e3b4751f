import { asText } from './safe-text.js';

/** Standard JSON, with each bigint as a number of exact digits. A `Map` becomes an object, and bytes become Base64. */
export function toExactJson(value: unknown, indent = ''): string {
  return write(value, indent, '');
}

function write(value: unknown, indent: string, margin: string): string {
  if (typeof value === 'bigint') return value.toString();
  if (typeof value === 'number') return Number.isFinite(value) ? `${value}` : 'null';
  if (typeof value === 'string') return quote(value);
  if (typeof value !== 'object' || value === null) return JSON.stringify(value ?? null);
  if (value instanceof Uint8Array) return `"${Buffer.from(value).toString('base64')}"`;
  if (value instanceof Date) return JSON.stringify(value);
  const inner = margin + indent;
  const [first, next] = indent ? [`\n${inner}`, `,\n${inner}`] : ['', ','];
  let body = '';
  if (Array.isArray(value)) for (const item of value) body += (body ? next : first) + write(item, indent, inner);
  else {
    for (const entry of value instanceof Map ? (value as Map<unknown, unknown>) : Object.entries(value)) {
      if (entry[1] === undefined) continue;
      body += `${body ? next : first}${quote(String(entry[0]))}:${indent && ' '}${write(entry[1], indent, inner)}`;
    }
  }
  if (indent && body) body += `\n${margin}`;
  return Array.isArray(value) ? `[${body}]` : `{${body}}`;
}

function quote(text: string): string {
  return /[^ !#-[\]-~]/.test(text) ? asText(JSON.stringify(text)) : `"${text}"`;
}

/** Undefined if it is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
