import { crc32 } from 'node:zlib';

/** Up to here, the call to zlib costs more than a loop. A placeholder's body is shorter. */
const SHORT = 160;
/** Four tables of 256: the CRC of a byte that 0 to 3 zeros follow. */
const TABLES = Int32Array.from({ length: 1024 }, (_, i) => {
  let crc = i & 0xff;
  for (let bit = 0; bit < 8 * (1 + (i >> 8)); bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  return crc;
});

/** The broker's checksum (`UtilAll.crc32`): CRC-32 with the sign bit cleared. */
export function maskedCrc32(view: DataView, start: number, length: number): number {
  if (length > SHORT) return crc32(new Uint8Array(view.buffer, view.byteOffset + start, length)) & 0x7fffffff;
  let crc = -1;
  let at = start;
  for (; at + 4 <= start + length; at += 4) {
    const word = crc ^ view.getInt32(at, true);
    crc = TABLES[768 + (word & 0xff)]! ^ TABLES[512 + ((word >>> 8) & 0xff)]!;
    crc ^= TABLES[256 + ((word >>> 16) & 0xff)]! ^ TABLES[word >>> 24]!;
  }
  for (; at < start + length; at++) crc = TABLES[(crc ^ view.getUint8(at)) & 0xff]! ^ (crc >>> 8);
  return ~crc & 0x7fffffff;
}
