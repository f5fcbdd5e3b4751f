// A rebuilt queue as entries of RocksDB: its units, its two bounds, and how far the log is dispatched.
import { getInt64, viewOf } from '../../formats/bytes.js';
import { MAX_HEADER_SIZE } from '../../formats/commit-log/layout.js';
import { RecordView } from '../../formats/commit-log/record-view.js';
import { listUnder } from '../../formats/lists.js';
import { QUEUE_UNIT_SIZE } from '../../formats/queue-unit.js';
import {
  BOUNDS_FAMILY,
  DISPATCHED_KEY,
  encodeBound,
  encodeBoundKey,
  encodeUnitKey,
  STORED_UNIT_SIZE,
  UNITS_FAMILY,
} from '../../formats/rocksdb-queues.js';
import type { Change } from '../../formats/rocksdb/encode.js';
import type { DatabaseDraft } from '../../plan/database-draft.js';
import type { Edits } from '../../plan/edits.js';
import { needsNewDatabase } from '../../store/dispatch.js';
import { openQueue, queueKey, storePath, type StoreLayout } from '../../store/layout.js';
import { readLog } from '../../store/log/log-reader.js';
import { databaseOf } from '../../store/queues/queue-home.js';
import { endOfRun, type UnitRun } from '../../store/queues/stored-queue.js';

/** What a plan does to the database of the queues. */
class UnitsDraft {
  /** Runs whose store times have yet to be read. */
  untimed: TimedRun[] = [];

  constructor(
    /** With the log as the plan leaves it. */
    public layout: StoreLayout,
    public dispatchedEnd: number,
  ) {}
}

const drafts = new WeakMap<DatabaseDraft, UnitsDraft>();

/** Has the plan leave a database that RocksDB can read, and that is dispatched no further than `logEnd`. */
export function draftQueueDatabase(edits: Edits, layout: StoreLayout, logEnd = Infinity) {
  const { dir, dispatchedEnd } = databaseOf(layout)!;
  const database = edits.database(storePath(layout.root, dir));
  database.isReplaced ||= needsNewDatabase(layout);
  const units = drafts.get(database) ?? new UnitsDraft(layout, dispatchedEnd);
  drafts.set(database, Object.assign(units, { layout }));
  const dispatchUpTo = (end: number) => {
    units.dispatchedEnd = end;
    database.set(BOUNDS_FAMILY, { key: DISPATCHED_KEY, value: encodeBound(end) });
  };
  dispatchUpTo(Math.min(units.dispatchedEnd, logEnd));
  return { database, units, dispatchUpTo };
}

export class StoredQueueWriter {
  constructor(
    private readonly layout: StoreLayout,
    private readonly topic: string,
    private readonly queueId: number,
  ) {}

  lengthLeft(): number {
    return this.layout.queues.get(queueKey(this.topic, this.queueId))?.stored?.first ?? 0;
  }

  /** Units from `max` on stay, as they do when a broker cuts a queue. */
  write(edits: Edits, { min, max }: { min: number; max: number }, units: Iterable<UnitRun>): void {
    const { layout, topic, queueId } = this;
    const runs = [...units].filter(({ bytes }) => bytes.length > 0);
    const { database } = draftQueueDatabase(edits, layout);
    const reader = openQueue(layout, topic, queueId);
    // A search for the start of the queue would take these for its first.
    const stale = {
      from: reader.firstQueueOffset,
      until: Math.min(min, reader.offsetLimit, runs[0]?.queueOffset ?? min),
    };
    const keyOf = (queueOffset: number) => encodeUnitKey(topic, queueId, queueOffset);
    database.add(UNITS_FAMILY, {
      first: keyOf(stale.from),
      count: stale.until - stale.from,
      *changes() {
        for (let at = stale.from; at < stale.until; at = reader.skipGap(at + 1))
          yield { key: keyOf(at), value: undefined };
      },
    });

    const unitAt = (queueOffset: number) => {
      const run = runs.find((each) => each.queueOffset <= queueOffset && queueOffset < endOfRun(each));
      return viewOf(
        run?.bytes.subarray((queueOffset - run.queueOffset) * QUEUE_UNIT_SIZE) ?? reader.bytes(queueOffset),
      );
    };
    const start = min < max ? getInt64(unitAt(min), 0) : (layout.log.segments[0]?.start ?? 0);
    this.setBound(database, 'min', max > 0 ? encodeBound(start, min) : undefined);
    if (max > 0) this.finish(edits, runs, max, unitAt(max - 1));
    else this.setBound(database, 'max', undefined);
  }

  append(edits: Edits, run: UnitRun): void {
    this.finish(edits, [run], endOfRun(run), viewOf(run.bytes.subarray(-QUEUE_UNIT_SIZE)));
  }

  private finish(edits: Edits, runs: readonly UnitRun[], max: number, last: DataView): void {
    const { layout, topic, queueId } = this;
    const { database, units, dispatchUpTo } = draftQueueDatabase(edits, layout);
    for (const run of runs) {
      const timed = { view: viewOf(run.bytes), times: new Float64Array(run.bytes.length / QUEUE_UNIT_SIZE), done: 0 };
      const first = encodeUnitKey(topic, queueId, run.queueOffset);
      units.untimed.push(timed);
      database.add(UNITS_FAMILY, {
        first,
        count: timed.times.length,
        changes() {
          readTimes(units.layout, units.untimed.splice(0));
          return entriesOf(first, run, timed.times);
        },
      });
    }
    this.setBound(database, 'max', encodeBound(getInt64(last, 0), max - 1));
    dispatchUpTo(Math.max(units.dispatchedEnd, getInt64(last, 0) + last.getInt32(8)));
  }

  private setBound(database: DatabaseDraft, kind: 'min' | 'max', value: Uint8Array | undefined): void {
    database.set(BOUNDS_FAMILY, { key: encodeBoundKey(kind, this.topic, this.queueId), value });
  }
}

function* entriesOf(first: Uint8Array, { queueOffset, bytes }: UnitRun, times: Float64Array): Generator<Change> {
  const putInt64 = (target: Buffer, at: number, value: number) => {
    target.writeInt32BE(Math.floor(value / 2 ** 32), at);
    target.writeUInt32BE(value >>> 0, at + 4);
  };
  for (let i = 0; i < times.length; i++) {
    const [key, value] = [Buffer.from(first), Buffer.allocUnsafe(STORED_UNIT_SIZE)];
    putInt64(key, key.length - 8, queueOffset + i);
    for (let at = 0; at < QUEUE_UNIT_SIZE; at++) value[at] = bytes[i * QUEUE_UNIT_SIZE + at]!;
    putInt64(value, QUEUE_UNIT_SIZE, times[i]!);
    yield { key, value };
  }
}

interface TimedRun {
  view: DataView;
  times: Float64Array;
  done: number;
}

const WINDOW = 4 << 20;

/** A unit in RocksDB has its record's store time too. All queues go through the log side by side, so it is read once. */
function readTimes(layout: StoreLayout, runs: readonly TimedRun[]): void {
  const { logFileSize } = layout;
  const offsetOf = ({ view, done }: TimedRun) => getInt64(view, done * QUEUE_UNIT_SIZE);
  const windowOf = (offset: number) => offset - ((offset % logFileSize) % WINDOW);
  const waiting = new Map<number, TimedRun[]>();
  for (const run of runs) listUnder(waiting, windowOf(offsetOf(run))).push(run);
  const header = new RecordView();
  while (waiting.size > 0) {
    const start = [...waiting.keys()].reduce((a, b) => Math.min(a, b));
    const here = waiting.get(start)!;
    waiting.delete(start);
    const length = Math.min(WINDOW, logFileSize) + MAX_HEADER_SIZE;
    const view = viewOf(readLog(layout, start, length) ?? new Uint8Array(length));
    for (const run of here) {
      for (; run.done < run.times.length && windowOf(offsetOf(run)) === start; run.done++)
        if (!header.readHeader(view, offsetOf(run) - start, logFileSize)) run.times[run.done] = header.storeTimestamp;
      if (run.done < run.times.length) listUnder(waiting, windowOf(offsetOf(run))).push(run);
    }
  }
}
