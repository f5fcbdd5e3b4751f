import type { ResendReport } from '../../resend/report.js';
import { count, duration, number, size } from '../../text/wording.js';
import { out } from '../terminal.js';

export function renderResendPlan({ file, topics, sentBefore, leftOut, possiblyConsumed }: ResendReport): void {
  out.line(`Export: ${file}`, 'bold');
  const age = (time: number) => duration(Date.now() - time);
  const rows = topics.map((row) => [
    ...[row.topic, row.group === null ? 'all groups' : `${row.group} alone`, row.brokers.join(', ') || '-'],
    ...[number(row.messages), number(row.delayed), size(row.bytes), age(row.oldest), age(row.newest)],
  ]);
  if (rows.length > 0) {
    out.blank();
    out.table(['Topic', 'For', 'Broker', 'Messages', 'Not yet due', 'Size', 'Oldest', 'Newest'], rows, [0, 1, 2]);
    out.blank();
  }
  if (sentBefore > 0) out.text(`Earlier runs have sent ${count(sentBefore, 'message')}.`);
  for (const { message } of leftOut) out.paragraph('Left out: ', message);
  if (possiblyConsumed > 0)
    out.text(
      `Consumers may have got up to ${count(possiblyConsumed, 'message')} of these before, and would get them twice.`,
    );
}

export function renderResendResult(report: ResendReport): void {
  const { dryRun, sent, left, possibleRepeats, problems, leftOut } = report;
  if (dryRun) renderResendPlan(report);
  else for (const { reason, message } of leftOut) if (reason === 'too-far-ahead') out.paragraph('Left out: ', message);
  out.notes(...report.notes);
  for (const { message } of problems) out.paragraph('Problem: ', message, 'red');
  const repeats = `Possible repeats, from sends that got no answer: ${number(possibleRepeats)}.`;
  if (dryRun) {
    out.text(
      problems.length > 0
        ? 'A run would refuse. Nothing was sent.'
        : `Would send ${count(left, 'message')}. Nothing was sent.`,
      'bold',
    );
    if (possibleRepeats > 0) out.text(repeats);
  } else {
    out.text(`Sent ${count(sent, 'message')}, with ${number(left)} left. ${repeats}`, left > 0 ? 'yellow' : 'green');
    if (sent > 0) out.line(`  Progress: ${report.progressFile}`);
  }
}
