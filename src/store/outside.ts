// The folders outside a store that its paths lead to. A copy of a store leads to the original's.

import fs from 'node:fs';
import path from 'node:path';
import { isInside, isRootOfConf } from './conf.js';
import { ifPresent } from './errors.js';
import { copiesDir, REPAIRS_DIR, type StoredRepair } from './journals.js';
import type { StoreLayout } from './layout.js';
import { real } from './log-folders.js';
import { isWindows, isWindowsPath } from './platform.js';
import { isDirectory } from './read.js';

/** What is about to be written: paths that are relative to the store or absolute, and the repair that has them. */
export interface Writes {
  changes: readonly { path: string }[];
  repair?: StoredRepair;
}

export interface OutsideFolder {
  /** Its real path. */
  dir: string;
  /** The user has said that it belongs to this store. */
  isNamed: boolean;
}

const isFolderLink = (file: string) => ifPresent(() => fs.lstatSync(file).isSymbolicLink() && isDirectory(file));

export function isOfOtherSystem(file: string): boolean {
  return isWindows() ? file.startsWith('/') : isWindowsPath(file);
}

/**
 * Every folder outside the store that these writes reach. A path leaves the store by being absolute, or at a linked
 * folder. A file that is a link is replaced, and so leads nowhere.
 */
export function foldersOutside(layout: StoreLayout, { changes, repair }: Writes): OutsideFolder[] {
  const { root, settings, logDirs, namedDirs } = layout;
  const [realRoot, named, logs] = [real(root), namedDirs.map(real), logDirs.map(real)];
  const isConfs = isRootOfConf(root, settings);
  const found = new Map<string, boolean>();
  const add = (folder: string, isVouchedByConf: boolean) => {
    const dir = real(folder);
    if (isInside(realRoot, dir)) return;
    found.set(dir, (isConfs && isVouchedByConf) || named.some((each) => isInside(each, dir)));
  };

  // Every repair keeps a journal, and puts back the config files that a blocked start has saved.
  const always = ['config', REPAIRS_DIR, ...(repair ? [`${REPAIRS_DIR}/${repair.id}`] : [])];
  const paths = new Set(changes.map((change) => change.path).filter((file) => !isOfOtherSystem(file)));
  const dirs = new Set([...always, ...[...paths].map((file) => path.dirname(file))]);
  for (const dir of dirs) {
    const isAbsolute = path.isAbsolute(dir);
    const goesOn = (isAbsolute ? paths.has(dir) : dir !== '.') && dir !== path.dirname(dir);
    if (goesOn && !isFolderLink(path.resolve(root, dir))) dirs.add(path.dirname(dir));
    // Whoever can write to the store can write a journal, so the conf vouches for no absolute path but its log's.
    else add(path.resolve(root, dir), !isAbsolute || logs.includes(real(dir)));
  }
  // The original needs the same backup to finish the same repair.
  const { backupDir, store = realRoot, state } = repair?.journal ?? {};
  if (repair && backupDir !== undefined && store !== realRoot && state !== 'applied' && isDirectory(copiesDir(repair)))
    add(copiesDir(repair), true);
  return [...found].map(([dir, isNamed]) => ({ dir, isNamed }));
}

export function unnamedFolders(layout: StoreLayout, writes: Writes): string[] {
  return foldersOutside(layout, writes).flatMap(({ dir, isNamed }) => (isNamed ? [] : dir));
}
