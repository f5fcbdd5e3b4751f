import type { Regainable } from '../../store/given-up.js';
import { otherSide, SIDES, type Pair, type Side } from '../../subjects/log/replicas/align.js';
import type { Differences } from '../../subjects/log/replicas/differences.js';
import { commandOn, type Replica } from '../../subjects/log/replicas/replica.js';
import { count } from '../../text/wording.js';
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
    yield say('Check that both are of one broker group. Neither can be repaired from the other, or follow it.');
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
    yield say('See which side has the altered record.', ...commands);
  }
  for (const side of sidesWith('master-behind-slave').filter((each) => !undoing.includes(each))) {
    const text = `If ${nameOf(side)} is stopped, do not start it as master yet. Promote ${otherName(side)}, or give it back what its queues still point to, and compare again.`;
    yield fromPeer(logs, side, text);
  }
  const isDoomed = (side: Side) => own !== undefined && keep === otherSide(side);
  for (const side of sidesWith('promotion-stalls', 'promotion-skips').filter((each) => !isDoomed(each))) {
    const levels = logs[side].levels ?? [];
    const stalls = ({ cursor, max }: (typeof levels)[number]) => (cursor ?? 0n) > max;
    const recover = levels.some((level) => level.passed > 0 && !stalls(level)) ? ['--recover-skipped'] : [];
    const command = commandOn(logs[side], 'repair-delay', '--role', 'master', ...recover, '--dry-run');
    yield recover.length > 0 || levels.some(stalls)
      ? say(`Before ${nameOf(side)} starts as master, stop it and set its cursors right.`, command)
      : say(
          `Before you give up ${otherName(side)}, save its pending messages.`,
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
    const when = `Before ${name} ${log.role === 'master' ? 'starts again' : 'starts as master'}`;
    const { topics, groups } = lackedBy(side, tables);
    const verify = commandOn(log, 'verify', ...role);
    if (topics.length + groups.length === 0) {
      yield say(`${when}, see whether its tables keep messages from consumers.`, verify);
      continue;
    }
    const text = `${when}, stop it and restore its entries from ${other}. That leaves out those that ${name} may have deleted.`;
    yield fromPeer(logs, side, text, ...role);
  }
}

const say = (text: string, ...commands: string[]): CompareStep => ({ text, commands });

function follow(logs: Pair<Replica>, side: Side, when = ''): CompareStep {
  const [log, other] = [logs[side], logs[otherSide(side)]];
  const peer = log.layout && other.layout ? other.store : `${otherName(side)}.digest`;
  const text = `${when}Stop ${nameOf(side)}, and have it copy the log anew from ${otherName(side)}.${log.elected ? '' : " Make it that one's slave in its broker.conf."}`;
  return say(
    text,
    commandOn(log, 'repair', ...(log.elected ? [] : ['--role', 'slave']), '--empty', '--peer', peer, '--dry-run'),
  );
}

/** The repair reads the peer's log, so a digest cannot stand for it. */
function fromPeer(logs: Pair<Replica>, side: Side, text: string, ...flags: string[]): CompareStep {
  const peer = otherSide(side);
  const isHere = logs.every(({ layout }) => layout);
  const path = isHere ? logs[peer].store : `COPY-OF-${nameOf(peer)}`;
  const copy = isHere ? '' : ` ${path} is a mount or a copy of ${nameOf(peer)}'s store, on ${nameOf(side)}'s host.`;
  return say(text + copy, commandOn(logs[side], 'repair', ...flags, '--peer', path, '--dry-run'));
}

function undoFirst(logs: Pair<Replica>, side: Side, { messages, id, undos }: Regainable): CompareStep {
  const [name, other] = [nameOf(side), otherName(side)];
  const repairs = undos > 1 ? `the last ${undos} repairs` : 'that repair';
  const text = `${other} has ${count(messages, 'message')} that ${name}'s repair ${id} gave up. Do not start ${name}, which ends the chance to get them back. Undo ${repairs}, and repair from ${other}.`;
  const undo = Array.from({ length: undos }, () => commandOn(logs[side], 'undo'));
  return say(text, ...undo, ...fromPeer(logs, side, text).commands);
}

function joinOrChoose(logs: Pair<Replica>, keep: Side | null, waysBack: Pair<WayBack>): CompareStep {
  const loser = SIDES.find((side) => waysBack[side].hasLostPart);
  if (loser !== undefined) {
    const text = `Keep both: each has records that the other lacks. Stop ${nameOf(loser)}, and restore what it has lost from ${otherName(loser)}.`;
    return fromPeer(logs, loser, text);
  }
  const text = 'If a log is in other folders, name them with --conf or --log-dir.';
  if (keep === null) return say(text);
  const [kept, other, records] = [nameOf(keep), otherName(keep), recordsOf(logs[otherSide(keep)])];
  const lacks = records > 0 ? `, which lacks all of ${other}'s ${count(records, 'record')}` : '';
  const anew = follow(logs, otherSide(keep), `Else keep ${kept}${lacks}. `);
  if (records === 0 || logs.every(({ layout }) => layout)) return say(`${text} ${anew.text}`, ...anew.commands);
  const unseen = `A digest does not show whether ${other} has lost its last files: if its queues point to ${kept}'s records, a repair restores those.`;
  return fromPeer(
    logs,
    otherSide(keep),
    `${text} ${unseen} Else keep ${kept}${lacks}, and run repair on ${other} with --empty.`,
  );
}

/** For holes that no undo opens again. `verify` is silent about those that hold placeholders. */
function repairHoles(logs: Pair<Replica>, side: Side, { only }: Differences): CompareStep {
  const [log, name, other] = [logs[side], nameOf(side), otherName(side)];
  const cure = only[otherSide(side)].damaged;
  if (cure && log.isFilled) {
    const text = `${name} has placeholders in its holes, and no repair that can be undone for them. Save ${other}'s messages from there, to send them again with resend.`;
    return say(text, commandOn(logs[otherSide(side)], 'dump', '--from-offset', String(cure.first), '--json'));
  }
  if (cure) {
    const undo =
      log.layout && logs[otherSide(side)].layout ? '' : ' Those that a repair has filled need its undo first.';
    return fromPeer(logs, side, `Stop ${name}, and restore its holes from ${other}.${undo}`);
  }
  const exported = 'A repair lists what it gave up in skipped.jsonl, in its folder.';
  const [verify, list] = [commandOn(log, 'verify'), commandOn(log, 'undo', '--list')];
  if (log.isFilled) return say(`${name}'s holes hold placeholders. ${exported}`, list);
  return log.layout
    ? say(`See what ${name} has lost.`, verify)
    : say(`See what ${name} has lost. ${exported}`, verify, list);
}

function* repairFork(logs: Pair<Replica>, keep: Side | null, offset: number): Generator<CompareStep> {
  const dump = (side: Side) => commandOn(logs[side], 'dump', '--from-offset', String(offset), '--json');
  if (keep === null) {
    const text =
      "Save both sides' own messages, and choose the side to keep. On the other, repair --empty --peer has it copy the log anew.";
    yield say(text, ...SIDES.map(dump));
    return;
  }
  const stale = otherSide(keep);
  const [kept, cut] = [nameOf(keep), nameOf(stale)];
  if (logs.some(({ elected }) => elected)) {
    yield say(
      `Save ${cut}'s own messages. Start ${kept} first, or ${cut} may be elected. It cuts them off by itself when it follows ${kept}.`,
      dump(stale),
    );
    return;
  }
  yield say(`Check ${kept}: a lost tail can leave wrong units in its queues.`, commandOn(logs[keep], 'verify'));
  const demote = logs[stale].role === 'master' ? ` Make it a slave in its broker.conf.` : '';
  const text = `Stop ${cut}, and cut it back to follow ${kept}.${demote} With --accept-loss in place of --dry-run, this exports ${cut}'s own messages first.`;
  yield fromPeer(logs, stale, text, '--role', 'slave');
}

function* lookCloser(logs: Pair<Replica>, { fork, unsure }: Differences): Generator<CompareStep> {
  const doubt = fork ? { start: fork.first, end: fork.last + 1 } : unsure.at(-1);
  if (!doubt || doubt.end === doubt.start + 1) return;
  const focus = ['--focus', `${doubt.start}-${doubt.end}`];
  const commands = SIDES.filter((side) => !logs[side].layout).map((side) =>
    commandOn(logs[side], 'compare', '--digest', `${nameOf(side)}.digest`, ...focus),
  );
  yield say('To look closer, make new digests of that range, and compare again.', ...commands);
}
