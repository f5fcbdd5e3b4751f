// What `dump` says after its last entry.

import type { DumpEntry, OwedSummary } from '../../inspect/dump/entries.js';
import type { DumpOptions, SourceKind } from '../../inspect/dump/options.js';
import { commandLine } from '../../text/commands.js';
import { count, excerpt, joinWithAnd, number } from '../../text/wording.js';
import { Tally } from '../../broker/report.js';

export const SOURCES = {
  store: { title: 'Store', noun: 'record' },
  log: { title: 'Log file', noun: 'record' },
  queue: { title: 'Queue file', noun: 'unit' },
  index: { title: 'Index file', noun: 'indexed key' },
  checkpoint: { title: 'Checkpoint file', noun: 'field' },
  'timer log': { title: 'Timer log file', noun: 'unit' },
  'timer wheel': { title: 'Timer wheel', noun: 'used slot' },
  'timer checkpoint': { title: 'Timer checkpoint', noun: 'checkpoint' },
  'DLedger index': { title: 'DLedger index file', noun: 'unit' },
  'batch queue': { title: 'Batch queue file', noun: 'unit' },
  ext: { title: 'Ext file', noun: 'unit' },
  epoch: { title: 'Epoch file', noun: 'epoch' },
};

const TOPICS_SHOWN = 20;

const partsOf = (counts: Record<string, number>) =>
  Object.entries(counts)
    .flatMap(([name, total]) => (total > 0 ? `${number(total)} ${name}` : []))
    .join(', ');

export class DumpSummary {
  owed: OwedSummary | undefined;
  private entries = 0;
  private readonly fates = { pending: 0, stuck: 0, skipped: 0 };
  private readonly duplicates = new Tally<string>();

  constructor(
    private readonly kind: SourceKind,
    private readonly path: string,
    private readonly options: DumpOptions,
  ) {}

  add(batch: DumpEntry[]): void {
    this.entries += batch.length;
    for (const entry of batch) {
      if (entry.kind !== 'record') continue;
      if (entry.undelivered) this.fates[entry.undelivered.fate]++;
      if (entry.duplicate) this.duplicates.add(`${excerpt(entry.record.topic)}: % ${entry.duplicate.cause} again`, 1);
    }
  }

  lines(): string[] {
    const { entries, fates, options, owed } = this;
    if (owed) {
      const repeats = `It may have got up to ${number(owed.possiblyConsumed)} of them already: offsets are saved some seconds late.`;
      const total = `Group ${excerpt(owed.group)} is owed ${count(entries, 'message')}${entries > 0 ? `: ${partsOf(owed.kinds)}` : ''}.`;
      return [total, ...(owed.possiblyConsumed > 0 ? [repeats] : []), ...owed.unknown.map((text) => `Note: ${text}`)];
    }
    const noun = options.undelivered
      ? 'undelivered message'
      : options.duplicates
        ? 'duplicate'
        : SOURCES[this.kind].noun;
    if (entries === 0) return [`No ${noun}s.`];
    let text = `${count(entries, noun)}${partsOf(fates) && `: ${partsOf(fates)}`}.`;
    if (entries === options.limit) text += ' Stopped at --limit; there may be more.';
    if (fates.stuck + fates.skipped > 0)
      text += ` For the cause and the fix, run: ${commandLine('verify', this.path, options)}`;
    const rows = this.duplicates
      .largestFirst()
      .map(([row, total]) => `  ${row.replace(/%(?= \w+ again$)/, number(total))}`);
    const more =
      rows.length > TOPICS_SHOWN ? [`  and ${number(rows.length - TOPICS_SHOWN)} more; --topic shows one`] : [];
    return [text, ...rows.slice(0, TOPICS_SHOWN), ...more];
  }

  /** What someone who takes the output for a whole export would miss. */
  leftOut(isJson: boolean): string | undefined {
    const { topic, queueId, tag, key, since, until, fromOffset, fromQueueOffset, limit, fate, ...ways } = this.options;
    if (this.kind !== 'store' || this.owed) return undefined;
    const parts = [
      ways.undelivered
        ? 'what is in its queue already, POP messages in flight, and open transactions'
        : ways.unconsumedBy !== undefined
          ? 'delayed messages, timers, parked retries, POP messages in flight, and open transactions'
          : ways.duplicates
            ? "each message's first record, and what a consumer read twice from one record"
            : topic !== undefined &&
              'what waits under other topics for this one: delayed messages, timers, retries and open transactions',
      fate !== undefined && `those that are not ${fate}`,
      topic !== undefined && (ways.undelivered ?? ways.unconsumedBy ?? ways.duplicates) && 'other topics',
      queueId !== undefined && 'other queues',
      (tag ?? key) !== undefined &&
        `other ${joinWithAnd([tag && 'tags', key && 'keys'].filter((each) => each !== undefined))}`,
      (since ?? until) !== undefined && 'what was stored at other times',
      (fromOffset ?? fromQueueOffset) !== undefined && 'what lies before that offset',
      isJson && this.entries === limit && 'all after --limit',
    ].filter((part) => typeof part === 'string');
    const whole =
      (ways.undelivered ?? ways.unconsumedBy ?? topic) && !ways.duplicates
        ? ' --owed-to GROUP gives all that a group has yet to get.'
        : '';
    return parts.length > 0 ? `Left out: ${parts.join('; ')}.${whole}` : undefined;
  }
}
