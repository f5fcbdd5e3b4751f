// A lost log file takes millions of lines in the export. Made as bytes, they take a quarter of the time that strings do.

import { viewOf } from '../formats/bytes.js';
import { toExactJson } from '../formats/exact-json.js';
import type { QueueReader } from '../store/queues/queue-reader.js';
import type { LogRange } from '../store/segment-set.js';

/** A closing brace and a line feed. */
const CLOSE = 0x7d0a;
const CHUNK = 256 << 10;
/** A line takes no more than this, besides its queue's name. */
const LONGEST_REST = 128;

/** Text that is written four bytes at a time, the last of which may be too many. */
interface Words {
  words: Int32Array;
  length: number;
}

function wordsOf(text: string): Words {
  const bytes = Buffer.from(`${text}   `);
  const words = Int32Array.from({ length: bytes.length >> 2 }, (_, i) => bytes.readInt32BE(4 * i));
  return { words, length: bytes.length - 3 };
}

const LOST = wordsOf('{"lost":true');
const OFFSET = wordsOf('{"lost":true,"commitLogOffset":');
const SIZE = wordsOf(',"storeSize":');

/** The lines for lost messages of which nothing can be read: where each was, if its unit still points into the hole. */
export function* lostLines(
  { topic, queueId, queueOffset: first, count }: { topic: string; queueId: number; queueOffset: number; count: number },
  reader: QueueReader,
  { start, end }: LogRange,
): Generator<Uint8Array> {
  const queue = wordsOf(`,"topic":${toExactJson(topic)},"queueId":${queueId},"queueOffset":`);
  const longest = queue.length + LONGEST_REST;
  const bytes = Buffer.allocUnsafe(Math.min(CHUNK + longest, count * longest));
  const view = viewOf(bytes);
  let at = 0;
  for (let queueOffset = first; queueOffset < first + count; queueOffset++) {
    if (reader.read(queueOffset) === 'message' && reader.physicalOffset >= start && reader.physicalOffset < end) {
      at = putNumber(view, putText(view, at, OFFSET), reader.physicalOffset);
      at = putNumber(view, putText(view, at, SIZE), reader.size);
    } else at = putText(view, at, LOST);
    at = putNumber(view, putText(view, at, queue), queueOffset);
    view.setUint16(at, CLOSE);
    at += 2;
    if (at < CHUNK) continue;
    yield bytes.subarray(0, at);
    at = 0;
  }
  yield bytes.subarray(0, at);
}

function putText(view: DataView, at: number, { words, length }: Words): number {
  for (let i = 0; i < words.length; i++) view.setInt32(at + 4 * i, words[i]!);
  return at + length;
}

let fourDigits: Int32Array | undefined;

function putNumber(view: DataView, at: number, value: number): number {
  if (!(value >= 0 && value <= Number.MAX_SAFE_INTEGER)) return putText(view, at, wordsOf(`${value}`));
  const digits = (fourDigits ??= wordsOf(
    Array.from({ length: 1e4 }, (_, i) => `${i}`.padStart(4, '0')).join(''),
  ).words);
  if (value >= 1e12) {
    const rest = value % 1e4;
    return putWord(view, putNumber(view, at, (value - rest) / 1e4), digits[rest]!);
  }
  const high = (value / 1e4) | 0;
  const top = (high / 1e4) | 0;
  const low = (value - high * 1e4) | 0;
  const first = top || high || low;
  const length = 1 + Number(first >= 10) + Number(first >= 100) + Number(first >= 1000);
  view.setInt32(at, digits[first]! << (32 - 8 * length));
  at += length;
  if (top > 0) at = putWord(view, at, digits[high % 1e4]!);
  return high > 0 ? putWord(view, at, digits[low]!) : at;
}

function putWord(view: DataView, at: number, word: number): number {
  view.setInt32(at, word);
  return at + 4;
}
