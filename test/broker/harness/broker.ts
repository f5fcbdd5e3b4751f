import { DriverExited, spawnDriver } from './driver.js';
import { writeRunConf } from './settings.js';
import { networkOf, OWN_NETWORK } from './tools.js';
import { until } from './until.js';

/**
 * Starts a real broker on a sample's store, with the sample's `broker.conf`. It is killed when the current test ends.
 *
 * - `settings`: conf entries for this run only.
 * - `clients: false` saves the name server, which only producers and consumers need.
 * - `beside`: a running broker whose network and name server this one shares, as a slave must.
 * - `jvm`: its `home` folder, and further `system` properties.
 */
export async function startBroker(release, sample, options) {
  const broker = await loadBroker(release, sample, options);
  await broker.start();
  return broker;
}

/** A broker held in mid-start: it has opened and recovered the store, and takes the lock only at `start()`. */
export async function loadBroker(release, sample, { settings = {}, clients = true, beside, network, jvm } = {}) {
  const driver = spawnDriver(release, network ?? (beside ? networkOf(beside.pid) : OWN_NETWORK), jvm);
  if (clients && !beside) await driver.call('startNameServer');
  await driver.call('load', { conf: writeRunConf(release, sample, settings) });
  return new Broker(driver, clients);
}

/** A name server and clients, which outlive the brokers that are started `beside` them. */
export async function startClients(release, jvm) {
  const driver = spawnDriver(release, OWN_NETWORK, jvm);
  await driver.call('startNameServer');
  return new Broker(driver, true);
}

/** Tries a start that must fail, and returns the JVM's exit `status` and last `output`. */
export async function failedStart(release, sample, options) {
  try {
    await startBroker(release, sample, { clients: false, ...options });
  } catch (error) {
    if (error instanceof DriverExited) return error;
    throw error;
  }
  throw new Error(`Broker ${release} started, and should not have`);
}

/** `count` keys: `prefix-0`, `prefix-1` and so on. */
export const numbered = (prefix, count) => Array.from({ length: count }, (_, index) => `${prefix}-${index}`);

/** The keys of these tables are objects, which JSON does not allow. */
function statsRows(text) {
  const entries = [...text.matchAll(/(\{[^{}]*\}):(\{[^{}]*\})/g)];
  return entries.map(([, queue, stats]) => ({ ...JSON.parse(queue), ...JSON.parse(stats) }));
}

class Broker {
  #driver;
  #hasClients;

  constructor(driver, hasClients) {
    this.#driver = driver;
    this.#hasClients = hasClients;
    this.pid = driver.pid;
  }

  async start() {
    await this.#driver.call('start');
    // 5.x can miss its first registration, and would leave clients without a route until its next.
    if (this.#hasClients) await until('the broker is registered', () => this.#driver.call('register'));
  }

  /** An orderly stop. 5.x takes over 10 s for it, and delivers meanwhile. */
  async stop() {
    await this.#driver.call('stop').catch((error) => {
      if (error.status !== 0) throw error;
    });
  }

  /** `kill -9`. */
  kill() {
    return this.#driver.kill();
  }

  createTopic(topic, queues) {
    return this.#driver.call('createTopic', { topic, queues });
  }

  deleteTopic(topic) {
    return this.#driver.call('deleteTopic', { topic });
  }

  /**
   * Sends one message for each key, to the topic's queues in turn.
   *
   * - `level`, `tag`, `properties`: as in RocketMQ.
   * - `size`: the mean length of the made-up bodies. `body`: the same text for all.
   * - `queue`: this queue only. `batch`: in one request.
   * - `codec`: `LZ4` or `ZSTD`, for this and later sends. `codecFlag`: names a codec without using it.
   */
  send(topic, keys, options = {}) {
    return this.#driver.call('send', { ...options, topic, keys });
  }

  /** Sends a transactional message. `outcome` names a `LocalTransactionState`. The options are those of `send`. */
  transact(topic, key, outcome, options = {}) {
    return this.#driver.call('transact', { ...options, topic, key, outcome });
  }

  /** Keeps a producer connected that answers every check-back with a commit. */
  commitOnCheck(topic) {
    return this.#driver.call('commitOnCheck', { topic });
  }

  /** Stores a message without a client, and returns its slot. `DELAY` or `TIMER_DELAY_MS` among the properties parks it. */
  put(topic, queue, key, properties = {}) {
    return this.#driver.call('put', { topic, queue, body: key, properties: { KEYS: key, ...properties } });
  }

  /** Stores a record with no body and no properties, which a client would refuse to send. */
  putEmpty(topic) {
    return this.#driver.call('put', { topic, queue: 0, body: '', properties: {} });
  }

  /**
   * Starts a consumer in the background. It fails each message `failures` times, and has it retried at level 1.
   * After `maxRetries` a message becomes a dead letter. It subscribes to all, or by `tags` or `sql`.
   * `failing` is a pattern for the keys that fail, and `retryLevel` another level. `pop` and `orderly` choose the kind.
   */
  consume(group, topic, options = {}) {
    return this.#driver.call('consume', { ...options, group, topic });
  }

  /** The keys that a group's consumers have been handed, repeats included. */
  received(group) {
    return this.#driver.call('received', { group });
  }

  /** The messages that they have finished, each with its `topic`, `key`, `id`, `properties`, `bodyHash` and `time`. */
  consumed(group) {
    return this.#driver.call('consumed', { group });
  }

  /** Has the broker give this group's clients the topic by POP. */
  usePop(group, topic) {
    return this.request(401, {}, { topic, consumerGroup: group, mode: 'POP', popShareQueueNum: 8 });
  }

  /** Pops from one queue, as a client would. Resolves with the number of `messages`, and a function that acks one. */
  async pop(consumerGroup, topic, queueId, { count = 32, invisibleTime = 5000, order = false } = {}) {
    const queue = { consumerGroup, topic, queueId };
    const { messages, fields } = await this.request(200050, {
      ...{ ...queue, maxMsgNums: count, invisibleTime, order, pollTime: 0, bornTime: Date.now() },
      ...{ initMode: 0, expType: 'TAG', exp: '*' },
    });
    const start = fields.startOffsetInfo?.split(' ').at(-1);
    const info = [start, fields.popTime, invisibleTime, fields.reviveQid, 0, 'broker-a', queueId].join(' ');
    return { messages, ack: (offset) => this.request(200051, { ...queue, offset, extraInfo: `${info} ${offset}` }) };
  }

  /** Commits an offset without a client. Light queues have no route by which one would find them. */
  commit(group, topic, queue, offset) {
    return this.#driver.call('commit', { group, topic, queue, offset });
  }

  /** A group's offset on one queue, light ones too; -1 if it has none. */
  offsetOf(group, topic, queue) {
    return this.#driver.call('offsetOf', { group, topic, queue });
  }

  stopConsumers() {
    return this.#driver.call('stopConsumers');
  }

  /** Has the next clean-up delete log files older than `fileReservedTime`. The first runs a minute after the start. */
  expire() {
    return this.#driver.call('expire');
  }

  /** The keys that a consumer of the whole topic would get, repeats included. */
  keys(topic) {
    return this.#driver.call('keys', { topic });
  }

  /**
   * Pulls one queue from its start, as a consumer does. Resolves with its `end`, with `stuck` if the consumer cannot get
   * there, and with the `messages`. They have the main fields of `records.jsonl`, and their unit's `slot` and `tagsCode`.
   */
  pull(topic, queue) {
    return this.#driver.call('pull', { topic, queue });
  }

  /** Sends a request of the wire protocol. Resolves with the answer's `code`, and its number of `messages`. */
  request(code, properties, body) {
    return this.#driver.call('request', { code, properties, body: body && JSON.stringify(body) });
  }

  /** One pull as a client sends it, which passes the broker's checks of its tables. Resolves with `served` or the refusal. */
  async answerTo(group, topic, queue, queueOffset = 0) {
    const { code, messages } = await this.request(11, {
      ...{ consumerGroup: group, topic, queueId: queue, queueOffset, maxMsgNums: 1, commitOffset: 0 },
      ...{ sysFlag: 4, subscription: '*', subVersion: 0, expressionType: 'TAG', suspendTimeoutMillis: 0 },
    });
    // The code for a queue id out of range has changed.
    const refusals = { 1: 'no queue', 29: 'no queue', 16: 'no permission', 17: 'no topic', 26: 'no group' };
    return code === 0 && messages === 1 ? 'served' : (refusals[code] ?? `code ${code}`);
  }

  /** The messages that the key index finds for a key or a `UNIQ_KEY`. */
  query(topic, key) {
    return this.#driver.call('query', { topic, key });
  }

  /** The broker's tables: `topics` and `groups` by name, `offsets` by `topic@group` and queue, `cursors` by level. */
  config() {
    return this.#driver.call('config');
  }

  /** A group's committed offsets, as in `{ orders: { 0: 130, 1: 116 } }`. */
  async offsets(group) {
    const entries = Object.entries((await this.config()).offsets).map(([name, queues]) => [name.split('@'), queues]);
    return Object.fromEntries(entries.filter(([[, of]]) => of === group).map(([[topic], queues]) => [topic, queues]));
  }

  /** A row for each queue, with `topic`, `queueId`, `minOffset` and `maxOffset`, as `mqadmin topicStatus` gets them. */
  async topicStats(topic) {
    return statsRows(await this.#driver.call('topicStats', { topic }));
  }

  /** The same with `brokerOffset` and `consumerOffset`, as `mqadmin consumerProgress` gets them. */
  async consumeStats(group) {
    return statsRows(await this.#driver.call('consumeStats', { group }));
  }

  /** Saves cursors, timer progress and consumer offsets now, as the broker does every few seconds. */
  save() {
    return this.#driver.call('save');
  }

  /** Has 5.x deliver the timers that are due before `time`, as if that had come. */
  advanceTimers(time) {
    const wholeSecond = Math.ceil(time / 1000) * 1000;
    return until('the timers have run', () => this.#driver.call('advanceTimers', { time: wholeSecond }));
  }

  /** Keeps a 5.x broker from delivering timers. Call it before `start`. */
  holdTimers() {
    return this.#driver.call('holdTimers');
  }

  /** Lets it deliver again, once it leads. */
  resumeTimers() {
    return until('the timers know that the broker leads', () => this.#driver.call('resumeTimers'));
  }

  /** Waits until every record has reached its queue and the index. */
  untilDispatched() {
    return until('the log is dispatched', async () => (await this.#driver.call('undispatched')) <= 0);
  }

  /** The next free slot of a queue. */
  queueEnd(topic, queue) {
    return this.#driver.call('queueEnd', { topic, queue });
  }

  /** Where the broker sends a consumer next that pulls queue 0 at this offset. */
  nextOffset(topic, offset) {
    return this.#driver.call('nextOffset', { topic, offset });
  }

  /** The table that the broker would load from this `consumerOffset.json`. Rejects if it would not. */
  decodeOffsets(text) {
    return this.#driver.call('decodeOffsets', { text });
  }

  logEnd() {
    return this.#driver.call('logEnd');
  }

  /** The same, with the entries that a DLedger node does not know to be committed. */
  writtenEnd() {
    return this.#driver.call('writtenEnd');
  }

  /** Has a DLedger leader hand over to the node with this id. */
  preferLeader(node) {
    return this.#driver.call('preferLeader', { node });
  }

  /** Waits until DLedger or a controller has elected this broker. */
  untilMaster() {
    return until('the broker is elected', () => this.#driver.call('isMaster'));
  }

  /** Waits until a consumer of the topic would get each of these keys. */
  untilServed(topic, keys) {
    return until(`${topic} serves ${keys.length} keys, up to ${keys.at(-1)}`, async () => {
      const served = new Set(await this.keys(topic));
      return keys.every((key) => served.has(key));
    });
  }

  /** Waits until a group has committed its way past `count` messages of the topic. */
  untilConsumed(group, topic, count) {
    const committed = () => this.#driver.call('committed', { group, topic });
    return until(`${group} has consumed ${count} of ${topic}`, async () => (await committed()) >= count);
  }
}
