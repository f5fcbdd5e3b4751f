import fs from 'node:fs';
import { DatabaseDamaged, DatabaseError } from '../../formats/rocksdb/errors.js';
import { LOG_PAGE_SIZE } from '../../formats/rocksdb/log-records.js';
import { ifPresent, onFile } from '../errors.js';
import { openForReading, readFully } from '../read.js';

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

/** A file that a database needs, as long as it was when opened. It stays readable if the broker deletes it. */
export class DatabaseFile {
  readonly size: number;
  private readonly fd: number;

  constructor(readonly path: string) {
    const fd = ifPresent(() => openForReading(path));
    if (fd === undefined) throw new DatabaseDamaged('it is missing').in(path);
    this.fd = fd;
    const stats = fs.fstatSync(fd);
    this.size = stats.size;
    if (stats.isFile()) return;
    this.close();
    throw new DatabaseDamaged('it is not a file').in(path);
  }

  read(position: number, length: number): Uint8Array {
    if (position >= 0 && length >= 0 && position + length <= this.size) {
      const bytes = new Uint8Array(length);
      if (readFully(this.fd, bytes, position) === length) return bytes;
    }
    throw new DatabaseDamaged(`it has no ${length} bytes at byte ${position}`);
  }

  *pages(): Generator<Uint8Array> {
    for (let at = 0; at < this.size; at += LOG_PAGE_SIZE) yield this.read(at, Math.min(LOG_PAGE_SIZE, this.size - at));
  }

  close(): void {
    fs.closeSync(this.fd);
  }
}

export function withFile<T>(path: string, work: (file: DatabaseFile) => T): T {
  const file = new DatabaseFile(path);
  try {
    return reading(path, () => work(file));
  } finally {
    file.close();
  }
}
