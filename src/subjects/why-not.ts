// The only judge of what can be repaired. Planners refuse for its reasons, and `verify` advises around them.

import type { Action, Obstacle } from '../findings/finding.js';
import { say } from '../formats/voice.js';
import type { StoreLayout } from '../store/layout.js';
import { hasFault, REBUILT, type QueueAudit } from '../survey/queues/queue-state.js';
import type { Survey } from '../survey/survey.js';
import { replicaLimits, unconfirmedRecords, unseenReplicas } from './controller/obstacles.js';
import type { Level } from './delays/levels.js';
import {
  cursorsOfSlave,
  doubtfulQueueOffsets,
  droppedTail,
  otherLevels,
  savedBySlave,
  strandedRecords,
  unknownCursor,
  unsafeRebuild,
  unsettledQueue,
} from './delays/obstacles.js';
import { dledgerLimits, unknownCommit, unseenNodes, unsoundEntries } from './dledger/obstacles.js';
import { logElsewhere, tornLastRecord, unsoundLog } from './log/obstacles.js';
import { misleadingQueue } from './offsets/obstacles.js';
import { queueDatabaseLimits, unreadableQueues, unsavedUnits, unsupportedQueues } from './queue-database/obstacles.js';
import { lightQueueOverHole, unknownQueueFileSize } from './queues/obstacles.js';
import { rivalLogFiles, wrongSizeSetting } from './segments/obstacles.js';
import { tablesLeftBehind } from './settings/obstacles.js';
import { isTimerQueue, timerQueueOf, unfitTimers } from './timers/obstacles.js';

/** The part of the store that an action concerns. */
export interface Scope {
  levels?: readonly Level[];
  /** As they are, or as the plan will leave them. By default, all of the store's. */
  queues?: readonly QueueAudit[];
}

/** Where a store has several of these layouts, the first one that limits an action says what to do. */
const LAYOUTS = [dledgerLimits, queueDatabaseLimits, replicaLimits];

/** What these write is worked out from the log. A planner takes them only once it is sound. */
const FROM_THE_LOG: readonly Action[] = [
  'rebuild-queue',
  'rebuild-timers',
  'rebuild-index',
  'set-offsets',
  'set-transaction-cursors',
  'write-checkpoint',
];

/** With what they depend on. */
export function allNeeds(needs: readonly Action[] = []): readonly Action[] {
  return needs.some((action) => FROM_THE_LOG.includes(action)) ? [...needs, 'use-log'] : needs;
}

/** The part of `whyNot` that takes no scan: what no repair does on this layout. */
export function limitOn(action: Action, layout: StoreLayout): Obstacle | undefined {
  return firstOf(LAYOUTS, (limits) => limits(layout)[action]);
}

/** Undefined if the action is possible on the store as it is. */
export function whyNot(action: Action, survey: Survey, scope: Scope = {}): Obstacle | undefined {
  return limitOn(action, survey.layout) ?? faultAgainst(action, survey, scope);
}

function faultAgainst(action: Action, survey: Survey, scope: Scope): Obstacle | undefined {
  const { levels = [] } = scope;
  const queues = () => scope.queues ?? [...survey.audits.values()];
  const anyOf = (...actions: Action[]) => firstOf(actions, (each) => whyNot(each, survey, scope));
  const hasFixedQueues = () => limitOn('rebuild-queue', survey.layout) !== undefined;
  switch (action) {
    case 'repair':
      return (
        wrongSizeSetting(survey.layout) ??
        unsupportedQueues(survey.layout) ??
        (hasFixedQueues() ? undefined : logElsewhere(survey)) ??
        unseenNodes(survey) ??
        unknownCommit(survey) ??
        (hasFixedQueues() ? undefined : rivalLogFiles(survey.layout))
      );
    case 'repair-delay':
      return survey.role === 'slave' ? cursorsOfSlave(survey, levels) : anyOf('set-cursor', 'derive-cursor');
    case 'reset-offsets':
      return tablesLeftBehind(survey) ?? unreadableQueues(survey) ?? misleadingQueue(survey, queues());
    case 'use-log':
      return unsoundEntries(survey, survey.recoveryStart) ?? unsoundLog(survey) ?? unreadableQueues(survey);
    case 'fill-log':
      return unseenReplicas(survey);
    case 'append-log':
      return savedBySlave(survey) ?? unsettledQueue(survey, levels, scope.queues) ?? unsavedUnits(survey);
    case 'rebuild-queue': {
      const faulty = scope.queues ?? queues().filter((queue) => hasFault(queue, ...REBUILT));
      return (
        unknownQueueFileSize(survey.layout, faulty) ??
        unconfirmedRecords(survey, faulty) ??
        lightQueueOverHole(survey, faulty)
      );
    }
    case 'set-cursor': {
      const rebuilt = levels.filter(({ needsRebuild }) => needsRebuild);
      return (
        anyOf('use-log') ??
        firstOf(rebuilt, (level) => whyNotRebuild(level, survey)) ??
        (limitOn('patch-log', survey.layout) ? undefined : droppedTail(survey, rebuilt)) ??
        strandedRecords(survey, rebuilt) ??
        whyNotRebuildAll(rebuilt, survey) ??
        (rebuilt.length > 0 ? unsavedUnits(survey) : undefined)
      );
    }
    case 'derive-cursor':
      return firstOf(levels, (level) => unknownCursor(level, survey));
    case 'recover-skipped':
      return tornLastRecord(survey) ?? firstOf(levels, doubtfulQueueOffsets);
    case 'rebuild-timers': {
      const obstacle = unfitTimers(survey, scope.queues ? scope.queues.find(isTimerQueue) : timerQueueOf(survey));
      return obstacle?.first
        ? { ...obstacle, code: limitOn(obstacle.first, survey.layout)?.code ?? obstacle.code }
        : obstacle;
    }
    case 'write-config':
    case 'set-offsets':
      // Elsewhere the log and the queues are repaired first.
      return tablesLeftBehind(survey) ?? (hasFixedQueues() ? anyOf('use-log') : undefined);
    case 'set-transaction-cursors':
      return tablesLeftBehind(survey);
    default:
      return undefined;
  }
}

/** For one level that needs it. `repair` leaves such a level, and goes on with the others. */
export function whyNotRebuild(level: Level, survey: Survey): Obstacle | undefined {
  const limit = limitOn('rebuild-queue', survey.layout);
  if (!limit) return unsafeRebuild(level, survey);
  const why = say(
    `Level ${level.level}'s queue needs a rebuild, but ${limit.why}${otherLevels(survey)}`,
    `延迟级别 ${level.level} 的队列需要重建，但 ${limit.why}${otherLevels(survey)}`,
  );
  return { code: limit.code, why, first: 'rebuild-queue' };
}

function whyNotRebuildAll(rebuilt: readonly Level[], survey: Survey): Obstacle | undefined {
  const queues = rebuilt.flatMap(({ queue }) => queue ?? []);
  return queues.length > 0 ? whyNot('rebuild-queue', survey, { queues }) : undefined;
}

/** Why `repair` cannot remove an obstacle. Undefined if it can. */
export function whyNotRemove(obstacle: Obstacle, survey: Survey): Obstacle | undefined {
  if (!obstacle.first) return obstacle;
  // The queues must follow a change to the log.
  return firstOf([obstacle.first, 'repair', 'rebuild-queue'] as const, (action) => whyNot(action, survey));
}

export function firstOf<T>(items: Iterable<T>, judge: (item: T) => Obstacle | undefined): Obstacle | undefined {
  for (const item of items) {
    const obstacle = judge(item);
    if (obstacle) return obstacle;
  }
  return undefined;
}
