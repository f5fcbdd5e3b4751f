import { Parser } from 'binary-parser';
import { decodeText, requireBytes, viewOf } from '../bytes.js';
import { FormatError } from '../errors.js';
import { decodeHost, type Host } from '../host.js';
import { BLANK_HEADER_SIZE, BORN_HOST_V6, MAGIC_BLANK, MAGIC_V2, STORE_HOST_V6 } from './layout.js';
import { decodeProperties } from './properties.js';
import { RecordView } from './record-view.js';

/** One message as the CommitLog holds it. It owns its bytes. Times are Unix milliseconds. */
export interface CommitLogRecord {
  /** The record's length in the log, this field included. */
  totalSize: number;
  /** 2 for the layout that 5.1.0 added for topics of over 127 bytes. */
  version: 1 | 2;
  bodyCRC: number;
  queueId: number;
  flag: number;
  queueOffset: bigint;
  physicalOffset: bigint;
  sysFlag: number;
  bornTimestamp: number;
  bornHost: Host;
  storeTimestamp: number;
  storeHost: Host;
  reconsumeTimes: number;
  preparedTransactionOffset: bigint;
  /** As stored, so possibly compressed: see `inflateBody`. */
  body: Uint8Array;
  topic: string;
  properties: Map<string, string>;
}

/** What a position in a log file can hold: a record, the blank that closes a full file, or the unwritten rest. */
export type LogEntry =
  { kind: 'record'; record: CommitLogRecord } | { kind: 'blank'; totalSize: number } | { kind: 'end' };

type RawRecord = Record<'totalSize' | 'magic' | 'bodyCRC' | 'queueId' | 'flag' | 'sysFlag' | 'reconsumeTimes', number> &
  Record<'queueOffset' | 'physicalOffset' | 'bornTimestamp' | 'storeTimestamp' | 'preparedTransactionOffset', bigint> &
  Record<'bornHost' | 'storeHost' | 'body' | 'topic' | 'properties', Uint8Array>;

/** As `MessageExtEncoder.encode` writes it. */
function layout(bornHostSize: number, storeHostSize: number, wideTopic: boolean): Parser {
  const throughBody = new Parser()
    .int32be('totalSize')
    .int32be('magic')
    .int32be('bodyCRC')
    .int32be('queueId')
    .int32be('flag')
    .int64be('queueOffset')
    .int64be('physicalOffset')
    .int32be('sysFlag')
    .int64be('bornTimestamp')
    .buffer('bornHost', { length: bornHostSize })
    .int64be('storeTimestamp')
    .buffer('storeHost', { length: storeHostSize })
    .int32be('reconsumeTimes')
    .int64be('preparedTransactionOffset')
    .int32be('bodyLength')
    .buffer('body', { length: 'bodyLength' });
  return (wideTopic ? throughBody.int16be('topicLength') : throughBody.int8('topicLength'))
    .buffer('topic', { length: 'topicLength' })
    .int16be('propertiesLength')
    .buffer('properties', { length: 'propertiesLength' });
}

const layouts: Parser[] = [];

function layoutFor(sysFlag: number, wideTopic: boolean): Parser {
  const variant = (sysFlag & (BORN_HOST_V6 | STORE_HOST_V6)) | Number(wideTopic);
  return (layouts[variant] ??= layout(sysFlag & BORN_HOST_V6 ? 20 : 8, sysFlag & STORE_HOST_V6 ? 20 : 8, wideTopic));
}

/**
 * Decodes the record at `position` and checks its body CRC.
 * @throws FormatError `truncated` if the record is not all here; `bad-magic`, `bad-size`, `bad-lengths` or `bad-crc`
 * if it is wrong.
 */
export function decodeRecord(bytes: Uint8Array, position = 0): CommitLogRecord {
  requireBytes(bytes, position, BLANK_HEADER_SIZE, "A record's size and magic code");
  const checked = new RecordView();
  const fault = checked.read(viewOf(bytes), position);
  if (fault) throw new FormatError(fault, `No record at byte ${position}: ${checked.describe(fault)}.`, position);
  return decodeChecked(checked);
}

/** The same for a record whose lengths were found to add up. */
export function decodeChecked({ view, start, totalSize, sysFlag }: RecordView): CommitLogRecord {
  const parser = layoutFor(sysFlag, view.getInt32(start + 4) === MAGIC_V2);
  // The parser takes views of its input, and those of a Buffer are slow to make.
  const own = new Uint8Array(view.buffer, view.byteOffset + start, totalSize);
  const raw = parser.parse(own) as RawRecord;
  return {
    totalSize: raw.totalSize,
    version: raw.magic === MAGIC_V2 ? 2 : 1,
    bodyCRC: raw.bodyCRC,
    queueId: raw.queueId,
    flag: raw.flag,
    queueOffset: raw.queueOffset,
    physicalOffset: raw.physicalOffset,
    sysFlag: raw.sysFlag,
    bornTimestamp: Number(raw.bornTimestamp),
    bornHost: decodeHost(raw.bornHost),
    storeTimestamp: Number(raw.storeTimestamp),
    storeHost: decodeHost(raw.storeHost),
    reconsumeTimes: raw.reconsumeTimes,
    preparedTransactionOffset: raw.preparedTransactionOffset,
    body: new Uint8Array(raw.body),
    topic: decodeText(raw.topic),
    properties: decodeProperties(raw.properties),
  };
}

/**
 * Decodes whatever lies at `position` of a log file.
 * @throws FormatError as `decodeRecord` does.
 */
export function decodeLogEntry(bytes: Uint8Array, position = 0): LogEntry {
  requireBytes(bytes, position, BLANK_HEADER_SIZE, "An entry's size and magic code");
  const view = viewOf(bytes);
  const totalSize = view.getInt32(position);
  const magic = view.getInt32(position + 4);
  if (totalSize === 0 && magic === 0) return { kind: 'end' };
  if (magic !== MAGIC_BLANK) return { kind: 'record', record: decodeRecord(bytes, position) };
  if (totalSize < BLANK_HEADER_SIZE) {
    throw new FormatError(
      'bad-size',
      `The blank at byte ${position} has size ${totalSize}, expected 8 or more.`,
      position,
    );
  }
  return { kind: 'blank', totalSize };
}
