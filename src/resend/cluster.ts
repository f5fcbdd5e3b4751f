// Reaches the name servers that the user gave, and the masters that those name. No other address is ever used.

import { setTimeout } from 'node:timers/promises';
import { decodeConfig } from '../formats/config/index.js';
import type { ConfigValue } from '../formats/config/values.js';
import { FormatError, ifWellFormed, MqstoreError } from '../formats/errors.js';
import { ANSWER, REQUEST, type Answer } from '../formats/remoting.js';
import { duration, excerpt } from '../text/wording.js';
import { Connection, NoAnswer } from './connection.js';
import { nameServersOf, splitAddress, type ResendOptions } from './options.js';
import { option } from '../formats/voice.js';

/** One broker group's share of a topic. */
export interface Route {
  broker: string;
  /** The topic by which its master is looked up. */
  topic: string;
  /** Of all its replicas. */
  addresses: string[];
  master: string | undefined;
  queues: number;
  permission: number;
}

/** A failure that may pass. Its message completes "Gave up after 30s: ". */
export class TryAgain extends Error {}

const DEFAULT_WAIT_MS = 30_000;
const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS] = [50, 3000];

/** A value deep in an answer's JSON, which has the dialect of the config files. */
export function valueIn(value: ConfigValue | undefined, ...path: string[]): ConfigValue | undefined {
  return path.reduce((inner, key) => (inner instanceof Map ? inner.get(key) : undefined), value);
}

export function itemsIn(value: ConfigValue | undefined, ...path: string[]): ConfigValue[] {
  const items = valueIn(value, ...path);
  return items instanceof Map ? [...items.values()] : Array.isArray(items) ? items : [];
}

export const jsonOf = (answer: Answer | undefined) =>
  answer?.code === ANSWER.ok ? ifWellFormed(() => decodeConfig(answer.body).value) : undefined;

export class Cluster {
  readonly nameServers: string[];
  private readonly connections = new Map<string, Connection>();
  private readonly masters = new Map<string, Promise<string | undefined>>();
  private turn = 0;

  constructor(
    private readonly options: ResendOptions,
    private readonly signal: AbortSignal,
  ) {
    this.nameServers = nameServersOf(options);
  }

  /** Empty if no running broker has the topic. */
  routesOf(topic: string): Promise<Route[]> {
    return this.persist(async () => {
      const routes = await this.lookUp(topic);
      const list = routes.length > 0 ? undefined : jsonOf(await this.askNameServer(REQUEST.clusterInfo, {}));
      if (list && itemsIn(list, 'brokerAddrTable').length === 0)
        throw new TryAgain(`the name server ${this.passOver()} knows no running broker. Start one`);
      if (routes.length > 0 && routes.every(({ master }) => master === undefined)) throw hasNoMaster(routes[0]!);
      return routes;
    });
  }

  /** A question that a broker may refuse or not know. Undefined if its answer makes no sense. */
  ask(route: Route, code: number, fields: Record<string, string> = {}): Promise<Answer | undefined> {
    return this.persist(async () => {
      try {
        const answer = await this.askOnce(route, code, fields);
        if (answer.code === ANSWER.busy) throw this.isUnfit(route, answer);
        return answer;
      } catch (error) {
        if (error instanceof NoAnswer && error.cause instanceof FormatError) return undefined;
        throw error;
      }
    }, route);
  }

  async askOnce(route: Route, code: number, fields: Record<string, string>, body?: Uint8Array): Promise<Answer> {
    const { broker, topic } = route;
    if (!this.masters.has(broker)) {
      const found = this.lookUp(topic).then((routes) => routes.find((each) => each.broker === broker)?.master);
      this.masters.set(broker, found);
    }
    const address = await this.masters.get(broker);
    if (address === undefined) throw hasNoMaster(route);
    route.master = address;
    return this.connectionTo(address, this.options.credentials).ask(code, fields, body);
  }

  isUnfit(route: Route, { code, remark }: Answer): TryAgain {
    return new TryAgain(`${nameOf(route)} answers "${excerpt(remark.trim())}" (code ${code})`);
  }

  /** Tries with growing pauses. After each failure the master is looked up anew, since another may have been elected. */
  async persist<T>(attempt: () => Promise<T>, route?: Route): Promise<T> {
    const { waitMs = DEFAULT_WAIT_MS } = this.options;
    for (let tries = 1, end; ; tries++) {
      try {
        return await attempt();
      } catch (error) {
        const failure = error instanceof NoAnswer && route ? this.explain(error, nameOf(route)) : error;
        if (!(failure instanceof TryAgain)) throw failure;
        if (route) this.masters.delete(route.broker);
        end ??= performance.now() + waitMs;
        if (performance.now() >= end && tries >= this.nameServers.length)
          throw new MqstoreError('cluster-unavailable', `Gave up after ${duration(waitMs)}: ${failure.message}.`);
        const pause = Math.min(LONGEST_PAUSE_MS, FIRST_PAUSE_MS * 2 ** (tries - 1), end - performance.now());
        await setTimeout(Math.max(0, pause), undefined, {
          signal: this.signal,
        }).catch(() => this.signal.throwIfAborted());
      }
    }
  }

  close(): void {
    for (const connection of this.connections.values()) connection.close();
  }

  private get nameServer(): string {
    return this.nameServers[this.turn % this.nameServers.length]!;
  }

  /** Returns the name server in use, and turns to the next. */
  private passOver(): string {
    return this.nameServers[this.turn++ % this.nameServers.length]!;
  }

  private async lookUp(topic: string): Promise<Route[]> {
    const answer = await this.askNameServer(REQUEST.route, { topic });
    if (answer.code === ANSWER.noTopic) return [];
    const data = jsonOf(answer);
    if (!data) {
      throw new TryAgain(
        `${this.passOver()} gives no route, but "${excerpt(answer.remark)}". Check that it is a name server`,
      );
    }
    const isAddress = (value: unknown): value is string =>
      typeof value === 'string' && splitAddress(value) !== undefined;
    const routes = itemsIn(data, 'queueDatas').map((queues) => {
      const broker = valueIn(queues, 'brokerName');
      const group = itemsIn(data, 'brokerDatas').find((each) => valueIn(each, 'brokerName') === broker);
      return {
        ...{
          broker: typeof broker === 'string' ? broker : '',
          topic,
          addresses: itemsIn(group, 'brokerAddrs').filter(isAddress),
        },
        master: [valueIn(group, 'brokerAddrs', '0')].find(isAddress),
        queues: Number(valueIn(queues, 'writeQueueNums')) || 0,
        permission: Number(valueIn(queues, 'perm')),
      };
    });
    return routes.sort((a, b) => (a.broker < b.broker ? -1 : 1));
  }

  private async askNameServer(code: number, fields: Record<string, string>): Promise<Answer> {
    const address = this.nameServer;
    try {
      return await this.connectionTo(address).ask(code, fields);
    } catch (error) {
      if (address === this.nameServer) this.turn++;
      throw error instanceof NoAnswer ? this.explain(error, `the name server ${address}`) : error;
    }
  }

  private connectionTo(address: string, credentials?: ResendOptions['credentials']): Connection {
    if (this.connections.get(address)?.isClosed !== false)
      this.connections.set(address, new Connection(address, this.options, credentials));
    return this.connections.get(address)!;
  }

  private explain({ cause, wasSent }: NoAnswer, who: string): Error {
    if (/CERT|SSL|TLS|SIGNATURE/.test(cause.code ?? '')) {
      const message = `TLS fails with ${who}: ${cause.code!}. Check that it has TLS on. Give its authority with ${option('--tls-ca', 'tls.ca')}, or take any certificate with ${option('--tls-no-verify', 'tls.verify: false')}.`;
      return new MqstoreError('tls-failed', message, { cause });
    }
    const hint = (wasSent ? !this.options.tls : cause.code === 'ECONNRESET') ? ', and whether it has TLS on' : '';
    return new TryAgain(
      `${who} does not answer: ${cause.code === 'not-remoting' ? cause.message : (cause.code ?? cause.message)}. Check that it runs${hint}`,
    );
  }
}

export const nameOf = ({ broker, master }: Route) => `broker ${excerpt(broker)}${master ? ` at ${master}` : ''}`;

const hasNoMaster = (route: Route) => new TryAgain(`the name server knows no master of ${nameOf(route)}. Start one`);
