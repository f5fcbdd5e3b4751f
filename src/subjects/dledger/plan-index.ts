import { ENTRY_UNIT_SIZE } from '../../formats/dledger.js';
import type { PlanPart, RepairStep } from '../../plan/part.js';
import { encodeUnit, placeOfUnit, UnitMatcher } from '../../store/dledger/entry-index.js';
import { endOfEntry, entriesIn } from '../../store/dledger/state.js';
import { storePath, type StoreLayout } from '../../store/layout.js';
import { gapsBetween, wrongSized } from '../../store/segment-set.js';
import type { DLedgerSurvey } from '../../survey/log/entries.js';
import { isLogPatched } from '../../survey/survey.js';
import { quarantine } from '../log/plan/files.js';
import type { RepairContext } from '../subject.js';

const UNITS_PER_CHUNK = 8192;

/** Writes each bad file of DLedger's own index anew from the data files, which must be sound. */
export function planEntryIndex(context: RepairContext): PlanPart[] {
  const { survey, edits, wants } = context;
  const { dledger, layout, log } = survey;
  if (!dledger || !(wants('dledger-index-damaged') || isLogPatched(survey))) return [];
  const { index } = dledger;
  const { rebuilt, spare } = sortFiles(dledger, firstIndexOf(layout, log.end), survey.broker !== undefined);
  const perFile = index.fileSize / ENTRY_UNIT_SIZE;
  const removed = quarantine(context, spare, 'which has the unit of no entry');
  const steps = rebuilt.map((first): RepairStep => {
    const file = storePath(layout.root, placeOfUnit(index, first).file);
    edits.create(file, index.fileSize, () => unitsOf(entriesOf(layout, first, first + perFile, log.end), first));
    return { kind: 'rebuild-entry-index', file, description: `Rebuild ${file} from the data files.` };
  });
  const check = () => {
    const units = new UnitMatcher(index);
    return rebuilt.flatMap((first) => {
      for (const entry of entriesOf(layout, first, first + perFile, log.end))
        if (!units.matches(entry.view, entry.at, entry.index)) return `Entry ${entry.index} still lacks its unit.`;
      return [];
    });
  };
  return [removed, { steps, check, fixes: ({ code }) => code === 'dledger-index-damaged' }];
}

/** The files to write, each by the index of its first unit, and the paths that keep the broker from loading the rest. */
function sortFiles({ index, entries }: DLedgerSurvey, firstIndex: number, live: boolean) {
  const { segments, fileSize } = index;
  const startOf = (entry: number) => Math.floor((entry * ENTRY_UNIT_SIZE) / fileSize) * fileSize;
  const odd = wrongSized(segments, fileSize, live);
  const loadable = new Set(segments.filter((each) => !odd.includes(each)).map(({ start }) => start));
  const rebuilt = [];
  let [low, high] = [startOf(firstIndex), startOf(entries.lastIndex)];
  const isNeeded = (start: number) => start % fileSize === 0 && start >= low && start <= high;
  const isDamaged = odd.length + entries.badUnits.size + gapsBetween(index, fileSize).length > 0;
  for (let start = low; isDamaged && start <= high; start += fileSize)
    if (!loadable.has(start) || entries.badUnits.has(start / fileSize)) rebuilt.push(start / ENTRY_UNIT_SIZE);
  // Files of expired or overruled entries do no harm unless a gap parts them from the others.
  while (loadable.has(low - fileSize)) low -= fileSize;
  while (loadable.has(high + fileSize)) high += fileSize;
  const unused = isDamaged ? segments.filter(({ start }) => !isNeeded(start)) : [];
  return { rebuilt, spare: [...index.strays, ...unused.map(({ path }) => path)] };
}

function firstIndexOf(layout: StoreLayout, logEnd: number): number {
  for (const { index } of entriesOf(layout, 0, Infinity, logEnd)) return index;
  return 0;
}

/** The entries from one Raft index up to another.  */
function* entriesOf(layout: StoreLayout, first: number, until: number, logEnd: number) {
  for (const entry of entriesIn(layout, endOfEntry(layout, first - 1), logEnd)) {
    if (entry.index >= until) return;
    yield entry;
  }
}

/** A file's bytes up to its last unit. Expired entries have zeros, as they have after the broker's own rebuild. */
function* unitsOf(entries: ReturnType<typeof entriesOf>, first: number): Generator<Uint8Array> {
  let chunk = new DataView(new ArrayBuffer(UNITS_PER_CHUNK * ENTRY_UNIT_SIZE));
  let used = 0;
  for (const { view, at, index } of entries) {
    for (; index >= first + UNITS_PER_CHUNK; first += UNITS_PER_CHUNK) {
      yield new Uint8Array(chunk.buffer);
      chunk = new DataView(new ArrayBuffer(chunk.byteLength));
    }
    used = (index - first + 1) * ENTRY_UNIT_SIZE;
    encodeUnit(view, at, chunk, used - ENTRY_UNIT_SIZE);
  }
  yield new Uint8Array(chunk.buffer, 0, used);
}
