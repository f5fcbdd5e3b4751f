import path from 'node:path';
import type { Witness } from '../formats/journal.js';
import { storePath, type StoreLayout } from './layout.js';
import { readBytes, statOf } from './read.js';
import { segmentAt } from './segment-set.js';

/** Loaded on first use, since most runs of `verify` have no need of it. */
export const crypto = () => process.getBuiltinModule('node:crypto');

export function sha256(bytes: Uint8Array): string {
  return crypto().createHash('sha256').update(bytes).digest('hex');
}

/** Records enough of a stopped store to tell later whether a broker has run on it. */
export function takeWitness(layout: StoreLayout, logEnd: number): Witness {
  const segment = segmentAt(layout.log, logEnd, layout.logFileSize);
  const end = segment && { file: storePath(layout.root, segment.path), position: logEnd - segment.start };
  return observe(layout.root, end);
}

/** How we know that a broker has run since the witness was taken, if one has. */
export function signOfBroker(root: string, witness: Witness): string | undefined {
  const now = observe(root, witness.logEnd);
  if (now.logEnd?.sha256 !== witness.logEnd?.sha256) return 'the log has grown';
  if (now.aborted !== witness.aborted) return `the abort file has ${now.aborted ? 'appeared' : 'gone'}`;
  if (now.checkpointSha256 !== witness.checkpointSha256) return 'the checkpoint has changed';
  if (now.lock && now.lock.identity === witness.lock?.identity && now.lock.mtimeMs !== witness.lock.mtimeMs) {
    return 'the lock has been taken';
  }
  return undefined;
}

function observe(root: string, logEnd: { file: string; position: number } | undefined): Witness {
  const lock = statOf(path.join(root, 'lock'));
  return {
    logEnd: logEnd && { ...logEnd, sha256: sha256(readBytes(path.resolve(root, logEnd.file), logEnd.position, 128)) },
    checkpointSha256: sha256(readBytes(path.join(root, 'checkpoint'), 0, 4096)),
    aborted: statOf(path.join(root, 'abort')) !== undefined,
    lock: lock?.isFile() ? { identity: `${lock.ino}:${lock.birthtimeMs}`, mtimeMs: lock.mtimeMs } : undefined,
  };
}
