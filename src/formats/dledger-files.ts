// DLedger's files, as the library decodes them and as a repair writes them.
import { Parser } from 'binary-parser';
import { ENTRY_AT, ENTRY_HEADER_SIZE, ENTRY_MAGIC, ENTRY_MAGIC_BLANK, ENTRY_UNIT_SIZE } from './dledger.js';
import { requireBytes, viewOf, parseAt } from './bytes.js';
import { FormatError } from './errors.js';

/** Where an entry of a DLedger log lies. The unit of entry n is at byte `32 * n` of `dledger-<id>/index/`. */
export interface DLedgerUnit {
  index: bigint;
  term: bigint;
  /** Of the entry, whose record begins 48 bytes later. */
  physicalOffset: bigint;
  /** With the entry's header. */
  size: number;
}

/** An entry of a file in `dledger-<id>/data/`. */
export interface DLedgerEntry extends DLedgerUnit {
  /** A copy of its bytes after the header, for `decodeRecord`. */
  body: Uint8Array;
}

const entry = new Parser().seek(4).int32be('size').int64be('index').int64be('term').int64be('physicalOffset');
const unit = new Parser().seek(4).int64be('physicalOffset').int32be('size').int64be('index').int64be('term');

function isInUse(bytes: Uint8Array, position: number, what: string): boolean {
  requireBytes(bytes, position, 4, what);
  const magic = viewOf(bytes).getInt32(position);
  if (![0, ENTRY_MAGIC, ENTRY_MAGIC_BLANK].includes(magic))
    throw new FormatError('bad-magic', `${what} has the magic code ${magic}, expected ${ENTRY_MAGIC}.`, position);
  return magic === ENTRY_MAGIC;
}

/** Reads one entry of a DLedger data file. Undefined where the entries of its file end. */
export function decodeDLedgerEntry(bytes: Uint8Array, position = 0): DLedgerEntry | undefined {
  const what = 'A DLedger entry';
  if (!isInUse(bytes, position, what)) return undefined;
  const fields = parseAt(entry, bytes, position, ENTRY_HEADER_SIZE, what) as DLedgerUnit;
  const length = viewOf(bytes).getInt32(position + ENTRY_AT.bodyLength);
  if (length < 0 || fields.size !== ENTRY_HEADER_SIZE + length)
    throw new FormatError('bad-lengths', `${what} of ${fields.size} bytes has a body of ${length}.`, position);
  requireBytes(bytes, position, fields.size, what);
  return { ...fields, body: new Uint8Array(bytes.subarray(position + ENTRY_HEADER_SIZE, position + fields.size)) };
}

/** Reads one unit of DLedger's index. Undefined for one that is not in use. */
export function decodeDLedgerUnit(bytes: Uint8Array, position = 0): DLedgerUnit | undefined {
  const what = 'A DLedger unit';
  return isInUse(bytes, position, what)
    ? (parseAt(unit, bytes, position, ENTRY_UNIT_SIZE, what) as DLedgerUnit)
    : undefined;
}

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
