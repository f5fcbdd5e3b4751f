// The body's CRC does not cover a record's topic and properties, so a broker takes a record for sound whose end is not.

import { isUtf8 } from 'node:buffer';
import { SCHEDULE_TOPIC } from '../../formats/commit-log/layout.js';
import { frameOf } from '../../formats/commit-log/record-view.js';
import { decodeRecord, type CommitLogRecord } from '../../formats/commit-log/record.js';
import { decodeQueueUnit } from '../../formats/queue-unit.js';
import { hashTags } from '../../formats/tags-code.js';
import { queuesLag } from '../../store/dispatch.js';
import { openQueue, type StoreLayout } from '../../store/layout.js';
import { recordAt, walkLog } from '../../store/log/log-reader.js';
import { readerOf } from '../../store/queues/batch-reader.js';
import { isAllZeros } from '../../store/read.js';
import { isElected } from '../../store/replication.js';
import { readSegment, segmentAt } from '../../store/segment-set.js';
import type { QueueAudit } from '../queues/queue-state.js';

/** The broker or its client library writes these, and never with a control character. */
const OWN_NAMES =
  'UNIQ_KEY|WAIT|CLUSTER|DELAY|REAL_TOPIC|REAL_QID|RETRY_TOPIC|MSG_REGION|TRACE_ON|TIMER_[A-Z_]+|INNER_[A-Z_]+';

/* eslint-disable no-control-regex -- The separators are control characters. */
/** A producer may put anything into a value, separators too, so only what none would write counts. */
const FAULTS: [RegExp, string][] = [
  [/(^|\x02)[^\x01\x02]*\0(\0{7}|$)/, 'a name holds zeros'],
  [
    new RegExp(`(^|\\x02)(${OWN_NAMES})\\x01[^\\x02]*[\\0\\x01]`),
    "one of the broker's own values holds zeros or runs on",
  ],
  [new RegExp(`(^|\\x02)(${OWN_NAMES}|TAGS|KEYS)(?![A-Z_])[^\\x01\\x02]+(\\x02|$)`), 'a name has lost its separator'],
  [new RegExp(`\\x01[^\\x01\\x02]*[^\\x01\\x02A-Z_](${OWN_NAMES}|TAGS|KEYS)\\x01`), 'two properties have run together'],
  // A user's value may be padded with zeros, but then the message still has its id, and ends in text.
  [/\0{16}$|(^|\x02)(TAGS|KEYS)\x01[^\x02]*\0{16}|^(?![^]*UNIQ_KEY\x01)[^]*\0{16}/, 'they hold a range of zeros'],
];
/* eslint-enable no-control-regex */

/** What is wrong with the properties of a record, given as its bytes. Undefined if a producer could have sent them. */
export function propertiesFault(record: Uint8Array): string | undefined {
  const { topicStart, topicLength } = frameOf(record);
  const bytes = Buffer.from(record.subarray(topicStart + topicLength + 2));
  if (!isUtf8(bytes)) return 'they are not text';
  const text = bytes.toString('latin1');
  return FAULTS.find(([pattern]) => pattern.test(text))?.[1];
}

/** Whether all that looks wrong with a record is zeros in its tags, and its producer sent those. */
export function areZerosInTags(layout: StoreLayout, record: CommitLogRecord, bytes: Uint8Array): boolean {
  const { topic, queueId, queueOffset, physicalOffset, properties } = record;
  const tags = properties.get('TAGS');
  const at = tags?.includes('\0') ? Buffer.from(bytes).lastIndexOf(`TAGS\x01${tags}`) : -1;
  if (tags === undefined || at < 0) return false;
  const without = Buffer.from(bytes);
  without.write(tags.replaceAll('\0', '0'), at + 'TAGS\x01'.length);
  if (endsInZeros(without) || propertiesFault(without) !== undefined) return false;

  const unit = decodeQueueUnit(openQueue(layout, topic, queueId).bytes(Number(queueOffset)));
  const hasUnit = unit.size === record.totalSize && unit.physicalOffset === physicalOffset;
  // A parked record's unit has its due time in place of the hash, and with consumequeue_ext a unit has an address.
  const hasHash = topic !== SCHEDULE_TOPIC && BigInt.asIntN(32, unit.tagsCode) === unit.tagsCode;
  if (hasUnit && hasHash) return unit.tagsCode === BigInt(hashTags(tags));
  // Where units come at once, a record without one was being written. Otherwise a tear shows in what it has cut off.
  const needed = topic === SCHEDULE_TOPIC ? ['UNIQ_KEY', 'DELAY', 'REAL_TOPIC', 'REAL_QID'] : ['UNIQ_KEY'];
  return (hasUnit || queuesLag(layout) || isElected(layout)) && needed.every((name) => properties.has(name));
}

/** On each side of a unit, this many are asked which tags the queue has. */
const NEIGHBOURS = 100;

/**
 * A unit and its record disagree on the tags. If other units have that unit's hash, and none has the record's, it is the
 * record that has changed: these are then the tags that it had.
 */
export function tagsByNeighbours(layout: StoreLayout, audit: QueueAudit, queueOffset: number, record: CommitLogRecord) {
  const reader = readerOf(audit.files, layout.queueFileSize);
  const unitAt = (at: number) => decodeQueueUnit(reader.bytes(at));
  const [wanted, own] = [unitAt(queueOffset).tagsCode, BigInt(hashTags(record.properties.get('TAGS') ?? ''))];
  let found: bigint | undefined;
  const until = Math.min(audit.max, queueOffset + NEIGHBOURS);
  for (let at = Math.max(audit.min, queueOffset - NEIGHBOURS); at < until; at++) {
    const { tagsCode, physicalOffset } = unitAt(at);
    if (tagsCode === own && own !== 0n) return undefined;
    if (tagsCode === wanted && at !== queueOffset) found = physicalOffset;
  }
  const tags = recordAt(layout, found)?.properties.get('TAGS');
  return tags !== undefined && BigInt(hashTags(tags)) === wanted ? tags : undefined;
}

/** A record without properties ends in two zero bytes, and a property's value might end in one or two more. */
const ZEROS = 4;

/** How far back a record's start is looked for. The last is four times the default `maxMessageSize`. */
const REACHES = [4 << 10, 256 << 10, 16 << 20];

export function endsInZeros(record: Uint8Array): boolean {
  return isAllZeros(record.subarray(-ZEROS));
}

/** The log's last record, if its last page was never written. */
export function zeroedTailOf(layout: StoreLayout, lastRecord: number, logEnd: number): CommitLogRecord | undefined {
  const segment = logEnd % layout.logFileSize > ZEROS ? segmentAt(layout.log, logEnd, layout.logFileSize) : undefined;
  if (!segment || !isAllZeros(readSegment(segment, logEnd - ZEROS - segment.start, ZEROS))) return undefined;
  return recordBefore(layout, logEnd, [logEnd - lastRecord])?.torn;
}

/** The sound record that ends at a physical offset. It is `torn` if no broker writes such a topic or properties. */
export function recordBefore(layout: StoreLayout, end: number, reaches = REACHES) {
  const fileStart = end - (end % layout.logFileSize);
  for (const reach of end > fileStart ? reaches : []) {
    for (const { record, bytes: window } of walkLog(layout, Math.max(end - reach, fileStart), end)) {
      if (record.physicalOffset + record.totalSize !== end) continue;
      const bytes = Buffer.from(window.subarray(record.start, record.start + record.totalSize));
      const isOdd = endsInZeros(bytes) || propertiesFault(bytes) !== undefined;
      const found = isOdd ? decodeRecord(bytes) : undefined;
      const torn = found && !areZerosInTags(layout, found, bytes) ? found : undefined;
      return { bytes, torn };
    }
    if (end - reach <= fileStart) break;
  }
  return undefined;
}
