import path from 'node:path';
import { decodeIndexName } from '../formats/key-index/layout.js';
import { ifPossible } from './errors.js';
import type { StoreLayout } from './layout.js';
import { listNames, statOf } from './read.js';
import type { Access } from './segment-set.js';

/** A file or folder that the broker writes to. */
export interface Written extends Access {
  path: string;
  /** The entry of the store's top folder, or the log folder, that it belongs to. */
  part: string;
}

const TREES = [
  ...['lock', 'checkpoint', 'epochFileCheckpoint', 'timerwheel', 'timerlog'],
  ...['consumequeue_ext', 'batchconsumequeue', 'compaction', 'rocksdbstore', 'kvStore'],
];
/** Of each of those, this many entries are looked at: nothing else has listed them. */
const MAX_OF_A_TREE = 1000;

export function accessOf(file: string, part = file): Written | undefined {
  const stats = ifPossible(() => statOf(file));
  return stats && { path: file, part, uid: stats.uid, gid: stats.gid, mode: stats.mode };
}

/** What the broker writes to, without mount points, and without files of other people. */
export function* listWritten(layout: StoreLayout): Generator<Written> {
  const { root, log, logDirs, queues, queueDatabase, settings } = layout;
  const one = (file: string, part: string) => [accessOf(file, part) ?? []].flat();
  const isMountPoint = statOf(root)?.dev !== statOf(`${root}/..`)?.dev || statOf(path.join(root, 'lost+found'));
  if (!isMountPoint) yield* one(root, root);
  for (const { path: file, access } of log.segments)
    if (access) yield { ...access, path: file, part: path.dirname(file) };
  if (!settings.readOnlyCommitLogStorePaths?.length) {
    for (const dir of logDirs) if (statOf(dir)?.dev === statOf(path.dirname(dir))?.dev) yield* one(dir, dir);
  }

  const part = path.join(root, 'consumequeue');
  const folders = new Set(queueDatabase ? [] : [part]);
  for (const { dir, segments } of queueDatabase ? [] : queues.values()) {
    folders.add(path.dirname(dir)).add(dir);
    for (const { path: file, access } of segments) if (access) yield { ...access, path: file, part };
  }
  for (const dir of folders) yield* one(dir, part);

  for (const [name, isBrokers] of [
    ['index', (file: string) => decodeIndexName(file) !== undefined],
    ['config', (file: string) => /^[A-Za-z]+\.json(\.bak)?$/.test(file)],
  ] as const) {
    const dir = path.join(root, name);
    for (const file of ['.', ...listNames(dir).filter(isBrokers)]) yield* one(path.join(dir, file), dir);
  }

  for (const name of [
    ...TREES,
    ...(queueDatabase ? [path.basename(queueDatabase.dir)] : []),
    ...listNames(root).filter((each) => each.startsWith('dledger-')),
  ]) {
    const pending = [path.join(root, name)];
    for (let i = 0; i < Math.min(pending.length, MAX_OF_A_TREE); i++) {
      const file = pending[i]!;
      const found = accessOf(file, pending[0]);
      if (!found || logDirs.includes(file)) continue;
      yield found;
      const names = isFolder(found) ? (ifPossible(() => listNames(file)) ?? []) : [];
      for (const each of names.slice(0, MAX_OF_A_TREE)) if (each !== 'lost+found') pending.push(path.join(file, each));
    }
  }
}

export function isFolder({ mode }: Access): boolean {
  return (mode & 0o170000) === 0o040000;
}
