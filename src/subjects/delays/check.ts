import { byRepair, byRepairDelay, choice, type DraftFinding, type Run } from '../../findings/finding.js';
import { BACKUP_OR_REPLICA, byHand } from '../../findings/manual-steps.js';
import { SCHEDULE_TOPIC } from '../../formats/commit-log/layout.js';
import { say } from '../../formats/voice.js';
import { describeBehaviour } from '../../releases/eras.js';
import { DELAY_OFFSET_FILE } from '../../store/config/files.js';
import { recordAt } from '../../store/log/log-reader.js';
import { doubtfulCopies } from '../../survey/scheduled/doubtful-copies.js';
import { copiesMayBeElsewhere } from '../../survey/survey.js';
import { count, duration, excerpt, number } from '../../text/wording.js';
import { finding as configFinding } from '../config/findings.js';
import { placeInLog, type CheckContext } from '../subject.js';
import { finding } from './findings.js';
import { areCursorsWiped, cursorsBeforeWipe, skippedAt, type Level } from './levels.js';
import { mayHideCopies, recoveryChoice, tailMayHideCopies } from './uncertain-skips.js';

const MOVE_CURSOR = byRepairDelay('set-cursor', 'derive-cursor');

export function* checkDelay(context: CheckContext): Generator<DraftFinding> {
  const { main, backup, loaded } = context.config.delayOffsets;
  const file = main.state !== 'read' && loaded ? `${DELAY_OFFSET_FILE}.bak` : DELAY_OFFSET_FILE;
  const willStart = loaded !== undefined || backup.state !== 'rejected';

  const isWiped = areCursorsWiped(context, context.levels);
  if (isWiped) yield wiped(context);

  let preview: Run | undefined;
  for (const level of context.levels) {
    const { cursor, repeats, skipped, stuck } = level;
    const queue = { level: level.level, topic: SCHEDULE_TOPIC, queueId: level.level - 1 };
    const place = { file, ...queue, queueOffset: cursor };
    if (level.beyond) yield beyondQueue(context, level, place);

    if (repeats > 0 && !isWiped && willStart && !context.broker && context.role !== 'slave') {
      const where = cursor === undefined ? 'has no cursor' : `has its cursor at ${number(cursor)}`;
      const message = `Level ${level.level} ${where}, but it has delivered up to ${number(level.history.afterDelivered!)}: ${count(repeats, 'message')} would repeat.`;
      const isRepairable = level.derived || level.rightCursor !== Number(cursor);
      const remedy = say(
        'Undelivered messages lie before them, and one cursor cannot deliver those without repeating these.',
        '它们之前还有未投递的消息，仅靠一个投递位点无法既投递那些、又不重复这些。',
      );
      yield finding('delay-offset-behind', message, {
        ...place,
        messages: repeats,
        ...(isRepairable ? MOVE_CURSOR : { remedy }),
      });
    }

    if (level.blocker) yield blocked(context, level, queue);

    if (level.unconfigured && stuck > 0) {
      const message = `Level ${level.level} holds ${count(stuck, 'undelivered message')}, but messageDelayLevel has fewer levels.`;
      yield finding('delay-level-not-configured', message, { ...queue, messages: stuck });
    }

    const isRead = context.errorsAnd?.includes('delay-messages-skipped') ?? true;
    if (level.firstSkipped && isRead && !copiesMayBeElsewhere(context.layout)) {
      const { queueOffset, current, physicalOffset } = level.firstSkipped;
      const why = current && !level.resetByHand ? 'the cursor has passed them' : 'their queue was removed or cut';
      const topics = new Set<string | undefined>();
      for (const { target } of skippedAt(level, context)) topics.add(context.delays.targets[target]);
      const mayBeHidden =
        context.log.damages.some(({ start }) => start > physicalOffset) ||
        [...doubtfulCopies(context).keys()].some((parked) => level.history.tracker.table.findOpenAt(parked) >= 0) ||
        mayHideCopies(context, topics, physicalOffset) ||
        tailMayHideCopies(context, topics);
      const doubt = mayBeHidden ? ' Some may have had copies where the log is, or was, damaged.' : '';
      const message = `Level ${level.level} ${mayBeHidden ? 'shows no delivery of' : 'never delivered'} ${count(skipped, 'message')}, from queue offset ${queueOffset} on: ${why}.${doubt}`;
      const where = { ...placeInLog(context, physicalOffset), ...queue, queueOffset: BigInt(queueOffset) };
      const advice =
        context.role === 'slave'
          ? {
              remedy: say(
                'Recover them on the master, with repair-delay --recover-skipped.',
                '在 Master 上用 repair-delay --recover-skipped 找回它们。',
              ),
              needs: ['append-log'] as const,
            }
          : { run: (preview ??= recoveryChoice(context)) };
      yield finding('delay-messages-skipped', message, { ...where, messages: skipped, ...advice });
    }
  }
}

function wiped(context: CheckContext): DraftFinding {
  const messages = context.levels.reduce((sum, { repeats }) => sum + repeats, 0);
  const saved = cursorsBeforeWipe(context);
  const found = saved
    ? `has no cursors, but its .bak has ${number(saved.size)}`
    : 'and its .bak have no cursors, although they were saved after deliveries';
  return configFinding('config-wiped', `${DELAY_OFFSET_FILE} ${found}. A start that fails leaves that.`, {
    file: DELAY_OFFSET_FILE,
    messages,
    consequence: say(
      `Every delay level starts from its oldest message: ${count(messages, 'message')} would repeat.`,
      `每个延迟级别都会从最早的消息开始：将有 ${number(messages)} 条消息重复。`,
    ),
    remedy: say(
      `Stop the supervisor, and restore the cursors from ${saved ? 'the .bak' : 'the log'}.`,
      `停掉 systemd 等守护程序，从 ${saved ? '.bak' : 'CommitLog'} 恢复投递位点。`,
    ),
    ...byRepair('use-log'),
    otherwise: byHand(BACKUP_OR_REPLICA),
  });
}

function beyondQueue(context: CheckContext, level: Level, place: Partial<DraftFinding>): DraftFinding {
  const end = level.queue?.hasFiles ? `its queue ends at ${number(level.max)}` : 'it has no queue';
  const message = `Level ${level.level} has its cursor at ${number(level.cursor!)}, but ${end}`;
  const consequence = describeBehaviour('cursorBeyondQueue', context.brokerVersion, (behaviour) =>
    behaviour === 'stalls'
      ? say('delivers nothing at this level', '不会投递该级别的任何消息')
      : say('skips the backlog for good at its next start', '会在下次启动时永久跳过堆积的消息'),
  );
  if (context.role === 'slave') {
    return finding('delay-offset-beyond-queue', `${message}. A slave copies its master's cursors.`, {
      ...place,
      severity: 'warning',
      consequence: say(`The danger is promotion. ${consequence}`, `危险在于提升为 Master。${consequence}`),
      remedy: say(
        'Before you start this broker as a master, run repair-delay on it with --role master.',
        '把这个 Broker 作为 Master 启动之前，请对它运行 repair-delay，并加上 --role master。',
      ),
    });
  }
  return finding(
    'delay-offset-beyond-queue',
    `${message}: ${context.readFrom === undefined ? '' : 'at least '}${count(level.stuck, 'message')} stuck.`,
    { ...place, messages: level.stuck, consequence, ...MOVE_CURSOR },
  );
}

function blocked(context: CheckContext, level: Level, queue: Partial<DraftFinding>): DraftFinding {
  const { queueOffset, physicalOffset, size, dueAt } = level.blocker!;
  const record = recordAt(context.layout, physicalOffset);
  const property = (name: string) => excerpt(record?.properties.get(name) ?? 'none');
  const limit = context.layout.settings.maxMessageSize;
  const message =
    `Level ${level.level} waits at queue offset ${queueOffset}, for a message that is ${duration(context.log.lastTimestamp! - dueAt)} overdue, ` +
    `with ${count(level.stuck - 1, 'other')} behind it. The record is at offset ${physicalOffset}: ${count(size, 'byte')}` +
    `${limit !== undefined && size > limit ? ` (maxMessageSize is ${number(limit)})` : ''}, for topic ${property('REAL_TOPIC')}, ` +
    `queue ${property('REAL_QID')}, with id ${property('UNIQ_KEY')} and keys ${property('KEYS')}.`;
  return finding('delay-level-blocked', message, {
    ...placeInLog(context, physicalOffset),
    ...queue,
    queueOffset: BigInt(queueOffset),
    messages: level.stuck,
    needs: ['set-cursor'],
    run: choice('repair-delay', ['--level', `${level.level}`, '--set', `${queueOffset + 1}`], ['set-cursor']),
  });
}
