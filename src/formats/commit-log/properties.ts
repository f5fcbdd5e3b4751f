import { decodeText } from '../bytes.js';

/** On a record that recovers a skipped message: the physical offset of the parked record that it stands in for. */
export const RECOVERED_FROM = 'MQSTORE_RECOVERED';
/** On a skipped message that was sent again: its parked record's physical offset, `@`, and that record's store time. */
export const RESENT_FROM = 'MQSTORE_RESENT';

/**
 * Reads `name 0x01 value` items separated by 0x02, as the broker does since 4.9.1 (`string2messageProperties`):
 * an item with no name or no value is dropped, and of a repeated name the last wins.
 */
export function decodeProperties(bytes: Uint8Array): Map<string, string> {
  const properties = new Map<string, string>();
  const text = `${decodeText(bytes)}\x02`;
  for (let start = 0, end, separator = -1; start < text.length; start = end + 1) {
    end = text.indexOf('\x02', start);
    if (separator < start) separator = text.indexOf('\x01', start);
    if (separator < 0) break;
    if (separator > start && separator < end - 1)
      properties.set(text.slice(start, separator), text.slice(separator + 1, end));
  }
  return properties;
}

/** The same for one name at a time, which is quicker where few are asked for. */
export class LazyProperties {
  private readonly text: string;

  constructor(readonly bytes: Uint8Array) {
    this.text = decodeText(bytes);
  }

  get(name: string): string | undefined {
    const { text } = this;
    let found;
    for (let at = text.indexOf(name); at >= 0; at = text.indexOf(name, at + 1)) {
      const value = at + name.length + 1;
      if ((at > 0 && text[at - 1] !== '\x02') || text[value - 1] !== '\x01') continue;
      const end = text.indexOf('\x02', value);
      found = text.slice(value, end < 0 ? text.length : end) || found;
    }
    return found;
  }
}

type Items = Iterable<readonly [name: string, value: string]>;

export function propertiesText(items: Items): string {
  let text = '';
  for (const item of items) text += `${item[0]}\x01${item[1]}\x02`;
  return text;
}

export function encodeProperties(items: Items): Uint8Array {
  return Buffer.from(propertiesText(items));
}
