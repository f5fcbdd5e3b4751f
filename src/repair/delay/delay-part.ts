import type { Finding } from '../../analysis/catalogue.js';
import { cursorsAreKnown, type Level } from '../../analysis/delay/levels.js';
import type { Survey } from '../../analysis/survey.js';
import { count } from '../../analysis/wording.js';
import { SCHEDULE_TOPIC } from '../../formats/commit-log/layout.js';
import { DELAY_OFFSET_FILE } from '../../store/config-files.js';
import type { Edits } from '../edits.js';
import { recordLines, type PlanPart } from '../part.js';
import type { RepairStep } from '../plan.js';
import { checkResult } from './check-result.js';
import { hasCursorTable, isCursorFileFaulty, writeCursors } from './cursor-file.js';
import { cursorStep, notesOn, rebuildStep, tallyCost } from './describe.js';
import { outcomeOf, planCursorOnly, planLevel, type LevelPlan } from './level-plan.js';
import type { DelayRepairOptions } from './options.js';
import type { Advise } from './refusals.js';

export interface DelayContext {
  survey: Survey;
  /** Every level, and those to repair. */
  levels: Level[];
  selected: Level[];
  options: DelayRepairOptions;
  edits: Edits;
  advise: Advise;
}

/** The schedule queues and the cursors, for `repair-delay` and for `repair`. */
export function planDelayPart({ survey, levels, selected, options, edits, advise }: DelayContext): PlanPart {
  const plans = selected.map((level) => planLevel(level, survey, options, edits, advise));
  const rebuilt = plans.filter(({ rebuilds }) => rebuilds);
  // A new table with one level's cursor alone would have the others deliver everything again.
  const unnamed = hasCursorTable(survey) ? [] : levels.filter((level) => !selected.includes(level));
  // In place of an unreadable table, every level gets an entry, or it would look as if it had been reset by hand.
  const moved = [...plans, ...unnamed.map(planCursorOnly)].filter(
    ({ movesCursor, level }) => movesCursor || (!cursorsAreKnown(survey) && level.queue),
  );
  const tally = tallyCost(plans, survey);
  const steps: RepairStep[] = [...rebuilt.map(rebuildStep), ...moved.map(cursorStep)];
  if (moved.length > 0 || isCursorFileFaulty(survey)) {
    writeCursors(survey, moved, edits);
    steps.push({
      kind: 'write-config',
      file: DELAY_OFFSET_FILE,
      description: `Write ${DELAY_OFFSET_FILE} and its .bak.`,
    });
  }
  const what = count(tally.cost.skipped, 'undelivered message');
  return {
    steps,
    ...tally,
    losses: tally.cost.skipped > 0 ? [{ what, lines: () => recordLines(survey.layout, givenUp(plans, survey)) }] : [],
    notes: notesOn(plans, survey),
    delayLevels: [...new Set([...rebuilt, ...moved])].map(({ level }) => level.level),
    mends: (finding) => isInScope(finding, plans),
    check: () => checkResult(survey.layout, plans),
  };
}

function* givenUp(plans: readonly LevelPlan[], survey: Survey): Generator<number> {
  for (const plan of plans) {
    for (const parked of plan.level.history.unfinished()) {
      if (!parked.delivered && outcomeOf(parked, plan, survey) === 'skipped') yield parked.physicalOffset;
    }
  }
}

function isInScope({ code, file, topic, queueId }: Finding, plans: readonly LevelPlan[]): boolean {
  if (topic !== SCHEDULE_TOPIC) return file?.startsWith(DELAY_OFFSET_FILE) ?? false;
  const plan = plans.find(({ level }) => level.level - 1 === queueId);
  return (
    plan !== undefined &&
    (code === 'delay-offset-beyond-queue' || (plan.rebuilds && code !== 'delay-level-not-configured'))
  );
}
