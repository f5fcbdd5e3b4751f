import { byRepair, choice, type DraftFinding, type Found, type Remedy } from '../../findings/finding.js';
import { PERMISSION } from '../../formats/config/topics.js';
import { say, sentences, type Said } from '../../formats/voice.js';
import type { ConfigFile } from '../../store/config/config-file.js';
import type { StoreConfig } from '../../store/config/files.js';
import { RETRY_PREFIX } from '../../survey/config/names.js';
import { count, excerpt, listed, number } from '../../text/wording.js';
import type { CheckContext } from '../subject.js';
import { findBarriers, type Barrier } from './barriers.js';
import { finding, FINDINGS } from './findings.js';

type Of<Cause> = Extract<Barrier, { cause: Cause }>;

const IF_MEANT = say('If that is meant, none is needed.', '如果是有意为之，无需处理。');
const IF_DELETED = say('If it was deleted on purpose, none is needed.', '如果是有意删除的，无需处理。');
const AS_IT_WAS = say(
  'Give its other settings as they were, or they return to their defaults.',
  '其他配置项请按原值给出，否则会恢复为默认值。',
);

/** The tables of topics and groups against the queues. A table that is lost as a whole has a finding of its own. */
export function* checkReach(context: CheckContext): Generator<DraftFinding> {
  const { topics, groups } = context.config;
  for (const barrier of findBarriers(context)) {
    const draft = describe(barrier, topics!, groups!);
    const { severity, topic, group, messages } = barrier;
    if (draft) yield { ...draft, severity, messages, ...(topic && { topic }), ...(group && { group }) };
  }
}

export function isFindingOf({ cause, topic, group }: Barrier, found: Found, { topics, groups }: StoreConfig): boolean {
  if (cause === 'topics-lost' || cause === 'groups-lost')
    return found.code.startsWith('config-') && found.file === (cause === 'topics-lost' ? topics : groups)?.file;
  return Object.hasOwn(FINDINGS, found.code) && found.topic === topic && found.group === group;
}

function describe(barrier: Barrier, topics: ConfigFile, groups: ConfigFile): DraftFinding | undefined {
  const held = count(barrier.messages, 'unread message');
  switch (barrier.cause) {
    case 'topic-unlisted':
      return unlistedTopic(barrier, topics);
    case 'queues-hidden':
      return hiddenQueues(barrier, topics);
    case 'group-unlisted':
      return unlistedGroup(barrier, groups);
    case 'topic-closed': {
      const { topic, entry } = barrier;
      return finding(
        'consuming-turned-off',
        `Topic ${excerpt(topic)} has perm ${entry.perm}, which holds back ${held}.`,
        {
          file: topics.file,
          remedy: say(
            `${IF_MEANT} Otherwise run mqadmin updateTopicPerm for it with -p ${entry.perm & PERMISSION.write ? 6 : 4}.`,
            `${IF_MEANT}否则对它运行 mqadmin updateTopicPerm，加上 -p ${entry.perm & PERMISSION.write ? 6 : 4}。`,
          ),
        },
      );
    }
    case 'group-disabled': {
      const message = `Group ${excerpt(barrier.group)} has consumeEnable=false, which holds back ${held}.`;
      const remedy = say(
        `${IF_MEANT} Otherwise run mqadmin updateSubGroup for it with -s true. ${AS_IT_WAS}`,
        `${IF_MEANT}否则对它运行 mqadmin updateSubGroup，加上 -s true。${AS_IT_WAS}`,
      );
      return finding('consuming-turned-off', message, { file: groups.file, remedy });
    }
    case 'broker-closed':
      return finding('consuming-turned-off', `brokerPermission allows no reading, which holds back ${held}.`, {
        remedy: say(
          `${IF_MEANT} Otherwise set brokerPermission=6 in broker.conf.`,
          `${IF_MEANT}否则在 broker.conf 中设置 brokerPermission=6。`,
        ),
      });
    default:
      return undefined;
  }
}

function advice({ file }: ConfigFile, onBroker: Said, lead?: Said): Partial<DraftFinding> {
  const otherwise: Remedy = { remedy: sentences(lead, onBroker) };
  return { file, ...byRepair('write-config'), otherwise };
}

function updateTopic(read: number, write: number): Said {
  return say(
    `As soon as the broker runs, run mqadmin updateTopic for it on this broker with -r ${read} -w ${write}. ${AS_IT_WAS}`,
    `Broker 一运行，就在这个 Broker 上对它运行 mqadmin updateTopic，加上 -r ${read} -w ${write}。${AS_IT_WAS}`,
  );
}

function unlistedTopic(barrier: Of<'topic-unlisted'>, table: ConfigFile): DraftFinding {
  const { topic, absence, comesBack, queues, queueCount, messages, unread, severity } = barrier;
  const content = `${count(messages, 'message')} in ${count(queues.length, 'queue')}${unread > 0 ? `, ${number(unread)} of them unread` : ''}`;
  const message = `${table.file} lacks topic ${excerpt(topic)}, which has ${content}.`;
  const create = updateTopic(queueCount, queueCount);
  const details = comesBack
    ? { consequence: say('The broker adds it again when its group connects.', '其消费组连接时，Broker 会重新添加它。') }
    : {};
  if (absence === 'lost') return finding('topic-unlisted', message, { ...details, ...advice(table, create) });
  if (severity === 'info')
    return finding('topic-unlisted', message, { ...details, file: table.file, remedy: IF_DELETED });
  return finding('topic-unlisted', `${message} The store does not show whether it was deleted.`, {
    ...details,
    remedy: say(
      `${IF_DELETED} Otherwise bring its entry back, best with --peer.`,
      `${IF_DELETED}否则请恢复它的配置条目，最好用 --peer。`,
    ),
    ...advice(table, say(`Otherwise: ${create}`, `否则：${create}`), IF_DELETED),
    run: choice('repair', ['--revive', topic]),
  });
}

function hiddenQueues(barrier: Of<'queues-hidden'>, table: ConfigFile): DraftFinding {
  const { topic, entry, written, queueCount, queues, messages, starts, severity } = barrier;
  const ids = queues.map(({ queueId }) => queueId).sort((a, b) => a - b);
  const setting =
    written !== entry.writeQueueNums && topic.startsWith(RETRY_PREFIX)
      ? "its group's retryQueueNums"
      : 'writeQueueNums';
  const faults = [
    ...(written > entry.readQueueNums ? [`${setting} is ${written}`] : []),
    ...(ids.length > 0
      ? [
          `${ids.length > 1 ? 'queues' : 'queue'} ${listed(ids)} ${ids.length > 1 ? 'hold' : 'holds'} ${count(messages, 'unread message')}`,
        ]
      : []),
  ];
  const message = `Topic ${excerpt(topic)} has readQueueNums ${entry.readQueueNums}, but ${faults.join(', and ')}.`;
  if (severity === 'info') return finding('topic-queues-hidden', message, { file: table.file, remedy: IF_MEANT });
  const place =
    starts.length > 0
      ? say(
          'Before its groups connect, give each its offsets with mqadmin resetOffsetByTime, and a time before its oldest unread message on any broker.',
          '在其消费组连接之前，用 mqadmin resetOffsetByTime 为每个消费组设置位点，时间要早于它在任何 Broker 上最早的未消费消息。',
        )
      : '';
  return finding(
    'topic-queues-hidden',
    message,
    advice(table, sentences(updateTopic(queueCount, entry.writeQueueNums), place || undefined)),
  );
}

function unlistedGroup({ group, absence, unread }: Of<'group-unlisted'>, table: ConfigFile): DraftFinding {
  const message = `${table.file} lacks group ${excerpt(group)}, which has offsets and ${count(unread, 'unread message')}. autoCreateSubscriptionGroup is false.`;
  const create = say(
    'Once the broker runs, create the group with mqadmin updateSubGroup.',
    'Broker 运行之后，用 mqadmin updateSubGroup 创建该消费组。',
  );
  if (absence === 'lost') return finding('group-unlisted', message, advice(table, create));
  return finding('group-unlisted', `${message} The store does not show whether it was deleted.`, {
    file: table.file,
    remedy: say(`${IF_DELETED} Otherwise: ${create}`, `${IF_DELETED}否则：${create}`),
  });
}
