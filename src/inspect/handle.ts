// The library's handle on a store.

import type { CommitLogRecord } from '../formats/commit-log/record.js';
import type { ConsumerOffset } from '../formats/config/consumer-offsets.js';
import type { SubscriptionGroup } from '../formats/config/subscription-groups.js';
import type { TopicConfig } from '../formats/config/topics.js';
import { MqstoreError } from '../formats/errors.js';
import { decodeQueueUnit, type QueueUnit } from '../formats/queue-unit.js';
import { isAbsent, type ConfigFile, type Decoded } from '../store/config/config-file.js';
import { readConfig, type StoreConfig } from '../store/config/files.js';
import { requireQueues } from '../store/dispatch.js';
import { explain, explained } from '../store/errors.js';
import { allQueues, type StoreOptions } from '../store/layout.js';
import type { OffsetCheck } from '../store/offset-check.js';
import { OpenStore } from '../store/open-store.js';
import { Turns } from '../store/turns.js';
import { dumpBatches } from './dump/dump.js';
import type { RecordFilters } from './dump/options.js';
import { MAX_LIMIT, trace } from './trace/trace.js';

export interface MessagesOptions extends RecordFilters {
  /** Begin with the first record at or after this physical offset. To resume, give the last one's offset plus 1. */
  from?: bigint;
  signal?: AbortSignal;
}

export interface UnitsOptions {
  /** Begin at this queue offset instead of the first that has not expired. */
  from?: bigint;
  signal?: AbortSignal;
}

/** A store opened for reading. Each call sees its files as they are then, and none changes them. */
export interface Store extends AsyncDisposable {
  readonly path: string;
  /** The sound records that pass the filters, in log order. */
  messages(options?: MessagesOptions): AsyncIterable<CommitLogRecord>;
  /** Rejects with `offset-out-of-range`, or with a `FormatError` if no sound record starts there. */
  readRecord(physicalOffset: bigint): Promise<CommitLogRecord>;
  /** In log order, the records of up to 100 messages with this key or id. For a time, the first record stored since. */
  find(query: string | Date, options?: { signal?: AbortSignal }): Promise<CommitLogRecord[]>;
  /** The topics as a broker would load them. It rejects if a broker could not, and so do `groups` and `offsets`. */
  topics(): Promise<TopicConfig[]>;
  /** The consumer groups. */
  groups(): Promise<SubscriptionGroup[]>;
  /** The consumer offsets of one group, or of all. A broker saves them every few seconds. */
  offsets(group?: string): Promise<ConsumerOffset[]>;
  /** Every queue that the store has. */
  queues(): { topic: string; queueId: number }[];
  /** The first live offset and the next free one: of the log, or of a queue. */
  bounds(queue?: { topic: string; queueId: number }): Promise<{ min: bigint; max: bigint }>;
  /** A queue's units, up to where the broker would take it to end. A batch queue gives one for each message. */
  units(topic: string, queueId: number, options?: UnitsOptions): AsyncIterable<QueueUnit & { queueOffset: bigint }>;
  /** Where an offset lies with respect to the log. */
  checkPhysicalOffset(physicalOffset: bigint): Promise<OffsetCheck>;
  /** Where an offset lies with respect to a queue. */
  checkQueueOffset(topic: string, queueId: number, queueOffset: bigint): Promise<OffsetCheck>;
  /** Releases the files of unfinished loops. After it, those loops and every call fail with `store-closed`. */
  close(): Promise<void>;
}

/** Opens a store for reading. */
export function openStore(path: string, options: StoreOptions = {}): Promise<Store> {
  return explained(() => new Handle(new OpenStore(path, options)));
}

class Handle implements Store {
  private readonly loops = new Map<AsyncGenerator, AbortController>();

  constructor(private readonly store: OpenStore) {}

  get path(): string {
    return this.store.root;
  }

  async *messages({ from, signal, ...filters }: MessagesOptions = {}): AsyncGenerator<CommitLogRecord> {
    const { store } = this;
    store.requireOpen();
    const closing = new AbortController();
    const fromOffset = from === undefined ? filters.fromOffset : from > 0n ? from : 0n;
    const ends = AbortSignal.any([closing.signal, signal ?? []].flat());
    const loop = dumpBatches(store.root, { ...store.options, ...filters, fromOffset, signal: ends });
    this.loops.set(loop, closing);
    try {
      for await (const batch of loop) {
        for (const entry of batch) {
          ends.throwIfAborted();
          if (entry.kind === 'record') yield entry.record;
        }
      }
      store.requireOpen();
    } finally {
      this.loops.delete(loop);
    }
  }

  readRecord(physicalOffset: bigint): Promise<CommitLogRecord> {
    return explained(() => this.store.readRecord(physicalOffset));
  }

  async find(query: string | Date, { signal }: { signal?: AbortSignal } = {}): Promise<CommitLogRecord[]> {
    this.store.requireOpen();
    if (query instanceof Date) {
      for await (const record of this.messages({ since: query, limit: 1, signal })) return [record];
      return [];
    }
    const { messages } = await trace(this.path, query, { ...this.store.options, limit: MAX_LIMIT, signal });
    // A key of digits is no physical offset, and a rollback is a record about the message.
    const events = messages.flatMap(({ readAs, events }) => (readAs === 'physical-offset' ? [] : events));
    const offsets = new Set(
      events.flatMap(({ kind, physicalOffset }) => (kind === 'rolled-back' ? [] : physicalOffset)),
    );
    return Promise.all([...offsets].sort((a, b) => Number(a - b)).map((offset) => this.readRecord(offset)));
  }

  async topics(): Promise<TopicConfig[]> {
    return [...((await this.table(({ topics }) => topics))?.topics.values() ?? [])];
  }

  async groups(): Promise<SubscriptionGroup[]> {
    return [...((await this.table(({ groups }) => groups))?.groups.values() ?? [])];
  }

  async offsets(group?: string): Promise<ConsumerOffset[]> {
    const offsets = (await this.table(({ consumerOffsets }) => consumerOffsets))?.offsets ?? [];
    return offsets.filter((each) => each.group === (group ?? each.group));
  }

  queues(): { topic: string; queueId: number }[] {
    try {
      const layout = this.store.readAnew();
      requireQueues(layout);
      return allQueues(layout).map(({ topic, queueId }) => ({ topic, queueId }));
    } catch (error) {
      throw explain(error);
    }
  }

  async bounds(queue?: { topic: string; queueId: number }): Promise<{ min: bigint; max: bigint }> {
    const { min, max } = await (queue
      ? this.checkQueueOffset(queue.topic, queue.queueId, 0n)
      : this.checkPhysicalOffset(0n));
    return { min, max };
  }

  async *units(topic: string, queueId: number, { from, signal }: UnitsOptions = {}) {
    try {
      const { layout, reader, min, max } = this.store.openQueue(topic, queueId);
      const turns = new Turns(signal);
      const first = from === undefined ? min : Math.max(Number(from), reader.firstQueueOffset);
      for (let queueOffset = first; queueOffset < max; queueOffset++) {
        const unit = decodeQueueUnit(reader.bytes(queueOffset));
        this.store.requireOpen();
        requireQueues(layout);
        yield { queueOffset: BigInt(queueOffset), ...unit };
        if (turns.isOver) await turns.pass();
      }
    } catch (error) {
      throw explain(error);
    }
  }

  checkPhysicalOffset(physicalOffset: bigint): Promise<OffsetCheck> {
    return explained(() => this.store.checkPhysicalOffset(physicalOffset));
  }

  checkQueueOffset(topic: string, queueId: number, queueOffset: bigint): Promise<OffsetCheck> {
    return explained(() => this.store.checkQueueOffset(topic, queueId, queueOffset));
  }

  async close(): Promise<void> {
    this.store.isClosed = true;
    const loops = [...this.loops];
    for (const [, closing] of loops) closing.abort(this.store.closedError());
    await Promise.all(loops.map(([loop]) => loop.return(undefined)));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  private table<T extends Decoded>(pick: (config: StoreConfig) => ConfigFile<T> | undefined): Promise<T | undefined> {
    return explained(async () => {
      const config = await readConfig(this.store.readAnew());
      const table = pick(config);
      if (!table) throw new MqstoreError('unsupported-layout', `The config cannot be read. ${config.unread ?? ''}`);
      if (table.loaded ?? isAbsent(table)) return table.loaded;
      throw new MqstoreError(
        table.database ? 'rocksdb-damaged' : 'config-syntax',
        `${table.file} cannot be read. verify() says why, and how to repair it.`,
      );
    });
  }
}
