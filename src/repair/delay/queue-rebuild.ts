import type { Level } from '../../analysis/delay/levels.js';
import type { Survey } from '../../analysis/survey.js';
import { getInt64, viewOf } from '../../formats/bytes.js';
import { MIN_RECORD_SIZE, SCHEDULE_TOPIC } from '../../formats/commit-log/layout.js';
import { encodeQueueUnit, FILLER_SIZE, QUEUE_UNIT_SIZE, unitKind } from '../../formats/queue-unit.js';
import { encodeSegmentName } from '../../formats/segment-name.js';
import { storePath } from '../../store/layout.js';
import { readUnits } from '../../store/queue-reader.js';
import type { Edits } from '../edits.js';

const FILLER = encodeQueueUnit({ physicalOffset: 0n, size: FILLER_SIZE, tagsCode: 0n });

/**
 * Adds the edits that make a level's queue hold its newest life, and returns its new range. Units that match their
 * records stay as they are, and so do those of expired records, so the result is the file that the broker wrote.
 */
export function rebuildQueue(level: Level, survey: Survey, edits: Edits): { min: number; max: number } {
  const { root, queueFileSize: fileSize } = survey.layout;
  const files = level.queue?.files;
  const dir = `consumequeue/${SCHEDULE_TOPIC}/${level.level - 1}`;
  const perFile = fileSize / QUEUE_UNIT_SIZE;
  const oldFile = (index: number) => {
    const bytes = new Uint8Array(fileSize);
    if (files) readUnits(files.dir, fileSize, index * perFile, bytes);
    return bytes;
  };
  const countExpired = (bytes: Uint8Array) => {
    let count = 0;
    while (count < perFile && isExpired(bytes, count, survey.log.start)) count++;
    return count;
  };

  // With no record in the log, the expired units that the last file begins with are all that tells the queue's length.
  const lastIndex = Math.floor((files?.segments.at(-1)?.start ?? 0) / fileSize);
  const lengthLeft = () => {
    const count = countExpired(oldFile(lastIndex));
    return count === 0 ? 0 : lastIndex * perFile + count;
  };
  const max = level.history.slots?.end ?? lengthLeft();
  const min = level.history.slots?.first ?? max;

  const newFile = (index: number) => {
    const bytes = oldFile(index);
    const base = index * perFile;
    for (let i = 0; i < min - base; i++)
      if (!isExpired(bytes, i, survey.log.start)) bytes.set(FILLER, i * QUEUE_UNIT_SIZE);
    for (const { slot, unitLost, physicalOffset, size, storeTimestamp } of level.history.unfinishedFrom(base)) {
      if (slot >= base + perFile) break;
      if (!unitLost) continue;
      const tagsCode = BigInt(storeTimestamp + (level.delay?.ms ?? 0));
      bytes.set(
        encodeQueueUnit({ physicalOffset: BigInt(physicalOffset), size, tagsCode }),
        (slot - base) * QUEUE_UNIT_SIZE,
      );
    }
    return bytes.fill(0, Math.min(perFile, max - base) * QUEUE_UNIT_SIZE);
  };

  const kept = new Set<string>();
  const nameOf = (index: number) => `${dir}/${encodeSegmentName(index * fileSize)}`;
  const firstIndex = Math.floor(Math.min(min, max - 1) / perFile);
  for (let index = Math.max(0, firstIndex); index * perFile < max; index++) {
    kept.add(nameOf(index));
    edits.write(nameOf(index), () => newFile(index));
  }
  // Earlier files are waiting for retention. They stay as long as they are whole and follow each other.
  const isWhole = (index: number) =>
    files?.segments.some(({ start, size }) => start === index * fileSize && size === fileSize);
  for (let index = firstIndex - 1; isWhole(index) && countExpired(oldFile(index)) === perFile; index--)
    kept.add(nameOf(index));

  for (const file of [...(files?.strays ?? []), ...(files?.segments.map(({ path }) => path) ?? [])]) {
    if (!kept.has(storePath(root, file))) edits.remove(storePath(root, file));
  }
  return { min, max };
}

function isExpired(bytes: Uint8Array, index: number, logStart: number): boolean {
  const view = viewOf(bytes);
  const physicalOffset = getInt64(view, index * QUEUE_UNIT_SIZE);
  const size = view.getInt32(index * QUEUE_UNIT_SIZE + 8);
  const kind = unitKind(physicalOffset, size);
  return kind === 'filler' || (kind === 'message' && size >= MIN_RECORD_SIZE && physicalOffset + size <= logStart);
}
