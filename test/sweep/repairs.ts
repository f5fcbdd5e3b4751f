// The repairs that must be swept each for itself, although their steps and edits are of kinds that others have too.
import { HALF_TOPIC } from '../../src/survey/transaction-records.js';

/** Each tells from a plan, its edits and its store's layout whether the plan is such a repair. */
export const REPAIRS = {
  timers: ({ does }) => does('rebuild-timers'),
  'timer files after a log cut': ({ does }) => does('rebuild-timers') && does('cut-log'),
  'transaction queues': ({ changes }) => changes(`consumequeue/${HALF_TOPIC}/`),
  'a step over a half record': ({ does }) => does('export') && does('set-transaction-cursor') && !does('rebuild-queue'),
  'DLedger queues': ({ layout, does }) => layout.dledger && does('rebuild-queue'),
  'DLedger cursors': ({ layout, does }) => layout.dledger && does('set-cursor'),
  "DLedger's index": ({ does }) => does('rebuild-entry-index'),
  'a twin of zeros': ({ layout, does }) => layout.log.duplicates.length > 0 && does('quarantine'),
  'ext queues': ({ changes }) => changes('consumequeue_ext/'),
  'batch queues': ({ changes }) => changes('batchconsumequeue/'),
  'light queues': ({ changes }) => changes('consumequeue/%LMQ%'),
  'cursors beside RocksDB': ({ layout, does }) => layout.queueDatabase && does('set-cursor'),
  'queues in RocksDB': ({ layout, does }) => layout.queueDatabase && does('rebuild-queue'),
  'a new database': ({ changes, does }) => does('write-database') && changes('consumequeue/CURRENT'),
  'config in RocksDB': ({ changes }) => ['topics', 'consumerOffsets'].some((name) => changes(`config/${name}/`)),
  'DLedger entries from a peer': ({ layout, does }) => layout.dledger && does('restore-log'),
  'DLedger placeholders': ({ layout, does }) => layout.dledger && does('fill-log'),
  "DLedger's crash recovery": ({ layout, changes }) => layout.dledger && changes('abort'),
  'an epoch file': ({ changes }) => changes('epochFileCheckpoint'),
  'an emptied replica': ({ steps }) => steps.some(({ file }) => file === '.'),
  'the cut of a fork': ({ does }) => does('cut-fork'),
};

export function repairsIn({ steps }, { layout, change }) {
  const does = (kind) => steps.some((step) => step.kind === kind);
  const changes = (prefix) => change.edits.some(({ path }) => path.startsWith(prefix));
  return Object.keys(REPAIRS).filter((name) => REPAIRS[name]({ layout, steps, does, changes }));
}
