import { MAX_TIME_MS } from '../../formats/kafka-request.js';
import type { Percentiles } from './report.js';

/** Kafka logs to the microsecond. */
const LEAST_MS = 0.001;
/** Each bucket is 1.8% wider than the last, so its middle is within 0.9% of all that it holds. */
const LOG_GROWTH = Math.log(1.018);

function bucketOf(ms: number): number {
  return ms < LEAST_MS ? 0 : 1 + Math.floor(Math.log(ms / LEAST_MS) / LOG_GROWTH);
}

/** The distribution of any number of durations, in 6 KiB. */
export class Histogram {
  sum = 0;

  private count = 0;
  private min = Infinity;
  private max = 0;
  private readonly buckets = new Uint32Array(bucketOf(MAX_TIME_MS) + 1);

  add(ms: number): void {
    this.buckets[bucketOf(ms)]!++;
    this.count++;
    this.sum += ms;
    if (ms < this.min) this.min = ms;
    if (ms > this.max) this.max = ms;
  }

  percentiles(): Percentiles {
    const mean = Math.round((this.sum / this.count) * 1000) / 1000;
    return { p50: this.at(50), p95: this.at(95), p99: this.at(99), max: this.max, mean };
  }

  /** By nearest rank: the least value that this share of all values does not exceed. */
  private at(percent: number): number {
    let rank = Math.ceil((this.count * percent) / 100);
    if (rank === this.count) return this.max;
    const bucket = this.buckets.findIndex((count) => (rank -= count) <= 0);
    const middle = bucket === 0 ? 0 : LEAST_MS * Math.exp((bucket - 0.5) * LOG_GROWTH);
    return Math.min(this.max, Math.max(this.min, Number(middle.toPrecision(4))));
  }
}
