import path from 'node:path';
import { listUnder } from '../../formats/lists.js';
import { encodeSegmentName } from '../../formats/segment-name.js';
import type { StoreLayout } from '../layout.js';
import { clip, type Patch, type Segment } from '../segment-set.js';

/**
 * The layout as it will be once these patches, whose positions are physical offsets, are in the log. Every reader sees
 * them, so that a plan can build on its own earlier steps without writing. A file that they touch has the log's file
 * size, and is added if it is absent.
 */
export function patchLog(layout: StoreLayout, patches: readonly Patch[]): StoreLayout {
  const { logFileSize: size, log } = layout;
  const byStart = new Map(log.segments.map((segment) => [segment.start, segment]));
  const added = new Map<number, Patch[]>();
  for (const patch of patches) {
    const end = patch.position + patch.length;
    for (let start = patch.position - (patch.position % size); start < end; start += size) {
      const part = clip(patch, start, start + size);
      if (part) listUnder(added, start).push(part);
    }
  }
  for (const [start, parts] of added) {
    const old = byStart.get(start);
    const allocated = parts.reduce(
      (most, { position, length, source }) => Math.max(most, source ? position + length : 0),
      old?.allocated ?? 0,
    );
    const file = old?.path ?? newLogFile(layout, start);
    byStart.set(start, {
      path: file,
      framing: framingOf(layout, file),
      start,
      size,
      allocated,
      patches: [...(old?.patches ?? []), ...parts],
    });
  }
  return { ...layout, log: { ...log, segments: [...byStart.values()].sort((a, b) => a.start - b.start) } };
}

/** The broker loads a log file from any of its folders, so a new one goes next to the one before it. */
function newLogFile({ root, log, logKind, logFileSize }: StoreLayout, start: number): string {
  const isPlain = !log.segments.some(({ framing }) => framing);
  const folder = isPlain ? undefined : logKind.folderBefore(log, start + logFileSize);
  if (folder !== undefined) return path.join(folder, encodeSegmentName(start));
  const neighbour = log.segments.findLast((segment) => segment.start < start) ?? log.segments[0];
  return path.join(neighbour ? path.dirname(neighbour.path) : path.join(root, 'commitlog'), encodeSegmentName(start));
}

/** That of a log file at this path. */
export function framingOf({ dledger }: StoreLayout, file: string): Segment['framing'] {
  return dledger?.dataDirs.includes(path.dirname(file)) ? 'dledger' : undefined;
}
