import { byRepair, choice, type DraftFinding, type Found, type Remedy } from '../../findings/finding.js';
import { PERMISSION } from '../../formats/config/topics.js';
import type { ConfigFile } from '../../store/config/config-file.js';
import type { StoreConfig } from '../../store/config/files.js';
import { RETRY_PREFIX } from '../../survey/config/names.js';
import { count, excerpt, listed, number } from '../../text/wording.js';
import type { CheckContext } from '../subject.js';
import { findBarriers, type Barrier } from './barriers.js';
import { finding, FINDINGS } from './findings.js';

type Of<Cause> = Extract<Barrier, { cause: Cause }>;

const IF_MEANT = 'If that is meant, none is needed.';
const IF_DELETED = 'If it was deleted on purpose, none is needed.';
const AS_IT_WAS = 'Give its other settings as they were, or they return to their defaults.';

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
          remedy: `${IF_MEANT} Otherwise run mqadmin updateTopicPerm for it with -p ${entry.perm & PERMISSION.write ? 6 : 4}.`,
        },
      );
    }
    case 'group-disabled': {
      const message = `Group ${excerpt(barrier.group)} has consumeEnable=false, which holds back ${held}.`;
      const remedy = `${IF_MEANT} Otherwise run mqadmin updateSubGroup for it with -s true. ${AS_IT_WAS}`;
      return finding('consuming-turned-off', message, { file: groups.file, remedy });
    }
    case 'broker-closed':
      return finding('consuming-turned-off', `brokerPermission allows no reading, which holds back ${held}.`, {
        remedy: `${IF_MEANT} Otherwise set brokerPermission=6 in broker.conf.`,
      });
    default:
      return undefined;
  }
}

function advice({ file }: ConfigFile, onBroker: string, lead?: string): Partial<DraftFinding> {
  const otherwise: Remedy = { remedy: [lead ?? [], onBroker].flat().join(' ') };
  return { file, ...byRepair('write-config'), otherwise };
}

function updateTopic(read: number, write: number): string {
  return `As soon as the broker runs, run mqadmin updateTopic for it on this broker with -r ${read} -w ${write}. ${AS_IT_WAS}`;
}

function unlistedTopic(barrier: Of<'topic-unlisted'>, table: ConfigFile): DraftFinding {
  const { topic, absence, comesBack, queues, queueCount, messages, unread, severity } = barrier;
  const content = `${count(messages, 'message')} in ${count(queues.length, 'queue')}${unread > 0 ? `, ${number(unread)} of them unread` : ''}`;
  const message = `${table.file} lacks topic ${excerpt(topic)}, which has ${content}.`;
  const create = updateTopic(queueCount, queueCount);
  const details = comesBack ? { consequence: 'The broker adds it again when its group connects.' } : {};
  if (absence === 'lost') return finding('topic-unlisted', message, { ...details, ...advice(table, create) });
  if (severity === 'info')
    return finding('topic-unlisted', message, { ...details, file: table.file, remedy: IF_DELETED });
  return finding('topic-unlisted', `${message} The store does not show whether it was deleted.`, {
    ...details,
    remedy: `${IF_DELETED} Otherwise bring its entry back, best with --peer.`,
    ...advice(table, `Otherwise: ${create}`, IF_DELETED),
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
      ? ' Before its groups connect, give each its offsets with mqadmin resetOffsetByTime, and a time before its oldest unread message on any broker.'
      : '';
  return finding('topic-queues-hidden', message, advice(table, updateTopic(queueCount, entry.writeQueueNums) + place));
}

function unlistedGroup({ group, absence, unread }: Of<'group-unlisted'>, table: ConfigFile): DraftFinding {
  const message = `${table.file} lacks group ${excerpt(group)}, which has offsets and ${count(unread, 'unread message')}. autoCreateSubscriptionGroup is false.`;
  const create = 'Once the broker runs, create the group with mqadmin updateSubGroup.';
  if (absence === 'lost') return finding('group-unlisted', message, advice(table, create));
  return finding('group-unlisted', `${message} The store does not show whether it was deleted.`, {
    file: table.file,
    remedy: `${IF_DELETED} Otherwise: ${create}`,
  });
}
