// One pass over the queues, before that over the log. It gives the sums of `kernel/sums.ts`, and each queue's bounds.

import path from 'node:path';
import { getInt64, viewOf } from '../../formats/bytes.js';
import { ENTRY_HEADER_SIZE } from '../../formats/dledger.js';
import { QUEUE_UNIT_SIZE } from '../../formats/queue-unit.js';
import { encodeSegmentName } from '../../formats/segment-name.js';
import { onFile } from '../errors.js';
import { EDGE } from '../queues/queue-reader.js';
import { fetchAhead, openAhead } from '../read-ahead.js';
import { readFully } from '../read.js';
import { WINDOW_SIZE } from './cells.js';
import { loadKernel } from './load-kernel.js';
import { passStoredQueues } from './stored-sums.js';
import type { QueuesSetup } from './unit-source.js';

/** How the log is cut into ranges, and the key of the hash. */
export interface SumGrid {
  key: [number, number];
  logStart: number;
  fileSize: number;
  rangeSize: number;
  ranges: number;
  groups: number;
  framedFrom: number;
}

/** A queue by its number, with its files or, in RocksDB, its end. */
export interface QueueToSum {
  number: number;
  topic: string;
  queueId: number;
  /** The start and the disk use of each. */
  files: number[];
  end: number;
}

export interface SumTask {
  grid: SumGrid;
  source: QueuesSetup;
  queues: QueueToSum[];
  /** It opens so many files at a time, and holds up to twice as many. */
  batchSize: number;
}

export interface SumResult {
  /** Each is two halves, the low one first. */
  sums: Uint32Array<ArrayBuffer>;
  /** A row of `EDGE` for each queue. Its end is NaN where the pass cannot tell. */
  edges: Float64Array<ArrayBuffer>;
}

const WINDOW_UNITS = Math.floor(WINDOW_SIZE / QUEUE_UNIT_SIZE);
/** Of a file with no holes, which a copy may be, this many units are read at first. */
const FIRST_UNITS = 1024;
/** More than the audit of a queue looks past its end. */
const CLEAR_UNITS = 260;

/** How many units a file is taken to hold, going by its disk use, and how many to read first. */
function guessUnits(allocated: number, limit: number): { expected: number; atFirst: number } {
  const isSparse = allocated < limit * QUEUE_UNIT_SIZE;
  const expected = isSparse ? Math.ceil(allocated / QUEUE_UNIT_SIZE) : 0;
  return { expected, atFirst: isSparse ? expected + CLEAR_UNITS : FIRST_UNITS };
}

export function sumQueues(
  { grid, source, queues, batchSize }: SumTask,
  onRead: (bytes: number) => void,
  fetch = fetchAhead,
): SumResult {
  const kernel = loadKernel();
  kernel.keySums(...grid.key);
  kernel.beginSums(
    grid.logStart,
    grid.fileSize,
    grid.rangeSize,
    grid.ranges,
    grid.groups,
    grid.framedFrom,
    ENTRY_HEADER_SIZE,
  );
  const window = new Uint8Array(kernel.memory.buffer, kernel.WINDOW.value, WINDOW_SIZE);
  const view = viewOf(window);
  const edges = new Float64Array(queues.length * EDGE.width).fill(NaN);

  /** Reads one file up to its unused rest. */
  const sumFile = (fd: number, number: number, first: number, limit: number, allocated: number, edge: Float64Array) => {
    const { expected, atFirst } = guessUnits(allocated, limit);
    let [at, end, used] = [0, 0, 0];
    while (at < limit && (at < expected || at - end < CLEAR_UNITS)) {
      const count = Math.min(WINDOW_UNITS, limit - at, at < atFirst ? atFirst - at : 3 * at);
      const units = window.subarray(0, count * QUEUE_UNIT_SIZE);
      units.fill(0, readFully(fd, units, at * QUEUE_UNIT_SIZE));
      onRead(units.length);
      const upToLast = kernel.sumUnits(number, first + at, count);
      if (edge[EDGE.expiredUntil] === first + at) edge[EDGE.expiredUntil] = first + at + kernel.expiredUnits.value;
      if (upToLast > 0) {
        end = at + upToLast;
        edge[EDGE.lastOffset] = getInt64(view, (upToLast - 1) * QUEUE_UNIT_SIZE);
        edge[EDGE.lastSize] = view.getInt32((upToLast - 1) * QUEUE_UNIT_SIZE + 8);
      }
      used += kernel.usedUnits.value;
      at += count;
    }
    edge[EDGE.end] = used === end && end > 0 ? first + end : NaN;
    edge[EDGE.clearUntil] = first + at;
  };

  if (source.kind === 'rocksdb') {
    const take = ({ number }: QueueToSum, queueOffset: number, count: number) => {
      onRead(count * QUEUE_UNIT_SIZE);
      kernel.sumUnits(number, queueOffset, count);
    };
    passStoredQueues(source.dir, queues, { logStart: grid.logStart, window, take, edges });
  } else {
    const limit = source.fileSize / QUEUE_UNIT_SIZE;
    const files = queues.flatMap(({ number, topic, queueId, files: listed }, i) => {
      const edge = edges.subarray(i * EDGE.width, (i + 1) * EDGE.width);
      edge[EDGE.logStart] = grid.logStart;
      edge[EDGE.expiredUntil] = listed[0]! / QUEUE_UNIT_SIZE;
      return Array.from({ length: listed.length / 2 }, (_, f) => {
        const [start, allocated] = [listed[2 * f]!, listed[2 * f + 1]!];
        const file = [source.dir, topic, queueId, encodeSegmentName(start)].join(path.sep);
        const length = Math.min(WINDOW_UNITS, guessUnits(allocated, limit).atFirst) * QUEUE_UNIT_SIZE;
        return { path: file, length, number, first: start / QUEUE_UNIT_SIZE, allocated, edge };
      });
    });
    for (const [{ path: file, number, first, allocated, edge }, fd] of openAhead(files, batchSize, fetch)) {
      edge[EDGE.end] = NaN;
      if (fd !== undefined) onFile(file, () => sumFile(fd, number, first, limit, allocated, edge));
    }
  }
  const sums = new Uint32Array(kernel.memory.buffer, kernel.SUMS.value, 2 * grid.ranges * grid.groups).slice();
  return { sums, edges };
}
