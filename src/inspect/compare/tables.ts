import type { Digest, DigestTable } from '../../formats/digest/digest.js';
import { say } from '../../formats/voice.js';
import { SIDES, type Pair, type Side } from '../../subjects/log/replicas/align.js';
import { countNamed, isUserGroup } from '../../survey/config/names.js';
import { joinWithAnd } from '../../text/wording.js';
import { byName } from '../info/topics.js';
import type { CompareProblem, CompareReport, EntryDifference } from './report.js';
import { nameOf, otherName } from './sides.js';

export type Tables = Pick<CompareReport, 'topics' | 'groups' | 'offsets'>;

export function differingEntries(logs: Pair<Digest>, table: 'topics' | 'groups'): EntryDifference[] | null {
  const [a, b] = logs.map((log) => log[table]) as Pair<DigestTable | null>;
  if (!a || !b) return null;
  return [...new Set([...a.keys(), ...b.keys()])].sort(byName).flatMap((name): EntryDifference | [] => {
    const [ours, theirs] = [a.get(name), b.get(name)];
    if (!ours || !theirs) return { name, values: [ours ?? null, theirs ?? null] };
    const unlike = (one: typeof ours, other: typeof ours) =>
      Object.fromEntries(Object.entries(one).filter(([key, value]) => other[key] !== value));
    const values: EntryDifference['values'] = [unlike(ours, theirs), unlike(theirs, ours)];
    return values.some((each) => Object.keys(each!).length > 0) ? { name, values } : [];
  });
}

/** The topics and groups that only the other side has, and the groups of which only that has offsets. */
export function lackedBy(side: Side, { topics, groups, offsets }: Tables) {
  const absent = (rows: EntryDifference[] | null) =>
    (rows ?? []).flatMap(({ name, values }) => (values[side] ? [] : name));
  const unplaced = (offsets ?? []).flatMap(({ group, values }) =>
    values[side] === null && isUserGroup(group) ? group : [],
  );
  return { topics: absent(topics), groups: absent(groups), offsets: [...new Set(unplaced)] };
}

/** A slave copies its master's tables every few seconds, so none of this is an error. */
export function* tableProblems(tables: Tables): Generator<CompareProblem> {
  const problem = { code: 'tables-differ', severity: 'warning' } as const;
  const both = (topics: string[], groups: string[]) => [
    ...(topics.length > 0 ? [countNamed(topics, 'topic')] : []),
    ...(groups.length > 0 ? [countNamed(groups, 'group')] : []),
  ];
  for (const side of SIDES) {
    const { topics, groups, offsets } = lackedBy(side, tables);
    const lacked = both(topics, groups).concat(offsets.length > 0 ? `offsets of ${countNamed(offsets, 'group')}` : []);
    if (lacked.length > 0)
      yield {
        ...problem,
        side,
        message: say(
          `${nameOf(side)} lacks what ${otherName(side)}'s tables have: ${joinWithAnd(lacked)}.`,
          `${nameOf(side)} 缺少 ${otherName(side)} 的配置表中的这些条目：${joinWithAnd(lacked)}。`,
        ),
      };
  }
  const changed = (rows: EntryDifference[] | null) =>
    (rows ?? []).flatMap(({ name, values }) => (values.every(Boolean) ? name : []));
  const unlike = both(changed(tables.topics), changed(tables.groups));
  if (unlike.length > 0)
    yield {
      ...problem,
      message: say(
        `The two sides have other settings for ${joinWithAnd(unlike)}.`,
        `两边的配置不同：${joinWithAnd(unlike)}。`,
      ),
    };
}
