// How far a broker has given units to its records, and how far the queues on disk can be trusted to show that.

import { allQueues, type StoreLayout } from './layout.js';
import { probeUnitsEnd } from './queues/batch-reader.js';
import { openingFault, type DatabaseFault } from './queues/queue-database.js';
import { databaseFolder, databaseOf, openIdleDatabase } from './queues/queue-home.js';

/** The end of the last record that a queue of any kind points to: where dispatch has got to, and where it resumes. */
export function probeDispatchedEnd(layout: StoreLayout): number {
  return savedDispatchedEnd(layout) ?? probeUnitsEnd(allQueues(layout), layout.queueFileSize);
}

/** RocksDB saves that place with its units. A start then goes by it, and not by the checkpoint. */
export function savedDispatchedEnd({ queueDatabase }: StoreLayout): number | undefined {
  return queueDatabase?.dispatchedEnd;
}

/** A queue file shows a unit at once. RocksDB keeps its units in memory for up to hours, until a clean stop. */
export function queuesLag({ queueDatabase }: StoreLayout): boolean {
  return queueDatabase !== undefined;
}

/** Whether the queues themselves show that a topic was deleted after a physical offset. Files leave no such sign. */
export function wasDropped(layout: StoreLayout, topic: string, after: number): boolean {
  return databaseOf(layout, topic)?.hasDropped(topic, after) ?? false;
}

/** Why the queues cannot be read, as far as they have been. They then read as what is left of them. */
export function queueFaultOf(layout: StoreLayout): DatabaseFault | undefined {
  return databaseOf(layout)?.fault;
}

/** Under double write, the broker opens a database that serves no consumer. A conf without that line leaves it shut. */
function hasIdleDatabase(layout: StoreLayout): boolean {
  const { conf, settings, doubleWrite } = layout;
  return !databaseOf(layout) && doubleWrite === true && (settings.rocksdbCQDoubleWriteEnable ?? !conf);
}

/** Where the record of the last unit ends that such a database has saved; 0 if there is none. */
export function idleDispatchedEnd(layout: StoreLayout): number {
  return hasIdleDatabase(layout) ? openIdleDatabase(layout.root).dispatchedEnd : 0;
}

const unopenable = new WeakMap<StoreLayout, ReturnType<typeof openingFault>>();

/** Why a start cannot open the database that serves consumers, or with `orIdle` the one that is only written to. */
export function unopenableQueuesOf(layout: StoreLayout, orIdle = false): ReturnType<typeof openingFault> {
  const [{ root }, queueDatabase] = [layout, databaseOf(layout)];
  if (!queueDatabase && !(orIdle && hasIdleDatabase(layout))) return undefined;
  if (!unopenable.has(layout)) unopenable.set(layout, openingFault(queueDatabase?.dir ?? databaseFolder(root)));
  return unopenable.get(layout);
}

/** Whether the database of the queues is damaged, or absent, so that nothing can be added to it. */
export function needsNewDatabase(layout: StoreLayout): boolean {
  return databaseOf(layout)?.exists === false || (queueFaultOf(layout) ?? unopenableQueuesOf(layout)) !== undefined;
}

export function requireQueues(layout: StoreLayout): void {
  databaseOf(layout)?.throwFault();
}

/** For a fault that was met in another thread, or in an earlier layout of the same store. */
export function noteQueueFault(layout: StoreLayout, fault: DatabaseFault | undefined): void {
  const database = databaseOf(layout);
  if (database) database.fault ??= fault;
}

/** If so, no conclusion follows from a queue's end or its absence, without a survey. Ask after reading. */
export function mayLackUnits(layout: StoreLayout): boolean {
  return queueFaultOf(layout) !== undefined || (layout.aborted && databaseOf(layout) !== undefined);
}

/** A store as it was when a scan of its log began. */
interface ScanStart {
  layout: StoreLayout;
  time: number;
  dispatchedEnd: number;
}

/** On a live store, the physical offset below which the log no longer moved. */
export function settledEnd({ layout, dispatchedEnd }: ScanStart): number {
  // The last log file may be one that was made ahead, and those before the last two are full.
  return Math.max(dispatchedEnd, queuesLag(layout) ? (layout.log.segments.at(-2)?.start ?? 0) : 0);
}

/** From another container a broker cannot be seen, but its writing can: in the queues, or else in the last store time. */
export function wasWrittenSince(start: ScanStart, now: StoreLayout, lastStoreTime = 0): boolean {
  if (probeDispatchedEnd(now) !== start.dispatchedEnd) return true;
  return queuesLag(start.layout) && start.time <= lastStoreTime && lastStoreTime <= Date.now();
}
