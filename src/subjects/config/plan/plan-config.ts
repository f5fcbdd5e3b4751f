import { reformatConfig } from '../../../formats/config/drafts.js';
import { mergeParts, type PlanPart } from '../../../plan/part.js';
import type { ConfigFile, Decoded } from '../../../store/config/config-file.js';
import { minorFiles, readConfig, type StoreConfig } from '../../../store/config/files.js';
import type { StoreLayout } from '../../../store/layout.js';
import { databaseDamage } from '../../../survey/config/databases.js';
import { isSound, judgeTables, keep, type Table, type Tables } from '../../../survey/config/tables.js';
import { fromTheStart, planConsumerOffsets } from '../../offsets/plan/consumer-offsets.js';
import { findBarriers } from '../../reach/barriers.js';
import { amendGroups, amendTopics } from '../../reach/plan.js';
import type { RepairContext } from '../../subject.js';
import { whyNot } from '../../why-not.js';
import { backupOf, chooseSource, faultsOf, isFaultOf, peerSource, rewrite, SOURCE_NAMES } from './config-file.js';
import { planGroups } from './groups.js';
import { withRemains } from './remains.js';
import { planTopics } from './topics.js';

interface Peer {
  layout: StoreLayout;
  config: StoreConfig;
}

/** Every config file but the delay cursors and the timers' checkpoint. */
export async function planConfig(context: RepairContext): Promise<PlanPart> {
  const { survey } = context;
  if (whyNot('write-config', survey)) return { steps: [] };

  const peer = await peerWithTables(survey.peers);
  const tables = judgeTables(survey);
  const parts = [
    ...(tables ? await planTables(context, tables, peer) : []),
    ...minorFiles(survey.config).map((config) => planMinorFile(context, config, peer)),
  ];
  return mergeParts(parts);
}

/** The first of those that have the most tables left. */
export async function peerWithTables(layouts: readonly StoreLayout[]): Promise<Peer | undefined> {
  const peers = await Promise.all(layouts.map(async (layout) => ({ layout, config: await readConfig(layout) })));
  const keptOn = (peer: Peer) => {
    const tables = judgeTables(peer);
    return [tables?.topics, tables?.groups, tables?.offsets].filter((table) => table?.kept).length;
  };
  return peers.sort((a, b) => keptOn(b) - keptOn(a))[0];
}

async function planTables(context: RepairContext, tables: Tables, peer: Peer | undefined): Promise<PlanPart[]> {
  // A v2 database lacks the entries that its broker made on first use.
  const isV2 = ({ topics }: StoreConfig) => topics?.database?.home === 'v2';
  const theirs = peer && (!isV2(peer.config) || isV2(context.survey.config)) ? judgeTables(peer) : undefined;
  const { survey, audits } = context;
  type Picker<T extends Decoded> = (tables: Tables) => Table<T>;
  const onPeer = <T extends Decoded>(pick: Picker<T>) => peer && { layout: peer.layout, table: theirs && pick(theirs) };
  const sourceOf = <T extends Decoded>(pick: Picker<T>) =>
    withRemains(survey.layout, pick(tables), peerSource(onPeer(pick))) ??
    chooseSource(survey.layout, pick(tables), onPeer(pick));
  const lendersOf = <T extends Decoded>(pick: Picker<T>) => ({
    own: pick(tables).kept?.value,
    peer: peerSource(onPeer(pick)),
    backup: backupOf(survey.layout, pick(tables)),
  });

  // Any change to a damaged database puts a new one in its place.
  if (databaseDamage(survey.config).length > 0 && !context.wants('config-database-damaged')) return [];
  const isWanted = (table: Table<Decoded>) => faultsOf(table).some((code) => context.wants(code));

  const offsetSource = sourceOf(({ offsets }) => offsets);
  // An empty table on the peer would only hide that ours is lost.
  const usable = offsetSource?.kind === 'peer' && offsetSource.value.offsets.length === 0 ? undefined : offsetSource;
  const offsets = usable?.value.offsets ?? [];
  // Once their database is written anew, nothing shows that offsets are lost. So that waits for the user's choice if it can.
  const others = [tables.topics, tables.groups].filter(({ config }) => config.file === tables.offsets.config.file);
  const isUndecided = faultsOf(tables.offsets).length > 0 && (!usable || usable.kind === 'remains');
  if (isUndecided && others.length > 0 && others.every(({ kept }) => kept))
    return [await planConsumerOffsets(context, tables.offsets, undefined, [])];
  const barriers = findBarriers({ ...survey, audits });
  // A table that does not load, and is not to be repaired, takes no single entries.
  const isWritten = (table: Table<Decoded>, { size }: { size: number }) =>
    isWanted(table) || (size > 0 && isSound(table));

  const ofTopics = amendTopics(
    context,
    barriers,
    lendersOf(({ topics }) => topics),
    isWanted(tables.topics),
  );
  const topics = isWritten(tables.topics, ofTopics)
    ? planTopics(
        context,
        tables,
        sourceOf(({ topics }) => topics),
        offsets,
        ofTopics,
      )
    : undefined;
  const ofGroups = amendGroups(
    context,
    barriers,
    lendersOf(({ groups }) => groups),
    isWanted(tables.groups),
  );
  const groups = isWritten(tables.groups, ofGroups)
    ? planGroups(
        context,
        tables,
        sourceOf(({ groups }) => groups),
        topics?.names ?? tables.topicNames,
        offsets,
        ofGroups,
      )
    : undefined;
  const chosen = !isUndecided
    ? usable
    : others.length > 0 && (topics ?? groups)
      ? fromTheStart(context, tables, usable)
      : undefined;
  const ofOffsets = await planConsumerOffsets(context, tables.offsets, chosen, topics ? ofTopics.starts : []);
  return [topics?.part, groups, ofOffsets].filter((part) => part !== undefined);
}

/** What starting without each file costs. */
const WITHOUT: Record<string, string> = {
  'config/consumerFilter.json': 'Consumers register their SQL filters again when they connect.',
  'config/consumerOrderInfo.json': 'Ordered POP messages that were in flight are handed out again.',
  'config/topicQueueMapping.json': 'Static topics, if there were any, must be mapped again.',
  'config/messageRequestMode.json': 'Groups that were switched to POP must be switched again.',
  'config/timermetrics': 'It holds only statistics.',
  'config/transactionMetrics': 'It holds only statistics.',
};

/** A file that nothing else in the store can stand in for. */
function planMinorFile({ survey, edits, wants }: RepairContext, config: ConfigFile, peer: Peer | undefined): PlanPart {
  const { file } = config;
  const faults = faultsOf(tableOf(config));
  if (faults.length === 0 || !wants(...faults)) return { steps: [] };
  const copy = peer?.config.others.find((each) => each.file === file);
  const theirs = peer && { layout: peer.layout, table: copy && tableOf(copy) };
  const source = chooseSource(survey.layout, tableOf(config), theirs);
  if (source) {
    const bytes = source.value.quirks.length > 0 ? reformatConfig(source.bytes) : source.bytes;
    const how = `Recovered from ${SOURCE_NAMES[source.kind]}: all of it.`;
    return rewrite(edits, config, bytes, how, [{ basis: 'recovered', source: source.kind }]);
  }
  for (const name of [file, `${file}.bak`]) edits.remove(name);
  const description = `Set aside ${file} and its .bak, and let the broker start a new one. ${WITHOUT[file] ?? ''}`;
  return { steps: [{ kind: 'quarantine', file, description }], fixes: isFaultOf(file) };
}

/** A copy that holds no object at all is not one to keep. */
function tableOf(config: ConfigFile) {
  const isBlank = ({ quirks }: Decoded) => quirks.some(({ outcomes }) => outcomes.fastjson1 === 'empty');
  return { config, kept: keep(config, () => true, isBlank) };
}
