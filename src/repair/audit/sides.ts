// The store as it is, and as a plan's edits would leave it. Both are read by the store's own readers.

import path from 'node:path';
import { decodeConsumerOffsets, type ConsumerOffset } from '../../formats/config/consumer-offsets.js';
import { decodeDelayOffsets, type DelayOffsets } from '../../formats/config/delay-offsets.js';
import { MAX_CONFIG_BYTES } from '../../formats/config/source.js';
import { decodeTopics, type Topics } from '../../formats/config/topics.js';
import { listUnder } from '../../formats/lists.js';
import { QUEUE_UNIT_SIZE } from '../../formats/queue-unit.js';
import { decodeSegmentName } from '../../formats/segment-name.js';
import type { Edit } from '../../plan/file-draft.js';
import type { ConfigFile, Decoded } from '../../store/config/config-file.js';
import { ConfigDatabases } from '../../store/config/database.js';
import { decodeCopy, type StoreConfig } from '../../store/config/files.js';
import { probeDispatchedEnd } from '../../store/dispatch.js';
import { queueKey, type StoreLayout } from '../../store/layout.js';
import { framingOf } from '../../store/log/patch-log.js';
import { databaseOf } from '../../store/queues/queue-home.js';
import type { QueueReader } from '../../store/queues/queue-reader.js';
import {
  storageIn,
  storageOf,
  withOwnQueues,
  withPlannedDatabase,
  type QueueStorage,
} from '../../store/queues/storage.js';
import { Units } from '../../store/queues/units.js';
import { statOf } from '../../store/read.js';
import { listSegments, readSegment, type LogRange, type Segment } from '../../store/segment-set.js';
import type { Turns } from '../../store/turns.js';

export interface QueueName {
  topic: string;
  queueId: number;
}

const NO_OFFSETS: ConsumerOffset[] = [];

export class Side {
  private readonly units: Units;
  private readonly ends = new Map<QueueReader, number>();
  private readonly edits: Map<string, Edit>;
  private readonly byFolder = new Map<string, string[]>();
  private readonly inDatabases = new Map<string, Uint8Array | undefined>();
  readonly layout: StoreLayout;

  /** `config` is that of the store as it is. */
  constructor(
    layout: StoreLayout,
    private readonly config: StoreConfig,
    edits: readonly Edit[] = [],
  ) {
    this.edits = new Map(edits.map((edit) => [path.resolve(layout.root, edit.path), edit]));
    for (const file of this.edits.keys()) listUnder(this.byFolder, path.dirname(file)).push(file);
    for (const [file, { after, patches }] of this.edits) {
      if (!this.edits.has(path.join(path.dirname(file), 'CURRENT')) || after.type === 'directory') continue;
      this.inDatabases.set(
        file,
        after.type === 'file'
          ? readSegment({ path: file, patches: patches!(), isNew: true }, 0, after.size)
          : undefined,
      );
    }
    this.layout = edits.length > 0 ? this.layOver(layout, edits) : layout;
    this.units = new Units(this.layout);
  }

  get logStart(): number {
    return this.layout.log.segments[0]?.start ?? 0;
  }

  private probed: number | undefined;

  get dispatchedEnd(): number {
    return (this.probed ??= probeDispatchedEnd(this.layout));
  }

  reader({ topic, queueId }: QueueName): QueueReader {
    return this.units.reader(topic, queueId);
  }

  /** The next free queue offset, as a start finds it. */
  endOf(queue: QueueName): number {
    const reader = this.reader(queue);
    let end = this.ends.get(reader);
    if (end === undefined) this.ends.set(reader, (end = reader.findEnd()));
    return end;
  }

  /** The first queue offset whose record has not expired. */
  startOf(queue: QueueName): number {
    return this.reader(queue).findStart(this.logStart, this.endOf(queue));
  }

  unitAt(queue: QueueName, queueOffset: number): { physicalOffset: number; size: number } | undefined {
    return this.reader(queue).unitAt(queueOffset);
  }

  pointsTo(queue: QueueName, queueOffset: number, physicalOffset: number, size: number): boolean {
    const reader = this.reader(queue);
    return reader.unitAt(queueOffset)?.physicalOffset === physicalOffset && reader.size === size;
  }

  /** A unit beyond the queue's end serves nobody. */
  serves(queue: QueueName, queueOffset: number, physicalOffset: number, size: number): boolean {
    return this.pointsTo(queue, queueOffset, physicalOffset, size) && queueOffset < this.endOf(queue);
  }

  /** The files of a folder such as `timerlog`. */
  segmentsIn(folder: string): Segment[] {
    const dir = path.join(this.layout.root, folder);
    return this.edited(listSegments([dir]).segments, [dir]);
  }

  /** A small file, whole. */
  read(name: string): Uint8Array | undefined {
    const file = path.join(this.layout.root, name);
    const edit = this.edits.get(file);
    const state = edit?.after ?? { type: statOf(file)?.isFile() ? 'file' : 'absent', size: statOf(file)?.size ?? 0 };
    if (state.type !== 'file') return undefined;
    return readSegment({ path: file, patches: edit?.patches?.() }, 0, Math.min(state.size, MAX_CONFIG_BYTES));
  }

  get cursors(): DelayOffsets | undefined {
    return this.load(this.config.delayOffsets, decodeDelayOffsets);
  }

  get offsets(): ConsumerOffset[] {
    return this.load(this.config.consumerOffsets, decodeConsumerOffsets)?.offsets ?? NO_OFFSETS;
  }

  get topics(): Topics['topics'] | undefined {
    return this.load(this.config.topics, decodeTopics)?.topics;
  }

  private readonly loaded = new Map<string, Decoded | undefined>();

  /** What a broker loads: the file, or else its `.bak`. */
  private load<T extends Decoded>(config: ConfigFile<T> | undefined, decode: (bytes: Uint8Array) => T): T | undefined {
    if (config?.database && this.inDatabases.has(path.join(this.layout.root, config.file, 'CURRENT'))) {
      const { home, table } = config.database;
      if (!this.loaded.has(table)) {
        const databases = new ConfigDatabases(this.layout, home, this.inDatabases);
        this.loaded.set(table, databases[table]().loaded);
        databases.close();
      }
      return this.loaded.get(table) as T | undefined;
    }
    const names = config ? [config.file, `${config.file}.bak`] : [];
    if (!config || !names.some((name) => this.edits.has(path.join(this.layout.root, name)))) return config?.loaded;
    const decoded = (name: string) => {
      const bytes = this.read(name);
      const copy = bytes?.length ? decodeCopy(bytes, decode) : undefined;
      return copy?.state === 'read' ? copy.value : undefined;
    };
    if (!this.loaded.has(config.file)) this.loaded.set(config.file, decoded(names[0]!) ?? decoded(names[1]!));
    return this.loaded.get(config.file) as T | undefined;
  }

  private layOver(layout: StoreLayout, edits: readonly Edit[]): StoreLayout {
    const { root, log } = layout;
    const after = withOwnQueues(layout);
    for (const { topic, queueId, storage } of inEditedFiles(edits)) {
      const [key, { queues }] = [queueKey(topic, queueId), storage.foldersIn(after)];
      const dir = path.join(root, storage.folder, topic, String(queueId));
      const files = { segments: this.edited(queues.get(key)?.segments ?? [], [dir]), strays: [], duplicates: [] };
      queues.set(key, { ...storage.open(layout, { topic, queueId }, files), isPlanned: true });
    }
    const segments = this.edited(log.segments, [...layout.logDirs, path.join(root, 'commitlog')]).map((each) => ({
      ...each,
      framing: framingOf(layout, each.path),
    }));
    return withPlannedDatabase({ ...after, log: { ...log, segments } }, this.inDatabases);
  }

  private edited(segments: readonly Segment[], dirs: readonly string[]): Segment[] {
    const byPath = new Map(segments.map((segment) => [segment.path, segment]));
    for (const file of dirs.flatMap((dir) => this.byFolder.get(dir) ?? [])) {
      const { before, after, patches } = this.edits.get(file)!;
      const start = decodeSegmentName(path.basename(file));
      if (after.type !== 'file' || start === undefined) {
        byPath.delete(file);
        continue;
      }
      const [old, laid] = [byPath.get(file), patches!()];
      const allocated = laid.reduce(
        (most, { position, length, source }) => Math.max(most, source ? position + length : 0),
        old?.allocated ?? 0,
      );
      const isNew = before.type === 'absent';
      byPath.set(file, { ...old, path: file, start, size: after.size, allocated, patches: laid, isNew });
    }
    return [...byPath.values()].sort((a, b) => a.start - b.start);
  }
}

export interface EditedQueue extends QueueName {
  storage: QueueStorage;
  /** Those of its files, each with the file's offset in the queue. */
  files: { start: number; edit: Edit }[];
  /** In RocksDB: the queue offsets between which the two sides can differ. */
  ranges?: [number, number][];
}

const COMPARED = 1 << 14;

/** The files of a database do not show which queues they change, so there the two sides are compared. */
export async function editedQueues(
  before: Side,
  after: Side,
  edits: readonly Edit[],
  turns: Turns,
): Promise<EditedQueue[]> {
  if (databaseOf(before.layout) === databaseOf(after.layout)) return inEditedFiles(edits);
  const queues = [];
  const scratch = [before, after].map(() => Buffer.alloc(COMPARED * QUEUE_UNIT_SIZE));
  for (const queue of new Map([...before.layout.queues, ...after.layout.queues]).values()) {
    const { topic, queueId } = queue;
    const readers = [before.reader(queue), after.reader(queue)];
    const end = Math.max(...readers.map(({ offsetLimit }) => offsetLimit));
    const ranges: [number, number][] = [];
    const nextFrom = (at: number) =>
      Math.min(
        ...readers.map((each) => (at < each.offsetLimit ? each.skipGap(Math.max(at, each.firstQueueOffset)) : end)),
      );
    for (let from = nextFrom(0); from < end; from = nextFrom(from + COMPARED)) {
      const length = Math.min(COMPARED, end - from);
      const [old, next] = readers.map((each, i) =>
        each.readMany(from, scratch[i]!.subarray(0, length * QUEUE_UNIT_SIZE)),
      );
      if (Buffer.compare(old!, next!) !== 0) ranges.push([from, from + length]);
      if (turns.isOver) await turns.pass();
    }

    if (ranges.length > 0 || before.endOf(queue) !== after.endOf(queue))
      queues.push({ topic, queueId, storage: storageOf(after.layout, topic), files: [], ranges });
  }
  return queues;
}

function inEditedFiles(edits: readonly Edit[]): EditedQueue[] {
  const queues = new Map<string, EditedQueue>();
  for (const edit of edits) {
    const [folder, top = '', topic, id, name] = /^(\w+)\/([^/]+)\/(-?\d+)(?=\/(\d{20})$)/.exec(edit.path) ?? [];
    const storage = storageIn(top);
    if (folder === undefined || !storage) continue;
    if (!queues.has(folder)) queues.set(folder, { topic: topic!, queueId: Number(id), storage, files: [] });
    queues.get(folder)!.files.push({ start: Number(name), edit });
  }
  return [...queues.values()];
}

/** Where the two logs can differ, in order. No range spans two files. */
export function changedRanges({ layout: before }: Side, { layout: after }: Side): LogRange[] {
  const kept = new Set(after.log.segments.map((segment) => segment.path));
  const ranges = [
    ...before.log.segments.flatMap(({ path: file, start, size }) =>
      kept.has(file) ? [] : { start, end: start + size },
    ),
    ...after.log.segments.flatMap(({ start, patches = [] }) =>
      patches.map(({ position, length }) => ({ start: start + position, end: start + position + length })),
    ),
  ];
  const joined: LogRange[] = [];
  for (const range of ranges.filter(({ start, end }) => start < end).sort((a, b) => a.start - b.start)) {
    const last = joined.at(-1);
    const isNextFile = range.start === last?.end && range.start % after.logFileSize === 0;
    if (last && range.start <= last.end && !isNextFile) last.end = Math.max(last.end, range.end);
    else joined.push(range);
  }
  return joined;
}
