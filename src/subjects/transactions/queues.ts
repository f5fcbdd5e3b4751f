// Reads the half and op queues in bulk. There may be tens of millions of each, so nothing is kept but a bit a queue offset.

import { queueKey } from '../../store/layout.js';
import { RecordCursor } from '../../store/log/record-cursor.js';
import { seekTimes } from '../../store/log/seek-time.js';
import { QueueMessages } from '../../store/queues/queue-messages.js';
import { QueueReader } from '../../store/queues/queue-reader.js';
import type { ScanOptions } from '../../store/scan/options.js';
import { scanRecords } from '../../store/scan/scan-records.js';
import { Turns } from '../../store/turns.js';
import type { Survey } from '../../survey/survey.js';
import { HALF_TOPIC, halfCommittedBy, isCommit, offsetsEndedBy, OP_TOPIC } from '../../survey/transaction-records.js';

/** Since 5.1.0 op records are written in batches, by default up to 3 s after the commit. */
const OP_LATE_MS = 10_000;
/** The host's clock may have stepped back between a half record and its op record. */
const CLOCK_STEP_MS = 60_000;

/** One bit for each queue offset of a range. */
export class OffsetBits {
  private readonly bits: Uint8Array;

  constructor(
    readonly from: number,
    readonly until: number,
  ) {
    this.bits = new Uint8Array(Math.ceil((until - from) / 8));
  }

  add(queueOffset: number): void {
    if (queueOffset >= this.from && queueOffset < this.until)
      this.bits[(queueOffset - this.from) >> 3]! |= 1 << ((queueOffset - this.from) & 7);
  }

  has(queueOffset: number): boolean {
    return (this.bits[(queueOffset - this.from) >> 3]! & (1 << ((queueOffset - this.from) & 7))) !== 0;
  }

  firstAbsent(): number {
    let queueOffset = this.from;
    while (queueOffset < this.until && this.has(queueOffset)) queueOffset++;
    return queueOffset;
  }
}

export class TransactionQueues {
  private readonly turns: Turns;

  constructor(
    private readonly survey: Survey,
    private readonly options: ScanOptions,
  ) {
    this.turns = new Turns(options.signal);
  }

  /** Shows `visit` each readable record of a topic's queue 0, in a range of queue offsets. */
  async read(topic: string, from: number, until: number, visit: (queueOffset: number, cursor: RecordCursor) => void) {
    const { layout } = this.survey;
    const reader = new QueueReader(layout.queues.get(queueKey(topic, 0)), layout.queueFileSize);
    const cursor = new RecordCursor(layout);
    try {
      for (let queueOffset = from; queueOffset < Math.min(until, reader.offsetLimit); queueOffset++) {
        if (reader.read(queueOffset) !== 'message') queueOffset = reader.skipGap(queueOffset + 1) - 1;
        else if (cursor.moveTo(reader.physicalOffset)) visit(queueOffset, cursor);
        if (queueOffset % 256 === 0 && this.turns.isOver) await this.turns.pass();
      }
    } finally {
      cursor.close();
    }
  }

  /** Those of a topic's records that were stored since a time. */
  readSince(topic: string, time: number, visit: (queueOffset: number, cursor: RecordCursor) => void): Promise<void> {
    const queue = new QueueMessages(this.survey.layout, topic, 0);
    return this.read(topic, queue.firstSince(time - CLOCK_STEP_MS), queue.max, visit);
  }

  /** Which half records in a range of queue offsets a commit or a rollback has ended. */
  async findEnded(from: number, until: number): Promise<OffsetBits> {
    const ended = new OffsetBits(from, until);
    const since = new QueueMessages(this.survey.layout, HALF_TOPIC, 0).at(from)?.storeTimestamp ?? -Infinity;
    await this.readSince(OP_TOPIC, since, (_, cursor) => {
      for (const queueOffset of endedIn(cursor)) ended.add(queueOffset);
    });
    if (ended.firstAbsent() < until)
      for (const queueOffset of await findLastCommits(this.survey, this.options)) ended.add(queueOffset);
    return ended;
  }
}

/** The half queue offsets of the commits at the end of the log, whose op records may not have been written. */
export async function findLastCommits({ layout, log }: Survey, options: ScanOptions): Promise<number[]> {
  const { jobs, maxRate, signal } = options;
  const since = (log.lastTimestamp ?? 0) - OP_LATE_MS;
  const range = { from: seekTimes(layout, since, undefined).from, until: log.end };
  const [commits, halves] = [new RecordCursor(layout), new RecordCursor(layout)];
  const queueOffsets = [];
  try {
    for await (const rows of scanRecords(layout, { jobs, maxRate, signal, ...range })) {
      for (let i = 0; i < rows.length; i++) {
        if (rows.storeTimestamp(i) < since || !isCommit(rows.sysFlag(i))) continue;
        const offset = commits.moveTo(rows.physicalOffset(i)) ? halfCommittedBy(commits.decode()) : undefined;
        const half = offset !== undefined && halves.moveTo(offset) ? halves.decode() : undefined;
        if (half?.topic === HALF_TOPIC) queueOffsets.push(Number(half.queueOffset));
      }
    }
  } finally {
    commits.close();
    halves.close();
  }
  return queueOffsets;
}

export function endedIn({ record, bytes }: RecordCursor): number[] {
  return offsetsEndedBy({ body: bytes.subarray(record.bodyStart, record.bodyStart + record.bodyLength) });
}
