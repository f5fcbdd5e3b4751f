import fs from 'node:fs';
import path from 'node:path';
import { isInside } from './conf.js';
import { ifPossible } from './errors.js';
import { storePath, type StoreLayout } from './layout.js';
import { realPath } from './platform.js';
import { listNames, statOf } from './read.js';
import { Turns } from './turns.js';

/** Bytes that the disk has given to each part, as `du` counts them. Most of a store's files are sparse. */
export interface DiskUse {
  total: number;
  log: number;
  queues: number;
  index: number;
  timers: number;
  config: number;
  /** What past repairs keep inside the store, for `undo`. */
  repairs: number;
  other: number;
}

type Part = Exclude<keyof DiskUse, 'total'>;

function partNamed(name: string): Part {
  if (/^(commitlog$|dledger-)/.test(name)) return 'log';
  if (/^(batch)?consumequeue/.test(name)) return 'queues';
  if (name.startsWith('timer')) return 'timers';
  if (name.startsWith('.mqstore')) return 'repairs';
  return name === 'index' || name === 'config' ? name : 'other';
}

const LARGE = 1 << 20;

/** What a broker puts directly into each part. `other` is the store's own folder. */
const BROKERS_NAMES: Partial<Record<Part, RegExp>> = {
  other:
    /^(abort|checkpoint|lock|brokerIdentity|epochFileCheckpoint|kvStore|compaction|rocksdbstore|tiered|lost\+found)/i,
  log: /^(\d{20}|data|index|checkpoint.*|currterm.*|snapshot)$/,
  index: /^\d{17}$/,
  queues: /^[\w%|+-]+$|\.(sst|log|dbtmp)$|^LOG\./,
  config: /^\w+(\.json)?(\.bak)?$/,
};

/** What cannot be read, such as a mount point's `lost+found`, counts as empty. */
export async function measureDiskUse(
  { root, logDirs, queues }: StoreLayout,
  signal: AbortSignal | undefined,
): Promise<{ disk: DiskUse; foreignFiles: { file: string; bytes: number }[] }> {
  const foreign = new Map<string, number>();
  const use = { total: 0, log: 0, queues: 0, index: 0, timers: 0, config: 0, repairs: 0, other: 0 };
  const real = (file: string) => ifPossible(() => realPath(file)) ?? file;
  // A part may be a link to another disk. Any other link could lead anywhere.
  const tops = new Map<string, Part>([[real(root), 'other']]);
  for (const name of listNames(root).filter((each) => partNamed(each) !== 'other')) {
    const top = real(path.join(root, name));
    if (!isInside(top, real(root))) tops.set(top, partNamed(name));
  }
  for (const dir of logDirs) tops.set(real(dir), 'log');

  // Most folders are those of queues, which are listed already.
  const listed = new Map(
    [...queues.values()].flatMap((files) => (files.stored || files.strays.length > 0 ? [] : [[files.dir, files]])),
  );
  const turns = new Turns(signal);
  const pending: [string, Part, string?][] = [...tops];
  for (let next; (next = pending.pop());) {
    const [file, part, stranger] = next;
    const stats = ifPossible(() => fs.lstatSync(file));
    const segments = stats?.isDirectory() ? listed.get(file)?.segments : undefined;
    const bytes = (segments ?? []).reduce((sum, { allocated }) => sum + allocated, (stats?.blocks ?? 0) * 512);
    use[part] += bytes;
    use.total += bytes;
    if (stranger) foreign.set(stranger, (foreign.get(stranger) ?? 0) + bytes);
    for (const name of (stats?.isDirectory() && !segments ? ifPossible(() => fs.readdirSync(file)) : undefined) ?? []) {
      const inner = path.join(file, name);
      const isForeign =
        tops.has(file) &&
        BROKERS_NAMES[part]?.test(name) === false &&
        !logDirs.some((dir) => isInside(real(dir), inner));
      if (!tops.has(inner)) pending.push([inner, part, stranger ?? (isForeign ? inner : undefined)]);
    }
    if (turns.isOver) await turns.pass();
  }
  const large = [...foreign].filter(([, bytes]) => bytes >= LARGE).sort(([, a], [, b]) => b - a);
  return { disk: use, foreignFiles: large.map(([file, bytes]) => ({ file: storePath(real(root), file), bytes })) };
}

/** The file system of each folder, once. */
export function volumesOf(dirs: readonly string[]) {
  const byDevice = new Map(dirs.toReversed().map((dir) => [statOf(dir)?.dev, dir]));
  return [...byDevice.values()].reverse().flatMap((dir) => {
    const { bsize = 0, blocks = 0, bfree = 0, bavail = 0 } = ifPossible(() => fs.statfsSync(dir)) ?? {};
    const usedPercent = Math.ceil((100 * (blocks - bfree)) / (blocks - bfree + bavail));
    return blocks > 0 ? { dir, totalBytes: blocks * bsize, freeBytes: bavail * bsize, usedPercent } : [];
  });
}
