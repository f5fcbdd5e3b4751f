import { loadConfig } from '../../broker/load-files.js';
import { queueEnd } from '../../broker/offset-finder.js';
import { amount, Tally, type StartEffect } from '../../broker/report.js';
import type { Start } from '../../broker/start-model.js';
import type { Doubt } from '../../findings/finding.js';
import type { ConsumerOffset } from '../../formats/config/index.js';
import { isReviveCursor } from '../../formats/pop.js';
import { say } from '../../formats/voice.js';
import { isAbsent } from '../../store/config/config-file.js';
import { finderOf } from '../../store/queues/queue-finder.js';
import { countNamed } from '../../survey/config/names.js';
import { judgeTables } from '../../survey/config/tables.js';
import { isSystemTopic } from '../../survey/queues/audit.js';
import type { Survey } from '../../survey/survey.js';
import { excerpt, listed } from '../../text/wording.js';
import { groupsWithoutOffsets } from './check.js';

/** What the groups skip or read again, once their clients connect. */
export function consumerEffects(start: Start, survey: Survey): StartEffect[] {
  return start.once(['offsets', start.era.jsonReader, start.era.offsetBeyondQueue], () => [
    ...effectsOn(survey, start),
  ]);
}

export function* consumerUnknowns(survey: Survey): Generator<Doubt> {
  const { lost } = groupsWithoutOffsets(survey);
  if (lost.length === 0) return;
  yield {
    what: `What is skipped for ${countNamed(lost, 'group')} whose offsets are gone.`,
    toSettle: say('Choose where each resumes, with reset-offsets.', '请用 reset-offsets 为它们选择继续消费的位置。'),
  };
}

function* effectsOn(survey: Survey, { era, recovered, once }: Start): Generator<StartEffect> {
  const file = survey.config.consumerOffsets;
  // A slave holds its master's offsets, and corrects none.
  if (!file || survey.role === 'slave') return;
  const loaded = loadConfig(file, era);
  const table = typeof loaded === 'string' ? undefined : loaded;
  const queueOf = finderOf(recovered, ({ audit }) => audit);
  const [skipped, repeated] = [new Tally<string>(), new Tally<string>()];

  if (table?.offsets.length) {
    const isBeyond = (entry: ConsumerOffset) => {
      const queue = queueOf(entry);
      return queue !== undefined && Number(entry.offset) > queue.max && !isReviveCursor(entry);
    };
    // Most releases load the same table, which can have millions of entries.
    const copy = file.main.state === 'read' && table === file.main.value ? 'main' : 'backup';
    for (const entry of once(['offsets beyond', copy], () => table.offsets.filter(isBeyond))) {
      const { audit, min, max } = queueOf(entry)!;
      // A queue that began anew is unread. Of one that has only lost its tail, the group has read all that is left.
      const lostItsTail = audit.retired === 0 && (survey.layout.aborted || min > 0);
      const hasReadAll = lostItsTail || entry.offset <= queueEnd(audit) + (audit.ahead?.count ?? 0);
      if (era.offsetBeyondQueue === 'replays' && min === 0) repeated.add(entry.group, max);
      else if (!hasReadAll) skipped.add(entry.group, max - min);
    }
    yield* effect('skipped', skipped, 'an offset beyond its queue moves to the end');
    yield* effect('repeated', repeated, 'an offset beyond its queue moves to 0');
    return;
  }

  // Without an offset a group starts at 0 or at the end, as the broker's memory and the client's settings decide.
  const copies = [file.main, file.backup].flatMap((copy) => (copy.state === 'read' ? [copy.value.offsets] : []));
  for (const entry of copies.find((offsets) => offsets.length > 0) ?? []) {
    const { min = 0, max = 0 } = queueOf(entry) ?? {};
    const offset = Math.min(max, Math.max(min, Number(entry.offset)));
    skipped.add(entry.group, max - offset);
    repeated.add(entry.group, offset - min);
  }
  if (copies.every((offsets) => offsets.length === 0) && ((!table && !isAbsent(file)) || areLost(survey))) {
    const ofUsers = recovered.filter(({ audit }) => !isSystemTopic(audit.topic));
    for (const tally of [skipped, repeated]) for (const { min, max } of ofUsers) tally.add('', max - min);
  }
  yield* effect('skipped', skipped, 'it loads no consumer offsets');
  yield* effect('repeated', repeated, 'it loads no consumer offsets');
}

/** An empty or absent table is harmless only where no group has consumed. */
function areLost(survey: Survey): boolean {
  const offsets = judgeTables(survey)?.offsets;
  return (offsets?.wiped ?? offsets?.missing) !== undefined;
}

function* effect(fate: 'skipped' | 'repeated', groups: Tally<string>, why: string): Generator<StartEffect> {
  if (groups.total === 0) return;
  const precision = 'at-most';
  const names = groups.largestFirst().flatMap(([group]) => excerpt(group) || []);
  const whom = names.length === 0 ? 'each group' : `${names.length > 1 ? 'groups' : 'group'} ${listed(names)}`;
  const message = `${fate === 'skipped' ? 'Skips' : 'Repeats'} ${amount(groups.total, precision)} for ${whom}: ${why}.`;
  yield { fate, part: 'consumers', messages: groups.total, precision, message };
}
