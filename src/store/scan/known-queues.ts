// The queues that a store has before its log is read. Each has one number in every range and in every thread, so that
// a range costs no more for naming thousands of them.

import { randomInt } from 'node:crypto';
import { SCHEDULE_TOPIC } from '../../formats/commit-log/layout.js';
import { isLightTopic } from '../../formats/further-offsets.js';
import type { StoreLayout } from '../layout.js';
import type { QueueFiles } from '../queues/queue-files.js';
import { EDGE, noteEdges } from '../queues/queue-reader.js';
import { MAX_GROUPS, MAX_KNOWN_QUEUES, MAX_KNOWN_TOPIC, MAX_RANGE_SIZE, MAX_SUMS } from './cells.js';
import type { KnownQueues, ScanRange } from './summary.js';
import { inKeyOrder, queuesSetup } from './unit-source.js';
import type { QueueToSum, SumGrid, SumResult, SumTask } from './unit-sums.js';

/** The threads need no `keys`, which are those of `queueKey`. */
export type ListedQueues = KnownQueues & { keys: string[] };

const lists = new WeakMap<object, ListedQueues>();

/** More groups confine damage to fewer queues. A long log gets fewer, to keep its sums near this number. */
const [USUAL_SUMS, LEAST_GROUPS] = [1 << 18, 64];

export function knownQueuesOf(layout: StoreLayout): ListedQueues {
  if (lists.has(layout.queues)) return lists.get(layout.queues)!;
  const { special, lightDatabase, queueFileSize } = layout;
  const queues = [...layout.queues]
    .filter(([, { topic }]) => topic.length <= MAX_KNOWN_TOPIC)
    .slice(0, MAX_KNOWN_QUEUES);
  const isSummed = ([key, files]: [string, QueueFiles]) =>
    files.topic !== SCHEDULE_TOPIC &&
    !special.ext.queues.has(key) &&
    !special.batch.queues.has(key) &&
    !(lightDatabase && isLightTopic(files.topic)) &&
    (files.stored !== undefined ||
      (files.segments.length > 0 && files.segments.every(({ start }) => start % queueFileSize === 0)));
  const ranges = layout.log.segments.length * Math.ceil(layout.logFileSize / MAX_RANGE_SIZE);
  const known: ListedQueues = {
    keys: queues.map(([key]) => key),
    key: [randomInt(2 ** 32), randomInt(2 ** 32)],
    topics: queues.map(([, { topic }]) => topic),
    queueIds: queues.map(([, { queueId }]) => queueId),
    isSummed: Uint8Array.from(queues, (queue) => Number(isSummed(queue))),
    groups: Math.max(LEAST_GROUPS, Math.min(MAX_GROUPS, queues.length, Math.floor(USUAL_SUMS / ranges))),
  };
  lists.set(layout.queues, known);
  return known;
}

/** The sums of all queues' units. */
export class UnitSums {
  constructor(
    private readonly grid: SumGrid,
    private readonly sums: Uint32Array,
  ) {}

  of({ segment, from }: ScanRange): Uint32Array | undefined {
    const { logStart, fileSize, rangeSize, ranges, groups } = this.grid;
    const range =
      ((segment.start - logStart) / fileSize) * Math.ceil(fileSize / rangeSize) + Math.floor(from / rangeSize);
    return Number.isInteger(range) && range >= 0 && range < ranges
      ? this.sums.slice(2 * range * groups, 2 * (range + 1) * groups)
      : undefined;
  }
}

/** Each thread gets several parts, so that none waits long for another. In RocksDB each part would decode the indexes anew. */
const PARTS_PER_JOB = 4;
/** Opening a file costs about as much as reading this. */
const BYTES_PER_FILE = 32 << 10;
/** So many reads keep a disk busy. */
const FILES_AHEAD = 64;

/**
 * Reads each queue of `layout` once, and leaves its bounds with its files. `run` does a part, in whichever thread.
 * Queue files that end before the log at `logStart` are read too, for their bounds.
 */
export async function sumAllUnits(
  layout: StoreLayout,
  known: ListedQueues,
  { rangeSize, jobs }: { rangeSize: number; jobs: number },
  run: (task: SumTask) => Promise<SumResult>,
): Promise<UnitSums> {
  const { log, logFileSize: fileSize } = layout;
  const [logStart, lastStart] = [log.segments[0]?.start ?? 0, log.segments.at(-1)?.start ?? 0];
  const { key, groups } = known;
  const ranges = Math.min(
    Math.floor(MAX_SUMS / groups),
    Math.ceil((lastStart - logStart) / fileSize + 1) * Math.ceil(fileSize / rangeSize),
  );
  const framedFrom = log.segments.find(({ framing }) => framing)?.start ?? 2 ** 62;
  const grid = { key, logStart, fileSize, rangeSize, ranges, groups, framedFrom };

  const parts = Array.from({ length: jobs * (layout.queueDatabase ? 1 : PARTS_PER_JOB) }, () => ({
    queues: [] as QueueToSum[],
    files: [] as QueueFiles[],
  }));
  const all = known.keys.flatMap((name, number) => {
    const files = known.isSummed[number] ? layout.queues.get(name) : undefined;
    const bytes = files?.segments.reduce((sum, { allocated }) => sum + allocated + BYTES_PER_FILE, 0) ?? 0;
    return files ? { number, files, bytes: bytes + (files.stored?.roughCount ?? 0) } : [];
  });
  if (layout.queueDatabase) all.sort((a, b) => inKeyOrder(a.files, b.files));
  const total = all.reduce((sum, { bytes }) => sum + bytes, 1);
  let before = 0;
  for (const { number, files, bytes } of all) {
    const part = parts[Math.floor((before / total) * parts.length)]!;
    const { topic, queueId, segments, stored } = files;
    part.queues.push({
      number,
      topic,
      queueId,
      files: segments.flatMap(({ start, allocated }) => [start, allocated]),
      end: stored?.end ?? 0,
    });
    part.files.push(files);
    before += bytes;
  }

  const sums = new Uint32Array(2 * ranges * groups);
  const source = queuesSetup(layout);
  const work = parts.map(async ({ queues, files }) => {
    if (queues.length === 0) return;
    const { sums: more, edges } = await run({ grid, source, queues, batchSize: Math.ceil(FILES_AHEAD / jobs / 2) });
    addSums(sums, more);
    files.forEach((each, i) => noteEdges(each, edges, i * EDGE.width));
  });
  await Promise.all(work);
  return new UnitSums(grid, sums);
}

/** By halves, since each bigint would be an object. */
function addSums(sums: Uint32Array, more: Uint32Array): void {
  for (let low = 0; low < sums.length; low += 2) {
    sums[low]! += more[low]!;
    sums[low + 1]! += more[low + 1]! + Number(sums[low]! < more[low]!);
  }
}
