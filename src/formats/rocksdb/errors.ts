import type { ErrorCode } from '../error-codes.js';
import { MqstoreError } from '../errors.js';

/** Why a database cannot be read. `reason` is a clause that can follow the file's name. */
export abstract class DatabaseError extends MqstoreError {
  /** A decoder sees only bytes, so the store layer fills this in. */
  file = '';

  constructor(
    code: ErrorCode,
    readonly reason: string,
  ) {
    super(code, reason);
  }

  /** Names the file, unless one is named already. */
  in(file: string): this {
    if (this.file !== '') return this;
    this.file = file;
    this.message = `Cannot read the RocksDB file ${file}: ${this.reason}.`;
    return this;
  }
}

/** A file is missing, has the wrong size or fails a checksum: RocksDB would object too. */
export class DatabaseDamaged extends DatabaseError {
  override name = 'DatabaseDamaged';
  /** False for damage that RocksDB meets only when it reads that far, or passes over. */
  preventsOpening = true;
  /** Set if the first attempt to open it begins a new database, which the second opens. */
  restarts?: { losesTables: boolean };

  constructor(reason: string) {
    super('rocksdb-damaged', reason);
  }
}

/**
 * Something that this reader does not know. That includes whatever fails to decode under a right checksum, since
 * those bytes are as RocksDB wrote them.
 */
export class DatabaseUnsupported extends DatabaseError {
  override name = 'DatabaseUnsupported';

  constructor(what: string) {
    super('rocksdb-unsupported', `it has ${what}, which mqstore cannot read`);
  }
}
