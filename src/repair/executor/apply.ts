import path from 'node:path';
import { JOURNAL_VERSION } from '../../formats/journal.js';
import { exportLines, type Loss } from '../../plan/loss.js';
import { refusal, storeChanged } from '../../plan/refusal.js';
import { explained, ifPossible } from '../../store/errors.js';
import { PROBE_SIZE, signOfBroker } from '../../store/fingerprint.js';
import { EXPORT_FILE, findUnfinished, readRepairs } from '../../store/journals.js';
import { keepingFilesOpen } from '../../store/open-files.js';
import { realPath } from '../../store/platform.js';
import { statOf } from '../../store/read.js';
import { findResumable, hasConfigToRestore, writesOf } from '../interrupted.js';
import { workOf, type RepairPlan } from '../plan.js';
import type { Work } from '../work.js';
import { Disk } from './disk.js';
import { Guard, refuseUnderBroker, type GuardOptions } from './guard.js';
import { requireNamedDirs } from './outside.js';
import { RepairFolder, resolveBackupDir } from './repair-folder.js';
import { StreamFile } from './stream-file.js';
import { outcomeOf, setAside, transition, withOutcome, type RepairFault } from './transition.js';
import { option, say } from '../../formats/voice.js';
import { number } from '../../text/wording.js';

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
  /** The same, as data. */
  faults: RepairFault[];
}

const STILL_TO_DO = say(
  'The config files are back as they were, but the store is not repaired. Run the command again.',
  '配置文件已恢复原样，但存储尚未修复。请再运行一次该命令。',
);

/** Carries out a plan: journal first, copies next, and only then the store. */
export function applyRepair(plan: RepairPlan, options: ApplyOptions = {}): Promise<RepairResult> {
  return explained(() => {
    const work = workOf(plan);
    const { layout } = work;
    const backupDir = options.backupDir === undefined ? undefined : resolveBackupDir(layout, options.backupDir);
    if (work.live)
      throw refusal(
        'broker-running',
        say(
          'A broker was running while the store was read. Stop it, then try again.',
          '读取存储时有 Broker 在运行。请停掉它，再试一次。',
        ),
      );
    if (!work.change && !work.unfinished) {
      refuseUnderBroker(layout);
      return { applied: false, ...outcomeOf([]) };
    }
    requireNamedDirs(layout, writesOf(work), work.command);
    const losses = work.change?.losses.map(({ what }) => what) ?? [];
    if (losses.length > 0 && !options.acceptLoss) {
      const message = say(
        `This gives up ${losses.join('; ')}. To go ahead, add ${option('--accept-loss')}: all of it is exported first.`,
        `继续修复将丢失${plan.atLeast.skipped ? '至少' : ''} ${number(plan.cost.skipped)} 条消息（${losses.join('; ')}）。确认后请加上 --accept-loss：残留的内容会先导出，但其中无法读取的消息找不回来。`,
      );
      throw refusal('loss-not-accepted', message);
    }
    const disk = new Disk(layout.root);
    return Guard.hold(layout, disk, options, async (guard) => {
      const unfinished = findSame(work, disk);
      if (unfinished && !work.change && findResumable(layout.root, [unfinished.repair])) {
        unfinished.copies.require('after');
        return commit(unfinished, guard, work);
      }
      const restoresConfig = unfinished && hasConfigToRestore(layout.root, unfinished.repair);
      if (restoresConfig && work.change)
        throw storeChanged(say('a blocked start has rewritten config files', '一次被阻止的启动改写了配置文件'));
      if (unfinished) setAside(unfinished, guard);
      if (!work.change)
        return { applied: true, ...outcomeOf(restoresConfig ? [{ code: 'not-repaired', message: STILL_TO_DO }] : []) };
      const folder = RepairFolder.create(layout.root, disk, {
        formatVersion: JOURNAL_VERSION,
        command: work.command,
        store: realPath(layout.root),
        createdAt: new Date().toISOString(),
        state: 'preparing',
        backupDir,
        steps: work.change.steps,
        cost: work.change.cost,
        delayLevels: work.change.delayLevels,
        givenUp: work.change.givenUp,
        witness: structuredClone(work.change.fingerprint),
        changes: [],
      });
      try {
        await prepare(folder, guard, work.change, options.signal);
      } catch (error) {
        ifPossible(() => setAside(folder, guard));
        throw withOutcome(error, say('Nothing was changed.', '没有做任何修改。'), backupDir === undefined);
      }
      return commit(folder, guard, work);
    });
  });
}

/** The interrupted repair that the plan knows of, if there is one. */
function findSame({ layout: { root }, unfinished }: Work, disk: Disk): RepairFolder | undefined {
  const repair = findUnfinished(readRepairs(root));
  if (repair?.id !== unfinished?.id || repair?.journal.state !== unfinished?.journal.state)
    throw storeChanged(say('another repair has run', '另一次修复已经运行过'));
  return repair && new RepairFolder(root, disk, repair);
}

/** A lack of rights or of space shows here, while the store is still as it was. */
async function prepare(folder: RepairFolder, guard: Guard, change: NonNullable<Work['change']>, signal?: AbortSignal) {
  const { root, disk, copies, repair } = folder;
  const { journal } = repair;
  folder.draft();
  folder.config.save(disk);
  guard.blockStarts(repair.id);
  const sign = signOfBroker(root, journal, 'preparing');
  if (sign) throw storeChanged(sign);

  journal.changes = await copies.make(change.edits, signal);
  if (change.losses.length > 0)
    await keepingFilesOpen(() => writeExport(disk, path.join(copies.dir, EXPORT_FILE), change.losses));
  for (const probe of journal.witness.probes) {
    const ours = journal.changes.find((each) => each.path === probe.file);
    if (ours) probe.after = Buffer.from(copies.bytesAfter(ours, probe.position, PROBE_SIZE)).toString('hex');
  }
  copies.require('after');
  copies.require('before');
  folder.sides.requireAccess();
  folder.draft();
  folder.requireSpace('after');
  signal?.throwIfAborted();
}

function writeExport(disk: Disk, file: string, losses: readonly Loss[]): void {
  const stream = new StreamFile(disk, file, { staysCached: false });
  try {
    for (const loss of losses)
      for (const lines of exportLines(loss))
        stream.write(typeof lines === 'string' ? Buffer.from(`${lines}\n`) : lines);
    stream.sync();
  } finally {
    stream.close();
  }
}

async function commit(folder: RepairFolder, guard: Guard, work: Work): Promise<RepairResult> {
  const outcome = await transition(folder, guard, 'after', work.change?.check);
  const backup = folder.copies.dir;
  const exportFile = statOf(path.join(backup, EXPORT_FILE)) && path.join(backup, EXPORT_FILE);
  return { applied: true, id: folder.repair.id, backup, exportFile, ...outcome };
}
