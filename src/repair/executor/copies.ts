import path from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { MqstoreError } from '../../formats/errors.js';
import type { ByteRange, FileState, PathChange } from '../../formats/journal.js';
import { dataOf, Digest, digestOf, readBlocks, roundUpToPage, type Block } from '../../plan/blocks.js';
import { NOT_MADE_YET, type Edit } from '../../plan/file-draft.js';
import { hasSameContent, isPatch, lstatOf, rangesOf, stateOf, type Side } from '../../plan/path-state.js';
import { storeChanged } from '../../plan/refusal.js';
import { copiesDir, type StoredRepair } from '../../store/journals.js';
import { readBytes, statOf } from '../../store/read.js';
import { applyPatches, patchOf } from '../../store/segment-set.js';
import type { Disk } from './disk.js';
import { StreamFile } from './stream-file.js';
import { say } from '../../formats/voice.js';

const PACK_FILE = 'pack';

/**
 * The bytes of both sides of a repair. A file that is replaced or removed is kept as a file, for people to find. New
 * bytes and the old bytes of ranges share one pack, which takes one sync.
 */
export class Copies {
  constructor(
    private readonly root: string,
    private readonly disk: Disk,
    private readonly repair: StoredRepair,
  ) {}

  get dir(): string {
    return copiesDir(this.repair);
  }

  /** Makes the copies, and returns the changes for the journal. It fails unless the bytes are those of the plan. */
  async make(edits: readonly Edit[], signal: AbortSignal | undefined): Promise<PathChange[]> {
    this.disk.makeFolder(this.dir);
    const pack = new Pack(this.disk, path.join(this.dir, PACK_FILE));
    try {
      const changes = [];
      for (const { blocks, ...change } of edits) {
        await setImmediate();
        signal?.throwIfAborted();
        const before = this.keepOriginal(change, pack);
        const { after } = change;
        const made = after.type === 'file' ? { ...after, ...pack.add(blocks!()) } : after;
        if (after.type === 'file' && after.sha256 !== NOT_MADE_YET && !hasSameContent(made, after))
          throw storeChanged(
            say(
              `what was to go into ${change.path}, from this store or its peer, is not what it was`,
              `要写入 ${change.path} 的内容（来自这份存储或对端）已经变了`,
            ),
          );
        changes.push({ ...change, before, after: made });
      }
      pack.sync();
      return changes;
    } finally {
      pack.close();
    }
  }

  /** What one side has in these ranges, which for a patched file must be the change's own. */
  blocks(
    change: PathChange,
    side: Side,
    { ranges, isLastRead }: { ranges?: readonly ByteRange[]; isLastRead?: boolean } = {},
  ): Generator<Block> {
    const state = change[side];
    if (state.type !== 'file') return readBlocks(undefined, ranges ?? []);
    return readBlocks(
      this.fileOf(change, side, state),
      ranges ?? rangesOf(change, state.size),
      state.packed,
      isLastRead,
    );
  }

  /** A few bytes of a file, as the repair will leave them. */
  bytesAfter(change: PathChange, position: number, length: number): Uint8Array {
    const file = path.resolve(this.root, change.path);
    const bytes = isPatch(change) ? readBytes(file, position, length) : new Uint8Array(length);
    for (const block of this.blocks(change, 'after')) {
      if (block.position >= position + length) break;
      applyPatches([patchOf(block.position, block.bytes)], bytes, position);
    }
    return bytes;
  }

  /** Fails unless every copy of one side is whole. */
  require(side: Side): void {
    for (const change of this.repair.journal.changes) {
      const state = change[side];
      if (state.type !== 'file') continue;
      const file = this.fileOf(change, side, state);
      const stats = statOf(file);
      const isThere = stats?.isFile() && (state.packed !== undefined || stats.size === state.size);
      if (!isThere || digestOf(this.blocks(change, side)) !== state.sha256) {
        const message = say(
          `The copy ${file} is absent or has changed. Put it back, then try again.`,
          `备份 ${file} 不见了或已被改动。请把它放回去，再试一次。`,
        );
        throw new MqstoreError('backup-damaged', message);
      }
    }
  }

  /** Keeps a file that holds neither side, as someone changed it meanwhile. */
  keepUnexpected(file: string, { size, sha256 }: FileState, blocks: Iterable<Block>): void {
    const copy = path.join(this.dir, 'unexpected', sha256.slice(0, 8), nameAmongCopies(file));
    this.disk.makeFolder(path.dirname(copy));
    this.disk.writeFile(copy, size, blocks);
    this.disk.flush();
  }

  hasUnexpected(): boolean {
    return statOf(path.join(this.dir, 'unexpected')) !== undefined;
  }

  private keepOriginal(change: PathChange, pack: Pack): PathChange['before'] {
    const { before, ranges } = change;
    const file = path.resolve(this.root, change.path);
    const stats = lstatOf(file);
    let kept;
    if (before.type !== 'file' || !stats?.isFile()) kept = stateOf(file);
    else if (ranges) kept = { ...before, size: stats.size, ...pack.add(readBlocks(file, ranges)) };
    else {
      const copy = this.fileOf(change, 'before', before);
      const digest = new Digest();
      this.disk.makeFolder(path.dirname(copy));
      this.disk.writeFile(copy, stats.size, digesting(readBlocks(file, [[0, stats.size]]), digest), before);
      kept = { ...before, size: stats.size, sha256: digest.end() };
    }
    if (!hasSameContent(kept, before))
      throw storeChanged(say(`${change.path} is not what it was`, `${change.path} 已经变了`));
    return kept;
  }

  private fileOf(change: PathChange, side: Side, { packed }: FileState): string {
    return packed ? path.join(this.dir, PACK_FILE) : path.join(this.dir, side, nameAmongCopies(change.path));
  }
}

function nameAmongCopies(file: string): string {
  return path.isAbsolute(file) ? path.join('.outside', file.replace(/^(\w):/, '$1')) : file;
}

function* digesting(blocks: Iterable<Block>, digest: Digest): Generator<Block> {
  for (const block of blocks) {
    digest.add(block);
    yield block;
  }
}

class Pack extends StreamFile {
  add(blocks: Iterable<Block>): Pick<FileState, 'sha256' | 'packed'> {
    const digest = new Digest();
    const start = roundUpToPage(this.end);
    let position = start;
    for (const block of blocks) {
      for (const data of dataOf(block)) {
        digest.add(data);
        this.write(data.bytes, position + data.position - block.position);
      }
      position += block.bytes.length;
    }
    return { sha256: digest.end(), packed: [start, Math.max(0, this.end - start)] };
  }
}
