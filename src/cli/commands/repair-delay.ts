import { InvalidArgumentError, type Command } from 'commander';
import type { DelayRepairOptions } from '../../subjects/delays/options.js';
import { planDelayRepair } from '../../repair/plan-delay.js';
import { parseCount, wholeOf } from '../numbers.js';
import { addPlanFlags, runPlan, type PlanFlags } from '../run-plan.js';
import { addCommand, type Session } from '../session.js';
import { parseTime } from '../time.js';
import { say } from '../../formats/voice.js';
import { helpOf } from '../help.js';

interface Flags extends PlanFlags, Pick<DelayRepairOptions, 'level' | 'set' | 'recoverSkipped' | 'acceptDuplicates'> {
  skipOlderThan?: string;
}

const HELP = helpOf(
  say(
    `Stop whatever restarts the broker, then the broker. Run it on the master.`,
    `先停掉会自动拉起 Broker 的守护程序，再停掉 Broker。请在 Master 上运行。`,
  ),
  `
  mqstore repair-delay /data/store --dry-run
  mqstore repair-delay /data/store
  mqstore repair-delay /data/store --recover-skipped --dry-run`,
);

export function addRepairDelay(program: Command, session: Session): void {
  addPlanFlags(
    addCommand(
      program,
      'repair-delay',
      say('get delayed messages, timers and retries moving again', '让延迟消息、定时消息和重试消息恢复投递'),
    ),
  )
    .option('--level <n>', say('repair this delay level only', '只修复这个延迟级别'), parseCount)
    .option(
      '--set <offset|start|end>',
      say("with --level: set that level's cursor by hand", '与 --level 同用：手工指定该级别的投递位点'),
      parseSet,
    )
    .option(
      '--skip-older-than <time>',
      say(
        'give up due messages stored before this: 2h, or "2025-03-01 14:30:00"',
        '放弃在此之前存储的到期消息：2h 或 "2025-03-01 14:30:00"',
      ),
    )
    .option(
      '--recover-skipped',
      say(
        'also deliver the messages that were skipped; may append to the log',
        '同时投递被跳过的消息；可能向 CommitLog 追加记录',
      ),
    )
    .option(
      '--accept-duplicates',
      say(
        'with --recover-skipped: go ahead where a delivery may not show in the log',
        '与 --recover-skipped 同用：即使投递记录可能不在 CommitLog 中也继续',
      ),
    )
    .addHelpText('after', HELP)
    .action((given: string | undefined, flags: Flags) =>
      runPlan(session, given, flags, (store, options, zone) => {
        const skipOlderThan = flags.skipOlderThan === undefined ? undefined : parseTime(flags.skipOlderThan, zone);
        const { level, set, recoverSkipped, acceptDuplicates } = flags;
        return planDelayRepair(store, { ...options, level, set, skipOlderThan, recoverSkipped, acceptDuplicates });
      }),
    );
}

function parseSet(text: string): DelayRepairOptions['set'] {
  if (text === 'start' || text === 'end') return text;
  const offset = wholeOf(text);
  if (offset === undefined) throw new InvalidArgumentError('Give a queue offset, start or end.');
  return offset;
}
