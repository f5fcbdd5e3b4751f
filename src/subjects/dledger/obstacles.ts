// The nodes of a group hold the same bytes, and nothing tells them if one has changed its own.

import type { Limits, Obstacle } from '../../findings/finding.js';
import { COPY_LOG_FILE, EXPORT_SKIPPED, NAME_OTHER_FOLDER, RESYNC } from '../../findings/manual-steps.js';
import type { StoreLayout } from '../../store/layout.js';
import { walkLog } from '../../store/log/log-reader.js';
import type { Survey } from '../../survey/survey.js';
import { dataFault, hasDataFile, hasLostTail } from './faults.js';
import { CATCH_UP, SKIP_CRASH_RECOVERY } from './findings.js';

const FIXED_DATA: Obstacle = {
  code: 'would-fork-log',
  why: "No repair writes to DLedger's data files.",
  instead: { remedy: `${COPY_LOG_FILE} ${RESYNC}` },
};

const LIMITS: Limits = {
  'patch-log': FIXED_DATA,
  'fill-log': FIXED_DATA,
  'append-log': {
    code: 'would-fork-log',
    why: 'No repair appends to a DLedger log: only an elected leader may.',
    ...EXPORT_SKIPPED,
  },
};

export function dledgerLimits({ dledger }: StoreLayout): Limits {
  return dledger ? LIMITS : {};
}

export function lostEntriesOf(survey: Survey): Obstacle | undefined {
  if (!survey.dledger || !hasLostTail(survey)) return undefined;
  const why = `Nothing is repaired while the log lacks committed entries, from offset ${survey.log.end} on.`;
  return { code: 'dledger-log-damaged', why, instead: { remedy: CATCH_UP } };
}

/** A repair works only from data files that are sound from a physical offset on, and whose committed part is known. */
export function unsoundEntries(survey: Survey, from: number): Obstacle | undefined {
  const { dledger, layout, lastRecord = -1 } = survey;
  if (!dledger) return undefined;
  const fault = dataFault(survey, from);
  if (fault !== undefined) {
    const elsewhere = layout.log.segments.length === 0 ? ` ${NAME_OTHER_FOLDER}` : '';
    return { code: 'dledger-log-damaged', why: `Nothing is repaired while ${fault}.${elsewhere}`, first: 'patch-log' };
  }
  const lost = lostEntriesOf(survey);
  if (lost) return { code: lost.code, why: lost.why, first: 'restore-tail' };
  if (dledger.checkpoint.state === 'read' || lastRecord < dledger.committedEnd) return undefined;
  return {
    code: 'dledger-commit-unknown',
    why: `DLedger's checkpoint is lost, so nothing shows whether the entries from offset ${dledger.committedEnd} on are committed.`,
    instead: {
      remedy:
        'Move the file out of the store, if it is still there. Then start the group, stop this node once it has caught up, and run this again.',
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
      instead: { remedy: `Start the group, stop this node once it has caught up, and run this again. ${RESYNC}` },
    };
  }
  // The timers would load against queues that are cut short: see `findCrashCut`. A start without `abort` cuts nothing.
  if (!layout.aborted || broker || !hasDataFile(survey)) return undefined;
  const why =
    "The timer files need a rebuild, but this node has crashed, and DLedger's crash recovery would then repeat or lose timers.";
  return { code: 'needs-your-action', why, instead: { remedy: SKIP_CRASH_RECOVERY } };
}
