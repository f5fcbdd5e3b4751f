import { defineFindings } from '../../findings/finding.js';

export const { FINDINGS, finding } = defineFindings({
  'dledger-entry-damaged': {
    severity: 'error',
    meaning: 'The header of a DLedger entry does not fit its place, its record or the entry before it.',
    consequence:
      'Consumers still get its record, but a follower may not. A start that checks its file ends the log there, or fails.',
    remedy: 'Write the header anew, from the entries around it.',
  },
  'dledger-entries-lost': {
    severity: 'error',
    meaning: "DLedger's checkpoint calls entries committed that the log does not have.",
    consequence: 'Their senders were told that they are stored. If no other node has them, they are gone.',
    remedy: 'Restore them from another node with --peer, or else give them up with --accept-loss.',
  },
  'dledger-index-damaged': {
    severity: 'warning',
    meaning: "DLedger's own index does not lead to its entries. If the broker cannot load it, this is an error.",
    consequence:
      'A start rebuilds the units of the last three data files. As a leader, the node cannot send older such entries to a follower.',
    remedy: 'Rebuild it from the data files.',
  },
  'dledger-checkpoint-unreadable': {
    severity: 'error',
    meaning: "The committedIndex in DLedger's checkpoint is not a number.",
    consequence: 'The broker does not start.',
    remedy: 'Write it anew, from the units of the queues or from another node.',
  },
  'dledger-start-cuts-queues': {
    severity: 'error',
    meaning:
      'A DLedger node has crashed. Since 5.2.0 its recovery misplaces the end of the log, and cuts the queues there. If the release is not known, or the units would come back, this is a warning.',
    consequence: 'The next start drops the units of committed messages, and gives their offsets to new ones.',
    remedy: "Stop the supervisor, and let repair do that recovery's work.",
  },
  'dledger-uncommitted': {
    severity: 'info',
    meaning: 'The log ends in entries that this node does not know to be committed. Its checkpoint lags by up to 3 s.',
    consequence: 'They get their units once a leader commits them. Another leader may write over them instead.',
    remedy: 'None is needed.',
  },
});
