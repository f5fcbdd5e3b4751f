import type { Digest, DigestLevel } from '../../formats/digest/digest.js';
import { say } from '../../formats/voice.js';
import { otherSide, SIDES, type Pair } from '../../subjects/log/replicas/align.js';
import { count, number } from '../../text/wording.js';
import { byName } from '../info/topics.js';
import type { CompareProblem, CompareReport } from './report.js';
import { nameOf, otherName } from './sides.js';

export function differingCursors([a, b]: Pair<Digest>): CompareReport['cursors'] {
  if (!a.levels || !b.levels) return null;
  const tables = [a.levels, b.levels].map((levels) => new Map(levels.map(({ level, cursor }) => [level, cursor])));
  return [...new Set(tables.flatMap((table) => [...table.keys()]))]
    .sort((x, y) => x - y)
    .map((level) => ({ level, values: tables.map((table) => table.get(level) ?? null) as Pair<bigint | null> }))
    .filter(({ values }) => (values[0] ?? 0n) !== (values[1] ?? 0n));
}

export function differingOffsets(logs: Pair<Digest>): CompareReport['offsets'] {
  if (logs.some(({ offsets }) => !offsets)) return null;
  const rows = new Map<string, NonNullable<CompareReport['offsets']>[number]>();
  for (const side of SIDES) {
    for (const { group, topic, queueId, offset } of logs[side].offsets!) {
      const key = `${group}@${topic}/${queueId}`;
      if (!rows.has(key)) rows.set(key, { group, topic, queueId, values: [null, null] });
      rows.get(key)!.values[side] = offset;
    }
  }
  return [...rows.values()]
    .filter(({ values }) => values[0] !== values[1])
    .filter(({ values }) => SIDES.every((side) => values[side] !== null || logs[side].hasAllOffsets))
    .sort((x, y) => byName(x.group, y.group) || byName(x.topic, y.topic) || x.queueId - y.queueId);
}

/** A slave copies its master's cursors whatever its own queues hold, and nothing shows that until it is promoted. */
export function* promotionProblems(logs: Pair<Digest>): Generator<CompareProblem> {
  for (const side of SIDES) {
    const [log, other] = [logs[side], logs[otherSide(side)]];
    const problem = (code: CompareProblem['code'], level: number, messages: number, text: string): CompareProblem => {
      return {
        code,
        severity: 'warning',
        side,
        level,
        messages,
        message: say(`As master, ${nameOf(side)} would ${text}`, `${nameOf(side)} 成为 Master 后会${text}`),
      };
    };
    for (const { level, cursor, max, passed } of log.levels ?? []) {
      if (cursor !== null && cursor > max) {
        const text = say(
          `stall at delay level ${level}: its cursor is ${number(cursor)}, and its queue ends at ${number(max)}.`,
          `卡在延迟级别 ${level}：投递位点是 ${number(cursor)}，而队列只到 ${number(max)}。`,
        );
        const later =
          passed > 0
            ? say(
                ` From 4.9.2 on it would skip ${count(passed, 'message')} instead.`,
                `从 4.9.2 起，则会跳过 ${number(passed)} 条消息。`,
              )
            : '';
        yield problem(
          'promotion-stalls',
          level,
          passed,
          text + (later || say(' From 4.9.2 on it would move the cursor.', '从 4.9.2 起，它会修正该位点。')),
        );
      } else if (passed > 0) {
        const text = say(
          `skip ${count(passed, 'delayed message')} at level ${level}: its cursor has passed them, and its log does not have their deliveries.`,
          `跳过延迟级别 ${level} 的 ${number(passed)} 条延迟消息：投递位点已越过它们，而 CommitLog 中没有其投递记录。`,
        );
        yield problem('promotion-skips', level, passed, text);
      }
    }
    if (!log.levels || log.start <= other.start) continue;
    for (const theirs of other.levels ?? []) {
      const ours = log.levels.find(({ level }) => level === theirs.level);
      const absent = parkedBefore(ours, theirs);
      if (absent <= 0) continue;
      const text = say(
        `never deliver ${count(absent, 'delayed message')} at level ${theirs.level}: they are pending on ${otherName(side)}, and not in its own log.`,
        `永远不投递延迟级别 ${theirs.level} 的 ${number(absent)} 条延迟消息：它们在 ${otherName(side)} 上等待投递，却不在它自己的 CommitLog 中。`,
      );
      yield problem('promotion-skips', theirs.level, absent, text);
    }
  }
}

/** How many of the other side's pending messages lie before the first that a late joiner has. */
function parkedBefore(ours: DigestLevel | undefined, theirs: DigestLevel): number {
  const firstHeld = ours && ours.max > 0 ? ours.min : Infinity;
  return Math.min(firstHeld, theirs.max) - theirs.next;
}
