/** A growing table of numbers in one typed array, which is cheap to fill and to hand to another thread. */
export class Rows {
  data: Float64Array;
  /** The cells in use. */
  length = 0;

  constructor(private readonly width: number) {
    this.data = new Float64Array(width * 1024);
  }

  /** Adds a row and returns the index of its first cell. It may replace `data`. */
  add(): number {
    if (this.length === this.data.length) {
      const larger = new Float64Array(this.length * 2);
      larger.set(this.data);
      this.data = larger;
    }
    return (this.length += this.width) - this.width;
  }

  /** Hands out a copy of the rows, and empties the table. */
  take(): Float64Array<ArrayBuffer> {
    const rows = this.data.slice(0, this.length);
    this.length = 0;
    return rows;
  }
}
