import fs from 'node:fs';
import path from 'node:path';
import { MqstoreError } from '../../formats/errors.js';
import type { PathChange } from '../../formats/journal.js';
import { explain } from '../../store/errors.js';
import { REPAIRS_DIR } from '../../store/journals.js';
import { isDirectory, statOf } from '../../store/read.js';
import { isPatch, lstatOf } from '../../plan/path-state.js';
import { say } from '../../formats/voice.js';

/** Fails unless we may write to every folder and patched file that is to change. */
export function requireRights(root: string, changes: readonly PathChange[]): void {
  const paths = changes.map((change) => {
    const target = path.resolve(root, change.path);
    return isPatch(change) && lstatOf(target)?.nlink === 1 ? target : nearestFolder(path.dirname(target));
  });
  for (const each of new Set(paths)) fs.accessSync(each, fs.constants.W_OK);
}

/** For a dry run: a note if the real run would lack a right that it needs. `copies` is where it keeps those. */
export function noteOnRights(root: string, changes: readonly PathChange[], copies?: string): string | undefined {
  const lock = path.join(root, 'lock');
  try {
    const folders = [root, path.join(root, REPAIRS_DIR), copies ?? root].map(nearestFolder);
    for (const each of statOf(lock)?.isFile() ? [...folders, lock] : folders) fs.accessSync(each, fs.constants.W_OK);
    requireRights(root, changes);
    return undefined;
  } catch (error) {
    const known = explain(error);
    if (!(known instanceof MqstoreError)) throw error;
    return say(`The real run would fail. ${known.message}`, `实际执行会失败。${known.message}`);
  }
}

export function nearestFolder(dir: string): string {
  return isDirectory(dir) || dir === path.dirname(dir) ? dir : nearestFolder(path.dirname(dir));
}
