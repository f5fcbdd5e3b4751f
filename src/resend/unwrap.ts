// From a record to the message that its producer sent: the broker's wrapping comes off.

import { deflateSync } from 'node:zlib';
import { Parser } from 'binary-parser';
import { RECORD_CRC_NAME } from '../formats/commit-log/encode-record.js';
import { INNER_BATCH, LOST_FLAG, LOST_MARK, NOT_QUEUED, SCHEDULE_TOPIC } from '../formats/commit-log/layout.js';
import { decodeProperties, RECOVERED_FROM, RESENT_FROM } from '../formats/commit-log/properties.js';
import { COMPRESSED_FLAG } from '../formats/compression/index.js';
import { TIMER_TOPIC } from '../formats/config/timers.js';
import { DEFAULT_DELAY_LEVELS } from '../formats/delay-levels.js';
import { DEAD_LETTER_PREFIX, isValidName, RETRY_PREFIX } from '../survey/config/names.js';
import { isSystemTopic } from '../survey/queues/audit.js';
import { GIVEN_UP_TOPIC, HALF_TOPIC, ROCKSDB_HALF_TOPIC } from '../survey/transaction-records.js';
import type { RecordLine } from './export-file.js';

/** The topic that consumers see, and the one group that the message is for, if there is one. */
export interface Audience {
  topic: string;
  group: string | undefined;
}

export interface Message {
  /** The number of its line. */
  number: number;
  record: RecordLine;
  body: Buffer;
  /** Several, where the name of a POP retry topic can be split in several places. */
  audiences: Audience[];
  queueId: number;
  dueAt: number | undefined;
  isPop: boolean;
  isHalf: boolean;
  isDead: boolean;
  /** A broker made it from an earlier record. */
  isDerived: boolean;
}

const HALVES = [HALF_TOPIC, ROCKSDB_HALF_TOPIC, GIVEN_UP_TOPIC];

export function unwrap(number: number, record: RecordLine, body: Buffer): Message | 'lost' | 'not-a-message' {
  const { properties } = record;
  const isHalf = HALVES.includes(record.topic);
  const isWrapped = isHalf || record.topic === SCHEDULE_TOPIC || record.topic === TIMER_TOPIC;
  const topic = isWrapped ? (properties.REAL_TOPIC ?? '') : record.topic;
  if (record.flag === LOST_FLAG || topic === LOST_MARK) return 'lost';
  const isForNobody = !isWrapped && record.sysFlag & NOT_QUEUED;
  if (isForNobody || !isValidName(topic) || isSystemTopic(topic) || properties.TIMER_DEL_UNIQKEY)
    return 'not-a-message';

  const isDead = topic.startsWith(DEAD_LETTER_PREFIX);
  const isOwned = isDead || topic.startsWith(RETRY_PREFIX);
  const isPop = isOwned && (properties['1ST_POP_TIME'] !== undefined || properties.RETRY_TOPIC === undefined);
  const audiences = isOwned ? audiencesOf(topic, record) : [{ topic, group: record.owedTo }];
  if (audiences.length === 0) return 'not-a-message';
  const isAgain = isWrapped ? (properties.TIMER_ROLL_TIMES ?? properties[RECOVERED_FROM]) : properties.REAL_TOPIC;
  return {
    ...{ number, record, body, audiences, isHalf, isDead, dueAt: dueTimeOf(record), isPop: record.pop ?? isPop },
    queueId: Math.max(0, (isWrapped ? Number(properties.REAL_QID) : record.queueId) | 0),
    isDerived: isOwned || isHalf || isAgain !== undefined,
  };
}

/** A push consumer's retry names its topic in a property. POP's has it in its own topic's name, after the group. */
function audiencesOf(place: string, { properties, owedTo }: RecordLine): Audience[] {
  const name = place.slice(place.indexOf('%', 1) + 1);
  const isDead = place.startsWith(DEAD_LETTER_PREFIX);
  const first = properties.RETRY_TOPIC ?? (isDead ? undefined : place);
  if (first === undefined) return [];
  if (!first.startsWith(RETRY_PREFIX) && (isDead || !properties['1ST_POP_TIME']))
    return [{ topic: first, group: name }];
  const joined = isDead ? first.slice(RETRY_PREFIX.length) : name;
  const known = owedTo ?? (isDead ? name : undefined);
  const splits = [...joined.matchAll(joined.includes('+') ? /\+/g : /_/g)]
    .map(({ index }) => ({ topic: joined.slice(index + 1), group: joined.slice(0, index) }))
    .filter(({ topic, group }) => topic !== '' && group === (known ?? group));
  return splits.length > 0 || first.startsWith(RETRY_PREFIX) ? splits : [{ topic: first, group: name }];
}

/** A broker rounds a timer's time down, and takes a whole step off one that needs no rounding. So each gets 1 ms more. */
function dueTimeOf({ topic, queueId, storeTimestamp, properties, dueAt }: RecordLine): number | undefined {
  if (topic === SCHEDULE_TOPIC) {
    const due = dueAt ?? storeTimestamp + (DEFAULT_DELAY_LEVELS[queueId] ?? 0);
    return Math.ceil(due / 1000) * 1000 + 1;
  }
  if (topic !== TIMER_TOPIC) return undefined;
  const asked = (properties.TIMER_DELAY_SEC ?? properties.TIMER_DELAY_MS) ? undefined : properties.TIMER_DELIVER_MS;
  return Number(asked) || Number(properties.TIMER_OUT_MS) + 1 || undefined;
}

/** What brokers and consumers add on a message's way, and what would send it on that way again. */
const WRAPPING = new Set([
  ...['REAL_TOPIC', 'REAL_QID', 'DELAY', 'WAIT', 'CLUSTER', 'DUP_INFO', RECORD_CRC_NAME, RECOVERED_FROM, RESENT_FROM],
  ...['OUT_MS', 'ENQUEUE_MS', 'DEQUEUE_MS', 'ROLL_TIMES', 'ROLL_LABEL', 'DELIVER_MS', 'DELAY_MS', 'DELAY_SEC'].map(
    (name) => `TIMER_${name}`,
  ),
  ...['TRAN_MSG', 'PGROUP', 'TRANSACTION_CHECK_TIMES', 'TRAN_PREPARED_QUEUE_OFFSET', 'CHECK_IMMUNITY_TIME_IN_SECONDS'],
  ...['RETRY_TOPIC', 'RECONSUME_TIME', 'MAX_RECONSUME_TIMES', 'CONSUME_START_TIME', 'MIN_OFFSET', 'MAX_OFFSET'],
  ...['POP_CK', 'POP_CK_OFFSET', '1ST_POP_TIME', 'INNER_NUM', 'INNER_BASE', 'INNER_MULTI_QUEUE_OFFSET'],
]);

/** What one request carries. */
export interface Part {
  flag: number;
  sysFlag: number;
  body: Uint8Array;
  properties: Map<string, string>;
}

const CODEC_BITS = 0x700;

const BATCH = new Parser().array('parts', {
  type: new Parser()
    .seek(12)
    .int32be('flag')
    .uint32be('bodySize')
    .buffer('body', { length: 'bodySize' })
    .uint16be('propertiesSize')
    .buffer('properties', { length: 'propertiesSize' }),
  readUntil: 'eof',
});

/** One, unless the record is a batch. What was compressed is so again, with the codec that every release reads. */
export function partsOf({ record, body }: Message): Part[] {
  const { flag, sysFlag, bodyCompressed } = record;
  const bare = (properties: Iterable<[string, string]>) =>
    new Map([...properties].filter(([name]) => !WRAPPING.has(name)));
  const inner = sysFlag & INNER_BATCH && !bodyCompressed ? batchIn(body) : undefined;
  if (inner) return inner.map((part) => ({ ...part, sysFlag: 0, properties: bare(decodeProperties(part.properties)) }));
  const properties = bare(Object.entries(record.properties) as [string, string][]);
  // Without one of its own, consumers knew it by the broker's id.
  if (!properties.has('UNIQ_KEY')) properties.set('UNIQ_KEY', record.offsetMsgId);
  if (bodyCompressed) return [{ flag, sysFlag: sysFlag & (COMPRESSED_FLAG | CODEC_BITS), body, properties }];
  return [
    {
      flag,
      sysFlag: sysFlag & COMPRESSED_FLAG,
      body: sysFlag & COMPRESSED_FLAG ? deflateSync(body) : body,
      properties,
    },
  ];
}

function batchIn(body: Buffer) {
  try {
    return (BATCH.parse(body) as { parts: { flag: number; body: Buffer; properties: Buffer }[] }).parts;
  } catch {
    return undefined;
  }
}
