import type { Entry } from './entry.js';

const REJOIN =
  'or, if a replica has the whole log, empty this store but for brokerIdentity, and let it join as a slave';

export const CONTROLLER_FINDINGS = {
  'epoch-file-unreadable': {
    severity: 'error',
    meaning: 'In controller mode, epochFileCheckpoint is absent, or fails its count or its CRC.',
    consequence: 'Without its epochs, the broker and its replicas cannot tell where their logs part.',
    remedy: `Stop the broker. Copy the file of a replica with the same log, ${REJOIN}.`,
  },
  'epoch-file-inconsistent': {
    severity: 'error',
    meaning: 'Epochs are out of order, or one starts beyond the end of the log or inside a record.',
    consequence: 'The broker cannot record a new epoch, or a replica cuts its log at the wrong place.',
    remedy: `Stop the broker. Restore a lost tail with repair --peer, or copy the file of a replica with the same log, ${REJOIN}.`,
  },
  'broker-identity-invalid': {
    severity: 'error',
    meaning: 'brokerIdentity cannot be read, or names another cluster or broker than broker.conf.',
    consequence: 'The broker does not register, or does so under a new id, which is not in the sync-state set.',
    remedy: 'Write <cluster>#<brokerName>#<brokerId> to it, with no line end. `mqadmin getSyncStateSet` shows the id.',
  },
  'confirm-offset-beyond-log': {
    severity: 'warning',
    meaning: 'In controller mode, the replicas had confirmed more of the log than this store holds.',
    consequence: 'The broker lowers the offset. If it is elected, its slaves cut the confirmed messages that it lacks.',
    remedy: 'Start another replica first, so that this one joins as a slave and gets the rest.',
  },
} as const satisfies Record<string, Entry>;
