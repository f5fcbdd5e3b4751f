import { say } from '../../formats/voice.js';
import type { Regainable } from '../../store/given-up.js';
import { otherSide, SIDES, type Pair, type Side } from '../../subjects/log/replicas/align.js';
import type { Differences } from '../../subjects/log/replicas/differences.js';
import { commandOn, type Replica } from '../../subjects/log/replicas/replica.js';
import { count, number } from '../../text/wording.js';
import type { CompareStep, GroupReport } from './report.js';
import { nameOf, otherName, recordsOf, type WayBack } from './sides.js';
import { lackedBy, type Tables } from './tables.js';
import type { Judgement } from './verdict.js';

/** What to run, in order. */
export function* advise(
  logs: Pair<Replica>,
  found: Differences,
  judgement: Judgement,
  waysBack: Pair<WayBack>,
  group: GroupReport | null,
): Generator<CompareStep> {
  const { verdict, keep, problems } = judgement;
  const sidesWith = (...codes: string[]) =>
    SIDES.filter((side) => problems.some((each) => each.side === side && codes.includes(each.code)));
  if (verdict === 'unrelated') {
    yield step(
      say(
        'Check that both are of one broker group. Neither can be repaired from the other, or follow it.',
        '请确认两者属于同一个副本组。它们不能互相修复，也不能互相跟随。',
      ),
    );
    return;
  }
  const undoing = SIDES.filter((side) => waysBack[side].givenUp);
  for (const side of group && verdict !== 'disjoint' ? [] : undoing)
    yield undoFirst(logs, side, waysBack[side].givenUp!);
  if (verdict === 'disjoint') {
    if (undoing.length === 0) yield* group?.next ?? [joinOrChoose(logs, keep, waysBack)];
    return;
  }

  yield* lookCloser(logs, found);
  const [cut] = sidesWith('rejoin-cuts');
  const own = found.fork?.first ?? (cut === undefined ? undefined : found.only[cut].after?.first);
  const [stranded] = sidesWith('rejoin-fails');
  // The steps for a group deal with its forks and holes.
  if (own !== undefined && !group) yield* repairFork(logs, stranded === undefined ? keep : null, own);
  else if (stranded !== undefined && !group) yield follow(logs, stranded);
  for (const side of sidesWith('replica-damaged').filter((each) => !undoing.includes(each)))
    if (!group || logs[side].node!.isLogSound) yield repairHoles(logs, side, found);
  if (found.altered) {
    const at = ['--from-offset', String(found.altered.first), '--limit', '1', '--json'];
    const commands = logs.flatMap((log) => [commandOn(log, 'dump', ...at), commandOn(log, 'verify')]);
    yield step(say('See which side has the altered record.', '查看哪一方的记录被改动了。'), ...commands);
  }
  for (const side of sidesWith('master-behind-slave').filter((each) => !undoing.includes(each))) {
    const text = say(
      `If ${nameOf(side)} is stopped, do not start it as master yet. Promote ${otherName(side)}, or give it back what its queues still point to, and compare again.`,
      `如果 ${nameOf(side)} 已停止，先不要把它作为 Master 启动。请提升 ${otherName(side)}，或者补回它的队列仍指向的记录，再重新对比。`,
    );
    yield fromPeer(logs, side, text);
  }
  const isDoomed = (side: Side) => own !== undefined && keep === otherSide(side);
  for (const side of sidesWith('promotion-stalls', 'promotion-skips').filter((each) => !isDoomed(each))) {
    const levels = logs[side].levels ?? [];
    const stalls = ({ cursor, max }: (typeof levels)[number]) => (cursor ?? 0n) > max;
    const recover = levels.some((level) => level.passed > 0 && !stalls(level)) ? ['--recover-skipped'] : [];
    const command = commandOn(logs[side], 'repair-delay', '--role', 'master', ...recover, '--dry-run');
    yield recover.length > 0 || levels.some(stalls)
      ? step(
          say(
            `Before ${nameOf(side)} starts as master, stop it and set its cursors right.`,
            `${nameOf(side)} 作为 Master 启动之前，请停掉它并修正其投递位点。`,
          ),
          command,
        )
      : step(
          say(
            `Before you give up ${otherName(side)}, save its pending messages.`,
            `放弃 ${otherName(side)} 之前，请保存它待投递的消息。`,
          ),
          commandOn(logs[otherSide(side)], 'dump', '--undelivered', '--json'),
        );
  }
  yield* group?.next.filter(({ commands }) => !commands[0]?.startsWith('mqstore compare')) ?? [];
}

/** A master's tables replace its slave's, so they matter only on a side that is or may become the master. */
export function* adviseOnTables(
  logs: Pair<Replica>,
  { verdict, keep, problems }: Judgement,
  tables: Tables,
): Generator<CompareStep> {
  const differing = problems.filter(({ code }) => code === 'tables-differ');
  const sides = SIDES.filter((side) => differing.some((each) => (each.side ?? side) === side));
  for (const side of sides.filter((each) => verdict !== 'forked' || keep !== otherSide(each))) {
    const [log, name, other] = [logs[side], nameOf(side), otherName(side)];
    const role = log.role === 'slave' ? ['--role', 'master'] : [];
    const when = say(
      `Before ${name} ${log.role === 'master' ? 'starts again' : 'starts as master'}`,
      `在 ${name} ${log.role === 'master' ? '再次启动' : '作为 Master 启动'}之前`,
    );
    const { topics, groups } = lackedBy(side, tables);
    const verify = commandOn(log, 'verify', ...role);
    if (topics.length + groups.length === 0) {
      yield step(
        say(
          `${when}, see whether its tables keep messages from consumers.`,
          `${when}，请查看它的配置表是否挡住了消息。`,
        ),
        verify,
      );
      continue;
    }
    const text = say(
      `${when}, stop it and restore its entries from ${other}. That leaves out those that ${name} may have deleted.`,
      `${when}，请停掉它，并从 ${other} 恢复它的条目。${name} 可能已删除的条目不会恢复。`,
    );
    yield fromPeer(logs, side, text, ...role);
  }
}

const step = (text: string, ...commands: string[]): CompareStep => ({ text, commands });

function follow(logs: Pair<Replica>, side: Side, when = ''): CompareStep {
  const [log, other] = [logs[side], logs[otherSide(side)]];
  const peer = log.layout && other.layout ? other.store : `${otherName(side)}.digest`;
  const text = say(
    `${when}Stop ${nameOf(side)}, and have it copy the log anew from ${otherName(side)}.${log.elected ? '' : " Make it that one's slave in its broker.conf."}`,
    `${when}停掉 ${nameOf(side)}，让它从 ${otherName(side)} 重新全量同步。${log.elected ? '' : '请在它的 broker.conf 中把它设为对方的 Slave。'}`,
  );
  return step(
    text,
    commandOn(log, 'repair', ...(log.elected ? [] : ['--role', 'slave']), '--empty', '--peer', peer, '--dry-run'),
  );
}

/** The repair reads the peer's log, so a digest cannot stand for it. */
function fromPeer(logs: Pair<Replica>, side: Side, text: string, ...flags: string[]): CompareStep {
  const peer = otherSide(side);
  const isHere = logs.every(({ layout }) => layout);
  const path = isHere ? logs[peer].store : `COPY-OF-${nameOf(peer)}`;
  const copy = isHere
    ? ''
    : say(
        ` ${path} is a mount or a copy of ${nameOf(peer)}'s store, on ${nameOf(side)}'s host.`,
        `${path} 是 ${nameOf(peer)} 的存储在 ${nameOf(side)} 主机上的挂载或拷贝。`,
      );
  return step(text + copy, commandOn(logs[side], 'repair', ...flags, '--peer', path, '--dry-run'));
}

function undoFirst(logs: Pair<Replica>, side: Side, { messages, id, undos }: Regainable): CompareStep {
  const [name, other] = [nameOf(side), otherName(side)];
  const repairs = undos > 1 ? say(`the last ${undos} repairs`, `最近 ${undos} 次修复`) : say('that repair', '那次修复');
  const text = say(
    `${other} has ${count(messages, 'message')} that ${name}'s repair ${id} gave up. Do not start ${name}, which ends the chance to get them back. Undo ${repairs}, and repair from ${other}.`,
    `${name} 的修复 ${id} 放弃了 ${number(messages)} 条消息，而 ${other} 还有。不要启动 ${name}，否则就再也找不回来了。请撤销${repairs}，再从 ${other} 修复。`,
  );
  const undo = Array.from({ length: undos }, () => commandOn(logs[side], 'undo'));
  return step(text, ...undo, ...fromPeer(logs, side, text).commands);
}

function joinOrChoose(logs: Pair<Replica>, keep: Side | null, waysBack: Pair<WayBack>): CompareStep {
  const loser = SIDES.find((side) => waysBack[side].hasLostPart);
  if (loser !== undefined) {
    const text = say(
      `Keep both: each has records that the other lacks. Stop ${nameOf(loser)}, and restore what it has lost from ${otherName(loser)}.`,
      `两边都要保留：各自都有对方缺少的记录。停掉 ${nameOf(loser)}，从 ${otherName(loser)} 恢复它丢失的部分。`,
    );
    return fromPeer(logs, loser, text);
  }
  const text = say(
    'If a log is in other folders, name them with --conf or --log-dir.',
    '如果 CommitLog 在其他目录，请用 --conf 或 --log-dir 指定。',
  );
  if (keep === null) return step(text);
  const [kept, other, records] = [nameOf(keep), otherName(keep), recordsOf(logs[otherSide(keep)])];
  const lacks =
    records > 0
      ? say(
          `, which lacks all of ${other}'s ${count(records, 'record')}`,
          `，它缺少 ${other} 的全部 ${number(records)} 条记录`,
        )
      : '';
  const anew = follow(logs, otherSide(keep), say(`Else keep ${kept}${lacks}. `, `否则保留 ${kept}${lacks}。`));
  if (records === 0 || logs.every(({ layout }) => layout)) return step(`${text} ${anew.text}`, ...anew.commands);
  const unseen = say(
    `A digest does not show whether ${other} has lost its last files: if its queues point to ${kept}'s records, a repair restores those.`,
    `从摘要看不出 ${other} 是否丢了最后几个文件：如果它的队列指向 ${kept} 的记录，修复可以恢复它们。`,
  );
  return fromPeer(
    logs,
    otherSide(keep),
    say(
      `${text} ${unseen} Else keep ${kept}${lacks}, and run repair on ${other} with --empty.`,
      `${text}${unseen}否则保留 ${kept}${lacks}，并对 ${other} 运行 repair，加上 --empty。`,
    ),
  );
}

/** For holes that no undo opens again. `verify` is silent about those that hold placeholders. */
function repairHoles(logs: Pair<Replica>, side: Side, { only }: Differences): CompareStep {
  const [log, name, other] = [logs[side], nameOf(side), otherName(side)];
  const cure = only[otherSide(side)].damaged;
  if (cure && log.isFilled) {
    const text = say(
      `${name} has placeholders in its holes, and no repair that can be undone for them. Save ${other}'s messages from there, to send them again with resend.`,
      `${name} 的空洞已被占位消息填补，且没有可撤销的修复。请保存 ${other} 在这些位置上的消息，再用 resend 重新发送。`,
    );
    return step(text, commandOn(logs[otherSide(side)], 'dump', '--from-offset', String(cure.first), '--json'));
  }
  if (cure) {
    const undo =
      log.layout && logs[otherSide(side)].layout
        ? ''
        : say(' Those that a repair has filled need its undo first.', '已被修复填补的空洞，需要先撤销那次修复。');
    return fromPeer(
      logs,
      side,
      say(
        `Stop ${name}, and restore its holes from ${other}.${undo}`,
        `停掉 ${name}，从 ${other} 恢复它的空洞。${undo}`,
      ),
    );
  }
  const exported = say(
    'A repair lists what it gave up in skipped.jsonl, in its folder.',
    '修复会把放弃的消息列在其目录下的 skipped.jsonl 中。',
  );
  const [verify, list] = [commandOn(log, 'verify'), commandOn(log, 'undo', '--list')];
  if (log.isFilled)
    return step(say(`${name}'s holes hold placeholders. ${exported}`, `${name} 的空洞中是占位消息。${exported}`), list);
  return log.layout
    ? step(say(`See what ${name} has lost.`, `查看 ${name} 丢了什么。`), verify)
    : step(say(`See what ${name} has lost. ${exported}`, `查看 ${name} 丢了什么。${exported}`), verify, list);
}

function* repairFork(logs: Pair<Replica>, keep: Side | null, offset: number): Generator<CompareStep> {
  const dump = (side: Side) => commandOn(logs[side], 'dump', '--from-offset', String(offset), '--json');
  if (keep === null) {
    const text = say(
      "Save both sides' own messages, and choose the side to keep. On the other, repair --empty --peer has it copy the log anew.",
      '请保存双方各自独有的消息，并选择保留哪一方。在另一方上，repair --empty --peer 会让它重新全量同步。',
    );
    yield step(text, ...SIDES.map(dump));
    return;
  }
  const stale = otherSide(keep);
  const [kept, cut] = [nameOf(keep), nameOf(stale)];
  if (logs.some(({ elected }) => elected)) {
    yield step(
      say(
        `Save ${cut}'s own messages. Start ${kept} first, or ${cut} may be elected. It cuts them off by itself when it follows ${kept}.`,
        `请保存 ${cut} 独有的消息。先启动 ${kept}，否则 ${cut} 可能当选。它跟随 ${kept} 时会自行截掉这些消息。`,
      ),
      dump(stale),
    );
    return;
  }
  yield step(
    say(
      `Check ${kept}: a lost tail can leave wrong units in its queues.`,
      `请检查 ${kept}：丢失尾部可能在队列中留下错误的条目。`,
    ),
    commandOn(logs[keep], 'verify'),
  );
  const demote =
    logs[stale].role === 'master'
      ? say(` Make it a slave in its broker.conf.`, '请在它的 broker.conf 中把它设为 Slave。')
      : '';
  const text = say(
    `Stop ${cut}, and cut it back to follow ${kept}.${demote} With --accept-loss in place of --dry-run, this exports ${cut}'s own messages first.`,
    `停掉 ${cut}，把它截断，以便跟随 ${kept}。${demote}把 --dry-run 换成 --accept-loss 执行时，会先导出 ${cut} 独有的消息。`,
  );
  yield fromPeer(logs, stale, text, '--role', 'slave');
}

function* lookCloser(logs: Pair<Replica>, { fork, unsure }: Differences): Generator<CompareStep> {
  const doubt = fork ? { start: fork.first, end: fork.last + 1 } : unsure.at(-1);
  if (!doubt || doubt.end === doubt.start + 1) return;
  const focus = ['--focus', `${doubt.start}-${doubt.end}`];
  const commands = SIDES.filter((side) => !logs[side].layout).map((side) =>
    commandOn(logs[side], 'compare', '--digest', `${nameOf(side)}.digest`, ...focus),
  );
  yield step(
    say(
      'To look closer, make new digests of that range, and compare again.',
      '要看得更细，请为该范围重新生成摘要，再对比一次。',
    ),
    ...commands,
  );
}
