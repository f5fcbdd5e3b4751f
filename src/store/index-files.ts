import path from 'node:path';
import { IndexImage } from '../formats/key-index/image.js';
import {
  readIndexHeaderFields,
  decodeIndexName,
  DEFAULT_GEOMETRY,
  INDEX_ENTRY_SIZE,
  INDEX_HEADER_SIZE,
  slotPosition,
  type IndexGeometry,
} from '../formats/key-index/layout.js';
import { inferGeometry, type IndexFile } from './index-geometry.js';
import type { StoreLayout } from './layout.js';
import { isDirectory, listNames, readBytes, statOf } from './read.js';

export type { IndexFile };

/** What `index/` holds. */
export interface IndexFolder {
  exists: boolean;
  /** In the order of their names, which is the broker's. */
  files: IndexFile[];
  strays: { name: string; isFile: boolean }[];
  /** What the files themselves tell. */
  seen: Partial<IndexGeometry>;
  /** The conf's, with what it leaves open taken from the files. Undefined if that is not enough. */
  geometry: IndexGeometry | undefined;
}

export function readIndexFolder({ root, settings, conf }: StoreLayout): IndexFolder {
  const dir = path.join(root, 'index');
  const files = [];
  const strays = [];
  for (const name of listNames(dir)) {
    const file = path.join(dir, name);
    const stats = statOf(file);
    const isNamed = decodeIndexName(name) !== undefined;
    // Retention can remove a file between the listing and this look at it.
    if (!stats && isNamed) continue;
    if (!isNamed || !stats?.isFile()) strays.push({ name, isFile: stats?.isFile() ?? false });
    else {
      const header = readIndexHeaderFields(readBytes(file, 0, INDEX_HEADER_SIZE));
      files.push({ name, path: file, size: stats.size, header });
    }
  }
  let seen: Partial<IndexGeometry> = {};
  for (const file of files.toReversed()) {
    seen = { ...seen, ...inferGeometry(file) };
    if (seen.maxIndexNum !== undefined) break;
  }
  const wasDefault = seen.maxHashSlotNum === DEFAULT_GEOMETRY.maxHashSlotNum;
  const fallback = conf || wasDefault ? DEFAULT_GEOMETRY : undefined;
  const maxHashSlotNum = settings.maxHashSlotNum ?? seen.maxHashSlotNum ?? fallback?.maxHashSlotNum;
  const maxIndexNum = settings.maxIndexNum ?? seen.maxIndexNum ?? fallback?.maxIndexNum;
  const geometry = maxHashSlotNum && maxIndexNum ? { maxHashSlotNum, maxIndexNum } : undefined;
  return { exists: isDirectory(dir), files, strays, seen, geometry };
}

/** A file from before `maxIndexNum` was lowered keeps its size, and is read to its own end. */
export function openIndexFile(file: IndexFile, { maxHashSlotNum, maxIndexNum }: IndexGeometry): IndexImage {
  const fitting = Math.floor((file.size - slotPosition(maxHashSlotNum)) / INDEX_ENTRY_SIZE);
  const geometry = { maxHashSlotNum, maxIndexNum: file.header.indexCount > maxIndexNum ? fitting : maxIndexNum };
  return new IndexImage(geometry, (position, length) => readBytes(file.path, position, length));
}

/** Whether the conf says that the broker writes no index files. */
export function isIndexOff({ settings, conf }: StoreLayout): boolean {
  const writesFiles = conf?.properties.get('indexFileWriteEnable')?.toLowerCase() ?? 'true';
  return settings.messageIndexEnable === false || writesFiles !== 'true';
}
