import { say } from '../../formats/voice.js';
import type { CompareReport, EntryDifference, GroupReport, RecordSpan } from '../../inspect/compare/report.js';
import { nameOf } from '../../inspect/compare/sides.js';
import { otherSide } from '../../subjects/log/replicas/align.js';
import { count, excerpt, joinWithAnd, number } from '../../text/wording.js';
import { formatTime, type Zone } from '../../text/zone.js';
import { out } from '../terminal.js';
import { SEVERITIES } from './common.js';

const ROWS_SHOWN = 10;

const VERDICTS = {
  same: say('same', '相同'),
  'late-joiner': say('late-joiner', '后加入'),
  lagging: say('lagging', '落后'),
  damaged: say('damaged', '有损坏'),
  forked: say('forked', '已分叉'),
  disjoint: say('disjoint', '无重叠'),
  unrelated: say('unrelated', '不相关'),
};

/** Where the records lie that one side has alone: as the table says it, and as said of the side that lacks them. */
const REASONS = {
  before: { only: say('before the other begins', '在另一方开始之前'), lacked: say('before it begins', '在它开始之前') },
  after: { only: say('after the other ends', '在另一方结束之后'), lacked: say('after it ends', '在它结束之后') },
  forked: { only: say('since the fork', '分叉之后'), lacked: say('since the fork', '分叉之后') },
  damaged: { only: say('where the other is damaged', '在另一方损坏处'), lacked: say('in its holes', '在它的空洞中') },
};

export function renderCompare(report: CompareReport, zone: Zone): void {
  const { sides, problems, summary, keep, next } = report;
  sides.forEach(({ path, isDigest, store, role }, i) => {
    const about = [...(isDigest ? [say(`a digest of ${store}`, `${store} 的摘要`)] : []), ...(role ? [role] : [])].join(
      ', ',
    );
    out.line(`${nameOf(i)}: ${path}${about && ` (${about})`}`, 'bold');
  });
  out.blank();
  out.text(summary, report.ok ? 'green' : 'red');
  out.blank();
  renderLogs(report, zone);
  if (report.verdict !== 'unrelated') renderPositions(report);

  renderProblems(problems.filter(({ message }) => message !== summary));
  if (keep !== null && report.verdict !== 'disjoint')
    out.text(
      say(`Keep ${nameOf(keep)}.${lackedBy(report, keep)}`, `请保留 ${nameOf(keep)}。${lackedBy(report, keep)}`),
      'bold',
    );
  else if (report.verdict === 'same') out.text(choiceBetweenEquals(report), 'bold');
  renderSteps(next);
}

export function renderGroup({ ok, summary, nodes, problems, next }: GroupReport): void {
  nodes.forEach(({ path, isDigest, store }, i) =>
    out.line(`${nameOf(i)}: ${path}${isDigest ? ` (a digest of ${store})` : ''}`, 'bold'),
  );
  out.blank();
  out.text(summary, ok ? 'green' : 'red');
  out.blank();
  const rows = nodes.map(({ id, live, isSound, verdict, term, records, end, committedEnd }, i) => [
    ...[
      nameOf(i),
      excerpt(id ?? ''),
      live ? say('running', '运行中') : '',
      isSound ? say('sound', '完好') : say('damaged', '损坏'),
      VERDICTS[verdict],
    ],
    ...[String(term ?? ''), number(records), String(end), String(committedEnd ?? '')],
  ]);
  out.table(
    [
      say('Node', '节点'),
      'Id',
      'Broker',
      say('Log', 'CommitLog'),
      say('To the furthest', '与进度最新者相比'),
      say('Term', '任期'),
      say('Records', '记录数'),
      say('Until', '最大偏移量'),
      say('Committed', '已提交偏移量'),
    ],
    rows,
    [0, 1, 2, 3, 4],
  );
  renderProblems(problems);
  renderSteps(next);
}

function renderProblems(problems: GroupReport['problems']): void {
  if (problems.length > 0) out.blank();
  for (const { severity, message } of problems)
    out.paragraph(SEVERITIES[severity] + say(': ', '：'), message, severity === 'error' ? 'red' : 'yellow');
  out.blank();
}

function renderSteps(next: GroupReport['next']): void {
  if (next.length === 0) out.line(say('There is nothing to repair.', '没有需要修复的。'));
  for (const { text, commands } of next) {
    out.text(text);
    for (const command of commands) out.line(`  ${command}`);
  }
}

function choiceBetweenEquals({ topics, groups, offsets, cursors }: CompareReport): string {
  const tables = Object.entries({ topics, groups, 'consumer offsets': offsets, 'delay cursors': cursors });
  const differing = tables.flatMap(([name, rows]) => (rows?.length ? name : []));
  if (differing.length > 0)
    return say(
      `The logs are the same, but the ${joinWithAnd(differing)} differ.`,
      `两边的 CommitLog 相同，但这些不同：${joinWithAnd(differing)}。`,
    );
  const unseen = tables.flatMap(([name, rows]) => (rows ? [] : name));
  return unseen.length > 0
    ? say(
        `The logs are the same. The ${joinWithAnd(unseen)} were not compared.`,
        `两边的 CommitLog 相同。这些未作对比：${joinWithAnd(unseen)}。`,
      )
    : say('Either will do.', '保留哪一个都可以。');
}

/** What goes with the side that is not kept. */
function lackedBy({ sides, countsAreExact }: CompareReport, keep: 0 | 1): string {
  const other = otherSide(keep);
  const lacked = sides[other].only.map(({ records, reason }) =>
    say(
      `${countsAreExact ? '' : 'about '}${count(records, 'record')} ${REASONS[reason].lacked}`,
      `${REASONS[reason].lacked}的${countsAreExact ? '' : '约'} ${number(records)} 条记录`,
    ),
  );
  return lacked.length > 0
    ? say(
        ` It lacks what only ${nameOf(other)} has: ${joinWithAnd(lacked)}.`,
        `它缺少只有 ${nameOf(other)} 才有的：${lacked.join('，')}。`,
      )
    : say(` It has every record of ${nameOf(other)}.`, `${nameOf(other)} 的每条记录它都有。`);
}

function renderLogs({ sides, shared, commonRecords, lastCommon, fork, countsAreExact }: CompareReport, zone: Zone) {
  const row = (name: string, span: RecordSpan | null, mark = '') => [
    name,
    span ? mark + number(span.records) : '0',
    ...(span ? [span.from, span.until].map(String) : ['', '']),
    span ? formatTime(span.lastTime, zone) : '',
  ];
  const rows = [
    ...sides.map(({ log }, i) => row(nameOf(i), log)),
    ...sides.flatMap(({ only }, i) =>
      only.map((span) =>
        row(
          say(`Only ${nameOf(i)}, ${REASONS[span.reason].only}`, `仅 ${nameOf(i)}，${REASONS[span.reason].only}`),
          span,
          countsAreExact ? '' : '~',
        ),
      ),
    ),
  ];
  out.table(
    [
      say('Log', 'CommitLog'),
      say('Records', '记录数'),
      say('From', '原位点'),
      say('Until', '最大偏移量'),
      say('Last stored', '最后存储时间'),
    ],
    rows,
    [0, 4],
  );
  if (!shared) return;
  out.blank();
  out.line(
    say(
      `Shared range: offsets ${shared.from} to ${shared.until}, with ${count(commonRecords, 'record')} in common.`,
      `共同范围：偏移量 ${shared.from} 到 ${shared.until}，有 ${number(commonRecords)} 条共同的记录。`,
    ),
  );
  if (!lastCommon) return;
  const name =
    fork?.exact === false
      ? say('Last record known to be common', '已知的最后一条共同记录')
      : say('Last common record', '最后一条共同记录');
  const time = formatTime(lastCommon.storeTimestamp, zone);
  out.line(
    say(
      `${name}${fork?.rejoinsAt ? ' before the fork' : ''}: offset ${lastCommon.physicalOffset}, stored ${time}.`,
      `${fork?.rejoinsAt ? '分叉之前' : ''}${name}：偏移量 ${lastCommon.physicalOffset}，存储于 ${time}。`,
    ),
  );
}

function renderPositions({ cursors, offsets, topics, groups }: CompareReport): void {
  const cells = (values: (bigint | null)[]) => values.map((value) => (value === null ? 'none' : number(value)));
  const table = (name: string, header: string[], rows: string[][] | undefined, left: number[]) => {
    const state = rows?.length === 0 ? 'are the same.' : 'differ:';
    out.line(
      say(
        `${name} ${rows ? state : "were not compared: a side's are absent, or cannot be judged."}`,
        `${name}${rows ? (rows.length === 0 ? '相同。' : '不同：') : '未作对比：有一方的不存在，或无法判断。'}`,
      ),
    );
    if (!rows?.length) return;
    out.table([...header, 'A', 'B'], rows.slice(0, ROWS_SHOWN), left);
    if (rows.length > ROWS_SHOWN)
      out.line(
        say(
          `  and ${number(rows.length - ROWS_SHOWN)} more, which --json lists`,
          `  另有 ${number(rows.length - ROWS_SHOWN)} 项，--json 会列出`,
        ),
      );
  };
  const levels = cursors?.map(({ level, values }) => [String(level), ...cells(values)]);
  table(say('Delay cursors', '延迟投递位点'), [say('Level', '级别')], levels, []);
  const queues = offsets?.map(({ group, topic, queueId, values }) => [
    excerpt(group),
    `${excerpt(topic)}/${queueId}`,
    ...cells(values),
  ]);
  table(say('Consumer offsets', '消费位点'), [say('Group', '消费组'), say('Queue', '队列')], queues, [0, 1]);
  table(say('Topics', 'Topic 配置'), ['Topic'], topics?.map(entryRow), [0, 1, 2]);
  table(say('Groups', '消费组配置'), [say('Group', '消费组')], groups?.map(entryRow), [0, 1, 2]);
}

function entryRow({ name, values }: EntryDifference): string[] {
  const cell = (settings: Record<string, string> | null) => {
    if (!values.every(Boolean)) return settings ? 'listed' : 'none';
    return (
      Object.entries(settings!)
        .map(([key, value]) => excerpt(`${key}=${value}`))
        .join(' ') || 'not set'
    );
  };
  return [excerpt(name), ...values.map(cell)];
}
