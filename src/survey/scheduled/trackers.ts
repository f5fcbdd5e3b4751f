import type { RangeSummary } from '../../store/scan/summary.js';
import { DelayTracker } from './delays.js';
import { LoneCopies } from './lone-copies.js';
import { TimerTracker } from './timers.js';

/** Follows the delayed messages and the timers through the log's ranges. */
export class Trackers {
  private readonly loneCopies = new LoneCopies();
  private readonly delays: DelayTracker;
  private readonly timers = new TimerTracker(this.loneCopies);
  private readonly waiting: RangeSummary[] = [];

  constructor(forRebuild: boolean) {
    this.delays = new DelayTracker(forRebuild, this.loneCopies);
  }

  /** One that `mayWait` does so until someone asks. A plan surveys its log after each step, and asks only the last. */
  addRange(summary: RangeSummary, mayWait: boolean): void {
    this.waiting.push(summary);
    if (!mayWait) this.catchUp();
  }

  catchUp(): { delays: DelayTracker; timers: TimerTracker; loneCopies: LoneCopies } {
    const { delays, timers, loneCopies } = this;
    for (const summary of this.waiting.splice(0)) {
      delays.addRange(summary);
      timers.addRange(summary);
    }
    return { delays, timers, loneCopies };
  }
}
