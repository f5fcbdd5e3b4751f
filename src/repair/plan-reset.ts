import path from 'node:path';
import type { ConsumerOffset } from '../formats/config/index.js';
import { badOption } from '../formats/errors.js';
import { Edits } from '../plan/edits.js';
import type { Loss } from '../plan/loss.js';
import type { RepairStep } from '../plan/part.js';
import { refusal } from '../plan/refusal.js';
import { checkBrokerVersion } from '../releases/spans.js';
import { findRunningBroker } from '../store/broker-presence.js';
import { hasLmqOffsets, LMQ_OFFSET_FILE, readConfig } from '../store/config/files.js';
import { mayLackUnits, probeDispatchedEnd, queuesLag, requireQueues } from '../store/dispatch.js';
import { explained } from '../store/errors.js';
import { readRepairs, type StoredRepair } from '../store/journals.js';
import { readLayout, type StoreLayout } from '../store/layout.js';
import { recordFrom, walkLog } from '../store/log/log-reader.js';
import { checkTables } from '../subjects/config/check.js';
import { UNTRACED_GROUPS } from '../subjects/config/plan/groups.js';
import { refuseDamagedQueues } from '../subjects/offsets/plan/damaged-queues.js';
import { byPosition, findMoves, positionKey, type OffsetMove } from '../subjects/offsets/plan/moves.js';
import { forkNotes, stopAtForks } from '../subjects/offsets/plan/peer-offsets.js';
import {
  checkOptions,
  selectPositions,
  type OffsetResetOptions,
  type Selection,
} from '../subjects/offsets/plan/selection.js';
import { ownOffsets, writeOffsets } from '../subjects/offsets/plan/write-offsets.js';
import { tablesLeftBehind } from '../subjects/settings/obstacles.js';
import { refusalBeforeScan, refuseUnless } from '../subjects/way-out.js';
import { countNamed, RETRY_PREFIX } from '../survey/config/names.js';
import { judgeTables, type Tables } from '../survey/config/tables.js';
import { surveyStore } from '../survey/survey-store.js';
import { roleOf } from '../survey/survey.js';
import { isTransactionCursor } from '../survey/transaction-records.js';
import { commandFor, type Named } from '../text/commands.js';
import { count, excerpt, number } from '../text/wording.js';
import { wordFinding } from '../verify/run-checks.js';
import { openPeer } from './peer.js';
import { joinParts, planResumption, type RepairPlan } from './plan.js';
import { option, say } from '../formats/voice.js';

export interface OffsetResetPlan extends RepairPlan {
  /** The offsets that change. */
  moves: OffsetMove[];
  /** `cost` counts what is known. This adds the most that it can be where what was read is not. */
  costAtMost: { duplicated: number; skipped: number };
}

const COMMAND = 'reset-offsets';

/** Plans to move consumer groups. It searches the queues, and does not scan the log. */
export function planOffsetReset(store: string, options: OffsetResetOptions): Promise<OffsetResetPlan> {
  return explained(async () => {
    checkOptions(options);
    checkBrokerVersion(options.brokerVersion);
    let layout = readLayout(store, options);
    const repairs = readRepairs(layout.root);
    const resumption = planResumption(COMMAND, layout, repairs);
    if (resumption) return Object.assign(resumption, { moves: [], costAtMost: mostCostOf([]) });

    const role = roleOf(layout, options);
    layout = await withAllUnits(layout, repairs, options);
    const named = { layout, given: options };

    const { config, tables } = await readTables(named, role);
    const peer = openPeer(layout, options.peer);
    const { theirs, stopped } = stopAtForks(layout, peer, await readPeerOffsets(peer));
    const own = ownOffsets(layout, tables.offsets);
    const ours = own?.value.offsets ?? [];
    const { positions, notes } =
      own?.kind === 'remains' && options.allGroups && !peer
        ? besideRemains(selectPositions(layout, tables, [], options), ours)
        : selectPositions(layout, tables, [...ours, ...theirs], options);
    await refuseDamagedQueues({ ...named, peer, ours, theirs }, positions, options.signal);
    const moves = await findMoves({ layout, ours, theirs }, positions, options);
    requireQueues(layout);
    const selected = new Set(positions.map(positionKey));
    notes.push(...forkNotes(stopped.filter((entry) => selected.has(positionKey(entry)))));

    const edits = new Edits(layout.root);
    const { part, offsets } = writeOffsets(layout, edits, tables.offsets, moves, theirs);
    const isNew = (ours.length === 0 || own?.kind === 'remains') && edits.list().length > 0;
    if (isNew || options.allGroups) notes.push(...leftOut(tables, offsets, isNew, named));
    if (positions.length === 0)
      notes.push(
        say(
          'No group has offsets there. To give one some, name it with --group.',
          '没有消费组在那里有位点。要为某个消费组设置位点，请用 --group 指定。',
        ),
      );
    if (moves.length > 0) notes.push(...warnings(role));
    const replayed = moves.reduce((sum, each) => sum + (each.replayed ?? 0), 0);
    // Whoever moves the check of transactions by hand has chosen whatever the audit counts.
    const repeats = { groups: replayed, transactions: moves.some(isTransactionCursor) ? Infinity : 0 };
    const moved = { steps: moves.map(stepFor), notes, repeats, losses: lossOf(layout, moves) };
    const findings = Array.from(checkTables({ layout, config, role, brokerVersion: options.brokerVersion }), (draft) =>
      wordFinding(draft, draft, named),
    );
    const live = findRunningBroker(path.join(layout.root, 'lock')) !== undefined;
    const sides = { layout, config, role, logEnd: findLogEnd(layout), scan: options, readOnPeer: theirs };
    const basis = { ...sides, command: COMMAND, live, repairs, findings };
    return Object.assign(await joinParts(basis, edits, [part, moved]), { moves, costAtMost: mostCostOf(moves) });
  });
}

/** Where RocksDB ends before the log, only the log shows where its queues do. */
async function withAllUnits(
  layout: StoreLayout,
  repairs: readonly StoredRepair[],
  options: OffsetResetOptions,
): Promise<StoreLayout> {
  if (!queuesLag(layout)) return layout;
  const from = probeDispatchedEnd(layout);
  const [later] = walkLog(layout, from, Infinity);
  if (!later && !mayLackUnits(layout)) return layout;
  const survey = await surveyStore(layout, repairs, options, { from, forRebuild: false });
  refuseUnless(COMMAND, survey);
  return survey.layout;
}

async function readTables(named: Named & { layout: StoreLayout }, role: string | undefined) {
  const { layout } = named;
  const config = await readConfig(layout);
  const obstacle = tablesLeftBehind({ config });
  if (obstacle) throw refusalBeforeScan(obstacle, { layout, given: {} });
  const tables = judgeTables({ layout, config, role });
  if (!tables)
    throw refusal(
      'unsupported-layout',
      say(`The consumer offsets cannot be read: ${config.unread!}`, `消费位点无法读取：${config.unread!}`),
    );
  const { file } = tables.offsets.config;
  if ([tables.topics, tables.groups].some((table) => table.config.file === file && !table.kept)) {
    const why = say(
      `${file} has lost topics or groups too, and they must be restored with the offsets.`,
      `${file} 还丢了 Topic 或消费组，它们必须与位点一起恢复。`,
    );
    throw refusal(
      'needs-your-action',
      say(
        `${why} Run \`${commandFor(named, 'repair')}\` first.`,
        `${why}请先运行 \`${commandFor(named, 'repair')}\`。`,
      ),
    );
  }
  if (tables.offsets.kept || !hasLmqOffsets(config)) return { config, tables };
  const message = say(
    `This store keeps its offsets in ${LMQ_OFFSET_FILE}, which holds none that can be read, and reset-offsets does not write that file anew. If the broker starts, use mqadmin resetOffsetByTime, which moves the group on every broker. Otherwise take a replica's copy with repair --peer.`,
    `这份存储的位点保存在 ${LMQ_OFFSET_FILE} 中，其中没有可读的位点，而 reset-offsets 不会重建该文件。如果 Broker 能启动，请使用 mqadmin resetOffsetByTime，它会在所有 Broker 上重置该消费组。否则请用 repair --peer 取副本的那一份。`,
  );
  throw refusal('unsupported-layout', message);
}

/** The offsets that a damaged database still has are better than any that the user could choose for all groups. */
function besideRemains({ positions, notes }: Selection, remains: readonly ConsumerOffset[]): Selection {
  const left = byPosition(remains);
  const others = positions.filter((position) => !left.has(positionKey(position)));
  const note = say(
    `The damaged database still has ${count(positions.length - others.length, 'offset')}, and they stay. They may be old. To move them too, run this again afterwards.`,
    `损坏的数据库中还有 ${number(positions.length - others.length)} 个位点，它们会保留，但可能已过时。要一并重置，请之后再运行一次。`,
  );
  return { positions: others, notes: others.length < positions.length ? [...notes, note] : notes };
}

async function readPeerOffsets(layout: StoreLayout | undefined): Promise<ConsumerOffset[]> {
  if (!layout) return [];
  const offsets = judgeTables({ layout, config: await readConfig(layout) })?.offsets.kept?.value.offsets ?? [];
  if (offsets.length > 0) return offsets;
  throw badOption(
    `${layout.root} has no consumer offsets that can be read. Use ${option('--to-time', 'to')}, or ${option('--to')} start|end.`,
  );
}

function stepFor({ group, topic, queueId, from, to }: OffsetMove): RepairStep {
  const old = from === null ? '' : ` from offset ${number(from)}`;
  const description = `Move group ${excerpt(group)} on ${excerpt(topic)}/${queueId}${old} to ${number(to)}.`;
  return { kind: 'set-offset', group, topic, queueId, from, to, description };
}

function mostCostOf(moves: readonly OffsetMove[]): OffsetResetPlan['costAtMost'] {
  const most = { duplicated: 0, skipped: 0 };
  for (const { replayed, skipped, to, minOffset, maxOffset } of moves) {
    most.duplicated += replayed ?? Number(maxOffset - to);
    most.skipped += skipped ?? Number(to - minOffset);
  }
  return most;
}

function lossOf(layout: StoreLayout, moves: readonly OffsetMove[]): Loss[] {
  const unread = moves.flatMap(({ group, topic, queueId, to, skipped }) =>
    skipped ? { group, topic, queueId, from: Number(to) - skipped, until: Number(to) } : [],
  );
  const messages = unread.reduce((sum, { from, until }) => sum + until - from, 0);
  return messages === 0 ? [] : [{ what: count(messages, 'unread message'), layout, unread }];
}

/** After a crash, a few records may follow the last one that has a unit. */
function findLogEnd(layout: StoreLayout): number {
  let end = probeDispatchedEnd(layout);
  for (let record = recordFrom(layout, end); record !== undefined; record = recordFrom(layout, end))
    end = Number(record.physicalOffset) + record.totalSize;
  return end;
}

/** Names the groups that the new table lacks, since nothing else would. */
function leftOut(
  { groupNames, topicNames, groups: table }: Tables,
  offsets: readonly ConsumerOffset[],
  isLost: boolean,
  store: Named,
): string[] {
  const placed = new Set(offsets.map(({ group }) => group));
  const groups = [...groupNames].filter(
    (group) => !placed.has(group) && (isLost || topicNames.has(RETRY_PREFIX + group)),
  );
  const notes = isLost && !table.kept ? [UNTRACED_GROUPS] : [];
  if (groups.length > 0) {
    const example = commandFor(store, 'reset-offsets', '--group', groups.sort()[0]!, '--to', 'start');
    notes.push(
      say(
        `This leaves ${countNamed(groups, 'group')} without offsets, to begin where the client chooses: by default at the end, past what is unread. Before you start the broker, set each that does not broadcast, as in \`${example}\`.`,
        `这些消费组仍然没有位点：${countNamed(groups, 'group')}。它们会从客户端配置的位置开始，默认是队列末尾，会跳过未消费的消息。启动 Broker 之前，请为每个非广播的消费组设置位点，例如 \`${example}\`。`,
      ),
    );
  }
  const retries = new Set(
    offsets.filter(({ topic, group }) => topic === RETRY_PREFIX + group).map(({ group }) => group),
  );
  const narrowed = [...placed].filter((group) => isLost && !retries.has(group) && topicNames.has(RETRY_PREFIX + group));
  if (narrowed.length > 0) {
    notes.push(
      say(
        `On other topics, ${countNamed(narrowed, 'group')} will have no offsets. Set those with --topic too, ${RETRY_PREFIX}<group> included, or old retries come again.`,
        `这些消费组在其他 Topic 上将没有位点：${countNamed(narrowed, 'group')}。请同样用 --topic 设置，包括 ${RETRY_PREFIX}<group>，否则旧的重试消息会重复。`,
      ),
    );
  }
  return notes;
}

function warnings(role: string | undefined): string[] {
  return [
    say(
      'Stop the consumers before you start the broker: a running client writes its old offsets back.',
      '启动 Broker 之前请先停掉消费者：运行中的客户端会把旧位点写回去。',
    ),
    role === 'slave'
      ? say(
          "This is a slave: once it reaches its master, the master's offsets overwrite these. Reset them there.",
          '这是 Slave：一旦连上 Master，这些位点就会被 Master 的覆盖。请在 Master 上重置。',
        )
      : say(
          "Run this on the master: a slave's offsets are overwritten by its master's.",
          '请在 Master 上运行：Slave 的位点会被 Master 的覆盖。',
        ),
  ];
}
