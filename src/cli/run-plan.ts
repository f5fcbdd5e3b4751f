import type { Command } from 'commander';
import { refusal } from '../plan/refusal.js';
import { applyRepair } from '../repair/executor/apply.js';
import { doubtAboutBroker, refuseUnderBroker } from '../repair/executor/guard.js';
import { flagsNaming } from '../repair/executor/outside.js';
import { resolveBackupDir } from '../repair/executor/repair-folder.js';
import { noteOnRights } from '../repair/executor/rights.js';
import { writesOf } from '../repair/interrupted.js';
import { workOf, type RepairPlan } from '../repair/plan.js';
import { readLayout } from '../store/layout.js';
import { unnamedFolders } from '../store/outside.js';
import type { Finding } from '../subjects/index.js';
import type { SurveyOptions } from '../survey/survey.js';
import { commandLine } from '../text/commands.js';
import { parseZone, type Zone } from '../text/zone.js';
import { renderLeft, renderOutcome, renderPlan } from './render/plan.js';
import {
  addStoreFlags,
  addWritingFlags,
  EXIT,
  NO_COST,
  scanWith,
  surveyOptions,
  type Session,
  type StoreFlags,
} from './session.js';
import { printJson } from './terminal.js';
import { say } from '../formats/voice.js';
import { isElected } from '../store/replication.js';

export interface PlanFlags extends StoreFlags {
  dryRun?: boolean;
  brokerIsStopped?: boolean;
  acceptLoss?: boolean;
  backupDir?: string;
}

export function addPlanFlags(command: Command): Command {
  return addWritingFlags(addStoreFlags(command))
    .option('--accept-loss', say('allow giving up messages; they are exported first', '允许放弃消息；它们会先被导出'))
    .option(
      '--backup-dir <dir>',
      say(
        'keep the replaced files here instead of in <store>/.mqstore',
        '把被替换的文件保存在这里，而不是 <store>/.mqstore',
      ),
    );
}

interface PlanView<Plan> {
  render?: (plan: Plan, zone: Zone) => void;
  /** Which of the errors that a plan leaves are this command's to answer for. */
  isInScope?: (finding: Finding) => boolean;
  /** False if the plan is made without reading the log, and so cannot vouch for a start. */
  checksStore?: boolean;
}

function tuneEngine(): void {
  const { setFlagsFromString } = process.getBuiltinModule('node:v8');
  // On a host with much memory, V8 lets garbage grow to several times what a large plan holds.
  setFlagsFromString('--heap-growing-percent=20');
  // A plan runs hundreds of functions a few thousand times each. Node 20 has only the slow compiler to optimize them
  // with, which then takes more of two cores than the plan does.
  if (process.versions.v8.startsWith('11.3.'))
    setFlagsFromString('--interrupt-budget=300000 --max-inlined-bytecode-size-cumulative=200');
}

/** What every command that makes a plan does: plan, show, apply, and say what comes next. */
export async function runPlan<Plan extends RepairPlan>(
  session: Session,
  given: string | undefined,
  flags: PlanFlags,
  makePlan: (store: string, options: SurveyOptions, zone: Zone) => Promise<Plan>,
  { render = renderPlan, isInScope, checksStore = true }: PlanView<Plan> = {},
): Promise<void> {
  session.known = { changesNeeded: null, applied: false, cost: NO_COST };
  const { dryRun = false, acceptLoss = false, backupDir, brokerIsStopped } = flags;
  const zone = parseZone(flags.tz);
  const store = session.openWith(given, flags.conf, !dryRun);
  const options = surveyOptions(flags);
  // Applying checks these too, but only after a scan that can take minutes.
  const layout = readLayout(store, { ...options, lazy: true });
  const copies = backupDir === undefined ? undefined : resolveBackupDir(layout, backupDir);
  if (!dryRun) refuseUnderBroker(layout);

  // Not at once: under other flags, V8 compiles anew all of Node that is yet to load, in each thread.
  setTimeout(tuneEngine, 200).unref();
  const plan = await scanWith(flags, (scan) => makePlan(store, scan, zone));
  const { change, unfinished } = workOf(plan);
  const changes = change?.edits ?? unfinished?.journal.changes ?? [];
  const lacksRights = dryRun && plan.changesNeeded && noteOnRights(layout.root, changes, copies);
  const doubt = dryRun && plan.changesNeeded && !brokerIsStopped && doubtAboutBroker(layout);
  plan.notes.push(...[doubt, lacksRights].filter((note) => typeof note === 'string'));
  session.known = { ...plan, applied: false };
  if (!session.json) render(plan, zone);
  const left = plan.otherErrors.filter((finding) => isInScope?.(finding));
  if (left.length > 0 && !plan.changesNeeded) {
    if (!session.json) renderLeft(left);
    throw refusal(
      'needs-your-action',
      say(
        'mqstore cannot repair these errors by itself. Each says what to do.',
        'mqstore 无法自行修复这些错误。每一项都说明了该怎么做。',
      ),
    );
  }
  const result = dryRun
    ? { applied: false, problems: [], faults: [] }
    : await applyRepair(plan, { acceptLoss, backupDir, brokerIsStopped, signal: session.deferInterrupts() });
  const ok = result.problems.length === 0 && (dryRun || left.length === 0);
  session.exitCode = ok ? EXIT.ok : EXIT.errors;
  const lacking = [
    ...(dryRun ? flagsNaming(unnamedFolders(layout, writesOf(workOf(plan)))) : []),
    ...(plan.losses.length > 0 && !acceptLoss ? ['--accept-loss'] : []),
    ...(doubt ? ['--broker-is-stopped'] : []),
  ];
  const command = (name: string) => commandLine(name, store, options);
  if (session.json) printJson({ ok, dryRun, ...plan, ...result });
  else
    renderOutcome(plan, result, {
      lacking,
      left,
      checksStore,
      isOfGroup: isElected(layout),
      lacksRights: Boolean(lacksRights),
      command,
    });
}
