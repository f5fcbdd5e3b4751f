import path from 'node:path';
import { viewOf } from '../../../formats/bytes.js';
import { MAX_HEADER_SIZE } from '../../../formats/commit-log/layout.js';
import { RecordView } from '../../../formats/commit-log/record-view.js';
import { MqstoreError } from '../../../formats/errors.js';
import { encodeSegmentName } from '../../../formats/segment-name.js';
import type { PlanPart } from '../../../plan/part.js';
import { storePath, type StoreLayout } from '../../../store/layout.js';
import { recordAt } from '../../../store/log/log-reader.js';
import { patchLog } from '../../../store/log/patch-log.js';
import { identifyFile, layoutAround } from '../../../store/lone-file.js';
import { isPlaceholder, isSameLog, recordsNotOn } from '../../../store/peer.js';
import { Units } from '../../../store/queues/units.js';
import { listNames, readBytes, statOf } from '../../../store/read.js';
import { patchOf, readSegment, wrongSized, type Segment } from '../../../store/segment-set.js';
import type { Survey } from '../../../survey/survey.js';
import { count, excerpt, number } from '../../../text/wording.js';
import type { RepairContext } from '../../subject.js';
import { addRestored, type LogPart } from './holes.js';
import { say } from '../../../formats/voice.js';

/** Takes files into quarantine, and with them the findings that name them. */
export function quarantine({ survey, edits }: RepairContext, paths: readonly string[], why: string): PlanPart {
  const files = paths.map((path) => storePath(survey.layout.root, path));
  for (const file of files) edits.remove(file);
  const removed = new Set<string | undefined>(files);
  return {
    steps: files.map((file) => ({ kind: 'quarantine', file, description: `Quarantine ${excerpt(file)}, ${why}.` })),
    fixes: ({ file }) => removed.has(file),
  };
}

/** Takes the duplicates that hold only zeros. */
export function quarantineDuplicates(context: RepairContext): PlanPart {
  const { layout } = context.survey;
  const duplicates = context.wants('segment-duplicate') ? layout.log.duplicates : [];
  return quarantine(context, duplicates, 'which holds only zeros and has the name of another log file');
}

/** With a name that does not fit the size, or a duplicate that stays, the broker will not read the bytes that we do. */
export function hasAmbiguousFiles({ survey, wants }: RepairContext): boolean {
  const { log, logFileSize } = survey.layout;
  const keepsDuplicates = log.duplicates.length > 0 && !wants('segment-duplicate');
  return keepsDuplicates || log.segments.some(({ start }) => start % logFileSize !== 0);
}

/** The files after the last record that the broker cannot load: of the wrong size, or beyond a gap. */
export function spareFiles(survey: Survey): Segment[] {
  const { log, logFileSize } = survey.layout;
  const { end, tail } = survey.log;
  const gap = survey.missingFiles.find(({ start }) => start >= end)?.start ?? Infinity;
  const unused = log.segments.filter(({ start }) => start >= Math.max(end, tail?.end ?? 0));
  // A clean start looks for the end in the last three files only, and would take an emptied one's start for it.
  if (survey.isCutBack) return unused;
  // DLedger does not start with more than one file after its last entry.
  const isTooFar = ({ start, framing }: Segment) => framing !== undefined && start > end + logFileSize;
  const firstOdd = wrongSized(unused, logFileSize, false)[0]?.start ?? Infinity;
  return unused.filter((segment) => segment.start >= Math.min(gap, firstOdd) || isTooFar(segment));
}

/** Gives the files that hold records the log's file size. What a short one has lost then reads as zeros. */
export function resizeFiles(survey: Survey): LogPart {
  const { root, log, logFileSize } = survey.layout;
  const spare = spareFiles(survey);
  const odd = wrongSized(log.segments, logFileSize, false).filter((segment) => !spare.includes(segment));
  return {
    patches: odd.map((segment) =>
      segment.size < logFileSize
        ? { position: segment.start + segment.size, length: logFileSize - segment.size }
        : patchOf(segment.start, readSegment(segment, 0, 1)),
    ),
    steps: odd.map(({ path, size }) => {
      const file = storePath(root, path);
      const description = `Bring ${file} from ${number(size)} to ${number(logFileSize)} bytes.`;
      return { kind: 'resize-file', file, description };
    }),
  };
}

/** Puts back an absent log file whose bytes are still in the folder: under another name, or at the end of another file. */
export function restoreMisplaced(survey: Survey): LogPart {
  const { root, log, logFileSize } = survey.layout;
  const sources = [
    ...log.strays.map((file) => ({ file, position: 0 })),
    ...log.segments.filter(({ size }) => size > logFileSize).map(({ path: file }) => ({ file, position: logFileSize })),
  ];
  const taken = new Set(log.segments.map(({ start }) => start));
  const units = new Units(survey.layout);
  const part: LogPart = { steps: [], patches: [] };
  for (const source of sources) {
    const stats = statOf(source.file);
    const length = Math.min(logFileSize, stats?.isFile() ? stats.size - source.position : 0);
    const header = new RecordView();
    if (length <= 0 || header.readHeader(viewOf(readBytes(source.file, source.position, MAX_HEADER_SIZE)), 0, length))
      continue;
    const start = header.physicalOffset;
    const hasNeighbour = taken.has(start - logFileSize) || taken.has(start + logFileSize);
    const patch = { position: start, length, source };
    const first = hasNeighbour && !taken.has(start) ? recordAt(patchLog(survey.layout, [patch]), start) : undefined;
    if (!first) continue;
    // A file that retention has passed has no units left, or ones that agree. Another log's file has ones that differ.
    if (units.at(first.topic, first.queueId, Number(first.queueOffset)) && !units.vouchFor(first)) continue;
    taken.add(start);
    const description = `Put back the log file ${encodeSegmentName(start)}, whose bytes are in ${excerpt(storePath(root, source.file))}.`;
    addRestored(part, patch, description);
  }
  return part;
}

/** A stray that holds log records, as a log of that one file. */
interface StrayCopy {
  name: string;
  layout: StoreLayout;
  /** It has been shown to be of this log, as a peer must be. */
  isOurs: boolean;
}

/** The copies of log files among the strays, and directly in stray folders. Their records tell where they belong. */
export function findStrayCopies(layout: StoreLayout): StrayCopy[] {
  const { root, log, logFileSize } = layout;
  const files = log.strays.flatMap((stray) => [stray, ...listNames(stray).map((name) => path.join(stray, name))]);
  return files.flatMap((file) => {
    const found = identify(file);
    if (found?.kind !== 'log' || found.framing || found.start === undefined || found.start % logFileSize !== 0)
      return [];
    const copy = { ...layoutAround({ ...found, size: Math.min(found.size, logFileSize) }), logFileSize };
    return { name: excerpt(storePath(root, file)), layout: copy, isOurs: isSameLog(layout, copy) };
  });
}

function identify(file: string) {
  try {
    return identifyFile(file);
  } catch (error) {
    if (error instanceof MqstoreError && error.code === 'unknown-file') return undefined;
    throw error;
  }
}

/** Tells of the records that a copy has and the repaired log has not. Those that retention has passed do not count. */
export function noteUnusedCopies({ layout, log }: Survey, copies: readonly StrayCopy[]): PlanPart {
  const notes = copies.flatMap(({ name, layout: copy }) => {
    const { start, size } = copy.log.segments[0]!;
    let [records, first] = [0, Infinity];
    for (const { record } of recordsNotOn(copy, layout, Math.max(start, log.start), start + size)) {
      if (isPlaceholder(record)) continue;
      records++;
      first = Math.min(first, record.physicalOffset);
    }
    if (records === 0) return [];
    return say(
      `${name} holds ${count(records, 'sound record')} that the log will lack, from offset ${first} on. Nothing shows that they belong there, so they are not restored. \`mqstore dump\` reads that file, also in quarantine.`,
      `${name} 中有 ${number(records)} 条完好的记录（从偏移量 ${first} 起）不会出现在 CommitLog 中。无法证明它们属于那里，所以不予恢复。\`mqstore dump\` 可以读取该文件，在隔离区中也可以。`,
    );
  });
  return { steps: [], notes };
}
