import type { InfoReport, Need } from '../../inspect/info/report.js';
import { describeSpans } from '../../releases/spans.js';
import { count, duration, excerpt, listed, number, size } from '../../text/wording.js';
import { formatTime, type Zone } from '../../text/zone.js';
import { out } from '../terminal.js';
import { groupBy } from './common.js';
import { renderOldestFiles, renderRepairs } from './info-costs.js';
import { renderTables } from './info-tables.js';
import { renderPop, renderTimers } from './scheduled.js';

const NEEDS_SHOWN = 3;

function fact(label: string, text: string): void {
  out.paragraph(`${label}:`.padEnd(9), text);
}

export function renderInfo(report: InfoReport, zone: Zone, all: boolean): void {
  renderHead(report, zone);
  renderTables(report, zone, all);
  out.blank();
  renderWaiting(report, zone, all);
  renderOldestFiles(report, all);
  renderRepairs(report, zone, all);
  for (const [reason, parts] of groupBy(report.leftOut, ({ reason }) => reason))
    out.paragraph('Left out: ', `${parts.map(({ part }) => part).join(', ')}. ${reason}`);
  if (report.problems.length > 0) out.blank();
  for (const { message, command } of report.problems) {
    out.paragraph('Problem: ', message);
    out.command(command);
  }
}

function renderHead(
  { layout, controller, live, release, log, disk, topics, volumes, foreignFiles }: InfoReport,
  zone: Zone,
): void {
  const folders = layout.logDirs.length > 1 ? ` in ${layout.logDirs.length} folders` : '';
  const queues = topics.reduce((sum, topic) => sum + topic.queues.length, 0);
  const parts = [
    `${count(log?.files ?? 0, layout.log === 'dledger' ? 'DLedger log file' : 'log file')} of ${size(layout.logFileSize)}${folders}`,
    layout.queues === 'rocksdb' ? 'queues in RocksDB' : queues > 0 ? count(queues, 'queue') : 'queues in files',
    ...(layout.config === 'rocksdb' ? ['config in RocksDB'] : []),
    ...(layout.role ? [layout.role] : []),
  ];
  const stopped = layout.crashed ? 'Not stopped cleanly; offsets are as last saved.' : 'Stopped cleanly.';
  const state = live ? 'A broker is running; offsets are as it last saved them.' : stopped;
  fact('Layout', `${parts.join(', ')}. ${state}`);
  const evidence = release.evidence.join(', and ');
  fact('Release', evidence ? `likely ${describeSpans([release])}: ${evidence}.` : 'nothing in the store shows it.');
  if (log) {
    const { records, firstTime, lastTime } = log;
    const span =
      firstTime === null || lastTime === null
        ? ''
        : ` over ${duration(lastTime - firstTime)}, from ${formatTime(firstTime, zone)} to ${formatTime(lastTime, zone)}`;
    fact('Log', `${count(records, 'record')}${span}.`);
    if (lastTime !== null) out.paragraph(' '.repeat(9), 'Ages below count back from that last record, not from now.');
  }
  if (controller) fact('Replica', describeController(controller, log?.maxOffset));
  const { total, ...byPart } = disk;
  const used = Object.entries(byPart).filter(([, bytes]) => bytes > 0);
  const shares = used.sort((a, b) => b[1] - a[1]).map(([part, bytes]) => `${part} ${size(bytes)}`);
  fact('Disk', `${size(total)} in use${shares.length > 0 ? `: ${shares.join(', ')}` : ''}.`);
  for (const { dir, usedPercent, freeBytes, totalBytes } of volumes)
    out.paragraph(
      ' '.repeat(9),
      `${volumes.length > 1 ? `The disk of ${dir}` : 'Its disk'} is ${usedPercent}% full, with ${size(freeBytes)} of ${size(totalBytes)} free.`,
    );
  const foreign = foreignFiles.map(({ file, bytes }) => `${excerpt(file)} (${size(bytes)})`);
  if (foreign.length > 0) out.paragraph(' '.repeat(9), `Not the broker's: ${listed(foreign, 5)}.`);
}

function describeController(controller: NonNullable<InfoReport['controller']>, logEnd = 0n): string {
  const { epochs, confirmOffset, identity } = controller;
  const last = epochs.at(-1);
  const who = identity ? `id ${identity.brokerId} of ${excerpt(identity.brokerName)}, ` : '';
  const epoch = last ? `Epoch ${last.epoch}, from offset ${last.startOffset}` : 'No epoch';
  const rest = confirmOffset < logEnd ? `, ${size(Number(logEnd - confirmOffset))} before the log's end` : '';
  return `${who}in controller mode. ${epoch}. Confirm offset ${confirmOffset} as last saved${rest}.`;
}

function renderWaiting(report: InfoReport, zone: Zone, all: boolean): void {
  const { transactions, timers, oldestNeeded, leftOut, log } = report;
  if (transactions) {
    const { open, list } = transactions;
    const [oldest] = list.toSorted((a, b) => a.bornTimestamp - b.bornTimestamp);
    const about = open > list.length ? 'about ' : '';
    const which = (each: (typeof list)[number]) =>
      `${each.uniqueKey ?? `offset ${each.physicalOffset}`} for ${each.topic ?? 'no topic'}, sent ${formatTime(each.bornTimestamp, zone)}, ${count(each.checks, 'check')}`;
    const shown = oldest && !all ? `. ${open > 1 ? 'The oldest' : 'It'} is ${which(oldest)}` : '';
    out.paragraph('Open transactions: ', `${open === 0 ? 'none' : about + number(open)}${shown}.`);
    if (all) for (const each of list) out.line(`  ${which(each)}`);
  }
  if (timers) renderTimers(timers);
  if (report.pop) renderPop(report.pop);
  if (leftOut.some(({ part }) => part === 'oldest needed file')) return;
  if (!oldestNeeded) {
    out.line('No group, delayed message, transaction or timer is waiting for any log file.');
    return;
  }
  const { file, olderFiles, olderBytes, neededBy } = oldestNeeded;
  const before = olderFiles === 0 ? 'the first file' : `after ${count(olderFiles, 'older file')} (${size(olderBytes)})`;
  out.paragraph('Oldest log file still needed: ', `${file}, ${before}. Retention does not wait for:`);
  const shown = all || neededBy.length <= NEEDS_SHOWN + 1 ? neededBy : neededBy.slice(0, NEEDS_SHOWN);
  for (const need of shown) {
    const age = need.storeTimestamp === null ? '' : `, ${duration(log!.lastTime! - need.storeTimestamp)} old`;
    out.line(`  ${describeNeed(need)} at physical offset ${need.physicalOffset}${age}`);
  }
  if (shown.length < neededBy.length)
    out.line(`  and ${number(neededBy.length - shown.length)} more; --all lists them`, 'dim');
}

function describeNeed(need: Need): string {
  if (need.kind === 'group') return `group ${excerpt(need.group)}: an unread message of ${excerpt(need.topic)}`;
  if (need.kind === 'delay-level') return `delay level ${need.level}: a ${need.fate} message`;
  if (need.kind === 'in-flight') return 'a POP message in flight';
  return need.kind === 'timer' ? 'a pending timer' : 'an open transaction';
}
