import type { SurveyOptions } from '../../survey/survey.js';
import { badOption } from '../../formats/errors.js';
import type { FileKind } from '../../formats/file-kind.js';
import { checkScanOptions } from '../../store/scan/options.js';
import { checkTimeSpan, type TimeSpan } from '../time-span.js';
import type { Undelivered, OwedSummary } from './entries.js';
import { option } from '../../formats/voice.js';

/** A record must pass every filter that is given. */
export interface RecordFilters extends TimeSpan {
  /** Where a record is stored. With `undelivered`, where it is bound for. */
  topic?: string;
  queueId?: number;
  tag?: string;
  /** One of the words of `KEYS`, all of `KEYS`, or the `UNIQ_KEY`. */
  key?: string;
  /** A physical offset: a position in the log. */
  fromOffset?: bigint;
  /** A queue offset of the queue that `topic` and `queueId` name, or of a queue file. */
  fromQueueOffset?: bigint;
  limit?: number;
  /** What this consumer group has yet to consume, going by its saved offsets. */
  unconsumedBy?: string;
  /** Only the parked messages of which the log has no delivered copy. */
  undelivered?: boolean;
  /** With `undelivered`, only those with this fate. */
  fate?: Undelivered['fate'];
  /** All that this group has yet to get, wherever it waits. `topic` is then the one that the group will see. */
  owedTo?: string;

  /** Only the records that repeat an earlier one for consumers. */
  duplicates?: boolean;
  /** At the end of the log, wait for more records, until `signal` or `limit` ends the loop. */
  follow?: boolean;
  /** Hears of each unreadable range of the log that was stepped over. Throw from it to stop there. */
  onDamage?: (damage: { physicalOffset: bigint; length: number; cause: string }) => void;
}

export interface DumpOptions extends SurveyOptions, RecordFilters {
  /** With `owedTo`, hears the counts and what is not known, after the last entry. */
  onSummary?: (summary: OwedSummary) => void;
  /** Hears sentences for a person: what was left out, and why nothing may have matched. */
  onNote?: (note: string) => void;
}

export const FATES = ['pending', 'stuck', 'skipped'];

export type SourceKind = 'store' | FileKind;

const FLAGS = {
  topic: '--topic',
  queueId: '--queue',
  tag: '--tag',
  key: '--key',
  since: '--since',
  until: '--until',
  fromOffset: '--from-offset',
  fromQueueOffset: '--from-queue-offset',
  unconsumedBy: '--unconsumed-by',
  undelivered: '--undelivered',
  fate: '--fate',
  owedTo: '--owed-to',
  duplicates: '--duplicates',
  follow: '--follow',
} as const;
type Filter = keyof typeof FLAGS;
const nameOf = (filter: Filter) => option(FLAGS[filter]);

const FILTERS_OF: Partial<Record<FileKind, Filter[]>> = {
  log: ['topic', 'queueId', 'tag', 'key', 'since', 'until', 'fromOffset', 'fromQueueOffset'],
  queue: ['tag', 'fromOffset', 'fromQueueOffset'],
  index: ['topic', 'key', 'since', 'until', 'fromOffset'],
};

export function checkOptions(options: DumpOptions, kind: SourceKind): void {
  checkScanOptions(options);
  checkValues(options);
  checkTimeSpan(options);
  const { topic, queueId, key, fromQueueOffset, undelivered } = options;
  const isGiven = (name: Filter) => options[name] !== undefined && options[name] !== false;
  if (kind !== 'store') {
    const usable = FILTERS_OF[kind] ?? [];

    const unusable = (Object.keys(FLAGS) as Filter[]).find((name) => isGiven(name) && !usable.includes(name));
    if (unusable) {
      const list = usable.map(nameOf).join(', ');
      throw badOption(
        `${nameOf(unusable)} cannot apply to ${/^[ei]/.test(kind) ? 'an' : 'a'} ${kind} file, which takes ${list ? `${list} and ${option('--limit')}` : 'no filter'}. To use it, give the store's folder.`,
      );
    }
  }
  if (kind === 'index' && (topic === undefined) !== (key === undefined)) {
    throw badOption(
      `An index file holds one hash of topic and key. Give both ${option('--topic')} and ${option('--key')}, or neither.`,
    );
  }
  const ways: Filter[] = ['owedTo', 'duplicates', 'undelivered', 'unconsumedBy', 'fromQueueOffset'];
  const [way, other] = ways.filter(isGiven);
  if (other && (way === 'owedTo' || way === 'duplicates'))
    throw badOption(`${nameOf(way)} cannot be combined with ${nameOf(other)}.`);
  const whole = (['owedTo', 'duplicates', 'undelivered', 'until'] as const).find(isGiven);
  if (options.follow && whole) throw badOption(`${nameOf('follow')} cannot be combined with ${nameOf(whole)}.`);
  if (options.fate !== undefined && !(undelivered && FATES.includes(options.fate)))
    throw badOption(
      `${option('--fate')} narrows ${option('--undelivered')} to those that are pending, stuck or skipped. Give both.`,
    );
  if (fromQueueOffset === undefined || kind === 'queue') return;
  if (topic === undefined || queueId === undefined) {
    throw badOption(
      `${option('--from-queue-offset')} needs ${option('--topic')} and ${option('--queue')}: each queue counts its own offsets.`,
    );
  }
  if (undelivered) {
    throw badOption(
      `${option('--from-queue-offset')} cannot apply to ${option('--undelivered')}: a message gets its offset when it is delivered.`,
    );
  }
}

function checkValues(options: DumpOptions): void {
  for (const name of ['topic', 'tag', 'key', 'unconsumedBy', 'owedTo'] as const) {
    const value = options[name];
    if (value === '') throw badOption(`${nameOf(name)} is empty. Is a shell variable unset?`);
    if (value !== undefined && typeof value !== 'string') throw badOption(`${name} must be one string.`);
  }
  for (const name of ['fromOffset', 'fromQueueOffset'] as const) {
    const value = options[name];
    if (value !== undefined && !(typeof value === 'bigint' && value >= 0n))
      throw badOption(`${name} must be a bigint from 0 up.`);
  }
  const { queueId = 0, limit = 0 } = options;
  if (!(Number.isInteger(queueId) && queueId >= 0)) throw badOption('A queue id is a whole number from 0 up.');
  if (!((Number.isInteger(limit) || limit === Infinity) && limit >= 0))
    throw badOption('A limit is a whole number from 0 up.');
}
