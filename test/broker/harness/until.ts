import { setTimeout as sleep } from 'node:timers/promises';

const POLL_MS = 50;

/** Polls until `condition` holds. `what` completes the sentence "Gave up waiting until ...". */
export async function until(what, condition, { seconds = 90 } = {}) {
  const deadline = Date.now() + seconds * 1000;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting until ${what}, after ${seconds} s`);
    await sleep(POLL_MS);
  }
}
