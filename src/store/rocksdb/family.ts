import { keyAfter, NO_KEY } from '../../formats/rocksdb/keys.js';
import { Merge } from './merge.js';
import type { Run } from './run.js';

/** A family's runs, which a live broker may replace. */
interface RunSource {
  runs(): Run[];
  /** Throws `error`, unless it came from reading `runs` that are out of date. Then `runs()` has newer ones. */
  recover(error: unknown, runs: Run[]): void;
}

const NO_VALUE: DataView = new DataView(new ArrayBuffer(0));

/** Both are the caller's to keep, but not to change. `value` is a view, which keeps its whole block in memory. */
export interface Entry {
  key: Uint8Array;
  value: Uint8Array;
  sequence: number;
}

/** Reads in key order without allocating. Its fields hold from a `next()` that returns true until the next call. */
export class Cursor {
  /** A reused buffer, whose first `keyLength` bytes are the key. */
  key = NO_KEY;
  keyLength = 0;
  /** The value is the `valueLength` bytes at `valueAt` in `view`. */
  view = NO_VALUE;
  valueAt = 0;
  valueLength = 0;
  private runs: Run[] = [];
  private merge: Merge | undefined;

  constructor(
    private readonly source: RunSource,
    private from: Uint8Array,
    private readonly until: Uint8Array | undefined,
  ) {}

  /** Of the write that gave the key its value. */
  get sequence(): number {
    return this.merge!.current!.sequence;
  }

  next(): boolean {
    for (;;) {
      if (!this.merge) this.runs = this.source.runs();
      try {
        const merge = (this.merge ??= new Merge(this.runs, this.from, this.until));
        if (!merge.next()) return false;
        const reader = merge.current!;
        this.key = reader.key;
        this.keyLength = reader.keyLength;
        this.view = reader.block.view;
        this.valueAt = reader.valueAt;
        this.valueLength = reader.valueLength;
        return true;
      } catch (error) {
        this.from = this.merge?.resumeAt ?? this.from;
        this.merge = undefined;
        this.source.recover(error, this.runs);
      }
    }
  }

  /**
   * Copies the first `size` bytes, a multiple of 4, of this entry's value. It may go on through entries of the same shape
   * whose keys count up by one. Returns how many it took, from 1 to `most`, and stands on the last.
   */
  copyValues(target: DataView, to: number, size: number, most: number): number {
    for (let i = 0; i < size; i += 4) target.setInt32(to + i, this.view.getInt32(this.valueAt + i, true), true);
    const reader = this.merge!.current!;
    const more = this.merge!.isAlone ? reader.copySuccessors(target, to + size, size, most - 1) : 0;
    this.valueAt = reader.valueAt;
    return 1 + more;
  }
}

function valueOf({ view, valueAt, valueLength }: Cursor): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset + valueAt, valueLength);
}

/** A column family as RocksDB would show it. A range includes `from` and excludes `until`; either may be left open. */
export class Family {
  constructor(private readonly source: RunSource) {}

  /** The same as `entries`, several times faster. */
  cursor(from = NO_KEY, until?: Uint8Array): Cursor {
    // Copies, since callers build their keys in buffers that they reuse.
    return new Cursor(this.source, new Uint8Array(from), until && new Uint8Array(until));
  }

  get(key: Uint8Array): Uint8Array | undefined {
    const cursor = new Cursor(this.source, key, keyAfter(key));
    return cursor.next() ? valueOf(cursor) : undefined;
  }

  /** Ascending. */
  *entries(from?: Uint8Array, until?: Uint8Array): Generator<Entry> {
    for (const cursor = this.cursor(from, until); cursor.next();) {
      yield { key: cursor.key.slice(0, cursor.keyLength), value: valueOf(cursor), sequence: cursor.sequence };
    }
  }
}
