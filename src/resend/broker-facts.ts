// What a broker says of itself. An account may lack the right to ask, so each answer can be missing.

import { decodeBrokerConf } from '../formats/broker-conf.js';
import { decodeRecord, type CommitLogRecord } from '../formats/commit-log/record.js';
import type { ConfigValue } from '../formats/config/values.js';
import { DEFAULT_DELAY_LEVELS, parseDelayLevels } from '../formats/delay-levels.js';
import { ifWellFormed } from '../formats/errors.js';
import { ANSWER, MAX_FRAME_SIZE, REQUEST, VERSION } from '../formats/remoting.js';
import { itemsIn, jsonOf, valueIn, type Cluster, type Route } from './cluster.js';

export interface BrokerFacts {
  /** Otherwise the settings are a broker's defaults. */
  isKnown: boolean;
  isFive: boolean;
  maxMessageSize: number;
  /** 0 if it has no timers. */
  longestTimer: number;
  levels: readonly number[];
  /** Between group and topic, in the name of a POP retry topic. */
  popJoint: string;
  createsGroups: boolean;
}

/** Room for a request's header. */
const MAX_BODY = MAX_FRAME_SIZE - (256 << 10);

/** Asks each question once. */
export class Questions {
  private readonly answers = new Map<string, Promise<unknown>>();

  constructor(private readonly cluster: Cluster) {}

  routesOf(topic: string): Promise<Route[]> {
    return this.once(`route ${topic}`, () => this.cluster.routesOf(topic));
  }

  factsOf(route: Route): Promise<BrokerFacts> {
    return this.once(`facts ${route.broker}`, async () => {
      const answer = await this.cluster.ask(route, REQUEST.brokerConfig);
      const conf =
        answer?.code === ANSWER.ok ? ifWellFormed(() => decodeBrokerConf(answer.body).properties) : undefined;
      const setting = (key: string, byDefault: string) => conf?.get(key)?.trim() ?? byDefault;
      const isFive = conf?.has('timerWheelEnable') ?? (answer?.version ?? 0) >= VERSION.firstOfFive;
      const hasTimers = isFive && setting('timerWheelEnable', 'true') === 'true';
      return {
        isKnown: conf !== undefined,
        isFive,
        maxMessageSize: Math.min(MAX_BODY, Number(setting('maxMessageSize', '4194304'))),
        longestTimer: hasTimers ? 1000 * Number(setting('timerMaxDelaySec', '259200')) : 0,
        levels: ifWellFormed(() => parseDelayLevels(setting('messageDelayLevel', ''))) ?? DEFAULT_DELAY_LEVELS,
        popJoint: setting('enableRetryTopicV2', 'false') === 'true' ? '+' : '_',
        createsGroups: setting('autoCreateSubscriptionGroup', 'true') === 'true',
      };
    });
  }

  /** The groups that are connected for a topic, or have an offset on it. */
  async readersOf(route: Route): Promise<ConfigValue[] | undefined> {
    const list = await this.json(route, REQUEST.topicReaders, { topic: route.topic });
    return list === undefined ? undefined : itemsIn(list, 'groupList');
  }

  /** Null if the broker has no such group. */
  async groupOn(route: Route, group: string): Promise<ConfigValue | undefined> {
    const table = valueIn(await this.json(route, REQUEST.groups, {}), 'subscriptionGroupTable');
    return table === undefined ? undefined : (valueIn(table, group) ?? null);
  }

  /** Undefined if none is connected. */
  consumersOf(route: Route, consumerGroup: string): Promise<ConfigValue | undefined> {
    return this.json(route, REQUEST.consumerConnections, { consumerGroup });
  }

  /** Null if no record starts there. Undefined if the broker does not say. */
  async recordAt(route: Route, offset: number | bigint): Promise<CommitLogRecord | null | undefined> {
    const answer = await this.cluster.ask(route, REQUEST.viewMessage, { topic: route.topic, offset: `${offset}` });
    if (answer?.code === ANSWER.ok) return ifWellFormed(() => decodeRecord(answer.body)) ?? null;
    return answer && isDenied(answer) ? undefined : null;
  }

  private json(route: Route, code: number, fields: Record<string, string>): Promise<ConfigValue | undefined> {
    const key = `${route.broker} ${code} ${JSON.stringify(fields)}`;
    return this.once(key, async () => jsonOf(await this.cluster.ask(route, code, fields)));
  }

  private once<T>(key: string, ask: () => Promise<T>): Promise<T> {
    if (!this.answers.has(key)) this.answers.set(key, ask());
    return this.answers.get(key) as Promise<T>;
  }
}

/** The first version of ACL fails as any error does. */
export function isDenied({ code, remark }: { code: number; remark: string }): boolean {
  return code === ANSWER.noPermission || /\bAclException|\.acl\./.test(remark);
}

/** The properties that hold a message back for so long, and how late that makes it. Undefined if the broker cannot. */
export function delayFor({ longestTimer, levels }: BrokerFacts, dueAt: number, now: number) {
  if (dueAt - now <= longestTimer) return { name: 'TIMER_DELIVER_MS', value: dueAt, late: 0 };
  // Due times were rounded up to a second.
  const delay = Math.min(...levels.filter((each) => each >= dueAt - now - 1000));
  return delay === Infinity
    ? undefined
    : { name: 'DELAY', value: levels.indexOf(delay) + 1, late: now + delay - dueAt };
}
