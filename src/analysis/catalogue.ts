export type Severity = 'error' | 'warning' | 'info';

interface Entry {
  /** A finding may be milder than this where the store shows that less is at stake. */
  severity: Severity;
  meaning: string;
  consequence: string;
  remedy: string;
}

const FROM_REPLICA = 'Copy the file from a replica or a backup.';

/** A slave delivers nothing while it rebuilds, but since 5.x it saves a bad cursor as the queue's end. */
export const REBUILD_AS_SLAVE =
  'Copy config/delayOffset.json aside. Start the broker once with brokerRole=SLAVE, brokerId=1, recheckReputOffsetFromCq=true and no name server, so that it rebuilds the queues and delivers nothing. Stop it, and put that file back.';
const REBUILD_QUEUES = `The broker can rebuild all queues from a log that has no findings, but that revives deleted topics and resets queues whose records have all expired. Keep a copy of the store, and move consumequeue/ away. ${REBUILD_AS_SLAVE}`;

/** Every kind of finding. Reports and docs/findings.md take their wording from here. Codes never change. */
export const CATALOGUE = {
  'delay-offset-beyond-queue': {
    severity: 'error',
    meaning: "A delay level's cursor is above the end of its queue, or the level has no queue.",
    consequence: 'Older brokers deliver nothing at this level; newer ones skip its backlog.',
    remedy: 'Repair it before the next start. Do not delete the cursors or upgrade to clear it.',
  },
  'delay-offset-behind': {
    severity: 'warning',
    meaning: "A delay level's cursor is below messages that have been delivered.",
    consequence: 'The next start delivers them again.',
    remedy: 'Move the cursor past them before the next start.',
  },
  'delay-level-blocked': {
    severity: 'warning',
    meaning: "The message at a level's cursor is undelivered and over 5 minutes overdue by the store's own clock.",
    consequence: 'A level delivers in order, so everything behind that message waits too.',
    remedy:
      "Look in the broker's log for why it is refused. If it has outgrown maxMessageSize, raise that. Otherwise step over it; it is exported first.",
  },
  'delay-messages-skipped': {
    severity: 'warning',
    meaning: 'Parked messages were never delivered, and lie below the cursor or in no queue.',
    consequence: 'No broker will deliver them. They stay in the log until retention removes it.',
    remedy: 'If they matter, keep a copy of the log files: the library can read the messages from it.',
  },
  'delay-level-not-configured': {
    severity: 'error',
    meaning: 'Messages are parked at a level that messageDelayLevel no longer has.',
    consequence: 'The broker never reads that queue.',
    remedy: 'Add the level to messageDelayLevel again.',
  },
  'commitlog-damaged': {
    severity: 'error',
    meaning: 'A stretch of the log holds no sound record, although a record was written there.',
    consequence: "The messages there cannot be read. If the broker's recovery meets it, it drops the rest of the log.",
    remedy: `Stop the supervisor and keep a copy of the store. ${FROM_REPLICA}`,
  },
  'commitlog-torn-tail': {
    severity: 'warning',
    meaning: 'The log ends in a record that was not written completely, and that no queue points to.',
    consequence: 'The broker drops it at the next start. No consumer can have seen it.',
    remedy: 'None is needed.',
  },
  'commitlog-leftover': {
    severity: 'info',
    meaning: 'Old bytes lie after the end of the log, where an earlier recovery cut it.',
    consequence: 'New records overwrite them.',
    remedy: 'None is needed.',
  },
  'commitlog-file-missing': {
    severity: 'error',
    meaning: 'A log file is absent, although other files or the queues show that it existed.',
    consequence: 'Its messages cannot be read.',
    remedy:
      'If the log spans several folders, name them with --conf or --log-dir. Otherwise copy the file from a replica.',
  },
  'record-checksum-mismatch': {
    severity: 'error',
    meaning: 'A record fails the __CRC32# that covers its header, topic and properties.',
    consequence: 'Consumers get it altered. With forceVerifyPropCRC, recovery drops the log from there on.',
    remedy: FROM_REPLICA,
  },
  'record-header-mismatch': {
    severity: 'error',
    meaning: 'A unit points to a sound record whose header names another topic, queue or slot.',
    consequence: 'No checksum covers those fields. A rebuild of the queues would put the message in the wrong place.',
    remedy: FROM_REPLICA,
  },
  'segment-stray-file': {
    severity: 'error',
    meaning: 'A log or queue folder holds something that is not one of its files.',
    consequence: 'The broker takes every entry there for a segment.',
    remedy: 'Move it out of that folder.',
  },
  'segment-wrong-size': {
    severity: 'error',
    meaning: 'A log or queue file differs in size from the others, or its name does not fit that size.',
    consequence: 'The broker does not load it.',
    remedy: 'Move it away if it is empty and the last one. Otherwise copy the file from a replica or a backup.',
  },
  'segment-duplicate': {
    severity: 'error',
    meaning: 'Two log folders hold a file of the same name.',
    consequence: 'The broker loads both, and reads later offsets from the wrong file.',
    remedy: 'Check that both folders belong to this store, then move the copy that is stale or all zeros away.',
  },
  'segment-size-setting': {
    severity: 'error',
    meaning: 'The file size in broker.conf is not that of the files.',
    consequence: 'The broker does not load them.',
    remedy: 'Correct the setting. Leave the files as they are.',
  },
  'queue-units-missing': {
    severity: 'error',
    meaning: 'Records have no unit in their queue.',
    consequence: 'Consumers cannot reach those messages, and the broker may hand their offsets out again.',
    remedy: REBUILD_QUEUES,
  },
  'queue-units-wrong': {
    severity: 'error',
    meaning: 'Units do not point to their records, or a queue has holes.',
    consequence: 'Consumers get other bytes or nothing in place of those messages.',
    remedy: REBUILD_QUEUES,
  },
  'queue-tags-wrong': {
    severity: 'warning',
    meaning: "Units do not hold the hash of their records' tags, or in a schedule queue their due times.",
    consequence: 'Consumers that filter by tag miss those messages. Delayed ones come early.',
    remedy: "If that matters, copy the queue's folder from a replica with the same log.",
  },
  'queue-behind-log': {
    severity: 'warning',
    meaning: 'The last records of a queue have no units yet.',
    consequence: 'The broker adds them at the next start.',
    remedy: 'None is needed.',
  },
  'queue-ahead-of-log': {
    severity: 'error',
    meaning: 'Units point past the end of the log: the log has lost its tail. After a crash this is a warning.',
    consequence: 'Those messages are gone. The next start drops the units and hands their offsets out again.',
    remedy: 'If a replica has the messages, copy its last log file before the next start.',
  },
  'queue-offsets-reused': {
    severity: 'warning',
    meaning: 'Records lost their slots to later ones, because the broker once started with a queue that was too short.',
    consequence: 'Consumers that had not read them by then never will.',
    remedy: 'If they matter, keep a copy of the log files: the library can read the messages from it.',
  },
  'topic-deleted': {
    severity: 'info',
    meaning: 'The log holds records from before their topic was deleted, or its queues were.',
    consequence: 'They are in no queue, and leave with retention.',
    remedy: 'None is needed.',
  },
  'config-unreadable': {
    severity: 'error',
    meaning: 'Neither a config file nor its .bak can be loaded.',
    consequence: 'The broker does not start, and a failed start can save empty tables over other config files.',
    remedy: `Stop the supervisor and keep a copy of config/. ${FROM_REPLICA}`,
  },
  'config-falls-back': {
    severity: 'warning',
    meaning: 'A config file cannot be loaded, but its .bak can.',
    consequence:
      'The broker starts from the .bak, which is one save older, and may then overwrite it with the bad file.',
    remedy: 'Copy the .bak over the file.',
  },
  'config-backup-unreadable': {
    severity: 'warning',
    meaning: 'A config file is sound, but its .bak is not.',
    consequence: 'Until the next save, the broker has nothing to fall back on.',
    remedy: 'Copy the file over its .bak.',
  },
  'config-misread': {
    severity: 'error',
    meaning: 'Some releases read a config file as empty. If they reject it or change a value, this is a warning.',
    consequence: 'The broker does not load what the file seems to say.',
    remedy: 'Correct the text.',
  },
  'config-missing': {
    severity: 'warning',
    meaning: 'The store has queues of its users, but neither topics.json nor its .bak.',
    consequence: 'The broker starts without those topics.',
    remedy: FROM_REPLICA,
  },
  'conf-misread': {
    severity: 'warning',
    meaning: 'The broker does not read a line of broker.conf as its author meant it.',
    consequence: 'mqstore goes by what the broker reads.',
    remedy: 'Correct the line.',
  },
  'consumer-offset-beyond-queue': {
    severity: 'warning',
    meaning: "A group's offset is above the end of its queue.",
    consequence: 'The group skips messages, or reads them again.',
    remedy: "Once the broker runs, reset the group's offsets with mqadmin resetOffsetByTime.",
  },
  'consumer-offset-expired': {
    severity: 'info',
    meaning: "A group's offset is below the start of its queue.",
    consequence: 'The messages in between expired unread. The group goes on from the oldest one left.',
    remedy: 'None is needed.',
  },
  'repair-interrupted': {
    severity: 'error',
    meaning: 'A repair or an undo was cut off, or is still running.',
    consequence: 'The store may be half changed. A folder in place of the lock file keeps the broker from starting.',
    remedy: 'Run the repair again to finish it, or undo it.',
  },
  'repair-journal-unreadable': {
    severity: 'warning',
    meaning: 'The journal of an earlier repair is damaged, or from a newer mqstore.',
    consequence: 'The broker is not affected, but no repair or undo runs until it is dealt with.',
    remedy: "The repair's folder still holds the original files, under before/.",
  },
  'lock-is-a-folder': {
    severity: 'error',
    meaning: 'The lock is a folder, and no repair accounts for it.',
    consequence: 'The broker does not start.',
    remedy: 'Remove that folder once nobody is working on the store.',
  },
  'store-empty': {
    severity: 'info',
    meaning: 'The store holds no messages.',
    consequence: 'There is nothing to check but its config.',
    remedy: 'If you expected messages, check the path and that the volume is mounted.',
  },
} as const satisfies Record<string, Entry>;

export type FindingCode = keyof typeof CATALOGUE;

/** Where a finding is, as far as that applies. */
export interface Place {
  /** Relative to the store if it lies inside. */
  file?: string;
  filePosition?: number;
  physicalOffset?: bigint;
  topic?: string;
  queueId?: number;
  queueOffset?: bigint;
  level?: number;
  group?: string;
}

export interface Finding extends Place {
  /** Later releases add codes. */
  code: FindingCode;
  severity: Severity;
  /** What was found, and what was expected. */
  message: string;
  /** How many messages it affects, where that is known. */
  messages?: number;
  /** A report lists 100 findings of a kind. One more then stands for this many that are left out. */
  standsFor?: number;
  consequence: string;
  remedy: string;
  /** The command to run next, quoted for a POSIX shell. */
  command?: string;
}

export function finding(code: FindingCode, message: string, details: Partial<Finding> = {}): Finding {
  const entry = CATALOGUE[code];
  const {
    severity = entry.severity,
    consequence = entry.consequence,
    remedy = entry.remedy,
    command,
    ...place
  } = details;
  return { code, severity, message, ...place, consequence, remedy, command };
}
