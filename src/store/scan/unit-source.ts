// Where a scan gets the units that it compares records with. Every kind of queue gives them as plain ones.

import path from 'node:path';
import { isLightTopic } from '../../formats/further-offsets.js';
import { QUEUE_UNIT_SIZE } from '../../formats/queue-unit.js';
import { queueKey, type StoreLayout } from '../layout.js';
import { BatchQueue } from '../queues/batch-queue.js';
import { ExtReader } from '../queues/ext-reader.js';
import { QueueDatabase, type DatabaseFault } from '../queues/queue-database.js';
import { storedQueue } from '../queues/queue-home.js';
import { readUnits } from '../queues/queue-reader.js';
import type { QueueFolders, SpecialQueues } from '../queues/special-queues.js';
import { isFolderName } from '../read.js';

interface InFiles {
  kind: 'files';
  dir: string;
  fileSize: number;
  batch: QueueFolders;
  /** `consumequeue_ext/`, if it holds a queue. */
  extDir: string | undefined;
  /** The database, if the light queues are there. */
  lightDir: string | undefined;
}

/** A store's queues, in a form that can pass between threads. */
export type QueuesSetup = Pick<SpecialQueues, 'lightIds'> & (InFiles | { kind: 'rocksdb'; dir: string });

/** Some consecutive queue offsets of one queue, and room for their units and for the store times that they give. */
export interface UnitBlock {
  topic: string;
  queueId: number;
  queueOffset: number;
  units: Uint8Array;
  times: Float64Array;
}

export interface UnitSource {
  /** Fills each one's `units`, with zeros where the queue has none. Returns those whose `times` it filled too. */
  fill<S extends UnitBlock>(blocks: Iterable<S>): Iterable<S>;
  /** Once this is set, zeros may stand for units that cannot be read. */
  readonly fault?: DatabaseFault;
}

export function queuesSetup({ root, queueDatabase, lightDatabase, queueFileSize, special }: StoreLayout): QueuesSetup {
  const { batch, ext, lightIds } = special;
  if (queueDatabase) return { kind: 'rocksdb', dir: queueDatabase.dir, lightIds };
  const [first] = ext.queues.values();
  const extDir = first && path.resolve(first.dir, '..', '..');
  return {
    kind: 'files',
    dir: path.join(root, 'consumequeue'),
    fileSize: queueFileSize,
    batch,
    extDir,
    lightDir: lightDatabase?.dir,
    lightIds,
  };
}

export function openUnitSource(setup: QueuesSetup, onRead: (bytes: number) => void): UnitSource {
  return setup.kind === 'files' ? new UnitsInFiles(setup, onRead) : new UnitsInDatabase(setup.dir, onRead);
}

const AHEAD = new Uint8Array(512 * QUEUE_UNIT_SIZE);

class UnitsInFiles implements UnitSource {
  /** What `AHEAD` holds. */
  private held: { dir: string; queueOffset: number } | undefined;
  private readonly light: UnitsInDatabase | undefined;

  constructor(
    private readonly setup: InFiles,
    private readonly onRead: (bytes: number) => void,
  ) {
    this.light = setup.lightDir === undefined ? undefined : new UnitsInDatabase(setup.lightDir, onRead);
  }

  get fault(): DatabaseFault | undefined {
    return this.light?.fault;
  }

  *fill<S extends UnitBlock>(blocks: Iterable<S>): Generator<S> {
    const light = [];
    const sorted = [...blocks].sort(inReadingOrder);
    for (let i = 0; i < sorted.length; i++) {
      const block = sorted[i]!;
      if (this.light && isLightTopic(block.topic)) light.push(block);
      else if (this.fillOne(block, sorted[i + 1])) yield block;
    }
    this.held = undefined;
    this.light?.fill(light);
  }

  private fillOne({ topic, queueId, queueOffset, units, times }: UnitBlock, next: UnitBlock | undefined): boolean {
    const { dir, fileSize, batch, extDir } = this.setup;
    const batchFiles = batch.queues.size > 0 ? batch.queues.get(queueKey(topic, queueId)) : undefined;
    if (batchFiles) {
      new BatchQueue(batchFiles.segments, batch.fileSize).readUnits(queueOffset, units, times);
      this.onRead(units.length);
      return true;
    }
    if (!isFolderName(topic)) {
      units.fill(0);
      return false;
    }
    const isContinued = next?.topic === topic && next.queueId === queueId;
    this.read(`${dir}${path.sep}${topic}${path.sep}${queueId}`, fileSize, queueOffset, units, isContinued);
    if (extDir === undefined) return false;
    const ext = new ExtReader(path.join(extDir, topic, String(queueId)));
    ext.resolve(units, times);
    this.onRead(ext.bytesRead);
    return true;
  }

  /** Each hole in the log begins a new block, so for a queue with more blocks to come this reads ahead. */
  private read(dir: string, fileSize: number, queueOffset: number, units: Uint8Array, isContinued: boolean): void {
    let at = this.held?.dir === dir ? (queueOffset - this.held.queueOffset) * QUEUE_UNIT_SIZE : -1;
    if (!(at >= 0 && at + units.length <= AHEAD.length)) {
      const readsAhead = isContinued && units.length < AHEAD.length && queueOffset >= 0 && queueOffset < 2 ** 40;
      const target = readsAhead ? AHEAD : units;
      readUnits(dir, fileSize, queueOffset, target);
      this.onRead(target.length);
      if (!readsAhead) return;
      [this.held, at] = [{ dir, queueOffset }, 0];
    }
    units.set(AHEAD.subarray(at, at + units.length));
  }
}

/**
 * A range's units are read in the order of their keys, so a block or two of each run is all that is used again. Blocks
 * that stay longer outlive the young generation, and then 64 MiB of them pile up in each thread.
 */
export const BLOCK_CACHE_BYTES = 512 << 10;

class UnitsInDatabase implements UnitSource {
  /** Opening it reads every queue's bounds, which a thread that fetches no unit can do without. */
  private database: QueueDatabase | undefined;

  constructor(
    private readonly dir: string,
    private readonly onRead: (bytes: number) => void,
  ) {}

  get fault(): DatabaseFault | undefined {
    return this.database?.fault;
  }

  fill<S extends UnitBlock>(blocks: Iterable<S>): S[] {
    for (const block of [...blocks].sort(inReadingOrder)) {
      this.database ??= new QueueDatabase(this.dir, { cacheBytes: BLOCK_CACHE_BYTES });
      storedQueue(this.database, block).stored.read(block.queueOffset, block.units);
      this.onRead(block.units.length);
    }
    return [];
  }
}

function inReadingOrder(a: UnitBlock, b: UnitBlock): number {
  return inKeyOrder(a, b) || a.queueOffset - b.queueOffset;
}

/** The order of queues in RocksDB, where their names are ASCII. */
export function inKeyOrder(a: Pick<UnitBlock, 'topic' | 'queueId'>, b: typeof a): number {
  if (a.topic === b.topic) return a.queueId - b.queueId;
  return a.topic.length - b.topic.length || (a.topic < b.topic ? -1 : 1);
}
