// Where each shipment goes, and what stands in its way.

import { PERMISSION } from '../formats/config/topics.js';
import { option, say, type Said } from '../formats/voice.js';
import { hashOf } from '../store/number-table.js';
import { RETRY_PREFIX } from '../survey/config/names.js';
import { count, duration, excerpt, joinWithAnd, size } from '../text/wording.js';
import { delayFor, type BrokerFacts, type Questions } from './broker-facts.js';
import { nameOf, valueIn, type Route } from './cluster.js';
import { LARGEST_KEPT, type Shipment } from './manifest.js';
import type { ResendOptions } from './options.js';
import type { ResendProblemCode, ResendReport } from './report.js';

/** A topic on one broker. */
export interface Target {
  route: Route;
  facts: BrokerFacts;
  sentTo: string;
  /** Set if that is a POP retry topic which the first send will create. */
  isNewForPop: boolean;
}

export interface Destination {
  topic: string;
  /** Set if the messages go through a retry topic, to this group alone. */
  group: string | undefined;
  /** None if the topic is missing. */
  targets: Target[];
  /** All that were to get the messages get them. */
  isDelivery: boolean;
  isStillParked: boolean;
}

/** The messages of one queue stay together, and in the queue with the same id if there is one. */
export function targetOf({ targets }: Destination, queueId: number): Target {
  return targets[queueId % targets.length]!;
}

export class Router {
  readonly problems = new Map<string, ResendReport['problems'][number]>();
  readonly notes = new Set<string>();

  constructor(
    private readonly questions: Questions,
    private readonly options: ResendOptions,
  ) {}

  async destinationOf(shipment: Shipment): Promise<Destination> {
    const { options } = this;
    const { audience, topic, routes } = await this.findTopic(shipment);
    const owner = options.allGroups ? undefined : (options.group ?? audience.group);
    const readers =
      owner === undefined ? [] : await Promise.all(routes.map((route) => this.questions.readersOf(route)));
    // Where no other group would get a repeat, the topic is the better way: every kind of consumer reads it.
    const isShared = readers.some((groups) => groups?.some((each) => each !== owner) ?? true);
    const group = options.group ?? (isShared ? owner : undefined);
    const isDelivery = topic === audience.topic && (group ?? audience.group) === audience.group;
    const destination: Destination = { topic, group, targets: [], isDelivery, isStillParked: false };

    const needed = group === undefined ? PERMISSION.write : PERMISSION.read;
    const open = routes.filter(({ permission, queues }) => permission & needed && (group ?? queues) !== 0);
    // The export's address only chooses among those that the name server gave.
    const home = open.find(({ addresses }) => addresses.includes(shipment.record.storeHost));
    const chosen = home
      ? [home]
      : turned(
          open.filter(({ master }) => master !== undefined),
          shipment.record.storeHost,
        );
    if (chosen.length === 0) {
      const step =
        routes.length > 0
          ? say('Give it that permission with mqadmin updateTopicPerm', '请用 mqadmin updateTopicPerm 授予该权限')
          : say('Create it with mqadmin updateTopic', '请用 mqadmin updateTopic 创建它');
      const lack =
        routes.length === 0
          ? say('has', '拥有')
          : group === undefined
            ? say('takes writes for', '允许写入')
            : say('serves', '允许读取');
      this.refuse(
        'topic-missing',
        say(
          `No running broker ${lack} topic ${excerpt(topic)}. ${step}, or name another with ${option('--topic-map')}.`,
          `没有运行中的 Broker ${lack} Topic ${excerpt(topic)}。${step}，或用 --topic-map 指定另一个。`,
        ),
      );
      return destination;
    }
    destination.isStillParked = shipment.isParked && chosen.length === 1 && (await this.holds(chosen[0]!, shipment));
    for (const route of chosen) {
      const facts = await this.questions.factsOf(route);
      const target = { route, facts, sentTo: topic, isNewForPop: false };
      destination.targets.push(group === undefined ? target : await this.toGroup(target, group, shipment));
      if (!destination.isStillParked) this.checkLimits(target, shipment);
    }
    return destination;
  }

  private async findTopic({ audiences }: Shipment) {
    const { topicMap = {} } = this.options;
    const found = [];
    for (const audience of audiences) {
      const topic = Object.hasOwn(topicMap, audience.topic) ? topicMap[audience.topic]! : audience.topic;
      found.push({ audience, topic, routes: await this.questions.routesOf(topic) });
    }
    return found.find(({ routes }) => routes.length > 0) ?? found.at(-1)!;
  }

  private async holds(route: Route, { record }: Shipment): Promise<boolean> {
    const theirs = await this.questions.recordAt(route, record.commitLogOffset);
    if (theirs === undefined)
      this.notes.add(
        `If ${nameOf(route)} runs on the store of this export, it also delivers the pending messages itself. Then export with --fate skipped.`,
      );
    return theirs?.storeTimestamp === record.storeTimestamp && theirs.bornTimestamp === record.bornTimestamp;
  }

  /** A push consumer reads its group's retry topic, also in POP mode. A gRPC consumer reads only POP's. */
  private async toGroup(target: Target, group: string, { isPop }: Shipment): Promise<Target> {
    const { questions, options } = this;
    const { route, facts } = target;
    const [ofPush, ofPop] = [RETRY_PREFIX + group, RETRY_PREFIX + group + facts.popJoint + route.topic];
    const exists = async (topic: string) =>
      (await questions.routesOf(topic)).some(({ broker }) => broker === route.broker);
    const [hasPush, hasPop] = [await exists(ofPush), await exists(ofPop)];
    const reads = (await questions.readersOf(route))?.includes(group) ?? false;
    const usesPop = options.pop ?? (facts.isFive && (hasPush ? hasPop && isPop : hasPop || isPop || reads));

    const [name, entry] = [
      say(`Group ${excerpt(group)}`, `消费组 ${excerpt(group)}`),
      await questions.groupOn(route, group),
    ];
    const consumers = await questions.consumersOf(route, group);
    const deaf = usesPop
      ? valueIn(entry, 'consumeMessageOrderly') === true && say('consumes in order by POP', '以 POP 方式顺序消费')
      : valueIn(consumers, 'messageModel') === 'BROADCASTING'
        ? say('is a broadcasting one', '是广播模式')
        : valueIn(consumers, 'consumeType') === 'CONSUME_ACTIVELY' && say('pulls by itself', '自行拉取消息');
    if (deaf)
      this.refuse(
        'group-unreachable',
        say(
          `${name} ${deaf}, so it reads no retry topic. ${ONLY_BY_TOPIC}`,
          `${name} ${deaf}，不会读取重试 Topic。${ONLY_BY_TOPIC}`,
        ),
      );
    // A broker takes all of an older POP retry topic's name for that of a group.
    const needed = usesPop && facts.popJoint === '_' ? ofPop.slice(RETRY_PREFIX.length) : group;
    if (!facts.createsGroups && (await questions.groupOn(route, needed)) === null)
      this.refuse(
        'group-unreachable',
        say(
          `For that retry topic, ${nameOf(route)} needs a group ${excerpt(needed)}. Create it with mqadmin updateSubGroup.`,
          `要使用该重试 Topic，${nameOf(route)} 上必须有消费组 ${excerpt(needed)}。请用 mqadmin updateSubGroup 创建它。`,
        ),
      );
    else if (!hasPush && !hasPop && !reads)
      this.notes.add(
        `${name} has not consumed from ${nameOf(route)} yet. Its messages wait in the retry topic of a ${usesPop ? 'POP' : 'push'} consumer. If it is of the other kind, give --${usesPop ? 'no-' : ''}pop.`,
      );
    return { ...target, sentTo: usesPop ? ofPop : ofPush, isNewForPop: usesPop && !hasPop };
  }

  private checkLimits({ route, facts }: Target, { largest, lastDue }: Shipment): void {
    if (!facts.isKnown)
      this.notes.add(`The settings of ${nameOf(route)} cannot be read, so its limits are taken to be the defaults.`);
    // 4.x counts the whole record.
    const sizes = largest.map(({ number, size, overhead }) => ({ number, size: size + (facts.isFive ? 0 : overhead) }));
    const over = sizes.filter((each) => each.size > facts.maxMessageSize);
    if (over[0]) {
      const lines = `${over.length > 1 ? 'lines' : 'line'} ${joinWithAnd(over.map(({ number }) => number))}`;
      const which = `${over.length === LARGEST_KEPT ? 'At least ' : ''}${count(over.length, 'message')} (${lines})`;
      this.refuse(
        'message-too-large',
        say(
          `${which} would exceed the ${size(facts.maxMessageSize)} that ${nameOf(route)} takes. Raise its maxMessageSize to ${over[0].size + ROOM_FOR_PROPERTIES} with mqadmin updateBrokerConfig.`,
          `第 ${over.map(({ number }) => number).join('、')} 行${over.length === LARGEST_KEPT ? '等' : ''}的消息超过了 ${nameOf(route)} 允许的 ${size(facts.maxMessageSize)}。请用 mqadmin updateBrokerConfig 把 maxMessageSize 调到 ${over[0].size + ROOM_FOR_PROPERTIES}。`,
        ),
      );
    }
    const delay = lastDue > Date.now() ? delayFor(facts, lastDue, Date.now()) : null;
    if (delay === undefined)
      this.notes.add(
        `Some messages are due later than ${nameOf(route)} can delay one, which is ${duration(Math.max(facts.longestTimer, ...facts.levels))}. They are left for a later run.`,
      );
    if (delay !== null && facts.longestTimer === 0)
      this.notes.add(
        `There are no timers on ${nameOf(route)}, so a message that is not yet due gets the next longer delay level.`,
      );
  }

  private refuse(code: ResendProblemCode, message: Said): void {
    this.problems.set(message, { code, message });
  }
}

const ROOM_FOR_PROPERTIES = 1024;

export const ONLY_BY_TOPIC = say(
  `It can get messages only through a topic: give ${option('--all-groups')} in place of ${option('--group')}.`,
  '它只能通过 Topic 收到消息：请把 --group 换成 --all-groups。',
);

/** Exports of several brokers then do not all begin with the same one. */
function turned(routes: Route[], storeHost: string): Route[] {
  const first = hashOf(storeHost) % (routes.length || 1);
  return [...routes.slice(first), ...routes.slice(0, first)];
}
