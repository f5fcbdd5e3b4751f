import { setImmediate } from 'node:timers/promises';

const TURN_MS = 20;
/** Reading the clock takes as long as the quickest steps do, so up to this many of those go by unclocked. */
const MOST_UNCLOCKED = 64;

/** Our reads are synchronous. A long loop of them takes turns with the program's other work, and heeds its signal. */
export class Turns {
  private began = performance.now();
  private clocked = this.began;
  private stride = 1;
  private steps = 0;

  constructor(private readonly signal: AbortSignal | undefined) {}

  get isOver(): boolean {
    if (++this.steps < this.stride) return false;
    const now = performance.now();
    this.stride = now - this.clocked < 0.1 ? Math.min(MOST_UNCLOCKED, 2 * this.stride) : 1;
    [this.clocked, this.steps] = [now, 0];
    return this.signal?.aborted === true || now - this.began > TURN_MS;
  }

  async pass(): Promise<void> {
    await setImmediate();
    this.signal?.throwIfAborted();
    this.began = performance.now();
  }
}
