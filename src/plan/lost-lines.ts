// A lost log file takes millions of lines in the export. Made as bytes, they take a quarter of the time that strings do.

import { toExactJson } from '../formats/exact-json.js';
import type { QueueReader } from '../store/queues/queue-reader.js';
import type { LogRange } from '../store/segment-set.js';

const LOST = Buffer.from('{"lost":true,');
const OFFSET = Buffer.from('{"lost":true,"commitLogOffset":');
const SIZE = Buffer.from(',"storeSize":');
const [COMMA, CLOSE, LINE_FEED] = [0x2c, 0x7d, 0x0a];
const CHUNK = 256 << 10;
/** A line takes no more than this, besides its queue's name. */
const LONGEST_REST = 128;

/** The lines for lost messages of which nothing can be read: where each was, if its unit still points into the hole. */
export function* lostLines(
  { topic, queueId, queueOffset: first, count }: { topic: string; queueId: number; queueOffset: number; count: number },
  reader: QueueReader,
  { start, end }: LogRange,
): Generator<Uint8Array> {
  const queue = Buffer.from(`"topic":${toExactJson(topic)},"queueId":${queueId},"queueOffset":`);
  const longest = queue.length + LONGEST_REST;
  const bytes = Buffer.allocUnsafe(Math.min(CHUNK + longest, count * longest));
  let at = 0;
  for (let queueOffset = first; queueOffset < first + count; queueOffset++) {
    if (reader.read(queueOffset) === 'message' && reader.physicalOffset >= start && reader.physicalOffset < end) {
      at = putField(bytes, putField(bytes, at, OFFSET, reader.physicalOffset), SIZE, reader.size);
      bytes[at++] = COMMA;
    } else at += LOST.copy(bytes, at);
    at = putField(bytes, at, queue, queueOffset);
    bytes[at++] = CLOSE;
    bytes[at++] = LINE_FEED;
    if (at < CHUNK) continue;
    yield bytes.subarray(0, at);
    at = 0;
  }
  yield bytes.subarray(0, at);
}

function putField(bytes: Buffer, start: number, name: Uint8Array, value: number): number {
  bytes.set(name, start);
  const at = start + name.length;
  if (!(value >= 0 && value <= Number.MAX_SAFE_INTEGER)) return at + bytes.write(`${value}`, at);
  const high = Math.floor(value / 1e9);
  return high > 0
    ? putDigits(bytes, putDigits(bytes, at, high, 1), value - high * 1e9, 9)
    : putDigits(bytes, at, value, 1);
}

/** For a number below a billion, which divides as an integer. */
function putDigits(bytes: Buffer, at: number, value: number, least: number): number {
  let length = 1;
  for (let power = 10; power <= value; power *= 10) length++;
  const end = at + Math.max(length, least);
  for (let i = end - 1, rest = value | 0; i >= at; i--, rest = (rest / 10) | 0) bytes[i] = 0x30 + (rest % 10);
  return end;
}
