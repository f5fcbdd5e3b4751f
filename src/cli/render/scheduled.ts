import type { PopStatus } from '../../subjects/pop/status.js';
import type { TimerStatus } from '../../subjects/timers/status.js';
import { count, number } from '../../text/wording.js';
import type { DelayLevelStatus } from '../../verify/verify.js';
import { out } from '../terminal.js';

export function renderLevels(delayLevels: readonly DelayLevelStatus[]): void {
  out.table(
    ['Delay level', 'Cursor', 'Queue', 'Delivered', 'Pending', 'Stuck', 'Skipped'],
    delayLevels.map(({ level, cursor, minOffset, maxOffset, delivered, pending, stuck, skipped }) => [
      `${level}`,
      cursor === null ? 'none' : number(cursor),
      `${number(minOffset)} to ${number(maxOffset)}`,
      ...[delivered, pending, stuck, skipped].map(number),
    ]),
  );
}

export function renderTimers(timers: Partial<TimerStatus>): void {
  const { expired = 0 } = timers;
  const parts = (['delivered', 'pending', 'stuck', 'skipped', 'cancelled'] as const).flatMap((fate) =>
    timers[fate] ? `${number(timers[fate])} ${fate}` : [],
  );
  const lost = expired > 0 ? ` Retention has taken ${number(expired)} before they fell due.` : '';
  if (parts.length + expired > 0) out.paragraph('Timers: ', `${parts.join(', ') || 'none pending'}.${lost}`);
}

export function renderPop({ inFlight, waitingRecords }: PopStatus): void {
  const total = inFlight.reduce((sum, { pending, stuck, skipped }) => sum + pending + stuck + skipped, 0);
  const records =
    waitingRecords > 0 ? ` ${count(waitingRecords, 'record')} for checkpoints and acks in the timer wheel.` : '';
  out.paragraph('POP: ', `${count(total, 'message')} in flight.${records}`);
  const rows = inFlight
    .slice(0, POP_ROWS)
    .map((row) => [row.group, row.topic, ...[row.pending, row.stuck, row.skipped, row.lockedQueues].map(number)]);
  if (rows.length > 0)
    out.table(['Group', 'Popped from', 'Pending', 'Stuck', 'Skipped', 'Locked queues'], rows, [0, 1]);
  if (inFlight.length > POP_ROWS)
    out.line(`  and ${number(inFlight.length - POP_ROWS)} more; --json lists them`, 'dim');
}

const POP_ROWS = 10;
