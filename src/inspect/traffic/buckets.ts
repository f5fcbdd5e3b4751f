import type { Series, Timeline } from './report.js';

const MAX_BUCKETS = 240;
/** In seconds. Each divides the next, so that wider buckets are sums of narrower ones. After these, they double. */
const WIDTHS = [1, 5, 10, 30, 60, 300, 600, 1800, 3600, 10_800, 21_600, 43_200, 86_400];

/** The time axis that all series share. Its buckets widen as its span grows, so their number stays bounded. */
export class Axis {
  bucketMs = WIDTHS[0]! * 1000;
  /** Where a series is summed into wider buckets, so that thousands of them leave no garbage. */
  readonly spareRing = new Float64Array(2 * MAX_BUCKETS);
  private firstTime = Infinity;
  private lastTime = -Infinity;

  /** Makes room for a time, and returns the start of its bucket. */
  place(time: number): number {
    if (time < this.firstTime) this.firstTime = time;
    if (time > this.lastTime) this.lastTime = time;
    while (this.buckets > MAX_BUCKETS) {
      this.bucketMs = (WIDTHS.find((width) => width * 1000 > this.bucketMs) ?? this.bucketMs / 500) * 1000;
    }
    return Math.floor(time / this.bucketMs) * this.bucketMs;
  }

  get first(): number {
    return Math.floor(this.firstTime / this.bucketMs);
  }

  get buckets(): number {
    return Math.max(0, Math.floor(this.lastTime / this.bucketMs) - this.first + 1);
  }

  get timeline(): Timeline | null {
    const { bucketMs, buckets, firstTime, lastTime } = this;
    return buckets === 0 ? null : { start: this.first * bucketMs, bucketMs, buckets, firstTime, lastTime };
  }
}

/** Records and bytes along an axis. It takes no memory for buckets until it has met a second one. */
export class Counts {
  records = 0;
  bytes = 0;
  private open = { time: NaN, records: 0, bytes: 0 };
  /** Pairs of records and bytes. Bucket `n` since 1970 is at `n % MAX_BUCKETS`, so the axis can grow at either end. */
  private ring: Float64Array | undefined;
  /** The axis as it was when the ring was last written. */
  private first = 0;
  private bucketMs = 0;

  constructor(private readonly axis: Axis) {}

  /** `time` is one that the axis has returned. */
  add(time: number, records: number, bytes: number): void {
    if (time !== this.open.time) {
      this.close();
      this.open.time = time;
    }
    this.open.records += records;
    this.open.bytes += bytes;
    this.records += records;
    this.bytes += bytes;
  }

  absorb(other: Counts): void {
    other.forEachClosed((time, records, bytes) => this.add(time, records, bytes));
    if (other.open.records > 0) this.add(other.open.time, other.open.records, other.open.bytes);
  }

  toSeries(): Series {
    const { first, buckets, bucketMs } = this.axis;
    const [recordsByBucket, bytesByBucket] = [Array<number>(buckets).fill(0), Array<number>(buckets).fill(0)];
    this.close();
    this.forEachClosed((time, records, bytes) => {
      recordsByBucket[Math.floor(time / bucketMs) - first]! += records;
      bytesByBucket[Math.floor(time / bucketMs) - first]! += bytes;
    });
    return { records: this.records, bytes: this.bytes, recordsByBucket, bytesByBucket };
  }

  private close(): void {
    const { axis, open } = this;
    if (open.records === 0) return;
    if (this.bucketMs !== axis.bucketMs) {
      const spare = axis.spareRing.fill(0);
      this.forEachClosed((time, records, bytes) => put(spare, time / axis.bucketMs, records, bytes));
      (this.ring ??= new Float64Array(spare.length)).set(spare);
      this.bucketMs = axis.bucketMs;
    }
    this.first = axis.first;
    put(this.ring!, open.time / axis.bucketMs, open.records, open.bytes);
    open.records = open.bytes = 0;
  }

  private forEachClosed(visit: (time: number, records: number, bytes: number) => void): void {
    const { ring, first, bucketMs } = this;
    for (let bucket = first; ring && bucket < first + MAX_BUCKETS; bucket++) {
      const at = 2 * (bucket % MAX_BUCKETS);
      if (ring[at]! > 0) visit(bucket * bucketMs, ring[at]!, ring[at + 1]!);
    }
  }
}

function put(ring: Float64Array, bucket: number, records: number, bytes: number): void {
  const at = 2 * (Math.floor(bucket) % MAX_BUCKETS);
  ring[at]! += records;
  ring[at + 1]! += bytes;
}
