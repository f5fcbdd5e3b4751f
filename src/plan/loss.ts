// What a plan gives up, as data: the audit holds the plan to it, and the export is made from it.

import { viewOf } from '../formats/bytes.js';
import { FIELD_AT } from '../formats/commit-log/layout.js';
import { recordToJson } from '../formats/commit-log/record-json.js';
import { RecordView } from '../formats/commit-log/record-view.js';
import { decodeRecord, type CommitLogRecord } from '../formats/commit-log/record.js';
import { TIMER_TOPIC } from '../formats/config/timers.js';
import { maskedCrc32 } from '../formats/crc32.js';
import { toExactJson } from '../formats/exact-json.js';
import type { LightOffset } from '../formats/further-offsets.js';
import { listUnder } from '../formats/lists.js';
import { isReviveTopic } from '../formats/pop.js';
import { bisect } from '../store/bisect.js';
import { exportLineOf } from '../store/export-line.js';
import { allQueues, queueKey, type StoreLayout } from '../store/layout.js';
import { recordAt, requireRecord } from '../store/log/log-reader.js';
import { Units } from '../store/queues/units.js';
import { isAllZeros } from '../store/read.js';
import { readSegment, segmentAt, type LogRange } from '../store/segment-set.js';
import type { Survey } from '../survey/survey.js';
import { count, excerpt, offsetRange } from '../text/wording.js';
import { lostLines } from './lost-lines.js';

export interface Loss {
  /** Completes "This gives up". */
  what: string;
  /** The store in which the rest can still be read. */
  layout: StoreLayout;
  /** The physical offsets of sound records, and of ones whose body is all that is sound. */
  records?: readonly number[];
  torn?: readonly number[];
  /** Unreadable parts of the log, with the messages that were in them. */
  holes?: readonly Hole[];
  unread?: readonly Unread[];
}

/** Queue offsets that a group is moved over. */
export interface Unread {
  group: string;
  topic: string;
  queueId: number;
  from: number;
  until: number;
}

/** How many messages a plan delivers twice, of those that the store shows to have been delivered. */
export type Repeats = Partial<Record<'groups' | 'delays' | 'timers' | 'transactions', number>>;

const QUEUES_NAMED = 6;
const CHUNK = 1 << 20;

/** Names lost messages in a sentence: by queue and queue offset, and a lone one by its keys, if those can be read. */
export function nameLost(survey: Survey, lost: readonly LostRun[]): string {
  const queues = new Map<string, { firstQueueOffset: number; lastQueueOffset: number }>();
  for (const { topic, queueId, queueOffset, count } of lost) {
    const key = queueKey(topic, queueId);
    const firstQueueOffset = queues.get(key)?.firstQueueOffset ?? queueOffset;
    queues.set(key, { firstQueueOffset, lastQueueOffset: queueOffset + count - 1 });
  }
  const names = [...queues]
    .slice(0, QUEUES_NAMED)
    .map(([key, queueOffsets]) => `${excerpt(key)} ${offsetRange(queueOffsets)}`);
  if (queues.size > QUEUES_NAMED) names.push(`and some of ${count(queues.size - QUEUES_NAMED, 'more queue')}`);
  const [{ topic, queueId, queueOffset }] = lost as [LostRun];
  const unit = countLost(lost) === 1 ? new Units(survey.layout).at(topic, queueId, queueOffset) : undefined;
  const keys = remainsOf(survey.layout, unit)?.properties.get('KEYS');
  return `${names.join(', ')}${keys === undefined ? '' : `, with keys ${excerpt(keys)}`}`;
}

/** The torn records that stand for none of the lost messages. */
function tornWithoutUnit({ layout, torn = [], holes = [] }: Loss): number[] {
  if (torn.length === 0) return [];
  const runs = new Map<string, LostRun[]>();
  for (const { lost } of holes) for (const run of lost) listUnder(runs, queueKey(run.topic, run.queueId)).push(run);
  return torn.filter((offset) => {
    const record = recordAt(layout, offset);
    return !record || !runs.get(queueKey(record.topic, record.queueId))?.some((run) => isIn(run, record));
  });
}

function isIn({ topic, queueId, queueOffset, count }: LostRun, record: CommitLogRecord | undefined): boolean {
  if (!record || record.topic !== topic || record.queueId !== queueId) return false;
  return record.queueOffset >= queueOffset && record.queueOffset < queueOffset + count;
}

/** POP's records are no messages. */
export function countListed(losses: readonly Loss[]): number {
  let sum = 0;
  for (const loss of losses) {
    const hasPop = allQueues(loss.layout).some(({ topic }) => isReviveTopic(topic) || topic === TIMER_TOPIC);
    const isOfPop = (offset: number) => {
      const { topic, properties } = (hasPop ? recordAt(loss.layout, offset) : undefined) ?? {};
      return isReviveTopic(topic === TIMER_TOPIC ? properties?.get('REAL_TOPIC') : topic);
    };
    sum += [...(loss.records ?? []), ...tornWithoutUnit(loss)].filter((offset) => !isOfPop(offset)).length;
    for (const { lost } of loss.holes ?? []) sum += countLost(lost.filter(({ topic }) => !isReviveTopic(topic)));
  }
  return sum;
}

/** The lines of `skipped.jsonl`. Bytes are whole lines with their ends, and valid until the next is asked for. */
export function* exportLines(loss: Loss): Generator<string | Uint8Array> {
  const { layout, records = [], torn = [], holes = [], unread = [] } = loss;
  for (const offset of records) yield toExactJson(exportLineOf(requireRecord(layout, offset)));
  const [units, sorted] = [new Units(layout), torn.toSorted((a, b) => a - b)];
  const tornFrom = (offset: number) => bisect(0, sorted.length, (i) => sorted[i]! >= offset);
  for (const hole of holes)
    yield* holeLines(layout, units, hole, sorted.slice(tornFrom(hole.start), tornFrom(hole.end + 1)));
  for (const offset of tornWithoutUnit(loss))
    yield toExactJson({ lost: true, ...recordToJson(requireRecord(layout, offset)) });
  // These stay in the log.
  for (const { from, until, ...queue } of unread)
    yield toExactJson({ ...queue, firstOffset: from, lastOffset: until - 1, messages: until - from });
}

/** Each lost message with what can be read of it, and then the bytes that were in their place. */
function* holeLines(layout: StoreLayout, units: Units, hole: Hole, torn: readonly number[]) {
  const { lost, start, end } = hole;
  const readable = torn.map((offset) => recordAt(layout, offset));
  const [firstBytes] = bytesIn(layout, hole);
  for (const run of lost) {
    const { topic, queueId, queueOffset: first, count } = run;
    const reader = units.reader(topic, queueId);
    if (!firstBytes && readable.length === 0) {
      yield* lostLines(run, reader, hole);
      continue;
    }
    for (let queueOffset = first; queueOffset < first + count; queueOffset++) {
      const found = reader.unitAt(queueOffset);
      const unit = found && found.physicalOffset >= start && found.physicalOffset < end ? found : undefined;
      const own = readable.find((record) => isIn({ topic, queueId, queueOffset, count: 1 }, record));
      const remains = own ?? (firstBytes && remainsOf(layout, unit, firstBytes));
      if (remains) {
        const where = unit && { commitLogOffset: unit.physicalOffset, storeSize: unit.size };
        yield toExactJson({ lost: true, ...recordToJson(remains), ...where, topic, queueId, queueOffset });
      } else {
        yield* lostLines({ topic, queueId, queueOffset, count: 1 }, reader, hole);
      }
    }
  }
  const rest = firstBytes && bytesIn(layout, { start: firstBytes.at + firstBytes.bytes.length, end });
  for (const pieces of rest ? [[firstBytes], rest] : [])
    for (const { at, bytes } of pieces)
      yield toExactJson({ commitLogOffset: at, rawBase64: Buffer.from(bytes).toString('base64') });
}

/** The pieces of a range that are not all zeros. */
function* bytesIn(layout: StoreLayout, { start, end }: LogRange): Generator<{ at: number; bytes: Uint8Array }> {
  for (const segment of layout.log.segments) {
    const until = Math.min(end, segment.start + segment.size);
    for (let at = Math.max(start, segment.start); at < until; at += CHUNK) {
      const bytes = readSegment(segment, at - segment.start, Math.min(CHUNK, until - at));
      if (!isAllZeros(bytes)) yield { at, bytes };
    }
  }
}

/** A record whose frame holds, whatever its body has become. `held` is a piece of the log that has been read. */
function remainsOf(
  { log, logFileSize }: StoreLayout,
  unit: ReturnType<Units['at']>,
  held?: { at: number; bytes: Uint8Array },
): CommitLogRecord | undefined {
  const segment = unit && segmentAt(log, unit.physicalOffset, logFileSize);
  if (!segment || unit.physicalOffset + unit.size > segment.start + segment.size) return undefined;
  // Every magic code begins with a byte that is not 0.
  if (held?.bytes[unit.physicalOffset - held.at + FIELD_AT.magic] === 0) return undefined;
  const bytes = readSegment(segment, unit.physicalOffset - segment.start, unit.size);
  const view = viewOf(bytes);
  const frame = new RecordView();
  if (![undefined, 'bad-crc'].includes(frame.read(view))) return undefined;
  const { bodyCRC } = frame;
  view.setInt32(FIELD_AT.bodyCRC, maskedCrc32(view, frame.bodyStart, frame.bodyLength));
  return { ...decodeRecord(bytes), bodyCRC };
}

/** Consecutive queue offsets of one queue whose records are gone. */
export interface LostRun {
  topic: string;
  queueId: number;
  queueOffset: number;
  count: number;
  /** Of a lone message: the offsets that it had in light queues. */
  lights?: LightOffset[];
}

export interface Hole extends LogRange {
  /** Those of one queue are in queue offset order. */
  lost: LostRun[];
}

export function countLost(lost: readonly LostRun[]): number {
  return lost.reduce((sum, { count }) => sum + count, 0);
}
