// Raft keeps every committed entry through a crash, as long as each node keeps what it has written. So a start is in
// doubt only where this node has not, or where the broker's own recovery runs ahead of the group.

import { queueEnd } from '../../broker/offset-finder.js';
import { erasOfStart } from '../../broker/possible-releases.js';
import { entriesCheckedFrom, splitLog } from '../../broker/recover-dledger.js';
import { StartModel } from '../../broker/start-model.js';
import type { Doubt } from '../../findings/finding.js';
import { ASK_THE_GROUP } from '../../findings/manual-steps.js';
import { say } from '../../formats/voice.js';
import type { Era } from '../../releases/eras.js';
import { groupSizeOf } from '../../store/replication.js';
import { wrongSized } from '../../store/segment-set.js';
import type { Survey } from '../../survey/survey.js';
import { commandFor } from '../../text/commands.js';
import { count } from '../../text/wording.js';
import { hasDataFile, hasLostTail, keepsTornEntry } from './faults.js';

interface CrashCut {
  /** The records from this physical offset on lose their units. */
  physicalOffset: number;
  messages: number;
  /** Those of the possible releases that cut, and whether that is all of them. */
  eras: Era[];
  isCertain: boolean;
  /** Dispatch writes the units again, but only after timers and delay cursors have been held against the short queues. */
  isRedone: boolean;
}

/** What the possible releases that replay the log after a crash do with it. */
function replaysOf(survey: Survey) {
  const model = new StartModel(survey);
  const replays = model.log.crashed && hasDataFile(survey);
  const eras = replays ? erasOfStart(survey).filter(({ dledgerCrashCutsQueues }) => dledgerCrashCutsQueues) : [];
  return { model, replays: eras.map((era) => ({ era, ...model.open(era).log })) };
}

/** Whether a release that may run on this store replays its log, as it does after a crash. */
export function mayReplay(survey: Survey): boolean {
  return replaysOf(survey).replays.length > 0;
}

export function findCrashCut(survey: Survey): CrashCut | undefined {
  const { model, replays } = replaysOf(survey);
  const cuts = replays.filter(({ queuesCutAt }) => queuesCutAt !== undefined);
  // Releases can cut at different places. The finding is of the newest, and the forecast has them all.
  const physicalOffset = cuts.at(-1)?.queuesCutAt;
  if (physicalOffset === undefined) return undefined;
  const eras = cuts.filter(({ queuesCutAt }) => queuesCutAt === physicalOffset).map(({ era }) => era);
  let messages = 0;
  for (const audit of survey.audits.values())
    messages += queueEnd(audit) - model.finder.queueOffsetAt(audit, physicalOffset);
  const isRedone = (cuts.at(-1)!.dispatched[1]?.start ?? Infinity) <= physicalOffset;
  const isCertain = cuts.length === erasOfStart(survey).length;
  return messages > 0 ? { physicalOffset, messages, eras, isCertain, isRedone } : undefined;
}

export function* unknownsUnderDLedger(survey: Survey): Generator<Doubt> {
  const { dledger, layout, log, broker, zeroedTail } = survey;
  if (!dledger) return;
  if (hasLostTail(survey) && !broker) {
    yield {
      what: `Whether the group keeps the committed entries that this node lacks, from offset ${log.end} on: it can help to elect a node without them.`,
      toSettle: ASK_THE_GROUP,
    };
  }
  if (keepsTornEntry(survey) || zeroedTail) {
    yield {
      what: 'What the group serves after the last entry. Its record is not whole, and DLedger keeps it and can pass it on.',
      toSettle: say('Follow the finding commitlog-torn-tail first.', '请先按诊断项 commitlog-torn-tail 处理。'),
    };
  }
  const { readFrom = 0 } = survey;
  if (readFrom > 0 && hasDataFile(survey) && entriesCheckedFrom(survey) < readFrom) {
    yield {
      what: `Whether the start cuts the log. DLedger's index is damaged, so it checks files before offset ${readFrom} too.`,
      toSettle: say('Run verify without --quick.', '请去掉 --quick 再运行 verify。'),
    };
  }
  const { plain } = splitLog(layout);
  if (hasDataFile(survey) && plain.strays.length + wrongSized(plain.segments, layout.logFileSize, false).length > 0) {
    yield {
      what: "Which of the plain files before DLedger's a broker serves, if it starts.",
      toSettle: say('Follow the findings about those files first.', '请先按关于这些文件的诊断项处理。'),
    };
  }
  if (dledger.savedEnd < log.end && [...dledger.entries.badUnits.values()].some(isAt(dledger.savedEnd, survey))) {
    yield {
      what: "Whether the broker starts: DLedger's index may not lead to the last entry that its checkpoint calls committed.",
      toSettle: say(`Run \`${commandFor(survey, 'repair')}\` first.`, `请先运行 \`${commandFor(survey, 'repair')}\`。`),
    };
  }

  // A node that is its whole group commits whatever it has.
  if (groupSizeOf(layout) === 1) return;
  const { model, replays } = replaysOf(survey);
  const until = Math.max(0, ...replays.map(({ replayed }) => replayed?.end ?? 0));
  const records =
    until > dledger.committedEnd ? model.log.recordsFrom(dledger.committedEnd) - model.log.recordsFrom(until) : 0;
  if (records === 0) return;
  yield {
    what: `Whether the group keeps ${count(records, 'record')} from offset ${dledger.committedEnd} on. Crash recovery gives them units, and if another leader writes over them, those units hide its messages.`,
    toSettle: say(
      `Run \`${commandFor(survey, 'repair')}\` first, which does that recovery's work.`,
      `请先运行 \`${commandFor(survey, 'repair')}\`，由它代为完成恢复。`,
    ),
  };
}

/** A start rebuilds the units of the last three files only. */
function isAt(savedEnd: number, { layout }: Survey) {
  const rebuiltFrom = layout.logKind.scanStart(layout.log) ?? 0;
  return ({ start, end }: { start: number; end: number }) => start < savedEnd && savedEnd <= Math.min(end, rebuiltFrom);
}
