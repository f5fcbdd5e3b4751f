import { lackingSizeSettings } from '../broker/load-files.js';
import { erasOfStart } from '../broker/possible-releases.js';
import { isHarmless, type Forecast, type StartOutcome } from '../broker/report.js';
import { StartModel } from '../broker/start-model.js';
import { toExactJson } from '../formats/exact-json.js';
import { say } from '../formats/voice.js';
import type { Era } from '../releases/eras.js';
import { joinSpans } from '../releases/spans.js';
import { isCopy } from '../store/conf.js';
import type { Elsewhere } from '../store/layout.js';
import { isElected } from '../store/replication.js';
import { SUBJECTS } from '../subjects/index.js';
import { withMismatches } from '../subjects/settings/check.js';
import { mismatchesIn } from '../subjects/settings/judge.js';
import { DEFAULT_RESERVED_HOURS, findExpiring } from '../subjects/start/retention.js';
import type { Context } from '../subjects/subject.js';
import { analyseTimers } from '../subjects/timers/analyse.js';
import { isComplete, type Survey } from '../survey/survey.js';
import { count, excerpt } from '../text/wording.js';

/** `resurvey` reads the store as a broker sees it that looks for some part in another place. */
export async function forecastStart(
  survey: Context,
  resurvey: (elsewhere: Elsewhere) => Promise<Context>,
): Promise<Forecast> {
  const model = new StartModel(survey);
  const views = new Map([['{}', { seen: survey, model }]]);
  const alike = new Map<string, StartOutcome>();
  for (const era of erasOfStart(survey)) {
    const mismatches = mismatchesIn(survey, era);
    const elsewhere = mismatches.reduce<Elsewhere>((all, each) => ({ ...all, ...each.elsewhere }), {});
    const place = JSON.stringify(elsewhere);
    if (!views.has(place)) {
      const seen = await resurvey(elsewhere);
      views.set(place, { seen, model: new StartModel(seen) });
    }
    const view = views.get(place)!;
    const outcome = withMismatches(mismatches, outcomeOn(view.seen, view.model, era));
    if (view.seen.log.end < survey.log.end) countUnopened(outcome, model.log.recordsFrom(view.seen.log.end));
    const key = toExactJson(outcome, '');
    alike.set(key, { releases: joinSpans([...(alike.get(key)?.releases ?? []), era.span]), ...outcome });
  }
  const outcomes = [...alike.values()];
  const servesAll = outcomes.every((each) => isHarmless(each) && !each.effects.some(({ fate }) => fate === 'stuck'));
  const expiring = findExpiring(survey, model.finder, servesAll && !survey.broker);
  const unknown = SUBJECTS.flatMap(({ unknownsOfStart }) => [...(unknownsOfStart?.(survey) ?? [])]);
  const safe = unknown.length === 0 && !expiring && outcomes.every(isHarmless);
  return { safe, outcomes, expiring, assumptions: assumptionsOf(survey), unknown };
}

/** To the broker, a log that goes on somewhere else has lost its tail. For us those messages are good until the start. */
function countUnopened({ effects, failure }: Omit<StartOutcome, 'releases'>, messages: number): void {
  const lost = effects.find((each) =>
    each.part === 'log' ? each.fate === 'skipped' : each.fate === 'cut' && !each.messages,
  );
  const message = `Deletes the units of ${count(messages, 'message')}, whose log files it does not open.`;
  const counted = { part: 'queues', messages, precision: 'exact' } as const;
  if (lost) {
    Object.assign(lost, { fate: 'cut', ...counted, message, topics: undefined });
  } else if (failure === null && messages > 0 && !effects.some(({ fate }) => fate === 'cut')) {
    // An earlier such start has deleted the units.
    const unserved = `Serves none of the ${count(messages, 'message')} whose log files it does not open.`;
    effects.push({ fate: 'unserved', ...counted, message: unserved });
  }
}

function outcomeOn(survey: Context, model: StartModel, era: Era): Omit<StartOutcome, 'releases'> {
  return model.outcomeOf(era, {
    effects: (start) => SUBJECTS.flatMap(({ effectsOfStart }) => [...(effectsOfStart?.(start, survey) ?? [])]),
    unreadableTimer: () => analyseTimers(survey)?.unreadableSize,
  });
}

function assumptionsOf(survey: Survey): string[] {
  const { layout, broker, role, readFrom } = survey;
  const defaults = say(
    `these file sizes, default recovery settings, fileReservedTime=${DEFAULT_RESERVED_HOURS} (no --conf)`,
    `当前的文件大小、默认的恢复配置、fileReservedTime=${DEFAULT_RESERVED_HOURS}（未给出 --conf）`,
  );
  const lacking = lackingSizeSettings(layout).map(({ line }) => line);
  const limit = survey.brokerVersion === undefined ? erasOfStart(survey).at(-1)!.span.before : null;
  const assumptions: [applies: boolean, text: string][] = [
    [layout.conf === undefined, defaults],
    [
      lacking.length > 0,
      say(
        `the broker has only this broker.conf, without ${lacking.join(' and ')}`,
        `Broker 只有这份 broker.conf，其中没有 ${lacking.join(' 和 ')}`,
      ),
    ],
    [
      limit !== null,
      say(
        `it is not upgraded to ${limit ?? ''} or later at this start (no --broker-version)`,
        `这次启动不会升级到 ${limit ?? ''} 或更高版本（未给出 --broker-version）`,
      ),
    ],
    [
      isCopy(layout),
      say(
        `the broker has this store at ${excerpt(layout.settings.storePathRootDir ?? '')}, on a disk with room: this disk may be another`,
        `Broker 的这份存储位于 ${excerpt(layout.settings.storePathRootDir ?? '')}，且磁盘空间充足：当前磁盘可能不是那一块`,
      ),
    ],
    [broker !== undefined, say('the running broker stops cleanly', '运行中的 Broker 会正常停机')],
    [role === 'slave', say('it stays a slave', '它仍是 Slave')],
    [
      readFrom !== undefined,
      say(`nothing is wrong before offset ${readFrom ?? 0}`, `偏移量 ${readFrom ?? 0} 之前没有问题`),
    ],
    [
      isElected(layout),
      say(
        'the rest of its group is sound, and keeps what it has acknowledged',
        '副本组的其他节点完好，且保有已确认的消息',
      ),
    ],
    [!isComplete(survey), say('cursors and consumer offsets are sound', '未考虑投递位点和消费位点的问题')],
    [survey.config.unread !== undefined, say('the config in RocksDB is sound', 'RocksDB 中的配置完好')],
  ];
  return assumptions.filter(([applies]) => applies).map(([, text]) => text);
}
