import type { Survey } from '../../analysis/survey.js';
import { excerpt, number } from '../../analysis/wording.js';
import { storePath } from '../../store/layout.js';
import { patchOf, readSegment } from '../../store/patches.js';
import { misfits, type Segment } from '../../store/segment-set.js';
import type { PlanPart, RepairContext } from '../part.js';
import type { LogPart } from './holes.js';

/** Takes files into quarantine, and with them the findings that name them. */
export function quarantine({ survey, edits }: RepairContext, paths: readonly string[], why: string): PlanPart {
  const files = paths.map((path) => storePath(survey.layout.root, path));
  for (const file of files) edits.remove(file);
  const removed = new Set<string | undefined>(files);
  return {
    steps: files.map((file) => ({ kind: 'quarantine', file, description: `Quarantine ${excerpt(file)}, ${why}.` })),
    mends: ({ file }) => removed.has(file),
  };
}

/** With a name that does not fit the size, or two files of one name, nothing says which bytes belong where. */
export function hasAmbiguousFiles({ layout: { log, logFileSize } }: Survey): boolean {
  return log.twins.length > 0 || log.segments.some(({ start }) => start % logFileSize !== 0);
}

/** The files after the last record that the broker cannot load: of the wrong size, or beyond a gap. */
export function spareFiles({ layout: { log, logFileSize }, log: { end, tail }, missingFiles }: Survey): Segment[] {
  const gap = missingFiles.find(({ start }) => start >= end)?.start ?? Infinity;
  const unused = log.segments.filter(({ start }) => start >= Math.max(end, tail?.end ?? 0));
  const firstOdd = misfits(unused, logFileSize, false)[0]?.start ?? Infinity;
  return unused.filter(({ start }) => start >= Math.min(gap, firstOdd));
}

/** Gives the files that hold records the log's file size. What a short one has lost then reads as zeros. */
export function resizeFiles(survey: Survey): LogPart {
  const { root, log, logFileSize } = survey.layout;
  const spare = spareFiles(survey);
  const odd = misfits(log.segments, logFileSize, false).filter((segment) => !spare.includes(segment));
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
