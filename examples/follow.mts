// Prints each record once as a broker writes it, also across restarts of this program.
// Usage: follow STORE POSITION-FILE

import fs from 'node:fs';
import { openStore, toExactJson } from 'mqstore';

const [path, positionFile] = process.argv.slice(2) as [string, string];
const from = fs.existsSync(positionFile) ? BigInt(fs.readFileSync(positionFile, 'utf8')) : undefined;

const stop = new AbortController();
for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => stop.abort());

const store = await openStore(path);
let next = from;
try {
  for await (const record of store.messages({ follow: true, from, signal: stop.signal, onDamage: console.warn })) {
    const { physicalOffset, topic, properties } = record;
    console.log(toExactJson({ physicalOffset, topic, keys: properties.get('KEYS') }));
    next = physicalOffset + 1n;
  }
} catch (error) {
  if (!stop.signal.aborted) throw error;
} finally {
  // To outlast a kill too, save the position in one transaction with your own work.
  if (next !== undefined) fs.writeFileSync(positionFile, String(next));
  await store.close();
}
