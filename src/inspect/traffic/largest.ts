/** The largest `limit` of any number of items, in bounded memory. */
export class Largest<T> {
  /** How many were offered. */
  count = 0;
  private items: T[] = [];

  constructor(
    private readonly limit: number,
    private readonly sizeOf: (item: T) => number,
  ) {}

  add(item: T): void {
    this.count++;
    if (this.items.push(item) >= 2 * this.limit) this.items = this.sorted();
  }

  absorb(other: Largest<T>): void {
    const count = this.count + other.count;
    for (const item of other.items) this.add(item);
    this.count = count;
  }

  /** Largest first. */
  sorted(): T[] {
    return this.items.toSorted((a, b) => this.sizeOf(b) - this.sizeOf(a)).slice(0, this.limit);
  }
}
