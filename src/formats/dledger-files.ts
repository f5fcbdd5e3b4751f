// What a repair writes of DLedger's files.
import { ENTRY_AT, ENTRY_HEADER_SIZE, ENTRY_MAGIC, ENTRY_MAGIC_BLANK } from './dledger.js';

/** `size` includes the header. */
export function encodeEntryHeader({
  start,
  size,
  index,
  term,
}: Record<'start' | 'size' | 'index' | 'term', number>): Uint8Array {
  const bytes = Buffer.alloc(ENTRY_HEADER_SIZE);
  bytes.writeInt32BE(ENTRY_MAGIC, ENTRY_AT.magic);
  bytes.writeInt32BE(size, ENTRY_AT.size);
  bytes.writeBigInt64BE(BigInt(index), ENTRY_AT.index);
  bytes.writeBigInt64BE(BigInt(term), ENTRY_AT.term);
  bytes.writeBigInt64BE(BigInt(start), ENTRY_AT.pos);
  bytes.writeInt32BE(size - ENTRY_HEADER_SIZE, ENTRY_AT.bodyLength);
  return bytes;
}

export function encodeEntryBlank(size: number): Uint8Array {
  const bytes = Buffer.alloc(8);
  bytes.writeInt32BE(ENTRY_MAGIC_BLANK, ENTRY_AT.magic);
  bytes.writeInt32BE(size, ENTRY_AT.size);
  return bytes;
}

export function encodeDLedgerCheckpoint(committedIndex: number, endIndex: number): Uint8Array {
  return Buffer.from(`committedIndex=${committedIndex}\nendIndex=${endIndex}\n`);
}
