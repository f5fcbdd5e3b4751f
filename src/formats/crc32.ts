import { crc32 } from 'node:zlib';

/** The broker's checksum (`UtilAll.crc32`): CRC-32 with the sign bit cleared. */
export function maskedCrc32(view: DataView, start: number, length: number): number {
  return crc32(new Uint8Array(view.buffer, view.byteOffset + start, length)) & 0x7fffffff;
}
