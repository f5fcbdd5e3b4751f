// What is wrong, in a line each, and what `info` cannot answer. The judging is that of `verify`.

import type { Finding } from '../../analysis/catalogue.js';
import type { Level } from '../../analysis/delay/levels.js';
import { absentLog, isComplete, logDamage } from '../../analysis/log-faults.js';
import type { Survey } from '../../analysis/survey.js';
import { ROCKSDB_HALF_TOPIC } from '../../analysis/transactions.js';
import { count, number } from '../../analysis/wording.js';
import { hasLmqOffsets, isAbsent } from '../../store/config-files.js';
import { queueKey } from '../../store/layout.js';
import type { InfoReport } from './report.js';

/** `verifyCommand` serves wherever a finding has no command of its own. */
export function listProblems(
  survey: Survey,
  levels: readonly Level[],
  findings: readonly Finding[],
  verifyCommand: string,
): InfoReport['problems'] {
  const problems: InfoReport['problems'] = [];
  const errors = findings.filter(({ severity }) => severity === 'error');
  const skips = findings.filter(({ code }) => code === 'delay-messages-skipped');
  const stalls = errors.filter(({ code }) => code === 'delay-offset-beyond-queue');
  const add = (fate: 'stuck' | 'skipped', [cause]: Finding[]) => {
    const affected = levels.filter((level) => level[fate] > 0);
    const total = affected.reduce((sum, level) => sum + level[fate], 0);
    if (total === 0) return;
    const where = `${affected.length === 1 ? 'level' : 'levels'} ${affected.map(({ level }) => level).join(', ')}`;
    problems.push({
      message: `${count(total, 'delayed message')} ${fate} at ${where}.`,
      command: cause?.command ?? verifyCommand,
    });
  };
  add('stuck', stalls);
  if (skips.length > 0) add('skipped', skips);

  const told = new Set([...skips, ...stalls.filter(({ messages }) => messages)]);
  const others = errors.filter((error) => !told.has(error));
  const holes = logDamage(survey).reduce((sum, { places }) => sum + places, absentLog(survey).length);
  if (holes > 0) {
    const message = `The log cannot be read in ${count(holes, 'place')}. The figures are of the rest.`;
    problems.push({ message, command: verifyCommand });
  } else if (others.length > 0) {
    const total = others.reduce((sum, { standsFor = 1 }) => sum + standsFor, 0);
    const first = `${others[0]!.message}${total > 1 ? ` That is one of ${number(total)} errors.` : ''}`;
    problems.push({ message: first, command: verifyCommand });
  }
  return problems;
}

/** Why the groups' offsets cannot be read, if they cannot. */
function offsetsObstacle({ config }: Survey): string | undefined {
  const file = config.consumerOffsets;
  if (!file) return 'The offsets are in RocksDB, which mqstore does not read.';
  if (hasLmqOffsets(config)) return 'The offsets are in lmqConsumerOffset.json, which mqstore does not read.';
  return (file.loaded ?? isAbsent(file)) ? undefined : `${file.file} cannot be read.`;
}

export function listLeftOut(survey: Survey): InfoReport['leftOut'] {
  const { layout, compared } = survey;
  const parts = (reason: string, ...names: string[]) => names.map((part) => ({ part, reason }));
  const ofQueues = ['queues', 'groups', 'delay levels', 'transactions', 'timers', 'oldest needed file'];
  if (layout.logKind !== 'plain')
    return parts('mqstore does not read a DLedger log.', 'topics', 'retries', ...ofQueues);
  if (!compared) return parts('mqstore does not read RocksDB queues.', ...ofQueues);
  // Units that point past the end of the log are dropped, so every queue would seem shorter than it is.
  if (absentLog(survey).length > survey.missingFiles.length)
    return parts('The newest log files are absent.', ...ofQueues);
  const obstacle = offsetsObstacle(survey);
  const whole = !isComplete(survey) ? parts('Log files are absent.', 'delay levels') : [];
  const ofOffsets = obstacle === undefined ? [] : parts(obstacle, 'groups');
  const unread = 'mqstore does not read them.';
  const lacking = whole[0] ?? ofOffsets[0];
  return [
    ...ofOffsets,
    ...whole,
    ...(lacking ? parts(lacking.reason, 'oldest needed file') : []),
    ...(layout.batchTopics.size > 0 ? parts(unread, 'batch queues and their lag') : []),
    ...(layout.queues.has(queueKey(ROCKSDB_HALF_TOPIC, 0)) ? parts(unread, 'transactions kept in RocksDB') : []),
  ];
}
