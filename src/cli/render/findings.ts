import { say, voice } from '../../formats/voice.js';
import { CATALOGUE, type Finding } from '../../subjects/index.js';
import { count, number } from '../../text/wording.js';
import { out } from '../terminal.js';
import { groupBy, SEVERITIES } from './common.js';

const SHOWN_OF_A_KIND = 4;
const STYLES = { error: 'red', warning: 'yellow', info: 'dim' } as const;

/** By command, the line that refers to where it has been printed. */
type Printed = Map<string, string>;

export function countFindings(findings: readonly Finding[]): number {
  return findings.reduce((sum, { standsFor = 1 }) => sum + standsFor, 0);
}

/** Errors come in the order in which they must be dealt with. */
export function renderFirstStep(findings: readonly Finding[]): Printed {
  const first = findings.find(({ severity }) => severity === 'error');
  if (!first) return new Map();
  const { remedy, command } = first;
  const served = findings.filter(
    (each) => each === first || (each.severity === 'error' && command && each.command === command),
  );
  const codes = [...new Set(served.map(({ code }) => code))];
  out.paragraph(
    say('Do first: ', '第一步：'),
    say(`${remedy} (${codes.join(', ')})`, `${remedy}（${codes.join('、')}）`),
    'bold',
  );
  if (command !== undefined) out.command(command);
  out.blank();
  return new Map(
    command === undefined ? [] : [[command, say('  The command is at the top.', '  执行上方“第一步”给出的命令。')]],
  );
}

/** Findings of one kind share a heading. Those with the same remedy say it once, and each command is printed once. */
export function renderFindings(findings: readonly Finding[], printed: Printed = new Map()): void {
  for (const all of groupBy(findings, ({ severity, code }) => `${severity} ${code}`).values()) {
    const { severity, code } = all[0]!;
    out.blank();
    out.line(`${SEVERITIES[severity]} ${code}`, STYLES[severity]);
    // The details are in English only.
    if (voice.language !== 'en') out.paragraph('  ', CATALOGUE[code].meaning);
    const shown = all.slice(0, SHOWN_OF_A_KIND);
    const groups = [...groupBy(shown, ({ remedy }) => (severity === 'info' ? '' : remedy)).values()];
    const hidden = countFindings(all.slice(SHOWN_OF_A_KIND));
    for (const group of groups) renderGroup(group, group === groups.at(-1) ? hidden : 0, printed);
  }
}

function renderGroup(shown: Finding[], hidden: number, printed: Printed): void {
  const { severity, code, remedy } = shown[0]!;
  const distinct = (field: 'consequence' | 'command') => new Set(shown.flatMap((finding) => finding[field] ?? []));
  for (const finding of shown) out.paragraph('  - ', `${finding.message}${whereIs(finding)}`);
  if (hidden > 0)
    out.line(
      say(
        `  - and ${count(hidden, 'other')} like these (--json lists more)`,
        `  - 另有 ${number(hidden)} 项同类问题（--json 会列出更多）`,
      ),
    );
  if (severity === 'info') return;
  for (const consequence of distinct('consequence')) out.paragraph(say('  Risk: ', '  风险：'), consequence);
  out.paragraph(say('  Fix:  ', '  处理：'), remedy);
  const commands = [...distinct('command')];
  for (const reference of new Set(commands.flatMap((command) => printed.get(command) ?? []))) out.line(reference);
  for (const command of commands.filter((each) => !printed.has(each))) {
    out.command(command);
    printed.set(command, say(`  The command is above, under ${code}.`, `  命令见上文的 ${code}。`));
  }
}

function whereIs({ file, filePosition, message }: Finding): string {
  if (file === undefined || message.includes(file)) return '';
  return ` (${file}${filePosition === undefined ? '' : `, byte ${filePosition}`})`;
}
