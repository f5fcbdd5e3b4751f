import { say } from '../../formats/voice.js';
import type { PopStatus } from '../../subjects/pop/status.js';
import type { TimerStatus } from '../../subjects/timers/status.js';
import { count, number } from '../../text/wording.js';
import type { DelayLevelStatus } from '../../verify/verify.js';
import { out } from '../terminal.js';

export function renderLevels(delayLevels: readonly DelayLevelStatus[]): void {
  out.table(
    [
      say('Delay level', '延迟级别'),
      say('Cursor', '投递位点'),
      say(say('Queue', '队列范围'), '队列'),
      say('Delivered', '已投递'),
      say('Pending', '待投递'),
      say('Stuck', '卡住'),
      say(say('Skipped', '被跳过'), '跳过'),
    ],
    delayLevels.map(({ level, cursor, minOffset, maxOffset, delivered, pending, stuck, skipped }) => [
      `${level}`,
      cursor === null ? say('none', '无') : number(cursor),
      `${number(minOffset)}${say(' to ', '~')}${number(maxOffset)}`,
      ...[delivered, pending, stuck, skipped].map(number),
    ]),
  );
}

const FATES = { delivered: '已投递', pending: '待投递', stuck: '卡住', skipped: '被跳过', cancelled: '已取消' };

export function renderTimers(timers: Partial<TimerStatus>): void {
  const { expired = 0 } = timers;
  const parts = (Object.keys(FATES) as (keyof typeof FATES)[]).flatMap((fate) =>
    timers[fate] ? say(`${number(timers[fate])} ${fate}`, `${FATES[fate]} ${number(timers[fate])} 条`) : [],
  );
  const lost =
    expired > 0
      ? say(
          ` Retention has taken ${number(expired)} before they fell due.`,
          `有 ${number(expired)} 条还没到期就被过期清理删除了。`,
        )
      : '';
  if (parts.length + expired > 0)
    out.paragraph(
      say('Timers: ', '定时消息：'),
      say(`${parts.join(', ') || 'none pending'}.${lost}`, `${parts.join('，') || '没有待投递的'}。${lost}`),
    );
}

export function renderPop({ inFlight, waitingRecords }: PopStatus): void {
  const total = inFlight.reduce((sum, { pending, stuck, skipped }) => sum + pending + stuck + skipped, 0);
  const records =
    waitingRecords > 0
      ? say(
          ` ${count(waitingRecords, 'record')} for checkpoints and acks in the timer wheel.`,
          `时间轮中有 ${number(waitingRecords)} 条 CheckPoint 和 ACK 记录。`,
        )
      : '';
  out.paragraph(
    'POP: ',
    say(`${count(total, 'message')} in flight.${records}`, `${number(total)} 条消息已发出但未 ACK。${records}`),
  );
  const rows = inFlight
    .slice(0, POP_ROWS)
    .map((row) => [row.group, row.topic, ...[row.pending, row.stuck, row.skipped, row.lockedQueues].map(number)]);
  if (rows.length > 0)
    out.table(
      [
        say(say('Group', '消费组'), '消费组'),
        say('Popped from', '来源 Topic'),
        say('Pending', '待投递'),
        say('Stuck', '卡住'),
        say(say('Skipped', '被跳过'), '跳过'),
        say('Locked queues', '锁定的队列'),
      ],
      rows,
      [0, 1],
    );
  if (inFlight.length > POP_ROWS)
    out.line(
      say(
        `  and ${number(inFlight.length - POP_ROWS)} more; --json lists them`,
        `  另有 ${number(inFlight.length - POP_ROWS)} 项，--json 会列出`,
      ),
      'dim',
    );
}

const POP_ROWS = 10;
