// One verdict on all the replicas of a broker. Each is held against the one that has got furthest.
import { say } from '../../formats/voice.js';
import type { ScanOptions } from '../../store/scan/options.js';
import { otherSide, SIDES } from '../../subjects/log/replicas/align.js';
import { compareLogs } from '../../subjects/log/replicas/compare-logs.js';
import { sideThatWentOn, type Differences } from '../../subjects/log/replicas/differences.js';
import { readPastFork } from '../../subjects/log/replicas/read-past-fork.js';
import { commandOn, endOf, termOf, type Replica } from '../../subjects/log/replicas/replica.js';
import { shellWord } from '../../text/commands.js';
import { count, joinWithAnd, number, sayList, sayRecords } from '../../text/wording.js';
import { judgeRejoin } from './rejoin.js';
import type { CompareStep, CompareVerdict, GroupProblem, GroupReport } from './report.js';
import { findWaysBack, nameOf, recordsOf } from './sides.js';
import { judge } from './verdict.js';

interface Node {
  index: number;
  name: string;
  log: Replica;
  path: string;
  verdict: CompareVerdict;
  /** What to run on it. */
  cure?: 'repair' | 'empty' | 'compare';
  /** The repairs to take back first. */
  undos?: number;
}

type Note = (code: GroupProblem['code'], cure: Node['cure'], message: string, about?: Node) => void;

const isRaft = ({ node }: Replica) => (node?.committedEnd ?? null) !== null;
export const areTwins = (a: Replica, b: Replica): boolean => (a.node?.id ?? null) !== null && a.node!.id === b.node?.id;

/** As an election compares them. Without one, the master leads. */
function isFurther(a: Replica, b: Replica): boolean {
  const rank = (log: Replica) => [
    termOf(log) ?? -Infinity,
    Number(!log.elected && log.role === 'master'),
    endOf(log),
    -(log.node?.errors.length ?? 0),
    -log.holes.length,
  ];
  const [ours, theirs] = [rank(a), rank(b)];
  const at = ours.findIndex((value, i) => value !== theirs[i]);
  return at >= 0 && ours[at]! > theirs[at]!;
}

/** `known` spares the comparison of two logs. */
export async function judgeGroup(
  logs: readonly Replica[],
  paths: readonly string[],
  options: ScanOptions,
  known?: Differences,
): Promise<GroupReport> {
  const nodes = logs.map((log, index): Node => ({
    index,
    name: nameOf(index),
    log,
    path: paths[index]!,
    verdict: 'same',
  }));
  const lead = nodes.reduce((best, node) => (isFurther(node.log, best.log) ? node : best));
  const problems: GroupProblem[] = [];
  const first: CompareStep[] = [];
  for (const node of nodes) {
    const note: Note = (code, cure, message, about = node) => {
      if (!problems.some((each) => each.code === code && each.node === about.index))
        problems.push({ code, severity: 'error', node: about.index, message });
      about.cure ??= cure;
    };
    const twin = nodes.slice(0, node.index).find(({ log }) => areTwins(log, node.log));
    if (twin) {
      const message = say(
        `${node.name} has the same id as ${twin.name}, so one is a copy of the other's store. They cannot run side by side.`,
        `${node.name} 与 ${twin.name} 的 id 相同，所以其中一份是另一份的拷贝。它们不能同时运行。`,
      );
      problems.push({ code: 'cannot-sync', severity: 'warning', node: node.index, message });
    }
    if (node !== lead) {
      const pair = [lead, node].sort((a, b) => a.index - b.index);
      const found = known ?? (await compareLogs([pair[0]!.log, pair[1]!.log], options));
      const fork = holdAgainst(node, lead, found, note);
      const past =
        fork === undefined || isRaft(node.log) || (node.log.elected && termOf(node.log) === null)
          ? undefined
          : readPastFork([lead.log, lead.name], [node.log, node.name], fork);
      if (past) problems.push({ ...past.problem, node: lead.index });
      if (past) first.push(past.step);
    }
    const { errors = [], needsRepair = false, hasCrashed = false } = node.log.node ?? {};
    if (errors.length > 0)
      note(
        'needs-repair',
        'repair',
        say(
          `${node.name} has ${errors.length > 1 ? 'the errors' : 'the error'} ${joinWithAnd(errors)}.`,
          `${node.name} 有错误：${errors.join('、')}。`,
        ),
      );
    // A crashed node may have lost entries that it had acknowledged, and nothing on it would show that.
    else if (needsRepair || (hasCrashed && isRaft(node.log) && node.verdict === 'lagging')) node.cure ??= 'repair';
  }

  const size = logs.find(({ node }) => node?.groupSize)?.node!.groupSize ?? nodes.length;
  if (size > nodes.length) {
    const message = say(
      `The group has ${size} nodes, and only ${nodes.length} were compared. Another may have more, so give all of them.`,
      `副本组有 ${size} 个节点，但只对比了 ${nodes.length} 个。其他节点可能有更多数据，请把所有节点都给出。`,
    );
    problems.push({ code: 'not-compared', severity: 'warning', message });
  }
  const startOrder = orderOfStarts(nodes, lead, size);
  const isReady = nodes.every(({ cure }) => !cure);
  const last = isReady
    ? stepToStart(nodes, startOrder)
    : [
        {
          text: say(
            'Then compare again, for the order in which to start them.',
            '然后再次运行 compare，以得到启动顺序。',
          ),
          commands: [],
        },
      ];
  return {
    ok: problems.every(({ severity }) => severity !== 'error'),
    summary: summarise(nodes, lead),
    nodes: nodes.map(({ log, path, verdict }) => ({
      ...{ path, isDigest: !log.layout, store: log.store, id: log.node?.id ?? null, live: log.node?.isLive ?? null },
      ...{ isSound: isSound(log), verdict, term: termOf(log), records: recordsOf(log), end: BigInt(endOf(log)) },
      committedEnd: isRaft(log) ? BigInt(log.node!.committedEnd!) : null,
    })),
    furthest: lead.index,
    problems,
    next: [...first, ...cures(nodes, lead), ...last],
    startOrder: isReady && problems.every(({ severity }) => severity !== 'error') ? startOrder : null,
  };
}

const isSound = ({ node, holes, isFilled }: Replica) => node?.isLogSound ?? isFilled ?? holes.length === 0;

/** Notes why a node cannot follow the furthest as it is. Returns the physical offset of a fork between them. */
function holdAgainst(node: Node, lead: Node, found: Differences, note: Note): number | undefined {
  const side = node.index < lead.index ? 0 : 1;
  const logs: [Replica, Replica] = side === 0 ? [node.log, lead.log] : [lead.log, node.log];
  const [{ name, log }, other] = [node, lead.name];
  const waysBack = findWaysBack(logs, found);
  const ofLogs = judge(logs, found, waysBack);
  const { verdict, problems } = found.isRelated ? judgeRejoin(logs, found, ofLogs) : ofLogs;
  const has = (code: string) => problems.some((each) => each.code === code);
  const fork = found.isRelated
    ? (found.fork?.first ?? (has('rejoin-cuts') ? found.only[side].after?.first : undefined))
    : undefined;
  const own = sayRecords((found.only[side].forked?.records ?? 0) + (found.only[side].after?.records ?? 0));
  node.verdict = verdict;
  // A new replica copies all that it needs. One that has lost its whole log must first become such a one.
  if (log.pieces.length === 0) {
    if (!isSound(log)) node.cure = 'empty';
    return undefined;
  }
  for (const at of log.elected ? SIDES : []) {
    const [holed, whole] = at === side ? [node, lead] : [lead, node];
    const lacked = found.only[otherSide(at)].damaged?.records;
    if (!lacked || !holed.log.isFilled) continue;
    holed.undos ??= waysBack[at].givenUp?.undos;
    const message = say(
      `${holed.name} has placeholders for ${count(lacked, 'record')} that ${whole.name} has. Do not start it.`,
      `${holed.name} 用占位消息代替了 ${number(lacked)} 条记录，而 ${whole.name} 有这些记录。不要启动它。`,
    );
    note('replica-damaged', holed.undos ? 'repair' : 'empty', message, holed);
  }
  if (endOf(lead.log) < Math.min(endOf(log), log.node?.committedEnd ?? 0) && fork === undefined)
    note(
      'needs-repair',
      'repair',
      say(
        `${other} has the latest term, and lacks entries that ${name} knows to be committed.`,
        `${other} 的任期最新，却缺少 ${name} 已知提交的条目。`,
      ),
      lead,
    );

  const sizes = logs.map((each) => each.node?.fileSize);
  if (sizes.every(Boolean) && sizes[0] !== sizes[1])
    note(
      'cannot-sync',
      'empty',
      say(
        `The log files of ${name} are not of the size of ${other}'s, so it cannot follow ${other}. Give it the same mappedFileSizeCommitLog.`,
        `${name} 的日志文件大小与 ${other} 的不同，所以无法跟随 ${other}。请给它设置相同的 mappedFileSizeCommitLog。`,
      ),
    );
  else if (!log.elected) {
    if (problems.some(({ severity }) => severity === 'error'))
      note(
        'logs-differ',
        'compare',
        say(`The logs of ${name} and ${other} are ${verdict}.`, `${name} 与 ${other} 的日志不一致（${verdict}）。`),
      );
  } else if (verdict === 'unrelated')
    note(
      'logs-differ',
      'compare',
      say(
        `${name} has other records than ${other} at the same offsets, and none in common.`,
        `${name} 与 ${other} 在相同偏移量上的记录不同，且没有共同的记录。`,
      ),
    );
  else if (!found.isRelated)
    note(
      'cannot-sync',
      'empty',
      say(
        `${name} has no record in common with ${other}. If both are of this group, it cannot catch up as it is.`,
        `${name} 与 ${other} 没有共同的记录。如果两者同属这个副本组，它按现状无法追平。`,
      ),
    );
  else if (!isRaft(log) && !log.epochs?.length && lead.log.epochs?.length) {
    const isNewer = fork !== undefined && sideThatWentOn(found) !== otherSide(side);
    const risk = isNewer
      ? say(
          ` Its own ${own} may be the newer ones, so put that file back from a backup if you can.`,
          `它独有的 ${own}可能才是较新的，所以请尽量从备份恢复该文件。`,
        )
      : '';
    note(
      'cannot-sync',
      isNewer ? 'empty' : 'repair',
      say(`${name} has no epoch file that can be read.${risk}`, `${name} 没有可读的 epoch 文件。${risk}`),
    );
  } else if (has('rejoin-fails') && !log.node?.errors.some((code) => code.startsWith('epoch-file-')))
    note(
      'cannot-sync',
      'empty',
      say(
        `The epochs of ${name} do not show where to cut its log, so it cannot follow ${other}.`,
        `从 ${name} 的 epoch 看不出该在哪里截断 CommitLog，所以它无法跟随 ${other}。`,
      ),
    );
  else if (has('rejoin-cuts'))
    note(
      'rejoin-cuts',
      'repair',
      say(
        `${name} has ${own} that ${other} lacks, and cuts them as it rejoins. A repair exports them first.`,
        `${name} 有 ${own}是 ${other} 没有的，重新加入时会被截掉。修复会先导出它们。`,
      ),
    );
  else if (fork !== undefined && fork < (log.node?.committedEnd ?? 0))
    note(
      'logs-forked',
      'repair',
      say(
        `From offset ${fork} on, ${name} has ${own} that it takes for committed, and ${other} has others. Its queues would then lead to the wrong messages.`,
        `从偏移量 ${fork} 起，${name} 有 ${own}被它视为已提交，而 ${other} 在那里是别的记录。它的队列会因此指向错误的消息。`,
      ),
    );
  else if (found.altered)
    note(
      'records-altered',
      'compare',
      say(
        `Some records of ${name} and ${other} differ in a field that no CRC covers.`,
        `${name} 与 ${other} 的部分记录在没有 CRC 保护的字段上不同。`,
      ),
    );
  return fork;
}

/** A repair reads its peers' logs, so a digest cannot stand for them there. */
function* cures(nodes: readonly Node[], lead: Node): Generator<CompareStep> {
  const withPeers = (node: Node, pathOf: (peer: Node) => string) =>
    nodes.flatMap((peer) => (peer === node ? [] : ['--peer', pathOf(peer)]));
  const isHere = nodes.every(({ log }) => log.layout);
  const needing = (cure: Node['cure']) => nodes.filter((node) => node.cure === cure);
  const names = (some: readonly Node[]) => sayList(some.map(({ name }) => name));

  if (needing('repair').length > 0) {
    const copies = isHere
      ? ''
      : say(
          " COPY-OF-X is a mount or a copy of X's store, on the host of the repair.",
          'COPY-OF-X 是 X 的存储在执行修复的主机上的挂载或拷贝。',
        );
    const pathOf = ({ log, name }: Node) => (isHere ? log.store : `COPY-OF-${name}`);
    const damaged = names(needing('repair'));
    // A leader that runs on would hand its old cursors and offsets back.
    const stop = lead.log.elected
      ? say('Stop the whole group', '停掉整个副本组')
      : say(`Stop ${damaged}`, `停掉 ${damaged}`);
    yield {
      text: say(
        `${stop}. Repair ${damaged} from the other nodes, in any order.${copies}`,
        `${stop}。用其他节点修复 ${damaged}，顺序不限。${copies}`,
      ),
      commands: needing('repair').flatMap((node) => [
        ...Array.from({ length: node.undos ?? 0 }, () => commandOn(node.log, 'undo')),
        commandOn(node.log, 'repair', ...withPeers(node, pathOf), '--dry-run'),
      ]),
    };
  }
  for (const node of needing('empty').slice(0, 1)) {
    const digests = isHere ? '' : say(' Each digest must be new.', '每份摘要都必须是新生成的。');
    const role = lead.log.elected ? [] : ['--role', 'slave'];
    const peers = withPeers(node, ({ log, name }) => (isHere ? log.store : `${name}.digest`));
    yield {
      text: say(
        `Stop ${node.name}, and have it copy the log anew.${digests}`,
        `停掉 ${node.name}，让它重新全量同步。${digests}`,
      ),
      commands: [commandOn(node.log, 'repair', ...role, '--empty', ...peers, '--dry-run')],
    };
  }
  for (const node of needing('compare'))
    yield {
      text: say(`See what to do about ${node.name}.`, `查看该如何处理 ${node.name}。`),
      commands: [`mqstore compare ${shellWord(lead.path)} ${shellWord(node.path)}`],
    };
}

/** Each batch is started once a node of the one before is master. */
function orderOfStarts(nodes: readonly Node[], lead: Node, size: number): number[][] {
  const isLevel = ({ log }: Node) => termOf(log) === termOf(lead.log) && endOf(log) === endOf(lead.log);
  const ranked = nodes.toSorted((a, b) => Number(isFurther(b.log, a.log)) - Number(isFurther(a.log, b.log)));
  const [level, majority] = [nodes.filter(isLevel), Math.floor(size / 2) + 1];
  // Under DLedger, those that lag can elect one of themselves if they are a majority, or if an empty one votes.
  const isFree = size - level.length < majority && nodes.every(({ log }) => log.pieces.length > 0);
  const early = isRaft(lead.log) ? (isFree ? nodes : ranked.slice(0, majority)) : lead.log.elected ? level : [lead];
  const batches = [early, nodes.filter((node) => !early.includes(node))];
  return batches.flatMap((batch) => (batch.length > 0 ? [batch.map(({ index }) => index).sort((a, b) => a - b)] : []));
}

function stepToStart(nodes: readonly Node[], [early = [], late]: number[][]): CompareStep[] {
  if (nodes.some(({ log }) => log.node?.isLive !== false)) return [];
  const names = (batch: number[]) => sayList(batch.map(nameOf));
  const text = late
    ? say(
        `Start ${names(early)} first, and ${names(late)} only once there is a master.`,
        `先启动 ${names(early)}，等选出 Master 之后再启动 ${names(late)}。`,
      )
    : say('Start them in any order.', '按任意顺序启动它们。');
  if (!late || !nodes.every(({ log }) => log.elected && !isRaft(log))) return [{ text, commands: [] }];
  // No store shows the controller's sync-state set.
  const unclean = say(
    `If there is none after a minute, the controller waits for ${names(late)}, which would cost what only ${names(early)} has. Run mqadmin updateControllerConfig -a CONTROLLER -k enableElectUncleanMaster -v true. That holds for all its groups, so set it back to false as soon as there is a master.`,
    `如果一分钟后仍没有 Master，说明 Controller 在等待 ${names(late)}，而那样会丢掉只有 ${names(early)} 才有的消息。请运行 mqadmin updateControllerConfig -a CONTROLLER -k enableElectUncleanMaster -v true。它对该 Controller 的所有副本组都生效，所以一选出 Master 就要改回 false。`,
  );
  return [text, unclean].map((each) => ({ text: each, commands: [] }));
}

function summarise(nodes: readonly Node[], lead: Node): string {
  const damaged = nodes.filter(({ log }) => !isSound(log)).map(({ name }) => name);
  const soundness =
    damaged.length === 0
      ? say('All logs are sound.', '所有节点的 CommitLog 都完好。')
      : say(
          `The ${damaged.length > 1 ? 'logs' : 'log'} of ${joinWithAnd(damaged)} ${damaged.length > 1 ? 'are' : 'is'} damaged.`,
          `${damaged.join('、')} 的 CommitLog 已损坏。`,
        );
  const isLevel = nodes.every(({ log }) => endOf(log) === endOf(lead.log) && termOf(log) === termOf(lead.log));
  return say(
    `${soundness} ${isLevel ? 'All have got equally far.' : `${lead.name} has got furthest.`}`,
    `${soundness}${isLevel ? '各节点进度相同。' : `${lead.name} 的进度最新。`}`,
  );
}
