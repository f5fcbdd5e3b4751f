// The framing of both the MANIFEST and the write-ahead log (`db/log_format.h`): pages of 32 KiB, holding fragments of
// a CRC (4 bytes), a length (2), a type (1) and the payload. A record that does not fit its page goes on in the next.
import { maskedCrc32c } from './checksum.js';
import { DatabaseDamaged, DatabaseUnsupported } from './errors.js';
import { uint32At } from './fields.js';

export const LOG_PAGE_SIZE = 32 * 1024;
const HEADER = 7;

const WHOLE = 1;
const FIRST = 2;
const MIDDLE = 3;
const LAST = 4;
const HIGHEST_TYPE = 11;

/** The types of a recycled log, whose header also has the log's number. */
const isRecycled = (type: number) => (type >= 5 && type <= 8) || type === 11;

function statedEnd(page: Uint8Array, at: number): number {
  return at + HEADER + (isRecycled(page[at + 6]!) ? 4 : 0) + page[at + 4]! + 256 * page[at + 5]!;
}

function isSound(page: Uint8Array, at: number): boolean {
  const end = statedEnd(page, at);
  return end <= page.length && maskedCrc32c(page, at + 6, end) === uint32At(page, at);
}

function hasSoundFragment(page: Uint8Array, from: number): boolean {
  for (let at = from; at + HEADER <= page.length; at++) {
    if (page[at + 6]! >= WHOLE && page[at + 6]! <= HIGHEST_TYPE && isSound(page, at)) return true;
  }
  return false;
}

/**
 * The records in a file's pages; each may be a view of its page. A last record that is cut short was never
 * acknowledged, and is dropped. RocksDB also forgives a garbled one in a write-ahead log, but not in a MANIFEST.
 * Bad bytes with a sound fragment after them are damage in both.
 */
export function* logRecords(pages: Iterable<Uint8Array>, garbledTail: 'forgiven' | 'damage'): Generator<Uint8Array> {
  let parts: Uint8Array[] = [];
  let pageStart = 0;
  let badAt: number | undefined;
  const damage = (at: number) => new DatabaseDamaged(`the record at byte ${at} fails its checksum`);

  for (const page of pages) {
    let at = 0;
    while (badAt === undefined && at + HEADER <= page.length) {
      const end = statedEnd(page, at);
      const type = page[at + 6]!;
      if (!isSound(page, at)) {
        badAt = pageStart + at;
        const unwritten = end > page.length || (type === 0 && end === at + HEADER);
        if (garbledTail === 'damage' && !unwritten) throw damage(badAt);
        break;
      }
      if (type < WHOLE || type > LAST) throw new DatabaseUnsupported(`a log record of type ${type}`);
      if (type <= FIRST === parts.length > 0) {
        throw new DatabaseDamaged(`the record at byte ${pageStart + at} does not follow from the one before`);
      }
      const payload = page.subarray(at + HEADER, end);
      at = end;
      if (type === WHOLE) yield payload;
      else parts.push(payload);
      if (type === LAST) {
        yield Buffer.concat(parts);
        parts = [];
      }
    }
    if (badAt !== undefined && hasSoundFragment(page, at)) throw damage(badAt);
    pageStart += page.length;
  }
}

/** The records that are whole, wherever they lie. Each says whether bad bytes came before it. */
export function* remainingRecords(
  pages: Iterable<Uint8Array>,
): Generator<{ record: Uint8Array; followsLoss: boolean }> {
  let parts: Uint8Array[] = [];
  let followsLoss = false;
  for (const page of pages) {
    for (let at = 0; at + HEADER <= page.length;) {
      const type = page[at + 6]!;
      if (type < WHOLE || type > LAST || !isSound(page, at)) {
        [parts, followsLoss, at] = [[], true, at + 1];
        continue;
      }
      const payload = page.subarray(at + HEADER, (at = statedEnd(page, at)));
      if (type <= FIRST) parts = [payload];
      else if (parts.length > 0) parts.push(payload);
      if ((type !== WHOLE && type !== LAST) || parts.length === 0) continue;
      yield { record: Buffer.concat(parts), followsLoss };
      [parts, followsLoss] = [[], false];
    }
  }
}

/** A file of these records. */
export function frameRecords(records: readonly Uint8Array[]): Uint8Array {
  const fragments: Buffer[] = [];
  let room = LOG_PAGE_SIZE;
  for (const record of records) {
    for (let at = 0, isFirst = true; at < record.length; isFirst = false) {
      if (room < HEADER) {
        fragments.push(Buffer.alloc(room));
        room = LOG_PAGE_SIZE;
      }
      const payload = record.subarray(at, at + room - HEADER);
      const isLast = at + payload.length === record.length;
      fragments.push(fragment(isFirst ? (isLast ? WHOLE : FIRST) : isLast ? LAST : MIDDLE, payload));
      at += payload.length;
      room -= HEADER + payload.length;
    }
  }
  return Buffer.concat(fragments);
}

function fragment(type: number, payload: Uint8Array): Buffer {
  const bytes = Buffer.concat([Buffer.of(0, 0, 0, 0, payload.length & 255, payload.length >> 8, type), payload]);
  bytes.writeUInt32LE(maskedCrc32c(bytes, 6, bytes.length));
  return bytes;
}
