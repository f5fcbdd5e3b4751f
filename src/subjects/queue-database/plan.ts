import type { PlanPart } from '../../plan/part.js';
import { needsNewDatabase } from '../../store/dispatch.js';
import { storePath } from '../../store/layout.js';
import { furthestUnitsEnd } from '../../survey/queues/queue-state.js';
import type { RepairContext } from '../subject.js';
import { limitOn } from '../why-not.js';
import { checkQueueDatabase } from './check.js';
import { draftQueueDatabase } from './write-units.js';

/** What concerns the database as a whole. The planner of the queues then writes their units. */
export function planQueueDatabase({ survey, edits, wants, options, isLogSound }: RepairContext): PlanPart {
  const { layout, log, audits } = survey;
  const { queueDatabase } = layout;
  if (!queueDatabase || !isLogSound || limitOn('rebuild-queue', layout)) return { steps: [] };
  const isShort = [...checkQueueDatabase({ ...survey, levels: [], repairs: [] })].some(
    ({ code }) => code === 'queue-replay-too-short' && wants(code),
  );
  const isAsked = survey.unflushed?.byFile.size && options.only?.includes('queue-database-behind');
  const isCut = survey.dropsTail === true && queueDatabase.dispatchedEnd > log.end;
  const isDamaged = queueDatabase.exists && needsNewDatabase(layout);
  if (!isShort && !isAsked && !isCut && !isDamaged) return { steps: [] };

  const { units, dispatchUpTo } = draftQueueDatabase(edits, layout, survey.dropsTail ? log.end : Infinity);
  if (isDamaged) dispatchUpTo(Math.max(units.dispatchedEnd, Math.min(log.end, furthestUnitsEnd(audits.values()))));
  const file = storePath(layout.root, queueDatabase.dir);
  const description = isDamaged
    ? `Write the database in ${file} anew, with all that can be read of it.`
    : `Have the database in ${file} end where the log does.`;
  return {
    steps: [{ kind: 'write-database', file, description }],
    fixes: ({ code }) => code === 'queue-database-damaged',
  };
}
