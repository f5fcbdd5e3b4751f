import { commandLine } from '../../text/commands.js';
import { MqstoreError } from '../../formats/errors.js';
import { explain } from '../../store/errors.js';
import { startsAreBlocked } from '../../store/journals.js';
import type { StoreLayout } from '../../store/layout.js';
import type { Guard } from './guard.js';
import type { Side } from '../../plan/path-state.js';
import { RefusalError } from '../../plan/refusal.js';
import type { RepairFolder } from './repair-folder.js';
import { option, say } from '../../formats/voice.js';

/** Takes the store to one side of a repair while starts are blocked, checks the result, and lets the broker back in. */
export async function transition(folder: RepairFolder, guard: Guard, side: Side, check?: () => Promise<string[]>) {
  const { disk, repair, sides, config } = folder;
  const wasWhole = repair.journal.state === 'applied';
  try {
    if (repair.journal.state !== 'preparing') getReady(folder, side);
  } catch (error) {
    throw withOutcome(error, wasWhole ? say('Nothing was changed.', '没有做任何修改。') : whatNext(guard.layout));
  }
  try {
    folder.record(side === 'after' ? 'applying' : 'undoing');
    blockStarts(folder, guard, wasWhole);
    sides.converge(side);
    config.restore(disk, folder.copies);
    const faults = sides.differences(side).map(({ path: file }): RepairFault => ({
      code: 'file-differs',
      file,
      message: `${file} does not hold what was written to it.`,
    }));
    for (const message of (await check?.()) ?? []) faults.push({ code: 'check-failed', message });
    guard.allowStarts(repair.id);
    config.drop(disk);
    folder.record(side === 'after' ? 'applied' : 'undone');
    return outcomeOf(faults);
  } catch (error) {
    if (error instanceof RefusalError && repair.journal.state === 'applied') throw error;
    const failure = withOutcome(error, whatNext(guard.layout));
    throw failure instanceof Error ? Object.assign(failure, { unfinished: true }) : failure;
  }
}

/** A broker that gets in just ahead of an undo finds the store whole, so that is how it is left. */
function blockStarts(folder: RepairFolder, guard: Guard, wasWhole: boolean): void {
  try {
    guard.blockStarts(folder.repair.id);
  } catch (error) {
    if (wasWhole && error instanceof RefusalError) {
      guard.allowStarts(folder.repair.id);
      folder.config.drop(folder.disk);
      folder.record('applied');
    }
    throw error;
  }
}

/** What `prepare` does for a new repair. On a full disk, the change itself comes before a copy of the config. */
function getReady(folder: RepairFolder, side: Side): void {
  const { disk, config } = folder;
  const isFresh = folder.repair.journal.state === 'applied';
  folder.sides.requireAccess();
  if (isFresh) config.drop(disk);
  try {
    config.save(disk);
    if (isFresh) folder.requireSpace(side);
  } catch (error) {
    if (!isShortOfSpace(explain(error))) throw error;
    if (!isFresh) return;
    config.drop(disk);
    folder.requireSpace(side);
  }
}

function isShortOfSpace(error: unknown): boolean {
  return error instanceof MqstoreError && error.code === 'disk-full';
}

function whatNext({ root, confFile, namedDirs }: StoreLayout): string {
  const undo = commandLine('undo', root, { conf: confFile, logDirs: namedDirs });
  return say(
    `The work is unfinished, and the broker may not start until you finish it with the same command, or take the repair back with \`${undo}\`.`,
    `工作尚未完成。在你用同一条命令完成它，或用 \`${undo}\` 撤销之前，Broker 可能无法启动。`,
  );
}

/** Gets a repair out of the way that had changed nothing yet, or that a broker has overtaken. */
export function setAside(folder: RepairFolder, guard: Guard): void {
  const { root, disk, repair } = folder;
  const isPreparing = repair.journal.state === 'preparing';
  if (!isPreparing) folder.sides.removeTemps();
  else if (startsAreBlocked(root)) folder.config.restore(disk, folder.copies);
  guard.allowStarts(repair.id);
  if (isPreparing && !folder.copies.hasUnexpected()) folder.discard();
  else folder.record(isPreparing ? 'undone' : 'abandoned');
}

/** Adds to an error what it means for the store. `couldMoveCopies` if `--backup-dir` may be the way round it. */
export function withOutcome(error: unknown, outcome: string, couldMoveCopies = false): unknown {
  const known = explain(error);
  if (!(known instanceof MqstoreError) || known instanceof RefusalError) return known;
  if (couldMoveCopies && isShortOfSpace(known))
    known.message += say(
      ` Or give ${option('--backup-dir')} a folder on another disk.`,
      '或者用 --backup-dir 指定另一块磁盘上的目录。',
    );
  known.message += ` ${outcome}`;
  return known;
}

/** Something that is wrong after a repair or an undo. */
export interface RepairFault {
  /** A file is not as it was written; the repair's own check fails; or the repair has yet to be run. */
  code: 'file-differs' | 'check-failed' | 'not-repaired';
  file?: string;
  message: string;
}

export function outcomeOf(faults: RepairFault[]): { problems: string[]; faults: RepairFault[] } {
  return { problems: faults.map(({ message }) => message), faults };
}
