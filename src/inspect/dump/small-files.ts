// The entries of a queue, index or checkpoint file. Undefined stands for one that fails a filter.

import { count, number } from '../../text/wording.js';
import { viewOf } from '../../formats/bytes.js';
import { CHECKPOINT_DECODED_SIZE, CHECKPOINT_SIZE, decodeCheckpoint } from '../../formats/checkpoint.js';
import { badOption } from '../../formats/errors.js';
import {
  readIndexHeaderFields,
  entryPosition,
  INDEX_ENTRY_SIZE,
  INDEX_HEADER_SIZE,
  readIndexEntry,
} from '../../formats/key-index/layout.js';
import { decodeQueueUnit, QUEUE_UNIT_SIZE } from '../../formats/queue-unit.js';
import { hashTags } from '../../formats/tags-code.js';
import { readConf } from '../../store/conf.js';
import { inferGeometry } from '../../store/index-geometry.js';
import type { LoneFile } from '../../store/lone-file.js';
import { isAllZeros, readBytes } from '../../store/read.js';
import type { DumpEntry } from './entries.js';
import type { DumpOptions } from './options.js';
import { option } from '../../formats/voice.js';

type Entries = Generator<DumpEntry | undefined>;

/** A whole number of units, and of index entries. */
const CHUNK = 4096 * 20;

export function* unitsIn({ path, size, start }: LoneFile, options: DumpOptions): Entries {
  const { tag, fromOffset = 0n, fromQueueOffset, onNote } = options;
  const firstOffset = start === undefined ? undefined : start / QUEUE_UNIT_SIZE;
  if (firstOffset === undefined) {
    const cause = "Only a queue file's name, of 20 digits, tells its first queue offset, and this one has lost it.";
    if (fromQueueOffset !== undefined)
      throw badOption(`${cause} Put the digits back to use ${option('--from-queue-offset')}.`);
    onNote?.(`${cause} Each record in the log has its own.`);
  }
  const from = Math.max(0, Number(fromQueueOffset ?? 0) - (firstOffset ?? 0)) * QUEUE_UNIT_SIZE;
  const tagsCode = tag === undefined ? undefined : BigInt(hashTags(tag));
  const end = size - (size % QUEUE_UNIT_SIZE);
  let [next, unused, fillers, untagged] = [from, 0, 0, 0];
  for (let position = from; position < end; position += CHUNK) {
    const bytes = readBytes(path, position, Math.min(CHUNK, end - position));
    for (let at = isAllZeros(bytes) ? bytes.length : 0; at < bytes.length; at += QUEUE_UNIT_SIZE) {
      const { kind, physicalOffset, ...unit } = decodeQueueUnit(bytes, at);
      if (kind === 'unused') continue;
      const filePosition = position + at;
      unused += (filePosition - next) / QUEUE_UNIT_SIZE;
      next = filePosition + QUEUE_UNIT_SIZE;
      if (kind === 'filler') fillers++;
      if (kind === 'filler' || physicalOffset < fromOffset) continue;
      const isHash = BigInt.asIntN(32, unit.tagsCode) === unit.tagsCode;
      if (tagsCode !== undefined && isHash && unit.tagsCode !== tagsCode) continue;
      if (tagsCode !== undefined && !isHash && untagged++ === 0) {
        onNote?.(
          "Units that hold a due time or an address, and no tag's hash, are shown whatever their tag. To be exact, give the store's folder.",
        );
      }
      const queueOffset = firstOffset === undefined ? null : BigInt(firstOffset + filePosition / QUEUE_UNIT_SIZE);
      yield { kind: 'unit', queueOffset, filePosition, physicalOffset, size: unit.size, tagsCode: unit.tagsCode };
    }
    yield undefined;
  }
  if (fillers > 0) onNote?.(`Left out ${count(fillers, 'filler unit')}, with which a queue that began late is padded.`);
  if (unused > 0) onNote?.(`Stepped over ${count(unused, 'unused unit')} before the last used one. That is damage.`);
  if (end < size) onNote?.(`The file was cut short: it ends ${count(size - end, 'byte')} into a unit.`);
}

export function* indexEntriesIn({ path, size }: LoneFile, options: DumpOptions): Entries {
  const { topic, key, since, until, fromOffset = 0n, conf, onNote } = options;
  const header = readIndexHeaderFields(readBytes(path, 0, INDEX_HEADER_SIZE));
  const slots =
    inferGeometry({ name: '', path, size, header }).maxHashSlotNum ??
    (conf === undefined ? undefined : readConf(conf).settings.maxHashSlotNum);
  const counted = header.indexCount - 1;
  if (slots === undefined) {
    if (counted === 0) return;
    throw badOption(
      `The header of ${path} counts ${number(counted)} entries, but the file does not show where they begin. It may end before them. If not, give the broker's ${option('--conf')}, for its maxHashSlotNum.`,
    );
  }
  const keyHash = key === undefined ? undefined : Math.abs(hashTags(`${topic!}#${key}`)) & 0x7fffffff;
  const fitting = Math.max(0, Math.floor((size - entryPosition(slots, 1)) / INDEX_ENTRY_SIZE));
  for (let entry = 1; entry <= fitting;) {
    const length = Math.min(CHUNK, (fitting + 1 - entry) * INDEX_ENTRY_SIZE);
    const bytes = readBytes(path, entryPosition(slots, entry), length);
    // After a crash the header may be behind the entries.
    if (entry > counted && isAllZeros(bytes)) break;
    const view = viewOf(bytes);
    for (let at = 0; at < bytes.length; at += INDEX_ENTRY_SIZE, entry++) {
      const { timeDiff, physicalOffset, ...rest } = readIndexEntry(view, at);
      if (rest.keyHash !== (keyHash ?? rest.keyHash) || physicalOffset < fromOffset) continue;
      if (rest.keyHash === 0 && physicalOffset === 0) continue;
      // The first entry counts from the end of the file before, and then sets the header's time.
      const storeTimestamp = header.beginTimestamp + (entry === 1 ? 0 : timeDiff * 1000);
      if ((since && storeTimestamp + 999 < since.getTime()) || (until && storeTimestamp > until.getTime())) continue;
      yield { kind: 'index-entry', entry, physicalOffset: BigInt(physicalOffset), storeTimestamp, ...rest };
    }
    yield undefined;
  }
  if (fitting < counted)
    onNote?.(`The file was cut short: it holds ${number(fitting)} of its ${number(counted)} entries.`);
}

export function* checkpointIn({ path, size }: LoneFile, { onNote }: DumpOptions): Entries {
  if (size < CHECKPOINT_DECODED_SIZE)
    onNote?.(`The file was cut short, at ${count(size, 'byte')}. The fields that it lacks are shown as 0.`);
  const bytes = readBytes(path, 0, CHECKPOINT_SIZE);
  yield { kind: 'checkpoint', ...decodeCheckpoint(bytes.fill(0, size - (size % 8))) };
}
