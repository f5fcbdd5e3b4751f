import type { CompareReport, EntryDifference, GroupReport, RecordSpan } from '../../inspect/compare/report.js';
import { nameOf } from '../../inspect/compare/sides.js';
import { otherSide } from '../../subjects/log/replicas/align.js';
import { count, excerpt, joinWithAnd, number } from '../../text/wording.js';
import { formatTime, type Zone } from '../../text/zone.js';
import { out } from '../terminal.js';

const ROWS_SHOWN = 10;

/** Where the records lie that one side has alone: as the table says it, and as said of the side that lacks them. */
const REASONS = {
  before: { only: 'before the other begins', lacked: 'before it begins' },
  after: { only: 'after the other ends', lacked: 'after it ends' },
  forked: { only: 'since the fork', lacked: 'since the fork' },
  damaged: { only: 'where the other is damaged', lacked: 'in its holes' },
};

export function renderCompare(report: CompareReport, zone: Zone): void {
  const { sides, problems, summary, keep, next } = report;
  sides.forEach(({ path, isDigest, store, role }, i) => {
    const about = [...(isDigest ? [`a digest of ${store}`] : []), ...(role ? [role] : [])].join(', ');
    out.line(`${nameOf(i)}: ${path}${about && ` (${about})`}`, 'bold');
  });
  out.blank();
  out.text(summary, report.ok ? 'green' : 'red');
  out.blank();
  renderLogs(report, zone);
  if (report.verdict !== 'unrelated') renderPositions(report);

  renderProblems(problems.filter(({ message }) => message !== summary));
  if (keep !== null && report.verdict !== 'disjoint')
    out.text(`Keep ${nameOf(keep)}.${lackedBy(report, keep)}`, 'bold');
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
    ...[nameOf(i), excerpt(id ?? ''), live ? 'running' : '', isSound ? 'sound' : 'damaged', verdict],
    ...[String(term ?? ''), number(records), String(end), String(committedEnd ?? '')],
  ]);
  out.table(
    ['Node', 'Id', 'Broker', 'Log', 'To the furthest', 'Term', 'Records', 'Until', 'Committed'],
    rows,
    [0, 1, 2, 3, 4],
  );
  renderProblems(problems);
  renderSteps(next);
}

function renderProblems(problems: GroupReport['problems']): void {
  if (problems.length > 0) out.blank();
  for (const { severity, message } of problems)
    out.paragraph(`${severity}: `, message, severity === 'error' ? 'red' : 'yellow');
  out.blank();
}

function renderSteps(next: GroupReport['next']): void {
  if (next.length === 0) out.line('There is nothing to repair.');
  for (const { text, commands } of next) {
    out.text(text);
    for (const command of commands) out.line(`  ${command}`);
  }
}

function choiceBetweenEquals({ topics, groups, offsets, cursors }: CompareReport): string {
  const tables = Object.entries({ topics, groups, 'consumer offsets': offsets, 'delay cursors': cursors });
  const differing = tables.flatMap(([name, rows]) => (rows?.length ? name : []));
  if (differing.length > 0) return `The logs are the same, but the ${joinWithAnd(differing)} differ.`;
  const unseen = tables.flatMap(([name, rows]) => (rows ? [] : name));
  return unseen.length > 0 ? `The logs are the same. The ${joinWithAnd(unseen)} were not compared.` : 'Either will do.';
}

/** What goes with the side that is not kept. */
function lackedBy({ sides, countsAreExact }: CompareReport, keep: 0 | 1): string {
  const other = otherSide(keep);
  const lacked = sides[other].only.map(
    ({ records, reason }) => `${countsAreExact ? '' : 'about '}${count(records, 'record')} ${REASONS[reason].lacked}`,
  );
  return lacked.length > 0
    ? ` It lacks what only ${nameOf(other)} has: ${joinWithAnd(lacked)}.`
    : ` It has every record of ${nameOf(other)}.`;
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
      only.map((span) => row(`Only ${nameOf(i)}, ${REASONS[span.reason].only}`, span, countsAreExact ? '' : '~')),
    ),
  ];
  out.table(['Log', 'Records', 'From', 'Until', 'Last stored'], rows, [0, 4]);
  if (!shared) return;
  out.blank();
  out.line(
    `Shared range: offsets ${shared.from} to ${shared.until}, with ${count(commonRecords, 'record')} in common.`,
  );
  if (!lastCommon) return;
  const name = fork?.exact === false ? 'Last record known to be common' : 'Last common record';
  const time = formatTime(lastCommon.storeTimestamp, zone);
  out.line(`${name}${fork?.rejoinsAt ? ' before the fork' : ''}: offset ${lastCommon.physicalOffset}, stored ${time}.`);
}

function renderPositions({ cursors, offsets, topics, groups }: CompareReport): void {
  const cells = (values: (bigint | null)[]) => values.map((value) => (value === null ? 'none' : number(value)));
  const table = (name: string, header: string[], rows: string[][] | undefined, left: number[]) => {
    const state = rows?.length === 0 ? 'are the same.' : 'differ:';
    out.line(`${name} ${rows ? state : "were not compared: a side's are absent, or cannot be judged."}`);
    if (!rows?.length) return;
    out.table([...header, 'A', 'B'], rows.slice(0, ROWS_SHOWN), left);
    if (rows.length > ROWS_SHOWN) out.line(`  and ${number(rows.length - ROWS_SHOWN)} more, which --json lists`);
  };
  const levels = cursors?.map(({ level, values }) => [String(level), ...cells(values)]);
  table('Delay cursors', ['Level'], levels, []);
  const queues = offsets?.map(({ group, topic, queueId, values }) => [
    excerpt(group),
    `${excerpt(topic)}/${queueId}`,
    ...cells(values),
  ]);
  table('Consumer offsets', ['Group', 'Queue'], queues, [0, 1]);
  table('Topics', ['Topic'], topics?.map(entryRow), [0, 1, 2]);
  table('Groups', ['Group'], groups?.map(entryRow), [0, 1, 2]);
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
