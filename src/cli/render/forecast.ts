import { amount, destroyed, isHarmless, type Forecast, type StartOutcome } from '../../broker/report.js';
import { say } from '../../formats/voice.js';
import { describeSpans } from '../../releases/spans.js';
import { count, duration, number, uncapitalise } from '../../text/wording.js';
import { out } from '../terminal.js';
import { amountInChinese, effectInChinese } from './chinese.js';
import { groupBy } from './common.js';

const releasesOf = (outcomes: readonly StartOutcome[]) => describeSpans(outcomes.flatMap(({ releases }) => releases));

/** What cannot wait until the user has read the rest. */
export function renderAlarm({ outcomes, expiring }: Forecast, live: boolean, hasErrors: boolean): void {
  const harmful = outcomes.filter(destroyed);
  const dangers = [];
  if (harmful.length > 0) {
    const cuts = harmful.map((outcome) => destroyed(outcome)!).sort((a, b) => b.messages - a.messages);
    const { messages, precision } = cuts[0]!;
    const loss = say(
      `${messages === cuts.at(-1)!.messages ? '' : 'up to '}${amount(messages, precision, 'good message')}`,
      `${amountInChinese({ messages, precision: messages === cuts.at(-1)!.messages ? precision : 'at-most' })}完好的消息`,
    );
    dangers.push(
      say(
        `The next start destroys ${loss}${harmful.length < outcomes.length ? ` on ${releasesOf(harmful)}` : ''}.`,
        `${harmful.length < outcomes.length ? `在 ${releasesOf(harmful)} 上，` : ''}下次启动会毁掉${loss}。`,
      ),
    );
  }
  if (expiring) {
    const wait = expiring.at - Date.now();
    const when =
      wait > 0 ? say(`expire in ${duration(wait)}`, `将在 ${duration(wait)} 后过期`) : say('have expired', '已经过期');
    const what = count(expiring.messages, 'stuck or skipped message');
    dangers.push(
      say(
        `Retention is about to delete ${what}: their log files ${when}. Raise fileReservedTime to gain time.`,
        `过期清理即将删除 ${number(expiring.messages)} 条卡住或被跳过的消息：它们的 CommitLog 文件${when}。调高 fileReservedTime 可以争取时间。`,
      ),
    );
  }
  if (dangers.length === 0) return;
  const whileLive =
    harmful.length > 0 ? say('do not restart the broker', '不要重启 Broker') : say('then the broker', '再停掉 Broker');
  const isOfOtherRelease = !hasErrors && !expiring && harmful.length < outcomes.length;
  if (isOfOtherRelease)
    out.line(
      say(
        `DANGER: do not start ${releasesOf(harmful)} on this store.`,
        `危险：不要在这份存储上启动 ${releasesOf(harmful)}。`,
      ),
      'red',
    );
  else
    out.line(
      say(
        `DANGER: stop the supervisor, and ${live ? whileLive : 'do not start the broker'}.`,
        `危险：请停掉会自动拉起 Broker 的守护程序（如 systemd），${live ? whileLive : '不要启动 Broker'}。`,
      ),
      'red',
    );
  for (const danger of dangers) out.paragraph('  ', danger);
  out.blank();
}

/** Ends the report's last line, where no error has said that something is wrong. Undefined if the start is safe. */
export function warnOfStart({ safe, outcomes, expiring, unknown }: Forecast): string | undefined {
  const harmful = outcomes.filter((outcome) => !isHarmless(outcome));
  if (safe) return undefined;
  if (expiring || (harmful.length > 0 && harmful.length === outcomes.length))
    return say('the next start is not safe', '下次启动不安全');
  if (unknown.length > 0) return say('it is not known whether the next start is safe', '无法确定下次启动是否安全');
  return say(`the next start is not safe on ${releasesOf(harmful)}`, `在 ${releasesOf(harmful)} 上，下次启动不安全`);
}

export function renderForecast(forecast: Forecast): void {
  const { safe, outcomes, assumptions, unknown, expiring } = forecast;
  const assumed =
    assumptions.length > 0 ? say(`Assumed: ${assumptions.join('; ')}.`, `假定：${assumptions.join('；')}。`) : '';
  if (safe && outcomes.every(({ effects }) => effects.length === 0)) {
    out.paragraph(
      say('Next start: ', '下次启动：'),
      say(
        `cuts, skips and repeats nothing on ${releasesOf(outcomes)}. ${assumed}`,
        `在 ${releasesOf(outcomes)} 上不会截断、跳过或重复任何消息。${assumed}`,
      ),
    );
    return;
  }
  // Releases that treat log and queues alike read as one, with their other differences as asides.
  const groups = groupBy(outcomes, ({ failure, effects }) => [
    JSON.stringify([failure, effects.filter(({ part }) => part === 'log' || part === 'queues')]),
  ]);
  out.line(say('Next start:', '下次启动：'), 'bold');
  for (const group of groups.values()) {
    out.paragraph(
      '  ',
      say(
        `${releasesOf(group)}: ${verdict(group, unknown.length === 0 && !expiring)}`,
        `${releasesOf(group)}：${verdict(group, unknown.length === 0 && !expiring)}`,
      ),
    );
    for (const [sentence, some] of groupBy(group, sentencesOf)) {
      const aside = say(`On ${releasesOf(some)}, ${uncapitalise(sentence)}`, `在 ${releasesOf(some)} 上：${sentence}`);
      out.paragraph('    - ', some.length < group.length ? aside : sentence);
    }
  }
  if (expiring)
    out.paragraph(
      '  ',
      say(
        `Then retention deletes ${count(expiring.messages, 'stuck or skipped message')}.`,
        `随后过期清理会删除 ${number(expiring.messages)} 条卡住或被跳过的消息。`,
      ),
    );
  for (const { what, toSettle } of unknown) out.paragraph(say('  Not known: ', '  无法确定：'), `${what} ${toSettle}`);
  if (assumed) out.paragraph('  ', assumed);
  out.blank();
}

function sentencesOf({ effects, wipes, startsOnRetry }: StartOutcome): string[] {
  const retry = startsOnRetry
    ? [say('Starts at a second attempt, with what it has emptied lost.', '第二次启动会成功，但被清空的内容已丢失。')]
    : [];
  return [
    ...effects.map((effect) => say(effect.message, `${effectInChinese(effect)}（${effect.message}）`)),
    ...wipes.map((file) => say(`Empties ${file} as it gives up.`, `启动失败时会清空 ${file}。`)),
    ...retry,
  ];
}

function verdict(group: readonly StartOutcome[], isAll: boolean): string {
  const { failure } = group[0]!;
  if (failure !== null) return say(`does not start: ${failure}.`, `无法启动：${failure}。`);
  if (group.every(({ effects }) => effects.length === 0))
    return isAll
      ? say('starts, and cuts, skips and repeats nothing.', '能启动，不会截断、跳过或重复任何消息。')
      : say('starts.', '能启动。');
  const offsets = [...new Set(group.map(({ recoveryFrom }) => recoveryFrom))];
  return say(
    `starts, and checks the log from offset ${offsets.join(' or ')}.`,
    `${group.every(isHarmless) ? '能启动' : '启动会成功，但不安全'}，从偏移量 ${offsets.join(' 或 ')} 开始检查 CommitLog。`,
  );
}
