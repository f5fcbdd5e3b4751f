import type { IndexImage } from '../../../formats/key-index/image.js';
import type { IndexGeometry } from '../../../formats/key-index/layout.js';
import { say } from '../../../formats/voice.js';
import type { PlanPart, RepairStep } from '../../../plan/part.js';
import type { IndexDialect } from '../../../releases/table.js';
import { bisect, joinRanges } from '../../../store/bisect.js';
import { readCheckpoint } from '../../../store/checkpoint.js';
import { openIndexFile, readIndexFolder, type IndexFolder } from '../../../store/index-files.js';
import type { StoreLayout } from '../../../store/layout.js';
import type { LogRange } from '../../../store/segment-set.js';
import { entriesAtOdds, firstEntryFrom } from '../../../survey/log/keys.js';
import { absentLog, isLogPatched, type Survey } from '../../../survey/survey.js';
import { count, excerpt, number } from '../../../text/wording.js';
import { setCheckpointTimes } from '../../checkpoint/checkpoint-file.js';
import { wantsCheckpoint } from '../../checkpoint/plan.js';
import type { RepairContext } from '../../subject.js';
import { limitOn } from '../../why-not.js';
import {
  auditFiles,
  auditGap,
  entriesFault,
  gapsOf,
  geometryForRebuild,
  indexedLog,
  isMisconfigured,
  type AuditedFile,
} from '../audit.js';
import { inwardFault, isReadInFull, outwardFault, storeTimeAt, type IndexedLog } from '../file-faults.js';
import type { Gap } from '../gaps.js';
import { fillGap, indexDialect, saveChanges, type IndexWriter } from './write-index.js';

const FIXED: string[] = ['index-beyond-log', 'index-file-missing', 'index-incomplete', 'index-damaged'];

export function planIndex(context: RepairContext): PlanPart {
  const { edits, wants, survey } = context;
  if (!context.isLogSound || limitOn('rebuild-index', survey.layout)) return { steps: [] };
  const folder = readIndexFolder(survey.layout);
  const strays = wants('index-stray-file') ? folder.strays : [];
  const quarantined = strays.map(({ name }): RepairStep => {
    edits.remove(`index/${name}`);
    return { kind: 'quarantine', file: `index/${name}`, description: `Quarantine index/${excerpt(name)}.` };
  });
  // While log files are absent, the index knows better than the log.
  const canJudge = !isMisconfigured(folder) && absentLog(survey).length === 0;
  const part = canJudge ? planFiles(context, folder) : { steps: [] };
  return {
    ...part,
    steps: [...quarantined, ...part.steps],
    fixes: ({ code }) =>
      code === 'index-stray-file' ? strays.length > 0 : part.steps.length > 0 && FIXED.includes(code) && wants(code),
  };
}

function planFiles(context: RepairContext, folder: IndexFolder): PlanPart {
  const { survey, edits } = context;
  const { layout } = survey;
  const geometry =
    geometryForRebuild(layout, folder) ?? survey.peers.map((peer) => readIndexFolder(peer).geometry).find(Boolean);
  const audited = auditFiles(survey, { ...folder, geometry });
  const images = audited.flatMap(({ image }) => image ?? []);
  const dialect = indexDialect(layout, images, survey.brokerVersion);
  let files = audited.map((file) => vetFile(context, file, dialect));
  let gaps = gapsToFill(context, folder, files);
  const isRebuilding = gaps.length > 0 || files.some(({ dropped, isOpen }) => dropped && !isOpen);
  if (!geometry) {
    const notes = [
      say(
        'The index is left as it is: to rebuild it, give --conf, for maxHashSlotNum and maxIndexNum.',
        'IndexFile 保持原样：要重建它，请加上 --conf，以提供 maxHashSlotNum 和 maxIndexNum。',
      ),
    ];
    return { steps: [], notes: isRebuilding || files.some(({ isAhead }) => isAhead) ? notes : [] };
  }
  // With `abort` present, a start deletes the newer files, and indexes only as much as it replays.
  const mustStay = layout.aborted && (isRebuilding || wantsCheckpoint(context));
  if (mustStay) {
    files = files.map((file, i) => vetOpenFile(context, file, i >= files.length - 2));
    gaps = gapsToFill(context, folder, files, true);
  }

  const { steps, created } = writeFiles({ layout, edits, geometry, dialect }, files, gaps);
  if (steps.length === 0) return { steps };

  const kept = files.flatMap(({ image, dropped, isOpen }) =>
    image && !dropped && (mustStay || !isOpen) ? { isFull: image.isFull, endTimestamp: image.header.endTimestamp } : [],
  );
  const vouched = [...kept, ...created].filter(({ isFull }) => isFull || mustStay);
  const indexFlushedAt = Math.max(0, ...vouched.map(({ endTimestamp }) => endTimestamp));
  if (indexFlushedAt > readCheckpoint(layout.root).indexFlushedAt) {
    setCheckpointTimes(edits, layout, { indexFlushedAt });
    const description = "Set the checkpoint's index time, so that a start after a crash keeps these files.";
    steps.push({ kind: 'write-checkpoint', file: 'checkpoint', description });
  }
  const assumed = !folder.geometry && survey.peers.length === 0 && created.length > 0;
  const open = files.filter(({ isOpen }) => isOpen && !mustStay).map(({ name }) => `index/${name}`);
  const written = steps.flatMap((step) =>
    step.kind === 'rebuild-index' && !open.includes(step.file) ? step.file : [],
  );
  return {
    steps,
    notes: assumed
      ? [
          say(
            'The index gets the default maxHashSlotNum and maxIndexNum. If yours differ, give --conf.',
            'IndexFile 将使用默认的 maxHashSlotNum 和 maxIndexNum。如果你的配置不同，请加上 --conf。',
          ),
        ]
      : [],
    check: () => checkWrittenIndex(survey, geometry, written),
  };
}

/** Fills the gaps, and then saves or quarantines each old file. */
function writeFiles(target: Omit<IndexWriter, 'taken' | 'spare'>, files: VettedFile[], gaps: Gap[]) {
  const { edits } = target;
  const isSpare = ({ dropped, header }: VettedFile) => dropped !== undefined || header.indexCount === 1;
  const spare = files.filter(isSpare).map(({ name }) => name);
  const taken = new Set(files.filter((file) => !isSpare(file)).map(({ name }) => name));
  const writer: IndexWriter = { ...target, taken, spare };
  const created = gaps.flatMap((gap) => {
    const extended = files.find(({ name }) => name === gap.after?.name);
    const countOf = () => extended?.image?.header.indexCount ?? 0;
    const had = countOf();
    const made = fillGap(writer, gap);
    if (countOf() > had) extended!.changes.push(`Add ${count(countOf() - had, 'key')} to index/${extended!.name}.`);
    return made;
  });

  const steps: RepairStep[] = [];
  const add = (kind: 'quarantine' | 'rebuild-index', name: string, description: string) =>
    steps.push({ kind, file: `index/${name}`, description });
  for (const { name, image, size, dropped, changes } of files) {
    if (dropped !== undefined) {
      if (!taken.has(name)) edits.remove(`index/${name}`);
      add('quarantine', name, `Quarantine index/${name}, which ${dropped}.`);
    } else if (image && saveChanges(edits, { name, image }, size)) {
      add('rebuild-index', name, changes.join(' '));
    }
  }
  for (const { name, keys } of created)
    add('rebuild-index', name, `Build index/${name} from the log: ${count(keys, 'key')}.`);
  return { steps, created };
}

/** A gap that a broker leaves itself is filled on request, or where the index is plainly in use and it was no crash. */
function gapsToFill(context: RepairContext, folder: IndexFolder, files: VettedFile[], mustStay = false): Gap[] {
  const { survey, wants } = context;
  const isAskedFor = context.options.only?.includes('index-incomplete') === true;
  const staying = files.filter(({ dropped }) => dropped === undefined);
  if (staying.some(({ image, fault, header }) => !image && (fault ?? header.indexCount > 1))) return [];
  const patched = patchedRanges(survey.layout);
  return gapsOf(survey, staying).filter((gap) => {
    const { after, before, from, until } = gap;
    const isBetween = ({ name }: VettedFile) => name > (after?.name ?? '') && (!before || name < before.name);
    const replaces = files.some((file) => file.dropped && isBetween(file) && (mustStay || !file.isOpen));
    const wasTrimmed = !before && staying.some(({ name, changes }) => name === after?.name && changes.length > 0);
    const isLeftToStart = survey.layout.aborted && !mustStay;
    if (replaces || (after && !before && mustStay) || (wasTrimmed && !isLeftToStart)) return true;
    const cause = auditGap(survey, gap, mustStay)?.cause;
    if (cause === undefined) return false;
    if (cause === 'lost') return wants('index-file-missing');
    if (isAskedFor) return true;
    if (after && patched.some((range) => range.start < until && range.end > from)) return true;
    // The broker makes the folder only for its first file.
    const isInUse = before !== undefined || survey.layout.conf !== undefined || (!after && folder.exists);
    return cause === 'off' && isInUse && wants('index-incomplete');
  });
}

/** Reads back the index files that a plan wrote, as `verify` would. */
function checkWrittenIndex(survey: Survey, geometry: IndexGeometry, written: readonly string[]): string[] {
  const folder = { ...readIndexFolder(survey.layout), geometry };
  const log = indexedLog(survey);
  return folder.files
    .filter(({ name }) => written.includes(`index/${name}`))
    .flatMap((file) => {
      const fault = outwardFault(file, folder) ?? inwardFault(log, openIndexFile(file, geometry));
      return fault ? `index/${file.name} ${fault}.` : [];
    });
}

/** What a plan does to an index file that exists. Its `image` holds the changes. */
interface VettedFile extends AuditedFile {
  /** Why it goes. Completes a sentence that begins with its name. */
  dropped?: string;
  /** What is changed in it, as sentences. */
  changes: string[];
}

/** Brings a file into line with the repaired log, and drops it if it is damaged. */
function vetFile(context: RepairContext, file: AuditedFile, dialect: IndexDialect): VettedFile {
  const { survey, wants, edits } = context;
  const { image, name } = file;
  const vetted: VettedFile = { ...file, changes: [] };
  const indexed = indexedLog(survey);
  if (image && !file.isAhead) strike(vetted, image, survey);
  if (image && file.isAhead) {
    const isEntailed = edits.list().some(({ path }) => /^(commitlog|consumequeue)\//.test(path));
    if (!isEntailed && !wants('index-beyond-log') && !isLogPatched(survey)) return vetted;
    strike(vetted, image, survey);
    const entries = image.header.indexCount - 1;
    const left = trimToLog(indexed, survey.log.end, image, dialect === 'counts-every-key');
    if (left === 0) return { ...vetted, dropped: 'holds no key of a message in the log' };
    vetted.isAhead = false;
    vetted.changes.push(`Trim index/${name} to the log, from ${number(entries)} entries to ${number(left)}.`);
  }
  if (!file.isOpen) vetted.fault ??= entriesFault(indexed, file);
  return !file.isOpen && wants('index-damaged') ? { ...vetted, dropped: vetted.fault } : vetted;
}

/**
 * Vets a file that the next start would delete, for a plan that makes it stay. A power cut may have lost any page of
 * the newest ones, so those stay only if every entry is read. The broker syncs a file as soon as it has begun the next.
 */
function vetOpenFile({ survey }: RepairContext, file: VettedFile, isNewest: boolean): VettedFile {
  if (!file.isOpen || file.dropped) return file;
  const isUnread = isNewest && !isReadInFull(file.header);
  const fault = file.fault ?? entriesFault(indexedLog(survey), file);
  return { ...file, dropped: fault ?? (isUnread ? 'was being written at the crash' : undefined) };
}

/**
 * Takes back the entries of records that the log no longer has. If the broker has run since the log was cut, some of
 * them point into the records that it has written. Returns how many entries are left.
 */
function trimToLog(log: IndexedLog, logEnd: number, image: IndexImage, countsEveryKey: boolean): number {
  const isStale = (entry: number) =>
    log.isIntact(image.entry(entry).physicalOffset) &&
    [...entriesAtOdds(log.layout, image, entry, entry + 1)].length > 0;
  const inLog = firstEntryFrom(image, logEnd);
  const last = (inLog > 1 && isStale(inLog - 1) ? bisect(1, inLog, isStale) : inLog) - 1;
  if (last === 0) return 0;
  const { physicalOffset, timeDiff } = image.entry(last);
  const time = storeTimeAt(log.layout, physicalOffset) ?? image.header.beginTimestamp + timeDiff * 1000 + 999;
  image.keepUpTo(last, time, countsEveryKey);
  return last;
}

/**
 * Strikes out the entries of messages that the plan replaces by placeholders. The broker would answer a query for one
 * with whatever bytes lie at its offset.
 */
function strike({ name, changes }: VettedFile, image: IndexImage, { layout, log }: Survey): void {
  let struck = 0;
  for (const { start: from, end: until } of patchedRanges(layout)) {
    if (until <= image.header.beginPhyOffset || from > image.header.endPhyOffset) continue;
    const [first, end] = [firstEntryFrom(image, from), firstEntryFrom(image, Math.min(until, log.end))];
    for (const entry of entriesAtOdds(layout, image, first, end)) {
      image.toggle(entry);
      struck++;
    }
  }
  if (struck > 0) changes.push(`Strike the keys of lost messages out of index/${name}: ${number(struck)}.`);
}

/** Where the plan writes to the log, with neighbours joined: a hole may be filled record by record. */
function patchedRanges({ log }: StoreLayout): LogRange[] {
  const all = log.segments.flatMap(({ start, patches = [] }) =>
    patches.map(({ position, length }) => ({ start: start + position, end: start + position + length })),
  );
  return joinRanges(all);
}
