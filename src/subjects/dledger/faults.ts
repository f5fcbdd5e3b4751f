import { entryFaults } from '../../broker/recover-dledger.js';
import { ENTRY_HEADER_SIZE } from '../../formats/dledger.js';
import { encodeSegmentName } from '../../formats/segment-name.js';
import { UnitMatcher } from '../../store/dledger/entry-index.js';
import { entryAt, entryBefore } from '../../store/dledger/state.js';
import { storePath } from '../../store/layout.js';
import { readLog } from '../../store/log/log-reader.js';
import { holdsSame } from '../../store/peer.js';
import { segmentAt, wrongSized } from '../../store/segment-set.js';
import type { EntryFault } from '../../survey/log/entries.js';
import { absentLog, logDamage, ordinaryQueuesAhead, type Survey } from '../../survey/survey.js';
import { listed } from '../../text/wording.js';

/** How many entries the checkpoint calls committed that the log does not have. */
export function lostEntries({ dledger, broker, dropsTail }: Survey): number {
  if (broker || dropsTail || dledger?.checkpoint.state !== 'read') return 0;
  return Math.max(0, dledger.checkpoint.committedIndex - dledger.entries.lastIndex);
}

export function hasDataFile({ layout }: Survey): boolean {
  return layout.logKind.scanStart(layout.log) !== undefined;
}

export function hasLostTail(survey: Survey): boolean {
  return lostEntries(survey) > 0 || (!survey.dropsTail && ordinaryQueuesAhead(survey).length > 0);
}

/** Whether the log ends in an entry with a whole header and no sound record. DLedger's recovery looks only at the header. */
export function keepsTornEntry({ layout, log, dledger, broker }: Survey): boolean {
  const entry = dledger && log.tail && !broker ? entryAt(layout, log.end) : undefined;
  if (!dledger || typeof entry !== 'object') return false;
  const { last, lastIndex } = dledger.entries;
  return !last || (entry.index === lastIndex + 1 && entry.term >= last.lastTerm);
}

/** What is wrong with the data files from a physical offset on, or with them as files, as a clause that names them. */
export function dataFault(survey: Survey, from: number): string | undefined {
  const { layout, log } = survey;
  const { segments, duplicates } = layout.log;
  const named = (files: string[]) => listed([...new Set(files)].map((file) => storePath(layout.root, file)));
  const [absent] = absentLog(survey);
  if (absent) return `log files are absent, from ${encodeSegmentName(absent.start)} on`;
  const odd = [
    ...wrongSized(segments, layout.logFileSize, survey.broker !== undefined).map(({ path }) => path),
    ...duplicates,
  ];
  if (odd.length > 0) return `the broker cannot load ${named(odd)}`;
  const places = [
    ...[...logDamage(survey), ...entryFaults(survey)].filter(({ end }) => end > from).map(({ start }) => start),
    ...log.checksumFailures.filter((offset) => offset >= from),
    ...survey.altered.records.map(({ record }) => Number(record.physicalOffset)),
    ...(keepsTornEntry(survey) ? [log.end] : []),
    ...(survey.zeroedTail ? [Number(survey.zeroedTail.physicalOffset)] : []),
  ];
  if (places.length === 0) return undefined;
  places.sort((a, b) => a - b);
  const files = places.flatMap((offset) => segmentAt(layout.log, offset, layout.logFileSize)?.path ?? []);
  return `the log is damaged at offset ${places[0]!}${files.length > 0 ? `, in ${named(files)}` : ''}`;
}

/**
 * Too high a term in the last entry breaks no order, and would win an election. The peers outvote it, or else its unit
 * and the entry before it.
 */
export function wrongLastTerm({ layout, dledger, peers }: Survey): (EntryFault & { term: number }) | undefined {
  const run = dledger?.entries.last;
  const last = run && entryBefore(layout, run.end);
  const before = last && entryBefore(layout, last.start);
  if (!last || !before || before.term >= last.term) return undefined;
  const { start, end, index } = last;
  const record = readLog(layout, start + ENTRY_HEADER_SIZE, end - start - ENTRY_HEADER_SIZE)!;
  const theirs = peers.flatMap((peer) =>
    holdsSame(peer, start + ENTRY_HEADER_SIZE, record) ? (entryBefore(peer, end)?.term ?? []) : [],
  );
  const unit = new UnitMatcher(dledger.index).unitOf(index);
  const own = unit?.start === start ? unit.term : undefined;
  if ([own, ...theirs].includes(last.term)) return undefined;
  const term =
    theirs.find((each) => each >= before.term && each < last.term) ?? (own === before.term ? own : undefined);
  return term === undefined
    ? undefined
    : { start, end, count: 1, term, cause: `its term is ${last.term}, expected ${term}` };
}
