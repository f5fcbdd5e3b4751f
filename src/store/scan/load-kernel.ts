import { decodeText } from '../../formats/bytes.js';
import { hashTags } from '../../formats/tags-code.js';
import { startWebAssembly } from '../../formats/webassembly.js';
import plain from './kernel/index.wasm';
import withVectors from './kernel/simd.wasm';

type Global = { readonly value: number };
type Table =
  | 'WINDOW'
  | 'STAGE'
  | 'QUEUES'
  | 'BLOCKS'
  | 'UNITS'
  | 'TIMES'
  | 'RUNS'
  | 'EVENTS'
  | 'TIMERS'
  | 'CHECKSUM_FAILURES'
  | 'ODD_RECORDS'
  | 'ROWS'
  | 'SUMS'
  | 'EXPECTED_SUMS'
  | 'WATCHED_KEY';
type Counter =
  | 'records'
  | 'lastRecord'
  | 'multiDispatch'
  | 'recordsEnd'
  | 'lastTimestamp'
  | 'lastTerm'
  | 'queueCount'
  | 'blockCount'
  | 'runCount'
  | 'eventCount'
  | 'timerCount'
  | 'failureCount'
  | 'oddCount'
  | 'usedUnits'
  | 'expiredUnits'
  | 'rowCount';

/** What kernel/index.ts exports. */
interface Kernel extends Record<Table | Counter, Global> {
  memory: { buffer: ArrayBuffer };
  reset(withQueues: boolean): void;
  keepRows(keyLength: number, bornAt: number, withHashes: boolean, withIds: boolean): void;
  scan(from: number, until: number, end: number, base: number, gap: number, term: number): number;
  commitUpTo(end: number): void;
  takeStaged(length: number, recordCrc: number): 0 | 1;
  claimLightQueues(ids: number): void;
  isFull(): 0 | 1;
  vouch(): void;
  compare(): void;
  forgetKnownQueues(): void;
  addKnownQueue(topicLength: number, queueId: number, group: number): void;
  keySums(high: number, low: number): void;
  beginSums(
    start: number,
    fileSize: number,
    rangeSize: number,
    ranges: number,
    groups: number,
    framedFrom: number,
    gap: number,
  ): void;
  sumUnits(queue: number, queueOffset: number, count: number): number;
}

let kernel: Kernel | undefined;

/** A thread needs only one, since a range is scanned from start to end without a pause. */
export function loadKernel(): Kernel {
  const hashText = (start: number, end: number) =>
    hashTags(decodeText(new Uint8Array(kernel!.memory.buffer, start, end - start)));
  return (kernel ??= startWebAssembly((engine) => {
    const code = engine.validate(withVectors) ? withVectors : plain;
    return new engine.Instance(new engine.Module(code), { properties: { hashText } });
  }) as Kernel);
}
