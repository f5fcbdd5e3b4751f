import { defineFindings } from '../../findings/finding.js';

export const { FINDINGS, finding } = defineFindings({
  'pop-revive-stuck': {
    severity: 'error',
    meaning:
      'A revive cursor of POP is at or above the end of its queue. If it is only long overdue at a checkpoint, this is a warning.',
    consequence: 'Messages that were handed out and not acked never come again.',
    remedy: 'Put the cursor before the first checkpoint that is still needed.',
  },
  'pop-revive-repeats': {
    severity: 'warning',
    meaning: 'A revive cursor of POP is lost, or behind checkpoints whose messages were handed out again already.',
    consequence: 'The next start hands them out once more.',
    remedy: 'Put the cursor before the first checkpoint that is still needed.',
  },
});
