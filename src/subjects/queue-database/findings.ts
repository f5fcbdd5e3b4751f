import { defineFindings } from '../../findings/finding.js';

export const { FINDINGS, finding } = defineFindings({
  'queue-database-damaged': {
    severity: 'error',
    meaning: 'A file of the RocksDB database that holds the queues is missing, cut short or fails a checksum.',
    consequence: 'The broker does not start, or cannot serve the messages whose units are in that file.',
    remedy: 'Write the database anew, from what is left of it and from the log.',
  },
  'queue-bounds-wrong': {
    severity: 'error',
    meaning: "In RocksDB, a queue's min or max key does not agree with its units.",
    consequence: 'Consumers go by those keys, so they miss messages or stop at a queue offset that has none.',
    remedy: 'Rebuild the queue from the log.',
  },
  'queue-database-behind': {
    severity: 'info',
    meaning: 'After a crash, the newest units are not in RocksDB. That is normal: the broker writes them out rarely.',
    consequence: 'The next start replays them from the log.',
    remedy: 'None is needed. Leave the abort file where it is.',
  },
  'queue-copies-differ': {
    severity: 'info',
    meaning:
      'Under double write, the copy of the queues that serves no consumer lacks units, as it does those from before it was turned on. If it has other units or is damaged, this is a warning.',
    consequence: 'A switch to that copy would hide those messages.',
    remedy: 'Do not switch until retention has removed them.',
  },
  'queue-replay-too-short': {
    severity: 'error',
    meaning:
      'After a crash, RocksDB is more log files behind than a start goes back. If the release is not known, this is a warning.',
    consequence: 'The older of those records never get units, so consumers cannot reach them.',
    remedy: 'Stop the supervisor, and write the missing units before the start.',
  },
});
