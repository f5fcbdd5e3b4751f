import { getInt64, viewOf } from '../../../formats/bytes.js';
import { MIN_RECORD_SIZE } from '../../../formats/commit-log/layout.js';
import { takesOffset } from '../../../formats/further-offsets.js';
import { encodeQueueUnit, FILLER_SIZE, QUEUE_UNIT_SIZE, unitKind } from '../../../formats/queue-unit.js';
import { encodeSegmentName } from '../../../formats/segment-name.js';
import type { Edits } from '../../../plan/edits.js';
import type { RepairStep } from '../../../plan/part.js';
import { fileSizeOf, queueKey, storePath, type StoreLayout } from '../../../store/layout.js';
import { recordAt } from '../../../store/log/log-reader.js';
import { readerOf } from '../../../store/queues/batch-reader.js';
import { ExtReader } from '../../../store/queues/ext-reader.js';
import { databaseOf } from '../../../store/queues/queue-home.js';
import { readUnits, type QueueReader } from '../../../store/queues/queue-reader.js';
import { EXT_DIR } from '../../../store/queues/special-queues.js';
import { ownsRecords, storageOf, type QueueStorage } from '../../../store/queues/storage.js';
import { hasBadFiles, patchOf, type Patch } from '../../../store/segment-set.js';
import { endOfData } from '../../../store/sparse.js';
import type { RightUnits } from '../../../survey/queues/generations.js';
import type { QueueAudit } from '../../../survey/queues/queue-state.js';
import { excerpt } from '../../../text/wording.js';
import { StoredQueueWriter } from '../../queue-database/write-units.js';

const FILLER = encodeQueueUnit({ physicalOffset: 0n, size: FILLER_SIZE, tagsCode: 0n });

export function filler(queueOffset: number, count: number): RightUnits {
  return { queueOffset, bytes: Buffer.alloc(count * QUEUE_UNIT_SIZE, FILLER) };
}

export function writerOf(layout: StoreLayout, topic: string, queueId: number): QueueWriter | StoredQueueWriter {
  return new (databaseOf(layout, topic) ? StoredQueueWriter : QueueWriter)(layout, topic, queueId);
}

/** One queue's files as they are, and the edits that make them hold a range of queue offsets. */
class QueueWriter {
  private readonly fileSize: number;
  private readonly perFile: number;
  private readonly files;

  constructor(
    private readonly layout: StoreLayout,
    private readonly topic: string,
    private readonly queueId: number,
  ) {
    this.fileSize = layout.queueFileSize;
    this.perFile = this.fileSize / QUEUE_UNIT_SIZE;
    this.files = layout.queues.get(queueKey(topic, queueId));
  }

  /** With no record in the log, the expired units that the last file begins with are all that tells the length. */
  lengthLeft(): number {
    for (const { start } of this.files?.segments.toReversed() ?? []) {
      const index = Math.floor(start / this.fileSize);
      const count = this.countExpired(index);
      if (count > 0) return index * this.perFile + count;
    }
    return 0;
  }

  /**
   * `units` replace those of their queue offsets. The other units from `min` up to `max` stay, and so do those of expired
   * records, so the result is the files that the broker wrote. Nothing stays after `max`: old units there would come
   * back to life, and so would the first queue offset of an empty last file.
   */
  write(edits: Edits, { min, max }: { min: number; max: number }, units: Iterable<RightUnits>): void {
    const { fileSize, perFile, files } = this;
    const firstIndex = Math.floor(Math.min(min, max - 1) / perFile);
    const patches = new Map<number, Patch[]>();
    for (let index = Math.max(0, firstIndex); index * perFile < max; index++) patches.set(index, []);
    for (const { queueOffset, bytes } of [...this.fillerBefore(firstIndex, min), ...units]) {
      for (let done = 0; done < bytes.length;) {
        const offset = queueOffset * QUEUE_UNIT_SIZE + done;
        const part = bytes.subarray(done, done + fileSize - (offset % fileSize));
        patches.get(Math.floor(offset / fileSize))?.push(patchOf(offset % fileSize, part));
        done += part.length;
      }
    }
    if (max % perFile > 0) patches.get(Math.floor(max / perFile))!.push(...this.zerosFrom(max));

    const kept = new Set<string>();
    for (const [index, inFile] of patches) {
      kept.add(this.nameOf(index));
      if (inFile.length > 0 || !this.isWhole(index)) edits.patch(this.nameOf(index), fileSize, inFile);
    }
    // Earlier files are waiting for retention. They stay as long as they are whole and follow each other.
    for (let index = firstIndex - 1; this.isWhole(index) && this.countExpired(index) === perFile; index--)
      kept.add(this.nameOf(index));
    for (const file of [...(files?.strays ?? []), ...(files?.segments.map(({ path }) => path) ?? [])]) {
      if (!kept.has(storePath(this.layout.root, file))) edits.remove(storePath(this.layout.root, file));
    }
  }

  /** Adds units at the queue's end. */
  append(edits: Edits, { queueOffset, bytes }: RightUnits): void {
    const { fileSize: size } = this;
    const start = queueOffset * QUEUE_UNIT_SIZE;
    for (let file = start - (start % size); file < start + bytes.length; file += size) {
      const part = patchOf(Math.max(0, start - file), bytes.subarray(Math.max(0, file - start), file + size - start));
      // Whatever a cut once left behind the queue's end must not pass for its continuation.
      const used = part.position + part.length;
      const rest = used < size ? [{ position: used, length: size - used }] : [];
      edits.patch(this.nameOf(file / size), size, [part, ...rest]);
    }
  }

  private *fillerBefore(index: number, min: number): Generator<RightUnits> {
    const base = index * this.perFile;
    const bytes = this.read(base, index < 0 ? 0 : min - base);
    for (let i = 0; i * QUEUE_UNIT_SIZE < bytes.length; i++) {
      const from = i;
      while (i * QUEUE_UNIT_SIZE < bytes.length && !this.isExpired(bytes, i)) i++;
      if (i > from) yield filler(base + from, i - from);
    }
  }

  private zerosFrom(queueOffset: number): Patch[] {
    const index = Math.floor(queueOffset / this.perFile);
    const segment = this.files?.segments.find(({ start }) => start === index * this.fileSize);
    const position = (queueOffset % this.perFile) * QUEUE_UNIT_SIZE;
    const length = segment ? endOfData(segment.path, position, this.fileSize) - position : 0;
    return length > 0 ? [{ position, length }] : [];
  }

  private countExpired(index: number): number {
    const bytes = this.read(index * this.perFile, this.perFile);
    let count = 0;
    while (count < this.perFile && this.isExpired(bytes, count)) count++;
    return count;
  }

  private isExpired(bytes: Uint8Array, index: number): boolean {
    const view = viewOf(bytes);
    const physicalOffset = getInt64(view, index * QUEUE_UNIT_SIZE);
    const size = view.getInt32(index * QUEUE_UNIT_SIZE + 8);
    const kind = unitKind(physicalOffset, size);
    const logStart = this.layout.log.segments[0]?.start ?? 0;
    return kind === 'filler' || (kind === 'message' && size >= MIN_RECORD_SIZE && physicalOffset + size <= logStart);
  }

  private read(queueOffset: number, count: number): Uint8Array {
    const bytes = new Uint8Array(count * QUEUE_UNIT_SIZE);
    if (this.files) readUnits(this.files.dir, this.fileSize, queueOffset, bytes);
    return bytes;
  }

  private isWhole(index: number): boolean {
    const { files, fileSize } = this;
    return files?.segments.some(({ start, size }) => start === index * fileSize && size === fileSize) ?? false;
  }

  private nameOf(index: number): string {
    return `consumequeue/${this.topic}/${this.queueId}/${encodeSegmentName(index * this.fileSize)}`;
  }
}

interface RebuiltQueue {
  topic: string;
  queueId: number;
  min: number;
  max: number;
  storage?: QueueStorage;
}

export function checkQueue(layout: StoreLayout, queue: RebuiltQueue): string[] {
  return readBack(layout, queue) ? [] : [`Queue ${excerpt(queue.topic)}/${queue.queueId} does not match the log.`];
}

/**
 * Reads a rebuilt queue back as a broker would: its files, its end, and the records of its first and last queue offset.
 * Returns its reader if all of that is right. `appended` units follow the rebuilt ones.
 */
export function readBack(
  layout: StoreLayout,
  { topic, queueId, min, max, storage = storageOf(layout, topic) }: RebuiltQueue,
  appended = 0,
): QueueReader | undefined {
  const files = storage.open(layout, { topic, queueId });
  const reader = readerOf(files, layout.queueFileSize);
  const isRight = (queueOffset: number) => {
    const record = recordAt(layout, reader.unitAt(queueOffset)?.physicalOffset);
    return record !== undefined && (!ownsRecords(topic) || takesOffset(record, topic, queueId, queueOffset));
  };
  const isSound =
    !hasBadFiles(files, fileSizeOf(layout, files), false) &&
    files.strays.length === 0 &&
    reader.findEnd() === max + appended &&
    (min === max || [min, max - 1].every(isRight));
  return isSound ? reader : undefined;
}

/** The broker ends an ext file at its first bad unit and writes over the rest, so no part of a damaged folder is kept. */
export function dropsExt({ special }: StoreLayout, audit: QueueAudit | undefined): boolean {
  if (!audit || !special.ext.queues.has(queueKey(audit.topic, audit.queueId))) return false;
  return audit.wrongTags !== undefined || audit.hasBadExt === true;
}

export function extStep({ topic, queueId }: { topic: string; queueId: number }): RepairStep {
  const file = `${EXT_DIR}/${topic}/${queueId}`;
  const description = `Set aside ${excerpt(file)}. Its queue's units now hold the tags, and SQL filters read the records.`;
  return { kind: 'drop-queue-ext', file, description };
}

/**
 * Sets a queue's damaged ext folder aside, and returns `units` with all the others of the range, each holding its tags
 * code itself. For such a unit the broker has no bitmap to go by, and tests an SQL filter on the record.
 */
export function withoutBadExt(
  layout: StoreLayout,
  edits: Edits,
  audit: QueueAudit | undefined,
  { min, max }: { min: number; max: number },
  units: Iterable<RightUnits>,
): Iterable<RightUnits> {
  if (!audit || !dropsExt(layout, audit)) return units;
  const { dir } = layout.special.ext.queues.get(queueKey(audit.topic, audit.queueId))!;
  const bytes = new Uint8Array((max - min) * QUEUE_UNIT_SIZE);
  if (audit.files) readUnits(audit.files.dir, layout.queueFileSize, min, bytes);
  new ExtReader(dir).resolve(bytes);
  for (const each of units)
    if (each.bytes.length > 0) bytes.set(each.bytes, (each.queueOffset - min) * QUEUE_UNIT_SIZE);
  edits.remove(storePath(layout.root, dir));
  return [{ queueOffset: min, bytes }];
}
