import { askForConf, type Obstacle } from '../../findings/finding.js';
import { say } from '../../formats/voice.js';
import type { PlanPart } from '../../plan/part.js';
import { DEFAULT_LOG_FILE_SIZE, type StoreLayout } from '../../store/layout.js';
import { ownsRecords } from '../../store/queues/storage.js';
import type { QueueAudit } from '../../survey/queues/queue-state.js';
import { awaitsDispatch, logDamage, type Survey } from '../../survey/survey.js';
import { excerpt } from '../../text/wording.js';

/** The sizes that a rebuild would have to assume. A broker does not start on files of another size than its own. */
function unknownSizes(layout: StoreLayout, rebuilt: readonly Pick<QueueAudit, 'storage'>[]): string[] {
  if (layout.conf) return [];
  const unknown = [...new Set(rebuilt.map(({ storage }) => storage))].filter((storage) => {
    const { queues, fileSize } = storage.foldersIn(layout);
    return (
      storage.holds === 'files' &&
      ![...queues.values()].some(({ segments }) => segments.some(({ size }) => size === fileSize))
    );
  });
  return unknown.map(({ sizeSetting }) => sizeSetting);
}

export function unknownQueueFileSize(
  layout: StoreLayout,
  rebuilt: readonly Pick<QueueAudit, 'storage'>[],
): Obstacle | undefined {
  if (layout.logFileSize === DEFAULT_LOG_FILE_SIZE || unknownSizes(layout, rebuilt).length === 0) return undefined;
  const why = say(
    "No queue file is left to show its size, and the log's files are not of the default one. A wrong guess would keep the broker from starting.",
    '已没有队列文件可以表明其大小，而 CommitLog 文件也不是默认大小。猜错会导致 Broker 无法启动。',
  );
  return askForConf('queue-size-unknown', why);
}

export function noteAssumedSizes(layout: StoreLayout, rebuilt: readonly QueueAudit[]): PlanPart {
  const notes = unknownSizes(layout, rebuilt).map((key) =>
    say(
      `New queue files get the default size. Does the broker set ${key}? Give the broker's config with --conf.`,
      `新的队列文件将使用默认大小。如果 Broker 设置了 ${key}，请用 --conf 指定其配置文件。`,
    ),
  );
  return { steps: [], notes };
}

/**
 * With its units gone, nothing shows which placeholder stands for a light queue's lost message. Filler would do, but a
 * consumer that meets it passes over all that the log's first file holds.
 */
export function lightQueueOverHole(survey: Survey, rebuilt: readonly QueueAudit[]): Obstacle | undefined {
  if (!logDamage(survey).some(({ start }) => start < survey.layout.logFileSize)) return undefined;
  const queue = rebuilt.find(
    ({ topic, hasFiles, missing }) =>
      !ownsRecords(topic) && !hasFiles && missing && missing.count <= missing.lastQueueOffset,
  );
  if (!queue || !awaitsDispatch(survey, queue)) return undefined;
  const why = say(
    `Queue ${excerpt(queue.topic)}/${queue.queueId} has no files, and some of its messages lie in a hole of the log.`,
    `队列 ${excerpt(queue.topic)}/${queue.queueId} 没有文件，且它的部分消息位于 CommitLog 的空洞中。`,
  );
  const remedy = say(
    'Only a replica or a backup can give those back: run repair with --peer. Do not start the broker before.',
    '只有副本或备份才能找回它们：运行 repair 时加上 --peer。在此之前不要启动 Broker。',
  );
  return { code: 'other-queues-lack-units', why, instead: { remedy } };
}
