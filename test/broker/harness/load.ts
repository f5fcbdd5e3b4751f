import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { numbered } from './broker.js';

/** Between rounds, to leave the CPU to whatever runs beside the load, and keep the store small enough to scan often. */
const PAUSE_MS = 20;

/**
 * Keeps a broker busy in the background with plain, batched and delayed messages on `orders`, one group that keeps up
 * and one that has `jobs` retried. Resolves once all of these are under way. `stop()` rejects if a send has failed.
 */
export async function startLoad(broker) {
  await broker.createTopic('orders', 4);
  await broker.createTopic('jobs', 1);
  await broker.consume('billing', 'orders');
  await broker.consume('worker', 'jobs', { failures: 1 });

  let running = true;
  onTestFinished(() => void (running = false));
  const sending = (async () => {
    for (let round = 0; running; round++) {
      await broker.send('orders', numbered(`plain-${round}`, 4), { size: 600, tag: 'created' });
      await broker.send('orders', numbered(`batch-${round}`, 3), { batch: true });
      await broker.send('orders', numbered(`delayed-${round}`, 3), { level: 1 + (round % 3) });
      await broker.send('jobs', [`job-${round}`]);
      await sleep(PAUSE_MS);
    }
  })();

  await Promise.race([sending, broker.untilConsumed('worker', '%RETRY%worker', 1)]);
  return {
    async stop() {
      running = false;
      await sending;
    },
  };
}
