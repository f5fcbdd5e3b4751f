// One file of a store, read by itself.

import path from 'node:path';
import { MqstoreError } from '../formats/errors.js';
import { holdsEntries, kindOfContent, logStartOf, type FileKind } from '../formats/file-kind.js';
import { decodeIndexName } from '../formats/key-index/layout.js';
import { QUEUE_UNIT_SIZE } from '../formats/queue-unit.js';
import { decodeSegmentName } from '../formats/segment-name.js';
import { DEFAULT_LOG_FILE_SIZE, logKindOf, type StoreLayout } from './layout.js';
import { noSpecialQueues } from './queues/special-queues.js';
import { isAllZeros, readBytes, statOf } from './read.js';
import type { Segment } from './segment-set.js';

export interface LoneFile {
  kind: FileKind;
  path: string;
  size: number;
  allocated: number;
  /** The offset of its first byte within its log or queue, if content or name tells. */
  start: number | undefined;
  framing?: Segment['framing'];
}

/** The second holds a sound record even if the first is damaged and of the largest size that a broker takes by default. */
const HEAD_SIZES = [1 << 16, 16 << 20];

/** Undefined if there is a folder at that path, or nothing. */
export function identifyFile(given: string): LoneFile | undefined {
  const file = path.resolve(given);
  const stats = statOf(file);
  if (!stats || stats.isDirectory()) return undefined;
  if (!stats.isFile()) throw unknown(`${file} is a pipe or a device. Save what it holds to a file, and give that.`);
  const { size } = stats;
  const named = decodeSegmentName(/(?<!\d)\d{20}(?!\d)/.exec(path.basename(file))?.[0] ?? '');
  const found = (kind: FileKind, start?: number) => ({ kind, path: file, size, allocated: stats.blocks * 512, start });
  let head: Uint8Array = new Uint8Array(0);
  for (const length of HEAD_SIZES) {
    head = readBytes(file, 0, Math.min(size, length));
    const kind = kindOfContent(head, size);
    if (kind === 'log') {
      const start = logStartOf(head);
      const framing = holdsEntries(head) ? 'dledger' : undefined;
      if (start !== undefined || length === HEAD_SIZES.at(-1)) return { ...found(kind, start ?? named), framing };
    } else if (kind) return found(kind, kind !== 'queue' || (named ?? 0) % QUEUE_UNIT_SIZE === 0 ? named : undefined);
  }
  const kind = kindOfName(file, size, named !== undefined && isAllZeros(head));
  if (kind) return found(kind, named);
  if (head[0] === 0x1f && head[1] === 0x8b) throw unknown(`${file} is compressed with gzip. Unpack it first.`);
  const what =
    size === 0 ? 'is empty' : 'is not a log, queue, index, timer, epoch or checkpoint file of a RocketMQ store';
  throw unknown(`${file} ${what}. Give one of those, or the store's folder.`);
}

const NAMES: [RegExp, FileKind][] = [
  [/\/timerwheel[^/]*$/, 'timer wheel'],
  [/\/timercheck[^/]*$/, 'timer checkpoint'],
  [/\/epochFileCheckpoint[^/]*$/, 'epoch'],
  [/\/timerlog\/\d{20}$/, 'timer log'],
  [/\/dledger-[^/]+\/index\/\d{20}$/, 'DLedger index'],
  [/\/batchconsumequeue\/[^/]+\/\d+\/\d{20}$/, 'batch queue'],
  [/\/consumequeue_ext\/[^/]+\/\d+\/\d{20}$/, 'ext'],
];

/** Files of several other kinds are named as segments are, so such a name counts only where there is no content. */
function kindOfName(file: string, size: number, isBlankSegment: boolean): FileKind | undefined {
  const name = path.basename(file);
  if (/^checkpoint\b/.test(name)) return 'checkpoint';
  if (decodeIndexName(/(?<!\d)\d{17}(?!\d)/.exec(name)?.[0] ?? '') !== undefined) return 'index';
  const further = NAMES.find(([pattern]) => pattern.test(file.replaceAll(path.sep, '/')))?.[1];
  if (further ?? !isBlankSegment) return further;
  return size % QUEUE_UNIT_SIZE === 0 && !['commitlog', 'data'].includes(path.basename(path.dirname(file)))
    ? 'queue'
    : 'log';
}

function unknown(message: string): MqstoreError {
  return new MqstoreError('unknown-file', message);
}

/** A store that has this log file and nothing else. */
export function layoutAround({ path: file, size, allocated, start = 0, framing }: LoneFile): StoreLayout {
  return {
    root: file,
    conf: undefined,
    settings: {},
    logDirs: [],
    namedDirs: [],
    passedOver: [],
    log: { segments: [{ path: file, start, size, allocated, framing }], strays: [], duplicates: [] },
    logFileSize: size || DEFAULT_LOG_FILE_SIZE,
    queues: new Map(),
    queueFileSize: QUEUE_UNIT_SIZE,
    aborted: false,
    logKind: logKindOf(undefined),
    queueKind: 'files',
    configInRocksDb: false,
    batchTopics: new Set(),
    special: noSpecialQueues(),
  };
}
