import { crc32 } from 'node:zlib';

/** Below this length the call into zlib costs more than it saves. */
const NATIVE_FROM = 512;

/** Slicing-by-8: table k holds the CRC of a byte followed by k zero bytes. */
const TABLES = new Int32Array(8 * 256);
for (let byte = 0; byte < 256; byte++) {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? 0xedb88320 ^ (crc >>> 1) : crc >>> 1;
  TABLES[byte] = crc;
}
for (let i = 256; i < TABLES.length; i++) TABLES[i] = (TABLES[i - 256]! >>> 8) ^ TABLES[TABLES[i - 256]! & 255]!;

export type Checksum = (view: DataView, start: number, length: number) => number;

/** The broker's checksum (`UtilAll.crc32`): CRC-32 with the sign bit cleared. */
export const maskedCrc32: Checksum = (view, start, length) =>
  length < NATIVE_FROM
    ? finishCrc32(-1, view, start, length)
    : crc32(new Uint8Array(view.buffer, view.byteOffset + start, length)) & 0x7fffffff;

/** The masked CRC of some bytes, from a given state of the register. A whole message starts from -1. */
export function finishCrc32(crc: number, view: DataView, start: number, length: number): number {
  const t = TABLES;
  const end = start + length;
  let at = start;
  for (; at + 8 <= end; at += 8) {
    const a = view.getInt32(at, true) ^ crc;
    const b = view.getInt32(at + 4, true);
    // The lookups for `b` do not wait for the last round, so they come first.
    crc =
      t[768 + (b & 255)]! ^
      t[512 + ((b >>> 8) & 255)]! ^
      t[256 + ((b >>> 16) & 255)]! ^
      t[b >>> 24]! ^
      (t[1792 + (a & 255)]! ^ t[1536 + ((a >>> 8) & 255)]! ^ (t[1280 + ((a >>> 16) & 255)]! ^ t[1024 + (a >>> 24)]!));
  }
  if (at + 4 <= end) {
    const a = view.getInt32(at, true) ^ crc;
    crc = t[768 + (a & 255)]! ^ t[512 + ((a >>> 8) & 255)]! ^ t[256 + ((a >>> 16) & 255)]! ^ t[a >>> 24]!;
    at += 4;
  }
  for (; at < end; at++) crc = t[(crc ^ view.getUint8(at)) & 255]! ^ (crc >>> 8);
  return ~crc & 0x7fffffff;
}
