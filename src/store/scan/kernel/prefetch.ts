// A record's queue has a cell in the index, a row and a block, and the last two wait for the first. With thousands of
// queues each misses the processor's cache. WebAssembly has no prefetch, but a tight loop over the records to come
// lets the processor wait for many at once.

import { MAGIC_V2, MIN_RECORD_SIZE } from '../../../formats/commit-log/layout';
import { BLOCK, QUEUE } from '../cells';
import { BLOCKS, headerSize, int32At, WINDOW } from './memory';
import { cellOf, queueField } from './queues';

/** So many queues stay in the cache. */
export const CACHED_QUEUES = 1000;

const BATCH = 64;
const CELLS = memory.data(BATCH * 4);

/** Returns the position after the records that it has looked at. It trusts none of them, and changes no result. */
export function prefetchQueues(position: i32, end: i32, gap: i32): i32 {
  let last = CELLS;
  for (; last < CELLS + BATCH * 4 && end - position >= MIN_RECORD_SIZE; last += 4) {
    const record = WINDOW + position;
    const size = int32At(record);
    const header = inline.always(headerSize(int32At(record + 36)));
    const bodyLength = int32At(record + header - 4);
    if (size < MIN_RECORD_SIZE || size > end - position || <u32>bodyLength > <u32>size) break;
    const topic = record + header + bodyLength + (int32At(record + 4) == MAGIC_V2 ? 2 : 1);
    store<usize>(last, inline.always(cellOf(topic, load<u8>(topic - 1), int32At(record + 12))));
    position += size + gap;
  }
  // Each value is stored, or the compiler would drop its read.
  for (let at = CELLS; at < last; at += 4) store<i32>(at, max(0, load<i32>(load<usize>(at)) - 1));
  for (let at = CELLS; at < last; at += 4) {
    const queue = load<i32>(at);
    store<i32>(at, queueField(queue, QUEUE.block) ^ load<i32>(BLOCKS + queue * BLOCK.width * 8));
  }
  return position;
}
