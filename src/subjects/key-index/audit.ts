import path from 'node:path';
import type { IndexImage, IndexKey } from '../../formats/key-index/image.js';
import { DEFAULT_GEOMETRY, type IndexGeometry, type IndexHeaderFields } from '../../formats/key-index/layout.js';
import { replayStart } from '../../releases/scan-start.js';
import { readCheckpoint } from '../../store/checkpoint.js';
import { ifPresent } from '../../store/errors.js';
import { isIndexOff, openIndexFile, type IndexFile, type IndexFolder } from '../../store/index-files.js';
import { listLog, type StoreLayout } from '../../store/layout.js';
import { recordAt } from '../../store/log/log-reader.js';
import { isDirectory, statOf } from '../../store/read.js';
import { agreedEnd, type Survey } from '../../survey/survey.js';
import { inwardFault, outwardFault, type IndexedLog } from './file-faults.js';
import { endsAsAfterCrash, gapsAround, probeGap, type Gap, type NamedImage } from './gaps.js';

export interface AuditedFile extends IndexFile {
  /** Undefined if the geometry is unknown, or the file's size or header is bad. */
  image: IndexImage | undefined;
  /** The broker is still writing it, or will delete it at its next start. It may be half written, which is no damage. */
  isOpen: boolean;
  /** It ends beyond the log. */
  isAhead: boolean;
  fault: string | undefined;
}

export interface AuditedGap extends Gap {
  key: IndexKey;
  /** `lost` if a file must have covered it. A broker leaves the others itself: at a `crash`, or with its index `off`. */
  cause: 'lost' | 'crash' | 'off';
}

/** Whether the conf would have the broker misread files that are sound in themselves. */
export function isMisconfigured({ seen, geometry }: IndexFolder): boolean {
  return seen.maxIndexNum !== undefined && geometry?.maxHashSlotNum !== seen.maxHashSlotNum;
}

/** With no file and no conf to tell, a store whose other files have the default sizes is taken to have the default. */
export function geometryForRebuild(layout: StoreLayout, { geometry, files }: IndexFolder): IndexGeometry | undefined {
  const hasDefaults = layout.logFileSize === 1 << 30 && layout.queueFileSize === 6_000_000;
  return geometry ?? (hasDefaults && files.every(({ size }) => size === 0) ? DEFAULT_GEOMETRY : undefined);
}

/** With `abort` present, a start deletes each file that is newer than the checkpoint's index time. */
function openFiles({ layout, broker }: Survey, { files }: IndexFolder): IndexFile[] {
  if (!layout.aborted && !broker) return [];
  const { indexFlushedAt } = readCheckpoint(layout.root);
  return files.filter(
    (file) => file.header.endTimestamp > indexFlushedAt || (broker !== undefined && file === files.at(-1)),
  );
}

/** Judges sizes and headers. */
export function auditFiles(survey: Survey, folder: IndexFolder): AuditedFile[] {
  const open = openFiles(survey, folder);
  return folder.files.map((file) => {
    const fault = outwardFault(file, folder);
    const image = folder.geometry && !fault ? openIndexFile(file, folder.geometry) : undefined;
    return { ...file, image, fault, isOpen: open.includes(file), isAhead: !fault && isAhead(survey, file.header) };
  });
}

function isAhead({ layout, log, broker }: Survey, { indexCount, endPhyOffset }: IndexHeaderFields): boolean {
  if (endPhyOffset < log.end || (indexCount === 1 && endPhyOffset === log.end)) return false;
  // A live log has grown since the scan.
  return !broker || !recordAt({ ...layout, log: listLog(layout) }, endPhyOffset);
}

export function indexedLog({ layout, log, missingFiles, altered, settled }: Survey): IndexedLog {
  const holes = [...log.damages, ...missingFiles];
  const damaged = [...altered.records, ...altered.badProperties].map(({ record }) => Number(record.physicalOffset));
  const changed = new Set([...log.checksumFailures, ...damaged]);
  const isIntact = (offset: number) =>
    offset >= log.start &&
    offset < Math.min(log.end, settled) &&
    !changed.has(offset) &&
    !holes.some(({ start, end }) => start <= offset && offset < end);
  return { layout, isIntact };
}

/** Judges a file's entries. On a live store, retention may take it or its log files meanwhile. */
export function entriesFault(log: IndexedLog, { path, image }: AuditedFile): string | undefined {
  const fault = image && ifPresent(() => inwardFault(log, image));
  return statOf(path) ? fault : undefined;
}

/** The ranges of the log that these files do not cover. */
export function gapsOf(survey: Survey, files: readonly AuditedFile[]): Gap[] {
  const { layout, log, broker } = survey;
  if (isIndexOff(layout)) return [];
  const images = files.flatMap(({ name, image }): NamedImage[] => (image ? [{ name, image }] : []));
  const end = Math.min(log.end, agreedEnd(survey));
  // A live broker indexes a record a moment after it has written it.
  return gapsAround(images, log.start, end).filter(({ before }) => !broker || before);
}

/** Undefined if the gap has no keys, or if the next start indexes them. With `noReplay`, that is not counted on. */
export function auditGap(survey: Survey, gap: Gap, noReplay = false): AuditedGap | undefined {
  const { layout } = survey;
  const key = ifPresent(() => probeGap(layout, gap));
  if (!key) return undefined;
  const { after, before } = gap;
  const { indexFlushedAt } = readCheckpoint(layout.root);
  if (layout.aborted && !survey.broker && !noReplay) {
    const isLast = !before || before.image.header.endTimestamp > indexFlushedAt;
    if (isLast && key.physicalOffset >= replayStart(layout)) return undefined;
  }
  // People leave the folder out of copies. A crash leaves it in place.
  if (!isDirectory(path.join(layout.root, 'index'))) return { ...gap, key, cause: 'off' };
  // Through 5.1.4 a DLedger broker deletes the newest file after a crash and replays nothing, so any gap may be that.
  if (layout.logKind.awaitsCommit) return { ...gap, key, cause: 'crash' };
  if (ifPresent(() => endsAsAfterCrash(layout, gap)) ?? true) return { ...gap, key, cause: 'crash' };
  // The checkpoint holds the last time of the newest full file.
  const heldFullFile =
    indexFlushedAt > (after?.image.header.endTimestamp ?? 0) &&
    indexFlushedAt >= key.storeTimestamp &&
    indexFlushedAt <= (before?.image.header.beginTimestamp ?? Infinity);
  const isAllGone = !after && !before && layout.conf !== undefined;
  return { ...gap, key, cause: heldFullFile || isAllGone || after?.image.isFull ? 'lost' : 'off' };
}
