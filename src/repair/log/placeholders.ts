import { encodeBlank, encodeRecord, type RecordFields } from '../../formats/commit-log/encode-record.js';
import {
  BLANK_HEADER_SIZE,
  LOST_FLAG,
  LOST_MARK,
  ROLLED_BACK,
  SCHEDULE_TOPIC,
} from '../../formats/commit-log/layout.js';
import { encodeProperties } from '../../formats/commit-log/properties.js';
import { patchOf, type Patch } from '../../store/patches.js';
import type { Hole, LostSlot } from './lost-slots.js';

/** What placeholders take from a neighbouring record. */
export type Template = Pick<RecordFields, 'storeTimestamp' | 'storeHost' | 'withRecordCrc'>;

type Content = Pick<RecordFields, 'topic' | 'queueId' | 'queueOffset' | 'sysFlag' | 'properties' | 'body'> &
  Partial<RecordFields>;

const NOTHING = new Uint8Array(0);
const TEXT = Buffer.from('mqstore: the message at this offset was lost');
const TAG = ['TAGS', LOST_MARK] as const;
/** From the most telling to the smallest. A hole gets the first that fits. */
const STYLES = [
  { body: TEXT, tags: [TAG] },
  { body: NOTHING, tags: [TAG] },
  { body: NOTHING, tags: [] },
];
/** Recovery reads each record into memory, so the rest of a large hole takes several. */
const MAX_PADDING = 1 << 20;

/**
 * Fills a hole with what the broker's recovery walks through: a placeholder for each lost slot, so that later offsets
 * hold when it rebuilds its queues, and then padding that takes no slot. Undefined if that does not fit.
 */
export function fillHole(hole: Hole, template: Template, fileSize: number): Patch[] | undefined {
  for (const style of STYLES) {
    const contents = hole.lost.map((lost) => placeholder(lost, template, style));
    const patches = pack(hole, contents, template, fileSize);
    if (patches) return patches;
  }
  return undefined;
}

function placeholder({ topic, queueId, slot }: LostSlot, template: Template, style: (typeof STYLES)[number]): Content {
  // The broker's own services read these queues, and stop at a record that lacks what they look for.
  const target = [['REAL_TOPIC', LOST_MARK] as const, ['REAL_QID', '0'] as const];
  const needed = new Map<string, (readonly [string, string])[]>([
    [SCHEDULE_TOPIC, [['DELAY', `${queueId + 1}`], ...target]],
    ['rmq_sys_wheel_timer', [['TIMER_OUT_MS', `${template.storeTimestamp}`], ...target]],
  ]).get(topic);
  return {
    topic,
    queueId,
    queueOffset: BigInt(slot),
    sysFlag: 0,
    body: style.body,
    properties: encodeProperties(needed ?? style.tags),
    // A half message this old is dropped without asking a producer about it.
    ...(topic === 'RMQ_SYS_TRANS_HALF_TOPIC' && { bornTimestamp: 0 }),
  };
}

function pack({ start, end }: Hole, contents: Content[], template: Template, fileSize: number): Patch[] | undefined {
  const encode = (content: Content, at: number, extra = 0) =>
    encodeRecord({
      ...template,
      flag: LOST_FLAG,
      physicalOffset: BigInt(at),
      bornTimestamp: template.storeTimestamp,
      bornHost: { address: '0.0.0.0', port: 0 },
      reconsumeTimes: 0,
      preparedTransactionOffset: 0n,
      ...content,
      body: extra > 0 ? Buffer.concat([content.body], content.body.length + extra) : content.body,
    });
  const padding = { topic: '_', queueId: 0, queueOffset: 0n, sysFlag: ROLLED_BACK, body: NOTHING, properties: NOTHING };
  const leastPadding = encode(padding, 0).length;

  const patches: Patch[] = [];
  let next = 0;
  for (let at = start; at < end;) {
    const fileEnd = at - (at % fileSize) + fileSize;
    const closesFile = end >= fileEnd;
    const limit = closesFile ? fileEnd - BLANK_HEADER_SIZE : end;
    const from = at;
    const records: Uint8Array[] = [];
    for (let content; (content = contents[next]); next++) {
      let bytes = encode(content, at);
      const rest = limit - at - bytes.length;
      if (rest < 0) break;
      if (!closesFile && next === contents.length - 1 && rest < leastPadding) bytes = encode(content, at, rest);
      records.push(bytes);
      at += bytes.length;
    }
    // The broker reads a file's age off its first record.
    if (closesFile && at % fileSize === 0) at += records[records.push(encode(padding, at)) - 1]!.length;
    if (at > limit) return undefined;
    if (closesFile) records.push(encodeBlank(fileEnd - at));
    const written = Buffer.concat(records);
    const until = Math.min(end, fileEnd);
    patches.push(patchOf(from, written), { position: from + written.length, length: until - from - written.length });

    while (!closesFile && at < end) {
      if (end - at < leastPadding) return undefined;
      const size = end - at > 2 * MAX_PADDING ? MAX_PADDING : end - at;
      const bytes = encode(padding, at, size - leastPadding);
      // Its body is the zeros that are there already.
      const edge = Math.min(size, leastPadding);
      patches.push(patchOf(at, new Uint8Array(bytes.subarray(0, edge))));
      patches.push(patchOf(at + size - edge, new Uint8Array(bytes.subarray(size - edge))));
      at += size;
    }
    at = until;
  }
  return next === contents.length ? patches : undefined;
}
