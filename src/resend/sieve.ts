// Which lines are sent. A piece of a log holds a message in every form that it took: parked and delivered, half and
// committed, failed and retried. Only the first of those is sent.

import { TIMER_TOPIC } from '../formats/config/timers.js';
import { hashOf, NumberTable } from '../store/number-table.js';
import { HALF_TOPIC, offsetsEndedBy, OP_TOPIC } from '../survey/transaction-records.js';
import type { ExportLine, RecordLine } from './export-file.js';
import type { ResendOptions } from './options.js';
import type { LeftOutReason } from './report.js';
import { unwrap, type Audience, type Message } from './unwrap.js';

const [WATCHED, TAKEN, ENDED] = [1, 2, 4];

/** Every form of a message keeps these. A producer that sends it anew changes the born time. */
function keyOf({ record, body }: Message, { topic, group = '' }: Audience): number {
  const { UNIQ_KEY, KEYS = '' } = record.properties;
  return hashOf(
    `${UNIQ_KEY ?? `${KEYS} ${body.toString('latin1', 0, 256)}`} ${record.bornTimestamp} ${body.length} ${topic} ${group}`,
  );
}

const forAll = ({ topic }: Audience): Audience => ({ topic, group: undefined });
const timerKey = (name = '', { properties }: RecordLine) =>
  hashOf(`${name.slice(name.lastIndexOf('+') + 1)} ${properties.TIMER_OUT_MS ?? ''}`);

/** It learns from one pass over the export. Only messages that have a derived form take memory. */
export class Sieve {
  private readonly table = new NumberTable();
  private readonly halves = new Map<number, number>();
  private readonly owners = new Set<string | undefined>();
  private isLearning = true;

  constructor(private readonly options: ResendOptions) {}

  /** Ends a pass. True if that has shown something by which the next one sifts otherwise. */
  restart(): boolean {
    const hasLearnt = this.isLearning && (this.table.size > 0 || this.owners.size > 1);
    this.isLearning = false;
    this.halves.clear();
    this.table.clear(TAKEN);
    return hasLearnt;
  }

  sift(line: ExportLine): Message | LeftOutReason {
    if ('other' in line) return line.other;
    const message = unwrap(line.number, line.record, line.body);
    if (this.isLearning) this.learn(line.record, line.body, message);
    if (typeof message === 'string') return message;
    if (message.isHalf && !this.options.openTransactions) return 'transaction';
    return (this.isLearning ? undefined : this.whyNot(message)) ?? message;
  }

  private learn(record: RecordLine, body: Buffer, message: Message | string): void {
    const { table, halves } = this;
    const cancelled = record.topic === TIMER_TOPIC ? record.properties.TIMER_DEL_UNIQKEY : undefined;
    if (cancelled) table.mark(timerKey(cancelled, record), ENDED);
    for (const queueOffset of record.topic === OP_TOPIC ? offsetsEndedBy({ body }) : []) {
      if (halves.has(queueOffset)) table.mark(halves.get(queueOffset)!, ENDED);
      halves.delete(queueOffset);
    }
    if (typeof message === 'string') return;
    if (this.options.group !== undefined && this.owners.size < 2) this.owners.add(message.audiences[0]!.group);
    if (record.topic === HALF_TOPIC && this.options.openTransactions)
      halves.set(record.queueOffset, keyOf(message, message.audiences[0]!));
    for (const audience of message.isDerived ? message.audiences : [])
      for (const each of [audience, forAll(audience)]) table.mark(keyOf(message, each), WATCHED);
  }

  private whyNot(message: Message): LeftOutReason | undefined {
    const { table, options } = this;
    const { record, audiences, isDerived, isHalf } = message;
    // Where all of it is one other group's, the user means just that.
    const isOthers = audiences.every(({ group }) => (group ?? options.group) !== options.group);
    if (isOthers && this.owners.size > 1) return 'other-group';
    if (table.size === 0) return undefined;
    const keys = audiences.map((audience) => keyOf(message, audience));
    const timer = record.topic === TIMER_TOPIC ? timerKey(record.properties.UNIQ_KEY, record) : undefined;
    const own = isHalf ? keys[0] : timer;
    if (own !== undefined && table.get(own) & ENDED) return 'ended';
    const earlier = isDerived ? [...keys, ...audiences.map((audience) => keyOf(message, forAll(audience)))] : [];
    if (earlier.some((key) => table.get(key) & TAKEN)) return 'same-message';
    for (const key of keys) if (table.get(key) & WATCHED) table.mark(key, TAKEN);
    return undefined;
  }
}
