import { InvalidArgumentError, type Command } from 'commander';
import { commandLine } from '../../analysis/commands.js';
import { count, duration, excerpt, number } from '../../analysis/wording.js';
import { applyRepair, type RepairResult } from '../../repair/apply.js';
import type { DelayRepairOptions } from '../../repair/delay/options.js';
import { planDelayRepair } from '../../repair/delay/plan-delay.js';
import { refuseUnderBroker } from '../../repair/guard.js';
import type { RepairPlan } from '../../repair/plan.js';
import { resolveBackupDir } from '../../repair/repair-folder.js';
import { readLayout } from '../../store/layout.js';
import { parseCount } from '../numbers.js';
import { withProgress } from '../progress.js';
import { countFindings } from '../render-findings.js';
import {
  addCommand,
  addStoreFlags,
  addWritingFlags,
  EXIT,
  NO_COST,
  surveyOptions,
  type Session,
  type StoreFlags,
} from '../session.js';
import { out, printJson } from '../terminal.js';
import { formatTime, parseTime, parseZone, type Zone } from '../time.js';

interface Flags extends StoreFlags, Pick<DelayRepairOptions, 'level' | 'set'> {
  dryRun?: boolean;
  brokerIsStopped?: boolean;
  skipOlderThan?: string;
  acceptLoss?: boolean;
  backupDir?: string;
}

const TOPICS_SHOWN = 10;

export function addRepairDelay(program: Command, session: Session): void {
  addWritingFlags(addStoreFlags(addCommand(program, 'repair-delay', 'get delayed messages and retries moving again')))
    .option('--level <n>', 'repair this delay level only', parseCount)
    .option('--set <offset|start|end>', "with --level: set that level's cursor by hand", parseSet)
    .option('--skip-older-than <time>', 'give up due messages stored before this: 2h, or "2025-03-01 14:30:00"')
    .option('--accept-loss', 'allow giving up messages; they are exported first')
    .option('--backup-dir <dir>', 'keep the replaced files here instead of in <store>/.mqstore')
    .addHelpText('after', '\nExample:\n  mqstore repair-delay /data/store --dry-run')
    .action(async (given: string | undefined, flags: Flags) => {
      session.known = { changesNeeded: null, applied: false, cost: NO_COST };
      const { dryRun = false, level, set, acceptLoss, backupDir, brokerIsStopped } = flags;
      const zone = parseZone(flags.tz);
      const skipOlderThan = flags.skipOlderThan === undefined ? undefined : parseTime(flags.skipOlderThan, zone);
      const store = session.openWith(given, flags.conf, !dryRun);
      const options = { ...surveyOptions(flags), level, set, skipOlderThan };
      // Applying checks these too, but only after a scan that can take minutes.
      const layout = readLayout(store, options);
      if (backupDir !== undefined) resolveBackupDir(layout, backupDir);
      if (!dryRun) refuseUnderBroker(layout);

      const plan = await withProgress((onProgress) => planDelayRepair(store, { ...options, onProgress }));
      session.known = { ...plan, applied: false };
      if (!session.json) renderPlan(plan, zone);
      const result = dryRun
        ? { applied: false, problems: [] }
        : await applyRepair(plan, { acceptLoss, backupDir, brokerIsStopped, signal: session.deferInterrupts() });
      session.exitCode = result.problems.length > 0 ? EXIT.errors : EXIT.ok;
      if (session.json) printJson({ ok: result.problems.length === 0, dryRun, ...plan, ...result });
      else renderOutcome(plan, result, flags, (command) => commandLine(command, store, options));
    });
}

function parseSet(text: string): DelayRepairOptions['set'] {
  if (text === 'start' || text === 'end') return text;
  if (!/^(\d{1,19}|\d{1,3}(,\d{3}){1,6})$/.test(text))
    throw new InvalidArgumentError('Give a queue offset, start or end.');
  return BigInt(text.replaceAll(',', ''));
}

function renderPlan(
  { changesNeeded, provisional, steps, cost, releases, skippedEarlier, notes }: RepairPlan,
  zone: Zone,
): void {
  if (changesNeeded) {
    out.blank();
    out.line(provisional ? 'Provisional plan, since the store is live or read-only:' : 'Plan:');
    steps.forEach(({ description }, i) => out.paragraph(`  ${i + 1}. `, description));
    if (releases.length > 0) {
      out.blank();
      const rows = releases.slice(0, TOPICS_SHOWN).map(({ topic, messages, oldest, newest }) => {
        const [from, to] = [newest, oldest].map((time) => duration(Date.now() - time));
        return [
          excerpt(topic),
          number(messages),
          from === to || newest - oldest < 60_000 ? to! : `${from!} to ${to!}`,
          formatTime(oldest, zone),
        ];
      });
      out.table(['Releases to topic', 'Messages', 'Age', 'Oldest stored'], rows, [0, 2, 3]);
      if (releases.length > TOPICS_SHOWN)
        out.line(`  and ${count(releases.length - TOPICS_SHOWN, 'more topic')} (--json lists them)`);
    }
    out.blank();
    out.line(
      `Messages: ${number(cost.recovered)} recovered, ${number(cost.skipped)} skipped, ${number(cost.duplicated)} delivered twice.`,
      'bold',
    );
  } else if (cost.duplicated > 0) {
    out.paragraph(
      'Note: ',
      `${count(cost.duplicated, 'message')} will be delivered again, as undelivered ones lie before them.`,
    );
  }
  if (skippedEarlier > 0)
    out.paragraph('Note: ', `This leaves alone the ${count(skippedEarlier, 'message')} that had been skipped before.`);
  for (const note of notes) out.paragraph('Note: ', note);
}

function renderOutcome(plan: RepairPlan, result: RepairResult, flags: Flags, command: (name: string) => string): void {
  out.blank();
  if (!plan.changesNeeded) {
    out.line(
      `Nothing to do${plan.provisional ? ' (provisional, since the store is live or read-only)' : ''}.`,
      'green',
    );
  } else if (!result.applied) {
    const needs = plan.cost.skipped > 0 && !flags.acceptLoss ? ', and add --accept-loss' : '';
    out.paragraph('', `Dry run: nothing was written. To apply the plan, drop --dry-run${needs}.`);
  } else if (result.problems.length > 0) {
    out.line('The repair was applied, but its check failed:', 'red');
    for (const problem of result.problems) out.paragraph('  - ', problem);
    out.line(`Do not start the broker. Take it back: ${command('undo')}`);
    return;
  } else {
    out.line('Repaired, and checked.', 'green');
    if (result.backup !== undefined) out.line(`  Originals: ${result.backup}`);
    if (result.exportFile !== undefined) out.line(`  Skipped:   ${result.exportFile}`);
    if (result.id !== undefined) out.line(`  Undo:      ${command('undo')}  (until a broker has run)`);
  }
  if (plan.otherErrors.length > 0) {
    const codes = [...new Set(plan.otherErrors.map(({ code }) => code))].join(', ');
    out.paragraph(
      '',
      `The store has ${count(countFindings(plan.otherErrors), 'other error')} (${codes}). Before you start the broker, run \`${command('verify')}\`.`,
    );
  } else if (result.applied) {
    out.paragraph(
      '',
      `Now start the broker. To confirm, run \`${command('verify')}\` a minute later: nothing should be stuck.`,
    );
  }
}
