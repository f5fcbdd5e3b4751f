import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { overwrite } from './damage/common.js';
import { fileName } from './damage/log.js';
import { sample, scratch } from './fixtures.js';

export const HEADER = 48;
export const UNIT = 32;

export const inDLedger = (copy, ...parts) => copy.file('dledger-n0', ...parts);
export const entryIndexFile = (copy, start = 0) => inDLedger(copy, 'index', fileName(start));

/** The records of a sample that is all DLedger are its entries, so the nth has Raft index n. */
export const entryStart = (copy, index) => copy.records().at(index).commitLogOffset - HEADER;

/** Writes at a physical offset of the data files. */
export function writeData(copy, offset, bytes) {
  overwrite(inDLedger(copy, 'data', fileName(offset - (offset % 65536))), offset % 65536, bytes);
}

export function setCommitted(copy, index) {
  fs.writeFileSync(inDLedger(copy, 'checkpoint'), `committedIndex=${index}\nendIndex=${index}\n`);
}

/** Leaves the last entries as a node has them that has yet to hear that they are committed. */
export function uncommit(copy, count) {
  setCommitted(copy, /committedIndex=(\d+)/.exec(fs.readFileSync(inDLedger(copy, 'checkpoint'), 'utf8'))[1] - count);
  for (const { topic, queueId, queueOffset } of copy.records().slice(-count)) {
    const file = copy.file('consumequeue', topic, String(queueId), fileName(Math.floor(queueOffset / 100) * 2000));
    overwrite(file, (queueOffset % 100) * 20, Buffer.alloc(20));
  }
}

/** Cuts the index into files of 256 units, as the library does with a smaller setting. No broker loads those. */
export function splitEntryIndex(copy) {
  const size = 256 * UNIT;
  const bytes = Buffer.alloc(Math.ceil(copy.records().length / 256) * size);
  const fd = fs.openSync(entryIndexFile(copy));
  fs.readSync(fd, bytes);
  fs.closeSync(fd);
  for (let start = 0; start < bytes.length; start += size)
    fs.writeFileSync(entryIndexFile(copy, start), bytes.subarray(start, start + size));
}

/** Three nodes that each have the log of a sample, in a new folder. */
export function groupOf(original, dir = scratch()) {
  return [0, 1, 2].map((id) => {
    const node = sample(path.join(dir, `n${id}`));
    fs.mkdirSync(node.dir, { recursive: true });
    execFileSync('cp', ['-a', original.store, original.conf, node.dir]);
    fs.renameSync(node.file('dledger-n0'), node.file(`dledger-n${id}`));
    const rest = fs.readFileSync(node.conf, 'utf8').replaceAll(/^dLeger(SelfId|Peers)=.*\n/gm, '');
    fs.writeFileSync(
      node.conf,
      `${rest}dLegerSelfId=n${id}\ndLegerPeers=${[0, 1, 2].map((each) => `n${each}-127.0.0.1:${40911 + each}`).join(';')}\n`,
    );
    return node;
  });
}
