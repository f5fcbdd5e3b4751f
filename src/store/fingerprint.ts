import path from 'node:path';
import type { Fingerprint, Journal, Probe, RepairState } from '../formats/journal.js';
import { isHalfway, parkedLocks, type StoredRepair } from './journals.js';
import { storePath, type StoreLayout } from './layout.js';
import { patchLog } from './log/patch-log.js';
import { readBytes, statOf } from './read.js';
import { segmentAt } from './segment-set.js';

/** Loaded on first use, since most runs of `verify` have no need of it. */
export const crypto = () => process.getBuiltinModule('node:crypto');

/** Enough for a record's header up to its store time, and for every field of the checkpoint. */
export const PROBE_SIZE = 64;

const SIGNS = { log: 'the log has grown', checkpoint: 'the checkpoint has changed' };

/**
 * Records enough of a stopped store to tell later whether a broker has run on it. `logEnds` are where the log ends
 * before and after the repair. The executor fills in what its own writes leave there.
 */
export function takeFingerprint(layout: StoreLayout, logEnds: readonly number[]): Fingerprint {
  const { root, logFileSize } = layout;
  const probe = (of: Probe['of'], file: string, position: number): Probe => {
    const bytes = Buffer.from(readBytes(path.resolve(root, file), position, PROBE_SIZE)).toString('hex');
    return { of, file, position, before: bytes, after: bytes };
  };
  const atEnds = [...new Set(logEnds)].map((end) => {
    // The end may be the first byte of a file that is yet to be made.
    const segment = segmentAt(patchLog(layout, [{ position: end, length: 1 }]).log, end, logFileSize)!;
    return probe('log', storePath(root, segment.path), end - segment.start);
  });
  return { probes: [...atEnds, probe('checkpoint', 'checkpoint', 0)], ...observe(root) };
}

/** How we know that a broker has run since a repair came to this state, if one has. */
export function signOfBroker(root: string, journal: Journal, state: RepairState = 'applied'): string | undefined {
  const { probes, lock } = journal.witness;
  const moved = probes.find((probe) => !isOurs(root, probe, state));
  if (moved) return SIGNS[moved.of];
  const now = observe(root);
  const sides = isHalfway(state) ? [false, true] : [state === 'applied'];
  if (!sides.some((isAfter) => now.aborted === hasAbort(journal, isAfter)))
    return `the abort file has ${now.aborted ? 'appeared' : 'gone'}`;
  if (now.lock && now.lock.identity === lock?.identity && now.lock.mtimeMs !== lock.mtimeMs) {
    return 'the lock has been taken';
  }
  return undefined;
}

/** A repair may take that file away. */
function hasAbort({ witness, changes }: Journal, isAfter: boolean): boolean {
  return witness.aborted && !(isAfter && changes.some((change) => change.path === 'abort'));
}

/** The same for a repair in any state. Where someone has lifted its block, a broker makes a lock file of its own. */
export function signSince(root: string, { id, journal }: StoredRepair): string | undefined {
  const lock = statOf(path.join(root, 'lock'));
  const isSecondLock =
    isHalfway(journal.state) && lock?.isFile() && lock.size > 0 && parkedLocks(root, id).some((file) => statOf(file));
  return signOfBroker(root, journal, journal.state) ?? (isSecondLock ? 'the lock has been taken' : undefined);
}

/** The finished repairs that `undo` can take back one after the other, newest first: those since a broker last ran. */
export function undoableRepairs(root: string, repairs: readonly StoredRepair[]): StoredRepair[] {
  const undoable: StoredRepair[] = [];
  const checkpointOf = ({ probes }: Fingerprint) => probes.find(({ of }) => of === 'checkpoint');
  for (const repair of repairs.filter(({ journal }) => journal.state !== 'undone').reverse()) {
    const { state, witness } = repair.journal;
    const later = undoable.at(-1)?.journal.witness;
    const hasRun = later
      ? later.aborted !== hasAbort(repair.journal, true) ||
        later.lock?.mtimeMs !== witness.lock?.mtimeMs ||
        checkpointOf(later)?.before !== checkpointOf(witness)?.after
      : signSince(root, repair) !== undefined;
    if (state !== 'applied' || hasRun) break;
    undoable.push(repair);
  }
  return undoable;
}

/** The delay levels that a repair has changed since a broker last ran. */
export function freshlyRepairedLevels(root: string, repairs: readonly StoredRepair[]): number[] {
  return repairs
    .filter(({ journal }) => journal.state === 'applied' && !signOfBroker(root, journal))
    .flatMap(({ journal }) => journal.delayLevels);
}

/** Halfway, a write may be torn, and a file that is being made reads as zeros. */
function isOurs(root: string, probe: Probe, state: RepairState): boolean {
  const [before, after] = [Buffer.from(probe.before, 'hex'), Buffer.from(probe.after, 'hex')];
  const now = readBytes(path.resolve(root, probe.file), probe.position, before.length);
  if (isHalfway(state)) return now.every((byte, i) => byte === before[i] || byte === after[i] || byte === 0);
  return (state === 'applied' ? after : before).equals(now);
}

function observe(root: string): Pick<Fingerprint, 'aborted' | 'lock'> {
  const lock = statOf(path.join(root, 'lock'));
  return {
    aborted: statOf(path.join(root, 'abort')) !== undefined,
    lock: lock?.isFile() ? { identity: `${lock.ino}:${lock.birthtimeMs}`, mtimeMs: lock.mtimeMs } : undefined,
  };
}
