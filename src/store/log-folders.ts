import fs from 'node:fs';
import type { BrokerSettings } from '../formats/broker-conf.js';
import { badOption } from '../formats/errors.js';
import { confRootOf, isInside, isRootOfConf, moveWithRoot } from './conf.js';
import { ifPresent } from './errors.js';
import { copiesDir, type StoredRepair } from './journals.js';
import { folderIdentity, realPath } from './platform.js';
import { holdsOnlyZeros, isDirectory } from './read.js';
import { listSegments } from './segment-set.js';
// Which folders hold a store's log. The conf may be that of another store, from which this one was copied.
import path from 'node:path';
import { option } from '../formats/voice.js';

export interface LogFolders {
  dirs: string[];
  /** Those of the conf that are not read, because the store has a log of its own in their place. */
  passedOver: string[];
}

/** The conf's folders, or else the usual one, and then those given by hand. */
export function findLogDirs(
  root: string,
  settings: BrokerSettings,
  given: readonly string[],
  usual = path.join(root, 'commitlog'),
): LogFolders {
  const configured = configuredDirs(root, settings);
  const doubtful = isRootOfConf(root, settings)
    ? []
    : configured.filter((dir) => !isInside(root, dir) && !isAmong([usual, ...given], dir));
  const isReplaced = doubtful.length > 0 && !isAmong(configured, usual) && listSegments([usual]).segments.length > 0;
  const own = [...configured.filter((dir) => isInside(root, dir)), ...given.filter((dir) => !isAmong(configured, dir))];
  const passedOver = doubtful.filter((dir) => isReplaced || isCopiedInto(own, dir));
  const kept = configured.filter((dir) => !passedOver.includes(dir));
  const dirs = [...(isReplaced || configured.length === 0 ? [usual] : []), ...kept, ...given].filter(isDirectory);
  // Under two names, a folder's files would pass for each other's spare copies.
  return { dirs: dirs.filter((dir, i) => !isAmong(dirs.slice(0, i), dir)).map((dir) => path.resolve(dir)), passedOver };
}

export function isAmong(dirs: readonly string[], dir: string): boolean {
  return isDirectory(dir) && dirs.filter(isDirectory).map(folderIdentity).includes(folderIdentity(dir));
}

/** Those that exist. */
export function configuredDirs(root: string, settings: BrokerSettings): string[] {
  const { storePathRootDir, storePathCommitLog: writable = [], readOnlyCommitLogStorePaths = [] } = settings;
  // The broker loads the read-only folders only when it has several writable ones.
  return [...writable, ...(writable.length > 1 ? readOnlyCommitLogStorePaths : [])]
    .map((dir) => {
      const moved = moveWithRoot(dir, storePathRootDir, root);
      if (storePathRootDir !== undefined || listSegments([moved]).segments.length > 0) return moved;
      // The old root was a guess, and a folder called `store` on the log's disk need not be one.
      return isDirectory(path.join(confRootOf(dir) ?? root, 'config')) ? moved : dir;
    })
    .filter(isDirectory);
}

/**
 * A copy of a log that has several folders may have gathered their files in one, or have only its own share of them.
 * It goes by the most files, as the copy may have lost one, or have a duplicate.
 */
function isCopiedInto(own: readonly string[], dir: string): boolean {
  const ours = listSegments(own).segments;
  const withData = new Set(ours.filter((file) => !holdsOnlyZeros(file.path, 4096)).map(({ start }) => start));
  const [first = Infinity, last = 0] = [ours[0]?.start, ours.at(-1)?.start];
  const theirs = listSegments([dir]).segments.filter(({ start }) => start >= first && start <= last);
  return 2 * theirs.filter(({ start }) => withData.has(start)).length > theirs.length;
}

/** The parts that repairs write to, other than the log. */
const PART = /^(config|index|timerlog|\.mqstore|(batch)?consumequeue(_ext)?|dledger-.*)$/;

/**
 * `--log-dir` names log folders, and also the other folders that a repair may write to. This leaves out the latter:
 * taken for the log's, all that they hold would be moved away as strays.
 */
export function logDirsAmong(root: string, named: readonly string[], repairs: () => StoredRepair[]): string[] {
  if (typeof named === 'string') throw badOption('logDirs must be a list of folders.');
  const absent = named.find((dir) => !isDirectory(dir));
  if (absent !== undefined) {
    throw badOption(`The log folder ${absent} does not exist. Check the path given to ${option('--log-dir')}.`);
  }
  if (named.length === 0) return [];
  const parts = [...linksBelow(root, 3, (name) => PART.test(name)), ...repairs().map(copiesDir)].map(real);
  const log = real(path.join(root, 'commitlog'));
  return named.filter((given) => {
    const dir = real(given);
    const isAbove = [log, ...parts].some((part) => part !== dir && isInside(dir, part));
    return !parts.some((part) => isInside(part, dir)) && !(isAbove && listSegments([dir]).segments.length === 0);
  });
}

/** A queue's folder is three deep. DLedger's `data` is a log folder. */
function* linksBelow(dir: string, depth: number, isWanted: (name: string) => boolean): Generator<string> {
  for (const entry of ifPresent(() => fs.readdirSync(dir, { withFileTypes: true })) ?? []) {
    if (entry.isFile() || !isWanted(entry.name)) continue;
    const file = path.join(dir, entry.name);
    if (entry.isSymbolicLink() && isDirectory(file)) yield file;
    const isDLedger = depth === 3 && entry.name.startsWith('dledger-');
    if (depth > 1) yield* linksBelow(file, depth - 1, (name) => !isDLedger || name !== 'data');
  }
}

export const real = (dir: string) => ifPresent(() => realPath(dir)) ?? dir;
