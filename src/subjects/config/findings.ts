import { defineFindings } from '../../findings/finding.js';

export const { FINDINGS, finding } = defineFindings({
  'config-unreadable': {
    severity: 'error',
    meaning: 'Neither a config file nor its .bak can be loaded.',
    consequence:
      'The start fails, and can save empty tables over this and other config files. The next may then succeed.',
    remedy: "Stop the supervisor. Take a replica's copy, or else rebuild the file.",
  },
  'config-falls-back': {
    severity: 'warning',
    meaning: 'A config file cannot be loaded, but its .bak can.',
    consequence:
      'The broker starts from the .bak, which is one save older, and may then overwrite it with the bad file.',
    remedy: 'Restore the file from its .bak.',
  },
  'config-backup-unreadable': {
    severity: 'warning',
    meaning: 'A config file is sound, but its .bak is not.',
    consequence: 'Until the next save, the broker has nothing to fall back on.',
    remedy: 'Write the .bak anew from the file.',
  },
  'config-misread': {
    severity: 'error',
    meaning: 'Some releases read a config file as empty. If they reject it or change a value, this is a warning.',
    consequence: 'The broker does not load what the file seems to say.',
    remedy: 'Write the file anew, in a form that every release reads alike.',
  },
  'config-missing': {
    severity: 'error',
    meaning:
      'The file of topics, groups or consumer offsets is absent, as is its .bak, from a store that has used it. If the broker may never have saved it, or makes the groups again, this is a warning.',
    consequence: 'The broker starts with an empty table.',
    remedy: "Take a replica's copy, or else rebuild the file.",
  },
  'config-database-damaged': {
    severity: 'error',
    meaning: 'A file of a RocksDB database with topics, groups or consumer offsets is missing or fails a checksum.',
    consequence: 'The broker does not start, or starts without some of the entries.',
    remedy: 'Write it anew from the files that are left, and take what is lost from a replica with --peer.',
  },
  'config-import-pending': {
    severity: 'warning',
    meaning: 'A JSON file next to the RocksDB database that replaced it has the higher version counter.',
    consequence:
      "From 5.3.1, the next start writes the file's entries over the database's. mqstore shows the database's.",
    remedy: 'Unless that is what you want: stop the broker, and move the file and its .bak out of the store.',
  },
  'config-import-fails': {
    severity: 'error',
    meaning: 'A JSON file next to the RocksDB database that replaced it cannot be parsed.',
    consequence: 'From 5.3.1, the broker does not start, although the table is in the database.',
    remedy: 'Stop the supervisor, and move the file and its .bak out of the store.',
  },
  'conf-misread': {
    severity: 'warning',
    meaning: 'The broker does not read a line of broker.conf as its author meant it.',
    consequence: 'mqstore goes by what the broker reads.',
    remedy: 'Correct the line.',
  },
  'config-wiped': {
    severity: 'error',
    meaning: 'A config file reads well, but has lost its content. A start that fails saves such files.',
    consequence: 'The next start loads it as it is and overwrites the .bak. Messages are then repeated or skipped.',
    remedy: 'Stop the supervisor, and restore the table from the .bak.',
  },
});
