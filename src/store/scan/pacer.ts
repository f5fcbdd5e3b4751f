const sleeper = new Int32Array(new SharedArrayBuffer(4));

/** Returns a function that blocks after a read for as long as it takes to keep to `maxRate` bytes a second. */
export function createPacer(maxRate: number | undefined): (bytes: number) => void {
  let busyUntil = performance.now();
  return (bytes) => {
    if (maxRate === undefined) return;
    // Time that the disk or the scan took anyway counts, but is not saved up for a burst.
    const now = performance.now();
    busyUntil = Math.max(now, busyUntil + (bytes / maxRate) * 1000);
    Atomics.wait(sleeper, 0, 0, busyUntil - now);
  };
}
