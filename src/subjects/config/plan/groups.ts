import { draftGroups } from '../../../formats/config/drafts.js';
import type { ConsumerOffset, SubscriptionGroups } from '../../../formats/config/index.js';
import { say } from '../../../formats/voice.js';
import type { ConfigValueOrigin, PlanPart } from '../../../plan/part.js';
import { GROUPS_FILE } from '../../../store/config/files.js';
import { countNamed, groupsNamedBy, isUserGroup } from '../../../survey/config/names.js';
import type { Tables } from '../../../survey/config/tables.js';
import { count } from '../../../text/wording.js';
import type { Amendments } from '../../reach/plan.js';
import type { RepairContext } from '../../subject.js';
import { backupNote, rewrite, SOURCE_NAMES, tableBytes, type Source } from './config-file.js';
import { newGroup } from './entries.js';

export const UNTRACED_GROUPS = say(
  'With both the groups and their offsets lost, some groups may have left no trace. Give each of those its offsets with reset-offsets --group <name> --new-group, or it begins where its client chooses.',
  '消费组和消费位点都丢了，有些消费组可能没有留下痕迹。请用 reset-offsets --group <name> --new-group 为它们逐个设置位点，否则它们会从客户端配置的位置开始。',
);

/** Writes `subscriptionGroup.json` from the best copy, and adds the groups that the store shows it to lack. */
export function planGroups(
  { survey, edits }: RepairContext,
  { groups }: Tables,
  source: Source<SubscriptionGroups> | undefined,
  topics: ReadonlySet<string>,
  offsets: readonly ConsumerOffset[],
  amendments: Amendments,
): PlanPart {
  const draft = draftGroups(source?.bytes);
  const how = source ? [`Recovered from ${SOURCE_NAMES[source.kind]}: ${count(draft.entries.size, 'group')}.`] : [];
  how.push(...amendments.applyTo(draft));
  const found = new Map<string, 'topics' | 'offsets'>();
  // Deleting a group leaves its offsets behind, so they count only where there is nothing better.
  const isPartial = !source || source.kind === 'remains';
  if (isPartial)
    for (const { group } of offsets) if (isUserGroup(group) && !draft.entries.has(group)) found.set(group, 'offsets');
  if (source?.kind !== 'file')
    for (const group of groupsNamedBy(topics)) if (!draft.entries.has(group)) found.set(group, 'topics');

  const values: ConfigValueOrigin[] = source ? [{ basis: 'recovered', source: source.kind }] : [];
  values.push(...amendments.values);
  for (const [entry, seenIn] of found) {
    draft.entries.set(entry, newGroup(entry));
    values.push({ entry, field: 'groupName', value: entry, basis: 'recovered', source: seenIn });
    values.push({ entry, basis: 'guessed', source: 'default' });
  }
  if (found.size > 0) {
    how.push(`Recovered from retry topics and offsets: the names of ${countNamed(found.keys(), 'group')}.`);
    how.push('Guessed: the default settings, with consuming enabled and 16 retries.');
  } else if (!source) {
    how.push('The store shows no groups but the built-in ones, which the broker adds itself.');
  }
  const bytes = tableBytes(survey, groups, source, draft, found.size + amendments.size > 0);
  const notes = source?.kind === 'backup' ? [backupNote(GROUPS_FILE)] : [];
  if (isPartial && offsets.length === 0) notes.push(UNTRACED_GROUPS);
  const written = rewrite(edits, groups.config, bytes, how.join(' '), values);
  return { ...written, notes, fixes: (finding) => written.fixes!(finding) || amendments.fixes(finding) };
}
