// The nodes of a group hold the same entries, and nothing tells them if one has changed its own.
import { byRepair, type Limits, type Obstacle } from '../../findings/finding.js';
import { ASK_THE_GROUP, EXPORT_SKIPPED, NAME_OTHER_FOLDER } from '../../findings/manual-steps.js';
import type { StoreLayout } from '../../store/layout.js';
import { walkLog } from '../../store/log/log-reader.js';
import { groupSizeOf } from '../../store/replication.js';
import { absentLog, logDamage, type Survey } from '../../survey/survey.js';
import { dataFault, hasDataFile, hasLostTail } from './faults.js';

const LIMITS: Limits = {
  'append-log': {
    code: 'would-fork-log',
    why: 'No repair appends to a DLedger log: only an elected leader may.',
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
  const alone = layout.conf ? '' : ' If this node is its whole group, give --conf.';
  return {
    code: 'dledger-log-damaged',
    why: 'This DLedger log has lost entries, which other nodes may have.',
    instead: { remedy: ASK_THE_GROUP + alone },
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
    return { code, why: `Nothing else is repaired while ${fault}.${elsewhere}`, first: 'patch-log' };
  }
  const why = `Nothing else is repaired while the log lacks committed entries, from offset ${log.end} on.`;
  return hasLostTail(survey) ? { code, why, first: 'restore-tail' } : unknownCommit(survey);
}

export function unknownCommit({ dledger, lastRecord = -1 }: Survey): Obstacle | undefined {
  if (!dledger || dledger.isCommitKnown || lastRecord < dledger.committedEnd) return undefined;
  return {
    code: 'dledger-commit-unknown',
    why: `DLedger's checkpoint is lost, so nothing shows whether the entries from offset ${dledger.committedEnd} on are committed.`,
    instead: {
      remedy:
        'Another node shows it: run repair with --peer. Without one: Move the file out of the store, if it is still there. Then start the group, stop this node once it has caught up, and run this again.',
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
      why: `The timer files need a rebuild, but the entries from offset ${dledger.committedEnd} on hold timers or their deliveries, and are not known to be committed.`,
      instead: {
        remedy: 'Start the other nodes and then this one, stop it once it has caught up, and run this again.',
      },
    };
  }
  // The timers would load against queues that are cut short: see `findCrashCut`.
  if (!layout.aborted || broker || !hasDataFile(survey)) return undefined;
  const why = "The timer files need a rebuild, but DLedger's crash recovery would then repeat or lose timers.";
  return { code: 'needs-your-action', why, instead: { remedy: 'Let repair do that recovery.', run: byRepair([]).run } };
}
