import { amount, type StartEffect } from '../../broker/report.js';
import type { Start } from '../../broker/start-model.js';
import type { DraftFinding } from '../../findings/finding.js';
import { moveStray } from '../../findings/manual-steps.js';
import { say } from '../../formats/voice.js';
import { queueKey, storePath } from '../../store/layout.js';
import { COMPACTION_LOG_DIR } from '../../store/tiers/compacted.js';
import { ServedQueue } from '../../store/tiers/served.js';
import { readTier, TIER_METADATA_FILE, TieredQueue } from '../../store/tiers/tiered.js';
import type { Survey } from '../../survey/survey.js';
import { count, excerpt, listed, number } from '../../text/wording.js';
import { auditCompaction, type CompactionAudit } from './compaction.js';
import { finding } from './findings.js';

export function* checkTiers(survey: Survey): Generator<DraftFinding> {
  for (const audit of auditCompaction(survey)) yield* checkCompacted(survey, audit);
  if (isMetadataLost(survey))
    yield finding('tier-metadata-damaged', `Neither ${TIER_METADATA_FILE} nor its .bak can be read.`, {
      file: TIER_METADATA_FILE,
    });
  const { messages, groups } = strandedInTier(survey);
  if (messages > 0) {
    const message = `Only the tier has ${count(messages, 'message')} that ${listed([...groups].map(excerpt))} has yet to read, and broker.conf does not turn it on.`;
    yield finding('tier-not-served', message, { file: TIER_METADATA_FILE, messages });
  }
}

function* checkCompacted(survey: Survey, audit: CompactionAudit): Generator<DraftFinding> {
  const { topic, queueId, obstacle, damaged, lacking, ahead } = audit;
  const { root } = survey.layout;
  const place = {
    file: `${COMPACTION_LOG_DIR}/${topic}/${queueId}`,
    topic,
    ...(!Number.isNaN(queueId) && { queueId }),
  };
  const subject = `The compaction log of ${excerpt(topic)}/${queueId}`;
  if (obstacle) {
    const { file, cause, isFatal, isStray, lines } = obstacle;
    yield finding(
      'compaction-log-unloadable',
      `The broker cannot load a compaction log of ${excerpt(topic)}: ${cause}.`,
      {
        ...place,
        file,
        consequence: isFatal
          ? say('The broker does not start.', 'Broker 无法启动。')
          : say('The broker starts, but serves nothing of that queue.', 'Broker 能启动，但不提供该队列的任何消息。'),
        ...(isStray && moveStray(root, file)),
        ...(lines && {
          remedy: say(`Set ${lines.join(' and ')} in broker.conf.`, `在 broker.conf 中设置 ${lines.join(' 和 ')}。`),
        }),
      },
    );
  }
  if (damaged) {
    const message = `${subject} cannot serve ${count(damaged.messages, 'message')}.`;
    yield finding('compaction-log-damaged', message, { ...place, ...damaged, file: storePath(root, damaged.file) });
  }
  if (lacking) {
    const { messages, queueOffset } = lacking;
    const message = `${subject} lacks ${count(messages, 'message')} of the log, from queue offset ${number(queueOffset)} on.`;
    yield finding('compaction-log-disagrees', message, { ...place, messages, queueOffset: BigInt(queueOffset) });
  }
  if (ahead) {
    const message = `${subject} has ${count(ahead, 'queue offset')} beyond the end of that queue.`;
    yield finding('compaction-log-disagrees', message, { ...place, messages: ahead });
  }
}

/** A running broker saves it again and again. */
function isMetadataLost({ layout, broker }: Survey): boolean {
  const tier = readTier(layout);
  return tier?.isServed === true && !tier.queues && !broker;
}

function strandedInTier({ layout, config, audits }: Survey) {
  const tier = readTier(layout);
  const [byQueue, groups] = [new Map<string, number>(), new Set<string>()];
  for (const { group, topic, queueId, offset } of (tier?.isServed === false &&
    config.consumerOffsets?.loaded?.offsets) ||
    []) {
    const [key, queue] = [queueKey(topic, queueId), tier?.queues?.get(topic)?.get(queueId)];
    const audit = audits.get(key);
    if (!queue || !audit || offset < 0n) continue;
    const served = new ServedQueue(layout, audit, audit);
    const until = served.min;
    const messages = new TieredQueue(layout, queue).count(Number(offset), until);
    if (messages > 0) groups.add(group);
    byQueue.set(key, Math.max(messages, byQueue.get(key) ?? 0));
  }
  return { messages: [...byQueue.values()].reduce((sum, each) => sum + each, 0), groups };
}

export function* tierEffects({ era, once }: Start, survey: Survey): Generator<StartEffect> {
  const audits = era.hasCompaction ? auditCompaction(survey) : [];
  const sum = (of: (audit: CompactionAudit) => number | undefined) =>
    audits.reduce((total, each) => total + (of(each) ?? 0), 0);
  const held = ({ topic, queueId, queue }: CompactionAudit) => {
    const { min = 0, max = 0 } = survey.audits.get(queueKey(topic, queueId)) ?? {};
    return queue.length + Math.max(0, max - Math.max(min, queue.max));
  };
  const effects = [
    [
      'unserved',
      sum((each) => each.obstacle && held(each)),
      'about',
      'Does not serve %: it cannot load their compaction log.',
    ],
    [
      'unserved',
      sum(({ damaged, lacking }) => (damaged ?? lacking)?.messages),
      'about',
      'Does not serve %, which their compaction log has lost.',
    ],
    [
      'skipped',
      sum(({ ahead }) => ahead),
      'at-most',
      'Skips % to come, whose queue offsets a compaction log already has.',
    ],
    [
      'unserved',
      once(['tier'], () => strandedInTier(survey).messages),
      'exact',
      'Does not serve % in tiered storage, which is not turned on.',
    ],
  ] as const;
  for (const [fate, messages, precision, sentence] of effects)
    if (messages > 0)
      yield { fate, part: 'queues', messages, precision, message: sentence.replace('%', amount(messages, precision)) };
  if (isMetadataLost(survey)) {
    const message = 'Serves nothing that only tiered storage has: it cannot read the metadata.';
    yield { fate: 'unserved', part: 'queues', messages: 0, precision: 'at-least', message };
  }
}
