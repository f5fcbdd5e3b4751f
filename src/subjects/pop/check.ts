import type { StartEffect } from '../../broker/report.js';
import type { Start } from '../../broker/start-model.js';
import { byRepair, type Doubt, type DraftFinding } from '../../findings/finding.js';
import { REVIVE_GROUP } from '../../formats/pop.js';
import { say } from '../../formats/voice.js';
import { isSound, judgeTables } from '../../survey/config/tables.js';
import type { Survey } from '../../survey/survey.js';
import { count, duration } from '../../text/wording.js';
import { LONG_OVERDUE_MS } from '../delays/levels.js';
import { canJudgeOffsets } from '../offsets/stray-offsets.js';
import { analysePop } from './analyse.js';
import { finding } from './findings.js';
import type { ReviveQueue } from './revive-queue.js';

const judgedQueues = (survey: Survey) => (canJudgeOffsets(survey) ? (analysePop(survey)?.queues ?? []) : []);

export function* checkPop(survey: Survey): Generator<DraftFinding> {
  const offsets = judgeTables(survey)?.offsets;
  // Offsets that are lost have a finding of their own.
  if (!offsets || !isSound(offsets)) return;
  for (const queue of judgedQueues(survey)) {
    const { topic, queueId, cursor, max, waiting, revived, repeatsLeft, rightCursor } = queue;
    const place = { file: offsets.config.file, topic, queueId, queueOffset: cursor, group: REVIVE_GROUP };
    const where = `Revive queue ${queueId} ${cursor === undefined ? 'has no cursor' : `has its cursor at ${cursor}`}`;
    const overdue = overdueBy(queue, survey);
    if (queue.isBeyond) {
      const message = `${where}, but its next record goes to ${max}. That leaves ${count(waiting, 'message')} in flight stuck.`;
      yield finding('pop-revive-stuck', message, { ...place, messages: waiting, ...byRepair('set-offsets') });
    } else if (revived > repeatsLeft && !survey.broker) {
      const message = `${where}, expected ${rightCursor}. A start repeats ${count(revived, 'message')}.`;
      yield finding('pop-revive-repeats', message, { ...place, messages: revived, ...byRepair('set-offsets') });
    } else if (overdue > LONG_OVERDUE_MS) {
      const message = `${where}. The next checkpoint has been due for ${duration(overdue)}, and ${count(waiting, 'message')} must wait for it.`;
      yield finding('pop-revive-stuck', message, {
        ...{ ...place, messages: waiting, severity: 'warning' },
        consequence: say(
          'A broker that was down will get to them. Otherwise its revive is blocked.',
          '如果 Broker 之前停机了，它启动后会处理。否则说明 Revive 被阻塞了。',
        ),
        remedy: say(
          'Look for errors in pop.log, and check that timerWheelEnable is true. dump --owed-to exports the messages.',
          '请在 pop.log 中查找错误，并确认 timerWheelEnable 为 true。dump --owed-to 可以导出这些消息。',
        ),
      });
    }
  }
}

/** The broker cannot have revived them while it was down, so the time counts from the checkpoint's arrival too. */
function overdueBy({ ledger }: ReviveQueue, { log }: Survey): number {
  const first = ledger.unacked().find(({ queueOffsets }) => queueOffsets.length > 0);
  return first ? (log.lastTimestamp ?? 0) - Math.max(first.visibleAt, first.arrivedAt) : 0;
}

export function* popEffects({ era }: Start, survey: Survey): Generator<StartEffect> {
  const queues = era.hasTimers && survey.role !== 'slave' ? judgedQueues(survey) : [];
  const beyond = queues.filter(({ isBeyond }) => isBeyond);
  const skipped = beyond.reduce((sum, { waiting }) => sum + waiting, 0);
  if (beyond.length > 0) {
    const message = `Never hands out again at least ${count(skipped, 'POP message')} in flight: a revive cursor lies beyond its queue.`;
    yield { fate: 'skipped', part: 'consumers', messages: skipped, precision: 'at-least', message };
  }
  const messages = queues.reduce((sum, { isBeyond, revived }) => sum + (isBeyond ? 0 : revived), 0);
  if (messages > 0 && !survey.broker)
    yield {
      fate: 'repeated',
      part: 'consumers',
      messages,
      precision: 'at-most',
      message: `Repeats at most ${count(messages, 'POP message')}: it revives them once more.`,
    };
}

export function popUnknowns(survey: Survey): Doubt[] {
  return (analysePop(survey)?.unread ?? []).map((what) => ({
    what,
    toSettle: say('Try the start on a copy of the store.', '请在存储的拷贝上试着启动一次。'),
  }));
}
