import { say } from '../../../formats/voice.js';
import type { RepairStep } from '../../../plan/part.js';
import type { Survey } from '../../../survey/survey.js';
import { commandFor } from '../../../text/commands.js';
import { count, duration, excerpt, number, size } from '../../../text/wording.js';
import { wayOut } from '../../way-out.js';
import { firstOf, limitOn, whyNot } from '../../why-not.js';
import { analyseLevels } from '../levels.js';
import { noteOnDefaultDelay } from '../plan/describe.js';
import { recoveryChoice } from '../uncertain-skips.js';
import type { Hindrance } from './candidates.js';
import type { LevelRecovery } from './level-recovery.js';

export function hintAtRecovery(survey: Survey): string {
  const levels = analyseLevels(survey);
  const { command, flags, entails = [] } = recoveryChoice({ ...survey, levels });
  const obstacle = firstOf(entails, (action) =>
    // This plan may yet repair the cursors and the queues.
    action === 'repair-delay' || (survey.isForRepair && action === 'append-log')
      ? limitOn(action, survey.layout)
      : whyNot(action, survey, { levels }),
  );
  if (obstacle)
    return say(
      `Some messages were skipped. ${obstacle.why} ${wayOut(obstacle, survey).remedy}`,
      `有消息被跳过了。${obstacle.why}${wayOut(obstacle, survey).remedy}`,
    );
  return say(
    `\`${commandFor(survey, command, ...flags)}\` shows how to deliver the skipped messages.`,
    `\`${commandFor(survey, command, ...flags)}\` 会显示如何投递被跳过的消息。`,
  );
}

export function appendSteps({ plan, copied, waiting, delegated, lateness }: LevelRecovery): RepairStep[] {
  const { level } = plan.level;
  const late = lateness < 2000 ? '' : ` The level delivers in order, so they come up to ${duration(lateness)} late.`;
  const steps: [number, string][] = [
    [copied, `deliver ${count(copied, 'overdue message')}, by appending to the log and to their queues.`],
    [waiting, `park ${count(waiting, 'message')} again, with the original due time.${late}`],
    [
      delegated,
      `park ${count(delegated, 'overdue message')} again, for the broker to write to batch, light or compacted queues.${late}`,
    ],
  ];
  return steps
    .filter(([messages]) => messages > 0)
    .map(([messages, text]) => ({ kind: 'append', level, messages, description: `Level ${level}: ${text}` }));
}

/** The skipped messages that stay so for one reason, and the topic of the first. */
export interface Left {
  messages: number;
  topic: string;
}

export function noteOnLeft(why: Hindrance, { messages, topic }: Left, mostBytes: number): string {
  const reasons: Record<Hindrance, string> = {
    'no-target': 'with no valid REAL_TOPIC and REAL_QID',
    damaged: 'whose properties are damaged. repair --peer can restore those',
    'system-topic': `for the broker's own topics, such as ${excerpt(topic)}`,
    'topic-deleted': `for topics that no longer exist, such as ${excerpt(topic)}. To recover those, create the topic and run this again`,
    'level-not-configured': 'that must wait at a level which messageDelayLevel no longer has',
    'too-large': 'that would be too large for the broker',
    'next-run': `for now: one run appends up to ${size(mostBytes)}. Run this again for the rest`,
  };
  return `This leaves out ${count(messages, 'message')} ${reasons[why]}.`;
}

export function notesOnAppending({ role, log }: Survey, recoveries: readonly LevelRecovery[]): string[] {
  const guessed = recoveries.filter(
    ({ plan, copied, waiting }) => copied + waiting > 0 && plan.level.delay?.source === 'default',
  );
  const oldRecords = log.tail?.oldRecords ?? 0;
  return [
    ...(role
      ? []
      : [
          say(
            'Only a master may have its log appended to; its slaves then follow. Do not apply this to a slave.',
            '只有 Master 的 CommitLog 可以追加，Slave 随后会同步。不要对 Slave 执行该计划。',
          ),
        ]),
    ...guessed.map(({ plan }) => noteOnDefaultDelay(plan.level.level)),
    ...(oldRecords > 0
      ? [
          say(
            `This clears ${count(oldRecords, 'old record')} that a broker had cut off the log's end. The backup keeps them.`,
            `这会清除 Broker 曾从 CommitLog 末尾截掉的 ${number(oldRecords)} 条旧记录。备份中会保留它们。`,
          ),
        ]
      : []),
  ];
}
