import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { runTool } from '../test/broker/harness/tools.js';
import { compileJava } from './java.js';

/** Mean body sizes that give records of about 1 KiB and 240 B. */
const BODY = { large: 850, small: 66 };

export const filesUnder = (dir) =>
  fs
    .readdirSync(dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => path.join(entry.parentPath, entry.name))
    .sort();

export const logFiles = (store) => filesUnder(path.join(store, 'commitlog'));

/** Gives a store its own copy of a file that it shares through a hard link. */
export function unshare(file) {
  execFileSync('cp', [file, `${file}.copy`]);
  fs.renameSync(`${file}.copy`, file);
  return file;
}

/** Writes each store on first use, and keeps it in `dir` for later runs. */
export function storesIn(dir, java) {
  const cached = (name, write) => {
    const store = path.join(dir, name);
    if (fs.existsSync(store)) return store;
    console.error(`Writing ${store} ...`);
    const draft = `${store}.draft`;
    fs.rmSync(draft, { recursive: true, force: true });
    write(draft);
    fs.renameSync(draft, store);
    // Or the kernel would be writing it back during the measurements.
    execFileSync('sync');
    return store;
  };
  const byBroker = (name, command, ...args) =>
    cached(name, (draft) => runTool([...java, command, draft, ...args.map(String)]));
  const traffic = (size, gib, queues = 200) =>
    byBroker(`${size}-${gib}gib-${queues}`, 'write', gib * 1024, BODY[size], queues);

  /** The count of records that its writer printed is kept beside it. */
  const counted = (name, writer, gib) => {
    const file = path.join(dir, `small-${gib}gib-200-${name}.count`);
    const store = cached(path.basename(file, '.count'), (draft) => {
      const stdout = runTool([...writer(), draft, ...[gib * 1024, BODY.small, 200].map(String)]);
      fs.writeFileSync(file, stdout.trim().split('\n').at(-1));
    });
    return { store, records: Number(fs.readFileSync(file, 'utf8')) };
  };

  /** A store that shares the log of another through hard links, and has its own copy of the rest. */
  const variant = (name, original, change) =>
    cached(name, (draft) => {
      fs.mkdirSync(draft);
      for (const part of fs.readdirSync(original)) {
        execFileSync('cp', [part === 'commitlog' ? '-al' : '-a', path.join(original, part), draft]);
      }
      change(draft);
    });

  return {
    traffic,
    production: (mib = 5000) => byBroker(`production-${mib}`, 'serve', mib, 400, 1250),
    dledger: (gib) => counted('dledger', () => [...java, 'lead'], gib),
    rocksDb: (gib) => counted('rocksdb', () => compileJava(dir, 'RocksDbStores', '5.3.3'), gib),
    /** The settings of Stores.java, which a store that has lost all its queues cannot tell. */
    conf() {
      const file = path.join(dir, 'broker.conf');
      fs.writeFileSync(
        file,
        'mappedFileSizeCommitLog=268435456\nmessageDelayLevel=1s 3s 365d\nmessageIndexEnable=false\n',
      );
      return file;
    },
    damaged: (original, name, harm) =>
      variant(`${path.basename(original)}-${name.replaceAll(' ', '-')}`, original, harm),
    pending: (count) => byBroker(`pending-${count}`, 'park', count),
    /** Level 1's cursor is moved over so many messages, and the broker then delivers later ones. */
    skipped: (count) =>
      cached(`skipped-${count}`, (store) => {
        runTool([...java, 'stall', store, `${count}`]);
        fs.writeFileSync(path.join(store, 'config/delayOffset.json'), `{"offsetTable":{1:${count}}}`);
        runTool([...java, 'write', store, ...[Math.ceil(count / 3000), BODY.large, 200].map(String)]);
      }),
    wrongUnits: (original) =>
      variant(`${path.basename(original)}-wrong-units`, original, (store) => {
        for (const file of filesUnder(path.join(store, 'consumequeue'))) {
          const units = fs.readFileSync(file);
          let end = 0;
          for (; end < units.length && units.readInt32BE(end + 8) > 0; end += 20) units[end + 7] ^= 1;
          fs.writeFileSync(file, units.subarray(0, end), { flag: 'r+' });
        }
      }),
    noise: (original) =>
      variant(`${path.basename(original)}-noise`, original, (store) => {
        for (const file of logFiles(store).slice(2, 6)) {
          const { size } = fs.statSync(file);
          fs.rmSync(file);
          fs.writeFileSync(file, randomBytes(size));
        }
      }),
    /** As in an incident: level 1 gets a cursor far beyond its queue, and the broker takes more messages. */
    stalled: (original) =>
      variant(`${path.basename(original)}-stalled`, original, (store) => {
        unshare(logFiles(store).at(-1));
        runTool([...java, 'stall', store, '1000']);
        const file = path.join(store, 'config/delayOffset.json');
        fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace(/\b1:\d+/, '1:25477423'));
      }),
  };
}
