import { viewOf } from '../bytes.js';

const CASTAGNOLI = 0x82f63b78;
const MASK_DELTA = 0xa282ead8;

let tables: Int32Array | undefined;

/** Table n holds the CRC of a byte that n zeros follow, so that eight bytes take one step. */
function buildTables(): Int32Array {
  const built = new Int32Array(8 * 256);
  for (let byte = 0; byte < 256; byte++) {
    let crc = byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? CASTAGNOLI : 0);
    built[byte] = crc;
  }
  for (let at = 256; at < built.length; at++) built[at] = (built[at - 256]! >>> 8) ^ built[built[at - 256]! & 255]!;
  return built;
}

/** CRC-32C as RocksDB stores it: rotated and offset (`util/crc32c.h`). Node's zlib has only the other CRC-32. */
export function maskedCrc32c(bytes: Uint8Array, start: number, end: number): number {
  const table = (tables ??= buildTables());
  const view = viewOf(bytes);
  let crc = -1;
  let at = start;
  for (; at + 8 <= end; at += 8) {
    const low = crc ^ view.getInt32(at, true);
    const high = view.getInt32(at + 4, true);
    crc =
      table[0x700 + (low & 255)]! ^
      table[0x600 + ((low >>> 8) & 255)]! ^
      table[0x500 + ((low >>> 16) & 255)]! ^
      table[0x400 + (low >>> 24)]! ^
      table[0x300 + (high & 255)]! ^
      table[0x200 + ((high >>> 8) & 255)]! ^
      table[0x100 + ((high >>> 16) & 255)]! ^
      table[high >>> 24]!;
  }
  for (; at < end; at++) crc = (crc >>> 8) ^ table[(crc ^ bytes[at]!) & 255]!;
  return masked(crc);
}

const masked = (crc: number) => (((~crc >>> 15) | (~crc << 17)) + MASK_DELTA) >>> 0;

/** The first place after `start` that holds the checksum of the bytes between the two. */
export function findChecksum(bytes: Uint8Array, start: number): number | undefined {
  const table = (tables ??= buildTables());
  const view = viewOf(bytes);
  for (let at = start, crc = -1; at + 5 <= bytes.length;) {
    crc = (crc >>> 8) ^ table[(crc ^ bytes[at++]!) & 255]!;
    if (masked(crc) === view.getUint32(at, true)) return at;
  }
  return undefined;
}
