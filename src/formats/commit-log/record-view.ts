import { decodeText, getInt64, viewOf } from '../bytes.js';
import { maskedCrc32 } from '../crc32.js';
import { BORN_HOST_V6, FIELD_AT, MAGIC_V1, MAGIC_V2, MIN_RECORD_SIZE, STORE_HOST_V6 } from './layout.js';

/** Why bytes are not a record. */
export type RecordFault = 'bad-magic' | 'bad-size' | 'truncated' | 'bad-lengths' | 'bad-crc';

/** Topic and properties at their longest, with their length fields. */
const MAX_TRAILER_SIZE = 2 * (2 + 0x7fff);

/** By a hash of their last four bytes. */
const RECENT_TOPICS = new Array<string>(1024).fill('');

const NO_VIEW = new DataView(new ArrayBuffer(0));

/**
 * Checks a record where it lies, and says what is wrong with it. One instance is reused from record to record,
 * so its fields hold only until the next `readHeader`. Positions count from the start of `view`.
 */
export class RecordView {
  view: DataView = NO_VIEW;
  start = 0;
  totalSize = 0;
  sysFlag = 0;
  physicalOffset = NaN;
  storeTimestamp = NaN;
  bodyStart = 0;
  bodyLength = 0;
  topicStart = 0;
  topicLength = 0;

  /**
   * Checks what the header alone can show, so that a wrong size is caught before anyone reads that many bytes.
   * `room` is the most that the record may take; `view` must hold its header, or all of `room`.
   */
  readHeader(view: DataView, start: number, room: number): RecordFault | undefined {
    this.view = view;
    this.start = start;
    if (room < 8) return 'truncated';
    const totalSize = (this.totalSize = view.getInt32(start));
    const magic = view.getInt32(start + 4);
    if (magic !== MAGIC_V1 && magic !== MAGIC_V2) return 'bad-magic';
    if (totalSize < MIN_RECORD_SIZE) return 'bad-size';
    if (totalSize > room) return 'truncated';
    const sysFlag = (this.sysFlag = view.getInt32(start + 36));
    const headerSize = 88 + (sysFlag & BORN_HOST_V6 ? 12 : 0) + (sysFlag & STORE_HOST_V6 ? 12 : 0);
    if (headerSize > totalSize) return 'bad-lengths';
    this.physicalOffset = getInt64(view, start + 28);
    this.storeTimestamp = storeTimeIn(view, start);
    this.bodyStart = start + headerSize;
    const bodyLength = (this.bodyLength = view.getInt32(start + headerSize - 4));
    const trailerSize = totalSize - headerSize - bodyLength;
    return bodyLength < 0 || trailerSize < 3 || trailerSize > MAX_TRAILER_SIZE ? 'bad-lengths' : undefined;
  }

  /** The whole check, for a record that must end within `view`. */
  read(view: DataView, start = 0): RecordFault | undefined {
    return this.readHeader(view, start, view.byteLength - start) ?? this.readRest();
  }

  /** Finishes the check. Call it after a good `readHeader`, with the whole record in view. */
  readRest(): RecordFault | undefined {
    const { view } = this;
    const end = this.start + this.totalSize;
    const bodyEnd = this.bodyStart + this.bodyLength;
    const wide = view.getInt32(this.start + 4) === MAGIC_V2;
    this.topicLength = wide ? view.getInt16(bodyEnd) : view.getInt8(bodyEnd);
    this.topicStart = bodyEnd + (wide ? 2 : 1);
    const properties = this.topicStart + this.topicLength + 2;
    if (this.topicLength < 0 || properties > end) return 'bad-lengths';
    if (properties + view.getInt16(properties - 2) !== end) return 'bad-lengths';
    return maskedCrc32(view, this.bodyStart, this.bodyLength) === this.bodyCRC ? undefined : 'bad-crc';
  }

  /** The queue and the queue offset that the record names. */
  get place(): { topic: string; queueId: number; queueOffset: number } {
    const { view, start } = this;
    return {
      topic: this.readTopic(),
      queueId: view.getInt32(start + FIELD_AT.queueId),
      queueOffset: getInt64(view, start + FIELD_AT.queueOffset),
    };
  }

  /** Comparing with a recent one costs far less than decoding. */
  private readTopic(): string {
    const { view, topicStart, topicLength } = this;
    const slot = Math.imul(view.getInt32(Math.max(0, topicStart + topicLength - 4)) ^ topicLength, 0x9e3779b1) >>> 22;
    const recent = RECENT_TOPICS[slot]!;
    let same = 0;
    while (same < topicLength && view.getInt8(topicStart + same) === recent.charCodeAt(same)) same++;
    if (same === topicLength && same === recent.length) return recent;
    return (RECENT_TOPICS[slot] = decodeText(new Uint8Array(view.buffer, view.byteOffset + topicStart, topicLength)));
  }

  get bodyCRC(): number {
    return this.view.getInt32(this.start + 8);
  }

  /** What was found and what was expected, for a fault that the last check returned. */
  describe(fault: RecordFault): string {
    switch (fault) {
      case 'bad-magic':
        return `the magic code is ${hex(this.view.getInt32(this.start + 4))}, expected ${hex(MAGIC_V1)} or ${hex(MAGIC_V2)}`;
      case 'bad-size':
        return `the record's size is ${this.totalSize}, expected at least ${MIN_RECORD_SIZE}`;
      case 'truncated':
        return `the record's size is ${this.totalSize}, more than the bytes that remain`;
      case 'bad-lengths':
        return `the lengths of body, topic and properties do not add up to the record's size, ${this.totalSize}`;
      case 'bad-crc':
        return `the body's CRC is ${maskedCrc32(this.view, this.bodyStart, this.bodyLength)}, but the record says ${this.bodyCRC}`;
    }
  }
}

/** The view of a record that is known to be sound, and begins at the first byte. */
export function frameOf(bytes: Uint8Array): RecordView {
  const record = new RecordView();
  record.read(viewOf(bytes));
  return record;
}

function hex(value: number): string {
  return `0x${(value >>> 0).toString(16).toUpperCase().padStart(8, '0')}`;
}

/** From a header that need not be sound. */
export function storeTimeIn(view: DataView, start: number): number {
  return getInt64(view, start + storeTimeAt(view.getInt32(start + FIELD_AT.sysFlag)));
}

/** Where in a record its store time lies: after the born host. */
export function storeTimeAt(sysFlag: number): number {
  return sysFlag & BORN_HOST_V6 ? 68 : 56;
}
