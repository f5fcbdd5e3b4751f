import { unloadableTimerFiles } from '../../broker/load-store.js';
import { possibleEras } from '../../broker/possible-releases.js';
import type { Objection } from '../../broker/record-checks.js';
import { amount } from '../../broker/report.js';
import { StartModel } from '../../broker/start-model.js';
import { byRepairDelay, type DraftFinding } from '../../findings/finding.js';
import { say } from '../../formats/voice.js';
import { describeSpans, type ReleaseSpan } from '../../releases/spans.js';
import { number } from '../../text/wording.js';
import { placeInLog, type CheckContext } from '../subject.js';
import { checkClock } from './clock.js';
import { finding } from './findings.js';

/** What harms a start although log, queues and config are sound. */
export function* checkStart(context: CheckContext): Generator<DraftFinding> {
  const eras = possibleEras(context);
  yield* checkClock(context);

  for (const { cause, file } of unloadableTimerFiles(context)) {
    yield finding('timer-file-unloadable', `The broker cannot load its timers: ${cause}.`, {
      file,
      ...byRepairDelay('rebuild-timers'),
    });
  }
  if (!context.compared || context.layout.logKind.recoversItself) return;

  const model = new StartModel(context);
  const cuts = new Map<Objection, { end: number; releases: ReleaseSpan[] }>();
  const hasStale = context.log.stale.length > 0;
  for (const era of eras.filter((each) => hasStale || model.log.checks.objectionsOf(each).length > 0)) {
    const { stop, end } = model.open(era).log;
    if (typeof stop !== 'object') continue;
    const known = cuts.get(stop);
    cuts.set(stop, { end: Math.min(end, known?.end ?? end), releases: [...(known?.releases ?? []), era.span] });
  }
  for (const [{ reason, remedy }, { end, releases }] of cuts) {
    const messages = model.log.recordsFrom(end);
    yield finding('start-cuts-sound-log', `The record at offset ${end} ${reason}.`, {
      ...placeInLog(context, end),
      messages,
      consequence: say(
        `A start of ${describeSpans(releases)} takes such a record for the end of the log, and destroys up to ${amount(messages, 'exact', 'good message')}.`,
        `启动 ${describeSpans(releases)} 会把这样的记录当作 CommitLog 的末尾，最多毁掉 ${number(messages)} 条完好的消息。`,
      ),
      remedy: say(`Stop the supervisor. ${remedy}`, `停掉 systemd 等守护程序。${remedy}`),
    });
  }
}
