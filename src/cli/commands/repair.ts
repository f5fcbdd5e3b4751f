import type { Command } from 'commander';
import { planRepair, type RepairOptions } from '../../repair/plan-repair.js';
import { collect } from '../numbers.js';
import { addPlanFlags, runPlan, type PlanFlags } from '../run-plan.js';
import { addCommand, type Session } from '../session.js';
import { say } from '../../formats/voice.js';
import { helpOf } from '../help.js';

type Flags = PlanFlags & Pick<RepairOptions, 'only' | 'peer' | 'revive' | 'empty'>;

const HELP = helpOf(
  say(
    `Stop whatever restarts the broker, then the broker. With a replica or a backup
at hand, give --peer from the first repair on: it turns losses into restores.`,
    `先停掉会自动拉起 Broker 的守护程序，再停掉 Broker。如果手头有副本或备份，
从第一次修复起就加上 --peer：本会丢失的数据可以从那里恢复。`,
  ),
  `
  mqstore repair /data/store --conf conf/broker.conf --dry-run
  mqstore repair /data/store --conf conf/broker.conf --peer /mnt/slave/store
  mqstore repair /data/store --accept-loss --backup-dir /mnt/spare`,
);

export function addRepair(program: Command, session: Session): void {
  addPlanFlags(addCommand(program, 'repair', say('fix everything that can be fixed', '修复所有能修复的问题')))
    .option(
      '--only <code>',
      say('repair only the findings with this code (repeatable)', '只修复该诊断码的问题（可重复）'),
      (text, codes?: string[]) => [...(codes ?? []), ...text.split(',').map((code) => code.trim())],
    )
    .option(
      '--peer <store>',
      say(
        "a replica's store, to take lost log bytes and config files from, or the master to cut a forked slave back to (repeatable)",
        '副本的存储，用于取回丢失的 CommitLog 数据和配置文件；或分叉的 Slave 要跟随的 Master（可重复）',
      ),
      collect,
    )
    .option(
      '--empty',
      say(
        'the last resort: set the whole store aside, so that the broker copies it anew from its peers',
        '最后的办法：把整份存储移入隔离区，让 Broker 从其他副本重新全量同步',
      ),
    )
    .option(
      '--revive <topic>',
      say(
        'this topic was never deleted, so bring its messages back (repeatable)',
        '该 Topic 从未被删除，找回它的消息（可重复）',
      ),
      collect,
    )
    .addHelpText('after', HELP)
    .action((given: string | undefined, flags: Flags) => {
      const { only, peer, revive, empty } = flags;
      return runPlan(
        session,
        given,
        flags,
        (store, options) => planRepair(store, { ...options, only, peer, revive, empty }),
        {
          checksStore: !empty,
          isInScope: ({ code }) => only?.includes(code) ?? true,
        },
      );
    });
}
