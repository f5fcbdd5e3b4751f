import { decodeText } from './bytes.js';

/** Java's `String.hashCode` of the UTF-8 text from `start` to `end`: the tagsCode of an ordinary unit. */
export function hashTags(bytes: Uint8Array, start: number, end: number): number {
  let hash = 0;
  for (let at = start; at < end; at++) {
    const byte = bytes[at]!;
    if (byte >= 0x80) return hashUtf16(decodeText(bytes.subarray(start, end)));
    hash = (Math.imul(hash, 31) + byte) | 0;
  }
  return hash;
}

function hashUtf16(text: string): number {
  let hash = 0;
  for (let i = 0; i < text.length; i++) hash = (Math.imul(hash, 31) + text.charCodeAt(i)) | 0;
  return hash;
}

/** Whether a tagsCode, given by its high word, is an address that a real `consumequeue_ext` could reach. */
export function isExtAddress(highWord: number): boolean {
  return highWord >>> 16 === 0x8000;
}

const LONGEST_DELAY = 3650 * 86_400_000;

/** Whether some delay table, which counts in whole seconds, makes `tagsCode` the due time of this record. */
export function isDueTime(tagsCode: number, storeTimestamp: number): boolean {
  const delay = tagsCode - storeTimestamp;
  return delay >= 0 && delay <= LONGEST_DELAY && delay % 1000 === 0;
}
