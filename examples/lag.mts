// Prints how far each consumer group is behind, without reading the log.
// Usage: lag STORE

import { openStore } from 'mqstore';

const store = await openStore(process.argv[2]!);
const lags = new Map<string, bigint>();
for (const { group, topic, queueId, offset } of await store.offsets()) {
  const { max } = await store.bounds({ topic, queueId });
  lags.set(group, (lags.get(group) ?? 0n) + max - offset);
}
await store.close();

for (const [group, lag] of lags) console.log(`${group}: ${lag}`);
