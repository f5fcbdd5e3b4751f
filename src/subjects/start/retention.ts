import type { OffsetFinder } from '../../broker/offset-finder.js';
import type { Forecast } from '../../broker/report.js';
import { SCHEDULE_TOPIC } from '../../formats/commit-log/layout.js';
import { TIMER_TOPIC } from '../../formats/config/timers.js';
import { isReviveTopic } from '../../formats/pop.js';
import { statOf } from '../../store/read.js';
import { hasFault } from '../../survey/queues/queue-state.js';
import { copiesMayBeElsewhere, type Survey } from '../../survey/survey.js';
import { fateOf } from '../delays/levels.js';
import type { Context } from '../subject.js';
import { analyseTimers } from '../timers/analyse.js';

const HOUR_MS = 3_600_000;
export const DEFAULT_RESERVED_HOURS = 72;
/** A broker deletes expired files once a day, so its next round takes whatever expires within this. */
const NOTICE_MS = 24 * HOUR_MS;

/**
 * The messages that no consumer can get as things are, and that retention is about to put beyond repair. `startAddsUnits`
 * says that the next start skips and holds up nothing, and so gives units to the records that lack them.
 */
export function findExpiring(survey: Context, finder: OffsetFinder, startAddsUnits: boolean): Forecast['expiring'] {
  const seesCopies = !copiesMayBeElsewhere(survey.layout);
  const troubled = (seesCopies ? survey.levels : []).filter(
    ({ stuck, skipped, queue }) => stuck + skipped > 0 && !(startAddsUnits && hasFault(queue, 'units-missing')),
  );
  const lacking = (startAddsUnits ? [] : [...survey.audits.values()]).filter(
    (queue) => hasFault(queue, 'units-missing') && queue.topic !== SCHEDULE_TOPIC && queue.topic !== TIMER_TOPIC,
  );
  const timers = seesCopies ? analyseTimers(survey) : undefined;
  const lostTimers = timers ? timers.counts.stuck + timers.counts.skipped : 0;
  if (troubled.length + lacking.length + lostTimers === 0) return null;
  const files = expiringFiles(survey, NOTICE_MS);
  const until = files.at(-1)?.end ?? 0;

  let [messages, oldest] = [0, Infinity];
  for (const { physicalOffset, fate } of parkedBefore(survey, until, troubled, lostTimers > 0)) {
    if (fate === 'pending') continue;
    messages++;
    oldest = Math.min(oldest, physicalOffset);
  }
  for (const audit of lacking) {
    const { physicalOffset, firstQueueOffset, count } = audit.missing!;
    if (physicalOffset >= until) continue;
    messages += Math.min(count, finder.queueOffsetAt(audit, until) - firstQueueOffset);
    oldest = Math.min(oldest, physicalOffset);
  }
  return messages > 0 ? { messages, at: files.find(({ end }) => end > oldest)!.at } : null;
}

/** The delayed messages and timers below a physical offset that have yet to be delivered. */
export function* parkedBefore(survey: Context, until: number, levels = survey.levels, withTimers = true) {
  for (const level of levels) {
    for (const parked of level.history.unfinished()) {
      if (parked.physicalOffset >= until) break;
      if (!parked.delivered) yield { physicalOffset: parked.physicalOffset, fate: fateOf(parked, level, survey) };
    }
  }
  for (const { physicalOffset, fate, cancels, target } of (withTimers
    ? analyseTimers(survey)?.unfinished()
    : undefined) ?? []) {
    if (physicalOffset >= until) break;
    if (!cancels && !isReviveTopic(target?.topic) && ['pending', 'stuck', 'skipped'].includes(fate))
      yield { physicalOffset, fate };
  }
}

/** Files go by the time of their last change, but only oldest first, and never the last. */
export function expiringFiles({ layout }: Survey, withinMs: number): { end: number; at: number }[] {
  const reserved = (layout.settings.fileReservedTime ?? DEFAULT_RESERVED_HOURS) * HOUR_MS;
  const files = [];
  let at = -Infinity;
  for (const { path, start } of layout.log.segments.slice(0, -1)) {
    at = Math.max(at, Math.floor(statOf(path)?.mtimeMs ?? Infinity) + reserved);
    if (at > Date.now() + withinMs) break;
    files.push({ end: start + layout.logFileSize, at });
  }
  return files;
}
