import { encodeDLedgerCheckpoint } from '../../formats/dledger-files.js';
import { say } from '../../formats/voice.js';
import type { PlanPart } from '../../plan/part.js';
import { entryBefore } from '../../store/dledger/state.js';
import { storePath } from '../../store/layout.js';
import { groupSizeOf } from '../../store/replication.js';
import { isLogPatched, type Survey } from '../../survey/survey.js';
import { count, number } from '../../text/wording.js';
import type { Planned, RepairContext } from '../subject.js';
import { analyseTimers } from '../timers/analyse.js';
import { timerFaults } from '../timers/plan/plan-timers.js';
import { hasDataFile } from './faults.js';
import { planEntryIndex } from './plan-index.js';
import { mayReplay } from './start.js';

/**
 * Whether the plan is to do the work of crash recovery, on a store that it sees as stopped cleanly. The broker's own can
 * cut the queues, or give units to entries that a leader then writes over.
 */
export function takesOverRecovery(survey: Survey, wants: (code: string) => boolean): boolean {
  if (!survey.dledger || !survey.layout.aborted || survey.broker || !hasDataFile(survey)) return false;
  const timers = analyseTimers(survey);
  return (
    ((mayReplay(survey) || survey.peers.length > 0) && wants('dledger-start-cuts-queues')) ||
    (!!timers && timerFaults(survey, timers).some(wants))
  );
}

export function planDLedger(context: RepairContext): Planned {
  if (!context.survey.dledger || !context.isLogSound) return { steps: [] };
  return {
    parts: [...planEntryIndex(context), planCommittedIndex(context), planCleanStart(context), noteUnseenNodes(context)],
  };
}

function planCommittedIndex({ survey, edits, wants }: RepairContext): PlanPart {
  const { layout, log, dropsTail, isCutBack } = survey;
  const { dir, checkpoint, entries, savedEnd, committedEnd, isCommitKnown } = survey.dledger!;
  const lost = checkpoint.state === 'read' && dropsTail ? checkpoint.committedIndex - entries.lastIndex : 0;
  const isUnread =
    checkpoint.state === 'rejected'
      ? wants('dledger-checkpoint-unreadable')
      : checkpoint.state === 'absent' && isCommitKnown;
  // Until its first commit, a leader serves only what its checkpoint calls committed.
  const isBehind = isLogPatched(survey) && savedEnd < Math.min(committedEnd, entries.last?.end ?? 0);
  if (lost <= 0 && !isUnread && !isBehind) return { steps: [] };

  const index =
    committedEnd >= (entries.last?.end ?? 0) ? entries.lastIndex : (entryBefore(layout, committedEnd)?.index ?? -1);
  const file = storePath(layout.root, `${dir}/checkpoint`);
  edits.write(file, () => encodeDLedgerCheckpoint(index, entries.lastIndex));
  // Those that have units are listed with the log's tail.
  const isUnlisted = lost > 0 && !isCutBack && survey.dispatchedEnd <= log.end;
  return {
    steps: [{ kind: 'write-checkpoint', file, description: `Write ${file}, with committedIndex=${index}.` }],
    losses: isUnlisted
      ? [{ what: `the last ${count(lost, 'committed message')}, of which nothing is left`, layout }]
      : [],
    fixes: ({ code }) => code === 'dledger-entries-lost' || code === 'dledger-checkpoint-unreadable',
  };
}

function planCleanStart({ edits, isRecovery }: RepairContext): PlanPart {
  if (!isRecovery) return { steps: [] };
  edits.remove('abort');
  const description =
    "Set aside the file abort. This plan does the work of crash recovery, so that DLedger's own does not run.";
  return { steps: [{ kind: 'quarantine', file: 'abort', description }] };
}

function noteUnseenNodes({ survey }: RepairContext): PlanPart {
  const { layout, peers, filled = [], dispatchedEnd, log } = survey;
  const seen = new Set([layout, ...peers].flatMap(({ dledger }) => dledger?.selfId ?? []));
  const unseen = (groupSizeOf(layout) ?? 3) - seen.size;
  const givesUp = peers.length > 0 && (filled.length > 0 || dispatchedEnd > log.end);
  const note = say(
    `If the group has ${count(unseen, 'further node')}, do not go ahead: give each with another --peer. What this node gives up can then be lost on all.`,
    `如果副本组还有另外 ${number(unseen)} 个节点，请不要继续：把每个节点都用 --peer 指定。否则这个节点放弃的消息可能在所有节点上丢失。`,
  );
  return { steps: [], notes: givesUp && unseen > 0 ? [note] : [] };
}
