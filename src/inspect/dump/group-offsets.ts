import { offsetsByGroup } from '../../formats/config/consumer-offsets.js';
import { badOption, MqstoreError } from '../../formats/errors.js';
import { option } from '../../formats/voice.js';
import { readConfig } from '../../store/config/files.js';
import { filesOf, type StoreLayout } from '../../store/layout.js';
import { readerOf } from '../../store/queues/batch-reader.js';
import { describeUnknown, isUserGroup, listSome, RETRY_PREFIX } from '../../survey/config/names.js';
import { judgeTables } from '../../survey/config/tables.js';
import { commandLine } from '../../text/commands.js';
import { excerpt, number } from '../../text/wording.js';
import type { DumpOptions } from './options.js';

/** The topics that a group reads, each with the offsets that it has saved, by queue id. */
export type GroupOffsets = ReadonlyMap<string, ReadonlyMap<number, bigint>>;

export async function readGroupOffsets(
  layout: StoreLayout,
  group: string,
  options: DumpOptions,
  /** Those that it reads by other evidence. */
  further: readonly string[] = [],
): Promise<GroupOffsets> {
  const flag = option(options.owedTo === undefined ? '--unconsumed-by' : '--owed-to');
  const { topic, onNote } = options;
  const stored = await readConfig(layout);
  const tables = judgeTables({ layout, config: stored, role: options.role });
  if (!tables) {
    const message = `${flag} needs the consumer offsets, which were not read. ${stored.unread ?? ''}`;
    throw new MqstoreError('unsupported-layout', message);
  }
  const seeVerify = `See \`${commandLine('verify', layout.root, options)}\`.`;
  const { kept, config } = tables.offsets;
  if (!kept && (topic === undefined || options.owedTo === undefined)) {
    const instead = options.owedTo === undefined ? '' : ` With ${option('--topic')}, all of that topic counts as owed.`;
    throw badOption(
      `${flag} needs the offsets in ${config.file}, which is absent, wiped or unreadable. ${seeVerify}${instead}`,
    );
  }
  if (kept && kept.file !== config.file)
    onNote?.(`${config.file} is damaged, so the offsets are the older ones of its .bak.`);

  const byGroup = offsetsByGroup(kept?.value.offsets ?? []);
  const topics = byGroup.get(group) ?? new Map<string, Map<number, bigint>>();
  const groups = new Set([...tables.groupNames, ...byGroup.keys()]);
  if (kept && !groups.has(group) && further.length === 0)
    throw badOption(describeUnknown('group', group, groups, [...groups].filter(isUserGroup)));
  if (topic === undefined && topics.size + further.length === 0) {
    throw badOption(
      `Group ${excerpt(group)} has saved no offsets, so the store does not show what it reads. Add ${option('--topic')}.`,
    );
  }
  if (topic !== undefined && !topics.has(topic) && options.owedTo === undefined) {
    const others = topics.size > 0 ? ` It has offsets on ${listSome(topics.keys())}.` : '';
    onNote?.(
      `Group ${excerpt(group)} has no offset on ${excerpt(topic)}, so all of that counts as unconsumed.${others}`,
    );
  }
  const ofRetries = topic === undefined || options.owedTo !== undefined ? RETRY_PREFIX + group : [];
  for (const implied of [topic ?? [], ofRetries, further].flat())
    if (!topics.has(implied)) topics.set(implied, new Map());

  const beyond = [...topics].flatMap(([name, offsets]) =>
    name === (topic ?? name) ? [...offsets].flatMap(([id, offset]) => describeBeyond(layout, name, id, offset)) : [],
  );
  if (beyond.length > 0) {
    onNote?.(
      `Group ${excerpt(group)} has offsets past the end of a queue, and what lies below them counts as consumed: ${listSome(beyond)}. ${seeVerify}`,
    );
  }
  return topics;
}

function describeBeyond(layout: StoreLayout, topic: string, queueId: number, offset: bigint): string[] {
  const files = filesOf(layout, topic, queueId);
  // A live broker may have saved the offset after the queue's files were listed.
  if (!files || layout.aborted) return [];
  const end = readerOf(files, layout.queueFileSize).probeEnd();
  return offset > end ? [`${topic} queue ${queueId} (${number(offset)} of ${number(end)})`] : [];
}
