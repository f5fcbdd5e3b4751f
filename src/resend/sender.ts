// Sends one message, until a broker has stored it.

import { setTimeout } from 'node:timers/promises';
import { propertiesText, RESENT_FROM } from '../formats/commit-log/properties.js';
import { MqstoreError } from '../formats/errors.js';
import { ANSWER, REQUEST, type Answer } from '../formats/remoting.js';
import { DEAD_LETTER_PREFIX, RETRY_PREFIX } from '../survey/config/names.js';
import { excerpt } from '../text/wording.js';
import { delayFor, isDenied, type Questions } from './broker-facts.js';
import { nameOf, type Cluster } from './cluster.js';
import { NoAnswer } from './connection.js';
import type { ResendOptions } from './options.js';
import type { ProgressFile } from './progress-file.js';
import { ONLY_BY_TOPIC, targetOf, type Destination, type Target } from './routing.js';
import { partsOf, type Message, type Part } from './unwrap.js';
import { option } from '../formats/voice.js';

/** With the last three, the master has the message. Sending it again would only store it twice. */
const STORED: number[] = [ANSWER.ok, ANSWER.flushDiskTimeout, ANSWER.slaveNotAvailable, ANSWER.flushSlaveTimeout];
const PASSING: number[] = [ANSWER.systemError, ANSWER.busy, ANSWER.notAvailable, ANSWER.goAway];
/** Other failures of the first two kinds may come after the write, as when DLedger misses its quorum. */
const TURNED_AWAY = /REJECTREQUEST|OVERLOAD|CLEAN_QUEUE|is under flow control/;
const LOOK_EVERY_MS = 1000;

export class Sender {
  sent = 0;
  /** The most by which a delay level is longer than a message had to wait. */
  latest = 0;
  /** Resolves once the progress file has every answer. */
  noted = Promise.resolve();
  private nextAt = 0;
  private readonly looks = new Map<string, { at: number; done: Promise<unknown> }>();

  constructor(
    private readonly cluster: Cluster,
    private readonly questions: Questions,
    private readonly progress: ProgressFile,
    private readonly options: ResendOptions,
    private readonly signal: AbortSignal,
  ) {}

  /** Resolves with the number of messages that are due too late for the broker, and were not sent. */
  async send(message: Message, destination: Destination): Promise<number> {
    const target = targetOf(destination, message.queueId);
    const parts = partsOf(message);
    const { dueAt = 0 } = message;
    if (dueAt > Date.now() && !delayFor(target.facts, dueAt, Date.now())) return parts.length;
    for (const part of parts) {
      if (this.options.rate !== undefined) await this.pace(this.options.rate);
      const store = () => this.cluster.persist(() => this.attempt(message, part, destination, target), target.route);
      await (destination.group === undefined ? store() : this.watched(store, destination.group, target));
    }
    // The next task's note shares this write, so no lane waits for it.
    this.noted = this.progress.note(-parts.length, message.number);
    this.noted.catch(() => undefined);
    this.sent += parts.length;
    return 0;
  }

  private async pace(rate: number): Promise<void> {
    // A timer is not exact, so what it oversleeps is made up for.
    const at = Math.max(this.nextAt, performance.now() - (this.nextAt && 20));
    this.nextAt = at + 1000 / rate;
    if (at > performance.now()) await setTimeout(at - performance.now(), undefined, { signal: this.signal });
  }

  private async attempt(message: Message, part: Part, destination: Destination, target: Target): Promise<Answer> {
    const { cluster, progress } = this;
    const { route } = target;
    await progress.note(1);
    let answer;
    try {
      answer = await cluster.askOnce(route, REQUEST.send, this.fieldsOf(message, part, destination, target), part.body);
    } catch (error) {
      if (!(error instanceof NoAnswer && error.wasSent)) await progress.note(-1);
      throw error;
    }
    if (STORED.includes(answer.code)) return answer;
    const mayPass = PASSING.includes(answer.code) && !isDenied(answer);
    if (!mayPass || answer.code > ANSWER.busy || TURNED_AWAY.test(answer.remark)) await progress.note(-1);
    if (mayPass) throw cluster.isUnfit(route, answer);
    const refusal = `Line ${message.number} is refused: ${cluster.isUnfit(route, answer).message}.`;
    if (!isDenied(answer)) throw new MqstoreError('send-refused', refusal);
    const step = this.options.credentials
      ? `Check the keys, and that the account may publish to ${excerpt(target.sentTo)}.`
      : `If it has ACL on, set ROCKETMQ_ACCESS_KEY and ROCKETMQ_SECRET_KEY, or give ${option('--credentials')}.`;
    throw new MqstoreError('send-denied', `${refusal} ${step}`);
  }

  private fieldsOf(message: Message, part: Part, destination: Destination, { route, facts, sentTo }: Target) {
    const { record, dueAt = 0, isDead } = message;
    const { topic, group, isDelivery } = destination;
    const properties = new Map(part.properties);
    const now = Date.now();
    const delay = dueAt > now ? delayFor(facts, dueAt, now) : undefined;
    if (delay) properties.set(delay.name, `${delay.value}`);
    this.latest = Math.max(this.latest, delay?.late ?? 0);
    // By this a push consumer shows it under its own topic.
    if (sentTo === `${RETRY_PREFIX}${group ?? ''}`) properties.set('RETRY_TOPIC', topic);
    // Light queues have their own readers, who have had it.
    if (group ?? message.audiences[0]!.group) properties.delete('INNER_MULTI_DISPATCH');
    if (record.fate === 'skipped' && isDelivery)
      properties.set(RESENT_FROM, `${record.commitLogOffset}@${record.storeTimestamp}`);
    return {
      a: 'mqstore-resend',
      b: sentTo,
      // The model for a topic that is missing. Being missing too, it lets the broker create none but a retry topic.
      c: sentTo,
      d: '1',
      e: `${group === undefined ? message.queueId % route.queues : 0}`,
      f: `${part.sysFlag}`,
      g: `${record.bornTimestamp}`,
      h: `${part.flag}`,
      i: propertiesText(properties),
      // A dead letter gets all its tries again, and a broker must not take a retry for one that has used them up.
      j: `${isDead ? 0 : record.reconsumeTimes}`,
      l: `${2 ** 31 - 1}`,
      k: 'false',
      m: 'false',
    };
  }

  /** For a retry topic. The first message goes alone, and then one each second is looked up where it was stored. */
  private async watched(store: () => Promise<Answer>, group: string, target: Target): Promise<void> {
    const key = `${target.route.broker} ${target.sentTo}`;
    const last = this.looks.get(key);
    if (last && performance.now() - last.at < LOOK_EVERY_MS) {
      await last.done;
      await store();
      return;
    }
    const done = store().then((answer) => this.look(answer, group, target, !last));
    this.looks.set(key, { at: performance.now(), done });
    await done;
  }

  private async look(
    { fields: { msgId = '' } }: Answer,
    group: string,
    target: Target,
    isFirst: boolean,
  ): Promise<void> {
    const { route, sentTo } = target;
    const offset = /[\dA-F]{16}$/i.exec(msgId)?.[0];
    const stored = offset && (await this.questions.recordAt(route, BigInt(`0x${offset}`)));
    // While a group holds a lock on a queue, 5.x turns its retries into dead letters, and answers "stored".
    if (stored && stored.topic.startsWith(DEAD_LETTER_PREFIX)) {
      await this.progress.note(-1);
      const message = `Group ${excerpt(group)} consumes in order, so ${nameOf(route)} has made a dead letter of what was sent in the last second. ${ONLY_BY_TOPIC} Or stop its consumers, and wait a minute.`;
      throw new MqstoreError('group-unreachable', message);
    }
    if (!isFirst || !target.isNewForPop) return;
    // Before 5.3.3, POP may begin at the end of a retry topic on which the group has no offset.
    const queue = { consumerGroup: group, topic: sentTo, queueId: '0' };
    const saved = await this.cluster.ask(route, REQUEST.queryOffset, { ...queue, setZeroIfNotFound: 'false' });
    if (saved?.code === ANSWER.notFound)
      await this.cluster.ask(route, REQUEST.updateOffset, { ...queue, commitOffset: '0' });
  }
}
