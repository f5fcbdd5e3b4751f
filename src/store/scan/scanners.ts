import { setImmediate } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';
import { ifPresent } from '../errors.js';
import type { QueueFiles } from '../queues/queue-files.js';
import { fetchAhead, type Wanted } from '../read-ahead.js';
import { statOf } from '../read.js';
import { createPacer } from './pacer.js';
import { RangeScanner } from './range-scanner.js';
import { withKnown, type RangeSummary, type ScanRange, type ScanSetup } from './summary.js';
import type { SumResult, SumTask } from './unit-sums.js';

/** Something that reads ranges. A summary is undefined if retention has removed the file meanwhile. */
export interface Scanners {
  /** How many ranges to ask for ahead of the one that is needed next. */
  readonly lookahead: number;
  /** The bytes of the log that were read so far. */
  readonly bytesRead: number;
  scan(range: ScanRange, urgent: boolean): Promise<RangeSummary | undefined>;
  close(): Promise<unknown>;
}

/** Topics whose folders in `consumequeue` are to be listed. */
export interface ListTask {
  root: string;
  topics: string[];
}

/** A setup holds for the ranges after it, and gets no reply. */
export type WorkerTask = { setup: ScanSetup } | ScanRange | SumTask | ListTask;

export interface WorkerSetup {
  bytesRead: BigInt64Array;
  maxRate: number | undefined;
}

export interface WorkerReply {
  /** No answer yet, but files that the thread is about to read. */
  wanted?: Wanted;
  result?: RangeSummary | SumResult | QueueFiles[];
  failure?: Pick<NodeJS.ErrnoException, 'message' | 'code' | 'syscall' | 'path'>;
}

/** Reads on the calling thread. That is quicker for a log that takes less time than a thread takes to start. */
export class InlineScanner implements Scanners {
  readonly lookahead = 0;
  bytesRead = 0;
  private readonly pace: (bytes: number) => void;
  /** A scan that finds all its ranges in a cache needs no kernel. */
  private scanner: RangeScanner | undefined;

  constructor(
    private readonly setup: ScanSetup,
    maxRate: number | undefined,
  ) {
    this.pace = createPacer(maxRate);
  }

  async scan(range: ScanRange): Promise<RangeSummary | undefined> {
    await setImmediate();
    const scanner = (this.scanner ??= new RangeScanner(this.setup, (bytes, isLog) => {
      if (isLog) this.bytesRead += bytes;
      this.pace(bytes);
    }));
    return ifPresent(() => withKnown(scanner.scan(range), this.setup));
  }

  close(): Promise<void> {
    return Promise.resolve();
  }
}

/** The built worker lies next to this code, unless the library has been bundled into some other file. */
export function findWorkerFile(): string | undefined {
  const file = import.meta.url.startsWith('file:') ? fileURLToPath(new URL('scan-worker.cjs', import.meta.url)) : '';
  return statOf(file) && file;
}

interface Task {
  work: ScanRange | SumTask | ListTask;
  resolve: (result: WorkerReply['result']) => void;
  reject: (error: unknown) => void;
}

/** A thread holds a second range, so that it never waits for the main thread. */
const TASKS_PER_WORKER = 2;

export class WorkerPool implements Scanners {
  readonly lookahead: number;
  private readonly counter = new BigInt64Array(new SharedArrayBuffer(8));
  private readonly waiting: Task[] = [];
  private readonly workers: { thread: Worker; tasks: Task[] }[];
  private failure: Error | undefined;

  private setup: ScanSetup | undefined;

  constructor(
    file: string,
    readonly size: number,
    maxRate: number | undefined,
  ) {
    this.lookahead = size * TASKS_PER_WORKER;
    this.workers = Array.from({ length: size }, () => {
      const workerData: WorkerSetup = { bytesRead: this.counter, maxRate };
      // The loop allocates next to nothing, so the default young generation would be memory that stays idle.
      const thread = new Worker(file, { workerData, execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: 8 } });
      const tasks: Task[] = [];
      thread.on('message', ({ wanted, result, failure }: WorkerReply) => {
        if (wanted) {
          fetchAhead(wanted);
          return;
        }
        const task = tasks.shift();
        if (failure) task?.reject(Object.assign(new Error(failure.message), failure));
        else task?.resolve(result);
        this.dispatch();
      });
      thread.on('error', (error) => this.fail(error));
      return { thread, tasks };
    });
  }

  get bytesRead(): number {
    return Number(Atomics.load(this.counter, 0));
  }

  /** For the ranges from now on. Those that still wait are dropped. */
  use(setup: ScanSetup): this {
    this.waiting.length = 0;
    this.setup = setup;
    for (const { thread } of this.workers) thread.postMessage({ setup } satisfies WorkerTask);
    return this;
  }

  async scan(range: ScanRange, urgent: boolean): Promise<RangeSummary | undefined> {
    const setup = this.setup!;
    const summary = (await this.run(range, urgent)) as RangeSummary | undefined;
    return summary && withKnown(summary, setup);
  }

  sum(task: SumTask): Promise<SumResult> {
    return this.run(task, false) as Promise<SumResult>;
  }

  list(task: ListTask): Promise<QueueFiles[]> {
    return this.run(task, false) as Promise<QueueFiles[]>;
  }

  private run(work: Task['work'], urgent: boolean): Promise<WorkerReply['result']> {
    return new Promise((resolve, reject) => {
      this.waiting[urgent ? 'unshift' : 'push']({ work, resolve, reject });
      if (this.failure) this.fail(this.failure);
      else this.dispatch();
    });
  }

  close(): Promise<unknown> {
    this.waiting.length = 0;
    return Promise.all(this.workers.map(({ thread }) => thread.terminate()));
  }

  private dispatch(): void {
    while (this.waiting.length > 0) {
      const { thread, tasks } = this.workers.reduce((a, b) => (b.tasks.length < a.tasks.length ? b : a));
      if (tasks.length >= TASKS_PER_WORKER) return;
      const task = this.waiting.shift()!;
      tasks.push(task);
      thread.postMessage(task.work);
    }
  }

  private fail(error: Error): void {
    this.failure = error;
    for (const tasks of [this.waiting, ...this.workers.map((worker) => worker.tasks)]) {
      for (const { reject } of tasks.splice(0)) reject(error);
    }
  }
}

/** Keeps one pool through several passes: starting it costs as much as reading 100 MiB. */
export class KeptThreads {
  pool: WorkerPool | undefined;

  poolBy(start: () => WorkerPool): WorkerPool {
    return (this.pool ??= start());
  }

  lend(start: () => WorkerPool, setup: ScanSetup): Scanners {
    const pool = this.poolBy(start).use(setup);
    const readBefore = pool.bytesRead;
    return {
      lookahead: pool.lookahead,
      get bytesRead() {
        return pool.bytesRead - readBefore;
      },
      scan: (range, urgent) => pool.scan(range, urgent),
      close: () => Promise.resolve(),
    };
  }

  /** A later pass starts a new pool. */
  async close(): Promise<void> {
    const { pool } = this;
    this.pool = undefined;
    await pool?.close();
  }
}
