import { unusedQueueFiles } from '../../../broker/unused-files.js';
import { SCHEDULE_TOPIC } from '../../../formats/commit-log/layout.js';
import { say } from '../../../formats/voice.js';
import type { PlanPart, RepairStep } from '../../../plan/part.js';
import { covering } from '../../../store/bisect.js';
import { queuesLag } from '../../../store/dispatch.js';
import { allQueues, queueKey, type StoreLayout } from '../../../store/layout.js';
import { IN_FILES, ownsRecords } from '../../../store/queues/storage.js';
import { seeminglyDeleted } from '../../../survey/config/topic-history.js';
import { hasFault, REBUILT, type QueueAudit } from '../../../survey/queues/queue-state.js';
import { awaitsDispatch, isLogPatched, unitsShowLostTail } from '../../../survey/survey.js';
import { commandFor } from '../../../text/commands.js';
import { excerpt } from '../../../text/wording.js';
import { analyseLevels, type Level } from '../../delays/levels.js';
import { planDelayPart } from '../../delays/plan/delay-part.js';
import { hintAtRecovery } from '../../delays/recover/describe.js';
import { quarantine } from '../../log/plan/files.js';
import type { Planned, RepairContext } from '../../subject.js';
import { refuseUnless } from '../../way-out.js';
import { limitOn } from '../../why-not.js';
import { noteAssumedSizes } from '../obstacles.js';
import { countRepeats, rewindOverLostTail } from './lost-deliveries.js';
import { codesOf, planQueues } from './plan-queues.js';
import { dropsExt, extStep } from './write-queue.js';

const CURSOR_CODES = ['delay-offset-beyond-queue', 'delay-offset-behind'] as const;
const CONFIG_CODES = [
  'config-unreadable',
  'config-falls-back',
  'config-backup-unreadable',
  'config-misread',
  'config-wiped',
] as const;

/** What follows from the log: the queues, and the delay cursors. */
export function planDerived(context: RepairContext): Planned {
  const { survey, wants, options, edits } = context;
  const mayRebuild = !limitOn('rebuild-queue', survey.layout);
  const strays =
    mayRebuild && wants('segment-stray-file')
      ? [...allQueues(survey.layout), ...survey.layout.special.ext.queues.values()].flatMap((files) => files.strays)
      : [];
  const parts = [quarantine(context, strays, 'which is no queue file')];
  const audits = new Map(survey.audits);
  if (!context.isLogSound) {
    const note = mayRebuild
      ? say(
          'Queues, cursors and the index are left as they are until the log is repaired.',
          'CommitLog 修复之前，队列、投递位点和 IndexFile 保持原样。',
        )
      : say(
          'Cursors and config are left as they are until the log and the queues are sound.',
          'CommitLog 和队列完好之前，投递位点和配置保持原样。',
        );
    return { parts: [...parts, { steps: [], notes: [note] }], audits };
  }

  const found = analyseLevels(survey);
  const levels = survey.dropsTail ? found.map((level) => rewindOverLostTail(level, survey)) : found;
  const rewoundIn = (counts: (level: Level) => boolean) =>
    levels.reduce((sum, level, i) => sum + (counts(level) ? found[i]!.rightCursor - level.rightCursor : 0), 0);
  const rewound = rewoundIn(() => true);
  parts.push({ steps: [], mayRepeat: countRepeats(survey, rewound) });
  if (options.only?.includes('delay-messages-skipped'))
    parts.push({
      steps: [],
      notes: [
        say(
          `A late delivery is for you to decide on. ${hintAtRecovery(survey)}`,
          `是否补投由你决定。${hintAtRecovery(survey)}`,
        ),
      ],
    });
  parts.push(noteRetired(context));
  const bad = mayRebuild ? chooseQueues(context, levels) : [];
  if (bad.length > 0) refuseUnless('rebuild-queue', survey, { queues: bad });
  parts.push(noteAssumedSizes(survey.layout, bad));
  // A queue that is rebuilt loses such a file anyway.
  const unused = mayRebuild && wants('segment-unused') ? unusedQueueFiles(survey) : [];
  const spare = unused.flatMap(({ audit, path }) => (bad.includes(audit) ? [] : path));
  parts.push(quarantine(context, spare, 'which has no unit'));
  const queues = mayRebuild ? planQueues(context, bad, covering(survey.filled ?? [])) : { steps: [] };

  const selected = levels.flatMap((level) => {
    // Such a level gets a note on why it is left.
    if (!mayRebuild) return wants(...CURSOR_CODES, ...CONFIG_CODES) ? level : [];
    const isBad = level.queue !== undefined && bad.includes(level.queue);
    // Crash recovery would add those units too, but on some releases as due at once.
    const isDelayKnown = level.delay !== undefined && level.delay.source !== 'default';
    // With RocksDB it does not go back for them, nor does it run if the plan does its work.
    if (isBad && !level.needsRebuild && (isDelayKnown || queuesLag(survey.layout) || context.isRecovery))
      return { ...level, needsRebuild: true };
    if (isBad) return level;
    const hasOnlyStrays = level.needsRebuild && !hasFault(level.queue, ...REBUILT);
    if (!survey.dropsTail && !wants(...CURSOR_CODES, ...CONFIG_CODES)) return [];
    if (hasOnlyStrays) return { ...level, needsRebuild: false };
    return level.needsRebuild ? [] : level;
  });
  const delay =
    selected.length > 0 || wants(...CONFIG_CODES)
      ? planDelayPart({
          survey,
          levels,
          selected,
          options,
          edits,
          isAllOrNothing:
            mayRebuild &&
            selected.some(({ needsRebuild, queue }) => needsRebuild && queue && awaitsDispatch(survey, queue)),
        })
      : { steps: [] };

  // A level that could not be repaired keeps its cursor, and a slave delivers nothing.
  const moved = new Set(delay.steps.flatMap((step) => (step.kind === 'set-cursor' ? step.level : [])));
  if (survey.role !== 'slave') parts.push({ steps: [], redelivered: rewoundIn(({ level }) => moved.has(level)) });

  const dropped: RepairStep[] = [];
  for (const step of [...queues.steps, ...delay.steps]) {
    if (!('maxOffset' in step)) continue;
    const key = queueKey(step.topic, step.queueId);
    if (dropsExt(survey.layout, audits.get(key))) dropped.push(extStep(step));
    audits.set(key, rebuilt(survey.layout, step, audits.get(key)));
  }
  return { parts: [...parts, queues, delay, { steps: dropped }], levels, audits };
}

/** Where the store cannot tell a deleted topic from a lost one, the plan leaves it, and shows the other choice. */
function noteRetired({ survey }: RepairContext): PlanPart {
  const retired = [...survey.audits.values()].filter(({ mayBeLost }) => mayBeLost !== undefined);
  const notes = retired.flatMap(({ topic, mayBeLost }) =>
    mayBeLost
      ? say(
          `Topic ${excerpt(topic)} has records and no queue. If it was deleted and created again, nothing is to be done. If its queues were lost, \`${commandFor(survey, 'repair', '--revive', topic)}\` brings its messages back.`,
          `Topic ${excerpt(topic)} 有记录却没有队列。如果它被删除后重建过，无需处理。如果是队列丢了，\`${commandFor(survey, 'repair', '--revive', topic)}\` 可以找回它的消息。`,
        )
      : [],
  );
  return { steps: [], notes, leftOut: retired.map(({ topic }) => topic) };
}

function chooseQueues({ survey, wants }: RepairContext, levels: Level[]): QueueAudit[] {
  const resetByHand = new Set(levels.filter((level) => level.resetByHand).map(({ queue }) => queue));
  const deleted = seeminglyDeleted(survey);
  const faulty = [...survey.audits.values()].filter(
    (audit) => hasFault(audit, ...REBUILT) && !resetByHand.has(audit) && !deleted.has(audit.topic),
  );
  const logChanges = isLogPatched(survey);
  // Otherwise such units are noise. Where no peer can restore the log, a schedule queue has none to keep.
  const hasLostTail = unitsShowLostTail(survey);
  const isNoise = ({ topic }: QueueAudit) =>
    topic === SCHEDULE_TOPIC
      ? !hasLostTail || !!limitOn('patch-log', survey.layout)
      : !ownsRecords(topic) && !hasLostTail;
  const mayDrop = (audit: QueueAudit) => !audit.ahead || survey.dropsTail === true || isNoise(audit);
  const isAsked = (audit: QueueAudit) =>
    mayDrop(audit) &&
    (logChanges || (survey.dropsTail === true && audit.ahead !== undefined) || wants(...codesOf(audit)));
  // New units would make the broker pass over the records that other queues still lack.
  return faulty.some(isAsked) ? faulty.filter((audit) => isAsked(audit) || awaitsDispatch(survey, audit)) : [];
}

function rebuilt(
  { root }: StoreLayout,
  { topic, queueId, minOffset, maxOffset }: { topic: string; queueId: number; minOffset: bigint; maxOffset: bigint },
  old: QueueAudit | undefined,
): QueueAudit {
  const { recordsEnd = 0, retired = 0, nextQueueOffset, displaced, storage = IN_FILES } = old ?? {};
  const dir = `${root}/consumequeue/${topic}/${queueId}`;
  const files = { topic, queueId, dir, segments: [], strays: [], duplicates: [] };
  const range = { min: Number(minOffset), max: Number(maxOffset), hasFiles: maxOffset > 0n, nextQueueOffset };
  const sound = { hasBadFiles: false, addedAtStart: false, unitsEnd: recordsEnd };
  return { topic, queueId, storage, files, ...range, ...sound, recordsEnd, retired, displaced };
}
