import { getInt64 } from '../../formats/bytes.js';
import { ENTRY_AT, ENTRY_HEADER_SIZE, ENTRY_MAGIC } from '../../formats/dledger.js';
import { UnitMatcher, type EntryIndex } from './entry-index.js';

/** Entries that lie end to end and are alike: each follows from the one before, or each has a bad header. */
export interface EntryRun {
  /** Physical offsets. */
  start: number;
  end: number;
  count: number;
  /** What is wrong with the header of the first. With that, the fields below mean nothing. */
  fault: string | undefined;
  firstIndex: number;
  firstTerm: number;
  lastTerm: number;
  hasUnits: boolean;
}

/** Past this, the entries of a range are lumped together as one run of bad ones. Only damage makes that many. */
const MAX_RUNS = 1000;
/** So that the place of its unit is an exact number. */
export const MAX_INDEX = 2 ** 47;

/** Sums up the headers of the entries in one range of the log. */
export class EntryRuns {
  readonly runs: EntryRun[] = [];
  private readonly units: UnitMatcher;
  private isUnitsInDoubt = false;

  /** Entries from `committedEnd` on may have yet to get their units. */
  constructor(
    files: EntryIndex,
    private readonly committedEnd: number,
    onRead?: (bytes: number) => void,
  ) {
    this.units = new UnitMatcher(files, onRead);
  }

  /** Takes the entries between two positions of `view`, whose records are sound. `base` is the offset of its first byte. */
  take(view: DataView, from: number, until: number, base: number): void {
    const { runs, units } = this;
    let run = runs.at(-1);
    for (let at = from, size; at < until; at += size) {
      size = ENTRY_HEADER_SIZE + view.getInt32(at + ENTRY_HEADER_SIZE);
      const start = base + at;
      const index = getInt64(view, at + ENTRY_AT.index);
      const term = getInt64(view, at + ENTRY_AT.term);
      const fault = headerFault(view, at, start, size, index, term);
      let hasUnits = fault !== undefined || start >= this.committedEnd || units.matches(view, at, index);
      // Where good and bad units alternate, all the rest count as bad, which keeps them from passing for bad entries.
      if (this.isUnitsInDoubt && start < this.committedEnd) hasUnits = false;
      const follows =
        run?.end === start &&
        (fault === undefined
          ? run.fault === undefined &&
            index === run.firstIndex + run.count &&
            term >= run.lastTerm &&
            hasUnits === run.hasUnits
          : run.fault !== undefined);
      if (run && (follows || runs.length >= MAX_RUNS)) {
        if (!follows) run.fault ??= 'it is one of many that are out of order';
        run.end = start + size;
        run.count++;
        run.lastTerm = term;
      } else {
        run = {
          start,
          end: start + size,
          count: 1,
          fault,
          firstIndex: index,
          firstTerm: term,
          lastTerm: term,
          hasUnits,
        };
        runs.push(run);
        this.isUnitsInDoubt ||= !hasUnits && runs.length > MAX_RUNS / 2;
      }
    }
  }
}

export function headerFault(view: DataView, at: number, start: number, size: number, index: number, term: number) {
  const magic = view.getInt32(at + ENTRY_AT.magic);
  if (magic !== ENTRY_MAGIC) return `its magic code is ${magic}, expected ${ENTRY_MAGIC}`;
  const given = view.getInt32(at + ENTRY_AT.size);
  if (given !== size) return `its size is ${given}, expected ${size}`;
  const pos = getInt64(view, at + ENTRY_AT.pos);
  if (pos !== start) return `it gives its position as ${pos}`;
  const length = view.getInt32(at + ENTRY_AT.bodyLength);
  if (length !== size - ENTRY_HEADER_SIZE) return `its body length is ${length}, expected ${size - ENTRY_HEADER_SIZE}`;
  if (index < 0 || index > MAX_INDEX) return `its index is ${index}`;
  // Before RocketMQ 4.8.0 the first term is -1.
  return term < -1 ? `its term is ${term}` : undefined;
}
