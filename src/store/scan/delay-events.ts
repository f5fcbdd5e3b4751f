import {
  DELAY,
  MULTI_DISPATCH,
  REAL_QID,
  REAL_TOPIC,
  UNIQ_KEY,
  type PropertySpans,
} from '../../formats/commit-log/property-spans.js';
import type { RecordView } from '../../formats/commit-log/record-view.js';
import type { QueueNames } from './queue-names.js';
import { Rows } from './rows.js';
import { DELAY_LOST, EVENT } from './summary.js';

/**
 * Notes parked records and their delivered copies. Nothing in a copy points back, so both get a 64-bit hash of what
 * delivery leaves unchanged and what tells messages apart: target, UNIQ_KEY, birth, retry count and body CRC.
 */
export class DelayEvents {
  readonly rows = new Rows(EVENT.width);
  private high = 0;
  private low = 0;

  /** Returns the event's row. */
  addParked(bytes: Uint8Array, record: RecordView, properties: PropertySpans, names: QueueNames): number {
    const row = this.add(bytes, record, properties, 0, record.queueId + 1);
    const { data } = this.rows;
    data[row + EVENT.slot] = record.queueOffset;
    data[row + EVENT.physicalOffset] = record.physicalOffset;
    data[row + EVENT.size] = record.totalSize;
    data[row + EVENT.target] = targetOf(bytes, record, properties, names);
    data[row + EVENT.unitDelay] = DELAY_LOST;
    return row;
  }

  /** A copy keeps its DELAY, and sits in the queue that its own REAL_TOPIC and REAL_QID name. */
  addIfCopy(bytes: Uint8Array, record: RecordView, properties: PropertySpans, names: QueueNames, queue: number): void {
    // Multi-dispatch writes the properties anew, after DELAY has been cleared.
    const level = properties.has(DELAY) ? properties.integer(bytes, DELAY) : 0;
    const delayed = level > 0 || (!properties.has(DELAY) && properties.has(MULTI_DISPATCH));
    if (delayed && targetOf(bytes, record, properties, names) === queue) this.add(bytes, record, properties, 1, level);
  }

  private add(bytes: Uint8Array, record: RecordView, properties: PropertySpans, isCopy: number, level: number): number {
    this.high = this.low = 0;
    this.mix(record.bodyCRC);
    this.mix(record.reconsumeTimes);
    this.mix(properties.integer(bytes, REAL_QID) | 0);
    this.mixBytes(record.view, record.bornStart, record.bornEnd);
    this.mixProperty(record.view, properties, REAL_TOPIC);
    this.mixProperty(record.view, properties, UNIQ_KEY);
    const row = this.rows.add();
    const { data } = this.rows;
    data[row + EVENT.isCopy] = isCopy;
    data[row + EVENT.level] = level;
    data[row + EVENT.keyHigh] = this.high;
    data[row + EVENT.keyLow] = this.low;
    data[row + EVENT.storeTimestamp] = record.storeTimestamp;
    return row;
  }

  private mixProperty(view: DataView, properties: PropertySpans, property: number): void {
    if (properties.has(property)) this.mixBytes(view, properties.starts[property]!, properties.ends[property]!);
  }

  private mixBytes(view: DataView, start: number, end: number): void {
    let at = start;
    for (; at + 4 <= end; at += 4) this.mix(view.getInt32(at));
    let rest = end - start;
    for (; at < end; at++) rest = (rest << 8) | view.getUint8(at);
    this.mix(rest);
  }

  private mix(word: number): void {
    const high = Math.imul(this.high ^ word, 0x85ebca6b);
    const low = Math.imul(this.low + word + high, 0xc2b2ae35);
    this.low = low ^ (low >>> 15);
    this.high = high ^ (high >>> 13) ^ (low >>> 7);
  }
}

function targetOf(bytes: Uint8Array, { view }: RecordView, properties: PropertySpans, names: QueueNames): number {
  const queueId = properties.integer(bytes, REAL_QID);
  if (!properties.has(REAL_TOPIC) || Number.isNaN(queueId)) return -1;
  return names.indexOf(view, properties.starts[REAL_TOPIC]!, properties.ends[REAL_TOPIC]!, queueId);
}
