import fs from 'node:fs';
import path from 'node:path';
import { filesUnder, logFiles, unshare } from './stores.js';

const UNIT_SIZE = 20;

function zero(file, position, length) {
  const fd = fs.openSync(unshare(file), 'r+');
  fs.writeSync(fd, Buffer.alloc(length), 0, length, position);
  fs.closeSync(fd);
}

/** The physical offset behind the last record, which is the furthest that any unit reaches. */
function logEnd(store) {
  let end = 0;
  for (const file of filesUnder(path.join(store, 'consumequeue'))) {
    const units = fs.readFileSync(file);
    for (let at = 0; at < units.length && units.readInt32BE(at + 8) > 0; at += UNIT_SIZE) {
      end = Math.max(end, Number(units.readBigInt64BE(at)) + units.readInt32BE(at + 8));
    }
  }
  return end;
}

/** What `repair` is measured on: how to `harm` a store, and the kind of `step` that its plan must then have. */
export const FAULTS = {
  'a lost queue file': {
    harm: (store) => fs.rmSync(filesUnder(path.join(store, 'consumequeue', 'topic-0', '0')).at(-1)),
    step: 'rebuild-queue',
  },
  'a torn tail': {
    harm(store) {
      const start = logEnd(store) - 30;
      const file = logFiles(store).findLast((each) => Number(path.basename(each)) <= start);
      zero(file, start - Number(path.basename(file)), 30);
    },
    step: 'cut-log',
  },
  'a hole of 64 KiB': { harm: (store) => zero(logFiles(store)[1], 1 << 20, 1 << 16), step: 'fill-log' },
  'a missing log file': { harm: (store) => fs.rmSync(logFiles(store)[1]), step: 'fill-log' },
  'all queues gone': {
    harm: (store) => fs.rmSync(path.join(store, 'consumequeue'), { recursive: true }),
    step: 'rebuild-queue',
  },
};
