import { say } from '../../formats/voice.js';
import type { CodeExplanation, ExplainReport, LogExplanation } from '../../inspect/explain/report.js';
import { suggestsTimes } from '../../inspect/explain/rules.js';
import { suggest } from '../../inspect/explain/suggest.js';
import { count, number } from '../../text/wording.js';
import { out } from '../terminal.js';
import { groupBy, loggedSpan, SEVERITIES } from './common.js';

const SHOWN_OF_A_KIND = 6;
const UNKNOWN_SHOWN = 5;
const VERDICTS = {
  'needs-action': say('needs action', '需要处理'),
  depends: say('depends', '视情况而定'),
  harmless: say('harmless', '没有影响'),
};

export function renderExplanation(report: ExplainReport): void {
  const { codes, entries, store } = report;
  let isFirst = store === null;
  const gap = () => {
    if (!isFirst) out.blank();
    isFirst = false;
  };
  for (const code of codes) {
    gap();
    renderCode(code);
  }
  if (codes.length > 0 && report.lines.total === 0) return;

  const harmless = entries.filter(({ verdict }) => verdict === 'harmless');
  let previous: Steps | undefined;
  for (const kind of byKind(entries.filter(({ verdict }) => verdict !== 'harmless'))) {
    gap();
    previous = renderKind(kind, previous);
  }
  if (harmless.length > 0) {
    gap();
    out.line(VERDICTS.harmless, 'green');
    for (const kind of byKind(harmless)) renderEntries(kind);
  }
  if (report.unknown.length > 0) {
    gap();
    renderUnknown(report);
  }
  gap();
  renderSummary(report);
}

function renderCode({ code, severity, meaning, consequence, remedy, command }: CodeExplanation): void {
  out.line(`${SEVERITIES[severity]} ${code}`, 'bold');
  out.paragraph('  ', meaning);
  out.paragraph(say('  Risk: ', '  风险：'), consequence);
  out.paragraph(say('  Fix:  ', '  处理：'), remedy);
  out.command(command);
}

function byKind(entries: LogExplanation[]): LogExplanation[][] {
  return [...groupBy(entries, ({ verdict, kind, advice = '' }) => `${verdict} ${kind} ${advice}`).values()];
}

/** Advice, and then commands. */
type Steps = (string | undefined)[];

/** Entries of one kind share a heading, and give their advice once. So do two kinds that one event logs. */
function renderKind(entries: LogExplanation[], previous: Steps | undefined): Steps {
  const { verdict, kind, advice } = entries[0]!;
  out.line(VERDICTS[verdict] + say(': ', '：') + kind, verdict === 'needs-action' ? 'red' : 'yellow');
  const shown = renderEntries(entries);
  const commands = [...new Set(shown.flatMap((entry) => entry.command ?? []))];
  const steps = [advice, ...commands];
  if (advice !== undefined && steps.join('\n') === previous?.join('\n')) {
    out.line(say('  Next: As above.', '  下一步：同上。'));
    return steps;
  }
  if (advice !== undefined) out.paragraph(say('  Next: ', '  下一步：'), advice);
  for (const command of commands) out.command(command);
  return steps;
}

function renderEntries(entries: LogExplanation[]): LogExplanation[] {
  const shown = entries.filter(({ standsForOthers }) => !standsForOthers).slice(0, SHOWN_OF_A_KIND);
  for (const { count: lines, firstLogged, lastLogged, example, meaning, inStore } of shown) {
    const span = firstLogged === undefined ? '' : `, ${loggedSpan(firstLogged, lastLogged!)}`;
    out.paragraph('  - ', meaning);
    if (inStore !== undefined) out.paragraph(say('    In the store: ', '    存储中：'), inStore);
    const start = example.length > 72 ? `${example.slice(0, 69)}...` : example;
    out.line(`    ${say(count(lines, 'line'), `${number(lines)} 行`)}${span}: ${start}`, 'dim');
  }
  const hidden = entries.reduce((sum, entry) => sum + (shown.includes(entry) ? 0 : entry.count), 0);
  if (hidden > 0)
    out.line(
      say(
        `  - and ${count(hidden, 'more line')} like these (--json lists more)`,
        `  - 另有 ${number(hidden)} 行同类日志（--json 会列出更多）`,
      ),
    );
  return shown;
}

function renderUnknown({ unknown, lines, store }: ExplainReport): void {
  const shown = unknown.slice(0, UNKNOWN_SHOWN);
  out.line(say('not understood', '无法识别'), 'yellow');
  for (const { example, count: times } of shown) out.line(`  - ${count(times, 'line')}: ${example}`);
  const rest = shown.reduce((sum, line) => sum - line.count, lines.unknownWarnings + lines.unknownOther);
  if (rest > 0) out.line(say(`  - and ${count(rest, 'other line')}`, `  - 另有 ${number(rest)} 行`));
  if (shown.some(({ example }) => example.includes('Completed request:'))) {
    out.line(
      say(
        "  This looks like Kafka's request log, which `mqstore kafka-latency` reads.",
        '  这像是 Kafka 的请求日志，可以用 `mqstore kafka-latency` 读取。',
      ),
    );
  }
  const id = shown.map(({ example }) => /\b[\dA-F]{32}(?:[\dA-F]{24})?\b/.exec(example)?.[0]).find(Boolean);
  if (id !== undefined) {
    out.line(
      say(
        '  One of these holds what may be a message id. To see what became of that message:',
        '  其中一行可能含有消息 id。要查看那条消息的去向：',
      ),
    );
    out.command(suggest(['trace', id], { root: store ?? undefined, options: {}, timeZone: undefined }));
  }
}

function renderSummary({ entries, lines, incomplete, timeZone, store }: ExplainReport): void {
  for (const cause of incomplete) out.text(cause);
  if (lines.total === 0) {
    out.line(say('The input is empty, so there is nothing to explain.', '输入是空的，没有可解释的内容。'), 'yellow');
    return;
  }
  const unknown = lines.unknownWarnings + lines.unknownOther;
  const parts = [
    say(`${number(lines.explained)} explained`, `${number(lines.explained)} 行已解释`),
    lines.routine > 0 &&
      say(`${number(lines.routine)} routine (INFO or below)`, `${number(lines.routine)} 行常规日志（INFO 及以下）`),
    lines.stackTrace > 0 &&
      say(`${number(lines.stackTrace)} of stack traces`, `${number(lines.stackTrace)} 行异常堆栈`),
    say(
      `${number(unknown)} not understood${lines.unknownWarnings > 0 ? ` (${number(lines.unknownWarnings)} at WARN or ERROR)` : ''}`,
      `${number(unknown)} 行无法识别${lines.unknownWarnings > 0 ? `（其中 ${number(lines.unknownWarnings)} 行是 WARN 或 ERROR）` : ''}`,
    ),
  ];
  out.text(
    say(
      `Read ${count(lines.total, 'line')}: ${parts.filter(Boolean).join(', ')}.`,
      `共读取 ${number(lines.total)} 行：${parts.filter(Boolean).join('，')}。`,
    ),
  );
  if (timeZone === null && entries.some(suggestsTimes)) {
    out.text(
      say(
        "Times are as logged, in no stated zone. If it is not this host's, add --tz: 5.x logs in +08:00.",
        '时间按日志原样显示，时区未知。如果与本机不同，请加上 --tz：5.x 的日志使用 +08:00。',
      ),
    );
  } else if (entries.some(({ firstLogged }) => firstLogged)) {
    out.line(
      say(
        `Times are as logged, in ${timeZone ?? 'no stated zone'}.`,
        `时间按日志原样显示，时区${timeZone === null ? '未知' : `为 ${timeZone}`}。`,
      ),
    );
  }
  if (store === null && entries.some(({ command }) => command)) {
    out.text(
      say(
        'Add --store and its path to fill in the commands, and to tie lines to its levels, queues and files.',
        '加上 --store 和存储路径，可以补全命令，并把日志行对应到延迟级别、队列和文件。',
      ),
    );
  }

  const total = (wanted: string) => entries.filter(({ verdict }) => verdict === wanted).length;
  const [urgent, open] = [total('needs-action'), total('depends')];
  const told = [
    urgent > 0 &&
      say(
        `${number(urgent)} ${urgent === 1 ? 'entry needs' : 'entries need'} action.`,
        `有 ${number(urgent)} 项需要处理。`,
      ),
    open > 0 &&
      say(
        `${number(open)} ${open === 1 ? 'entry depends' : 'entries depend'} on what the log does not say.`,
        `有 ${number(open)} 项取决于日志中没有的信息。`,
      ),
  ].filter(Boolean);
  if (told.length > 0) out.line(told.join(' '), urgent > 0 ? 'red' : 'yellow');
  else if (lines.unknownWarnings > 0) {
    const what = `${count(lines.unknownWarnings, 'line')} at WARN or ERROR`;
    const text = say(
      `No verdict: mqstore did not understand ${what}, which may matter. \`mqstore verify\` checks the store itself.`,
      `无法下结论：有 ${number(lines.unknownWarnings)} 行 WARN 或 ERROR 日志 mqstore 无法识别，它们可能很重要。\`mqstore verify\` 可以直接检查存储。`,
    );
    out.text(text, 'yellow');
  } else if (unknown > 0 || incomplete.length > 0 || lines.explained === 0) {
    const unjudged =
      unknown > 0
        ? say('What was not understood may matter.', '无法识别的内容可能很重要。')
        : say('That does not show that all is well.', '这并不表示一切正常。');
    const found =
      lines.explained > 0
        ? say('What was explained is harmless.', '已解释的内容都没有影响。')
        : say('No line is one that mqstore knows.', '没有一行是 mqstore 认识的。');
    out.text(
      say(
        `${found} ${unjudged} \`mqstore verify\` checks the store itself.`,
        `${found}${unjudged}\`mqstore verify\` 可以直接检查存储。`,
      ),
    );
  } else
    out.line(
      lines.total === 1
        ? say('This line is harmless.', '这一行没有影响。')
        : say('Every line that was explained is harmless.', '已解释的每一行都没有影响。'),
      'green',
    );
}
