import { SCHEDULE_TOPIC } from '../../../formats/commit-log/layout.js';
import { say } from '../../../formats/voice.js';
import { addRelease, type ReleasedMessages, type RepairStep } from '../../../plan/part.js';
import { ordinaryQueuesAhead, unitsAhead, type Survey } from '../../../survey/survey.js';
import { count, duration, number, size } from '../../../text/wording.js';
import { outcomeOf, type LevelPlan } from './level-plan.js';

export function rebuildStep({ level: { level, delay }, min, max }: LevelPlan): RepairStep {
  const source = {
    queue: 'as its other units say',
    conf: 'as broker.conf says',
    deliveries: 'as its deliveries show',
    default: 'the default',
  };
  const wait = delay && min < max ? `, due after ${duration(delay.ms)} (${source[delay.source]})` : '';
  const description = `Level ${level}: rebuild its queue from the log, with ${count(max - min, 'message')}${wait}.`;
  const range = { minOffset: BigInt(min), maxOffset: BigInt(max) };
  return { kind: 'rebuild-queue', topic: SCHEDULE_TOPIC, queueId: level - 1, ...range, description };
}

export function cursorStep({ level: { level, cursor: from }, cursor: to }: LevelPlan): RepairStep {
  const change = from === undefined ? 'set its cursor' : `move its cursor from ${number(from)}`;
  const description = `Level ${level}: ${change} to ${number(to)}.`;
  return { kind: 'set-cursor', level, from: from ?? null, to: BigInt(to), description };
}

/** `givenUp` are physical offsets. */
export function tallyLevels(plans: readonly LevelPlan[], survey: Survey) {
  const releases = new Map<string, ReleasedMessages>();
  const givenUp: number[] = [];
  let skippedEarlier = 0;
  for (const plan of plans) {
    for (const parked of plan.level.history.unfinished()) {
      const outcome = parked.delivered ? undefined : outcomeOf(parked, plan, survey);
      const { target, physicalOffset, storeTimestamp: time } = parked;
      if (outcome === 'skipped') givenUp.push(physicalOffset);
      else if (outcome === 'skippedEarlier') skippedEarlier++;
      else if (outcome === 'recovered')
        addRelease(releases, { topic: survey.delays.targets[target] ?? '', messages: 1, oldest: time, newest: time });
    }
  }
  return { releases: [...releases.values()], givenUp, skippedEarlier };
}

export function noteOnDefaultDelay(level: number): string {
  return say(
    `Level ${level}'s delay is taken to be the default. If the broker sets messageDelayLevel, give its config with --conf.`,
    `延迟级别 ${level} 的延迟按默认值计算。如果 Broker 设置了 messageDelayLevel，请用 --conf 指定其配置文件。`,
  );
}

function noteOnLevel({ rebuilds, cursor, min, max, appendedFor, ...plan }: LevelPlan): string | undefined {
  const { level, delay, blocker, resetByHand, unconfigured, stuck } = plan.level;
  if (resetByHand && !appendedFor)
    return say(
      `Level ${level} has neither queue nor cursor, so it was reset by hand. It is left as it is.`,
      `延迟级别 ${level} 既没有队列也没有投递位点，说明被手工重置过。它保持原样。`,
    );
  if (unconfigured && stuck > 0)
    return say(
      `Level ${level} is not in messageDelayLevel. Add it, or the broker will not deliver it.`,
      `延迟级别 ${level} 不在 messageDelayLevel 中。请加上它，否则 Broker 不会投递。`,
    );
  if (blocker && cursor <= blocker.queueOffset)
    return say(
      `Level ${level} waits at queue offset ${blocker.queueOffset}, for a message that the broker could not deliver. verify shows it.`,
      `延迟级别 ${level} 停在位点 ${blocker.queueOffset}，等待一条 Broker 无法投递的消息。verify 会显示它。`,
    );
  return rebuilds && min < max && delay?.source === 'default' ? noteOnDefaultDelay(level) : undefined;
}

export function notesOn(plans: readonly LevelPlan[], survey: Survey): string[] {
  const { layout, log, readFrom } = survey;
  const notes = plans.flatMap((plan) => noteOnLevel(plan) ?? []);
  if (ordinaryQueuesAhead(survey).length > 0) {
    notes.push(
      say(
        `The log has lost its last ${count(unitsAhead(survey), 'record')}. A delivery among them counts as not made, although a consumer may have read it.`,
        `CommitLog 丢了最后 ${number(unitsAhead(survey))} 条记录。其中的投递按未发生计算，尽管消费者可能已经读到。`,
      ),
    );
  }
  if (readFrom !== undefined) {
    notes.push(
      say(
        `The last ${size(log.end - readFrom)} of the log were enough for this. Only verify shows faults further back.`,
        `这次只需读取 CommitLog 的最后 ${size(log.end - readFrom)}。更早的问题只有 verify 才能发现。`,
      ),
    );
  }
  return [...(layout.conf?.problems ?? []).map(({ cause }) => `broker.conf: ${cause}`), ...notes];
}
