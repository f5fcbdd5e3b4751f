// What a store holds that only some releases serve, or only while a setting is on.

import path from 'node:path';
import { type Precision, type StartEffect } from '../../broker/report.js';
import { eraOfRelease } from '../../releases/eras.js';
import { readsKey } from '../../releases/settings.js';
import { isControlled } from '../../store/controller-files.js';
import { queuesLag } from '../../store/dispatch.js';
import { queueKey, type StoreLayout } from '../../store/layout.js';
import { isDatabase } from '../../store/queues/queue-database.js';
import { ownsRecords } from '../../store/queues/storage.js';
import { readSmall } from '../../store/read.js';
import { listCompacted } from '../../store/tiers/compacted.js';
import { ServedQueue } from '../../store/tiers/served.js';
import { readTier } from '../../store/tiers/tiered.js';
import type { Survey } from '../../survey/survey.js';
import { countUnread, firstUnreadBy } from '../../survey/unread.js';
import { count, excerpt, number } from '../../text/wording.js';
import { analyseTimers } from '../timers/analyse.js';
import { timerQueueOf } from '../timers/obstacles.js';
import type { Broker, Mismatch } from './mismatch.js';
import { REVIVE_PREFIX, POP_DATABASE } from '../../formats/pop.js';
import { reckon, countOfTimers } from '../timers/reckon.js';
import { say } from '../../formats/voice.js';

const DEFAULT_REVIVE_QUEUES = 8;
const DEFAULT_PRECISION_MS = 1000;

export function* featureMismatches(survey: Survey, broker: Broker): Generator<Mismatch> {
  yield* timerMismatches(survey, broker);
  yield* popMismatches(survey, broker);
  const { layout } = survey;
  const { release, settings } = broker;

  yield* lightMismatches(survey, broker);
  yield* tierMismatches(survey, broker);
  if (!readsKey(release, 'mapperFileSizeBatchConsumeQueue') && layout.special.batch.queues.size > 0) {
    const messages = countUnread(survey, ({ topic, queueId }) =>
      layout.special.batch.queues.has(queueKey(topic, queueId)),
    );
    const harm = say(
      `Serves no batch queue, and they have ${count(messages, 'unread message')}.`,
      `不提供批量队列，而其中有 ${number(messages)} 条未消费的消息。`,
    );
    const key = 'mapperFileSizeBatchConsumeQueue';
    yield { key, lines: undefined, found: 'it has batch queues', harm, ...unserved('queues', messages) };
  }
  if (!eraOfRelease(release).earlyConfig.includes('topicQueueMapping') && hasStaticTopics(layout)) {
    const harm = say(
      'Serves their queues under other ids and offsets than the clients know.',
      '提供这些队列时，使用的编号和位点与客户端所知的不同。',
    );
    const toSettle = say(
      'Let the consumers of those topics read to the end first.',
      '请先让这些 Topic 的消费者消费完。',
    );
    yield { key: 'topicQueueMapping', since: '5.0.0', lines: undefined, found: 'it has static topics', harm, toSettle };
  }
  // A broker that has left controller mode keeps its files. `enableControllerMode=false` says that it has.
  if (!settings.enableControllerMode && isControlled(layout)) {
    const harm = say(
      'Takes its role from brokerRole, so that the group can have two masters, whose logs then fork.',
      '按 brokerRole 决定角色，副本组可能出现两个 Master，CommitLog 随之分叉。',
    );
    const toSettle = say(
      'If the group has left controller mode, say so with enableControllerMode=false.',
      '如果副本组已退出 Controller 模式，请用 enableControllerMode=false 声明。',
    );
    yield { ...needs('enableControllerMode', 'true'), found: 'it has the files of controller mode', harm, toSettle };
  }
  if (
    !settings.transRocksDBEnable &&
    countUnread(survey, ({ topic }) => topic === 'RMQ_SYS_ROCKSDB_TRANS_HALF_TOPIC') > 0
  ) {
    const harm = say('Never checks those that are still open.', '永远不会回查尚未结束的事务。');
    const toSettle = say(
      'Keep the line until the producers have ended them, and retention has taken their records.',
      '请保留这一行，直到生产者结束了这些事务，且其记录已被过期清理删除。',
    );
    yield { ...needs('transRocksDBEnable', 'true'), found: 'it has transactions that RocksDB tracks', harm, toSettle };
  }
}

function hasStaticTopics({ root }: StoreLayout): boolean {
  const start = readSmall(path.join(root, 'config', 'topicQueueMapping.json'), 1 << 16);
  return start !== undefined && Buffer.from(start).includes('"hostedQueues"');
}

const needs = (key: string, value: string) => ({ key, lines: [`${key}=${value}`] });

function unserved(part: StartEffect['part'], messages: number, precision: Precision = 'exact') {
  return { unserved: { part, messages, precision } };
}

function* lightMismatches(survey: Survey, { settings }: Broker): Generator<Mismatch> {
  const { special, lightDatabase } = survey.layout;
  if (special.lightIds !== 'zero') return;
  const wantsDatabase = settings.rocksdbCQDoubleWriteEnable === true && settings.combineCQUseRocksdbForLmq === true;
  const isMoved = !queuesLag(survey.layout) && wantsDatabase !== (lightDatabase !== undefined);
  if (settings.enableLmq && !isMoved) return;
  const isRead = new Set(survey.config.consumerOffsets?.loaded?.offsets.map(({ topic }) => topic));
  const messages = countUnread(survey, ({ topic }) => !ownsRecords(topic) && isRead.has(topic));
  if (messages === 0) return;
  const harm = say(
    `Serves none of the ${count(messages, 'unread message')} of the light queues.`,
    `轻量队列（LMQ）中的 ${number(messages)} 条未消费消息都不再提供。`,
  );
  const found = `it has light queues${lightDatabase ? ' in RocksDB' : ''}`;
  const lines = lightDatabase ? ['rocksdbCQDoubleWriteEnable=true', 'combineCQUseRocksdbForLmq=true'] : [];
  const line = settings.enableLmq ? { key: 'combineCQUseRocksdbForLmq', lines } : needs('enableLmq', 'true');
  yield { ...line, found, harm, ...unserved('queues', messages) };
}

/** What has left the log and is kept in a compaction log or a tier. A tier that is turned off has its own finding. */
function* tierMismatches(survey: Survey, { release, settings }: Broker): Generator<Mismatch> {
  const isTooOld = !eraOfRelease(release).hasCompaction;
  const found = 'it has messages in a compaction log or a tier';
  if (isTooOld && /tiered/i.test(settings.messageStorePlugIn ?? '')) {
    const harm = say('it has no plug-in for tiered storage', '它没有分级存储插件');
    yield { key: 'messageStorePlugIn', since: '5.1.0', lines: undefined, found, harm, isFatal: true };
  } else if (isTooOld || settings.enableCompaction === false) {
    const layout = { ...survey.layout, settings: { ...survey.layout.settings, enableCompaction: true } };
    if (listCompacted(layout).length === 0 && !readTier(layout)) return;
    const firstUnread = firstUnreadBy(survey);
    let messages = 0;
    for (const queue of survey.audits.values()) {
      const served = new ServedQueue(layout, queue, queue);
      if (isTooOld || !served.tiered)
        messages += served.countFrom(firstUnread({ ...queue, min: served.min }), queue.min);
    }
    const harm = say(
      `Serves only what its log holds, and not ${count(messages, 'older unread message')}.`,
      `只提供 CommitLog 中的消息，不提供更早的 ${number(messages)} 条未消费消息。`,
    );
    if (messages > 0) yield { key: 'enableCompaction', lines: [], found, harm, ...unserved('queues', messages) };
  }
}

function* timerMismatches(survey: Survey, { release, settings }: Broker): Generator<Mismatch> {
  const timers = analyseTimers(survey);
  const { messages, all, text } = timers
    ? reckon(timers, undefined, 'pending', 'stuck')
    : countOfTimers((timerQueueOf(survey)?.max ?? 0) - (timerQueueOf(survey)?.min ?? 0), 0, 'at-most');
  if (all === 0) return;
  const precision = !timers ? 'at-most' : timers.isComplete ? 'exact' : 'at-least';
  const found = `it has ${text} waiting`;
  const none = {
    found,
    harm: say(`Delivers none of ${text}.`, `不会投递这些消息：${text}。`),
    ...unserved('timers', messages, precision),
  };

  if (!readsKey(release, 'timerWheelEnable')) {
    yield { key: 'timerWheelEnable', lines: undefined, ...none };
  } else if (survey.timers.tracker.isRunByRocksDb && !settings.timerRocksDBEnable) {
    const harm = say('Delivers none of those that are still pending.', '不会投递仍在等待的那些消息。');
    const toSettle = say(
      'Keep the line until they are delivered, and retention has taken their records.',
      '请保留这一行，直到它们投递完毕，且其记录已被过期清理删除。',
    );
    yield { ...needs('timerRocksDBEnable', 'true'), found: 'it has timers that RocksDB runs', harm, toSettle };
  } else if (
    timers &&
    survey.layout.conf &&
    !settings.timerPrecisionMs &&
    timers.precisionMs !== DEFAULT_PRECISION_MS
  ) {
    yield {
      ...needs('timerPrecisionMs', String(timers.precisionMs)),
      found: `its timer wheel has slots of ${timers.precisionMs} ms`,
      harm: say('Looks for the timers in other slots.', '到别的槽位中查找定时消息。'),
      elsewhere: { settings: { timerPrecisionMs: DEFAULT_PRECISION_MS } },
    };
  }
}

/** A message that was handed out by POP and is not acknowledged comes back through a revive queue. */
function* popMismatches(survey: Survey, { release, settings }: Broker): Generator<Mismatch> {
  const { audits, layout, config } = survey;
  const revives = [...audits.values()].filter(({ topic, min, max }) => topic.startsWith(REVIVE_PREFIX) && min < max);
  const offsets = revives.length > 0 ? (config.consumerOffsets?.loaded?.offsets ?? []) : [];
  const cursors = offsets.filter(({ topic }) => topic.startsWith(REVIVE_PREFIX));
  const waiting = revives.filter(({ topic, queueId, min, max }) => {
    // The cursor is that of the last record that was read.
    const cursor = cursors.find((each) => each.topic === topic && each.queueId === queueId)?.offset ?? -1n;
    return Math.max(min, Number(cursor) + 1) < max;
  });
  const harm = say('Never hands out again those that were not acknowledged.', '不会重新投递未 ACK 的消息。');
  const toSettle = say(
    'Stop the POP consumers, and let the broker run as it was until their messages are visible again.',
    '停掉 POP 消费者，让 Broker 按原样运行，直到它们的消息重新可见。',
  );
  const inFlight = { found: 'it may have POP messages in flight', harm, toSettle };
  const cluster = layout.conf && (layout.conf.properties.get('brokerClusterName')?.trim() ?? 'DefaultCluster');
  const renamed = waiting.find(({ topic }) => cluster !== undefined && topic !== REVIVE_PREFIX + cluster);
  const queues = Math.max(0, ...waiting.map(({ queueId }) => queueId + 1));

  if (queues > 0 && !readsKey(release, 'reviveQueueNum'))
    yield { key: 'reviveQueueNum', lines: undefined, ...inFlight };
  else if (renamed)
    yield { ...needs('brokerClusterName', excerpt(renamed.topic.slice(REVIVE_PREFIX.length))), ...inFlight };
  else if (layout.conf && queues > (settings.reviveQueueNum ?? DEFAULT_REVIVE_QUEUES))
    yield { ...needs('reviveQueueNum', String(queues)), ...inFlight };

  const readsDatabase = settings.popConsumerKVServiceEnable ?? settings.popConsumerKVServiceInit;
  if (readsDatabase === undefined && isDatabase(path.join(layout.root, POP_DATABASE.folder)))
    yield {
      ...needs('popConsumerKVServiceInit', 'true'),
      ...inFlight,
      toSettle: say(
        'If none is, say so with popConsumerKVServiceInit=false.',
        '如果没有，请用 popConsumerKVServiceInit=false 声明。',
      ),
    };
}
