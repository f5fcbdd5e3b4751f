import fs from 'node:fs';
import './no-fsync.js';

const WRITES = [
  'writeSync',
  'ftruncateSync',
  'renameSync',
  'mkdirSync',
  'rmdirSync',
  'unlinkSync',
  'rmSync',
  'symlinkSync',
  'chownSync',
  'chmodSync',
  'futimesSync',
  'openSync',
];

/** Calls `before` ahead of every call that changes a file, with the number of the call. Returns a function that ends that. */
export function interceptWrites(before) {
  const originals = Object.fromEntries(WRITES.map((name) => [name, fs[name]]));
  let count = 0;
  for (const name of WRITES) {
    fs[name] = (...args) => {
      const creates = typeof args[1] === 'number' ? args[1] & fs.constants.O_CREAT : /[wa]/.test(args[1]);
      const isOutput = name === 'writeSync' && args[0] <= 2;
      if (name === 'openSync' ? creates : !isOutput) before(++count, name, args[0]);
      return originals[name](...args);
    };
  }
  return () => Object.assign(fs, originals);
}

// With `node --import`, this kills the CLI for real.
if (process.env.KILL_BEFORE_WRITE) {
  interceptWrites((count) => count === Number(process.env.KILL_BEFORE_WRITE) && process.kill(process.pid, 'SIGKILL'));
}
