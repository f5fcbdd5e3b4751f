/** The first number from `low` up to `high` that passes a test which all later ones pass too; else `high`. */
export function bisect(low: number, high: number, test: (value: number) => boolean): number {
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (test(middle)) high = middle;
    else low = middle + 1;
  }
  return high;
}

/** A test for whether an offset lies in one of these ranges. */
export function covering(ranges: readonly { start: number; end: number }[]): (offset: number) => boolean {
  let reach = -Infinity;
  const sorted = ranges
    .toSorted((a, b) => a.start - b.start)
    .map(({ start, end }) => ({ start, end: (reach = Math.max(reach, end)) }));
  // Millions of offsets in a row can lie in one range, or between the same two.
  let [from, until, isCovered] = [0, 0, false];
  return (offset) => {
    if (offset >= from && offset < until) return isCovered;
    const index = firstEndingAfter(sorted, offset);
    const { start = Infinity, end = Infinity } = sorted[index] ?? {};
    isCovered = start <= offset;
    from = isCovered ? start : (sorted[index - 1]?.end ?? -Infinity);
    until = isCovered ? end : start;
    return isCovered;
  };
}

function firstEndingAfter(ranges: readonly { end: number }[], offset: number): number {
  return bisect(0, ranges.length, (i) => ranges[i]!.end > offset);
}
