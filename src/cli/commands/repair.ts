import type { Command } from 'commander';
import { planRepair, type RepairOptions } from '../../repair/plan-repair.js';
import { collect } from '../numbers.js';
import { addPlanFlags, runPlan, type PlanFlags } from '../run-plan.js';
import { addCommand, type Session } from '../session.js';

type Flags = PlanFlags & Pick<RepairOptions, 'only' | 'peer' | 'revive' | 'empty'>;

const HELP = `
Stop whatever restarts the broker, then the broker. With a replica or a backup
at hand, give --peer from the first repair on: it turns losses into restores.

Examples:
  mqstore repair /data/store --conf conf/broker.conf --dry-run
  mqstore repair /data/store --conf conf/broker.conf --peer /mnt/slave/store
  mqstore repair /data/store --accept-loss --backup-dir /mnt/spare`;

export function addRepair(program: Command, session: Session): void {
  addPlanFlags(addCommand(program, 'repair', 'fix everything that can be fixed'))
    .option('--only <code>', 'repair only the findings with this code (repeatable)', (text, codes?: string[]) => [
      ...(codes ?? []),
      ...text.split(',').map((code) => code.trim()),
    ])
    .option(
      '--peer <store>',
      "a replica's store, to take lost log bytes and config files from, or the master to cut a forked slave back to (repeatable)",
      collect,
    )
    .option('--empty', 'the last resort: set the whole store aside, so that the broker copies it anew from its peers')
    .option('--revive <topic>', 'this topic was never deleted, so bring its messages back (repeatable)', collect)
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
