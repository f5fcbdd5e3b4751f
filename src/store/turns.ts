import { setImmediate } from 'node:timers/promises';

const TURN_MS = 20;

/** Our reads are synchronous. A long loop of them takes turns with the program's other work, and heeds its signal. */
export class Turns {
  private began = performance.now();

  constructor(private readonly signal: AbortSignal | undefined) {}

  get isOver(): boolean {
    return this.signal?.aborted === true || performance.now() - this.began > TURN_MS;
  }

  async pass(): Promise<void> {
    await setImmediate();
    this.signal?.throwIfAborted();
    this.began = performance.now();
  }
}
