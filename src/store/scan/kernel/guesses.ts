// A record's queue has a cell in the index, a row and a block, and the last two wait for the first. With thousands of
// queues each misses the processor's cache. WebAssembly has no prefetch, but tight loops over the records to come let
// the processor wait for many at once.

import { MAGIC_V2, MIN_RECORD_SIZE } from '../../../formats/commit-log/layout';
import { BLOCK, QUEUE } from '../cells';
import { BLOCKS, headerSize, int32At, isInt32At, WINDOW } from './memory';
import { guessNumber, hashOf, queueCount, queueField } from './queues';

/** So many queues stay in the cache. */
const CACHED_QUEUES = 1000;

const BATCH = 256;
/** For each of the next records, the queue that it is likely to have. */
export const GUESSES = memory.data(BATCH * 4);
/** A value that is not stored would not be read. */
const UNUSED = memory.data(4);

/** Returns the end of the guesses, of which there is at least one. It trusts no record, and changes no result. */
export function guessQueues(position: i32, end: i32, gap: i32): usize {
  let last = GUESSES;
  for (; last < GUESSES + BATCH * 4 && end - position >= MIN_RECORD_SIZE; last += 4) {
    const record = WINDOW + position;
    const size = int32At(record);
    const header = inline.always(headerSize(record));
    const bodyLength = int32At(record + header - 4);
    if (size < MIN_RECORD_SIZE || size > end - position || <u32>bodyLength > <u32>size) break;
    const topic = record + header + bodyLength + (isInt32At(record + 4, MAGIC_V2) ? 2 : 1);
    store<i32>(last, inline.always(hashOf(topic, load<u8>(topic - 1), int32At(record + 12))));
    position += size + gap;
  }
  last = max(last, GUESSES + 4);
  for (let at = GUESSES; at < last; at += 4) store<i32>(at, inline.always(guessNumber(load<i32>(at))));
  if (queueCount <= CACHED_QUEUES) return last;
  let touched = 0;
  for (let at = GUESSES; at < last; at += 4) {
    const queue = max(0, load<i32>(at));
    touched ^= queueField(queue, QUEUE.block) ^ load<i32>(BLOCKS + queue * BLOCK.width * 8);
  }
  store<i32>(UNUSED, touched);
  return last;
}
