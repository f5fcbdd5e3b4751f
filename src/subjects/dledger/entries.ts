// What the planner of the log needs to know of DLedger's entries.
import { entryFaults } from '../../broker/recover-dledger.js';
import { NOT_QUEUED } from '../../formats/commit-log/layout.js';
import { encodeEntryHeader } from '../../formats/dledger-files.js';
import { ENTRY_HEADER_SIZE } from '../../formats/dledger.js';
import { agreedWith } from '../../store/dledger/agreement.js';
import { UnitMatcher } from '../../store/dledger/entry-index.js';
import { entriesIn, entryBefore, type Entry } from '../../store/dledger/state.js';
import type { StoreLayout } from '../../store/layout.js';
import { blankEndsFile, recordFrom } from '../../store/log/log-reader.js';
import { holdsSame, isPlaceholder } from '../../store/peer.js';
import { Units } from '../../store/queues/units.js';
import { patchOf, type LogRange } from '../../store/segment-set.js';
import type { Survey } from '../../survey/survey.js';
import { count } from '../../text/wording.js';
import type { LogPart } from '../log/plan/holes.js';
import { lostEntries } from './faults.js';

/** Whether the checkpoint or DLedger's index knows of entries after the log's end. */
export function lacksKnownEntries(survey: Survey): boolean {
  const { dledger } = survey;
  if (!dledger) return false;
  const next = new UnitMatcher(dledger.index).unitOf(dledger.entries.lastIndex + 1);
  return lostEntries(survey) > 0 || (next !== undefined && next.start >= survey.log.end);
}

/**
 * How far a peer's entries may be copied into a range. A node can have lost entries that it had acknowledged, with no
 * trace of them. So at its end it takes all that follow on the peer, as it would have from their leader.
 */
export function provenEntriesEnd(survey: Survey, peer: StoreLayout, { start, end }: LogRange): number {
  const { layout, log, dledger, dispatchedEnd } = survey;
  let proven = agreedWith(layout, peer);
  if (end <= log.end || proven < Math.min(start, dledger!.entries.last?.end ?? 0)) return Math.min(end, proven);

  const [index, units] = [new UnitMatcher(dledger!.index), new Units(layout)];
  let last: Pick<Entry, 'index' | 'term' | 'end'> | undefined = entryBefore(peer, proven);
  for (const entry of entriesIn(peer, proven, Infinity)) {
    const isNext =
      adjoins(peer, proven, entry.start) && (!last || (entry.index === last.index + 1 && entry.term >= last.term));
    if (!isNext || isPlaceholder(entry.record)) break;
    // The peer may have been a leader whose last entries were never committed.
    if (entry.start < dispatchedEnd) {
      const record = recordFrom(peer, entry.start)!;
      const hasUnit =
        !(record.sysFlag & NOT_QUEUED) && units.at(record.topic, record.queueId, Number(record.queueOffset));
      if ((hasUnit && !units.vouchFor(record)) || (index.unitOf(entry.index)?.term ?? entry.term) !== entry.term) break;
    }
    [last, proven] = [entry, entry.end];
  }
  return proven;
}

/** Whether no more than a closing blank lies between two places. */
function adjoins(layout: StoreLayout, end: number, start: number): boolean {
  const { logFileSize } = layout;
  return start === end || (start === end - (end % logFileSize) + logFileSize && blankEndsFile(layout, end));
}

/** So many entries on each side outvote one whose index or term is damaged. */
const NEIGHBOURS = 2;

/** Writes the damaged headers of sound records anew, from the entries around them and from DLedger's index. */
export function correctEntryHeaders(
  survey: Survey,
  faults: readonly (LogRange & { term?: number })[] = entryFaults(survey),
): LogPart {
  const { layout, dledger } = survey;
  const part: LogPart = { steps: [], patches: [] };
  for (const fault of faults) {
    const units = new UnitMatcher(dledger!.index);
    const entries = entriesAround(layout, fault);
    const votes = new Map<number, number>();
    entries.forEach(({ index, start, isSound }, i) => {
      const weight = Number(isSound) + Number(units.unitOf(index)?.start === start);
      if (weight > 0) votes.set(index - i, (votes.get(index - i) ?? 0) + weight);
    });
    const [first] = [...votes].sort((a, b) => b[1] - a[1])[0] ?? [];
    let term: number | undefined;
    const patches = entries.flatMap(({ start, end, term: own, isSound }, i) => {
      if (first === undefined || first < 0) return [];
      const later = entries.slice(i + 1, i + 1 + NEIGHBOURS).filter((each) => each.isSound);
      const fits = isSound && own >= (term ?? own) && (later.length === 0 || later.some((each) => each.term >= own));
      const unit = start === fault.start && fault.term !== undefined ? fault : units.unitOf(first + i);
      term =
        unit?.start === start
          ? unit.term
          : fits
            ? own
            : (term ?? entries.find((each) => each.isSound && each.start > start)?.term);
      const header =
        term === undefined ? undefined : encodeEntryHeader({ start, size: end - start, index: first + i, term });
      return header && !holdsSame(layout, start, header) ? patchOf(start, header) : [];
    });
    if (!patches[0]) continue;
    const description = `Correct the DLedger header of ${count(patches.length, 'sound record')}, from offset ${patches[0].position} on.`;
    part.steps.push({
      kind: 'restore-log',
      physicalOffset: BigInt(patches[0].position),
      length: patches.length * ENTRY_HEADER_SIZE,
      description,
    });
    part.patches = part.patches.concat(patches);
  }
  return part;
}

/** Those of a range and its neighbours, as far as they follow each other. */
function entriesAround(layout: StoreLayout, { start, end }: LogRange) {
  let from = start;
  for (let i = 0, before; i < NEIGHBOURS + 1 && (before = entryBefore(layout, from)); i++) from = before.start;
  const entries: Omit<Entry, 'view' | 'at' | 'record'>[] = [];
  let after = 0;
  for (const { start, end: next, index, term, isSound } of entriesIn(layout, from, Infinity)) {
    if (!adjoins(layout, entries.at(-1)?.end ?? start, start) || (start >= end && ++after > NEIGHBOURS)) break;
    entries.push({ start, end: next, index, term, isSound });
  }
  return entries;
}

/** The entries that a hole has swallowed. Without a neighbour on each side, their number is a choice. */
export function entriesOfHole(layout: StoreLayout, { start, end }: LogRange, least: number) {
  const before = entryBefore(layout, start);
  const [next] = entriesIn(layout, end, end + ENTRY_HEADER_SIZE + 1);
  const first = before ? before.index + 1 : start === 0 ? 0 : next && next.index - least;
  if (first === undefined || first < 0) return undefined;
  return { first, count: next ? next.index - first : least, term: (before ?? next)?.term ?? 0 };
}
