import { amount, type Precision } from '../../broker/report.js';
import { count } from '../../text/wording.js';
import type { Share, TimerAnalysis } from './types.js';

/** `all` has POP's checkpoints and acks, and `messages` has not. `text` is as in "3 timers and 40 POP records". */
export function countOfTimers(all: number, ofPop: number, precision: Precision) {
  const messages = Math.max(0, all - ofPop);
  const text = amount(messages, precision, 'timer') + (ofPop > 0 ? ` and ${count(ofPop, 'POP record')}` : '');
  return { all, messages, precision, text };
}

/** The same for a sum of counts. */
export function reckon(timers: TimerAnalysis, precision: Precision | undefined, ...shares: Share[]) {
  const sum = (counts: Record<Share, number>) => shares.reduce((total, share) => total + counts[share], 0);
  const all = sum({ ...timers.counts, upcoming: timers.causes.upcoming });
  return countOfTimers(all, sum(timers.ofPop), precision ?? precisionOf(timers));
}

export const precisionOf = ({ isComplete }: TimerAnalysis): Precision => (isComplete ? 'exact' : 'at-least');
