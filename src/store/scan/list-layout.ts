import path from 'node:path';
import type { BrokerConf } from '../../formats/broker-conf.js';
import { readLayout, type StoreLayout, type StoreOptions } from '../layout.js';
import { requireStore } from '../locate.js';
import { listNames } from '../read.js';
import type { KeptThreads } from './scanners.js';

/** Fewer topics are listed by the time that a thread has started. */
const TOPICS_AT_ONCE = 128;

/** `readLayout`, with the queues' folders listed side by side if several threads are running. */
export async function listLayout(
  { pool }: KeptThreads,
  store: string,
  options: StoreOptions,
  conf?: BrokerConf,
): Promise<StoreLayout> {
  const root = requireStore(store);
  const topics = listNames(path.join(root, 'consumequeue'));
  if (!pool || pool.size === 1 || topics.length <= TOPICS_AT_ONCE) return readLayout(root, options, conf);
  const parts = Array.from({ length: Math.ceil(topics.length / TOPICS_AT_ONCE) }, (_, i) =>
    pool.list({ root, topics: topics.slice(i * TOPICS_AT_ONCE, (i + 1) * TOPICS_AT_ONCE) }),
  );
  return readLayout(root, options, conf, (await Promise.all(parts)).flat());
}
