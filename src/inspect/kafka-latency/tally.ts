import { detached } from '../../formats/line-splitter.js';
import { longestStage, type Assessment } from './assess.js';
import { Histogram } from './histogram.js';
import type { KafkaLatencyRow, KafkaStage } from './report.js';

/** The first requests of a kind meet cold code and caches, and create what is missing. */
const WARM_UP_REQUESTS = 5;
const MIN_SLOW_REQUESTS = 3;
/** Or fewer, if a quota held them for this long. */
const MIN_DELIBERATE_MS = 100;
const MIN_SHARE_OF_REQUESTS = 0.01;
/** A short stall in a long log hits few requests, but holds much of the time. */
const MIN_SHARE_OF_DELAY = 0.25;

/** The earliest and the latest time as logged, in whatever order rotated logs were joined. */
export class Span {
  first: string | null = null;
  last: string | null = null;

  add(stamp: string | null | undefined): void {
    if (!stamp) return;
    if (this.first === null || stamp < this.first) this.first = detached(stamp);
    if (this.last === null || stamp > this.last) this.last = detached(stamp);
  }
}

/** The requests that were slow in one stage. */
export class SlowStage {
  requests = 0;
  ms = 0;
  /** The same, without the warm-up. */
  readonly warm = { requests: 0, ms: 0 };
  deliberateMs = 0;
  worst = { ms: 0, line: 0 };

  constructor(readonly stage: KafkaStage) {}
}

/** Counts the requests of one API, from one client or from all, and judges them. */
export class Tally {
  requests = 0;
  readonly slowStages: SlowStage[] = [];

  private warmDelay = 0;

  add({ delay, slow, isDeliberate, line }: Assessment): void {
    const isWarm = ++this.requests > WARM_UP_REQUESTS;
    if (isWarm) this.warmDelay += delay;
    if (!slow) return;
    let entry = this.slowStages.find(({ stage }) => stage === slow.stage);
    if (!entry) this.slowStages.push((entry = new SlowStage(slow.stage)));
    entry.requests++;
    entry.ms += slow.ms;
    if (slow.ms > entry.worst.ms) entry.worst = { ms: slow.ms, line };
    if (isDeliberate) entry.deliberateMs += slow.ms;
    if (isWarm || isDeliberate) {
      entry.warm.requests++;
      entry.warm.ms += slow.ms;
    }
  }

  /** The stages that are slow often enough to matter. In an excerpt, every slow request does. */
  faults(isExcerpt: boolean): SlowStage[] {
    return this.slowStages.filter(({ warm, deliberateMs }) => {
      if (isExcerpt) return true;
      if (warm.requests < MIN_SLOW_REQUESTS && deliberateMs < MIN_DELIBERATE_MS) return false;
      return warm.requests >= this.requests * MIN_SHARE_OF_REQUESTS || warm.ms >= this.warmDelay * MIN_SHARE_OF_DELAY;
    });
  }
}

/** The times of one API or one client. */
export class Distribution {
  private requests = 0;
  private slowRequests = 0;
  private wait = 0;
  private delay = 0;
  private readonly stages = {
    total: new Histogram(),
    requestQueue: new Histogram(),
    local: new Histogram(),
    remote: new Histogram(),
    throttle: new Histogram(),
    responseQueue: new Histogram(),
    send: new Histogram(),
    conversions: new Histogram(),
  };

  add({ times, wait, delay, slow }: Assessment): void {
    this.requests++;
    if (slow) this.slowRequests++;
    this.wait += wait;
    this.delay += delay;
    const { stages } = this;
    stages.total.add(times.total);
    stages.requestQueue.add(times.requestQueue);
    stages.local.add(times.local);
    stages.remote.add(times.remote);
    stages.throttle.add(times.throttle);
    stages.responseQueue.add(times.responseQueue);
    stages.send.add(times.send);
    stages.conversions.add(times.conversions);
  }

  row(faults: SlowStage[]): KafkaLatencyRow {
    const [fault] = faults.toSorted((a, b) => b.ms - a.ms);
    const longest = longestStage(
      this.byStage(({ sum }) => sum),
      0,
    );
    return {
      requests: this.requests,
      slowRequests: this.slowRequests,
      verdict: fault ? 'slow' : this.wait > this.delay ? 'expected' : 'fine',
      dominantStage: fault?.stage ?? (longest.ms > 0 ? longest.stage : null),
      times: this.byStage((histogram) => histogram.percentiles()),
    };
  }

  private byStage<T>(read: (histogram: Histogram) => T): Record<KafkaStage | 'total', T> {
    const entries = Object.entries(this.stages).map(([stage, histogram]) => [stage, read(histogram)]);
    return Object.fromEntries(entries) as Record<KafkaStage | 'total', T>;
  }
}
