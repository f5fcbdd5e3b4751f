import type { Parser } from 'binary-parser';
import { FormatError } from './errors.js';

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/** A big-endian i64 as a number: exact up to 2^53, which no real offset or time reaches. */
export function getInt64(view: DataView, at: number): number {
  return view.getInt32(at) * 0x1_0000_0000 + view.getUint32(at + 4);
}

export function setInt64(view: DataView, at: number, value: number): void {
  view.setInt32(at, Math.floor(value / 0x1_0000_0000));
  view.setUint32(at + 4, value >>> 0);
}

const utf8 = new TextDecoder('utf-8', { ignoreBOM: true });

export function decodeText(bytes: Uint8Array): string {
  return utf8.decode(bytes);
}

/** `binary-parser` reads past the end of its input without complaint, so every decoder asks this first. */
export function requireBytes(bytes: Uint8Array, position: number, length: number, what: string): void {
  if (!Number.isInteger(position) || position < 0 || position > bytes.length) {
    throw new FormatError('bad-position', `Position ${position} is outside the ${bytes.length} bytes given.`, position);
  }
  const available = bytes.length - position;
  if (available < length) {
    throw new FormatError('truncated', `${what} needs ${length} bytes, but only ${available} remain.`, position);
  }
}

/** Reads a layout of a fixed size. */
export function parseAt(layout: Parser, bytes: Uint8Array, position: number, size: number, what: string): unknown {
  requireBytes(bytes, position, size, what);
  return layout.parse(bytes.subarray(position, position + size));
}

export const AS_NUMBER = { formatter: Number };
