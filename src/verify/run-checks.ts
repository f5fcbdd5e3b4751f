import type { DraftFinding, Remedy, Severity } from '../findings/finding.js';
import { CATALOGUE, SUBJECTS, type Finding } from '../subjects/index.js';
import type { CheckContext } from '../subjects/subject.js';
import type { Named } from '../text/commands.js';
import { count } from '../text/wording.js';
import { Adviser, commandOf } from './advise.js';
import type { PartialView } from './denied.js';

const MAX_OF_A_KIND = 100;
const SEVERITIES: Severity[] = ['error', 'warning', 'info'];

/** `known` are findings from outside the survey. */
export function runChecks(context: CheckContext, known: DraftFinding[] = [], view?: PartialView): Finding[] {
  const adviser = new Adviser(context);
  const kinds = new Map<string, { kept: Finding[]; more: number; messages: number }>();
  let lists = [known, ...SUBJECTS.map(({ check }) => check(context))];
  if (view) lists = [view.sift(lists.flatMap((drafts) => [...drafts])), view.findings()].reverse();
  for (const drafts of lists) {
    for (let draft of drafts) {
      for (const { restate } of SUBJECTS) if (restate) draft = { ...draft, ...restate(draft, context) };
      const key = `${draft.code} ${draft.severity}`;
      const kind = kinds.get(key) ?? { kept: [], more: 0, messages: 0 };
      kinds.set(key, kind);
      if (kind.kept.length < MAX_OF_A_KIND) {
        kind.kept.push(wordFinding(draft, adviser.remedyFor(draft), context));
      } else {
        kind.more++;
        kind.messages += draft.messages ?? 0;
      }
    }
  }
  // A report's size does not follow the amount of damage: past the limit, one finding stands for the rest of its kind.
  const findings = [...kinds.values()].flatMap(({ kept, more, messages }) => {
    const { code, severity } = kept[0]!;
    const { consequence, remedy } = CATALOGUE[code];
    const message = `${count(more, 'more finding')} of this kind.`;
    const rest = { code, severity, message, messages: messages || undefined, consequence, remedy, standsFor: more };
    return more > 0 ? [...kept, rest] : kept;
  });
  return findings.sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
}

const OF_REMEDY: readonly string[] = [
  'remedy',
  'run',
  'shell',
  'needs',
  'otherwise',
  'anyway',
] satisfies (keyof DraftFinding)[];

export function wordFinding(draft: DraftFinding, remedy: Remedy, store: Named): Finding {
  const facts = Object.fromEntries(Object.entries(draft).filter(([key]) => !OF_REMEDY.includes(key)));
  return { ...(facts as unknown as Finding), remedy: remedy.remedy, command: commandOf(remedy, store) };
}
