import { setInt64, viewOf } from '../bytes.js';
import { maskedCrc32 } from '../crc32.js';
import { encodeHost } from '../host.js';
import { BLANK_HEADER_SIZE, BORN_HOST_V6, FIELD_AT, MAGIC_BLANK, MAGIC_V1, MAGIC_V2, STORE_HOST_V6 } from './layout.js';
import { storeTimeAt, type RecordView } from './record-view.js';
import type { CommitLogRecord } from './record.js';

export const RECORD_CRC_NAME = '__CRC32#';
/** `__CRC32#`, where a record has it, is in its last 20 bytes and covers the rest. */
export const RECORD_CRC_SIZE = 20;
const MAX_V1_TOPIC = 127;

export interface RecordFields extends Omit<CommitLogRecord, 'totalSize' | 'version' | 'bodyCRC' | 'properties'> {
  /** Encoded, and without `__CRC32#`. */
  properties: Uint8Array;
  /** End the properties with that checksum. They must then be empty, or end in a separator. */
  withRecordCrc: boolean;
}

/** As `MessageExtEncoder.encode` writes it. The IPv6 bits of `sysFlag` follow the hosts. */
export function encodeRecord(fields: RecordFields): Uint8Array {
  const { body } = fields;
  const bornHost = encodeHost(fields.bornHost);
  const storeHost = encodeHost(fields.storeHost);
  const hostBits = (bornHost.length > 8 ? BORN_HOST_V6 : 0) | (storeHost.length > 8 ? STORE_HOST_V6 : 0);
  const header = 72 + bornHost.length + storeHost.length;
  const bytes = withTrailer(header + body.length, fields);

  const view = viewOf(bytes);
  view.setInt32(FIELD_AT.queueId, fields.queueId);
  view.setInt32(FIELD_AT.flag, fields.flag);
  view.setBigInt64(FIELD_AT.queueOffset, fields.queueOffset);
  view.setBigInt64(FIELD_AT.physicalOffset, fields.physicalOffset);
  view.setInt32(FIELD_AT.sysFlag, (fields.sysFlag & ~(BORN_HOST_V6 | STORE_HOST_V6)) | hostBits);
  setInt64(view, FIELD_AT.bornTimestamp, fields.bornTimestamp);
  bytes.set(bornHost, FIELD_AT.bornTimestamp + 8);
  setInt64(view, storeTimeAt(hostBits), fields.storeTimestamp);
  bytes.set(storeHost, storeTimeAt(hostBits) + 8);
  view.setInt32(header - 16, fields.reconsumeTimes);
  view.setBigInt64(header - 12, fields.preparedTransactionOffset);
  view.setInt32(header - 4, body.length);
  bytes.set(body, header);
  view.setInt32(FIELD_AT.bodyCRC, maskedCrc32(view, header, body.length));
  if (fields.withRecordCrc) writeRecordCrc(bytes);
  return bytes;
}

type Trailer = Pick<RecordFields, 'topic' | 'properties' | 'withRecordCrc'>;

/** Room for a record, with its size, its magic code and what follows its body. */
function withTrailer(bodyEnd: number, { topic, properties, withRecordCrc }: Trailer): Buffer {
  const topicLength = Buffer.byteLength(topic);
  const isWide = topicLength > MAX_V1_TOPIC;
  const propertiesLength = properties.length + (withRecordCrc ? RECORD_CRC_SIZE : 0);
  const bytes = Buffer.allocUnsafe(bodyEnd + 3 + Number(isWide) + topicLength + propertiesLength);
  bytes.writeInt32BE(isWide ? MAGIC_V2 : MAGIC_V1, bytes.writeInt32BE(bytes.length));
  const at = isWide ? bytes.writeInt16BE(topicLength, bodyEnd) : bytes.writeInt8(topicLength, bodyEnd);
  bytes.set(properties, bytes.writeInt16BE(propertiesLength, at + bytes.write(topic, at)));
  return bytes;
}

/**
 * A sound record's message as a broker stores it again. It is whole once `moveRecord` has placed it. Without
 * `keepsTransaction`, it names no prepared record.
 */
export function storeAgain(
  { view, start, bodyStart, bodyLength, sysFlag }: RecordView,
  changes: Trailer & Pick<RecordFields, 'queueId' | 'storeTimestamp'> & { keepsTransaction: boolean },
): Buffer {
  const [header, kept] = [bodyStart - start, FIELD_AT.bodyCRC];
  const bytes = withTrailer(header + bodyLength, changes);
  bytes.set(new Uint8Array(view.buffer, view.byteOffset + start + kept, header + bodyLength - kept), kept);
  bytes.writeInt32BE(changes.queueId, FIELD_AT.queueId);
  setInt64(viewOf(bytes), storeTimeAt(sysFlag), changes.storeTimestamp);
  if (!changes.keepsTransaction) bytes.writeInt32BE(0, bytes.writeInt32BE(0, header - 12));
  return bytes;
}

/** Gives an encoded record another place, which is much quicker than encoding many that differ in nothing else. */
export function moveRecord(
  view: DataView,
  start: number,
  physicalOffset: number,
  queueOffset: number,
  withRecordCrc: boolean,
): void {
  setInt64(view, start + FIELD_AT.queueOffset, queueOffset);
  setInt64(view, start + FIELD_AT.physicalOffset, physicalOffset);
  if (withRecordCrc) writeRecordCrc(new Uint8Array(view.buffer, view.byteOffset + start, view.getInt32(start)));
}

function recordCrcOf(bytes: Uint8Array): Buffer {
  const crc = maskedCrc32(viewOf(bytes), 0, bytes.length - RECORD_CRC_SIZE);
  const digits = Buffer.from(String(crc).padStart(10, '0')).reverse();
  return Buffer.from(`${RECORD_CRC_NAME}\x01${digits.toString()}\x02`);
}

function writeRecordCrc(bytes: Uint8Array): void {
  bytes.set(recordCrcOf(bytes), bytes.length - RECORD_CRC_SIZE);
}

export function hasSoundRecordCrc(bytes: Uint8Array): boolean {
  return recordCrcOf(bytes).equals(bytes.subarray(-RECORD_CRC_SIZE));
}

/** The entry that closes a log file with this many bytes to go. */
export function encodeBlank(bytesLeft: number): Uint8Array {
  const bytes = Buffer.alloc(BLANK_HEADER_SIZE);
  bytes.writeInt32BE(bytesLeft);
  bytes.writeInt32BE(MAGIC_BLANK, 4);
  return bytes;
}
