import fs from 'node:fs';
import './no-fsync.js';

const WRITES = [
  'writeSync',
  'ftruncateSync',
  'fsyncSync',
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

export function systemError(code, syscall, path) {
  return Object.assign(new Error(code), { code, syscall, path });
}

/**
 * Calls `before` ahead of every call that changes or syncs a file, with the number of the call, its name, its path and
 * its arguments, which `before` may change. `after` follows one that succeeds. Returns a function that ends this.
 */
export function interceptWrites(before, after) {
  const originals = Object.fromEntries(WRITES.map((name) => [name, fs[name]]));
  const paths = new Map();
  let count = 0;
  let isBusy = false;
  for (const name of WRITES) {
    fs[name] = (...args) => {
      const creates = typeof args[1] === 'number' ? args[1] & fs.constants.O_CREAT : /[wa]/.test(args[1]);
      const file = typeof args[0] === 'number' ? paths.get(args[0]) : name === 'symlinkSync' ? args[1] : args[0];
      const counts = !isBusy && file !== undefined && (name !== 'openSync' || creates);
      const wasBusy = isBusy;
      // Node's own calls within a call, and those of the callbacks, are not the program's.
      isBusy = true;
      try {
        if (counts) before(++count, name, String(file), args);
        const result = originals[name](...args);
        if (name === 'openSync') paths.set(result, file);
        if (counts) after?.(name, String(file), args, result);
        return result;
      } finally {
        isBusy = wasBusy;
      }
    };
  }
  return () => Object.assign(fs, originals);
}

// With `node --import`, this kills the CLI for real: before the call of that number, or the first on a path with that end.
const { KILL_BEFORE_WRITE } = process.env;
if (KILL_BEFORE_WRITE) {
  interceptWrites((count, _, file) => {
    const isLast = /^\d+$/.test(KILL_BEFORE_WRITE)
      ? count === Number(KILL_BEFORE_WRITE)
      : file.endsWith(KILL_BEFORE_WRITE);
    if (isLast) process.kill(process.pid, 'SIGKILL');
  });
}
