import { defineFindings } from '../../findings/finding.js';
import { RAISE_SIZE_LIMIT } from '../../findings/manual-steps.js';

export const { FINDINGS, finding } = defineFindings({
  'delay-offset-beyond-queue': {
    severity: 'error',
    meaning: "A delay level's cursor is above the end of its queue, or the level has no queue.",
    consequence: 'Older brokers deliver nothing at this level; newer ones skip its backlog.',
    remedy: 'Repair it before the next start. Do not delete the cursors or upgrade to clear it.',
  },
  'delay-offset-behind': {
    severity: 'warning',
    meaning: "A delay level's cursor is below messages that have been delivered.",
    consequence: 'The next start delivers them again.',
    remedy: 'Move the cursor past them before the next start.',
  },
  'delay-level-blocked': {
    severity: 'warning',
    meaning: "The message at a level's cursor is undelivered and over 5 minutes overdue by the store's own clock.",
    consequence: 'A level delivers in order, so everything behind that message waits too.',
    remedy: `Look in the broker's log for why it is refused. ${RAISE_SIZE_LIMIT} Otherwise step over it; it is exported first.`,
  },
  'delay-messages-skipped': {
    severity: 'warning',
    meaning: 'Parked messages were never delivered, and lie below the cursor or in no queue.',
    consequence: 'No broker will deliver them. They stay in the log until retention removes it.',
    remedy:
      'If a late delivery is better than none, recover them before then. The plan lists their topics and ages. While the broker runs, dump and resend can do it.',
  },
  'delay-level-not-configured': {
    severity: 'error',
    meaning: 'Messages are parked at a level that messageDelayLevel no longer has.',
    consequence: 'The broker never reads that queue.',
    remedy:
      'In the broker.conf of every replica, add delays to the end of messageDelayLevel until it has that level. A level is a place in that list, so insert none.',
  },
});
