import fs from 'node:fs';
import { until } from './until.js';

/** The conf of one node of a group of `size`, all on loopback. */
export function nodeConf(node = 0, size = 1) {
  const peers = Array.from({ length: size }, (_, each) => `n${each}-127.0.0.1:${40911 + each}`);
  return {
    enableDLegerCommitLog: true,
    dLegerGroup: 'broker-a',
    dLegerPeers: peers.join(';'),
    dLegerSelfId: `n${node}`,
  };
}

export const isDLedger = (sample) => /^enableDLegerCommitLog=true$/m.test(fs.readFileSync(sample.conf, 'utf8'));

/** Resolves with the broker that has been elected, which is the first to take a message for this topic. */
export async function untilElected(brokers, topic) {
  let leader;
  await until('a leader takes a message', async () => {
    for (const broker of brokers) {
      const take = () => (leader = broker);
      await broker.put(topic, 0, `proof-${broker.pid}-elected`).then(take, () => undefined);
      if (leader) return true;
    }
    return false;
  });
  return leader;
}
