import path from 'node:path';
import type { PlanPart } from '../../plan/part.js';
import { readCheckpoint } from '../../store/checkpoint.js';
import { openIndexFile, readIndexFolder } from '../../store/index-files.js';
import { listOwnNames } from '../../store/read.js';
import { awaitsReplicas } from '../../store/replication.js';
import { seeminglyDeleted } from '../../survey/config/topic-history.js';
import { hasFault, UNREACHABLE } from '../../survey/queues/queue-state.js';
import { isLogPatched } from '../../survey/survey.js';
import { geometryForRebuild, isMisconfigured } from '../key-index/audit.js';
import { hasAcceleratedRecovery } from '../key-index/gaps.js';
import type { RepairContext } from '../subject.js';
import { limitOn } from '../why-not.js';
import { checkpointFault } from './check.js';
import { plannedTimes, setCheckpointTimes } from './checkpoint-file.js';
import { say } from '../../formats/voice.js';

/** Whether the plan will write a checkpoint if the rest of the store allows it. */
export function wantsCheckpoint({ survey, wants }: RepairContext): boolean {
  const fault = checkpointFault(survey);
  if (!fault || (!fault.isDamage && !fault.matters)) return false;
  // A cut of the log can itself leave the checkpoint beyond it.
  const isEntailed = fault.code === 'checkpoint-beyond-log' && isLogPatched(survey);
  return isEntailed || wants(fault.code);
}

export function planCheckpoint(context: RepairContext): PlanPart {
  const { survey, edits } = context;
  const { layout } = survey;
  if (limitOn('write-checkpoint', layout) || !wantsCheckpoint(context)) return { steps: [] };
  const obstacle = findObstacle(context);
  if (obstacle)
    return {
      steps: [],
      notes: [say(`The checkpoint is left as it is: ${obstacle}.`, `checkpoint 保持原样：${obstacle}。`)],
    };
  const last = survey.log.lastTimestamp!;
  const indexFlushedAt = plannedTimes(edits).indexFlushedAt ?? indexTime(context, last);
  setCheckpointTimes(edits, layout, { logFlushedAt: last, queuesFlushedAt: last, indexFlushedAt });
  const description = "Write a checkpoint that calls the store flushed up to the log's last record.";
  return {
    steps: [{ kind: 'write-checkpoint', file: 'checkpoint', description }],
    fixes: ({ code }) => code === 'checkpoint-lost' || code === 'checkpoint-beyond-log',
    check: () => (readCheckpoint(layout.root).logFlushedAt === last ? [] : ['The checkpoint does not hold its time.']),
  };
}

/** A checkpoint tells recovery what it need not replay. So whatever a replay would repair must be repaired already. */
function findObstacle({ survey, audits, remaining }: RepairContext): string | undefined {
  const { layout } = survey;
  if (remaining().some(({ severity }) => severity === 'error'))
    return say('the store still has errors', '存储仍有错误');

  const deleted = seeminglyDeleted(survey);
  const isBehind = [...audits.values()].some((queue) => hasFault(queue, ...UNREACHABLE) && !deleted.has(queue.topic));
  if (isBehind)
    return say(
      'some queues are behind the log, and the next start must replay it for them',
      '部分队列落后于 CommitLog，下次启动必须为它们重放',
    );
  if (hasAcceleratedRecovery(layout))
    return say(
      'enableAcceleratedRecovery needs a field that only the broker writes',
      'enableAcceleratedRecovery 需要一个只有 Broker 才会写的字段',
    );
  if (!layout.aborted) return undefined;
  if (layout.logKind.awaitsCommit)
    return say(
      'after a crash, a DLedger broker may have to replay entries that are not yet committed',
      '崩溃之后，DLedger Broker 可能需要重放尚未提交的条目',
    );
  const index = readIndexFolder(layout);
  if (index.exists && (!geometryForRebuild(layout, index) || isMisconfigured(index))) {
    return say(
      'the next start must rebuild the index, whose maxHashSlotNum and maxIndexNum are in doubt',
      '下次启动必须重建 IndexFile，而其 maxHashSlotNum 和 maxIndexNum 无法确定',
    );
  }
  const hasUnread =
    awaitsReplicas(layout) || listOwnNames(path.join(layout.root, 'compaction/compactionLog')).length > 0;
  return hasUnread
    ? say(
        'the next start may have to repair parts that mqstore does not read',
        '下次启动可能需要修复 mqstore 不读取的部分',
      )
    : undefined;
}

/**
 * The broker's index time is that of its newest full file. After a crash it deletes the newer ones, and with our
 * checkpoint would index only the last log file again. So then the time covers them all: `planIndex` has vetted them.
 */
function indexTime({ survey: { layout }, edits }: RepairContext, last: number): number {
  if (layout.aborted && edits.list().some((edit) => edit.path.startsWith('index/'))) return last;
  const { files, geometry } = readIndexFolder(layout);
  const vouched = files.filter((file) => geometry && (layout.aborted || openIndexFile(file, geometry).isFull));
  return Math.min(last, Math.max(0, ...vouched.map(({ header }) => header.endTimestamp)));
}
