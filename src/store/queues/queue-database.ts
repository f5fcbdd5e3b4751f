import path from 'node:path';
import { MqstoreError } from '../../formats/errors.js';
import { BOUNDS_FAMILY, decodeBound, UNITS_FAMILY, type QueueBound } from '../../formats/rocksdb-queues.js';
import { DatabaseDamaged, DatabaseError, DatabaseUnsupported } from '../../formats/rocksdb/errors.js';
import { statOf } from '../read.js';
import { holdsDatabase, openDatabase, openRemains, type Database } from '../rocksdb/database.js';
import type { Family } from '../rocksdb/family.js';
import { Folder, type PlannedFiles } from '../rocksdb/files.js';
import { Remains } from '../rocksdb/remains.js';

/** Why the database cannot be read, in a form that can pass between threads. */
export interface DatabaseFault {
  file: string;
  reason: string;
  /** Otherwise it has something that we cannot read and RocksDB can. */
  isDamage: boolean;
}

export interface QueueBounds {
  topic: string;
  queueId: number;
  min?: QueueBound;
  max?: QueueBound;
}

/** Queues are mostly read forwards and once. */
const CACHE_BYTES = 4 << 20;
const IDLE_MS = 200;

export function isDatabase(dir: string): boolean {
  return statOf(path.join(dir, 'CURRENT')) !== undefined;
}

/** Why RocksDB cannot open the database of a stopped broker. Other damage it meets only when it reads that far. */
export function openingFault(dir: string): DatabaseDamaged | undefined {
  let database;
  try {
    database = openDatabase(dir);
    database.openTables();
    return undefined;
  } catch (error) {
    if (!(error instanceof DatabaseError)) throw error;
    return error instanceof DatabaseDamaged && error.preventsOpening ? error : undefined;
  } finally {
    database?.close();
  }
}

/**
 * The RocksDB database that holds a store's queues. A layout is never closed, so this lets go of its files whenever it
 * is idle. What cannot be read counts as absent and sets `fault`, so whoever draws conclusions must look at that.
 */
export class QueueDatabase {
  fault: DatabaseFault | undefined;
  /** The end of the last record whose unit has reached the disk. A start goes on from there. */
  dispatchedEnd = 0;
  /** By topic and queue id. A queue that was only ever asked about has a `min` and no `max`. */
  readonly bounds = new Map<string, Map<number, QueueBounds>>();
  readonly exists: boolean;
  private later: { names: string; database: QueueDatabase } | undefined;
  private open: { database: Database; idle: NodeJS.Timeout } | undefined;

  constructor(
    readonly dir: string,
    private readonly options: { cacheBytes?: number; planned?: PlannedFiles } = {},
  ) {
    this.exists = holdsDatabase(dir, options.planned);
    this.use(BOUNDS_FAMILY, (family) => {
      for (const { key, value } of family.entries()) this.note(key, value);
    });
  }

  /** As it is on disk now, after a repair. */
  reopened(): QueueDatabase {
    const names = new Folder(this.dir).names().join();
    if (this.later?.names !== names) this.later = { names, database: new QueueDatabase(this.dir) };
    return this.later.database;
  }

  withUnits<T>(work: (family: Family) => T): T | undefined {
    return this.use(UNITS_FAMILY, work);
  }

  /** Dispatch has passed this offset, yet the topic has no queue. Unlike a folder, those do not go by accident. */
  hasDropped(topic: string, recordsEnd: number): boolean {
    const queues = [...(this.bounds.get(topic)?.values() ?? [])];
    return !this.fault && recordsEnd <= this.dispatchedEnd && queues.every(({ max }) => max === undefined);
  }

  /** For callers that have no finding to put it in. */
  throwFault(): void {
    if (!this.fault) return;
    const { file, reason, isDamage } = this.fault;
    const code = isDamage ? 'rocksdb-damaged' : 'rocksdb-unsupported';
    throw new MqstoreError(
      code,
      `Cannot read the RocksDB file ${file}: ${reason}. This needs the queues; mqstore verify says what to do.`,
    );
  }

  private note(key: Uint8Array, value: Uint8Array): void {
    const entry = decodeBound(key, value);
    if (entry?.kind === 'dispatched') this.dispatchedEnd = Math.max(0, entry.end);
    if (!entry || entry.kind === 'dispatched') return;
    const { kind, topic, queueId, queueOffset, physicalOffset } = entry;
    const ofTopic = this.bounds.get(topic) ?? new Map<number, QueueBounds>();
    ofTopic.set(queueId, { topic, queueId, ...ofTopic.get(queueId), [kind]: { queueOffset, physicalOffset } });
    this.bounds.set(topic, ofTopic);
  }

  private use<T>(name: string, work: (family: Family) => T): T | undefined {
    if (!this.exists || this.fault?.isDamage === false) return undefined;
    try {
      this.open ??= {
        database: (this.fault ? openRemains : openDatabase)(this.dir, { cacheBytes: CACHE_BYTES, ...this.options }),
        idle: setTimeout(() => this.close(), IDLE_MS).unref(),
      };
      this.open.idle.refresh();
      const family = this.open.database.family(name);
      return family && work(family);
    } catch (error) {
      if (!(error instanceof DatabaseError)) throw error;
      const isAgain = this.open?.database instanceof Remains;
      this.fault = { file: error.file, reason: error.reason, isDamage: !(error instanceof DatabaseUnsupported) };
      clearTimeout(this.open?.idle);
      this.close();
      return isAgain ? undefined : this.use(name, work);
    }
  }

  private close(): void {
    this.open?.database.close();
    this.open = undefined;
  }
}
