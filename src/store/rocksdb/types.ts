/** Both are the caller's to keep, but not to change. `value` is a view, which keeps its whole block in memory. */
export interface Entry {
  key: Uint8Array;
  value: Uint8Array;
}

/** Reads in key order without allocating. Its fields hold from a `next()` that returns true until the next call. */
export interface Cursor {
  next(): boolean;
  /** A reused buffer, whose first `keyLength` bytes are the key. */
  readonly key: Uint8Array;
  readonly keyLength: number;
  /** The value is the `valueLength` bytes at `valueAt` in `view`. */
  readonly view: DataView;
  readonly valueAt: number;
  readonly valueLength: number;
}

/** A column family as RocksDB would show it. A range includes `from` and excludes `until`; either may be left open. */
export interface Family {
  get(key: Uint8Array): Uint8Array | undefined;
  /** Ascending. */
  entries(from?: Uint8Array, until?: Uint8Array): Generator<Entry>;
  /** The same entries, several times faster. */
  cursor(from?: Uint8Array, until?: Uint8Array): Cursor;
  last(from?: Uint8Array, until?: Uint8Array): Entry | undefined;
}

/**
 * A database as it was when opened. If a live broker removes a table that a read needs, the read goes on in the
 * database as it is then. Any call may throw `DatabaseDamaged` or `DatabaseUnsupported`, which name the file.
 */
export interface Database {
  readonly families: string[];
  family(name: string): Family | undefined;
  close(): void;
}
