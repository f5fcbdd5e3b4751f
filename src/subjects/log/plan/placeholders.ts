import { viewOf } from '../../../formats/bytes.js';
import { encodeBlank, encodeRecord, moveRecord, type RecordFields } from '../../../formats/commit-log/encode-record.js';
import {
  BLANK_HEADER_SIZE,
  LOST_FLAG,
  LOST_MARK,
  ROLLED_BACK,
  SCHEDULE_TOPIC,
  UNCOUNTED_PADDING,
} from '../../../formats/commit-log/layout.js';
import { encodeProperties } from '../../../formats/commit-log/properties.js';
import { layRuns, type RecordRun } from '../../../formats/commit-log/record-runs.js';
import { TIMER_TOPIC } from '../../../formats/config/timers.js';
import { LIGHT_NAMES, LIGHT_OFFSETS } from '../../../formats/further-offsets.js';
import type { Hole, LostRun } from '../../../plan/loss.js';
import type { StoreLayout } from '../../../store/layout.js';
import { recordOffsetOf } from '../../../store/log/framing.js';
import { patchLog } from '../../../store/log/patch-log.js';
import { patchOf, type LogRange, type Patch } from '../../../store/segment-set.js';
import { HALF_TOPIC, OP_TAG, OP_TOPIC } from '../../../survey/transaction-records.js';
import { packEntries, type Filling } from '../../dledger/fill.js';

/** What placeholders take from a neighbouring record. */
export type Template = Pick<RecordFields, 'storeTimestamp' | 'storeHost' | 'withRecordCrc'> & {
  /** The hole may have held more than its known queue offsets. */
  mayHideMessages: boolean;
};

const NOTHING = new Uint8Array(0);
const TEXT = Buffer.from('mqstore: the message at this offset was lost');
const NO_OFFSET = Buffer.from('-1');
const TAG = ['TAGS', LOST_MARK] as const;
const NO_TARGET = [['REAL_TOPIC', LOST_MARK] as const, ['REAL_QID', '0'] as const];
/** From the most telling to the smallest. A hole gets the first that fits. */
const STYLES = [
  { body: TEXT, tags: [TAG] },
  { body: NOTHING, tags: [TAG] },
  { body: NOTHING, tags: [] },
];
/** Recovery reads each record into memory, so the rest of a large hole takes several. */
const MAX_PADDING = 1 << 20;
/** A plan holds up to so many bytes of a hole's placeholders. More are made when they are read. */
const MAX_HELD = 16 << 10;

/**
 * Fills a hole with what the broker's recovery walks through: a placeholder for each lost queue offset, so that later
 * offsets hold when it rebuilds its queues, and then padding that takes no queue offset. Undefined if that does not
 * fit.
 */
export function fillHole(hole: Hole, template: Template, layout: StoreLayout): Patch[] | undefined {
  const padding = fieldsOf(template, {
    topic: template.mayHideMessages ? UNCOUNTED_PADDING : '_',
    sysFlag: ROLLED_BACK,
  });
  const isFramed =
    layout.logKind.name !== 'plain' &&
    recordOffsetOf(patchLog(layout, [{ position: hole.start, length: 1 }]), hole.start) > hole.start;
  for (const style of STYLES) {
    const runs = hole.lost.map((run) => ({
      queueOffset: run.queueOffset,
      count: run.count,
      fields: placeholder(run, template, style),
    }));
    const patches = isFramed
      ? packEntries(layout, hole, runs, padding)
      : pack(hole, runs, padding, template, layout.logFileSize);
    if (patches) return patches;
  }
  return undefined;
}

function fieldsOf(template: Template, content: Partial<RecordFields> & { topic: string }): RecordFields {
  const plain = {
    storeTimestamp: template.storeTimestamp,
    storeHost: template.storeHost,
    withRecordCrc: template.withRecordCrc,
    topic: content.topic,
    queueId: 0,
    flag: LOST_FLAG,
    queueOffset: 0n,
    physicalOffset: 0n,
    sysFlag: 0,
    bornTimestamp: template.storeTimestamp,
    bornHost: { address: '0.0.0.0', port: 0 },
    reconsumeTimes: 0,
    preparedTransactionOffset: 0n,
    body: NOTHING,
    properties: NOTHING,
  };
  return Object.assign(plain, content);
}

function placeholder(
  { topic, queueId, lights }: LostRun,
  template: Template,
  style: (typeof STYLES)[number],
): RecordFields {
  const lists = lights
    ? [
        [LIGHT_NAMES, lights.map((light) => light.topic).join()] as const,
        [LIGHT_OFFSETS, lights.map(({ queueOffset }) => queueOffset).join()] as const,
      ]
    : [];
  return fieldsOf(template, {
    topic,
    queueId,
    body: style.body,
    properties: encodeProperties([...(neededIn(topic, queueId, template) ?? style.tags), ...lists]),
    // A half message this old is dropped without asking a producer about it.
    ...(topic === HALF_TOPIC && { bornTimestamp: 0 }),
    // Before 5.1.0, an op record with no body ends every round of the check. This one names no half record.
    ...(topic === OP_TOPIC && { body: NO_OFFSET }),
  });
}

/** The broker's own services read these queues, and stop at a record that lacks what they look for. */
function neededIn(topic: string, queueId: number, template: Template): (readonly [string, string])[] | undefined {
  if (topic === SCHEDULE_TOPIC) return [['DELAY', `${queueId + 1}`], ...NO_TARGET];
  // As a cancellation of nothing, it is never delivered, whichever broker reads it.
  if (topic === TIMER_TOPIC)
    return [['TIMER_OUT_MS', `${template.storeTimestamp}`], ['TIMER_DEL_UNIQKEY', LOST_MARK], ...NO_TARGET];
  return topic === OP_TOPIC ? [['TAGS', OP_TAG]] : undefined;
}

function padded(fields: RecordFields, extra: number): RecordFields {
  return { ...fields, body: Buffer.concat([fields.body], fields.body.length + extra) };
}

function pack(hole: LogRange, runs: readonly Filling[], padding: RecordFields, template: Template, fileSize: number) {
  const leastPadding = encodeRecord(padding).length;
  const sized = runs.map(({ queueOffset, count, fields }) => ({
    queueOffset,
    count,
    fields,
    bytes: encodeRecord(fields),
  }));
  let bytesLeft = sized.reduce((sum, { count, bytes }) => sum + count * bytes.length, 0);
  if (bytesLeft > hole.end - hole.start) return undefined;

  const patches: Patch[] = [];
  let [index, done] = [0, 0];
  for (let from = hole.start; from < hole.end;) {
    const fileEnd = from - (from % fileSize) + fileSize;
    const closesFile = hole.end >= fileEnd;
    const until = Math.min(hole.end, fileEnd);
    const room = until - from - (closesFile ? BLANK_HEADER_SIZE : 0);
    const laid: RecordRun[] = [];
    let used = 0;
    const put = (bytes: Uint8Array, count: number, queueOffset?: number) => {
      if (count > 0) laid.push({ bytes, count, queueOffset });
      used += bytes.length * count;
    };

    for (let run; (run = sized[index]) && used + run.bytes.length <= room;) {
      const count = Math.min(run.count - done, Math.floor((room - used) / run.bytes.length));
      bytesLeft -= count * run.bytes.length;
      const rest = room - used - count * run.bytes.length;
      const takesRest = !closesFile && bytesLeft === 0 && rest < leastPadding;
      put(run.bytes, count - Number(takesRest), run.queueOffset + done);
      done += count;
      if (takesRest) put(encodeRecord(padded(run.fields, rest)), 1, run.queueOffset + done - 1);
      if (done === run.count) [index, done] = [index + 1, 0];
    }
    if (closesFile) {
      // The broker reads a file's age off its first record.
      if ((from + used) % fileSize === 0 || (template.mayHideMessages && used + leastPadding <= room))
        put(encodeRecord(padding), 1, 0);
      if (used > room) return undefined;
      put(encodeBlank(until - from - used), 1);
    }
    patches.push(patchOfRuns(laid, from, used, template), { position: from + used, length: until - from - used });

    for (let at = from + used; !closesFile && at < until;) {
      if (until - at < leastPadding) return undefined;
      const size = until - at > 2 * MAX_PADDING ? MAX_PADDING : until - at;
      const bytes = encodeRecord({ ...padded(padding, size - leastPadding), physicalOffset: BigInt(at) });
      // Its body is the zeros that are there already.
      patches.push(patchOf(at, new Uint8Array(bytes.subarray(0, leastPadding))));
      patches.push(patchOf(at + size - leastPadding, new Uint8Array(bytes.subarray(-leastPadding))));
      at += size;
    }
    from = until;
  }
  return bytesLeft === 0 ? patches : undefined;
}

function patchOfRuns(laid: RecordRun[], position: number, length: number, { withRecordCrc }: Template): Patch {
  if (length > MAX_HELD)
    return { position, length, source: { runs: layRuns(laid, position, withRecordCrc), position: 0 } };
  const all = new Uint8Array(length);
  const view = viewOf(all);
  let at = 0;
  for (const { bytes, count, queueOffset } of laid) {
    for (let i = 0; i < count; i++, at += bytes.length) {
      all.set(bytes, at);
      if (queueOffset !== undefined) moveRecord(view, at, position + at, queueOffset + i, withRecordCrc);
    }
  }
  return patchOf(position, all);
}
