import { decodeText } from '../../formats/bytes.js';
import { RECORD_CRC_NAME, RECORD_CRC_SIZE } from '../../formats/commit-log/encode-record.js';
import { maskedCrc32 } from '../../formats/crc32.js';
import { QUEUE_UNIT_SIZE } from '../../formats/queue-unit.js';
import { EntryRuns } from '../dledger/entry-runs.js';
import { FileWindow } from '../log/file-window.js';
import { SegmentWalker, type Damage } from '../log/segment-walker.js';
import {
  BLOCK,
  BLOCK_HAS_TIMES,
  EVENT,
  MAX_GROUPS,
  LIGHT_ID_OWN,
  LIGHT_ID_ZERO,
  QUEUE,
  ROW,
  RUN,
  TIMER,
  UNIT_MATCHES,
  WATCHED_KEYS_SIZE,
  WINDOW_SIZE,
} from './cells.js';
import { loadKernel } from './load-kernel.js';
import { addDamage, withKnown, type RangeSummary, type ScanRange, type ScanSetup, type Watch } from './summary.js';
import { openUnitSource, type UnitSource } from './unit-source.js';

/** The key of the known queues that this thread's kernel holds. */
let loadedKey = '';

/** Reads ranges of the log into summaries. The kernel takes the records; this feeds it, and gets it past damage. */
export class RangeScanner {
  private readonly kernel = loadKernel();
  private readonly memory = Buffer.from(this.kernel.memory.buffer);
  private readonly kernelWindow = this.memory.subarray(this.kernel.WINDOW.value).subarray(0, WINDOW_SIZE);
  private readonly window: FileWindow;
  private units: UnitSource | undefined;

  /** `onRead` hears of every read, of the log or of a queue. */
  constructor(
    private readonly setup: ScanSetup,
    private readonly onRead: (bytes: number, isLog: boolean) => void,
  ) {
    this.window = new FileWindow(this.kernelWindow, (bytes) => onRead(bytes, true));
  }

  /** The summary's `topics` and `queueIds` leave out the known queues, which `withKnown` puts in front. */
  scan(range: ScanRange): RangeSummary {
    const { kernel } = this;
    this.loadKnown();
    kernel.reset(this.setup.queues !== undefined);
    kernel.commitUpTo(this.setup.committedEnd ?? Infinity);
    const lightIds = this.setup.queues?.lightIds;
    if (lightIds) kernel.claimLightQueues(lightIds === 'zero' ? LIGHT_ID_ZERO : LIGHT_ID_OWN);
    if (this.setup.rows) this.keepRows(this.setup.rows);
    this.window.open(range.segment);
    let walked;
    try {
      walked = this.walk(range);
    } finally {
      this.window.close();
    }
    const queues = this.readQueues();
    if (this.setup.queues) {
      this.units ??= openUnitSource(this.setup.queues, (bytes) => this.onRead(bytes, false));
      if (range.sums) {
        new Uint32Array(this.memory.buffer, kernel.EXPECTED_SUMS.value, 2 * MAX_GROUPS).fill(0).set(range.sums);
        kernel.vouch();
      }
      for (const { cells } of this.units.fill(this.blocks(queues))) cells[BLOCK.marks]! |= BLOCK_HAS_TIMES;
      kernel.compare();
    }
    const runs = this.table(kernel.RUNS.value, kernel.runCount.value * RUN.width).slice();
    return {
      ...walked,
      ...queues,
      records: kernel.records.value,
      lastRecord: kernel.lastRecord.value,
      multiDispatch: kernel.multiDispatch.value === 1,
      recordsEnd: kernel.recordsEnd.value,
      checksumFailures: [...this.table(kernel.CHECKSUM_FAILURES.value, kernel.failureCount.value)],
      oddRecords: [...this.table(kernel.ODD_RECORDS.value, kernel.oddCount.value)],
      runs,
      queueFault: this.units?.fault,
      rows: this.copyRows(),
      rightUnits: this.setup.withUnits ? this.rightUnits(runs) : new Uint8Array(0),
      delayEvents: this.table(kernel.EVENTS.value, kernel.eventCount.value * EVENT.width).slice(),
      timerEvents: this.table(kernel.TIMERS.value, kernel.timerCount.value * TIMER.width).slice(),
    };
  }

  private loadKnown(): void {
    const { kernel, memory } = this;
    const { key = [0, 0], topics = [], queueIds = [], isSummed = [], groups = 1 } = this.setup.known ?? {};
    kernel.keySums(...key);
    if (loadedKey === key.join()) return;
    kernel.forgetKnownQueues();
    topics.forEach((topic, i) =>
      kernel.addKnownQueue(
        memory.write(topic, kernel.STAGE.value),
        queueIds[i]!,
        isSummed[i] ? i % groups : MAX_GROUPS,
      ),
    );
    loadedKey = key.join();
  }

  /** Unlike `slice`, this does not fill the copy with zeros first. */
  private copyRows(): Int32Array<ArrayBuffer> {
    const copy = Buffer.allocUnsafeSlow(this.kernel.rowCount.value * ROW.width * 4);
    this.memory.copy(copy, 0, this.kernel.ROWS.value, this.kernel.ROWS.value + copy.length);
    return new Int32Array(copy.buffer);
  }

  private keepRows({ key, bornAt = NaN, hashes = false, ids = false }: Watch): void {
    const start = this.kernel.WATCHED_KEY.value;
    let size = 0;
    for (const each of [key ?? []].flat()) {
      const length = Buffer.byteLength(each);
      if (length === 0 || size + 4 + length > WATCHED_KEYS_SIZE) continue;
      this.memory.writeUInt32LE(length, start + size);
      size += 4 + this.memory.write(each, start + size + 4);
    }
    this.kernel.keepRows(key === undefined ? -1 : size, bornAt, hashes, ids);
  }

  private walk({ segment, from, until, lastTimestamp }: ScanRange) {
    const { window, kernel, setup } = this;
    const damages: Damage[] = [];
    const walker = new SegmentWalker(window, segment, {
      fileSize: setup.logFileSize,
      dispatchedEnd: setup.dispatchedEnd,
      onDamage: (damage) => addDamage(damages, damage),
    });
    walker.position = from;
    walker.lastTimestamp = lastTimestamp ?? -Infinity;
    if (lastTimestamp === undefined && from > 0) walker.seek(from, until);

    const entries =
      setup.entryIndex &&
      segment.framing &&
      new EntryRuns(setup.entryIndex, setup.committedEnd ?? Infinity, (bytes) => this.onRead(bytes, false));

    const first = walker.position;
    // The walker takes a record wherever the kernel stops short of the window's edge: at damage, and at a large record.
    while (!kernel.isFull() && walker.next(until)) {
      if (!this.stage(walker)) {
        const { physicalOffset: start, totalSize } = walker.record;
        const cause = 'the DELAY property of a parked record is not a number';
        addDamage(damages, { start, end: start + totalSize, cause, stopsRecovery: true, places: 1 });
      }
      const taken = walker.record.start - walker.headerSize;
      entries?.take(window.view, taken, walker.position - window.start, segment.start + window.start);
      if (window.bytes !== this.kernelWindow) continue;
      do {
        const { start } = window;
        const end = Math.min(window.end, segment.size) - start;
        const [at, limit] = [walker.position - start, Math.min(until - start, end)];
        walker.position =
          start + kernel.scan(at, limit, end, segment.start + start, walker.headerSize, walker.lastTerm);
        walker.lastTerm = kernel.lastTerm.value;
        entries?.take(window.view, at, walker.position - start, segment.start + start);
      } while (walker.position < until && window.moveOn(walker.position, walker.headerSize));
      if (kernel.records.value > 0) walker.lastTimestamp = kernel.lastTimestamp.value;
    }
    return {
      first,
      next: walker.position,
      readUntil: window.readUntil,
      ending: walker.ending,
      lastTimestamp: walker.lastTimestamp,
      damages,
      stale: walker.stale,
      entryRuns: entries?.runs,
    };
  }

  /** Hands the kernel the walker's record. The body stays behind, since it can be of any size. */
  private stage({ record }: SegmentWalker): boolean {
    const { bytes, view } = this.window;
    const end = record.start + record.totalSize;
    const stage = this.kernel.STAGE.value;
    const header = bytes.copy(this.memory, stage, record.start, record.bodyStart);
    const trailer = bytes.copy(this.memory, stage + header, record.bodyStart + record.bodyLength, end);
    const covered = end - RECORD_CRC_SIZE;
    const hasCrc = bytes.toString('latin1', covered, covered + RECORD_CRC_NAME.length) === RECORD_CRC_NAME;
    return (
      this.kernel.takeStaged(
        header + trailer,
        hasCrc ? maskedCrc32(view, record.start, covered - record.start) : -1,
      ) === 1
    );
  }

  private readQueues(): Pick<RangeSummary, 'topics' | 'queueIds' | 'queueRecords' | 'queueBytes'> {
    const cells = new Int32Array(
      this.memory.buffer,
      this.kernel.QUEUES.value,
      this.kernel.queueCount.value * QUEUE.width,
    );
    const topics = [];
    const queueIds = [];
    const count = this.kernel.queueCount.value;
    const [queueRecords, queueBytes] = [new Int32Array(count), new Int32Array(count)];
    for (let queue = 0; queue < count; queue++) {
      queueRecords[queue] = cells[queue * QUEUE.width + QUEUE.records]!;
      queueBytes[queue] = cells[queue * QUEUE.width + QUEUE.bytes]!;
    }
    for (let row = (this.setup.known?.topics.length ?? 0) * QUEUE.width; row < cells.length; row += QUEUE.width) {
      const start = cells[row + QUEUE.topic]!;
      topics.push(decodeText(this.memory.subarray(start, start + cells[row + QUEUE.topicLength]!)));
      queueIds.push(cells[row + QUEUE.queueId]!);
    }
    return { topics, queueIds, queueRecords, queueBytes };
  }

  /** The queue offsets that the range's records claim, with the kernel's room for their units. */
  private *blocks(others: Pick<RangeSummary, 'topics' | 'queueIds'>) {
    const { topics, queueIds } = withKnown(others, this.setup);
    const table = this.table(this.kernel.BLOCKS.value, this.kernel.blockCount.value * BLOCK.width);
    let at = this.kernel.UNITS.value;
    for (let row = 0; row < table.length; row += BLOCK.width) {
      if (table[row + BLOCK.count] === 0) continue;
      const cells = table.subarray(row, row + BLOCK.width);
      const [queue, queueOffset] = [cells[BLOCK.queue]!, cells[BLOCK.queueOffset]!];
      const units = this.memory.subarray(at, (at += cells[BLOCK.count]! * QUEUE_UNIT_SIZE));
      yield { topic: topics[queue]!, queueId: queueIds[queue]!, queueOffset, units, times: this.timesOf(units), cells };
    }
  }

  private timesOf({ byteOffset, length }: Uint8Array): Float64Array {
    const first = (byteOffset - this.kernel.UNITS.value) / QUEUE_UNIT_SIZE;
    return this.table(this.kernel.TIMES.value + first * 8, length / QUEUE_UNIT_SIZE);
  }

  private rightUnits(runs: Float64Array): Uint8Array<ArrayBuffer> {
    const parts = [];
    for (let row = 0; row < runs.length; row += RUN.width) {
      if (runs[row + RUN.state] === UNIT_MATCHES) continue;
      const start = runs[row + RUN.units]!;
      parts.push(this.memory.subarray(start, start + runs[row + RUN.count]! * QUEUE_UNIT_SIZE));
    }
    // Not `Buffer.concat`: a small Buffer shares its memory with others, and cannot be handed to another thread.
    const units = new Uint8Array(parts.reduce((sum, { length }) => sum + length, 0));
    parts.reduce((at, part) => (units.set(part, at), at + part.length), 0);
    return units;
  }

  /** A view of the kernel's memory, valid until the next range. */
  private table(start: number, cells: number): Float64Array<ArrayBuffer> {
    return new Float64Array(this.kernel.memory.buffer, start, cells);
  }
}
