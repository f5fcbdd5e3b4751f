export interface Tally {
  readonly weight: number;
  /** It has left its table. Whoever still holds it must ask the table for another. */
  isDropped: boolean;
}

/** Tallies by name. A full table drops its lighter half, so that a heavy name is kept however late it comes. */
export class TallyTable<T extends Tally> {
  hasDropped = false;
  private readonly byName = new Map<string, T>();

  constructor(
    private readonly limit: number,
    private readonly create: (name: string) => T,
    private readonly onDrop: (tally: T) => void,
  ) {}

  get(name: string): T {
    let tally = this.byName.get(name);
    if (tally) return tally;
    if (this.byName.size >= this.limit) this.dropLighterHalf();
    this.byName.set(name, (tally = this.create(name)));
    return tally;
  }

  /** Heaviest first. */
  sorted(): T[] {
    return [...this.byName.values()].sort((a, b) => b.weight - a.weight);
  }

  private dropLighterHalf(): void {
    this.hasDropped = true;
    const entries = [...this.byName].sort(([, a], [, b]) => b.weight - a.weight);
    for (const [name, tally] of entries.slice(this.limit >> 1)) {
      this.byName.delete(name);
      tally.isDropped = true;
      this.onDrop(tally);
    }
  }
}
