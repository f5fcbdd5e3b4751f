import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { sample, scratch, unpack } from './fixtures.js';
import { StoreBuilder } from './store-builder.js';

/** The three stores of `forked-slave-4.9.7`. */
export function forkedStores() {
  const slave = unpack('forked-slave-4.9.7');
  const [master, rejoined] = ['master', 'rejoined'].map((name) => sample(path.join(slave.dir, name)));
  return { slave, master, rejoined };
}

/** Builds a log of `common` records that are the same in every call, and then what `more` adds. */
export function replica(common, more = () => undefined, options = undefined) {
  const builder = new StoreBuilder(4096);
  const records = [];
  const put = (count, name, fields) => {
    for (let i = 0; i < count; i++)
      records.push(builder.put('orders', { body: `${name}-${i}`.padEnd(20 + ((i * 7) % 30)), ...fields }));
  };
  put(common, 'common');
  more(put, builder);
  return { ...builder.write(options), records };
}

/** A restart, and then messages that no other replica has. */
export const goesOn = (count, name, pause) => (put, builder) => {
  builder.time += pause;
  put(count, name);
};

/** Two replicas of a controller that each have the log of a sample, in a new folder. */
export function pairOf(original, dir = scratch()) {
  return [1, 2].map((id) => {
    const node = sample(path.join(dir, `r${id}`));
    fs.mkdirSync(node.dir, { recursive: true });
    execFileSync('cp', ['-a', original.store, original.conf, node.dir]);
    fs.writeFileSync(node.file('brokerIdentity'), `DefaultCluster#broker-a#${id}`);
    return node;
  });
}
