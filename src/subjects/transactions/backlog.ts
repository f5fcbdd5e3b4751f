// What lies ahead of the broker's check of transactions. The check takes the half records in order. It passes over one
// that an op record ends, if that op lies at or after its op cursor. It writes any other anew, and asks the producer.

import { LOST_FLAG } from '../../formats/commit-log/layout.js';
import type { RecordCursor } from '../../store/log/record-cursor.js';
import type { PlannedQueue } from '../../survey/queues/planned-queue.js';
import {
  checksOf,
  GIVEN_UP_TOPIC,
  HALF_TOPIC,
  identityOf,
  isRewrite,
  OP_TOPIC,
} from '../../survey/transaction-records.js';
import type { Range } from '../offsets/stray-offsets.js';
import { endedIn, OffsetBits } from './queues.js';

/** With this many open at once the rest is not read, which can only make more of them seem open. */
const MAX_OPEN = 200_000;
const COMMA = 0x2c;

interface Open {
  queueOffset: number;
  checks: number;
  /** It was written anew twice, so a later rewrite does not show which copy the check had reached. */
  isDoubled: boolean;
}

export class Backlog {
  readonly halves: PlannedQueue;
  readonly ops: PlannedQueue;
  readonly from: number;
  /** The half records that the check still has to deal with, in order. */
  readonly open: number[];
  /** Those that an op record or a commit ends. */
  readonly ended: OffsetBits;
  /** Those that no op record ends, because the check has written them anew. */
  private readonly rewritten: OffsetBits;
  private readonly firstOp: number;

  /**
   * Reads from a half queue offset on. `committed` names half records whose commit is in the log, though its op may not be.
   * From the queue's start, all before the last one that the check has written anew counts as dealt with.
   */
  constructor(queueOf: (topic: string) => PlannedQueue, from: number, committed: readonly number[] = []) {
    const halves = (this.halves = queueOf(HALF_TOPIC));
    this.ops = queueOf(OP_TOPIC);
    this.from = Math.min(halves.max, Math.max(halves.min, from));
    const start = this.from < halves.max ? (halves.physicalOffsetOf(this.from) ?? -1) : Infinity;
    this.firstOp = start === Infinity ? this.ops.max : this.ops.firstAfter(start);
    this.rewritten = new OffsetBits(this.from, halves.max);

    const ended = (this.ended = this.endedBy({ min: this.firstOp, max: this.ops.max }));
    for (const queueOffset of committed) ended.add(queueOffset);
    const { open, passed } = this.readHalves(ended);
    const givenUp = queueOf(GIVEN_UP_TOPIC);
    for (const [, cursor] of open.size > 0 ? givenUp.read(givenUp.firstAfter(start)) : [])
      if (cursor) open.delete(identityOf(cursor.decode()));
    const floor = this.from === halves.min ? passed : 0;
    this.open = [...open.values()].map(({ queueOffset }) => queueOffset).filter((queueOffset) => queueOffset >= floor);
  }

  /** Where the half cursor belongs. */
  get firstOpen(): number {
    return this.open[0] ?? this.halves.max;
  }

  /** How many half records before that the check would ask about once more. */
  countRewritten(): number {
    return this.count(this.firstOpen, (queueOffset) => this.rewritten.has(queueOffset));
  }

  /** How many ended half records the check would take for open, with its op cursor at this queue offset. */
  countEndedBefore(opCursor: number): number {
    if (opCursor <= this.firstOp) return 0;
    const before = this.endedBy({ min: this.firstOp, max: opCursor });
    const after = this.endedBy({ min: opCursor, max: this.ops.max });
    return this.count(this.halves.max, (queueOffset) => before.has(queueOffset) && !after.has(queueOffset));
  }

  /** How many half records a release that reads no list in an op record would take for open. */
  countEndedInLists(): number {
    const inLists = this.endedBy({ min: this.firstOp, max: this.ops.max }, (op) => op.decode().body.includes(COMMA));
    return this.count(this.halves.max, (queueOffset) => inLists.has(queueOffset));
  }

  /** Where the op cursor belongs, with the half cursor at this queue offset. */
  firstOpFor(halfCursor: number): number {
    for (const [queueOffset, cursor] of this.ops.read(this.firstOp))
      if (cursor && endedIn(cursor).some((half) => half >= halfCursor && half < this.halves.max)) return queueOffset;
    return this.ops.max;
  }

  private count(until: number, applies: (queueOffset: number) => boolean): number {
    let count = 0;
    for (let queueOffset = this.from; queueOffset < until; queueOffset++) if (applies(queueOffset)) count++;
    return count;
  }

  private endedBy({ min, max }: Range, counts: (op: RecordCursor) => boolean = () => true): OffsetBits {
    const ended = new OffsetBits(this.from, this.halves.max);
    for (const [queueOffset, cursor] of this.ops.read(min)) {
      if (queueOffset >= max) break;
      for (const half of cursor && counts(cursor) ? endedIn(cursor) : []) ended.add(half);
    }
    return ended;
  }

  private readHalves(ended: OffsetBits): { open: Map<string, Open>; passed: number } {
    const open = new Map<string, Open>();
    let passed = 0;
    for (const [queueOffset, cursor] of this.halves.read(this.from, (each) => open.size > 0 || !ended.has(each))) {
      const isAnew = cursor !== undefined && isRewrite(cursor);
      if (ended.has(queueOffset) && !isAnew) continue;
      const half = cursor?.decode();
      if (half?.flag === LOST_FLAG) continue;
      const identity = half ? identityOf(half) : '';
      const checks = half ? checksOf(half) : 0;
      const earlier = isAnew ? open.get(identity) : undefined;
      // A check-back raises the count, so this is no copy of the earlier one. Both may come of a send that was repeated.
      const isIdentical = earlier !== undefined && checks > 0 && checks <= earlier.checks;
      const isDoubled = isIdentical || earlier?.isDoubled === true;
      if (earlier) {
        open.delete(identity);
        if (!isIdentical) this.rewritten.add(earlier.queueOffset);
        if (!isDoubled) passed = Math.max(passed, earlier.queueOffset + 1);
      }
      if (!ended.has(queueOffset))
        open.set(open.has(identity) ? `${identity} ${queueOffset}` : identity, { queueOffset, checks, isDoubled });
      if (open.size >= MAX_OPEN) return { open, passed: Math.min(passed, open.values().next().value!.queueOffset) };
    }
    return { open, passed };
  }
}
