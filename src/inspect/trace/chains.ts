// Sorts records into messages. No id does that alone: a batch can share one `UNIQ_KEY`, old clients set none, and
// duplicates agree in everything but their place. So each record joins the chain of the record that it came from.

import { RECOVERED_FROM, RESENT_FROM } from '../../formats/commit-log/properties.js';
import { formatHost } from '../../formats/host.js';
import { listUnder } from '../../formats/lists.js';
import { halfCommittedBy } from '../../survey/transaction-records.js';
import { readPlaceOfId } from './query.js';
import { CANCELS, type Step } from './step.js';

/** The records of one message, in log order. */
export type Chain = Step[];

/** `steps` are in log order. One whose `fate` is already known is undelivered, and no copy is credited to it. */
export function sortIntoChains(steps: readonly Step[]): Chain[] {
  const sorter = new Sorter();
  for (const step of steps) sorter.add(step);
  return sorter.chains;
}

/** Whether a timer's cancel record is aimed at this message. Some releases want the topic in front of the key. */
export function cancels({ properties }: Pick<Step, 'properties'>, timer: Step): boolean {
  const key = timer.properties.get('UNIQ_KEY');
  return key !== undefined && [key, `${timer.destination ?? ''}+${key}`].includes(properties.get(CANCELS) ?? '');
}

class Sorter {
  readonly chains: Chain[] = [];
  private readonly places = new Map<number, { step: Step; chain: Chain }>();
  private readonly byIdentity = new Map<string, Chain[]>();
  private readonly held = new Map<string, Step[]>();
  /** How many records began a chain, or joined one as a further send, by identity and born time. */
  private readonly sends = new Map<string, number>();

  add(step: Step): void {
    const chain = this.findChain(step) ?? this.begin(step);
    chain.push(step);
    this.places.set(step.offset, { step, chain });
    if (step.heldBy && step.kind !== 'cancelled') listUnder(this.held, deliveryKey(step)).push(step);
  }

  private begin(step: Step): Chain {
    const chain: Chain = [];
    this.chains.push(chain);
    listUnder(this.byIdentity, identityOf(step)).push(chain);
    return chain;
  }

  private findChain(step: Step): Chain | undefined {
    if (step.kind === 'placeholder') return undefined;
    const source = this.resentFrom(step) ?? this.recoveredBy(step) ?? this.releasedBy(step) ?? this.namedBy(step);
    if (source) return this.places.get(source.offset)!.chain;
    const namesakes = this.byIdentity.get(identityOf(step)) ?? [];
    if (!isSend(step)) return namesakes[0];
    // Sends of one moment are duplicates, as in a batch. One of a later moment is the producer's second try.
    const moment = `${step.bornTimestamp} ${identityOf(step)}`;
    const earlier = this.sends.get(moment) ?? 0;
    this.sends.set(moment, earlier + 1);
    if (earlier < namesakes.length) step.repeated = true;
    return namesakes[earlier];
  }

  private resentFrom(step: Step): Step | undefined {
    const [offset, time] = step.properties.get(RESENT_FROM)?.split('@').map(Number) ?? [];
    const origin = this.places.get(offset ?? NaN)?.step;
    if (!origin?.heldBy || origin.fate || origin.storeTimestamp !== time) return undefined;
    origin.fate = 'replaced';
    step.kind = 'recovered';
    return origin;
  }

  /** Retries and copies inherit the mark, but a retry has another key, and by the time of a copy the origin is replaced. */
  private recoveredBy(step: Step): Step | undefined {
    const origin = this.places.get(Number(step.properties.get(RECOVERED_FROM)))?.step;
    if (!origin?.heldBy || origin.fate || deliveryKey(origin) !== deliveryKey(step)) return undefined;
    origin.fate = 'replaced';
    step.kind = 'recovered';
    return origin;
  }

  /** The held record that this one is the copy of, or that the wheel has rolled into this one. */
  private releasedBy(step: Step): Step | undefined {
    const mayBeRoll = step.heldBy === 'timer' && step.properties.has('TIMER_ROLL_TIMES') && step.kind !== 'cancelled';
    if (step.kind !== 'delivered' && !mayBeRoll) return undefined;
    const level = Number(step.properties.get('DELAY'));
    const duplicates = this.held.get(deliveryKey(step)) ?? [];
    const fits = ({ heldBy, queueId }: Step) => heldBy === 'timer' || !(level > 0) || queueId + 1 === level;
    const open = duplicates.find((each) => !each.fate && fits(each));
    if (open) {
      open.fate = mayBeRoll ? 'replaced' : 'delivered';
      if (mayBeRoll) step.kind = 'timer-rolled';
      return open;
    }
    // A level that starts over delivers duplicates again in their order.
    const index = duplicates.findIndex((each) => each.fate === 'delivered' && fits(each));
    if (index < 0 || mayBeRoll) return undefined;
    duplicates.push(...duplicates.splice(index, 1));
    step.repeated = true;
    return duplicates.at(-1);
  }

  /** The record that this one points back to. */
  private namedBy(step: Step): Step | undefined {
    if (step.kind === 'cancelled') {
      return [...this.held.values()].flat().findLast((each) => each.heldBy === 'timer' && cancels(step, each));
    }
    const isSentBack = step.kind === 'retry' || step.kind === 'dead-lettered';
    const origin = isSentBack ? readPlaceOfId(step.properties.get('ORIGIN_MESSAGE_ID') ?? '') : undefined;
    const offset = step.kind === 'committed' ? halfCommittedBy(step) : Number(origin?.physicalOffset);
    const source = this.places.get(offset ?? NaN)?.step;
    // A consumer can send a message back to another broker than the one whose offset the id holds.
    return source?.bodyCRC === step.bodyCRC || source?.bornTimestamp === step.bornTimestamp ? source : undefined;
  }
}

/** It came from a producer. A half record that is not yet due for a check-back is written anew with that property. */
export function isSend({ kind, properties }: Step): boolean {
  return kind === 'stored' || kind === 'parked' || (kind === 'half' && !properties.has('TRAN_PREPARED_QUEUE_OFFSET'));
}

/** What all records of a message share. A consumer that sends one back as a new message gives it a new born time. */
function identityOf({ properties, bodyCRC, bornTimestamp }: Step): string {
  return [properties.get('UNIQ_KEY') ?? bornTimestamp, bodyCRC, properties.get('KEYS')].join('\x02');
}

/** What delivery leaves unchanged. */
function deliveryKey(step: Step): string {
  const { properties, bornTimestamp, bornHost, reconsumeTimes } = step;
  const target = [properties.get('REAL_TOPIC'), properties.get('REAL_QID')];
  return [identityOf(step), ...target, bornTimestamp, formatHost(bornHost), reconsumeTimes].join('\x02');
}
