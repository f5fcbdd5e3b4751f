// In controller mode, a replica that joins its master first cuts its log back to where their epochs part. That place
// follows from the two epoch files, and not from which side has more.

import { say } from '../../formats/voice.js';
import { otherSide, SIDES, type Pair, type Side } from '../../subjects/log/replicas/align.js';
import type { Differences } from '../../subjects/log/replicas/differences.js';
import { endOf, type Replica } from '../../subjects/log/replicas/replica.js';
import { count, number } from '../../text/wording.js';
import { nameOf, otherName } from './sides.js';
import type { Judgement } from './verdict.js';

/** The end of the newest epoch that both have, by the shorter of the two. Undefined if they have none in common. */
function partingOf(logs: Pair<Replica>): number | undefined {
  const [ours, theirs] = logs.map((log) =>
    log.epochs!.map(({ epoch, start }, i, all) => ({ epoch, start, end: all[i + 1]?.start ?? endOf(log) })),
  );
  for (const { epoch, start, end } of ours!.toReversed()) {
    const same = theirs!.find((each) => each.epoch === epoch && each.start === start);
    if (same) return Math.min(end, same.end);
  }
  return undefined;
}

/** Adds to a judgement what a side cuts when it follows the other. */
export function judgeRejoin(logs: Pair<Replica>, found: Differences, judgement: Judgement): Judgement {
  const [a, b] = logs.map(({ epochs }) => epochs?.at(-1)?.epoch);
  if (a === undefined || b === undefined) return judgement;
  const { fork, only, countsAreExact } = found;
  const ownOf = (side: Side) => (only[side].forked?.records ?? 0) + (only[side].after?.records ?? 0);
  const records = (side: Side) =>
    say(
      `${countsAreExact ? '' : 'up to '}${count(ownOf(side), 'record')}`,
      `${countsAreExact ? '' : '最多 '}${number(ownOf(side))} 条记录`,
    );
  const adding = (sentence: string) => ({
    ...judgement,
    summary: say(`${judgement.summary} ${sentence}`, `${judgement.summary}${sentence}`),
  });
  const problem = (side: Side, code: 'rejoin-cuts' | 'rejoin-fails', message: string, messages?: number) => [
    { code, severity: 'error' as const, side, message, ...(messages !== undefined && { messages }) },
    ...judgement.problems,
  ];

  const side: Side = a < b ? 0 : 1;
  const [name, master] = [nameOf(side), otherName(side)];
  const parting = partingOf(logs);
  if (parting === undefined || (fork && parting > fork.last)) {
    const why =
      parting === undefined
        ? say('have no epoch in common', '没有共同的 epoch')
        : say('do not show the fork', '没有反映出分叉');
    const message = say(
      `The epoch files ${why}, so ${name} cannot find where to cut its log, and will not become a copy of ${master}.`,
      `两个 epoch 文件${why}，所以 ${name} 找不到截断 CommitLog 的位置，无法成为 ${master} 的副本。`,
    );
    return { ...judgement, problems: problem(side, 'rejoin-fails', message) };
  }
  if (a === b) {
    const ahead = SIDES.find((each) => ownOf(each) > 0);
    if (ahead === undefined) return judgement;
    return adding(
      say(
        `Both are in epoch ${a}. If ${otherName(ahead)} is elected before it has caught up, ${nameOf(ahead)} cuts its last ${records(ahead)}.`,
        `两者都处于 epoch ${a}。如果 ${otherName(ahead)} 还没追平就当选，${nameOf(ahead)} 会截掉最后 ${records(ahead)}。`,
      ),
    );
  }
  const later = say(
    `${master} is in epoch ${Math.max(a, b)}, and ${name} in ${Math.min(a, b)}.`,
    `${master} 处于 epoch ${Math.max(a, b)}，${name} 处于 ${Math.min(a, b)}。`,
  );
  if (ownOf(side) === 0)
    return adding(
      say(`${later} ${name} loses nothing when it rejoins.`, `${later}${name} 重新加入时不会丢失任何内容。`),
    );
  const message = say(
    `${later} When ${name} rejoins, it cuts its log at offset ${parting}, and with that ${records(side)} that ${master} lacks.`,
    `${later}${name} 重新加入时，会把 CommitLog 截断在偏移量 ${parting}，连同 ${master} 没有的 ${records(side)}。`,
  );
  return { ...judgement, keep: otherSide(side), problems: problem(side, 'rejoin-cuts', message, ownOf(side)) };
}
