// What is done for the next records all at once. It trusts none of them, and changes no result.
//
// A record's queue has a cell in the index, a row and a block, and the last two wait for the first. With thousands of
// queues each misses the processor's cache. WebAssembly has no prefetch, but tight loops over the records to come let
// the processor wait for many at once.

import { MAGIC_V2, MIN_RECORD_SIZE } from '../../../formats/commit-log/layout';
import { BLOCK, QUEUE } from '../cells';
import { addBody, beginBatch, endBatch, LONGEST_IN_BATCH } from './body-batch';
import { BLOCKS, headerSize, int32At, isInt32At, WINDOW } from './memory';
import { guessNumber, hashOf, queueCount, queueField } from './queues';

/** So many queues stay in the cache. */
const CACHED_QUEUES = 1000;

const MOST: usize = 1024;
/** Fewer bodies are quicker checked one by one. */
const LEAST_IN_BATCH: usize = 64;
/** For each of the next records, the queue that it is likely to have. */
export const GUESSES = memory.data(<i32>MOST * 4);
/** A value that is not stored would not be read. */
const UNUSED = memory.data(4);

/** The records before this position have sound bodies, unless those are longer than `LONGEST_IN_BATCH`. */
export let soundUntil = 0;
let wanted = MOST;

export function resetLookAhead(): void {
  wanted = MOST;
}

/** After a look that went further than the scan. Damage in every other record then wastes little. */
export function lookLessFar(): void {
  wanted = 4;
}

/** Returns the end of the guesses, of which there is at least one. */
export function lookAhead(position: i32, end: i32, gap: i32): usize {
  const isBatch = wanted >= LEAST_IN_BATCH && end - position > <i32>LEAST_IN_BATCH * MIN_RECORD_SIZE;
  if (ASC_FEATURE_SIMD) if (isBatch) beginBatch();
  let last = GUESSES;
  for (const limit = GUESSES + wanted * 4; last < limit && end - position >= MIN_RECORD_SIZE; last += 4) {
    const record = WINDOW + position;
    const size = int32At(record);
    const header = inline.always(headerSize(record));
    const bodyLength = int32At(record + header - 4);
    const crc = int32At(record + 8);
    if (size < MIN_RECORD_SIZE || size > end - position || <u32>bodyLength > <u32>size || crc < 0) break;
    const topic = record + header + bodyLength + (isInt32At(record + 4, MAGIC_V2) ? 2 : 1);
    const topicLength = load<u8>(topic - 1);
    // Zeros begin in this record, and its body would only spoil the batch.
    if (topicLength == 0) break;
    store<i32>(last, inline.always(hashOf(topic, topicLength, int32At(record + 12))));
    if (ASC_FEATURE_SIMD)
      if (isBatch && <usize>bodyLength <= LONGEST_IN_BATCH) inline.always(addBody(record + header, bodyLength, crc));
    position += size + gap;
  }
  if (ASC_FEATURE_SIMD) soundUntil = isBatch && last > GUESSES && endBatch() ? position : 0;
  wanted = min(MOST, wanted * 4);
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
