import fs from 'node:fs';
import path from 'node:path';
import { askForConf, choice, type Obstacle } from '../../findings/finding.js';
import { cleanScanStart } from '../../releases/scan-start.js';
import { CONSUMER_OFFSET_FILE, DELAY_OFFSET_FILE } from '../../store/config/files.js';
import { ifPresent } from '../../store/errors.js';
import { readBytes, statOf } from '../../store/read.js';
import { furthestUnitsEnd, hasFault, UNREACHABLE, type QueueAudit } from '../../survey/queues/queue-state.js';
import { awaitsDispatch, copiesMayBeElsewhere, unitsShowLostTail, type Survey } from '../../survey/survey.js';
import { commandFor } from '../../text/commands.js';
import { count, duration, excerpt, number } from '../../text/wording.js';
import { cutByStart } from '../log/obstacles.js';
import { cursorsAreKnown, isCursorFileFaulty, type Level } from './levels.js';
import { mayHideCopies } from './uncertain-skips.js';
import { say } from '../../formats/voice.js';

/** `repair` goes on with them by itself. */
export const otherLevels = ({ isForRepair }: Pick<Survey, 'isForRepair'>) =>
  isForRepair ? '' : say(' --level repairs the other levels one by one.', '可用 --level 逐个修复其他级别。');

export const ON_A_SLAVE = {
  code: 'store-is-slave',
  why: say(
    "This broker is a slave: its cursors are overwritten with its master's.",
    '这个 Broker 是 Slave：它的投递位点会被 Master 的覆盖。',
  ),
  instead: {
    remedy: say(
      'Repair the master. If you are about to promote this one, say so with --role master.',
      '请修复 Master。如果即将把这个副本提升为 Master，请用 --role master 声明。',
    ),
  },
} satisfies Obstacle;

export function cursorsOfSlave(survey: Survey, levels: readonly Level[]): Obstacle | undefined {
  const isFaulty = isCursorFileFaulty(survey) || levels.some(({ beyond, needsRebuild }) => beyond || needsRebuild);
  return isFaulty ? ON_A_SLAVE : undefined;
}

/** A rebuild drops the units past the log's end, and a peer can restore no record from the first of them on. */
export function droppedTail(survey: Survey, rebuilt: readonly Level[]): Obstacle | undefined {
  const lost = rebuilt.reduce((sum, { queue }) => sum + (queue?.ahead?.count ?? 0), 0);
  if (lost === 0 || !unitsShowLostTail(survey)) return undefined;
  const why = say(
    `The log has lost its tail, with ${count(lost, 'delayed message')}. Once their units are dropped, no replica can give the tail back.`,
    `CommitLog 丢了尾部，其中有 ${number(lost)} 条延迟消息。它们的队列条目一旦被丢弃，就无法再从副本找回尾部。`,
  );
  return { code: 'log-incomplete', why, first: 'restore-tail' };
}

/**
 * A broker resumes dispatch after the furthest record that has a unit, whatever its queue. New units further on would
 * make it pass over the records that other queues still lack.
 */
export function strandedRecords(survey: Survey, rebuilt: readonly Level[]): Obstacle | undefined {
  if (rebuilt.length === 0) return undefined;
  const queues = new Set(rebuilt.map(({ queue }) => queue));
  const others = [...survey.audits.values()].filter((audit) => !queues.has(audit));
  const newEnd = [...queues].reduce((end, queue) => Math.max(end, queue?.recordsEnd ?? 0), furthestUnitsEnd(others));
  const oldEnd = survey.dispatchedEnd;
  const stranded = others.filter(({ missing, recordsEnd, addedAtStart }) => {
    const isReplayed = addedAtStart && oldEnd > 0;
    return missing && !isReplayed && recordsEnd > oldEnd && Math.max(missing.physicalOffset, oldEnd) < newEnd;
  });
  if (stranded[0]) {
    const example = `${excerpt(stranded[0].topic)}/${stranded[0].queueId}`;
    const why = say(
      `Units are also missing from ${count(stranded.length, 'other queue')}, such as ${example}. With the schedule queues alone put back, the broker would never rebuild those.`,
      `另有 ${number(stranded.length)} 个队列也缺少条目，例如 ${example}。如果只恢复延迟队列，Broker 永远不会重建那些队列。`,
    );
    return { code: 'other-queues-lack-units', why, first: 'rebuild-queue' };
  }
  // Dropping wrong units can move that point back, and with it the start of the broker's check of the log.
  const recoveryStart = Math.min(survey.recoveryStart, cleanScanStart(survey.layout, newEnd));
  return cutByStart({ ...survey, recoveryStart });
}

/** A damaged header can give a record any queue offset, and then it would seem that the queue began again. */
function hasDoubtfulOffsets({ queue, history }: Level): boolean {
  return history.hasStrayRecord || hasFault(queue, 'record-altered');
}

/** All that is still waiting would then look skipped, and recovering that would deliver it twice. */
export function doubtfulQueueOffsets(level: Level): Obstacle | undefined {
  if (!hasDoubtfulOffsets(level)) return undefined;
  const why = say(
    `A record of level ${level.level} has a damaged header, so the log does not show which messages were skipped.${otherLevels({ isForRepair: false })}`,
    `延迟级别 ${level.level} 有一条记录的记录头已损坏，所以无法从 CommitLog 判断哪些消息被跳过。${otherLevels({ isForRepair: false })}`,
  );
  return { code: 'log-incomplete', why, first: 'patch-log' };
}

export function unsafeRebuild(level: Level, survey: Survey): Obstacle | undefined {
  const { history, queue, delay } = level;
  const needs = say(`Level ${level.level}'s queue needs a rebuild, but`, `延迟级别 ${level.level} 的队列需要重建，但`);
  if (history.hasGaps || hasFault(queue, 'records-unreadable') || hasDoubtfulOffsets(level)) {
    const why = say(
      `${needs} the log does not have a sound record for each of its queue offsets.${otherLevels(survey)}`,
      `${needs}并非每个位点在 CommitLog 中都有完好的记录。${otherLevels(survey)}`,
    );
    return { code: 'log-incomplete', why, first: 'patch-log' };
  }
  const [waiting] = history.undeliveredFrom(level.rightCursor);
  if (!waiting || (delay && delay.source !== 'default')) return undefined;
  // The default table is wrong for this level if the broker ran on well past that due time without delivering.
  const wasWorking = cursorsAreKnown(survey) && (level.cursor ?? 0n) <= level.soundRange.max;
  if (delay && !(wasWorking && lastSeenRunning(survey) > waiting.storeTimestamp + delay.ms + DELIVERY_SLACK_MS))
    return undefined;
  const doubt = delay
    ? say(
        `, and the default of ${duration(delay.ms)} does not fit, since they would have been delivered`,
        `，而默认值 ${duration(delay.ms)} 也不对，否则它们早已投递`,
      )
    : '';
  const why = say(
    `${needs} nothing in the store shows how long its messages must wait${doubt}. A guess could deliver them early.`,
    `${needs}存储中没有任何信息能表明其消息要等待多久${doubt}。靠猜测可能提前投递。`,
  );
  return askForConf('delay-unknown', why);
}

const DELIVERY_SLACK_MS = 30_000;

/** A running broker saves the consumer offsets every few seconds, even when nothing is sent. */
function lastSeenRunning({ layout, log }: Survey): number {
  const saved = ifPresent(() => fs.statSync(path.join(layout.root, CONSUMER_OFFSET_FILE)).mtimeMs);
  return Math.max(log.lastTimestamp ?? 0, saved ?? 0);
}

/** No cursor is derived where a message that looks undelivered may have a copy that we cannot see. */
export function unknownCursor(level: Level, survey: Survey): Obstacle | undefined {
  const { history, rightCursor, soundRange } = level;
  if (!level.derived || survey.role === 'slave') return undefined;
  const isDoubtful = hasDoubtfulOffsets(level);
  if (!isDoubtful && (rightCursor >= soundRange.max || (!level.beyond && history.afterDelivered === undefined)))
    return undefined;
  const [next] = history.undeliveredFrom(rightCursor);
  const target = next && survey.delays.targets[next.target];
  const nextQueueOffset = next?.queueOffset ?? soundRange.max;
  const lacksRecord = history.placeholdersIn(rightCursor, nextQueueOffset) !== nextQueueOffset - rightCursor;
  const mayHideCopy = next !== undefined && mayHideCopies(survey, new Set([target]), next.physicalOffset);
  const doubt = copiesMayBeElsewhere(survey.layout)
    ? say(
        'with enableRemoteEscape, another broker may have delivered more',
        '开启了 enableRemoteEscape，另一个 Broker 可能投递了更多',
      )
    : isDoubtful || lacksRecord || mayHideCopy
      ? say('damage in the log may hide further deliveries', 'CommitLog 的损坏处可能还藏着其他投递记录')
      : undefined;
  if (!doubt) return undefined;
  const flags = (...value: string[]) => ['--level', `${level.level}`, '--set', ...value];
  const set = (...value: string[]) => `\`${commandFor(survey, 'repair-delay', ...flags(...value))}\``;
  const rest = count(soundRange.max - rightCursor, 'message');
  return {
    code: 'cursor-unknown',
    why: say(
      `The log shows level ${level.level} delivered up to ${rightCursor}, but ${doubt}.`,
      `CommitLog 显示延迟级别 ${level.level} 已投递到 ${rightCursor}，但 ${doubt}。`,
    ),
    instead: {
      remedy: say(
        `The choice is yours: ${set(`${rightCursor}`)} loses nothing and may repeat up to ${rest}; ${set('end', '--accept-loss')} repeats nothing and may lose as many.`,
        `请自行选择：${set(`${rightCursor}`)} 不丢消息，但最多可能重复 ${rest}；${set('end', '--accept-loss')} 不会重复，但可能丢失同样多。`,
      ),
      run: choice('repair-delay', flags(`${rightCursor}`)),
    },
  };
}

const APPENDING = say('Recovering these messages takes appending to the log', '找回这些消息需要向 CommitLog 追加记录');

/** Replicas follow their master's log byte for byte, so only a broker that leads for certain may add to it. */
export function savedBySlave({ layout, role }: Survey): Obstacle | undefined {
  const files = ['', '.bak'].map((end) => path.join(layout.root, DELAY_OFFSET_FILE + end));
  if (role !== undefined || !files.some(isInSlaveLayout)) return undefined;
  return {
    code: 'would-fork-log',
    why: say(
      `${APPENDING}, but ${DELAY_OFFSET_FILE} is on one line, as a slave saves it, and a slave's log must stay a copy of its master's.`,
      `${APPENDING}，但 ${DELAY_OFFSET_FILE} 只有一行，这是 Slave 的保存格式，而 Slave 的 CommitLog 必须与 Master 的保持一致。`,
    ),
    instead: {
      remedy: say(
        'Run this on the master. If this broker is one, or is about to become one, say so with --role master.',
        '请在 Master 上运行。如果这个 Broker 就是或即将成为 Master，请用 --role master 声明。',
      ),
    },
    asksForOption: true,
  };
}

function isInSlaveLayout(file: string): boolean {
  const stats = statOf(file);
  if (!stats?.isFile()) return false;
  const text = Buffer.from(readBytes(file, 0, Math.min(stats.size, 1 << 16))).toString('latin1');
  return /^\{[^\n]*"offsetTable":\{[\d}][^\n]*$/.test(text);
}

/**
 * New units move the point from which a broker dispatches past every record that still lacks one, and a longer log makes
 * units beyond its end look sound. The queues that get new units, `targets`, must also end where their records do.
 * Before there is a plan, any queue of a topic with parked messages may be one.
 */
export function unsettledQueue(
  survey: Survey,
  levels: readonly Level[],
  targets: readonly QueueAudit[] | undefined,
): Obstacle | undefined {
  const settled = new Set(levels.filter((level) => level.needsRebuild || level.resetByHand).map(({ queue }) => queue));
  const unsettled = [...survey.audits.values()].find((audit) => {
    if (settled.has(audit)) return false;
    if (hasFault(audit, 'units-past-log') || awaitsDispatch(survey, audit)) return true;
    const isFaulty = hasFault(audit, ...UNREACHABLE, 'record-altered', 'bad-files', 'stray-files');
    return isFaulty && (targets?.includes(audit) ?? survey.delays.targets.includes(audit.topic));
  });
  if (!unsettled) return undefined;
  const why = say(
    `${APPENDING}, but queue ${excerpt(unsettled.topic)}/${unsettled.queueId} does not agree with it.`,
    `${APPENDING}，但队列 ${excerpt(unsettled.topic)}/${unsettled.queueId} 与它不一致。`,
  );
  return { code: 'queues-disagree', why, first: unsettled.ahead ? 'restore-tail' : 'rebuild-queue' };
}
