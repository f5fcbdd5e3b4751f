/** Keeps what was used last, up to a total cost. The newest item stays whatever it costs. */
export class Lru<Key, Value> {
  private readonly items = new Map<Key, Value>();
  private total = 0;

  constructor(
    private readonly capacity: number,
    private readonly costOf: (value: Value) => number,
    private readonly release?: (value: Value) => void,
  ) {}

  get(key: Key, load: () => Value): Value {
    let value = this.items.get(key);
    if (value === undefined) {
      value = load();
      this.total += this.costOf(value);
      this.shrinkTo(this.capacity);
    } else this.items.delete(key);
    this.items.set(key, value);
    return value;
  }

  clear(): void {
    this.shrinkTo(-1);
  }

  private shrinkTo(capacity: number): void {
    if (this.total <= capacity) return;
    for (const [key, value] of this.items) {
      this.items.delete(key);
      this.total -= this.costOf(value);
      this.release?.(value);
      if (this.total <= capacity) return;
    }
  }
}
