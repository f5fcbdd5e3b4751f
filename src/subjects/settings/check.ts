import type { StartOutcome } from '../../broker/report.js';
import { byRepair, type Doubt, type DraftFinding } from '../../findings/finding.js';
import { say, sentences, type Said } from '../../formats/voice.js';
import { firstToRead } from '../../releases/settings.js';
import { describeSpans, rank } from '../../releases/spans.js';
import type { Survey } from '../../survey/survey.js';
import { excerpt, joinWithAnd, uncapitalise } from '../../text/wording.js';
import type { CheckContext } from '../subject.js';
import { finding } from './findings.js';
import { canCarry, findCauses, linesOf, type Cause } from './judge.js';
import type { Mismatch } from './mismatch.js';
import { unmodelledUnknowns } from './unmodelled.js';

export function* checkSettings(context: CheckContext): Generator<DraftFinding> {
  for (const cause of findCauses(context)) {
    const { key, release, mismatches, releases, isCertain } = cause;
    const needed = mismatches
      .map(({ since = firstToRead(key) }) => since)
      .reduce((a, b) => (rank(b) > rank(a) ? b : a));
    const isTooOld = rank(release) < rank(needed);
    // Without --broker-version, nobody has spoken of a rollback.
    if (isTooOld && context.brokerVersion === undefined) continue;
    const found = [...new Set(mismatches.map((each) => each.found))].join('; ');
    const harms = mismatches
      .map(({ harm, isFatal }) => (isFatal ? say(`fails: ${harm}.`, `启动失败：${harm}。`) : uncapitalise(harm)))
      .join(say(' It ', ''));
    const isSure = isCertain && mismatches.some(({ toSettle }) => toSettle === undefined);
    const details = {
      setting: key,
      severity: isSure ? undefined : ('info' as const),
      messages: Math.max(...mismatches.map(({ unserved }) => unserved?.messages ?? 0)) || undefined,
      consequence: say(
        `A start ${isCertain ? '' : `of ${describeSpans(releases)} `}${harms}`,
        `${isCertain ? '下次启动' : `启动 ${describeSpans(releases)} `}的后果：${harms}`,
      ),
    };
    const carries = canCarry(cause);
    const advice = carries ? byRepair('carry-tables') : {};
    if (isTooOld) {
      const otherwise = carries
        ? say('or let repair carry the tables over', '或者让 repair 迁移配置表')
        : say('at least until consumers have had those messages', '至少运行到消费者消费完这些消息');
      const remedy = say(`Start ${needed} or later, ${otherwise}.`, `请启动 ${needed} 或更高版本，${otherwise}。`);
      const message = `RocketMQ ${release} ${isSure ? 'cannot' : 'may not'} serve all of this store: ${found}.`;
      yield finding('release-too-old', message, { ...details, remedy, ...advice });
    } else {
      const remedy = remedyFor(cause, isSure);
      const fit = isCertain
        ? `${isSure ? 'does' : 'may'} not fit the store`
        : `on ${describeSpans(releases)} would not fit the store`;
      // A report prints no remedy for information.
      const message = `${describeLine(context, key)}, which ${fit}: ${found}.${isSure ? '' : ` ${remedy}`}`;
      yield finding('setting-mismatch', message, { ...details, remedy, ...advice });
    }
  }
}

function describeLine(survey: Survey, key: string): string {
  const value = linesOf(survey).get(key);
  if (!survey.layout.conf)
    return `The broker last ran ${value === undefined ? `without ${key}` : `with ${key}=${value}`}`;
  return value === undefined ? `broker.conf lacks ${key}` : `broker.conf has ${key}=${excerpt(value)}`;
}

function remedyFor(cause: Cause, isSure: boolean): Said {
  const { key, mismatches, isCertain } = cause;
  const lines = [...new Set(mismatches.flatMap((each) => each.lines ?? []))];
  const step =
    lines.length > 0
      ? say(`set ${joinWithAnd(lines)} in`, `设置 ${lines.join(' 和 ')}`)
      : say(`remove ${key} from`, `删除 ${key}`);
  const settle = mismatches.flatMap(({ toSettle }) => toSettle ?? []);
  if (mismatches.every((each) => each.lines === undefined)) {
    if (settle.length > 0) return sentences(...settle);
    const keep = say(
      `Stop the supervisor, and leave ${key} as it is: the queues fit it.`,
      `停掉 systemd 等守护程序，${key} 保持不变：队列与它相符。`,
    );
    return canCarry(cause)
      ? say(`${keep} Let repair carry the tables over.`, `${keep}让 repair 迁移配置表。`)
      : say(
          `${keep} Start a release that imports those entries, and verify for it first.`,
          `${keep}请启动一个会导入这些条目的版本，并先针对该版本运行 verify。`,
        );
  }
  const when = isSure
    ? say('Stop the supervisor, and', '停掉 systemd 等守护程序，')
    : isCertain
      ? say('To be safe,', '为稳妥起见，')
      : say('Before such a start,', '在这样启动之前，');
  const then = canCarry(cause)
    ? say(
        'Then verify again. To go on with this broker.conf instead, let repair carry the tables over.',
        '然后再运行 verify。如果想继续使用这份 broker.conf，可以让 repair 迁移配置表。',
      )
    : (settle[0] ?? say('Then verify again.', '然后再运行 verify。'));
  return say(`${when} ${step} broker.conf. ${then}`, `${when}在 broker.conf 中${step}。${then}`);
}

/** Adds what the model of a start cannot see, since it knows only the parts that the broker finds. */
export function withMismatches(mismatches: Mismatch[], outcome: Omit<StartOutcome, 'releases'>): typeof outcome {
  const failure = mismatches.find(({ isFatal }) => isFatal)?.harm;
  if (failure !== undefined)
    return { failure, wipes: [], startsOnRetry: false, recoveryFrom: null, logEnd: null, deletes: [], effects: [] };
  const effects = mismatches.flatMap(({ unserved, harm }) =>
    unserved && outcome.failure === null ? { fate: 'unserved' as const, ...unserved, message: harm } : [],
  );
  return { ...outcome, effects: [...outcome.effects, ...effects] };
}

export function* settingUnknowns(survey: Survey): Generator<Doubt> {
  for (const { key, release, mismatches, releases, isCertain } of findCauses(survey)) {
    for (const { found, harm, toSettle, since = firstToRead(key) } of mismatches) {
      const isTooOld = rank(release) < rank(since);
      if (toSettle === undefined || (isTooOld && survey.brokerVersion === undefined)) continue;
      const start = isTooOld ? release : `a start${isCertain ? '' : ` of ${describeSpans(releases)}`} with this ${key}`;
      yield { what: `What ${start} costs on this store, as ${found}. Such a start ${uncapitalise(harm)}`, toSettle };
    }
  }
  yield* unmodelledUnknowns(survey);
}
