import { defineFindings } from '../../findings/finding.js';
import { say } from '../../formats/voice.js';

export const { FINDINGS, finding } = defineFindings({
  'pop-revive-stuck': {
    severity: 'error',
    meaning: say(
      'A revive cursor of POP is at or above the end of its queue. If it is only long overdue at a checkpoint, this is a warning.',
      'POP 的某个 Revive 位点位于或超出了队列末尾。如果只是在某个 CheckPoint 处逾期太久，则为警告。',
    ),
    consequence: say(
      'Messages that were handed out and not acked never come again.',
      '已发出但未 ACK 的消息不会再投递。',
    ),
    remedy: say(
      'Put the cursor before the first checkpoint that is still needed.',
      '把该位点放到仍然需要的第一个 CheckPoint 之前。',
    ),
  },
  'pop-revive-repeats': {
    severity: 'warning',
    meaning: say(
      'A revive cursor of POP is lost, or behind checkpoints whose messages were handed out again already.',
      'POP 的某个 Revive 位点丢了，或落在已重新投递过的 CheckPoint 之前。',
    ),
    consequence: say('The next start hands them out once more.', '下次启动会把这些消息再投递一次。'),
    remedy: say(
      'Put the cursor before the first checkpoint that is still needed.',
      '把该位点放到仍然需要的第一个 CheckPoint 之前。',
    ),
  },
});
