import { BlockReader } from '../../formats/rocksdb/block-reader.js';
import { compareKeys } from '../../formats/rocksdb/keys.js';
import type { IndexEntry } from '../../formats/rocksdb/table.js';
import { bisect } from '../bisect.js';
import type { Table } from './tables.js';

/** Tables in key order that do not overlap. */
export type Run = readonly Table[];

/** How many leading items pass a test that no later one passes. */
function countWhile<T>(items: readonly T[], passes: (item: T) => boolean): number {
  return bisect(0, items.length, (at) => !passes(items[at]!));
}

/** The part of a run that reaches into a range. */
export function within(run: Run, from: Uint8Array, until: Uint8Array | undefined): Run {
  return run.slice(
    countWhile(run, (table) => compareKeys(table.until, from) <= 0),
    until && countWhile(run, (table) => compareKeys(table.from, until) < 0),
  );
}

const blocksBefore = (index: IndexEntry[], key: Uint8Array) =>
  countWhile(index, ({ bound }) => compareKeys(bound, key) < 0);

/** A key of the run that is before `until`, by a few entries at most. Blocks can only be read forwards, from such a key. */
export function keyShortlyBefore(run: Run, until: Uint8Array | undefined): Uint8Array | undefined {
  for (const table of run.toReversed()) {
    const index = table.index();
    for (let at = Math.min(until ? blocksBefore(index, until) : Infinity, index.length - 1); at >= 0; at--) {
      const restart = table.block(index[at]!).restartBefore(until);
      if (restart) return restart.key;
    }
  }
  return undefined;
}

/** Reads a run forwards. Of a key's entries, the newest comes first. */
export class RunReader extends BlockReader {
  private constructor(
    private readonly run: Run,
    private tableAt: number,
    private index: IndexEntry[],
    private blockAt: number,
  ) {
    super(run[tableAt]!.block(index[blockAt]!));
  }

  /** A reader that stands on the first entry at or after `from`, if there is one. */
  static at(run: Run, from: Uint8Array): RunReader | undefined {
    for (const [tableAt, table] of run.entries()) {
      const index = table.index();
      const blockAt = blocksBefore(index, from);
      if (blockAt === index.length) continue;
      const reader = new RunReader(run, tableAt, index, blockAt);
      reader.enter(reader.block, reader.block.restartBefore(from)?.position ?? 0);
      while (reader.next()) if (compareKeys(reader.key, from, reader.keyLength) >= 0) return reader;
      break;
    }
    return undefined;
  }

  get table(): Table {
    return this.run[this.tableAt]!;
  }

  override get sequence(): number {
    return Math.max(super.sequence, this.table.oldestSequence);
  }

  next(): boolean {
    while (!this.step()) if (!this.nextBlock()) return false;
    return true;
  }

  private nextBlock(): boolean {
    while (this.blockAt + 1 >= this.index.length) {
      if (this.tableAt + 1 === this.run.length) return false;
      this.index = this.run[++this.tableAt]!.index();
      this.blockAt = -1;
    }
    this.enter(this.table.block(this.index[++this.blockAt]!), 0);
    return true;
  }
}
