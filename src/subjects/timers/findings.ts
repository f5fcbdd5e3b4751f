import { defineFindings } from '../../findings/finding.js';
import { RAISE_SIZE_LIMIT } from '../../findings/manual-steps.js';

const REBUILD = 'Rebuild the timer files from the log before the next start.';

export const { FINDINGS, finding } = defineFindings({
  'timer-offset-beyond-queue': {
    severity: 'error',
    meaning: "The timer cursor in config/timercheck is above the end of the timer topic's queue.",
    consequence: 'Timers that are not in the wheel yet may never go into it.',
    remedy: REBUILD,
  },
  'timer-read-time-ahead': {
    severity: 'error',
    meaning: "The timers' read time in config/timercheck lies in the future, as after a run with a wrong clock.",
    consequence: 'No timer that is due before that time is delivered, new ones included. POP retries are timers too.',
    remedy: `Make sure that this machine's clock is right, and agrees with the broker's. ${REBUILD}`,
  },
  'timer-recall-ignored': {
    severity: 'warning',
    meaning: 'Timers were recalled under a release or a setting that has another form of key for that.',
    consequence: 'The broker ignores those cancellations, and delivers the timers.',
    remedy: 'Until they are due, run the release that took the recalls, with its appendTopicForTimerDeleteKey.',
  },
  'timer-log-dangling': {
    severity: 'error',
    meaning: 'Units of timerlog/ that are still to fire name no timer record, as after a cut of the log.',
    consequence: 'Once the log has grown over those offsets, the wheel delivers the wrong record or stops for good.',
    remedy: REBUILD,
  },
  'timer-log-damaged': {
    severity: 'error',
    meaning: 'timerlog/ has lost units, or has one with a wrong link.',
    consequence: 'The broker never delivers the timers that it can no longer reach.',
    remedy: REBUILD,
  },
  'timer-wheel-damaged': {
    severity: 'error',
    meaning: 'The timer wheel is absent, or slots that are still to come do not lead to their units in timerlog/.',
    consequence: 'The timers of those slots are never delivered, or others are delivered in their place.',
    remedy: REBUILD,
  },
  'timer-blocked': {
    severity: 'error',
    meaning: 'A record of the timer topic has no usable due time or target, or is larger than the broker can read.',
    consequence: 'The broker tries it again for ever, and the timers behind it wait.',
    remedy: `${RAISE_SIZE_LIMIT} Otherwise step over it; it is exported first.`,
  },
  'timer-wheel-disabled': {
    severity: 'error',
    meaning: 'Timers are waiting, but timerWheelEnable is false.',
    consequence: 'The broker does not read them, and retention does not wait.',
    remedy: 'Set timerWheelEnable=true in broker.conf, and verify again before the start.',
  },
  'timer-messages-skipped': {
    severity: 'warning',
    meaning: 'Timers were neither delivered nor cancelled, and are in no slot that the wheel will reach.',
    consequence: 'No broker will deliver them. They stay in the log until retention removes it.',
    remedy:
      'If a late delivery is better than none, put them back into the wheel before then. While the broker runs, dump and resend can do it.',
  },
  'timer-messages-repeated': {
    severity: 'warning',
    meaning: "The timers' read time or cursor is behind timers that have been dealt with.",
    consequence: 'The next start delivers them again.',
    remedy: REBUILD,
  },
});
