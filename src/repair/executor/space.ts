import fs from 'node:fs';
import path from 'node:path';
import { MqstoreError } from '../../formats/errors.js';
import type { PathChange } from '../../formats/journal.js';
import { dataOf, PAGE, readBlocks, roundUpToPage, type Block } from '../../plan/blocks.js';
import { isPatch, lstatOf, type Side } from '../../plan/path-state.js';
import { ifPossible } from '../../store/errors.js';
import { isWindows } from '../../store/platform.js';
import { size } from '../../text/wording.js';
import type { Copies } from './copies.js';
import { nearestFolder } from './rights.js';
import { say } from '../../formats/voice.js';

/** ext4 counts up to this many blocks as free that not even root may use. */
const KEPT_BACK = 4096;

/** What we may still write to the file system of a folder. Infinity if it does not say. */
export function freeSpace(dir: string): number {
  const stats = ifPossible(() => fs.statfsSync(dir));
  if (!stats?.blocks) return Infinity;
  return Math.max(stats.bavail, process.geteuid?.() === 0 ? stats.bfree - KEPT_BACK : 0) * stats.bsize;
}

/** Fails unless each file system has room for what one side adds to it, less what it removes. */
export function requireSpace(root: string, changes: readonly PathChange[], copies: Copies, side: Side): void {
  const devices = new Map<number, { dir: string; changes: PathChange[] }>();
  for (const change of changes) {
    const dir = nearestFolder(path.dirname(path.resolve(root, change.path)));
    const { dev } = fs.statSync(dir);
    if (!devices.has(dev)) devices.set(dev, { dir, changes: [] });
    devices.get(dev)!.changes.push(change);
  }
  for (const { dir, changes: here } of devices.values()) {
    const free = freeSpace(dir);
    const sum = (measure: (change: PathChange, file: string) => number) =>
      here.reduce((all, change) => all + measure(change, path.resolve(root, change.path)), 0);
    // Measuring reads whole files, so it is left out where there is plainly room.
    if (sum((change, file) => atMost(change, file, side)) <= free) continue;
    const needed = sum((change, file) => growth(change, file, side, copies));
    if (needed > free) {
      const message = say(
        `This needs ${size(needed)} of new space on the disk of ${dir}, which has ${size(free)} free. Free ${size(needed - free)} there, then run the command again.`,
        `这需要 ${dir} 所在磁盘的 ${size(needed)} 空间，而它只剩 ${size(free)}。请再腾出 ${size(needed - free)}，然后重新运行该命令。`,
      );
      throw new MqstoreError('disk-full', message);
    }
  }
}

function atMost(change: PathChange, file: string, side: Side): number {
  const wanted = change[side];
  if (wanted.type !== 'file') return wanted.type === 'absent' ? 0 : PAGE;
  return roundUpToPage(!isWindows() && wanted.packed && lstatOf(file)?.nlink === 1 ? wanted.packed[1] : wanted.size);
}

function growth(change: PathChange, file: string, side: Side, copies: Copies): number {
  const wanted = change[side];
  const stats = lstatOf(file);
  const held = stats?.isFile() && stats.nlink === 1 ? stats.blocks * 512 : 0;
  if (wanted.type === 'directory') return stats?.isDirectory() ? 0 : PAGE;
  if (wanted.type !== 'file') return -held;
  // On Windows a file has no holes unless it asks for them, and a broker's do not.
  if (isWindows()) return Math.max(0, roundUpToPage(wanted.size) - held);
  const needed = spaceFor(copies.blocks(change, side));
  if (!isPatch(change) || !stats?.isFile()) return Math.max(0, needed - held);
  const rest = spaceFor(readBlocks(file, [[0, stats.size]])) - spaceFor(readBlocks(file, change.ranges!));
  return Math.max(0, rest + needed - held);
}

function spaceFor(blocks: Iterable<Block>): number {
  let bytes = 0;
  for (const block of blocks) for (const data of dataOf(block)) bytes += roundUpToPage(data.bytes.length);
  return bytes;
}
