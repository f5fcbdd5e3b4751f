import { Option, type Command } from 'commander';
import type { Severity } from '../../findings/finding.js';
import { count, number } from '../../text/wording.js';
import { parseZone } from '../../text/zone.js';
import { verify, type VerifyReport } from '../../verify/verify.js';
import { countFindings, renderFindings, renderFirstStep } from '../render/findings.js';
import { renderAlarm, renderForecast, warnOfStart } from '../render/forecast.js';
import { renderLevels, renderPop, renderTimers } from '../render/scheduled.js';
import { addCommand, addStoreFlags, EXIT, scanWith, type Session, type StoreFlags } from '../session.js';
import { out, printJson } from '../terminal.js';
import { say } from '../../formats/voice.js';
import { helpOf } from '../help.js';
import { mostAtStart } from '../../broker/report.js';
import { MqstoreError } from '../../formats/errors.js';
import { type MetricsFlag, metricsOption, metricsFile, verifyMetrics } from '../metrics.js';
import { parseCount } from '../numbers.js';

interface Flags extends StoreFlags, MetricsFlag {
  maxRepeats?: number;
  failOn: 'error' | 'warning' | 'start';
  quick?: boolean;
}

const HELP = helpOf(
  say(
    `It works while the broker runs. Each finding says what to run next.`,
    `Broker 运行时也可以使用。每个诊断项都会给出下一步的命令。`,
  ),
  `
  mqstore verify /data/store --conf conf/broker.conf
  mqstore verify /data/store --broker-version 4.9.7 --quick --fail-on start`,
);

export function addVerify(program: Command, session: Session): void {
  addStoreFlags(
    addCommand(
      program,
      'verify',
      say('say what is wrong with a store; changes nothing', '说明存储哪里有问题；不做任何修改'),
    ),
  )
    .option('--quick', say('read only the end of the log, as a start does', '像启动时那样，只读取 CommitLog 的末尾'))
    .addOption(
      new Option(
        '--fail-on <severity>',
        say(
          'exit with 1 from this severity up; with start, unless a start is known to be safe',
          '达到该级别时以 1 退出；start 表示除非确知启动安全，否则以 1 退出',
        ),
      )
        .choices(['error', 'warning', 'start'])
        .default('error'),
    )
    .option(
      '--max-repeats <n>',
      say(
        'with --fail-on start: also fail if the start delivers more messages twice',
        '与 --fail-on start 同用：启动会重复投递的消息超过这个数时也失败',
      ),
      parseCount,
    )
    .addOption(metricsOption())
    .addHelpText('after', HELP)
    .action(async (given: string | undefined, flags: Flags) => {
      parseZone(flags.tz);
      if (flags.maxRepeats !== undefined && flags.failOn !== 'start')
        throw new MqstoreError('usage', '--max-repeats needs --fail-on start.');
      const store = session.openWith(given, flags.conf);
      const metrics = metricsFile(flags, store);
      const report = await scanWith(flags, (options) => verify(store, { ...options, quick: flags.quick }));
      const [repeats, { maxRepeats = Infinity }] = [mostAtStart(report.forecast, 'repeated'), flags];
      session.exitCode = fails(report, flags.failOn) || repeats > maxRepeats ? EXIT.errors : EXIT.ok;
      metrics?.write(verifyMetrics(report));
      if (session.json) printJson(report);
      else render(report, flags.quick);
      if (!session.json && repeats > maxRepeats)
        out.text(
          say(
            `The next start may deliver ${count(repeats, 'message')} twice, which is over --max-repeats.`,
            `下次启动可能重复投递 ${number(repeats)} 条消息，超过了 --max-repeats。`,
          ),
          'red',
        );
    });
}

function fails({ ok, findings, forecast }: VerifyReport, failOn: Flags['failOn']): boolean {
  if (failOn === 'start') return !forecast.safe;
  return !ok || findings.some(({ severity }) => severity === failOn);
}

function render(report: VerifyReport, quick = false): void {
  const { live, checked, delayLevels, timers, forecast, findings, notChecked } = report;
  renderAlarm(forecast, live, !report.ok);
  const printed = renderFirstStep(findings);
  out.line(
    say(
      `Checked ${count(checked.records, 'record')} in ${count(checked.logFiles, 'log file')}, and ${count(checked.queues, 'queue')}.`,
      `已检查 ${number(checked.logFiles)} 个 CommitLog 文件中的 ${number(checked.records)} 条记录，以及 ${number(checked.queues)} 个队列。`,
    ),
  );
  if (quick) {
    const leftOut = notChecked.find(({ part }) => part === 'older records');
    const whole = say(
      'A start reads all of this log, so the quick check left none of it out.',
      '启动时会读取整个 CommitLog，所以快速检查没有略过任何部分。',
    );
    out.text(
      leftOut
        ? say(`${leftOut.reason} The counts are of the rest.`, `${leftOut.reason} 以上数字只统计其余部分。`)
        : whole,
    );
  }
  const otherLog = notChecked.find(({ part }) => part === "the conf's log");
  if (otherLog) out.text(otherLog.reason, 'yellow');
  if (live)
    out.line(
      say(
        'A broker is running on this store. What it wrote meanwhile was not judged.',
        '有 Broker 正在这份存储上运行。它在检查期间写入的内容未作判断。',
      ),
    );
  if (delayLevels.length > 0) {
    out.blank();
    renderLevels(delayLevels);
  }
  if (timers) renderTimers(timers);
  if (report.pop) renderPop(report.pop);
  renderFindings(findings, printed);
  out.blank();
  renderForecast(forecast);
  if (notChecked.length > 0)
    out.paragraph(say('Not checked: ', '未检查：'), `${notChecked.map(({ part }) => part).join(', ')}.`);
  const total = (kind: Severity) => countFindings(findings.filter(({ severity }) => severity === kind));
  const [errors, warnings] = [total('error'), total('warning')];
  const summary = say(
    `${errors === 0 ? 'No errors' : count(errors, 'error')}, ${warnings === 0 ? 'no warnings' : count(warnings, 'warning')}`,
    `${errors === 0 ? '没有错误' : `${number(errors)} 个错误`}，${warnings === 0 ? '没有警告' : `${number(warnings)} 个警告`}`,
  );
  const warning = errors === 0 ? warnOfStart(forecast) : undefined;
  if (warning) out.line(say(`${summary}, but ${warning}.`, `${summary}，但${warning}。`), 'red');
  else out.line(summary + say('.', '。'), errors > 0 ? 'red' : warnings > 0 ? 'yellow' : 'green');
}
