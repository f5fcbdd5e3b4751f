import path from 'node:path';
import { getInt64 } from '../../formats/bytes.js';
import { ENTRY_AT, ENTRY_INDEX_FILE_SIZE, ENTRY_MAGIC, ENTRY_UNIT_AT, ENTRY_UNIT_SIZE } from '../../formats/dledger.js';
import { encodeSegmentName } from '../../formats/segment-name.js';
import { readInto } from '../read.js';
import { listSegments, type SegmentSet } from '../segment-set.js';
import type { DLedgerFolders } from './folders.js';

/** Where DLedger's own index is, which leads from an entry's Raft index to its place. */
export interface EntryIndex {
  dir: string;
  fileSize: number;
}

const [FIRST_BATCH, LARGEST_BATCH] = [64, 8192];

export function listEntryIndex(folders: DLedgerFolders): EntryIndex & SegmentSet {
  const dir = path.join(folders.dir, 'index');
  const set = listSegments([dir]);
  // The library has a setting for the size. Only two files that agree with their names show another one.
  const paired = set.segments.find(({ start, size }, i) => {
    const next = set.segments[i + 1];
    return next?.size === size && next.start === start + size && size % ENTRY_UNIT_SIZE === 0;
  });
  return { dir, fileSize: paired?.size ?? ENTRY_INDEX_FILE_SIZE, ...set };
}

/** The file that holds an entry's unit, and the unit's position in it. */
export function placeOfUnit({ dir, fileSize }: EntryIndex, index: number): { file: string; position: number } {
  const position = (index * ENTRY_UNIT_SIZE) % fileSize;
  return { file: path.join(dir, encodeSegmentName(index * ENTRY_UNIT_SIZE - position)), position };
}

/** Writes the unit for the entry whose header is at `entry`. */
export function encodeUnit(source: DataView, entry: number, target: DataView, at: number): void {
  target.setInt32(at + ENTRY_UNIT_AT.magic, source.getInt32(entry + ENTRY_AT.magic));
  target.setBigInt64(at + ENTRY_UNIT_AT.pos, source.getBigInt64(entry + ENTRY_AT.pos));
  target.setInt32(at + ENTRY_UNIT_AT.size, source.getInt32(entry + ENTRY_AT.size));
  target.setBigInt64(at + ENTRY_UNIT_AT.index, source.getBigInt64(entry + ENTRY_AT.index));
  target.setBigInt64(at + ENTRY_UNIT_AT.term, source.getBigInt64(entry + ENTRY_AT.term));
}

/** Compares units with entries that mostly come in order. It reads further ahead for as long as they do. */
export class UnitMatcher {
  private readonly bytes = new Uint8Array(LARGEST_BATCH * ENTRY_UNIT_SIZE);
  private readonly view = new DataView(this.bytes.buffer);
  private first = 0;
  private count = 0;

  constructor(
    private readonly files: EntryIndex,
    private readonly onRead?: (bytes: number) => void,
  ) {}

  /** Whether the entry whose header is at `entry` has its unit. */
  matches(source: DataView, entry: number, index: number): boolean {
    if (index < this.first || index >= this.first + this.count) this.load(index);
    const { view } = this;
    const at = (index - this.first) * ENTRY_UNIT_SIZE;
    return (
      view.getInt32(at + ENTRY_UNIT_AT.magic) === source.getInt32(entry + ENTRY_AT.magic) &&
      getInt64(view, at + ENTRY_UNIT_AT.pos) === getInt64(source, entry + ENTRY_AT.pos) &&
      view.getInt32(at + ENTRY_UNIT_AT.size) === source.getInt32(entry + ENTRY_AT.size) &&
      getInt64(view, at + ENTRY_UNIT_AT.index) === index &&
      getInt64(view, at + ENTRY_UNIT_AT.term) === getInt64(source, entry + ENTRY_AT.term)
    );
  }

  /** What the index has for an entry, if that looks like its unit. */
  unitOf(index: number): { start: number; term: number } | undefined {
    if (!(index >= 0 && index < 2 ** 47)) return undefined;
    if (index < this.first || index >= this.first + this.count) this.load(index);
    const [{ view }, at] = [this, (index - this.first) * ENTRY_UNIT_SIZE];
    const isUnit =
      view.getInt32(at + ENTRY_UNIT_AT.magic) === ENTRY_MAGIC && getInt64(view, at + ENTRY_UNIT_AT.index) === index;
    return isUnit
      ? { start: getInt64(view, at + ENTRY_UNIT_AT.pos), term: getInt64(view, at + ENTRY_UNIT_AT.term) }
      : undefined;
  }

  private load(index: number): void {
    const { file, position } = placeOfUnit(this.files, index);
    const wanted = Math.max(FIRST_BATCH, index === this.first + this.count ? this.count * 4 : 0);
    this.first = index;
    this.count = Math.min(wanted, LARGEST_BATCH, (this.files.fileSize - position) / ENTRY_UNIT_SIZE);
    readInto(file, this.bytes.subarray(0, this.count * ENTRY_UNIT_SIZE), position);
    this.onRead?.(this.count * ENTRY_UNIT_SIZE);
  }
}
