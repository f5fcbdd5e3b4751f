// What freeing space would cost, and what past repairs have.

import type { InfoReport } from '../../inspect/info/report.js';
import { isSystemTopic } from '../../survey/queues/audit.js';
import { count, excerpt, listed, number, size } from '../../text/wording.js';
import { formatTime, type Zone } from '../../text/zone.js';
import { out } from '../terminal.js';

const SHOWN = 3;

const byGroup = (groups: readonly { group: string; messages: number }[]) =>
  groups.map(({ group, messages }) => `${excerpt(group)} ${number(messages)}`);

export function renderOldestFiles({ oldestFiles }: InfoReport, all: boolean): void {
  if (!oldestFiles?.length) return;
  const rows = oldestFiles.map(({ file, freedBytes, groups, parked, transactions }) => {
    const others = [
      parked > 0 ? count(parked, 'delayed message') : [],
      transactions > 0 ? count(transactions, 'open transaction') : [],
    ];
    const unread = groups.length > 0 ? `unread by ${listed(byGroup(groups), all ? Infinity : SHOWN)}` : [];
    return [file, size(freedBytes), [unread, ...others].flat().join('; ') || 'nothing'];
  });
  out.blank();
  out.table(['Removing log files up to', 'Frees', 'Loses'], rows, [0, 2]);
}

export function renderRepairs({ repairs }: InfoReport, zone: Zone, all: boolean): void {
  const shown = all ? repairs : repairs.slice(-SHOWN);
  if (shown.length > 0) out.blank();
  if (shown.length < repairs.length)
    out.line(`${count(repairs.length - shown.length, 'earlier repair')}; --all lists them`, 'dim');
  for (const { id, command, createdAt, state, cost, givenUp } of shown) {
    const figures = `${number(cost.recovered)} recovered, ${number(cost.skipped)} lost, ${number(cost.duplicated)} delivered twice`;
    out.paragraph(
      'Past repair: ',
      `${id}, by ${command} at ${formatTime(createdAt, zone)}, ${state}. Messages: ${figures}.`,
    );
    const topics = state === 'applied' ? (givenUp ?? []) : [];
    for (const { topic, messages, placeholders, unreadBy } of all ? topics : topics.slice(0, 2 * SHOWN)) {
      const unread =
        unreadBy.length > 0
          ? `Not yet read by ${listed(byGroup(unreadBy), all ? Infinity : SHOWN)}.`
          : 'No group had any of them still to read.';
      const readers = isSystemTopic(topic) ? 'Which groups they were for is not known.' : unread;
      out.paragraph(
        '  ',
        `${excerpt(topic)}: ${number(messages)} given up, with ${count(placeholders, 'placeholder')}. ${readers}`,
      );
    }
    if (!all && topics.length > 2 * SHOWN)
      out.line(`  and ${count(topics.length - 2 * SHOWN, 'more topic')}; --all lists them`, 'dim');
  }
}
