import { say } from '../../formats/voice.js';
import type { RepairStep } from '../../plan/part.js';
import type { RepairResult } from '../../repair/executor/apply.js';
import type { RepairPlan } from '../../repair/plan.js';
import type { Finding } from '../../subjects/index.js';
import { shellWord } from '../../text/commands.js';
import { count, duration, excerpt, number } from '../../text/wording.js';
import { formatTime, type Zone } from '../../text/zone.js';
import { out } from '../terminal.js';
import { stepInChinese } from './chinese.js';
import { countFindings, renderFindings } from './findings.js';

const TOPICS_SHOWN = 10;
const STEPS_OF_A_KIND = 20;

export function renderPlan(
  { changesNeeded, provisional, steps, cost, atLeast, releases, skippedEarlier, notes }: RepairPlan,
  zone: Zone,
): void {
  if (changesNeeded) {
    renderPlanHeading(provisional);
    renderSteps(steps);
    if (releases.length > 0) {
      out.blank();
      const rows = releases.slice(0, TOPICS_SHOWN).map(({ topic, messages, oldest, newest }) => {
        const [from, to] = [newest, oldest].map((time) => duration(Date.now() - time));
        const age = from === to || newest - oldest < 60_000 ? to! : `${from!} to ${to!}`;
        return [excerpt(topic), number(messages), age, formatTime(oldest, zone)];
      });
      out.table(
        [
          say('Releases to topic', '启动后将投递到'),
          say('Messages', '消息数'),
          say('Age', '已滞留'),
          say('Oldest stored', '最早存储时间'),
        ],
        rows,
        [0, 2, 3],
      );
      if (releases.length > TOPICS_SHOWN)
        out.line(
          say(
            `  and ${count(releases.length - TOPICS_SHOWN, 'more topic')} (--json lists them)`,
            `  另有 ${number(releases.length - TOPICS_SHOWN)} 个 Topic（--json 会列出）`,
          ),
        );
    }
    out.blank();
    const losses = say(
      `${atLeast.skipped ? 'at least ' : ''}${number(cost.skipped)}`,
      `${atLeast.skipped ? '至少' : ''} ${number(cost.skipped)}`,
    );
    const repeats = say(
      `${atLeast.duplicated ? 'at least ' : cost.duplicated > 0 ? 'up to ' : ''}${number(cost.duplicated)}`,
      `${atLeast.duplicated ? '至少' : cost.duplicated > 0 ? '最多' : ''} ${number(cost.duplicated)}`,
    );
    out.line(
      say(
        `Messages: ${number(cost.recovered)} recovered, ${losses} lost, ${repeats} delivered twice.`,
        `消息：找回 ${number(cost.recovered)} 条，丢失${losses} 条，重复投递${repeats} 条。`,
      ),
      'bold',
    );
  } else if (cost.duplicated > 0) {
    out.notes(
      say(
        `${count(cost.duplicated, 'message')} will be delivered again, as undelivered ones lie before them.`,
        `有 ${number(cost.duplicated)} 条消息会重复投递，因为它们之前还有未投递的消息。`,
      ),
    );
  }
  if (skippedEarlier > 0)
    out.notes(
      say(
        `This leaves alone ${count(skippedEarlier, 'skipped message')}, of which the log shows no delivery.`,
        `有 ${number(skippedEarlier)} 条被跳过的消息保持原样，CommitLog 中没有它们的投递记录。`,
      ),
    );
  out.notes(...notes);
}

export function renderPlanHeading(provisional: boolean): void {
  out.blank();
  out.line(
    provisional
      ? say('Provisional plan, since the store is live or read-only:', '临时计划（存储正在使用或为只读）：')
      : say('Plan:', '计划：'),
  );
}

/** Of a long row of steps of one kind, the first few stand for all. */
function renderSteps(steps: readonly RepairStep[]): void {
  for (let first = 0, end = 0; first < steps.length; first = end) {
    while (steps[end]?.kind === steps[first]!.kind) end++;
    const until = end - first > STEPS_OF_A_KIND ? first + STEPS_OF_A_KIND - 2 : end;
    for (let i = first; i < until; i++) {
      const step = steps[i]!;
      out.paragraph(`  ${i + 1}. `, say(step.description, `${stepInChinese(step)}（${step.description}）`));
    }
    if (until < end)
      out.line(
        say(
          `  ${until + 1} to ${end}. More like these (--json lists them).`,
          `  ${until + 1} 到 ${end}. 更多同类步骤（--json 会列出）。`,
        ),
      );
  }
}

export function renderLeft(errors: Finding[]): void {
  out.blank();
  out.line(
    say(`This leaves ${count(countFindings(errors), 'error')}:`, `仍有 ${number(countFindings(errors))} 个错误：`),
    'red',
  );
  renderFindings(errors);
  out.blank();
}

interface Outcome {
  /** The flags that a run needs to apply the plan. */
  lacking: string[];
  left: Finding[];
  checksStore: boolean;
  /** Its master is elected, so the order of the starts matters. */
  isOfGroup: boolean;
  lacksRights: boolean;
  command: (name: string) => string;
}

export function renderOutcome(plan: RepairPlan, result: RepairResult, outcome: Outcome): void {
  const { lacking, left, checksStore, isOfGroup, lacksRights, command } = outcome;
  out.blank();
  if (!plan.changesNeeded) {
    const doubt = plan.provisional
      ? say(' (provisional, since the store is live or read-only)', '（存储正在使用或为只读，结果仅供参考）')
      : '';
    out.line(say(`Nothing to do${doubt}.`, `无需修复${doubt}。`), 'green');
  } else if (!result.applied) {
    const needs =
      lacking.length > 0
        ? say(`, and add ${lacking.map(shellWord).join(' ')}`, `，并加上 ${lacking.map(shellWord).join(' ')}`)
        : '';
    out.text(
      say(
        `Dry run: nothing was written. To apply the plan, ${lacksRights ? 'first get the access that the last note names, then ' : ''}drop --dry-run${needs}.`,
        `试运行：没有写入任何内容。要执行该计划，请${lacksRights ? '先取得最后一条注意事项所说的权限，再' : ''}去掉 --dry-run${needs}。`,
      ),
    );
  } else if (result.problems.length > 0) {
    out.line(say('The repair was applied, but its check failed:', '修复已执行，但复核没有通过：'), 'red');
    for (const problem of result.problems) out.paragraph('  - ', problem);
    out.line(
      say(`Do not start the broker. Take it back: ${command('undo')}`, `不要启动 Broker。请撤销它：${command('undo')}`),
    );
    return;
  } else {
    out.line(say('Repaired, and checked.', '已修复，并已复核。'), 'green');
    if (result.backup !== undefined) out.line(say(`  Originals: ${result.backup}`, `  修复前的备份：${result.backup}`));
    if (result.exportFile !== undefined)
      out.line(say(`  Lost:      ${result.exportFile}`, `  丢失消息的残留内容已导出到：${result.exportFile}`));
    if (result.id !== undefined)
      out.line(
        say(
          `  Undo:      ${command('undo')}  (until a broker has run)`,
          `  撤销：${command('undo')}  （须在 Broker 再次运行之前）`,
        ),
      );
  }
  if (left.length > 0) {
    renderLeft(left);
    out.line(
      say(
        `Do not start the broker before ${countFindings(left) === 1 ? 'it is' : 'they are'} dealt with.`,
        '处理完之前不要启动 Broker。',
      ),
      'red',
    );
  } else if (plan.otherErrors.length > 0) {
    const codes = [...new Set(plan.otherErrors.map(({ code }) => code))].join(', ');
    out.text(
      say(
        `The store has ${count(countFindings(plan.otherErrors), 'other error')} (${codes}). Before you start the broker, run \`${command('verify')}\`.`,
        `存储还有 ${number(countFindings(plan.otherErrors))} 个其他错误（${codes}）。启动 Broker 之前，请运行 \`${command('verify')}\`。`,
      ),
    );
  } else if (result.applied && !checksStore) {
    out.text(
      say(
        `The log was not checked. Before you start the broker, run \`${command('verify')}\`.`,
        `CommitLog 未经检查。启动 Broker 之前，请运行 \`${command('verify')}\`。`,
      ),
    );
  } else if (result.applied && isOfGroup) {
    out.text(
      say(
        'Repair the other replicas too, if there are any. Then `mqstore compare` on all their stores gives the order in which to start them.',
        '先不要启动。如果还有其他副本，请先修复它们，再把所有副本的存储交给 `mqstore compare`，按它给出的顺序启动。',
      ),
    );
  } else if (result.applied) {
    out.text(
      say(
        `${plan.notes.length > 0 ? 'See the notes above. Then' : 'Now'} start the broker. To confirm, run \`${command('verify')}\` a minute later: nothing should be stuck.`,
        `${plan.notes.length > 0 ? '请先看上面的注意事项，然后' : '现在可以'}启动 Broker。一分钟后运行 \`${command('verify')}\` 确认：不应再有卡住的消息。`,
      ),
    );
  }
}
