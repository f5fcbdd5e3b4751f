import fs from 'node:fs';
import path from 'node:path';
import { crc32 } from 'node:zlib';

/** The large files of the samples are sparse, with all their data in this much. */
const READ_LIMIT = 1 << 20;

/** Every path under a folder with its owner, mode, size and content. A repair's own folder is left out unless asked for. */
export function tree(root, { withRepairs = false } = {}) {
  const entries = {};
  const buffer = Buffer.alloc(READ_LIMIT);
  for (const name of fs.readdirSync(root, { recursive: true }).sort()) {
    if (!withRepairs && name.startsWith('.mqstore')) continue;
    const file = path.join(root, name);
    const stats = fs.lstatSync(file);
    entries[name] = `${stats.mode.toString(8)} ${stats.uid}:${stats.gid}`;
    if (!stats.isFile()) continue;
    const fd = fs.openSync(file, 'r');
    entries[name] += ` ${stats.size} ${crc32(buffer.subarray(0, fs.readSync(fd, buffer)))}`;
    fs.closeSync(fd);
  }
  return entries;
}
