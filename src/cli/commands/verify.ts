import { Option, type Command } from 'commander';
import type { Severity } from '../../findings/finding.js';
import { count } from '../../text/wording.js';
import { parseZone } from '../../text/zone.js';
import { verify, type VerifyReport } from '../../verify/verify.js';
import { countFindings, renderFindings } from '../render/findings.js';
import { renderAlarm, renderForecast, warnOfStart } from '../render/forecast.js';
import { renderLevels, renderPop, renderTimers } from '../render/scheduled.js';
import { addCommand, addStoreFlags, EXIT, scanWith, type Session, type StoreFlags } from '../session.js';
import { out, printJson } from '../terminal.js';

interface Flags extends StoreFlags {
  failOn: 'error' | 'warning' | 'start';
  quick?: boolean;
}

const HELP = `
It works while the broker runs. Each finding says what to run next.

Examples:
  mqstore verify /data/store --conf conf/broker.conf
  mqstore verify /data/store --broker-version 4.9.7 --quick --fail-on start`;

export function addVerify(program: Command, session: Session): void {
  addStoreFlags(addCommand(program, 'verify', 'say what is wrong with a store; changes nothing'))
    .option('--quick', 'read only the end of the log, as a start does')
    .addOption(
      new Option(
        '--fail-on <severity>',
        'exit with 1 from this severity up; with start, unless a start is known to be safe',
      )
        .choices(['error', 'warning', 'start'])
        .default('error'),
    )
    .addHelpText('after', HELP)
    .action(async (given: string | undefined, flags: Flags) => {
      parseZone(flags.tz);
      const store = session.openWith(given, flags.conf);
      const report = await scanWith(flags, (options) => verify(store, { ...options, quick: flags.quick }));
      session.exitCode = fails(report, flags.failOn) ? EXIT.errors : EXIT.ok;
      if (session.json) printJson(report);
      else render(report, flags.quick);
    });
}

function fails({ ok, findings, forecast }: VerifyReport, failOn: Flags['failOn']): boolean {
  if (failOn === 'start') return !forecast.safe;
  return !ok || findings.some(({ severity }) => severity === failOn);
}

function render(report: VerifyReport, quick = false): void {
  const { live, checked, delayLevels, timers, forecast, findings, notChecked } = report;
  renderAlarm(forecast, live, !report.ok);
  out.line(
    `Checked ${count(checked.records, 'record')} in ${count(checked.logFiles, 'log file')}, and ${count(checked.queues, 'queue')}.`,
  );
  if (quick) {
    const leftOut = notChecked.find(({ part }) => part === 'older records');
    const whole = 'A start reads all of this log, so the quick check left none of it out.';
    out.text(leftOut ? `${leftOut.reason} The counts are of the rest.` : whole);
  }
  const otherLog = notChecked.find(({ part }) => part === "the conf's log");
  if (otherLog) out.text(otherLog.reason, 'yellow');
  if (live) out.line('A broker is running on this store. What it wrote meanwhile was not judged.');
  if (delayLevels.length > 0) {
    out.blank();
    renderLevels(delayLevels);
  }
  if (timers) renderTimers(timers);
  if (report.pop) renderPop(report.pop);
  renderFindings(findings);
  out.blank();
  renderForecast(forecast);
  if (notChecked.length > 0) out.paragraph('Not checked: ', `${notChecked.map(({ part }) => part).join(', ')}.`);
  const total = (kind: Severity) => countFindings(findings.filter(({ severity }) => severity === kind));
  const [errors, warnings] = [total('error'), total('warning')];
  const summary = `${errors === 0 ? 'No errors' : count(errors, 'error')}, ${warnings === 0 ? 'no warnings' : count(warnings, 'warning')}`;
  const warning = errors === 0 ? warnOfStart(forecast) : undefined;
  if (warning) out.line(`${summary}, but ${warning}.`, 'red');
  else out.line(`${summary}.`, errors > 0 ? 'red' : warnings > 0 ? 'yellow' : 'green');
}
