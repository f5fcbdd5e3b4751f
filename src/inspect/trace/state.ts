import { DEAD_LETTER_PREFIX, listSome } from '../../survey/config/names.js';
import { count, duration, excerpt, number } from '../../text/wording.js';
import type { TracedMessage, TraceEvent, TraceState, TraceWait } from './report.js';

type Verdict = Pick<TracedMessage, 'state' | 'summary'>;

/** A message's history can branch, by group and by send. Its state is that of the branch that most needs attention. */
export function stateOf(events: readonly TraceEvent[], transaction: 'open' | 'given-up' | undefined): Verdict {
  if (events[0]!.kind === 'placeholder')
    return verdict('lost', 'Lost: a repair put this placeholder where the log was damaged.');
  return troubleOf(events) ?? flightOf(events) ?? transactionOf(events, transaction) ?? arrivalOf(events);
}

const has = (events: readonly TraceEvent[], kind: TraceEvent['kind']) => events.some((event) => event.kind === kind);
const verdict = (state: TraceState, summary: string): Verdict => ({ state, summary });

function troubleOf(events: readonly TraceEvent[]): Verdict | undefined {
  const waiting = (fate: TraceWait['fate']) => events.findLast(({ wait }) => wait?.fate === fate);
  const [stuck, skipped, unknown, pending] = (['stuck', 'skipped', 'unknown', 'pending'] as const).map(waiting);
  const unqueued = events.findLast(({ queued }) => queued === false);
  if (stuck) return verdict('stuck', `Stuck: ${held(stuck)}, and will not reach ${target(stuck)} as things are.`);
  if (skipped)
    return verdict('skipped', `Skipped: ${held(skipped)}, but no broker will deliver it to ${target(skipped)}.`);
  if (unqueued) {
    const { topic, queueId, queueOffset } = unqueued;
    const place = `queue offset ${number(queueOffset)} of ${excerpt(topic)}/${queueId}`;
    return verdict('unqueued', `In no queue: it is in the log, but no consumer can reach it through ${place}.`);
  }
  const unserved = events.findLast((event) => event.unserved);
  if (unserved) {
    const queue = `${excerpt(unserved.topic)}/${unserved.queueId}`;
    return verdict(
      'unserved',
      `Not served: it is in queue ${queue}, but the broker refuses a consumer there.${readersOf([unserved])}`,
    );
  }
  if (unknown) return verdict('unknown', `Not known: ${held(unknown)}, and this log shows no delivery.`);
  if (pending) return verdict('pending', `Pending: ${held(pending)}. A running master delivers it once it is due.`);
  return undefined;
}

function flightOf(events: readonly TraceEvent[]): Verdict | undefined {
  const flights = events.flatMap(({ consumers = [] }) => consumers.filter(({ inFlight }) => inFlight));
  const { group, inFlight } = flights.find((each) => each.inFlight!.fate !== 'pending') ?? flights.at(-1) ?? {};
  if (!inFlight) return undefined;
  const lead = `POP has handed it to group ${excerpt(group!)}, which has not acked it`;
  if (inFlight.fate === 'stuck') return verdict('stuck', `Stuck: ${lead}, and will not get it again as things are.`);
  if (inFlight.fate === 'skipped') return verdict('skipped', `Skipped: ${lead}, but no broker will hand it out again.`);
  const wait = `It comes again ${duration(inFlight.visibleAt - inFlight.poppedAt)} after that.`;
  return verdict(
    'in-flight',
    `In flight: ${lead}. ${wait}${inFlight.locksQueue ? ' Until then its queue is locked.' : ''}`,
  );
}

function held({ wait, group }: TraceEvent): string {
  const subject = group === undefined ? 'it' : `what group ${excerpt(group)} sent back`;
  return `${subject} is parked ${wait!.level === null ? 'as a timer' : `at delay level ${wait!.level}`}`;
}

function target({ wait }: TraceEvent): string {
  return excerpt(wait!.topic ?? 'its topic');
}

function transactionOf(events: readonly TraceEvent[], transaction: 'open' | 'given-up' | undefined) {
  const checks = events.findLast(({ kind }) => kind === 'checked-back')?.attempt ?? 0;
  const asked = checks > 0 ? ` after ${count(checks, 'check-back')}` : '';
  if (has(events, 'committed')) return undefined;
  if (has(events, 'rolled-back')) return verdict('rolled-back', `Rolled back${asked}: no consumer gets it.`);
  if (has(events, 'abandoned') || transaction === 'given-up') {
    return verdict('abandoned', `Abandoned${asked}: the broker gave up on the transaction, and no consumer gets it.`);
  }
  return transaction && verdict('open', `Open${asked}: no consumer gets it until its producer commits.`);
}

function arrivalOf(events: readonly TraceEvent[]): Verdict {
  const groupsIn = (test: (event: TraceEvent) => boolean) => new Set(events.filter(test).flatMap((e) => e.group ?? []));
  const dead = groupsIn(({ topic, wait }) => (wait?.topic ?? topic).startsWith(DEAD_LETTER_PREFIX));
  if (dead.size > 0)
    return verdict('dead-lettered', `Dead-lettered: ${listSome(dead)} gave up on it, and will not get it again.`);

  const arrivals = events.filter(({ queued }) => queued !== undefined);
  const last = arrivals.at(-1);
  if (!last && (has(events, 'cancelled') || events.some(({ wait }) => wait?.fate === 'cancelled')))
    return verdict('cancelled', 'Cancelled before it was due: no consumer gets it.');
  const readers = last ? readersOf(arrivals) : '';
  const retried = groupsIn(() => true);
  if (retried.size > 0) return verdict('retried', `Retried by ${listSome(retried)}.${readers}`);
  const topic = excerpt(last?.topic ?? events.at(-1)!.wait?.topic ?? events.at(-1)!.topic);
  const times = arrivals.length > 1 ? `, ${arrivals.length} times` : '';
  if (has(events, 'committed')) return verdict('committed', `Committed to ${topic}${times}.${readers}`);
  if (last?.kind === 'stored') return verdict('stored', `Stored in ${topic}${times}.${readers}`);
  return verdict('delivered', `Delivered to ${topic}${times}.${readers}`);
}

function readersOf(arrivals: readonly TraceEvent[]): string {
  const consumers = arrivals.flatMap((event) => event.consumers ?? []);
  const groupsWhere = (passed: boolean | null) =>
    new Set(consumers.filter((each) => each.passed === passed).map(({ group }) => group));
  const waiting = groupsWhere(false);
  const passed = [...groupsWhere(true)].filter((group) => !waiting.has(group));
  if (consumers.length === 0 && arrivals.every((event) => event.consumers))
    return ' No group has a saved offset there.';
  return (
    (passed.length > 0 ? ` Passed by ${listSome(passed)}.` : '') +
    (waiting.size > 0 ? ` Not yet reached by ${listSome(waiting)}.` : '')
  );
}
