import { BLANK_HEADER_SIZE } from '../../formats/commit-log/layout.js';
import { say } from '../../formats/voice.js';
import { blankEndsFile } from '../../store/log/log-reader.js';
import { otherSide, SIDES, type Pair, type Side } from '../../subjects/log/replicas/align.js';
import { sideThatWentOn, type Differences, type Fork } from '../../subjects/log/replicas/differences.js';
import { endOf, type Replica } from '../../subjects/log/replicas/replica.js';
import { count, duration, number, sayRecords, size } from '../../text/wording.js';
import type { CompareProblem, CompareReport, CompareVerdict } from './report.js';
import { nameOf, otherName, type WayBack } from './sides.js';

export type Judgement = Pick<CompareReport, 'verdict' | 'summary' | 'keep' | 'problems'>;

export function judge(logs: Pair<Replica>, found: Differences, waysBack: Pair<WayBack>): Judgement {
  const { fork, isRelated } = found;
  if (!isRelated && fork) {
    const summary = say(
      'The logs have no record in common where they overlap. They are of different broker groups, or parted before the later one begins.',
      '两边的 CommitLog 在重叠的范围内没有共同的记录。它们属于不同的副本组，或在较晚的那份开始之前就已分叉。',
    );
    return failed('unrelated', 'logs-unrelated', summary, null);
  }
  if (!isRelated) return judgeDisjoint(logs, waysBack);
  const judgement = fork ? judgeFork(fork, found) : judgeOneLog(logs, found);
  judgement.problems.push(...damageProblems(logs, found));
  if (judgement.verdict === 'damaged')
    judgement.summary = say(
      `One log, with damage and no fork. ${judgement.summary}`,
      `同一份日志，有损坏，没有分叉。${judgement.summary}`,
    );
  return judgement;
}

function failed(verdict: CompareVerdict, code: CompareProblem['code'], summary: string, keep: Side | null): Judgement {
  return { verdict, summary, keep, problems: [{ code, severity: 'error', message: summary }] };
}

function judgeDisjoint(logs: Pair<Replica>, waysBack: Pair<WayBack>): Judgement {
  const disjoint = (summary: string, keep: Side | null = null) => failed('disjoint', 'logs-disjoint', summary, keep);
  const empty = SIDES.filter((side) => logs[side].pieces.length === 0);
  if (empty.length > 0) {
    const summary = say(
      `${empty.length === 2 ? 'Neither side has any' : `${nameOf(empty[0]!)} has no`} records, so there is nothing to compare.`,
      `${empty.length === 2 ? '两边都' : `${nameOf(empty[0]!)} `}没有记录，无从对比。`,
    );
    return disjoint(summary, empty.length === 2 ? null : otherSide(empty[0]!));
  }
  const newer: Side = logs[0].start > logs[1].start ? 0 : 1;
  const [name, older] = [nameOf(newer), otherName(newer)];
  const [newLog, oldLog] = [logs[newer], logs[otherSide(newer)]];
  const gap = newLog.start - endOf(oldLog);
  const isNext = gap >= 0 && adjoins(oldLog, newLog);
  const where =
    gap < 0
      ? say(
          'The logs overlap, but no record there could be compared.',
          '两边的 CommitLog 有重叠，但其中没有可对比的记录。',
        )
      : isNext
        ? say(
            `The logs do not overlap: ${name} begins just where ${older}'s last file ends.`,
            `两边的 CommitLog 没有重叠：${name} 恰好从 ${older} 最后一个文件的末尾开始。`,
          )
        : say(
            `The logs do not overlap: ${older} ends ${size(gap)} before ${name} begins.`,
            `两边的 CommitLog 没有重叠：${older} 的末尾比 ${name} 的起点早 ${size(gap)}。`,
          );
  const loser = SIDES.find((side) => waysBack[side].hasLostPart || waysBack[side].givenUp);
  if (loser !== undefined) {
    const evidence = waysBack[loser].hasLostPart
      ? say('queues point to', '队列指向了')
      : say('repairs gave up', '修复放弃了');
    const summary = say(
      `${where} ${nameOf(loser)}'s ${evidence} records of ${otherName(loser)}, so they are one log, of which ${nameOf(loser)} has lost a part.`,
      `${where}${nameOf(loser)} 的${evidence} ${otherName(loser)} 的记录，所以它们是同一份日志，而 ${nameOf(loser)} 丢了一部分。`,
    );
    return disjoint(summary);
  }
  if (gap < 0) return disjoint(where);
  const behind = isNext
    ? ''
    : say(` If they are, ${older} is too far behind to catch up.`, `如果是，${older} 落后太多，无法追平。`);
  const summary = say(
    `${where} Nothing shows that they are one log.${behind}`,
    `${where}无法证明它们是同一份日志。${behind}`,
  );
  const [ours, theirs] = [newLog.pieces[0]!, oldLog.pieces.at(-1)!];
  return disjoint(summary, ours.firstTime >= theirs.lastTime ? newer : null);
}

/** The blank that closes a full file is no gap. A digest shows it only by a next record that would not have fitted. */
function adjoins(older: Replica, newer: Replica): boolean {
  const [end, { layout }] = [endOf(older), older];
  if (layout) return end === newer.start || (newer.start - end <= layout.logFileSize && blankEndsFile(layout, end));
  const next = newer.pieces[0]!;
  return newer.start - end < BLANK_HEADER_SIZE + (next.end - next.first) / next.records;
}

function judgeFork(fork: Fork, found: Differences): Judgement {
  const { only, countsAreExact } = found;
  const where =
    fork.first === fork.last
      ? say(`at offset ${fork.first}`, `在偏移量 ${fork.first} 处`)
      : say(
          `between offsets ${fork.first} and ${fork.last} (${size(fork.last - fork.first)}), which is as close as a digest tells`,
          `在偏移量 ${fork.first} 到 ${fork.last} 之间（${size(fork.last - fork.first)}，摘要只能精确到这个程度）`,
        );
  const wentOn = sideThatWentOn(found);
  const own = (side: Side) =>
    (countsAreExact ? '' : say('up to ', '最多 ')) + sayRecords(only[side].forked?.records ?? 0);
  let story: string = say(`A has ${own(0)} of its own, and B has ${own(1)}.`, `A 独有 ${own(0)}，B 独有 ${own(1)}。`);
  if (wentOn !== undefined) {
    const stale = otherSide(wentOn);
    const pause = duration(fork.own[wentOn]!.firstTime - only[stale].forked!.lastTime);
    story = say(
      `${nameOf(stale)} has ${own(stale)} that ${nameOf(wentOn)} lost or never got. ${nameOf(wentOn)} went on without them ${pause} later.`,
      `${nameOf(stale)} 有 ${own(stale)}是 ${nameOf(wentOn)} 丢失或从未收到的。${pause} 之后，${nameOf(wentOn)} 在没有它们的情况下继续写入。`,
    );
    if (fork.rejoinsAt !== undefined)
      story += say(
        ` From offset ${fork.rejoinsAt} on, ${nameOf(stale)} copied it again.`,
        `从偏移量 ${fork.rejoinsAt} 起，${nameOf(stale)} 又开始同步它。`,
      );
  } else if (countsAreExact)
    story += say(
      ' Their times overlap, so both may have been master at once.',
      '两者的时间有重叠，可能曾同时是 Master。',
    );
  return failed(
    'forked',
    'logs-forked',
    say(`The logs fork ${where}. ${story}`, `两边的 CommitLog ${where}分叉。${story}`),
    wentOn ?? null,
  );
}

function judgeOneLog(logs: Pair<Replica>, { only, altered, unsure }: Differences): Judgement {
  const having = (reason: 'before' | 'after' | 'damaged') => SIDES.filter((side) => only[side][reason]);
  const [[ahead], [earlier], whole] = [having('after'), having('before'), having('damaged')];
  const problems: CompareProblem[] = [];
  const sentences = [];
  if (earlier !== undefined)
    sentences.push(
      say(
        `${otherName(earlier)} begins ${count(only[earlier].before!.records, 'record')} later: it joined late, or has deleted its older files.`,
        `${otherName(earlier)} 的起点晚了 ${number(only[earlier].before!.records)} 条记录：它是后加入的，或已删除较早的文件。`,
      ),
    );
  if (ahead !== undefined) {
    const behind = otherSide(ahead);
    const { records, lastTime } = only[ahead].after!;
    const span = duration(lastTime - logs[behind].pieces.at(-1)!.lastTime);
    sentences.push(
      say(
        `${nameOf(behind)} is ${count(records, 'record')} behind, which is ${span} of the log.`,
        `${nameOf(behind)} 落后 ${number(records)} 条记录，相当于 ${span} 的日志。`,
      ),
    );
    const isMasterBehind = logs[behind].role === 'master' && logs[ahead].role !== 'master' && !logs[behind].elected;
    if (isMasterBehind) {
      const message = say(
        `${nameOf(behind)} is the master, and lacks the last ${count(records, 'record')} of ${nameOf(ahead)}. Unless it was running and was read first, it has lost its tail, and its next message forks the logs.`,
        `${nameOf(behind)} 是 Master，却缺少 ${nameOf(ahead)} 最后的 ${number(records)} 条记录。除非它当时在运行且先被读取，否则它丢了尾部，下一条消息就会让日志分叉。`,
      );
      problems.push({ code: 'master-behind-slave', severity: 'warning', side: behind, message });
    }
  }
  if (whole.length > 0 || altered) {
    const isBest = whole.length === 1 && !altered && ![ahead, earlier].includes(otherSide(whole[0]!));
    const keep = isBest ? whole[0]! : null;
    return { verdict: 'damaged', summary: sentences.join(' '), keep, problems };
  }
  const lead =
    unsure.length > 0
      ? say('The logs are consistent as far as they could be compared.', '在可对比的范围内，两边的 CommitLog 一致。')
      : say('The logs are consistent.', '两边的 CommitLog 一致。');
  const verdict = ahead !== undefined ? 'lagging' : earlier !== undefined ? 'late-joiner' : 'same';
  const summary = [
    lead,
    ...(verdict === 'same' ? [say('Both have the same records.', '两者的记录相同。')] : sentences),
  ].join(' ');
  return { verdict, summary, keep: ahead ?? earlier ?? null, problems };
}

function* damageProblems(logs: Pair<Replica>, found: Differences): Generator<CompareProblem> {
  const { only, altered, fork, unsure, countsAreExact } = found;
  for (const side of SIDES) {
    const lacking = only[otherSide(side)].damaged;
    // A forked slave that ran on has half a record where it resumed, which the fork explains.
    const isInFork = (start: number) => fork !== undefined && start >= fork.first && start < (fork.rejoinsAt ?? 0);
    const holes = logs[side].holes.filter(({ start }) => !isInFork(start));
    if (!holes[0]) continue;
    const where = say(
      `${nameOf(side)} has ${count(holes.length, 'hole')} in its log, from offset ${holes[0].start}`,
      `${nameOf(side)} 的日志从偏移量 ${holes[0].start} 起有 ${number(holes.length)} 个空洞`,
    );
    const [other, name] = [logs[otherSide(side)], otherName(side)];
    const outside = holes.filter(({ start, end }) => end <= other.start || start >= endOf(other)).length;
    const beyond =
      outside > 0
        ? say(` Its log does not reach ${count(outside, 'hole')}.`, `有 ${number(outside)} 个空洞不在它的日志范围内。`)
        : '';
    const problem = { code: 'replica-damaged', severity: lacking ? 'error' : 'warning', side } as const;
    if (lacking) {
      const message = say(
        `${where}. ${name} has ${count(lacking.records, 'record')} of those lost, from offset ${lacking.first}.${beyond}`,
        `${where}。${name} 有其中丢失的 ${number(lacking.records)} 条记录，从偏移量 ${lacking.first} 起。${beyond}`,
      );
      yield { ...problem, messages: lacking.records, message };
    } else
      yield { ...problem, message: say(`${where}, which the other side cannot fill.`, `${where}，另一方无法填补。`) };
  }
  if (altered) {
    const message = say(
      `${countsAreExact ? '' : 'Up to '}${count(altered.records, 'record')} from offset ${altered.first} on: the same messages, with other bytes in a field that no CRC covers. One side is damaged there.`,
      `从偏移量 ${altered.first} 起${countsAreExact ? '' : '最多'}有 ${number(altered.records)} 条记录：消息相同，但没有 CRC 保护的字段不同。其中一方在那里损坏了。`,
    );
    yield { code: 'records-altered', severity: 'error', message };
  }
  if (unsure[0] && !fork) {
    const bytes = unsure.reduce((sum, { start, end }) => sum + end - start, 0);
    const message = say(
      `A digest is too coarse to rule out a fork in ${number(bytes)} bytes of the log, from offset ${unsure[0].start}.`,
      `摘要太粗略，无法排除从偏移量 ${unsure[0].start} 起的 ${number(bytes)} 字节日志中有分叉。`,
    );
    yield { code: 'not-compared', severity: 'warning', message };
  }
}
