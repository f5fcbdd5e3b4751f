import { defineFindings } from '../../findings/finding.js';
import { EMPTY_IT } from '../../findings/manual-steps.js';

const TAKE_EPOCHS = `Stop the broker. Take the epochs of another replica with repair --peer. ${EMPTY_IT}`;

export const { FINDINGS, finding } = defineFindings({
  'epoch-file-unreadable': {
    severity: 'error',
    meaning: 'In controller mode, epochFileCheckpoint is absent, or fails its count or its CRC.',
    consequence: 'Without its epochs, the broker and its replicas cannot tell where their logs part.',
    remedy: TAKE_EPOCHS,
  },
  'epoch-file-inconsistent': {
    severity: 'error',
    meaning: 'Epochs are out of order, or one starts beyond the end of the log or inside a record.',
    consequence: 'The broker cannot record a new epoch, or a replica cuts its log at the wrong place.',
    remedy: TAKE_EPOCHS,
  },
  'broker-identity-invalid': {
    severity: 'error',
    meaning: 'brokerIdentity cannot be read, or names another cluster or broker than broker.conf.',
    consequence: 'The broker does not register, or does so under a new id, which is not in the sync-state set.',
    remedy:
      "Write <cluster>#<brokerName>#<brokerId> to it, with no line end. Take the highest id that `mqadmin getSyncStateSet` lists with this broker's address: with another's id, it takes that replica's place.",
  },
  'confirm-offset-beyond-log': {
    severity: 'warning',
    meaning: 'In controller mode, the replicas had confirmed more of the log than this store holds.',
    consequence: 'The broker lowers the offset. If it is elected, its slaves cut the confirmed messages that it lacks.',
    remedy:
      'Keep this broker stopped until a replica that has the rest is master. It then joins as a slave, and gets it.',
  },
});
