import fs from 'node:fs';
import path from 'node:path';
import { DatabaseDamaged, DatabaseError } from '../../formats/rocksdb/errors.js';
import { LOG_PAGE_SIZE } from '../../formats/rocksdb/log-records.js';
import { ifPresent, onFile } from '../errors.js';
import { openForReading } from '../open-files.js';
import { listNames, readFully, statOf } from '../read.js';

/** Runs `work`, and names `file` in whatever it throws. */
export function reading<T>(file: string, work: () => T): T {
  try {
    return onFile(file, work);
  } catch (error) {
    throw error instanceof DatabaseError ? error.in(file) : error;
  }
}

/** The same for the entries of a table or a log, without which RocksDB still opens the database. */
export function readingEntries<T>(file: string, work: () => T): T {
  try {
    return reading(file, work);
  } catch (error) {
    if (error instanceof DatabaseDamaged) error.preventsOpening = false;
    throw error;
  }
}

/** By path: what a plan will write, or undefined for what it will remove. */
export type PlannedFiles = ReadonlyMap<string, Uint8Array | undefined>;

/** A database's folder, as it is or as a plan will leave it. */
export class Folder {
  constructor(
    readonly dir: string,
    private readonly planned: PlannedFiles = new Map(),
  ) {}

  names(): string[] {
    const added = [...this.planned.keys()].filter((file) => path.dirname(file) === this.dir);
    const all = new Set([...listNames(this.dir), ...added.map((file) => path.basename(file))]);
    return [...all].filter((name) => !this.planned.has(this.pathOf(name)) || this.planned.get(this.pathOf(name)));
  }

  /** The numbers in the names that match, lowest first. */
  numbers(pattern: RegExp): number[] {
    const numbers = this.names().map((name) => Number(pattern.exec(name)?.[1]));
    return numbers.filter((number) => number < 2 ** 48).sort((a, b) => a - b);
  }

  pathOf(name: string): string {
    return path.join(this.dir, name);
  }

  sizeOf(name: string): number | undefined {
    const file = this.pathOf(name);
    return this.planned.has(file) ? this.planned.get(file)?.length : statOf(file)?.size;
  }

  open(name: string): DatabaseFile {
    const file = this.pathOf(name);
    const source = this.planned.has(file) ? this.planned.get(file) : ifPresent(() => openForReading(file));
    if (source === undefined) throw new DatabaseDamaged('it is missing').in(file);
    return new DatabaseFile(file, source);
  }

  read<T>(name: string, work: (file: DatabaseFile) => T): T {
    const file = this.open(name);
    try {
      return reading(file.path, () => work(file));
    } finally {
      file.close();
    }
  }
}

export const [TABLE_NAME, LOG_NAME, MANIFEST_NAME] = [/^(\d+)\.sst$/, /^(\d+)\.log$/, /^MANIFEST-(\d+)$/];
export const numbered = (number: number) => String(number).padStart(6, '0');

/** A file that a database needs, as long as it was when opened. It stays readable if the broker deletes it. */
export class DatabaseFile {
  readonly size: number;

  /** `source` is a descriptor, which this closes, or the bytes. */
  constructor(
    readonly path: string,
    private readonly source: number | Uint8Array,
  ) {
    const stats = typeof source === 'number' ? fs.fstatSync(source) : { size: source.length, isFile: () => true };
    this.size = stats.size;
    if (stats.isFile()) return;
    this.close();
    throw new DatabaseDamaged('it is not a file').in(path);
  }

  read(position: number, length: number): Uint8Array {
    if (position >= 0 && length >= 0 && position + length <= this.size) {
      const bytes = new Uint8Array(length);
      if (typeof this.source !== 'number') bytes.set(this.source.subarray(position, position + length));
      if (typeof this.source !== 'number' || readFully(this.source, bytes, position) === length) return bytes;
    }
    throw new DatabaseDamaged(`it has no ${length} bytes at byte ${position}`);
  }

  *pages(): Generator<Uint8Array> {
    for (let at = 0; at < this.size; at += LOG_PAGE_SIZE) yield this.read(at, Math.min(LOG_PAGE_SIZE, this.size - at));
  }

  close(): void {
    if (typeof this.source === 'number') fs.closeSync(this.source);
  }
}
