import type { ByteRange, FileState, Ownership, PathChange } from '../formats/journal.js';
import { listUnder } from '../formats/lists.js';
import { statOf } from '../store/read.js';
import { applyPatches, patchOf, type Patch } from '../store/segment-set.js';
import { endOfData } from '../store/sparse.js';
import { BLOCK, blocksOf, Digest, digestOf, PAGE, pageRuns, readBlocks, roundUpToPage, type Block } from './blocks.js';
import { fileStateOf, hasSameContent, lstatOf, stateOf } from './path-state.js';

/** The `sha256` of a file whose bytes are not made until the plan is applied. */
export const NOT_MADE_YET = '';

export interface Edit extends PathChange {
  /** Makes the new bytes when they are needed, so that a plan does not hold them all. */
  blocks?: () => Iterable<Block>;
  /** The same as patches over what is on disk, for reading the file as it will be. */
  patches?: () => Patch[];
}

/** What a file begins as, if not as what is on disk. */
export interface Content {
  chunks: () => Iterable<Uint8Array>;
  /** They are too costly to make while planning. */
  isDeferred?: boolean;
}

/** A file as a plan will leave it. */
export class FileDraft {
  /** The time that it gets if it is new. */
  mtimeMs: number | undefined;

  private readonly overlay = new Overlay();
  private settled: { edit: Edit | undefined } | undefined;

  constructor(
    private readonly path: string,
    private readonly file: string,
    private size: number,
    private readonly ownership: Ownership,
    private readonly content?: Content,
  ) {}

  patch(size: number, patches: readonly Patch[]): void {
    for (const patch of patches) this.overlay.add({ ...patch, length: Math.min(patch.length, size - patch.position) });
    // What is cut off is a change like any other: it is kept for the undo, and does not come back with a larger size.
    this.overlay.add({ position: size, length: this.size - size });
    this.size = size;
    this.settled = undefined;
  }

  /** Compares it with what is on disk, once. Undefined if there is no difference. `bytes` saves making them again. */
  settle(bytes?: Uint8Array): Edit | undefined {
    if (!this.settled) {
      const isLink = lstatOf(this.file)?.isSymbolicLink();
      const edit = this.content || isLink ? this.asWholeFile(bytes) : this.asRanges();
      const patches = () => [...this.contentPatches(), ...this.overlay.all];
      this.settled = { edit: hasSameContent(edit.before, edit.after) ? undefined : { ...edit, patches } };
    }
    return this.settled.edit;
  }

  private *contentPatches(): Generator<Patch> {
    if (this.content) yield { position: 0, length: this.size };
    let position = 0;
    for (const chunk of this.content?.chunks() ?? []) {
      yield patchOf(position, chunk);
      position += chunk.length;
    }
  }

  private asRanges(): Edit {
    const stats = lstatOf(this.file);
    const base = stats?.isFile() ? this.file : undefined;
    const { ranges, ...digests } =
      stats === undefined && this.overlay.isCostly ? this.overlay.assume() : this.overlay.compare(base);
    const before = stats && base ? fileStateOf(stats, digests.before) : stateOf(this.file);
    const after = this.stateAfter(before, digests.after, before.type === 'file' ? before.mtimeMs : this.mtimeMs);
    return { path: this.path, before, after, ranges, blocks: () => this.overlay.over(readBlocks(base, ranges)) };
  }

  /** A link is replaced, since it may lead to the store that this one was copied from. */
  private asWholeFile(bytes: Uint8Array | undefined): Edit {
    const { content, size, overlay } = this;
    const linked = content ? undefined : statOf(this.file);
    const blocks = () =>
      overlay.over(
        content ? blocksOf(content.chunks(), size) : readBlocks(linked?.isFile() ? this.file : undefined, [[0, size]]),
      );
    const sha256 = content?.isDeferred ? NOT_MADE_YET : digestOf(bytes ? blocksOf([bytes], size) : blocks());
    const before = stateOf(this.file);
    return { path: this.path, before, after: this.stateAfter(before, sha256, linked?.mtimeMs ?? this.mtimeMs), blocks };
  }

  private stateAfter(before: Edit['before'], sha256: string, mtimeMs: number | undefined): FileState {
    const { mode, uid, gid } = before.type === 'file' ? before : this.ownership;
    return { type: 'file', size: this.size, sha256, mtimeMs, mode, uid, gid };
  }
}

/** A file's patches, filed by the blocks that they touch, so that many of them stay cheap. */
class Overlay {
  readonly all: Patch[] = [];
  private readonly byBlock = new Map<number, Patch[]>();

  add(patch: Patch): void {
    if (patch.length <= 0) return;
    this.all.push(patch);
    const end = patch.position + patch.length;
    for (let index = Math.floor(patch.position / BLOCK); index * BLOCK < end; index++)
      listUnder(this.byBlock, index).push(patch);
  }

  /** The blocks with the patches laid over them. */
  *over(blocks: Iterable<Block>): Generator<Block> {
    for (const block of blocks) yield { position: block.position, bytes: this.patched(block) };
  }

  /** It has the placeholders of a large hole, and nothing of another file, which could change before it is applied. */
  get isCostly(): boolean {
    const holders = this.all.flatMap(({ source }) => source ?? []);
    return holders.some((source) => 'runs' in source) && !holders.some((source) => 'file' in source);
  }

  /** What `compare` gives for a new file, as far as that can be told without making its bytes. */
  assume(): ReturnType<Overlay['compare']> {
    return { ranges: this.touched(undefined), before: '', after: NOT_MADE_YET };
  }

  /** The pages of a file that the patches change, and their digests. Without a file, they are laid over zeros. */
  compare(file: string | undefined): { ranges: ByteRange[]; before: string; after: string } {
    const ranges: [number, number][] = [];
    const [before, after] = [new Digest(), new Digest()];
    for (const block of readBlocks(file, this.touched(file))) {
      const { position, bytes: old } = block;
      const bytes = this.patched(block);
      const differs = (from: number, to: number) => bytes !== old && COPY.compare(old, from, to, from, to) !== 0;
      if (!differs(0, old.length)) continue;
      for (const [from, to] of pageRuns(old.length, differs)) {
        before.add({ position: position + from, bytes: old.subarray(from, to) });
        after.add({ position: position + from, bytes: bytes.subarray(from, to) });
        addRange(ranges, position + from, to - from);
      }
    }
    return { ranges, before: before.end(), after: after.end() };
  }

  /** The patched pages. Zeros that are laid over the last zeros are left out. */
  private touched(file: string | undefined): ByteRange[] {
    const written = endOf(this.all.filter(({ source }) => source));
    const zeroed = this.all.filter(({ position, length }) => position + length > written);
    const from = Math.max(written, startOf(zeroed));
    const data = file === undefined ? from : endOfData(file, from, endOf(zeroed));
    const limit = roundUpToPage(data > from ? data : written);
    const ranges: [number, number][] = [];
    let done = 0;
    for (const { position, length } of this.all.toSorted((a, b) => a.position - b.position)) {
      const [start, end] = [
        Math.max(done, position - (position % PAGE)),
        Math.min(roundUpToPage(position + length), limit),
      ];
      if (start < end) addRange(ranges, start, (done = end) - start);
    }
    return ranges;
  }

  private patched({ position, bytes }: Block): Uint8Array {
    let result = bytes;
    for (let at = 0; at < bytes.length;) {
      const index = Math.floor((position + at) / BLOCK);
      const until = (index + 1) * BLOCK - position;
      const patches = this.byBlock.get(index);
      if (patches && result === bytes) (result = COPY.subarray(0, bytes.length)).set(bytes);
      if (patches) applyPatches(patches, result.subarray(at, until), position + at);
      at = until;
    }
    return result;
  }
}

function addRange(ranges: [number, number][], position: number, length: number): void {
  const last = ranges.at(-1);
  if (last && last[0] + last[1] === position) last[1] += length;
  else ranges.push([position, length]);
}

const startOf = (patches: readonly Patch[]) =>
  patches.reduce((least, { position }) => Math.min(least, position), Infinity);
const endOf = (patches: readonly Patch[]) =>
  patches.reduce((most, { position, length }) => Math.max(most, position + length), 0);

/** The last block that had patches laid over it. */
const COPY = Buffer.allocUnsafeSlow(BLOCK);
