/** The first number from `low` up to `high` that passes a test which all later ones pass too; else `high`. */
export function bisect(low: number, high: number, test: (value: number) => boolean): number {
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (test(middle)) high = middle;
    else low = middle + 1;
  }
  return high;
}

interface Range {
  start: number;
  end: number;
}

/** In order, with neighbours joined. Past `most`, the last one spans the rest. */
export function joinRanges(ranges: readonly Range[], most = Infinity): Range[] {
  const joined: Range[] = [];
  for (const { start, end } of ranges.toSorted((a, b) => a.start - b.start)) {
    const last = joined.at(-1);
    if (last && (last.end >= start || joined.length === most)) last.end = Math.max(last.end, end);
    else joined.push({ start, end });
  }
  return joined;
}

/** A test for whether an offset lies in one of these ranges. */
export function covering(ranges: readonly Range[]): (offset: number) => boolean {
  const sorted = joinRanges(ranges);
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

/** Apart, so that a call which needs no search makes no closure. */
function firstEndingAfter(ranges: readonly Range[], offset: number): number {
  return bisect(0, ranges.length, (i) => ranges[i]!.end > offset);
}
