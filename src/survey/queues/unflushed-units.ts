// A broker writes units to RocksDB with no write-ahead log, so the database on disk can be hours behind. A running
// broker has the rest in memory, and after a crash it replays them. Either way the log says what they are.

import { QUEUE_UNIT_SIZE } from '../../formats/queue-unit.js';
import { queueKey, type StoreLayout } from '../../store/layout.js';
import { withTails } from '../../store/queues/storage.js';
import { endOfRun, OFFSET_LIMIT, type QueueTail } from '../../store/queues/stored-queue.js';
import { RUN, UNIT_MATCHES } from '../../store/scan/cells.js';
import type { RangeSummary } from '../../store/scan/summary.js';
import { isSystemTopic } from './audit.js';
import { runsOf, type Run } from './claims.js';

/** More than a broker's write buffers hold. Past it, an ordinary queue keeps only its bounds. */
const MAX_BYTES = 3_000_000 * QUEUE_UNIT_SIZE;

const NO_UNITS = new Uint8Array(0);

/** The units of the records from the database's end on. With them, a survey sees the queues as the broker does. */
export class UnflushedUnits {
  /** How many records have no unit in the database, by the start of their log file. */
  readonly byFile = new Map<number, number>();
  private readonly tails = new Map<string, QueueTail & { topic: string; queueId: number }>();
  private bytes = 0;

  constructor(
    readonly from: number,
    private readonly logFileSize: number,
    private readonly isLeftOut: (topic: string, queueId: number) => boolean,
  ) {}

  /** Takes those units from a summary that has its `rightUnits`, and returns the summary as it is with them. */
  take(summary: RangeSummary): RangeSummary {
    if (summary.recordsEnd <= this.from) return summary;
    const runs = summary.runs.slice();
    const others = [];
    for (const { key, topic, queueId, run, row, isInDoubt, rightUnits: units = NO_UNITS } of runsOf(summary)) {
      const repeats = isInDoubt && run.queueOffset !== (this.tails.get(key)?.end ?? run.queueOffset);
      const isOffset = run.queueOffset >= 0 && run.queueOffset < OFFSET_LIMIT;
      if (run.firstOffset >= this.from && isOffset && !repeats && !this.isLeftOut(topic, queueId)) {
        this.add(topic, queueId, run, units);
        runs[row + RUN.state] = UNIT_MATCHES;
      } else {
        others.push(units);
      }
    }
    return { ...summary, runs, rightUnits: new Uint8Array(Buffer.concat(others)) };
  }

  addTo(layout: StoreLayout): StoreLayout {
    return withTails(layout, this.tails);
  }

  private add(topic: string, queueId: number, { queueOffset, count, firstOffset }: Run, units: Uint8Array): void {
    const key = queueKey(topic, queueId);
    const tail = this.tails.get(key) ?? { topic, queueId, first: queueOffset, end: queueOffset, runs: [] };
    this.tails.set(key, tail);
    // A topic that was deleted and created again uses its queue offsets anew.
    while (tail.runs.length > 0 && tail.runs.at(-1)!.queueOffset >= queueOffset) tail.runs.pop();
    const last = tail.runs.at(-1);
    if (last && endOfRun(last) > queueOffset)
      last.bytes = last.bytes.subarray(0, (queueOffset - last.queueOffset) * QUEUE_UNIT_SIZE);
    tail.first = Math.min(tail.first, queueOffset);
    tail.end = queueOffset + count;
    if (units.length === 0) return;

    const file = firstOffset - (firstOffset % this.logFileSize);
    this.byFile.set(file, (this.byFile.get(file) ?? 0) + count);
    if (this.bytes >= MAX_BYTES && !isSystemTopic(topic)) return;
    tail.runs.push({ queueOffset, bytes: units.slice() });
    this.bytes += units.length;
  }
}
