import path from 'node:path';
import { isComplete } from '../analysis/log-faults.js';
import { hasPlainQueues } from '../analysis/queue-audit.js';
import { awaitsReplicas, copiesMayBeElsewhere, type Survey } from '../analysis/survey.js';
import { count } from '../analysis/wording.js';
import { listNames } from '../store/read.js';

/** A part of the store that is there, and of which the report says nothing, good or bad. */
export interface NotChecked {
  part: string;
  reason: string;
}

export function listNotChecked(survey: Survey): NotChecked[] {
  const { layout, compared, role, readFrom } = survey;
  const older = layout.log.segments.filter(({ start }) => start < (readFrom ?? 0)).length;
  const complete = isComplete(survey);
  const has = (dir: string) => listNames(path.join(layout.root, dir)).length > 0;
  const hasLmq = [...layout.queues.values()].some(
    ({ topic }) => !hasPlainQueues(layout, topic) && !layout.batchTopics.has(topic),
  );
  const unread = 'mqstore does not read this format.';
  const parts: [applies: boolean, part: string, reason: string][] = [
    [
      older > 0,
      'older records',
      `A quick check leaves out the first ${count(older, 'log file')}, up to offset ${readFrom ?? 0}.`,
    ],
    [older > 0 && compared, 'older queue units', 'They point into those files.'],
    [
      older > 0 && complete,
      'older delayed messages',
      'Those parked there are not counted, and not found to be repeated, blocked or skipped.',
    ],
    [layout.logKind === 'dledger', 'DLedger log', unread],
    [layout.queueKind === 'rocksdb', 'RocksDB queues', unread],
    [layout.configInRocksDb, 'RocksDB config', unread],
    [!compared && layout.queueKind === 'files', 'queue units', 'They are checked against the log.'],
    [!complete, 'delay cursors', 'That takes the whole log and the queues.'],
    [!complete || layout.configInRocksDb, 'consumer offsets', 'That takes their file, the whole log and the queues.'],
    [complete && !layout.configInRocksDb && role === 'slave', 'consumer offsets', "A slave holds its master's."],
    [
      copiesMayBeElsewhere(layout),
      'skipped delayed messages',
      'With enableRemoteEscape, another broker may have them.',
    ],
    [awaitsReplicas(layout), 'replication state', 'The epoch file and the confirm offset are not read.'],
    [has('index'), 'key index', unread],
    [has('timerlog'), 'timers', unread],
    [has('consumequeue_ext'), 'consumequeue_ext', unread],
    [layout.batchTopics.size > 0, 'batch queues', unread],
    [hasLmq, 'light message queues', unread],
    [has('compaction/compactionLog'), 'compacted topics', unread],
    [has('rocksdbstore') || has('kvStore'), 'other RocksDB state', unread],
  ];
  return parts.filter(([applies]) => applies).map(([, part, reason]) => ({ part, reason }));
}
