import path from 'node:path';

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
};
