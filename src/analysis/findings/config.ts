import { FROM_REPLICA, type Entry } from './entry.js';

export const CONFIG_FINDINGS = {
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
  'config-wiped': {
    severity: 'error',
    meaning: 'An offset table is empty, beside a .bak that is not. A start that fails saves such a table.',
    consequence: 'The next start loads the empty table and overwrites the .bak. Messages are then repeated or skipped.',
    remedy: 'Stop the supervisor, and restore the table from the .bak.',
  },
} as const satisfies Record<string, Entry>;
