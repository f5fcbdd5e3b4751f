import fs from 'node:fs';
import path from 'node:path';
import { open } from '../support/samples.js';

const master = (copy) => path.join(copy.dir, 'master', 'store');

/** What the slave of `forked-slave-4.9.7` has of its own. */
export function ownRecords(copy) {
  const records = copy.records();
  return records.slice(records.findIndex(({ properties }) => properties.KEYS === 'lost-delayed-0'));
}

export const REPLICA_CASES = {
  'forked-slave': {
    sample: 'forked-slave-4.9.7',
    flags: (copy) => ['--conf', copy.conf, '--peer', master(copy), '--accept-loss'],
    lost: ownRecords,
    // The judge writes, so it promotes the slave. test/broker/forks.test.ts has it follow its master.
    settings: { brokerRole: 'ASYNC_MASTER', brokerId: 0, listenPort: 10911 },
  },
  // test/broker/group-steps.test.ts has these follow a master.
  'forked-slave-emptied': {
    sample: 'forked-slave-4.9.7',
    flags: (copy) => ['--conf', copy.conf, '--empty', '--peer', master(copy), '--accept-loss'],
    proof: false,
  },
  'epochs-from-a-peer': {
    sample: 'controller-5.3.3',
    damage(copy) {
      copy.peer = open('controller-5.3.3').store;
      for (const end of ['', '.bak']) fs.writeFileSync(copy.file(`epochFileCheckpoint${end}`), '');
    },
    flags: (copy) => ['--conf', copy.conf, '--peer', copy.peer],
    proof: false,
  },
};
