/** No broker wrote before 2010. */
const EARLIEST = 1_262_304_000_000;
const LATEST = 4_102_444_800_000;
/** A record may be this much older or newer than both its neighbours, as when a host's clock is being set. */
const SLACK_MS = 60_000;

/** Store times, less the absurd ones. No checksum covers a record's time, and one wrong bit would flatten every chart. */
export class Clock {
  /** How many times it did not believe, and the physical offset of the first. */
  doubted = 0;
  firstDoubted = 0;
  private last = NaN;

  /** The time at which to count a record, given the next one's, which may be NaN. NaN if no time near it is credible. */
  read(time: number, next: number, physicalOffset: number): number {
    const { last } = this;
    if (Math.abs(time - last) <= SLACK_MS) return (this.last = time);
    const after = isPossible(next) ? next : NaN;
    // Time runs forward, so the first record can only be too new, and the last one too old.
    const isTooNew = time > after + SLACK_MS && !(time <= last);
    const isTooOld = time < last && !(time >= after - SLACK_MS);
    if (isPossible(time) && !isTooNew && !isTooOld) return (this.last = time);
    if (this.doubted++ === 0) this.firstDoubted = physicalOffset;
    return Number.isNaN(last) ? after : last;
  }
}

function isPossible(time: number): boolean {
  return time >= EARLIEST && time < LATEST;
}
