import type { Found } from '../../../findings/finding.js';
import { draftTopics } from '../../../formats/config/drafts.js';
import type { ConsumerOffset, Topics } from '../../../formats/config/index.js';
import { say } from '../../../formats/voice.js';
import type { ConfigValueOrigin, PlanPart } from '../../../plan/part.js';
import { TOPICS_FILE } from '../../../store/config/files.js';
import { countNamed, DEAD_LETTER_PREFIX, isUserTopic, listSome, RETRY_PREFIX } from '../../../survey/config/names.js';
import type { Tables } from '../../../survey/config/tables.js';
import { commandFor } from '../../../text/commands.js';
import { count } from '../../../text/wording.js';
import type { Amendments } from '../../reach/plan.js';
import type { RepairContext } from '../../subject.js';
import { backupNote, rewrite, SOURCE_NAMES, tableBytes, type Source } from './config-file.js';
import { newTopic } from './entries.js';
import { attributesOf, findAllTopics, findTopicsSince, Sightings } from './topic-evidence.js';

/** As many as a topic can get that a producer creates by sending to it. */
const DEFAULT_QUEUES = 8;

/** Writes `topics.json` from the best copy, and adds what the store shows that it lacks. Also returns the names. */
export function planTopics(
  { survey, edits }: RepairContext,
  { topics, groupNames }: Tables,
  source: Source<Topics> | undefined,
  offsets: readonly ConsumerOffset[],
  amendments: Amendments,
): { part: PlanPart; names: Set<string> } {
  const draft = draftTopics(source?.bytes);
  const known = new Map([...(source?.value.topics ?? [])].map(([name, { readQueueNums }]) => [name, readQueueNums]));
  const savedAt = Number(source?.value.dataVersion?.timestamp ?? 0);
  const isPartial = !source || source.kind === 'remains';
  const { found, deleted } = isPartial
    ? findAllTopics(survey, offsets, groupNames)
    : { found: source.kind === 'file' ? new Sightings() : findTopicsSince(survey, savedAt, known), deleted: undefined };

  for (const [name, { queues }] of found) if (queues <= (known.get(name) ?? -1)) found.delete(name);
  const values: ConfigValueOrigin[] = source ? [{ basis: 'recovered', source: source.kind }] : [];
  const amended = amendments.applyTo(draft);
  const listed = draft.entries.size;
  values.push(...amendments.values);
  const sizes: string[] = [];
  for (const [entry, seen] of found) {
    if (amendments.has(entry)) continue;
    const isGroups = entry.startsWith(RETRY_PREFIX) || entry.startsWith(DEAD_LETTER_PREFIX);
    const queues = seen.queues || (isGroups ? 1 : DEFAULT_QUEUES);
    const fields = draft.entries.get(entry) ?? newTopic(survey, entry, queues);
    if (known.has(entry)) {
      values.push({ entry, basis: 'recovered', source: source!.kind });
    } else {
      values.push({ entry, field: 'topicName', value: entry, basis: 'recovered', source: seen.source });
      for (const [name, value] of attributesOf(survey, entry))
        values.push({ entry, field: `attributes.${name}`, value, basis: 'recovered', source: 'queues' });
      values.push({ entry, basis: 'guessed', source: 'default' });
    }
    for (const field of ['readQueueNums', 'writeQueueNums']) {
      fields.set(field, queues);
      values.push({ entry, field, value: queues, basis: 'guessed', source: seen.queues ? seen.source : 'default' });
    }
    draft.entries.set(entry, fields);
    sizes.push(`${entry} ${queues}`);
  }

  // The lost save may have been a deletion. With its old version, the table would deny that to the next repair.
  const hidesDeletion = source?.kind === 'backup' && [...survey.audits.values()].some(({ mayBeLost }) => mayBeLost);
  const bytes = tableBytes(survey, topics, source, draft, found.size + amendments.size > 0, hidesDeletion);
  const names = new Set(draft.entries.keys());
  const how = [describe(source, names.size - listed, sizes), ...amended].join(' ');
  const written = rewrite(edits, topics.config, bytes, how, values);

  const notes = isPartial ? [REBUILT] : source.kind === 'backup' ? [backupNote(TOPICS_FILE)] : [];
  if (deleted?.size) {
    notes.push(
      `Left out as deleted, with records in the log but no queue folder: ${countNamed(deleted, 'topic')}. If one was never deleted, do not go ahead: \`${commandFor(survey, 'repair', '--revive', [...deleted].sort()[0]!)}\` brings its messages back.`,
    );
  }
  // A deleted topic's records need no units.
  const isOfDeleted = ({ code, topic = '' }: Found) =>
    code === 'queue-units-missing' && isUserTopic(topic) && !names.has(topic);
  const fixes = (finding: Found) => written.fixes!(finding) || amendments.fixes(finding) || isOfDeleted(finding);
  return { part: { ...written, notes, fixes }, names };
}

function describe(source: Source<Topics> | undefined, added: number, sizes: readonly string[]): string {
  if (!source && added === 0) return 'The store shows no topics but the built-in ones, which the broker adds itself.';
  const rest = added > 0 ? '; read and write permission; the defaults for all else' : '';
  return [
    source && `Recovered from ${SOURCE_NAMES[source.kind]}: ${count(source.value.topics.size, 'topic')}.`,
    added > 0 && `Recovered from queues, offsets and log: the names of ${count(added, 'topic')}.`,
    sizes.length > 0 && `Guessed: queue counts, from the highest queue in use (${listSome(sizes)})${rest}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

const REBUILT = say(
  "Topics and queues that were never used leave no trace, nor do permissions and message types. If there is a replica, add --peer instead: once this broker starts, its slaves' copies are overwritten.",
  '从未使用过的 Topic 和队列不会留下痕迹，权限和消息类型也不会。如果有副本，请改用 --peer：这个 Broker 一旦启动，Slave 上的那份就会被覆盖。',
);
