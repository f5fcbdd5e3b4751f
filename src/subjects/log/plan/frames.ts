// A record is unreadable if its size, magic code, physical offset or one of its lengths is wrong. Its body's CRC still
// shows where the body is, and the other fields follow from that.

import { getInt64, viewOf } from '../../../formats/bytes.js';
import {
  BLANK_HEADER_SIZE,
  BORN_HOST_V6,
  FIELD_AT,
  MAGIC_BLANK,
  MAGIC_V1,
  MAGIC_V2,
  MAX_HEADER_SIZE,
  MIN_RECORD_SIZE,
  STORE_HOST_V6,
} from '../../../formats/commit-log/layout.js';
import { decodeRecord, type CommitLogRecord } from '../../../formats/commit-log/record.js';
import { maskedCrc32 } from '../../../formats/crc32.js';
import { ENTRY_MAGIC, ENTRY_MAGIC_BLANK } from '../../../formats/dledger.js';
import type { StoreLayout } from '../../../store/layout.js';
import { recordOffsetOf } from '../../../store/log/framing.js';
import { recordAt } from '../../../store/log/log-reader.js';
import { Units } from '../../../store/queues/units.js';
import { patchOf, readSegment, readSegmentInto, segmentAt } from '../../../store/segment-set.js';
import { truthOf } from '../../../survey/log/alterations.js';
import { endsInZeros, propertiesFault } from '../../../survey/log/properties.js';
import type { Survey } from '../../../survey/survey.js';
import { excerpt } from '../../../text/wording.js';
import { addRestored, type LogPart } from './holes.js';

/** Far above any `maxMessageSize` in use. */
const MAX_RECORD_SIZE = 256 << 20;
/** One read of this serves all the tries at most records. */
const HELD = Buffer.allocUnsafeSlow(8 << 10);
const HOST_BITS = BORN_HOST_V6 | STORE_HOST_V6;
const MAX_TRAILER_SIZE = 2 * (2 + 0x7fff);

/**
 * Makes the records readable with which the holes and a torn tail begin, where their bodies are sound. `hopeless` keeps
 * from round to round the end of each hole, by its start, whose bytes are no record in any frame.
 */
export function correctFrames(survey: Survey, hopeless: Map<number, number>): LogPart {
  const { layout, log } = survey;
  const units = new Units(layout);
  const part: LogPart = { steps: [], patches: [] };
  const tail = log.tail?.oldRecords === 0 ? [log.tail] : [];
  for (const { start: entryStart, end } of [...log.damages.filter(({ places }) => places === 1), ...tail]) {
    const start = recordOffsetOf(layout, entryStart);
    const found = hopeless.get(start) === end ? [] : framesAt(layout, start, end);
    if (found.length === 0) hopeless.set(start, end);
    const bytes = found.find(({ old, bytes: sound }) => belongsHere(layout, old, decodeRecord(sound), units))?.bytes;
    if (!bytes) continue;
    const { topic, queueId, queueOffset } = decodeRecord(bytes);
    const description = `Correct the header of the record at offset ${start}, whose body is sound: it is queue offset ${queueOffset} of ${excerpt(topic)}/${queueId}.`;
    addRestored(part, patchOf(start, bytes), description);
  }
  return part;
}

/** The ways in which what lies at `start` can be made a sound record. */
function framesAt(layout: StoreLayout, start: number, end: number): { old: Buffer; bytes: Buffer }[] {
  const segment = segmentAt(layout.log, start, layout.logFileSize);
  if (!segment) return [];
  readSegmentInto(segment, HELD, start - segment.start);
  const read = (length: number, from = 0) =>
    from + length <= HELD.length
      ? HELD.subarray(from, from + length)
      : Buffer.from(readSegment(segment, start - segment.start + from, length).buffer);
  // A record without properties ends in two zeros, which at the log's end look like the unwritten rest.
  const fileEnd = segment.start + layout.logFileSize;
  const room = Math.min(MAX_RECORD_SIZE, end + 2 - start, fileEnd - start - BLANK_HEADER_SIZE);
  const header = read(MAX_HEADER_SIZE);
  // Noise and zeros have neither.
  const isRecord = header.readInt32BE(FIELD_AT.magic) >> 8 === MAGIC_V1 >> 8;
  const isHere = getInt64(viewOf(header), FIELD_AT.physicalOffset) === start;
  if (!isRecord && !(isHere && header.readInt32BE(FIELD_AT.totalSize) >= MIN_RECORD_SIZE)) return [];
  // With a wrong size, the rest of the record would pass for shorter properties, and leave a hole behind them.
  const isBoundary = (size: number) => {
    if (segment.framing) return [0, ENTRY_MAGIC, ENTRY_MAGIC_BLANK].includes(read(4, size).readInt32BE());
    const next = read(MAX_HEADER_SIZE, size);
    const isNext = getInt64(viewOf(next), FIELD_AT.physicalOffset) === start + size;
    return isNext || [0, MAGIC_V1, MAGIC_V2, MAGIC_BLANK].includes(next.readInt32BE(FIELD_AT.magic));
  };
  const sizes = [end - start, header.readInt32BE(FIELD_AT.totalSize), ...sizesByLengths(header, read, room)];
  const found = [];
  for (const size of new Set(sizes)) {
    const old = size >= MIN_RECORD_SIZE && size <= room && isBoundary(size) ? read(size) : undefined;
    // A torn record has a sound frame around zeros, and none of that is for us to make readable.
    if (!old || endsInZeros(old)) continue;
    const bytes = withSoundFrame(old, start);
    if (!bytes || bytes.equals(old) || endsInZeros(bytes) || propertiesFault(bytes) !== undefined) continue;
    found.push({ old, bytes });
  }
  return found;
}

/** The size that the lengths of body, topic and properties add up to. */
function* sizesByLengths(header: Buffer, read: (length: number) => Buffer, room: number): Generator<number> {
  const bodyStart = headerSize(header.readInt32BE(FIELD_AT.sysFlag));
  const bodyEnd = bodyStart + header.readInt32BE(bodyStart - 4);
  if (bodyEnd < bodyStart || bodyEnd > room) return;
  const width = header.readInt32BE(FIELD_AT.magic) === MAGIC_V2 ? 2 : 1;
  const trailer = read(bodyEnd + (width === 2 ? MAX_TRAILER_SIZE : 1 + 0x7f + 2)).subarray(bodyEnd);
  const topicEnd = width + Math.max(0, trailer.readIntBE(0, width));
  yield bodyEnd + topicEnd + 2 + trailer.readInt16BE(topicEnd);
}

function headerSize(sysFlag: number): number {
  return 88 + (sysFlag & BORN_HOST_V6 ? 12 : 0) + (sysFlag & STORE_HOST_V6 ? 12 : 0);
}

/** A write that went to the wrong place leaves a record that is sound but for its physical offset. */
function belongsHere(layout: StoreLayout, old: Buffer, record: CommitLogRecord, units: Units): boolean {
  const named = getInt64(viewOf(old), FIELD_AT.physicalOffset);
  return named === Number(record.physicalOffset) || units.vouchFor(record) || !isCopyOf(named, layout, record, units);
}

function isCopyOf(named: number, layout: StoreLayout, record: CommitLogRecord, units: Units): boolean {
  const other = recordAt(layout, named);
  if (other) return other.bodyCRC === record.bodyCRC && other.queueOffset === record.queueOffset;
  const isExpired = named > 0 && named + record.totalSize <= (layout.log.segments[0]?.start ?? 0);
  const unit = units.at(record.topic, record.queueId, Number(record.queueOffset));
  return unit ? unit.physicalOffset === named : isExpired && !differsInOneByte(named, Number(record.physicalOffset));
}

function differsInOneByte(a: number, b: number): boolean {
  const bytes = Buffer.alloc(8);
  bytes.writeBigInt64BE(BigInt(a) ^ BigInt(b));
  return bytes.filter(Boolean).length === 1;
}

/** These bytes as a sound record at this physical offset, if they are one but for the fields of its frame. */
function withSoundFrame(old: Buffer, physicalOffset: number): Buffer | undefined {
  const [sysFlag, crc] = [old.readInt32BE(FIELD_AT.sysFlag), old.readInt32BE(FIELD_AT.bodyCRC)];
  for (const hosts of new Set([sysFlag & HOST_BITS, 0, BORN_HOST_V6, STORE_HOST_V6, HOST_BITS])) {
    const bodyStart = headerSize(hosts);
    if (bodyStart + 3 > old.length) continue;
    const stated = bodyStart + old.readInt32BE(bodyStart - 4);
    const isOwn = hosts === (sysFlag & HOST_BITS);
    for (const { bodyEnd, width, topicLength } of trailersOf(old, bodyStart, stated, isOwn)) {
      const found = maskedCrc32(viewOf(old), bodyStart, bodyEnd - bodyStart);
      const bytes = Buffer.from(old);
      bytes.writeInt32BE(bytes.length, FIELD_AT.totalSize);
      bytes.writeInt32BE(width === 2 ? MAGIC_V2 : MAGIC_V1, FIELD_AT.magic);
      bytes.writeBigInt64BE(BigInt(physicalOffset), FIELD_AT.physicalOffset);
      bytes.writeInt32BE((sysFlag & ~HOST_BITS) | hosts, FIELD_AT.sysFlag);
      bytes.writeInt32BE(bodyEnd - bodyStart, bodyStart - 4);
      bytes.writeIntBE(topicLength, bodyEnd, width);
      bytes.writeInt16BE(bytes.length - (bodyEnd + width + topicLength + 2), bodyEnd + width + topicLength);
      if (found === crc) return bytes;
      // A damaged body has a CRC that is this near its own once in two million times. So it is the CRC that has changed.
      if (!bytes.equals(old) || !differsInOneByte(found, crc >>> 0)) continue;
      bytes.writeInt32BE(found, FIELD_AT.bodyCRC);
      return bytes;
    }
  }
  return undefined;
}

/** The ways to read topic and properties in which one of the three lengths is wrong at most. */
function* trailersOf(bytes: Buffer, bodyStart: number, stated: number, mayBeWrong: boolean) {
  const fits = (bodyEnd: number, width: number, topicLength: number) => {
    const rest = bytes.length - (bodyEnd + width + topicLength + 2);
    const isName = rest >= 0 && isNameAt(bytes, bodyEnd + width, topicLength);
    return !isName || rest > 0x7fff ? undefined : bytes.readInt16BE(bytes.length - rest - 2) === rest;
  };
  const widths = bytes.readInt32BE(FIELD_AT.magic) === MAGIC_V2 ? [2, 1] : [1, 2];
  const isInside = stated >= bodyStart && stated + 4 <= bytes.length;
  for (const width of widths) {
    const topicLength = isInside ? bytes.readIntBE(stated, width) : 0;
    if (isInside && fits(stated, width, topicLength)) yield { bodyEnd: stated, width, topicLength };
  }
  const width = widths[0]!;
  for (let length = 1; mayBeWrong && isInside && length < (width === 2 ? 256 : 128); length++) {
    if (!isNameAt(bytes, stated + width + length - 1, 1)) break;
    if (fits(stated, width, length)) yield { bodyEnd: stated, width, topicLength: length };
  }
  if (mayBeWrong && isInside && fits(stated, width, bytes.readIntBE(stated, width)) === false)
    yield { bodyEnd: stated, width, topicLength: bytes.readIntBE(stated, width) };
  for (const [end, topicLength] of mayBeWrong ? bodyEndsIn(bytes, bodyStart, width) : [])
    if (end !== stated && fits(end, width, topicLength)) yield { bodyEnd: end, width, topicLength };
}

function isNameAt(bytes: Buffer, start: number, length: number): boolean {
  for (let at = start; at < start + length; at++) if (!(bytes[at]! > 0x20 && bytes[at]! < 0x7f)) return false;
  return length > 0;
}

/** From the last: where the length of a topic and that of the properties lead to the end, with the former. */
function bodyEndsIn(bytes: Buffer, bodyStart: number, width: number): [number, number][] {
  const found: [number, number][] = [];
  for (let rest = 0, at = bytes.length - 2; rest <= 0x7fff && at > bodyStart; rest++, at--) {
    if (bytes[at + 1] !== (rest & 0xff) || bytes[at] !== rest >> 8) continue;
    for (let length = 1, end = at - 1 - width; length < (width === 2 ? 256 : 128) && end >= bodyStart; length++, end--)
      if (bytes[end + width - 1] === length && (width === 1 || bytes[end] === 0)) found.push([end, length]);
  }
  return found.sort(([a], [b]) => b - a);
}

/** Puts right the topics, queues, offsets, flags, times and tags that the rest of the store gives away. No message is lost. */
export function correctRecords({ altered }: Survey): LogPart {
  const part: LogPart = { steps: [], patches: [] };
  for (const record of altered.records) {
    const { patch, tags } = record;
    if (!patch) continue;
    const [what, truth] = [tags === undefined ? 'header' : 'tags', truthOf(record)!];
    const description = `Correct the ${what} of the record at offset ${patch.position}, whose body is sound: ${truth}.`;
    addRestored(part, patch, description);
  }
  return part;
}
