import { viewOf } from '../formats/bytes.js';
import {
  DEFAULT_GEOMETRY,
  entryPosition,
  INDEX_ENTRY_SIZE,
  INDEX_HEADER_SIZE,
  INDEX_SLOT_SIZE,
  indexFileSize,
  readIndexEntry,
  slotPosition,
  type IndexEntryFields,
  type IndexGeometry,
  type IndexHeaderFields,
} from '../formats/key-index/layout.js';
import { isAllZeros, readBytes } from './read.js';

export interface IndexFile {
  name: string;
  path: string;
  size: number;
  header: IndexHeaderFields;
}

const CHUNK = 1 << 18;
const MAX_CANDIDATES = 16;

/** What a file's size and content say of its geometry. One that is cut short can tell only its slots. */
export function inferGeometry(file: IndexFile): Partial<IndexGeometry> {
  if (file.size === indexFileSize(DEFAULT_GEOMETRY)) return DEFAULT_GEOMETRY;
  const maxHashSlotNum = inferSlots(file);
  if (maxHashSlotNum === undefined) return {};
  const maxIndexNum = (file.size - slotPosition(maxHashSlotNum)) / INDEX_ENTRY_SIZE;
  // A count that does not fit is either a bad header or a cut. After a cut, entries run up to the last byte.
  const isCut =
    !Number.isInteger(maxIndexNum) ||
    (file.header.indexCount > maxIndexNum && entryOf(file, maxHashSlotNum, maxIndexNum - 1).keyHash !== 0);
  return isCut ? { maxHashSlotNum } : { maxHashSlotNum, maxIndexNum };
}

/** Slots hold entry numbers, which are small. So entry 1 begins at the first large word after the zeros of entry 0. */
function inferSlots(file: IndexFile): number | undefined {
  const maxNumber = file.size / INDEX_ENTRY_SIZE;
  let zeros = 0;
  let candidates = 0;
  for (let start = INDEX_HEADER_SIZE; start < file.size && candidates < MAX_CANDIDATES; start += CHUNK) {
    const bytes = readBytes(file.path, start, Math.min(CHUNK, file.size - start));
    if (isAllZeros(bytes)) {
      zeros += bytes.length;
      continue;
    }
    const view = viewOf(bytes);
    for (let at = 0; at + 4 <= bytes.length && candidates < MAX_CANDIDATES; at += 4) {
      const word = view.getInt32(at);
      if (zeros >= INDEX_ENTRY_SIZE && Math.abs(word) > maxNumber) {
        const slots = (start + at - INDEX_HEADER_SIZE - INDEX_ENTRY_SIZE) / INDEX_SLOT_SIZE;
        if (slots > 0 && (headerAgrees(file, slots) || slotsAgree(file, slots))) return slots;
        candidates++;
      }
      zeros = word === 0 ? zeros + 4 : 0;
    }
  }
  return undefined;
}

function entryOf({ path }: IndexFile, slots: number, number: number): IndexEntryFields {
  return readIndexEntry(viewOf(readBytes(path, entryPosition(slots, number), INDEX_ENTRY_SIZE)), 0);
}

function headerAgrees(file: IndexFile, slots: number): boolean {
  const { indexCount, beginPhyOffset, endPhyOffset } = file.header;
  if (indexCount < 2) return false;
  const last = entryOf(file, slots, indexCount - 1);
  const isLast = last.keyHash !== 0 && entryOf(file, slots, indexCount).keyHash === 0;
  return isLast && last.physicalOffset === endPhyOffset && entryOf(file, slots, 1).physicalOffset === beginPhyOffset;
}

/** Whether each of the first entries has a slot that leads to an entry of that slot, as far as the file goes. */
function slotsAgree(file: IndexFile, slots: number): boolean {
  const slotOf = (number: number) => (entryOf(file, slots, number).keyHash & 0x7fffffff) % slots;
  let agreeing = 0;
  for (let number = 1; number <= 32 && entryOf(file, slots, number).keyHash !== 0; number++) {
    const slot = slotOf(number);
    const head = viewOf(readBytes(file.path, slotPosition(slot), INDEX_SLOT_SIZE)).getInt32(0);
    if (head < number || (entryPosition(slots, head + 1) <= file.size && slotOf(head) !== slot)) return false;
    agreeing++;
  }
  return agreeing > 1;
}
