import { listUnder } from '../formats/lists.js';

/** Each lane's tasks run one after the other. A broker's threads would reorder requests that were sent together. */
export class Lanes {
  private readonly lanes = new Map<string, { task: () => Promise<void>; weight: number }[]>();
  /** The lanes that have a task, and none running. */
  private readonly ready = new Set<string>();
  private running = 0;
  private weight = 0;
  private wake: (() => void) | undefined;

  /** The first task that fails aborts `stop`. After that, none is begun. */
  constructor(
    private readonly atOnce: number,
    private readonly stop: AbortController,
  ) {}

  add(name: string, weight: number, task: () => Promise<void>): void {
    if (!this.lanes.has(name)) this.ready.add(name);
    listUnder(this.lanes, name).push({ task, weight });
    this.weight += weight;
    this.pump();
  }

  /** Waits until the tasks that are left weigh no more than this, or none will run. */
  async drainTo(weight: number): Promise<void> {
    while (this.running > 0 && (this.weight > weight || this.stop.signal.aborted))
      await new Promise<void>((resolve) => (this.wake = resolve));
  }

  private pump(): void {
    for (const name of this.ready) {
      if (this.running >= this.atOnce || this.stop.signal.aborted) return;
      this.ready.delete(name);
      void this.runNext(name);
    }
  }

  private async runNext(name: string): Promise<void> {
    const lane = this.lanes.get(name)!;
    const { task, weight } = lane.shift()!;
    this.running++;
    try {
      await task();
    } catch (error) {
      this.stop.abort(error);
    }
    this.running--;
    this.weight -= weight;
    if (lane.length > 0) this.ready.add(name);
    else this.lanes.delete(name);
    this.pump();
    this.wake?.();
  }
}
