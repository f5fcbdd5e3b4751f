// Between a plan and the executor. It reads the store as it is and as the edits would leave it, and sets what each side
// gives consumers against what the plan lists. It shares decoders with the planners, and none of their reasoning.

import { channel } from 'node:diagnostics_channel';
import type { Edit } from '../../plan/file-draft.js';
import type { Loss, Repeats } from '../../plan/loss.js';
import { covering } from '../../store/bisect.js';
import { contentOf } from '../../store/config/config-file.js';
import { Turns } from '../../store/turns.js';
import { Account, type AuditInput, type Scene } from './account.js';
import { scanAppended } from './balance.js';
import { auditDelays } from './delays.js';
import { auditDispatch } from './dispatch.js';
import { auditGroups, auditTopics } from './groups.js';
import { appendsRecords, auditLog } from './log.js';
import { auditQueues } from './queues.js';
import { changedRanges, editedQueues, Side } from './sides.js';
import { auditTimers } from './timers.js';
import { auditTransactions } from './transactions.js';
import { auditRevive } from './pop.js';

/** What a plan owns up to. */
export interface Listed {
  losses: readonly Loss[];
  repeats: Repeats;
  leftOut: readonly string[];
}

/** Gets the milliseconds that each audit took. The benchmark listens. */
const timing = channel('mqstore:audit');

export async function auditPlan(input: AuditInput, edits: readonly Edit[], listed: Listed): Promise<Account> {
  const { layout, config, logEnd, role, scan, peer } = input;
  const account = new Account(listed.losses, listed.repeats);
  if (edits.length === 0) return account;
  const began = performance.now();
  const [before, after] = [new Side(layout, config), new Side(layout, config, edits)];
  const changed = changedRanges(before, after);
  const turns = new Turns(scan.signal);
  const queues = await editedQueues(before, after, edits, turns);
  const scene: Scene = {
    ...{ before, after, edits, queues, changed, isChanged: covering(changed), logEnd, peer, account, turns },
    isSlave: role === 'slave',

    scan: { jobs: scan.jobs, maxRate: scan.maxRate, signal: scan.signal, cache: scan.cache },
  };
  const { unlinked, moves } = await auditQueues(scene);
  // The scan's threads read what the plan appends meanwhile, for the audit of delays.
  const appends = appendsRecords(scene);
  await Promise.all([appends && scanAppended(scene), auditLog(scene, unlinked)]);
  await auditDispatch(scene, new Set(listed.leftOut));
  await auditGroups(scene, moves, input);
  auditTopics(scene);
  await auditDelays(scene, appends, contentOf(config.delayOffsets.backup));
  await auditTimers(scene);
  await auditTransactions(scene);
  await auditRevive(scene);

  timing.publish(performance.now() - began);
  return account;
}
