import type { QueueName } from './sides.js';

/** A delayed message or a timer. */
export interface Parked extends QueueName {
  queueOffset: number;
  physicalOffset: number;
  /** It has a unit on one side at least. */
  isQueued: boolean;
  /** How often each side would deliver it. */
  before: number;
  after: number;
  /** The plan changes what delivers it. */
  isAffected: boolean;
  /** A record of POP, which is in no count of messages. */
  isBookkeeping: boolean;
  /** A timer's. Otherwise 0. */
  dueAt: number;
  name: number;
}

/** A row is five doubles and then four integers. Each counts in its own units from the row's start. */
const [KEY, PHYSICAL_OFFSET, QUEUE_OFFSET, DUE_AT, NAME, DOUBLES] = [0, 1, 2, 3, 4, 7];
const [NEXT, QUEUE_ID, BEFORE, AFTER_AND_MARKS, INTEGERS] = [10, 11, 12, 13, 14];
const [QUEUED, AFFECTED, BOOKKEEPING, MARK_BITS] = [1, 2, 4, 3];

/** One record for each key, in rows of numbers: a `Map` of millions of objects keeps the garbage collector busy. */
export class ParkedByKey {
  private doubles = new Float64Array(64 * DOUBLES);
  private integers = new Int32Array(this.doubles.buffer);
  /** The first row of each chain. Row 0 stands for none. */
  private heads = new Int32Array(64);
  private used = 1;
  private free = 0;

  constructor(private readonly topic: string) {}

  get(key: number): Parked | undefined {
    let row = this.heads[key & (this.heads.length - 1)]!;
    while (row !== 0 && this.doubles[row * DOUBLES + KEY] !== key) row = this.integers[row * INTEGERS + NEXT]!;
    return row === 0 ? undefined : this.read(row);
  }

  /** The key must be new. */
  add(key: number, parked: Parked): void {
    if (this.free === 0 && this.used === this.heads.length) this.grow();
    const { doubles, integers } = this;
    const row = this.free || this.used++;
    if (row === this.free) this.free = integers[row * INTEGERS + NEXT]!;
    doubles[row * DOUBLES + KEY] = key;
    doubles[row * DOUBLES + PHYSICAL_OFFSET] = parked.physicalOffset;
    doubles[row * DOUBLES + QUEUE_OFFSET] = parked.queueOffset;
    doubles[row * DOUBLES + DUE_AT] = parked.dueAt;
    doubles[row * DOUBLES + NAME] = parked.name;
    integers[row * INTEGERS + QUEUE_ID] = parked.queueId;
    integers[row * INTEGERS + BEFORE] = parked.before;
    const marks =
      (parked.isQueued ? QUEUED : 0) | (parked.isAffected ? AFFECTED : 0) | (parked.isBookkeeping ? BOOKKEEPING : 0);
    integers[row * INTEGERS + AFTER_AND_MARKS] = (parked.after << MARK_BITS) | marks;
    this.link(row);
  }

  /** Removes the key's record, and returns it. */
  take(key: number): Parked | undefined {
    const { doubles, integers, heads } = this;
    const chain = key & (heads.length - 1);
    for (let previous = 0, row = heads[chain]!; row !== 0; previous = row, row = integers[row * INTEGERS + NEXT]!) {
      if (doubles[row * DOUBLES + KEY] !== key) continue;
      if (previous === 0) heads[chain] = integers[row * INTEGERS + NEXT]!;
      else integers[previous * INTEGERS + NEXT] = integers[row * INTEGERS + NEXT]!;
      doubles[row * DOUBLES + KEY] = NaN;
      integers[row * INTEGERS + NEXT] = this.free;
      return this.read((this.free = row));
    }
    return undefined;
  }

  forEach(visit: (parked: Parked) => void): void {
    for (let row = 1; row < this.used; row++)
      if (!Number.isNaN(this.doubles[row * DOUBLES + KEY])) visit(this.read(row));
  }

  private read(row: number): Parked {
    const { doubles, integers } = this;
    const marks = integers[row * INTEGERS + AFTER_AND_MARKS]!;
    return {
      topic: this.topic,
      queueId: integers[row * INTEGERS + QUEUE_ID]!,
      queueOffset: doubles[row * DOUBLES + QUEUE_OFFSET]!,
      physicalOffset: doubles[row * DOUBLES + PHYSICAL_OFFSET]!,
      isQueued: (marks & QUEUED) !== 0,
      before: integers[row * INTEGERS + BEFORE]!,
      after: marks >> MARK_BITS,
      isAffected: (marks & AFFECTED) !== 0,
      isBookkeeping: (marks & BOOKKEEPING) !== 0,
      dueAt: doubles[row * DOUBLES + DUE_AT]!,
      name: doubles[row * DOUBLES + NAME]!,
    };
  }

  private link(row: number): void {
    const chain = this.doubles[row * DOUBLES + KEY]! & (this.heads.length - 1);
    this.integers[row * INTEGERS + NEXT] = this.heads[chain]!;
    this.heads[chain] = row;
  }

  /** Only a table with no free row grows. Pages that it never touches take no memory. */
  private grow(): void {
    const old = this.integers;
    this.heads = new Int32Array(4 * this.heads.length);
    this.doubles = new Float64Array(this.heads.length * DOUBLES);
    (this.integers = new Int32Array(this.doubles.buffer)).set(old);
    for (let row = 1; row < this.used; row++) this.link(row);
  }
}
