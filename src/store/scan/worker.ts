// The entry of a scan thread. It answers tasks in the order that they arrive.

import { parentPort, workerData } from 'node:worker_threads';
import { errnoOf, ifPresent } from '../errors.js';
import { listQueues } from '../layout.js';
import type { Wanted } from '../read-ahead.js';
import { loadKernel } from './load-kernel.js';
import { createPacer } from './pacer.js';
import { RangeScanner } from './range-scanner.js';
import type { WorkerReply, WorkerSetup, WorkerTask } from './scanners.js';
import { sumQueues } from './unit-sums.js';

const { bytesRead, maxRate } = workerData as WorkerSetup;
const pace = createPacer(maxRate);
// The main thread may still be listing the queues.
loadKernel();
const fetchAhead = (wanted: Wanted) => parentPort!.postMessage({ wanted } satisfies WorkerReply);
let scanner: RangeScanner | undefined;

parentPort!.on('message', (task: WorkerTask) => {
  try {
    if ('setup' in task) {
      scanner = new RangeScanner(task.setup, (bytes, isLog) => {
        if (isLog) Atomics.add(bytesRead, 0, BigInt(bytes));
        pace(bytes);
      });
      return;
    }
    if ('topics' in task) {
      parentPort!.postMessage({ result: listQueues(task.root, 'consumequeue', task.topics) } satisfies WorkerReply);
      return;
    }
    const result = 'grid' in task ? sumQueues(task, pace, fetchAhead) : ifPresent(() => scanner!.scan(task));
    const tables = Object.values(result ?? {}).flatMap((value) =>
      ArrayBuffer.isView(value) ? (value.buffer as ArrayBuffer) : [],
    );
    parentPort!.postMessage({ result } satisfies WorkerReply, tables);
  } catch (error) {
    if (!errnoOf(error)) throw error;
    const { message, code, syscall, path } = error as NodeJS.ErrnoException;
    parentPort!.postMessage({ failure: { message, code, syscall, path } } satisfies WorkerReply);
  }
});
