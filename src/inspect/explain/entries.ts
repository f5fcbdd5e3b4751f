import type { LogExplanation, Verdict } from './report.js';
import type { StoreFacts } from './store-facts.js';
import { suggest, wallClock, type Setting } from './suggest.js';
import type { Group } from './tally.js';

const VERDICTS: Verdict[] = ['needs-action', 'depends', 'harmless'];

export function entriesOf(groups: Group[], setting: Setting, store: StoreFacts | undefined): LogExplanation[] {
  return groups
    .map((group) => entryOf(group, setting, store))
    .sort((a, b) => VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict));
}

function entryOf(group: Group, setting: Setting, store: StoreFacts | undefined): LogExplanation {
  const { rule, variant, example, count, firstLogged, lastLogged, standsForOthers } = group;
  // One line cannot speak for others with other numbers.
  const particular = standsForOthers ? {} : variant;
  const { instead, ...tie } = (store && particular.tie?.(example, store)) ?? {};
  const { verdict, advice, next } = instead ?? { ...rule, ...variant };
  const isHarmless = verdict === 'harmless';
  return {
    kind: rule.kind,
    verdict,
    count,
    firstLogged,
    lastLogged,
    example: example.line.text,
    meaning: variant.meaning?.(example) ?? rule.meaning,
    standsForOthers,
    ...particular.place?.(example),
    ...tie,
    advice: isHarmless ? undefined : advice,
    command:
      isHarmless || !next ? undefined : suggest(typeof next === 'function' ? next(example) : next, setting, group),
  };
}

const QUARTER_HOUR_MS = 900_000;
/** The broker waits 5 s for its slave by default. */
const MAX_WAIT_MS = 60_000;

/** The zone of the log, if a line names a record that was stored a moment before it, by some zone's clock. */
export function zoneShownBy(groups: Group[], store: StoreFacts): string | undefined {
  for (const { variant, example } of groups) {
    const record = variant.writtenAt === undefined ? undefined : store.record(example.int(variant.writtenAt));
    if (!record) continue;
    const gap = wallClock(example.line.time) - record.storeTimestamp;
    const offset = Math.round(gap / QUARTER_HOUR_MS) * QUARTER_HOUR_MS;
    if (!(Math.abs(gap - offset) <= MAX_WAIT_MS && Math.abs(offset) <= 56 * QUARTER_HOUR_MS)) continue;
    return offset === 0 ? 'UTC' : `${offset < 0 ? '-' : '+'}${new Date(Math.abs(offset)).toISOString().slice(11, 16)}`;
  }
  return undefined;
}
