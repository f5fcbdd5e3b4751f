import type { Finding } from '../../analysis/catalogue.js';
import { commandLine } from '../../analysis/commands.js';
import { cursorsAreKnown, type Level } from '../../analysis/delay/levels.js';
import type { Survey } from '../../analysis/survey.js';
import { count } from '../../analysis/wording.js';
import { SCHEDULE_TOPIC } from '../../formats/commit-log/layout.js';
import { MqstoreError } from '../../formats/errors.js';
import { DELAY_OFFSET_FILE } from '../../store/config-files.js';
import { explained } from '../../store/errors.js';
import { findUnfinished, readRepairs, type StoredRepair } from '../../store/journals.js';
import { readLayout } from '../../store/layout.js';
import { takeWitness } from '../../store/witness.js';
import { runChecks } from '../../verify/verify.js';
import { Edits } from '../edits.js';
import { findResumable, makePlan, type RepairPlan, type RepairStep } from '../plan.js';
import { RefusalError } from '../refusal.js';
import { checkResult } from './check-result.js';
import { hasCursorTable, isCursorFileFaulty, writeCursors } from './cursor-file.js';
import { cursorStep, notesOn, rebuildStep, tallyCost } from './describe.js';
import { outcomeOf, planCursorOnly, planLevel, type LevelPlan } from './level-plan.js';
import { checkCursorOptions, type DelayRepairOptions } from './options.js';
import { surveyAsNeeded } from './read-back.js';
import { refuseStrandingRecords, refuseUnreadLayout, refuseUnsoundLog } from './refusals.js';

const COMMAND = 'repair-delay';
const ON_A_SLAVE =
  "This broker is a slave: its cursors are overwritten with its master's. Repair the master. If you are about to promote this one, say so with --role master.";

/**
 * Works out the delay cursors and schedule queues from the log. It changes nothing, and works on a live store too.
 * It rejects with a `RefusalError` where the store does not hold the evidence for a safe repair.
 */
export function planDelayRepair(store: string, options: DelayRepairOptions = {}): Promise<RepairPlan> {
  return explained(async () => {
    checkCursorOptions(options);
    const layout = readLayout(store, options);
    const repairs = readRepairs(layout.root);
    const unfinished = findResumable(layout.root, repairs);
    if (unfinished) {
      const notes = ['Only the interrupted repair is finished. Run verify afterwards.'];
      return makePlan({ command: COMMAND, layout, live: false, unfinished }, { cost: unfinished.journal.cost, notes });
    }
    refuseUnreadLayout(layout);
    const { survey, levels } = await surveyAsNeeded(layout, repairs, options);
    return planFromSurvey(survey, levels, repairs, options);
  });
}

function planFromSurvey(
  survey: Survey,
  levels: Level[],
  repairs: readonly StoredRepair[],
  options: DelayRepairOptions,
): RepairPlan {
  const { layout } = survey;
  const base = { command: COMMAND, layout, live: survey.broker !== undefined, unfinished: findUnfinished(repairs) };
  if (survey.role === 'slave') {
    const isAsked = options.set !== undefined || options.skipOlderThan !== undefined;
    const isFaulty = isCursorFileFaulty(survey) || levels.some(({ beyond, needsRebuild }) => beyond || needsRebuild);
    if (isAsked || isFaulty) throw new RefusalError('store-is-slave', ON_A_SLAVE);
    return makePlan(base, { notes: [ON_A_SLAVE] });
  }
  refuseUnsoundLog(survey);

  const edits = new Edits(layout.root);
  const advise = (...rest: string[]) => commandLine(COMMAND, layout.root, options, ...rest);
  const plans = selectLevels(levels, options.level).map((level) => planLevel(level, survey, options, edits, advise));
  const rebuilt = plans.filter(({ rebuilds }) => rebuilds);
  refuseStrandingRecords(survey, rebuilt);

  // A new table with one level's cursor alone would have the others deliver everything again.
  const unnamed = hasCursorTable(survey) ? [] : levels.filter((level) => !plans.some((plan) => plan.level === level));
  // In place of an unreadable table, every level gets an entry, or it would look as if it had been reset by hand.
  const moved = [...plans, ...unnamed.map(planCursorOnly)].filter(
    ({ movesCursor, level }) => movesCursor || (!cursorsAreKnown(survey) && level.queue),
  );
  const tally = tallyCost(plans, survey);
  const steps: RepairStep[] = [...rebuilt.map(rebuildStep), ...moved.map(cursorStep)];
  if (tally.cost.skipped > 0) {
    const description = `Export the ${count(tally.cost.skipped, 'message')} that will not be delivered.`;
    steps.unshift({ kind: 'export', messages: tally.cost.skipped, description });
  }
  if (moved.length > 0 || isCursorFileFaulty(survey)) {
    writeCursors(survey, moved, edits);
    steps.push({
      kind: 'write-config',
      file: DELAY_OFFSET_FILE,
      description: `Write ${DELAY_OFFSET_FILE} and its .bak.`,
    });
  }

  const change = {
    witness: takeWitness(layout, survey.log.end),
    edits: edits.list(),
    delayLevels: [...new Set([...rebuilt, ...moved])].map(({ level }) => level.level),
    losses: () => losses(plans, survey),
    check: () => checkResult(layout, plans),
  };
  const otherErrors = runChecks(survey, levels, [], options).filter(
    (finding) => finding.severity === 'error' && !isInScope(finding, plans, base.unfinished !== undefined),
  );
  return makePlan(
    { ...base, change: steps.length > 0 ? change : undefined },
    { steps, ...tally, notes: notesOn(plans, survey), otherErrors },
  );
}

function selectLevels(levels: Level[], only: number | undefined): Level[] {
  if (only === undefined) return levels;
  const selected = levels.filter(({ level }) => level === only);
  if (selected.length === 0) {
    const known = levels.length > 0 ? `It has ${levels.map(({ level }) => level).join(', ')}.` : 'It has none.';
    throw new MqstoreError('bad-option', `The store has no cursor, queue or message at delay level ${only}. ${known}`);
  }
  return selected;
}

function* losses(plans: readonly LevelPlan[], survey: Survey): Generator<number> {
  for (const plan of plans) {
    for (const parked of plan.level.history.unfinished()) {
      if (!parked.delivered && outcomeOf(parked, plan, survey) === 'skipped') yield parked.physicalOffset;
    }
  }
}

function isInScope(
  { code, file, topic, queueId }: Finding,
  plans: readonly LevelPlan[],
  clearsRepair: boolean,
): boolean {
  if (code === 'lock-is-a-folder') return clearsRepair;
  if (topic !== SCHEDULE_TOPIC) return file?.startsWith(DELAY_OFFSET_FILE) ?? false;
  const plan = plans.find(({ level }) => level.level - 1 === queueId);
  return (
    plan !== undefined &&
    (code === 'delay-offset-beyond-queue' || (plan.rebuilds && code !== 'delay-level-not-configured'))
  );
}
