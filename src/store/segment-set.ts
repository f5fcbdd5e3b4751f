import path from 'node:path';
import { expandRuns, type RecordRuns } from '../formats/commit-log/record-runs.js';
import { decodeSegmentName } from '../formats/segment-name.js';
import { bisect } from './bisect.js';
import { overlapping } from './overlapping.js';
import { holdsOnlyZeros, listNames, readInto, statOf } from './read.js';

export interface Access {
  uid: number;
  gid: number;
  mode: number;
}

/** One of the equal-sized files that make up the log or a queue. */
export interface Segment {
  /** Only a plan has this file. */
  isNew?: boolean;
  path: string;
  /** The offset of its first byte within the log or queue. */
  start: number;
  size: number;
  /** The disk space it takes, which for a sparse file is about what was written. */
  allocated: number;
  /** Its owner and mode, unless a plan has yet to create it. */
  access?: Access;
  /** Set for a log file in which each record follows the header of an entry: see framing.ts. */
  framing?: 'dledger';
  /** What a plan will write to it. With these, its file may be short or absent. */
  patches?: Patch[];
}

export interface SegmentSet {
  /** In order of `start`, one for each. */
  segments: Segment[];
  /** Paths that are not segments, or that repeat the name of one in another folder. Of two, one with data is the segment. */
  strays: readonly string[];
  duplicates: readonly string[];
}

/** Thousands of queues share these. */
const NONE: readonly string[] = [];
let lastAccess: Access | undefined;

export function listSegments(dirs: readonly string[]): SegmentSet {
  const byStart = new Map<number, Segment>();
  const strays = [];
  const duplicates = [];
  for (const dir of dirs) {
    for (const name of listNames(dir)) {
      const file = path.join(dir, name);
      const start = decodeSegmentName(name);
      const stats = statOf(file);
      // Retention can remove a file between the listing and this look at it.
      if (!stats && start !== undefined) continue;
      if (start === undefined || !stats?.isFile()) strays.push(file);
      else {
        const { size, blocks, uid, gid, mode } = stats;
        if (lastAccess?.uid !== uid || lastAccess.gid !== gid || lastAccess.mode !== mode)
          lastAccess = { uid, gid, mode };
        const segment = { path: file, start, size, allocated: blocks * 512, access: lastAccess };
        const rival = byStart.get(start);
        const wins = !rival || outranks(segment, rival);
        if (rival) duplicates.push(wins ? rival.path : file);
        if (wins) byStart.set(start, segment);
      }
    }
  }
  return {
    segments: [...byStart.values()].sort((a, b) => a.start - b.start),
    strays: strays.length > 0 ? strays : NONE,
    duplicates: duplicates.length > 0 ? duplicates : NONE,
  };
}

/** The start of a file nearly always decides, which spares reading the whole of one that is empty. */
function outranks(segment: Segment, rival: Segment): boolean {
  for (const length of [4096, Infinity]) {
    if (!holdsOnlyZeros(rival.path, Math.min(length, rival.size))) return false;
    if (!holdsOnlyZeros(segment.path, Math.min(length, segment.size))) return true;
  }
  return segment.size > rival.size;
}

/**
 * The file size that the broker must have been using: the one that most sizes and most steps between names agree on.
 * A tie goes to the larger size, since files get cut short more often than they grow. If any file has the `expected`
 * size, that is no coincidence, and it wins.
 */
export function commonFileSize(sets: readonly SegmentSet[], unit: number, expected: number): number {
  const votes = new Map<number, number>();
  for (const { segments } of sets) {
    for (const { size, start } of segments) {
      if (size > 0 && size % unit === 0 && start % size === 0) votes.set(size, (votes.get(size) ?? 0) + 1);
    }
  }
  for (const { segments } of sets) {
    for (let i = 1; i < segments.length; i++) {
      const step = segments[i]!.start - segments[i - 1]!.start;
      const count = votes.get(step);
      if (count !== undefined) votes.set(step, count + 1);
    }
  }
  const [best] = [...votes].sort(([a, forA], [b, forB]) => forB - forA || b - a);
  return best === undefined || votes.has(expected) ? expected : best[0];
}

/** The byte ranges that lie between the files of a set. */
export function gapsBetween({ segments }: SegmentSet, fileSize: number): { start: number; end: number }[] {
  return segments
    .slice(1)
    .map((segment, i) => ({ start: segments[i]!.start + fileSize, end: segment.start }))
    .filter(({ start, end }) => start < end);
}

/** The files whose size or name does not fit. A live broker creates a file first and gives it its size afterwards. */
export function wrongSized(segments: readonly Segment[], fileSize: number, live: boolean): Segment[] {
  return segments.filter(({ start, size }) => (size !== fileSize && !(live && size === 0)) || start % fileSize !== 0);
}

/** Whether it holds nothing but files of this size, each named after the end of the one before. */
export function isUniform({ segments, strays }: SegmentSet, fileSize: number): boolean {
  let next = segments[0]?.start ?? 0;
  if (strays.length > 0 || next % fileSize !== 0) return false;
  for (const { start, size } of segments) {
    if (start !== next || size !== fileSize) return false;
    next += size;
  }
  return true;
}

export function hasBadFiles(set: SegmentSet, fileSize: number, live: boolean): boolean {
  if (isUniform(set, fileSize)) return false;
  return gapsBetween(set, fileSize).length > 0 || wrongSized(set.segments, fileSize, live).length > 0;
}

export function segmentAt({ segments }: SegmentSet, offset: number, fileSize: number): Segment | undefined {
  const segment = segments[bisect(0, segments.length, (i) => !(segments[i]!.start <= offset)) - 1];
  return segment && offset < segment.start + fileSize ? segment : undefined;
}

/** Why a range of the log cannot be read, where its file is absent. */
export const NO_FILE = 'no log file holds it';

/** Another file, or what makes bytes that are too many to hold. A function cannot go to the scan's threads with a log. */
type Holder = { file: string } | { runs: RecordRuns } | { bytes: () => Uint8Array };

/** Bytes that a plan puts in place of some of a file's. */
export interface Patch {
  position: number;
  length: number;
  /** The new bytes, or what has them and from where on. Zeros if left out. */
  source?: Uint8Array | (Holder & { position: number });
}

/** Whether its bytes are the plan's own: neither zeros, nor those of another file. */
export function isMadeByPlan({ source }: Patch): boolean {
  return source !== undefined && !('file' in source);
}

/** A range of the log, in physical offsets. */
export interface LogRange {
  start: number;
  end: number;
}

export function patchOf(position: number, bytes: Uint8Array): Patch {
  return { position, length: bytes.length, source: bytes };
}

/** The part of a patch between two positions, counted from the first. */
export function clip({ position, length, source }: Patch, start: number, end: number): Patch | undefined {
  const [from, until] = [Math.max(position, start), Math.min(position + length, end)];
  if (from >= until) return undefined;
  const skipped = from - position;
  return {
    position: from - start,
    length: until - from,
    source:
      source instanceof Uint8Array
        ? source.subarray(skipped, until - position)
        : source && { ...source, position: source.position + skipped },
  };
}

/** `target` holds a file's bytes from `position` on. This lays the patches over them, later ones on top. */
export function applyPatches(patches: readonly Patch[], target: Uint8Array, position: number): void {
  for (const patch of overlapping(patches, position, position + target.length)) {
    const part = clip(patch, position, position + target.length);
    if (!part) continue;
    const bytes = target.subarray(part.position, part.position + part.length);
    const { source } = part;
    if (!source) bytes.fill(0);
    else if (source instanceof Uint8Array) bytes.set(source);
    else if ('file' in source) readInto(source.file, bytes, source.position);
    else if ('runs' in source) expandRuns(source.runs, bytes, source.position);
    else bytes.set(source.bytes().subarray(source.position, source.position + bytes.length));
  }
}

/** A segment's bytes as a plan will leave them. What its file lacks reads as zeros. */
export function readSegment(segment: Patched, position: number, length: number): Uint8Array {
  return readSegmentInto(segment, new Uint8Array(length), position);
}

type Patched = Pick<Segment, 'path' | 'patches' | 'isNew'>;

export function readSegmentInto(
  { path: file, patches = [], isNew }: Patched,
  bytes: Uint8Array,
  position: number,
): Uint8Array {
  if (isNew) bytes.fill(0);
  else readInto(file, bytes, position);
  applyPatches(patches, bytes, position);
  return bytes;
}
