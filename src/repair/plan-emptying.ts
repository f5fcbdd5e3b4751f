// The last resort for a replica: its store goes into quarantine, and its broker copies the log anew.
import path from 'node:path';
import { badOption } from '../formats/errors.js';
import { openSide, readSide } from '../inspect/compare/sides.js';
import { Edits } from '../plan/edits.js';
import { mergeParts } from '../plan/part.js';
import { refusal } from '../plan/refusal.js';
import { readConfig } from '../store/config/files.js';
import { readControllerFiles } from '../store/controller-files.js';
import type { StoredRepair } from '../store/journals.js';
import { storePath, type StoreLayout } from '../store/layout.js';
import { walkLog } from '../store/log/log-reader.js';
import { isPlaceholder, isSameStore } from '../store/peer.js';
import { listNames } from '../store/read.js';
import { dledgerParts } from '../subjects/dledger/parts.js';
import { compareLogs } from '../subjects/log/replicas/compare-logs.js';
import { endOf, termOf, type Replica } from '../subjects/log/replicas/replica.js';
import type { SurveyOptions } from '../survey/survey.js';
import { count, joinWithAnd } from '../text/wording.js';
import { Account } from './audit/account.js';
import { planOf, type RepairPlan } from './plan.js';
import { option, say } from '../formats/voice.js';

type EmptyingOptions = SurveyOptions & { peer?: string | readonly string[]; only?: unknown; revive?: unknown };

/** What a broker keeps at the top of its store, besides its log. Anything else there is the operator's. */
const PARTS = /^((batch)?consumequeue\w*|index|config|timer(log|wheel)|compaction|rocksdbstore|kvStore)$/;

/** Its audit is the comparison with the peers: each record is on one of them, or is listed as lost. */
export async function planEmptying(
  layout: StoreLayout,
  repairs: readonly StoredRepair[],
  options: EmptyingOptions,
): Promise<RepairPlan> {
  if ((options.only ?? options.revive) !== undefined)
    throw badOption(
      `${option('--empty')} repairs nothing, so it takes neither ${option('--only')} nor ${option('--revive')}.`,
    );
  const scan = { jobs: options.jobs, maxRate: options.maxRate, signal: options.signal, onProgress: options.onProgress };
  const sides = [options.peer ?? []].flat().map((each) => openSide({ path: each }));
  if (sides.some((side) => 'root' in side && isSameStore(side, layout)))
    throw badOption(`${option('--peer')} names this very store. Give a replica's.`);
  const own = await readSide(layout, options);
  const peers: Replica[] = [];
  for (const side of sides) peers.push(await readSide(side, scan));
  const sound = peers.filter(({ node, pieces }) => node?.isLogSound && pieces.length > 0);
  const obstacle = await whyNotEmpty(own, sound, peers, scan);
  if (obstacle !== undefined)
    throw refusal(
      'no-sound-majority',
      say(
        `${obstacle} An empty replica can be elected, or help to elect one that lacks messages, and the others then cut their logs.`,
        `${obstacle}空的副本可能当选，或帮助缺少消息的副本当选，之后其他副本就会截断自己的日志。`,
      ),
    );

  let records: number[] | undefined;
  for (const peer of sound) {
    const lacked = await lackedBy(peer, own, scan);
    if (lacked.length < (records?.length ?? Infinity)) records = lacked;
  }
  const losses =
    records!.length > 0
      ? [{ what: `${count(records!.length, 'message')} that the peers do not have`, layout, records }]
      : [];

  const edits = new Edits(layout.root);
  for (const file of filesOf(layout)) edits.remove(storePath(layout.root, file));
  const description = "Set aside the store's log, queues, index and config. The broker copies them anew.";
  const notes = [
    say(
      'Start this broker only once another is master. Empty no other replica until compare shows that this one has caught up.',
      '等别的副本成为 Master 之后再启动这个 Broker。在 compare 显示它已追平之前，不要清空其他副本。',
    ),
    own.elected
      ? say(
          'The copy may begin only with the next message that the group takes.',
          '同步可能要等副本组收到下一条消息才开始。',
        )
      : say(
          "A slave copies only from its master's last log file on.",
          'Slave 只会从 Master 的最后一个 CommitLog 文件开始同步。',
        ),
  ];
  const isEmpty = edits.list().length === 0;
  const whole = mergeParts(isEmpty ? [] : [{ steps: [{ kind: 'quarantine', file: '.', description }], losses, notes }]);
  const basis = {
    command: 'repair',
    layout,
    config: await readConfig(layout),
    role: undefined,
    logEnd: endOf(own),
    scan,
  };
  return planOf(
    { ...basis, live: own.node!.isLive, repairs, findings: [] },
    edits.list(),
    whole,
    new Account(losses, {}),
  );
}

async function whyNotEmpty(
  own: Replica,
  sound: Replica[],
  peers: Replica[],
  scan: SurveyOptions,
): Promise<string | undefined> {
  const { node, role, elected } = own;
  const give = say(
    `Give the store of each, or a digest that was just made, with ${option('--peer')}.`,
    '请用 --peer 指定每个副本的存储，或刚生成的摘要。',
  );
  // A store that has lost its log may no longer show what kind of group it is of.
  if (!elected && !peers.some((peer) => peer.elected)) {
    if (role !== 'slave')
      return say(
        `Only a slave can copy its log anew. If this broker is to be one, give ${option('--role')} slave.`,
        '只有 Slave 才能重新全量同步。如果这个 Broker 将作为 Slave，请加上 --role slave。',
      );
    // A digest of no known role may be this store's own.
    const isMaster = (peer: Replica) => peer.role === 'master' || (peer.role === null && peer.layout !== undefined);
    return sound.some(isMaster)
      ? undefined
      : say(
          `No peer is a master with a sound log. Give its store with ${option('--peer')}, or a digest that was just made with its ${option('--conf')}.`,
          '对端中没有 CommitLog 完好的 Master。请用 --peer 指定它的存储，或刚用它的 --conf 生成的摘要。',
        );
  }
  if ([node, ...peers.map((peer) => peer.node)].every((each) => (each?.committedEnd ?? null) === null)) {
    const epoch = termOf(own) ?? 0;
    const canLead = sound.some((peer) => (termOf(peer) ?? -1) >= epoch && peer.node!.id !== node!.id);
    return canLead
      ? undefined
      : say(
          `No other replica is shown to have a sound log of this epoch or a later one. ${give}`,
          `无法证明其他副本有这个或更晚 epoch 的完好 CommitLog。${give}`,
        );
  }
  const others = [...new Map(sound.map((peer) => [peer.node!.id, peer])).values()].filter(
    (peer) => peer.node!.committedEnd !== null && peer.node!.id !== node!.id,
  );
  const size = node!.groupSize ?? others.find((peer) => peer.node!.groupSize)?.node!.groupSize ?? undefined;
  if (size === undefined)
    return say(
      `Nothing shows how many nodes the group has. Give the broker's config with ${option('--conf')}.`,
      '无法得知副本组有多少个节点。请用 --conf 指定 Broker 的配置文件。',
    );
  if (others.length <= size / 2)
    return say(
      `A majority of the group, without this node, must have sound logs, and that is shown for ${others.length} of ${size}. ${give}`,
      `不算这个节点，副本组的多数节点必须有完好的日志，而全组 ${size} 个节点中，目前只确认了 ${others.length} 个。${give}`,
    );
  for (const other of others.slice(1)) {
    const { isRelated, fork } = await compareLogs([others[0]!, other], scan);
    const isLevel = endOf(other) === endOf(others[0]!) || others.every((peer) => peer.node!.isLive);
    if (!isRelated || fork || !isLevel)
      return say(
        `The logs of ${joinWithAnd(others.map(({ store }) => store))} differ. Start those nodes, and run this again once they agree.`,
        `${others.map(({ store }) => store).join('、')} 的日志不一致。请启动这些节点，等它们一致后再运行一次。`,
      );
  }
  return undefined;
}

/** The physical offsets of our records that a peer lacks. What seems expired there, it may never have had. */
async function lackedBy(peer: Replica, own: Replica, scan: SurveyOptions): Promise<number[]> {
  const { only, isRelated, fork } = await compareLogs([own, peer], scan);
  if (!isRelated && fork)
    throw refusal(
      'peer-unrelated',
      say(
        `${peer.store} has other records than this store at the same offsets, and none in common. Give replicas of the same broker group.`,
        `${peer.store} 与这份存储在相同偏移量上的记录不同，且没有共同的记录。请指定同一副本组的副本。`,
      ),
    );
  const spans = isRelated ? Object.values(only[0]) : [{ first: own.start, end: endOf(own) }];
  const records = new Set<number>();
  for (const { first, end } of spans.filter(Boolean))
    for (const { record } of walkLog(own.layout!, first, end))
      if (!isPlaceholder(record)) records.add(record.physicalOffset);
  return [...records];
}

/** The folders stay, since some are mount points. With its old id, an empty replica of a controller could be elected. */
function filesOf(layout: StoreLayout): string[] {
  const { root, logDirs, confFile } = layout;
  const { main, backup, identity } = readControllerFiles(layout) ?? {};
  const isOurs = (dir: string, name: string) => !path.isAbsolute(storePath(root, dir)) || /^\d{20}$/.test(name);
  const folders = [...listNames(root).flatMap((name) => (PARTS.test(name) ? path.join(root, name) : [])), ...logDirs];
  return [
    ...folders.flatMap((dir) => listNames(dir).flatMap((name) => (isOurs(dir, name) ? path.join(dir, name) : []))),
    ...['abort', 'checkpoint', 'timerwheel', main?.file, backup?.file, identity?.file].flatMap((name) =>
      name ? path.resolve(root, name) : [],
    ),
    ...dledgerParts(layout),
  ].filter((file) => confFile === undefined || file !== path.resolve(confFile));
}
