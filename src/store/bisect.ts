/** The first number from `low` up to `high` that passes a test which all later ones pass too; else `high`. */
export function bisect(low: number, high: number, test: (value: number) => boolean): number {
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (test(middle)) high = middle;
    else low = middle + 1;
  }
  return high;
}
