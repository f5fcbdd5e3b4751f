// The nodes of a group hold the same entries, and nothing tells them if one has changed its own.
import { byRepair, type Limits, type Obstacle } from '../../findings/finding.js';
import { ASK_THE_GROUP, EXPORT_SKIPPED, NAME_OTHER_FOLDER } from '../../findings/manual-steps.js';
import { say, sentences } from '../../formats/voice.js';
import type { StoreLayout } from '../../store/layout.js';
import { walkLog } from '../../store/log/log-reader.js';
import { groupSizeOf } from '../../store/replication.js';
import { absentLog, logDamage, type Survey } from '../../survey/survey.js';
import { dataFault, hasDataFile, hasLostTail } from './faults.js';

const LIMITS: Limits = {
  'append-log': {
    code: 'would-fork-log',
    why: say(
      'No repair appends to a DLedger log: only an elected leader may.',
      '修复不会向 DLedger 日志追加内容：只有当选的 Leader 才可以。',
    ),
    ...EXPORT_SKIPPED,
  },
};

export function dledgerLimits({ dledger }: StoreLayout): Limits {
  return dledger ? LIMITS : {};
}

/** A node that gives up entries can be elected, and then takes them from the nodes that still have them. */
export function unseenNodes(survey: Survey): Obstacle | undefined {
  const { dledger, layout, peers } = survey;
  if (!dledger || peers.length > 0 || groupSizeOf(layout) === 1) return undefined;
  if (logDamage(survey).length + absentLog(survey).length === 0 && !hasLostTail(survey)) return undefined;
  const alone = layout.conf
    ? ''
    : say('If this node is its whole group, give --conf.', '如果副本组只有这一个节点，请加上 --conf。');
  return {
    code: 'dledger-log-damaged',
    why: say(
      'This DLedger log has lost entries, which other nodes may have.',
      '这份 DLedger 日志丢失了条目，其他节点可能还有。',
    ),
    instead: { remedy: sentences(ASK_THE_GROUP, alone || undefined) },
    asksForOption: true,
  };
}

/** Cursors and queues come only from data files that are sound from a physical offset on. */
export function unsoundEntries(survey: Survey, from: number): Obstacle | undefined {
  const { dledger, layout, log } = survey;
  if (!dledger) return undefined;
  const code = 'dledger-log-damaged';
  const fault = dataFault(survey, from);
  if (fault !== undefined) {
    const elsewhere = layout.log.segments.length === 0 ? ` ${NAME_OTHER_FOLDER}` : '';
    return {
      code,
      why: say(
        `Nothing else is repaired while ${fault}.${elsewhere}`,
        `在解决这个问题之前，不会修复其他内容：${fault}。${elsewhere}`,
      ),
      first: 'patch-log',
    };
  }
  const why = say(
    `Nothing else is repaired while the log lacks committed entries, from offset ${log.end} on.`,
    `日志缺少从偏移量 ${log.end} 起的已提交条目，在此之前不会修复其他内容。`,
  );
  return hasLostTail(survey) ? { code, why, first: 'restore-tail' } : unknownCommit(survey);
}

export function unknownCommit({ dledger, lastRecord = -1 }: Survey): Obstacle | undefined {
  if (!dledger || dledger.isCommitKnown || lastRecord < dledger.committedEnd) return undefined;
  return {
    code: 'dledger-commit-unknown',
    why: say(
      `DLedger's checkpoint is lost, so nothing shows whether the entries from offset ${dledger.committedEnd} on are committed.`,
      `DLedger 的 checkpoint 丢了，无法判断从偏移量 ${dledger.committedEnd} 起的条目是否已提交。`,
    ),
    instead: {
      remedy: say(
        'Another node shows it: run repair with --peer. Without one: Move the file out of the store, if it is still there. Then start the group, stop this node once it has caught up, and run this again.',
        '另一个节点可以证明：运行 repair 时加上 --peer。如果没有：该文件还在的话，把它移出存储目录；然后启动副本组，等这个节点追平后停掉它，再运行一次。',
      ),
    },
  };
}

/** Why the timer files cannot be rebuilt under DLedger. */
export function timersUnderDLedger(survey: Survey): Obstacle | undefined {
  const { layout, log, dledger, broker } = survey;
  if (!dledger) return undefined;
  // The next election keeps or drops such an entry, and with it a timer's delivery, or its roll into a new record.
  for (const { record, bytes } of walkLog(layout, dledger.committedEnd, log.end)) {
    if (!bytes.subarray(record.topicStart, record.start + record.totalSize).includes('TIMER_OUT_MS')) continue;
    return {
      code: 'dledger-commit-unknown',
      why: say(
        `The timer files need a rebuild, but the entries from offset ${dledger.committedEnd} on hold timers or their deliveries, and are not known to be committed.`,
        `定时消息的文件需要重建，但从偏移量 ${dledger.committedEnd} 起的条目含有定时消息或其投递记录，且不知道是否已提交。`,
      ),
      instead: {
        remedy: say(
          'Start the other nodes and then this one, stop it once it has caught up, and run this again.',
          '先启动其他节点，再启动这个节点，等它追平后停掉，再运行一次。',
        ),
      },
    };
  }
  // The timers would load against queues that are cut short: see `findCrashCut`.
  if (!layout.aborted || broker || !hasDataFile(survey)) return undefined;
  const why = say(
    "The timer files need a rebuild, but DLedger's crash recovery would then repeat or lose timers.",
    '定时消息的文件需要重建，但之后 DLedger 的崩溃恢复会重复或丢失定时消息。',
  );
  return {
    code: 'needs-your-action',
    why,
    instead: { remedy: say('Let repair do that recovery.', '让 repair 来完成那次恢复。'), run: byRepair([]).run },
  };
}
