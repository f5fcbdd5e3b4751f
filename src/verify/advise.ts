// A check gives the remedy for a plain store with one fault. This makes it one that works on this store, and words it.

import {
  byRepair,
  type Action,
  type DraftFinding,
  type Obstacle,
  type Place,
  type Remedy,
  type Run,
} from '../findings/finding.js';
import { SCHEDULE_TOPIC } from '../formats/commit-log/layout.js';
import { say, sentences } from '../formats/voice.js';
import { queueKey } from '../store/layout.js';
import type { Context } from '../subjects/subject.js';
import { repairFirst, wayOut } from '../subjects/way-out.js';
import { allNeeds, firstOf, limitOn, whyNot, whyNotRemove } from '../subjects/why-not.js';
import { commandFor, shellWord, type Named } from '../text/commands.js';

const { run: REPAIR } = byRepair([]);

/** Many findings ask the same, and some answers take a walk through the log. */
export class Adviser {
  private readonly answers = new Map<string, Obstacle | undefined>();

  private leavesError = false;

  constructor(private readonly context: Context) {}

  /** Give it the findings in order: no repair writes a checkpoint while an earlier error stays. */
  remedyFor(draft: DraftFinding): Remedy {
    const remedy = this.choose(draft);
    const isRepaired = remedy.run?.entails !== undefined && !remedy.run.isChoice;
    if (isRepaired && this.leavesError && draft.needs?.includes('write-checkpoint')) return { remedy: remedy.remedy };
    this.leavesError ||= draft.severity === 'error' && !isRepaired;
    return remedy;
  }

  private choose(draft: DraftFinding): Remedy {
    const { run } = draft;
    const own = firstOf(allNeeds(draft.needs), (action) => this.whyNot(action, draft));
    const ofCommand = firstOf(run?.entails ?? [], (action) => this.whyNot(action));
    const obstacle = own ?? ofCommand;
    if (!obstacle) return run?.entails?.includes('repair') ? this.withRepair(draft, run) : draft;

    // `repair` removes some obstacles on its way, and goes on past those that concern other findings.
    if (!this.whyNot('repair') && (!own || !this.whyNotRemove(own))) {
      if (!run) return draft;
      if (run.command === 'repair') return this.withRepair(draft, run, obstacle);
      if (!run.isChoice) return this.withRepair(draft, REPAIR, obstacle);
    }
    if (obstacle === ofCommand && obstacle.asksForOption) return this.around(obstacle, draft);
    if (!obstacle.first) return draft.otherwise ?? this.around(obstacle, draft);
    const remedy = run
      ? say(`${repairFirst(obstacle)}, and run verify again.`, `${repairFirst(obstacle)}，再运行 verify。`)
      : say(`${repairFirst(obstacle)}. ${draft.remedy}`, `${repairFirst(obstacle)}。${draft.remedy}`);
    if (this.whyNotRemove(obstacle)) return draft.otherwise ?? { remedy };
    return this.withRepair({ ...draft, remedy }, REPAIR, obstacle);
  }

  private around(obstacle: Obstacle, draft: DraftFinding): Remedy {
    const instead = wayOut(obstacle, this.context);
    const before = obstacle.asksForOption ? draft.remedy : draft.anyway;
    return { ...instead, remedy: sentences(before, obstacle.why, instead.remedy) };
  }

  /**
   * `repair` refuses as a whole where it should rebuild the queues and cannot. Asked for less it goes on, unless that
   * changes the log, which the queues must follow.
   */
  private withRepair(draft: DraftFinding, run: Run, removed?: Obstacle): Remedy {
    const { code, remedy, needs = [] } = draft;
    const ofQueues = limitOn('rebuild-queue', this.context.layout) ? undefined : this.whyNot('rebuild-queue');
    if (!ofQueues || run.flags.length > 0) return { remedy, run };
    const changesLog = removed?.first !== undefined || needs.includes('patch-log') || needs.includes('fill-log');
    return changesLog ? this.around(ofQueues, draft) : { remedy, run: { ...run, flags: ['--only', code] } };
  }

  private whyNotRemove(obstacle: Obstacle): Obstacle | undefined {
    return obstacle.first
      ? this.once(`remove ${obstacle.first}`, () => whyNotRemove(obstacle, this.context))
      : obstacle;
  }

  private whyNot(action: Action, { topic, queueId = 0 }: Place = {}): Obstacle | undefined {
    const { context } = this;
    const level = topic === SCHEDULE_TOPIC ? queueId + 1 : undefined;
    const queue = action === 'reset-offsets' && topic !== undefined && context.audits.get(queueKey(topic, queueId));
    return this.once(`${action} ${level ?? ''} ${queue ? queueKey(queue.topic, queueId) : ''}`, () => {
      const levels = context.levels.filter((each) => each.level === (level ?? each.level));
      return whyNot(action, context, { levels, queues: queue ? [queue] : undefined });
    });
  }

  private once(key: string, ask: () => Obstacle | undefined): Obstacle | undefined {
    if (!this.answers.has(key)) this.answers.set(key, ask());
    return this.answers.get(key);
  }
}

export function commandOf({ run, shell }: Remedy, store: Named): string | undefined {
  if (run) return commandFor(store, run.command, ...run.flags);
  return shell?.map((words) => words.map(shellWord).join(' ')).join(' && ');
}
