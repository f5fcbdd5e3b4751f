import type { FindingCode } from '../analysis/catalogue.js';
import { commandLine } from '../analysis/commands.js';
import { analyseLevels } from '../analysis/delay/levels.js';
import { surveyStore, type SurveyOptions } from '../analysis/survey.js';
import { explained } from '../store/errors.js';
import { readRepairs } from '../store/journals.js';
import { queueKey, readLayout } from '../store/layout.js';
import { runChecks } from '../verify/verify.js';
import { planCheckpoint } from './checkpoint.js';
import { planConfig } from './config/plan-config.js';
import { planDelayPart } from './delay/delay-part.js';
import { refuseUnreadLayout, refuseUnsoundLog } from './delay/refusals.js';
import { Edits } from './edits.js';
import { planIndex } from './key-index/plan-index.js';
import type { QueueRanges, RepairContext } from './part.js';
import { openPeer } from './peer.js';
import { joinParts, planResumption, type RepairPlan } from './plan.js';

export interface RepairOptions extends SurveyOptions {
  /** Mend only the findings with these codes, and what that entails. */
  only?: readonly FindingCode[];
  /** A replica's store, or a backup, to take lost log bytes and config files from. */
  peer?: string;
}

const COMMAND = 'repair';

export function planRepair(store: string, options: RepairOptions = {}): Promise<RepairPlan> {
  return explained(async () => {
    const layout = readLayout(store, options);
    const repairs = readRepairs(layout.root);
    const resumption = planResumption(COMMAND, layout, repairs);
    if (resumption) return resumption;
    refuseUnreadLayout(layout);
    const survey = await surveyStore(layout, repairs, options, { from: 0, forRebuild: true });
    const levels = analyseLevels(survey);
    const findings = runChecks(survey, levels, [], options);
    refuseUnsoundLog(survey);
    const edits = new Edits(layout.root);
    const context: RepairContext = {
      survey,
      options,
      edits,
      peer: openPeer(layout, options.peer),
      wants: (...codes) => options.only?.some((code) => codes.includes(code)) ?? true,
      command: (name, ...rest) => commandLine(name, layout.root, options, ...rest),
    };
    const advise = (...rest: string[]) => context.command('repair-delay', ...rest);
    const ranges: QueueRanges = (topic, queueId) => survey.audits.get(queueKey(topic, queueId)) ?? { min: 0, max: 0 };
    const parts = [
      planDelayPart({ survey, levels, selected: levels, options, edits, advise }),
      await planConfig(context, ranges),
      await planIndex(context),
    ];
    const remaining = findings.filter((finding) => !parts.some(({ mends }) => mends?.(finding)));
    parts.push(await planCheckpoint(context, remaining));
    const live = survey.broker !== undefined;
    return joinParts({ command: COMMAND, layout, logEnd: survey.log.end, live, repairs, findings }, edits, parts);
  });
}
