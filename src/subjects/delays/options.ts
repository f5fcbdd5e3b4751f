import { types } from 'node:util';
import type { SurveyOptions } from '../../survey/survey.js';
import { badOption } from '../../formats/errors.js';
import { option } from '../../formats/voice.js';

export interface DelayRepairOptions extends SurveyOptions {
  /** Repair this delay level only. */
  level?: number;
  /** With `level`: put its cursor at this queue offset, or at the queue's start or end. */
  set?: bigint | 'start' | 'end';
  /** Give up the messages that were stored before this time and are already due. */
  skipOlderThan?: Date;
  /** Also deliver the messages that a cursor has passed by, or whose queue was removed. This may append to the log. */
  recoverSkipped?: boolean;
  /** With `recoverSkipped`: go ahead where some of them may have had a copy that the log does not show. */
  acceptDuplicates?: boolean;
}

export function checkCursorOptions(options: DelayRepairOptions): void {
  const { level, set, skipOlderThan, recoverSkipped, acceptDuplicates } = options;
  if (level !== undefined && !(Number.isInteger(level) && level >= 1))
    throw badOption(`${level} is not a delay level: they count from 1.`);
  if (set !== undefined) {
    if (level === undefined) throw badOption(`${option('--set')} needs ${option('--level')}, to say which cursor.`);
    if (skipOlderThan !== undefined)
      throw badOption(`Give either ${option('--set')} or ${option('--skip-older-than')}, not both.`);
    if (recoverSkipped) throw badOption(`Give either ${option('--set')} or ${option('--recover-skipped')}, not both.`);
    if (typeof set !== 'bigint' && !['start', 'end'].includes(set))
      throw badOption("The cursor to set must be a bigint, 'start' or 'end'.");
  }
  if (acceptDuplicates && !recoverSkipped)
    throw badOption(`${option('--accept-duplicates')} goes with ${option('--recover-skipped')}.`);
  if (skipOlderThan !== undefined && !(types.isDate(skipOlderThan) && Number.isFinite(skipOlderThan.getTime()))) {
    throw badOption('The time to skip up to is not a valid Date.');
  }
}
