// Where a broker looks for topics, groups and consumer offsets, against where they are.

import { amount } from '../../broker/report.js';
import type { DataVersion } from '../../formats/config/document.js';
import { say } from '../../formats/voice.js';
import { eraOfRelease } from '../../releases/eras.js';
import type { ConfigFile, Decoded } from '../../store/config/config-file.js';
import { CONSUMER_OFFSET_FILE, GROUPS_FILE, LMQ_OFFSET_FILE, TOPICS_FILE } from '../../store/config/files.js';
import { homeBy, isRocksDbType, type ConfigHome } from '../../store/config/home.js';
import { groupsLeft, offsetsLeft, topicsLeft } from '../../store/config/left-behind.js';
import { queueKey } from '../../store/layout.js';
import { countNamed, isUserGroup } from '../../survey/config/names.js';
import type { Survey } from '../../survey/survey.js';
import { countUnread } from '../../survey/unread.js';
import { count, number } from '../../text/wording.js';
import type { Broker, Mismatch } from './mismatch.js';
import { queueMismatches } from './places.js';

type TableName = NonNullable<Mismatch['carry']>['table'];

const FILES = { topics: TOPICS_FILE, groups: GROUPS_FILE, offsets: CONSUMER_OFFSET_FILE };

export function* tableMismatches(survey: Survey, broker: Broker): Generator<Mismatch> {
  // `storeType` moves the queues too. If they are where this conf has them, the way back to the tables would lose them.
  const storeType = isRocksDbType(broker.settings.storeType) ? undefined : 'defaultRocksDB';
  const back = { ...broker, settings: { ...broker.settings, storeType } };
  const isOneWay = () => [...queueMismatches(survey, back)].length > [...queueMismatches(survey, broker)].length;
  for (const each of lackedTables(survey, broker))
    yield each.key === 'storeType' && isOneWay() ? { ...each, lines: undefined } : each;
}

function* lackedTables(survey: Survey, broker: Broker): Generator<Mismatch> {
  const { layout, config } = survey;
  const { topics, groups, consumerOffsets } = config;
  if (!topics || !groups || !consumerOffsets) return;

  const ofTopics = mismatchOf('topics', topics, broker, (own) => topicsLeft(layout, own, topics));
  if (ofTopics) {
    const names = new Set(ofTopics.lacking);
    const messages = countUnread(survey, ({ topic }) => names.has(topic));
    const harm = say(
      `Lacks ${countNamed(names, 'topic')}, with ${count(messages, 'unread message')}.`,
      `缺少 ${countNamed(names, 'topic')}，其中有 ${number(messages)} 条未消费的消息。`,
    );
    yield { ...ofTopics.mismatch, harm, unserved: { part: 'consumers', messages, precision: 'exact' } };
  }
  // v2 does not save the groups that the broker made on first use.
  const reading =
    groups.database?.home === 'v2' ? (consumerOffsets.loaded?.offsets ?? []).map(({ group }) => group) : [];
  const ofGroups = mismatchOf('groups', groups, broker, (own) =>
    [...new Set([...groupsLeft(own, groups), ...(own ? [] : reading)])].filter(isUserGroup),
  );
  if (ofGroups) {
    const harm = say(
      `Lacks ${countNamed(ofGroups.lacking, 'group')}.`,
      `缺少 ${countNamed(ofGroups.lacking, 'group')}。`,
    );
    yield { ...ofGroups.mismatch, harm, unserved: { part: 'consumers', messages: 0, precision: 'at-least' } };
  }
  const ofOffsets = mismatchOf('offsets', consumerOffsets, broker, (own) => offsetsLeft(layout, own, consumerOffsets));
  if (ofOffsets) {
    const { lacking, mismatch } = ofOffsets;
    let messages = 0;
    for (const { topic, queueId, offset } of lacking) {
      const { min = 0, max = 0 } = survey.audits.get(queueKey(topic, queueId)) ?? {};
      messages += Math.max(0, max - Math.max(min, Number(offset)));
    }
    const whose = countNamed(new Set(lacking.map(({ group }) => group)), 'group');
    const harm = say(
      `Lacks the consumer offsets of ${whose}, which then read again what they had, or begin at the end${messages > 0 ? ` and skip ${amount(messages, 'at-most')}` : ''}.`,
      `缺少 ${whose} 的消费位点，它们会重复消费，或从末尾开始${messages > 0 ? `，最多跳过 ${number(messages)} 条消息` : ''}。`,
    );
    yield { ...mismatch, harm, unserved: { part: 'consumers', messages, precision: 'at-most' } };
  }
}

/** `lackingIn` gives the entries of `table` that a broker does not get from another copy. */
function mismatchOf<T extends Decoded & { dataVersion?: DataVersion }, Entry>(
  name: TableName,
  table: ConfigFile<T>,
  { release, settings }: Broker,
  lackingIn: (own: ConfigFile<T> | undefined) => Entry[],
): { mismatch: Omit<Mismatch, 'harm'>; lacking: Entry[] } | undefined {
  const home = homeBy(settings);
  const file = name === 'offsets' && home === 'files' && settings.enableLmq ? LMQ_OFFSET_FILE : FILES[name];
  const copies = [table, ...(table.elsewhere ?? [])];
  const inHome = (wanted: ConfigHome) =>
    copies.find(({ database, file: own }) => (database?.home ?? 'files') === wanted && (database ?? own === file));
  const own = inHome(home);
  if (own === table || !table.loaded) return undefined;

  // A database takes over a file, and the single one the separate ones, if their version counter is ahead of its own.
  const counterOf = (copy: ConfigFile<T> | undefined) => copy?.loaded?.dataVersion?.counter ?? 0n;
  const importsFile = (home === 'separate' || home === 'single') && eraOfRelease(release).importsTables;
  const sources = [importsFile ? inHome('files') : undefined, home === 'single' ? inHome('separate') : undefined];
  const imported = sources.filter((source) => counterOf(source) > counterOf(own));
  const [lacking = []] = [own, ...imported].map(lackingIn).sort((a, b) => a.length - b.length);
  if (imported.includes(table) || lacking.length === 0) return undefined;

  const found = `its ${name === 'offsets' ? 'consumer offsets' : name} are in ${table.file}`;
  const counter = importsFile ? counterOf(own) : -1n;
  const carry = home === 'files' || importsFile ? { table: name, to: file, own, counter } : undefined;
  return { mismatch: { ...lineFor(table, home), found, carry }, lacking };
}

/** The line that brings a broker from `home` back to the table. */
function lineFor({ database, file }: ConfigFile, home: ConfigHome): Pick<Mismatch, 'key' | 'lines'> {
  const wanted = database?.home ?? 'files';
  const set = (key: string, value: string | false) => ({ key, lines: value ? [`${key}=${value}`] : [] });
  if (wanted === 'v2' || home === 'v2') return set('configManagerVersion', wanted === 'v2' && 'v2');
  if (wanted === home) return set('enableLmq', file === LMQ_OFFSET_FILE && 'true');
  if (wanted !== 'files' && home !== 'files')
    return set('useSingleRocksDBForAllConfigs', wanted === 'single' && 'true');
  const { key, lines } = set('storeType', wanted !== 'files' && 'defaultRocksDB');
  return { key, lines: wanted === 'single' ? [...lines, 'useSingleRocksDBForAllConfigs=true'] : lines };
}
