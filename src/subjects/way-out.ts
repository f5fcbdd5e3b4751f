// Words what to do about an obstacle, for refusals and findings alike. It names no command that would refuse.

import type { Action, Obstacle, Remedy } from '../findings/finding.js';
import { say } from '../formats/voice.js';
import { refusal, RefusalError } from '../plan/refusal.js';
import type { StoreLayout } from '../store/layout.js';
import { storageOf } from '../store/queues/storage.js';
import { absentLog, logDamage, unitsShowLostTail, type Survey } from '../survey/survey.js';
import { commandFor, type Named } from '../text/commands.js';
import { unknownQueueFileSize } from './queues/obstacles.js';
import { limitOn, whyNot, whyNotRemove, type Scope } from './why-not.js';

export function repairFirst({ first }: Obstacle): string {
  return say(
    `Repair the ${first === 'rebuild-queue' ? 'queues' : 'log'} first`,
    `请先修复${first === 'rebuild-queue' ? '队列' : ' CommitLog'}`,
  );
}

const LOG_FIRST: Remedy = {
  remedy: say('Repair the log first, and run verify again.', '请先修复 CommitLog，再运行 verify。'),
};

/** For a step that goes by what the log shows. */
function ifLogIsSound(survey: Survey, step: Remedy): Remedy {
  if (logDamage(survey).length + absentLog(survey).length > 0) return LOG_FIRST;
  if (survey.readFrom === undefined) return step;
  return {
    ...step,
    remedy: say(
      `First check that a full verify finds no damage in the log. ${step.remedy}`,
      `请先确认完整的 verify 没有发现 CommitLog 损坏。${step.remedy}`,
    ),
  };
}

export function wayOut(obstacle: Obstacle, survey: Survey): Remedy {
  const { instead, needsLog, first } = obstacle;
  if (needsLog && (survey.zeroedTail ?? (survey.log.tail?.torn === true || unitsShowLostTail(survey))))
    return LOG_FIRST;
  if (instead) return needsLog ? ifLogIsSound(survey, instead) : instead;
  const blocker = whyNotRemove(obstacle, survey);
  if (blocker?.asksForOption) return askForRepair(obstacle, blocker);
  // `repair` can leave many queues, and the step for them is long. An obstacle can also be in the way of its own removal.
  const isOfQueue = survey.isForRepair && first === 'rebuild-queue';
  if (blocker?.instead && !isOfQueue) return wayOut(blocker, survey);
  if (blocker)
    return {
      remedy: say(
        `${repairFirst(obstacle)}: \`${commandFor(survey, 'verify')}\` gives the step to take.`,
        `${repairFirst(obstacle)}：\`${commandFor(survey, 'verify')}\` 会给出要执行的步骤。`,
      ),
    };
  if (isOfQueue)
    return {
      remedy: say(
        'Repair that queue first. --only must not leave it out.',
        '请先修复该队列。--only 不能把它排除在外。',
      ),
    };
  if (survey.isForRepair)
    return {
      remedy: say(
        'Only a replica or a backup can give that back: name its store with --peer.',
        '只有副本或备份才能找回：请用 --peer 指定它的存储。',
      ),
    };
  return runRepairFirst(obstacle, survey);
}

function askForRepair(obstacle: Obstacle, { why }: Obstacle): Remedy {
  return {
    remedy: say(
      `${repairFirst(obstacle)}: run repair, and give it the broker's config with --conf. ${why}`,
      `${repairFirst(obstacle)}：运行 repair，并用 --conf 指定 Broker 的配置文件。${why}`,
    ),
  };
}

function runRepairFirst({ first }: Obstacle, store: Named): Remedy {
  const peer =
    first === 'rebuild-queue' ? '' : say(', with --peer if there is a replica', '；如果有副本，请加上 --peer');
  return {
    remedy: say(
      `Run \`${commandFor(store, 'repair')}\` first${peer}.`,
      `请先运行 \`${commandFor(store, 'repair')}\`${peer}。`,
    ),
  };
}

export function refusalFor(obstacle: Obstacle, survey: Survey): RefusalError {
  return refusalWith(obstacle, wayOut(obstacle, survey), survey);
}

export function refuseFor(obstacle: Obstacle | undefined, survey: Survey): void {
  if (obstacle) throw refusalFor(obstacle, survey);
}

export function refuseUnless(action: Action, survey: Survey, scope?: Scope): void {
  refuseFor(whyNot(action, survey, scope), survey);
}

/** Without a scan, only the layout shows whether `repair` can remove the obstacle. */
export function refusalBeforeScan(obstacle: Obstacle, store: Named & { layout: StoreLayout }): RefusalError {
  const limit = obstacle.first && limitOn(obstacle.first, store.layout);
  const lacksConf = obstacle.first && unknownQueueFileSize(store.layout, [{ storage: storageOf(store.layout, '') }]);
  const viaRepair = lacksConf ? askForRepair(obstacle, lacksConf) : runRepairFirst(obstacle, store);
  return refusalWith(obstacle, (limit ?? obstacle).instead ?? viaRepair, store);
}

function refusalWith({ code, why }: Obstacle, { remedy, run }: Remedy, store: Named): RefusalError {
  const command = run && !run.isChoice ? ` Run \`${commandFor(store, run.command, ...run.flags)}\`.` : '';
  return refusal(code, say(`${why} ${remedy}${command}`, `${why}${remedy}${command}`));
}
