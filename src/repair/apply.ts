import path from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { commandLine } from '../analysis/commands.js';
import { MqstoreError } from '../formats/errors.js';
import { toExactJson } from '../formats/exact-json.js';
import { JOURNAL_VERSION } from '../formats/journal.js';
import { explain, explained, ifPossible } from '../store/errors.js';
import { findUnfinished, readRepairs } from '../store/journals.js';
import type { StoreLayout } from '../store/layout.js';
import { statOf } from '../store/read.js';
import { signOfBroker } from '../store/witness.js';
import { chunksOf, Disk } from './disk.js';
import { Guard, refuseUnderBroker, type GuardOptions } from './guard.js';
import type { Loss } from './part.js';
import { findResumable, workOf, type RepairPlan, type Work } from './plan.js';
import { RefusalError } from './refusal.js';
import { copiesDir, RepairFolder, resolveBackupDir, type Side } from './repair-folder.js';

export interface ApplyOptions extends GuardOptions {
  /** Allows a plan that has `losses`. */
  acceptLoss?: boolean;
  /** Where to keep the originals and exports, instead of `<store>/.mqstore`. */
  backupDir?: string;
  /** Heeded until the first of the broker's files changes. From there on the repair runs to its end. */
  signal?: AbortSignal;
}

export interface RepairResult {
  /** False if the plan had nothing to do. */
  applied: boolean;
  /** The repair's id, and the folder that holds the files it replaced. */
  id?: string;
  backup?: string;
  /** A JSON Lines file of the messages that it gave up. */
  exportFile?: string;
  /** What is still wrong within the repair's scope, going by its own check. */
  problems: string[];
}

const EXPORT_FILE = 'skipped.jsonl';

/** Carries out a plan: journal first, copies next, and only then the store. */
export function applyRepair(plan: RepairPlan, options: ApplyOptions = {}): Promise<RepairResult> {
  return explained(() => {
    const work = workOf(plan);
    const { layout } = work;
    const backupDir = options.backupDir === undefined ? undefined : resolveBackupDir(layout, options.backupDir);
    if (work.live)
      throw new RefusalError(
        'broker-running',
        'A broker was running while the store was read. Stop it, then try again.',
      );
    if (!plan.changesNeeded) {
      refuseUnderBroker(layout);
      return { applied: false, problems: [] };
    }
    if (plan.losses.length > 0 && !options.acceptLoss) {
      const message = `This gives up ${plan.losses.join('; ')}. To go ahead, add --accept-loss: all of it is exported first.`;
      throw new RefusalError('loss-not-accepted', message);
    }
    const disk = new Disk(layout.root);
    return Guard.hold(layout, disk, options, async (guard) => {
      const resumed = settleUnfinished(work, disk, guard);
      if (resumed) return commit(resumed, guard, work);
      if (!work.change) return { applied: true, problems: [] };
      const { witness, edits, delayLevels } = work.change;
      const folder = RepairFolder.create(layout.root, disk, {
        formatVersion: JOURNAL_VERSION,
        command: work.command,
        createdAt: new Date().toISOString(),
        state: 'preparing',
        backupDir,
        steps: plan.steps.filter(({ kind }) => kind !== 'clear-repair').map(({ description }) => description),
        cost: plan.cost,
        delayLevels,
        witness,
        changes: edits.map(({ path, before, after }) => ({ path, before, after })),
      });
      await prepare(folder, guard, layout, work.change, options.signal);
      return commit(folder, guard, work);
    });
  });
}

function storeChanged(what: string): RefusalError {
  return new RefusalError('store-changed', `The store has changed since it was read: ${what}. Run the repair again.`);
}

/** Returns an interrupted repair if it is to be finished, and otherwise gets it out of the way. */
function settleUnfinished(
  { layout: { root }, unfinished, change }: Work,
  disk: Disk,
  guard: Guard,
): RepairFolder | undefined {
  const repair = findUnfinished(readRepairs(root));
  if (repair?.id !== unfinished?.id || repair?.journal.state !== unfinished?.journal.state)
    throw storeChanged('another repair has run');
  if (!repair) return undefined;
  const folder = new RepairFolder(root, disk, repair);
  if (!change && findResumable(root, [repair])) {
    folder.requireCopies('after');
    return folder;
  }
  guard.allowStarts(repair.dir);
  if (repair.journal.state === 'preparing') folder.discard();
  else folder.record('abandoned');
  return undefined;
}

/** A lack of rights, or of space for the copies, shows here, while the store is still as it was. */
async function prepare(
  folder: RepairFolder,
  guard: Guard,
  layout: StoreLayout,
  change: NonNullable<Work['change']>,
  signal?: AbortSignal,
) {
  try {
    folder.record('preparing');
    guard.blockStarts(folder.repair.dir);
    const sign = signOfBroker(layout.root, change.witness);
    if (sign) throw storeChanged(sign);
    const [changed] = folder.differences('before');
    if (changed) throw storeChanged(`${changed.path} is not what it was`);

    for (const { path: file, before, after, content } of change.edits) {
      await setImmediate();
      signal?.throwIfAborted();
      if (before.type === 'file') folder.keep(`before/${file}`, chunksOf(path.join(layout.root, file)), before);
      if (after.type === 'file') folder.keep(`after/${file}`, [content!()], after);
    }
    if (change.losses.length > 0) folder.keep(EXPORT_FILE, exportLines(change.losses));
    folder.requireCopies('after');
    folder.requireCopies('before');
    folder.requireAccess();
  } catch (error) {
    ifPossible(() => {
      guard.allowStarts(folder.repair.dir);
      folder.discard();
    });
    throw withOutcome(error, 'Nothing was changed.');
  }
}

function* exportLines(losses: readonly Loss[]): Generator<Uint8Array> {
  for (const { lines } of losses)
    for (const line of lines())
      yield Buffer.from(`${toExactJson(line)}
`);
}

async function commit(folder: RepairFolder, guard: Guard, work: Work): Promise<RepairResult> {
  const problems = await transition(folder, guard, 'after', work.layout.root, work.change?.check);
  const backup = copiesDir(folder.repair);
  const exportFile = statOf(path.join(backup, EXPORT_FILE)) && path.join(backup, EXPORT_FILE);
  return { applied: true, id: folder.repair.id, backup, exportFile, problems };
}

/** Takes the store to one side of a repair while starts are blocked, checks the result, and lets the broker back in. */
export async function transition(
  folder: RepairFolder,
  guard: Guard,
  side: Side,
  root: string,
  check?: () => Promise<string[]>,
) {
  try {
    folder.record(side === 'after' ? 'applying' : 'undoing');
    guard.blockStarts(folder.repair.dir);
    folder.converge(side);
    const problems = folder.differences(side).map((change) => `${change.path} does not hold what was written to it.`);
    problems.push(...((await check?.()) ?? []));
    guard.allowStarts(folder.repair.dir);
    folder.record(side === 'after' ? 'applied' : 'undone');
    return problems;
  } catch (error) {
    const choices = `finish it with the same command, or take the repair back with \`${commandLine('undo', root, {})}\``;
    const failure = withOutcome(error, `The work is unfinished, and the broker may not start until you ${choices}.`);
    throw failure instanceof Error ? Object.assign(failure, { unfinished: true }) : failure;
  }
}

function withOutcome(error: unknown, outcome: string): unknown {
  const known = explain(error);
  if (known instanceof MqstoreError && !(known instanceof RefusalError)) known.message += ` ${outcome}`;
  return known;
}
