import { loadConfig } from '../../broker/load-files.js';
import { amount, Tally, type StartEffect } from '../../broker/report.js';
import type { Start } from '../../broker/start-model.js';
import type { Doubt } from '../../findings/finding.js';
import { say } from '../../formats/voice.js';
import { isAbsent } from '../../store/config/config-file.js';
import { isElected } from '../../store/replication.js';
import { countNamed, listSome } from '../../survey/config/names.js';
import type { Survey } from '../../survey/survey.js';
import { count } from '../../text/wording.js';
import { findBarriers, queuesByTopic, type Barrier } from './barriers.js';

const REASONS: Partial<Record<Barrier['cause'], string>> = {
  'topics-lost': 'its table of topics is lost',
  'topic-unlisted': 'it has no entry for them',
  'queues-hidden': 'readQueueNums leaves their queues out',
  'groups-lost': 'its table of groups is lost',
  'group-unlisted': 'it has no entry for them',
};

const MAX_TOPICS = 20;

/** The messages behind each barrier that is an error. */
export function reachEffects({ era, log, once }: Start, survey: Survey): StartEffect[] {
  const { topics } = survey.config;
  const loadsNone = topics !== undefined && !isAbsent(topics) && loadConfig(topics, era) === 'empty';
  const effect = (whose: Tally<string>, noun: 'topic' | 'group', why: string): StartEffect[] => {
    if (whose.total === 0) return [];
    const precision = log.stop || topics?.database?.damage ? 'at-most' : 'exact';
    const what = `${amount(whose.total, precision)} ${noun === 'topic' ? 'of' : 'to'} ${countNamed(whose.keys(), noun)}`;
    const largest = whose.largestFirst().slice(0, MAX_TOPICS);
    return [
      {
        ...{ fate: 'unserved', part: 'consumers', messages: whose.total, precision },
        message: `Does not serve ${what}: ${why}.`,
        ...(noun === 'topic' && { topics: largest.map(([topic, messages]) => ({ topic, messages })) }),
      },
    ];
  };

  return once(['reach', loadsNone], () => {
    if (loadsNone && survey.role !== 'slave') {
      const all = new Tally<string>();
      for (const { topic, min, max } of [...queuesByTopic(survey).values()].flat()) all.add(topic, max - min);
      return effect(all, 'topic', 'it loads no topics');
    }
    const errors = findBarriers(survey).filter(({ severity }) => severity === 'error');
    return Object.entries(REASONS).flatMap(([cause, why]) => {
      const barriers = errors.filter((barrier) => barrier.cause === cause);
      const whose = new Tally<string>();
      for (const { group, topic, queues, messages } of barriers) {
        const name = group ?? topic;
        if (name !== undefined) whose.add(name, messages);
        else for (const queue of queues) whose.add(queue.topic, queue.max - queue.min);
      }
      return effect(whose, barriers[0]?.group === undefined ? 'topic' : 'group', why);
    });
  });
}

/** The entries that may be lost, or may have been deleted or never saved. */
export function* reachUnknowns(survey: Survey): Generator<Doubt> {
  const doubts = findBarriers(survey).filter(({ severity }) => severity === 'warning');
  const lost = doubts.find(({ cause }) => cause === 'topics-lost');
  if (lost) {
    yield {
      what: `Whether consumers can reach ${count(lost.messages, 'message')}, with no table of topics.`,
      toSettle: say(
        `A master needs one, and a slave copies it: give ${isElected(survey.layout) ? '--role master if this replica may be elected' : '--conf or --role'}.`,
        `Master 必须有这张表，Slave 则会同步它：${isElected(survey.layout) ? '如果这个副本可能当选，请加上 --role master' : '请加上 --conf 或 --role'}。`,
      ),
    };
  }
  const entries = doubts.filter(
    (each) => (each.cause === 'topic-unlisted' && !each.comesBack) || each.cause === 'group-unlisted',
  );
  if (entries.length === 0) return;
  const unread = count(
    entries.reduce((sum, each) => sum + each.unread, 0),
    'unread message',
  );
  yield {
    what: `Whether ${unread} should be served: the tables lack ${listSome(entries.map(({ group, topic }) => group ?? topic!))}.`,
    toSettle: say(
      "Find out whether that was a deletion. compare shows if a replica's tables differ.",
      '请查明那是不是一次删除。compare 可以显示副本的配置表是否不同。',
    ),
  };
}
